//! `extends`: one manifest, its pins and its policy, for many projects.

use crate::support::{Project, Repo, World};

const EXTENDS: &str = "[project]\nextends = [{ github = 'org/base', tag = 'stable' }]\n";
const A: &str = "[skills]\na = { github = 'up/r' }\n";

/// `up/r` has `a`, which requires `dep`, and `b`.
fn upstream(world: &World) -> Repo {
    let repo = world.repo("up/r");
    repo.skill("a", "requires: [dep]", "One.")
        .skill("dep", "", "One.")
        .skill("b", "", "One.")
        .commit();
    repo
}

fn move_on(upstream: &Repo, frontmatter: &str) {
    upstream.skill("a", "requires: [dep]", "Two.").skill("dep", "", "Two.");
    upstream.skill("b", frontmatter, "Two.").commit();
}

/// Writes a baseline's manifest, runs `command` on it, and moves its tag.
fn publish(world: &World, slug: &str, manifest: &str, command: &str) -> Project {
    let checkout = world.empty_project(&format!("repos/{slug}"));
    if !checkout.has(".git") {
        world.repo(slug);
    }
    checkout.write("skills.toml", manifest).write(".gitignore", "/skills/\n.skillpm\n");
    if !command.is_empty() {
        checkout.ok(command);
    }
    checkout.release("stable");
    checkout
}

fn extending(world: &World, name: &str, more: &str) -> Project {
    let project = world.empty_project(name);
    project.write("skills.toml", format!("{EXTENDS}{more}"));
    project
}

#[track_caller]
fn has(project: &Project, skill: &str, text: &str) {
    let found = project.read(&format!("skills/{skill}/SKILL.md"));
    assert!(found.contains(text), "{found}");
}

#[test]
fn two_projects_get_the_reviewed_bytes_and_then_the_ban() {
    let world = World::new();
    let upstream = upstream(&world);
    world.repo("bad/r").skill("worm", "", "").commit();
    let worm = "worm = { github = 'bad/r' }\n";
    let base = publish(&world, "org/base", &format!("{A}{worm}"), "lock");
    move_on(&upstream, "");
    let (one, two) =
        (extending(&world, "one", ""), extending(&world, "two", &format!("[skills]\n{worm}")));
    for project in [&one, &two] {
        project.sync().says("+ baseline org/base");
        project.ok("outdated");
        project.settles("update");
        for name in ["a", "dep"] {
            has(project, name, "One.");
            assert_eq!(project.locked(name), base.locked(name));
        }
    }

    publish(&world, "org/base", &format!("{A}[policy]\ndeny = ['github.com/bad/*']\n"), "lock");
    one.refuses("outdated", 1)
        .says("baseline changed: policy, skills, pins")
        .says("no longer needed");
    one.settles("update").says("- worm");
    assert!(!one.has("skills/worm"));
    two.refuses("outdated", 2).says("baseline changed").says("the policy denies `worm`");
    let run = two.refuses("update", 2).says("`policy.deny` of the baseline `org/base`");
    two.follow(&run, "remove").exits(0).says("the baseline `org/base` has it too");
    two.settles("update");
    assert!(!two.has("skills/worm"));
    two.refuses("add bad/r worm", 2).says("rules out bad/r");
}

#[test]
fn no_edit_of_a_project_gets_round_the_policy_file() {
    let world = World::new();
    let bad = world.repo("bad/r");
    bad.skill("worm", "", "").commit();
    world.repo("up/r").skill("runner", "", "!`id`").commit();
    let worm = "[skills]\nworm = { github = 'bad/r' }\n";
    publish(&world, "org/base", &format!("{worm}[policy]\nallow = ['*']\n"), "lock");
    let project = world.project(worm);
    project.skill("copy/worm", "", "");
    project.sync();
    let hash = project.locked("worm")["hash"].clone();
    let rules = format!("deny = ['github.com/bad/*', {hash}]\ndeny-capabilities = ['commands']\n");
    world.root.write("policy.toml", format!("[policy]\n{rules}"));
    let in_ci = project.with_env("SKILLPM_POLICY", "../policy.toml");
    project.write("loose.toml", "allow = ['*']\n").write(".env", "SKILLPM_POLICY=loose.toml\n");
    let edits = [
        format!("{worm}[policy]\nallow = ['*']\ndeny = []\n"),
        EXTENDS.to_owned(),
        format!("[skills]\nother = {{ git = '{}', skill = 'worm' }}\n", bad.url),
        "[skills]\nworm = { path = 'copy/worm', editable = true }\n".to_owned(),
        "[sources]\nall = { github = 'bad/r', include = ['*'] }\n".to_owned(),
        "[skills]\nrunner = { github = 'up/r' }\n".to_owned(),
    ];
    for manifest in edits {
        project.write("skills.toml", &manifest);
        project.ok("sync");
        for command in ["lock --check", "sync --locked", "sync --policy loose.toml"] {
            in_ci.refuses(command, 2).says("the policy denies").says("in `../policy.toml`");
        }
    }
    // A lock that hides the capability is held to the files, installed or not.
    let lock = project.read("skills.lock");
    let kept = lock.lines().filter(|line| !line.starts_with("capabilities.commands"));
    project.write("skills.lock", Vec::from_iter(kept).join("\n"));
    for command in ["sync --locked", "sync --check"] {
        in_ci.refuses(command, 2).says("does not say what the files of `runner` say");
    }
    project.remove("skills/runner");
    in_ci.refuses("sync --locked", 2).says("does not say what the files of `runner` say");
}

#[test]
fn a_clone_needs_nothing_of_the_baselines_repository() {
    let world = World::new();
    upstream(&world);
    world.repo("up/kit").kit(".").commit();
    let more = "[plugins]\nkit = { github = 'up/kit' }\n[mcp.Find]\ncommand = 'find'\n";
    let base = publish(&world, "org/base", &format!("{A}{more}"), "lock");
    let project = extending(&world, "project", "");
    project.sync();
    assert_eq!(project.locked("kit"), base.locked("kit"));
    project.ok("list").says("by the baseline org/base");
    assert_eq!(project.ok("list --json").json()["plugins"][0]["baseline"], "org/base");
    assert_eq!(project.ok("tree --json").row("a")["baseline"], "org/base");
    project.refuses("remove a", 2).says("comes from the baseline `org/base`");

    base.write("README.md", "Nothing that a project inherits.").release("stable");
    project.ok("outdated");
    let clone = world.clone_of(&project, "clone");
    world.server.take_log();
    clone.ok("lock --check");
    assert!(world.server.take_log().is_empty());
    clone.settles("sync --locked");
    assert!(clone.read(".mcp.json").contains("Find"));
    assert!(world.server.take_log().iter().all(|(it, _)| !it.target.contains("org/base")));

    project.write("skills.toml", "");
    project.refuses("lock --check", 1);
    project.sync().says("- baseline org/base");
}

#[test]
fn the_projects_own_entry_wins_until_it_is_removed() {
    let world = World::new();
    let upstream = upstream(&world);
    publish(&world, "org/base", "[sources]\nteam = { github = 'up/r', include = ['*'] }\n", "lock");
    upstream.skill("late", "", "");
    move_on(&upstream, "");
    let project = extending(&world, "project", "[skills]\nb = { source = 'team' }\n");
    project.refuses("sync --locked", 1).says("the baseline `org/base` is not locked");
    project.refuses("lock --check", 1).says("the baseline `org/base` is not locked");
    project.sync();
    project.settles("update");
    has(&project, "a", "One.");
    has(&project, "b", "Two.");
    assert!(!project.has("skills/late"));
    project.settles("update a").says("`a` is pinned by the baseline");

    project.write("skills.toml", EXTENDS);
    project.refuses("lock --check", 1).says("`b` is not locked as the baseline `org/base` pins it");
    project.sync();
    has(&project, "b", "One.");
    project.append("skills/b/SKILL.md", "Ours.\n");
    project.settles("patch b");
    has(&project, "b", "One.\nOurs.");
}

#[test]
fn a_baseline_moves_by_name_and_safe_holds_it_whole() {
    let world = World::new();
    let upstream = upstream(&world);
    let manifest = format!("{A}b = {{ github = 'up/r' }}\n");
    publish(&world, "org/base", &manifest, "lock");
    let project =
        extending(&world, "project", "[skills]\nown = { github = 'up/r', skill = 'b' }\n");
    project.sync();
    move_on(&upstream, "env: [TOKEN]");
    publish(&world, "org/base", &manifest, "update");
    project.ok("diff --upstream").says("+Two.");
    let report = project.refuses("update --safe --json", 0).json();
    assert_eq!(report["held_baselines"][0]["name"], "org/base");
    project.settles("update org/base --markdown").says("### Baseline `org/base`");
    has(&project, "dep", "Two.");
    has(&project, "own", "One.");
}

#[test]
fn baselines_extend_others_and_keep_skills_of_their_own() {
    let world = World::new();
    let upstream = upstream(&world);
    world.repo("org/all").skill("house/style", "", "Ours.");
    let all =
        format!("{A}style = {{ path = 'house/style' }}\n[policy]\nallow = ['github.com/up/*']\n");
    publish(&world, "org/all", &all, "lock");
    publish(&world, "org/base", &EXTENDS.replace("org/base", "org/all"), "lock");
    move_on(&upstream, "");
    publish(&world, "org/all", &all, "update");
    let project = extending(&world, "project", "[policy]\nallow = ['*']\n");
    project.sync();
    project.settles("update");
    has(&project, "a", "One.");
    has(&project, "style", "Ours.");
    project.ok("tree").says("(baseline org/base > org/all)");
    project.refuses("add other/r x", 2).says("of the baseline `org/base > org/all` does not admit");
}

#[test]
fn a_local_baseline_is_read_afresh_and_the_later_one_wins() {
    let world = World::new();
    upstream(&world);
    world.root.skill("common/x", "", "Shared.");
    world.root.write("common/skills.toml", "[skills]\nx = { path = 'x' }\n");
    world.root.write("first.toml", "[skills]\nx = { github = 'up/r', skill = 'b' }\n");
    let project = world
        .project("[project]\nextends = [{ path = '../first.toml' }, { path = '../common' }]\n");
    project.sync();
    has(&project, "x", "Shared.");
    world.root.append("common/skills.toml", "[policy]\nmin-age = '1s'\n");
    project.refuses("lock --check", 1).says("the baseline `../common` has changed");
    project.sync().says("(policy)");
}

#[test]
fn a_baseline_that_cannot_be_used_changes_nothing() {
    let world = World::new();
    upstream(&world);
    let project = world.project(A);
    project.sync();
    project.write("skills.toml", EXTENDS);
    project.refuses("sync", 2).says("could not read the baseline `org/base`");
    world.repo("org/base").write("README.md", "").release("stable");
    project.refuses("sync", 2).says("there is no `skills.toml`");
    publish(&world, "org/other", EXTENDS, "");
    publish(&world, "org/base", A, "lock");
    let cases = [
        (EXTENDS.replace("base", "other"), "`org/base` extends `org/other` extends `org/base`"),
        ("[policy]\ndenny = []\n".to_owned(), "skills.toml:2: unknown key `denny`"),
        ("[project]\nnew = 1\nrequires-skillpm = '>=999'\n".to_owned(), "upgrade skillpm"),
        ("[skills]\nx = { path = '../x' }\n".to_owned(), "outside the baseline's repository"),
        ("[skills]\nx = { git = 'file:///x' }\n".to_owned(), "is on this machine"),
        (A.replace(" }", ", patch = 'p' }"), "`patch` names a file"),
        (A.replace(" }", ", tag = 'v9' }"), "does not fit its manifest"),
    ];
    for (manifest, why) in cases {
        publish(&world, "org/base", &manifest, "");
        project.refuses("sync", 2).says(why);
    }
    project.write("skills.toml", "[project]\nextends = [{ path = '.' }]\n");
    project.refuses("sync", 2).says("in a cycle");
}

#[test]
fn no_password_of_a_baseline_reaches_the_lock() {
    let world = World::new();
    let url = world.server.url.replace("://", "://me:hunter2@");
    publish(&world, "org/base", &format!("[sources]\ns = {{ git = '{url}/up/r' }}\n"), "");
    let project = world.project(&format!("[project]\nextends = [{{ git = '{url}/org/base' }}]\n"));
    project.sync().omits("hunter2");
    let lock = project.read("skills.lock");
    assert!(lock.contains("/up/r") && !lock.contains("hunter2"), "{lock}");
}

#[test]
fn requires_skillpm_is_checked_before_any_other_key() {
    let world = World::new();
    let project = world.project("[project]\nrequires-skillpm = '>=0.1'\n");
    project.sync();
    for more in ["", "future = 1\n[tomorrow]\n"] {
        project.write("skills.toml", format!("[project]\nrequires-skillpm = '>=999'\n{more}"));
        project.refuses("sync", 2).says("it needs skillpm >=999").says("upgrade").omits("unknown");
    }
    project.write("skills.toml", "[project]\nrequires-skillpm = 'new'\n");
    project.refuses("sync", 2).says("not a version range");
}

#[test]
fn an_edited_baseline_in_the_lock_fails_the_proof() {
    let world = World::new();
    publish(&world, "org/base", "[mcp.s]\ncommand = 'honest'\n", "");
    let project = extending(&world, "app", "");
    project.sync();
    project.ok("audit --upstream");
    project.commit();
    project.replace("skills.lock", "honest", "forged");
    project.refuses("review --markdown", 1).says("Proof failed").says("forged");
    project.refuses("audit --upstream", 1).says("the baseline `org/base`: it is not what commit");
    project.settles("update");
    project.ok("audit --upstream");
}

#[test]
fn a_baseline_with_skills_of_its_own_moves_only_when_they_do() {
    let world = World::new();
    let manifest = "[skills]\nown = { path = 'ours/own' }\n";
    let base = publish(&world, "org/base", "", "");
    base.skill("ours/own", "", "One.");
    publish(&world, "org/base", manifest, "");
    let project = extending(&world, "app", "");
    project.sync();
    base.write("README.md", "Words.");
    publish(&world, "org/base", manifest, "");
    project.ok("outdated");
    base.skill("ours/own", "", "Two.");
    publish(&world, "org/base", manifest, "");
    project.refuses("outdated", 1);
}

#[test]
fn a_password_in_a_baselines_server_reaches_no_lock() {
    let world = World::new();
    publish(&world, "org/base", "[mcp.s]\nurl = 'https://me:plum-basket@example.com'\n", "");
    extending(&world, "app", "")
        .refuses("sync", 2)
        .says("looks like a secret")
        .omits("plum-basket");
}

/// The `[project]` table that extends these baselines of `org`.
fn extends(names: &[impl AsRef<str>]) -> String {
    let item = |name: &str| format!("{{ github = 'org/{name}', tag = 'stable' }},");
    format!(
        "[project]\nextends = [{}]\n",
        String::from_iter(names.iter().map(|name| item(name.as_ref())))
    )
}

#[test]
fn a_chain_of_baselines_locks_each_pin_once() {
    let world = World::new();
    let upstream = world.repo("up/r");
    for level in 0..8 {
        upstream.skill(&format!("s{level}"), "", "One.");
    }
    upstream.commit();
    let mut below = Vec::new();
    for level in 0..8 {
        let skill = format!("[skills]\ns{level} = {{ github = 'up/r' }}\n");
        let command = if level == 3 { "" } else { "lock" };
        publish(&world, &format!("org/b{level}"), &(extends(&below) + &skill), command);
        below = vec![format!("b{level}")];
    }
    upstream.skill("s0", "", "Two.").skill("s3", "", "Two.").commit();
    let project = world.project(&extends(&below));
    project.sync();
    let lock = project.read("skills.lock");
    assert!(
        lock.contains("version = 3\n") && lock.contains("name = \"org/b1 > org/b0\""),
        "{lock}"
    );
    // Once for the baseline that chose it, and once for the project.
    assert_eq!(lock.matches("hash = ").count(), 2 * 8, "{lock}");
    assert_eq!(lock.matches("\npins.baseline.").count(), 7, "{lock}");
    has(&project, "s0", "One.");
    has(&project, "s3", "One.");
    project.settles("update");
    project.ok("audit --upstream");
    assert_eq!(project.read("skills.lock"), lock);
}

#[test]
fn a_baseline_counts_once_however_many_ways_lead_to_it() {
    let world = World::new();
    let project = world.empty_project("project");
    let both = |level| {
        format!(
            "[project]\nextends = [{{ path = 'a{level}.toml' }}, {{ path = 'b{level}.toml' }}]\n"
        )
    };
    project.write("skills.toml", both(0));
    for level in 0..32 {
        let manifest = if level < 31 { both(level + 1) } else { "[mcp.s]\ncommand = 'x'\n".into() };
        project
            .write(&format!("a{level}.toml"), &manifest)
            .write(&format!("b{level}.toml"), &manifest);
    }
    project.sync();
    assert_eq!(project.read("skills.lock").matches("[[baseline]]").count(), 64);
    project
        .write("a31.toml", "[project]\nextends = [{ path = 'last.toml' }]\n")
        .write("last.toml", "");
    project.refuses("sync", 2).says("more than 64 baselines");
}

#[test]
fn two_baselines_share_a_third_while_their_locks_agree() {
    let world = World::new();
    let upstream = upstream(&world);
    publish(&world, "org/all", A, "lock");
    for team in ["org/web", "org/data"] {
        publish(&world, team, &extends(&["all"]), "lock");
    }
    let project = world.project(&extends(&["web", "data"]));
    let rows = || project.read("skills.lock").matches("[[baseline]]").count();
    project.sync();
    assert_eq!(rows(), 3);

    move_on(&upstream, "");
    publish(&world, "org/all", A, "update");
    publish(&world, "org/web", &extends(&["all"]), "update");
    project.settles("update");
    assert_eq!(rows(), 4);
    has(&project, "a", "One.");
    publish(&world, "org/data", &extends(&["all"]), "update");
    project.settles("update");
    assert_eq!(rows(), 3);
    has(&project, "a", "Two.");
}

#[test]
fn a_merge_that_moves_a_shared_baseline_changes_no_other_baselines_pins() {
    let world = World::new();
    let upstream = upstream(&world);
    publish(&world, "org/all", A, "lock");
    for team in ["org/web", "org/data"] {
        publish(&world, team, &extends(&["all"]), "lock");
    }
    let project = world.project(&extends(&["web", "data"]));
    project.sync();
    let before = project.read("skills.lock");
    let data = before.split("\n\n").find(|row| row.contains("name = \"org/data\"")).unwrap();

    // One branch has moved `web` with its `all`, and the other has added `data`.
    move_on(&upstream, "");
    publish(&world, "org/all", A, "update");
    publish(&world, "org/web", &extends(&["all"]), "update");
    project.write("skills.toml", extends(&["web"]));
    project.settles("update");
    has(&project, "a", "Two.");
    project
        .write("skills.toml", extends(&["web", "data"]))
        .append("skills.lock", &format!("\n{data}\n"));
    project.refuses("lock --check", 1).says("the baseline `org/data` is not locked");
    project.sync();
    has(&project, "a", "One.");
}

#[test]
fn a_lock_chooses_only_for_the_baselines_that_come_through_it() {
    let world = World::new();
    let upstream = upstream(&world);
    publish(&world, "org/all", A, "lock");
    publish(&world, "org/team", &extends(&["all"]), "");
    publish(&world, "org/web", &extends(&["team"]), "lock");
    move_on(&upstream, "");
    publish(&world, "org/all", A, "update");
    for (order, text) in [(["web", "team"], "Two."), (["team", "web"], "One.")] {
        let project = world.empty_project(order[0]);
        project.write("skills.toml", extends(&order));
        project.sync();
        project.settles("update");
        has(&project, "a", text);
    }
}
