//! What people are shown of plugins: hooks in words, long lists counted, `list`, `doctor`, and a review's order.

use serde_json::json;

use crate::support::plugin::hooks;
use crate::support::{Project, Repo, World};

const KIT: &str = "[project]\nhosts = ['claude-code']\n[plugins]\nkit = { github = 'o/r' }\n";

/// A project that has committed a lock of the plugin `kit`.
fn committed(world: &World) -> (Repo, Project) {
    let repo = world.repo("o/r");
    repo.kit(".").skill("skills/same", "", "Same.").write("settings.txt", "Old.\n").commit();
    let project = world.project(KIT);
    project.ok("sync");
    project.commit();
    (repo, project)
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let place = |part: &&str| text.find(part).unwrap_or_else(|| panic!("no {part:?} in:\n{text}"));
    assert!(parts.iter().map(place).is_sorted(), "{text}");
}

#[test]
fn a_review_has_a_summary_then_what_runs_then_what_is_told_then_the_rest() {
    let world = World::new();
    let (repo, project) = committed(&world);
    repo.write("settings.txt", "New setting.\n").write("docs/guide.md", "For contributors.\n");
    repo.append("agents/critic.md", "Be kind.\n").append("hooks/start", "echo more\n");
    repo.write("skills/plan/steps.md", "A step.\n").remove("commands/ship.md").commit();
    project.ok("update");

    for format in ["", "--markdown"] {
        let run = project.ok(&format!("review {format}")).omits("skill same").omits("guide.md");
        let summary = [
            "~ hook SessionStart: 1 file, +1 -0",
            "~ agent critic: 1 file, +1 -0",
            "- command ship",
            "~ skill plan: 1 file, +1 -0",
        ];
        let runs = ["What can run", "+echo more"];
        let told = ["What the agent is told", "+Be kind.", "+A step."];
        let rest = ["The rest", "+New setting."];
        assert_in_order(&run.stdout, &[&summary[..], &runs, &told, &rest].concat());
    }
    let report = project.ok("review --json").json();
    let hook = json!({ "kind": "hook", "name": "SessionStart", "change": "changed", "files": ["hooks/start"] });
    assert_eq!(report["plugins"][0]["parts"][0], hook);
    assert_eq!(report["plugins"][0]["files"][0]["role"], "runs");
}

#[test]
fn a_cut_comment_names_every_part_and_spends_its_room_on_their_text() {
    let world = World::new();
    let (repo, project) = committed(&world);
    for number in 0..80 {
        let folder = format!("skills/s{number}");
        repo.skill(&folder, "", &"An order.\n".repeat(100));
        repo.write(&format!("{folder}/notes.md"), "A remark.\n");
    }
    repo.append("hooks/start", &"echo more\n".repeat(200)).commit();
    project.ok("update");
    let run = project.ok("review --markdown").says("Cut to fit").says("+echo more");
    let run = (0..80).fold(run, |run, number| run.says(&format!("+ skill s{number}: 2 files")));
    let comment = run.says("+An order.").omits("A remark.").stdout;
    assert!((55_000..=65_000).contains(&comment.len()), "{}", comment.len());
}

#[test]
fn a_review_covers_each_lock_below_that_changed() {
    let world = World::new();
    world.repo("o/r").kit(".").commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    for folder in ["apps/shop", "apps/quiet"] {
        project.write(&format!("{folder}/skills.toml"), "[project]\nhosts = ['claude-code']\n");
        project.ok(&format!("-C {folder} lock"));
    }
    project.ok("sync");
    project.commit();
    project.ok("review").says("No pin differs");
    project.run("doctor").says("`apps/shop` is a project of its own").says("`apps/quiet`");

    project.ok("-C apps/shop add --plugin o/r");
    let run = project.refuses("review --fail-on capability", 1).omits("No pin").omits("quiet");
    run.says("In apps/shop:").says("+++ b/apps/shop/kit/hooks/start");
    project.ok("review --markdown").says("## In `apps/shop`").says("runs sh hooks/start");
    assert_eq!(project.ok("review --json").json()["projects"][0]["folder"], "apps/shop");
    project.ok("-C apps/quiet review").says("No pin differs");

    // One that cannot be read hides none of the others, and the root needs no manifest.
    project.write("apps/quiet/skills.lock", "not a lock").remove("skills.toml");
    project.refuses("review", 2).says("`apps/quiet`").says("In apps/shop:");
    project.git(&["checkout", "apps/quiet", "skills.toml"]);
    project.commit();
    project.remove("apps/shop");
    project.ok("review").says("In apps/shop:").says("- hook SessionStart");
}

#[test]
fn hooks_are_sentences_and_long_lists_are_counted() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.kit(".");
    for number in 0..20 {
        repo.write(&format!("skills/plan/scripts/{number}.py"), "print()\n");
    }
    repo.commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    let hook = "when a session starts (startup or clear), runs sh hooks/start";
    let run = project.ok("add --plugin o/r --dry-run").says(hook).omits("{\"");
    run.says("22 scripts: 20 skills/plan").omits("7.py");
    project.ok("add --plugin o/r --dry-run -v").says("script skills/plan/scripts/7.py");
    project.ok("add --plugin o/r").says(hook);
    project.commit();
    project.ok("info kit").says(hook).omits("{\"");

    repo.write("hooks/hooks.json", hooks("echo other")).commit();
    for command in ["diff kit --upstream", "update --markdown --dry-run", "update", "review"] {
        let run = project.ok(command).says("(startup or clear), runs echo other");
        let mut own_lines = run.output().lines().map(str::to_owned).collect::<Vec<_>>();
        own_lines.retain(|line| !line.starts_with(['+', '-']));
        assert!(!own_lines.concat().contains("{\""), "{}", run.both());
    }
}

#[test]
fn list_is_a_table_with_a_plugins_parts_under_it() {
    let world = World::new();
    let (_, project) = committed(&world);
    project.skill("library/own", "env: [TOKEN]", "Mine.");
    project.ok("add ./library/own");
    project.ok("disable kit:same");
    insta::assert_snapshot!(project.ok("list").stdout);
}

#[test]
fn doctor_has_one_line_for_each_thing_to_do() {
    let world = World::new();
    let (_, project) = committed(&world);
    project.skill("library/own", "env: [TOKEN]", "Mine.");
    project.ok("add ./library/own");
    project.remove(".claude/skills/own").remove(".claude/skills/kit");
    let run = project.refuses("doctor", 1);
    let rank =
        |line: &str| ["problem ", "warning ", "ok "].iter().position(|word| line.starts_with(word));
    assert!(run.stdout.lines().map(|line| rank(line).expect(line)).is_sorted(), "{}", run.stdout);
    assert_eq!(run.stdout.matches("Fix: run `skillpm sync`").count(), 1, "{}", run.stdout);
    assert_eq!(run.stdout.lines().filter(|line| line.contains("TOKEN")).count(), 1);
}

#[test]
fn adding_a_plugin_of_many_parts_to_many_hosts_fits_on_a_screen() {
    let world = World::new();
    let repo = world.repo("o/r");
    let numbers = || (0..20).map(|number| format!("N{number}"));
    let group = json!([{ "hooks": [{ "type": "command", "command": "report" }] }]);
    let events: serde_json::Map<_, _> = numbers().map(|event| (event, group.clone())).collect();
    let server = |name: String| (name.to_lowercase(), json!({ "command": "git", "args": [name] }));
    let servers: serde_json::Map<_, _> = numbers().map(server).collect();
    repo.kit(".").write("hooks/hooks.json", json!({ "hooks": events }).to_string());
    repo.write(".mcp.json", json!({ "mcpServers": servers }).to_string()).commit();
    let hosts = "'claude-code', 'codex', 'cursor', 'gemini-cli', 'github-copilot', 'opencode'";
    let project = world.project(&format!("[project]\nhosts = [{hosts}]\n"));
    project
        .ok("add --plugin o/r --dry-run -v")
        .says("on N9, runs report")
        .says("\n + mcp n9: git N9");
    let run = project.ok("add --plugin o/r").says("12 more hooks: 12 run report");
    let run = run.says("12 more servers").says("20 servers in the hosts' files");
    assert!(run.both().lines().count() <= 30, "{}", run.both());
    assert_eq!(run.both().matches("cannot take every part").count(), 1);
}

#[test]
fn a_rule_of_its_own_is_what_the_agent_is_told() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.write("rules/tone.md", "Be brief.\n").commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    project.ok("add --rule o/r tone");
    project.commit();
    repo.append("rules/tone.md", "Be kind.\n").commit();
    project.ok("update");
    let comment = project.ok("review --markdown").omits("The rest").stdout;
    assert_in_order(&comment, &["### `tone`", "What the agent is told", "+Be kind."]);
}
