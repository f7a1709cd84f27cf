//! Runs that are killed, race each other or an agent, or meet a damaged cache or a failing server.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::faults::{lived_in, publish};
use crate::support::server::{Mood, git_backend};
use crate::support::site::sha256;
use crate::support::{Project, Repo, Running, Server, World};

const BOTH: &str = "mail = '*'\ntone = '*'\n";

type Damage = fn(&mut Vec<u8>);
/// Tells that a request has come, and is told when to answer it.
type Hold = (Sender<()>, Receiver<()>);

/// A way to the world's repositories that can hold a request up, and with it a run.
struct Gate {
    server: Server,
    held: Arc<Mutex<Option<Hold>>>,
}

impl Gate {
    /// A project whose default source lies behind a gate, and that source.
    fn project(world: &World, skills: &str) -> (Self, Project, Repo) {
        let held = Arc::<Mutex<Option<Hold>>>::default();
        let (shared, root) = (held.clone(), world.root.join("repos"));
        let server = Server::new(move |request| {
            let turn = shared.lock().unwrap().take();
            if let Some((arrived, opened)) = turn {
                let _ = arrived.send(()).map(|()| opened.recv());
            }
            git_backend(&root, request)
        });
        let (gate, catalog) = (Self { server, held }, world.repo("acme/skills"));
        publish(&catalog, 1);
        let source = format!("default = {{ git = '{}/acme/skills' }}", gate.server.url);
        let project = world.project(&format!("[sources]\n{source}\n[skills]\n{skills}"));
        project.sync();
        (gate, project, catalog)
    }

    /// Runs a command, and `meanwhile` while that waits for the server.
    fn during<T>(
        &self,
        project: &Project,
        args: &str,
        meanwhile: impl FnOnce(&mut Running) -> T,
    ) -> (crate::support::Run, T) {
        let ((arrive, arrived), (open, opened)) = (mpsc::channel(), mpsc::channel());
        *self.held.lock().unwrap() = Some((arrive, opened));
        let mut running = project.start(args);
        running.until(|_| arrived.try_recv().is_ok());
        assert!(!running.has_ended(), "`{args}` asked nothing of the server");
        let result = meanwhile(&mut running);
        drop(open);
        (running.finish(), result)
    }
}

/// Moves the lock on and empties the cache, so that a `sync` fetches after it has made its plan.
fn pull_newer_lock(world: &World, project: &Project, catalog: &Repo) {
    publish(catalog, 2);
    project.remove("skills.lock");
    project.ok("lock");
    world.root.remove("cache");
}

#[cfg(debug_assertions)]
#[test]
fn a_kill_at_any_moment_leaves_everything_whole() {
    let world = World::new();
    let (project, catalog) = lived_in(&world, BOTH);
    for n in 0..100 {
        catalog.write(&format!("mail/data/{n}.dat"), n.to_string());
    }
    publish(&catalog, 2);
    let trial = crate::faults::Trial::new(&world, project, "update");
    let (mut point, mut kills, mut strides) = (1, 0, 0);
    loop {
        trial.reset();
        let run = trial.project.with_env("SKILLPM_FAULT", format!("stop:{point}")).run("update");
        if run.code == Some(0) {
            break;
        }
        let run = run.exits(137);
        let at = format!("stop:{point}\n{}", run.both());
        trial.check_whole(&at);
        trial.check_switch(&at);
        trial.check_recovery(&at);
        kills += 1;
        // The hundred files are alike, so a few kills among them will do.
        let is_among_data = run.stderr.trim_end().ends_with(".dat");
        point += if is_among_data && strides < 5 { 19 } else { 1 };
        strides += usize::from(is_among_data);
    }
    assert!(kills >= 20, "the update met only {kills} faults");
}

#[test]
fn a_kill_during_a_fetch_leaves_everything_whole() {
    let world = World::new();
    let (gate, project, catalog) = Gate::project(&world, BOTH);
    publish(&catalog, 2);
    let before = project.files("");
    let (run, ()) = gate.during(&project, "update", |running| running.child.kill().unwrap());
    assert_ne!(run.code, Some(0));
    assert!(project.files("") == before);
    project.settles("update");
    assert_eq!(project.files("skills/mail"), catalog.files("mail"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_during_a_fetch_ends_the_run_and_changes_nothing() {
    let world = World::new();
    let (gate, project, catalog) = Gate::project(&world, BOTH);
    let shell =
        |script: &str| project.program("sh").args(["-c", script]).status().unwrap().success();
    // A shell's background job ignores Ctrl-C and passes that on. A handler is not passed on.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    if shell("kill -s INT $$") {
        let _inside = runtime.enter();
        drop(tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt()).unwrap());
    }
    publish(&catalog, 2);
    let before = project.files("");
    let (run, was_sent) = gate.during(&project, "update", |running| {
        shell(&format!("kill -s INT -- -{}", running.child.id()))
    });
    assert!(was_sent && matches!(run.code, None | Some(130)), "{run:?}");
    assert!(project.files("") == before);
    project.settles("update").omits("Waiting");
    assert_eq!(project.files("skills/mail"), catalog.files("mail"));
}

#[test]
fn eight_adds_at_once_all_land() {
    let world = World::new();
    let catalog = world.repo("acme/skills");
    let names = Vec::from_iter((0..8).map(|n| format!("s{n}")));
    for name in &names {
        catalog.skill(name, &format!("mcp: {{ server_name: {name}, command: {name} }}"), "Work.");
    }
    catalog.commit();
    let project = world.empty_project("project");
    let runs =
        Vec::from_iter(names.iter().map(|it| project.start(&format!("add acme/skills {it}"))));
    runs.into_iter().for_each(|running| drop(running.finish().exits(0)));
    project.ok("sync --check");
    for name in &names {
        assert_eq!(project.files(&format!("skills/{name}")), catalog.files(name));
        assert_eq!(project.json(".mcp.json")["mcpServers"][name]["command"], **name);
    }
}

#[test]
fn four_plugins_added_at_once_all_land() {
    let world = World::new();
    let (market, names) = (world.repo("o/market"), ["a", "b", "c", "d"]);
    for name in names {
        market.bare_plugin(name, name, "").skill(&format!("{name}/skills/of-{name}"), "", "Work.");
        market.write(
            &format!("{name}/hooks/hooks.json"),
            crate::support::plugin::hooks(&format!("echo from-{name}")),
        );
    }
    market.commit();
    let project = world.project("[project]\nhosts = ['claude-code', 'codex']\n");
    let runs = names.map(|name| project.start(&format!("add --plugin o/market {name}")));
    runs.into_iter().for_each(|running| drop(running.finish().exits(0)));
    project.ok("sync --check");
    for name in names {
        assert_eq!(project.files(&format!(".claude/skills/{name}")), market.files(name));
        assert!(project.has(&format!(".agents/skills/of-{name}/SKILL.md")));
        assert_eq!(
            project.read(".codex/hooks.json").matches(&format!("hook call codex {name} ")).count(),
            1
        );
    }
}

#[test]
fn eight_runs_that_come_to_nothing_leave_no_trace() {
    let world = World::new();
    let project = world.project("[skills]\n");
    let runs = Vec::from_iter((0..8).map(|_| project.start("remove absent")));
    runs.into_iter().for_each(|running| drop(running.finish().exits(2).says("no skill `absent`")));
    assert_eq!(Vec::from_iter(project.files("").into_keys()), ["skills.toml"]);
}

#[test]
fn eight_projects_fill_one_cache_at_once() {
    let world = World::new();
    let (first, catalog) = lived_in(&world, BOTH);
    world.root.remove("cache");
    let projects = Vec::from_iter((0..8).map(|n| {
        let project = world.empty_project(&format!("p{n}"));
        project.write("skills.toml", first.read("skills.toml"));
        if n % 2 == 0 {
            project.write("skills.lock", first.read("skills.lock"));
        }
        project
    }));
    let runs = Vec::from_iter(projects.iter().map(|project| project.start("sync")));
    runs.into_iter().for_each(|running| drop(running.finish().exits(0)));
    for project in &projects {
        assert_eq!(project.files(".claude/skills/mail"), catalog.files("mail"));
        assert_eq!(project.read("skills.lock"), first.read("skills.lock"));
    }
    first.remove(".claude/skills/tone");
    first.settles("sync --offline");
}

#[test]
fn a_second_run_waits_and_says_so() {
    let world = World::new();
    let (gate, project, _) = Gate::project(&world, "tone = '*'\n");
    let (first, second) = gate.during(&project, "add mail", |_| {
        let mut second = project.start("remove tone");
        second.until(|run| run.stderr().contains("Waiting for another skillpm"));
        assert!(!second.has_ended() && project.has("skills/tone"));
        project.ok("sync --check").omits("Waiting");
        second
    });
    first.exits(0).omits("Waiting");
    second.finish().exits(0);
    assert!(project.has("skills/mail") && !project.has("skills/tone"));
    project.ok("sync --check");
}

#[test]
fn what_an_agent_writes_to_its_config_meanwhile_stays() {
    let world = World::new();
    let (gate, project, catalog) = Gate::project(&world, BOTH);
    pull_newer_lock(&world, &project, &catalog);
    let settings = ".claude/settings.local.json";
    let (run, _) = gate.during(&project, "sync", |_| {
        let mut rewritten = project.json(settings);
        rewritten["permissions"] = json!({ "allow": ["Read"] });
        project.write(settings, rewritten.to_string()).replace(".mcp.json", "mail-v1", "my-own");
    });
    run.exits(0).says("`.mcp.json` has a server `mail` of your own");
    assert_eq!(project.json(settings)["permissions"]["allow"][0], "Read");
    assert_eq!(project.json(settings)["mcpServers"]["mail"]["command"], "mail-v2");
    assert_eq!(project.json(".mcp.json")["mcpServers"]["mail"]["command"], "my-own");
}

#[test]
fn what_is_saved_in_a_skill_meanwhile_is_kept() {
    let world = World::new();
    let (gate, project, catalog) = Gate::project(&world, BOTH);
    pull_newer_lock(&world, &project, &catalog);
    let (run, _) = gate.during(&project, "sync", |_| {
        project.append("skills/tone/SKILL.md", "Late edit.").write("skills/mail/.env", "KEY=late");
    });
    run.exits(0).says(".skillpm/trash/");
    assert_eq!(project.files_holding(".skillpm/trash", "Late edit.").len(), 1);
    assert_eq!(project.read("skills/mail/.env"), "KEY=late");
}

#[test]
fn a_manifest_or_lock_that_is_saved_meanwhile_is_not_overwritten() {
    let world = World::new();
    let (gate, project, _) = Gate::project(&world, "tone = '*'\n");
    for file in ["skills.toml", "skills.lock"] {
        let saved = project.read(file) + "# A late thought.\n";
        let (run, _) = gate.during(&project, "add mail", |_| project.write(file, &saved));
        run.exits(2).says(&format!("{file} changed while skillpm was working"));
        assert!(project.read(file) == saved && !project.has("skills/mail"));
    }
}

#[test]
fn a_damaged_cache_is_fetched_again() {
    let world = World::new();
    let (project, catalog) = lived_in(&world, "tone = '*'\n");
    let (cache, lock) = (world.root.dir("cache"), project.read("skills.lock"));
    let sound = cache.files("");
    let damages: [(&str, Damage); 5] = [
        ("a mode", |bytes| {
            let at = bytes.windows(6).position(|word| word == b"false]").unwrap_or(40);
            bytes[at..at + 5].copy_from_slice(b"true ");
        }),
        ("emptied", Vec::clear),
        ("cut short", |bytes| bytes.truncate(bytes.len() / 2)),
        ("one byte", |bytes| bytes[40] ^= 0xff),
        ("all but the ends", |bytes| (12..bytes.len() - 40).for_each(|at| bytes[at] ^= 0x55)),
    ];
    for (how, damage) in damages {
        for (ending, command) in [(".pack", "sync --locked"), (".pack", "sync"), (".idx", "sync")] {
            world.root.remove("cache");
            assert!(sound.keys().any(|path| path.ends_with(ending)));
            for (path, mut bytes) in sound.clone() {
                if path.ends_with(ending) || path.starts_with("skills-") {
                    damage(&mut bytes);
                }
                cache.write(&path, bytes);
            }
            project.remove(".claude/skills/tone");
            if command == "sync" {
                project.remove("skills.lock");
            }
            let run = project.run(command);
            assert_eq!(run.code, Some(0), "{ending}, {how}, `{command}`: {}", run.both());
            assert_eq!(project.files(".claude/skills/tone"), catalog.files("tone"));
            assert_eq!(project.read("skills.lock"), lock);
        }
    }
}

#[test]
fn skills_that_are_read_at_once_all_survive_damage_to_their_pack() {
    let world = World::new();
    let catalog = world.repo("acme/skills");
    for skill in 0..8 {
        catalog.skill(&format!("s{skill}"), "", "Works.");
        for file in 0..12 {
            catalog.write(&format!("s{skill}/{file}.md"), sha256(format!("{skill} {file}")));
        }
    }
    catalog.commit();
    let project = world.project("[sources]\nall = { github = 'acme/skills', include = ['*'] }\n");
    project.sync();
    let installed = project.files("skills");
    assert!(installed.contains_key("s7/11.md"));
    let cache = world.root.remove("cache/skills-v1").dir("cache");
    let sound = cache.files("");
    // Each round damages a file in every few, starting further into the packs.
    for round in 1..=5 {
        world.root.remove("cache");
        for (path, mut bytes) in sound.clone() {
            if path.ends_with(".pack") {
                (bytes.len() * round / 8..bytes.len() - 20)
                    .step_by(400)
                    .for_each(|at| bytes[at] ^= 1);
            }
            cache.write(&path, bytes);
        }
        project.remove("skills");
        let packs = cache.files("git-v1");
        project.refuses("sync --offline", 2).says("the cache's copy cannot be read");
        assert!(cache.files("git-v1") == packs, "round {round} threw packs away offline");
        world.server.take_log();
        project.ok("sync --locked");
        assert!(!world.server.take_log().is_empty(), "round {round} met no damage");
        assert_eq!(project.files("skills"), installed);
    }
}

#[cfg(unix)]
#[test]
fn more_packs_are_read_than_the_shell_allows_open_files() {
    let world = World::new();
    let mut manifest = String::from("[skills]\n");
    for n in 0..24 {
        world.repo(&format!("o/r{n}")).skill(&format!("s{n}"), "", "").commit();
        manifest += &format!("s{n}.github = 'o/r{n}'\n");
    }
    let project = world.project(&manifest);
    project.ok("lock");
    world.root.remove("cache/skills-v1");
    let limited = ["sh", "-c", "ulimit -Sn 24; exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_skillpm")];
    project.started_by(&limited).ok("sync --offline");
    assert!(project.has("skills/s23/SKILL.md"));
}

#[test]
fn a_damaged_cache_is_never_installed_from() {
    let world = World::new();
    let (project, _) = lived_in(&world, "tone = '*'\n");
    let cache = world.root.remove("cache/git-v1").dir("cache/skills-v1");
    for (path, mut bytes) in cache.files("") {
        let at = bytes.windows(4).position(|word| word == b"kind").unwrap();
        bytes[at..at + 4].copy_from_slice(b"rude");
        cache.write(&path, bytes);
    }
    project.remove(".claude/skills/tone");
    project.refuses("sync --offline", 2).says("`tone`").says("--offline");
}

#[test]
fn a_failing_server_changes_nothing_and_spoils_nothing() {
    let world = World::new();
    let (project, catalog) = lived_in(&world, BOTH);
    pull_newer_lock(&world, &project, &catalog);
    let impatient = project.with_env("SKILLPM_STALL_TIMEOUT", "1");
    for mood in [Mood::Down, Mood::Cutting, Mood::Rubbish, Mood::Stalled] {
        world.server.set_mood(mood);
        let project = if mood == Mood::Stalled { &impatient } else { &project };
        for command in ["sync", "outdated", "add acme/skills tone --as other"] {
            let run = project.refuses(command, 2).omits("\x1b").omits("gone").omits("up to date");
            assert!(mood != Mood::Stalled || run.both().contains("stalled"), "{}", run.both());
        }
    }
    world.server.set_mood(Mood::Normal);
    project.settles("sync --locked");
    assert_eq!(project.files(".claude/skills/tone"), catalog.files("tone"));
}

#[cfg(unix)]
mod read_only {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    use super::*;
    use crate::support::Run;

    /// Runs a command that may read the project but not write in it. No mode stops root, so root
    /// runs it as nobody.
    fn run(world: &World, project: &Project, args: &str) -> Run {
        let chmod = |mode, path| {
            assert!(
                project.program("chmod").args(["-R", mode]).arg(path).status().unwrap().success()
            );
        };
        let (built, program) = (env!("CARGO_BIN_EXE_skillpm"), world.home.join("skillpm"));
        let mut command = project.command(args);
        if project.path.metadata().unwrap().uid() == 0 {
            // By another process, or a child that some test starts would hold the copy open.
            assert!(project.program("cp").arg(built).arg(&program).status().unwrap().success());
            chmod("a+rwX", &world.root.path);
            command = project.program(&program);
            command.args(args.split(' ')).uid(65534).gid(65534);
        }
        chmod("a-w", &project.path);
        let before = project.times();
        let run = project.start_as(command, args).finish();
        assert!(project.times() == before, "`{args}` wrote something");
        chmod("u+w", &project.path);
        run
    }

    #[test]
    fn a_project_that_needs_nothing_syncs() {
        let world = World::new();
        let (project, _) = lived_in(&world, BOTH);
        run(&world, &project, "sync").exits(0);
        project.remove(".skillpm");
        run(&world, &project, "sync --locked").exits(0).omits("warning");
    }

    #[test]
    fn a_project_that_needs_a_change_names_the_cause() {
        let world = World::new();
        let (project, _) = lived_in(&world, BOTH);
        project.remove(".claude/skills/tone");
        run(&world, &project, "sync --check").exits(1).says("tone");
        run(&world, &project, "sync").exits(2).says("`.claude/skills` is read-only");
        project.remove(".skillpm");
        run(&world, &project, "remove tone").exits(2).says("is read-only");
    }
}
