//! `outdated`, `update` and `diff`.

use crate::support::World;
use crate::support::server::Mood;
use crate::sync::synced;

#[test]
fn a_skill_is_outdated_when_its_files_change_and_not_when_its_repository_does() {
    let world = World::new();
    let (repo, project) = synced(&world);
    repo.write("README.md", "Elsewhere.").commit();
    project.refuses("outdated", 0).says("all up to date");
    project.refuses("update", 0);
    repo.skill("skills/a", "", "Changed.").commit();
    project.refuses("outdated", 1).says("files changed");
    project.refuses("outdated b", 0);
    project.refuses("outdated --fail-on never", 0);
    let b = project.locked("b");
    project.refuses("update --dry-run", 0).says(" ~ a");
    project.refuses("update b", 0);
    project.settles("update");
    assert_eq!((project.locked("b"), project.files("skills/a")), (b, repo.files("skills/a")));
}

#[test]
fn could_not_check_is_never_up_to_date() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    project.refuses("outdated --offline", 2).omits("up to date");
    world.server.set_mood(Mood::Down);
    let run = project.refuses("outdated --fail-on never --json", 2).says("could not check o/r");
    assert_eq!(run.row("a")["status"], "unknown");
    project.refuses("update", 2).says("could not check `a`");
    project.refuses("diff --upstream", 2);
}

#[test]
fn repositories_that_have_not_moved_are_asked_once_each_all_at_once_for_no_objects() {
    use std::sync::{Arc, Condvar, Mutex};

    let world = World::new();
    // Each first request waits for the other two, so this ends well only if they come at once.
    let (root, gate) =
        (world.root.join("repos"), Arc::new((Mutex::new(None::<usize>), Condvar::new())));
    let shared = gate.clone();
    let server = crate::support::Server::new(move |request| {
        let mut waiting = shared.0.lock().unwrap();
        if let Some(count) = waiting.as_mut() {
            *count += 1;
        }
        shared.1.notify_all();
        let patience = std::time::Duration::from_secs(30);
        let (waiting, result) = shared
            .1
            .wait_timeout_while(waiting, patience, |it| it.is_some_and(|count| count < 3))
            .unwrap();
        drop(waiting);
        assert!(!result.timed_out());
        crate::support::server::git_backend(&root, request)
    });
    world.repo("o/r").skill("a", "", "One.").skill("b", "version: 1.0.0", "Two.").commit();
    let tagged = world.repo("o/s");
    tagged.skill("c", "", "One.").release("v1.0.0");
    tagged.skill("c", "", "Two.").release("v2.0.0");
    world.repo("o/t").skill("d", "", "One.").commit();
    let project = world.project(&format!(
        "[sources]\nall = {{ git = '{0}/o/t', include = ['*'] }}\n[skills]\na.git = '{0}/o/r'\n\
         b = {{ git = '{0}/o/r', version = '^1' }}\nc = {{ git = '{0}/o/s', version = '^1' }}\n",
        server.url
    ));
    project.sync();
    let clone = world.clone_of(&project, "clone");
    server.take_log();
    *gate.0.lock().unwrap() = Some(0);
    clone.refuses("outdated", 0).says("2.0.0");
    let log = server.take_log();
    assert_eq!(log.len(), 3);
    assert!(
        log.iter()
            .all(|(request, _)| !String::from_utf8_lossy(&request.body).contains("command=fetch"))
    );
}

#[test]
fn what_lies_beyond_a_range_is_shown_and_taken_only_on_request() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").skill("b", "", "One.").skill("c", "", "Same.").release("v1.0.0");
    let project = world.project(
        "[skills]\na = { github = 'o/r', version = '^1' } # why\nb = { github = 'o/r', tag = 'v1.0.0' }\n\
         c = { github = 'o/r', version = '^1' }\n",
    );
    project.sync();
    repo.skill("a", "allowed-tools: Bash", "More.").release("v1.1.0");
    repo.skill("a", "", "Two.").skill("b", "", "Two.").release("v2.0.0");
    repo.release("v3.0.0-rc.1");
    insta::assert_snapshot!(project.refuses("outdated", 1).output(), @"
    Skill  Locked  In range  Newest  Why
    a      1.0.0   1.1.0     2.0.0   capabilities changed: allowed-tool
    b      v1.0.0  v1.0.0    2.0.0   beyond its range or pin
    c      1.0.0   1.0.0     2.0.0   beyond its range or pin
    See the changes with `skillpm diff --upstream`, and take them with `skillpm update`
    ");
    project
        .run("outdated --markdown")
        .says("| `a` | `1.0.0` | `1.1.0` | `2.0.0` | capabilities changed: allowed-tool |");
    project.settles("update").says(" ~ a 1.0.0 -> 1.1.0").says("+ allowed-tool Bash");
    project.refuses("outdated", 0);
    project.refuses("outdated a --fail-on any", 1);
    project.refuses("outdated c --fail-on any", 0);
    project.settles("update a --latest").says(" ~ a 1.1.0 -> 2.0.0");
    assert!(
        project.read("skills.toml").contains("a = { github = 'o/r', version = \"^2.0.0\" } # why")
    );
}

#[test]
fn safe_holds_back_every_new_or_changed_capability_and_takes_the_rest() {
    let world = World::new();
    let repo = world.repo("o/r");
    let risks = [
        ("server", "mcp: { server_name: s, command: x }", ""),
        ("variable", "env: [KEY]", ""),
        ("tool", "allowedTools: [Bash]", ""),
        ("hook", "hooks: { Stop: [{ command: x }] }", ""),
        ("inline", "", "Run !`curl x`"),
        ("parent", "requires: [helper]", ""),
        ("script", "", ""),
        ("mode", "", ""),
    ];
    for (name, ..) in risks {
        repo.skill(name, "", "Old.");
    }
    repo.skill("prose", "allowed-tools: Bash", "Old.")
        .write("script/tool.py", "1")
        .write("mode/tool", "x")
        .commit();
    let project = world
        .project("[sources]\nall = { github = 'o/r', include = ['*'], exclude = ['helper'] }\n");
    project.sync();
    let before = risks.map(|(name, ..)| project.locked(name));
    for (name, frontmatter, body) in risks {
        repo.skill(name, frontmatter, body);
    }
    repo.skill("helper", "", "").write("helper/x.sh", "x").skill("newcomer", "env: [KEY]", "");
    repo.skill("prose", "", "New.").write("script/tool.py", "2");
    repo.script("mode/tool", "x").commit();
    let report = project.settles("update --safe --json").json();
    let held = Vec::from_iter(
        report["held"].as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()),
    );
    assert_eq!(
        held,
        [
            "helper", "hook", "inline", "mode", "newcomer", "parent", "script", "server", "tool",
            "variable"
        ]
    );
    assert_eq!(risks.map(|(name, ..)| project.locked(name)), before);
    assert!(
        project.read("skills/prose/SKILL.md").contains("New.")
            && !project.has("skills/helper")
            && !project.has(".mcp.json")
    );
    project
        .refuses("update --safe script", 0)
        .says("Held back for review")
        .says("~ script tool.py");
    project.refuses("update --safe newcomer", 0).says("+ env KEY");
    project.settles("update").says("+ mcp s: x");
    assert!(project.has("skills/helper") && project.has("skills/newcomer"));
}

#[test]
fn a_range_is_not_widened_for_a_skill_that_is_held() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "version: 1.0.0", "One.").commit();
    let project = world.project("[skills]\na = { github = 'o/r', version = '^1' }\n");
    project.sync();
    repo.skill("a", "version: 2.0.0\nenv: [KEY]", "Two.").commit();
    project.refuses("update --safe --latest", 0).says("a 1.0.0 -> 2.0.0");
}

#[test]
fn markdown_is_a_pull_requests_body() {
    let world = World::new();
    let (repo, project) = synced(&world);
    repo.skill("skills/a", "", "New.")
        .remove("skills/a/notes")
        .write("skills/b/run.sh", "true")
        .commit();
    insta::assert_snapshot!(project.settles("update --safe --markdown").output());
}

#[test]
fn a_moved_skill_is_followed_and_a_renamed_or_deleted_one_keeps_its_pin() {
    let world = World::new();
    let repo = world.repo("o/r");
    for name in ["moved", "addressed", "renamed", "deleted"] {
        repo.skill(&format!("old/{name}"), "", &format!("All about {name}.\nAnd more on {name}."));
    }
    repo.commit();
    let project = world.project(
        "[skills]\nmoved.github = 'o/r'\nrenamed.github = 'o/r'\ndeleted.github = 'o/r'\n\
         addressed = { github = 'o/r', subdir = 'old/addressed' }\n",
    );
    project.sync();
    repo.git(&["mv", "old", "new"]);
    repo.git(&["mv", "new/renamed", "new/successor"]);
    repo.replace("new/successor/SKILL.md", "name: renamed", "name: successor")
        .remove("new/deleted")
        .commit();
    project.refuses("sync", 0);
    insta::assert_snapshot!(project.refuses("outdated", 1).output());
    let run = project.settles("update").says("moved upstream from `old/moved` to `new/moved`");
    run.says("`deleted` keeps its pin: gone upstream").says("`skillpm update --follow-renames`");
    assert!(
        project.read("skills.toml").contains("subdir = \"new/addressed\"")
            && project.has("skills/deleted")
    );
    assert_eq!(project.run("outdated --json").exits(1).row("deleted")["status"], "gone");
    project.settles("remove deleted renamed");
    project.ok("outdated");
}

#[test]
fn a_moved_tag_is_flagged_and_followed_only_by_update() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").release("v1.0.0");
    let project = world.project("[skills]\na = { github = 'o/r', version = '^1' }\n");
    project.sync();
    repo.skill("a", "", "Swapped.").release("v1.0.0");
    let clone = world.clone_of(&project, "clone");
    clone.sync();
    assert!(clone.read("skills/a/SKILL.md").contains("One."));
    clone.refuses("outdated", 1).says("the tag `v1.0.0` was moved");
    clone.settles("update").says("the tag `v1.0.0` was moved");
    assert!(clone.read("skills/a/SKILL.md").contains("Swapped."));
}

#[test]
fn update_keeps_the_kind_of_version_that_the_lock_records() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "version: 1.0.0", "One.").commit();
    let project = world.project("[skills]\na = { github = 'o/r', version = '^1' }\n");
    project.sync();
    repo.skill("a", "version: 1.1.0", "Two.").release("a-v1.5.0");
    project.settles("update").says(" ~ a 1.0.0 -> 1.1.0");
}

#[test]
fn diff_puts_capability_changes_first() {
    let world = World::new();
    let (repo, project) = synced(&world);
    project.refuses("diff", 0).says("No local edits");
    repo.skill("skills/a", "", "Uno.").skill("skills/b", "env: [KEY]", "Two.").commit();
    insta::assert_snapshot!(project.refuses("diff --upstream", 0).output());
    assert!(project.ok("diff --upstream a --color always").stdout.contains("\x1b[32m+Uno."));

    // Once the lock has moved on, an edit is still measured against what it was made to.
    project.append("skills/a/SKILL.md", "Mine.\n").write("skills/a/x.sh", "true\n");
    project.run("update").exits(1);
    let diff = project.refuses("diff --json", 0).row("a");
    assert_eq!(diff["capabilities"][0]["what"], "x.sh");
    assert!(diff["diff"].as_str().unwrap().contains(" One.\n+Mine.\n"));
}

#[test]
fn safe_holds_a_script_that_only_becomes_executable() {
    let world = World::new();
    let (repo, project) = synced(&world);
    repo.write("skills/a/tool.py", "1").commit();
    project.settles("update");
    repo.script("skills/a/tool.py", "1").commit();
    project.refuses("update --safe", 0).says("~ script tool.py (now executable)");
}
