//! `review`: what a change to the lock means, for whoever has to approve it.

mod contents;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use self::contents::Contents;
pub use self::contents::{PartRow, ReviewedFile, Role};
use super::proofs::{self, Untruth};
use crate::audit::{self, Accepted, Finding};
use crate::lock::{Lock, LockFile, Locked};
use crate::model::{
    Capabilities, CapabilityChange, Difference, Error, Kind, Notice, Result, SkillName, count,
};
use crate::ops::baselines::BaselineRow;
use crate::ops::change::report::PackageRow;
use crate::ops::{Context, Row, Rows, Workspace};
use crate::project::{LOCK, MANIFEST, Project, Revision};
use crate::requirements::{Requirements, patch_in};
use crate::resolve::{Intent, Unresolved};
use crate::skill::Files;
use crate::sys::text::Text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailOn {
    Capability,
    Finding,
    Never,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct ReviewReport {
    /// The git ref that the lock was compared with.
    pub base: String,
    /// The folder of a project in `projects`, from that of the one which is reviewed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    #[serde(flatten)]
    pub skills: Rows<ReviewRow>,
    /// The packages whose locked version changes.
    pub packages: Vec<PackageRow>,
    /// The baselines that are added, removed or moved.
    pub baselines: Vec<BaselineRow>,
    /// The changes to the servers that they hand on.
    pub baseline_servers: Vec<CapabilityChange>,
    /// The changes to the manifest's own servers and policy.
    pub manifest: Vec<CapabilityChange>,
    /// Why the lock does not fit the manifest. The exit code is 1 if there is any.
    pub stale: Vec<String>,
    /// Why each false one is not what its repository holds. The exit code is 1 if there is any.
    pub false_baselines: Vec<String>,
    /// The projects in subfolders whose lock or manifest changes. Each counts for the exit code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<ReviewReport>,
    /// Why one of those could not be reviewed. The exit code is 2 if there is any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Notice>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewRow {
    #[serde(skip)]
    pub kind: Kind,
    pub name: SkillName,
    pub change: Difference,
    /// Its version at the base, unless it is added.
    pub from: Option<String>,
    /// Its version now, unless it is removed.
    pub to: Option<String>,
    pub source: String,
    /// Whether its source bears the lock out. What is removed, or from a path, has no proof.
    pub proven: bool,
    /// Why its entry is false. The exit code is 1 if any row has this.
    pub disproven: Option<String>,
    /// Why it could not be checked. The exit code is 2 if any row has this.
    pub unchecked: Option<Notice>,
    /// What else changes in its entry, and what could not be shown.
    pub notes: Vec<String>,
    pub capabilities: Vec<CapabilityChange>,
    /// The audit's findings that it did not have at the base.
    pub findings: Vec<Finding>,
    /// New findings that `skills.audit.toml` accepts.
    pub accepted: Vec<Finding>,
    /// The parts of a plugin that change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<PartRow>,
    /// Those that run come first, and then those that an agent reads.
    pub files: Vec<ReviewedFile>,
}

impl ReviewReport {
    /// This report, and those of the projects below.
    pub fn all(&self) -> impl Iterator<Item = &Self> + Clone {
        [self].into_iter().chain(&self.projects)
    }

    /// What something of this project is called among those of the others.
    pub fn label(&self, name: impl std::fmt::Display) -> String {
        label(self.folder.as_deref(), name)
    }

    pub fn fails(&self, on: FailOn) -> bool {
        let is_false = self.skills.iter().any(|row| row.disproven.is_some())
            || !self.false_baselines.is_empty()
            || !self.stale.is_empty();
        is_false
            || match on {
                FailOn::Capability => {
                    let of_skills = self.skills.iter().flat_map(|row| &row.capabilities);
                    let mut all = of_skills.chain(&self.baseline_servers).chain(&self.manifest);
                    all.any(CapabilityChange::is_gain)
                        || self.packages.iter().any(|row| row.version.is_some())
                }
                FailOn::Finding => self.skills.iter().any(|row| !row.findings.is_empty()),
                FailOn::Never => false,
            }
    }
}

struct Reviewer<'a> {
    workspace: &'a Workspace,
    base: Revision,
    old: &'a Lock,
    /// What everybody has, with no personal choice in it.
    shared: (Requirements, &'a Lock),
    proofs: BTreeMap<SkillName, Untruth>,
    accepted: Accepted,
    folder: Option<&'a str>,
}

/// A skill before or after the change. All of it comes from its files, whatever the lock claims.
#[derive(Default)]
struct Side {
    contents: Contents,
    entry: Option<Locked>,
    findings: Vec<Finding>,
}

fn label(folder: Option<&str>, name: impl std::fmt::Display) -> String {
    folder.map_or(name.to_string(), |folder| format!("{folder}/{name}"))
}

/// Reviews the project, and each one in a folder below it that has changed.
pub fn review(context: &Context, base: &str) -> Result<ReviewReport> {
    let project = &context.project;
    let own = Workspace::read_shared(context);
    // A repository may have projects only in its subfolders.
    if project.has_manifest() || project.nested().is_empty() {
        own.as_ref().map_err(Error::clone)?;
    }
    let mut report = ReviewReport { base: base.to_owned(), ..ReviewReport::default() };
    let mut installed = Vec::new();
    if let Ok(workspace) = own {
        report = of_project(&workspace, base, None)?;
        installed.extend(workspace.copies_folders());
    }
    for folder in project.nested_changed_since(&Revision::named(&project.root, base)?)? {
        let root = project.root.join(&folder);
        // A vendored skill may have come with its author's manifest.
        if installed.iter().any(|copies| root.starts_with(copies)) {
            continue;
        }
        let context = Context { project: Project { root, ..project.clone() }, ..context.clone() };
        // Where the manifest has been deleted, all that it had is removed.
        let open = if context.project.has_manifest() {
            Workspace::read_shared
        } else {
            Workspace::read_or_start
        };
        let inner = open(&context).and_then(|workspace| {
            installed.extend(workspace.copies_folders());
            of_project(&workspace, base, Some(&folder))
        });
        match inner {
            Ok(inner) => report.projects.push(inner),
            Err(why) => report.errors.push(why.context(format!("`{folder}`")).into_notice()),
        }
    }
    Ok(report)
}

fn of_project(workspace: &Workspace, base: &str, folder: Option<&str>) -> Result<ReviewReport> {
    let (project, new) = (workspace.project(), &workspace.lock.shared());
    if new.theirs.is_some() {
        return Err(Error::new(format!("{LOCK} has conflict markers"))
            .hint("settle them with `skillpm sync`"));
    }
    let revision = Revision::named(&project.root, base)?;
    let stale = match workspace.resolve(Intent::Frozen) {
        Err(Unresolved::Stale(reasons)) => reasons,
        _ => Vec::new(),
    };
    // If the manifest at the base cannot be read, every server counts as new.
    let before = workspace.at(&revision).ok().map(|(requirements, _)| requirements);
    let server_changes = |is_inherited| {
        let [old, new] = [before.as_ref(), Some(&workspace.requirements)];
        servers_of(old, is_inherited).changes_to(&servers_of(new, is_inherited))
    };
    let old = LockFile::read_with(project, &|path| revision.text(path))
        .map_err(|error| error.context(format!("at `{base}`")))?;
    let (before, after) = (what_is_installed(&old, new), what_is_installed(new, &old));
    let changes = Difference::between(&before, &after);
    let [outgoing, incoming] = [&old, new]
        .map(|lock| Vec::from_iter(changes.iter().filter_map(|(name, _)| lock.get(*name))));
    let accepted = Accepted::read(project)?;
    let proofs = proofs::prove(workspace, new, &incoming)?;
    // Fetched as one batch here; each is then at hand, or fails again with its own error.
    drop(workspace.sources.restore_all(&[outgoing, incoming].concat()));

    let reviewer = Reviewer {
        workspace,
        base: revision,
        old: &old,
        shared: (workspace.requirements.clone().without_personal(), new),
        proofs,
        accepted,
        folder,
    };
    let rows = changes.par_iter().map(|(name, change)| reviewer.row(name, *change));
    Ok(ReviewReport {
        base: base.to_owned(),
        folder: folder.map(str::to_owned),
        projects: Vec::new(),
        errors: Vec::new(),
        skills: Rows(rows.collect::<Result<_>>()?),
        packages: PackageRow::between(&old, new),
        baselines: BaselineRow::between(&old.baselines, &new.baselines),
        baseline_servers: server_changes(true),
        manifest: server_changes(false),
        stale,
        false_baselines: if old.baselines == new.baselines {
            Vec::new()
        } else {
            workspace.false_baselines()?
        },
    })
}

/// The servers that the baselines hand on, or the manifest's own with its policy.
fn servers_of(requirements: Option<&Requirements>, is_inherited: bool) -> Capabilities {
    let all = requirements.into_iter().flat_map(|requirements| &requirements.servers);
    let chosen = all.filter(|(_, server)| server.origin.baseline().is_some() == is_inherited);
    let mcp = chosen.map(|(name, server)| (name.clone(), server.value.clone())).collect();
    let own = requirements.filter(|_| !is_inherited);
    let keys = own.and_then(|own| toml::from_str::<serde_json::Value>(&own.text().content).ok());
    Capabilities {
        mcp,
        ..Capabilities::of_policy(keys.as_ref().and_then(|keys| keys.get("policy")))
    }
}

/// The entries without how they were asked for, since a new range alone gives an agent nothing new.
/// Nor does a newer format, so an entry is abridged if it is so in the `other` lock.
fn what_is_installed(lock: &Lock, other: &Lock) -> BTreeMap<SkillName, Locked> {
    let bare = |entry: &Locked| {
        let (request, included_by, unmet) = Default::default();
        let mut bare = Locked { request, included_by, unmet, ..entry.clone() };
        if other.get(entry.name()).is_some_and(|twin| twin.is_abridged) {
            bare.abridge();
        }
        (entry.name().clone(), bare)
    };
    lock.entries().map(bare).collect()
}

impl Reviewer<'_> {
    fn row(&self, name: &SkillName, change: Difference) -> Result<ReviewRow> {
        let lock = &self.workspace.lock;
        let new = if lock.personal.skills.contains(name) { None } else { lock.get(name) };
        let old = self.old.get(name);
        let entry = new.unwrap_or_else(|| &self.old.skills[name]);
        let (from, to) = match old.zip(new) {
            Some((old, new)) => Some(old.labels_with(new)).unzip(),
            None => (old.map(|it| it.pin.label()), new.map(|it| it.pin.label())),
        };
        let mut row = ReviewRow {
            kind: entry.id.kind,
            name: name.clone(),
            change,
            from,
            to,
            source: entry.pin.location().to_string(),
            proven: false,
            disproven: None,
            unchecked: None,
            notes: old.zip(new).map(|(old, new)| notes(old, new)).unwrap_or_default(),
            capabilities: Vec::new(),
            findings: Vec::new(),
            accepted: Vec::new(),
            parts: Vec::new(),
            files: Vec::new(),
        };
        match self.proofs.get(name) {
            Some(Ok(None)) => row.proven = true,
            Some(Ok(Some(why))) => row.disproven = Some(why.clone()),
            Some(Err(error)) => row.unchecked = Some(error.notice().clone()),
            None => {}
        }

        // Old files may be gone upstream, or banned by now. That must not block their replacement.
        let before = old.map(|old| {
            self.before(old).unwrap_or_else(|why| {
                row.notes.push(format!("its old files could not be had: {}", why.notice().message));
                Side { entry: Some(old.clone()), ..Side::default() }
            })
        });
        let after = match new.map(|new| self.after(new)).transpose() {
            Ok(after) => after,
            Err(why) => {
                if row.disproven.is_none() {
                    row.unchecked.get_or_insert(why.into_notice());
                }
                return Ok(row);
            }
        };
        self.compare(before.unwrap_or_default(), after.unwrap_or_default(), &mut row)?;
        Ok(row)
    }

    fn compare(&self, mut before: Side, after: Side, row: &mut ReviewRow) -> Result<()> {
        let name = row.name.as_str();
        row.capabilities = match (&before.entry, &after.entry) {
            (old, Some(new)) => new.changes_from(old.as_ref()),
            (Some(old), None) => old.capabilities.changes_to(&Capabilities::default()),
            (None, None) => Vec::new(),
        };

        let known = BTreeSet::from_iter(before.findings.iter().map(Finding::identity));
        row.findings = after.findings;
        row.findings.retain(|finding| !known.contains(&finding.identity()));
        row.accepted = self.accepted.take_from(name, &mut row.findings);

        let forgotten = after.entry.map_or(0, |entry| before.contents.forget_left_out(&entry));
        if forgotten > 0 {
            row.notes.push(format!(
                "it now leaves out {} for its contributors",
                count(forgotten, "file")
            ));
        }
        row.files = before.contents.files_changed_in(&after.contents, &label(self.folder, name))?;
        row.parts = before.contents.parts_changed_in(&after.contents, &row.files);
        Ok(())
    }

    fn before(&self, old: &Locked) -> Result<Side> {
        let source = match old.pin.local_folder(&self.workspace.project().root)? {
            Some(folder) => self.base.folder(&folder)?,
            None => self.workspace.source_of(old)?,
        };
        self.side(old, old.adapt(&source, self.old_patch(old)?.as_deref())?)
    }

    fn after(&self, new: &Locked) -> Result<Side> {
        let Workspace { requirements, patches, .. } = self.workspace;
        let source = self.workspace.source_of(new)?;
        if new.pin.is_path() && new.pin.hash().is_some_and(|hash| hash != source.listing().hash()) {
            return Err(
                Error::new("its folder has changed since it was locked").hint("run `skillpm sync`")
            );
        }
        self.side(new, new.adapt_as_declared(&source, requirements, patches)?)
    }

    /// The patch that an entry had at the base.
    fn old_patch(&self, old: &Locked) -> Result<Option<Vec<u8>>> {
        if old.patch.is_none() {
            return Ok(None);
        }
        let project = self.workspace.project();
        let text = self.base.file(&project.destination(MANIFEST)?)?.unwrap_or_default();
        if let Some(path) = patch_in(Text::decode(&text)?, old.name())?
            && let Some(bytes) = self.base.file(&project.destination(path.as_str())?)?
        {
            return Ok(Some(bytes));
        }
        Err(Error::new("its patch is not in that commit"))
    }

    fn side(&self, entry: &Locked, files: Files) -> Result<Side> {
        let (requirements, lock) = &self.shared;
        let actual = entry.in_full(&files)?;
        let capabilities = &actual.capabilities;
        let mut findings = audit::scan(&files, capabilities)?;
        findings.extend(audit::of_servers(&files, capabilities, requirements, lock)?);
        Ok(Side { contents: Contents::of(&actual, files)?, entry: Some(actual), findings })
    }
}

/// What matters in a changed entry, and shows in none of its files.
fn notes(old: &Locked, new: &Locked) -> Vec<String> {
    let mut notes = Vec::new();
    if old.pin.location() != new.pin.location() {
        notes.push(format!("it came from another source before: {}", old.pin.location()));
    }
    match (old.trust, new.trust) {
        (Some(_), None) => notes.push("it no longer has to be signed".to_owned()),
        (None, Some(_)) => notes.push("it now has to be signed".to_owned()),
        (old, new) if old != new => notes.push("it is signed under other roots".to_owned()),
        _ => {}
    }
    notes
}

impl Row for ReviewRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}
