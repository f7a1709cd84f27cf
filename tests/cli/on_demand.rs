//! Skills on demand, and the server that finds them.

use serde_json::json;

use crate::support::World;
use crate::support::mcp::Client;

#[test]
fn a_skill_on_demand_is_in_no_hosts_folder_and_is_found_by_its_task() {
    let world = World::new();
    let repo = world.repo("o/r");
    let described = |text: &str| format!("---\ndescription: {text}\n---\nRun ${{SKILL_DIR}}/go.\n");
    repo.write("routes/SKILL.md", described("Plans deliveries for a fleet of vehicles."));
    repo.write("routes/references/api.md", "The API.")
        .write("forecast/SKILL.md", described("Plans for weather."));
    repo.skill("listed", "", "Here.").commit();
    let project = world.project("[project]\nhosts = ['claude-code', 'codex', 'cursor']\n");
    project.settles("add o/r listed");
    project.settles("add o/r routes forecast --on-demand");
    assert!(!project.has(".claude/skills/routes") && !project.has(".agents/skills/routes"));
    let entry = |file: &str| project.json(file)["mcpServers"]["skillpm-on-demand"]["args"].clone();
    assert_eq!(entry(".mcp.json"), json!(["serve", "--on-demand"]));
    assert_eq!(
        entry(".cursor/mcp.json"),
        json!(["serve", "--on-demand", "-C", "${workspaceFolder}"])
    );
    assert_eq!(project.ok("list --json").row("routes")["state"], "in-sync");
    project.ok("prompt --index").says("listed").omits("routes");

    let mut client = Client::start(&project, "--on-demand");
    assert_eq!(client.tools(), ["skill_search", "skill", "skill_file"]);
    let mut search = |query: &str| client.call("skill_search", json!({ "query": query })).unwrap();
    let found = search("plan the delivery for my vehicle");
    assert!(found.starts_with("- routes: Plans") && found.contains("\n- forecast"), "{found}");
    assert!(search("listed").starts_with("No skill"));
    let loaded = client.call("skill", json!({ "name": "routes" })).unwrap();
    assert!(loaded.contains(&format!(
        "{}/go",
        project.join(".agents").join("on-demand").join("routes").display()
    )));
    let file = |path: &str| json!({ "name": "routes", "path": path });
    assert_eq!(client.call("skill_file", file("references/api.md")).unwrap(), "The API.");
    client.is_refused("skill_file", file("../forecast/SKILL.md"), "..");
    client.is_refused("skill", json!({ "name": "../skills/listed" }), "no skill called");
    client.is_refused("skill", json!({ "name": "route" }), "did you mean `routes`?");
    client.is_refused("skill_search", json!({ "query": "a ".repeat(1001) }), "at most 2000");

    project.settles("disable forecast");
    assert!(
        client.call("skill_search", json!({ "query": "weather" })).unwrap().starts_with("No skill")
    );
    assert!(client.finish().success());

    project.append(".agents/on-demand/routes/SKILL.md", "Mine.\n");
    project.ok("diff routes").says("+Mine.");
    project.settles("patch routes");
    project.replace("skills.toml", "on-demand = true, patch", "patch");
    project.sync();
    assert!(project.read(".claude/skills/routes/SKILL.md").contains("Mine."));
    project.settles("remove forecast");
    assert!(!project.has(".agents/on-demand") && !project.has(".mcp.json"));
}

#[test]
fn a_plugin_on_demand_gives_its_skills_and_servers() {
    let world = World::new();
    world.repo("o/kit").kit(".").commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    project.settles("add --plugin o/kit --on-demand").says("and no other part");
    assert!(
        project.has(".agents/on-demand/plan/SKILL.md")
            && project.has(".agents/plugins/kit/hooks/start")
    );
    assert!(
        !project.has(".claude/skills")
            && project.json(".mcp.json")["mcpServers"]["tools"].is_object()
    );
}
