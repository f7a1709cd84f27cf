//! Entries in hosts' files, and the files that skillpm hides from git, among people's own.

use serde_json::{Value, json};

use crate::support::{Project, World};

const OWN_HOST: &str = "[project]\nhosts = ['opencode']\n";
const KEY: &str = "PRECIOUS";

/// A committed project with the plugin `kit`.
fn team(world: &World, settings: &str) -> Project {
    world.repo("o/kit").kit(".").commit();
    let project =
        world.project(&format!("[project]\n{settings}\n[plugins]\nkit.github = 'o/kit'\n"));
    project.sync();
    project.commit();
    project
}

fn edit_json(project: &Project, file: &str, change: impl FnOnce(&mut Value)) {
    let mut config = project.json(file);
    change(&mut config);
    project.write(file, format!("{config:#}\n"));
}

fn status(project: &Project) -> String {
    project.git(&["status", "--porcelain", "--untracked-files=all"])
}

fn worktree(world: &World, project: &Project, name: &str) -> Project {
    project.git(&["worktree", "add", "-qb", name, &format!("../{name}")]);
    world.empty_project(name)
}

/// skillpm makes `opencode.json` for one person, who then puts a key in it and does not sync again.
fn with_own_key(project: &Project) {
    project.write("skills.local.toml", OWN_HOST);
    project.sync();
    edit_json(project, "opencode.json", |config| config["provider"] = json!(KEY));
    assert_eq!(status(project), "");
}

#[test]
fn a_pull_that_overwrites_a_hidden_config_loses_nothing() {
    let world = World::new();
    let project = team(&world, "hosts = ['claude-code']");
    let other = worktree(&world, &project, "other");
    other.replace("skills.toml", "'claude-code'", "'claude-code', 'opencode'");
    other.sync();
    other.commit();
    with_own_key(&project);
    project.git(&["merge", "other"]);
    assert!(!project.read("opencode.json").contains(KEY));
    project.settles("sync --quiet").says("`opencode.json` was replaced").says(".skillpm/trash");
    assert_eq!(project.files_holding(".skillpm/trash", KEY).len(), 1);
    assert!(!project.read(".git/info/exclude").contains("opencode"));
}

#[test]
fn a_hidden_config_with_something_of_the_users_is_never_shown_to_git() {
    let world = World::new();
    let project = team(&world, "hosts = ['claude-code']");
    with_own_key(&project);
    project.ok("sync kit");
    project.remove(".skillpm").remove("skills.local.toml");
    project.sync();
    assert_eq!(status(&project), "");

    project.replace("skills.toml", "'claude-code'", "'claude-code', 'opencode'");
    project.sync().says("git still ignores it");
    project.settles("remove kit");
    assert!(project.read("opencode.json").contains(KEY) && !status(&project).contains("opencode"));

    project.settles("add --plugin o/kit");
    edit_json(&project, "opencode.json", |config| {
        drop(config.as_object_mut().unwrap().remove("provider"))
    });
    project.sync().omits("ignores");
    assert!(status(&project).contains("opencode.json"));
}

#[test]
fn a_rule_lasts_only_while_some_worktree_has_the_file() {
    let world = World::new();
    let project = team(&world, "hosts = ['claude-code']");
    let other = worktree(&world, &project, "other");
    other.write("skills.local.toml", OWN_HOST);
    other.sync();
    project.sync();
    assert_eq!(status(&other), "");

    project.replace("skills.toml", "'claude-code'", "'claude-code', 'opencode'");
    project.sync().says("personal file in another worktree").says("git add --force opencode.json");
    project.git(&["worktree", "remove", "--force", "../other"]);
    project.ok("sync");
    assert!(status(&project).contains("opencode.json"));
}

#[test]
fn worktrees_that_sync_at_once_keep_each_others_rules() {
    let world = World::new();
    let project = team(&world, "hosts = ['claude-code']");
    let trees = ["opencode", "cursor", "codex", "gemini-cli"].map(|host| {
        let tree = worktree(&world, &project, host);
        tree.write("skills.local.toml", format!("[project]\nhosts = ['{host}']\n"));
        tree
    });
    for running in trees.each_ref().map(|tree| tree.start("sync")) {
        running.finish().exits(0);
    }
    assert_eq!(trees.each_ref().map(status), ["", "", "", ""]);
}

#[test]
fn a_config_that_the_last_release_hid_stays_hidden_and_is_let_go_with_its_file() {
    let world = World::new();
    let project = team(&world, "hosts = ['claude-code']");
    with_own_key(&project);
    project.remove(".git/skillpm-hidden").write(".skillpm/personal-files", "opencode.json");
    project.write(".git/info/exclude", "/skills.local.toml\n/skills.local.lock\n/opencode.json\n");
    project.remove("skills.local.toml");
    project.sync();
    assert_eq!(status(&project), "");
    project.remove("opencode.json");
    project.sync();
    assert!(!project.read(".git/info/exclude").contains("opencode"));
}

#[test]
fn a_personal_skill_never_takes_the_place_of_a_vendored_piece() {
    let world = World::new();
    let project = team(&world, "hosts = ['codex']\nvendor = true");
    world.repo("me/own").skill("plan", "", KEY).commit();
    project.settles("add --local me/own plan").says("skipped there for `kit-plan`, `plan`");
    assert_eq!(status(&project), "");
    assert!(!project.has(".agents/skills/kit-plan"));
}

#[test]
fn a_choice_is_refused_where_git_cannot_say_what_is_shared() {
    let world = World::new();
    let project = team(&world, "hosts = ['codex']");
    project.write(".git/index", "damaged");
    project.refuses("disable kit", 2).says("no telling which files are shared");
}

#[test]
fn the_goal_does_not_depend_on_the_way_there() {
    let world = World::new();
    world.repo("o/r").skill("plan", "", "Another.").commit();
    let project = team(&world, "hosts = ['codex']");
    project.append("skills.toml", "[skills]\nplan = { github = 'o/r', groups = ['art'] }\n");
    project.sync();
    let before = project.files(".agents/skills/kit-plan");
    project.ok("sync --group art");
    assert!(!before.is_empty() && project.files(".agents/skills/kit-plan") == before);

    // The team's file has not been committed, and one sync makes it the person's.
    project.replace("skills.toml", "'codex'", "'codex', 'opencode'");
    project.sync();
    project.replace("skills.toml", ", 'opencode'", "").write("skills.local.toml", OWN_HOST);
    project.sync();
    assert!(
        project.read("opencode.json").contains("server.mjs")
            && !status(&project).contains("opencode")
    );
}

#[test]
fn a_merge_conflict_among_skillpms_entries_is_settled_and_any_other_is_named() {
    for own_line in ["", "# Mine.\n"] {
        let world = World::new();
        let project = team(&world, "hosts = ['codex', 'gemini-cli']");
        project.git(&["branch", "other"]);
        for branch in ["other", "main"] {
            project.git(&["switch", "-q", branch]);
            project.append("skills.toml", &format!("[mcp.{branch}]\ncommand = 'run-{branch}'\n"));
            project.sync();
            project
                .append(".codex/config.toml", if branch == "other" { own_line } else { "" })
                .commit();
        }
        assert!(project.try_git(&["merge", "other"]).unwrap_err().contains(".codex/config.toml"));
        if !own_line.is_empty() {
            project.refuses("sync", 2).says("`.codex/config.toml` has a merge conflict");
            continue;
        }
        project.sync();
        assert_eq!(project.files_holding("", "<<<<<<<"), [""; 0]);
        for file in [".codex/config.toml", ".gemini/settings.json"] {
            assert!(
                project.read(file).contains("run-main") && project.read(file).contains("run-other")
            );
        }
    }
}

#[test]
fn a_plugins_hooks_keep_their_order_and_their_timeouts() {
    let world = World::new();
    let project = world.project("[project]\nhosts = ['gemini-cli']\n");
    let group = |word: usize| json!({ "hooks": [{ "type": "command", "command": format!("echo-{word}"), "timeout": 2.5 }] });
    let hooks = json!({ "hooks": { "Stop": Vec::from_iter((0..6).map(group)) } });
    project.bare_plugin("p", "p", "").write("p/hooks/hooks.json", hooks.to_string());
    project.settles("add --plugin ./p");
    let settings = project.read(".gemini/settings.json");
    assert_eq!(settings.matches("\"timeout\": 15000").count(), 1);
    let table = project.read(".agents/hooks/p.json");
    assert!((0..6).map(|word| table.find(&format!("echo-{word}")).unwrap()).is_sorted());
}

#[test]
fn a_hook_that_is_edited_doubled_or_beside_the_users_is_there_once_and_goes_with_its_plugin() {
    let own = json!({ "type": "command", "command": KEY });
    for change in ["edited", "doubled", "beside"] {
        let world = World::new();
        let project = team(&world, "hosts = ['codex']");
        edit_json(&project, ".codex/hooks.json", |config| {
            let groups = config["hooks"]["SessionStart"].as_array_mut().unwrap();
            match change {
                "edited" => groups[0]["hooks"][0]["timeout"] = json!(77),
                "doubled" => groups.push(groups[0].clone()),
                _ => groups[0]["hooks"].as_array_mut().unwrap().push(own.clone()),
            }
        });
        let said = project.sync().both();
        assert_eq!(
            said.contains("your edits to the SessionStart hooks"),
            change == "edited",
            "{said}"
        );
        assert_eq!(
            project.read(".codex/hooks.json").matches("skillpm hook").count(),
            1,
            "{change}"
        );

        project.settles("remove kit");
        assert_eq!(project.files_holding(".codex", "skillpm"), [""; 0]);
        assert_eq!(project.has(".codex"), change == "beside");
        assert_eq!(
            project.files_holding(".skillpm/trash", "77").len(),
            usize::from(change == "edited")
        );
    }
}

#[test]
fn a_fresh_clone_takes_out_the_entries_of_a_dropped_host_or_plugin_and_the_files_that_they_leave_empty()
 {
    let world = World::new();
    let project = team(&world, "hosts = ['claude-code', 'codex', 'gemini-cli', 'github-copilot']");
    let clone = world.clone_of(&project, "dropping");
    clone.replace("skills.toml", ", 'codex', 'gemini-cli', 'github-copilot'", "");
    clone.sync();
    assert!(![".codex", ".gemini", ".github", ".agents"].iter().any(|folder| clone.has(folder)));

    let clone = world.clone_of(&project, "removing");
    clone.settles("remove kit");
    assert_eq!(
        clone.git(&["ls-files", "--deleted"]).lines().count() + 2,
        clone.git(&["ls-files"]).lines().count()
    );
}

#[test]
fn a_server_that_a_host_has_added_an_approval_to_goes_with_its_plugin() {
    let world = World::new();
    let project = team(&world, "hosts = ['gemini-cli']");
    edit_json(&project, ".gemini/settings.json", |config| {
        config["mcpServers"]["tools"]["trust"] = json!(true)
    });
    project.sync().says("left as it is");
    project.settles("remove kit").says("is in the trash");
    assert!(!project.has(".gemini") && project.files_holding(".skillpm/trash", "trust").len() == 1);
}

#[test]
fn a_second_home_of_a_host_leaves_the_first_as_it_is() {
    let world = World::new();
    world.repo("o/r").skill("a", "mcp: { server_name: s, command: run }", "").commit();
    let [work, home] = ["work", "home"].map(|name| {
        world
            .empty_project("anywhere")
            .with_env("CLAUDE_CONFIG_DIR", world.home.join(name).to_str().unwrap())
    });
    work.ok("-g add o/r a --host claude-code");
    home.ok("-g sync");
    assert!(world.home.has("work/skills/a") && world.home.has("home/skills/a"));
    assert!(world.home.read("work/.claude.json").contains("run"));
    home.ok("-g remove a");
    work.ok("-g sync");
    assert!(!world.home.has("work/skills/a") && !world.home.has("home/skills/a"));
}

#[test]
fn json_names_a_manifest_that_is_all_that_changes() {
    let world = World::new();
    let project = team(&world, "hosts = ['claude-code']");
    assert_eq!(project.ok("enable kit --json").json()["edited"], "skills.local.toml");
    assert!(project.ok("sync --json").json()["edited"].is_null());
}

#[test]
fn what_a_clone_came_with_is_still_known_after_a_lock_alone() {
    let world = World::new();
    let project = team(&world, "hosts = ['claude-code', 'codex']\nvendor = true");
    let clone = world.clone_of(&project, "clone");
    clone.replace(
        "skills.toml",
        "kit.github = 'o/kit'",
        "kit = { github = 'o/kit', without = ['mcp', 'commands'] }",
    );
    clone.ok("lock");
    clone.sync().omits("edit");
    assert!(!clone.has(".claude/skills/kit/commands") && !clone.has(".agents/skills/kit-ship"));
    assert!(!clone.has(".codex/config.toml"));
}
