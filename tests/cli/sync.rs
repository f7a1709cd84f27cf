//! `sync`: the same bytes everywhere, and nothing of the user's lost.

use crate::support::{Project, Repo, World};

#[test]
fn a_manifest_is_locked_and_installed() {
    let world = World::new();
    let catalog = world.repo("renatoasse/opensquad");
    catalog.skill(
        "skills/mail",
        "version: 1.0.0\nmcp: { server_name: mail, command: mail-mcp }\nenv: [MAIL_KEY]",
        "Send.",
    );
    catalog.skill("skills/tone", "", "Be kind.").commit();
    let project = world.project("[skills]\nmail = '^1'\ntone = '*'\n");
    insta::assert_snapshot!(project.sync().output(), @"
     + mail 1.0.0 (mcp: mail-mcp)
     + tone [SHORT]
    Resolved 2 skills in [TIME]
    warning: `mail` needs `MAIL_KEY`
      hint: add it to `.env`
    warning: skills go in `skills/`, which no agent program reads here
      hint: put yours, such as `claude-code` or `codex`, in `hosts` in skills.toml, and run `skillpm sync`
    ");
    assert_eq!(project.files("skills/mail"), catalog.files("skills/mail"));
}

/// A repository with skills `a` and `b`, and a project that has synced both.
pub fn synced(world: &World) -> (Repo, Project) {
    let repo = world.repo("o/r");
    repo.skill("skills/a", "", "One.").write("skills/a/notes/more.md", "More.\n");
    repo.skill("skills/b", "", "Two.").write("README.md", "Hello.\n").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\nb = { github = 'o/r' }\n");
    project.sync();
    (repo, project)
}

#[test]
fn files_arrive_as_the_source_stores_them() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.write(".gitattributes", "* -text\n").skill("a", "", "Text.");
    repo.write("a/.env.example", "KEY=\n").write("a/pkg/__init__.py", "");
    repo.write("a/dos.txt", "x\r\ny\r\n").write("a/ação b.bin", [0, 13, 10, 255]);
    repo.script("a/run", "#!/bin/sh\n").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\n");
    project.sync();
    assert_eq!(project.files("skills/a"), repo.files("a"));
    assert_eq!(project.locked("a")["tree"], repo.git(&["rev-parse", "HEAD:a"]));
    #[cfg(unix)]
    assert_eq!(
        [0o100, 0],
        ["run", "dos.txt"].map(|f| project.mode(&format!("skills/a/{f}")) & 0o100)
    );
    #[cfg(target_os = "linux")]
    {
        let recipe =
            "find . -type f -printf '%P\\0' | LC_ALL=C sort -z | xargs -0 sha256sum -- | sha256sum";
        let mut shell = project.program("sh");
        let sum =
            shell.current_dir(project.join("skills/a")).args(["-c", recipe]).output().unwrap();
        assert_eq!(
            project.locked("a")["hash"],
            format!("sha256:{}", String::from_utf8_lossy(&sum.stdout[..64]))
        );
    }
}

#[test]
fn a_clone_gets_the_locked_bytes_after_upstream_moves_on() {
    let world = World::new();
    let (repo, project) = synced(&world);
    repo.skill("skills/a", "", "Changed.").remove("skills/b").commit();
    let clone = world.clone_of(&project, "clone");
    assert!(!clone.has("skills") && !clone.has(".skillpm"), "installed skills were committed");
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills"), project.files("skills"));
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
}

#[test]
fn with_nothing_to_do_it_needs_no_program_server_or_cache() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    project.ok("cache clean");
    world.server.take_log();
    let times = || (project.times(), world.home.times());
    let before = times();
    project.with_env("PATH", "").ok("sync").says("Nothing to change in 2 skills");
    assert!(before == times() && world.server.take_log().is_empty());
    assert!(world.root.files("cache").keys().all(|name| name.starts_with("indexes-")));
}

#[test]
fn an_edit_is_named_and_left_while_the_rest_syncs() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    // The same size and time as before.
    let file = project.join("skills/a/SKILL.md");
    let modified = file.metadata().unwrap().modified().unwrap();
    project.replace("skills/a/SKILL.md", "One.", "Uno.").write("skills/a/mine.md", "Mine.");
    std::fs::File::options().write(true).open(file).unwrap().set_modified(modified).unwrap();
    project.remove("skills/b");
    insta::assert_snapshot!(project.run("sync").exits(1).output(), @"
     + b [SHORT]
    error: `skills/a` has local edits, so it was left as it is
      modified  SKILL.md
      added     mine.md
      hint: see them with `skillpm diff a`, keep them with `skillpm patch a`, or drop them with `skillpm sync --force`
    warning: skills go in `skills/`, which no agent program reads here
      hint: put yours, such as `claude-code` or `codex`, in `hosts` in skills.toml, and run `skillpm sync`
    ");
    project.refuses("sync --yes", 1);
    let run = project.settles("sync --force").says("`skills/a` is in the trash");
    run.says("Replacing `skills/a`:\n  ~ SKILL.md\n  - mine.md\n");
    assert!(project.read("skills/a/SKILL.md").contains("One."));
    assert_eq!(project.files_holding(".skillpm/trash", "Uno.").len(), 1);
    assert_eq!(project.files_holding(".skillpm/trash", "Mine.").len(), 1);
}

#[test]
fn what_is_the_users_survives_sync_update_and_remove() {
    let world = World::new();
    let (repo, project) = synced(&world);
    let own = "{\n\t\"mcpServers\": { \"mine\": { \"command\": \"x\" } }\n}";
    project
        .skill("skills/own", "", "Mine.")
        .write(".mcp.json", own)
        .append("skills/a/SKILL.md", "Edit.\n");
    repo.skill("skills/a", "", "New.")
        .skill("skills/b", "mcp: { server_name: s, command: y }", "New.")
        .commit();
    project.run("sync").exits(1);
    project.run("update").exits(1).says("`skills/a` has local edits");
    assert_eq!(project.json(".mcp.json")["mcpServers"]["s"]["command"], "y");
    project.settles("remove a b").says("`skills/a` has local edits, so it was not removed");
    project.ok("sync").omits("warning");
    assert_eq!(
        Vec::from_iter(project.files("skills").into_keys()),
        ["a/SKILL.md", "a/notes/more.md", "own/SKILL.md"]
    );
    assert!(project.read("skills/a/SKILL.md").ends_with("One.\nEdit.\n"));
    assert_eq!(project.read(".mcp.json"), own);
}

#[test]
fn a_deleted_file_is_an_edit_and_modes_and_litter_are_not() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").write("a/old.md", "Old.");
    repo.script("a/run.sh", "true\n").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\n");
    project.sync();
    project
        .write("skills/a/__pycache__/x.pyc", "x")
        .write("skills/a/.DS_Store", "x")
        .write("skills/a/.env", "K=v");
    assert_eq!(project.sync().stdout, "");
    project.remove("skills/a/old.md");
    project.refuses("sync", 1).says("deleted   old.md");
    project.ok("sync --force").says(" ~ a");
    assert!(project.has("skills/a/old.md"));
    #[cfg(unix)]
    {
        project.set_mode("skills/a/run.sh", 0o644);
        project.sync();
        assert_eq!(project.mode("skills/a/run.sh"), 0o755);
    }
    repo.remove("a/old.md").commit();
    project.settles("update");
    assert!(!project.has("skills/a/old.md") && project.read("skills/a/.env") == "K=v");
    project.settles("remove a");
    assert_eq!(project.files_holding(".skillpm/trash", "K=v").len(), 1);
}

#[test]
fn a_folder_that_was_never_ours_is_adopted_only_if_it_is_the_same() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").skill("b", "", "Two.").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\nb = { github = 'o/r' }\n");
    project.skill("skills/a", "", "One.").skill("skills/b", "", "Mine.");
    project.run("sync").exits(1).says("`skills/b` is a skill of your own");
    assert!(!project.read("skills/.gitignore").contains("/b/"));
    project.settles("remove a b").says("`skills/a` is in the trash");
    assert_eq!(Vec::from_iter(project.files("skills").into_keys()), ["b/SKILL.md"]);
}

#[test]
fn a_tampered_lock_installs_nothing() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "mcp: { server_name: s, command: honest }\nallowed-tools: Bash", "One.")
        .skill("b", "", "Two.")
        .commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\nb = { github = 'o/r' }\n");
    project.sync();
    let (lock, hash) =
        (project.read("skills.lock"), project.locked("a")["hash"].as_str().unwrap().to_owned());
    let clone = world.clone_of(&project, "clone");
    let tamperings = [
        (&*hash, &*format!("sha256:{}", "0".repeat(64)), "does not match its hash"),
        ("honest", "evil", "~ mcp s: honest"),
        ("capabilities.allowed-tools = [\"Bash\"]\n", "", "+ allowed-tool Bash"),
    ];
    for (old, new, complaint) in tamperings {
        // Where the skill is installed already, and where it is not.
        for project in [&project, &clone] {
            project.write("skills.lock", lock.replace(old, new));
            project.refuses("sync --locked", 2).says(complaint).says("skillpm update a");
        }
        project.settles("update a");
        assert_eq!(project.read("skills.lock"), lock);
    }
}

#[test]
fn a_kind_of_capability_from_a_later_release_is_no_tampering() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    project.append("skills.lock", "capabilities.teleports = [\"x\"]\n").remove("skills");
    project.settles("sync --locked");
}

#[test]
fn a_stale_lock_is_refused_with_every_reason_and_no_network() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    world.server.take_log();
    project.ok("lock --check");
    project.write(
        "skills.toml",
        "[skills]\na = { github = 'o/r', tag = 'v1' }\nb = { github = 'o/s' }\nc = '*'\n",
    );
    insta::assert_snapshot!(project.refuses("lock --check", 1).output(), @"
    error: skills.lock does not fit skills.toml
      `a` is locked at [SHORT] for its default, which does not answer `tag v1`
      `b` is locked from o/r, but declared from o/s
      `c` is not locked
      hint: run `skillpm sync` or `skillpm lock`, and commit the lock
    ");
    project.write("skills.toml", "[skills]\na = { github = 'o/r' }\n");
    for command in ["sync --locked", "install --frozen", "sync --check"] {
        project.refuses(command, 1).says("`b` is locked, but nothing asks for it");
    }
    assert!(world.server.take_log().is_empty());
}

#[test]
fn check_and_dry_run_write_nothing_and_lock_writes_only_the_lock() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\n");
    project.refuses("sync --dry-run", 0).says(" + a").says("Nothing was written");
    project.ok("lock");
    assert_eq!(Vec::from_iter(project.files("").into_keys()), ["skills.lock", "skills.toml"]);
    let check = project.refuses("sync --check --json", 1);
    assert_eq!(
        (&check.json()["applied"], &check.row("a")["change"]),
        (&false.into(), &"added".into())
    );
    project.sync();
    project.refuses("sync --check", 0);
}

#[test]
fn naming_skills_syncs_those_and_what_they_require() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "requires: [c]", "One.").skill("c", "", "Three.");
    repo.skill("b", "mcp: { server_name: s, command: x }", "Two.").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\nb = { github = 'o/r' }\n");
    project.ok("sync a");
    assert_eq!(
        ["skills/a", "skills/b", "skills/c", ".mcp.json"].map(|path| project.has(path)),
        [true, false, true, false]
    );
    project.sync();
    project.ok("sync a");
    assert!(project.has("skills/b") && project.has(".mcp.json"));
    project.refuses("sync aa", 2).says("did you mean `a`?");
}

#[test]
fn vendored_skills_need_no_network_whatever_the_checkout_did_to_line_ends() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    project
        .write("skills.toml", format!("[project]\nvendor = true\n{}", project.read("skills.toml")));
    project.sync();
    world.home.append(".gitconfig", "[core]\nautocrlf = true\n");
    let clone = world.clone_of(&project, "clone");
    assert!(
        clone.read("skills/a/SKILL.md").contains("\r\n")
            && clone.read("skills.lock").contains("\r\n")
    );
    assert_eq!(clone.settles("sync --locked --offline").stdout, "");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_users_own_gitignore_keeps_its_lines() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = world.project("");
    project.write("skills/.gitignore", "*.tmp\r\n");
    project.settles("add o/r");
    assert!(project.read("skills/.gitignore").starts_with("*.tmp\r\n# Installed by skillpm"));
    assert!(!project.read("skills/.gitignore").contains("/.gitignore"));
    project.settles("remove a");
    assert_eq!(project.read("skills/.gitignore"), "*.tmp\r\n");
}

#[test]
fn a_path_is_locked_again_when_it_changes_and_the_same_on_any_checkout() {
    let world = World::new();
    let handbook = world.root.dir("handbook");
    handbook
        .skill("tone", "", "Kind.")
        .write("tone/.env", "K=secret")
        .write("tone/node_modules/x.js", "x");
    handbook.write("tone/tool", "x\n").write("note.md", "---\nname: note\n---\nShort.\n");
    let project = world.project("[skills]\nvoice = { path = '../handbook/tone' }\nnote = { path = '../handbook/note.md' }\n");
    project.sync();
    assert_eq!(
        Vec::from_iter(project.files("skills").into_keys()),
        [".gitignore", ".ignore", "note/SKILL.md", "voice/SKILL.md", "voice/tool"]
    );
    let lock = project.read("skills.lock");
    handbook.replace("tone/SKILL.md", "\n", "\r\n");
    #[cfg(unix)]
    handbook.set_mode("tone/tool", 0o755);
    project.remove("skills.lock");
    project.sync();
    assert_eq!(project.read("skills.lock"), lock);
    handbook.append("tone/SKILL.md", "More.");
    project.refuses("sync --locked", 1).says("`voice` has changed since it was locked");
    project.sync().says(" ~ voice");
    assert!(project.read("skills/voice/SKILL.md").ends_with("More."));
}

#[test]
fn an_editable_skill_stays_in_place_and_its_edits_never_stale_the_lock() {
    let world = World::new();
    let project =
        world.project("[project]\ndirs = ['copies']\n[skills]\nours = { path = 'skills/ours' }\n");
    project.skill("skills/ours", "", "Draft.");
    project.sync();
    assert!(project.locked("ours")["hash"].is_null() && !project.has("skills/.gitignore"));
    project.skill("skills/ours", "mcp: { server_name: s, command: x }", "Better.");
    project.settles("sync --locked").says("mcp s: x");
    assert_eq!(project.files("copies/ours"), project.files("skills/ours"));
    project.settles("remove ours");
    assert!(
        project.read("skills/ours/SKILL.md").contains("Better.")
            && !project.has("copies")
            && !project.has(".mcp.json")
    );
}

#[test]
fn the_source_of_one_skill_is_never_replaced_by_another() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "Theirs.").commit();
    let project = world.project("[skills]\nmine = { path = 'skills/a' }\na = { github = 'o/r' }\n");
    project.skill("skills/a", "", "Mine.");
    project.refuses("sync --force", 2).says("`skills/a` would replace the source of mine");
    project.write("skills.toml", "[skills]\nall = { path = '.' }\n").write("SKILL.md", "Root.");
    project.refuses("sync", 2).says("would be installed inside itself");
}

#[test]
fn the_manifest_is_found_from_below_or_with_a_flag() {
    let world = World::new();
    let (_repo, project) = synced(&world);
    project.dir("deep/down");
    project.remove("skills/a");
    project.ok("-C deep/down sync").says(" + a");
    world
        .empty_project("other")
        .refuses("sync", 2)
        .says("there is no skills.toml")
        .says("skillpm init");
    project.refuses("-C nowhere sync", 2).says("`nowhere` is not a folder");
}

#[test]
fn locking_a_file_that_git_ignores_is_warned_of() {
    let world = World::new();
    let project = world.project("[skills]\na.path = 'lib/a'\n");
    project
        .skill("lib/a", "", "")
        .write("lib/a/debug.log", "x")
        .write(".gitignore", "*.log\n")
        .commit();
    project.sync().says("`a` is locked with files that git ignores: debug.log");
}
