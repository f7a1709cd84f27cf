//! The three kinds of version, and tags, branches and commits.

use crate::support::{Project, World};

/// Locks `a` afresh with these keys, and gives its version and the last line of its text.
fn pick(project: &Project, keys: &str) -> (String, String) {
    project.write("skills.toml", format!("[skills]\na = {{ github = 'o/r', {keys} }}\n"));
    drop(std::fs::remove_file(project.join("skills.lock")));
    project.sync();
    let version = project.locked("a")["version"].as_str().unwrap_or_default().to_owned();
    (version, project.read("skills/a/SKILL.md").lines().last().unwrap().to_owned())
}

#[track_caller]
fn assert_picks(project: &Project, keys: &str, version: &str, text: &str) {
    assert_eq!(pick(project, keys), (version.to_owned(), text.to_owned()), "{keys}");
}

#[test]
fn a_skills_own_tags_come_first_in_any_of_their_spellings() {
    let world = World::new();
    let repo = world.repo("o/r");
    for tag in
        ["a-v1.0.0", "a--v1.1.0", "a@1.2.0", "a/v2.0.0", "a-v2.1.0-rc.1", "aa-v1.9.0", "v1.8.0"]
    {
        repo.skill("a", "version: 1.7.0", tag).release(tag);
    }
    let project = world.project("");
    assert_picks(&project, "version = '~1.0'", "1.0.0", "a-v1.0.0");
    assert_picks(&project, "version = '=1.1.0'", "1.1.0", "a--v1.1.0");
    assert_picks(&project, "version = '^1'", "1.2.0", "a@1.2.0");
    assert_picks(&project, "version = '>=1'", "2.0.0", "a/v2.0.0");
    assert_eq!(project.locked("a")["commit"], repo.git(&["rev-parse", "a/v2.0.0^{commit}"]));
    assert_picks(&project, "version = '^1', versions = 'frontmatter'", "1.7.0", "v1.8.0");
    assert_picks(&project, "version = '*'", "1.7.0", "v1.8.0");
}

#[test]
fn a_frontmatter_version_is_the_newest_commit_that_carries_it() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.write("README.md", "Before.").commit();
    repo.skill("old/a", "version: 1.9", "Nine.").commit();
    repo.remove("old").skill("new/a", "metadata: { version: 1.10 }", "Early ten.").commit();
    repo.skill("new/a", "version: 1.10", "Late ten.").commit();
    repo.skill("new/a", "version: v2.0.0", "Two.").release("v7.0.0");
    let project = world.project("");
    assert_picks(&project, "version = '^2'", "v2.0.0", "Two.");
    let requests = world.server.take_log();
    assert!(
        requests.iter().all(|(request, _)| {
            let body = String::from_utf8_lossy(&request.body);
            !body.contains("filter blob:none") || body.contains("deepen 1")
        }),
        "history was fetched though the tip fits"
    );
    assert_picks(&project, "version = '^1'", "1.10", "Late ten.");
    assert_picks(&project, "version = '~1.9'", "1.9", "Nine.");
    assert_picks(&project, "version = '^7', versions = 'tags'", "7.0.0", "Two.");
    project.replace("skills.toml", "'^7', versions = 'tags'", "'^3'");
    project
        .refuses("sync", 2)
        .says("no version matches `^3`")
        .says("its versions are v2.0.0, 1.10, 1.9");
}

#[test]
fn the_repositorys_tags_count_where_the_skill_exists() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("b", "", "Other.").release("v0.9.0");
    repo.skill("a", "version: 9.0.0", "One.").release("v1.0.0");
    repo.skill("a", "", "Two.").release("1.1.0");
    repo.remove("a").git(&["add", "-A"]);
    repo.release("v1.2.0");
    repo.skill("a", "", "Back.").commit();
    let project = world.project("");
    assert_picks(&project, "version = '^1'", "1.1.0", "Two.");
    assert_eq!(project.locked("a")["versions"], "repository-tags");
    project.replace("skills.toml", "^1", "^0.9");
    project.refuses("sync", 2).says("at each version in `^0.9`: there is no skill `a`");
}

#[test]
fn a_range_never_falls_back_to_a_branch() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    world
        .project("[skills]\na = { github = 'o/r', version = '^1' }\n")
        .refuses("sync", 2)
        .says("it has no versions");
}

#[test]
fn tags_branches_and_commits_are_taken_at_their_word() {
    let world = World::new();
    let repo = world.repo("o/r");
    let first = repo.skill("a", "", "First.").commit();
    repo.skill("a", "", "Tagged.").release("stable");
    repo.skill("a", "", "Branch.").commit();
    repo.git(&["branch", "feature/x"]);
    repo.skill("a", "", "Tip.").commit();
    let project = world.project("");
    assert_picks(&project, "tag = 'stable'", "", "Tagged.");
    assert_picks(&project, "branch = 'feature/x'", "", "Branch.");
    assert_picks(&project, &format!("rev = '{}'", &first[..8]), "", "First.");
    assert_picks(&project, &format!("rev = '{first}'"), "", "First.");
    let mistakes = [
        ("branch = 'stable'", "it is a tag, so use `tag`"),
        ("tag = 'stabel'", "did you mean `stable`?"),
        ("rev = '0000000'", "no one commit starts with `0000000`"),
    ];
    for (keys, complaint) in mistakes {
        project.write("skills.toml", format!("[skills]\na = {{ github = 'o/r', {keys} }}\n"));
        project.refuses("sync", 2).says(complaint);
    }
}

#[test]
fn sync_never_moves_a_pin_that_still_fits() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").release("v1.0.0");
    let project = world.project("[skills]\na = { github = 'o/r', version = '^1' }\n");
    project.sync();
    repo.skill("a", "", "Newer.").release("v1.1.0");
    project.replace("skills.toml", "^1", ">=0.5");
    project.settles("sync --offline");
    assert_eq!(project.locked("a")["version"], "1.0.0");
    project.replace("skills.toml", ">=0.5", "^1.1");
    project.sync().says(" ~ a 1.0.0 -> 1.1.0");
}

#[test]
fn projects_that_share_a_cache_each_get_their_own_commit() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "Old.").commit();
    let pinned = world.project("[skills]\na.github = 'o/r'\n");
    pinned.sync();
    repo.skill("a", "", "New.").commit();
    let floating = world.empty_project("floating");
    floating.settles("add o/r");
    pinned.remove("skills");
    pinned.sync();
    assert!(
        pinned.read("skills/a/SKILL.md").contains("Old.")
            && floating.read("skills/a/SKILL.md").contains("New.")
    );
}

#[test]
fn where_a_tag_has_a_frontmatter_version_the_tag_is_that_version() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "version: 0.1.0", "Released.").release("v0.1.0");
    let project = world.project("[skills]\na = { github = 'o/r', version = '=0.1.0' }\n");
    project.sync();
    repo.skill("a", "version: 0.1.0", "Unreleased.").commit();
    project.ok("outdated");
    project.settles("update");
    assert!(project.read("skills/a/SKILL.md").contains("Released."));
    assert_picks(&project, "version = '^0.1'", "0.1.0", "Released.");

    repo.skill("a", "version: 0.2.0", "Next.").release("v0.2.0");
    repo.skill("a", "version: 0.3.0", "Never tagged.").commit();
    assert_picks(&project, "version = '^0.1'", "0.1.0", "Released.");
    assert_eq!(project.locked("a")["tag"], "v0.1.0");
    project.ok("audit --upstream");
    assert_picks(&project, "version = '^0.3'", "0.3.0", "Never tagged.");
}

#[test]
fn a_tag_that_only_shares_a_skills_version_is_not_that_version() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "version: 1.0.0", "Oldest.").release("v1.0.0");
    repo.skill("a", "version: 1.0.0", "Never bumped.").release("v2.0.0");
    let project = world.project("");
    assert_picks(&project, "version = '=1.0.0'", "1.0.0", "Oldest.");
    assert_picks(&project, "version = '^1'", "1.0.0", "Never bumped.");
    let clone = world.clone_of(&project, "clone");
    world.server.take_log();
    clone.ok("outdated");
    assert_eq!(world.server.take_log().len(), 1);

    repo.skill("a", "version: 2.0.0", "Bumped later.").commit();
    assert_picks(&project, "version = '^2'", "2.0.0", "Bumped later.");
}

#[test]
fn a_deleted_tag_is_reported_as_a_withdrawn_release() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "Good.").release("v1.0.0");
    repo.skill("a", "", "Bad.").skill("b", "", "New.").release("v1.1.0");
    let project = world.project(
        "[skills]\na = { github = 'o/r', version = '^1' }\nb = { github = 'o/r', version = '^1.1' }\n",
    );
    project.sync();
    repo.git(&["tag", "-d", "v1.1.0"]);
    let withdrawn = "its release was withdrawn: the tag `v1.1.0` was deleted";
    let run = project.refuses("outdated --json", 1);
    for name in ["a", "b"] {
        assert!(run.row(name)["why"].as_str().unwrap().contains(withdrawn), "{}", run.stdout);
    }
    project.settles("update a").says(withdrawn).says("a 1.1.0 -> 1.0.0");
}
