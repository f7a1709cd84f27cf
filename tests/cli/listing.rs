//! `list`, `prompt --index`, `match` and `search`: reading what is installed, and finding more.

use serde_json::Value;

use crate::support::{Run, World};

fn column(run: &Run, key: &str) -> Vec<Value> {
    run.json()["skills"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn list_shows_each_skill_with_its_state_and_variables() {
    let world = World::new();
    let catalog = world.repo("renatoasse/opensquad");
    let mail = "version: 1.10\nmcp: { server_name: m, command: m }\nenv: [A, B, C]\ncategories: [email, data]";
    catalog
        .skill("skills/mail", mail, "")
        .skill("skills/tone", "", "")
        .skill("skills/gone", "", "")
        .commit();
    let project = world.project("[project]\nhosts = ['opensquad', 'claude-code']\n[skills]\nmail = '*'\ntone = '*'\ngone = '*'\n");
    assert!(project.ok("list").stdout.starts_with("Run `skillpm sync`"));
    project.sync();
    project
        .append(".claude/skills/tone/SKILL.md", "Mine.")
        .remove("skills/gone")
        .remove(".claude/skills/gone");
    project.skill("skills/own", "script: { path: a.sh }", "").skill(
        "skills/both",
        "type: hybrid",
        "",
    );
    project.write("skills/torn/SKILL.md", "---\nname: torn\n").write(".env", "A=secret\nB=\n");
    insta::assert_snapshot!(project.with_env("C", "secret").ok("list").output(), @"
    Name     Version  Type    State      Source
    🔀 both  -        hybrid  unmanaged  -                     About both.
    🔌 mail  1.10     mcp     in sync    renatoasse/opensquad  About mail.
         A: configured, B: missing, C: configured
    📜 own   -        script  unmanaged  -                     About own.
    💡 tone  -        prompt  edited     renatoasse/opensquad  About tone.
    💡 torn  -        prompt  unmanaged  -
         broken: it cannot be loaded
    `.claude/skills/tone` is shadowed by `skills/tone`
    warning: `[ROOT]/project/skills/torn/SKILL.md` is broken: its frontmatter is never closed
      hint: end it with a line that holds only `---`
    warning: locked, but not installed: gone
      hint: run `skillpm sync`
    ");
    let row = project.ok("list --json").omits("secret").row("mail");
    assert_eq!(
        [&row["version"], &row["type"], &row["description"]],
        ["1.10", "mcp", "About mail."]
    );
}

#[test]
fn no_manifest_is_needed_and_nothing_is_written() {
    let world = World::new();
    let project = world.empty_project("project");
    project.ok("list").says("`skillpm add NAME`");
    assert_eq!(project.ok("prompt --index").both(), "");
    project.skill("skills/a", "", "").skill(".agents/skills/b", "", "").skill(
        ".claude/skills/c",
        "",
        "",
    );
    project.write("skills/README.md", "Not a skill").commit();
    let before = project.times();
    assert_eq!(column(&project.ok("-C skills/a list --json"), "name"), ["a", "b", "c"]);
    assert!(before == project.times());
}

#[test]
fn a_hosts_roots_are_read_in_its_order() {
    let world = World::new();
    let project = world.project("[project]\nhosts = ['openagentd']\n");
    project.skill(".openagentd/skills/a", "", "Project.").skill(".opencode/skills/group/b", "", "");
    world.home.skill(".config/openagentd/skills/a", "", "User.").skill(
        ".config/opencode/skills/c",
        "",
        "",
    );
    project.skill(".claude/skills/a", "", "Project.");
    world.home.skill(".claude/skills/a", "", "User.");

    let run = project.ok("list --host openagentd --json");
    assert_eq!(column(&run, "name"), ["a", "b", "c"]);
    assert_eq!(column(&run, "read_only"), [false, true, true]);
    project
        .ok("list --host openagentd")
        .says("`~/.config/openagentd/skills/a` is shadowed by `.openagentd/skills/a`");
    project.ok("prompt a --host openagentd").says("Project.");
    project.ok("prompt a --host claude-code").says("User.");
    project.refuses("list --host claude", 2).says("did you mean `claude-code`?");
}

#[cfg(unix)]
#[test]
fn the_index_has_absolute_paths_and_a_linked_skill_once() {
    let world = World::new();
    let project = world.empty_project("project");
    project.skill(
        ".agents/skills/a",
        "compatibility: git & jq\nallowed-tools: Read Bash(git *)",
        "",
    );
    project.link(".claude/skills/a", "../../.agents/skills/a").write("skills/empty/SKILL.md", "");
    insta::assert_snapshot!(project.ok("prompt --index").output(), @"
    <available_skills>
    <skill><name>a</name><description>About a.</description><location>[ROOT]/project/.agents/skills/a/SKILL.md</location><compatibility>git &amp; jq</compatibility><allowed-tools>Read Bash(git *)</allowed-tools></skill>
    </available_skills>
    warning: `[ROOT]/project/skills/empty/SKILL.md` is broken: it is empty
    ");
    project.ok("list --host opencode").omits("shadowed");
}

#[test]
fn match_scores_by_triggers_and_role() {
    let world = World::new();
    let project = world.empty_project("project");
    for (name, fields) in [
        ("a-role", "roles: [Tester]"),
        ("b-one", "triggers: [VITEST, vitest, jest]"),
        ("c-one", "metadata: { triggers: 'flaky test' }"),
        ("d-three", "triggers: [vitest, flaky, fix]"),
        ("e-one-role", "triggers: [fix]\nroles: [tester]"),
        ("f-all", "triggers: [fix, flaky]\nroles: [tester]"),
        ("g-none", "triggers: [deploy, '']\nroles: [lead]"),
    ] {
        project.skill(&format!("skills/{name}"), fields, "");
    }
    insta::assert_snapshot!(project.ok("match 'Fix the flaky test in Vitest' --role tester").output(), @"
    1.0  f-all       triggers: fix, flaky; role: tester
    0.8  e-one-role  triggers: fix; role: tester
    0.7  d-three     triggers: vitest, flaky, fix
    0.5  b-one       triggers: vitest
    0.5  c-one       triggers: flaky test
    0.3  a-role      role: tester
    ");
    assert_eq!(
        column(&project.ok("match 'fix it' --role tester --json"), "score"),
        [0.8, 0.8, 0.5, 0.3]
    );
    assert!(column(&project.ok("match nothing --json"), "name").is_empty());
}

#[test]
fn search_ranks_what_is_installed_and_available_even_when_a_source_is_down() {
    let world = World::new();
    let catalog = world.repo("renatoasse/opensquad");
    catalog
        .write("skills/about/SKILL.md", "---\nname: about\ndescription: Reads mail aloud.\n---\n");
    catalog.skill("skills/tagged", "categories: [mail, Email]", "").skill("skills/mail", "", "");
    catalog.skill("skills/crawl", "categories: [scraping]", "mail").commit();
    world.repo("acme/team").skill("mail-merge", "", "").commit();
    let project = world.project("[sources]\nteam = { github = 'acme/team' }\ndown = { github = 'acme/absent' }\n[skills]\ntagged = '*'\n");
    project.sync();

    let run = project.ok("search MAIL --json").says("warning: could not search `down`");
    assert_eq!(column(&run, "name"), ["mail", "mail-merge", "tagged", "about"]);
    assert_eq!(column(&run, "installed"), [false, false, true, false]);
    assert_eq!(column(&run, "source"), ["default", "team", "default", "default"]);
    assert_eq!(column(&project.ok("search mail aloud --json"), "name")[0], "about");
    assert_eq!(column(&project.ok("search --category research --json"), "name"), ["crawl"]);
    assert_eq!(
        column(&project.ok("search mail --category communication --json"), "name"),
        ["tagged"]
    );
    assert_eq!(column(&project.ok("search merging --json"), "name"), ["mail-merge"]);
    project.refuses("search merge --install", 2).says("`skillpm add team mail-merge`");
    project.settles("add team mail-merge");
}
