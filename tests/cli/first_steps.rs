//! What a new user is told, after the slips that new users make.

use crate::support::World;

#[test]
fn a_first_add_says_whom_it_installed_for_and_how_to_change_that() {
    let world = World::new();
    world.repo("o/r").skill("pdf", "", "").skill("docx", "", "").commit();
    let project = world.empty_project("new");
    project.settles("add o/r pdf").says("Wrote skills.toml for opensquad, with skills in `skills`");
    project.settles("add o/r docx").omits("Wrote");
    project.refuses("init --host codex", 2).says("change `hosts`");
}

#[test]
fn another_tools_habits_lead_to_the_right_command() {
    let world = World::new();
    world.repo("o/r").skill("pdf", "", "").commit();
    let project = world.project("[sources]\ndefault.github = 'o/r'\n[skills]\npdf = '*'\n");
    project.sync();
    project.refuses("install o/r docx", 2).says("`skillpm add SOURCE`");
    project.refuses("add docx", 2).says("that is the default source");
    project.refuses("remove pfd", 2).says("did you mean `pdf`?");
    project.settles("uninstall pdf").says("- pdf");
}

#[test]
fn a_usage_error_keeps_to_the_colour_and_the_format_that_were_asked_for() {
    let world = World::new();
    let project = world.project("");
    project.refuses("--color always snyc", 2).says("\x1b[");
    let error = &project.refuses("snyc --json", 2).json()["error"];
    assert_eq!(error["message"], "unrecognized subcommand 'snyc'");
    assert!(project.ok("--help").stdout.lines().all(|line| line.len() <= 80));
}

#[test]
fn a_skill_of_ones_own_is_made_checked_and_let_go_by_its_name() {
    let world = World::new();
    let project = world.empty_project("new");
    project.settles("init --host claude-code --with-skill").omits("skills here already");
    project.settles("new notes --runtime python").says("scripts/main.py");
    project.ok("validate notes").says("Checked 1 skill: 0 invalid");
    project.settles("remove notes").says("`.claude/skills/notes` is yours, and stays");
}

#[test]
fn completions_offer_hosts_and_no_hidden_command() {
    let world = World::new();
    world.project("").ok("completions bash").says("claude-code").says("--offline").omits("headers");
}

#[test]
fn a_name_that_other_fields_hang_on_is_not_left_in_silence() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.write("a/SKILL.md", "---\nname: &n a\ndescription: *n\n---\n").skill("b", "", "").commit();
    let project = world.project("");
    project.settles("add o/r a --as first").says("hosts will call it `a`");
    project.settles("add o/r b --as second").omits("warning");
}
