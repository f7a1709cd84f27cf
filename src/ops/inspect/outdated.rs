//! `outdated`: what `update` would move, and what lies beyond the ranges. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::lock::Locked;
use crate::model::{
    CapabilityChange, Difference, Error, Kind, Location, Notice, Result, Selector, Spec, is_beyond,
    list, present,
};
use crate::ops::baselines::BaselineRow;
use crate::ops::change::report::{Outcome, PackageRow, SkillRow};
use crate::ops::{Row, Rows, Workspace};
use crate::resolve::{Finding, Intent, Resolution, Targets, Unmoved, Want};
use crate::sys::parallel;

/// What makes the answer "behind".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    /// What `update` would change, or is gone upstream.
    Compatible,
    /// Also what lies beyond a range or pin.
    Any,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Current,
    /// Only a version beyond its range or pin is newer.
    Beyond,
    /// `update` would change its entry.
    Outdated,
    /// Its source no longer has it.
    Gone,
    /// Its source could not be asked.
    Unknown,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OutdatedRow {
    #[serde(skip)]
    pub kind: Kind,
    pub name: String,
    pub status: Standing,
    pub locked: Option<String>,
    /// What `update` would move to.
    pub in_range: Option<String>,
    pub newest: Option<String>,
    pub why: Option<String>,
    /// What `in_range` can do differently.
    pub capabilities: Vec<CapabilityChange>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OutdatedReport {
    #[serde(flatten)]
    pub skills: Rows<OutdatedRow>,
    /// The packages that servers and scripts run.
    pub packages: Vec<OutdatedRow>,
    /// The baselines that `update` would move.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub baselines: Vec<OutdatedRow>,
    /// Why something could not be checked. The exit code is 2 if there is any.
    pub errors: Vec<Notice>,
}

impl OutdatedReport {
    pub fn rows(&self) -> impl Iterator<Item = &OutdatedRow> {
        self.baselines.iter().chain(self.skills.iter()).chain(&self.packages)
    }

    pub fn is_behind(&self, fail_on: FailOn) -> bool {
        self.rows().any(|row| match row.status {
            Standing::Outdated | Standing::Gone => fail_on != FailOn::Never,
            Standing::Beyond => fail_on == FailOn::Any,
            Standing::Current | Standing::Unknown => false,
        })
    }
}

pub fn outdated(
    workspace: &mut Workspace,
    names: &[String],
    fail_on: FailOn,
) -> Result<OutdatedReport> {
    let names = workspace.move_baselines(names, Unmoved::Keep)?;
    let workspace = &*workspace;
    let moves = BaselineRow::between(&workspace.lock.baselines, &workspace.baselines.clone()?);
    let baselines = Vec::from_iter(moves.into_iter().map(baseline_row));
    let resolution = match workspace
        .resolve(Intent::Survey(Targets { names: names.clone(), ..Targets::default() }))
    {
        // The new baseline may be the very reason, as when it bans one of the project's own skills.
        Err(why) if !baselines.is_empty() => {
            let errors = vec![Error::from(why).into_notice()];
            return Ok(OutdatedReport {
                skills: Rows::default(),
                packages: Vec::new(),
                baselines,
                errors,
            });
        }
        resolution => resolution?,
    };
    let (old, new) = (&*workspace.lock, &resolution.lock);
    let all = BTreeSet::from_iter(old.skills.keys().chain(new.skills.keys()).cloned());
    let shown = names.map_or(all, |names| new.closure(names));

    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for entry in shown.iter().filter_map(|name| new.get(name)) {
        by_source.entry(entry.pin.location()).or_default().push(entry);
    }
    let look =
        |entry: &Locked| (entry.name().clone(), beyond(workspace, &resolution, entry, fail_on));
    let looked = parallel::map(by_source.into_values(), |entries| {
        Vec::from_iter(entries.into_iter().map(look))
    });
    let mut beyond = BTreeMap::from_iter(looked.into_iter().flatten());

    let (mut skills, mut errors) = (Vec::new(), BTreeSet::new());
    for name in &shown {
        let (locked, moved) = (old.get(name), new.get(name));
        let (newest, finding) = match beyond.remove(name).transpose() {
            Ok(newest) => (newest.flatten(), resolution.findings.get(name).cloned()),
            Err(error) => (None, Some(Finding::Unreachable(error))),
        };
        if let (Some(Finding::Unreachable(error)), Some(entry)) = (&finding, moved) {
            errors.insert(
                error
                    .clone()
                    .context(format!("could not check {}", entry.pin.location()))
                    .notice()
                    .clone(),
            );
        }
        let mut change = SkillRow::between(name, locked, moved);
        if let (Some(Finding::PatchConflict { with, .. }), Some(locked)) = (&finding, locked) {
            let (from, to) = locked.labels_with(with);
            (change.from, change.version) = (Some(from), to);
        }
        skills.push(row(change, locked != moved, newest, finding));
    }
    let packages = new.entries().flat_map(|entry| entry.packages(&workspace.requirements));
    for package in packages.filter(|package| new.version_of(package).is_none()) {
        let warning = Notice::new(format!("`{package}` is not pinned, so it was not checked"));
        workspace.warn(warning.hint("`skillpm update` tries to pin it"));
    }
    let unchecked = resolution.unchecked.iter();
    errors.extend(unchecked.map(|(name, error)| {
        error.clone().context(format!("could not check `{name}`")).notice().clone()
    }));
    Ok(OutdatedReport {
        skills: Rows(skills),
        packages: package_rows(workspace, &resolution),
        baselines,
        errors: errors.into_iter().collect(),
    })
}

fn baseline_row(change: BaselineRow) -> OutdatedRow {
    let (locked, in_range, why) = match change.change {
        Difference::Added => {
            (None, Some(change.version), "a baseline that is not locked yet".to_owned())
        }
        Difference::Removed => {
            (Some(change.version), None, "a baseline that is no longer needed".to_owned())
        }
        Difference::Changed => {
            (change.from, Some(change.version), format!("baseline changed: {}", list(change.parts)))
        }
    };
    OutdatedRow {
        kind: Kind::Skill,
        name: change.name,
        status: Standing::Outdated,
        locked,
        newest: in_range.clone(),
        in_range,
        why: Some(why),
        capabilities: Vec::new(),
    }
}

fn row(
    change: SkillRow,
    moves: bool,
    beyond: Option<String>,
    finding: Option<Finding>,
) -> OutdatedRow {
    let status = match &finding {
        Some(Finding::Unreachable(_)) => Standing::Unknown,
        Some(Finding::Gone(_) | Finding::Renamed { .. }) => Standing::Gone,
        Some(Finding::PatchConflict { .. }) => Standing::Outdated,
        _ if moves => Standing::Outdated,
        Some(Finding::OutOfReach { .. }) => Standing::Beyond,
        _ if beyond.is_some() => Standing::Beyond,
        _ => Standing::Current,
    };
    let kinds = BTreeSet::from_iter(change.capabilities.iter().map(|capability| capability.kind));
    let why = match (change.change, status) {
        (Outcome::Added, _) => Some("not locked yet".to_owned()),
        (Outcome::Removed, _) => Some("no longer needed".to_owned()),
        (Outcome::Updated, _) if kinds.is_empty() && finding.is_some() => None,
        (Outcome::Updated, _) if kinds.is_empty() => Some("files changed".to_owned()),
        (Outcome::Updated, _) => Some(format!("capabilities changed: {}", list(kinds))),
        (_, Standing::Outdated) if moves => Some("the lock does not fit the manifest".to_owned()),
        (_, Standing::Beyond) if beyond.is_some() => Some("beyond its range or pin".to_owned()),
        _ => None,
    };
    let is_known =
        !matches!(status, Standing::Unknown | Standing::Gone) && change.change != Outcome::Removed;
    let in_range = is_known.then(|| change.version.clone());
    let beyond = match &finding {
        Some(Finding::OutOfReach { version, .. }) => beyond.or(Some(version.clone())),
        _ => beyond,
    };
    let why = match (finding, why) {
        (Some(finding), Some(why)) if is_known => Some(format!("{finding}; {why}")),
        (finding, why) => finding.map(|finding| finding.to_string()).or(why),
    };
    OutdatedRow {
        kind: change.kind,
        name: change.name.to_string(),
        status,
        locked: (change.change != Outcome::Added).then(|| change.from.unwrap_or(change.version)),
        newest: beyond.or(in_range.clone()),
        in_range,
        why,
        capabilities: change.capabilities,
    }
}

/// The label of a newer release than `entry`'s range or pin admits.
fn beyond(
    workspace: &Workspace,
    resolution: &Resolution,
    entry: &Locked,
    fail_on: FailOn,
) -> Result<Option<String>> {
    let is_limited = entry.request.selector.is_some() || entry.pin.release().versions.is_some();
    let is_lost = matches!(
        resolution.findings.get(entry.name()),
        Some(Finding::Unreachable(_) | Finding::Gone(_) | Finding::Renamed { .. })
    );
    if !is_limited
        || is_lost
        || workspace.requirements.baseline_of(entry.name(), entry.included_by.as_ref()).is_some()
        || entry.listed.marketplace.is_some()
        || matches!(entry.pin.location(), Location::Path(_) | Location::Url(_))
    {
        return Ok(None);
    }
    let want = Want::new(
        entry.name(),
        Spec { kind: entry.id.kind, ..Spec::new(entry.pin.location(), entry.request.clone()) },
    );
    let (source, query) = (workspace.sources.get(&entry.pin.location())?, want.query(Some(entry)));
    let look = || {
        let Some(newest) = source.newest(&query)? else { return Ok(None) };
        if newest.commit.is_some() && newest.commit == entry.pin.commit() {
            return Ok(None);
        }
        let pinned = match entry.request.selector.is_some() {
            true => source.select(&query)?,
            false => entry.pin.release(),
        };
        let is_newer = match (&newest.version, &entry.request.selector) {
            (Some(_), Some(Selector::Tag(tag))) => newest.tag.as_ref() != Some(tag),
            (Some(version), _) => is_beyond(version, pinned.version.as_deref()),
            (None, _) => true,
        };
        // A version's name is reason enough to show it, but only other files are reason to fail.
        let must_differ = is_newer
            && entry.pin.tree().is_some()
            && (newest.version.is_none() || fail_on == FailOn::Any);
        if must_differ {
            let search = source.search(&newest, &query.within())?;
            if search.tree.folder_id(query.locate(&search)?.as_path())? == entry.pin.tree() {
                return Ok(None);
            }
        }
        Ok(if is_newer { newest.label() } else { None })
    };
    Ok(present(look())?.flatten())
}

fn package_rows(workspace: &Workspace, resolution: &Resolution) -> Vec<OutdatedRow> {
    let moves = PackageRow::between(&workspace.lock, &resolution.lock);
    let rows = resolution.lock.packages.keys().filter_map(|package| {
        let is_in_its_tree = |row: &&PackageRow| {
            row.dependency_of.as_ref().is_some_and(|parent| parent.location() == package.location())
        };
        let moved = moves.iter().filter(is_in_its_tree).map(|row| &row.name.name);
        let moved = Some(list(moved)).filter(|names| !names.is_empty());
        let in_its_tree = moved.map(|names| format!("new versions of what it depends on: {names}"));
        let (locked, in_range) =
            (workspace.lock.version_of(package), resolution.lock.version_of(package)?);
        let (status, why) = match locked {
            _ if resolution.unchecked.contains_key(package) => {
                (Standing::Unknown, Some("could not check"))
            }
            Some(locked) if locked == in_range => match &in_its_tree {
                Some(why) => (Standing::Outdated, Some(why.as_str())),
                None => (Standing::Current, None),
            },
            Some(_) => (Standing::Outdated, Some("new version")),
            None => (Standing::Outdated, Some("not locked yet")),
        };
        let in_range = (status != Standing::Unknown).then(|| in_range.to_owned());
        Some(OutdatedRow {
            kind: Kind::Skill,
            name: package.to_string(),
            status,
            locked: locked.map(str::to_owned),
            newest: if package.range.is_none() { in_range.clone() } else { None },
            in_range,
            why: why.map(str::to_owned),
            capabilities: Vec::new(),
        })
    });
    rows.collect()
}

impl Row for OutdatedRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}
