//! Git LFS on a machine that lacks `git-lfs`. The tests with the real one are in `tests/clients`.

use crate::support::{Repo, World};

const TRACKED: &str = "*.bin filter=lfs diff=lfs merge=lfs -text\n";

fn with_pointer(world: &World, size: u64) -> Repo {
    let id = "0".repeat(64);
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize {size}\n");
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").write("a/model.bin", pointer);
    repo
}

#[cfg(unix)]
#[test]
fn the_error_says_to_install_it() {
    let world = World::new();
    with_pointer(&world, 9).write(".gitattributes", TRACKED).skill("b", "", "Two.").commit();
    world.root.link("bin/git", which::which("git").unwrap());
    for path in [world.root.join("bin").to_str().unwrap(), ""] {
        let project = world.project("").with_env("PATH", path);
        project.refuses("add o/r a", 2).says("`a/model.bin`").says("install git and `git-lfs`");
        project.settles("add o/r b");
    }
}

#[test]
fn a_file_past_the_limit_is_refused_by_its_pointer() {
    let world = World::new();
    with_pointer(&world, u64::MAX).write("a/.gitattributes", TRACKED).commit();
    world.project("").refuses("add o/r a", 2).says("over the limit of 256 MiB");
}

#[test]
fn a_lock_that_holds_a_pointer_stays_valid() {
    let world = World::new();
    let repo = with_pointer(&world, 9);
    let untracked = repo.commit();
    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.sync().says("`model.bin` is a Git LFS pointer");
    project.replace("skills.lock", &untracked, &repo.write(".gitattributes", TRACKED).commit());

    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills/a"), repo.files("a"));
    clone.ok("audit --upstream");
}
