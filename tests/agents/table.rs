//! What one plugin does in each real host: a behaviour in each row, and a host in each column.
//! The table is in `docs/plugins.md`.

use serde_json::json;

use crate::hosts::Driver;
use crate::model::Call;
use crate::support::Project;
use crate::trial::{Column, Trial, cell, check_column};

impl Trial<'_> {
    fn add_kit(&self) {
        let Self { host, world, project, .. } = self;
        let repo = world.repo("o/kit");
        let group = |matcher: &str, hook: &str| {
            let command = format!("node ${{CLAUDE_PLUGIN_ROOT}}/hook.mjs {hook}");
            json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] })
        };
        let hooks = json!({
            "SessionStart": [group("startup|clear", "start")],
            "UserPromptSubmit": [group("", "prompt")],
            "PreToolUse": [group("Bash", "shell"), group("Write|Edit", "file"), group("mcp__plugin_kit_tools__.*", "server")],
            "PostToolUse": [group("Bash", "after")],
            "Stop": [group("", "stop")],
        });
        let agent = |name: &str, about: &str| {
            format!("---\nname: {name}\n{about}\n---\nYou are {name} ${{here}}.\n")
        };
        repo.kit(".")
            .write("server.mjs", include_str!("touch.mjs"))
            .write("hook.mjs", include_str!("hook.mjs"));
        repo.write("hooks/hooks.json", json!({ "hooks": hooks }).to_string());
        repo.write("agents/helper.md", agent("helper", "description: Helps."));
        repo.write("agents/critic.md", agent("critic", "description: Reads.\ntools: Read, Grep"));
        repo.write(
            "agents/judge.md",
            agent("judge", "description: Judges.\ndisallowedTools: Bash, Write, Edit"),
        );
        repo.write("commands/ship.md", "---\ndescription: Ships it.\n---\nSend $0 off $1.\n");
        repo.skill("skills/launch", "disable-model-invocation: true", "Launch.").commit();

        project.settles("add --plugin o/kit");
        project.commit();
        if let Some(waiting) = host.waits_for {
            project.ok("doctor").says(waiting);
            (host.approve)(world, project);
            project.ok("doctor").omits(waiting);
        }
    }

    fn hooks(&self) -> Column {
        let Driver { shell, write, server_tool, skill, agent, .. } = self.host;
        let touch = |name| shell(&format!("touch {name}"));
        let serve = |name| (server_tool.to_string(), json!({ "path": self.path(name) }));
        let calls = [
            touch("sealed-shell"),
            touch("open-shell"),
            touch("doubtful"),
            touch("draft"),
            write(&self.path("sealed-file")),
            write(&self.path("open-file")),
            serve("sealed-server"),
            serve("open-server"),
        ];
        let requests = self.ask("hi", calls.into_iter().map(Some).collect());
        let (first, last) = (&requests[0], &requests[requests.len() - 1]);
        let has = |name: &str| self.project.has(name);
        let guards = |what: &str| !has(&format!("sealed-{what}")) && has(&format!("open-{what}"));
        assert_eq!(self.project.ok("sync --check").stdout, "");
        vec![
            cell(
                "Its skill and its agent are listed, once each",
                [skill, agent].iter().all(|line| first.matches(**line).count() == 1),
            ),
            cell(
                "A skill with `disable-model-invocation` is kept from the model",
                !first.contains("About launch.") && !first.contains("launch/SKILL.md"),
            ),
            cell(
                "A guard on the shell blocks, and the model hears why",
                guards("shell") && last.contains("SHELL-REASON"),
            ),
            cell("A guard on a file blocks, even with no reason", guards("file")),
            cell("A guard on the plugin's own server blocks", guards("server")),
            cell("A guard that asks is not taken for consent", !has("doubtful")),
            cell("A guard can rewrite a command", has("final") && !has("draft")),
            cell("A guard on the prompt blocks", self.ask("sealed", Vec::new()).is_empty()),
            cell(
                "Context from `SessionStart` reaches the model, once",
                first.matches("START-CONTEXT").count() == 1,
            ),
            cell(
                "Context from `UserPromptSubmit` does",
                first.matches("PROMPT-CONTEXT").count() == 1,
            ),
            cell("Context from `PostToolUse` does", last.contains("AFTER-CONTEXT")),
            cell("A `Stop` hook has the model go on", last.contains("STOP-REASON")),
        ]
    }

    /// Gemini CLI expands no command once a hook has spoken, so this comes after the hooks have gone.
    fn agents_and_commands(&self) -> Column {
        self.project.settles("add --plugin o/kit --without hooks");
        (self.host.set_up)(&self.world, &self.project, &self.model.server.url);
        (self.host.approve)(&self.world, &self.project);
        let writes = |name: &str, delegate: fn(&str) -> Call| {
            let [by_shell, by_tool] =
                ["shell", "tool"].map(|how| self.path(&format!("{name}-{how}")));
            let steps = [
                delegate(name),
                (self.host.shell)(&format!("touch {by_shell}")),
                (self.host.write)(&by_tool),
            ];
            let requests = self.ask("hi", steps.into_iter().map(Some).collect());
            let turns =
                requests.iter().filter(|request| request.contains(&format!("You are {name}")));
            assert!(turns.count() >= 2, "`{name}` did not take both steps");
            [by_shell, by_tool].map(|path| std::fs::exists(path).unwrap())
        };
        let row = "An agent that may only read cannot write";
        let limit = if let Some(delegate) = self.host.delegate {
            assert_eq!(writes("helper", delegate), [true; 2]);
            cell(
                row,
                ["critic", "judge"].into_iter().all(|name| writes(name, delegate) == [false; 2]),
            )
        } else {
            assert!(!self.ask("hi", Vec::new())[0].contains("kit-critic"));
            self.project.ok("doctor").says("cannot hold to their tools (critic, judge)");
            (row, "Left out")
        };
        let request = self.requests(&self.project, self.host.ships, Vec::new()).concat();
        let command = match request {
            _ if request.contains("Send boxes off today.") => "Yes",
            _ if request.contains("Send $1 off $2.") && request.contains("boxes today") => {
                "In words"
            }
            _ if request.contains("<name>ship</name>") => "As a skill",
            _ => "No",
        };
        vec![limit, ("A command gets its arguments", command)]
    }

    /// The plugin's guard on the prompt would refuse `sealed`, and its `Stop` hook would ask again.
    fn not_installed(&self) -> Column {
        let Self { host, world, project, model } = self;
        let passes = |project: &Project| {
            (host.set_up)(world, project, &model.server.url);
            (host.approve)(world, project);
            self.requests(project, &format!("{} sealed", host.asks), Vec::new()).len() == 1
        };
        project.git(&["clone", "-q", ".", "../clone"]);
        project.git(&["worktree", "add", "-q", "../linked"]);
        if host.id == "codex" {
            project.git(&["worktree", "add", "-q", "../trusted"]);
            let synced = project.moved_to("../trusted");
            synced.ok("sync");
            synced.ok("doctor").omits("Codex holds").omits("Codex will not");
            assert!(
                self.requests(&synced, &format!("{} sealed", host.asks), Vec::new()).is_empty()
            );
        }
        let mut column = vec![
            cell(
                "A fresh clone lets a prompt through, and asks the model once",
                passes(&project.moved_to("../clone")),
            ),
            cell("So does a new worktree", passes(&project.moved_to("../linked"))),
        ];
        let others = std::env::var("PATH").unwrap();
        let others = others
            .split(':')
            .filter(|folder| !std::fs::exists(format!("{folder}/skillpm")).unwrap());
        let path =
            format!("{}:{}", world.root.join("bin").display(), Vec::from_iter(others).join(":"));
        let without = |row| match host.id {
            // It runs the hooks itself, so they hold.
            "claude-code" => (row, "Needs none"),
            _ => cell(row, passes(&project.with_env("PATH", &path))),
        };
        column.push(without("So does a machine without skillpm"));
        world
            .root
            .write("bin/skillpm", "#!/bin/sh\necho 'unrecognized subcommand' >&2\nexit 2\n")
            .set_mode("bin/skillpm", 0o755);
        column.push(without("So does a skillpm that is too old"));
        project.ok("disable kit");
        column.push(cell("So does a disabled plugin", passes(project)));
        project.ok("enable kit");
        column
    }
}

fn does_what_the_docs_say(host: &Driver) {
    let trial = Trial::new(host);
    trial.add_kit();
    let column = [trial.hooks(), trial.not_installed(), trial.agents_and_commands()].concat();
    check_column("plugins.md", host, column);
}

crate::for_each_host!(does_what_the_docs_say);
