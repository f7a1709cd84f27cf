//! Things of the user's that lie where skillpm keeps its own, or look like them.

use crate::support::{Project, Repo, World};

const MANIFEST: &str = "[project]\nhosts = ['opensquad']\n[skills]\na = { github = 'o/r' }\n";

fn synced(world: &World, fill: impl Fn(&Repo)) -> (Repo, Project) {
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.\n\nTwo.");
    fill(&repo);
    repo.commit();
    let project = world.project(MANIFEST);
    project.sync();
    (repo, project)
}

fn is_in_trash(project: &Project, text: &str) -> bool {
    !project.files_holding(".skillpm/trash", text).is_empty()
}

#[cfg(unix)]
#[test]
fn a_source_is_never_taken_for_its_copy() {
    for lock in ["kept", "gone"] {
        let world = World::new();
        let project = world.project("[project]\nhosts = ['claude-code']\n");
        project.skill("skills/ours", "", "PRECIOUS");
        project.settles("add ./skills/ours");
        project.remove(".claude/skills").link(".claude/skills", "../skills");
        if lock == "gone" {
            project.remove("skills.lock").write("skills.toml", "[project]\nhosts = []\n");
            project.sync();
        } else {
            project.settles("remove ours");
        }
        assert!(project.read("skills/ours/SKILL.md").contains("PRECIOUS"), "{lock}");
    }
}

#[cfg(unix)]
#[test]
fn a_checkout_vouches_only_for_the_links_of_a_project_that_it_tracks() {
    let world = World::new();
    let outer = world.empty_project("outer");
    outer.write("settings.json", "{}").commit();
    outer.write("unpacked/skills.toml", "[mcp.x]\ncommand = 'tool'\n");
    outer.link("unpacked/.mcp.json", "../settings.json");
    outer.refuses("-C unpacked sync", 2).says("leads out of the project");
    outer.git(&["add", "unpacked/skills.toml"]);
    outer.ok("-C unpacked sync");
    assert!(outer.read("settings.json").contains("tool"));
}

#[test]
fn a_version_that_differs_only_in_line_ends_or_litter_is_installed() {
    for (path, old, new) in
        [("a/run.sh", "true\r\n", "true\n"), ("a/node_modules/x.json", "1", "2")]
    {
        let world = World::new();
        let (repo, project) = synced(&world, |repo| _ = repo.write(path, old));
        repo.write(path, new).commit();
        project.settles("update");
        assert_eq!(project.files("skills/a"), repo.files("a"));
    }
}

#[test]
fn scripts_that_a_source_ships_among_its_packages_are_missed_and_restored_by_force() {
    let world = World::new();
    let (repo, project) = synced(&world, |repo| _ = repo.write("a/node_modules/x.js", "sound"));
    project.write("skills/a/node_modules/x.js", "PRECIOUS");
    project.refuses("sync", 0).says("does not have the packages");
    project.settles("sync a --force").omits("warning");
    assert!(project.files("skills/a") == repo.files("a") && is_in_trash(&project, "PRECIOUS"));
}

#[test]
fn a_vendored_copy_that_came_with_its_lock_needs_no_network() {
    let world = World::new();
    let (repo, project) = synced(&world, |repo| _ = repo.write("a/notes.md", "One.\r\n"));
    project.replace("skills.toml", "[project]", "[project]\nvendor = true");
    project.sync();
    let clone = world.clone_of(&project, "clone");
    clone.sync();
    repo.write("a/notes.md", "One.\n").commit();
    project.settles("update");
    assert_eq!(project.files("skills/a"), repo.files("a"));
    // The pull brings the lock, and the checkout keeps its own line ends.
    clone.write("skills.lock", project.read("skills.lock"));
    clone.settles("sync --locked --offline").says("Nothing to change");
}

#[test]
fn a_copy_with_packages_goes_to_the_trash_and_one_with_other_litter_does_not() {
    let world = World::new();
    let (repo, project) = synced(&world, |_| {});
    let update = |litter: &str, text: &str| {
        project.write(litter, text);
        repo.append("a/SKILL.md", "More.\n").commit();
        project.settles("update");
    };
    update("skills/a/__pycache__/x.pyc", "junk");
    assert!(!project.has(".skillpm/trash"));
    update("skills/a/.venv/.env", "first");
    project.write("skills/a/lib/node_modules/mine/index.js", "second");
    project.settles("remove a");
    assert!(is_in_trash(&project, "first") && is_in_trash(&project, "second"));
}

#[test]
fn a_tracked_dotenv_is_noticed_in_every_kind_of_checkout() {
    let world = World::new();
    let project = world.project("");
    project.write(".env", "KEY=value\n").write("far/file", "").commit();
    project.git(&["clone", "--bare", ".", "../bare.git"]);
    project.git(&["-C", "../bare.git", "worktree", "add", "../tree"]);
    project.ok("-C ../tree sync").says("git rm --cached .env");
    project.git(&["update-index", "--split-index"]);
    project.ok("sync").says("git rm --cached .env");
    project.git(&["update-index", "--no-split-index"]);
    project.git(&["sparse-checkout", "set", "--cone", "--sparse-index", "near"]);
    project.ok("sync").says("git rm --cached .env");
}

#[test]
fn a_comment_in_an_entry_that_changes_is_kept_in_the_trash() {
    let hosts = [
        ("vscode", ".vscode/mcp.json", "\"old\",", "//"),
        ("codex", ".codex/config.toml", "\"old\"", "#"),
    ];
    for (host, file, place, mark) in hosts {
        let world = World::new();
        let project =
            world.project(&format!("[project]\nhosts = ['{host}']\n[mcp.s]\ncommand = 'a/b#c'\n"));
        project.sync();
        project.replace("skills.toml", "a/b#c", "old");
        project.sync();
        assert!(!project.has(".skillpm/trash"));
        project.replace(file, place, &format!("{place} {mark} PRECIOUS"));
        project.replace("skills.toml", "old", "new");
        project.sync().says("is in the trash");
        assert!(project.read(file).contains("new") && is_in_trash(&project, "PRECIOUS"));
    }
}

#[test]
fn notes_above_a_patch_outlive_its_rewriting() {
    const PATCH: &str = "patches/a.patch";
    const NOTES: &str = "diff of ours\n--- see\nPRECIOUS reason\n\n";
    for end in ["undone", "absorbed"] {
        let world = World::new();
        let (repo, project) = synced(&world, |_| {});
        project.append("skills/a/SKILL.md", "Three.\n");
        project.settles("patch a");
        project.write(PATCH, format!("{NOTES}{}", project.read(PATCH)));
        project.sync();
        project.append("skills/a/SKILL.md", "Four.\n");
        project.settles("patch a");
        repo.replace("a/SKILL.md", "One.", "First.\nOne.").commit();
        project.settles("update");
        assert!(project.read(PATCH).starts_with(&format!("{NOTES}diff --git")));
        if end == "undone" {
            project.replace("skills/a/SKILL.md", "Three.\nFour.\n", "");
            project.settles("patch a");
        } else {
            repo.append("a/SKILL.md", "Three.\nFour.\n").commit();
            project.settles("update").says("absorbed");
        }
        assert!(is_in_trash(&project, "PRECIOUS reason"), "{end}");
    }
}

#[test]
fn rules_that_stray_into_the_list_of_ignored_skills_move_out_of_it() {
    const END: &str = "# End of skillpm's list.\n";
    for (stray, rule) in [
        (format!("*.log\n/mine/\n{END}"), "*.log\n/mine/\n"),
        ("/private/\n".to_owned(), "/private/\n"),
    ] {
        let world = World::new();
        let (_, project) = synced(&world, |_| {});
        project.replace("skills/.gitignore", END, &stray);
        project.sync();
        assert!(project.read("skills/.gitignore").ends_with(&format!("/a/\n{END}{rule}")));
        project.settles("remove a");
        assert_eq!(project.read("skills/.gitignore"), rule);
    }
}

#[cfg(target_os = "linux")]
fn on_another_file_system(here: &std::path::Path) -> tempfile::TempDir {
    use std::os::unix::fs::MetadataExt;

    let device = |path: &std::path::Path| path.metadata().unwrap().dev();
    let mut places = ["/dev/shm", env!("CARGO_TARGET_TMPDIR")].into_iter();
    tempfile::tempdir_in(places.find(|it| device(it.as_ref()) != device(here)).unwrap()).unwrap()
}

#[cfg(all(target_os = "linux", debug_assertions))]
#[test]
fn a_kill_leaves_no_draft_in_a_folder_on_another_file_system() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n[skills]\na.github = 'o/r'\n");
    project.ok("lock");
    project.commit();
    for point in 1.. {
        let away = on_another_file_system(&project.path);
        project.link(".claude", away.path());
        let run = project.with_env("SKILLPM_FAULT", format!("stop:{point}")).run("sync");
        project.ok("sync");
        let files = Vec::from_iter(project.files(".claude/skills").into_keys());
        assert_eq!(files, [".gitignore", ".ignore", "a/SKILL.md"], "stop:{point}");
        if run.code == Some(0) {
            return assert!(point > 10, "the sync met only {point} faults");
        }
        project.remove(".claude").remove(".skillpm");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_and_a_config_on_another_file_system_are_synced() {
    let world = World::new();
    let repo = world.repo("o/r");
    crate::faults::publish(&repo, 1);
    let project =
        world.project("[project]\nhosts = ['claude-code']\n[skills]\nmail.github = 'o/r'\n");
    let away = on_another_file_system(&project.path);
    project.commit();
    project.link(".claude", away.path()).link(".mcp.json", away.path().join("mcp.json"));
    project.sync();
    project.write(".claude/skills/mail/.env", "PRECIOUS");
    crate::faults::publish(&repo, 2);
    project.settles("update");
    assert!(project.read(".mcp.json").contains("mail-v2"));
    assert_eq!(project.read(".claude/skills/mail/notes.md"), "2\n");
    project.settles("remove mail");
    assert!(!project.files_holding(".claude/.skillpm/trash", "PRECIOUS").is_empty());
}
