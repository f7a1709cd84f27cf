//! Opensquad's squads: `check`, `prompt`, `add --squad` and `remove`.

use serde_json::json;

use crate::support::{Project, World};

const SQUAD: &str = "squads/news/squad.yaml";
const AGENT: &str = "squads/news/agents/writer.agent.md";

/// A squad that lists `tone`, with an agent that also needs `mail`. Neither is installed.
fn newsroom(world: &World) -> Project {
    let catalog = world.repo("renatoasse/opensquad");
    catalog.skill(
        "skills/mail",
        "mcp: { server_name: mail, command: mail-mcp }\nenv: [MAIL_KEY]",
        "Send.",
    );
    catalog.write(
        "skills/tone/SKILL.md",
        "---\nname: Kind Tone\ndescription: Tone.\n---\n\nBe kind.\n\n",
    );
    catalog.skill("skills/spare", "", "").commit();
    let project = world.empty_project("project");
    project.write(
        SQUAD,
        "name: News\r\nskills:\r\n  - web_search # native\r\n  - tone\r\n\r\n# End\r\n",
    );
    project.write(AGENT, "---\nskills: [tone, web_fetch, mail, tone]\n---\nWrite.\n");
    project
}

#[test]
fn check_finds_what_only_an_agent_needs_and_install_mends_it() {
    let world = World::new();
    let project = newsroom(&world);
    insta::assert_snapshot!(project.refuses("check", 1).output(), @"
    news  not ready  tone, mail
    error: `tone` is not installed
      needed by news, news/writer
      hint: install it with `skillpm check --install`
    error: `mail` is not installed
      needed by news/writer
      hint: install it with `skillpm check --install`
    ");
    let squads = project.files("squads");
    project
        .settles("check --install")
        .says("(mcp: mail-mcp)")
        .says("news  ready")
        .says("needs `MAIL_KEY`");
    assert_eq!(project.files("squads"), squads);
    let mail =
        project.with_env("MAIL_KEY", "k").ok("check news --json").omits("warning:").row("mail");
    assert_eq!(
        (&mail["body"], &mail["frontmatter"]["env"]),
        (&json!("Send."), &json!(["MAIL_KEY"]))
    );
}

#[test]
fn install_restores_a_declared_skill_and_goes_on_past_one_that_does_not_exist() {
    let world = World::new();
    let project = newsroom(&world);
    world.repo("acme/skills").skill("mail", "", "Ours.").commit();
    project.write("skills.toml", "[skills]\nmail = { github = 'acme/skills' }\n");
    project.write(SQUAD, "skills: [ghost, ../up, tone]\n");
    let run = project.run("check --install --json").exits(1).says("could not install `ghost`");
    assert_eq!(
        (&run.row("mail")["body"], &run.row("tone")["installed"]),
        (&json!("Ours."), &json!(true))
    );
    assert_eq!(run.row("../up")["installed"], false);
    run.omits("check --install").says("skillpm add SOURCE ghost");
}

#[test]
fn a_source_that_cannot_be_reached_is_not_a_no() {
    newsroom(&World::new()).run("check --install --offline").exits(2).says("offline");
}

#[test]
fn a_server_must_be_in_a_hosts_file() {
    let world = World::new();
    let project = newsroom(&world);
    project.ok("check --install");
    project.remove(".mcp.json").remove(".claude/settings.local.json");
    project.refuses("check", 1).says("server `mail`").says("hint: run `skillpm sync`");
    project.sync();

    project.skill("skills/shots", "type: hybrid\nmcp: { server_name: browser }", "");
    project.write(SQUAD, "skills: [shots]\n");
    project.refuses("check", 1).says("`[mcp.browser]`");
    project.write(".mcp.json", r#"{"mcpServers": {"browser": {"command": "mine"}}}"#);
    project.ok("check");
}

#[test]
fn a_script_must_be_there_and_its_block_must_work() {
    let world = World::new();
    let project = world.empty_project("project");
    project.write(SQUAD, "skills: [tool]\n").skill("skills/tool", "script: { path: run.py }", "");
    project.refuses("check", 1).says("has no file `run.py`");
    project.write("skills/tool/run.py", "");
    project.ok("check");
    project.skill("skills/tool", "script: { path: ../run.py }", "");
    project.refuses("check", 1).says("block that cannot work");
}

#[test]
fn a_bad_file_is_named_with_its_line_and_the_rest_is_still_checked() {
    let world = World::new();
    let project = world.empty_project("project");
    project.write("squads/a/squad.yaml", "name: A\ngoal: this: that\n");
    project.write("squads/a/agents/old.custom.md", "---\nskills: [gone]\n---\n");
    project.write("squads/b/squad.yaml", "name: B\n");
    project.write("squads/b/agents/x.agent.md", "---\nname: X\nskills: { a: b }\n---\n");
    project.write("squads/c/squad.yaml", "skills: [web_search]\n");
    let run = project
        .refuses("check", 2)
        .says("squads/a/squad.yaml, line 2")
        .says("`gone` is not installed");
    run.says("squads/b/agents/x.agent.md, line 3").says("c  ready");
    project.ok("check c");
    project.refuses("check d", 2).says("there is no squad `d`");
}

#[test]
fn an_agent_is_printed_with_its_skills_in_order() {
    let world = World::new();
    let project = newsroom(&world);
    let agent = project.read(AGENT);
    let bare =
        project.ok(&format!("prompt --agent {AGENT}")).says("skipped: no skill called `tone`");
    assert_eq!(bare.stdout, agent);

    project.ok("check --install");
    let skills = "--- SKILL INSTRUCTIONS ---\n\n## Kind Tone\nBe kind.\n\n## mail\nSend.\n";
    assert_eq!(project.ok(&format!("prompt --agent {AGENT}")).stdout, format!("{agent}\n{skills}"));
    assert_eq!(project.ok("prompt tone ghost mail").stdout, skills);
    assert_eq!(project.ok("prompt web_search").both(), "");
    project.refuses("prompt --agent nobody.md", 2).says("nobody.md");
}

#[test]
fn add_appends_to_a_squad_and_keeps_every_other_byte() {
    let world = World::new();
    let project = newsroom(&world);
    project.refuses("add spare --squad nwes", 2).says("did you mean `news`?");
    project.refuses("add ghost --squad news", 2);
    let expected = project.read(SQUAD).replace("tone\r\n", "tone\r\n  - spare\r\n");
    for _ in 0..2 {
        project.settles("add default tone spare --squad news");
        assert_eq!(project.read(SQUAD), expected);
    }
    project.write(SQUAD, "skills: [\n");
    project.refuses("add mail --squad news", 2).says("squad.yaml, line");
}

#[test]
fn remove_names_the_squads_that_use_a_skill_and_never_edits_them() {
    let world = World::new();
    let project = newsroom(&world);
    project.ok("add default tone spare");
    let squads = project.files("squads");
    project.settles("remove spare");
    project.refuses("remove tone", 1).says("`tone` is used by news, news/writer").says("`--yes`");
    project.settles("remove tone --yes").says("warning: `tone` is used by news");
    assert!(!project.has("skills/tone"));
    assert_eq!(project.files("squads"), squads);
}

#[test]
fn squads_are_found_from_inside_them_without_git() {
    let world = World::new();
    let project = newsroom(&world);
    if project.has(".git") {
        project.remove(".git");
    }
    for dir in ["squads", "squads/news", "squads/news/agents"] {
        project.refuses(&format!("-C {dir} check"), 1).says("news  not ready");
    }
}
