//! `import`: takes over another tool's skills at the versions that they are.

mod report;
mod scope;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use report::{ImportReport, ImportRow, KeptRow};

use self::scope::{Finds, Focus};
use super::declare::{entry_for, free_path, from_installed, patch_between};
use crate::import::{
    Audience, Claims, Copy, Evidence, Recognised, SKILLCASK_NAMES, Survey, ToolFile,
};
use crate::lock::{LockFile, Locked};
use crate::manifest::{DEFAULT_HOST, Editor};
use crate::model::{
    EntryTable, Error, ErrorKind, Id, Kind, Location, Notice, Pin, Request, Result,
};
use crate::ops::change::report::{ChangeReport, FileRow};
use crate::ops::workspace::{bytes_of, first_manifest};
use crate::ops::{Access, Change, ChangeOptions, Context, Workspace};
use crate::project::{Checkout, LOCK, MANIFEST, Project};
use crate::requirements::Requirements;
use crate::resolve::Intent;
use crate::source::Query;
use crate::sync::{Guard, Overwrite};
use crate::sys::fs::Mode;

pub struct Import {
    /// `None` if there is nothing to take over.
    pub change: Option<Change>,
    pub report: ImportReport,
    /// Copies that are under a namespace, or under a name that cannot be a key.
    misplaced: Vec<PathBuf>,
}

/// Whether the project has anything that `import` would look at.
pub fn is_on_offer(project: &Project) -> bool {
    Finds::everywhere(project, &[]).is_ok_and(|it| !it.files.is_empty() || !it.copies.is_empty())
}

fn is_skillcasks(project: &Project, file: &str) -> bool {
    ToolFile::at(&project.root.join(file)).is_some()
}

/// Like [`Workspace::edit_or_start`], but taking skillcask's files for absent.
fn open(context: &Context, access: Access) -> Result<(Workspace, Audience)> {
    let project = &context.project;
    let guard = (access == Access::Write)
        .then(|| Guard::acquire(project, &*context.progress))
        .transpose()?;
    let found = if is_skillcasks(project, MANIFEST) { None } else { Requirements::read(project)? };
    let lock =
        if is_skillcasks(project, LOCK) { LockFile::default() } else { LockFile::read(project)? };
    let fresh = first_manifest(project, &[])?;
    // Where `init` finds no host it writes the default one, which is no wish for copies there.
    let is_placeholder = |it: &&Requirements| {
        it.text() == fresh.text()
            && *it.hosts == [DEFAULT_HOST]
            && !project.root.join("_opensquad").exists()
    };
    let audience = found.as_ref().filter(|it| !is_placeholder(it)).map(Audience::of);
    let requirements = found.unwrap_or(fresh);
    Ok((Workspace::new(context, requirements, lock, guard)?, audience.unwrap_or_default()))
}

pub fn prepare(context: &Context, path: Option<&Path>, access: Access) -> Result<Import> {
    let (mut workspace, mut audience) = open(context, access)?;
    let (project, folders) = (&context.project, &workspace.layout.folders);
    let finds = path.map_or_else(
        || Finds::everywhere(project, folders),
        |it| Finds::at(it, project, folders),
    )?;
    let mut report = ImportReport::reading(&finds.files, project);
    let (mut claims, mut survey) = survey(&workspace, finds)?;

    let mut editor = workspace.editor()?;
    let (mut pins, mut taken) = (BTreeMap::new(), Vec::new());
    for skill in std::mem::take(&mut survey.recognised) {
        match declare(&mut workspace, &skill) {
            Ok((pin, table, row)) => {
                editor.set_skill(&skill.name, &workspace.requirements.shortest(table)?)?;
                report.skills.push(row);
                pins.insert(skill.name.clone(), pin);
                taken.push(skill);
            }
            Err(why) => survey.fail(skill.name.as_str(), why),
        }
    }
    claims.servers.retain(|name, _| !workspace.requirements.servers.contains_key(name));
    let is_empty = taken.is_empty() && claims.servers.is_empty();
    if is_empty && let [first, rest @ ..] = &survey.problems[..] {
        let error = Error::of(ErrorKind::Failed, first.clone());
        return Err(error.details(rest.iter().map(|problem| format!("also: {}", problem.message))));
    }
    if !is_empty {
        audience.widen(project, &mut claims, &taken)?;
    }
    report.own = survey.own.iter().map(Copy::shown).collect();
    (report.left, report.problems) = (claims.left, survey.problems);
    report.kept = kept_files(project)?;
    if is_empty && report.kept.is_empty() {
        return Ok(Import { change: None, report, misplaced: Vec::new() });
    }

    for (name, server) in claims.servers {
        let keys = serde_json::to_value(&server).map_err(std::io::Error::from)?;
        for (key, value) in keys.as_object().into_iter().flatten() {
            editor.set(&["mcp", name.as_str(), key], value)?;
        }
    }
    set_project(&mut editor, &workspace, audience, &taken)?;
    workspace.edit_manifest(editor)?;
    (report.hosts, report.vendor) =
        (workspace.requirements.hosts.to_vec(), workspace.requirements.vendor);
    report.dirs.clone_from(&workspace.requirements.dirs);

    let (mut overwrite, mut misplaced) = (Overwrite::default(), BTreeSet::new());
    for (skill, copy) in
        taken.iter().flat_map(|skill| skill.copies.iter().map(move |it| (skill, it)))
    {
        match copy.path == copy.folder.path.join(skill.name.as_str()) {
            true => overwrite.copies.insert(copy.path.clone()),
            false => misplaced.insert(copy.path.clone()),
        };
    }
    let options = ChangeOptions { intent: Intent::Adopt(pins), overwrite, ..Default::default() };
    let change = Change::new(workspace, options)?;
    for row in &mut report.skills {
        row.version = change.resolution.lock.named(row.name.as_str())?.pin.label();
    }
    report.foresee(&change, &misplaced);
    Ok(Import { change: Some(change), report, misplaced: misplaced.into_iter().collect() })
}

fn survey(workspace: &Workspace, mut finds: Finds) -> Result<(Claims, Survey)> {
    let Workspace { requirements, sources, lock, .. } = workspace;
    let mut claims = Claims::default();
    finds.files.iter().try_for_each(|file| file.read(workspace.project(), &mut claims))?;
    if finds.focus == Focus::Files && claims.catalogs.is_empty() {
        finds.copies.retain(|copy| claims.skills.contains_key(&copy.name));
    } else if finds.focus == Focus::Copies {
        claims.skills.retain(|name, _| finds.copies.iter().any(|copy| copy.name == *name));
    }
    let is_managed =
        |name: &_| requirements.skills.contains_key(name) || lock.skills.contains_key(name);
    let survey = Survey::of(
        workspace.project(),
        requirements,
        sources,
        &mut claims,
        finds.copies,
        is_managed,
    );
    let gave_some = |location: &Location| {
        survey.recognised.iter().any(|it| it.location == *location) || requirements.names(location)
    };
    for (tool, origin) in claims.catalogs.iter().filter(|(_, origin)| !gave_some(&origin.location))
    {
        let what = format!("{tool} names {}, but none of its skills is installed", origin.location);
        claims.left.push(
            Notice::new(what).hint(format!("pick some with `skillpm add {}`", origin.location)),
        );
    }
    Ok((claims, survey))
}

/// A skill's pin and entry. Whatever its copies have beyond the pin becomes its patch.
fn declare(workspace: &mut Workspace, skill: &Recognised) -> Result<(Pin, EntryTable, ImportRow)> {
    let Recognised { name, found, location, .. } = skill;
    let request = Request { subdir: Some(found.subdir.clone()), ..found.request.clone() };
    let loaded = workspace.sources.load(
        location,
        found.release.clone(),
        &Query::new(name.as_str(), &request),
    )?;
    let entry =
        Locked { request, ..Locked::new(Id { kind: Kind::Skill, name: name.clone() }, loaded.pin) };
    let (mut table, mut files) = (entry_for(workspace, &entry)?, Vec::new());
    if found.evidence != Evidence::Files
        && let Some(copy) = &found.copy
    {
        let edited = from_installed(copy, &loaded.files, &entry)?;
        let bytes = patch_between(&loaded.files, &edited)?;
        if !bytes.is_empty() {
            let path = free_path(workspace, name, &bytes)?;
            workspace.patches.unwritten.insert(path.clone(), bytes);
            (table.patch, files) = (Some(path), FileRow::between(&loaded.files, &edited));
        }
    }
    let row = ImportRow {
        name: name.clone(),
        tool: skill.tool,
        source: location.to_string(),
        version: entry.pin.label(),
        evidence: found.evidence,
        patch: table.patch.clone(),
        files,
    };
    Ok((entry.pin, table, row))
}

fn set_project(
    editor: &mut Editor,
    workspace: &Workspace,
    audience: Audience,
    skills: &[Recognised],
) -> Result<()> {
    let requirements = &workspace.requirements;
    if audience.hosts != *requirements.hosts
        && !(audience.hosts.is_empty() && audience.dirs.is_empty())
    {
        editor.set(&["project", "hosts"], &audience.hosts)?;
    }
    if audience.dirs != *requirements.dirs {
        editor.set(&["project", "dirs"], &audience.dirs)?;
    }
    let fetched = skills.iter().filter(|skill| !skill.location.is_path());
    let mut copies = fetched.flat_map(|skill| &skill.copies).filter(|copy| !copy.path.is_symlink());
    let checkout = Checkout::around(&workspace.project().root);
    if !requirements.vendor && checkout.is_some_and(|git| copies.any(|copy| git.tracks(&copy.path)))
    {
        editor.set(&["project", "vendor"], &true)?;
    }
    Ok(())
}

/// skillcask's files that are in the way of skillpm's, with the names that they are to have.
fn kept_files(project: &Project) -> Result<Vec<KeptRow>> {
    let mut kept = Vec::new();
    for (path, to) in SKILLCASK_NAMES.into_iter().filter(|(own, _)| is_skillcasks(project, own)) {
        let read = |file| bytes_of(project, file);
        if read(to)?.is_some() && read(to)? != read(path)? {
            return Err(Error::new(format!(
                "skillcask's {path} is to be kept as {to}, but that name is taken"
            ))
            .hint(format!("move {to} away")));
        }
        kept.push(KeptRow { path, to });
    }
    Ok(kept)
}

impl Import {
    /// `apply` carries the change out, once skillcask's files are safe.
    pub fn carry_out(
        &mut self,
        apply: impl FnOnce(&mut Change) -> Result<ChangeReport>,
    ) -> Result<()> {
        let Some(change) = &mut self.change else { return Ok(()) };
        let project = change.workspace.project().clone();
        for KeptRow { path, to } in &self.report.kept {
            let bytes = bytes_of(&project, path)?.unwrap_or_default();
            project.write(&project.destination(to)?, &bytes, Mode::Plain)?;
        }
        self.report.change = apply(change)?;
        // Only now is the same skill in its place, and with both an agent would load it twice.
        if self.report.change.problems.is_empty() {
            for path in &self.misplaced {
                self.report.change.trashed.push(change.workspace.move_to_trash(path)?);
            }
        }
        Ok(())
    }
}
