//! `skip`: one bad release does not freeze a skill.

use crate::support::World;

#[test]
fn a_skipped_version_is_left_and_the_next_is_taken() {
    for by_tags in [true, false] {
        let world = World::new();
        let repo = world.repo("o/r");
        let release = |version: &str| {
            if by_tags {
                repo.skill("a", "", version).release(&format!("v{version}"));
            } else {
                repo.skill("a", &format!("version: {version}"), "").commit();
            }
        };
        ["2.2.0", "2.3.0"].into_iter().for_each(release);
        let project = world.project("[skills]\na = { github = 'o/r', version = '^2' }\n");
        project.sync();
        project.replace("skills.toml", " }", ", skip = ['v2.3'] }");
        project.refuses("lock --check", 1).says("which `skip` rules out");
        project.sync().says("2.3.0 -> 2.2.0");
        project.ok("outdated --fail-on any");
        release("2.4.0");
        project.settles("update").says("2.2.0 -> 2.4.0");
    }
}

#[test]
fn a_branch_goes_back_past_what_is_skipped() {
    let world = World::new();
    let repo = world.repo("o/r");
    let good = repo.skill("a", "", "Good.").commit();
    repo.skill("a", "", "Tagged.").release("v2.0.0");
    let bad = repo.skill("a", "", "Bad.").commit();
    let project = world.project(&format!(
        "[sources]\ns = {{ github = 'o/r', skip = ['2.0.0'] }}\n[skills]\na = {{ source = 's', skip = ['{}'] }}\n",
        &bad[..8]
    ));
    project.sync();
    project.settles("update");
    assert_eq!(project.locked("a")["commit"], good);
    project.replace("skills.toml", "source = 's'", "source = 's', tag = 'v2.0.0'");
    project.replace("skills.toml", &bad[..8], &repo.git(&["rev-parse", "HEAD~"]).trim()[..8]);
    project.refuses("sync", 2).says("which `skip` rules out");
    project.write("skills.toml", "[skills]\na = { github = 'o/r', skip = ['^2'] }\n");
    project.refuses("sync", 2).says("neither a version nor a commit");
}
