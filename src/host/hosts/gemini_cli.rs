use super::*;
use crate::host::facts::Loss;
use crate::model::{Secret, VarName};
use crate::project::dotenv;
use crate::sys::text;

const USER_SKILLS: &str = "${GEMINI_CLI_HOME:-~}/.gemini/skills";

#[rustfmt::skip]
pub const HOST: Host = Host {
    alias: "gemini",
    program: "gemini",
    traces: &[".gemini", "GEMINI.md"],
    loads: &[".agents/skills", ".gemini/skills", "${GEMINI_CLI_HOME:-~}/.agents/skills", USER_SKILLS],
    ignore_file: Some(".geminiignore"),
    refuses: &[NoName, NoDescription, HiddenFolder],
    project_mcp: &[(DIALECT, &[".gemini/settings.json"])],
    user_mcp: &[(DIALECT, &["${GEMINI_CLI_HOME:-~}/.gemini/settings.json"])],
    trusts: |root| {
        let levels = settings(root, "${GEMINI_CLI_HOME:-~}/.gemini/trustedFolders.json");
        let nearest = root.ancestors().find_map(|dir| levels.get(&*dir.to_string_lossy()));
        nearest.is_some_and(|level| level != "DO_NOT_TRUST")
    },
    loses,
    ..Host::new("gemini-cli", "Gemini CLI", ".agents/skills", USER_SKILLS)
};

const DIALECT: Dialect = &Spelling {
    syntax: Syntax::CommentedJson,
    has_cwd: true,
    timeouts: &[("timeout", 1000)],
    launcher: Launcher::OnlyForUser,
    ..Spelling::new("gemini")
};

fn loses(root: &Path, name: &VarName, value: &Secret) -> Option<Loss> {
    if let Ok(Some(own)) = text::read(&root.join(".gemini/.env"))
        && !dotenv::parse(&own.content).0.contains_key(name)
    {
        return Some((
            "it reads `.gemini/.env` in place of `.env`",
            "move what `.gemini/.env` holds into `.env`, and delete it",
        ));
    }
    let mut after_dollars = value.expose().split('$').skip(1);
    let has_reference =
        after_dollars.any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'));
    has_reference.then_some((
        "it takes a `$` in the value for the start of another variable",
        "get a value with no `$` in it",
    ))
}
