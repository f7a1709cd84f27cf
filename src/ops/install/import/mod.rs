//! `import`: takes over another tool's skills at the versions that they are.

mod entry;
mod own;
mod plugins;
mod report;
mod scope;
mod servers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use report::{ImportReport, ImportRow, KeptRow};

use self::entry::Entry;
use self::own::{OwnParts, Retirement, Search, Twin};
use self::plugins::Plugin;
use self::scope::{Finds, Focus};
use crate::host::{SHARED_HOST, Target};
use crate::import::{
    Audience, Claims, Copy, EnabledPlugin, Origin, Recognised, SKILLCASK_NAMES, Survey, Tool,
    ToolFile,
};
use crate::lock::LockFile;
use crate::manifest::{DEFAULT_HOST, Editor};
use crate::model::{Error, ErrorKind, Kind, Notice, Result, shell_word};
use crate::ops::change::report::ChangeReport;
use crate::ops::workspace::{bytes_of, first_manifest};
use crate::ops::{Access, Change, ChangeOptions, Context, Status, Workspace};
use crate::project::{Checkout, LOCK, MANIFEST, Project, Scope};
use crate::requirements::Requirements;
use crate::resolve::Intent;
use crate::sync::{Guard, Overwrite, Plan};
use crate::sys::fs::Mode;

pub struct Import {
    /// `None` if there is nothing to take over.
    pub change: Option<Change>,
    pub report: ImportReport,
    /// Copies that are under a namespace, or under a name that cannot be a key.
    misplaced: BTreeSet<PathBuf>,
    /// The plugins that a host fetches for itself, and of which it is to load the locked copy alone.
    superseded: Vec<EnabledPlugin>,
    /// The copies of the project's own parts that give way to skillpm's.
    twins: Vec<Twin>,
}

/// What is taken over whichever skills and plugins turn out to fit.
struct Rest {
    claims: Claims,
    own: OwnParts,
}

/// Whether the project has anything that `import` would look at.
pub fn is_on_offer(project: &Project) -> bool {
    Finds::everywhere(project, &[]).is_ok_and(|finds| {
        !finds.files.is_empty() || !finds.copies.is_empty() || finds.has_servers()
    })
}

/// A first manifest with `own` for the project's own parts. Where another tool has a say in which
/// those are, or a copy must give way, that is left to `import`.
pub fn with_own(context: &Context, manifest: Requirements) -> Result<Requirements> {
    let project = &context.project;
    let mut workspace = Workspace::new(context, manifest, LockFile::default(), None)?;
    let finds = Finds::everywhere(project, &[]).unwrap_or_default();
    if project.scope == Scope::Project && finds.files.iter().all(|file| file.tool == Tool::Claude) {
        let none = &BTreeSet::new();
        let checkout = Checkout::around(&project.root);
        let target = &Target::new(project, workspace.layout.clone())?;
        let search = Search {
            workspace: &workspace,
            target,
            checkout: checkout.as_ref(),
            members: &finds.members,
            generators: &[],
            takes_hosts_folders: true,
            copies: none,
            foreign: none,
        };
        let own = search.run()?;
        if own.twins.iter().all(|twin| checkout.as_ref().is_some_and(|git| git.tracks(&twin.path)))
        {
            let mut editor = workspace.editor()?;
            own.declare(&mut editor, &workspace, BTreeSet::new())?;
            workspace.edit_manifest(editor)?;
        }
    }
    Ok(workspace.requirements)
}

fn is_skillcasks(project: &Project, file: &str) -> bool {
    ToolFile::at(&project.root.join(file)).is_some()
}

/// Like [`Workspace::edit_or_start`], but taking skillcask's files for absent.
fn open(context: &Context, access: Access) -> Result<Workspace> {
    let project = &context.project;
    let guard = match access {
        Access::Write => Some(Guard::acquire(project, &*context.progress)?),
        _ => None,
    };
    let found = if is_skillcasks(project, MANIFEST) { None } else { Requirements::read(project)? };
    let requirements = match found {
        Some(requirements) => requirements,
        None => first_manifest(project, &[])?,
    };
    let lock =
        if is_skillcasks(project, LOCK) { LockFile::default() } else { LockFile::read(project)? };
    Workspace::new(context, requirements, lock, guard)
}

/// The hosts and folders that the user has asked for so far.
fn audience_of(workspace: &Workspace) -> Result<Audience> {
    let (project, requirements) = (workspace.project(), &workspace.requirements);
    let is_new = !project.has_manifest() || is_skillcasks(project, MANIFEST);
    // Where `init` finds no host it writes the default one, which is no wish for copies there.
    let placeholder = first_manifest(project, &[DEFAULT_HOST.to_owned()])?;
    let lines = requirements
        .text()
        .content
        .lines()
        .filter(|line| !line.starts_with("own = ") && !line.starts_with("members = "));
    let is_placeholder =
        lines.eq(placeholder.text().content.lines()) && !project.root.join("_opensquad").exists();
    Ok(if is_new || is_placeholder { Audience::default() } else { Audience::of(requirements) })
}

pub fn prepare(context: &Context, path: Option<&Path>, access: Access) -> Result<Import> {
    let workspace = open(context, access)?;
    let (project, folders) = (&context.project, &workspace.layout.folders);
    let mut finds = match path {
        Some(path) => Finds::at(path, project, folders)?,
        None => Finds::everywhere(project, folders)?,
    };
    let mut report = ImportReport::reading(&finds.files, project);
    let installed = Status::of(&workspace)?.plan;
    let managed = installed.copies.iter().filter(|(copy, action)| action.leaves_it_managed(copy));
    let mut managed = BTreeSet::from_iter(managed.map(|(copy, _)| copy.path()));
    finds.copies.retain(|copy| !managed.contains(&copy.path));
    let mut claims = read(&installed, project, &finds, &mut report)?;
    let mut survey = survey(&workspace, &finds, &mut claims);
    claims.servers.retain(|name, _| !workspace.requirements.servers.contains_key(name));
    servers::keep_local(project, &mut claims);
    report.left = std::mem::take(&mut claims.left);
    report.kept = kept_files(project)?;

    let is_own = |copy: &&Copy| {
        copy.is_nested() && !claims.skills.contains_key(&copy.name)
            || survey.own.iter().any(|own| own.path == copy.path)
    };
    let foreign =
        finds.copies.iter().filter(|copy| !is_own(copy)).map(|copy| copy.path.clone()).collect();

    let mut entries = Vec::new();
    for skill in std::mem::take(&mut survey.recognised) {
        let name = skill.name.clone();
        match Entry::new(&workspace, skill) {
            Ok(entry) => entries.push(entry),
            Err(why) => survey.fail(name.as_str(), why),
        }
    }
    for Entry { skill, pin, .. } in &entries {
        managed.extend(skill.copies.iter().map(|copy| copy.path.clone()));
        managed.extend(pin.local_folder(&project.root)?);
    }
    let mut own = Search {
        workspace: &workspace,
        target: &installed.survey.target,
        checkout: Checkout::around(&project.root).as_ref(),
        members: if project.scope == Scope::Project { &finds.members } else { &[] },
        generators: &claims.generators,
        takes_hosts_folders: finds.focus == Focus::Everything,
        copies: &managed,
        foreign: &foreign,
    }
    .run()?;
    report.left.append(&mut own.left);
    let is_shared = |copy: &&Copy| {
        own.has(&copy.path)
            || installed
                .survey
                .packages
                .values()
                .any(|package| package.own.as_ref().is_some_and(|own| own.path == copy.path))
    };
    report.own = survey.own.iter().filter(|copy| !is_shared(copy)).map(Copy::shown).collect();

    let (mut superseded, undeclared) = std::mem::take(&mut claims.plugins)
        .into_iter()
        .partition::<Vec<_>, _>(|enabled| plugins::is_locked(&workspace, enabled));
    let mut plugins = plugins::declare(&workspace, undeclared, &entries, &mut report.left);
    let mut taken = Vec::from_iter(&entries);
    let has_rest = !claims.servers.is_empty() || !own.is_empty();
    let is_idle = taken.is_empty() && plugins.is_empty() && claims.servers.is_empty();
    if is_idle && !has_rest {
        refuse_if_any(&survey.problems)?;
        if report.kept.is_empty() && superseded.is_empty() {
            return Ok(Import::nothing(report));
        }
    }

    let mut rest = Rest { claims, own };
    let (mut change, unknown_agents) = match change_with(workspace, &rest, &taken, &plugins) {
        Ok(planned) => planned,
        Err(_) => {
            let try_with = |skills: &[&Entry], plugins: &[Plugin]| {
                change_with(open(context, Access::Read)?, &rest, skills, plugins)
            };
            // What fails with nothing in it is no skill's or plugin's fault.
            try_with(&[], &[])?;
            plugins.retain(|plugin| {
                let failure = try_with(&[], std::slice::from_ref(plugin)).err();
                failure.map(|why| report.left.push(plugin.enabled[0].passed_over(why))).is_none()
            });
            let attempt = |some: &[&Entry]| try_with(some, &plugins);
            let all = std::mem::take(&mut taken);
            sift(&all, &mut taken, &mut survey, &attempt);
            if taken.is_empty() && plugins.is_empty() && !has_rest {
                refuse_if_any(&survey.problems)?;
            }
            change_with(open(context, access)?, &rest, &taken, &plugins)?
        }
    };
    let unlocked = servers::drop_unlocked(&change, &mut rest.claims);
    if !unlocked.is_empty() {
        drop(change);
        change = change_with(open(context, access)?, &rest, &taken, &plugins)?.0;
        report.left.extend(unlocked);
    }
    report.servers = servers::rows(&rest.claims);
    let Rest { mut own, .. } = rest;
    for twin in
        own.twins.extract_if(.., |twin| change.plan.iter().any(|plan| twin.is_irreplaceable(plan)))
    {
        let what = format!(
            "`{}`, which stays, since skillpm has no such file for its host",
            project.show(&twin.path)
        );
        report.left.push(Notice::new(what));
    }
    if is_idle && own.is_empty() && report.kept.is_empty() && superseded.is_empty() {
        refuse_if_any(&survey.problems)?;
        return Ok(Import::nothing(report));
    }
    report.left.extend(unknown_agents);
    report.problems = survey.problems;
    let mut misplaced = BTreeSet::new();
    for entry in &taken {
        misplaced.extend(entry.misplaced(project)?);
    }
    report.foresee(&change, &taken, &plugins, &misplaced, &own)?;
    superseded.extend(plugins.into_iter().flat_map(|plugin| plugin.enabled));
    let shown = |plugin: &EnabledPlugin| format!("{} in {}", plugin.id, project.show(&plugin.file));
    report.switched_off = superseded.iter().map(shown).collect();
    Ok(Import { change: Some(change), report, misplaced, superseded, twins: own.twins })
}

/// When nothing can be imported, the skills' problems are the command's error.
fn refuse_if_any(problems: &[Notice]) -> Result<()> {
    let [first, rest @ ..] = problems else { return Ok(()) };
    let error = Error::of(ErrorKind::Failed, first.clone());
    Err(error.details(rest.iter().map(|problem| format!("also: {}", problem.message))))
}

/// Adds to `taken` those of `entries` with which `attempt` succeeds, halving them to find the others.
fn sift<'e, T>(
    entries: &[&'e Entry],
    taken: &mut Vec<&'e Entry>,
    survey: &mut Survey,
    attempt: &impl Fn(&[&Entry]) -> Result<T>,
) {
    match (attempt(&[taken, entries].concat()), entries) {
        (Ok(_), _) => taken.extend(entries),
        (Err(_), []) => {}
        (Err(why), [entry]) => survey.fail(entry.skill.name.as_str(), why),
        (Err(_), _) => {
            let (first, second) = entries.split_at(entries.len() / 2);
            sift(first, taken, survey, attempt);
            sift(second, taken, survey, attempt);
        }
    }
}

/// The change that takes `entries` and the tools' servers over, and the agents that it cannot serve.
fn change_with(
    mut workspace: Workspace,
    Rest { claims, own }: &Rest,
    entries: &[&Entry],
    plugins: &[Plugin],
) -> Result<(Change, Vec<Notice>)> {
    let mut editor = workspace.editor()?;
    let (mut pins, mut overwrite) = (BTreeMap::new(), Overwrite::default());
    for entry in entries {
        let name = &entry.skill.name;
        editor.set_skill(
            Kind::Skill,
            name,
            &workspace.requirements.shortest(entry.table.clone())?,
        )?;
        if let Some(path) = &entry.table.patch {
            workspace.patches.unwritten.insert(path.clone(), entry.patch.clone());
        }
        pins.insert(name.clone(), entry.pin.clone());
        overwrite.copies.extend(entry.in_place());
    }
    for plugin in plugins {
        editor.set_skill(
            Kind::Plugin,
            &plugin.name,
            &workspace.requirements.shortest(plugin.table()?)?,
        )?;
    }
    overwrite.copies.extend(own.twins.iter().map(|twin| twin.path.clone()));
    servers::declare(&mut editor, claims)?;
    let skills = Vec::from_iter(entries.iter().map(|entry| &entry.skill));
    let mut audience = audience_of(&workspace)?;
    own.add_hosts(&mut audience, workspace.project());
    if !plugins.is_empty() {
        audience.add(plugins::HOST);
    }
    let unknown_agents =
        audience.widen(workspace.project(), claims, &skills, own.needs_shared_folder())?;
    if own.needs_agents_file() {
        audience.add(SHARED_HOST);
    }
    set_project(&mut editor, &workspace, audience, &skills)?;
    let names = pins.keys().chain(plugins.iter().map(|plugin| &plugin.name));
    own.declare(&mut editor, &workspace, names.cloned().collect())?;
    workspace.edit_manifest(editor)?;
    let options = ChangeOptions { intent: Intent::Adopt(pins), overwrite, ..Default::default() };
    let mut change = Change::new(workspace, options)?;
    servers::take_over(&mut change, claims)?;
    Ok((change, unknown_agents))
}

/// What the tools' files and the hosts' MCP files say.
fn read(
    plan: &Plan,
    project: &Project,
    finds: &Finds,
    report: &mut ImportReport,
) -> Result<Claims> {
    let mut claims = Claims::default();
    for file in &finds.files {
        claims.member = file.member.clone();
        file.read(project, &mut claims)?;
    }
    let is_shared = project.scope == Scope::Project && finds.focus == Focus::Everything;
    let checkout = Checkout::around(&project.root).filter(|_| is_shared);
    for (member, file) in &finds.configs {
        claims.member = member.clone();
        if servers::read(file, plan, checkout.as_ref(), &mut claims) {
            report.read.push(file.name.clone());
        }
    }
    Ok(claims)
}

fn survey(workspace: &Workspace, finds: &Finds, claims: &mut Claims) -> Survey {
    let Workspace { requirements, sources, lock, .. } = workspace;
    let mut copies = finds.copies.clone();
    if finds.focus == Focus::Files && claims.catalogs.is_empty() && claims.generators.is_empty() {
        copies.retain(|copy| claims.skills.contains_key(&copy.name));
    } else if finds.focus == Focus::Copies {
        claims.skills.retain(|name, _| finds.copies.iter().any(|copy| copy.name == *name));
    }
    let is_managed =
        |name: &_| requirements.skills.contains_key(name) || lock.skills.contains_key(name);
    let survey = Survey::of(workspace.project(), requirements, sources, claims, copies, is_managed);
    for (tool, Origin { location, .. }) in &claims.catalogs {
        let gave_some = survey.recognised.iter().any(|skill| skill.location == *location);
        if !gave_some && !requirements.names(location) {
            let what = format!("{tool} names {location}, but none of its skills is installed");
            let hint = format!("pick some with `skillpm add {}`", shell_word(location));
            claims.left.push(Notice::new(what).hint(hint));
        }
    }
    survey
}

fn set_project(
    editor: &mut Editor,
    workspace: &Workspace,
    audience: Audience,
    skills: &[&Recognised],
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
    fn nothing(report: ImportReport) -> Self {
        Self {
            change: None,
            report,
            misplaced: BTreeSet::new(),
            superseded: Vec::new(),
            twins: Vec::new(),
        }
    }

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
        self.report.change = if self.twins.is_empty() {
            apply(change)?
        } else {
            // What a host is given, and where, depends on the files that it has.
            let mut retirement = Retirement::new(&project)?;
            let started = retirement.start(&self.twins).and_then(|()| change.plan_again());
            match started.and_then(|()| apply(change)) {
                Ok(mut applied) => {
                    applied.trashed.push(retirement.finish()?);
                    applied
                }
                Err(why) => {
                    retirement.undo();
                    return Err(why);
                }
            }
        };
        // Only now is the same skill in its place, and with both an agent would load it twice.
        if self.report.change.problems.is_empty() {
            for path in &self.misplaced {
                self.report.change.trashed.push(change.workspace.move_to_trash(path)?);
            }
            self.superseded.iter().try_for_each(|plugin| plugin.switch_off(&project))?;
        }
        Ok(())
    }
}
