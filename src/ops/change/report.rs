//! What a command that changes a project did, or would do.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

pub use super::package_rows::PackageRow;
use super::warnings;
use crate::audit::Finding;
use crate::host::Key;
use crate::lock::Locked;
use crate::model::{CapabilityChange, Difference, Id, Kind, Notice, Pin, Provides, SkillName};
use crate::ops::baselines::BaselineRow;
use crate::ops::{Change, Row, Rows};
use crate::package::Servers;
use crate::project::{MANIFEST, PERSONAL_MANIFEST};
use crate::skill::Files;
use crate::sync::{Action, ConfigPlan, EntryAction, InstalledCopy, LINKS_OWNER, RecordedCopy};

/// The output of `add`, `remove`, `sync`, `lock` and `update`.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct ChangeReport {
    /// False for a dry run or a check.
    pub applied: bool,
    pub lock_changed: bool,
    /// Whether the lock moves to the newest format, which older releases cannot read.
    pub lock_upgraded: bool,
    /// The manifest that is edited, unless the project is new.
    pub edited: Option<&'static str>,
    /// The baselines whose pin changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub baselines: Vec<BaselineRow>,
    #[serde(flatten)]
    pub skills: Rows<SkillRow>,
    /// The MCP servers that are new, changed or removed.
    pub servers: Vec<ServerRow>,
    /// The packages whose locked version changes.
    pub packages: Vec<PackageRow>,
    /// The `.gitignore` files that change.
    pub ignore_files: Vec<String>,
    /// The files in which a plugin's hooks, or what makes a host load it, change.
    pub settings_files: Vec<String>,
    /// What `update --safe` held back.
    pub held: Vec<SkillRow>,
    pub held_packages: Vec<PackageRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_baselines: Vec<BaselineRow>,
    pub trashed: Vec<TrashRow>,
    /// What could not be brought into line. The exit code is 1 if there is any.
    pub problems: Vec<Notice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Added,
    Updated,
    Removed,
    /// Something of the user's is in the way.
    Blocked,
    Unchanged,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SkillRow {
    #[serde(skip)]
    pub kind: Kind,
    pub name: SkillName,
    pub change: Outcome,
    /// Whether its pin in the lock changes, and not only its copies.
    pub pin_changed: bool,
    /// Its version, tag or commit.
    pub version: String,
    /// What `version` was before an update.
    pub from: Option<String>,
    pub source: Option<String>,
    /// The copies that are written or removed.
    pub paths: Vec<String>,
    /// What the lock newly says that it can do.
    pub capabilities: Vec<CapabilityChange>,
    /// The skills, agents and commands of a plugin.
    #[serde(skip_serializing_if = "Provides::is_empty")]
    pub provides: Provides,
    /// Those of them that an update adds or takes away, by their kind.
    #[serde(skip)]
    pub parts: Vec<(Difference, &'static str, Vec<SkillName>)>,
    /// The files that an update changes.
    pub files: Vec<FileRow>,
    /// What `audit` calls serious in it, and its last version did not have.
    pub findings: Vec<Finding>,
    /// What else was noticed, such as a moved tag.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FileRow {
    pub path: String,
    pub change: Difference,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ServerRow {
    pub name: String,
    pub change: Difference,
    /// Its whole command or URL.
    pub command: Option<String>,
    /// The skills that use it.
    pub skills: Vec<SkillName>,
    /// The hosts' files that change.
    pub files: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TrashRow {
    pub path: String,
    /// Where it is now.
    pub to: String,
}

impl SkillRow {
    /// How one skill's entry differs between two locks. It must be in one of them.
    pub fn between(name: &SkillName, old: Option<&Locked>, new: Option<&Locked>) -> Self {
        let shown = new.or(old);
        let is_same = |old: &Locked, new: &Locked| {
            old.id == new.id && old.pin == new.pin && old.identity() == new.identity()
        };
        let (change, labels) = match (old, new) {
            (None, _) => (Outcome::Added, None),
            (_, None) => (Outcome::Removed, None),
            (Some(old), Some(new)) if is_same(old, new) => (Outcome::Unchanged, None),
            (Some(old), Some(new)) => (Outcome::Updated, Some(old.labels_with(new))),
        };
        let (from, version) = labels.unzip();
        Self {
            kind: shown.map(|entry| entry.id.kind).unwrap_or_default(),
            provides: new.map(|entry| entry.provides.clone()).unwrap_or_default(),
            parts: old.zip(new).map(|(old, new)| part_changes(old, new)).unwrap_or_default(),
            name: name.clone(),
            change,
            pin_changed: change != Outcome::Unchanged && shown.is_some(),
            version: version.or(shown.map(|entry| entry.pin.label())).unwrap_or_default(),
            from,
            source: shown.map(|entry| entry.pin.location().to_string()),
            paths: Vec::new(),
            capabilities: new.map(|new| new.changes_from(old)).unwrap_or_default(),
            files: Vec::new(),
            findings: Vec::new(),
            note: None,
        }
    }

    /// Adds what happens to one copy, which may be behind a lock that does not change.
    fn include(&mut self, copy: &InstalledCopy, action: &Action) {
        let was = copy.recorded_state().or(copy.recorded.first()).and_then(RecordedCopy::pin);
        let outcome = match action {
            Action::Install => Outcome::Added,
            Action::Replace(_) | Action::MakeExecutable(_) => Outcome::Updated,
            Action::Remove(_) => Outcome::Removed,
            Action::Blocked(_) if self.change == Outcome::Unchanged => {
                return self.change = Outcome::Blocked;
            }
            _ => return,
        };
        self.paths.push(copy.shown());
        if self.version.is_empty() {
            self.version =
                was.filter(|pin| pin.hash().is_some()).map(Pin::label).unwrap_or_default();
        }
        // A piece that comes or goes is a change to its plugin, which itself stays.
        let outcome =
            if !copy.is_whole() && self.source.is_some() { Outcome::Updated } else { outcome };
        let is_back = self.change == Outcome::Removed && copy.wanted.is_some();
        if self.change == Outcome::Unchanged || is_back {
            self.change = outcome;
            if outcome == Outcome::Updated
                && let Some((was, new)) = was.zip(copy.wanted.as_ref().map(|wanted| &wanted.entry))
                && was.hash() != new.pin.hash()
                && !was.is_path()
            {
                let (from, version) = Locked::new(new.id.clone(), was.clone()).labels_with(new);
                (self.from, self.version) = (Some(from), version);
            }
        }
    }
}

impl FileRow {
    pub fn between(old: &Files, new: &Files) -> Vec<Self> {
        let by_path = |files: &Files| {
            BTreeMap::from_iter(
                files.iter().map(|f| (f.path.to_string(), (f.digest, f.executable))),
            )
        };
        let (old, new) = (by_path(old), by_path(new));
        Difference::between(&old, &new)
            .into_iter()
            .map(|(path, change)| Self { path: path.clone(), change })
            .collect()
    }
}

impl ChangeReport {
    pub(super) fn of(change: &Change, configs: &[ConfigPlan]) -> Self {
        let (workspace, resolution) = (&change.workspace, &change.resolution);
        let (old, new) = (&*workspace.lock, &resolution.lock);
        let row = |name: &SkillName| {
            let (before, after) = (old.get(name), new.get(name));
            // The lock says nothing of what an editable plugin holds, yet its hooks are about to be written.
            let is_unsaid = before.is_none()
                && after.is_some_and(|entry| entry.id.kind == Kind::Plugin && entry.is_editable());
            SkillRow::between(
                name,
                before,
                if is_unsaid { resolution.live.get(name) } else { after },
            )
        };
        let mut rows = BTreeMap::from_iter(
            BTreeSet::from_iter(old.skills.keys().chain(new.skills.keys()))
                .into_iter()
                .map(|n| (n, row(n))),
        );
        let mut report = Self {
            lock_changed: workspace.lock.is_behind(new),
            lock_upgraded: workspace.lock.is_upgraded,
            edited: (!workspace.is_new() && workspace.changes_manifest())
                .then_some(MANIFEST)
                .or_else(|| workspace.personal_change().map(|_| PERSONAL_MANIFEST)),
            packages: PackageRow::between(old, new),
            baselines: BaselineRow::between(&old.baselines, &new.baselines),
            servers: server_rows(change, configs),
            ..Self::default()
        };
        // A whole copy says what becomes of its entry, and a piece only that the entry changes.
        let copies = change.plan.iter().flat_map(|plan| &plan.copies);
        for (copy, action) in copies.sorted_by_key(|(copy, _)| !copy.is_whole()) {
            let Id { kind, name } = &copy.owner;
            if name.as_str() == LINKS_OWNER && action.moves() {
                report.settings_files.push(copy.shown());
                continue;
            }
            let is_own = change.plan.iter().any(|plan| plan.survey.own(name).is_some());
            if is_own || matches!(action, Action::Remove(_)) {
                rows.entry(name).or_insert_with(|| SkillRow {
                    kind: *kind,
                    change: if is_own { Outcome::Unchanged } else { Outcome::Removed },
                    version: if is_own { "own" } else { "" }.to_owned(),
                    ..row(name)
                });
            }
            rows.entry(&copy.owner.name).and_modify(|row| row.include(copy, action));
            if let Action::Blocked(obstacle) = action {
                report.problems.push(warnings::blocked(copy, obstacle));
            }
        }
        for name in change.plan.iter().flat_map(|plan| &plan.survey.goal.switched_off) {
            if let Some(row) = rows.get_mut(name)
                && row.change == Outcome::Added
            {
                row.note = Some("locked, but not installed: no selected group has it".to_owned());
            }
        }
        for (name, finding) in &resolution.findings {
            rows.entry(name).and_modify(|row| row.note = Some(finding.to_string()));
        }
        let ignore_edits = change.plan.iter().flat_map(|plan| &plan.ignore_edits);
        report.ignore_files =
            ignore_edits.filter(|edit| !edit.is_precaution).map(|edit| edit.name.clone()).collect();
        for config in configs {
            let mut settings =
                config.steps.iter().filter(|step| !matches!(step.key, Key::Server(_)));
            if config.config.is_merging() || settings.any(|step| step.writes()) {
                report.settings_files.push(config.file.name.clone());
            }
        }
        report.skills = Rows(rows.into_values().collect());
        report
    }

    pub fn changed_skills(&self) -> impl Iterator<Item = &SkillRow> {
        self.skills
            .iter()
            .filter(|row| !matches!(row.change, Outcome::Unchanged | Outcome::Blocked))
    }

    pub fn holds_anything(&self) -> bool {
        !self.held.is_empty() || !self.held_packages.is_empty() || !self.held_baselines.is_empty()
    }

    pub fn changes_anything(&self) -> bool {
        self.lock_changed
            || self.changed_skills().next().is_some()
            || !self.servers.is_empty()
            || !self.ignore_files.is_empty()
            || !self.settings_files.is_empty()
    }
}

/// With a plan, the servers whose entries change. Without, those that the lock changes.
fn server_rows(change: &Change, configs: &[ConfigPlan]) -> Vec<ServerRow> {
    let requirements = &change.workspace.requirements;
    let row = |name: &str, change, servers: &Servers| {
        let wanted = servers.get(name).map(|(_, wanted)| wanted);
        let (command, skills) = wanted.map(|it| (it.server.to_string(), it.skills.clone())).unzip();
        ServerRow {
            name: name.to_owned(),
            change,
            command,
            skills: skills.unwrap_or_default(),
            files: Vec::new(),
        }
    };
    let Some(plan) = &change.plan else {
        let [old, new] = [&*change.workspace.lock, &change.resolution.lock]
            .map(|lock| Servers::wanted(requirements, lock).unwrap_or_default());
        let [before, after] = [&old, &new].map(|servers| {
            BTreeMap::from_iter(servers.0.iter().map(|(name, it)| (name, &it.server)))
        });
        return Difference::between(&before, &after)
            .into_iter()
            .map(|(name, change)| row(name.as_str(), change, &new))
            .collect();
    };
    let mut rows = BTreeMap::<&str, ServerRow>::new();
    for config in configs {
        for step in config.steps.iter().filter(|step| step.writes()) {
            let Key::Server(name) = &step.key else { continue };
            let difference = match step.action {
                EntryAction::Add => Difference::Added,
                _ if step.wanted.is_none() => Difference::Removed,
                _ => Difference::Changed,
            };
            let known = rows
                .entry(name.as_str())
                .or_insert_with(|| row(name.as_str(), difference, &plan.survey.goal.servers));
            known.change =
                if known.change == difference { difference } else { Difference::Changed };
            known.files.push(config.file.name.clone());
        }
    }
    rows.into_values().collect()
}

fn part_changes(old: &Locked, new: &Locked) -> Vec<(Difference, &'static str, Vec<SkillName>)> {
    let mut changes = Vec::new();
    for ((old, kind), (new, _)) in old.provides.by_kind().into_iter().zip(new.provides.by_kind()) {
        changes.push((Difference::Added, kind, Vec::from_iter(new - old)));
        changes.push((Difference::Removed, kind, Vec::from_iter(old - new)));
    }
    changes.retain(|(.., names)| !names.is_empty());
    changes
}

impl Row for SkillRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}
