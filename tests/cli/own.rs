//! The project's own skills, agents, commands and rules.
#![cfg(unix)]

use crate::support::{Project, World};

fn project(world: &World) -> Project {
    let hosts = "'claude-code', 'codex', 'gemini-cli', 'github-copilot', 'opencode'";
    let project = world.project(&format!("[project]\nhosts = [{hosts}]\nown = '.claude'\n"));
    project
        .skill(".claude/skills/tidy", "", "Tidy up.")
        .write(".claude/skills/tidy/notes.md", "Notes.\n");
    project.write(
        ".claude/agents/Code Reviewer.md",
        "---\nname: reviewer\ndescription: Reviews.\n---\nReview it.\n",
    );
    project.write(".claude/agents/README.md", "What these are.\n");
    project
        .write(".claude/commands/git/push.md", "Push $ARGUMENTS.\n")
        .write(".claude/commands/tidy.md", "Tidy.\n");
    project.commit();
    project
}

#[test]
fn own_parts_reach_every_host_with_nothing_for_the_lock_or_git() {
    let world = World::new();
    let project = project(&world);
    let before = project.files(".claude");
    project.run("sync --check").exits(1).says("tidy");
    project.sync().says("+ tidy").says("+ reviewer");
    for file in [
        ".codex/agents/reviewer.toml",
        ".gemini/commands/git-push.toml",
        ".opencode/commands/tidy.md",
    ] {
        assert!(project.has(file), "{file}");
    }
    assert_eq!(project.files(".claude"), before);
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    project.replace(".claude/skills/tidy/SKILL.md", "Tidy up.", "Tidy more.");
    assert!(project.read(".agents/skills/tidy/SKILL.md").contains("Tidy more."));
    project.ok("list").says("own");

    project.remove(".claude/skills/tidy").remove(".claude/agents");
    project.sync().says("- reviewer").omits("trash");
    assert!(!project.has(".agents/skills") && !project.has(".codex/agents"));
}

#[test]
fn what_skillpm_installed_among_them_is_not_taken_for_own() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("pdf", "", "One.").write("rules/tone.md", "Plainly.\n");
    repo.write("kit/.claude-plugin/plugin.json", r#"{ "name": "kit" }"#)
        .skill("kit/skills/tidy", "", "The kit's.")
        .commit();
    let project = project(&world);
    project.replace("skills.toml", "own =", "vendor = true\nown =");
    for command in ["add o/r pdf", "add --rule o/r tone", "add --plugin o/r kit"] {
        project.settles(command);
    }
    assert!(project.read(".agents/skills/tidy/SKILL.md").contains("Tidy up."));
    assert!(project.has(".agents/skills/kit-tidy"));

    let clone = world.clone_of(&project, "clone");
    assert!(!clone.has(".agents/skills/tidy"));
    clone.settles("remove pdf tone kit");
    assert_eq!(
        clone
            .files_holding("", "Plainly.")
            .iter()
            .filter(|path| !path.starts_with(".skillpm"))
            .count(),
        0
    );
    assert!(!clone.has(".agents/skills/pdf") && clone.has(".agents/skills/tidy"));
}

#[test]
fn an_own_part_and_a_fetched_one_of_one_name_is_an_error_that_says_how_to_rename() {
    let world = World::new();
    world
        .repo("o/r")
        .skill("tidy", "", "Theirs.")
        .write("agents/reviewer.md", "---\ndescription: R.\n---\nTheirs.\n")
        .commit();
    let project = project(&world);
    project.sync();
    project.refuses("add --agent o/r", 2).says("are both the agent `reviewer`").says("--as");
    project.refuses("add o/r tidy", 2).says("are both the skill `tidy`").says("--as");
    project.settles("add o/r tidy --as their-tidy");
}

#[test]
fn an_edit_to_a_copy_is_carried_back_or_the_reason_is_given() {
    let world = World::new();
    let project = project(&world);
    project.git(&["config", "core.symlinks", "false"]);
    project.sync();
    assert!(!project.join(".agents/skills/tidy").is_symlink());

    project.write(".agents/skills/tidy/new.md", "New.\n").remove(".agents/skills/tidy/notes.md");
    project.replace(".opencode/agents/reviewer.md", "Review it.", "Review it twice.");
    project.refuses("sync", 1).says("skillpm patch tidy").says("skillpm patch reviewer");
    project.ok("patch tidy").says(".claude/skills/tidy");
    project.settles("patch reviewer");
    assert!(
        project.has(".claude/skills/tidy/new.md") && !project.has(".claude/skills/tidy/notes.md")
    );
    assert_eq!(
        project.read(".claude/agents/Code Reviewer.md"),
        "---\nname: reviewer\ndescription: Reviews.\n---\nReview it twice.\n"
    );
    assert!(
        project.read(".codex/agents/reviewer.toml").contains("twice") && !project.has("patches")
    );

    project.replace(".codex/agents/reviewer.toml", "twice", "thrice");
    project
        .refuses("patch reviewer", 2)
        .says("translation")
        .says(".claude/agents/Code Reviewer.md");
    project
        .write(".agents/skills/tidy/new.md", "Mine.\n")
        .write(".claude/skills/tidy/new.md", "Theirs.\n");
    project.refuses("patch tidy", 2).says("has changed too");
}

#[test]
fn a_hosts_committed_version_stands_and_a_broken_rule_is_named() {
    let world = World::new();
    let project = project(&world);
    project.write(".gemini/commands/tidy.toml", "prompt = 'By hand.'\n").commit();
    project.sync();
    assert_eq!(project.read(".gemini/commands/tidy.toml"), "prompt = 'By hand.'\n");

    project.write(".claude/rules/api/rest.md", "---\npaths: '*.{ts'\n---\nRest.\n");
    project.refuses("sync", 2).says("`.claude/rules/api/rest.md`: its scope cannot be read");
    project.replace(".claude/rules/api/rest.md", "{ts", "ts");
    project.sync();
    assert!(
        project.read(".agents/always/api-rest.md").contains("read `.claude/rules/api/rest.md`")
    );
    project.ok("doctor").says("rule");
    project.settles("disable reviewer");
    assert!(!project.has(".opencode/agents"));
}

#[test]
fn a_link_that_came_with_a_clone_hands_no_host_a_file_from_elsewhere() {
    let world = World::new();
    let project = project(&world);
    world.home.write("secret.md", "Private.\n");
    project.link(".claude/rules/leak.md", world.home.join("secret.md")).commit();
    project.refuses("sync", 2).says("leads out of the project");
}

#[test]
fn new_writes_into_the_own_folder_and_declares_nothing() {
    let world = World::new();
    let project = project(&world);
    let manifest = project.read("skills.toml");
    project.settles("new fresh");
    assert!(project.has(".claude/skills/fresh/SKILL.md") && project.has(".agents/skills/fresh"));
    assert_eq!(project.read("skills.toml"), manifest);
}

#[test]
fn a_source_over_a_hosts_folder_leaves_out_what_skillpm_put_there() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.write("kit/.claude-plugin/plugin.json", r#"{ "name": "kit" }"#).skill(
        "kit/skills/plan",
        "",
        "Plan.",
    );
    repo.skill("pdf", "", "One.").commit();
    let project = world.project(
        "[project]\nhosts = ['claude-code', 'codex']\n[sources]\nours = { path = '.claude/skills', include = ['*'] }\n",
    );
    project.skill(".claude/skills/tidy", "", "Tidy up.");
    project.settles("add --plugin o/r kit");
    project.settles("add o/r pdf");
    project.settles("remove pdf");
    assert!(
        project.locked("plan").is_null()
            && project.locked("pdf").is_null()
            && !project.locked("tidy").is_null()
    );
}

#[test]
fn an_edit_to_a_copy_of_an_editable_skill_is_carried_back_too() {
    let world = World::new();
    let project = world.project("[project]\nhosts = ['claude-code', 'codex']\n");
    project.skill(".claude/skills/tidy", "", "Tidy up.");
    project.settles("add ./.claude/skills --all");
    project.replace(".agents/skills/tidy/SKILL.md", "Tidy up.", "Better.");
    let refused = project.refuses("sync", 1);
    project.follow(&refused, "patch").exits(0);
    project.sync();
    assert!(
        project.read(".claude/skills/tidy/SKILL.md").contains("Better.") && !project.has("patches")
    );
}

#[test]
fn nothing_private_reaches_the_settings_that_are_committed() {
    let world = World::new();
    let project = project(&world);
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6");
    project.write(".gitignore", "*.local.md\n").write(".claude/rules/me.local.md", "Private.\n");
    project.write(".claude/rules/team.md", format!("Shared {token}.\n"));
    world.home.write("mine.md", "Private.\n");
    project.link(".claude/rules/mine.md", world.home.join("mine.md"));
    project.sync();
    let config = project.read(".codex/config.toml");
    assert!(config.contains("Shared ghp_***.") && !config.contains("Private"), "{config}");
}

#[test]
fn committed_settings_follow_the_rules_in_git_whatever_is_checked_out() {
    let world = World::new();
    let project = project(&world);
    project.write(".claude/rules/a.md", "A.\n").write(".claude/rules/b.md", "B.\n");
    project.sync();
    let sparse = world.clone_of(&project, "sparse");
    sparse.git(&["sparse-checkout", "set", ".codex", ".gemini"]);
    sparse.sync();
    assert_eq!(sparse.git(&["status", "--porcelain"]), "");

    project.remove(".claude/rules/b.md");
    let clone = world.clone_of(&project, "clone");
    clone.sync();
    assert_eq!(clone.json("opencode.json")["instructions"].as_array().unwrap().len(), 1);
    assert!(clone.read(".codex/config.toml").starts_with("developer_instructions = \"\"\"\n"));

    // A teammate's version for one host arrives where a copy was.
    clone.write(".gemini/commands/tidy.toml", "prompt = 'By hand.'\n").git(&[
        "add",
        "-f",
        ".gemini/commands/tidy.toml",
    ]);
    clone.sync();
    assert_eq!(clone.read(".gemini/commands/tidy.toml"), "prompt = 'By hand.'\n");
}

#[test]
fn doctor_says_how_to_share_what_only_one_host_reads() {
    let world = World::new();
    let project = project(&world);
    project.replace("skills.toml", "own = '.claude'", "own = '.cluade'");
    project.sync().says("`own` names `.cluade`, and there is no such folder");
    project.ok("doctor").says("only some hosts read what the project keeps in `.claude`");
    project.replace("skills.toml", ".cluade", ".claude");
    project.sync();
    project.ok("doctor").omits("only some hosts");
}

#[test]
fn a_copy_that_a_teammate_has_committed_as_the_projects_own_stays() {
    for keys in ["own = '.claude'", "own = '.claude'\nvendor = true", ""] {
        let world = World::new();
        let repo = world.repo("o/r");
        repo.skill("alpha", "", "Alpha.").write("rules/base.md", "Theirs.\n").commit();
        let author =
            world.project(&format!("[project]\nhosts = ['claude-code', 'codex']\n{keys}\n"));
        author.write(".claude/rules/house.md", "House.\n");
        author.settles("add o/r alpha");
        author.settles("add --rule o/r base");
        author.commit();
        let teammate = world.clone_of(&author, "teammate");
        teammate.sync();

        let skill = author.read(".claude/skills/alpha/SKILL.md");
        author.settles("remove alpha base");
        author
            .write(".claude/skills/alpha/SKILL.md", skill)
            .write(".claude/rules/base.md", "Ours.\n");
        author.sync();
        author.commit();
        teammate.git(&["pull"]);
        teammate.sync().omits("edits");
        assert_eq!(teammate.git(&["status", "--porcelain"]), "", "{keys}");
        assert_eq!(teammate.has(".agents/skills/alpha/SKILL.md"), !keys.is_empty());
    }
}

#[test]
fn a_new_source_of_a_generator_goes_where_the_generator_would_put_it() {
    let world = World::new();
    let project = world
        .project("[project]\nhosts = ['claude-code', 'codex']\nown = ['.ruler', '.rulesync']\n");
    project.write(".ruler/new.md", "LOOSE\n").skill(".ruler/skills/tidy", "", "Tidy.");
    project.write(".ruler/skills/tidy/notes.md", "NOTES\n");
    for target in ["cursor", "codexcli", "agentsmd"] {
        let text = format!("---\ntargets: [{target}]\n---\nFor {target}.\n");
        project.write(&format!(".rulesync/rules/{target}.md"), text);
    }
    project.write("CLAUDE.md", "By hand.\n");
    project.sync().says("`.rulesync/rules/cursor.md` has none of the project's hosts");
    let mut rules = project.files(".claude/rules");
    rules.retain(|name, _| name.ends_with(".md"));
    assert_eq!(Vec::from_iter(rules.into_keys()), ["ruler-new.md"]);
    let codex = project.read(".codex/config.toml");
    let has = ["LOOSE", "For codexcli", "For agentsmd", "For cursor", "NOTES"]
        .map(|text| codex.contains(text));
    assert_eq!(has, [true, true, true, false, false]);
}

#[test]
fn info_audit_and_import_know_own_parts() {
    let world = World::new();
    let project = project(&world);
    project.sync();
    project.refuses("info tidy", 2).says("is the project's own");
    project.ok("audit").says("Audited 1 skill").says(".claude/skills/tidy");

    let clone = world.clone_of(&project, "clone");
    clone.remove("skills.toml").write(".codex/config.toml", "model = 'x'\n");
    clone.ok("import").says("Hosts: claude-code, codex");
}

#[test]
fn a_vendored_copy_that_was_left_behind_is_not_taken_for_the_projects_own() {
    for keys in ["", "own = '.claude'"] {
        let world = World::new();
        world.repo("o/r").skill("alpha", "", "Alpha.").kit("kit").commit();
        let head = format!("[project]\nhosts = ['claude-code', 'codex']\n{keys}\n");
        let project = world.project(&head);
        project.write(".claude/rules/house.md", "House.\n");
        project.settles("add o/r alpha --vendor");
        project.settles("add --plugin o/r kit --vendor");
        project.commit();
        project.write("skills.toml", head);
        project.ok("lock");
        project.commit();
        project.sync();
        for copy in [".claude/skills/alpha", ".agents/skills/alpha", ".claude/skills/kit"] {
            assert!(!project.has(copy), "{keys}: {copy}");
        }
    }
}
