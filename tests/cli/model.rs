//! Random but seeded days in the life of a project: commands, crashes, hand edits, personal
//! choices, branches, merges, worktrees and upstream changes. Nothing that the user wrote is ever gone,
//! `sync` always converges, and a fresh clone ends with the same files.

use std::collections::BTreeSet;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::support::plugin::hooks;
use crate::support::{Project, Repo, Run, World};

/// The last is a plugin, with one skill of its own name.
const SKILLS: [&str; 4] = ["ant", "bee", "cod", "dog"];
/// Where the plugin's whole copy has that skill.
const IN_PLUGIN: &str = ".agents/plugins/dog/skills";
const FOLDERS: [&str; 2] = ["skills", "copies"];
const MANIFEST: &str = "[project]\ndirs = []\n\nvendor = false\n\nhosts = ['opensquad']\n\n[sources]\n\
                        default = { github = 'acme/skills' }\n\n[skills]\nant = '*'\nbee = '*'\n\
                        elk = { groups = ['rare'] }\n\n[plugins]\ndog = '*'\n";
/// The hosts that come and go, for the team or for one person.
const HOSTS: [&str; 3] = ["codex", "gemini-cli", "opencode"];
/// The files in which the user has settings of their own beside skillpm's entries.
const CONFIGS: [&str; 4] =
    [".mcp.json", ".codex/hooks.json", ".gemini/settings.json", "opencode.json"];

/// Where the catalog has a skill.
fn upstream(skill: &str) -> &str {
    if skill == "dog" { "dog/skills/dog" } else { skill }
}

struct Life<'a> {
    world: &'a World,
    project: Project,
    catalog: Repo,
    random: TestRng,
    /// What has happened so far, for the message of a failure.
    story: Vec<String>,
    /// Marks that have been in a patch. A copy that holds one is skillpm's to replace.
    patched: BTreeSet<String>,
}

/// Each thing that the user writes holds a mark of its own.
fn marks(project: &Project, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let mut marks = BTreeSet::new();
    for (_, bytes) in project.files("").into_iter().filter(|(path, _)| is_wanted(path)) {
        let text = String::from_utf8_lossy(&bytes);
        marks.extend(text.match_indices("MINE").map(|(at, _)| text[at..at + 8].to_owned()));
    }
    marks
}

fn toggle_host(project: &Project, file: &str, host: &str) {
    let text = if project.has(file) { project.read(file) } else { String::new() };
    let item = format!("'{host}', ");
    project.write(
        file,
        match (text.contains(&item), text.contains("hosts = [")) {
            (true, _) => text.replace(&item, ""),
            (_, true) => text.replace("hosts = [", &format!("hosts = [{item}")),
            _ => format!("{text}\n[project]\nhosts = [{item}]\n"),
        },
    );
}

impl<'a> Life<'a> {
    fn new(world: &'a World, seed: u8) -> Self {
        let catalog = world.repo("acme/skills");
        for name in SKILLS {
            catalog.skill(
                upstream(name),
                &format!("mcp: {{ server_name: {name}, command: run }}"),
                "A\nB\nC",
            );
            catalog.write(&format!("{}/notes.md", upstream(name)), "Notes.\n");
        }
        catalog.bare_plugin("dog", "dog", "").write("dog/hooks/hooks.json", hooks("bark"));
        catalog.write("dog/agents/guard.md", "Guards.\n").skill("elk", "", "Rare.").skill(
            "fox",
            "",
            "Personal.",
        );
        catalog.commit();
        let project = world.project(MANIFEST);
        project.sync();
        project.commit();
        project.git(&["branch", "other"]);
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let story = vec![format!("seed {seed}")];
        Self { world, project, catalog, random, story, patched: BTreeSet::new() }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    #[track_caller]
    fn check(&self, holds: bool, what: impl AsRef<str>) {
        assert!(holds, "{}\n\nafter:\n{}", what.as_ref(), self.story.join("\n"));
    }

    fn run(&mut self, project: &Project, args: &str) -> Run {
        let is_copy = |path: &str| {
            FOLDERS
                .iter()
                .chain(&[IN_PLUGIN])
                .any(|folder| path.starts_with(folder) && path.contains('/'))
        };
        // A `.env` goes to the trash with its skill, and edits do when that is asked for.
        let stays_in_sight =
            |path: &str| !path.starts_with(".skillpm/") && !path.ends_with("/.env");
        let in_patches = marks(project, |path| path.starts_with("patches/"));
        let is_spare = |path: &str| {
            path.starts_with(".skillpm/drafts") || path.starts_with(".skillpm/patches")
        };
        let before = marks(project, |path| !is_spare(path));
        let in_sight = marks(project, |path| {
            stays_in_sight(path) && (is_copy(path) || CONFIGS.contains(&path))
        });

        let run = project.run(args);
        self.story.push(format!("$ {args} -> {:?}\n{}", run.code, run.both()));
        self.patched.extend(marks(project, |path| path.starts_with("patches/")));
        self.check(matches!(run.code, Some(0..=2 | 137)), "it crashed");
        let owed = |all: BTreeSet<String>| &(&all - &self.patched) | &in_patches;
        let lost = &owed(before) - &marks(project, |_| true);
        self.check(lost.is_empty(), format!("{lost:?} is gone"));
        let hidden = &owed(in_sight) - &marks(project, stays_in_sight);
        self.check(
            hidden.is_empty() || args.contains("--force"),
            format!("{hidden:?} was moved away"),
        );
        run
    }

    fn command(&mut self) {
        let skill = self.pick(&SKILLS);
        let commands = [
            "sync",
            "sync",
            "sync @",
            "sync --force",
            "add @",
            "add @",
            "remove @",
            "update",
            "update @",
            "patch @",
            "patch @",
            "lock",
            "sync --group rare",
            "enable --group rare",
            "disable @",
            "enable @",
            "add --local fox",
        ];
        let args = self.pick(&commands).replace('@', skill).replace("add dog", "add --plugin dog");
        let mut project = self.project.clone();
        if self.below(4) == 0 {
            let fault = format!(
                "{}:{}",
                self.pick(&["stop", "stop", "denied", "full"]),
                1 + self.below(50)
            );
            self.story.push(format!("with {fault}"));
            project = project.with_env("SKILLPM_FAULT", fault);
        }
        self.run(&project, &args);
    }

    fn hand_edit(&mut self) {
        let (mark, project) = (format!("MINE{:04}", self.story.len()), self.project.clone());
        let copy = format!("{}/{}", self.pick(&["skills", "skills", "copies"]), self.pick(&SKILLS));
        let copy = if copy.ends_with("dog") && self.below(2) == 0 {
            format!("{IN_PLUGIN}/dog")
        } else {
            copy
        };
        let file = |name: &str| format!("{copy}/{name}");
        let toggle = |off: &str, on: &str| {
            let is_off = project.read("skills.toml").contains(off);
            project.replace(
                "skills.toml",
                if is_off { off } else { on },
                if is_off { on } else { off },
            );
        };
        let what = self.pick(&[
            "edit", "edit", "add", "env", "thin", "wipe", "server", "dirs", "vendor", "record",
            "cache", "host", "host", "own host", "setting", "setting", "hook",
        ]);
        self.story.push(format!("by hand: {what} {copy} {mark}"));
        match what {
            "edit" if project.has(&file("SKILL.md")) => {
                _ = project.append(&file("SKILL.md"), &format!("{mark}\n"))
            }
            "edit" => _ = project.skill(&copy, "", &mark),
            "add" => _ = project.write(&file(&format!("own/{}.md", self.story.len())), &mark),
            "env" => _ = project.write(&file(self.pick(&[".env", "own/.env"])), &mark),
            "thin" if project.has(&file("notes.md")) => _ = project.remove(&file("notes.md")),
            "wipe" if project.has(&copy) => _ = project.remove(&copy),
            "server" => {
                let mut config =
                    if project.has(".mcp.json") { project.json(".mcp.json") } else { json!({}) };
                config["mcpServers"][self.pick(&["ant", "own"])] = json!({ "command": mark });
                project.write(".mcp.json", config.to_string());
            }
            "host" | "own host" => {
                let host = self.pick(&HOSTS);
                let file = if what == "host" { "skills.toml" } else { "skills.local.toml" };
                toggle_host(&project, file, host);
            }
            "setting" | "hook" => {
                let file = self.pick(&CONFIGS[1..]);
                if project.has(file) {
                    let mut config = project.json(file);
                    let hook = json!({ "type": "command", "command": mark });
                    match config
                        .pointer_mut("/hooks/SessionStart/0/hooks")
                        .and_then(Value::as_array_mut)
                    {
                        Some(hooks) if what == "hook" => hooks.push(hook),
                        _ => config[&mark] = json!(true),
                    }
                    project.write(file, format!("{config:#}\n"));
                }
            }
            "dirs" => toggle("dirs = []", "dirs = ['copies']"),
            "vendor" => toggle("vendor = false", "vendor = true"),
            "record" if project.has(".skillpm/record.json") => {
                _ = project.remove(".skillpm/record.json")
            }
            "cache" if self.world.cache().exists() => _ = self.world.root.remove("cache"),
            _ => {}
        }
    }

    fn upstream_change(&mut self) {
        let (skill, n) = (upstream(self.pick(&SKILLS)), self.story.len());
        let (text, extra) = (format!("{skill}/SKILL.md"), format!("{skill}/extra/more.md"));
        match self.below(4) {
            0 => self.catalog.replace(&text, "command: run", &format!("command: run{n}")),
            1 => self.catalog.write(&format!("{skill}/notes.md"), format!("Notes {n}.\n")),
            2 => self.catalog.write("dog/hooks/hooks.json", hooks(&format!("bark{n}"))),
            _ if self.catalog.has(&extra) => self.catalog.remove(&extra),
            _ => self.catalog.write(&extra, "More.\n"),
        };
        self.catalog.commit();
        self.story.push(format!("upstream changes {skill}"));
    }

    /// Commits what git would take, and gives the marks in the configs that skillpm hides from it.
    fn commit(&mut self) -> BTreeSet<String> {
        // A personal file that was written by hand is hidden by the next sync.
        if self.project.has("skills.local.toml") {
            self.converge("sync");
        }
        self.project.commit();
        let tracked = self.project.git(&["ls-files"]);
        let is_hidden =
            |path: &str| CONFIGS[1..].contains(&path) && !tracked.lines().any(|line| line == path);
        marks(&self.project, is_hidden)
    }

    /// Git overwrites hidden files, and a sync brings back what they held.
    fn check_kept(&mut self, hidden: &BTreeSet<String>) {
        if !hidden.is_empty() {
            self.converge("sync");
            let lost = hidden - &marks(&self.project, |_| true);
            self.check(lost.is_empty(), format!("git overwrote {lost:?}"));
        }
    }

    fn switch_branch(&mut self) {
        let hidden = self.commit();
        let branch = self.pick(&["main", "other"]);
        self.project.git(&["checkout", "-q", "-f", branch]);
        self.story.push(format!("git checkout {branch}"));
        self.check_kept(&hidden);
    }

    /// A merge that a sync cannot settle is given up.
    fn merge(&mut self) {
        let hidden = self.commit();
        let project = self.project.clone();
        let head = project.git(&["rev-parse", "HEAD"]);
        let ours = marks(&project, |_| true);
        let branch = self.pick(&["main", "other"]);
        let said = project.try_git(&["merge", "--no-edit", branch]);
        self.story.push(format!("git merge {branch}: {said:?}"));
        // What the other side of a conflict wrote is in its own commit.
        self.patched.extend(&marks(&project, |_| true) - &ours);
        let run = self.run(&project, "sync");
        let mut conflicts = project.files_holding("", "<<<<<<<");
        conflicts.retain(|path| !path.starts_with(".skillpm/"));
        if run.code == Some(2) || !conflicts.is_empty() {
            self.check(
                run.code == Some(2)
                    || !conflicts.iter().any(|path| {
                        CONFIGS.contains(&&**path) && project.read(path).contains("skillpm")
                    }),
                "a conflict in a config went unsaid",
            );
            project.git(&["reset", "-q", "--hard", &head]);
            self.story.push("git reset --hard".to_owned());
        }
        self.commit();
        self.check_kept(&hidden);
    }

    /// In another worktree, personal choices change nothing that git sees, there or here.
    fn visit_worktree(&mut self) {
        self.commit();
        let name = format!("tree-{}", self.story.len());
        self.project.git(&["worktree", "add", "-q", "--detach", &format!("../{name}")]);
        self.story.push(format!("git worktree add {name}"));
        let tree = self.world.empty_project(&name);
        let status =
            |project: &Project| project.git(&["status", "--porcelain", "--untracked-files=all"]);
        self.run(&tree, "sync");
        let before = [status(&self.project), status(&tree)];
        tree.write("skills.local.toml", "[enabled]\ndog = false\n[enabled-groups]\nrare = true\n");
        toggle_host(&tree, "skills.local.toml", self.pick(&HOSTS));
        self.run(&tree, "sync");
        let after = [status(&self.project), status(&tree)];
        self.check(before == after, format!("git saw {before:?}, and then {after:?}"));
    }

    /// A second `sync` gives the same answer and writes nothing.
    fn converge(&mut self, args: &str) -> Run {
        let project = self.project.clone();
        let first = self.run(&project, args);
        self.check(matches!(first.code, Some(0 | 1)), "the sync failed");
        let before = project.files("");
        let second = self.run(&project, "sync --locked");
        self.check(second.code == first.code && project.files("") == before, "it did not converge");
        first
    }

    /// Whatever the way there, a forced `sync` gives what a fresh checkout gets.
    fn end(&mut self) {
        self.converge("sync");
        for file in ["skills.local.toml", "skills.local.lock"] {
            if self.project.has(file) {
                self.project.remove(file);
            }
        }
        let forced = self.converge("sync --force");
        self.check(forced.code == Some(0), "even a forced sync was blocked");
        let fresh = self.world.empty_project("fresh");
        for (path, bytes) in self.project.files("") {
            if path.starts_with("skills.") || path.starts_with("patches/") {
                fresh.write(&path, bytes);
            }
        }
        fresh.ok("sync --locked");
        for folder in FOLDERS.iter().chain(&[".agents/skills", ".agents/plugins"]) {
            for copy in SKILLS
                .map(|name| format!("{folder}/{name}"))
                .into_iter()
                .filter(|copy| fresh.has(copy))
            {
                let mut ours = self.project.files(&copy);
                ours.retain(|path, _| !path.ends_with(".env"));
                self.check(ours == fresh.files(&copy), format!("{copy} differs"));
            }
        }
        for folder in [".codex/agents", ".gemini/agents", ".opencode/agents"] {
            let agents = |project: &Project| {
                Vec::from_iter(
                    project.files(folder).into_iter().filter(|(path, _)| !path.starts_with('.')),
                )
            };
            self.check(
                !fresh.has(folder) || agents(&self.project) == agents(&fresh),
                format!("{folder} differs"),
            );
        }
        for file in CONFIGS.into_iter().filter(|file| fresh.has(file)) {
            let [ours, theirs] = [&self.project, &fresh].map(|project| project.json(file));
            for key in ["mcpServers", "mcp"] {
                let mut servers = theirs[key].as_object().into_iter().flatten();
                self.check(
                    servers.all(|(name, entry)| ours[key][name] == *entry),
                    format!("a server in {file} differs"),
                );
            }
            let hooks = |config: &Value| {
                let groups = config["hooks"]["SessionStart"].as_array().into_iter().flatten();
                let hooks =
                    groups.flat_map(|group| group["hooks"].as_array().cloned().unwrap_or_default());
                Vec::from_iter(hooks.filter(|hook| !hook.to_string().contains("MINE")))
            };
            self.check(hooks(&ours) == hooks(&theirs), format!("the hooks in {file} differ"));
        }
    }
}

fn live(seeds: std::ops::Range<u8>) {
    for seed in seeds {
        let world = World::new();
        let mut life = Life::new(&world, seed);
        for _ in 0..40 {
            match life.below(24) {
                0..8 => life.command(),
                8..15 => life.hand_edit(),
                15..18 => life.upstream_change(),
                18..20 => life.switch_branch(),
                20 => life.merge(),
                21 => life.visit_worktree(),
                _ => drop(life.converge("sync")),
            }
        }
        life.end();
    }
}

/// `SKILLPM_TEST_LIVES=255` lives that many in place of the usual few.
#[test]
fn nothing_is_lost_and_sync_converges() {
    let lives: u8 = std::env::var("SKILLPM_TEST_LIVES").map_or(8, |lives| lives.parse().unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| live(0..lives / 2));
        live(lives / 2..lives);
    });
}
