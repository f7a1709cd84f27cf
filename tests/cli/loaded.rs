//! Whether what is installed is loaded: the hosts of a new project, and their listing budgets.

use serde_json::json;

use crate::support::{Dir, World};

const UNREAD: &str = "which no agent program reads here";

#[test]
fn add_names_the_hosts_of_a_new_project_and_adds_to_those_of_an_old_one() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").skill("b", "", "").commit();
    let project = world.empty_project("new");
    project.refuses("add o/r a --host claude", 2).says("did you mean `claude-code`?");
    project.refuses("add o/r a --host codex --dry-run", 0).omits(UNREAD);
    project.settles("add o/r a --host claude-code").omits(UNREAD);
    assert!(project.has(".claude/skills/a") && !project.has("skills"));
    project.settles("add o/r b --host codex,claude-code");
    assert!(project.read("skills.toml").contains(r#"hosts = ["claude-code", "codex"]"#));
    assert!(project.has(".agents/skills/a") && project.has(".claude/skills/b"));
    // This host reads a folder that is there already.
    project.refuses("add o/r b --host universal --dry-run", 0).says("Would edit skills.toml");
    project.settles("add o/r b --host universal").says("Edited skills.toml");
    project.refuses("add o/r b --host universal", 0).says("Nothing to change");
    project.settles("enable b").says("Edited skills.local.toml");
}

#[test]
fn a_new_manifest_gets_the_calling_agent_else_the_projects_else_the_machines() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").commit();
    world.home.write(".codex/config.toml", "");
    let cases = [
        ("CLAUDECODE", "GEMINI.md", "claude-code"),
        ("CODEX_THREAD_ID", "GEMINI.md", "codex"),
        ("COPILOT_CLI", "README.md", "github-copilot"),
        ("GEMINI_CLI", "README.md", "gemini-cli"),
        ("OPENCODE", "README.md", "opencode"),
        ("CLAUDECODE", "_opensquad/core", "opensquad"),
        ("CI", "GEMINI.md", "gemini-cli"),
        ("CI", "README.md", "codex"),
    ];
    for (at, (variable, file, host)) in cases.into_iter().enumerate() {
        let project = world.empty_project(&format!("project-{at}")).with_env(variable, "1");
        project.write(file, "");
        project.settles("add o/r a").omits(UNREAD);
        let manifest = project.read("skills.toml");
        assert!(
            manifest.contains(&format!("hosts = [\"{host}\"]")),
            "{variable} {file}: {manifest}"
        );
    }
}

#[test]
fn sync_says_when_it_adds_skills_that_no_agent_reads() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").commit();
    let project = world.project("[skills]\na.github = 'o/r'\n").with_env("CLAUDECODE", "1");
    project.sync().says(UNREAD);
    assert!(project.has("skills/a"));
    project.sync().omits(UNREAD);
    project.remove("skills").write("_opensquad/core", "");
    project.sync().omits(UNREAD);
}

#[test]
fn the_default_host_comes_with_a_warning_unless_something_points_to_it() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").commit();
    world.empty_project("added").settles("add o/r").says(UNREAD);
    world.empty_project("started").ok("init").says(UNREAD);
    world.empty_project("named").ok("init --host opensquad").omits(UNREAD);
    for (name, sign) in [("squads", "_opensquad/core"), ("claude", "CLAUDE.md")] {
        let project = world.empty_project(name);
        project.write(sign, "");
        project.settles("add o/r").omits(UNREAD);
    }
}

/// Skills with names of 3 characters and descriptions of 1,000.
fn wordy(dir: &Dir, number: usize) {
    for n in 0..number {
        let text = format!("---\nname: s{n:02}\ndescription: {}\n---\n", "word.".repeat(200));
        dir.write(&format!("skills/s{n:02}/SKILL.md"), text);
    }
}

#[test]
fn add_doctor_and_list_say_what_each_host_will_cut() {
    let world = World::new();
    let repo = world.repo("o/r");
    wordy(&repo, 30);
    repo.commit();
    let project = world.project("[project]\nhosts = ['claude-code', 'codex']\n");
    project.settles("add o/r s00").omits("budget");
    project.ok("doctor").says("Claude Code needs 25% of its listing budget for 1 skill");
    let cut = "for 30 skills, so it will drop about 7 descriptions";
    project.settles("add o/r --all").says(cut).says("skillListingBudgetFraction");
    project.ok("doctor").says(cut).says("for 30 skills, and lists only their names");
    project.ok("list --host claude-code").says(cut);
    project.with_env("SLASH_COMMAND_TOOL_CHAR_BUDGET", "50000").ok("doctor").omits("drop");
    project.write(".claude/settings.json", r#"{"skillListingBudgetFraction": 0.02}"#);
    project.ok("list --host claude-code").says("needs 62%");

    let codex = |config: &str| {
        world.home.write(".codex/config.toml", config);
        let budget = &project.ok("list --host codex --json").json()["budget"];
        json!([budget["without_description"], budget["shortened"], budget["left_out"]])
    };
    assert_eq!(codex(""), json!([30, 0, 0]));
    assert_eq!(codex("features.omit_skill_descriptions = false"), json!([0, 30, 0]));
    assert_eq!(codex("skills.max_context_tokens = 255"), json!([20, 0, 10]));
}

#[test]
fn a_plugins_skills_and_commands_count_unless_the_model_is_not_shown_them() {
    let world = World::new();
    let repo = world.repo("o/kit");
    wordy(repo.kit("."), 30);
    repo.write("commands/undescribed.md", "Go.\n");
    repo.skill("skills/manual", "disable-model-invocation: true", "").commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    project.settles("add --plugin o/kit").says("for 32 skills, so it will drop about 7");
}

#[test]
fn a_new_host_leaves_the_comments_among_the_others() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").commit();
    let project = world.project("[project]\nhosts = [\n  'codex', # Ours.\n  # 'cursor',\n]\n");
    project.settles("add o/r --host claude-code");
    let manifest = project.read("skills.toml");
    assert!(
        manifest.contains("# Ours.\n  # 'cursor',\n") && project.has(".claude/skills/a"),
        "{manifest}"
    );
}
