//! Goals and plans, with no file system. A skill's whole content is the text of its SKILL.md.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::ignore_file::{FolderRules, IgnoreFiles};
use super::observe::{CopyOnDisk, Disk, FolderOnDisk};
use super::{
    Action, Force, Found, Goal, Obstacle, Old, Overwrite, Plan, Record, RecordedCopy, Selection,
    Servers,
};
use crate::host::{Folder, Launch, Layout};
use crate::lock::tests::{entry, lock_of};
use crate::lock::{Lock, Locked};
use crate::model::{Difference, ServerTable};
use crate::project::{Scope, Variables};
use crate::requirements::Requirements;
use crate::skill::{File, Files, Installed, SKILL_FILE};
use crate::sys::text::Text;

fn files(text: &str) -> Files {
    Files::new(vec![
        File::new(SKILL_FILE.parse().unwrap(), false, text.as_bytes().to_vec().into()).unwrap(),
    ])
    .unwrap()
}

fn locked(name: &str, text: &str) -> Locked {
    entry(name, files(text).hash())
}

fn folder(name: &str) -> Folder {
    Folder {
        path: format!("/nowhere/{name}").into(),
        name: name.to_owned(),
        extension: String::new(),
    }
}

fn goal(lock: &Lock, selection: Selection) -> Goal {
    let layout = Layout {
        scope: Scope::Project,
        launch: Launch::Plain,
        is_vendored: false,
        hosts: Vec::new(),
        folders: vec![folder("skills")],
        configs: Vec::new(),
    };
    Goal::new(lock, Servers::default(), selection, &layout)
}

/// The content of the skill `a` in each place that speaks of it.
#[derive(Clone, Copy, Debug, Default)]
struct Case {
    wanted: Option<&'static str>,
    was_locked: Option<&'static str>,
    recorded: Option<&'static str>,
    on_disk: Option<&'static str>,
    force: Force,
    is_skipped: bool,
}

impl Case {
    fn plan(self) -> Plan {
        let lock = |text: Option<&str>| lock_of(text.map(|text| locked("a", text)));
        let (name, folder) = (locked("a", "").name().clone(), folder("skills"));
        let mut record = Record::default();
        let recorded =
            self.recorded.map(|text| RecordedCopy::new(files(text).listing(), &locked("a", text)));
        record
            .folders
            .insert("skills".parse().unwrap(), [(name.clone(), Vec::from_iter(recorded))].into());
        let found = self.on_disk.map(files).map_or(Found::Absent, |files| {
            Found::Folder(
                Installed { files: files.clone(), ..Installed::default() },
                files.listing(),
            )
        });
        let disk = Disk {
            ignore_files: IgnoreFiles {
                folders: vec![FolderRules {
                    folder: folder.clone(),
                    for_git: Default::default(),
                    for_tools: Default::default(),
                    secrets: Default::default(),
                }],
                hosts: Vec::new(),
            },
            folders: vec![FolderOnDisk {
                folder,
                recorded_as: vec!["skills".parse().unwrap()],
                copies: [(
                    name,
                    CopyOnDisk {
                        owner: locked("a", "").id,
                        found,
                        was_source: false,
                        lacks_packages: false,
                    },
                )]
                .into(),
            }],
            ..Disk::default()
        };
        let selection =
            Selection { only: self.is_skipped.then(Default::default), ..Selection::default() };
        let previous = goal(&lock(self.was_locked), Selection::default());
        let overwrite = Overwrite { force: self.force, ..Overwrite::default() };
        Plan::new(
            goal(&lock(self.wanted), selection),
            &previous,
            record,
            disk,
            &Variables::default(),
            &overwrite,
        )
    }

    fn action(self) -> Action {
        self.plan().copies.remove(0).1
    }
}

#[test]
fn a_goal_wants_every_skill_in_the_hosts_folders_and_none_elsewhere() {
    let goal = goal(&lock_of([locked("a", "1"), locked("b", "1")]), Selection::default());
    assert_eq!(
        Vec::from_iter(goal.copies_in(&folder("skills")).keys().map(|it| it.as_str())),
        ["a", "b"]
    );
    assert!(goal.copies_in(&folder("dropped")).is_empty());
}

#[test]
fn skills_share_a_server_only_if_they_agree_or_the_manifest_settles_it() {
    let with_server = |name, command: &str| {
        let mut entry = locked(name, "1");
        let server = ServerTable { command: Some(command.to_owned()), ..ServerTable::default() };
        entry.capabilities.mcp =
            BTreeMap::from([("s".parse().unwrap(), server.try_into().unwrap())]);
        entry
    };
    let wanted = |manifest: &str, second| {
        let requirements = Requirements::parse(Text::decode(manifest.as_bytes()).unwrap()).unwrap();
        Servers::wanted(
            &requirements,
            &lock_of([with_server("a", "one"), with_server("b", second)]),
        )
    };
    assert_eq!(wanted("", "one").unwrap().get("s").unwrap().1.skills.len(), 2);
    assert!(
        wanted("", "two").unwrap_err().to_string().contains("define the server `s` differently")
    );
    let settled = wanted("mcp.s.command = 'three'", "two").unwrap();
    assert_eq!(settled.get("s").unwrap().1.server.to_string(), "three");
}

#[test]
fn each_situation_has_its_action() {
    let (old, new, edit) = (Some("old"), Some("new"), Some("edit"));
    let edited = Obstacle::Edited(vec![(SKILL_FILE.to_owned(), Difference::Changed)]);
    // Wanted, in the old lock, in the record, on disk.
    let table = [
        (new, None, None, None, Action::Install),
        (new, None, None, new, Action::Keep),
        (new, old, old, old, Action::Replace(Old::Delete)),
        (new, old, None, old, Action::Replace(Old::Trash)),
        (new, old, old, edit, Action::Blocked(edited)),
        (new, None, None, edit, Action::Blocked(Obstacle::NeverOurs)),
        (None, old, old, old, Action::Remove(Old::Delete)),
        (None, old, old, edit, Action::Release),
        (None, old, None, edit, Action::Forget),
    ];
    for (wanted, was_locked, recorded, on_disk, action) in table {
        let case = Case { wanted, was_locked, recorded, on_disk, ..Case::default() };
        assert_eq!(case.action(), action, "{case:?}");
    }
}

fn cases() -> impl Strategy<Value = Case> {
    let text = || prop::option::of(prop::sample::select(&["one", "two", "three"][..]));
    (text(), text(), text(), text(), any::<bool>(), prop::bool::weighted(0.1)).prop_map(
        |(wanted, was_locked, recorded, on_disk, forces, is_skipped)| {
            let force = if forces { Force::Trash } else { Force::Leave };
            Case { wanted, was_locked, recorded, on_disk, force, is_skipped }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_of_the_users_is_lost(case in cases()) {
        match case.action() {
            Action::Replace(Old::Delete) | Action::Remove(Old::Delete) => prop_assert_eq!(case.on_disk, case.recorded),
            Action::Replace(Old::Trash) | Action::Remove(Old::Trash) => prop_assert!(case.force == Force::Trash || case.on_disk == case.was_locked),
            Action::Install => prop_assert_eq!(case.on_disk, None),
            _ => {}
        }
    }

    #[test]
    fn a_plan_reaches_the_goal_or_says_what_is_in_the_way(case in cases()) {
        let action = case.action();
        prop_assume!(!case.is_skipped && case.wanted.is_some());
        match action {
            Action::Keep => prop_assert_eq!(case.on_disk, case.wanted),
            Action::Install | Action::Replace(_) => prop_assert_ne!(case.on_disk, case.wanted),
            Action::Blocked(_) => prop_assert_eq!(case.force, Force::Leave),
            other => prop_assert!(false, "{other:?}"),
        }
    }

    #[test]
    fn only_what_is_asked_for_and_not_there_is_fetched(case in cases()) {
        let is_lacking = !case.is_skipped && case.wanted.is_some() && case.on_disk != case.wanted;
        prop_assert_eq!(case.plan().needs_files().len(), usize::from(is_lacking));
    }

    #[test]
    fn git_is_told_to_ignore_managed_copies_and_no_others(case in cases()) {
        let plan = case.plan();
        let is_ignored = plan.ignore_edits().iter().any(|edit| String::from_utf8_lossy(edit.bytes.as_ref().unwrap()).contains("\n/a/\n"));
        match plan.copies[0].1 {
            Action::Keep | Action::Install | Action::Replace(_) => prop_assert!(is_ignored),
            Action::Blocked(_) | Action::Skip => prop_assert_eq!(is_ignored, case.recorded.is_some()),
            _ => prop_assert!(!is_ignored),
        }
    }
}
