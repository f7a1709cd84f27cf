//! `audit`: what a project's skills can do, and what in them a reviewer should look at.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::proofs::{self, MISSTATED, Untruth};
use crate::audit::{self, Accepted, Finding, Rule, Severity};
use crate::lock::Locked;
use crate::model::{CapabilityKind, Digest, Error, ErrorKind, Kind, Notice, Result, SkillName};
use crate::ops::{Row, Rows, SkillState, Status, Workspace};
use crate::plugin::{self, Inputs, Parts, Whole};
use crate::project::LOCK;
use crate::skill::{File, Files, Installed, SKILL_FILE};
use crate::sync::{Found, InstalledCopy};
use crate::sys::fs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Files,
    /// Also prove the lock against the sources.
    Upstream,
    /// Prove the lock, and look for nothing in the files.
    UpstreamOnly,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AuditReport {
    /// Each locked skill, each installed copy that differs from it, and the user's own skills.
    #[serde(flatten)]
    pub skills: Rows<AuditRow>,
    /// The findings in the manifest's own servers.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AuditRow {
    #[serde(skip)]
    pub kind: Kind,
    pub name: String,
    /// Its folder, from the project's root.
    pub path: String,
    /// Absent for files that are not the locked ones.
    pub version: Option<String>,
    pub state: SkillState,
    pub capabilities: Vec<Capability>,
    pub findings: Vec<Finding>,
    /// The findings that `skills.audit.toml` accepts, which are not in `findings`.
    pub accepted: Vec<Finding>,
    /// Whether `--upstream` found that its source bears the lock out.
    pub proven: bool,
    /// Why it could not be checked. The exit code is 2 if any row has this.
    pub unchecked: Option<Notice>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Capability {
    pub kind: CapabilityKind,
    /// The thing itself, with `***` for any secret in it.
    pub what: String,
}

impl AuditReport {
    /// Every finding, with the folder that its file is in.
    pub fn all_findings(&self) -> impl Iterator<Item = (&str, &Finding)> {
        let rows = self.skills.iter().map(|row| (row.path.as_str(), &row.findings));
        rows.chain([("", &self.findings)]).flat_map(|(at, all)| all.iter().map(move |it| (at, it)))
    }
}

struct Auditor<'a> {
    workspace: &'a Workspace,
    status: Status,
    /// Whether files are searched for findings.
    scans: bool,
    /// Where in `status` the wanted copies of each skill are.
    copies: BTreeMap<SkillName, Vec<usize>>,
}

pub fn audit(workspace: &Workspace, names: &[String], depth: Depth) -> Result<AuditReport> {
    let status = Status::of(workspace)?;
    // What is declared but not locked would go unread, and the audit would pass all the same.
    if let Some(why) = status.stale {
        return Err(Error::of(ErrorKind::Failed, why));
    }
    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for (index, (copy, _)) in status.plan.copies.iter().enumerate() {
        if copy.wanted.is_some() && copy.is_whole() {
            copies.entry(copy.name.clone()).or_default().push(index);
        }
    }
    let auditor = Auditor { workspace, status, copies, scans: depth != Depth::UpstreamOnly };
    let (lock, mut own) = (&auditor.status.lock, auditor.own_skills()?);
    for name in names.iter().filter(|name| !own.iter().any(|(own, ..)| own == *name)) {
        lock.named(name)?;
    }
    let is_asked = |name: &str| names.is_empty() || names.iter().any(|asked| asked == name);
    own.retain(|(name, ..)| auditor.scans && is_asked(name));
    let entries = Vec::from_iter(lock.entries().filter(|it| is_asked(it.name().as_str())));

    let proofs = match depth {
        Depth::Files => BTreeMap::new(),
        Depth::Upstream | Depth::UpstreamOnly => proofs::prove(workspace, lock, &entries)?,
    };
    let lacking = entries.iter().filter(|entry| auditor.whole_copy(entry).is_none());
    // Fetched as one batch here; each is then at hand, or fails again with its own error.
    drop(workspace.sources.restore_all(&Vec::from_iter(lacking.copied())));

    let mut skills: Vec<_> =
        entries.par_iter().flat_map_iter(|it| auditor.locked(it, proofs.get(it.name()))).collect();
    skills.par_extend(own.into_par_iter().map(|(name, shown, folder)| {
        let files = Installed::read(&folder).map(|copy| copy.files);
        auditor.row(&name, shown, SkillState::Unmanaged, files.as_ref(), None)
    }));
    let accepted = Accepted::read(workspace.project())?;
    for row in &mut skills {
        row.accepted = accepted.take_from(&row.name, &mut row.findings);
    }
    let mut findings = if auditor.scans && names.is_empty() {
        audit::of_manifest(&workspace.requirements, lock)
    } else {
        Vec::new()
    };
    if depth != Depth::Files && names.is_empty() {
        findings.extend(workspace.false_baselines()?.into_iter().map(|message| Finding {
            file: LOCK.to_owned(),
            line: 1,
            rule: Rule::FalseLock,
            severity: Severity::Serious,
            content: Digest::of(&message),
            message,
        }));
    }
    Ok(AuditReport { skills: Rows(skills), findings })
}

/// Records a skill's present findings as accepted, and audits it again.
pub fn accept(workspace: &Workspace, name: &str, reason: &str) -> Result<AuditReport> {
    if reason.trim().is_empty() {
        return Err(Error::new("`--reason` is empty").hint("say why the findings are harmless"));
    }
    if workspace.lock.personal.skills.contains(name) {
        return Err(Error::new(format!(
            "`{name}` is yours alone, and what is accepted is shared with the project"
        )));
    }
    let (project, names) = (workspace.project(), [name.to_owned()]);
    let report = audit(workspace, &names, Depth::Files)?;
    let mut findings = Vec::new();
    for row in report.skills.iter() {
        if let Some(why) = &row.unchecked {
            return Err(Error::of(ErrorKind::Failed, why.clone()));
        }
        findings.extend(row.findings.iter().chain(&row.accepted));
    }
    Accepted::read(project)?.record(project, name, &findings, reason)?;
    audit(workspace, &names, Depth::Files)
}

impl Auditor<'_> {
    fn copies_of<'a>(&'a self, entry: &'a Locked) -> impl Iterator<Item = &'a InstalledCopy> {
        self.copies
            .get(entry.name())
            .into_iter()
            .flatten()
            .map(|index| &self.status.plan.copies[*index].0)
    }

    /// An installed copy that is byte for byte the source, with no litter that it could leave out.
    fn whole_copy<'a>(&'a self, entry: &'a Locked) -> Option<&'a Files> {
        if entry.installed_hash.is_some() {
            return None;
        }
        self.copies_of(entry).find_map(InstalledCopy::current_files)
    }

    /// The skills in the hosts' folders that the lock does not name: an agent loads them as well.
    fn own_skills(&self) -> Result<Vec<(String, String, std::path::PathBuf)>> {
        let mut own = Vec::new();
        for folder in &self.workspace.layout.folders {
            for entry in fs::entries(&folder.path)? {
                let name = entry.file_name().to_string_lossy().into_owned();
                let is_locked = self.status.lock.skills.contains_key(&*name)
                    || self.status.plugin_of(&entry.path()).is_some();
                if !is_locked && entry.path().join(SKILL_FILE).is_file() {
                    own.push((name.clone(), format!("{}/{name}", folder.name), entry.path()));
                }
            }
        }
        // Of a skill and the links to it, the skill itself is shown.
        own.sort_by_key(|(name, shown, path)| (name.clone(), path.is_symlink(), shown.clone()));
        own.dedup_by_key(|(name, _, path)| (name.clone(), fs::real_path(path).ok()));
        Ok(own)
    }

    /// The row of a locked skill, and one for each copy of it that holds something else.
    fn locked(&self, entry: &Locked, proof: Option<&Untruth>) -> Vec<AuditRow> {
        let (name, project) = (entry.name().as_str(), self.workspace.project());
        let files = self.files_of(entry);
        let source =
            entry.pin.local_folder(&project.root).ok().flatten().map(|it| project.show(&it));
        let path = self
            .copies_of(entry)
            .next()
            .map(InstalledCopy::shown)
            .or(source)
            .unwrap_or(name.to_owned());
        let state = self.status.state(name);
        let mut row = self.row(name, path, state, files.as_ref(), Some(entry));

        let misstated = files.ok().and_then(|files| entry.verify_copy(&files, Inputs::Find).err());
        let mut untruth = misstated.map(|_| MISSTATED.to_owned());
        match proof {
            Some(Ok(None)) => row.proven = untruth.is_none(),
            Some(Ok(Some(why))) => {
                untruth = Some(why.clone());
                // A false pin has no files to read, and the finding is the answer.
                row.unchecked = None;
            }
            Some(Err(error)) => row.unchecked = Some(error.notice().clone()),
            None => {}
        }
        row.findings.extend(untruth.map(|why| self.false_lock(entry, &why)));
        if !self.scans {
            return vec![row];
        }

        let mut seen = BTreeSet::from_iter(entry.identity());
        let others = self.copies_of(entry).filter_map(|copy| {
            let read = || Installed::read(&copy.path()).map(|copy| copy.files);
            let files = match &copy.found {
                Found::Folder(on_disk, listing) if seen.insert(listing.hash()) => {
                    Ok(on_disk.files.clone())
                }
                Found::Other if copy.path().is_dir() => read(),
                _ => return None,
            };
            Some(self.row(name, copy.shown(), state, files.as_ref(), None))
        });
        let mut rows = Vec::from_iter([row].into_iter().chain(others));
        // An agent reads a piece, so one that is not what its plugin gives is read too.
        for (piece, _) in
            self.status.plan.copies.iter().filter(|(copy, _)| {
                copy.owner == entry.id && copy.wanted.is_some() && !copy.is_whole()
            })
        {
            if let (Found::Folder(on_disk, _), None) = (&piece.found, piece.current_files()) {
                rows.push(self.row(name, piece.shown(), state, Ok(&on_disk.files), None));
            }
        }
        rows
    }

    fn files_of(&self, entry: &Locked) -> Result<Files> {
        if let Some(copy) = self.whole_copy(entry) {
            return Ok(copy.clone());
        }
        self.workspace.files_of(entry, &self.workspace.patches).or_else(|error| {
            let copy = self.copies_of(entry).find_map(InstalledCopy::current_files).ok_or(error)?;
            self.workspace.warn(Notice::new(format!(
                "the source of `{}` could not be had, so only its installed copy was read",
                entry.name()
            )));
            Ok(copy.clone())
        })
    }

    fn row(
        &self,
        name: &str,
        path: String,
        state: SkillState,
        files: Result<&Files, &Error>,
        entry: Option<&Locked>,
    ) -> AuditRow {
        let kind = self.status.lock.get(name).map(|it| it.id.kind).unwrap_or_default();
        let examine = |files: &Files| {
            let is_executable = |file: &File| {
                entry.map_or(file.executable, |entry| entry.executables.contains(&file.path))
            };
            let capabilities = if files.get(plugin::MANIFEST).is_some()
                && (kind == Kind::Plugin || files.get(SKILL_FILE).is_none())
            {
                plugin::capabilities(
                    files,
                    Whole::Plugin(&Parts::read(files)?),
                    Inputs::Find,
                    is_executable,
                )?
            } else {
                let document = files.get(SKILL_FILE).map(|_| files.document()).transpose()?;
                plugin::capabilities(
                    files,
                    Whole::Skill(&document.unwrap_or_default()),
                    Inputs::Find,
                    is_executable,
                )?
            };
            let (requirements, lock) = (&self.workspace.requirements, &self.status.lock);
            let mut findings = Vec::new();
            if self.scans {
                findings = audit::scan(files, &capabilities)?;
                findings.extend(audit::of_servers(files, &capabilities, requirements, lock)?);
            }
            let all = capabilities.all().into_iter();
            let shown = all.map(|item| Capability { kind: item.kind, what: item.what });
            Ok((shown.collect(), findings))
        };
        let examined = files.map_err(Error::clone).and_then(examine);
        let unchecked = examined.as_ref().err().map(|error| error.notice().clone());
        let (capabilities, findings) = examined.unwrap_or_default();
        let (name, version) = (name.to_owned(), entry.map(|it| it.pin.label()));
        AuditRow {
            kind,
            name,
            path,
            version,
            state,
            capabilities,
            findings,
            accepted: Vec::new(),
            proven: false,
            unchecked,
        }
    }

    fn false_lock(&self, entry: &Locked, why: &str) -> Finding {
        let lines = Vec::from_iter(self.workspace.lock.text.content.lines());
        let start = [&*format!("[[{}]]", entry.id.kind), &format!("name = \"{}\"", entry.name())];
        Finding {
            file: LOCK.to_owned(),
            line: lines.windows(2).position(|pair| pair == start).map_or(1, |at| at + 2),
            rule: Rule::FalseLock,
            severity: Severity::Serious,
            message: format!("`{}`: {why}", entry.name()),
            content: Digest::of(why),
        }
    }
}

impl Row for AuditRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}
