//! `deny`, `deny-capabilities`, `unmanaged`, and the policy file.

use crate::support::World;

#[test]
fn what_is_denied_stops_every_command_until_it_is_removed() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "requires: [b]", "").skill("b", "", "").skill("c", "", "").commit();
    let manifest = "[skills]\na = { github = 'o/r' }\nc = { github = 'o/r' }\n";
    let project = world.project(manifest);
    project.sync();
    project.append("skills.toml", &format!("[policy]\ndeny = [{}]\n", project.locked("b")["hash"]));
    for command in ["sync", "sync c", "sync --check", "lock --check", "update", "add o/r b"] {
        project.refuses(command, 2).says("the policy denies `b`");
    }
    let run = project.refuses("sync", 2).says("`skillpm remove a`");
    project.follow(&run, "remove").exits(0);
    project.refuses("add o/r b", 2).says("leave `b` out");
    repo.skill("b", "", "Mended.").commit();
    project.settles("add o/r a");
}

#[test]
fn a_denied_capability_stops_plugins_updates_and_the_projects_own_servers() {
    let world = World::new();
    world.repo("o/kit").kit(".").commit();
    let repo = world.repo("o/r");
    repo.skill("a", "", "").commit();
    let project = world.project("[policy]\ndeny-capabilities = ['hooks', 'commands', 'mcp']\n");
    project.refuses("add --plugin o/kit kit", 2).says("capability `hook`").says("capability `mcp`");
    project.settles("add --plugin o/kit kit --without hooks --without mcp");
    project.settles("add o/r a");
    repo.skill("a", "", "!`id`").commit();
    project.refuses("update", 2).says("capability `command`");
    project.append("skills.toml", "[mcp.own]\ncommand = 'x'\n");
    project.refuses("sync", 2).says("rules out servers");
}

#[test]
fn unmanaged_skills_and_servers_fail_the_check_whatever_the_hosts() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").commit();
    world.repo("o/kit").kit(".").commit();
    let project = world.project(
        "[project]\nhosts = ['claude-code', 'codex']\n[mcp.Ours]\ncommand = 'x'\n\
         [skills]\na = { github = 'o/r' }\nown = { path = '.claude/skills/own' }\n\
         [plugins]\nkit = { github = 'o/kit' }\n[policy]\nunmanaged = 'deny'\n",
    );
    project.skill(".claude/skills/own", "", "");
    project.sync();
    project.ok("sync --check");
    project.skill(".claude/skills/stray", "", "").skill(".cursor/skills/deep/er", "", "");
    project.write(".cursor/mcp.json", r#"{"mcpServers": {"Ours": {"command": "y"}}}"#);
    project.sync();
    let run = project.refuses("sync --check", 1).says("3 items").says("`.claude/skills/stray`");
    run.says("`.cursor/skills/deep/er`").says("the server `Ours` in `.cursor/mcp.json`");
    project.replace("skills.toml", "'deny'", "'allow'");
    project.ok("sync --check");
    project.write("policy.toml", "unmanaged = 'deny'\n");
    project.refuses("sync --check --policy policy.toml", 1).says("3 items");
}

#[test]
fn a_policy_that_cannot_be_read_is_never_no_policy() {
    let world = World::new();
    let project = world.project("");
    project.sync();
    let in_ci = project.with_env("SKILLPM_POLICY", "policy.toml");
    in_ci.refuses("sync", 2).says("there is no such file");
    project.with_env("SKILLPM_POLICY", "").refuses("sync", 2).says("is empty");
    project.refuses("sync --policy .", 2).says("could not read the policy");
    let cases = [
        ("", "holds no rule"),
        ("404: Not Found", "policy.toml:1"),
        ("[policy]\ndenny = []", "did you mean `deny`?"),
        ("deny = ['someone/repo']", "names no host"),
        ("deny = ['sha256:abc']", "64 hex digits"),
        ("deny-capabilities = ['hook']", "`hooks`"),
        ("[project]\nextends = [{ path = 'x' }]\n[policy]\nallow = []", "would not be followed"),
    ];
    for (text, why) in cases {
        project.write("policy.toml", text);
        in_ci.refuses("lock --check", 2).says("could not read the policy").says(why);
    }
}

#[test]
fn a_policy_file_only_tightens() {
    let world = World::new();
    world
        .repo("o/r")
        .skill("a", "requires: { b: { github: o/other } }", "")
        .skill("c", "", "")
        .commit();
    world.repo("o/other").skill("b", "", "").commit();
    let project = world.project("[policy]\nmin-age = '0'\n");
    project.write("wide.toml", "allow = ['*']\n").write("slow.toml", "min-age = '9999w'\n");
    project.refuses("add o/r a --policy wide.toml", 2).says("which the project does not name");
    project.refuses("add o/r c --policy slow.toml", 2).says("min-age");
    project.append("skills.toml", "allow = []\n");
    project.refuses("add o/r c --policy wide.toml", 2).says("does not admit");
}

#[test]
fn what_lies_inside_an_entry_is_held_to_the_policy_too() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.kit("both")
        .skill("both", "", "A skill too.")
        .kit("kit")
        .skill("nest", "", "")
        .skill("nest/inner", "", "!`id`")
        .commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    project.settles("add o/r both").says("+ plugin: when a session starts");
    project.append("skills.toml", "[policy]\ndeny-capabilities = ['hooks', 'commands']\n");
    project.refuses("sync --check", 2).says("capability `hook`");
    project.settles("remove both");
    project.refuses("add o/r nest", 2).says("capability `command`");

    project.write("skills.toml", "").write("plan/SKILL.md", repo.read("kit/skills/plan/SKILL.md"));
    project.settles("add ./plan");
    project
        .write("skills.toml", format!("[policy]\ndeny = [{}]\n", project.locked("plan")["hash"]));
    project.refuses("add --plugin o/r kit", 2).says("rules out its `skills/plan/`");
}

#[test]
fn a_repository_is_denied_in_any_spelling_and_a_pattern_that_cannot_match_is_an_error() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").commit();
    let project = world.project("");
    let says = |patterns: &[&str], what: &str| {
        for pattern in patterns {
            project.write(
                "skills.toml",
                format!("skills.a.github = 'o/r'\npolicy.deny = ['{pattern}']\n"),
            );
            project.refuses("lock", 2).says(what);
        }
    };
    says(
        &[
            "git@github.com:o/r.git",
            "ssh://git@github.com/o/r",
            "github.com/o/r/**",
            "github.com/o/r ",
            "github.com/o/*",
        ],
        "rules out o/r",
    );
    says(&["github:o/r", "github.com/o/r/tree/main/a", "github.com/o/r@v1"], "names no host");
}

#[test]
fn declaring_a_whole_skills_folder_excuses_nothing_in_it() {
    let world = World::new();
    let project = world.project("project.hosts = ['claude-code']\nskills.cover.path = '.agents/skills'\npolicy.unmanaged = 'deny'\n");
    project.skill(".agents/skills", "", "").skill(".agents/skills/rogue", "", "");
    project.ok("sync");
    project.refuses("sync --check", 1).says(".agents/skills");
}
