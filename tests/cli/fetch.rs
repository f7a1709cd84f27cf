//! Fetching from git: frugally where the server allows it, and by any means where it does not.

use std::sync::{Arc, Barrier, Mutex, mpsc};

use crate::support::server::{Mood, Response, git_backend};
use crate::support::{Repo, Server, World};
use crate::sync::synced;

/// Bytes that do not compress.
pub fn noise(length: usize) -> Vec<u8> {
    let step = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), step).map(|state| (state >> 56) as u8).take(length).collect()
}

fn bulky(world: &World, slug: &str, skills: [&str; 2]) -> Repo {
    let repo = world.repo(slug);
    repo.write("video.bin", noise(1 << 20))
        .skill(skills[0], "", "One.")
        .skill(skills[1], "", "Two.")
        .commit();
    repo
}

/// How many requests were made since the last look, and how many bytes came back.
pub fn traffic(server: &Server) -> (usize, usize) {
    let log = server.take_log();
    (log.len(), log.iter().map(|(_, response)| response.body.len()).sum())
}

/// Makes two tests of each function: one that fetches directly where it can, and one through git.
macro_rules! both_ways {
    ($($(#[$only:meta])? $name:ident),* $(,)?) => {$(
        $(#[$only])?
        mod $name {
            #[test]
            fn directly() {
                super::$name(super::World::new());
            }

            #[test]
            fn through_git() {
                let world = super::World::new();
                // Any setting that only git understands leaves the fetching to it.
                world.home.append(".gitconfig", "[http]\nuserAgent = git/2.0\n");
                super::$name(world);
            }
        }
    )*};
}

both_ways!(
    only_the_skills_are_fetched,
    a_server_without_filters_gives_old_versions_and_short_ids,
    the_default_branch_is_whichever_the_remote_says,
    content_that_is_gone_upstream_is_never_substituted,
    a_pin_outlives_its_commit_while_the_repository_has_its_files,
    a_pin_is_refused_unless_its_commit_has_its_files_whatever_the_cache_holds,
    the_proof_and_the_files_are_asked_for_side_by_side,
    a_hooks_variables_do_not_lead_git_to_the_users_repository,
    #[cfg(unix)]
    links_inside_the_source_become_copies_and_the_rest_are_named,
);

fn only_the_skills_are_fetched(world: World) {
    // Git opens each exchange with a request of its own.
    let each = if world.home.read(".gitconfig").contains("userAgent") { 2 } else { 1 };
    let repos = [bulky(&world, "o/r", ["a", "b"]), bulky(&world, "o/s", ["c", "d"])];
    let manifest =
        "[skills]\na.github = 'o/r'\nb.github = 'o/r'\nc.github = 'o/s'\nd.github = 'o/s'\n";
    let project = world.project(manifest);
    project.sync();
    let (requests, bytes) = traffic(&world.server);
    assert!(requests == 6 * each && bytes < 20_000, "{requests} requests, {bytes} bytes");
    project.ok("outdated");
    assert_eq!(traffic(&world.server).0, 2 * each);
    for repo in repos {
        repo.write("later.md", "x").commit();
    }
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    let (requests, bytes) = traffic(&world.server);
    assert!(requests == 4 * each && bytes < 7000, "{requests} requests, {bytes} bytes");
    clone.remove("skills");
    clone.with_env("PATH", "").settles("sync --locked");
    assert_eq!((traffic(&world.server), clone.files("skills")), ((0, 0), project.files("skills")));
}

fn a_server_without_filters_gives_old_versions_and_short_ids(world: World) {
    let repo = world.repo("o/r");
    repo.git(&["config", "uploadpack.allowFilter", "false"]);
    let first = repo.skill("a", "version: 1.0.0", "One.").skill("b", "", "One.").commit();
    let old = (repo.files("a"), repo.files("b"));
    repo.skill("a", "version: 2.0.0", "Two.").skill("b", "", "Two.").commit();
    let project = world.project(&format!(
        "[skills]\na = {{ github = 'o/r', version = '^1' }}\nb = {{ github = 'o/r', rev = '{}' }}\n",
        &first[..8]
    ));
    project.sync();
    assert_eq!((project.files("skills/a"), project.files("skills/b")), old);
}

#[test]
fn a_server_that_speaks_only_the_second_protocol_is_understood() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").commit();
    let root = repo.path.ancestors().nth(2).unwrap().to_owned();
    let modern = Server::new(move |request| {
        let mut request = request.clone();
        request.headers.insert("git-protocol".to_owned(), "version=2".to_owned());
        git_backend(&root, &request)
    });
    let project = world.project(&format!("[skills]\na.git = '{}/o/r'\n", modern.url));
    project.sync();
    assert_eq!(project.files("skills/a"), repo.files("a"));
}

#[test]
fn a_server_that_refuses_filters_ids_or_depth_still_gives_the_locked_bytes() {
    for kind in ["no filters", "no ids", "neither", "dumb"] {
        let world = World::new();
        let repo = world.repo("o/r");
        repo.skill("a", "version: 1.0.0", "First.").skill("b", "", "Two.").release("v1.0.0");
        let old = repo.files("a");
        repo.skill("a", "version: 2.0.0", "Second.").commit();
        if kind != "no ids" {
            repo.git(&["config", "uploadpack.allowFilter", "false"]);
        }
        world.server.set_mood(if matches!(kind, "no ids" | "neither") {
            Mood::Old
        } else {
            Mood::Normal
        });
        let files = repo.join(".git");
        let dumb = Server::new(move |request| {
            let file = std::fs::read(files.join(request.target[1..].split('?').next().unwrap()));
            file.map_or(Response::new(404, ""), |it| Response::new(200, it))
        });
        let url = if kind == "dumb" { &dumb.url } else { &repo.url };
        repo.git(&["update-server-info"]);
        let project = world.project(&format!(
            "[skills]\na = {{ git = '{url}', version = '^1' }}\nb.git = '{url}'\n"
        ));
        project.sync();
        repo.skill("b", "", "Moved on.").commit();
        repo.git(&["update-server-info"]);
        let clone = world.clone_of(&project, "clone");
        clone.settles("sync --locked");
        assert_eq!(
            (clone.files("skills/a"), clone.files("skills")),
            (old, project.files("skills")),
            "{kind}"
        );
    }
}

#[test]
fn a_repository_on_disk_is_read_by_path_or_url() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").skill("b", "", "Two.").commit();
    repo.skill("a", "", "Not committed.");
    let url = url::Url::from_directory_path(&repo.path).unwrap();
    let project = world.project(&format!("[skills]\na.git = '../repos/o/r'\nb.git = '{url}'\n"));
    project.dir("below");
    project.settles("-C below sync");
    assert!(project.read("skills/a/SKILL.md").contains("One.") && project.has("skills/b"));
    assert_eq!(project.locked("a")["git"], "../repos/o/r");
}

fn the_default_branch_is_whichever_the_remote_says(world: World) {
    let repo = world.repo("o/r");
    repo.skill("a", "", "Main.").commit();
    repo.git(&["checkout", "-qb", "dev"]);
    let tip = repo.skill("a", "", "Dev.").commit();
    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.sync();
    assert_eq!(project.locked("a")["commit"], tip);
}

#[test]
fn offline_it_uses_the_cache_or_says_that_it_cannot() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    project.remove("skills");
    project.settles("sync --offline");
    project.ok("cache prune").says("Removed 0 items");
    project.ok("cache clean").omits("Removed 0");
    project.remove("skills");
    project.refuses("sync --offline", 2).says("cannot be reached offline");
    assert_eq!(project.ok("cache dir").stdout.trim(), world.cache().to_str().unwrap());
}

#[test]
fn cleaning_the_cache_leaves_what_is_not_skillpms() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    world.root.write("cache/thesis.txt", "Mine.");
    project.ok("cache clean");
    assert_eq!(Vec::from_iter(world.root.files("cache").into_keys()), ["thesis.txt"]);
}

fn content_that_is_gone_upstream_is_never_substituted(world: World) {
    let (repo, project) = synced(&world);
    repo.skill("skills/a", "", "Rewritten.").git(&["commit", "-qa", "--amend", "-m", "Again"]);
    repo.forget_unreachable();
    let clone = world.clone_of(&project, "clone");
    clone.refuses("sync", 2).says("could not get `a`").says("nothing was put in their place");
    clone.settles("update").says("its history was rewritten");
    assert_eq!(clone.files("skills/a"), repo.files("skills/a"));
}

fn a_pin_outlives_its_commit_while_the_repository_has_its_files(world: World) {
    let (repo, project) = synced(&world);
    repo.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    repo.skill("skills/a", "", "Moved on.").commit();
    repo.forget_unreachable();
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked").says("no longer has commit");
    assert_eq!(clone.files("skills"), project.files("skills"));
    clone.remove("skills");
    clone.settles("sync --locked --offline");

    // A fork's files are served by their id too, but are in no branch or tag.
    repo.git(&["checkout", "-q", "--detach"]);
    let fork = repo.skill("skills/a", "", "Forked.").commit();
    repo.git(&["update-ref", "refs/pull/1/head", &fork]);
    repo.git(&["checkout", "-q", "main"]);
    let forged = world.empty_project("forged");
    forged.write(
        "skills.toml",
        format!("[skills]\na = {{ git = '{}', rev = '{fork}' }}\n", repo.url),
    );
    forged.ok("lock");
    for file in ["skills.toml", "skills.lock"] {
        forged.write(file, forged.read(file).replace(&fork, &"1".repeat(40)));
    }
    forged.refuses("sync --locked", 2).says("commit 1111111 is gone, and no other has those files");
}

fn a_pin_is_refused_unless_its_commit_has_its_files_whatever_the_cache_holds(world: World) {
    let repo = world.repo("o/r");
    repo.write("LICENSE", "Free.");
    for folder in ["one/a", "two/a"] {
        repo.skill(folder, "", folder);
    }
    // A link that leaves its folder gives a pin with no `tree`.
    #[cfg(unix)]
    for folder in ["three/a", "four/a"] {
        repo.skill(folder, "", folder).link(&format!("{folder}/LICENSE"), "../../LICENSE");
    }
    let first = repo.commit();
    let second = repo.skill("one/a", "", "Changed.").commit();
    let mut forgeries = vec![
        ("one/a", &*second, &*first, "`tree` is not"),
        ("one/a", "one/a", "two/a", "`tree` is not"),
    ];
    if cfg!(unix) {
        forgeries.push(("three/a", "three/a", "four/a", "does not match its hash"));
    }
    for (at, (subdir, honest, claimed, why)) in forgeries.into_iter().enumerate() {
        let project = world.empty_project(&format!("project-{at}"));
        let entry = format!("a = {{ github = 'o/r', subdir = '{subdir}', rev = '{second}' }}");
        project.write("skills.toml", format!("[skills]\n{entry}\n")).commit();
        project.sync();
        project.remove("skills");
        for file in ["skills.toml", "skills.lock"] {
            project.write(file, project.read(file).replace(honest, claimed));
        }
        project.refuses("sync --locked --offline", 2);
        project.refuses("sync --locked", 2).says(why);
        world.clone_of(&project, &format!("clone-{at}")).refuses("sync --locked", 2).says(why);
    }
}

fn the_proof_and_the_files_are_asked_for_side_by_side(world: World) {
    let (_repo, project) = synced(&world);
    let root = world.root.join("repos");
    let both_have_come = Barrier::new(2);
    let server = Server::new(move |request| {
        if String::from_utf8_lossy(&request.body).contains("command=fetch") {
            both_have_come.wait();
        }
        git_backend(&root, request)
    });
    world.home.replace(".gitconfig", &world.server.url, &server.url);
    world.clone_of(&project, "clone").settles("sync --locked");
}

#[test]
fn a_clean_waits_for_a_command_that_is_using_the_cache() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let root = world.root.join("repos");
    let gate = Arc::new(Mutex::new(()));
    let closed = gate.lock().unwrap();
    let (has_come, arrivals) = mpsc::channel();
    let server = Server::new({
        let gate = Arc::clone(&gate);
        move |request| {
            if String::from_utf8_lossy(&request.body).contains("command=fetch") {
                has_come.send(()).unwrap();
                drop(gate.lock());
            }
            git_backend(&root, request)
        }
    });
    let project = world.project("");
    let mut add = project.start(&format!("add {}/o/r.git a", server.url));
    add.until(|_| arrivals.try_recv().is_ok());
    let mut clean = project.start("cache clean");
    clean.until(|clean| clean.stderr().contains("Waiting for another skillpm"));
    drop(closed);
    add.finish().exits(0);
    clean.finish().exits(0).says("Waiting");
    assert!(project.has("skills/a") && world.root.files("cache").is_empty());
}

fn a_hooks_variables_do_not_lead_git_to_the_users_repository(world: World) {
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.commit();
    let git = project.dir(".git");
    let before = git.times();
    let variables = [
        ("GIT_DIR", ""),
        ("GIT_COMMON_DIR", ""),
        ("GIT_OBJECT_DIRECTORY", "objects"),
        ("GIT_INDEX_FILE", "index"),
    ];
    let hooked = variables.iter().fold(project.clone(), |it, (name, path)| {
        it.with_env(name, git.join(path).to_str().unwrap())
    });
    hooked.sync();
    assert!(project.has("skills/a") && before == git.times());
}

#[test]
fn the_users_git_settings_count_and_do_not_get_in_the_way() {
    let world = World::new();
    world.repo("mirror/r").skill("a", "", "One.").commit();
    world.home.append(
        ".gitconfig",
        "[protocol]\nversion = 0\n[fetch]\nfsckObjects = true\n[safe]\nbareRepository = explicit\n",
    );
    let project = world
        .project("[skills]\na.git = 'https://127.0.0.1:9/r'\n")
        .with_env("GIT_CONFIG_COUNT", "1");
    let project =
        project.with_env("GIT_CONFIG_KEY_0", format!("url.{}/mirror/.insteadOf", world.server.url));
    project.with_env("GIT_CONFIG_VALUE_0", "https://127.0.0.1:9/").sync();
    assert!(!project.read("skills.lock").contains("mirror"));
}

#[test]
fn a_password_in_a_url_reaches_no_file_and_no_message() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").commit();
    let url = repo.url.replace("://", "://me:hunter2@");
    let project = world.project("");
    project
        .settles(&format!("add -v {url}.git"))
        .omits("hunter2")
        .says("was used once, and not saved");
    project.refuses(&format!("add -v {url}-absent.git"), 2).omits("hunter2");
    assert_eq!(world.root.files_holding("", "hunter2"), [""; 0]);
    assert!(!world.root.files("cache").keys().any(|name| name.contains("hunter2")));
}

#[cfg(unix)]
fn links_inside_the_source_become_copies_and_the_rest_are_named(world: World) {
    let repo = world.repo("o/r");
    repo.skill("s/a", "", "One.")
        .write("s/a/docs/x.md", "X.")
        .link("s/a/alias.md", "docs/x.md")
        .link("s/a/more", "docs");
    repo.link("s/a/parent", "..")
        .link("s/a/out", "../../../etc")
        .link("s/a/abs", "/etc/hosts")
        .link("s/a/self", "self");
    repo.skill("s/b", "", "Two.").write("LICENSE", "Free.").link("s/b/LICENSE", "../../LICENSE");
    repo.write(
        "s/b/big.bin",
        format!(
            "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
            "0".repeat(64)
        ),
    )
    .commit();
    let project = world.project("[skills]\na.github = 'o/r'\nb.github = 'o/r'\n");
    let run = project.sync().says("`big.bin` is a Git LFS pointer");
    ["parent", "out", "abs", "self"]
        .iter()
        .fold(run, |run, link| run.says(&format!("`{link}` is a link that")));
    assert_eq!(
        Vec::from_iter(project.files("skills/a").into_keys()),
        ["SKILL.md", "alias.md", "docs/x.md", "more/x.md"]
    );
    assert!(
        !project.join("skills/a/alias.md").is_symlink()
            && project.read("skills/b/LICENSE") == "Free."
    );
    assert!(project.locked("a")["tree"].is_string() && project.locked("b")["tree"].is_null());
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills"), project.files("skills"));
}
