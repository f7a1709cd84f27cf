//! What happens around a project: an emptied file, a second worktree, a subfolder, a fresh clone.

use crate::support::World;

#[test]
fn an_emptied_file_is_an_edit_until_the_user_drops_it() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").write("a/notes.md", "Notes.\n").commit();
    let project = world.project("");
    project.settles("add o/r");
    project.write("skills/a/notes.md", "");
    project.refuses("sync", 1).says("local edits").says("notes.md");
    assert_eq!(project.read("skills/a/notes.md"), "");
    project.ok("sync --force --offline");
    assert_eq!(project.read("skills/a/notes.md"), "Notes.\n");
}

#[cfg(unix)]
#[test]
fn a_worktree_does_not_change_a_folder_that_it_shares_with_another() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").commit();
    let first = world.project("");
    first.settles("add o/r");
    first.commit();
    first.git(&["worktree", "add", "-q", "../second"]);
    let second = world.empty_project("second");
    second.link("skills", first.join("skills"));
    second.sync();
    repo.skill("a", "", "Two.").commit();
    let refusal = second.refuses("update", 2).says("`skills` is shared with the project in");
    first.ok("sync --check");
    first.settles("update");
    second.refuses("sync", 2).says("is shared").omits("local edits");
    second.remove("skills");
    second.follow(&refusal, "sync").exits(0);
    assert!(second.read("skills/a/SKILL.md").ends_with("One.\n"));
}

#[test]
fn below_the_root_of_a_repository_add_says_which_manifest_it_writes() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = world.empty_project("project");
    project.write("one/x", "").write("two/x", "").commit();
    let first = project.ok("-C one add o/r").says("in `one`, below the repository's root");
    project.ok(&first.hints()[0].replace("SOURCE", "o/r")).omits("Using").omits("below");
    assert!(project.has("skills/a"));
    project.ok("-C two remove a").says("Using ../skills.toml");
}

#[test]
fn check_install_writes_the_servers_of_skills_that_came_with_the_clone() {
    let world = World::new();
    let server = "type: mcp\nmcp: { server_name: s, command: node }";
    world.repo("o/r").skill("a", server, "One.").commit();
    let project = world.project("[project]\nvendor = true\n");
    project
        .write("squads/x/squad.yaml", "skills: [a]\n")
        .write(".gitignore", ".mcp.json\n.claude\n");
    project.settles("add o/r");
    let clone = world.clone_of(&project, "clone");
    clone.run("check").exits(1).says("in no host's file");
    clone.settles("check --install");
    clone.ok("check");
}

#[test]
fn a_long_chain_of_dependencies_costs_no_more_requests_than_a_short_one() {
    let requests = [6, 30].map(|length| {
        let world = World::new();
        let repo = world.repo("o/r");
        for link in 0..length {
            repo.skill(&format!("s{link}"), &format!("requires: [s{}]", (link + 1) % length), "");
        }
        repo.commit();
        let project = world.project("");
        project.ok("add o/r s0");
        assert!(project.has(&format!("skills/s{}", length - 1)));
        project.ok("outdated");
        world.server.take_log().len()
    });
    assert_eq!(requests[0], requests[1]);
}
