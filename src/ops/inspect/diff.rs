//! `diff`: a project's local edits, or what `update` would bring.

use schemars::JsonSchema;
use serde::Serialize;

use crate::host::WantedCopy;
use crate::lock::Locked;
use crate::model::{CapabilityChange, Difference, Kind, Notice, Result, SkillName};
use crate::ops::change::report::{FileRow, PackageRow, SkillRow};
use crate::ops::{Row, Rows, Status, Workspace};
use crate::resolve::{Finding, Intent, Targets, Unmoved};
use crate::skill::{Files, patch};
use crate::sync::{Found, InstalledCopy};

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct DiffReport {
    #[serde(flatten)]
    pub skills: Rows<DiffRow>,
    /// The packages of servers and scripts that would move.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<PackageRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DiffRow {
    #[serde(skip)]
    pub kind: Kind,
    pub name: SkillName,
    /// What the left side is.
    pub from: String,
    /// What the right side is: a folder, or a version.
    pub to: String,
    pub capabilities: Vec<CapabilityChange>,
    pub files: Vec<FileRow>,
    /// A unified diff.
    pub diff: String,
}

impl Workspace {
    /// What a copy was before any edit: the wanted files, unless it is from an earlier pin.
    fn base_of(&self, copy: &InstalledCopy, wanted: &WantedCopy) -> Result<(String, Files)> {
        let WantedCopy { entry: wanted, piece, .. } = wanted;
        if let Some(piece) = piece {
            return Ok((wanted.pin.label(), piece.clone()));
        }
        let is_behind =
            copy.recorded.iter().all(|state| Some(state.files.hash()) != wanted.identity());
        if is_behind
            && let Some(pin) = copy.recorded.first().and_then(|state| state.pin())
            && !pin.is_path()
            && pin.hash() != wanted.pin.hash()
        {
            let earlier = Locked { pin: pin.clone(), ..Locked::clone(wanted) };
            // The patch may have been refreshed since, and then shows as edits.
            let files = self
                .files_of(&earlier, &self.patches)
                .or_else(|_| earlier.adapt(&self.source_of(&earlier)?, None));
            return Ok((pin.label(), files?));
        }
        Ok((wanted.pin.label(), self.files_of(wanted, &self.patches)?))
    }
}

fn capability_changes(entry: &Locked, before: &Files, after: &Files) -> Vec<CapabilityChange> {
    let [before, after] = [before, after].map(|files| {
        let mut read = Locked::new(entry.id.clone(), entry.pin.clone());
        // Files that cannot be read as a skill or a plugin can do nothing.
        drop(read.read_parts(files));
        read.capabilities
    });
    before.changes_to(&after)
}

pub fn local(workspace: &Workspace, names: &[String]) -> Result<DiffReport> {
    let plan = Status::of(workspace)?.plan;
    let unknown = names.iter().filter(|name| !plan.survey.packages.contains_key(name.as_str()));
    workspace.named(&Vec::from_iter(unknown.cloned()))?;
    let mut report = DiffReport::default();
    for (copy, _) in plan.copies {
        let (Found::Folder(on_disk, listing), Some(wanted)) = (&copy.found, &copy.wanted) else {
            continue;
        };
        let is_as_installed =
            copy.recorded.iter().any(|state| state.files == *listing) && on_disk.strays.is_empty();
        if !names.is_empty() && !names.contains(&copy.owner.name.to_string())
            || is_as_installed
            || copy.current_files().is_some()
        {
            continue;
        }
        let (from, base) = workspace.base_of(&copy, wanted)?;
        let (before, strays) =
            (base.listing(), on_disk.strays.iter().map(|path| (path.clone(), Difference::Added)));
        let changed = Difference::between(&before.0, &listing.0)
            .into_iter()
            .map(|(path, change)| (path.to_string(), change));
        report.skills.push(DiffRow {
            kind: copy.owner.kind,
            from,
            to: copy.shown(),
            capabilities: capability_changes(&wanted.entry, &base, &on_disk.files),
            files: changed.chain(strays).map(|(path, change)| FileRow { path, change }).collect(),
            diff: patch::show(
                &base.without_secrets(),
                &on_disk.files.without_secrets(),
                &if copy.folder.holds_files() { copy.folder.name.clone() } else { copy.shown() },
            )?,
            name: copy.owner.name,
        });
    }
    Ok(report)
}

pub fn upstream(workspace: &mut Workspace, names: &[String]) -> Result<DiffReport> {
    let targets =
        Targets { names: workspace.move_baselines(names, Unmoved::Keep)?, ..Targets::default() };
    let workspace = &*workspace;
    let resolution = workspace.resolve(Intent::Survey(targets))?;
    resolution.require_reachable()?;
    for (name, finding) in &resolution.findings {
        workspace.warn(Notice::new(format!("`{name}`: {finding}")));
    }
    let (old, new) = (&workspace.lock, &resolution.lock);
    let changed = Difference::between(&old.skills, &new.skills);
    let entries = changed.iter().flat_map(|(name, _)| old.get(*name));
    // Fetched as one batch here; each is then at hand, or fails again with its own error.
    drop(workspace.sources.restore_all(&Vec::from_iter(entries)));

    let mut report =
        DiffReport { packages: PackageRow::between(old, new), ..DiffReport::default() };
    report.packages.retain(PackageRow::is_news);
    for (name, _) in changed {
        let files = |entry: Option<&Locked>, patches| {
            entry.map_or(Ok(Files::default()), |it| workspace.files_of(it, patches))
        };
        let (before, after) =
            (files(old.get(name), &workspace.patches)?, files(new.get(name), &resolution.patches)?);
        let row = SkillRow::between(name, old.get(name), new.get(name));
        let label =
            |entry: Option<&Locked>, label: String| entry.map_or("nothing".to_owned(), |_| label);
        report.skills.push(DiffRow {
            kind: row.kind,
            name: name.clone(),
            from: label(old.get(name), row.from.unwrap_or(row.version.clone())),
            to: label(new.get(name), row.version),
            capabilities: row.capabilities,
            files: FileRow::between(&before, &after),
            diff: patch::show(&before, &after, name.as_str())?,
        });
    }
    // A patch that conflicts has no patched new version, so both sides are shown without it.
    for (name, finding) in &resolution.findings {
        let (Finding::PatchConflict { with, .. }, Some(locked)) = (finding, old.get(name)) else {
            continue;
        };
        let (before, after) = (workspace.source_of(locked)?, workspace.source_of(with)?);
        let (from, to) = locked.labels_with(with);
        report.skills.push(DiffRow {
            kind: locked.id.kind,
            name: name.clone(),
            from,
            to,
            capabilities: capability_changes(locked, &before, &after),
            files: FileRow::between(&before, &after),
            diff: patch::show(&before, &after, name.as_str())?,
        });
    }
    report.skills.sort_by(|a, b| a.name.cmp(&b.name));
    report.skills.retain(|row| !row.files.is_empty());
    Ok(report)
}

impl Row for DiffRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}
