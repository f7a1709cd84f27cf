//! The wheel, with the real pip and uv.

use super::{dist, does_the_main_job, fresh_clone, quoted, run, with_installed};
use crate::support::World;

fn from_dist() -> String {
    format!("--no-index --find-links {}", quoted(&dist().path))
}

#[test]
fn pip_installs_it() {
    let world = World::new();
    let project = fresh_clone(&world);
    run(&project, "python3 -m venv ../venv").exits(0);
    run(&project, &format!("../venv/bin/pip install {} skillpm-cli", from_dist())).exits(0);
    does_the_main_job(&with_installed(&project, &world.root.dir("venv/bin"))).omits("warning");
}

#[test]
fn uvx_runs_it_and_is_told_that_hosts_need_it_installed() {
    let world = World::new();
    let project = fresh_clone(&world).with_env("UV_OFFLINE", "1");
    let start = shlex::split(&format!("uvx {} --from skillpm-cli skillpm", from_dist())).unwrap();
    let uvx = project.started_by(&Vec::from_iter(start.iter().map(String::as_str)));
    does_the_main_job(&uvx).says("for this run only").says("`uv tool install`");
    uvx.refuses("doctor", 1).says("`uv tool install`");

    run(&project, &format!("uv tool install {} skillpm-cli", from_dist())).exits(0);
    uvx.ok("sync").says("for this run only");
    let installed = with_installed(&uvx, &world.home.dir(".local/bin"));
    installed.ok("doctor").omits("PATH");
}

#[cfg(target_os = "linux")]
#[test]
fn one_program_serves_old_glibc_and_musl_since_it_needs_no_c_library() {
    let world = World::new();
    let project = fresh_clone(&world);
    for tag in ["manylinux2014", "musllinux_1_1"] {
        let platform = format!("--platform {tag}_{} --only-binary :all:", std::env::consts::ARCH);
        let install =
            format!("pip install {} {platform} --target ../{tag} skillpm-cli", from_dist());
        run(&project, &install).exits(0);
        // In this root there is nothing but the program.
        run(&project, &format!("unshare --map-root-user --root ../{tag}/bin /skillpm --version"))
            .exits(0)
            .says(crate::VERSION);
    }
}
