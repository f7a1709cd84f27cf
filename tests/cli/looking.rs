//! Looking before installing: `info SOURCE`, `add --dry-run` and `search --in`.

use serde_json::{Value, json};

use crate::support::{Project, World};

/// A folder with no manifest, and a marketplace with the plugins `kit` and `notes` and three skills.
fn outside(world: &World) -> Project {
    let repo = world.repo("o/market");
    repo.kit("kit").bare_plugin("notes", "notes", r#", "description": "Keeps minutes.""#);
    repo.skill("notes/skills/notes", "allowed-tools: Bash", "Write.");
    repo.skill("loose", "", "Alone.");
    repo.marketplace(json!([
        { "name": "kit", "source": "./kit" },
        { "name": "notes", "source": "./notes", "description": "Keeps minutes." },
    ]));
    repo.commit();
    world.empty_project("looking")
}

fn names(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[test]
fn info_lists_a_source_and_says_what_one_thing_in_it_can_do() {
    let world = World::new();
    let project = outside(&world);
    project.ok("info o/market").says("3 skills").says("2 plugins").says("Keeps minutes.");
    let offered = &project.ok("info o/market --json").json()["offered"];
    assert_eq!(names(&offered["plugins"]), ["kit", "notes"]);

    let kit = project.ok("info o/market kit");
    kit.says("kit 1.0.0 (plugin)").says("critic").says("runs sh hooks/start");
    let both = project.ok("info o/market notes --json").json();
    assert_eq!((names(&both["skills"]), names(&both["plugins"])), (vec!["notes"], vec!["notes"]));
    assert_eq!(both["skills"][0]["capabilities"][0]["what"], "Bash");

    project.refuses("info o/market lose", 2).says("did you mean `loose`?");
    assert!(project.files("").is_empty());
}

#[test]
fn a_dry_run_shows_every_capability_and_writes_nothing() {
    let world = World::new();
    let project = outside(&world);
    let run = project.ok("add --plugin o/market kit --dry-run");
    run.says("+ kit").says("hooks/start").says("command ship: Bash").says("Nothing was written");
    assert_eq!(project.ok("add o/market loose --dry-run --json").json()["applied"], false);
    assert!(project.files("").is_empty() && !project.has(".skillpm"));
}

#[test]
fn search_looks_into_a_source_that_the_project_does_not_have() {
    let world = World::new();
    let project = outside(&world);
    project.ok("search minutes --in o/market").says("`skillpm add --plugin o/market notes`");
    assert!(project.files("").is_empty());

    project.settles("add --plugin o/market notes");
    for command in ["search notes --in o/market --json", "search notes --json"] {
        let found = project.ok(command).json();
        assert_eq!(names(&found["plugins"]), ["notes"]);
        assert_eq!(found["plugins"][0]["installed"], true);
    }
    project.refuses("search --in o/nowhere", 2).says("o/nowhere");
}
