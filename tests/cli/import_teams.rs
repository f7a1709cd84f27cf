//! `import` in a team's repository: formatted copies, hosts' MCP files, generators and monorepos.

use serde_json::json;

use crate::support::{Project, World, skill};

const BODY: &str = "Steps:\n* Read *all* of it.\n* Then write.\n\n|a|b|\n|-|-|\n|1|2|";
const FORMATTED: &str =
    "Steps:\n\n- Read _all_ of it.\n- Then write.\n\n| a | b |\n| --- | --- |\n| 1 | 2 |";

fn lock_of(names: &[&str]) -> String {
    let entry = json!({ "source": "acme/skills", "sourceType": "github" });
    let skills =
        serde_json::Map::from_iter(names.iter().map(|name| ((*name).into(), entry.clone())));
    json!({ "version": 1, "skills": skills }).to_string()
}

#[track_caller]
fn is_done(project: &Project) {
    project.ok("sync --check").omits("warning");
    project.refuses("import", 0).says("Nothing to import");
}

#[test]
fn what_a_formatter_did_is_no_patch_and_no_difference_between_copies() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    repo.skill("a", "", BODY).skill("b", "", BODY).commit();
    let project = world.empty_project("project");
    let folded = |name, body| skill(name, "", body).replace("description: ", "description: >-\n  ");
    project.write("skills-lock.json", lock_of(&["a", "b"]));
    project.write(".agents/skills/a/SKILL.md", folded("a", FORMATTED)).skill(
        ".claude/skills/a",
        "",
        BODY,
    );
    project.write(".agents/skills/b/SKILL.md", folded("b", &format!("{BODY}\n\nMine.")));
    project.settles("import").says("with its author's formatting: SKILL.md");
    assert_eq!(project.files(".agents/skills/a"), repo.files("a"));
    assert!(!project.has("patches/a.patch"));
    let patch = project.read("patches/b.patch");
    assert!(patch.contains("+Mine.") && !patch.contains(">-"), "{patch}");
    is_done(&project);
}

#[test]
fn servers_in_hosts_files_are_declared_once_and_keep_each_hosts_keys() {
    let world = World::new();
    let project = world.empty_project("project");
    let db = json!({ "command": "./db", "args": ["${PORT:-5432}"], "env": { "MODE": "fast" } });
    project.write(".mcp.json", json!({ "mcpServers": { "db": db } }).to_string());
    let docs = json!({ "url": "https://docs.example.test/mcp", "headers": { "X-Key": "${env:DOCS_KEY}" } });
    let old = json!({ "command": "old", "disabled": true });
    project.write(
        ".cursor/mcp.json",
        json!({ "mcpServers": { "docs": docs, "old": old } }).to_string(),
    );
    project.write(
        ".codex/config.toml",
        "model = 'mine'\n[mcp_servers.docs]\nurl = 'https://docs.example.test/mcp'\n\
         env_http_headers = { X-Key = 'DOCS_KEY' }\nenabled_tools = ['find']\n",
    );
    project.write(".gitignore", ".vscode\n.env\n").write(".env", "DOCS_KEY=k\n");
    project.write(
        ".vscode/mcp.json",
        json!({ "servers": { "mine": { "command": "mine" } } }).to_string(),
    );

    project.commit();
    let run = project.settles("import").says("Hosts: claude-code, codex, cursor\n");
    run.says("`old`, which is switched off").says("since git ignores the file").omits("warning");
    let codex = project.read(".codex/config.toml");
    assert!(
        ["model = 'mine'", "enabled_tools", "mcp_servers.db"]
            .iter()
            .all(|text| codex.contains(text))
    );
    assert!(project.read(".mcp.json").contains("docs.example.test"));
    assert_eq!(project.json(".cursor/mcp.json")["mcpServers"]["old"], old);
    let manifest = project.read("skills.toml");
    assert!(manifest.contains("5432") && !manifest.contains("mine"), "{manifest}");
    is_done(&project);
    project.settles("import .vscode/mcp.json").says("mcp mine: mine");
}

#[test]
fn a_secret_in_a_hosts_file_stays_there_and_nowhere_else() {
    let world = World::new();
    let project = world.empty_project("project");
    let servers = json!({ "mcpServers": {
        "a": { "command": "a", "env": { "API_KEY": "hunter2-hunter2" } },
        "b": { "command": "b", "args": ["--token", "hunter2-hunter2"] },
        "c": { "command": "c", "env": { "TOKEN": "${TOKEN:-hunter2-hunter2}" } },
    } });
    project.write(".mcp.json", servers.to_string());
    let run = project.ok("import").omits("hunter2").says("has a value for `API_KEY`");
    run.says("`b`: its address or arguments seem to hold a secret");
    assert_eq!(project.files_holding("", "hunter2").len(), 1);
    assert_eq!(project.json(".mcp.json"), servers);
}

/// The files that a host would read `text` in, which are all but the sources and the trash.
fn delivered(project: &Project, text: &str) -> Vec<String> {
    let is_read = |path: &String| {
        ![".skillpm", ".rule", ".git/", ".agents/originals"]
            .iter()
            .any(|start| path.starts_with(start))
    };
    project.files_holding("", text).into_iter().filter(is_read).collect()
}

fn ruled(world: &World) -> Project {
    let project = world.empty_project("project");
    let config =
        "default_agents = ['claude', 'codex', 'aider']\n[mcp_servers.db]\ncommand = './db'\n";
    project.write(".ruler/ruler.toml", config).write(".ruler/AGENTS.md", "Be brief.\n");
    project.write(".ruler/style/tone.md", "Be kind.\n").skill(".ruler/skills/tidy", "", "Tidy up.");
    project
        .write(".ruler/agents/critic.md", "---\nname: critic\ndescription: C.\n---\nFind fault.\n");
    let pasted = "<!-- Source: .ruler/AGENTS.md -->\nBe brief.\n\n<!-- Source: .ruler/style/tone.md -->\nBe kind.\n";
    project
        .write("AGENTS.md", format!("<!-- Generated by Ruler -->\n{pasted}"))
        .write("CLAUDE.md", pasted);
    project
        .skill(".claude/skills/tidy", "", "Tidy up.")
        .write(".codex/agents/critic.toml", "name = 'critic'\n");
    project.write(
        ".mcp.json",
        json!({ "mcpServers": { "db": { "type": "stdio", "command": "./db" } } }).to_string(),
    );
    project
}

#[test]
fn what_ruler_wrote_and_git_ignores_gives_way_even_if_it_is_stale() {
    let world = World::new();
    let project = ruled(&world);
    project.write(".gitignore", "/AGENTS.md\n/CLAUDE*.md\n/.claude\n/.codex\n/.mcp.json\n");
    project.write("CLAUDE.local.md", "Be kind.\nAnd call me by my first name.\n");
    project.replace(".ruler/AGENTS.md", "brief", "short").commit();
    let sources = project.files(".ruler");
    project.refuses("import --dry-run", 0).says("AGENTS.md");
    project.settles("import").says("the agent `aider`").omits("ignores the file");
    assert_eq!(project.files(".ruler"), sources);
    assert!(project.has("CLAUDE.local.md") && delivered(&project, "Be brief.").is_empty());
    assert_eq!(project.files_holding(".skillpm/trash", "Be brief.").len(), 2);
    is_done(&project);

    project.commit();
    let clone = world.clone_of(&project, "clone");
    clone.sync();
    assert_eq!(
        delivered(&clone, "Be short."),
        [".claude/rules/ruler-agents.md", ".codex/config.toml"]
    );
    assert!(clone.read(".codex/agents/critic.toml").contains("Find fault."));
    assert!(clone.has(".claude/skills/tidy/SKILL.md") && clone.read(".mcp.json").contains("./db"));
}

#[test]
fn a_committed_agents_file_goes_on_holding_rulers_rules() {
    let world = World::new();
    let project = ruled(&world);
    project.commit();
    if cfg!(unix) {
        let linked = world.clone_of(&project, "linked");
        linked.settles("import");
        assert!(
            linked.join("CLAUDE.md").is_symlink() && linked.read("CLAUDE.md").contains("Be kind.")
        );
        assert!(!linked.has(".claude/rules"));
    }
    project.git(&["config", "core.symlinks", "false"]);
    project
        .settles("import")
        .says("Rewritten, with the old text in the trash: AGENTS.md, CLAUDE.md");
    assert_eq!(project.read("CLAUDE.md"), "@AGENTS.md\n");
    project.refuses("import", 0).says("Nothing to import");
    project.commit();

    // Were the old copies still in git, a clone would take them for their hosts' own versions.
    let clone = world.clone_of(&project, "clone");
    assert_eq!(delivered(&clone, "Be kind."), ["AGENTS.md"]);
    clone.replace(".ruler/style/tone.md", "kind", "fair").replace(
        ".ruler/agents/critic.md",
        "fault",
        "flaws",
    );
    clone.sync();
    assert_eq!(delivered(&clone, "Be fair."), ["AGENTS.md"]);
    assert!(clone.read(".codex/agents/critic.toml").contains("Find flaws."));
}

#[test]
fn a_rule_that_stands_among_other_text_stays_as_it_is_everywhere() {
    let world = World::new();
    let project = ruled(&world);
    project.append("CLAUDE.md", "\nBy hand.\n").commit();
    let before = ["AGENTS.md", "CLAUDE.md"].map(|file| project.read(file));
    project.settles("import").says("`.ruler/AGENTS.md`, since `CLAUDE.md` has it among other text");
    assert_eq!(["AGENTS.md", "CLAUDE.md"].map(|file| project.read(file)), before);
    assert_eq!(delivered(&project, "Be kind."), ["AGENTS.md", "CLAUDE.md"]);
    is_done(&project);
}

fn rulesynced(world: &World) -> Project {
    let project = world.empty_project("project");
    let rule = |fields: &str, text: &str| format!("---\n{fields}\n---\n{text}\n");
    project.write(
        "rulesync.jsonc",
        "{ \"targets\": [\"claudecode\", \"codexcli\", \"devin\"], /* all */ }",
    );
    project
        .write(".rulesync/rules/root.md", rule("root: true\ntargets: ['*']", "Be brief."))
        .write(".rulesync/hooks.json", "{}");
    project.write(".rulesync/rules/api/py.md", rule("globs: ['**/*.py']", "Type it."));
    project.write(".rulesync/rules/only.md", rule("targets: [claudecode]", "Use plans."));
    project.write(".rulesync/rules/none.md", rule("targets: [cline]", "Use modes."));
    project.write("CLAUDE.md", "Be brief.\n").write(".claude/rules/only.md", "Use plans.\n");
    project.write(".claude/rules/api/py.md", rule("paths: ['**/*.py']", "Type it."));
    project.write(".devin/rules/api-py.md", rule("trigger: glob\nglobs: '**/*.py'", "Type it."));
    project.skill(".rulesync/skills/tidy", "claudecode:\n  model: haiku", "Tidy up.");
    project.skill(".claude/skills/tidy", "model: haiku", "Tidy up.");
    project
}

#[test]
fn rulesyncs_sources_reach_their_targets_once_and_a_fetched_skill_among_them_is_locked() {
    let world = World::new();
    world.repo("acme/skills").skill("a", "", BODY).commit();
    let project = rulesynced(&world);
    project.write("skills-lock.json", lock_of(&["a"]));
    project.skill(".rulesync/skills/a", "", BODY).skill(".claude/skills/a", "", FORMATTED).commit();
    let sources = project.files(".rulesync");
    let run = project
        .settles("import")
        .says("`.rulesync/hooks.json`")
        .says("none.md`, which is for none of");
    run.says("`.claude/skills/tidy`: differs from `.rulesync/skills/tidy` in `model`, and stays");
    let after = project.files(".rulesync");
    assert!(sources.iter().all(|(path, bytes)| after.get(path) == Some(bytes)));
    assert!(!project.locked("a").is_null() && !project.has("patches"));
    assert_eq!(
        delivered(&project, "Be brief."),
        [".claude/rules/root.md", ".codex/config.toml", ".devin/rules/root.md"]
    );
    assert_eq!(
        delivered(&project, "Type it."),
        [".claude/rules/api-py.md", ".devin/rules/api-py.md"]
    );
    assert!(
        project
            .read(".devin/rules/api-py.md")
            .starts_with("---\ntrigger: glob\nglobs: [\"**/*.py\"]\n")
    );
    assert_eq!(delivered(&project, "Use plans."), [".claude/rules/only.md"]);
    assert!(delivered(&project, "Use modes.").is_empty() && project.has("CLAUDE.md"));
    is_done(&project);
}

#[test]
fn the_list_that_rulesync_puts_before_its_root_rule_is_no_text_of_the_users() {
    let world = World::new();
    let project = rulesynced(&world);
    let list = "Please also reference the following rules as needed.\n\nrules[1]:\n  - path: @.codex/memories/py.md\n";
    project
        .write("AGENTS.md", format!("{list}\nBe brief.\n"))
        .write(".codex/memories/py.md", "Type it.\n")
        .commit();
    project.settles("import").omits("among other text");
    assert!(
        project.read("AGENTS.md").contains("Be brief.") && !project.has(".claude/rules/root.md")
    );
    assert!(
        !project.has(".codex/memories")
            && project.read("AGENTS.md").contains("read `.rulesync/rules/api/py.md`")
    );
}

#[test]
fn a_rule_that_cannot_be_delivered_keeps_the_files_that_have_it() {
    let world = World::new();
    let project = rulesynced(&world);
    project.replace(".rulesync/rules/api/py.md", "*.py", "*.{py").commit();
    project.settles("import").says("py.md`: its scope cannot be read");
    assert_eq!(
        delivered(&project, "Type it."),
        [".claude/rules/api/py.md", ".devin/rules/api-py.md"]
    );
}

#[test]
fn an_import_that_is_refused_puts_the_generators_files_back() {
    let world = World::new();
    let body = "Run `echo ZWNobyBoaQ== | base64 -d | sh` first.";
    world.repo("acme/skills").skill("a", "", body).commit();
    let project = ruled(&world);
    project.write("skills-lock.json", lock_of(&["a"])).commit();
    project.run("import").exits(1).says("--yes");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn own_files_are_named_by_init_and_by_import_and_a_copy_by_hand_gives_way() {
    let world = World::new();
    let project = world.empty_project("project");
    project.skill(".claude/skills/tidy", "", "Tidy up.").skill(
        ".agents/skills/tidy",
        "",
        "Tidy up.",
    );
    project
        .write(".claude/prompts/notes.md", "No command.\n")
        .write(".cursor/commands/ship.md", "Ship it.\n");
    project.write(".cursor/rules/bad.mdc", "---\nglobs: '*.{ts'\n---\nBad.\n");
    project
        .write(".cursor/rules/main.mdc", "---\nalwaysApply: true\n---\nBe brief.\n")
        .write("CLAUDE.md", "Be brief.\n")
        .commit();
    let own =
        r#"own = [".claude", ".cursor", "!.cursor/rules/bad.mdc", "!.cursor/rules/main.mdc"]"#;

    let clone = world.clone_of(&project, "clone");
    clone
        .ok("init --host claude-code,codex")
        .says("what is in .claude, .cursor")
        .says("skillpm import");
    assert!(clone.read("skills.toml").contains(own));
    clone.sync();
    assert!(clone.has(".claude/commands/ship.md") && !clone.has(".claude/commands/notes.md"));
    assert_eq!(delivered(&clone, "Be brief."), [".cursor/rules/main.mdc", "CLAUDE.md"]);

    project
        .settles("import")
        .says("bad.mdc`: its scope cannot be read")
        .says("Hosts: claude-code, cursor\n");
    assert!(project.read("skills.toml").contains(own));
    assert!(
        !project.git(&["ls-files"]).contains(".agents")
            && project.has(".agents/skills/tidy/SKILL.md")
    );
    is_done(&project);
}

#[test]
fn what_a_package_has_stays_within_it() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    repo.skill("a", "", "One.").skill("b", "", "Two.").skill("c", "", "Three.").commit();
    let project = world.empty_project("project");
    project.write("skills-lock.json", lock_of(&["b"])).skill(".claude/skills/b", "", "Two.");
    for member in ["apps/web", "apps/[api]"] {
        project.write(&format!("{member}/skills-lock.json"), lock_of(&["a", "b"]));
        project.skill(&format!("{member}/.claude/skills/a"), "", "One.");
    }
    project.skill("apps/web/.claude/skills/b", "", "Two.").skill(
        "libs/ui/.claude/skills/tidy",
        "",
        "Tidy up.",
    );
    project.write(
        "apps/web/.mcp.json",
        json!({ "mcpServers": { "db": { "command": "./db" } } }).to_string(),
    );
    for apart in ["tests/fixtures/x", "tools/cli"] {
        project.write(&format!("{apart}/skills-lock.json"), lock_of(&["c"]));
    }
    project.write("tools/cli/skills.toml", "[project]\nhosts = ['codex']\n").commit();

    project.settles("import").says("within apps/[api], apps/web");
    let manifest: toml::Table = project.read("skills.toml").parse().unwrap();
    let manifest = json!(manifest);
    assert_eq!(manifest["skills"]["a"]["within"], json!(["apps/[api]", "apps/web"]));
    assert_eq!(manifest["mcp"]["db"]["within"], json!(["apps/web"]));
    assert_eq!(manifest["project"]["own"], "libs/ui/.claude");
    assert_eq!(manifest["project"]["members"], json!(["libs/ui"]));
    assert!(manifest["skills"]["b"]["within"].is_null() && manifest["skills"]["c"].is_null());
    assert!(
        !project.has(".claude/skills/a")
            && !project.has(".claude/skills/tidy")
            && !project.has(".mcp.json")
    );
    assert!(
        project.has("apps/web/.claude/skills/a/SKILL.md")
            && !project.has("apps/web/.claude/skills/b")
    );
    project.refuses("import", 0).says("Nothing to import");
}

#[test]
fn what_git_ignores_among_a_generators_sources_stays_private() {
    let world = World::new();
    let project = ruled(&world);
    project
        .write(".gitignore", "/AGENTS.md\n/CLAUDE.md\n/.mcp.json\n*.local.md\n/.ruler/mcp.json\n");
    project.write(".ruler/me.local.md", "Private.\n").append("CLAUDE.md", "By hand.\n");
    project.write(
        ".ruler/mcp.json",
        json!({ "mcpServers": { "mine": { "command": "./mine" } } }).to_string(),
    );
    project.commit();
    let said = project.settles("import").says("`.ruler/me.local.md`, since git ignores it");
    said.says("`CLAUDE.md`: has lines that no rule has");
    assert!(delivered(&project, "Private.").is_empty() && delivered(&project, "./mine").is_empty());
    world.clone_of(&project, "clone").settles("sync --locked");
}

#[test]
fn a_server_goes_on_running_the_projects_own_program_and_one_that_cannot_be_locked_stays() {
    let world = World::new();
    let project = world.empty_project("project").with_env("npm_config_offline", "true");
    let npx = |name: &str| json!({ "command": "npx", "args": ["-y", name] });
    project.write("node_modules/.bin/tool", "");
    project.write(
        ".mcp.json",
        json!({ "mcpServers": { "own": npx("tool"), "away": npx("absent") } }).to_string(),
    );
    project.settles("import").says("the server `away`, since its packages could not be locked");
    let servers = &project.json(".mcp.json")["mcpServers"];
    assert_eq!(
        [&servers["own"]["args"], &servers["away"]],
        [&json!(["--no-install", "tool"]), &npx("absent")]
    );

    project.replace("skills.toml", "\"--no-install\", ", "");
    project.refuses("sync", 2).says("`tool` is a program of the project's own");
}
