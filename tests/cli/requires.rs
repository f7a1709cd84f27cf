//! Skills that bring the skills they need, and sources that declare theirs with `include`.

use crate::support::{Repo, World};

/// Tags a version of one skill.
fn publish(repo: &Repo, name: &str, version: &str, requires: &str) {
    repo.skill(name, &format!("requires: [{requires}]"), version)
        .release(&format!("{name}-v{version}"));
}

#[test]
fn siblings_come_from_the_same_commit_and_go_with_their_last_user() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "requires: [base, ghost]", "A.").skill("b", "requires: group/base", "B.");
    let tagged = repo.skill("group/base", "requires: [a]", "Old base.").release("v1.0.0");
    repo.skill("group/base", "", "New base.").commit();
    let project = world.project("[skills]\na = { github = 'o/r', tag = 'v1.0.0' }\n");
    project.sync().says("`a` requires `ghost`, which its source lacks");
    assert_eq!(project.locked("base")["commit"], tagged);
    project.settles("add o/r b").omits("ghost");
    assert_eq!(project.locked("base")["commit"], tagged);
    insta::assert_snapshot!(project.ok("tree").output(), @"
    a v1.0.0
    ├── base [SHORT]
    │   └── a v1.0.0 (see above)
    └── ghost (not found)
    b [SHORT]
    └── base [SHORT] (see above)
    ");
    insta::assert_snapshot!(project.ok("tree --invert base").output(), @"
    base [SHORT]
    ├── a v1.0.0
    │   └── base [SHORT] (see above)
    └── b [SHORT]
    ");
    world.clone_of(&project, "clone").settles("sync --locked");
    project.refuses("remove base", 2).says("it is required by `a`, `b`");
    project.settles("remove a").says("`a` stays installed, since it is required by `base`");
    project.settles("remove b").says(" - base").says(" - a");
    assert!(!project.has("skills"));
}

#[test]
fn a_sibling_moves_with_the_skill_that_requires_it() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "requires: [base]", "A.").skill("base", "", "One.").release("v1.0.0");
    repo.skill("base", "", "Two.").release("v2.0.0");
    let project = world.project("[skills]\na = { github = 'o/r', tag = 'v1.0.0' }\n");
    project.sync();
    project.refuses("update", 0);
    project.replace("skills.toml", "tag = 'v1.0.0'", "branch = 'main'");
    project.sync();
    assert!(project.read("skills/base/SKILL.md").contains("Two."));
    for (text, command) in [("Three.", "update a"), ("Four.", "update base"), ("Five.", "update")] {
        repo.skill("base", "", text).commit();
        project.run("outdated").exits(1).says("base");
        project.settles(command).omits("~ a");
        assert!(project.read("skills/base/SKILL.md").contains(text));
        project.refuses("update", 0);
    }
}

#[test]
fn the_projects_own_entry_wins_and_the_catalog_is_never_asked() {
    let world = World::new();
    world.repo("renatoasse/opensquad").skill("skills/other", "", "Catalog.").commit();
    world
        .repo("o/r")
        .skill("a", "requires: [base, other]", "A.")
        .skill("base", "", "Sibling.")
        .commit();
    world.root.skill("local/base", "requires: [next]", "Ours.").skill(
        "local/next",
        "",
        "Next door.",
    );
    let project = world.project("[skills]\na.github = 'o/r'\nbase.path = '../local/base'\n");
    project.sync();
    assert!(
        project.read("skills/base/SKILL.md").contains("Ours.")
            && project.has("skills/next")
            && !project.has("skills/other")
    );
    project.settles("remove base");
    assert!(
        project.read("skills/base/SKILL.md").contains("Sibling.") && !project.has("skills/next")
    );
}

#[test]
fn ranges_backtrack_and_prefer_what_is_locked() {
    let world = World::new();
    let repo = world.repo("o/r");
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        publish(&repo, "base", version, "");
    }
    publish(&repo, "a", "1.0.0", "base@^1");
    publish(&repo, "a", "1.1.0", "base@^2");
    publish(&repo, "b", "1.0.0", "base@~1.0");
    let project = world.project("[skills]\na = { github = 'o/r', version = '^1' }\nb = { github = 'o/r', version = '^1' }\n");
    let versions =
        || ["a", "base"].map(|name| project.locked(name)["version"].as_str().unwrap().to_owned());
    project.sync();
    assert_eq!(versions(), ["1.0.0", "1.0.0"]);
    project.refuses("update", 0);
    project.ok("outdated");
    project.settles("remove b");
    assert_eq!(versions(), ["1.0.0", "1.0.0"]);
    project.settles("update base");
    assert_eq!(versions(), ["1.0.0", "1.1.0"]);
    project.settles("update a");
    assert_eq!(versions(), ["1.1.0", "2.0.0"]);
    project.refuses("update", 0);
    insta::assert_snapshot!(project.ok("info base").output(), @"
    base 2.0.0
    About base.
      state        in sync
      source       o/r
      subdir       base
      commit       [HASH]
      hash         sha256:[HASH]
      installed    skills/base
      required by  a ^2
    ");
}

#[test]
fn a_conflict_reads_as_a_chain_of_who_needs_what() {
    let world = World::new();
    let repo = world.repo("o/r");
    publish(&repo, "base", "1.0.0", "");
    publish(&repo, "base", "2.0.0", "");
    publish(&repo, "mid", "1.0.0", "base@^2");
    publish(&repo, "a", "1.0.0", "mid@^1");
    publish(&repo, "a", "1.1.0", "mid@^1");
    publish(&repo, "b", "1.0.0", "base@^1");
    let project = world.project("[skills]\na = { github = 'o/r', version = '^1' }\nb = { github = 'o/r', version = '^1' }\n");
    insta::assert_snapshot!(project.refuses("sync", 2).output(), @"
    error: no set of versions meets every requirement
      the project needs `a` ^1
      `a` 1.0.0, 1.1.0 needs `mid` ^1
      the project needs `b` ^1
      `b` 1.0.0 needs `base` ^1
      `mid` 1.0.0 needs `base` ^2
      `base` can be 1.0.0, 2.0.0
      hint: widen a range in skills.toml, or declare the contested skill there; `--as` installs a second one under another name
    ");
}

#[test]
fn siblings_of_one_name_from_two_sources_are_a_conflict_that_names_both() {
    let world = World::new();
    world.repo("o/r").skill("a", "requires: [base]", "A.").skill("base", "", "One.").commit();
    world.repo("o/s").skill("b", "requires: [base]", "B.").skill("base", "", "Other.").commit();
    let project = world.project("[skills]\na.github = 'o/r'\nb.github = 'o/s'\n");
    project.refuses("sync", 2).says("needs `base` from o/r").says("needs `base` from o/s");
    project.settles("add o/s base");
}

#[test]
fn another_source_is_fetched_only_if_the_project_names_or_allows_it() {
    let world = World::new();
    world.repo("o/r").skill("a", "requires: { base: { github: p/q, tag: v1 } }", "A.").commit();
    let other = world.repo("p/q");
    other.skill("base", "", "Tagged.").release("v1");
    other.skill("base", "", "Later.").commit();
    let manifest = "[skills]\na.github = 'o/r'\n";
    let project = world.project(manifest);
    project
        .refuses("sync", 2)
        .says("`a` requires `base`: it is in p/q, which the project does not name");
    assert!(world.server.take_log().iter().all(|(request, _)| !request.target.contains("p/q")));
    for permission in [
        "[sources]\nq.github = 'p/q'\n",
        "[policy]\nallow = ['github.com/o/*', 'github.com/p/*']\n",
    ] {
        project.write("skills.toml", format!("{manifest}{permission}"));
        project.sync();
        assert!(project.read("skills/base/SKILL.md").contains("Tagged."));
    }
}

#[test]
fn include_follows_a_repository_and_update_picks_up_what_is_new() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("review-a", "", "A.")
        .skill("review-old", "", "Old.")
        .skill("other", "", "Other.")
        .commit();
    let project = world.project(
        "[sources]\nteam = { github = 'o/r', include = ['review-*'], exclude = ['*-old'] }\n",
    );
    let installed = || {
        Vec::from_iter(
            project
                .files("skills")
                .into_keys()
                .filter_map(|path| Some(path.split_once('/')?.0.to_owned())),
        )
    };
    project.sync();
    assert_eq!(installed(), ["review-a"]);
    repo.skill("review-b", "", "B.").commit();
    project.refuses("sync", 0);
    project.run("outdated").exits(1).says("not locked yet");
    project.settles("update").says(" + review-b");
    project.settles("remove review-a --offline");
    assert!(project.read("skills.toml").contains("exclude = ['*-old', \"review-a\"]"));
    project.replace("skills.toml", "['review-*']", "['*']");
    project.refuses("lock --check", 1).says("what the source `team` includes has changed");
    project.sync();
    assert_eq!(installed(), ["other", "review-b"]);
    world.clone_of(&project, "clone").settles("sync --locked");
}

#[test]
fn an_entry_of_its_own_stands_in_front_of_an_included_skill() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "Team.").commit();
    world.repo("o/s").skill("a", "", "Own.").commit();
    let team = "[sources]\nteam = { github = 'o/r', include = ['*'] }\n";
    let project = world.project(&format!("{team}[skills]\na.github = 'o/s'\n"));
    project.sync();
    assert!(project.read("skills/a/SKILL.md").contains("Own."));
    project.write("skills.toml", team);
    project.sync();
    assert!(project.read("skills/a/SKILL.md").contains("Team."));
    project.append("skills.toml", "rival = { github = 'o/s', include = ['a'] }\n");
    project.refuses("sync", 2).says("the sources `rival` and `team` both include a skill `a`");
}

#[test]
fn a_new_match_that_was_passed_by_stays_on_offer() {
    for command in ["update --safe", "update a"] {
        let world = World::new();
        let repo = world.repo("o/r");
        repo.skill("a", "", "One.").commit();
        let project = world.project("[sources]\nall = { github = 'o/r', include = ['*'] }\n");
        project.sync();
        repo.skill("a", "", "Two.")
            .skill("m", "env: [KEY]", "")
            .skill("n", "env: [KEY]", "")
            .commit();
        project.settles(command);
        project.refuses("outdated", 1).says("not locked yet");
        project.refuses("diff --upstream m", 0).says("+ env KEY");
        project.refuses("update nope", 2).says("no skill `nope`");
        project.settles("update m").omits("+ n");
        project.settles("update").says("+ n");
        assert!(!project.read("skills.lock").contains("partial"));
    }
}

#[test]
fn a_version_that_another_skill_rules_out_is_shown_with_the_reason() {
    let world = World::new();
    let repo = world.repo("o/r");
    publish(&repo, "b", "1.0.0", "");
    publish(&repo, "a", "1.0.0", "b@^1");
    let project = world.project("[skills]\na = { github = 'o/r', version = '^1' }\nb = { github = 'o/r', version = '>=1' }\n");
    project.sync();
    publish(&repo, "b", "2.0.0", "");
    project
        .refuses("outdated b", 0)
        .says("cannot move to 2.0.0, since `a` needs ^1")
        .omits("up to date");
    project.refuses("update b", 0).says("`b` cannot move to 2.0.0");
    project.replace("skills.toml", ">=1", "^1");
    project.sync();
    project.refuses("update --latest", 0).says("`b` keeps its range, since `a` cannot use ^2.0.0");
}

#[test]
fn a_dependency_that_is_gone_or_out_of_bounds_holds_up_no_other_skill() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "requires: [base]", "")
        .skill("base", "", "")
        .skill("b", "", "")
        .skill("c", "", "One.")
        .commit();
    let project = world.project("[skills]\na.github = 'o/r'\nb.github = 'o/r'\nc.github = 'o/r'\n");
    project.sync();
    repo.remove("base")
        .skill("b", "requires: { x: { github: p/q } }", "")
        .skill("c", "", "Two.")
        .commit();
    assert_eq!(project.run("outdated --json").exits(1).row("base")["status"], "gone");
    let run =
        project.settles("update --safe").says(" ~ c").says("`base` keeps its pin: gone upstream");
    run.says("it requires `x`, and it is in p/q, which the project does not name");
    assert!(project.has("skills/base"));
}
