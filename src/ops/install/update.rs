//! `update`: moves pins, and says what each move changes.

use std::collections::{BTreeMap, BTreeSet};

use super::renames::{self, Rename};
use crate::audit::{self, Rule};
use crate::lock::{Baseline, Lock, Locked};
use crate::manifest::Editor;
use crate::model::{
    Capabilities, CapabilityChange, Entry, Location, Notice, Range, Result, SkillName, is_beyond,
    present, shell_word,
};
use crate::ops::baselines::BaselineRow;
use crate::ops::change::report::{ChangeReport, FileRow, Outcome, PackageRow, SkillRow};
use crate::ops::{Change, ChangeOptions, Workspace};
use crate::resolve::{Finding, Intent, Resolution, Targets, Unmoved, Unresolved, Want};
use crate::sync::Force;
use crate::sys::parallel;
use crate::sys::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranges {
    Keep,
    /// Widen each to admit the newest version.
    Widen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caution {
    None,
    /// Hold back every gain, and every new finding that matters.
    Safe,
}

pub struct UpdateOptions {
    pub names: Vec<String>,
    pub ranges: Ranges,
    pub caution: Caution,
    pub follows_renames: bool,
    pub force: Force,
}

pub struct Update {
    pub change: Change,
    follows_renames: bool,
    renames: Vec<Rename>,
    held: Vec<SkillRow>,
    held_packages: Vec<PackageRow>,
    held_baselines: Vec<BaselineRow>,
    /// The ranges that were not widened, because a patch conflicts with the newest version.
    conflicts: Vec<Notice>,
}

pub fn prepare(mut workspace: Workspace, options: &UpdateOptions) -> Result<Update> {
    let is_personal = |name: &String| workspace.lock.personal.skills.contains(name.as_str());
    if options.names.is_empty() || !options.names.iter().all(is_personal) {
        workspace.upgrade_lock();
    }
    let (names, held_baselines) = move_baselines(&mut workspace, options)?;
    let mut targets = Targets { names, ..Targets::default() };
    let renames = if options.follows_renames {
        follow_renames(&mut workspace, &mut targets, options.caution)?
    } else {
        Vec::new()
    };
    let original = workspace.requirements.text().clone();
    let mut wider = if options.ranges == Ranges::Widen {
        wider_ranges(&workspace, &targets)?
    } else {
        Vec::new()
    };
    let conflicts = drop_conflicting(&mut workspace, &original, &mut wider)?;
    let (mut held, mut held_packages) = (BTreeMap::new(), Vec::new());
    // Each trial may rule out some ranges or hold back some skills, until nothing more has to give.
    loop {
        workspace.edit_manifest(widen(&original, &wider, &targets.held)?)?;
        if wider.is_empty() && options.caution == Caution::None {
            break;
        }
        let trial = match workspace.resolve(Intent::Update(targets.clone())) {
            Err(_) if drop_contested(&workspace, &mut wider) => continue,
            trial => trial?,
        };
        trial.require_reachable()?;
        if options.caution == Caution::None {
            break;
        }
        let mut risky = risky(&workspace, &trial)?;
        risky.retain(|name, _| renames.iter().all(|rename| rename.to != *name));
        if targets.holds_packages && risky.keys().all(|name| targets.held.contains(name)) {
            break;
        }
        if !targets.holds_packages {
            held_packages = PackageRow::between(&workspace.lock, &trial.lock);
            held_packages.retain(|row| row.is_news() && row.version.is_some());
            targets.holds_packages = true;
        }
        for (name, note) in risky {
            let row = || SkillRow { note, ..detailed_row(&workspace, &trial.lock, &name) };
            held.entry(name.clone()).or_insert_with(row);
            targets.held.insert(name);
        }
    }
    let follows_renames = options.follows_renames;
    let options =
        ChangeOptions { intent: Intent::Update(targets), ..ChangeOptions::forcing(options.force) };
    let change = Change::new(workspace, options)?;
    // A skill that the user has only just declared, or a local one, cannot be held.
    held.retain(|name, _| change.resolution.lock.get(name) == change.workspace.lock.get(name));
    Ok(Update {
        change,
        follows_renames,
        renames,
        held: held.into_values().collect(),
        held_packages,
        held_baselines,
        conflicts,
    })
}

/// An entry under a new name cannot be held, so `--safe` leaves one that has a gain under its old name.
fn follow_renames(
    workspace: &mut Workspace,
    targets: &mut Targets,
    caution: Caution,
) -> Result<Vec<Rename>> {
    let mut renames = renames::find(workspace, targets)?;
    if caution == Caution::Safe && !renames.is_empty() {
        let (manifest, patches) = (workspace.editor()?, workspace.patches.clone());
        renames::follow(workspace, &renames)?;
        let trial = workspace.resolve(Intent::Complete)?;
        let concerns = workspace.concerns(&trial, matters)?;
        let is_risky = |rename: &mut Rename| {
            let changes = trial
                .lock
                .get(&rename.to)
                .map(|new| new.changes_from(workspace.lock.get(&rename.from)));
            concerns.contains_key(&rename.to)
                || changes.iter().flatten().any(CapabilityChange::is_gain)
        };
        for Rename { from, to, .. } in renames.extract_if(.., is_risky).collect::<Vec<_>>() {
            let warning = Notice::new(format!(
                "`{from}` keeps its name, since `{to}` has a gain or a finding"
            ));
            workspace.warn(
                warning.hint(format!("take it with `skillpm update {from} --follow-renames`")),
            );
        }
        workspace.patches = patches;
        workspace.edit_manifest(manifest)?;
    }
    renames::follow(workspace, &renames)?;
    if let Some(names) = &mut targets.names {
        names.extend(renames.iter().map(|rename| rename.to.clone()));
    }
    Ok(renames)
}

fn matters(finding: &audit::Finding) -> bool {
    finding.is_serious() || finding.rule == Rule::DownloadAndRun
}

/// Gives the skills that were named, and the baselines that `--safe` holds back. A baseline's pins
/// come all together or not at all, so one new capability holds them all.
fn move_baselines(
    workspace: &mut Workspace,
    options: &UpdateOptions,
) -> Result<(Option<BTreeSet<SkillName>>, Vec<BaselineRow>)> {
    workspace.complete_baselines()?;
    let (old, old_servers) = (workspace.baselines.clone()?, workspace.requirements.servers.clone());
    let names = workspace.move_baselines(&options.names, Unmoved::Reread)?;
    let moves = BaselineRow::between(&old, &workspace.baselines.clone()?);
    if options.caution == Caution::None || moves.is_empty() {
        return Ok((names, Vec::new()));
    }
    let trial = workspace.resolve(Intent::Complete)?;
    let mut servers = workspace.requirements.servers.iter();
    let keeps_its_rules = |(name, old): (&String, &Baseline)| {
        let new = trial.lock.baselines.get(name);
        let [before, after] = [Some(old), new].map(|baseline| {
            Capabilities::of_policy(baseline.and_then(|baseline| baseline.manifest.get("policy")))
        });
        let has_its_roots = old.roots.is_empty() || new.is_some_and(|new| new.roots == old.roots);
        has_its_roots && !before.changes_to(&after).iter().any(CapabilityChange::is_gain)
    };
    let is_safe = risky(workspace, &trial)?.is_empty()
        && old.iter().all(keeps_its_rules)
        && servers
            .all(|(name, new)| old_servers.get(name).is_some_and(|old| old.value == new.value))
        && PackageRow::between(&workspace.lock, &trial.lock).iter().all(|it| it.version.is_none());
    if is_safe {
        return Ok((names, Vec::new()));
    }
    workspace.set_baselines(old)?;
    Ok((names, moves))
}

/// The skills whose newest version lies beyond their range, each with a range that admits it.
fn wider_ranges(workspace: &Workspace, targets: &Targets) -> Result<Vec<(Want, Range)>> {
    let wants = workspace.resolve(Intent::Survey(targets.clone()))?.wants.into_values();
    let is_target = |want: &Want| {
        targets.names.as_ref().is_none_or(|names| names.contains(&want.name))
            && workspace.requirements.baseline_of(&want.name, want.included_by.as_ref()).is_none()
            && !workspace.requirements.is_personal(&want.name)
    };
    let widened = |want: Want| {
        let Some(range) = want.spec.request.range() else { return Ok(None) };
        let (source, query) = (
            workspace.sources.get(&want.spec.location)?,
            want.query(workspace.lock.get(&want.name)),
        );
        let found = source.newest(&query).and_then(|newest| Ok((newest, source.select(&query)?)));
        let found = found.map_err(|why| why.context(&want.spec.location));
        let Some((newest, in_range)) = present(found)? else { return Ok(None) };
        let newest = newest.and_then(|release| release.version);
        let newest = newest.filter(|newest| is_beyond(newest, in_range.version.as_deref()));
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
    original: &Text,
    wider: &mut Vec<(Want, Range)>,
) -> Result<Vec<Notice>> {
    let mut conflicts = Vec::new();
    for (want, range) in Vec::from_iter(wider.extract_if(.., |(want, _)| want.spec.patch.is_some()))
    {
        let trial = [(want.clone(), range.clone())];
        workspace.edit_manifest(widen(original, &trial, &BTreeSet::new())?)?;
        let name = want.name;
        if matches!(workspace.resolve(Intent::Complete), Err(Unresolved::Refused(_))) {
            conflicts.push(
                Notice::new(format!(
                    "`{name}` keeps its range: its patch conflicts with `{range}`"
                ))
                .hint(format!(
                    "give it `version = \"{range}\"`, and run `skillpm patch {name} --merge`"
                )),
            );
        } else {
            wider.extend(trial);
        }
    }
    Ok(conflicts)
}

/// Leaves as they were the ranges that a skill which requires theirs objects to, and says if any was.
fn drop_contested(workspace: &Workspace, wider: &mut Vec<(Want, Range)>) -> bool {
    let (count, dependents) = (wider.len(), workspace.lock.dependents());
    wider.retain(|(want, range)| {
        let newest = Some(range.as_str().trim_start_matches(['^', '>', '=']));
        let objects = |need: &Entry| need.range().is_some_and(|it| !it.admits(newest));
        let objector = dependents.of(&want.name).iter().find(|(_, need)| objects(need));
        let warn = |parent: &Locked| {
            Notice::new(format!(
                "`{}` keeps its range, since `{}` cannot use {range}",
                want.name,
                parent.name()
            ))
        };
        objector.map(|(parent, _)| workspace.warn(warn(parent))).is_none()
    });
    wider.len() < count
}

fn widen(original: &Text, wider: &[(Want, Range)], held: &BTreeSet<SkillName>) -> Result<Editor> {
    let mut editor = Editor::new(original)?;
    for (want, range) in wider {
        let shares_range = |other: &Want| {
            other.name == want.name
                || want.included_by.is_some() && other.included_by == want.included_by
        };
        if wider.iter().any(|(other, _)| shares_range(other) && held.contains(&other.name)) {
            continue;
        }

        let is_shared = wider.iter().all(|(other, its)| !shares_range(other) || its == range);
        match &want.included_by {
            Some(source) if is_shared => {
                editor.set(&["sources", source.as_str(), "version"], range)?
            }
            Some(_) => {}
            None => editor.set_skill_key(&want.name, "version", range.as_str())?,
        }
    }
    Ok(editor)
}

/// The skills that have a gain or a new finding, and those that would bring one of them in. Each
/// comes with the reason, unless its capabilities show that.
fn risky(
    workspace: &Workspace,
    resolution: &Resolution,
) -> Result<BTreeMap<SkillName, Option<String>>> {
    let (old, new) = (&*workspace.lock, &resolution.lock);
    let concerns = workspace.concerns(resolution, matters)?;
    let (mut pending, mut risky) = (Vec::new(), BTreeMap::new());
    for (name, entry) in &new.skills {
        let was = old.get(name);
        let is_lost_guard = |needed: &&Locked| {
            let lost = needed.capabilities.changes_to(&Default::default());
            new.get(needed.name()).is_none()
                && lost.iter().any(|change| change.kind.runs_unasked() && change.is_gain())
        };
        let lost_guard = was.and_then(|was| old.dependencies(was).find(is_lost_guard));
        let lost_guard =
            lost_guard.map(|guard| format!("it drops `{}`, which has a guard", guard.id));
        let reason =
            concerns.get(name).and_then(|all| all.first()).map(ToString::to_string).or(lost_guard);
        if reason.is_some() || entry.changes_from(was).iter().any(CapabilityChange::is_gain) {
            risky.insert(name.clone(), reason);
            pending.push(name);
        }
    }
    let dependents = new.dependents();
    while let Some(name) = pending.pop() {
        // A declared skill stays when it is held, so those that require it can still move.
        if resolution.wants.contains_key(name) {
            continue;
        }
        for (parent, _) in dependents.of(name) {
            if !risky.contains_key(parent.name()) {
                risky.insert(
                    parent.name().clone(),
                    Some(format!("it requires `{name}`, which is held")),
                );
                pending.push(parent.name());
            }
        }
    }
    Ok(risky)
}

fn detailed_row(workspace: &Workspace, new: &Lock, name: &SkillName) -> SkillRow {
    let row = SkillRow::between(name, workspace.lock.get(name), new.get(name));
    SkillRow { files: changed_files(workspace, new, name), ..row }
}

/// Empty if the old files can no longer be had.
fn changed_files(workspace: &Workspace, new: &Lock, name: &SkillName) -> Vec<FileRow> {
    let files = |lock: &Lock| {
        let entry = lock.get(name)?;
        entry.adapt(&workspace.source_of(entry).ok()?, None).ok()
    };
    files(&workspace.lock)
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
        for Rename { from, to, .. } in self.renames.iter().filter(|rename| rename.from != rename.to)
        {
            for row in report.skills.iter_mut().filter(|row| row.name == *to) {
                row.note = Some(format!("was `{from}`"));
            }
        }

        for (name, finding) in &resolution.findings {
            let kept = Notice::new(format!("`{name}` keeps its pin: {finding}"));
            match finding {
                Finding::Gone(_) => {
                    workspace.warn(kept.hint(format!("drop it with `skillpm remove {name}`")))
                }
                Finding::Renamed { to } => {
                    let source = shell_word(resolution.lock.skills[name].pin.location());
                    let requirements = &workspace.requirements;
                    let is_projects_own = requirements
                        .skills
                        .get(name)
                        .is_some_and(|spec| spec.origin.baseline().is_none())
                        && !requirements.is_personal(name);
                    let hint = if is_projects_own && !self.follows_renames {
                        "take every rename with `skillpm update --follow-renames`".to_owned()
                    } else {
                        format!(
                            "switch with `skillpm remove {name}` and `skillpm add {source} {to}`"
                        )
                    };
                    workspace.warn(kept.hint(hint));
                }
                Finding::PatchConflict { .. } => report
                    .problems
                    .push(kept.hint(format!("merge it with `skillpm patch {name} --merge`"))),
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
        ChangeReport {
            held: self.held,
            held_packages: self.held_packages,
            held_baselines: self.held_baselines,
            ..report
        }
    }
}
