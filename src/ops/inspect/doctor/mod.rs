//! `doctor`: whether this machine can run the project's skills, with the fix for each fault.

mod hosts;
mod parts;
mod plugins;
mod servers;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::handlers::Handlers;
use crate::agent::{Registry, Roots};
use crate::model::{Notice, Result, list};
use crate::ops::agent::run;
use crate::ops::change::warnings;
use crate::ops::inspect::budget::BudgetRow;
use crate::ops::{SkillState, Status, Workspace, programs, tally};
use crate::package::Servers;
use crate::project::{Project, STATE, Variables, dotenv};
use crate::source::installer;
use crate::sync::Action;
use crate::sys::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Something may not work.
    Warning,
    /// Something will not work. The exit code is 1.
    Problem,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Check {
    /// `lock`, `skills`, `servers`, `variables`, `programs`, `hosts`, `members`, `own`, `rules`, `budget`, `handlers`, `projects` or `probe`.
    pub topic: &'static str,
    pub status: Health,
    #[serde(flatten)]
    pub notice: Notice,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DoctorRow {
    pub name: String,
    pub state: SkillState,
    /// Its handler scripts, which were not run.
    pub handlers: Vec<&'static str>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct DoctorReport {
    pub checks: Vec<Check>,
    pub skills: Vec<DoctorRow>,
    /// One for each host that has a listing budget.
    pub budgets: Vec<BudgetRow>,
}

impl DoctorReport {
    /// Adds a topic's faults, or if it has none, a line that says so.
    fn add(
        &mut self,
        topic: &'static str,
        problems: Vec<Notice>,
        warnings: Vec<Notice>,
        fine: Option<String>,
    ) {
        let fine =
            if problems.is_empty() && warnings.is_empty() { fine.map(Notice::new) } else { None };
        let graded = [
            (Health::Problem, problems),
            (Health::Warning, warnings),
            (Health::Ok, Vec::from_iter(fine)),
        ];
        for (status, notices) in graded {
            self.checks.extend(notices.into_iter().map(|notice| Check { topic, status, notice }));
        }
    }
}

/// What every check works from.
struct Patient<'a> {
    workspace: &'a Workspace,
    status: Status,
    variables: Variables,
    servers: Servers,
    /// The skills in the project's own folders, managed or not.
    registry: Registry,
}

/// With `probe`, each server is also started or called, and given that long to answer.
pub fn doctor(workspace: &Workspace, here: &Path, probe: Option<Duration>) -> Result<DoctorReport> {
    let (project, mut status) = (workspace.project(), Status::of(workspace)?);
    let variables = workspace.variables();
    let goal = &status.plan.survey.goal;
    let mut servers = goal.servers.clone();
    status.lock = status.lock.without(&goal.switched_off).into_owned();
    plugins::point_at_installed(&mut servers, workspace, &status);
    let registry =
        Registry::of(&Roots { dirs: workspace.layout.folder_paths(), habits: Default::default() });
    let patient = Patient { workspace, status, variables, servers, registry };

    let mut report = DoctorReport { skills: patient.rows(), ..DoctorReport::default() };
    let plan = &patient.status.plan;
    let unplanned = plan.check().err().map(|error| error.into_notice());
    let is_sound = unplanned.is_none();
    plan.warnings.iter().chain(&plan.alerts).for_each(|warning| workspace.warn(warning.clone()));
    let fits = Some("skills.lock fits skills.toml".to_owned());
    report.add(
        "lock",
        patient.status.stale.iter().cloned().chain(unplanned).collect(),
        Vec::new(),
        fits,
    );
    let own = plan.survey.packages.values().filter(|package| package.own.is_some());
    let entries = patient.status.lock.entries().chain(own.map(|package| &*package.entry));
    let in_sync = format!("{} in sync", tally(entries));
    report.add(
        "skills",
        patient.drift(),
        warnings::left_out_of_commits(plan, project),
        Some(in_sync),
    );
    if is_sound {
        patient.check_servers(plan, &mut report);
    }
    patient.check_variables(&mut report);
    patient.check_programs(&mut report);
    patient.check_hosts(&mut report);
    let member = &patient.status.member_at(project, here);
    patient.check_member(member, &mut report);
    patient.check_own(&mut report);
    patient.check_rules(member, &mut report);
    for row in
        workspace.layout.hosts.iter().filter_map(|host| BudgetRow::in_member(host, project, member))
    {
        let status = if row.is_exceeded() { Health::Warning } else { Health::Ok };
        report.checks.push(Check { topic: "budget", status, notice: row.notice() });
        report.budgets.push(row);
    }
    let handlers = report.skills.iter().filter(|row| !row.handlers.is_empty());
    for line in
        Vec::from_iter(handlers.map(|row| format!("`{}` has {}", row.name, list(&row.handlers))))
    {
        report.add("handlers", Vec::new(), Vec::new(), Some(line));
    }
    patient.check_projects(&mut report);
    // A lock that its files do not bear out may name any command.
    if is_sound && let Some(limit) = probe {
        patient.probe(limit, &mut report);
    }
    Ok(report)
}

impl Patient<'_> {
    fn rows(&self) -> Vec<DoctorRow> {
        let locked = self.status.lock.skills.keys().map(|name| name.as_str());
        let row = |name: &str| {
            let folder = self.registry.installed_as(name).and_then(|skill| skill.dir());
            let handlers =
                folder.and_then(|dir| Handlers::find(dir).ok()).map_or(Vec::new(), |it| it.stems());
            let plugin = folder.and_then(|dir| self.status.plugin_of(dir));
            let state = self.status.state(plugin.map_or(name, |it| it.name().as_str()));
            DoctorRow { name: name.to_owned(), state, handlers }
        };
        BTreeSet::from_iter(locked.chain(self.registry.iter().map(|skill| skill.name())))
            .into_iter()
            .map(row)
            .collect()
    }

    fn drift(&self) -> Vec<Notice> {
        let (mut behind, mut notices) = (BTreeSet::new(), Vec::new());
        for (copy, action) in &self.status.plan.copies {
            match action {
                Action::Blocked(obstacle) => notices.push(warnings::blocked(copy, obstacle)),
                Action::Install
                | Action::Replace(_)
                | Action::Remove(_)
                | Action::MakeExecutable(_) => drop(behind.insert(&copy.owner.name)),
                _ => {}
            }
        }
        let sync = "run `skillpm sync`";
        notices.extend(
            (!behind.is_empty()).then(|| {
                Notice::new(format!("not as the lock says: {}", list(&behind))).hint(sync)
            }),
        );
        notices
    }

    /// A `sync` here leaves out the projects in subfolders, which a fresh clone would not guess.
    fn check_projects(&self, report: &mut DoctorReport) {
        let project = self.workspace.project();
        let copies = self.workspace.copies_folders();
        for folder in project.nested() {
            let inner = Project { root: project.root.join(&folder), ..project.clone() };
            if !inner.has_manifest() || copies.iter().any(|copies| inner.root.starts_with(copies)) {
                continue;
            }
            let named = format!("`{folder}` is a project of its own");
            let never_synced = (!inner.root.join(STATE).is_dir()).then(|| {
                Notice::new(format!("{named}, which has not been synced here"))
                    .hint(format!("run `skillpm sync` in `{folder}`"))
            });
            report.add("projects", Vec::new(), Vec::from_iter(never_synced), Some(named));
        }
    }

    fn check_variables(&self, report: &mut DoctorReport) {
        let (project, lock) = (self.workspace.project(), &self.status.lock);
        let mut unset = warnings::unset_variables(lock, &self.servers, &self.variables, project);
        unset.extend(self.stranded_variables());
        unset.extend(dotenv::exposure(project));
        let of_servers =
            self.servers.0.values().flat_map(|wanted| wanted.server.required_variables());
        let all = BTreeSet::from_iter(
            lock.entries().flat_map(|it| it.capabilities.env.clone()).chain(of_servers),
        );
        report.add(
            "variables",
            Vec::new(),
            unset,
            (!all.is_empty()).then(|| format!("{} set", list(&all))),
        );
    }

    fn check_programs(&self, report: &mut DoctorReport) {
        let mut needs = self.programs();
        if let Some(entries) = programs::entries_that_start_skillpm(&self.status.plan) {
            needs.insert(("skillpm".to_owned(), entries));
        }
        let root = &self.workspace.project().root;
        let by_name = needs.iter().filter(|(program, _)| {
            !root.join(program).is_file() && process::find(root.join(program)).is_none()
        });
        let missing = by_name.filter_map(|(program, who)| programs::missing(program, who));
        let names = BTreeSet::from_iter(needs.iter().map(|(program, _)| program));
        let found = (!names.is_empty()).then(|| format!("found {}", list(names)));
        report.add("programs", missing.collect(), Vec::new(), found);
    }

    /// Each program that a server or a skill needs, with what needs it.
    fn programs(&self) -> BTreeSet<(String, String)> {
        let mut needs = BTreeSet::new();
        for (name, wanted) in &self.servers.0 {
            if let Some(start) = crate::ops::agent::exec::Start::of(&wanted.server) {
                let program = match self.as_started(wanted).tree().and(wanted.server.runner()) {
                    Some(runner) => installer(runner.set.ecosystem).into(),
                    None => start.program(&self.workspace.project().root),
                };
                needs.insert((program.display().to_string(), format!("the server `{name}`")));
            }
        }
        for skill in &self.registry {
            let frontmatter = skill.frontmatter();
            let runtime = frontmatter.script.iter().map(|script| run::interpreter(script.runtime));
            needs.extend(
                runtime
                    .chain(frontmatter.bins.clone())
                    .map(|program| (program, format!("`{}`", skill.name()))),
            );
        }
        needs
    }
}
