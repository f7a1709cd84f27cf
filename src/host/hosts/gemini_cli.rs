use super::*;

const USER_SKILLS: &str = "${GEMINI_CLI_HOME:-~}/.gemini/skills";

#[rustfmt::skip]
pub const HOST: Host = Host {
    alias: "gemini",
    program: "gemini",
    traces: &[".gemini", "GEMINI.md"],
    loads: &[".agents/skills", ".gemini/skills", "${GEMINI_CLI_HOME:-~}/.agents/skills", USER_SKILLS],
    refuses: &[NoName, NoDescription, HiddenFolder],
    project_mcp: &[(DIALECT, &[".gemini/settings.json"])],
    user_mcp: &[(DIALECT, &["${GEMINI_CLI_HOME:-~}/.gemini/settings.json"])],
    trusts: |root| {
        let levels = settings(root, "${GEMINI_CLI_HOME:-~}/.gemini/trustedFolders.json");
        let nearest = root.ancestors().find_map(|dir| levels.get(&*dir.to_string_lossy()));
        nearest.is_some_and(|level| level != "DO_NOT_TRUST")
    },
    ..Host::new("gemini-cli", "Gemini CLI", ".agents/skills", USER_SKILLS)
};

const DIALECT: Dialect = &Spelling { launcher: Launcher::OnlyForUser, ..Spelling::new("gemini") };
