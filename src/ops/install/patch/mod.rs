//! `patch`: keeps local edits as a patch, and finishes a merge that has conflicts.

mod carry;
mod edits;
mod merge;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use self::carry::Carried;
use self::edits::{Edits, identity};
use self::merge::Merge;
use super::declare::{entry_for, free_path, refuse_secrets};
use crate::host::ORIGINALS;
use crate::lock::Locked;
use crate::model::secrets::Secrets;
use crate::model::{Digest, Error, Kind, RelPath, Result, SkillName};
use crate::ops::change::report::{ChangeReport, FileRow};
use crate::ops::{Change, ChangeOptions, Status, Workspace};
use crate::package::Package;
use crate::resolve::{Intent, Want, apply_without_base};
use crate::skill::patch::{self, Merged};
use crate::skill::{File, Files};
use crate::sync::{Found, Overwrite};
use crate::sys::fs;

#[derive(Debug, Serialize, JsonSchema)]
pub struct PatchReport {
    pub name: SkillName,
    /// The patch file. Absent when the skill is as its source has it.
    pub patch: Option<RelPath>,
    /// The part of the project's own that the edits were written into, in place of a patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
    /// The files that the patch changes.
    pub files: Vec<FileRow>,
    #[serde(flatten)]
    pub change: ChangeReport,
}

/// A new patch, planned and waiting to be applied.
pub struct Patching {
    pub change: Change,
    name: SkillName,
    patch: Option<RelPath>,
    original: Option<String>,
    files: Vec<FileRow>,
    /// A patch file that there is no more use for.
    obsolete: Option<RelPath>,
    merge: Option<Merge>,
}

pub enum Outcome {
    Ready(Box<Patching>),
    NoEdits(Box<PatchReport>),
}

/// Records the edits in a skill's copies.
pub fn from_edits(workspace: Workspace, name: &str, secrets: Secrets) -> Result<Outcome> {
    let locked = workspace.lock.get(name);
    let is_editable = locked.is_some_and(Locked::is_editable);
    if (is_editable || locked.is_none_or(|entry| entry.id.kind.is_file()))
        && let plan = Status::of(&workspace)?.plan
        && let Some(package) = plan.survey.packages.get(name)
        && (is_editable || package.own.is_some() || package.entry.id.kind.is_file())
    {
        let home = home_of(&workspace, package, is_editable)?;
        let in_originals = || ORIGINALS.project.replace('*', name);
        let original =
            home.as_ref().map_or_else(in_originals, |home| workspace.project().show(home));
        match (Carried::of(&plan, package, &original)?, home) {
            (Some(carried), Some(home)) => return write_back(workspace, package, carried, &home),
            (Some(carried), None) if !is_editable => {
                return patch_file(workspace, &package.entry, carried, secrets);
            }
            _ if is_editable => {}
            _ => return Ok(Outcome::NoEdits(as_it_is(&workspace, name)?.into())),
        }
    }
    workspace.named(&[name.to_owned()])?;
    let resolution = workspace.resolve(Intent::Complete)?;
    if resolution.lock.named(name)?.is_editable() {
        return Err(Error::new(format!("`{name}` is editable, so it takes no patch"))
            .hint("edit it in its own folder"));
    }
    let entry = resolution.live.named(name)?;
    Ok(match Edits::of(&workspace, entry)? {
        Some(Edits { ours, merged, identity }) => {
            if secrets == Secrets::Refuse {
                check_for_secrets(&workspace, entry, &merged.files, name)?;
            }
            Outcome::Ready(settle(workspace, entry, &ours, merged, Some(identity))?.into())
        }
        None => Outcome::NoEdits(as_it_is(&workspace, name)?.into()),
    })
}

/// Where the project itself keeps a package's files, if its copies are those files unchanged.
fn home_of(workspace: &Workspace, package: &Package, is_editable: bool) -> Result<Option<PathBuf>> {
    let entry = &package.entry;
    let is_plain =
        entry.id.kind != Kind::Plugin && entry.request.skill.is_none() && entry.patch.is_none();
    match &package.own {
        Some(own) => Ok(Some(own.path.clone())),
        None if is_editable && is_plain => entry.pin.local_folder(&workspace.project().root),
        None => Ok(None),
    }
}

fn write_back(
    workspace: Workspace,
    package: &Package,
    carried: Carried,
    home: &Path,
) -> Result<Outcome> {
    let (name, before) = (package.name(), package.files.clone().unwrap_or_default());
    carried.write(&workspace, home, &before)?;
    let original = Some(workspace.project().show(home));
    let context = workspace.context.clone();
    drop(workspace);
    let overwrite = Overwrite { copies: carried.copies, ..Overwrite::default() };
    let options =
        ChangeOptions { only: vec![name.to_string()], overwrite, ..ChangeOptions::default() };
    Ok(Outcome::Ready(Box::new(Patching {
        // What was read before the edits were written is of no more use.
        change: Change::new(Workspace::edit(&context)?, options)?,
        name: name.clone(),
        patch: None,
        original,
        files: FileRow::between(&before, &carried.files),
        obsolete: None,
        merge: None,
    })))
}

fn patch_file(
    workspace: Workspace,
    entry: &Locked,
    carried: Carried,
    secrets: Secrets,
) -> Result<Outcome> {
    let edited = carried.files.only_file()?.content.read()?.to_vec();
    let files = Files::new(vec![workspace.source_of(entry)?.only_file()?.holding(edited)?])?;
    if secrets == Secrets::Refuse {
        check_for_secrets(&workspace, entry, &files, entry.name().as_str())?;
    }
    Ok(Outcome::Ready(replacing(workspace, entry, &files, carried.copies)?.into()))
}

/// Merges a skill's patch onto the release that its entry selects today.
pub fn merge_upstream(workspace: Workspace, name: &str) -> Result<Patching> {
    let old = workspace.lock.named(name)?;
    let spec = workspace
        .requirements
        .skills
        .get(name)
        .map(|it| &it.value)
        .filter(|spec| spec.patch.is_some());
    let spec = spec.ok_or_else(|| Error::new(format!("`{name}` has no patch to merge")))?;
    if spec.location.is_path() {
        return Err(Error::new(format!(
            "`{name}` is from a path, which has no earlier version to merge from"
        ))
        .hint("edit the patch, or take `patch` out of its entry"));
    }
    let (sources, want) = (&workspace.sources, Want::new(old.name(), spec.clone()));
    let query = want.query(Some(old));
    let new = sources.load_selected(&spec.location, &query)?;
    let target = Locked { listed: new.listed, ..Locked::new(old.id.clone(), new.pin) };
    let bytes = workspace.patches.read(spec)?.unwrap_or_default();
    let base = match workspace.source_of(old) {
        Ok(base) => base,
        Err(lost) => {
            let files = apply_without_base(&want, &new.files, &bytes, &lost)?;
            return prepare(workspace, &target, &files, None);
        }
    };
    let ours = patch::apply(&base, &bytes)?;
    let merged = patch::merge(&base, &ours, &new.files)?;
    settle(workspace, &target, &ours, merged, None)
}

/// Takes up a merge whose conflicts the user has settled.
pub fn continue_merge(workspace: Workspace, name: &str, secrets: Secrets) -> Result<Patching> {
    let merge = Merge::of(&workspace, name)?;
    let (target, edited, files) = merge.result(&workspace)?;
    if secrets == Secrets::Refuse {
        check_for_secrets(&workspace, &target, &files, &format!("{name} --continue"))?;
    }
    Ok(Patching { merge: Some(merge), ..prepare(workspace, &target, &files, edited)? })
}

/// Gives a merge up, and says where in the trash its files are.
pub fn abort_merge(workspace: &Workspace, name: &str) -> Result<PatchReport> {
    let merge = Merge::of(workspace, name)?;
    let change = ChangeReport {
        applied: true,
        trashed: vec![merge.discard(workspace)?],
        ..ChangeReport::default()
    };
    Ok(PatchReport { change, ..as_it_is(workspace, name)? })
}

/// The report of a command that left a skill's patch alone.
fn as_it_is(workspace: &Workspace, name: &str) -> Result<PatchReport> {
    let patch = workspace.requirements.skills.get(name).and_then(|spec| spec.patch.clone());
    Ok(PatchReport {
        name: name.parse()?,
        patch,
        original: None,
        files: Vec::new(),
        change: ChangeReport::default(),
    })
}

/// What the patch has already is public. A secret of the source counts if the patch would quote it.
/// `arguments` are `patch`'s.
fn check_for_secrets(
    workspace: &Workspace,
    target: &Locked,
    files: &Files,
    arguments: &str,
) -> Result<()> {
    let locked = workspace.lock.get(target.name());
    let patched = locked.and_then(|entry| workspace.files_of(entry, &workspace.patches).ok());
    let (source, patched) = (workspace.source_of(target)?, patched.unwrap_or_default());
    let as_patch = |files: &Files| {
        let bytes = if files.iter().len() == 0 {
            Vec::new()
        } else {
            patch::create(&source, files).unwrap_or_default()
        };
        Files::new(vec![File::new("the patch".parse()?, false, bytes.into())?])
    };
    let quotes_none = || refuse_secrets(&as_patch(files)?, &[&as_patch(&patched)?]);
    refuse_secrets(files, &[&source, &patched]).and_then(|()| quotes_none()).map_err(|why| {
        why.context(format!("could not patch `{}`", target.name())).also(&format!(
            "if they are no secrets, run `skillpm patch {arguments} --allow-secrets`"
        ))
    })
}

fn settle(
    workspace: Workspace,
    target: &Locked,
    ours: &Files,
    merged: Merged,
    edited: Option<Digest>,
) -> Result<Patching> {
    if merged.conflicts.is_empty() {
        return prepare(workspace, target, &merged.files, edited);
    }
    Err(Merge::of(&workspace, target.name().as_str())?
        .start(&workspace, target, ours, &merged, edited)?)
}

/// Plans to have the skill at `target`, patched to `files`. Copies whose hash is `edited` are in `files`.
fn prepare(
    workspace: Workspace,
    target: &Locked,
    files: &Files,
    edited: Option<Digest>,
) -> Result<Patching> {
    let mut copies = BTreeSet::new();
    for folder in workspace.homes_of(target)? {
        let copy = folder.path_of(target.name());
        if let Found::Folder(found, _) = Found::at(&copy)?
            && Some(identity(&found.files)?) == edited
        {
            copies.insert(copy);
        }
    }
    replacing(workspace, target, files, copies)
}

/// The same, given the `copies` whose edits are in `files`.
fn replacing(
    mut workspace: Workspace,
    target: &Locked,
    files: &Files,
    copies: BTreeSet<PathBuf>,
) -> Result<Patching> {
    let name = target.name().clone();
    let readable = target.adapt(files, None).and_then(|files| target.clone().read_parts(&files));
    readable.map_err(|why| why.context(format!("could not patch `{name}`")))?;
    let source = workspace.source_of(target)?;
    let bytes = patch::create(&source, files)
        .map_err(|why| why.context(format!("could not patch `{name}`")))?;

    let declared =
        workspace.requirements.skills.get(&name).filter(|it| it.origin.baseline().is_none());
    let is_shared = |path: &RelPath| {
        workspace
            .requirements
            .skills
            .values()
            .filter(|spec| spec.patch.as_ref() == Some(path))
            .count()
            > 1
    };
    let own = declared.and_then(|spec| spec.patch.clone()).filter(|path| !is_shared(path));
    let mut editor = workspace.editor()?;
    match declared.map(|spec| &spec.request.subdir) {
        None => editor.set_skill(
            target.id.kind,
            &name,
            &workspace.requirements.shortest(entry_for(&workspace, target)?)?,
        )?,
        Some(Some(subdir)) if *subdir != *target.pin.subdir() => {
            editor.set_skill_key(&name, "subdir", &target.pin.subdir().to_string())?
        }
        Some(_) => {}
    }
    let (path, obsolete) = if bytes.is_empty() {
        editor.remove_skill_key(&name, "patch")?;
        (None, own)
    } else {
        let path = own.map_or_else(|| free_path(&workspace, &name, &bytes), Ok)?;
        editor.set_skill_key(&name, "patch", path.as_str())?;
        let old = workspace.patches.on_disk(&path)?.unwrap_or_default();
        workspace.patches.unwritten.insert(path.clone(), patch::with_notes_of(&old, bytes));
        (Some(path), None)
    };
    workspace.edit_manifest(editor)?;

    let overwrite = Overwrite { copies, ..Overwrite::default() };
    let intent = Intent::Adopt([(name.clone(), target.pin.clone())].into());
    let options =
        ChangeOptions { intent, only: vec![name.to_string()], overwrite, ..Default::default() };
    let change = Change::new(workspace, options)?;
    let files = FileRow::between(&source, files);
    Ok(Patching { change, name, patch: path, original: None, files, obsolete, merge: None })
}

impl Patching {
    /// Tidies up once the change is applied.
    pub fn complete(self, mut change: ChangeReport) -> Result<PatchReport> {
        if let Some(path) = self.obsolete {
            let workspace = &self.change.workspace;
            let file = workspace.project().destination(path.as_str())?;
            match patch::notes(&workspace.patches.on_disk(&path)?.unwrap_or_default())[..] {
                [] => fs::remove(&file)?,
                _ => change.trashed.push(workspace.move_to_trash(&file)?),
            }
        }
        self.merge.iter().try_for_each(Merge::remove)?;
        Ok(PatchReport {
            name: self.name,
            patch: self.patch,
            original: self.original,
            files: self.files,
            change,
        })
    }
}
