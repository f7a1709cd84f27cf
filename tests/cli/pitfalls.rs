//! Ways in which other package managers have failed their users, where no other topic has the test.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::server::{Mood, Request, git_backend};
use crate::support::{Project, Repo, World};

const MANIFEST: &str = "[skills]\na = { github = 'o/r' }\n";

fn synced(world: &World) -> (Repo, Project) {
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.\nTwo.").write("a/docs/old.md", "Old.\n").commit();
    let project = world.project(MANIFEST);
    project.sync();
    (repo, project)
}

/// The lock that someone else would get for the same manifest, with nothing cached.
fn relocked(world: &World, project: &Project) -> String {
    world.root.remove("cache");
    project.remove("skills.lock").remove("skills").remove(".skillpm");
    project.sync();
    project.read("skills.lock")
}

#[test]
fn autocrlf_changes_neither_the_lock_nor_the_files() {
    let world = World::new();
    let (repo, project) = synced(&world);
    let lock = project.read("skills.lock");
    world.home.append(".gitconfig", "[core]\nautocrlf = true\neol = crlf\n");
    assert_eq!(relocked(&world, &project), lock);
    assert_eq!(project.files("skills/a"), repo.files("a"));
}

#[test]
fn the_agents_that_a_teammate_has_installed_change_nothing() {
    let world = World::new();
    let (_, project) = synced(&world);
    let lock = project.read("skills.lock");
    for folder in [".claude", ".codex", ".cursor"] {
        world.home.dir(folder);
        project.dir(folder);
    }
    assert_eq!(relocked(&world, &project), lock);
    assert!(project.files(".claude").is_empty() && !project.has(".agents"));
}

#[test]
fn nothing_is_pruned_when_a_locked_skill_cannot_be_fetched() {
    let world = World::new();
    let (repo, project) = synced(&world);
    repo.skill("b", "", "Three.").commit();
    project.replace("skills.toml", "a =", "b =");
    project.ok("lock");
    world.root.remove("cache");
    world.server.set_mood(Mood::Down);
    project.refuses("sync --locked", 2).says("could not get `b`");
    assert_eq!(project.files("skills/a"), repo.files("a"));
}

#[test]
fn a_file_that_upstream_deletes_goes_here_too() {
    let world = World::new();
    let (repo, project) = synced(&world);
    repo.remove("a/docs").commit();
    project.settles("update");
    assert!(project.has("skills/a/SKILL.md") && !project.has("skills/a/docs"));
}

#[cfg(unix)]
#[test]
fn a_dotenv_survives_an_update_as_it_is() {
    let world = World::new();
    let (repo, project) = synced(&world);
    project.write(".env", "KEY=1").link("skills/a/.env", "../../.env");
    project.write("skills/a/docs/.env", "KEY=2").set_mode("skills/a/docs/.env", 0o600);
    repo.remove("a/docs").write("a/.env", "KEY=upstream").commit();
    project.settles("update").omits("trash");
    assert!(project.join("skills/a/.env").is_symlink());
    assert_eq!(project.mode("skills/a/docs/.env"), 0o600);

    repo.write("a/docs", "A file now.").commit();
    project.settles("update").says("trash");
    assert_eq!(project.files_holding(".skillpm/trash", "KEY=2").len(), 1);
}

#[test]
fn frontmatter_that_strict_yaml_rejects_is_read_with_a_warning() {
    let world = World::new();
    let cases = [
        ("", "Use when: asked", "leniently"),
        ("", "[beta] Does it", "leniently"),
        ("", "`a` does it", "leniently"),
        ("\u{feff}", "Does it", "byte order mark"),
    ];
    for (n, (start, description, warning)) in cases.into_iter().enumerate() {
        let project = world.empty_project(&format!("p{n}"));
        project
            .write("a/SKILL.md", format!("{start}---\nname: a\ndescription: {description}\n---\n"));
        project.settles("add ./a").says("warning").says(warning);
        project.ok("info a").says(description);
    }
}

#[test]
fn a_force_pushed_branch_is_followed_only_by_update_which_says_so() {
    let world = World::new();
    let (repo, project) = synced(&world);
    let locked = project.files("skills/a");
    repo.append("a/SKILL.md", "Rewritten.\n").git(&["commit", "-qa", "--amend", "-m", "Again"]);
    project.remove("skills/a");
    project.sync();
    assert_eq!(project.files("skills/a"), locked);
    project.settles("update").says("rewritten");
    assert_eq!(project.files("skills/a"), repo.files("a"));
}

#[test]
fn an_annotated_tag_is_peeled_and_a_bad_range_is_explained() {
    let world = World::new();
    let (repo, project) = synced(&world);
    let commit = repo.append("a/SKILL.md", "Three.\n").commit();
    repo.git(&["tag", "-a", "-m", "Release", "v1.2.0"]);
    project.settles("add o/r a --version ^1");
    assert_eq!(project.locked("a")["commit"], commit);
    project.refuses("add o/r a --version ^2", 2).says("1.2.0");
    project.replace("skills.toml", "^1", "^one");
    project.refuses("sync", 2).says("skills.toml:2").says("`^one`");
}

#[test]
fn a_fetch_that_is_slow_but_moving_is_not_timed_out() {
    let world = World::new();
    let mut noise = vec![0; 2 << 20];
    TestRng::deterministic_rng(RngAlgorithm::ChaCha).fill_bytes(&mut noise);
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").write("a/noise", noise).commit();
    let (listener, root) = (TcpListener::bind("127.0.0.1:0").unwrap(), world.root.join("repos"));
    let url = format!("http://{}/o/r", listener.local_addr().unwrap());
    // The files take six seconds and more to arrive, and a stall of five would end the fetch.
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(stream.try_clone().unwrap());
            while let Ok(Some(request)) = Request::read(&mut reader) {
                for (n, part) in
                    git_backend(&root, &request).to_bytes().chunks(32 << 10).enumerate()
                {
                    thread::sleep(Duration::from_millis(if n == 0 { 0 } else { 100 }));
                    drop(stream.write_all(part));
                }
            }
        }
    });
    let project = world.project(&format!("[skills]\na = {{ git = '{url}' }}\n"));
    project.with_env("SKILLPM_STALL_TIMEOUT", "5").ok("sync");
    assert!(project.files("skills/a") == repo.files("a"));
}
