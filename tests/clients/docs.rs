//! The guide whose commands need Node.

use crate::support::World;
use crate::support::pages::follow;

#[test]
fn any_agent() {
    let world = World::new();
    let project = world.project("");
    project
        .write("skills/tracker/SKILL.md", "---\nname: tracker\ndescription: Files issues.\n---\n");
    follow("docs/agents.md", &project, |_| {});
}
