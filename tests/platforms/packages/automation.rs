//! The GitHub Action's steps, and the hook for the real pre-commit.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{bare_path, dist, fresh_clone, quoted, releases, run, with_installed};
use crate::support::{Dir, Project, World};
use crate::{ROOT, VERSION};

/// Runs the Action's shell steps as a runner would, up to the first that fails, and gives what they set.
fn run_action(world: &World, project: &Project, inputs: Value) -> Result<String, String> {
    let action = std::fs::read_to_string(format!("{ROOT}/action.yml")).unwrap();
    let action: Value = serde_saphyr::from_str(&action).unwrap();
    let value_of = |expression: &Value| match expression
        .as_str()
        .unwrap()
        .trim_matches(['$', '{', '}', ' '])
        .split_once('.')
    {
        Some(("inputs", name)) => {
            let value = inputs.get(name).unwrap_or(&action["inputs"][name]["default"]);
            value.as_str().unwrap_or_default().to_owned()
        }
        Some(("github", "action_repository")) => "our-org/skillpm".to_owned(),
        other => panic!("no runner here knows {other:?}"),
    };
    let runner = world.root.dir("runner");
    runner.write("path", "").write("output", "");
    for step in action["runs"]["steps"].as_array().unwrap() {
        let Some(script) = step["run"].as_str() else { continue };
        if let Some(condition) = step["if"].as_str() {
            let (input, unwanted) = condition.split_once(" != ").unwrap();
            if value_of(&json!(input)) == unwanted.trim_matches('\'') {
                continue;
            }
        }
        let mut bash = project.program("bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script]);
        bash.current_dir(project.path.parent().unwrap().join(value_of(&step["working-directory"])));
        bash.envs(step["env"].as_object().unwrap().iter().map(|(name, it)| (name, value_of(it))));
        bash.env("GITHUB_ACTION_PATH", ROOT).env("RUNNER_TEMP", &runner.path);
        bash.env("GITHUB_PATH", runner.join("path")).env("GITHUB_OUTPUT", runner.join("output"));
        bash.env("GITHUB_ENV", runner.join("output"));
        bash.env("PATH", runner.read("path").replace('\n', ":") + &bare_path());
        let output = bash.output().unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
    }
    Ok(runner.read("output"))
}

#[test]
fn the_action_installs_its_own_release_syncs_and_keys_the_cache_by_the_lock() {
    let (world, site) = (World::new(), releases());
    for (name, bytes) in dist().files("") {
        site.put(&format!("/our-org/skillpm/releases/download/v{VERSION}/{name}"), bytes);
    }
    let project = fresh_clone(&world).with_env("GITHUB_SERVER_URL", &site.url);
    let outputs = |inputs| {
        let text = run_action(&world, &project, inputs).unwrap();
        let pairs = text.lines().map(|line| line.split_once('=').unwrap());
        BTreeMap::from_iter(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())))
    };
    let unsynced = outputs(json!({ "working-directory": "clone", "sync": "false" }));
    assert!(!project.has(".claude/skills/pdf"));
    let first = outputs(json!({ "working-directory": "clone" }));
    assert_ne!(first["key"], unsynced["key"]);
    assert!(project.has(".claude/skills/pdf/SKILL.md"));
    assert_eq!(first["SKILLPM_CACHE_DIR"], project.cache.to_str().unwrap());

    project.append("skills.toml", "docx = { github = 'o/r', groups = ['docs'] }\n");
    let stale = run_action(&world, &project, json!({ "working-directory": "clone" }));
    assert!(stale.unwrap_err().contains("skills.lock"));
    project.ok("lock");
    assert_ne!(outputs(json!({ "working-directory": "clone" }))["key"], first["key"]);
    let inputs =
        json!({ "working-directory": "clone", "base-url": site.url, "args": "--group docs" });
    outputs(inputs);
    assert!(project.has(".claude/skills/docx/SKILL.md"));

    let missing = run_action(&world, &project, json!({ "version": "9.9.9" }));
    assert!(missing.unwrap_err().contains("release 9.9.9"));
}

#[test]
fn pre_commit_refuses_a_stale_lock_beside_the_hooks_that_sync() {
    let (world, site) = (World::new(), releases());
    let project = fresh_clone(&world);
    let install = format!("sh {} --base-url {}", quoted(dist().join("install.sh")), site.url);
    run(&project, &install).exits(0);
    let project = with_installed(&project, &world.home.dir(".local/bin"));

    let (hooks, file) = (world.root.dir("hooks"), ".pre-commit-hooks.yaml");
    let rev = hooks.write(file, Dir::new(ROOT.into(), ROOT.into()).read(file)).commit();
    let ids = json!([{ "id": "skillpm-lock" }]);
    let config = json!({ "repos": [{ "repo": hooks.path, "rev": rev, "hooks": ids }] });
    project.write(".pre-commit-config.yaml", config.to_string()).commit();
    run(&project, "pre-commit install").exits(0);
    project.ok("hook install").omits("warning");

    run(&project, "git checkout -b more").exits(0);
    assert!(project.has(".claude/skills/pdf/SKILL.md"));
    project.append("skills.toml", "docx.github = 'o/r'\n");
    run(&project, "git commit -am More").exits(1).says("docx");
    project.ok("sync");
    run(&project, "git commit -am More").exits(0).says("Passed");
    run(&project, "git checkout main").exits(0);
    assert!(!project.has(".claude/skills/docx"));
}
