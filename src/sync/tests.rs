//! Goals, overlays and plans, made by the code that a sync runs, with no file system.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::choice::Chosen;
use super::disk::{ConfigOnDisk, CopyOnDisk, Disk};
use super::goal::{Goal, goal};
use super::ignore_file::{FolderRules, IgnoreFile};
use super::overlay::{Standing, Standings, contested, overlay};
use super::survey::Survey;
use super::{
    Action, EntryAction, Force, Found, GroupFlags, Obstacle, Old, Overwrite, Plan, RecordedCopy,
    Selection,
};
use crate::host::{
    Config, ConfigFile, Folder, Host, Key, Launch, Layout, Reader, Target, WantedCopy,
};
use crate::lock::tests::{entry, lock_of};
use crate::lock::{Lock, Locked};
use crate::model::{Difference, Kind};
use crate::package::{Package, Packages};
use crate::project::{Scope, Variables};
use crate::requirements::{Personal, Requirements};
use crate::skill::{File, Files, Installed, SKILL_FILE};
use crate::sys::text::Text;

const HOSTS: [&str; 5] = ["claude-code", "codex", "gemini-cli", "github-copilot", "opencode"];
/// Both plugins have a skill `plan`, and `kit` has one called `sketch`.
const ENTRIES: [(&str, Kind); 4] =
    [("box", Kind::Plugin), ("kit", Kind::Plugin), ("notes", Kind::Skill), ("sketch", Kind::Skill)];

fn text(content: impl Into<String>) -> Text {
    Text { content: content.into(), ..Text::default() }
}

fn files(list: &[(&str, String)]) -> Files {
    Files::new(
        list.iter().map(|(path, content)| File::text(path, content.clone()).unwrap()).collect(),
    )
    .unwrap()
}

fn package(name: &str, kind: Kind, version: &str) -> Package {
    let prompt = |name: &str| {
        format!("---\nname: {name}\ndescription: About it.\n---\nVersion {version}.\n")
    };
    let hooks = ["one", "two", "three"].map(
        |word| json!({ "hooks": [{ "type": "command", "command": format!("{word} {version}") }] }),
    );
    let files = match kind {
        Kind::Skill => files(&[(SKILL_FILE, prompt(name))]),
        Kind::Rule | Kind::Agent | Kind::Command => files(&[(&format!("{name}.md"), prompt(name))]),
        Kind::Plugin => files(&[
            (".claude-plugin/plugin.json", json!({ "name": name }).to_string()),
            ("skills/plan/SKILL.md", prompt("plan")),
            (
                if name == "kit" { "skills/sketch/SKILL.md" } else { "skills/pack/SKILL.md" },
                prompt("other"),
            ),
            ("agents/critic.md", prompt("critic")),
            ("hooks/hooks.json", json!({ "hooks": { "Stop": hooks } }).to_string()),
        ]),
    };
    let mut locked: Locked = entry(name, files.hash());
    locked.id.kind = kind;
    locked.describe(&files).unwrap();
    Package::read(&Arc::new(locked), files).unwrap()
}

fn folder(path: &Path) -> Folder {
    let name = path.to_str().unwrap();
    let (name, extension) = name.split_once("/*").unwrap_or((name, ""));
    Folder {
        path: Path::new("/nowhere").join(name),
        name: name.to_owned(),
        extension: extension.to_owned(),
    }
}

fn config_file(path: &Path) -> ConfigFile {
    let dialect = serde_json::from_value(json!("settings")).unwrap();
    let name = path.to_str().unwrap().to_owned();
    ConfigFile {
        path: Path::new("/nowhere").join(path),
        name,
        dialect,
        scope: Scope::Project,
        readers: Vec::new(),
    }
}

fn target<'a>(ids: impl IntoIterator<Item = &'a str>) -> Target {
    let hosts: Vec<_> =
        BTreeSet::from_iter(ids).into_iter().map(|id| Host::find(id).unwrap()).collect();
    let reader = |host: &&'static Host| Reader {
        host,
        skills: Some(folder(&host.folder(Scope::Project).unwrap())),
    };
    let readers: Vec<_> = hosts.iter().map(reader).collect();
    let folders = BTreeSet::from_iter(readers.iter().flat_map(|reader| reader.skills.clone()))
        .into_iter()
        .collect();
    let layout = Layout {
        scope: Scope::Project,
        launch: Launch::Plain,
        is_vendored: false,
        hosts,
        folders,
        configs: Vec::new(),
        within: BTreeSet::new(),
        members: BTreeSet::new(),
        own: Vec::new(),
    };
    Target::located(layout, readers, true, |path| Ok(folder(path)), |path, _| Ok(config_file(path)))
}

/// A team's project.
#[derive(Clone, Debug)]
struct Team {
    hosts: Vec<&'static str>,
    /// Each entry with its version and the keys that say who gets it.
    entries: Vec<((&'static str, Kind), &'static str, &'static str)>,
}

fn teams() -> impl Strategy<Value = Team> {
    let placement =
        select(&["", "", "groups = ['art']", "hosts = ['codex']", "on-demand = true"][..]);
    let traits = prop::collection::vec((select(&["1", "2"][..]), placement), ENTRIES.len());
    (subsequence(&HOSTS[..], 1..=5), subsequence(&ENTRIES[..], 0..=4), traits).prop_map(
        |(hosts, entries, traits)| {
            let entries = entries
                .into_iter()
                .zip(traits)
                .map(|(entry, (version, keys))| (entry, version, keys));
            Team { hosts, entries: entries.collect() }
        },
    )
}

impl Team {
    fn packages(&self) -> Packages {
        let packages =
            self.entries.iter().map(|((name, kind), version, _)| package(name, *kind, version));
        packages.map(|package| (package.name().clone(), Arc::new(package))).collect()
    }

    fn requirements(&self) -> Requirements {
        let table = |((name, kind), _, keys): &((_, Kind), _, _)| {
            format!("[{}.{name}]\ngit = 'https://host/skills'\n{keys}\n", kind.table())
        };
        Requirements::parse(text(String::from_iter(self.entries.iter().map(table)))).unwrap()
    }

    fn goal_of(&self, requirements: &Requirements, selection: &Selection, target: &Target) -> Goal {
        let packages = self.packages();
        let lock: Lock = lock_of(packages.values().map(|package| Locked::clone(&package.entry)));
        goal(&Chosen::new(requirements, &lock, selection, Scope::Project), &packages, target)
            .unwrap()
    }

    fn goal(&self, selection: &Selection) -> Goal {
        self.goal_of(&self.requirements(), selection, &target(self.hosts.clone()))
    }

    /// The plan for a disk that is as `installed` left it.
    fn plan(&self, installed: &Team, has_record: bool, change: impl FnOnce(&mut Disk)) -> Plan {
        let selection = Selection::default();
        let goal = self.goal(&selection);
        let previous = installed.goal(&selection);
        let old_packages = installed.packages();
        let mut disk = Disk::default();
        for (folder, copies) in goal.folders.iter().chain(&previous.folders) {
            for (name, copy) in copies {
                let old = previous.copies_in(folder).get(name);
                let files = old.map(|old| {
                    old.piece.clone().or(old_packages[old.entry.name()].files.clone()).unwrap()
                });
                let recorded = old
                    .zip(files.as_ref())
                    .filter(|_| has_record)
                    .map(|(old, files)| RecordedCopy::new(files.listing(), old));
                let on_disk = CopyOnDisk {
                    owner: copy.entry.id.clone(),
                    found: files.map_or(Found::Absent, holding),
                    recorded: Vec::from_iter(recorded),
                    was_source: false,
                    lacks_packages: false,
                };
                disk.folders
                    .entry(folder.clone())
                    .or_default()
                    .entry(name.clone())
                    .or_insert(on_disk);
            }
        }
        for file in BTreeSet::from_iter(goal.configs.keys().chain(previous.configs.keys())) {
            let entries = previous.entries_in(file);
            let named: Vec<_> =
                entries.iter().map(|(key, entry)| (key.to_string(), &entry.value)).collect();
            let mut config =
                Config::parse(&file.name, file.dialect, None, Default::default()).unwrap();
            config
                .set(&named.iter().map(|(name, value)| (name.as_str(), Some(*value))).collect())
                .unwrap();
            let recorded = entries
                .iter()
                .filter(|_| has_record)
                .map(|(key, entry)| (key.clone(), vec![entry.value.clone()]));
            disk.configs.push(ConfigOnDisk {
                file: file.clone(),
                config,
                recorded: recorded.collect(),
            });
        }
        for folder in disk.folders.keys().cloned() {
            let for_git =
                IgnoreFile { path: folder.path.join(".gitignore"), ..IgnoreFile::default() };
            let rules = FolderRules {
                folder,
                for_git,
                for_tools: Default::default(),
                secrets: Default::default(),
            };
            disk.ignore_files.folders.push(rules);
        }
        change(&mut disk);
        let survey = Survey {
            target: target(self.hosts.clone()),
            selection,
            overwrite: Overwrite::default(),
            packages: self.packages(),
            goal,
            previous,
            record: Default::default(),
            kept: Default::default(),
            disk,
            faults: Vec::new(),
        };
        Plan::new(survey.into(), &Variables::default(), &Default::default())
    }
}

fn holding(files: Files) -> Found {
    Found::holding(Installed { files, ..Installed::default() })
}

/// Each output by where it goes, as text that differs whenever its content does.
fn outputs(goal: &Goal) -> BTreeMap<(PathBuf, String), String> {
    let mut outputs = BTreeMap::new();
    for (folder, copies) in &goal.folders {
        outputs.extend(copies.iter().map(|(name, copy)| {
            ((folder.path_of(name), String::new()), format!("{} {:?}", copy.entry.id, copy.digest))
        }));
    }
    for (file, wanted) in &goal.configs {
        outputs.extend(
            wanted.entries.iter().map(|(key, entry)| {
                ((file.path.clone(), key.to_string()), entry.value.to_string())
            }),
        );
    }
    outputs
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn selecting_a_group_or_adding_a_host_only_adds_outputs(team in teams()) {
        let every_group = Selection { groups: GroupFlags { all: true, ..GroupFlags::default() }, ..Selection::default() };
        let more = outputs(&Team { hosts: HOSTS.to_vec(), ..team.clone() }.goal(&every_group));
        for (place, content) in outputs(&team.goal(&Selection::default())) {
            prop_assert_eq!(more.get(&place), Some(&content), "{:?}", place);
        }
    }

    #[test]
    fn every_skill_of_a_plugin_has_a_name_of_its_own(team in teams()) {
        let entries = team.entries.iter().map(|(entry, version, _)| (*entry, *version, "")).collect();
        let goal = Team { hosts: vec!["codex"], entries }.goal(&Selection::default());
        let skills: usize = team.entries.iter().map(|((_, kind), ..)| if *kind == Kind::Plugin { 2 } else { 1 }).sum();
        prop_assert_eq!(goal.copies_in(&folder(Path::new(".agents/skills"))).len(), skills);
    }

    #[test]
    fn a_choice_changes_nothing_that_git_tracks_and_holds_where_nothing_is_shared(
        team in teams(),
        own_host in select(&HOSTS[..]),
        disabled in subsequence(&ENTRIES[..], 0..=4),
        standings in prop::collection::vec(select(&[Standing::Tracked, Standing::Untracked, Standing::Free, Standing::Ignored][..]), 7),
    ) {
        let switches = String::from_iter(disabled.iter().map(|(name, _)| format!("{name} = false\n")));
        let personal = Personal::parse(text(format!("[enabled-groups]\nart = true\n[enabled]\n{switches}"))).unwrap();
        let requirements = team.requirements().with_personal(Some(personal)).unwrap();
        let theirs = team.goal(&Selection::default());
        let mine = team.goal_of(&requirements, &Selection::default(), &target(team.hosts.iter().copied().chain([own_host])));

        let files = theirs.configs.keys().chain(mine.configs.keys()).map(|file| file.path.clone());
        let paths: BTreeSet<_> = contested(&theirs, &mine).into_iter().chain(files).collect();
        let git = Standings { of_paths: paths.iter().cloned().zip(standings.into_iter().cycle()).collect() };
        let result = overlay(&theirs, mine.clone(), &git);
        let [theirs_outputs, my_outputs, result_outputs] = [&theirs, &mine, &result].map(outputs);
        for (place, _) in Difference::between(&theirs_outputs, &result_outputs) {
            prop_assert_ne!(git.of_paths[&place.0], Standing::Tracked, "{:?}", place);
            prop_assert_eq!(result_outputs.get(place), my_outputs.get(place));
            let is_hidden = result.personal.copies.contains(&place.0) || result.personal.files.contains(&place.0);
            prop_assert!(is_hidden || git.of_paths[&place.0] == Standing::Ignored, "git would see {:?}", place);
        }
        prop_assert_eq!(result.personal.skipped.is_empty(), result_outputs == my_outputs);

        let no_repository = Standings { of_paths: paths.into_iter().map(|path| (path, Standing::Ignored)).collect() };
        prop_assert_eq!(outputs(&overlay(&theirs, mine, &no_repository)), my_outputs);
    }

    #[test]
    fn a_plan_reaches_its_goal_from_any_other_and_touches_only_what_differs(old in teams(), new in teams(), has_record: bool) {
        let plan = new.plan(&old, has_record, |_| {});
        for (copy, action) in &plan.copies {
            let digest = |copy: &Option<WantedCopy>| copy.as_ref().map(|copy| copy.digest);
            let fate = if has_record { Old::Delete } else { Old::Trash };
            let expected = match (digest(&copy.previous), digest(&copy.wanted)) {
                (None, _) => Action::Install,
                (_, None) => Action::Remove(fate),
                (old, new) if old == new => Action::Keep,
                _ => Action::Replace(fate),
            };
            prop_assert_eq!(action, &expected, "{}", copy.shown());
        }
        for config in &plan.configs {
            let steps = config.steps.iter().filter(|step| step.writes());
            let edits: Vec<_> = steps.map(|step| (step.key.to_string(), step.wanted.as_ref())).collect();
            let mut edited = config.config.clone();
            edited.set(&edits.iter().map(|(name, value)| (name.as_str(), *value)).collect()).unwrap();
            let wanted = plan.survey.goal.entries_in(&config.file);
            prop_assert!(config.steps.iter().all(|step| step.action != EntryAction::Override));
            prop_assert!(wanted.iter().all(|(key, entry)| edited.get(&key.to_string()).as_ref() == Some(&entry.value)));
            prop_assert_eq!(edited.to_bytes().is_some(), !wanted.is_empty(), "{}", &config.file.name);
        }
    }

    #[test]
    fn no_edit_of_the_users_is_lost(old in teams(), new in teams(), has_record: bool) {
        let plan = new.plan(&old, has_record, |disk| {
            for copy in disk.folders.values_mut().flat_map(BTreeMap::values_mut) {
                if let Found::Folder(on_disk, _) = &copy.found {
                    copy.found = holding(on_disk.files.with(File::text("mine.md", "Mine.".into()).unwrap()));
                }
            }
            for ConfigOnDisk { config, .. } in &mut disk.configs {
                for name in config.hook_keys().iter().map(|(key, _)| key.to_string()) {
                    let mut groups = config.get(&name).unwrap();
                    groups[0]["hooks"][0]["timeout"] = json!(99);
                    config.set(&[(name.as_str(), Some(&groups))].into()).unwrap();
                }
            }
        });
        for (copy, action) in plan.copies.iter().filter(|(copy, _)| copy.previous.is_some()) {
            prop_assert!(!action.moves(), "{} {:?}", copy.shown(), action);
            prop_assert_eq!(matches!(action, Action::Blocked(Obstacle::Edited(_))), copy.wanted.is_some());
        }
        let steps = plan.configs.iter().flat_map(|config| &config.steps);
        for step in steps.filter(|step| matches!(step.key, Key::Hooks { .. }) && step.found.is_some()) {
            // An override keeps the old file in the trash.
            prop_assert_eq!(&step.action, if step.wanted.is_some() { &EntryAction::Theirs } else { &EntryAction::Override });
        }
    }

    #[test]
    fn git_is_told_to_ignore_the_copies_that_stay_managed_and_no_others(old in teams(), new in teams()) {
        let plan = new.plan(&old, true, |_| {});
        for (copy, _) in &plan.copies {
            let edit = plan.ignore_edits.iter().find(|edit| edit.path == copy.folder.path.join(".gitignore"));
            let rules = String::from_utf8(edit.and_then(|edit| edit.bytes.clone()).unwrap_or_default()).unwrap();
            let rule = format!("\n/{}{}\n", copy.file_name(), if copy.folder.holds_files() { "" } else { "/" });
            prop_assert_eq!(rules.contains(&rule), copy.wanted.is_some(), "{}", copy.shown());
        }
    }
}

#[test]
fn force_moves_what_is_in_the_way_to_the_trash() {
    let team = Team { hosts: vec!["codex"], entries: vec![(("notes", Kind::Skill), "1", "")] };
    let nothing = Team { entries: Vec::new(), ..team.clone() };
    let plan = team.plan(&nothing, true, |disk| {
        for copy in disk.folders.values_mut().flat_map(BTreeMap::values_mut) {
            copy.found = holding(files(&[(SKILL_FILE, "Mine.".into())]));
        }
    });
    let (mut copy, action) = plan.copies[0].clone();
    assert_eq!(action, Action::Blocked(Obstacle::NeverOurs));
    copy.force = Force::Trash;
    assert_eq!(super::copies::decide(&copy), Action::Replace(Old::Trash));
}
