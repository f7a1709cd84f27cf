//! Each host's folder and MCP dialect, in a project and for the user.

use crate::support::{Project, World};

const STDIO: &str = "mcp: { server_name: local, command: tool, args: [--fast] }\nenv: [TOKEN]";
const HTTP: &str = "mcp: { server_name: web, url: 'https://example.com/mcp', headers: { Authorization: 'Bearer ${TOKEN}', X-Key: KEY, X-Mode: fast } }";
pub const WITH_MCP: &str = "['opensquad', 'claude-code', 'github-copilot', 'codex', 'gemini-cli', 'opencode', 'cursor', 'vscode', 'windsurf', 'openagentd']";

/// Skills `a` and `b` upstream, with a stdio and an HTTP server, and a manifest for them.
pub fn manifest(world: &World, settings: &str) -> String {
    world.repo("o/r").skill("a", STDIO, "One.").skill("b", HTTP, "Two.").commit();
    format!("[project]\n{settings}\n[skills]\na.github = 'o/r'\nb.github = 'o/r'\n")
}

/// Every config below a folder, each under its name.
fn configs(dir: &crate::support::Dir) -> String {
    let files = dir
        .files("")
        .into_iter()
        .filter(|(name, _)| name.ends_with(".json") || name.ends_with("config.toml"));
    let files = files.filter(|(name, _)| !name.contains(".skillpm"));
    files.map(|(name, bytes)| format!("── {name}\n{}", String::from_utf8_lossy(&bytes))).collect()
}

fn copies(dir: &crate::support::Dir) -> Vec<String> {
    dir.files("")
        .into_keys()
        .filter_map(|name| Some(name.strip_suffix("/a/SKILL.md")?.to_owned()))
        .collect()
}

#[test]
fn each_host_gets_its_own_dialect_and_hosts_that_share_a_folder_share_a_copy() {
    let world = World::new();
    let project =
        world.project(&manifest(&world, &format!("hosts = {WITH_MCP}\ndirs = ['extra/skills']")));
    project.sync().says("OpenAgentd reads MCP servers only from a file in your home").says("`-g`");
    let folders = [
        ".agents/skills",
        ".claude/skills",
        ".openagentd/skills",
        ".windsurf/skills",
        "extra/skills",
        "skills",
    ];
    assert_eq!(copies(&project), folders);
    insta::assert_snapshot!(configs(&project));
}

#[test]
fn without_dotenv_no_entry_runs_skillpm() {
    let world = World::new();
    let project = world.project(&manifest(&world, &format!("hosts = {WITH_MCP}\ndotenv = false")));
    project.sync();
    assert!(!configs(&project).replace("skillpm-", "").contains("skillpm"));
    assert_eq!(project.json(".mcp.json")["mcpServers"]["local"]["env"]["TOKEN"], "${TOKEN}");
    assert_eq!(
        project.json("opencode.json")["mcp"]["local"]["environment"]["TOKEN"],
        "{env:TOKEN}"
    );
    assert_eq!(
        project.json(".vscode/mcp.json")["servers"]["local"]["env"]["TOKEN"],
        "${env:TOKEN}"
    );
}

#[test]
fn dropping_a_host_takes_its_copies_and_entries_and_leaves_the_lock() {
    let world = World::new();
    let manifest = manifest(&world, "hosts = ['codex']");
    let project = world.project(&manifest);
    project
        .write(".gemini/settings.json", "{ // mine\n   \"theme\": 1 }")
        .write("opencode.jsonc", "{\"mcp\":{},}");
    project.sync();
    let mut before = project.files("");
    project.write("skills.toml", manifest.replace("['codex']", WITH_MCP));
    project.settles("sync --locked --offline");
    assert!(project.read("opencode.jsonc").contains("remote") && !project.has("opencode.json"));
    project.write("skills.toml", &manifest);
    project.settles("sync --locked --offline").says(" - mcp local");
    let mut after = project.files("");
    for files in [&mut before, &mut after] {
        files.remove(".skillpm/record.json");
    }
    assert_eq!(after, before);
    assert!(!project.has(".claude") && !project.has("skills"));
}

#[cfg(unix)]
#[test]
fn folders_that_are_one_place_through_a_link_get_one_copy() {
    let world = World::new();
    let project = world.project(&manifest(&world, "hosts = ['claude-code', 'codex']"));
    project.link(".claude/skills", "../.agents/skills");
    let report = project.settles("sync --json");
    assert_eq!(report.row("a")["paths"].as_array().unwrap().len(), 1);
    assert!(
        project.join(".claude/skills").is_symlink() && project.has(".agents/skills/a/SKILL.md")
    );
}

fn user(world: &World, hosts: &str) -> Project {
    world.home.write(".config/skillpm/skills.toml", manifest(world, &format!("hosts = {hosts}")));
    world.empty_project("elsewhere")
}

#[test]
fn with_g_skills_go_to_each_hosts_user_folders() {
    let world = World::new();
    let elsewhere = user(&world, &WITH_MCP.replace("'vscode', ", ""));
    elsewhere.ok("-g sync").says("Opensquad has no folder for a user's own skills");
    let expected = [
        ".agents/skills",
        ".claude/skills",
        ".codeium/windsurf/skills",
        ".config/openagentd/skills",
        ".config/opencode/skills",
        ".copilot/skills",
        ".cursor/skills",
        ".gemini/skills",
    ];
    assert_eq!(copies(&world.home), expected);
    insta::assert_snapshot!(configs(&world.home));
    assert!(world.home.has(".config/skillpm/skills.lock") && elsewhere.files("").is_empty());
    elsewhere.ok("remove -g a b");
    assert_eq!((copies(&world.home), configs(&world.home)), (vec![], String::new()));
}

#[test]
fn the_variables_that_move_a_hosts_folders_are_honoured() {
    let world = World::new();
    let moved = world.root.dir("moved");
    let variables = [
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "COPILOT_HOME",
        "OPENAGENTD_CONFIG_DIR",
    ];
    let elsewhere =
        user(&world, "['claude-code', 'codex', 'gemini-cli', 'github-copilot', 'openagentd']");
    variables
        .iter()
        .fold(elsewhere, |it, name| it.with_env(name, moved.join(name).to_str().unwrap()))
        .ok("-g sync");
    let files = [
        "CLAUDE_CONFIG_DIR/.claude.json",
        "CLAUDE_CONFIG_DIR/skills/a",
        "CODEX_HOME/config.toml",
        "GEMINI_CLI_HOME/.gemini/settings.json",
        "GEMINI_CLI_HOME/.gemini/skills/a",
        "COPILOT_HOME/mcp-config.json",
        "COPILOT_HOME/skills/a",
        "OPENAGENTD_CONFIG_DIR/mcp.json",
        "OPENAGENTD_CONFIG_DIR/skills/a",
    ];
    files.iter().for_each(|file| assert!(moved.has(file), "{file}"));
    assert_eq!(copies(&world.home), [".agents/skills"]);
}

#[test]
fn add_with_g_starts_a_manifest_for_the_hosts_in_the_users_home() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    world.home.dir(".claude");
    world.empty_project("elsewhere").ok("add -g o/r");
    assert_eq!(copies(&world.home), [".claude/skills"]);
}
