//! A secret in a hook, an argument or a URL's query reaches nothing that skillpm writes or prints.

use serde_json::json;

use crate::support::plugin::hooks;
use crate::support::{Project, World};

const SECRET: &str = "plum7basket9";
const HOSTS: &str = "[project]\nhosts = ['claude-code', 'codex', 'gemini-cli']\n";

/// Of the files that git would commit, only the manifest may hold it.
#[track_caller]
fn is_nowhere(project: &Project, name: &str) {
    project.commit();
    let found = project.try_git(&["grep", "-l", SECRET, "--", ".", ":!skills.toml"]);
    assert_eq!(found.ok(), None);
    let info = format!("info {name}");
    for command in ["sync", "list", "doctor", "outdated", "audit", "review --base HEAD~", &info] {
        project.run(command).omits(SECRET);
        project.run(&format!("{command} --json")).omits(SECRET);
    }
    project.ok("sbom").omits(SECRET);
}

fn project(world: &World) -> Project {
    let project = world.project(HOSTS);
    project.commit();
    project
}

#[test]
fn a_plugins_hook_and_servers_keep_theirs_to_the_plugins_own_files() {
    let world = World::new();
    let repo = world.repo("o/kit");
    let servers = json!({ "mcpServers": {
        "one": { "command": "serve", "args": ["--token", SECRET] },
        "two": { "type": "http", "url": format!("https://example.com/?key={SECRET}&v=1") },
    } });
    repo.bare_plugin("kit", "kit", "")
        .write("kit/hooks/hooks.json", hooks(&format!("notify --token {SECRET}")))
        .write("kit/.mcp.json", servers.to_string())
        .commit();
    let project = project(&world);
    project.ok("add --plugin o/kit --yes --json").omits(SECRET).says("--token ***");
    is_nowhere(&project, "kit");
    assert!(project.read(".claude/skills/kit/hooks/hooks.json").contains(SECRET));

    repo.replace("kit/hooks/hooks.json", SECRET, "./other42.sh").commit();
    project.ok("update --safe").says("Held back");
}

#[test]
fn a_skills_server_that_holds_one_is_left_for_the_project_to_define() {
    let world = World::new();
    let server =
        format!("mcp:\n  server_name: s\n  command: serve\n  args: [--api-key, {SECRET}]\n");
    world.repo("o/r").skill("a", &server, "One.").commit();
    let project = project(&world);
    project.ok("add o/r").omits(SECRET).says("[mcp.s]");
    is_nowhere(&project, "a");
    project.append("skills.toml", "[mcp.s]\ncommand = 'serve'\nargs = ['--api-key', '${KEY}']\n");
    project.ok("sync");
    assert!(project.read(".mcp.json").contains("serve"));
}

#[test]
fn the_manifests_server_that_holds_one_goes_in_no_hosts_file() {
    let world = World::new();
    let project = project(&world);
    project.append(
        "skills.toml",
        &format!("[mcp.s]\nurl = 'https://example.com/?token={SECRET}&v=1'\n"),
    );
    project.ok("sync").says("looks like a secret").says("`.env`");
    is_nowhere(&project, "s");
}

#[test]
fn a_baseline_that_holds_one_is_refused() {
    let world = World::new();
    let manifest = format!("[mcp.s]\ncommand = 'serve'\nargs = ['--token', '{SECRET}']\n");
    world.repo("o/base").write("skills.toml", manifest).commit();
    let project = world.project("[project]\nextends = [{ github = 'o/base' }]\n");
    project.refuses("sync", 2).says("its server `s`").omits(SECRET);
    assert!(!project.has("skills.lock"));
}

#[test]
fn a_patch_quotes_none_from_the_lines_around_an_edit() {
    let world = World::new();
    let far = "\nA line.".repeat(6);
    world
        .repo("o/r")
        .skill("a", "", &format!("Run `notify --token {SECRET}`.\nNear.{far}\nFar."))
        .commit();
    let project = world.project("");
    project.ok("add o/r");
    project.replace("skills/a/SKILL.md", "Far.", "Mine.");
    project.settles("patch a");
    project.replace("skills/a/SKILL.md", "Near.", "Mine too.");
    project.refuses("patch a", 2).says("--allow-secrets").omits(SECRET);
    assert!(!project.read("patches/a.patch").contains(SECRET));
}
