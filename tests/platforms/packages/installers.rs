//! `install.sh` and `install.ps1`, against a server on loopback.

use super::{dist, does_the_main_job, fresh_clone, quoted, releases, run, with_installed};
use crate::support::World;
use crate::support::site::{Site, sha256, tar_gz};
use crate::{ROOT, VERSION, tool};

/// Replaces each archive's checksum with that of other bytes.
fn spoil(site: &Site) {
    for name in dist().files("").into_keys().filter(|name| name.ends_with(".sha256")) {
        site.put(&format!("/v{VERSION}/{name}"), format!("{}  x\n", sha256("other")));
    }
}

#[test]
fn the_shell_script_installs_its_own_release_when_piped() {
    let (world, site) = (World::new(), releases());
    let project = fresh_clone(&world);
    let script = site.put("/install.sh", dist().read("install.sh"));
    let line = format!("sh -c 'curl -fsS {script} | sh -s -- --base-url {}/'", site.url);
    run(&project, &line).exits(0).says("/.local/bin:$PATH");
    let project = with_installed(&project, &world.home.dir(".local/bin"));
    does_the_main_job(&project).omits("warning");

    // It also replaces a skillpm that is running.
    let mut serving = project.command("serve").stdin(std::process::Stdio::piped()).spawn().unwrap();
    run(&project, &line).exits(0).omits("PATH");
    serving.wait().unwrap();
    assert_eq!(Vec::from_iter(world.home.files(".local/bin").into_keys()), ["skillpm"]);

    // A folder can stand for the server, and an older skillpm may hide the new one.
    world.root.link(&format!("releases/v{VERSION}"), &dist().path);
    world.home.write(".local/bin/skillpm", "#!/bin/sh\n");
    let (script, releases) = (dist().join("install.sh"), world.root.join("releases"));
    let line = format!("sh {} --base-url {} --dir '~'", quoted(script), quoted(releases));
    run(&project, &line).exits(0).says("But the skillpm on your PATH is");
    assert!(world.home.has("skillpm"));
}

#[test]
fn the_shell_script_installs_nothing_that_is_wrong() {
    let (world, site) = (World::new(), releases());
    let project = world.empty_project("here");
    project.write("my bin/skillpm", "old");
    let refuses = |arguments: &str, why: &str| {
        let script = format!("{ROOT}/install.sh");
        project.started_by(&["sh", &script, "--dir", "my bin"]).refuses(arguments, 2).says(why);
    };
    let from_site = format!("--base-url={} --version", site.url);
    refuses(&format!("--version {VERSION}"), "--base-url");
    refuses(&from_site, "--version needs a value");
    refuses(&format!("{from_site} ../1"), "name a release");
    refuses(&format!("{from_site} 9.9.9"), "could not download");
    refuses("--force", "unknown argument");
    for (name, bytes) in dist().files("") {
        site.put(&format!("/v9.9.9/{name}"), bytes);
    }
    refuses(&format!("{from_site} 9.9.9"), &format!("holds skillpm {VERSION}"));
    spoil(&site);
    refuses(&format!("{from_site} v{VERSION}"), "does not match its checksum");
}

/// It never starts the program, so any bytes can stand for one.
#[test]
fn the_powershell_script_installs_and_replaces_only_what_has_the_right_checksum() {
    let (world, site) = (World::new(), Site::new());
    let project = world.empty_project("here").with_env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    let project = project.with_env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    let name = "skillpm-x86_64-pc-windows-gnu";
    let publish = |program: &str, summed: &str| {
        let archive = |program| tar_gz(&[(format!("{name}/bin/skillpm.exe"), program)]);
        site.put(&format!("/v{VERSION}/{name}.tar.gz"), archive(program));
        let sum = format!("{}  {name}.tar.gz\n", sha256(archive(summed)));
        site.put(&format!("/v{VERSION}/{name}.tar.gz.sha256"), sum);
    };
    let pwsh = tool("powershell/bin/pwsh");
    let script = dist().join("install.ps1");
    let project = project.started_by(&[pwsh.to_str().unwrap(), "-NoProfile", "-File"]);
    let arguments = format!("{} -BaseUrl {} -Dir 'my [bin]'", quoted(script), site.url);

    project.refuses(&arguments, 1).says("Could not download");
    for program in ["first", "second"] {
        publish(program, program);
        project.ok(&arguments).says("Installed skillpm");
        assert_eq!(project.files("my [bin]"), [("skillpm.exe".to_owned(), program.into())].into());
    }
    publish("third", "second");
    project.refuses(&arguments, 1).says("checksum");
    publish("third", "third");
    project.refuses(&format!("{arguments} -Force"), 1).says("Force");

    let url = site.put("/install.ps1", dist().read("install.ps1"));
    let piped = format!("$Version = 'mine'; irm {url} | iex; \"still $Version\"");
    let shell = project.started_by(&[pwsh.to_str().unwrap(), "-NoProfile", "-Command", &piped]);
    shell.with_env("SKILLPM_BASE_URL", &site.url).ok("").says("still mine");
    assert_eq!(world.home.read(".local/bin/skillpm.exe"), "third");
}
