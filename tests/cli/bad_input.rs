//! A manifest or lock that is wrong gets its file, line, cause and a hint, and nothing changes.

use crate::support::World;
use crate::sync::synced;

#[test]
fn each_mistake_in_the_manifest_is_named() {
    let world = World::new();
    let project = world.project("");
    let manifests = [
        "[skils]",
        "[project]\nhost = ['codex']",
        "[project]\nhosts = ['claude']",
        "[project]\n\ndirs = ['../out']",
        "[skills]\na = { githib = 'o/r' }",
        "[skills]\n\n\nA = '*'",
        "[skills]\na = 1",
        "[skills]\na = 'o/r'",
        "[skills]\na = 'one'",
        "[skills]\na = { github = 'o/r/x' }",
        "[skills]\nb = '*'\na = { github = 'o/r', path = 'x' }",
        "[skills]\na = { github = 'o/r', tag = 'x', branch = 'y' }",
        "[skills]\na = { github = 'o/r', rev = 'main' }",
        "[skills]\na = { path = 'x', tag = 'v1' }",
        "[skills]\na = { github = 'o/r', editable = true }",
        "[sources]\nteam = { github = 'o/r' }\n[skills]\na = { source = 'tean' }",
        "[sources]\nteam = { branch = 'x' }",
        "[skills]\na = '*'\na = '*'",
        "[skills]\na = { path = \"..\\handbook\" }",
        "[skills]\na = “*”",
        "[mcp.s]\nargs = ['x']",
        "[mcp.s]\ncommand = 'x'\nenv = ['KEY=hunter2']",
        "[policy]\nmin-age = 'soon'",
        "[repositories]\ngithub = false\n[skills]\n'o/r' = '^1'",
    ];
    let complaint = |manifest: &&str| {
        project.write("skills.toml", manifest);
        format!("{}\n{}", manifest.replace('\n', " ⏎ "), project.refuses("sync", 2).output())
    };
    insta::assert_snapshot!(Vec::from_iter(manifests.iter().map(complaint)).join("\n"));
}

#[test]
fn an_unreadable_lock_is_never_taken_for_an_empty_one() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    let lock = project.read("skills.lock");
    let damage = [
        (String::new(), "skills.lock:1: missing field `version`"),
        (
            lock.replace("version = 1", "version = 99\nskill = 'new shape'")
                .replace("[[skill]]", "[[pin]]"),
            "upgrade skillpm",
        ),
        (lock.replacen("commit = \"", "commit = \"x", 1), "is not a git id"),
        (lock.replacen("hash = ", "hush = ", 1), "in `a`: `hash` is missing"),
        (lock.replace("name = \"b\"", "name = \"a\""), "the skill is there twice"),
        (lock.replace("name = \"b\"", "name = \"../b\""), "is not a valid name"),
        (format!("{lock}<<<<<<< ours\n"), "this merge conflict is never closed"),
        ("# Made by skillcask\nversion = 2\n".to_owned(), "skillpm import"),
    ];
    for (text, complaint) in damage {
        project.write("skills.lock", text);
        project.refuses("sync", 2).says(complaint);
    }
}

#[test]
fn a_failure_under_json_is_one_object_too() {
    let world = World::new();
    let error = world.project("[skils]").refuses("sync --json", 2).json();
    assert_eq!(error["error"]["message"], "skills.toml:1: unknown key `skils`");
}

#[test]
fn one_skill_that_cannot_be_had_changes_nothing_for_any() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    project.write("skills.toml", "[skills]\na = { github = 'o/r' }\nbb = { github = 'o/r' }\n");
    project
        .refuses("sync", 2)
        .says("could not lock `bb` from o/r: there is no skill `bb`")
        .says("did you mean `b`?");
    project.write("skills.toml", "[skills]\nc = { github = 'o/absent' }\n");
    project.refuses("sync", 2).says("could not reach it");
    project.write("skills.toml", "[skills]\nc = { path = 'absent' }\n");
    project.refuses("sync", 2).says("there is no such folder");
}
