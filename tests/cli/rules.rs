//! Rules, agents and commands as entries of their own, in every host.

use crate::support::{Project, World};

const FIVE: &str = "'claude-code', 'codex', 'gemini-cli', 'github-copilot', 'opencode'";

fn handbook(world: &World) -> crate::support::Repo {
    let repo = world.repo("o/handbook");
    repo.write(
        "rules/tone.md",
        "Write \"plainly\".\n\n# Paths\n\nLike C:\\dir, or \"\"\"this\"\"\".\n",
    );
    repo.write(
        "instructions/python.instructions.md",
        "---\ndescription: Python\napplyTo: '**/*.{py,pyi}'\n---\n\nUse ruff.\n",
    );
    repo.write(
        ".cursor/rules/deploy.mdc",
        "---\ndescription: Deploying\nalwaysApply: false\n---\nAsk first.\n",
    );
    repo.write(
        "agents/critic.agent.md",
        "---\nname: The Critic\ndescription: Finds faults.\nmodel: GPT-5\ntools: ['search', 'execute/testFailure', 'github/*']\n---\nBe harsh.\n",
    );
    repo.write("commands/ship.md", "---\ndescription: Ships.\nallowed-tools: Bash(git *)\n---\nShip $ARGUMENTS after !`git status`.\n");
    repo.commit();
    repo
}

fn project(world: &World, hosts: &str) -> Project {
    world.project(&format!("[project]\nhosts = [{hosts}]\n"))
}

fn instructions_of_codex(project: &Project) -> String {
    let config: toml::Table = project.read(".codex/config.toml").parse().unwrap();
    config["developer_instructions"].as_str().unwrap().to_owned()
}

#[test]
fn each_host_gets_each_rule_by_one_way_and_a_scope_in_its_own_words() {
    let world = World::new();
    handbook(&world);
    let project = project(&world, &format!("{FIVE}, 'cursor'"));
    project.settles("add --rule o/handbook --all").says("3 rules");

    assert!(project.read(".claude/rules/tone.md").starts_with("Write \"plainly\"."));
    assert_eq!(
        project.read(".claude/rules/python.md"),
        "---\npaths:\n  - \"**/*.{py,pyi}\"\n---\nUse ruff.\n"
    );
    assert!(
        !project.has(".github/instructions")
            && !project.has("AGENTS.md")
            && !project.has("CLAUDE.md")
    );
    assert!(
        project
            .read(".cursor/rules/python.mdc")
            .contains("globs: **/*.py,**/*.pyi\nalwaysApply: false\n")
    );
    assert!(
        project.read(".cursor/rules/deploy.mdc").ends_with("alwaysApply: false\n---\nAsk first.\n")
    );

    let line = "Before you work on a file that matches `**/*.{py,pyi}`, read `.agents/originals/python.md`";
    let codex = instructions_of_codex(&project);
    assert!(codex.contains(r#"Like C:\dir, or """this"""."#) && codex.contains(line), "{codex}");
    assert!(!codex.contains("Use ruff") && !codex.contains("Ask first"), "{codex}");
    assert!(project.read(".agents/always/python.md").starts_with(line));
    assert!(
        project.read(".claude/rules/deploy.md").starts_with("When \"Deploying\" fits your task")
    );
    let files = [".agents/always/deploy.md", ".agents/always/python.md", ".agents/always/tone.md"];
    assert_eq!(project.json("opencode.json")["instructions"], serde_json::json!(files));
    assert_eq!(project.json(".gemini/settings.json")["context"]["fileName"][0], "./GEMINI.md");

    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files(".claude"), project.files(".claude"));
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
}

#[test]
fn removing_the_rules_gives_every_file_its_old_bytes_back() {
    let configs = [
        "",
        "#:schema x\nmodel = 'm'\n\n[features]\na = true\n",
        "developer_instructions = \"Mine.\" # kept\r\n[features]\r\n",
        "developer_instructions = \"\"\"\nMine.\n\"\"\"\n",
        "developer_instructions = '''Mine.'''",
    ];
    let world = World::new();
    handbook(&world);
    for (index, config) in configs.into_iter().enumerate() {
        let project = world.empty_project(&format!("p{index}"));
        let last_resort = if index % 2 == 1 { ", 'amp'" } else { "" };
        project.write("skills.toml", format!("[project]\nhosts = [{FIVE}{last_resort}]\n"));
        project
            .write("AGENTS.md", if index == 1 { "\u{feff}Ours.\r\n" } else { "Ours." })
            .write("CLAUDE.md", "Ours.\n");
        project.write(".gemini/settings.json", "{ \"context\": { \"fileName\": \"NOTES.md\" } }\n");
        project.write("opencode.json", "{\n\t\"instructions\": [\"docs/*.md\"]\n}");
        if !config.is_empty() {
            project.write(".codex/config.toml", config);
        }
        let before = project.files("");

        project.settles("add --rule o/handbook tone python");
        if last_resort.is_empty() {
            let codex = instructions_of_codex(&project);
            assert_eq!(codex.starts_with("Mine."), config.contains("Mine."), "{codex}");
            assert_eq!(project.read("AGENTS.md"), "Ours.");
        }
        project.settles("remove tone").omits("trash");
        project.settles("remove python");

        let mut after = project.files("");
        after.retain(|path, _| !path.starts_with(".skillpm") && path != "skills.lock");
        after.insert("skills.toml".into(), before["skills.toml"].clone());
        assert_eq!(after, before, "{config}");
    }
}

#[test]
fn a_host_with_no_other_means_gets_a_block_that_the_others_do_not_double() {
    let world = World::new();
    handbook(&world);
    let project = project(&world, &format!("{FIVE}, 'amp'"));
    project.write("CLAUDE.md", "Ours.\n");
    project.settles("add --rule o/handbook tone");
    let readers = [
        "AGENTS.md",
        ".agents/always/tone.md",
        ".agents/originals/tone.md",
        ".claude/rules/.claude-only/tone.md",
    ];
    let holders = || {
        let mut holders = project.files_holding("", "plainly");
        holders.retain(|path| !path.starts_with(".skillpm"));
        holders.sort_by_key(|path| readers.iter().position(|reader| reader == path));
        holders
    };
    assert_eq!(holders(), readers);
    assert!(!project.has("opencode.json"));

    project.write("CLAUDE.md", "@AGENTS.md\n").write("GEMINI.md", "@./AGENTS.md\n");
    project.sync();
    assert_eq!(holders(), ["AGENTS.md", ".agents/originals/tone.md"]);

    project.replace("AGENTS.md", "plainly", "loudly");
    project.sync().says("trash");
    assert_eq!(project.files_holding(".skillpm/trash", "loudly").len(), 1);
    project.replace("AGENTS.md", "<!-- skillpm: end -->", "");
    project.refuses("sync", 2).says("AGENTS.md:1: skillpm's rules do not end with");
}

#[test]
fn paths_in_the_manifest_replace_a_scope_that_cannot_be_read() {
    let world = World::new();
    world.repo("o/r").write("rules/odd.md", "---\npaths: { a: b }\n---\nOdd.\n").commit();
    let project = project(&world, "'github-copilot'");
    project
        .refuses("add --rule o/r odd", 2)
        .says("o/r/rules/odd.md")
        .says("its scope cannot be read");

    project
        .append("skills.toml", "[rules]\nodd = { github = 'o/r', paths = ['src/**', '*.md'] }\n");
    project.sync();
    let file = ".github/instructions/odd.instructions.md";
    assert_eq!(project.read(file), "---\napplyTo: \"src/**,*.md\"\n---\nOdd.\n");
    project.replace("skills.toml", "'src/**', '*.md'", "'**'");
    project.refuses("sync --locked", 1);
    project.sync();
    assert_eq!(project.read(file), "---\napplyTo: \"**\"\n---\nOdd.\n");
}

#[test]
fn an_agent_keeps_its_own_dialect_where_that_is_read_and_its_limit_elsewhere() {
    let world = World::new();
    handbook(&world);
    let project = project(&world, FIVE);
    project.settles("add --agent o/handbook").says("Codex").says("critic");
    assert!(
        project
            .read(".github/agents/critic.agent.md")
            .starts_with("---\nname: critic\ndescription: Finds faults.\nmodel: GPT-5\n")
    );
    let claudes = project.read(".claude/agents/critic.md");
    assert!(
        claudes.contains(r#"tools: ["Read","Grep","Glob","mcp__github"]"#)
            && !claudes.contains("GPT"),
        "{claudes}"
    );
    assert!(!project.has(".codex/agents/critic.toml"));

    project.settles("add --command o/handbook ship").says("git status");
    assert!(project.read(".claude/commands/ship.md").contains("allowed-tools: Bash(git *)"));
    assert!(
        project.read(".gemini/commands/ship.toml").contains("Ship {{args}} after !{git status}.")
    );
    assert!(project.has(".codex/skills/ship/SKILL.md") && !project.has(".github/skills"));
}

#[test]
fn add_finds_the_kind_of_a_file_or_says_which_flag_to_use() {
    let world = World::new();
    let repo = handbook(&world);
    let project = project(&world, "'claude-code'");
    project.refuses("add o/handbook", 2).says("3 rules").says("--rule");
    project.refuses("add o/handbook critic", 2).says("add --agent o/handbook critic");
    project.refuses("add --rule o/handbook pyton", 2).says("did you mean `python`?");

    project.settles("add o/handbook/agents/critic.agent.md");
    project.settles(
        "add https://github.com/o/handbook/blob/main/.cursor/rules/deploy.mdc --as release",
    );
    project.write("docs/style.instructions.md", "Style.\n").write("docs/notes.md", "Notes.\n");
    project.settles("add ./docs/style.instructions.md");
    project.settles("add --rule ./docs/notes.md --editable");
    for file in ["agents/critic.md", "rules/release.md", "rules/style.md", "rules/notes.md"] {
        assert!(project.has(&format!(".claude/{file}")), "{file}");
    }
    repo.skill("critic", "", "A skill.").commit();
    project.refuses("add o/handbook critic", 2).says("has an agent `critic` already");
}

#[test]
fn a_rule_is_updated_reviewed_patched_and_switched_like_a_skill() {
    let world = World::new();
    let repo = handbook(&world);
    let project = project(&world, "'claude-code', 'codex'");
    project.settles("add --rule o/handbook python tone");
    project.commit();

    repo.write("README.md", "Unrelated.\n").commit();
    project.ok("outdated");
    project.replace(".claude/rules/python.md", "Use ruff.\n", "Use ruff.\n\nAnd mypy.\n");
    project.refuses("sync", 1).says("skillpm patch python");
    project.ok("diff python").says("+And mypy.");
    project.settles("patch python");
    assert!(project.read("patches/python.patch").contains("+And mypy."));

    repo.replace(
        "instructions/python.instructions.md",
        "description: Python",
        "description: Snakes",
    );
    repo.replace("rules/tone.md", "plainly", "kindly").commit();
    project.run("outdated").exits(1).says("python").says("tone");
    project.settles("update");
    assert!(project.read(".agents/originals/python.md").contains("Snakes"));
    assert!(project.read(".claude/rules/python.md").ends_with("And mypy.\n"));
    assert!(instructions_of_codex(&project).contains("kindly"));
    project.ok("review --markdown").says("+Write \"kindly\".");
    for command in ["list", "info python", "tree", "sbom", "audit --json"] {
        project.ok(command).says("python");
    }

    project.settles("disable tone");
    assert!(!project.has(".claude/rules/tone.md"));
    project.settles("add --local --command o/handbook ship");
    assert!(
        project.has(".claude/commands/ship.md") && !project.read("skills.lock").contains("ship")
    );
}

#[test]
fn a_baseline_and_a_plugin_hand_rules_out() {
    let world = World::new();
    let base = handbook(&world);
    base.write("skills.toml", "[rules]\ntone = { path = 'rules/tone.md' }\n").commit();
    let kit = world.repo("o/kit");
    kit.write("gemini-extension.json", r#"{ "name": "kit", "version": "1.0.0" }"#);
    kit.write("GEMINI.md", "Context.\n@./more/extra.md\n")
        .write("more/extra.md", "Imported.\n")
        .commit();

    let project = world.project(
        "[project]\nhosts = ['claude-code', 'codex']\nextends = [{ github = 'o/handbook' }]\n",
    );
    project.settles("add --plugin o/kit").omits("goes without");
    assert!(project.has(".claude/rules/tone.md"));
    assert_eq!(project.read(".claude/rules/kit--gemini.md"), "Context.\nImported.\n");
    assert!(instructions_of_codex(&project).contains("Imported."));
}

#[test]
fn two_branches_that_each_add_a_rule_are_settled_by_a_sync() {
    let world = World::new();
    handbook(&world);
    let project = project(&world, FIVE);
    project.commit();
    project.git(&["switch", "-qc", "other"]);
    project.settles("add --rule o/handbook tone");
    project.commit();
    project.git(&["switch", "-q", "main"]);
    project.settles("add --rule o/handbook python");
    project.commit();
    project.try_git(&["merge", "other"]).unwrap_err();
    project.sync();
    let codex = instructions_of_codex(&project);
    assert!(
        codex.contains("plainly") && codex.contains("python.md") && !codex.contains("==="),
        "{codex}"
    );
}

#[test]
fn a_users_own_rules_go_where_no_project_hides_them() {
    let world = World::new();
    handbook(&world);
    let project = world.empty_project("anywhere");
    world.home.write(".codex/AGENTS.md", "Mine.\n");
    project.ok(
        "add -g --rule o/handbook tone --host claude-code,codex,gemini-cli,github-copilot,opencode",
    );
    let holders = world.home.files_holding("", "plainly");
    for file in [
        ".claude/rules/tone.md",
        ".codex/AGENTS.md",
        ".gemini/GEMINI.md",
        ".copilot/instructions/tone.instructions.md",
    ] {
        assert!(holders.contains(&file.to_owned()), "{file}: {holders:?}");
    }
    let listed = &world.home.json(".config/opencode/opencode.json")["instructions"][0];
    assert!(std::fs::read_to_string(listed.as_str().unwrap()).unwrap().contains("plainly"));
    project.ok("remove -g tone");
    assert_eq!(world.home.read(".codex/AGENTS.md"), "Mine.\n");
}

#[test]
fn a_limit_in_any_dialect_holds_elsewhere_and_its_loss_is_a_gain() {
    let limits = [
        ("none", "permission: deny"),
        ("plan", "permissionMode: plan"),
        ("reader", "readonly: true"),
        ("offline", "tools: { github_*: false }"),
        ("nested", "copilot: { tools: [read] }"),
    ];
    let world = World::new();
    let repo = world.repo("o/r");
    let write = |name: &str, limit: &str| {
        repo.write(
            &format!("agents/{name}.md"),
            format!("---\ndescription: D.\n{limit}\n---\nText.\n"),
        );
    };
    limits.iter().for_each(|(name, limit)| write(name, limit));
    repo.commit();
    let project = project(&world, FIVE);
    project.settles("add --agent o/r --all").says("the agent `none` is left out");
    assert!(!project.has(".gemini/agents/none.md"));
    for name in ["plan", "reader"] {
        let text = project.read(&format!(".gemini/agents/{name}.md"));
        assert!(text.contains("read_file") && !text.contains("write_file"), "{text}");
    }
    assert!(
        project.read(".claude/agents/offline.md").contains(r#"disallowedTools: ["mcp__github"]"#)
    );
    assert!(project.read(".github/agents/nested.agent.md").contains(r#"tools: ["read"]"#));
    assert!(!project.read(".claude/agents/nested.md").contains("tools"));

    limits.iter().for_each(|(name, _)| write(name, "color: red"));
    repo.commit();
    let before = project.read("skills.lock");
    project.ok("update --safe").says("Held back");
    assert_eq!(project.read("skills.lock"), before);
}
