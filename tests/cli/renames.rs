//! `update --follow-renames`.

use serde_json::json;

use crate::support::{Repo, World};

fn publish(world: &World, names: &[&str]) -> Repo {
    let repo = world.repo("o/r");
    for name in names {
        let lines: Vec<_> = (0..12).map(|line| format!("Line {line} about {name}.")).collect();
        repo.skill(name, "", &lines.join("\n"));
    }
    repo.commit();
    repo
}

fn rename(repo: &Repo, from: &str, to: &str) {
    repo.git(&["mv", from, to]);
    repo.replace(&format!("{to}/SKILL.md"), &format!("name: {from}"), &format!("name: {to}"));
}

#[test]
fn every_rename_is_taken_in_one_step_with_keys_comments_and_patches() {
    let world = World::new();
    let repo = publish(&world, &["alpha", "beta", "gamma", "delta"]);
    let project = world.project(
        "[skills]\n# The first.\nalpha = { github = 'o/r' } # Ours.\nbeta.github = 'o/r'\n\
         mine = { github = 'o/r', skill = 'gamma' }\n\n[skills.delta]\ngithub = 'o/r'\n",
    );
    project.sync();
    project.append("skills/beta/SKILL.md", "Patched.\n");
    project.ok("patch beta");
    for (from, to) in [("alpha", "one"), ("beta", "two"), ("gamma", "three"), ("delta", "four")] {
        rename(&repo, from, to);
    }
    repo.commit();

    project.refuses("update --follow-renames --dry-run", 0).says("was `alpha`");
    let plain = project.ok("update");
    project.follow(&plain, "--follow-renames").exits(0).says("was `beta`");
    project.refuses("sync --locked", 0);
    project.ok("outdated");
    let manifest = project.read("skills.toml");
    assert!(
        manifest.contains("# The first.\none = { github = 'o/r' } # Ours.\ntwo."),
        "{manifest}"
    );
    assert!(manifest.contains("[skills.four]"), "{manifest}");
    assert!(project.read("skills/two/SKILL.md").ends_with("Patched.\n"));
    assert!(project.read("skills/mine/SKILL.md").contains("name: mine"));
    assert_eq!(project.locked("mine")["subdir"], "three");
    assert!(project.has("skills/one") && !project.has("skills/alpha"));
}

#[test]
fn a_rename_is_not_taken_over_a_name_an_edit_or_a_gain() {
    let world = World::new();
    let repo = publish(&world, &["alpha", "beta", "gamma"]);
    let project = world.project(
        "[skills]\nalpha.github = 'o/r'\nbeta.github = 'o/r'\ngamma.github = 'o/r'\none.path = 'library/one'\n",
    );
    project.skill("library/one", "", "Mine.");
    project.sync();
    for (from, to) in [("alpha", "one"), ("beta", "two"), ("gamma", "three")] {
        rename(&repo, from, to);
    }
    repo.write("two/scripts/run.sh", "echo\n").commit();

    project.append("skills/gamma/SKILL.md", "Unsaved.\n");
    let run = project.run("update --follow-renames --safe");
    let run =
        run.says("`alpha` keeps its name, since `one` is taken").says("`beta` keeps its name");
    let run = run.says("`gamma` keeps its name").says("skillpm patch gamma");
    assert!(project.has("skills/beta") && !project.has("skills/two"));
    assert!(project.read("skills/gamma/SKILL.md").ends_with("Unsaved.\n"));
    assert!(project.read("skills/one/SKILL.md").contains("Mine."));
    project.follow(&run, "patch gamma").exits(0);
    project.ok("update gamma --follow-renames");
    assert!(project.read("skills/three/SKILL.md").ends_with("Unsaved.\n"));
    project.follow(&run, "update beta").exits(0);
    assert!(project.has("skills/two/scripts/run.sh"));
}

#[test]
fn a_plugin_takes_the_name_that_its_marketplace_gives_it() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.kit("kit").marketplace(json!([{ "name": "kit", "source": "./kit" }])).commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    project.ok("add --plugin o/r kit --without hooks");
    let listed =
        json!({ "plugins": [{ "name": "set", "source": "./kit" }], "renames": { "kit": "set" } });
    repo.write(".claude-plugin/marketplace.json", listed.to_string()).commit();
    project.settles("update --follow-renames").says("was `kit`");
    assert!(project.has(".claude/skills/set/agents") && !project.has(".claude/skills/kit"));
    assert!(!project.has(".claude/skills/set/hooks/hooks.json"));
}
