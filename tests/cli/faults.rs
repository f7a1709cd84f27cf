//! Stopping or failing each command at every one of its writes, renames and deletes in turn.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::support::{Dir, Project, Repo, World};

const MANIFEST: &str = "[project]\nhosts = ['claude-code']\n\n[sources]\n\
                        default = { github = 'acme/skills' }\n\n[skills]\n";
const FOLDERS: [&str; 4] = [".claude/skills/", "copies/", ".agents/plugins/", ".agents/skills/"];
const CONFIG: &str = "{\n  \"mcpServers\": {\n    \"mine\": { \"command\": \"mine\" }\n  }\n}\n";

type Tree = BTreeMap<String, Vec<u8>>;

/// A command, with what the project is like before and after it when nothing goes wrong.
pub struct Trial {
    pub project: Project,
    pub command: &'static str,
    /// With `.skillpm`.
    start: Tree,
    before: Tree,
    after: Tree,
    /// The manifest and lock of another branch.
    branch: Tree,
    /// What a `sync` comes to from before the command and from after it: here, and on that branch.
    synced: Vec<(Option<i32>, Tree)>,
    switched: Vec<(Option<i32>, Tree)>,
    /// Each check that was made, with the fingerprints of the project and cache that it began from.
    checked: RefCell<BTreeSet<(&'static str, [u64; 2])>>,
}

/// Publishes the given version of `mail`, which has a server, and of `tone`.
pub fn publish(catalog: &Repo, version: u32) {
    let server = format!("mcp: {{ server_name: mail, command: mail-v{version} }}");
    catalog.skill("mail", &server, "Send.").skill("tone", "", "Be kind.");
    catalog.write("mail/notes.md", format!("{version}\n"));
    catalog.write("tone/notes.md", format!("{version}\n")).commit();
}

/// A synced project with a skill, a server and a `.env` of the user's, and its catalog.
pub fn lived_in(world: &World, skills: &str) -> (Project, Repo) {
    let catalog = world.repo("acme/skills");
    publish(&catalog, 1);
    let project = world.project(&format!("{MANIFEST}{skills}"));
    project.write(".mcp.json", CONFIG).skill(".claude/skills/own", "", "PRECIOUS skill");
    project.sync();
    if project.has(".claude/skills/mail") {
        project.write(".claude/skills/mail/.env", "KEY=PRECIOUS secret\n");
    }
    (project, catalog)
}

/// What git and the hosts can see.
fn visible(project: &Project) -> Tree {
    let mut files = project.files("");
    files.retain(|path, _| !path.starts_with(".skillpm/"));
    files
}

/// The installed copy that a file is part of. A `.env` is not part of any.
fn copy_of(path: &str) -> Option<&str> {
    let inside = FOLDERS.iter().find_map(|folder| path.strip_prefix(folder))?;
    let rest = inside.split_once('/').filter(|_| !path.ends_with("/.env"))?.1;
    Some(&path[..path.len() - rest.len()])
}

/// Each thing that must change all at once or not at all: a copy of a skill, or any other file.
fn units(tree: &Tree) -> BTreeMap<&str, Vec<(&String, &Vec<u8>)>> {
    let mut units = BTreeMap::<_, Vec<_>>::new();
    tree.iter()
        .for_each(|file| units.entry(copy_of(file.0).unwrap_or(file.0)).or_default().push(file));
    units
}

fn differences<'a>(a: &'a Tree, b: &'a Tree) -> BTreeSet<&'a String> {
    a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path)).collect()
}

impl Trial {
    pub fn new(world: &World, project: Project, command: &'static str) -> Self {
        let catalog = world.repo("acme/other");
        publish(&catalog, 9);
        let other = world.empty_project("branch");
        other.write("skills.toml", MANIFEST.replace("acme/skills", "acme/other") + "mail = '*'\n");
        other.ok("lock");
        let (start, before, branch) = (project.files(""), visible(&project), visible(&other));
        let (after, synced, switched, checked) = Default::default();
        let mut trial =
            Self { project, command, start, before, after, branch, synced, switched, checked };
        trial.project.settles(command);
        trial.after = visible(&trial.project);
        assert_ne!(trial.before, trial.after, "`{command}` has nothing to do");
        for state in [trial.project.files(""), trial.start.clone()] {
            trial.restore(&state);
            trial.synced.push(trial.sync());
            trial.restore(&state);
            trial.switched.push(trial.switch());
        }
        trial
    }

    fn restore(&self, state: &Tree) {
        fs::remove_dir_all(&self.project.path).unwrap();
        fs::create_dir(&self.project.path).unwrap();
        state.iter().for_each(|(path, bytes)| _ = self.project.write(path, bytes));
    }

    pub fn reset(&self) {
        self.restore(&self.start);
    }

    /// A patch that no manifest names yet may be left; the installed files show the one that counts.
    fn sync(&self) -> (Option<i32>, Tree) {
        let (run, mut tree) = (self.project.run("sync"), visible(&self.project));
        assert!(matches!(run.code, Some(0 | 1)), "{}", run.both());
        tree.retain(|path, _| !path.starts_with("patches/"));
        let state = self.project.files(".skillpm");
        let is_lasting = |path: &&String| !path.contains('/') || path.starts_with("trash/");
        assert_eq!(state.keys().find(|path| !is_lasting(path)), None, "it was not cleared");
        (run.code, tree)
    }

    fn switch(&self) -> (Option<i32>, Tree) {
        self.branch.iter().for_each(|(path, bytes)| _ = self.project.write(path, bytes));
        self.sync()
    }

    /// Nothing is half done, nothing temporary is in sight, and nothing of the user's is gone.
    pub fn check_whole(&self, at: &str) {
        let now = visible(&self.project);
        let [now, before, after] = [&now, &self.before, &self.after].map(units);
        for unit in now.keys().chain(before.keys()) {
            let found = now.get(unit);
            let is_copy = unit.ends_with('/')
                || [".codex/agents/kit-", ".agents/hooks/kit"]
                    .iter()
                    .any(|piece| unit.starts_with(piece));
            let may_be_away = found.is_none() && (is_copy || unit.ends_with("/.env"));
            let is_whole = found == before.get(unit) || found == after.get(unit);
            assert!(is_whole || may_be_away, "{at}: `{unit}` is neither old nor new");
        }
        let state = self.project.files(".skillpm");
        let is_ignored = state.get(".gitignore").is_some_and(|rule| rule == b"*\n");
        assert!(
            is_ignored || state.values().all(Vec::is_empty),
            "{at}: git sees {:?}",
            state.keys()
        );
        self.check_nothing_lost(at);
    }

    fn check_nothing_lost(&self, at: &str) {
        let texts = self.before.values().map(|bytes| str::from_utf8(bytes).unwrap());
        for line in texts.flat_map(str::lines).filter(|line| line.contains("PRECIOUS")) {
            let line = line.trim_start_matches('+');
            assert!(!self.project.files_holding("", line).is_empty(), "{at}: `{line}` is gone");
        }
    }

    /// The next `sync` ends as if the command had never begun, or had finished.
    pub fn check_recovery(&self, at: &str) {
        if self.is_new_state("recovery") {
            self.check_outcome(&self.sync(), &self.synced, at);
        }
    }

    /// So does one that comes after a switch to another lock. The project is then put back.
    pub fn check_switch(&self, at: &str) {
        if self.is_new_state("switch") {
            let state = self.project.files("");
            self.check_outcome(&self.switch(), &self.switched, &format!("switching after {at}"));
            self.restore(&state);
        }
    }

    /// Many faults leave the very same files behind, and a check of those need be made only once.
    fn is_new_state(&self, check: &'static str) -> bool {
        let cache = Dir { path: self.project.cache.clone(), home: self.project.home.clone() };
        let state = [self.project.fingerprint(), cache.fingerprint()];
        self.checked.borrow_mut().insert((check, state))
    }

    fn check_outcome(
        &self,
        outcome: &(Option<i32>, Tree),
        sound: &[(Option<i32>, Tree)],
        at: &str,
    ) {
        let off = Vec::from_iter(sound.iter().map(|it| (it.0, differences(&outcome.1, &it.1))));
        assert!(
            sound.contains(outcome),
            "{at}: the next sync gave {:?}, off by {off:?}",
            outcome.0
        );
        self.check_nothing_lost(at);
    }
}

/// The faults are compiled out of a release build, and that is all there is to test of it.
#[cfg(not(debug_assertions))]
#[test]
fn a_release_build_injects_no_faults() {
    let world = World::new();
    let (project, _) = lived_in(&world, "");
    project.with_env("SKILLPM_FAULT", "stop:1").settles("add mail").omits("injected");
}

#[cfg(debug_assertions)]
mod injected {
    use super::*;

    const BOTH: &str = "mail = '*'\ntone = '*'\n";

    impl Trial {
        /// `prepare` runs before each attempt.
        fn sweep_with(&self, prepare: impl Fn()) {
            self.sweep_kinds(&["stop", "denied", "full"], prepare);
        }

        fn sweep_kinds(&self, kinds: &[&str], prepare: impl Fn()) {
            for kind in kinds {
                let is_hit = |n: &usize| {
                    self.reset();
                    prepare();
                    self.inject(kind, *n)
                };
                let points = (1..).take_while(is_hit).count();
                assert!(points >= 10, "`{}` met only {points} faults", self.command);
            }
        }

        fn sweep(&self) {
            self.sweep_with(|| {});
        }

        /// False once the command has fewer than `n` changes to make.
        fn inject(&self, kind: &str, n: usize) -> bool {
            let run =
                self.project.with_env("SKILLPM_FAULT", format!("{kind}:{n}")).run(self.command);
            let at = format!("`{}` with {kind}:{n}\n{}", self.command, run.both());
            self.check_whole(&at);
            let now = visible(&self.project);
            match (kind, run.code) {
                ("stop", Some(137)) => self.check_switch(&at),
                (_, Some(0)) => assert_eq!(differences(&now, &self.after), [].into(), "{at}"),
                ("denied" | "full", Some(2)) => {
                    let cause =
                        if kind == "full" { "no storage space" } else { "permission denied" };
                    assert!(run.stderr.contains(cause), "{at}: the cause is not named");
                    let is_input = |path: &&String| {
                        path.starts_with("skills.") || path.starts_with("patches/")
                    };
                    let changed = differences(&now, &self.before).into_iter().find(is_input);
                    assert_eq!(changed, None, "{at}: it failed, yet changed this");
                }
                _ => panic!("{at}: it ended with {:?}", run.code),
            }
            self.check_recovery(&at);
            run.stderr.contains("injected fault")
        }
    }

    /// A project whose host takes a plugin in pieces, beside an agent and a hook of the user's.
    fn with_plugin(world: &World) -> (Project, Repo) {
        let repo = world.repo("o/kit");
        repo.kit(".").commit();
        let project =
            world.project("[project]\nhosts = ['codex']\n[plugins]\nkit = { github = 'o/kit' }\n");
        project.write(".codex/agents/own.toml", "# PRECIOUS agent\n");
        project.write(
            ".codex/hooks.json",
            "{\n  \"description\": \"PRECIOUS hooks\",\n  \"hooks\": {}\n}\n",
        );
        project.sync();
        (project, repo)
    }

    #[test]
    fn updating_a_plugin() {
        let world = World::new();
        let (project, repo) = with_plugin(&world);
        repo.append("skills/plan/SKILL.md", "More.\n").append("agents/critic.md", "More.\n");
        repo.write("hooks/hooks.json", crate::support::plugin::hooks("echo new")).commit();
        Trial::new(&world, project, "update").sweep_kinds(&["stop", "denied"], || {});
    }

    #[test]
    fn removing_a_plugin() {
        let world = World::new();
        let (project, _) = with_plugin(&world);
        Trial::new(&world, project, "remove kit").sweep_kinds(&["stop"], || {});
    }

    fn edit_tone(project: &Project, line: &str) {
        project.append(".claude/skills/tone/SKILL.md", &format!("PRECIOUS {line}\n"));
    }

    #[test]
    fn a_first_sync_into_an_empty_cache() {
        let world = World::new();
        let (project, _) = lived_in(&world, "mail = '*'\n");
        project.remove(".skillpm").remove(".claude").remove(".mcp.json");
        let trial = Trial::new(&world, project, "sync");
        // The other branch's skill stays cached, so that only the trial's own is fetched each time.
        fs::remove_dir_all(world.cache()).unwrap();
        world.empty_project("branch").ok("sync");
        let spare = world.root.files("cache/skills-v1");
        trial.sweep_with(|| {
            let cache = world.root.remove("cache").dir("cache/skills-v1");
            spare.iter().for_each(|(name, bytes)| _ = cache.write(name, bytes));
        });
    }

    #[test]
    fn a_sync_that_installs_replaces_and_removes() {
        let world = World::new();
        let (project, catalog) = lived_in(&world, BOTH);
        catalog.skill("new", "", "New.");
        publish(&catalog, 2);
        project.replace("skills.toml", "tone", "new").remove("skills.lock");
        project.ok("lock");
        Trial::new(&world, project, "sync").sweep();
    }

    #[test]
    fn an_add() {
        let world = World::new();
        let (project, _) = lived_in(&world, "");
        project.skill("handbook/mail", "mcp: { server_name: mail, command: local }", "Send.");
        Trial::new(&world, project, "add ./handbook/mail").sweep();
    }

    #[test]
    fn an_add_from_git() {
        let world = World::new();
        let (project, _) = lived_in(&world, "tone = '*'\n");
        Trial::new(&world, project, "add mail").sweep();
    }

    #[test]
    fn a_remove() {
        let world = World::new();
        let (project, _) = lived_in(&world, BOTH);
        Trial::new(&world, project, "remove mail tone").sweep();
    }

    #[test]
    fn an_update_that_rewrites_a_patch() {
        let world = World::new();
        let (project, catalog) = lived_in(&world, BOTH);
        edit_tone(&project, "edit");
        project.settles("patch tone");
        catalog.replace("tone/SKILL.md", "name: tone\n", "name: tone\nlicense: MIT\n");
        catalog.replace("tone/SKILL.md", "About tone.", "About the tone.");
        catalog.replace("mail/SKILL.md", "mail-v1", "mail-v2").commit();
        let trial = Trial::new(&world, project, "update");
        assert_ne!(trial.before["patches/tone.patch"], trial.after["patches/tone.patch"]);
        trial.sweep();
    }

    #[test]
    fn a_first_patch_of_one_of_two_copies() {
        let world = World::new();
        let (project, _) = lived_in(&world, "tone = '*'\n");
        project.replace("skills.toml", "[project]", "[project]\ndirs = ['copies']");
        project.sync();
        edit_tone(&project, "edit");
        Trial::new(&world, project, "patch tone").sweep();
    }

    #[test]
    fn a_second_patch() {
        let world = World::new();
        let (project, _) = lived_in(&world, "tone = '*'\n");
        edit_tone(&project, "edit");
        project.settles("patch tone");
        edit_tone(&project, "afterthought");
        Trial::new(&world, project, "patch tone").sweep();
    }

    #[test]
    fn a_stage_that_cannot_be_cleared_is_moved_aside() {
        let world = World::new();
        let (project, _) = lived_in(&world, "");
        project.write(".skillpm/stage/0.old/__pycache__/x.pyc", "");
        project.with_env("SKILLPM_FAULT", "denied:1").ok("sync").says("injected fault");
        assert!(!project.has(".skillpm/stage") && project.files(".skillpm/trash").len() == 1);
    }

    #[test]
    fn a_forced_sync_over_an_edit() {
        let world = World::new();
        let (project, _) = lived_in(&world, "mail = '*'\n");
        project.append(".claude/skills/mail/SKILL.md", "PRECIOUS edit\n");
        Trial::new(&world, project, "sync --force").sweep();
    }
}
