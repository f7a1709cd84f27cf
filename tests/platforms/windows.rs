//! `skillpm.exe` under Wine, beside the Linux build. Wine has no git, so each fetch is direct.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Project, Repo, World};
use crate::tool;

const HOSTS: &str = "[project]\nhosts = ['claude-code', 'codex']\n";

/// A path as Windows programs see it.
fn on_z(path: impl AsRef<Path>) -> String {
    format!("Z:{}", path.as_ref().display()).replace('/', "\\")
}

/// The project as it is run on Windows, with a cache of its own.
fn on_windows(world: &World, project: &Project) -> Project {
    let program = tool("skillpm-x86_64-pc-windows-gnu/bin/skillpm.exe");
    let folders = [program.parent().unwrap(), &tool("dlls"), &world.root.join("bin")];
    project
        .started_by(&["wine", program.to_str().unwrap()])
        .with_env("WINEPREFIX", tool("prefix").to_str().unwrap())
        .with_env("WINEDEBUG", "-all")
        .with_env("WINEPATH", folders.map(on_z).join(";"))
        .with_env("GIT_CONFIG_GLOBAL", on_z(world.home.join(".gitconfig")))
        .with_env("SKILLPM_CACHE_DIR", on_z(project.path.with_extension("cache")))
}

/// Two projects with this manifest: one run on Linux, and one on Windows.
fn twins(world: &World, manifest: &str) -> [Project; 2] {
    let [linux, windows] = ["linux", "windows"].map(|name| world.empty_project(name));
    let twins = [linux, on_windows(world, &windows)];
    for project in &twins {
        project.write("skills.toml", manifest);
    }
    twins
}

/// Runs a command in both, after which they must hold the same files.
#[track_caller]
fn both(twins: &[Project; 2], args: &str) {
    let [linux, windows] = twins.each_ref().map(|project| {
        project.settles(args);
        let mut files = project.files("");
        files.retain(|path, _| !path.starts_with(".skillpm/"));
        files
    });
    for path in linux.keys().chain(windows.keys()) {
        let [linux, windows] = [&linux, &windows].map(|it| it.get(path).map(bstr::BStr::new));
        assert_eq!(linux, windows, "`{path}` after `{args}`");
    }
}

fn upstream(world: &World) -> Repo {
    let repo = world.repo("o/r");
    repo.skill("skills/a", "version: 1.0.0", "First.").skill("skills/b", "", "Other.");
    repo.script("skills/a/scripts/run.sh", "#!/bin/sh\n");
    repo.write("skills/a/dos.txt", "one\r\ntwo\r\n").write("skills/a/résumé 1.md", "é\n").commit();
    repo
}

#[test]
fn adding_updating_patching_and_removing_write_the_same_files_as_on_linux() {
    let world = World::new();
    let repo = upstream(&world);
    world.repo("o/kit").kit(".").commit();
    let twins = twins(&world, &format!("{HOSTS}[mcp.s]\ncommand = 'node'\nargs = ['s.js']\n"));
    both(&twins, "add o/r a b");
    both(&twins, "add --plugin o/kit");
    repo.skill("skills/a", "version: 1.1.0", "Second.").remove("skills/a/dos.txt").commit();
    twins[1].refuses("outdated", 1).says("1.1.0");
    both(&twins, "update");
    for project in &twins {
        project.append(".claude/skills/a/scripts/run.sh", "echo mine\n");
        project.write(".claude/skills/a/notes/new.md", "Mine.\n");
    }
    twins[1].refuses("sync", 1).says("notes/new.md");
    both(&twins, "patch a");
    both(&twins, "remove b kit");
}

#[test]
fn a_lock_from_linux_is_restored_in_a_checkout_with_windows_line_ends() {
    let world = World::new();
    upstream(&world);
    let project = world.project(&format!("{HOSTS}[skills]\na.github = 'o/r'\nown.path = 'own'\n"));
    project
        .skill("own", "", "Ours.")
        .write("own/go.sh", "#!/bin/sh\n")
        .set_mode("own/go.sh", 0o755);
    project.sync();
    project.append(".claude/skills/a/SKILL.md", "Patched.\n");
    project.settles("patch a");
    project.commit();
    world.root.git(&["clone", "-q", "-c", "core.autocrlf=true", "project", "clone"]);
    let clone = on_windows(&world, &world.empty_project("clone"));
    let lock = clone.read("skills.lock");
    assert!(lock.contains("\r\n"));

    clone.ok("lock --check");
    clone.settles("sync --locked");
    assert_eq!(clone.files(".claude/skills/a"), project.files(".claude/skills/a"));
    clone.settles("update");
    clone.ok("sync --check");
    assert_eq!(clone.read("skills.lock"), lock);
}

#[test]
fn paths_may_have_drive_letters_backslashes_and_another_case() {
    let world = World::new();
    let [linux, windows] = twins(&world, HOSTS);
    for project in [&linux, &windows] {
        project.skill("my skills/a", "", "A.").skill("my skills/b", "", "B.");
        project.skill("my skills/c", "", "C.");
    }
    for name in ["a", "b", "c"] {
        linux.ok(&format!("add './my skills/{name}'"));
    }
    windows.settles(r"add '.\my skills\a'");
    windows.settles(&format!("add '{}'", on_z(windows.join("my skills/b"))));
    let elsewhere = on_windows(&world, &world.empty_project("elsewhere"));
    let folder = on_z(&windows.path);
    let spellings = [folder.to_lowercase(), format!(r"\\?\{folder}"), folder.to_uppercase()];
    elsewhere.ok(&format!(r"-C '{}' add '{folder}\my skills\c'", spellings[0]));
    for folder in spellings {
        elsewhere.ok(&format!("-C '{folder}' sync --locked")).says("Nothing to change in 3 skills");
    }
    for file in ["skills.toml", "skills.lock"] {
        assert_eq!(windows.read(file), linux.read(file));
    }
}

#[test]
fn the_cache_may_be_on_another_drive_and_paths_may_be_longer_than_260_characters() {
    let world = World::new();
    let deep = format!("{}/file.md", ["a-folder-with-a-long-name"; 12].join("/"));
    upstream(&world).write(&format!("skills/a/{deep}"), "Deep.").commit();
    let [_, project] = twins(&world, HOSTS);
    let cache = format!(r"C:\{}", world.root.path.file_name().unwrap().display());
    let project = project.with_env("SKILLPM_CACHE_DIR", cache);
    project.settles("add o/r a");
    assert_eq!(project.read(&format!(".claude/skills/a/{deep}")), "Deep.");
    project.settles("remove a");
    assert!(!project.has(".claude/skills/a"));
    project.ok("cache clean");
}

#[test]
fn a_refusal_leaves_nothing_behind_and_a_pack_may_be_fetched_twice() {
    let world = World::new();
    upstream(&world);
    let project = on_windows(&world, &world.empty_project("project"));
    for _ in 0..2 {
        project.refuses("add o/r a --rev 0000000", 2).says("no one commit starts with");
        assert!(!project.has(".skillpm"));
    }
}

#[test]
fn runs_at_the_same_time_take_turns() {
    let world = World::new();
    let (repo, names) = (world.repo("o/r"), ["a", "b", "c", "d"]);
    for name in names {
        repo.skill(&format!("skills/{name}"), "", "Text.");
    }
    repo.commit();
    let [_, project] = twins(&world, HOSTS);
    for running in names.map(|name| project.start(&format!("add o/r {name}"))) {
        running.finish().exits(0);
    }
    project.ok("sync --check").says("4 skills");
}

#[test]
fn a_file_that_another_program_holds_open_stops_a_change_whole_until_it_is_closed() {
    let world = World::new();
    let repo = upstream(&world);
    let [_, project] = twins(&world, HOSTS);
    project.settles("add o/r a");
    repo.skill("skills/a", "version: 1.1.0", "Second.").commit();

    // `cmd` opens what it redirects without letting others delete it, as most Windows programs do.
    project.write("../hold.cmd", "@call ..\\wait.cmd >> skills.lock\r\n");
    project.write("../wait.cmd", "@echo held> ..\\held\r\n@pause > nul\r\n");
    let mut holder = project.started_by(&["wine", "cmd", "/c"]).command(r"'..\hold.cmd'");
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    while !world.root.has("held") {
        assert!(holder.try_wait().unwrap().is_none());
    }
    let seen = || (project.read("skills.lock"), project.files(".claude"));
    let before = seen();
    project.run("update").exits(2).says("skills.lock");
    assert_eq!(seen(), before);
    drop(holder.stdin.take());
    holder.wait().unwrap();
    project.settles("update");
    assert!(project.read(".claude/skills/a/SKILL.md").ends_with("Second.\n"));
}

#[test]
fn a_cmd_launcher_is_found_and_gets_its_arguments_variables_and_exit_code_through() {
    let world = World::new();
    world.root.write("bin/tool.cmd", "@echo off\r\necho [%~1][%~2][%KEY%]\r\nexit /b 7\r\n");
    let [_, project] = twins(&world, &format!("{HOSTS}[mcp.s]\ncommand = 'tool'\nenv = ['KEY']\n"));
    project.write(".env", "KEY=secret\r\n");
    project.sync().omits("PATH");
    assert_eq!(project.json(".mcp.json")["mcpServers"]["s"]["command"], json!("skillpm"));
    project.ok("doctor").says("found skillpm, tool");
    project.run("exec --env KEY -- tool 'a b' c").exits(7).says("[a b][c][secret]");
}

#[test]
fn a_guard_blocks_through_the_adapter_from_a_member() {
    let world = World::new();
    let hook =
        json!({ "type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/guard.cmd", "args": [] });
    let hooks = json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": [hook] }] } });
    let repo = world.repo("o/guard");
    repo.bare_plugin(".", "guard", "").write("hooks/hooks.json", hooks.to_string());
    repo.write("guard.cmd", "@echo off\r\necho Sealed in %CD% 1>&2\r\nexit /b 2\r\n").commit();
    let [_, project] = twins(&world, &format!("{HOSTS}members = ['apps/*']\nown = '.claude'\n"));
    project.write("apps/web/package.json", "{}").skill(".claude/skills/tidy", "", "Tidy.");
    project.settles("add --plugin o/guard");
    assert!(
        project.has("apps/web/.claude/skills/guard/guard.cmd")
            && project.has(".agents/skills/tidy/SKILL.md")
    );

    let entry = &project.json(".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0];
    let line = entry["command"].as_str().unwrap().split(" || ").next().unwrap();
    let answer = |tool: &str| {
        let input = json!({ "tool_name": tool, "tool_input": { "command": "dir" } });
        world.root.write("input.json", input.to_string());
        let mut adapter = project.moved_to("apps/web").command(line.trim_start_matches("skillpm "));
        let output = adapter
            .stdin(std::fs::File::open(world.root.join("input.json")).unwrap())
            .output()
            .unwrap();
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["hookSpecificOutput"]
            .clone()
    };
    let refusal = answer("Bash");
    assert_eq!(refusal["permissionDecision"], "deny");
    assert_eq!(refusal["permissionDecisionReason"], format!("Sealed in {}", on_z(&project.path)));
    assert!(answer("spawn_agent").is_null());
}
