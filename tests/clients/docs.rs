//! The guide whose commands need Node.

use crate::support::World;
use crate::support::pages::follow;

#[test]
fn any_agent() {
    let world = World::new();
    let project = world.project("");
    let handler = "export default (args, config) => ({ ...args, ...config });\n";
    project
        .skill("skills/tracker", "", "")
        .write("skills/tracker/scripts/create_issue.js", handler);
    follow("docs/agents.md", &project, |_| {});
}
