//! Skills in installed R packages.

use crate::set_up;
use crate::support::{World, skill};

/// Installs a package that leaves a trace when it is loaded.
pub fn install(world: &World, version: &str, body: &str) {
    let about = "Title: Kit\nDescription: A kit.\nLicense: MIT\nAuthor: Test\nMaintainer: Test <test@example.com>";
    let source = world.root.dir("kit");
    source
        .write("DESCRIPTION", format!("Package: kit\nVersion: {version}\n{about}\n"))
        .write("NAMESPACE", "");
    source.write(
        "R/load.R",
        format!(".onLoad <- function(...) file.create({:?})\n", world.root.join("ran")),
    );
    source.write("inst/skills/guide/SKILL.md", skill("guide", "", body));
    source.write("inst/skills/guide/go", "#!/bin/sh\n");
    let library = world.root.dir("library").path;
    world.home.write(".Renviron", format!("R_LIBS_USER={}\n", library.display()));
    set_up(&world.root, "R CMD INSTALL --no-test-load --no-byte-compile --no-docs -l library kit");
}

#[test]
fn skills_come_from_the_installed_package_which_is_never_loaded() {
    let world = World::new();
    install(&world, "1.2-3", "Old.");
    let project = world.project("");
    project.write(".Rprofile", format!("file.create({:?})\n", world.root.join("ran")));
    project.refuses("add r:absent", 2).says("install.packages(\"absent\")");
    project.refuses("add r:kit --version '>= 2'", 2).says("1.2-3, does not fit");
    project.settles("add r:kit --all --version '>= 1.2'").says("guide 1.2-3");
    assert_eq!(project.files("skills/guide"), world.root.files("kit/inst/skills/guide"));
    assert_ne!(project.mode("skills/guide/go") & 0o100, 0);
    assert!(project.locked("guide")["digest"].is_string());
    assert!(!project.read("skills.lock").contains("library"));

    install(&world, "1.3", "Old.");
    world.clone_of(&project, "same").settles("sync --locked");
    project.ok("outdated");

    install(&world, "1.4", "New.");
    world.clone_of(&project, "other").refuses("sync", 2).says("install kit 1.2-3");
    project.remove("skills");
    project.with_env("PATH", "").settles("sync --offline");
    project.refuses("outdated", 1).says("1.4");
    project.run("diff --upstream").says("+New.");
    project.settles("update").says("1.2-3 -> 1.4");
    assert!(!world.root.has("ran"));
}
