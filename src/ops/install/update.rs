//! `update`: moves pins, and says what each move changes.

use std::collections::{BTreeMap, BTreeSet};

use crate::lock::{Lock, Locked};
use crate::manifest::{Editor, Manifest};
use crate::model::{
    Difference, Entry, ErrorKind, Location, Notice, Range, Result, SkillName, list,
};
use crate::ops::change::report::{ChangeReport, FileRow, Outcome, PackageRow, SkillRow};
use crate::ops::{Change, SyncOptions, Workspace};
use crate::resolve::{Finding, Intent, Resolution, Targets, Want};
use crate::sync::Force;
use crate::sys::parallel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranges {
    Keep,
    /// Widen each to admit the newest version.
    Widen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caution {
    None,
    /// Hold back whatever adds or changes a capability.
    Safe,
}

pub struct UpdateOptions {
    pub names: Vec<String>,
    pub ranges: Ranges,
    pub caution: Caution,
    pub force: Force,
}

pub struct Update {
    pub change: Change,
    held: Vec<SkillRow>,
    held_packages: Vec<PackageRow>,
    /// The ranges that were not widened, because a patch conflicts with the newest version.
    conflicts: Vec<Notice>,
}

pub fn prepare(mut workspace: Workspace, options: &UpdateOptions) -> Result<Update> {
    let mut targets = Targets { names: workspace.named(&options.names)?, ..Targets::default() };
    let original = workspace.manifest.clone();
    let mut wider = if options.ranges == Ranges::Widen {
        wider_ranges(&workspace, &targets)?
    } else {
        Vec::new()
    };
    let conflicts = drop_conflicting(&mut workspace, &original, &mut wider)?;
    let (mut held, mut held_packages) = (BTreeMap::new(), Vec::new());
    let mut resolution = loop {
        workspace.set_manifest(widen(&original, &wider, &targets.held)?)?;
        let resolution = match workspace.resolve(Intent::Update(targets.clone())) {
            Err(_) if drop_contested(&workspace, &mut wider) => continue,
            resolution => resolution?,
        };
        require_reachable(&resolution)?;
        if options.caution == Caution::None {
            break resolution;
        }
        let risky = risky(&workspace, &resolution);
        let mut packages = PackageRow::between(&workspace.lock.lock, &resolution.lock);
        packages
            .retain(|row| row.from.is_some() && row.version.is_some() && !targets.holds_packages);
        if targets.holds_packages && risky.iter().all(|(name, _)| targets.held.contains(name)) {
            break resolution;
        }
        held_packages.extend(packages);
        targets.holds_packages = true;
        for (name, note) in risky {
            let row = || SkillRow { note, ..detailed_row(&workspace, &resolution.lock, &name) };
            held.entry(name.clone()).or_insert_with(row);
            targets.held.insert(name);
        }
    };
    // A skill that the user has only just declared, or a local one, cannot be held.
    held.retain(|name, _| resolution.lock.skills.get(name) == workspace.lock.lock.skills.get(name));
    follow_moves(&mut workspace, &mut resolution)?;
    let change = workspace
        .plan(resolution, SyncOptions { force: options.force, ..SyncOptions::default() })?;
    Ok(Update { change, held: held.into_values().collect(), held_packages, conflicts })
}

/// One source that cannot be asked stops the whole update: half an answer would pass for all of it.
pub fn require_reachable(resolution: &Resolution) -> Result<()> {
    for (name, finding) in &resolution.findings {
        if let Finding::Unreachable(error) = finding {
            let location = &resolution.lock.skills[name].location;
            return Err(error.clone().context(format!("could not check `{name}` in {location}")));
        }
    }
    Ok(())
}

/// The skills whose newest version lies beyond their range, each with a range that admits it.
fn wider_ranges(workspace: &Workspace, targets: &Targets) -> Result<Vec<(Want, Range)>> {
    let wants = workspace.resolve(Intent::Survey(targets.clone()))?.wants.into_values();
    let is_target =
        |want: &Want| targets.names.as_ref().is_none_or(|names| names.contains(&want.name));
    let widened = |want: Want| {
        let Some(range) = want.spec.request.range() else { return Ok(None) };
        let (source, query) = (
            workspace.sources.get(&want.spec.location)?,
            want.query(workspace.lock.lock.skills.get(&want.name)),
        );
        let (newest, in_range) =
            match source.newest(&query).and_then(|newest| Ok((newest, source.select(&query)?))) {
                Err(error) if error.is_missing() => return Ok(None),
                found => found?,
            };
        let newest = newest.and_then(|release| release.version);
        let newest = newest.filter(|newest| {
            crate::ops::inspect::outdated::is_beyond(newest, in_range.version.as_deref())
        });
        let wider = newest.and_then(|newest| match want.spec.location {
            Location::Pypi(_) => format!(">={newest}").parse().ok(),
            Location::Crate(_) | Location::R(_) => newest.parse().ok(),
            _ => Range::caret(&newest),
        });
        Ok(wider.filter(|wider| wider != range).map(|wider| (want.clone(), wider)))
    };
    parallel::map(wants.filter(is_target), widened)
        .into_iter()
        .filter_map(Result::transpose)
        .collect()
}

/// Takes out each range that its skill's patch would not survive, so that the others can go ahead.
fn drop_conflicting(
    workspace: &mut Workspace,
    manifest: &Manifest,
    wider: &mut Vec<(Want, Range)>,
) -> Result<Vec<Notice>> {
    let mut conflicts = Vec::new();
    for (want, range) in Vec::from_iter(wider.extract_if(.., |(want, _)| want.spec.patch.is_some()))
    {
        let trial = [(want.clone(), range.clone())];
        workspace.set_manifest(widen(manifest, &trial, &BTreeSet::new())?)?;
        let name = want.name;
        if workspace.resolve(Intent::Complete).is_err_and(|error| error.kind() == ErrorKind::No) {
            let merge = workspace.project().command(&format!("patch {name} --merge"));
            conflicts.push(
                Notice::new(format!(
                    "`{name}` keeps its range: its patch conflicts with `{range}`"
                ))
                .hint(format!("give it `version = \"{range}\"`, and run {merge}")),
            );
        } else {
            wider.extend(trial);
        }
    }
    Ok(conflicts)
}

/// Leaves as they were the ranges that a skill which requires theirs objects to, and says if any was.
fn drop_contested(workspace: &Workspace, wider: &mut Vec<(Want, Range)>) -> bool {
    let count = wider.len();
    wider.retain(|(want, range)| {
        let newest = Some(range.as_str().trim_start_matches(['^', '>', '=']));
        let objects = |(name, _, need): (SkillName, &str, &Entry)| {
            name == want.name && need.range().is_some_and(|it| !it.admits(newest))
        };
        let objector =
            workspace.lock.lock.skills.values().find(|parent| parent.needs().any(objects));
        let warn = |parent: &Locked| {
            Notice::new(format!(
                "`{}` keeps its range, since `{}` cannot use {range}",
                want.name, parent.name
            ))
        };
        objector.map(|parent| workspace.warn(warn(parent))).is_none()
    });
    wider.len() < count
}

fn widen(
    manifest: &Manifest,
    wider: &[(Want, Range)],
    held: &BTreeSet<SkillName>,
) -> Result<Manifest> {
    let mut editor = None;
    for (want, range) in wider {
        let shares_range = |other: &Want| {
            other.name == want.name
                || want.included_by.is_some() && other.included_by == want.included_by
        };
        if wider.iter().any(|(other, _)| shares_range(other) && held.contains(&other.name)) {
            continue;
        }
        let editor = match &mut editor {
            Some(editor) => editor,
            None => editor.insert(Editor::new(manifest)?),
        };
        let is_shared = wider.iter().all(|(other, its)| !shares_range(other) || its == range);
        match &want.included_by {
            Some(source) if is_shared => {
                editor.set(&["sources", source.as_str(), "version"], range)?
            }
            Some(_) => {}
            None => editor.set_skill_key(&want.name, "version", range.as_str())?,
        }
    }
    editor.map_or_else(|| Ok(manifest.clone()), Editor::finish)
}

/// The skills that gain or change a capability, and those that would bring one of them in.
fn risky(workspace: &Workspace, resolution: &Resolution) -> BTreeMap<SkillName, Option<String>> {
    let (old, new) = (&workspace.lock.lock, &resolution.lock);
    let (mut pending, mut risky) = (Vec::new(), BTreeMap::new());
    for (name, entry) in &new.skills {
        let was = old.skills.get(name);
        let row = SkillRow::between(name, was, Some(entry));
        let gains = row.capabilities.iter().any(|it| it.change != Difference::Removed);
        // A script's digest does not cover its mode.
        let modes = Vec::from_iter(
            was.into_iter().flat_map(|it| entry.executables.difference(&it.executables)),
        );
        if gains || !modes.is_empty() {
            risky.insert(
                name.clone(),
                (!gains).then(|| format!("it makes {} executable", list(modes))),
            );
            pending.push(name);
        }
    }
    while let Some(name) = pending.pop() {
        for parent in new.dependents(name).filter(|_| !resolution.wants.contains_key(name)) {
            if !risky.contains_key(&parent.name) {
                risky.insert(
                    parent.name.clone(),
                    Some(format!("it requires `{name}`, which is held")),
                );
                pending.push(&parent.name);
            }
        }
    }
    risky
}

/// Where the manifest names a folder that upstream has moved, names the new one.
fn follow_moves(workspace: &mut Workspace, resolution: &mut Resolution) -> Result<()> {
    for (name, finding) in &resolution.findings {
        let Finding::Moved { to, .. } = finding else { continue };
        if workspace.manifest.skills.get(name).is_some_and(|spec| spec.request.subdir.is_some()) {
            let mut editor = Editor::new(&workspace.manifest)?;
            editor.set_skill_key(name, "subdir", &to.to_string())?;
            workspace.set_manifest(editor.finish()?)?;
            for lock in [&mut resolution.lock, &mut resolution.live] {
                lock.skills
                    .entry(name.clone())
                    .and_modify(|entry| entry.request.subdir = Some(to.clone()));
            }
        }
    }
    Ok(())
}

fn detailed_row(workspace: &Workspace, new: &Lock, name: &SkillName) -> SkillRow {
    let row = SkillRow::between(name, workspace.lock.lock.skills.get(name), new.skills.get(name));
    SkillRow { files: changed_files(workspace, new, name), ..row }
}

/// Empty if the old files can no longer be had.
fn changed_files(workspace: &Workspace, new: &Lock, name: &SkillName) -> Vec<FileRow> {
    let files = |lock: &Lock| workspace.sources.restore(lock.skills.get(name)?).ok();
    files(&workspace.lock.lock)
        .zip(files(new))
        .map_or(Vec::new(), |(old, new)| FileRow::between(&old, &new))
}

impl Update {
    /// Adds what only an update has to say to the report of its change.
    pub fn complete(self, mut report: ChangeReport) -> ChangeReport {
        let Change { workspace, resolution, .. } = &self.change;
        for row in report.skills.iter_mut().filter(|row| row.change == Outcome::Updated) {
            row.files = changed_files(workspace, &resolution.lock, &row.name);
        }
        let command = |words: String| workspace.project().command(&words);
        for (name, finding) in &resolution.findings {
            let kept = Notice::new(format!("`{name}` keeps its pin: {finding}"));
            match finding {
                Finding::Gone(_) => workspace
                    .warn(kept.hint(format!("drop it with {}", command(format!("remove {name}"))))),
                Finding::Renamed { to } => {
                    let add =
                        command(format!("add {} {to}", resolution.lock.skills[name].location));
                    workspace.warn(kept.hint(format!(
                        "switch with {} and {add}",
                        command(format!("remove {name}"))
                    )));
                }
                Finding::PatchConflict { .. } => {
                    let merge = command(format!("patch {name} --merge"));
                    report.problems.push(kept.hint(format!("merge it with {merge}")));
                }
                Finding::OutOfReach { .. } => {
                    workspace.warn(Notice::new(format!("`{name}` {finding}")))
                }
                Finding::PatchAbsorbed => workspace.warn(
                    Notice::new(format!("`{name}`: {finding}"))
                        .hint("take `patch` out of its entry, and delete the file"),
                ),
                _ => {}
            }
        }
        report.problems.extend(self.conflicts);
        ChangeReport { held: self.held, held_packages: self.held_packages, ..report }
    }
}
