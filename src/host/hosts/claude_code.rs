use super::*;
use crate::host::gaps::Lack;
use crate::sys::env;

const USER_SKILLS: &str = "${CLAUDE_CONFIG_DIR:-~/.claude}/skills";
const STATE: &str = "${CLAUDE_CONFIG_DIR:-~}/.claude.json";

pub const HOST: Host = Host {
    alias: "claude",
    program: "claude",
    shell_variable: "CLAUDECODE",
    traces: &[".claude", "CLAUDE.md"],
    loads: &[USER_SKILLS, ".claude/skills"],
    habits: Habits { loads_hidden: true, ..Habits::USUAL },
    budget,
    plugins: Plugins::AmongSkills,
    render,
    refuses: &[NoDescription],
    project_mcp: &[(DIALECT, &[".mcp.json"])],
    user_mcp: &[(DIALECT, &[STATE])],
    reserved_servers: &["workspace"],
    http_secrets: HttpSecrets::HeadersHelper,
    trusts: |root| {
        projects(root, root.ancestors()).iter().any(|state| state["hasTrustDialogAccepted"] == true)
    },
    keep_unapproved,
    ..Host::new("claude-code", "Claude Code", ".claude/skills", USER_SKILLS)
};

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        Part::Plugin => to.whole_among_skills(),
        Part::Hooks(hooks) => {
            let foreign = hooks.sets.iter().filter(|set| set.written_for.is_some());
            foreign.for_each(|set| to.lacks(Lack::Hooks, &set.event));
        }
        _ => to.as_usual(part)?,
    }
    Ok(())
}

pub const DIALECT: Dialect = &Spelling {
    syntax: Syntax::StrictJson,
    has_defaults: true,
    environment: Environment::Whole,
    timeouts: &[("timeout", 1000)],
    http: |Http { transport, url, headers, helper, .. }| {
        Ok(json!({ "type": transport, "url": url, "headers": headers, "headersHelper": helper }))
    },
    ..Spelling::new("claude")
};

/// A hundredth of a window of a million tokens, at three characters a token.
fn budget(root: &Path) -> Option<Budget> {
    let files = [
        ".claude/settings.local.json",
        ".claude/settings.json",
        "${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json",
    ];
    let layers = files.map(|file| settings(root, file));
    let fraction = layers.iter().find_map(|it| it["skillListingBudgetFraction"].as_f64());
    let exact = env::var("SLASH_COMMAND_TOOL_CHAR_BUDGET").and_then(|size| size.parse().ok());
    Some(Budget {
        size: exact.unwrap_or((3_000_000.0 * fraction.unwrap_or(0.01)) as usize),
        built_in: 6_400,
        bare_line: |name| name + "- \n".len(),
        longest_description: 1_536,
        descriptions: Descriptions::WholeOrNone,
        raised_by: "`skillListingBudgetFraction` in `.claude/settings.json`",
    })
}

/// What Claude Code remembers of each of these folders.
fn projects<'a>(root: &Path, dirs: impl IntoIterator<Item = &'a Path>) -> Vec<Value> {
    let keys = dirs.into_iter().map(|dir| dir.to_string_lossy().replace('\\', "/"));
    settings_under(root, STATE, "projects", &Vec::from_iter(keys))
}

fn keep_unapproved(root: &Path, servers: &mut Vec<&str>) {
    for layer in [
        &projects(root, [root]).pop().unwrap_or_default(),
        &settings(root, ".claude/settings.local.json"),
        &settings(root, ".claude/settings.json"),
        &settings(root, "${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json"),
    ] {
        let enables_all = layer["enableAllProjectMcpServers"] == true;
        servers.retain(|name| !enables_all && !lists(&layer["enabledMcpjsonServers"], name));
    }
}
