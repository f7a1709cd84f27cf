//! `check`: whether squads have all that they need to run.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::change::report::ChangeReport;
use super::change::warnings;
use super::install::add::{AddOptions, Offer};
use super::{Change, ChangeOptions, Context, SkillFolders, Workspace};
use crate::agent::{Registry, Skill, script};
use crate::host::Config;
use crate::model::{Error, Notice, Result, ServerName, SkillName, list};
use crate::project::Variables;
use crate::requirements::DEFAULT_SOURCE;
use crate::squad::{Squad, Squads};

#[derive(Debug, Serialize, JsonSchema)]
pub struct CheckReport {
    pub squads: Vec<SquadRow>,
    /// Each skill that they need, once, in the order it is first asked for.
    pub skills: Vec<NeededRow>,
    /// What was installed on the way.
    pub changes: Vec<ChangeReport>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SquadRow {
    pub code: String,
    pub ready: bool,
    /// Its own skills, and then its agents'.
    pub skills: Vec<String>,
    /// Its files that could not be read. The exit code is 2 if there is any.
    pub errors: Vec<Notice>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct NeededRow {
    pub name: String,
    /// A squad's code, or `CODE/AGENT` for an agent.
    pub needed_by: Vec<String>,
    pub installed: bool,
    /// It is installed, and a sync would write a server that it lacks.
    #[serde(skip)]
    pub awaits_sync: bool,
    pub frontmatter: Option<Map<String, Value>>,
    pub body: Option<String>,
    /// What keeps it from working. The exit code is 1 if there is any.
    pub problems: Vec<Notice>,
    pub warnings: Vec<Notice>,
}

/// No codes means every squad.
pub fn check(folders: &SkillFolders, codes: &[String]) -> Result<CheckReport> {
    let all = Squads::of(&folders.project().root)?;
    let squads = if codes.is_empty() {
        all.all()
    } else {
        codes.iter().map(|code| all.get(code)).collect::<Result<_>>()?
    };
    let mut skills = Vec::<NeededRow>::new();
    for (squad, need) in
        squads.iter().flat_map(|squad| squad.needs.iter().map(move |need| (squad, need)))
    {
        match skills.iter_mut().find(|row| row.name == need.skill) {
            Some(row) => row.needed_by.push(need.whose(squad)),
            None => skills.push(NeededRow {
                name: need.skill.clone(),
                needed_by: vec![need.whose(squad)],
                ..NeededRow::default()
            }),
        }
    }
    let judge = Judge::new(folders)?;
    skills.iter_mut().for_each(|row| judge.fill(row));
    skills.iter().flat_map(|row| &row.warnings).for_each(|warning| folders.warn(warning.clone()));

    let row = |squad: &Squad| {
        let own = Vec::from_iter(
            skills.iter().filter(|row| squad.needs.iter().any(|need| need.skill == row.name)),
        );
        SquadRow {
            code: squad.code.clone(),
            ready: squad.errors.is_empty() && own.iter().all(|row| row.problems.is_empty()),
            skills: own.iter().map(|row| row.name.clone()).collect(),
            errors: squad.errors.iter().map(|error| error.notice().clone()).collect(),
        }
    };
    Ok(CheckReport { squads: squads.iter().map(row).collect(), skills, changes: Vec::new() })
}

struct Judge {
    workspace: Workspace,
    registry: Registry,
    variables: Variables,
    configs: Vec<Result<Config>>,
}

impl Judge {
    fn new(folders: &SkillFolders) -> Result<Self> {
        let workspace = folders.workspace()?;
        Ok(Self {
            registry: folders.registry(),
            variables: Variables::load(folders.project(), &*folders.context.progress),
            configs: workspace
                .layout
                .configs
                .iter()
                .map(|file| Config::read(file, Default::default()))
                .collect(),
            workspace,
        })
    }

    fn fill(&self, row: &mut NeededRow) {
        let name = &row.name;
        let Some(skill) = self.registry.installed_as(name) else {
            let broken = self.registry.why_broken(name).map(|error| error.notice().clone());
            row.installed = broken.is_some();
            return row.problems.push(broken.unwrap_or_else(|| {
                Notice::new(format!("`{name}` is not installed"))
                    .details([format!("needed by {}", list(&row.needed_by))])
                    .hint("install it with `skillpm check --install`")
            }));
        };
        let frontmatter = skill.frontmatter();
        for server in skill.servers() {
            if let Some((problem, awaits_sync)) = self.about_server(skill, server) {
                row.problems.push(problem);
                row.awaits_sync |= awaits_sync;
            }
        }
        if frontmatter.script.is_some() {
            row.problems.extend(script::of(skill).err().map(|error| error.notice().clone()));
        }
        // A block that cannot work hides the server or script that would have been checked.
        let blocks = frontmatter.faults.iter().filter(|fault| fault.field != "requires");
        let is_block = |it: &Notice| blocks.clone().any(|fault| it.message.ends_with(&fault.what));
        let (faults, oddities): (Vec<_>, _) = skill.warnings().partition(is_block);
        row.problems.extend(faults);
        row.warnings = oddities;
        row.warnings.extend(warnings::unset(
            &format!("`{name}`"),
            &frontmatter.env,
            &self.variables,
            self.workspace.project(),
        ));
        row.installed = true;
        row.frontmatter = Some(skill.document.fields.clone());
        row.body = Some(skill.body().to_owned());
    }

    /// The problem if no host has the server, and whether a sync is all that it takes.
    fn about_server(&self, skill: &Skill, server: &ServerName) -> Option<(Notice, bool)> {
        if self.configs.iter().flatten().any(|config| config.get(server.as_str()).is_some()) {
            return None;
        }
        let (name, Workspace { requirements, lock, .. }) = (skill.name(), &self.workspace);
        let is_known = requirements.servers.contains_key(server)
            || lock.entries().any(|entry| entry.capabilities.mcp.contains_key(server));
        let is_own = skill.frontmatter().server.as_ref().is_some_and(|(own, _)| own == server);
        let awaits_sync = is_known || is_own && requirements.skills.contains_key(name);
        let hint = if awaits_sync {
            "run `skillpm sync`".to_owned()
        } else if is_own {
            format!("`skillpm sync` writes it once `{name}` is declared: run `skillpm import`")
        } else {
            format!("define it under `[mcp.{server}]` in skills.toml")
        };
        let unread = self.configs.iter().filter_map(|config| config.as_ref().err());
        let notice = Notice::new(format!(
            "`{name}` needs the MCP server `{server}`, which is in no host's file"
        ));
        Some((
            notice.details(unread.map(|error| error.notice().message.clone())).hint(hint),
            awaits_sync,
        ))
    }
}

/// Plans to write the servers of skills that came with the clone. Any entry may define one of them.
pub fn write_servers(context: &Context) -> Result<Change> {
    Change::new(Workspace::edit(context)?, ChangeOptions::default())
}

/// Plans to install a skill as the project declares it, or else from the default source.
pub fn install(context: &Context, name: &str) -> Result<Change> {
    let name: SkillName =
        name.parse().map_err(|error: Error| Error::missing(&error.notice().message))?;
    let workspace = Workspace::edit_or_start(context)?;
    if workspace.requirements.skills.contains_key(&name)
        || workspace.lock.skills.contains_key(&name)
    {
        let only = vec![name.to_string()];
        return Change::new(workspace, ChangeOptions { only, ..ChangeOptions::default() });
    }
    // Squads go by the folder, whatever the frontmatter calls the skill.
    let options = AddOptions {
        source: DEFAULT_SOURCE.to_owned(),
        skills: vec![name.to_string()],
        rename: Some(name),
        cwd: context.project.root.clone(),
        ..AddOptions::default()
    };
    Offer::of(&workspace, &options)?.prepare(workspace, &options)
}
