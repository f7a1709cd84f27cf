//! What to do about each copy and each entry. Nothing here touches a disk, so `sync`, a dry run,
//! `list` and `doctor` cannot disagree.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::copies::{self, Action, InstalledCopy};
use super::entries::{Answers, ConfigPlan, Planner};
use super::hiding;
use super::ignore_file::Edit;
use super::survey::Survey;
use crate::model::{Notice, Result};
use crate::project::Variables;

pub struct Plan {
    pub survey: Arc<Survey>,
    pub copies: Vec<(InstalledCopy, Action)>,
    pub configs: Vec<ConfigPlan>,
    /// The ignore files that have to change.
    pub ignore_edits: Vec<Edit>,
    /// The files that git is not to see.
    pub(super) hidden: BTreeSet<PathBuf>,
    pub warnings: Vec<Notice>,
    /// What git does or does not see against what the user may expect.
    pub alerts: Vec<Notice>,
}

impl Plan {
    pub fn new(survey: Arc<Survey>, variables: &Variables, answers: &Answers) -> Self {
        let Survey { goal, previous, disk, selection, overwrite, packages, target, .. } = &*survey;
        let mut copies = Vec::new();
        for mut copy in
            InstalledCopy::all(goal, previous, disk, selection, overwrite, &target.layout)
        {
            let package = packages.get(&copy.owner.name);
            let own_files = || package?.files.clone();
            copy.wanted_files =
                copy.wanted.as_ref().and_then(|wanted| wanted.piece.clone().or_else(own_files));
            // It may be a piece of a package that could not be read.
            let is_unknown =
                package.is_some_and(|package| package.is_unread) && copy.previous.is_none();
            copy.is_skipped |= is_unknown && copy.wanted.is_none() && !copy.is_switched_off;
            let action = copies::decide(&copy);
            copies.push((copy, action));
        }
        let planner = Planner { survey: &survey, variables, answers };
        let configs: Vec<_> = disk.configs.iter().map(|on_disk| planner.plan(on_disk)).collect();
        let ignore_edits = disk.ignore_files.edits(&copies);
        let mut warnings = goal.warnings.clone();
        warnings.extend(disk.ignore_files.skipped.clone());
        let mut alerts = Vec::new();
        let hidden = hiding::plan(&survey, &configs, &ignore_edits, &mut alerts);
        Self { survey, copies, configs, ignore_edits, hidden, warnings, alerts }
    }

    /// Fails if something could not be read or verified, or if a merge conflict needs a person.
    pub fn check(&self) -> Result<()> {
        self.survey.faults.first().map_or(Ok(()), |fault| Err(fault.clone()))?;
        self.configs.iter().try_for_each(ConfigPlan::check_sides)
    }

    /// Whether carrying it out changes nothing that a host or a teammate would notice.
    pub fn is_idle(&self) -> bool {
        let changes =
            |action: &Action| action.moves() || matches!(action, Action::MakeExecutable(_));
        self.ignore_edits.iter().all(|edit| edit.is_precaution)
            && !self.copies.iter().any(|(_, action)| changes(action))
            && !self.configs.iter().any(ConfigPlan::writes)
    }
}
