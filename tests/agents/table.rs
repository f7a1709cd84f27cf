//! What one plugin does in each real host: a behaviour in each row, and a host in each column.
//!
//! The table is in `docs/plugins.md`. A test fails unless its host does what its column says, and
//! with `SKILLPM_BLESS=1` it writes the column.

use serde_json::json;

use crate::hosts::{CLAUDE_CODE, CODEX, COPILOT_CLI, Driver, GEMINI_CLI, OPENCODE};
use crate::model::{Call, Model};
use crate::support::{Project, World};
use crate::{quiet_project, run};

const FIVE: &str = "'claude-code', 'codex', 'gemini-cli', 'opencode', 'github-copilot'";

/// Each row's words, with what was seen.
type Column = Vec<(&'static str, &'static str)>;

fn cell(row: &'static str, holds: bool) -> (&'static str, &'static str) {
    (row, if holds { "Yes" } else { "No" })
}

struct Trial<'a> {
    host: &'a Driver,
    world: World,
    project: Project,
    model: Model,
}

impl<'a> Trial<'a> {
    /// With all five hosts in the project, each can also see the others' copies.
    fn new(host: &'a Driver) -> Self {
        let (world, model) = (World::new(), Model::new());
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

        let url = &model.server.url;
        let project = quiet_project(&world, FIVE)
            .with_env("ANTHROPIC_BASE_URL", url)
            .with_env("ANTHROPIC_API_KEY", "none")
            .with_env("GOOGLE_GEMINI_BASE_URL", url)
            .with_env("GEMINI_API_KEY", "none")
            .with_env("npm_config_offline", "true")
            .with_env("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1"));
        // Only in a git repository does Codex run, and Copilot CLI read the project's settings.
        project.commit();
        project.settles("add --plugin o/kit");
        project.commit();
        (host.set_up)(&world, &project, url);
        if let Some(waiting) = host.waits_for {
            project.ok("doctor").says(waiting);
            (host.approve)(&world, &project);
            project.ok("doctor").omits(waiting);
        }
        Self { host, world, project, model }
    }

    /// The requests that the model gets for a line, on which it takes these steps.
    fn requests(&self, project: &Project, line: &str, steps: Vec<Option<Call>>) -> Vec<String> {
        self.model.will(steps);
        let said = run(&project.with_env("PWD", project.path.to_str().unwrap()), line);
        let requests = self.model.take_requests();
        eprintln!("$ {line}\n{said}\n[{} requests]", requests.len());
        requests
    }

    fn ask(&self, prompt: &str, steps: Vec<Option<Call>>) -> Vec<String> {
        self.requests(&self.project, &format!("{} {prompt}", self.host.asks), steps)
    }

    fn path(&self, name: &str) -> String {
        self.project.join(name).display().to_string()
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
    let column = [trial.hooks(), trial.not_installed(), trial.agents_and_commands()].concat();

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/plugins.md");
    let page = std::fs::read_to_string(path).unwrap();
    let header = page.lines().find(|line| line.starts_with("| What was seen |")).unwrap();
    let at = header.split('|').position(|name| name.trim() == host.name).unwrap();
    let (mut blessed, mut wrong) = (page.clone(), Vec::new());
    for (row, seen) in column {
        let line = page.lines().find(|line| line.starts_with(&format!("| {row} |"))).expect(row);
        let mut cells: Vec<_> = line.split('|').map(str::to_owned).collect();
        wrong.extend((cells[at].trim() != seen).then_some((row, seen)));
        cells[at] = format!(" {seen} ");
        blessed = blessed.replace(line, &cells.join("|"));
    }
    if std::env::var_os("SKILLPM_BLESS").is_some() {
        return std::fs::write(path, blessed).unwrap();
    }
    assert_eq!(wrong, []);
}

#[test]
fn claude_code() {
    does_what_the_docs_say(&CLAUDE_CODE);
}

#[test]
fn codex() {
    does_what_the_docs_say(&CODEX);
}

#[test]
fn gemini_cli() {
    does_what_the_docs_say(&GEMINI_CLI);
}

#[test]
fn opencode() {
    does_what_the_docs_say(&OPENCODE);
}

#[test]
fn copilot_cli() {
    does_what_the_docs_say(&COPILOT_CLI);
}
