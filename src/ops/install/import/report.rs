//! What an import takes over, and what it does not.

use std::collections::BTreeSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::entry::Entry;
use super::own::OwnParts;
use super::plugins::Plugin;
use crate::import::{Evidence, Tool, ToolFile};
use crate::model::{FolderGlob, LocalPath, Notice, RelPath, Result, SkillName};
use crate::ops::Change;
use crate::ops::change::report::ServerRow;
use crate::ops::change::report::{ChangeReport, FileRow};
use crate::project::Project;
use crate::sync::Action;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct ImportReport {
    /// The servers that the manifest gains.
    #[serde(rename = "declared_servers")]
    pub servers: Vec<ServerRow>,
    /// One file of each tool that was read.
    pub read: Vec<String>,
    pub skills: Vec<ImportRow>,
    pub plugins: Vec<ImportRow>,
    /// The project's own skills, agents, commands and rules, which now reach every host.
    pub parts: Vec<String>,
    /// Their copies, which go to the trash and out of git, since skillpm writes its own.
    pub retired: Vec<String>,
    /// The committed files of instructions that a generator wrote. Their old text goes to the trash.
    pub rewritten: Vec<String>,
    /// The manifest's `hosts`, `dirs` and `vendor` afterwards.
    pub hosts: Vec<String>,
    pub dirs: Vec<LocalPath>,
    pub vendor: bool,
    /// skillcask's files, which get new names.
    pub kept: Vec<KeptRow>,
    /// Copies that are made where there was none.
    pub installed: Vec<String>,
    /// Links, and copies that the other tool rewrote or misnamed. Each gives way to a plain copy.
    pub replaced: Vec<String>,
    /// The plugins that a host's own settings no longer enable, since it gets the locked copy.
    pub switched_off: Vec<String>,
    /// Skills with no known origin, which stay the user's.
    pub own: Vec<String>,
    /// What has no counterpart in skillpm.
    pub left: Vec<Notice>,
    /// The skills that could not be imported. The exit code is 1 if there is any.
    pub problems: Vec<Notice>,
    pub change: ChangeReport,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ImportRow {
    pub name: SkillName,
    /// Absent if it was recognised by its content alone.
    pub tool: Option<Tool>,
    pub source: String,
    /// Its version, tag or commit.
    pub version: String,
    /// The only folders whose agents get it.
    pub within: Vec<FolderGlob>,
    pub evidence: Evidence,
    pub patch: Option<RelPath>,
    /// The files that the patch changes.
    pub files: Vec<FileRow>,
    /// The files that the other tool never copied, and that are now installed.
    pub left_out: Vec<RelPath>,
    /// The files that were only formatted otherwise, and get their author's formatting back.
    pub reformatted: Vec<RelPath>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct KeptRow {
    pub path: &'static str,
    pub to: &'static str,
}

impl ImportReport {
    pub(super) fn reading(files: &[ToolFile], project: &Project) -> Self {
        Self {
            read: files.iter().map(|file| project.show(&file.path)).collect(),
            ..Self::default()
        }
    }

    pub(super) fn foresee(
        &mut self,
        change: &Change,
        entries: &[&Entry],
        plugins: &[Plugin],
        misplaced: &BTreeSet<PathBuf>,
        own: &OwnParts,
    ) -> Result<()> {
        let project = change.workspace.project();
        self.parts = own.parts().map(|part| project.show(&part.path)).collect();
        for twin in &own.twins {
            let paths = if twin.rest.is_some() { &mut self.rewritten } else { &mut self.retired };
            paths.push(project.show(&twin.path));
        }
        let requirements = &change.workspace.requirements;
        (self.hosts, self.vendor) = (requirements.hosts.to_vec(), requirements.vendor);
        self.dirs = requirements.dirs.to_vec();
        for Entry { skill, table, patched_files, .. } in entries {
            self.skills.push(ImportRow {
                name: skill.name.clone(),
                tool: skill.tool,
                source: skill.location.to_string(),
                version: change.resolution.lock.named(skill.name.as_str())?.pin.label(),
                within: table.within.clone().unwrap_or_default(),
                evidence: skill.found.evidence,
                patch: table.patch.clone(),
                files: patched_files.clone(),
                left_out: skill.found.left_out.clone(),
                reformatted: skill.found.reformatted.clone(),
            });
        }
        for plugin @ Plugin { name, .. } in plugins {
            let pin = &change.resolution.lock.named(name.as_str())?.pin;
            self.plugins.push(ImportRow {
                name: name.clone(),
                tool: Some(Tool::Claude),
                source: pin.location().to_string(),
                version: pin.label(),
                within: plugin.table()?.within.unwrap_or_default(),
                evidence: Evidence::None,
                patch: None,
                files: Vec::new(),
                left_out: Vec::new(),
                reformatted: Vec::new(),
            });
        }
        let is_taken_over = |name: &SkillName| {
            let is_own = change.plan.iter().any(|plan| plan.survey.own(name).is_some());
            !is_own && own.parts().all(|part| part.id.name != *name)
        };
        for (copy, action) in change.plan.iter().flat_map(|plan| &plan.copies) {
            match action {
                _ if !is_taken_over(&copy.owner.name) => {}
                Action::Replace(_) => self.replaced.push(copy.shown()),
                Action::Install => self.installed.push(copy.shown()),
                _ => {}
            }
        }
        self.replaced.extend(misplaced.iter().map(|path| project.show(path)));
        self.change = change.planned();
        Ok(())
    }
}
