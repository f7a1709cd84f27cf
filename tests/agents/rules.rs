//! Rules, and the project's own parts, in each real host. The table is in `docs/rules.md`.

use serde_json::json;

use crate::hosts::Driver;
use crate::trial::{Trial, cell, check_column};

fn does_what_the_docs_say(host: &Driver) {
    let trial = Trial::new(host);
    let Trial { world, project, .. } = &trial;
    let repo = world.repo("o/handbook");
    repo.write("rules/tone.md", "FETCHED-RULE\n");
    repo.write("rules/python.instructions.md", "---\napplyTo: '**/*.py'\n---\nSCOPED-RULE\n")
        .commit();
    project
        .write("AGENTS.md", "HAND-WRITTEN\n")
        .write("CLAUDE.md", "BY-HAND\n")
        .write("app.py", "pass\n");
    project
        .append("skills.toml", "own = '.claude'\n")
        .write(".claude/rules/house.md", "HOUSE-RULE\n");
    project.write("GEMINI.md", "BY-HAND\n");
    project.skill(".claude/skills/plan", "", "Plan.");
    project.write(
        ".claude/agents/helper.md",
        "---\nname: helper\ndescription: Lends a hand.\n---\nHelp.\n",
    );
    project
        .write(".claude/commands/ship.md", "---\ndescription: Ships.\n---\nSend off $ARGUMENTS.\n");
    project.settles("add --rule o/handbook --all");
    project.commit();
    (host.approve)(world, project);

    let read = ("Read".to_owned(), json!({ "file_path": trial.path("app.py") }));
    let requests =
        trial.ask("hi", Vec::from_iter((host.id == "claude-code").then_some(Some(read))));
    let (first, last) = (&requests[0], &requests[requests.len() - 1]);
    let once = |text: &str| first.matches(text).count() == 1;
    let names_the_file =
        ["originals/python.md", "rules/python.md"].iter().any(|file| first.contains(file));
    let scoped = match last.matches("SCOPED-RULE").count() {
        1 => "Yes",
        0 if names_the_file => "Is told to read it",
        _ => "No",
    };
    let shipped = trial
        .requests(project, &host.ships.replace("kit:", "").replace("kit-", ""), Vec::new())
        .concat();
    let command = match shipped {
        _ if shipped.contains("Send off boxes today.") => "Yes",
        _ if shipped.contains("Send off ") && shipped.contains("boxes today") => "In words",
        _ if shipped.contains("<name>ship</name>") => "As a skill",
        _ => "No",
    };
    let column = vec![
        cell("A fetched rule reaches the model once", once("FETCHED-RULE")),
        cell("So does an own rule", once("HOUSE-RULE")),
        cell(
            "So does the hand-written file that it reads",
            once("HAND-WRITTEN") || once("BY-HAND"),
        ),
        cell("A scoped rule's text stays out of the first prompt", !first.contains("SCOPED-RULE")),
        ("The model gets that text with a matching file", scoped),
        cell("An own skill is listed once", once(&host.skill.replace("kit:", ""))),
        cell("So is an own agent", once("Lends a hand.")),
        ("An own command gets its arguments", command),
    ];
    assert_eq!(project.git(&["diff"]), "", "the host has rewritten a committed file");
    assert_eq!(
        [project.read("AGENTS.md"), project.read("CLAUDE.md")],
        ["HAND-WRITTEN\n", "BY-HAND\n"]
    );
    check_column("rules.md", host, column);
}

crate::for_each_host!(does_what_the_docs_say);
