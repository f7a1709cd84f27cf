//! The lock under git: merges, conflicts and branch switches.

use crate::support::{Project, Repo, World};

/// Five skills upstream, and a committed project that has `a`, `b` and `z`.
fn team(world: &World, settings: &str) -> (Repo, Project) {
    let repo = world.repo("o/r");
    for name in ["a", "b", "m", "n", "z"] {
        repo.skill(name, "version: 1.0.0", "First.");
    }
    repo.commit();
    let project = world.project(&format!(
        "{settings}[skills]\na.github = 'o/r'\nb.github = 'o/r'\n\n\nz.github = 'o/r'\n"
    ));
    project.sync();
    project.commit();
    (repo, project)
}

/// Does some work on a new branch from `main`, and commits it.
fn on_branch(project: &Project, branch: &str, work: impl FnOnce()) {
    project.git(&["checkout", "-qb", branch, "main"]);
    project.sync();
    work();
    project.commit();
}

#[test]
fn branches_that_update_neighbours_merge_without_conflict() {
    let world = World::new();
    let (repo, project) = team(&world, "");
    // Lines are added at the very end of one entry, and changed at the very start of the next.
    repo.skill("a", "version: 1.1.0\nenv: [A, B]", "Second.")
        .skill("b", "env: [A, B]", "Second.")
        .commit();
    on_branch(&project, "left", || drop(project.settles("update a")));
    on_branch(&project, "right", || drop(project.settles("update b")));
    project.git(&["merge", "left"]);
    project.settles("sync --locked");
    assert_eq!(project.files_holding("skills", "Second."), ["a/SKILL.md", "b/SKILL.md"]);
}

#[test]
fn branches_that_add_neighbours_are_settled_by_sync() {
    for style in ["merge", "diff3"] {
        let world = World::new();
        let (repo, project) = team(&world, "");
        let add = |old: &str, new: &str| {
            project.replace("skills.toml", old, new);
            project.sync();
        };
        on_branch(&project, "left", || add("[skills]\n", "[skills]\nm.github = 'o/r'\n"));
        let m = project.locked("m");
        repo.skill("m", "", "Moved on.").commit();
        on_branch(&project, "right", || {
            add("z.github = 'o/r'\n", "z.github = 'o/r'\nn.github = 'o/r'\n")
        });
        let n = project.locked("n");
        let said = project
            .try_git(&["-c", &format!("merge.conflictStyle={style}"), "merge", "left"])
            .unwrap_err();
        assert!(said.contains("conflict in skills.lock"), "{said}");
        project.refuses("sync --locked", 1).says("skills.lock has conflict markers");
        project.settles("sync --offline").says("settled the merge conflict in skills.lock");
        assert_eq!((project.locked("m"), project.locked("n")), (m, n));
    }
}

#[test]
fn where_both_sides_moved_a_pin_the_newer_stays() {
    for (first, second) in [("left", "right"), ("right", "left")] {
        let world = World::new();
        let (repo, project) = team(&world, "");
        repo.skill("a", "version: 1.0.0\nenv: [DROPPED]", "Older.").commit();
        on_branch(&project, first, || drop(project.settles("update")));
        repo.skill("a", "version: 1.0.0", "Newer.").commit();
        on_branch(&project, second, || drop(project.settles("update")));
        let newer = project.locked("a");
        project.git(&["checkout", "-q", "right"]);
        project.try_git(&["merge", "left"]).unwrap_err();
        project.sync().says("`a`: kept 1.0.0");
        assert_eq!(project.locked("a"), newer);
        assert!(project.read("skills/a/SKILL.md").contains("Newer."));
    }
}

#[test]
fn a_pin_that_fits_the_merged_manifest_beats_a_newer_one() {
    let world = World::new();
    let (repo, project) = team(&world, "");
    repo.skill("a", "version: 1.5.0", "Fits.").commit();
    repo.skill("a", "version: 2.0.0", "Newer.").commit();
    on_branch(&project, "left", || drop(project.settles("add o/r a --version ~1.5")));
    on_branch(&project, "right", || drop(project.settles("update")));
    project.try_git(&["merge", "left"]).unwrap_err();
    project.sync().says("kept 1.5.0 over 2.0.0");
}

#[test]
fn switching_branches_never_needs_force() {
    for settings in ["", "[project]\nvendor = true\n"] {
        let world = World::new();
        let (repo, project) = team(&world, settings);
        let main = project.files("skills");
        repo.skill("a", "mcp: { server_name: s, command: x }", "Second.")
            .write("a/new.md", "New.")
            .commit();
        on_branch(&project, "next", || {
            ["update", "remove b", "add o/r m"]
                .iter()
                .for_each(|command| drop(project.settles(command)));
        });
        let next = project.files("skills");
        project.dir("_opensquad");
        for (branch, files) in [("main", &main), ("next", &next), ("main", &main), ("next", &next)]
        {
            project.git(&["checkout", "-q", branch]);
            project.settles("sync --locked --offline").omits("warning");
            assert_eq!(
                (&project.files("skills"), project.git(&["status", "--porcelain"])),
                (files, String::new())
            );
        }
    }
}

#[test]
fn two_adds_are_settled_in_the_manifest_too_but_a_change_against_a_removal_is_not() {
    let world = World::new();
    let (_repo, project) = team(&world, "");
    on_branch(&project, "changes", || drop(project.settles("add o/r a --version ^1")));
    on_branch(&project, "removes", || drop(project.settles("remove a")));
    project.try_git(&["merge", "changes"]).unwrap_err();
    project.refuses("sync", 2).says("this is a merge conflict");
    project.git(&["merge", "--abort"]);

    on_branch(&project, "left", || drop(project.settles("add o/r m")));
    on_branch(&project, "right", || drop(project.settles("add o/r n")));
    project.try_git(&["merge", "left"]).unwrap_err();
    project.refuses("sync --locked", 1);
    project.sync().says("settled the merge conflict in skills.toml and skills.lock");
    assert!(
        project.has("skills/m")
            && project.has("skills/n")
            && !project.read("skills.toml").contains("<<<")
    );
}

#[test]
fn a_conflict_is_left_while_it_cannot_be_told_which_pin_is_newer() {
    let world = World::new();
    let (repo, project) = team(&world, "");
    for branch in ["left", "right"] {
        repo.skill("a", "", branch).commit();
        on_branch(&project, branch, || drop(project.settles("update")));
    }
    project.try_git(&["merge", "left"]).unwrap_err();
    project.ok("cache clean");
    project
        .refuses("sync --offline", 2)
        .says("could not tell which pin of `a` is the newer")
        .omits("settled");
}
