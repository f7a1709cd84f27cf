//! `hook install`, with the real git running the hooks, and the `.env` of a worktree.

use crate::support::plugin::hooks;
use crate::support::{Project, World};

const HOSTS: &str = "[project]\nhosts = ['claude-code', 'codex']\n";

/// Runs git with the binary on its `PATH`, and gives back all that it and its hooks printed.
#[track_caller]
fn git(project: &Project, args: &str) -> String {
    let output = project.program("git").args(args.split(' ')).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "git {args}: {said}");
    said
}

/// A committed project with the skill `a`, whose hosts' files git ignores.
fn committed(world: &World) -> Project {
    world.repo("o/r").skill("a", "", "").skill("b", "", "").skill("c", "", "").commit();
    let project = world.project(&format!("{HOSTS}[skills]\na.github = 'o/r'\n"));
    project.write(".gitignore", ".mcp.json\n.codex\n.env\n");
    project.sync();
    project.commit();
    project
}

#[test]
fn a_checkout_a_pull_a_rebase_and_a_new_worktree_each_leave_the_right_skills() {
    let world = World::new();
    let upstream = committed(&world);
    let project = world.clone_of(&upstream, "clone");
    let theirs = "#!/usr/bin/env bash\necho \"theirs ran with $3\"\nexit 0\n";
    project.write(".git/hooks/post-checkout", theirs).set_mode(".git/hooks/post-checkout", 0o755);
    project.ok("hook install").says(".git/hooks/post-merge").omits("warning");
    project.ok("hook install").says("already");

    assert!(git(&project, "checkout -b old").contains("theirs ran with 1"));
    assert!(project.has(".claude/skills/a"));
    upstream.settles("add o/r b");
    upstream.commit();
    git(&project, "checkout main");
    git(&project, "pull");
    assert!(project.has(".claude/skills/b") && project.has(".agents/skills/b"));
    git(&project, "checkout old");
    assert!(!project.has(".claude/skills/b"));

    // What the rebase starts from lacks `c`, so only the hook at its end can bring that back.
    project.write("skills.toml", format!("{HOSTS}[skills]\nc.github = 'o/r'\na.github = 'o/r'\n"));
    project.sync();
    project.commit();
    git(&project, "checkout -b before-b main~");
    project.write("notes", "").commit();
    git(&project, "rebase before-b old");
    assert!(project.has(".claude/skills/c") && project.has("notes"));

    // With nothing in the cache, the hook has to fetch while git's own variables are set.
    project.ok("cache clean");
    git(&project, "worktree add ../linked main");
    let linked = world.empty_project("linked");
    linked.ok("sync --check");
    assert!(linked.has(".claude/skills/b") && !linked.has(".claude/skills/c"));
    assert_eq!(linked.git(&["status", "--porcelain"]), "");

    project.ok("hook remove");
    assert_eq!(project.read(".git/hooks/post-checkout"), theirs);
    assert!(!project.has(".git/hooks/post-merge"));
}

/// A clone that is synced and has the hook.
fn hooked(world: &World, upstream: &Project) -> Project {
    let project = world.clone_of(upstream, "clone");
    project.sync();
    project.ok("hook install");
    project
}

/// Commits on a stranger's branch, checks that out in the clone, and gives what git said.
fn check_out_strangers(upstream: &Project, project: &Project) -> String {
    upstream.git(&["checkout", "-q", "-B", "stranger"]);
    upstream.commit();
    project.git(&["fetch", "-q"]);
    git(project, "checkout --detach origin/stranger")
}

#[test]
fn a_pull_of_the_default_branch_and_of_a_revert_on_it_leaves_what_the_lock_says() {
    let world = World::new();
    let upstream = committed(&world);
    let kit = world.repo("o/kit");
    kit.kit(".").commit();
    upstream.settles("add --plugin o/kit");
    upstream.commit();
    kit.write("hooks/start", "echo withdrawn\n").commit();
    upstream.append("skills.toml", "[mcp.s]\ncommand = 'withdrawn'\n");
    upstream.settles("update");
    let project = world.clone_of(&upstream, "clone");
    project.ok("hook install");
    assert!(!git(&project, "checkout main").contains("held back"));
    project.ok("sync --check");

    upstream.git(&["revert", "--no-edit", "HEAD"]);
    assert!(!git(&project, "pull").contains("held back"));
    project.ok("sync --check");
    assert_eq!(project.files_holding("", "withdrawn"), [""; 0]);
}

#[test]
fn a_strangers_server_waits_for_a_sync_and_is_then_known_in_every_worktree() {
    let world = World::new();
    let upstream = committed(&world);
    let project = hooked(&world, &upstream);
    upstream.append("skills.toml", "b.github = 'o/r'\n[mcp.s]\ncommand = 'first'\n");
    upstream.ok("lock");
    let said = check_out_strangers(&upstream, &project);
    assert!(said.contains("mcp s: first") && said.contains("`skillpm sync`"), "{said}");
    assert!(project.has(".claude/skills/b") && !project.has(".mcp.json"));
    project.ok("disable b").says("held back");
    assert!(!project.has(".mcp.json"));
    project.remove("skills.local.toml");

    project.sync().says("accepts what the git hook held back");
    assert!(!git(&project, "worktree add --detach ../linked").contains("held back"));
    assert!(world.empty_project("linked").read(".mcp.json").contains("first"));
}

#[test]
fn a_strangers_branch_gets_prose_from_known_sources_and_nothing_new_to_run() {
    let world = World::new();
    let upstream = committed(&world);
    let kit = world.repo("o/kit");
    kit.kit(".").commit();
    upstream.ok("add --plugin o/kit");
    let project = hooked(&world, &upstream);

    kit.write("notes/style.md", "Be kind.\n").commit();
    upstream.ok("update");
    assert!(!check_out_strangers(&upstream, &project).contains("held back"));
    assert!(project.read(".claude/skills/kit/notes/style.md").contains("kind"));

    for file in ["hooks/start", "commands/new.md", "hooks/hooks.json"] {
        let text =
            if file.ends_with("json") { hooks("stranger") } else { "!`stranger`".to_owned() };
        kit.write(file, text).commit();
        upstream.ok("update");
        assert!(check_out_strangers(&upstream, &project).contains("held back"), "{file}");
        assert_eq!(project.files_holding(".claude", "stranger"), [""; 0]);
    }

    let unknown = world.repo("o/unknown");
    unknown.skill("prose", "", "").commit();
    upstream.ok("add o/unknown prose");
    unknown.remove(".git");
    assert!(check_out_strangers(&upstream, &project).contains("skill prose"));
    assert!(!project.has(".claude/skills/prose"));
}

#[test]
fn a_checkout_names_the_edited_copy_that_it_leaves_behind() {
    let world = World::new();
    let upstream = committed(&world);
    let project = hooked(&world, &upstream);
    project.append(".claude/skills/a/SKILL.md", "Mine.\n");
    upstream.ok("remove a");
    assert!(check_out_strangers(&upstream, &project).contains("it is yours from now on"));
}

#[test]
fn hooks_go_where_git_looks_and_what_is_anothers_is_left_with_the_line_to_add() {
    let world = World::new();
    let project = committed(&world);
    project.write(".git/hooks/post-merge", "#!/usr/bin/env python3\n");
    project.write(".git/hooks/post-rewrite", "#!/bin/sh\ncall_lefthook run\n");
    let run = project.ok("hook install --json").says("Lefthook manages");
    assert_eq!(run.json()["left_to_you"], serde_json::json!(["post-merge", "post-rewrite"]));
    assert_eq!(project.read(".git/hooks/post-merge"), "#!/usr/bin/env python3\n");

    let shared = world.home.join("hooks");
    project.git(&["config", "--global", "core.hooksPath", shared.to_str().unwrap()]);
    project.ok("hook install").says("other repositories").says("skillpm hook run");
    project.git(&["config", "core.hooksPath", ".husky/_"]);
    project.ok("hook install").says("Husky manages").says("skillpm hook run");
    assert!(!shared.exists() && !project.has(".husky"));

    project.git(&["config", "core.hooksPath", "our hooks"]);
    project.write("it's here/skills.toml", "[skills]\nb.github = 'o/r'\n");
    project.ok("-C \"it's here\" lock");
    project.ok("-C \"it's here\" hook install").says("our hooks/post-checkout").says("commit them");
    git(&project, "checkout -b other");
    assert!(project.has("it's here/skills/b"));
    world.empty_project("plain").refuses("hook install", 2).says("not in a git repository");
}

#[test]
fn a_linked_worktree_without_a_dotenv_uses_the_main_checkouts() {
    let world = World::new();
    let project = world.project("[mcp.s]\nurl = 'https://example.com'\nheaders = { k = 'KEY' }\n");
    project.write(".gitignore", ".env\n").write(".env", "KEY=main\n").commit();
    project.git(&["worktree", "add", "../linked"]);
    let linked = world.empty_project("linked");
    linked.ok("headers s").says("main");
    project.write(".env", "OTHER=1\n");
    linked.sync().says("project/.env`");
    project.write(".env", "KEY=main\n");

    let unpacked = world.empty_project("unpacked");
    unpacked.write("skills.toml", project.read("skills.toml")).write(".git", linked.read(".git"));
    unpacked.sync().says("needs `KEY`");
    linked.write(".env", "KEY=own\n");
    linked.ok("headers s").says("own");
}

#[test]
fn the_files_and_not_the_lock_say_whether_a_skill_is_prose() {
    let world = World::new();
    let upstream = committed(&world);
    let repo = world.repo("o/more");
    repo.skill("both", "", "").commit();
    upstream.ok("add o/more both");
    let project = hooked(&world, &upstream);
    repo.kit("both").commit();
    upstream.ok("update");
    let lock = upstream.read("skills.lock");
    let bare = lock
        .lines()
        .filter(|line| !line.starts_with("capabilities."))
        .map(|line| format!("{line}\n"));
    upstream.write("skills.lock", String::from_iter(bare));
    let said = check_out_strangers(&upstream, &project);
    assert!(said.contains("held back") && !project.has(".claude/skills/both/hooks"), "{said}");
}

#[test]
fn what_a_hook_failed_on_is_held_too() {
    let world = World::new();
    let upstream = committed(&world);
    let project = hooked(&world, &upstream);
    world.repo("o/more").skill("runs", "", "!`date`").commit();
    upstream.ok("add o/more runs");
    upstream.append("skills.toml", "c.github = 'o/r'\n");
    assert!(check_out_strangers(&upstream, &project).contains("does not fit"));
    project.ok("remove a").says("held back").says("date");
    assert!(!project.has(".claude/skills/runs"));
    project.ok("sync").says("accepts");
}

#[test]
fn prose_with_a_serious_finding_is_held_and_the_sync_that_accepts_it_shows_that() {
    let world = World::new();
    let (repo, upstream) = (world.repo("o/more"), committed(&world));
    repo.skill("plain", "", "").skill("sly", "", "Be kind.\u{e0068}\u{e0069}").commit();
    upstream.ok("add o/more plain");
    let project = hooked(&world, &upstream);
    upstream.ok("add o/more sly --yes");
    assert!(check_out_strangers(&upstream, &project).contains("serious sly/SKILL.md"));
    assert!(!project.has(".claude/skills/sly"));
    project.ok("sync").says("serious sly/SKILL.md");
}

#[test]
fn a_branch_takes_no_guard_away_until_a_sync_has_said_so() {
    for dropped in ["", "[plugins]\nkit = { github = 'o/kit', groups = ['rare'] }\n"] {
        let world = World::new();
        let upstream = committed(&world);
        let guard = hooks("exit 2").replace("SessionStart", "PreToolUse");
        world.repo("o/kit").kit(".").write("hooks/hooks.json", guard).commit();
        upstream.ok("add --plugin o/kit");
        upstream.commit();
        let project = hooked(&world, &upstream);
        let is_guarded = || project.has(".claude/skills/kit") && project.has(".codex/hooks.json");

        upstream.write("skills.toml", format!("{HOSTS}{dropped}[skills]\nb.github = 'o/r'\n"));
        upstream.sync();
        assert!(check_out_strangers(&upstream, &project).contains("the removal of `kit`"));
        assert!(
            is_guarded() && project.has(".claude/skills/b") && !project.has(".claude/skills/a")
        );
        project.ok("add o/r c").says("held back");
        assert!(is_guarded());
        project.git(&["checkout", "."]);
        project.sync().says("the removal of `kit`");
        assert!(!project.has(".claude/skills/kit") && !project.has(".codex/hooks.json"));

        git(&project, "checkout main");
        assert!(is_guarded());
        project.settles("remove kit").omits("held back");
        assert!(!project.has(".claude/skills/kit"));
    }
}
