//! `serve --on-demand` with the official MCP SDK.

use serde_json::{Value, json};

use crate::support::World;
use crate::tool;

#[test]
fn the_official_client_finds_loads_and_reads_a_skill_for_a_small_fixed_cost() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.write("routes/SKILL.md", "---\ndescription: Plans deliveries.\n---\nStart at the depot.");
    repo.write("routes/api.md", "The API.").skill("other", "", "Other.").commit();
    let project =
        world.project("[sources]\nall = { github = 'o/r', include = ['*'], on-demand = true }\n");
    project.sync();
    let calls = json!([
        ["skill_search", { "query": "Plan a delivery" }],
        ["skill", { "name": "routes" }],
        ["skill_file", { "name": "routes", "path": "api.md" }],
    ]);
    let mut node = project.program("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/mcp_client.mjs"));
    node.arg(tool("")).arg(calls.to_string()).args([
        env!("CARGO_BIN_EXE_skillpm"),
        "serve",
        "--on-demand",
    ]);
    let output = node.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    let offered = seen["tools"].to_string();
    assert!(offered.len() < 1700 && !offered.contains("routes"), "{offered}");
    for (at, text) in ["- routes: Plans", "Start at the depot.", "The API."].into_iter().enumerate()
    {
        assert!(
            seen["results"][at]["content"][0]["text"].as_str().unwrap().starts_with(text),
            "{seen}"
        );
    }
}
