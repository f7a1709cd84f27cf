//! Files that are mounts of their own, as a container is given them.

use serde_json::json;

use crate::support::World;

#[test]
fn a_mounted_config_is_kept_in_the_trash_and_written_in_place() {
    let world = World::new();
    let project = world.project("[project]\nhosts = ['claude-code']\n[mcp.a]\ncommand = 'tool'\n");
    let before = json!({ "mcpServers": { "mine": { "command": "x" } } }).to_string();
    world.root.write("outer.json", &before);
    project.write(".mcp.json", "");
    let script = r#"mount --bind "$0" .mcp.json && exec "$1" sync"#;
    let mut unshare = project.program("unshare");
    unshare.args(["--map-root-user", "--mount", "sh", "-c", script]);
    let output =
        unshare.arg(world.root.join("outer.json")).arg(env!("CARGO_BIN_EXE_skillpm")).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    let servers = json!({ "mine": { "command": "x" }, "a": { "command": "tool", "args": [] } });
    assert_eq!(world.root.json("outer.json")["mcpServers"], servers);
    assert_eq!(
        Vec::from_iter(project.files(".skillpm/trash").into_values()),
        [before.into_bytes()]
    );
}
