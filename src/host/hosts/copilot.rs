use super::*;
use crate::host::json::member_name;
use crate::model::{Notice, SkillName};
use crate::sys::fs;

const USER_SKILLS: &str = "${COPILOT_HOME:-~/.copilot}/skills";

#[rustfmt::skip]
pub const HOST: Host = Host {
    alias: "copilot",
    program: "copilot",
    traces: &[".github/copilot-instructions.md", ".github/mcp.json", ".copilot"],
    loads: &[".github/skills", ".agents/skills", ".claude/skills", USER_SKILLS, "${COPILOT_HOME:-~/.agents}/skills"],
    habits: Habits::RECURSIVE,
    plugins: PluginSupport::Enabled(enable),
    refuses: &[LooseYaml, LongDescription, HiddenFolder],
    project_mcp: &[(claude_code::DIALECT, &[".mcp.json", ".github/mcp.json"])],
    user_mcp: &[(claude_code::DIALECT, &["${COPILOT_HOME:-~/.copilot}/mcp-config.json"])],
    trusts: |root| {
        let config = settings(root, "${COPILOT_HOME:-~/.copilot}/config.json");
        root.ancestors().any(|dir| lists(&config["trustedFolders"], &dir.to_string_lossy()))
    },
    pitfall,
    ..Host::new("github-copilot", "GitHub Copilot", ".agents/skills", USER_SKILLS)
};

fn pitfall(root: &Path) -> Option<Notice> {
    let has_both =
        fs::exists(&root.join(".mcp.json")) && fs::exists(&root.join(".github/mcp.json"));
    let notice = Notice::new("Copilot CLI ignores `.github/mcp.json` while there is a `.mcp.json`");
    has_both.then(|| notice.hint("move its servers into `.mcp.json`"))
}

/// Copilot CLI loads the plugins of a marketplace that a project's settings name.
fn enable(plugin: &SkillName) -> Vec<Setting> {
    const PROJECT: &str = ".github/copilot/settings.json";
    const MARKETPLACE: &str = ".agents/plugins/.claude-plugin/marketplace.json";
    let source =
        json!({ "source": { "source": "directory", "path": format!("./{PLUGINS_FOLDER}") } });
    let entry = json!({ "name": plugin, "source": format!("./{plugin}") });
    vec![
        (PROJECT, "/extraKnownMarketplaces/skillpm".to_owned(), source),
        (PROJECT, format!("/enabledPlugins/{plugin}@skillpm"), json!(true)),
        (MARKETPLACE, "/name".to_owned(), json!("skillpm")),
        (MARKETPLACE, "/owner".to_owned(), json!({ "name": "skillpm" })),
        (MARKETPLACE, format!("/plugins/{}", member_name(&entry)), entry),
    ]
}
