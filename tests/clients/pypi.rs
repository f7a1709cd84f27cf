//! Skills in Python wheels.

use crate::registry::Registry;
use crate::support::server::{Mood, Response};
use crate::support::site::Site;
use crate::support::{World, skill};
use crate::{preferring, set_up, tool};

fn publish(registry: &Registry, stem: &str) -> String {
    let text = skill("guide", "", &format!("In {stem}."));
    registry.wheel(stem, "Requires-Python: >=3.99", &[("kit/.agents/skills/guide/SKILL.md", &text)])
}

#[test]
fn a_wheel_is_added_updated_and_restored_whatever_the_python() {
    let (world, registry) = (World::new(), Registry::new());
    let digest = publish(&registry, "kit-1.0-py2.py3-none-any");
    let project = registry.serving(&world.empty_project("project"));
    project.settles("add 'pypi:kit>=1,<2' --all");
    let locked = project.locked("guide");
    let pin = [&locked["pypi"], &locked["version"], &locked["file"], &locked["digest"]];
    assert_eq!(pin, ["kit", "1.0", "kit-1.0-py2.py3-none-any.whl", &digest]);
    assert!(!project.read("skills.lock").contains("127.0.0.1"));

    publish(&registry, "kit-1.1-py3-none-any");
    publish(&registry, "kit-2.0-py3-none-any");
    let clone = registry.serving(&world.clone_of(&project, "clone"));
    preferring(&clone, &tool("old-python/bin")).settles("sync --locked");
    assert_eq!(clone.files("skills"), project.files("skills"));
    let row = project.refuses("outdated --json", 1).row("guide");
    assert_eq!([&row["locked"], &row["in_range"], &row["newest"]], ["1.0", "1.1", "2.0"]);
    project.run("diff --upstream").says("+In kit-1.1");
    project.settles("update").says("1.0 -> 1.1");

    registry.set_mood(Mood::Down);
    project.refuses("outdated", 2).says("could not reach the package index");
    project.remove("skills");
    project.with_env("PATH", "").settles("sync --offline");
    assert!(project.read("skills/guide/SKILL.md").contains("In kit-1.1"));
}

#[test]
fn among_platform_wheels_every_machine_picks_the_same() {
    let (world, registry) = (World::new(), Registry::new());
    let linux = "kit-2.0-cp39-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64";
    let windows = "win-1.0-cp311-cp311-win_amd64";
    for stem in ["kit-0.1-py3-none-any", "kit-2.0-cp39-abi3-macosx_11_0_arm64", linux, windows] {
        publish(&registry, stem);
    }
    for (name, stem) in [("kit", linux), ("win", windows)] {
        let project = registry.serving(&world.empty_project(name));
        project.ok(&format!("add pypi:{name}"));
        assert_eq!(project.locked("guide")["file"], format!("{stem}.whl"));
        registry.serving(&world.clone_of(&project, &format!("{name}-clone"))).ok("sync --locked");
    }
}

#[test]
fn neither_a_source_distribution_nor_the_projects_pip_py_is_run() {
    let (world, registry) = (World::new(), Registry::new());
    let witness = world.root.join("ran");
    registry.sdist("source", &witness);
    publish(&registry, "kit-1.0-py3-none-any");
    let project = registry.serving(&world.project("")).with_env("PYTHONPATH", ".");
    let project = project.with_env("SKILLPM_CACHE_DIR", project.join(".cache").to_str().unwrap());
    project.write("pip.py", format!("open({witness:?}, 'w').close()\n"));
    project.run("add pypi:source").exits(2).says("a source distribution is never used");
    project.run("add pypi:kit --version ^1").exits(2).says("not a range that pip reads");
    project.settles("add pypi:kit");
    assert!(!witness.exists());

    project.program("python3").args(["-m", "pip"]).output().unwrap();
    assert!(witness.exists(), "the trap works when pip is run in the project");
}

#[test]
fn min_age_needs_a_pip_that_knows_dates_or_an_exact_version() {
    let (world, registry) = (World::new(), Registry::new());
    publish(&registry, "kit-1.0-py3-none-any");
    registry.catch_up();
    publish(&registry, "kit-1.1-py3-none-any");
    let project = registry.serving(&world.project("[policy]\nmin-age = '3d'\n"));
    let old = preferring(&project, &tool("old-python/bin"));
    old.refuses("add pypi:kit", 2).says("pip 26 or later");
    project.settles("add pypi:kit").says("guide 1.0");
    old.settles("add pypi:kit==1.1").says("1.0 -> 1.1");
    old.ok("outdated");
}

#[test]
fn two_skills_of_one_name_are_told_apart_by_their_folders() {
    let (world, registry) = (World::new(), Registry::new());
    let [full, stub] = ["kit/.agents/skills/guide", "kit/.agents/stub/guide"];
    let files = [full, stub].map(|at| (format!("{at}/SKILL.md"), skill("guide", "", at)));
    registry.wheel("kit-1.0-py3-none-any", "", &files.each_ref().map(|(a, b)| (&**a, &**b)));
    let project = registry.serving(&world.project(""));
    project.refuses("add pypi:kit --all", 2).says(full).says(stub);
    project.settles(&format!("add pypi:kit {full}"));
    assert_eq!(project.read("skills/guide/SKILL.md"), skill("guide", "", full));
}

#[test]
fn an_active_environment_without_pip_is_no_obstacle() {
    let (world, registry) = (World::new(), Registry::new());
    publish(&registry, "kit-1.0-py3-none-any");
    let project = registry.serving(&world.project(""));
    set_up(&world.root, "python3 -m venv --without-pip bare");
    preferring(&project, &world.root.join("bare/bin")).settles("add pypi:kit").says("+ guide 1.0");
}

#[test]
fn pip_gets_its_password_from_the_keyring_and_its_settings_by_a_relative_path() {
    let world = World::new();
    let registry = Registry::on(Site::guarded(|request| {
        // This is `me:secret`.
        let is_known =
            request.headers.get("authorization").is_some_and(|it| it == "Basic bWU6c2VjcmV0");
        (!is_known).then(|| Response::new(401, ""))
    }));
    publish(&registry, "kit-1.0-py3-none-any");
    let project = world.project("").with_env("PIP_CONFIG_FILE", "pip.ini");
    let index = registry.url.replace("://", "://me@");
    project.write("pip.ini", format!("[global]\nextra-index-url = {index}/simple/\n"));
    project.refuses("add pypi:kit", 2).says("401");

    let modules = world.root.dir("modules");
    modules.write("keyring.py", "def get_password(url, user):\n    return 'secret'\n");
    project.with_env("PYTHONPATH", modules.path.to_str().unwrap()).settles("add pypi:kit");
}
