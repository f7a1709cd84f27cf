//! `[policy]`: no source but the allowed ones, and no release that is too young.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::support::server::Response;
use crate::support::{Repo, Server, World, isolated, skill};

const ONLY_OURS: &str = "[policy]\nallow = ['github.com/ours/*']\n";
const REFUSAL: &str = "`policy.allow` does not admit theirs/r";

/// `ours/r` has `a`, with this frontmatter, and `theirs/r` has `b`.
fn two_sources(frontmatter: &str) -> World {
    let world = World::new();
    world.repo("ours/r").skill("a", frontmatter, "").commit();
    world.repo("theirs/r").skill("b", "", "").commit();
    world
}

#[track_caller]
fn theirs_was_not_asked(world: &World) {
    assert!(world.server.take_log().iter().all(|(request, _)| !request.target.contains("theirs")));
}

#[test]
fn only_allowed_sources_are_asked() {
    let world = two_sources("");
    let project = world.project(ONLY_OURS);
    project.skill("local", "", "");
    project.settles("add ours/r a");
    project.settles("add ./local");
    let run = project.refuses("add theirs/r b", 2).says(REFUSAL);
    run.says("add \"github.com/theirs/r\" to that list");
    for source in
        ["apify", "npm:theirs", "pypi:theirs", &format!("{}/theirs.zip", world.server.url)]
    {
        project.refuses(&format!("add {source}"), 2).says("`policy.allow` does not admit");
    }
    theirs_was_not_asked(&world);
    project.replace(
        "skills.toml",
        "'github.com/ours/*'",
        "'github.com/ours/*', 'github.com/theirs/r'",
    );
    project.settles("add theirs/r b");
}

#[test]
fn an_empty_list_admits_nothing() {
    let world = two_sources("");
    let project = world.project("[policy]\nallow = []\n[skills]\nb = { github = 'theirs/r' }\n");
    project.refuses("sync", 2).says(REFUSAL);
}

#[test]
fn neither_the_cache_nor_an_installed_copy_gets_round_it() {
    let world = two_sources("");
    let project =
        world.project("[skills]\na = { github = 'ours/r' }\nb = { github = 'theirs/r' }\n");
    project.sync();
    project.append("skills.toml", ONLY_OURS);
    world.server.take_log();
    let commands = ["sync", "sync --locked --offline", "sync a", "sync --check", "lock --check"];
    for command in commands.into_iter().chain(["update", "outdated", "audit", "audit --upstream"]) {
        project.refuses(command, 2).says(REFUSAL);
    }
    project.remove("skills/b");
    project.refuses("sync", 2).says(REFUSAL);
    project.settles("remove b");
    theirs_was_not_asked(&world);
}

#[test]
fn a_dependency_needs_the_policys_leave_even_from_a_named_source() {
    let world = two_sources("requires: { b: { github: theirs/r } }");
    let project = world.project(&format!("[skills]\na = {{ github = 'ours/r' }}\n{ONLY_OURS}"));
    project.refuses("sync", 2).says("`a` requires `b`");
    project.append("skills.toml", "[sources]\ntheirs = { github = 'theirs/r' }\n");
    project.refuses("sync", 2).says(REFUSAL);
    theirs_was_not_asked(&world);

    project.write("skills.toml", "[skills]\na = { github = 'ours/r' }\n[policy]\nallow = ['*']\n");
    project.sync();
    assert!(project.has("skills/b/SKILL.md"));
    let narrower = "['github.com/ours/*']\n[sources]\ntheirs = { github = 'theirs/r' }";
    project.replace("skills.toml", "['*']", narrower);
    project.refuses("sync --locked", 2).says(REFUSAL);
}

#[test]
fn no_pattern_lets_a_fetched_skill_reach_for_a_local_folder() {
    let world = two_sources("requires: { private: { path: ../private } }");
    world.root.skill("private", "", "");
    let project = world.project("[skills]\na = { github = 'ours/r' }\n[policy]\nallow = ['*']\n");
    project.refuses("sync", 2).says("`a` requires `private`");
}

#[test]
fn an_address_written_into_the_lock_is_never_asked() {
    let world = World::new();
    for slug in ["ours/r", "theirs/r"] {
        world.repo(slug).skill("a", "requires: [b]", "").skill("b", "", "").commit();
    }
    let project = world.project(&format!("[skills]\na = {{ github = 'ours/r' }}\n{ONLY_OURS}"));
    project.sync();
    let honest = project.read("skills.lock");
    for name in ["a", "b"] {
        let entry = |owner| format!("name = \"{name}\"\ngit = \"https://github.com/{owner}/r\"");
        project.replace("skills.lock", &entry("ours"), &entry("theirs"));
        project.refuses("sync --locked", 1);
        project.sync();
        assert_eq!(project.read("skills.lock"), honest);
    }
    theirs_was_not_asked(&world);
}

#[test]
fn no_host_is_told_to_run_a_package_that_is_not_allowed() {
    for package in ["tool@latest", "tool@1.0.0"] {
        let world =
            two_sources(&format!("mcp: {{ server_name: s, command: npx, args: [{package}] }}"));
        let project = world.project(ONLY_OURS);
        project.refuses("add ours/r a", 2).says("`policy.allow` does not admit npm:tool");
        project.append("skills.toml", "[mcp.s]\ncommand = 'npx'\nargs = ['@ours/tool@1.0.0']\n");
        project.replace("skills.toml", "'github.com/ours/*'", "'github.com/ours/*', 'npm:@ours/*'");
        project.ok("add ours/r a");
    }
}

fn commit_aged(repo: &Repo, days: u64) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    repo.git(&["add", "-A"]);
    let mut git = isolated("git", &repo.home);
    git.current_dir(&repo.path).env("GIT_COMMITTER_DATE", format!("{} +0000", now - days * 86_400));
    assert!(git.args(["commit", "-q", "-m", "Change"]).status().unwrap().success());
    repo.git(&["rev-parse", "HEAD"])
}

/// Versions 1.0.0, 1.1.0 and 1.2.0 of `a`, which are 30, 10 and 1 days old, each with its tag.
fn aging(world: &World) -> [String; 3] {
    let repo = world.repo("o/r");
    [("1.0.0", 30), ("1.1.0", 10), ("1.2.0", 1)].map(|(version, days)| {
        repo.skill("a", &format!("version: {version}"), "");
        let commit = commit_aged(&repo, days);
        repo.git(&["tag", &format!("v{version}")]);
        commit
    })
}

fn manifest(keys: &str, age: &str) -> String {
    format!("[skills]\na = {{ github = 'o/r'{keys} }}\n[policy]\nmin-age = '{age}'\n")
}

#[test]
fn the_newest_release_that_is_old_enough_is_picked() {
    for keys in ["", ", branch = 'main'", ", version = '^1'", ", version = '^1', versions = 'tags'"]
    {
        let world = World::new();
        let commits = aging(&world);
        let project = world.project(&manifest(keys, "3w"));
        project.sync();
        assert_eq!(project.locked("a")["commit"], commits[0], "{keys}");
        project.ok("outdated --fail-on any");

        project.write("skills.toml", manifest(keys, "3d"));
        project.run("outdated").exits(1).says("1.1.0").omits("1.2.0");
        project.settles("update --latest");
        assert_eq!(project.locked("a")["commit"], commits[1], "{keys}");

        // A stricter policy never moves a pin backwards.
        project.write("skills.toml", manifest(keys, "9w"));
        project.settles("update");
        assert_eq!(project.locked("a")["commit"], commits[1], "{keys}");
    }
}

#[test]
fn add_include_and_dependencies_wait_as_well() {
    let world = World::new();
    let commits = aging(&world);
    let top = world.repo("o/top");
    top.skill("top", "requires: { a: { source: r } }", "");
    commit_aged(&top, 30);
    let policy = "[policy]\nmin-age = '3d'\n[sources]\n";
    let cases = [
        ("r = { github = 'o/r' }", "add o/r a"),
        ("r = { github = 'o/r' }", "add o/top top"),
        ("r = { github = 'o/r', include = ['*'] }", "sync"),
        ("r = { github = 'o/r', include = ['*'], version = '^1' }", "sync"),
    ];
    for (index, (source, command)) in cases.into_iter().enumerate() {
        let project = world.empty_project(&format!("project-{index}"));
        project.write("skills.toml", format!("{policy}{source}\n"));
        project.settles(command);
        assert_eq!(project.locked("a")["commit"], commits[1], "{source}: {command}");
    }
}

#[test]
fn what_is_too_young_is_an_error_unless_it_is_named_exactly() {
    let world = World::new();
    let commits = aging(&world);
    let project = world.project("");
    for (keys, age) in
        [("", "9w"), (", version = '^1.2'", "3d"), (", version = '^1.2', versions = 'tags'", "3d")]
    {
        project.write("skills.toml", manifest(keys, age));
        project.refuses("sync", 2).says("`policy.min-age`");
    }
    for keys in [", tag = 'v1.2.0'".to_owned(), format!(", rev = '{}'", commits[2])] {
        project.write("skills.toml", manifest(&keys, "9w"));
        project.sync();
        assert_eq!(project.locked("a")["commit"], commits[2]);
        project.remove("skills.lock");
    }
}

#[test]
fn a_download_goes_by_the_date_that_its_server_gives() {
    let server = Server::new(|request| {
        let response = Response::new(200, skill("a", "", ""));
        match request.target.split('/').nth(1) {
            Some("old") => response.header("Last-Modified", "Sat, 01 Jan 2000 00:00:00 GMT"),
            Some("new") => response.header("Last-Modified", "Fri, 01 Jan 2100 00:00:00 GMT"),
            _ => response,
        }
    });
    let world = World::new();
    let project = world.project("[policy]\nmin-age = '3d'\n");
    let add = |folder: &str| format!("add {}/{folder}/a.md", server.url);
    project.refuses(&add("new"), 2).says("more recently than `min-age` allows");
    project.refuses(&add("undated"), 2).says("`min-age` cannot be enforced");
    project.settles(&add("old"));
}

#[test]
fn a_policy_that_cannot_be_read_stops_everything() {
    let world = World::new();
    let faults = [
        ("min-age = '3 days'", "is not an age"),
        ("allow = ['github.com/[']", "skills.toml:"),
        ("alow = []", "did you mean `allow`?"),
    ];
    for (line, why) in faults {
        world.project(&format!("[policy]\n{line}\n")).refuses("sync", 2).says(why);
    }
}
