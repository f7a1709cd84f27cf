//! A host that loads a plugin whole starts its servers from their trees too.

use serde_json::json;

use crate::registry::Registry;
use crate::support::{Project, World};

const SERVERS: &str = ".claude/skills/kit/.mcp.json";

/// A project with the plugin `kit`, which has one server for every host and one for Claude Code.
fn with_kit(world: &World, registry: &Registry, settings: &str) -> Project {
    registry.npm_inner("1.0.0", json!({}));
    registry.npm_server("oven", "1.0.0");
    let repo = world.repo("acme/kit");
    let odd = json!({ "odd": { "args": ["oven@1"], "command": "bunx", "unknown": true } });
    repo.bare_plugin(".", "kit", &format!(r#", "mcpServers": {odd}"#));
    let servers = json!({ "mcpServers": { "s": { "command": "npx", "args": ["oven@latest"] } } });
    repo.write(".mcp.json", format!("{servers:#}\n")).commit();
    let hosts = "hosts = ['claude-code', 'codex', 'github-copilot']";
    let manifest = format!("[project]\n{hosts}\n{settings}\n[plugins]\nkit.github = 'acme/kit'\n");
    registry.serving(&world.project(&manifest))
}

#[test]
fn the_copy_names_the_locked_tree_and_is_no_edit() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_kit(&world, &registry, "");
    project.sync();
    registry.npm_inner("1.1.0", json!({}));
    registry.npm_server("oven", "1.1.0");
    let clone = registry.serving(&world.clone_of(&project, "clone"));
    clone.settles("sync --locked --servers");
    registry.asked();
    for (file, name) in [
        (SERVERS, "s"),
        (".agents/plugins/kit/.mcp.json", "s"),
        (".claude/skills/kit/.claude-plugin/plugin.json", "odd"),
    ] {
        assert_eq!(clone.starts_from(file, name).stdout, "1.0.0 1.0.0\n");
    }
    assert_eq!(registry.asked(), [""; 0]);
    assert!(clone.read(".codex/config.toml").contains("--tree"));
    clone.ok("cache clean");
    clone.ok("sync --check");
    assert_eq!(clone.ok("diff kit").stdout, "");

    // Copilot CLI starts a server in its plugin's folder, which may have a manifest of its own.
    clone.write(".agents/plugins/skills.toml", "");
    let inside = clone.moved_to(".agents/plugins/kit");
    assert_eq!(inside.serves("s"), "1.0.0 1.0.0");

    project.settles("update");
    assert_eq!(project.starts_from(SERVERS, "s").stdout, "1.1.0 1.1.0\n");
    assert!(!project.has(".skillpm/trash"));
}

#[test]
fn an_edit_to_the_servers_file_is_kept_and_its_patch_has_only_that() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_kit(&world, &registry, "");
    project.sync();
    project.replace(SERVERS, "\"oven@1.0.0\"", "\"oven@1.0.0\", \"--headless\"");
    project.ok("diff kit").says("--headless").omits("skillpm");
    project.settles("patch kit");
    assert!(project.read("skills.lock").contains(r#"args = ["oven@latest", "--headless"]"#));
    registry.npm_server("oven", "1.1.0");
    project.settles("update");
    assert_eq!(project.starts_from(SERVERS, "s").stdout, "1.1.0 1.0.0 --headless\n");

    // Whoever puts the floating line back has a copy that is behind.
    project.replace(SERVERS, "oven@1.1.0", "oven@latest");
    project.refuses("sync --check", 1);
}

#[test]
fn a_vendored_copy_names_the_exact_version_and_needs_no_skillpm() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_kit(&world, &registry, "vendor = true");
    project.sync();
    let clone = world.clone_of(&project, "clone");
    let entry = json!({ "command": "npx", "args": ["oven@1.0.0"] });
    assert_eq!(clone.json(SERVERS)["mcpServers"]["s"], entry);
    clone.ok("sync --check");
}
