//! Groups, an entry's hosts, and personal choices.

use crate::support::{Project, Repo, World};

const SERVER: &str = "mcp: { server_name: charts, command: node }";

fn library(world: &World) -> Repo {
    let repo = world.repo("o/r");
    repo.skill("base", "", "Base.").skill("tone", "", "Tone.").skill("api", "", "API.");
    repo.skill("pdf", &format!("requires: [base]\n{SERVER}"), "PDF.");
    repo.skill("notes", "requires: [base, jot]", "Notes.").skill("jot", "", "Jot.").commit();
    repo
}

fn team(world: &World, settings: &str) -> Project {
    let project = world.project(&format!(
        "[project]\nhosts = ['claude-code']\ndefault-groups = ['backend']\n{settings}\n[skills]
        tone = {{ github = 'o/r' }}
        api = {{ github = 'o/r', groups = ['backend'] }}
        pdf = {{ github = 'o/r', groups = ['docs'] }}\n"
    ));
    project.sync();
    project
}

fn installed(project: &Project, folder: &str) -> String {
    let files = project.files(folder).into_keys();
    Vec::from_iter(files.filter_map(|path| Some(path.strip_suffix("/SKILL.md")?.to_owned())))
        .join(" ")
}

#[track_caller]
fn is_clean(project: &Project) {
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    project.ok("sync --check");
    project.ok("lock --check");
}

#[test]
fn everything_is_locked_and_a_group_brings_what_it_requires() {
    let world = World::new();
    library(&world);
    let project = team(&world, "");
    let lock = project.read("skills.lock");
    assert!(!lock.contains("groups") && lock.contains("\"base\""));
    for (flags, skills) in [
        ("--group docs", "api base pdf tone"),
        ("--no-default-groups", "tone"),
        ("--all-groups", "api base pdf tone"),
        ("", "api tone"),
        ("pdf", "api base pdf tone"),
        ("", "api tone"),
    ] {
        project.ok(&format!("sync --locked {flags}"));
        assert_eq!(installed(&project, ".claude/skills"), skills, "{flags}");
        assert_eq!(project.has(".mcp.json"), skills.contains("pdf"), "{flags}");
    }
    project.ok("list").omits("not installed");
    project.ok("doctor");
    project.settles("add o/r jot --group docs").says("not installed: no selected group has it");
    project.settles("add o/r jot --group backend");
    assert!(project.read("skills.toml").contains(r#"groups = ["docs", "backend"]"#));
    assert_eq!(installed(&project, ".claude/skills"), "api jot tone");
}

#[test]
fn skills_plugins_sources_and_servers_go_only_to_their_hosts() {
    let world = World::new();
    library(&world);
    world.repo("o/kit").kit(".").commit();
    let project = world.project(
        "[project]\nhosts = ['claude-code', 'codex']\ndirs = ['more']
        [sources]\nteam = { github = 'o/r', include = ['tone'], hosts = ['claude-code'] }
        [skills]\npdf = { github = 'o/r', hosts = ['codex'] }\napi = { github = 'o/r', hosts = ['cursor'] }
        [plugins]\nkit = { github = 'o/kit', hosts = ['codex'] }
        [mcp.own]\ncommand = 'node'\nhosts = ['claude-code']
        [mcp.rare]\ncommand = 'node'\ngroups = ['rare']\n",
    );
    project.sync();
    assert_eq!(installed(&project, ".claude/skills"), "tone");
    assert_eq!(installed(&project, ".agents/skills"), "base pdf plan");
    assert!(!project.has("more"));
    let servers =
        |file: &str| ["charts", "tools", "own", "rare"].map(|it| project.read(file).contains(it));
    assert_eq!(servers(".mcp.json"), [false, false, true, false]);
    assert_eq!(servers(".codex/config.toml"), [true, true, false, false]);
    project.ok("sync --group rare");
    assert_eq!(servers(".mcp.json"), [false, false, true, true]);
    project.settles("disable kit");
    assert!(!project.has(".agents/plugins/kit") && !project.has(".agents/skills/plan"));
}

#[test]
fn an_unknown_group_host_or_name_is_refused_with_the_nearest() {
    let world = World::new();
    library(&world);
    let project = team(&world, "");
    project.refuses("sync --group doc", 2).says("did you mean `docs`?");
    project.refuses("enable --group bakend", 2).says("did you mean `backend`?");
    project.refuses("disable tonne", 2).says("did you mean `tone`?");
    project.refuses("enable docs", 2).says("`--group docs`");
    project.write("skills.local.toml", "[project]\nhosts = ['codx']\n");
    project.refuses("sync", 2).says("skills.local.toml:2").says("did you mean `codex`?");
    project.write("skills.local.toml", "[enabled]\ntonne = false\n").commit();
    project.refuses("sync", 2).says("git tracks skills.local.toml");
    project.git(&["rm", "-q", "--cached", "skills.local.toml"]);
    project.sync().says("did you mean `tone`?");
    project.replace("skills.toml", "groups = ['docs']", "hosts = ['claud-code']");
    project.refuses("sync", 2).says("did you mean `claude-code`?");
    project.replace("skills.toml", "hosts = ['claud-code']", "groups = ['docs']");
    project.replace("skills.toml", "default-groups = ['backend']", "default-groups = ['backed']");
    project.refuses("sync", 2).says("skills.toml:3").says("did you mean `backend`?");
}

#[test]
fn personal_choices_leave_a_clone_clean() {
    let world = World::new();
    let repo = library(&world);
    let project = team(&world, "");
    let clone = world.clone_of(&project, "clone");
    clone.write(
        "skills.local.toml",
        "[project]\nhosts = ['codex', 'gemini-cli']\n[mcp.own]\ncommand = 'node'\n",
    );
    clone.settles("enable --group docs");
    clone.settles("disable tone");
    clone.settles("add --local o/r notes");
    for folder in [".claude/skills", ".agents/skills"] {
        assert_eq!(installed(&clone, folder), "api base jot notes pdf");
    }
    assert!(
        clone.read(".codex/config.toml").contains("charts")
            && clone.read(".mcp.json").contains("own")
    );
    let own = clone.read("skills.local.lock");
    assert!(own.contains("name = \"jot\"") && !own.contains("name = \"base\""), "{own}");
    is_clean(&clone);
    is_clean(&project);
    clone.ok("sbom").says("tone").omits("jot");
    clone.ok("review").omits("jot");

    clone.settles("disable base").says("stays installed, since it is required by `notes`, `pdf`");
    clone.refuses("add --local o/r tone", 2).says("skillpm enable tone");
    clone.refuses("add o/r notes", 2).says("skillpm remove notes");
    repo.append("notes/SKILL.md", "More.\n").commit();
    clone.settles("update");
    assert!(clone.read(".agents/skills/notes/SKILL.md").contains("More."));
    is_clean(&clone);
    clone.append(".claude/skills/notes/SKILL.md", "Mine.\n");
    clone.refuses("patch notes", 2).says("is your own");
    clone.ok("sync --force");
    clone.settles("remove notes");
    assert!(!clone.read("skills.local.lock").contains("jot"));
    is_clean(&clone);

    clone.append("skills.local.toml", "\n[plugins]\nx = { github = 'else/where' }\n");
    clone.refuses("sync --locked", 1);
    clone.append("skills.toml", "[policy]\nallow = ['github.com/o/*']\n");
    clone.refuses("sync", 2).says("does not admit");
    clone.git(&["checkout", "skills.toml"]);
    clone.remove("skills.local.toml");
    clone.sync();
    assert!(!clone.has(".codex") && !clone.has(".mcp.json"));
    assert!(!clone.read(".git/info/exclude").contains("mcp.json"));
    is_clean(&clone);
}

#[test]
fn a_choice_that_would_change_a_tracked_file_is_skipped_and_named() {
    let world = World::new();
    library(&world);
    let project = team(&world, "vendor = true");
    project.append("skills.toml", "[mcp.team]\ncommand = 'node'\n");
    project.sync();
    project.commit();
    project
        .settles("enable --group docs")
        .says("`.mcp.json` is shared through git")
        .says("`charts`");
    project.settles("disable tone team").says("skipped there for `tone`").says("`charts`, `team`");
    project.settles("add --local o/r jot");
    assert_eq!(installed(&project, ".claude/skills"), "api base jot pdf tone");
    is_clean(&project);
}

#[test]
fn the_project_may_come_to_have_a_skill_that_a_person_added() {
    let world = World::new();
    library(&world);
    let project = team(&world, "");
    let clone = world.clone_of(&project, "clone");
    clone.settles("add --local o/r jot");
    project.settles("add o/r notes");
    project.commit();
    clone.git(&["pull", "-q"]);
    clone.ok("sync --locked").says("the project has a `jot` too");
    assert_eq!(installed(&clone, ".claude/skills"), "api base jot notes tone");
    is_clean(&clone);
}

#[test]
fn a_person_may_use_a_baselines_groups_and_sources() {
    let world = World::new();
    library(&world);
    let baseline = "[sources]\nteam = { github = 'o/r' }\n[skills]\napi = { source = 'team', groups = ['backend'] }\n";
    world.repo("o/base").write("skills.toml", baseline).commit();
    let project = world.project("[project]\nextends = [{ github = 'o/base' }]\n");
    project.write("skills.local.toml", "[skills]\ntone = { source = 'team' }\n");
    project.sync();
    assert!(!project.read("skills.lock").contains("tone"));
    project.settles("enable --group backend");
    assert_eq!(installed(&project, "skills"), "api tone");
    project.ok("list").says("tone");
}

#[test]
fn switching_off_never_loses_an_edit() {
    let world = World::new();
    library(&world);
    let project = team(&world, "");
    project.commit();
    project.append(".claude/skills/tone/SKILL.md", "Mine.\n");
    project.settles("disable tone").says("has local edits, so it stays");
    is_clean(&project);
    project.run("enable tone").exits(1).says("modified  SKILL.md");
    project.ok("disable tone");
    project.settles("sync --force");
    assert_eq!(installed(&project, ".claude/skills"), "api");
    assert_eq!(project.files_holding(".skillpm/trash", "Mine.").len(), 1);
}

#[test]
fn the_guide() {
    let world = World::new();
    let anthropic = world.repo("anthropics/skills");
    for name in ["pdf", "docx", "mcp-builder", "algorithmic-art"] {
        anthropic.skill(&format!("skills/{name}"), "", "Do it.");
    }
    anthropic.commit();
    world.repo("NVIDIA/skills").skill("skills/data-designer", "", "Design.").commit();
    crate::support::pages::follow("docs/choosing.md", &world.empty_project("project"), |_| {});
}

#[test]
fn nothing_personal_is_steered_into_a_commit() {
    let world = World::new();
    library(&world);
    let project = team(&world, "vendor = true");
    project.commit();
    project.settles("add --local o/r jot --group backend").omits("git add");
    project.refuses("audit --accept jot --reason mine", 2).says("yours alone");
    project.replace("skills.toml", ", groups = ['backend']", "");
    project.refuses("lock --check", 2).says("no group `backend`");
    project.git(&["checkout", "skills.toml"]);

    project.write(".mcp.json", "{}\n").append("skills.local.toml", "[mcp.own]\ncommand = 'own'\n");
    project.ok("sync").says("skipped there for `own`");
    assert_eq!(project.read(".mcp.json"), "{}\n");

    project.remove(".mcp.json");
    project.ok("sync");
    project.replace(".git/info/exclude", "/.mcp.json", "");
    project.ok("sync");
    is_clean(&project);
}
