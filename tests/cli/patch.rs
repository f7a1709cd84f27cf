//! `patch`: local edits that reach every clone and survive updates.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Project, Repo, World};

const BODY: &str = "One.\n\nTwo.\n\nThree.\n\nFour.";
const FILE: &str = "skills/pdf/SKILL.md";

/// A project that has `pdf` and `other` from one repository.
fn setup(world: &World, entry: &str) -> (Repo, Project) {
    let repo = world.repo("acme/skills");
    repo.skill("skills/pdf", "", BODY).write("skills/pdf/notes.txt", "Notes.\n");
    repo.skill("skills/other", "", "Other.");
    repo.release("v1.0.0");
    let manifest = "[skills]\nother = { github = 'acme/skills' }\n";
    let project = world.project(&format!("{manifest}pdf = {{ github = 'acme/skills'{entry} }}\n"));
    project.sync();
    (repo, project)
}

/// The same, with a patch that conflicts with upstream's next commit.
fn conflicting(world: &World, entry: &str) -> (Repo, Project) {
    let (repo, project) = setup(world, entry);
    project.replace(FILE, "One.", "Mine.");
    project.settles("patch pdf");
    repo.replace(FILE, "One.", "Theirs.").replace(FILE, "Four.", "Four!");
    repo.append("skills/other/SKILL.md", "More.\n");
    repo.release("v2.0.0");
    (repo, project)
}

#[test]
fn edits_become_a_patch_that_a_clone_and_git_both_apply() {
    let world = World::new();
    let (repo, project) = setup(&world, "");
    project.replace(FILE, "Two.", "Deux.").remove("skills/pdf/notes.txt");
    project.write("skills/pdf/scripts/new.sh", "echo\n").write("skills/pdf/.env", "KEY=hunter2\n");
    insta::assert_snapshot!(project.settles("patch pdf").output(), @"
     ~ pdf [SHORT] -> [SHORT] (patch [SHORT])
         + script scripts/new.sh
    Wrote patches/pdf.patch
     ~ SKILL.md
     - notes.txt
     + scripts/new.sh
    ");
    assert!(!project.read("patches/pdf.patch").contains("hunter2"));
    assert!(project.locked("pdf")["capabilities"].to_string().contains("scripts/new.sh"));

    project.remove("skills/pdf/.env");
    let clone = world.clone_of(&project, "clone");
    clone.write("patches/pdf.patch", clone.read("patches/pdf.patch").replace('\n', "\r\n"));
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills/pdf"), project.files("skills/pdf"));
    repo.git(&[
        "apply",
        "--directory=skills/pdf",
        project.join("patches/pdf.patch").to_str().unwrap(),
    ]);
    assert_eq!(repo.files("skills/pdf"), project.files("skills/pdf"));

    clone.replace("patches/pdf.patch", "Deux.", "Zwei.");
    clone.refuses("sync --locked", 1).says("another patch");
}

#[test]
fn a_second_patch_keeps_the_first_and_undoing_both_drops_the_file() {
    let world = World::new();
    let (repo, project) = setup(&world, "");
    let manifest = project.read("skills.toml");
    project.settles("patch pdf").says("no local edits");
    for (old, new) in [("One.", "Un."), ("Four.", "Quatre.")] {
        project.replace(FILE, old, new);
        project.settles("patch pdf");
    }
    assert!(["+Un.", "+Quatre."].iter().all(|it| project.read("patches/pdf.patch").contains(it)));
    project.write(FILE, repo.read(FILE));
    project.settles("patch pdf").says("no patch now");
    assert_eq!((project.has("patches/pdf.patch"), project.read("skills.toml")), (false, manifest));
}

#[test]
fn an_update_merges_the_patch_and_reports_it_once_absorbed() {
    let world = World::new();
    let (repo, project) = setup(&world, "");
    project.replace(FILE, "Two.", "Deux.");
    project.settles("patch pdf");
    repo.replace(FILE, "Three.", "Three!").commit();
    project.settles("update");
    assert!(project.read(FILE).ends_with("Deux.\n\nThree!\n\nFour.\n"));
    assert!(project.read("patches/pdf.patch").contains("\n Three!\n"));
    repo.replace(FILE, "Two.", "Deux.").commit();
    project.settles("update").says("absorbed its patch");
}

#[test]
fn a_conflict_holds_one_skill_and_is_finished_away_from_the_agents() {
    let world = World::new();
    let (repo, project) = conflicting(&world, "");
    let (before, pin) = (project.files("skills/pdf"), project.locked("pdf"));
    project.run("diff --upstream pdf").says("-One.").says("+Theirs.").omits("Mine.");
    let row = project.run("outdated --json").exits(1).row("pdf");
    assert!(repo.git(&["rev-parse", "HEAD"]).starts_with(row["in_range"].as_str().unwrap()));
    assert!(row["locked"] != row["in_range"] && row["locked"] != row["newest"]);
    project.run("update").exits(1).says("`skillpm patch pdf --merge`");
    assert!(project.read("skills/other/SKILL.md").contains("More."));
    insta::assert_snapshot!(project.run("patch pdf --merge").exits(1).output(), @"
    error: your changes to `pdf` conflict with [SHORT], so the skill was left as it is
      .skillpm/merge/pdf/SKILL.md:5
      hint: settle the conflicts in `.skillpm/merge/pdf` and run `skillpm patch pdf --continue`, or give up with `skillpm patch pdf --abort`
    ");
    assert_eq!((project.files("skills/pdf"), project.locked("pdf")), (before, pin));
    let merged = ".skillpm/merge/pdf/SKILL.md";
    assert_eq!(project.files_holding("", "<<<<<<<"), [merged]);

    project.refuses("patch pdf --continue", 1).says(&format!("{merged}:5"));
    project.refuses("patch pdf --merge", 1).says("under way");
    project.write(merged, repo.read(FILE).replace("Theirs.", "Mine.\n=======\nTheirs."));
    project.refuses("patch pdf --continue", 1).says(&format!("{merged}:6"));
    project.write(merged, repo.read(FILE).replace("Theirs.", "Ours."));
    project.settles("patch pdf --continue");
    assert!(project.read(FILE).ends_with("Ours.\n\nTwo.\n\nThree.\n\nFour!\n"));
    project.settles("update").says("Nothing to change");
    project.refuses("patch pdf --continue", 2).says("no merge");
}

#[test]
fn a_heading_of_our_own_is_no_conflict_marker() {
    let world = World::new();
    let (repo, project) = setup(&world, "");
    project.replace(FILE, "One.", "Heading\n=======");
    project.settles("patch pdf");
    repo.replace(FILE, "One.", "Theirs.").commit();
    project.run("patch pdf --merge").exits(1);
    project.write(".skillpm/merge/pdf/SKILL.md", project.read(FILE) + "Theirs.\n");
    project.settles("patch pdf --continue");
    assert!(project.read(FILE).contains("Heading\n=======\n"));
}

#[test]
fn a_merge_that_is_overtaken_can_only_be_given_up() {
    let world = World::new();
    let (_repo, project) = conflicting(&world, "");
    project.run("patch pdf --merge").exits(1);
    project.write(".skillpm/merge/pdf/SKILL.md", "Half done.").replace(FILE, "Two.", "Deux.");
    project.settles("patch pdf");
    project.refuses("patch pdf --continue", 2).says("changed since the merge began");
    project.settles("patch pdf --abort");
    assert_eq!(project.files_holding(".skillpm/trash", "Half done.").len(), 1);
}

#[test]
fn a_conflict_beyond_the_range_does_not_stop_the_others() {
    let world = World::new();
    let (repo, project) = conflicting(&world, ", version = '^1'");
    project.run("update --latest").exits(1).says("give it `version = \"^2");
    assert!(project.read("skills/other/SKILL.md").contains("More."));
    project.replace("skills.toml", "^1", "^2");
    project.refuses("sync", 1).says("`skillpm patch pdf --merge`");
    project.run("patch pdf --merge").exits(1);
    project.write(".skillpm/merge/pdf/SKILL.md", repo.read(FILE) + "Mine.\n");
    project.settles("patch pdf --continue");
    assert_eq!(project.locked("pdf")["version"], "2.0.0");
}

#[test]
fn copies_must_be_edited_alike_or_not_at_all() {
    let world = World::new();
    let (_repo, project) = setup(&world, "");
    project.append("skills.toml", "[project]\ndirs = ['a', 'b']\n");
    project.sync();
    project.append("a/pdf/SKILL.md", "A.\n").append("b/pdf/SKILL.md", "B.\n");
    project.refuses("patch pdf", 2).says("edited differently").says("a/pdf").says("b/pdf");
    project.replace("b/pdf/SKILL.md", "B.", "A.");
    project.settles("patch pdf");
    assert_eq!(project.files("skills/pdf"), project.files("a/pdf"));
}

#[test]
fn edits_to_a_copy_that_is_behind_the_lock_do_not_undo_what_came_since() {
    let world = World::new();
    let (repo, project) = setup(&world, "");
    let teammate = world.clone_of(&project, "teammate");
    repo.replace(FILE, "Four.", "Four!").commit();
    teammate.settles("update");
    teammate.replace("skills/pdf/notes.txt", "Notes.", "Theirs.");
    teammate.settles("patch pdf");
    teammate.commit();

    project.replace(FILE, "One.", "Mine.").git(&["pull", "-q", "../teammate"]);
    project.run("sync").exits(1);
    project.settles("patch pdf");
    assert!(project.read(FILE).ends_with("Mine.\n\nTwo.\n\nThree.\n\nFour!\n"));
    assert_eq!(project.read("skills/pdf/notes.txt"), "Theirs.\n");
}

#[test]
fn a_rename_stays_out_of_the_patch() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    repo.write(FILE, "---\nname: \"pdf\"\ndescription: Old.\n---\nBody.\n").commit();
    let project = world.project("[skills]\nours = { github = 'acme/skills', skill = 'pdf' }\n");
    project.sync();
    project.replace("skills/ours/SKILL.md", "Old.", "New.");
    project.settles("patch ours");
    assert!(project.read("patches/ours.patch").contains("\n name: \"pdf\"\n-description: Old.\n"));
    assert!(project.read("skills/ours/SKILL.md").contains("name: ours\ndescription: New."));
}

#[test]
fn an_undeclared_skill_is_declared_at_its_pin() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    repo.skill("skills/pdf", "requires: [base]", BODY).skill("skills/base", "", BODY).commit();
    let project =
        world.project("[sources]\nacme = { github = 'acme/skills', include = ['pdf'] }\n");
    project.sync();
    let commit = project.locked("pdf")["commit"].clone();
    repo.append(FILE, "Later.\n").append("skills/base/SKILL.md", "Later.\n").commit();
    project.write("patches/pdf.patch", "Something of the user's.");
    for name in ["pdf", "base"] {
        project.append(&format!("skills/{name}/SKILL.md"), "Mine.\n");
        project.settles(&format!("patch {name}"));
        assert_eq!(project.locked(name)["commit"], commit);
    }
    assert!(
        project
            .read("skills.toml")
            .contains(r#"pdf = { source = "acme", patch = "patches/pdf.2.patch" }"#)
    );
    assert_eq!(project.read("patches/pdf.patch"), "Something of the user's.");
}

#[test]
fn what_cannot_be_patched_says_why() {
    let world = World::new();
    let (_repo, project) = setup(&world, "");
    project.skill("skills/mine", "", BODY);
    project.append("skills.toml", "mine = { path = 'skills/mine', editable = true }\n");
    project.sync();
    project.refuses("patch pfd", 2).says("no skill `pfd`");
    project.refuses("patch mine", 2).says("is editable");
    project.refuses("patch pdf --merge", 2).says("no patch to merge");
    project.remove(FILE);
    project.refuses("patch pdf", 2).says("no SKILL.md");
    project.remove("skills/pdf");
    project.refuses("patch pdf", 2).says("not installed");
}

#[cfg(unix)]
#[test]
fn a_new_mode_is_an_edit_and_a_link_is_refused() {
    let world = World::new();
    let (_repo, project) = setup(&world, "");
    project.set_mode("skills/pdf/notes.txt", 0o755);
    project.settles("patch pdf");
    project.set_mode("skills/pdf/notes.txt", 0o644).append(FILE, "More.\n");
    project.settles("patch pdf");
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.mode("skills/pdf/notes.txt") & 0o100, 0o100);
    project.link("skills/pdf/link", "SKILL.md");
    project.refuses("patch pdf", 2).says("no patch can carry");
}

/// Each file's content, if it is there.
fn folder() -> impl Strategy<Value = Vec<Option<Vec<u8>>>> {
    let lines = prop::sample::select(vec!["a\n", "b\n", "\n", "--- c\n", "é\n", "no newline"]);
    let text = prop::collection::vec(lines, 0..12).prop_map(|lines| lines.concat().into_bytes());
    let binary = prop::collection::vec(any::<u8>(), 0..300).prop_map(|it| [&[0], &it[..]].concat());
    prop::collection::vec(prop::option::weighted(0.7, prop_oneof![2 => text, 1 => binary]), 5)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(24)
    })]

    #[test]
    fn a_fresh_sync_reproduces_any_edited_folder(old in folder(), new in folder(), tail in "[a-z\n]{0,9}") {
        let paths = ["a.txt", "b c.md", "deep/er/é", "data.bin", ".hidden"].map(|it| format!("skills/pdf/{it}"));
        let world = World::new();
        let repo = world.repo("acme/skills");
        for (path, bytes) in paths.iter().zip(&old) {
            bytes.iter().for_each(|bytes| _ = repo.write(path, bytes));
        }
        repo.skill("skills/pdf", "", BODY).commit();
        let project = world.project("[skills]\npdf = { github = 'acme/skills' }\n");
        project.ok("sync");
        for (path, bytes) in paths.iter().zip(&new) {
            match bytes {
                Some(bytes) => _ = project.write(path, bytes),
                None if project.has(path) => _ = project.remove(path),
                None => {}
            }
        }
        let edited = project.append(FILE, &tail).files("skills/pdf");
        project.ok("patch pdf");
        let clone = world.clone_of(&project, "clone");
        prop_assert!(!clone.has("skills/pdf"));
        clone.ok("sync --locked");
        prop_assert_eq!(clone.files("skills/pdf"), edited);
    }
}

#[test]
fn what_a_skill_itself_ignores_goes_into_no_patch_and_no_pack() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    repo.skill("skills/pdf", "", BODY).write("skills/pdf/data/shipped.txt", "Old.\n").commit();
    repo.write("skills/pdf/.gitignore", "data/\n").commit();
    let project = world.project("[skills]\npdf.github = 'acme/skills'\n");
    project.sync();
    project.write("skills/pdf/data/login.json", "plum-basket");
    project.refuses("patch pdf", 0).says("left out: 1 file that the `.gitignore`");
    assert_eq!(
        project.ok("pack pdf --json").json()["files"],
        serde_json::json!([".gitignore", "SKILL.md"])
    );

    project.write("skills/pdf/data/shipped.txt", "New.\n");
    project.settles("patch pdf");
    let patch = project.read("patches/pdf.patch");
    assert!(patch.contains("+New.") && !patch.contains("login.json"), "{patch}");
    assert_eq!(project.files_holding("", "plum-basket").len(), 1);
}
