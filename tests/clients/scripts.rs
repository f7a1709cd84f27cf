//! `run`: a skill's script, and its handlers with their lifecycle.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::registry::Registry;
use crate::set_up;
use crate::support::mcp::Client;
use crate::support::{Project, World};

#[test]
fn a_new_script_runs_in_each_runtime() {
    let world = World::new();
    let project = world.empty_project("project");
    for runtime in ["node", "python", "bash"] {
        project.ok(&format!("new {runtime} --type script --runtime {runtime}"));
        assert_eq!(project.ok(&format!("run {runtime} -- --json 'a b'")).stdout, "--json a b\n");
    }
}

#[test]
fn a_script_gets_only_its_own_variables_and_no_shell_sees_a_value() {
    let world = World::new();
    let project = world.empty_project("my project");
    let block = "script:\n  path: go.sh\n  invoke: bash {skill_path}/go.sh --text \"{text}\" -n={n}\nenv: [MINE]";
    project.skill("skills/tool", block, "").write(".env", "MINE=one\nOTHER=two\n");
    project.write("skills/tool/go.sh", "printf '<%s>' \"$MINE\" \"$OTHER\" \"$@\"; exit 7");
    assert_eq!(project.run("run tool -- a").exits(7).stdout, "<one><><a>");
    let run =
        project.refuses("run tool --set 'text=\"; touch x; $(touch y) {n}' --set n=a=b -- more", 7);
    assert_eq!(run.stdout, "<one><><--text><\"; touch x; $(touch y) {n}><-n=a=b><more>");
    project.refuses("run tool --set text=a", 2).says("`--set n=VALUE`");
    project.refuses("run tool --set txet=a", 2).says("takes n, text");

    project
        .write("outside.sh", "touch ran")
        .remove("skills/tool/go.sh")
        .link("skills/tool/go.sh", "../../outside.sh");
    project.refuses("run tool", 2).says("leads out of the skill");
}

const LIFECYCLE: &str = r#"
import { appendFileSync } from "node:fs";
const log = (line) => appendFileSync("log", `${line};`);
let settings;
export function init(config) { settings = config; log("init"); if (config.fails) throw new Error("no database"); }
export const on_acquire = ({ handler }) => log(`acquire ${handler}`);
export const on_complete = () => log("complete");
export const on_error = ({ error }) => log(`error ${error.message}`);
export async function dispose() { await new Promise((done) => setTimeout(done, 50)); log("dispose"); while (settings.hangs); }
"#;

fn tracker(world: &World) -> Project {
    let project = world.empty_project("project");
    project.write("package.json", r#"{"type": "commonjs"}"#).write(".env", "TOKEN=t\n");
    project.skill("skills/tracker", "env: [TOKEN]", "");
    let create = "import { execSync } from 'node:child_process';\nlet count = 0;\n\
        export default async (args, config) => { console.log('noise'); execSync('printf more', { stdio: [0, 1, 2] });\n\
        return { ...args, ...config, count: ++count, token: process.env.TOKEN }; };";
    for (stem, code) in [
        ("lifecycle", LIFECYCLE),
        ("create_issue", create),
        ("close_issue", "module.exports = () => { throw new Error('locked'); };"),
        ("list_issues", "export default () => new Promise(() => {});"),
        ("list_logs", "export default () => process.exit(3);"),
    ] {
        project.write(&format!("skills/tracker/scripts/{stem}.js"), code);
    }
    project
}

fn take_log(project: &Project) -> String {
    let log = project.read("log");
    project.remove("log");
    log
}

fn await_log(project: &Project, text: &str) {
    let has_it = |_| {
        std::thread::sleep(Duration::from_millis(20));
        project.has("log") && project.read("log").contains(text)
    };
    assert!((0..3000).any(has_it), "the log never got {text}");
}

#[test]
fn a_handler_runs_inside_its_lifecycle() {
    let world = World::new();
    let project = tracker(&world);
    let run =
        project.ok(r#"run tracker --handler create_issue --args '{"a": 1}' --config '{"b": 2}'"#);
    assert_eq!(run.json(), json!({ "a": 1, "b": 2, "count": 1, "token": "t" }));
    assert_eq!(run.stderr, "noise\nmore\n");
    assert_eq!(take_log(&project), "init;acquire create_issue;complete;dispose;");

    project
        .run("run tracker --handler close_issue")
        .exits(1)
        .says("`close_issue` of `tracker` failed: locked");
    assert_eq!(take_log(&project), "init;acquire close_issue;error locked;dispose;");
    project
        .run(r#"run tracker --handler create_issue --config '{"fails": true}'"#)
        .exits(1)
        .says("init: no database");
    assert_eq!(take_log(&project), "init;dispose;");

    project.write(
        "skills/tracker/scripts/close_issue.js",
        "export default () => { throw { code: 423 }; };",
    );
    project.run("run tracker --handler close_issue").exits(1).says("failed: { code: 423 }");

    project.refuses("run tracker --handler lifecycle", 2).says("its handlers are create_issue,");
    project.refuses("run tracker --handler create_issue --args '[1]'", 2);
    project
        .write("outside.js", "")
        .link("skills/tracker/scripts/create_log.js", "../../../outside.js");
    project.refuses("run tracker --handler create_log", 2).says("leads out of the skill");
    project.refuses("validate", 1).says("leads out of the skill");
}

#[test]
fn dispose_runs_after_a_signal() {
    let world = World::new();
    let project = tracker(&world);
    for (signal, code) in [("INT", Some(130)), ("TERM", Some(143)), ("KILL", None)] {
        let mut run = project
            .command("run tracker --handler list_issues")
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        await_log(&project, "acquire");
        set_up(&project, &format!("bash -c 'kill -{signal} {}'", run.id()));
        assert_eq!(run.wait().unwrap().code(), code);
        if code.is_none() {
            await_log(&project, "dispose");
        }
        assert_eq!(take_log(&project), "init;acquire list_issues;dispose;");
    }
}

#[test]
fn a_dispose_that_never_ends_is_stopped() {
    let world = World::new();
    let run =
        tracker(&world).ok(r#"run tracker --handler create_issue --config '{"hangs": true}'"#);
    assert_eq!(run.says("did not dispose within 10 seconds").json()["count"], 1);
}

#[test]
fn serve_runs_only_an_allowed_skill_and_keeps_its_process() {
    let world = World::new();
    let project = tracker(&world);
    let mut client = Client::start(&project, "");
    client.call("skill", json!({ "name": "tracker" })).unwrap();
    client.is_refused("squad_create_issue", json!({}), "there is no tool");
    assert!(client.finish().success());

    let mut client = Client::start(&project, "--allow-scripts tracker");
    assert_eq!(client.tools()[3..5], ["squad_create_issue", "squad_list_issues"]);
    assert!(!project.has("log"));
    for count in ["\"count\":1", "\"count\":2"] {
        assert!(client.call("squad_create_issue", json!({})).unwrap().contains(count));
    }
    assert_eq!(take_log(&project).matches("init").count(), 1);
    client.is_refused("squad_list_logs", json!({}), "Node ended");
    client.is_refused("squad_close_issue", json!({}), "locked");
    assert!(client.finish().success());
    assert_eq!(
        take_log(&project),
        "acquire list_logs;init;acquire close_issue;error locked;dispose;"
    );

    project.skill("skills/rival", "", "").write("skills/rival/scripts/list_logs.js", "");
    project
        .refuses("serve --allow-scripts tracker --allow-scripts rival", 2)
        .says("each have the handler `list_logs`");
}

#[test]
fn scripts_and_handlers_get_the_skills_packages() {
    let (world, registry) = (World::new(), Registry::new());
    registry.npm("greet", "1.0.0", json!({}), &[("index.js", "module.exports = 'hello';")]);
    let project = registry.serving(&world.empty_project("project"));
    project.skill("skills/tool", "script: { path: main.mjs, dependencies: [greet] }", "");
    project.write("skills/tool/main.mjs", "import greet from 'greet'; console.log(greet);");
    project.write(
        "skills/tool/scripts/list_logs.js",
        "import greet from 'greet'; export default () => greet;",
    );
    assert_eq!(project.ok("run tool").stdout, "hello\n");
    assert_eq!(project.ok("run tool --handler list_logs --offline").json(), "hello");
}
