//! A server's package is locked with all that it depends on, and started from exactly that.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::json;

use crate::registry::Registry;
use crate::servers::{PROGRAM, manifest_of_server, server};
use crate::support::server::{Mood, Response};
use crate::support::site::tar_gz;
use crate::support::{Project, World};
use crate::tool;

const MIN_AGE: &str = "[policy]\nmin-age = '3d'\n";

/// A project that is not locked yet, whose server `s` is `@acme/oven`.
fn with_oven(world: &World, registry: &Registry) -> Project {
    registry.npm_inner("1.0.0", json!({}));
    registry.npm_server("@acme/oven", "1.0.0");
    registry.serving(&world.project(&server("s", "npx -y @acme/oven@latest")))
}

#[test]
fn a_dependency_that_verdaccio_gets_after_locking_does_not_reach_a_teammate() {
    let world = World::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let rights = json!({ "**": { "access": "$all", "publish": "$all", "unpublish": "$all" } });
    let folder = world.empty_project("registry");
    folder.write("config.yaml", json!({ "storage": "packages", "packages": rights }).to_string());
    let mut verdaccio = folder
        .started_by(&[tool("node_modules/.bin/verdaccio").to_str().unwrap()])
        .start(&format!("--config config.yaml --listen {address}"));
    verdaccio.until(|_| TcpStream::connect(address).is_ok());
    world.home.write(".npmrc", format!("//{address}/:_authToken=anyone\n"));
    let at_verdaccio =
        |project: &Project| project.with_env("npm_config_registry", format!("http://{address}/"));
    let npm = at_verdaccio(&world.empty_project("package")).started_by(&["npm"]);
    let publish = |name: &str, version: &str, mut manifest: serde_json::Value, code: &str| {
        (manifest["name"], manifest["version"]) = (name.into(), version.into());
        npm.write("package.json", manifest.to_string()).write("main.js", code);
        npm.ok("publish --tag latest");
    };
    let inner = |version, says| {
        publish(
            "inner",
            version,
            json!({ "main": "main.js" }),
            &format!("module.exports = '{says}'"),
        );
    };
    inner("1.0.0", "locked");
    publish("oven", "1.0.0", manifest_of_server(), PROGRAM);
    let project = at_verdaccio(&world.project(&server("s", "npx -y oven")));
    project.sync();
    assert_eq!(project.files_holding("", &address.port().to_string()), [""; 0]);

    inner("1.1.0", "later");
    let clone = at_verdaccio(&world.clone_of(&project, "clone"));
    assert_eq!(clone.serves("s"), "1.0.0 locked");

    npm.ok("unpublish inner@1.0.0");
    inner("1.0.0", "other bytes");
    world.home.remove(".npm");
    project.cannot_serve("s").says("other bytes for a locked version");
    drop(verdaccio);
    assert_eq!(clone.serves("s"), "1.0.0 locked");
}

#[test]
fn a_dependency_moves_with_update_alone_and_every_report_shows_it() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    project.sync().says("Commit what is new in `skills.locks/`");
    assert!(registry.asked().iter().all(|path| !path.ends_with(".tgz")));
    let tree = project.tree();
    project.commit();
    let bill = project.ok("sbom").json();
    assert_eq!(bill["components"][1]["purl"], "pkg:npm/inner@1.0.0");
    assert_eq!(bill["components"][1]["hashes"][0]["alg"], "SHA-512");
    let needs =
        json!({ "ref": "pkg:npm/%40acme/oven@1.0.0", "dependsOn": ["pkg:npm/inner@1.0.0"] });
    assert_eq!(bill["dependencies"][0], needs);

    registry.npm_inner("1.1.0", json!({}));
    project.with_env("PATH", "").ok("sync");
    assert_eq!(registry.asked(), [""; 0]);
    project.refuses("outdated", 1).says("what it depends on: inner");
    let line = " ~ npm:inner 1.0.0 -> 1.1.0 (for npm:@acme/oven)\n";
    project.ok("diff --upstream").says(line).omits("No changes");
    project.ok("update s --dry-run").says(line);
    project.settles("update --safe").says("Held back").says(line);
    assert_eq!(project.serves("s"), "1.0.0 1.0.0");
    let mut old_entry = project.entry(".mcp.json", "s");
    project.settles("update").says(line);
    assert_eq!((project.serves("s"), project.tree()), ("1.0.0 1.1.0".to_owned(), tree));
    assert!(!old_entry.output().unwrap().status.success());
    assert_eq!(project.refuses("review --fail-on capability", 1).stdout, line);

    project.append("skills.toml", "[policy]\ndeny = ['npm:inner']\n");
    project.refuses("sync", 2).says("`policy.deny` rules out npm:inner");
    project.write("skills.toml", "").write("skills.locks/README.md", "Ours.");
    project.sync();
    assert_eq!(project.tree(), "skills.locks/README.md");
}

#[test]
fn the_server_has_its_stdio_its_process_and_its_exit_code() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    project.sync();
    let mut entry = project.entry(".mcp.json", "s");
    let mut child = entry.arg("echo").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"sent before the build\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.stdout, b"1.0.0 1.0.0 echo\nsent before the build\n");
    assert_eq!(output.status.code(), Some(7));

    // The host's signals reach it because it is the very process that the host started.
    let child = project.entry(".mcp.json", "s").arg("pid").stdout(Stdio::piped()).spawn().unwrap();
    let expected = format!("1.0.0 1.0.0 pid\n{}\n", child.id());
    assert_eq!(child.wait_with_output().unwrap().stdout, expected.as_bytes());
}

#[test]
fn an_install_script_runs_once_in_a_build_and_one_that_is_killed_leaves_nothing_whole() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    let [ran, go] = ["ran", "go"].map(|name| world.root.join(name).display().to_string());
    let script = format!("echo noise; echo ran >> {ran}; until [ -e {go} ]; do sleep 0.05; done");
    registry.npm_inner("1.1.0", json!({ "scripts": { "postinstall": script } }));
    project.sync().says("+ npm:inner 1.1.0 (for npm:@acme/oven, runs an install script)");
    assert!(!world.root.has("ran"));

    let start = || project.start_as(project.entry(".mcp.json", "s"), "exec");
    let mut killed = start();
    killed.until(|_| world.root.has("ran"));
    drop(killed);
    let both = [start(), start()];
    world.root.write("go", "");
    for server in both {
        assert_eq!(server.finish().exits(0).stdout, "1.0.0 1.1.0\n");
    }
    assert_eq!(world.root.read("ran"), "ran\nran\n");

    project.append("skills.toml", "[policy]\ndeny-capabilities = ['install-scripts']\n");
    project.refuses("sync", 2).says("rules out the install script of `npm:inner`");
}

#[test]
fn an_install_script_that_the_registry_does_not_list_never_runs() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    let touch = format!("touch {}", world.root.join("ran").display());
    registry.npm_inner("1.1.0", json!({ "scripts": { "postinstall": touch } }));
    registry.edit_npm("inner", |listing| listing["versions"]["1.1.0"]["scripts"] = json!({}));
    project.sync().omits("install script");
    assert_eq!(project.serves("s"), "1.0.0 1.1.0");
    assert!(!world.root.has("ran"));
}

#[test]
fn an_optional_package_may_fail_to_build_but_not_to_arrive() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    let scripted = |script: &str| json!({ "scripts": { "postinstall": script } });
    let publish_native = || registry.npm("native", "1.0.0", scripted("echo '' > index.js"), &[]);
    publish_native();
    registry.npm("broken", "1.0.0", scripted("exit 1"), &[("index.js", "")]);
    registry.npm("foreign", "1.0.0", json!({ "os": ["aix"] }), &[]);
    let optional = json!({ "alias": "npm:native@1", "broken": "1", "foreign": "1" });
    let code =
        "const has = (name) => { try { require(name); return true } catch { return false } };
                module.exports = ['alias', 'broken'].filter(has).join();";
    registry.npm(
        "inner",
        "1.1.0",
        json!({ "optionalDependencies": optional }),
        &[("index.js", code)],
    );
    project.sync();

    registry.answer("/npm/native/-/1.0.0.tgz", Response::new(503, ""));
    project.cannot_serve("s").says("could not reach the registry").says("native@1.0.0");
    registry.put("/npm/native/-/1.0.0.tgz", tar_gz(&[("package/index.js", "")]));
    project.cannot_serve("s").says("other bytes for a locked version");
    registry.npm("native", "1.0.0", json!({}), &[]);
    project.cannot_serve("s").says("other bytes for a locked version");
    world.home.remove(".npm");
    publish_native();
    assert_eq!(project.serves("s"), "1.0.0 alias");
}

#[test]
fn each_fault_is_named_and_none_lets_the_server_float() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    registry.set_mood(Mood::Down);
    project.ok("sync").says("`npm:@acme/oven` is not locked: could not reach the registry");
    registry.set_mood(Mood::Normal);
    project.refuses("sync --locked", 1).says("is not locked");
    project.cannot_serve("s").says("is not locked");
    project.sync();

    let own_folder = std::path::Path::new(env!("CARGO_BIN_EXE_skillpm")).parent().unwrap();
    let without_npm = project.with_env("PATH", own_folder.to_str().unwrap());
    without_npm.cannot_serve("s").says("`npm` was not found");
    registry.set_mood(Mood::Down);
    project.cannot_serve("s").says("could not reach the registry");
    let lock = project.read("skills.lock");
    project.ok("update").says("was not updated");
    assert_eq!(project.read("skills.lock"), lock);
    registry.set_mood(Mood::Normal);

    let tree = project.tree();
    let text = project.read(&tree);
    project.write(&tree, format!("\u{feff}{}", text.replace("  ", "\t").replace('\n', "\r\n")));
    project.settles("sync --locked");
    assert_eq!(project.serves("s"), "1.0.0 1.0.0");
    project.remove(&tree);
    project.cannot_serve("s").says("is missing");
    project.refuses("sync", 2).says("is missing");
    project.write(&tree, text.replace("^1", "^2"));
    project.cannot_serve("s").says("does not match its digest");
    project.refuses("lock --check", 1).says("does not match its digest");
    project.refuses("update --safe", 2);
    project.settles("update");
    assert_eq!(project.read(&tree), text);
    assert_eq!(project.files_holding(".skillpm/trash", "^2").len(), 1);
}

#[test]
fn a_new_version_whose_tree_cannot_be_had_leaves_the_old_one_locked() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    project.sync();
    registry.npm("@acme/oven", "2.0.0", json!({ "dependencies": { "gone": "1" } }), &[]);
    project.settles("update").says("was not updated");
    assert_eq!(project.serves("s"), "1.0.0 1.0.0");
}

#[test]
fn min_age_covers_all_but_an_exact_version_and_moves_nothing_back() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    registry.catch_up();
    registry.npm_inner("1.1.0", json!({}));
    registry.npm_server("@acme/oven", "1.1.0");
    project.sync();
    project.append("skills.toml", &format!("{}{MIN_AGE}", server("exact", "npx @acme/oven@1.1.0")));
    project.append("skills.toml", &server("range", "npx @acme/oven@1"));
    project.settles("update");
    assert_eq!(
        ["s", "exact", "range"].map(|name| project.serves(name)),
        ["1.1.0 1.1.0", "1.1.0 1.0.0", "1.0.0 1.0.0"]
    );
}

#[test]
fn every_runner_of_npm_packages_starts_from_the_tree() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    let lines = [
        "bunx @acme/oven --x",
        "pnpm dlx @acme/oven --x",
        "npm exec -y @acme/oven -- --x",
        "cmd /c npx -y @acme/oven --x",
        "npx --package=@acme/oven serve --x",
    ];
    for (at, line) in lines.iter().enumerate() {
        project.append("skills.toml", &server(&format!("s{at}"), line));
    }
    project.sync();
    project.ok("doctor").omits("float");
    registry.npm_inner("1.1.0", json!({}));
    for at in 0..lines.len() {
        assert_eq!(project.serves(&format!("s{at}")), "1.0.0 1.0.0 --x");
    }
    project.tree();
}

#[test]
fn an_entry_that_must_work_without_skillpm_names_the_exact_version() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    project.sync();
    let servers = project.read("skills.toml");
    for (setting, why) in [("dotenv = false", "`dotenv = false`"), ("vendor = true", "vendored")] {
        project.write("skills.toml", format!("[project]\n{setting}\n{servers}"));
        project.sync();
        let entry = json!({ "command": "npx", "args": ["-y", "@acme/oven@1.0.0"] });
        assert_eq!(project.json(".mcp.json")["mcpServers"]["s"], entry);
        project.ok("doctor").says("with dependencies that float").says(why);
    }
}

#[test]
fn branches_that_add_servers_or_move_one_tree_are_merged() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    project.sync();
    project.commit();
    for (name, inner) in [("a", "1.1.0"), ("b", "1.2.0")] {
        registry.npm_server(name, "1.0.0");
        project.git(&["checkout", "-qb", name, "main"]);
        project.append("skills.toml", &server(name, &format!("npx {name}")));
        project.sync();
        project.commit();
        registry.npm_inner(inner, json!({}));
        project.git(&["checkout", "-qb", &format!("moved-{name}"), "main"]);
        project.settles("update");
        project.commit();
    }
    project.git(&["checkout", "-q", "a"]);
    drop(project.try_git(&["merge", "b"]));
    assert!(!project.git(&["diff", "--name-only", "--diff-filter=U"]).contains("skills.locks/"));
    let servers = [("s", "npx -y @acme/oven@latest"), ("a", "npx a"), ("b", "npx b")];
    project.write("skills.toml", servers.map(|(name, line)| server(name, line)).concat());
    registry.asked();
    project.sync();
    assert_eq!(registry.asked(), [""; 0]);
    assert_eq!(["a", "b"].map(|name| project.serves(name)), ["1.0.0 1.0.0", "1.0.0 1.1.0"]);
    project.commit();

    project.git(&["checkout", "-q", "moved-a"]);
    project.try_git(&["merge", "moved-b"]).unwrap_err();
    project.sync();
    assert_eq!(project.serves("s"), "1.0.0 1.2.0");
}

#[test]
fn a_baseline_hands_out_its_tree_and_a_persons_own_stays_out_of_git() {
    let (world, registry) = (World::new(), Registry::new());
    let baseline = with_oven(&world, &registry);
    baseline.ok("lock");
    let repo = world.repo("org/base");
    for path in ["skills.toml", "skills.lock", &baseline.tree()] {
        repo.write(path, baseline.read(path));
    }
    repo.commit();
    registry.npm_inner("1.1.0", json!({}));
    let project = registry.serving(&world.empty_project("team"));
    project.write("skills.toml", "[project]\nextends = [{ github = 'org/base' }]\n");
    project.sync();
    project.settles("update");
    assert_eq!(project.serves("s"), "1.0.0 1.0.0");
    project.write(".gitignore", ".mcp.json\n").commit();

    project.write("skills.local.toml", server("mine", "npx @acme/oven@1"));
    project.sync();
    assert_eq!(project.files("skills.local.locks").len(), 1);
    assert!(!project.git(&["status", "--porcelain"]).contains("lock"));
    assert_eq!(project.serves("mine"), "1.0.0 1.1.0");
}

#[test]
fn an_older_lock_gets_its_trees_only_from_an_upgrade() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    registry.npm_server("@acme/oven", "2.0.0");
    registry.npm_server("other", "1.0.0");
    project.append("skills.toml", &server("other", "bunx other"));
    let lock = "version = 1\n\n[[package]]\nname = \"npm:@acme/oven\"\nversion = \"1.0.0\"\n";
    project.write("skills.lock", lock);
    project.settles("sync --locked").says("too old to hold what its packages depend on");
    project.sync();
    assert_eq!(project.read("skills.lock"), lock);
    assert_eq!(project.json(".mcp.json")["mcpServers"]["s"]["args"][1], "@acme/oven@1.0.0");
    project.ok("lock").says("format 3");
    project.sync();
    assert_eq!(["s", "other"].map(|name| project.serves(name)), ["1.0.0 1.0.0"; 2]);
}

#[test]
fn a_package_that_the_policy_does_not_admit_is_not_asked_about() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_oven(&world, &registry);
    project.append("skills.toml", "[policy]\nallow = ['github.com/acme/*']\n");
    project.refuses("sync", 2).says("`policy.allow` does not admit");
    assert_eq!(registry.asked(), [""; 0]);
}
