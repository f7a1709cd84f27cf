use super::*;
use crate::host::json::member_name;
use crate::host::output::Key;
use crate::model::Notice;
use crate::project::Scope;
use crate::sys::fs;

const USER_SKILLS: &str = "${COPILOT_HOME:-~/.copilot}/skills";

#[rustfmt::skip]
pub const HOST: Host = Host {
    alias: "copilot",
    program: "copilot",
    shell_variable: "COPILOT_CLI",
    traces: &[".github/copilot-instructions.md", ".github/mcp.json", ".copilot"],
    loads: &[".github/skills", ".agents/skills", ".claude/skills", USER_SKILLS, "${COPILOT_HOME:-~/.agents}/skills"],
    habits: Habits::RECURSIVE,
    plugins: Plugins::Enabled,
    render,
    places: &[PROJECT_SETTINGS, MARKETPLACE],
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

const PROJECT_SETTINGS: Place = Place { project: ".github/copilot/settings.json", user: "" };
const MARKETPLACE: Place =
    Place { project: ".agents/plugins/.claude-plugin/marketplace.json", user: "" };

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    if matches!(part, Part::Plugin) && to.places.scope == Scope::Project {
        enable(to)?;
    }
    to.as_usual(part)
}

/// Copilot CLI loads the plugins of a marketplace that a project's settings name.
fn enable(to: &mut Rendering) -> Result<()> {
    if !to.places.is_repository_root {
        let why = "this folder is not the root of a git repository";
        let notice = Notice::new(format!("{} will load no plugin: {why}", HOST.name));
        to.doubt(notice.hint(format!("start it with `--plugin-dir {PLUGINS_FOLDER}/NAME`")));
    }
    let plugin = to.package.name();
    let source =
        json!({ "source": { "source": "directory", "path": format!("./{PLUGINS_FOLDER}") } });
    let entry = json!({ "name": plugin, "source": format!("./{plugin}") });
    let settings = [
        (PROJECT_SETTINGS, "/extraKnownMarketplaces/skillpm".to_owned(), source),
        (PROJECT_SETTINGS, format!("/enabledPlugins/{plugin}@skillpm"), json!(true)),
        (MARKETPLACE, "/name".to_owned(), json!("skillpm")),
        (MARKETPLACE, "/owner".to_owned(), json!({ "name": "skillpm" })),
        (MARKETPLACE, format!("/plugins/{}", member_name(&entry)), entry),
    ];
    settings
        .into_iter()
        .try_for_each(|(place, pointer, value)| to.entry(&place, Key::Setting(pointer), value))
}
