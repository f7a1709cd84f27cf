//! Skills in crates.

use std::path::Path;

use serde_json::json;

use crate::preferring;
use crate::support::site::{Site, sha256, tar_gz};
use crate::support::{Project, World, skill};

/// Publishes these versions of `kit`. The second needs a Rust that does not exist.
pub fn publish(world: &World, site: &Site, versions: &[&str]) {
    let entry = |(version, rust): (&&str, &str)| {
        let manifest =
            format!("[package]\nname = 'kit'\nversion = '{version}'\nrust-version = '{rust}'\n");
        let files = [
            ("Cargo.toml", manifest),
            ("src/lib.rs", String::new()),
            ("skills/guide/SKILL.md", skill("guide", "", &format!("For {version}."))),
            ("tests/fixtures/sample/SKILL.md", skill("sample", "", "")),
        ];
        let archive = tar_gz(&files.map(|(path, text)| (format!("kit-{version}/{path}"), text)));
        site.put(&format!("/crates/kit/{version}/download"), &*archive);
        let sum = sha256(archive);
        let entry = json!({ "name": "kit", "vers": version, "deps": [], "cksum": sum, "features": {}, "rust_version": rust });
        format!("{entry}\n")
    };
    site.put(
        "/index/3/k/kit",
        String::from_iter(versions.iter().zip(["1.60", "1.999"]).map(entry)),
    );
    site.put("/index/config.json", json!({ "dl": format!("{}/crates", site.url) }).to_string());
    let mirror = format!("[source.mirror]\nregistry = 'sparse+{}/index/'\n", site.url);
    world.home.write(
        ".cargo/config.toml",
        format!("[source.crates-io]\nreplace-with = 'mirror'\n{mirror}"),
    );
}

/// The `cargo` on PATH may be rustup's, which finds no toolchain in a test's home.
pub fn with_cargo(project: &Project) -> Project {
    preferring(project, Path::new(env!("CARGO")).parent().unwrap())
}

#[test]
fn a_crate_is_added_updated_and_restored() {
    let (world, site) = (World::new(), Site::new());
    publish(&world, &site, &["1.0.0"]);
    let project = with_cargo(&world.project(""));
    project.refuses("add crate:kit@^1", 2).says("an exact version or none");
    project.refuses("add crate:absent", 2).says("no such crate");
    project.settles("add crate:kit --all").says("guide 1.0.0").says("passed over");
    assert!(project.locked("guide")["digest"].is_string());
    assert!(!project.read("skills.lock").contains("127.0.0.1"));

    publish(&world, &site, &["1.0.0", "1.1.0"]);
    world.home.remove(".cargo/registry");
    let clone = with_cargo(&world.clone_of(&project, "clone"));
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills"), project.files("skills"));
    project.refuses("outdated", 1).says("1.1.0");
    project.run("diff --upstream").says("+For 1.1.0.");
    project.settles("update").says("1.0.0 -> 1.1.0");
    project.remove("skills");
    project.with_env("PATH", "").settles("sync --offline");

    let careful = with_cargo(&world.empty_project("careful"));
    careful.write("skills.toml", "[policy]\nmin-age = '3d'\n");
    careful.refuses("add crate:kit", 2).says("`min-age` cannot be enforced");
    careful.settles("add crate:kit@1.0.0");
    careful.ok("outdated");
}

#[test]
fn the_projects_rustc_wrapper_is_not_run_even_with_the_cache_inside_it() {
    let (world, site) = (World::new(), Site::new());
    publish(&world, &site, &["1.0.0"]);
    let project = with_cargo(&world.project(""));
    let wrapper = format!("#!/bin/sh\ntouch {}\nexec \"$@\"\n", world.root.join("ran").display());
    project.write("wrap.sh", wrapper).set_mode("wrap.sh", 0o755);
    project.write(".cargo/config.toml", "[build]\nrustc-wrapper = './wrap.sh'\n");
    project
        .with_env("SKILLPM_CACHE_DIR", project.join(".cache").to_str().unwrap())
        .settles("add crate:kit");
    assert!(!world.root.has("ran"));

    project.program("cargo").args(["info", "--registry=crates-io", "kit"]).output().unwrap();
    assert!(world.root.has("ran"), "the trap works when cargo is run in the project");
}
