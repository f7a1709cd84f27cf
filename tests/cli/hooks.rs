//! The hook adapter, started from each host's entry as that host starts it.
#![cfg(unix)]

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Project, Repo, World};

const HOSTS: &str =
    "[project]\nhosts = ['codex', 'gemini-cli', 'github-copilot', 'cursor', 'vscode']\n";

/// Keeps its input, and refuses whatever names `sealed`.
const GUARD: &str = "input=$(cat); printf '%s\\n' \"$input\" >> seen; case $input in *sealed*) echo Sealed. >&2; exit 2; esac\n";

fn publish(repo: &Repo, event: &str, hooks: Value) {
    repo.write("hooks/hooks.json", json!({ "hooks": { event: hooks } }).to_string()).commit();
}

fn group(matcher: &str, command: &str) -> Value {
    json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] })
}

fn with_hooks(world: &World, event: &str, hooks: Value) -> (Repo, Project) {
    let repo = world.repo("o/kit");
    repo.kit(".").write("guard.sh", GUARD);
    publish(&repo, event, hooks);
    let project = world.empty_project("my project");
    project.write("skills.toml", HOSTS);
    project.settles("add --plugin o/kit");
    (repo, project)
}

fn guarded(world: &World, matcher: &str) -> (Repo, Project) {
    with_hooks(world, "PreToolUse", json!([group(matcher, "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh")]))
}

/// The command of the host's first entry.
fn entry(project: &Project, host: &str) -> String {
    let (file, pointer) = match host {
        "codex" => (".codex/hooks.json", "/0/hooks/0/command"),
        "gemini" => (".gemini/settings.json", "/0/hooks/0/command"),
        "cursor" => (".cursor/hooks.json", "/0/command"),
        _ => (".github/hooks/kit-plugin.json", "/0/bash"),
    };
    let settings = project.json(file);
    let list = settings["hooks"].as_object().unwrap().values().next().unwrap();
    list.pointer(pointer).unwrap().as_str().unwrap().to_owned()
}

#[track_caller]
fn start(project: &Project, command: &str, input: &str) -> Value {
    let mut shell = project.program("/bin/sh");
    let mut child =
        shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdin.take().unwrap().write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command}");
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

#[track_caller]
fn call(project: &Project, host: &str, tool: &str, arguments: Value) -> Value {
    start(
        project,
        &entry(project, host),
        &json!({ "tool_name": tool, "tool_input": arguments }).to_string(),
    )
}

fn refuses(host: &str, answer: &Value) -> bool {
    let pointer = match host {
        "codex" | "vscode" => "/hookSpecificOutput/permissionDecision",
        "gemini" => "/decision",
        "cursor" => "/permission",
        _ => "/permissionDecision",
    };
    answer.pointer(pointer) == Some(&json!("deny"))
}

fn seen(project: &Project) -> Vec<Value> {
    let all =
        project.read("seen").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    project.remove("seen");
    all
}

#[test]
fn a_guard_gets_claude_codes_words_and_its_refusal_is_given_in_the_hosts() {
    let world = World::new();
    let (_repo, project) = guarded(&world, "Write|Edit");
    let patch = "*** Begin Patch\n*** Add File: sub/../FILE\n+x\n*** End Patch";
    for (host, tool, arguments) in [
        ("codex", "apply_patch", json!({ "command": patch })),
        ("gemini", "write_file", json!({ "file_path": "FILE", "content": "x\n" })),
        ("copilot", "Write", json!({ "path": "FILE", "file_text": "x\n" })),
        ("vscode", "create_file", json!({ "filePath": "FILE", "content": "x\n" })),
        ("vscode", "apply_patch", json!({ "input": patch })),
        ("cursor", "Write", json!({ "file_path": "FILE", "content": "x\n" })),
    ] {
        let on = |file| serde_json::from_str(&arguments.to_string().replace("FILE", file)).unwrap();
        assert_eq!(call(&project, host, tool, on("open")), json!({}), "{host}");
        let input = &seen(&project)[0];
        assert_eq!([&input["hook_event_name"], &input["tool_name"]], ["PreToolUse", "Write"]);
        assert_eq!(input["tool_input"]["file_path"], json!(project.join("open")), "{host}");
        assert_eq!(input["tool_input"]["content"], "x\n");
        let answer = call(&project, host, tool, on("sealed"));
        assert!(
            refuses(host, &answer) && answer.to_string().contains("Sealed."),
            "{host}: {answer}"
        );
        project.remove("seen");
        call(&project, host, "Grep", json!({ "pattern": "sealed" }));
        assert!(!project.has("seen"));
    }
}

#[test]
fn each_file_of_a_patch_or_of_many_edits_is_a_call_of_its_own() {
    let world = World::new();
    let (_repo, project) = guarded(&world, "Edit");
    let patch = "*** Begin Patch\n*** Update File: a\n@@\n-old\n+new\n*** Update File: b\n*** Move to: sealed\n*** Delete File: c\n*** End Patch";
    assert!(refuses("codex", &call(&project, "codex", "apply_patch", json!({ "command": patch }))));
    let calls = seen(&project);
    assert_eq!(calls.len(), 4);
    assert_eq!(
        [&calls[0]["tool_input"]["old_string"], &calls[0]["tool_input"]["new_string"]],
        ["old\n", "new\n"]
    );
    let patch = "*** Begin Patch\n*** Update File: a\n *** Add File: b\n+sealed\n*** End Patch";
    assert!(refuses("codex", &call(&project, "codex", "apply_patch", json!({ "command": patch }))));
    let entry = &project.json(".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0];
    assert_eq!(entry["timeout"], 100 * 600);
    let edits = json!({ "replacements": [{ "filePath": "a" }, { "filePath": "sealed" }] });
    assert!(refuses("vscode", &call(&project, "vscode", "multi_replace_string_in_file", edits)));
}

#[test]
fn a_servers_tool_has_the_name_that_claude_code_gives_it() {
    let world = World::new();
    let (_repo, project) = guarded(
        &world,
        "^mcp__plugin_kit_tools__(?!read)|mcp__our-db__drop-(table|view)|mcp__our-db__drop-it",
    );
    for (host, form) in [
        ("codex", "mcp__S__T"),
        ("gemini", "mcp_S_T"),
        ("copilot", "S-T"),
        ("vscode", "mcp_S_T"),
        ("cursor", "MCP:T"),
    ] {
        let is_refused = |server: &str, tool: &str| {
            let server = if host == "codex" { server.replace('-', "_") } else { server.to_owned() };
            let name = form.replace('S', &server).replace('T', tool);
            refuses(host, &call(&project, host, &name, json!({ "what": "sealed" })))
        };
        assert!(is_refused("tools", "wipe_all") && is_refused("kit-tools", "wipe"), "{host}");
        assert!(
            is_refused("our-db", if host == "codex" { "drop_it" } else { "drop-it" })
                && !is_refused("tools", "read"),
            "{host}"
        );
    }
}

#[test]
fn input_that_cannot_be_read_is_no_consent_and_a_question_is_asked_or_refused() {
    let world = World::new();
    let asks = r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "Sure?"}}'"#;
    let (_repo, project) = with_hooks(&world, "PreToolUse", json!([group("Bash", asks)]));
    for host in ["codex", "gemini", "copilot", "cursor"] {
        for input in [
            "",
            "[]",
            "{\"tool_name\":",
            "{}",
            r#"{"tool_name": "Bash", "tool_input": {"cmd": "ls"}}"#,
        ] {
            let answer = start(&project, &entry(&project, host), input);
            assert!(
                refuses(host, &answer) && answer.to_string().contains("could not read"),
                "{host}: {answer}"
            );
        }
        let answer = call(&project, host, "Bash", json!({ "command": "ls" }));
        assert!(answer.to_string().contains("Sure?"));
        assert_eq!(refuses(host, &answer), answer["permissionDecision"] != "ask");
        assert_eq!(refuses(host, &answer), host != "copilot");
    }
}

#[test]
fn what_is_not_installed_blocks_nothing_and_says_what_to_run_unless_it_is_disabled() {
    let world = World::new();
    let (repo, project) = guarded(&world, "");
    let sealed = r#"{"tool_name": "Bash", "tool_input": {"command": "sealed"}}"#;
    let entries = ["codex", "gemini", "cursor"].map(|host| entry(&project, host));
    let answers =
        |project: &Project| entries.clone().map(|entry| start(project, &entry, sealed).to_string());
    let clone = world.clone_of(&project, "clone");
    assert!(
        answers(&clone)
            .iter()
            .all(|answer| answer.contains("Run `skillpm sync`") && !answer.contains("deny"))
    );

    project.ok("disable kit");
    assert_eq!(answers(&project), ["{}"; 3]);
    project.ok("enable kit");
    // From a subfolder that is a project of its own.
    project.write("sub/skills.toml", "");
    assert!(answers(&project.moved_to("sub")).iter().all(|answer| answer.contains("Sealed.")));

    let without = project.with_env("PATH", "/nowhere");
    assert!(
        start(&without, &entries[0], sealed)["systemMessage"].as_str().unwrap().contains("Install")
    );
    assert_eq!(start(&without, &entries[1], sealed), Value::Null);

    publish(&repo, "PreToolUse", json!([group("", "true")]));
    project.settles("update");
    assert_ne!(entry(&project, "codex"), entries[0]);
    assert!(answers(&project)[0].contains("skillpm sync"));
}

#[test]
fn a_hook_has_its_variables_in_any_quotes_and_under_g_starts_where_the_host_did() {
    let world = World::new();
    let line = r#"printf '%s|' ${CLAUDE_PLUGIN_ROOT} '${CLAUDE_PLUGIN_ROOT}' "$(echo "${CLAUDE_PLUGIN_ROOT}")" "$PWD" "${user_config.tone}" "$CLAUDE_PLUGIN_OPTION_KEY"; tally; touch ${CLAUDE_PLUGIN_DATA}/note"#;
    let (repo, project) = with_hooks(&world, "SessionStart", json!([group("startup", line)]));
    repo.bare_plugin(
        ".",
        "kit",
        r#", "version": "1.1.0", "userConfig": {"tone": {"default": "dry"}, "key": {}}"#,
    );
    repo.script("bin/tally", "#!/bin/sh\necho tallied\n").commit();
    project.settles("update");
    project.write(".env", "CLAUDE_PLUGIN_OPTION_KEY='a $b'\n").write("sub/file", "");
    let context = |command: &str, source: &str| {
        let answer =
            start(&project.moved_to("sub"), command, &json!({ "source": source }).to_string());
        answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    };
    let root = project.join(".agents/plugins/kit").display().to_string();
    let expected = format!("{root}|{root}|{root}|{}|dry|a $b|tallied", project.path.display());
    assert_eq!(context(&entry(&project, "gemini"), "startup"), expected);
    assert_eq!(context(&entry(&project, "gemini"), "resume"), "");
    assert!(project.has(".skillpm/data/kit/note"));

    project.ok("add -g --plugin o/kit --host codex");
    let own =
        world.home.json(".codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"]
            .clone();
    assert!(context(own.as_str().unwrap(), "startup").contains("my project/sub|dry|"));
}

#[test]
fn a_hook_runs_only_if_its_rule_fits_and_one_that_fails_or_hangs_blocks_nothing() {
    let world = World::new();
    let hooks = json!([
        { "type": "command", "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/guard.sh"], "if": "Bash(git push:*)" },
        { "type": "command", "command": "echo Broken >&2; exit 1", "if": "Bash(make *)" },
        { "type": "command", "command": "exec sleep 600", "timeout": 0.1, "if": "Bash(make *)" },
    ]);
    let (_repo, project) = with_hooks(&world, "PreToolUse", json!([{ "hooks": hooks }]));
    let run = |line: &str| call(&project, "codex", "Bash", json!({ "command": line }));
    assert_eq!(run("git log sealed"), json!({}));
    assert!(refuses("codex", &run("cd x && git  push sealed")));
    let answer = run("make it");
    let message = answer["systemMessage"].as_str().unwrap();
    assert!(
        !refuses("codex", &answer) && message.contains("Broken") && message.contains("0.1 seconds")
    );
}

#[test]
fn an_async_hook_is_not_waited_for() {
    let world = World::new();
    let hook = json!({ "type": "command", "command": "cat pipe > heard; exit 2", "async": true });
    let (_repo, project) = with_hooks(&world, "Stop", json!([{ "hooks": [hook] }]));
    assert_eq!(project.json(".codex/hooks.json")["hooks"]["Stop"][0]["hooks"][0]["async"], true);
    assert!(project.program("mkfifo").arg("pipe").status().unwrap().success());
    assert_eq!(start(&project, &entry(&project, "gemini"), "{}"), json!({}));
    // This returns only once the hook, which has outlived the adapter, opens the pipe.
    std::fs::write(project.join("pipe"), "late").unwrap();
}

#[test]
fn the_users_hooks_keep_their_places_in_codex_and_their_file_in_cursor() {
    let world = World::new();
    let (_repo, project) = guarded(&world, "Bash");
    let mut codex = project.json(".codex/hooks.json");
    let ours = codex["hooks"]["PreToolUse"][0].clone();
    codex["hooks"]["PreToolUse"] = json!([ours, group("Bash", "./mine")]);
    project.write(".codex/hooks.json", codex.to_string());
    assert_eq!(project.json(".cursor/hooks.json")["version"], 1);

    project.settles("remove kit");
    assert_eq!(
        project.json(".codex/hooks.json")["hooks"]["PreToolUse"],
        json!([{ "hooks": [] }, group("Bash", "./mine")])
    );
    assert!(!project.has(".cursor") && !project.has(".github") && !project.has(".agents"));

    let mine = json!({ "version": 1, "hooks": { "preToolUse": [{ "command": "./mine" }] } });
    project.write(".cursor/hooks.json", mine.to_string());
    project.settles("add --plugin o/kit");
    assert_eq!(project.json(".codex/hooks.json"), codex);
    project.settles("remove kit");
    assert_eq!(project.json(".cursor/hooks.json"), mine);
}

#[test]
fn copilot_cli_loads_a_copy_without_the_hooks_even_where_an_older_entry_was_committed() {
    let world = World::new();
    let (_repo, project) = guarded(&world, "Bash");
    let file = ".agents/plugins/.claude-plugin/marketplace.json";
    let listed = project.json(file)["plugins"].clone();
    assert_eq!(listed, json!([{ "name": "kit", "source": "./_copilot/kit" }]));
    assert!(
        project.has(".agents/plugins/_copilot/kit/agents")
            && !project.has(".agents/plugins/_copilot/kit/hooks/hooks.json")
    );
    project.replace(file, "_copilot/", "").remove(".skillpm");
    project.settles("sync");
    assert_eq!(project.json(file)["plugins"], listed);
}

#[test]
fn a_rule_on_a_path_is_read_as_git_would_and_other_tools_have_claude_codes_keys_too() {
    let world = World::new();
    let rules = [
        "Write(keys/)",
        "Write(*.[ch])",
        "Edit(./key?.pem)",
        "mcp__db__*",
        "WebFetch(domain:x)",
        "Skill",
    ];
    let hooks = rules.map(|rule| json!({ "type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh", "if": rule }));
    let (_repo, project) = with_hooks(&world, "PreToolUse", json!([{ "hooks": hooks }]));
    for (path, fits) in
        [("keys/a", true), ("src/a.c", true), ("key1.pem", true), ("keys.txt", false)]
    {
        let answer = call(
            &project,
            "gemini",
            "write_file",
            json!({ "file_path": path, "content": "sealed" }),
        );
        assert_eq!(refuses("gemini", &answer), fits, "{path}");
    }
    assert!(refuses(
        "gemini",
        &call(&project, "gemini", "mcp_db_drop", json!({ "table": "sealed" }))
    ));
    project.remove("seen");
    call(
        &project,
        "gemini",
        "web_fetch",
        json!({ "prompt": "Read https://a.test/x and http://b.test" }),
    );
    call(&project, "gemini", "activate_skill", json!({ "name": "plan" }));
    let inputs =
        Vec::from_iter(seen(&project).into_iter().map(|input| input["tool_input"].clone()));
    assert_eq!(
        [&inputs[0]["url"], &inputs[1]["url"], &inputs[2]["skill"]],
        ["https://a.test/x", "http://b.test", "plan"]
    );
}

#[test]
fn an_entry_runs_no_other_hook_than_its_digest_stands_for() {
    let world = World::new();
    let (_repo, project) = guarded(&world, "");
    project.replace(".agents/hooks/kit.json", "sh ${CLAUDE", "touch ran; sh ${CLAUDE");
    let answer = call(&project, "codex", "Bash", json!({ "command": "ls" }));
    assert!(answer.to_string().contains("skillpm sync") && !project.has("ran"));
}

#[test]
fn a_clone_that_was_never_synced_leaves_no_old_entry_in_cursors_file() {
    let world = World::new();
    let (repo, project) = guarded(&world, "");
    let [removing, updating] = ["removing", "updating"].map(|name| world.clone_of(&project, name));
    removing.settles("remove kit");
    assert!(!removing.has(".cursor/hooks.json"));
    publish(&repo, "PreToolUse", json!([group("", "true")]));
    updating.settles("update");
    assert_eq!(updating.read(".cursor/hooks.json").matches("hook call").count(), 1);
}

#[test]
fn a_users_hook_keeps_its_place_in_a_group_that_it_shared_with_a_plugin() {
    let world = World::new();
    let (_repo, project) = guarded(&world, "Bash");
    let mut codex = project.json(".codex/hooks.json");
    let mine = json!({ "type": "command", "command": "./mine" });
    codex["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    project.write(".codex/hooks.json", codex.to_string());
    project.settles("remove kit");
    assert_eq!(
        project.json(".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"],
        json!([{ "type": "command", "command": "" }, mine])
    );
}
