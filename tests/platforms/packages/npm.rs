//! The npm packages, published to a real registry on loopback.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::ExitStatusExt;

use serde_json::json;

use super::{dist, does_the_main_job, fresh_clone, quoted, run, with_installed};
use crate::support::{Project, Running, World};
use crate::tool;

/// A clone whose npm uses a Verdaccio that has the packages, and knows of no other registry.
fn with_registry(world: &World) -> (Project, Running) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let config = json!({
        "storage": "packages",
        "max_body_size": "100mb",
        "middlewares": { "audit": { "enabled": false } },
        "packages": { "**": { "access": "$all", "publish": "$all" } },
    });
    let folder = world.empty_project("registry");
    folder.write("config.yaml", config.to_string());
    let verdaccio = tool("node_modules/.bin/verdaccio");
    let mut registry = folder
        .started_by(&[verdaccio.to_str().unwrap()])
        .start(&format!("--config config.yaml --listen {address}"));
    registry.until(|_| TcpStream::connect(address).is_ok());

    world.home.write(".npmrc", format!("//{address}/:_authToken=anyone\naudit=false\n"));
    let project = fresh_clone(world).with_env("npm_config_registry", format!("http://{address}/"));
    for name in dist().files("").into_keys().filter(|name| name.ends_with(".tgz")) {
        run(&project, &format!("npm publish {}", quoted(dist().join(&name)))).exits(0);
    }
    (project, registry)
}

#[test]
fn npx_runs_it_and_is_told_that_hosts_need_it_installed() {
    let world = World::new();
    let (project, _registry) = with_registry(&world);
    let npx = project.started_by(&["npx", "--yes", "--ignore-scripts", "skillpm-cli"]);
    does_the_main_job(&npx).says("for this run only").says("`npm install --global`");
    npx.refuses("doctor", 1).says("`npm install --global`");

    run(&project, "npm install --prefix ../bare --omit optional skillpm-cli").exits(0);
    run(&project, "../bare/node_modules/.bin/skillpm sync").exits(2).says("optional dependencies");
}

#[test]
fn the_launcher_passes_on_arguments_streams_signals_and_the_exit_code() {
    let world = World::new();
    let (project, _registry) = with_registry(&world);
    run(&project, "npm install --global --prefix ../global skillpm-cli").exits(0);
    let project = with_installed(&project, &world.root.dir("global/bin"));
    does_the_main_job(&project).omits("warning");

    let words = project.ok(r#"exec -- printf '[%s]' 'a b' '' '$HOME' '"é' --version"#);
    assert_eq!(words.stdout, r#"[a b][][$HOME]["é][--version]"#);
    let line = r#"sh -c 'echo in | skillpm exec -- sh -c "cat; echo err >&2; exit 7"'"#;
    let piped = run(&project, line).exits(7);
    assert_eq!((&*piped.stdout, &*piped.stderr), ("in\n", "err\n"));

    let signalled = |script: &str, signal: &str| {
        let mut running = project.start(&format!("exec -- sh -c '{script}'"));
        running.until(|it| it.stderr().contains("ready"));
        run(&project, &format!("kill -s {signal} {}", running.child.id())).exits(0);
        running.until(|_| false);
        running.child.wait().unwrap()
    };
    for (signal, number) in [("HUP", 1), ("INT", 2), ("TERM", 15)] {
        let catches =
            format!("trap \"exit 9\" {signal}; echo ready >&2; while sleep 0.1; do :; done");
        assert_eq!(signalled(&catches, signal).code(), Some(9), "{signal}");
        assert_eq!(signalled("echo ready >&2; exec sleep 60", signal).signal(), Some(number));
    }
}
