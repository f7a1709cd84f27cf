//! `list`: what is installed, where from, and in what state.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::budget::BudgetRow;
use crate::agent::{Registry, Roots, Skill, Summary};
use crate::host::{Gap, Habits, Host, Plugins, Rendered, Target};
use crate::model::{
    Capabilities, FolderGlob, Kind, Notice, Provides, Result, SkillName, Subdir, VarName, list,
};
use crate::ops::{SkillFolders, SkillState, Status};
use crate::package::{Audience, Names, Package, PartSwitch, Servers};
use crate::project::Variables;
use crate::skill::{DirTree, Frontmatter, SKILL_FILE, count_scripts};
use crate::sys::fs;

const OWN: &str = "own";

#[derive(Debug, Serialize, JsonSchema)]
pub struct ListReport {
    pub skills: Vec<ListRow>,
    pub plugins: Vec<PluginRow>,
    /// The rules, agents and commands that are no part of a plugin.
    pub files: Vec<FileRow>,
    /// The member of a monorepo that these are listed for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// The skills that lose their name to another.
    pub shadowed: Vec<ShadowedRow>,
    /// With `--host`, how much of that host's listing budget is used.
    pub budget: Option<BudgetRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ListRow {
    #[serde(flatten)]
    pub summary: Summary,
    /// How many of its files are scripts, whatever its type.
    pub scripts: usize,
    pub env: Vec<VariableRow>,
    pub state: SkillState,
    /// `own` for one of the project's own. Null for a skill that skillpm does not manage.
    pub source: Option<String>,
    /// The baseline that declares it, unless the project does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// The plugin that it is a part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<SkillName>,
    /// The folders whose agents get it, if not all do.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub within: BTreeSet<FolderGlob>,
    /// Its folder.
    pub path: String,
    /// Whether it lies in a root that skillpm does not install to.
    pub read_only: bool,
    /// Why its SKILL.md cannot be used.
    pub error: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PluginRow {
    pub name: SkillName,
    pub version: String,
    pub state: SkillState,
    pub source: String,
    /// The baseline that declares it, unless the project does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// The folders whose agents get it, if not all do.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub within: BTreeSet<FolderGlob>,
    pub provides: Provides,
    /// The events that it has hooks for.
    pub hooks: Vec<String>,
    /// Its MCP servers and language servers.
    pub servers: Vec<String>,
    /// The parts that you have switched off.
    pub off: Vec<String>,
    /// With `--host`, the parts that this host does not get.
    pub lacks: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct FileRow {
    #[schemars(with = "String")]
    pub kind: Kind,
    pub name: SkillName,
    /// Null for one of the project's own.
    pub version: Option<String>,
    pub state: SkillState,
    /// `own` for one of the project's own.
    pub source: String,
    /// The baseline that declares it, unless the project does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// The folders whose agents get it, if not all do.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub within: BTreeSet<FolderGlob>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct VariableRow {
    pub name: VarName,
    /// Whether it is set, and not empty, in the environment or in `.env`.
    pub configured: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ShadowedRow {
    pub name: String,
    pub path: String,
    /// The folder of the skill that wins.
    pub by: String,
}

/// Which shadowed skills are worth naming.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shadows {
    All,
    /// Not the copies that each host's folder gets.
    Differing,
}

/// In a member of a monorepo, `here` leaves out what is for other members.
pub fn installed(folders: &SkillFolders, shadows: Shadows, here: &Path) -> Result<ListReport> {
    let status =
        || folders.requirements.as_ref().map(|_| Status::of(&folders.workspace()?)).transpose();
    let (registry, status) = rayon::join(|| folders.survey(), status);
    let (status, project) = (status?, folders.project());
    let variables = Variables::load(project, &*folders.context.progress);
    let is_writable =
        |root: &&Path| fs::real_path(root).is_ok_and(|real| folders.writable.contains(&real));
    let writable =
        Vec::from_iter(folders.roots.dirs.iter().map(|root| &**root).filter(is_writable));

    let row = |name: &str, skill: &Frontmatter, dir: Option<&Path>| {
        let dir = dir.unwrap_or(&project.root);
        let is_in_place = dir.parent().is_some_and(|root| writable.contains(&root));
        let plugin = status.as_ref().and_then(|status| status.plugin_of(&fs::real_path(dir).ok()?));
        let is_in_place = is_in_place || plugin.is_some();
        let status = if is_in_place { status.as_ref() } else { None };
        let entry = status.and_then(|status| status.lock.get(name));
        let entry = entry.filter(|entry| entry.id.kind == Kind::Skill && plugin.is_none());
        let owner = plugin.map_or(name, |it| it.name().as_str());
        let mut summary = Summary::of(name, skill);
        // The lock's version may be a tag's or a package's, and is the one that ranges mean.
        summary.version =
            entry.and_then(|entry| entry.pin.release().version.clone()).or(summary.version);
        let variable =
            |name: &VarName| VariableRow { name: name.clone(), configured: variables.is_set(name) };
        ListRow {
            summary,
            scripts: entry.map_or_else(|| scripts_in(dir), |it| it.capabilities.scripts.len()),
            env: skill.env.iter().map(variable).collect(),
            state: status.map_or(SkillState::Unmanaged, |status| status.state(owner)),
            source: plugin.or(entry).map(|entry| entry.pin.location().to_string()),
            baseline: status.and_then(|status| status.baselines.get(owner).cloned()),
            plugin: plugin.map(|it| it.name().clone()),
            within: BTreeSet::new(),
            path: project.show(dir),
            read_only: !is_in_place && !writable.iter().any(|root| dir.starts_with(root)),
            error: None,
        }
    };
    let mut skills =
        Vec::from_iter(registry.iter().map(|it| row(it.name(), it.frontmatter(), it.dir())));
    skills.extend(registry.broken.iter().map(|it| ListRow {
        error: Some(it.error.notice().message.clone()),
        ..row(&it.name, &Frontmatter::default(), it.file.parent())
    }));
    if let Some(status) = &status {
        for (name, skill) in in_whole_plugins(status, folders) {
            if registry.installed_as(&name).is_none() {
                skills.push(row(&name, skill.frontmatter(), skill.dir()));
            }
        }
        for (package, skill) in beyond_the_roots(status) {
            let name = package.name().as_str();
            let source =
                package.own.as_ref().map_or(package.entry.source().to_string(), |_| OWN.to_owned());
            let within = status.within(name);
            let same = skills.iter().position(|row| {
                within.is_empty() && row.summary.name == skill.name() && row.plugin.is_none()
            });
            let row = ListRow {
                state: status.state(name),
                source: Some(source),
                baseline: status.baselines.get(name).cloned(),
                read_only: false,
                within,
                ..row(skill.name(), skill.frontmatter(), skill.dir())
            };
            match same {
                Some(at) => skills[at] = row,
                None => skills.push(row),
            }
        }
        status.stale.iter().for_each(|stale| folders.warn(stale.clone()));
        warn_of_absent(folders, status, &skills);
    }
    let mut plugins = status.as_ref().map(|status| plugins(status, folders)).unwrap_or_default();
    let mut files = status.as_ref().map(files).unwrap_or_default();
    let member = status.map(|status| status.member_at(project, here)).unwrap_or_default();
    let is_here = |within: &BTreeSet<_>| {
        member.as_os_str().is_empty() || Audience::of(within).covers(&member)
    };
    skills.retain(|row| is_here(&row.within));
    plugins.retain(|row| is_here(&row.within));
    files.retain(|row| is_here(&row.within));

    let path = |skill: &Skill| skill.dir().map(|dir| project.show(dir)).unwrap_or_default();
    let shadowed = registry.shadowed.iter().filter_map(|it| {
        let (winner, loser) = (registry.installed_as(&it.by)?, &it.skill);
        let is_copy =
            winner.body() == loser.body() && winner.document.fields == loser.document.fields;
        let row =
            || ShadowedRow { name: loser.name().to_owned(), path: path(loser), by: path(winner) };
        (shadows == Shadows::All || !is_copy).then(row)
    });
    let budget = folders.host.and_then(|host| BudgetRow::in_member(host, project, &member));
    let member = Some(member.display().to_string()).filter(|name| !name.is_empty());
    Ok(ListReport { skills, plugins, files, member, budget, shadowed: shadowed.collect() })
}

/// The project's own skills, and those that are installed only in members.
fn beyond_the_roots(status: &Status) -> Vec<(&Package, Skill)> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (name, package) in &status.plan.survey.packages {
        let copies = status.plan.copies.iter().map(|(copy, _)| copy);
        let in_member = || {
            copies
                .filter(|copy| copy.owner.name == *name && copy.is_whole())
                .map(|copy| copy.path())
                .next()
        };
        let path = match &package.own {
            _ if package.entry.id.kind != Kind::Skill => None,
            Some(own) => Some(own.path.clone()),
            None => (!status.within(name.as_str()).is_empty()).then(in_member).flatten(),
        };
        if let Some((folder, path)) = path.as_ref().and_then(|path| path.parent().zip(Some(path))) {
            folders.entry(folder.to_owned()).or_default().push((&**package, path.clone()));
        }
    }
    let mut skills = Vec::new();
    for (folder, packages) in folders {
        let registry = Registry::of(&Roots { dirs: vec![folder], habits: Habits::default() });
        let skill_at =
            |path: &Path| registry.iter().find(|skill| skill.dir() == Some(path)).cloned();
        skills.extend(
            packages.into_iter().filter_map(|(package, path)| Some((package, skill_at(&path)?))),
        );
    }
    skills
}

fn files(status: &Status) -> Vec<FileRow> {
    let packages =
        status.plan.survey.packages.iter().filter(|(_, package)| package.entry.id.kind.is_file());
    let rows = packages.map(|(name, package)| FileRow {
        kind: package.entry.id.kind,
        name: name.clone(),
        version: package.own.is_none().then(|| package.entry.pin.label()),
        state: status.state(name.as_str()),
        source: package.own.as_ref().map_or(package.entry.source().to_string(), |_| OWN.to_owned()),
        baseline: status.baselines.get(name).cloned(),
        within: status.within(name.as_str()),
    });
    rows.sorted_by_key(|row| row.kind).collect()
}

/// How many scripts the skill in `dir` has. A bare file's folder is not its own, and has none.
pub fn scripts_in(dir: &Path) -> usize {
    if !dir.join(SKILL_FILE).is_file() {
        return 0;
    }
    count_scripts(&DirTree::new(dir.to_owned()), &Subdir::default())
}

/// The skills that the named host finds in the plugins that it loads whole, by its names for them.
fn in_whole_plugins(status: &Status, folders: &SkillFolders) -> Vec<(String, Skill)> {
    let (project, mut skills) = (folders.project(), Vec::new());
    let Some(host) = folders.host else { return skills };
    let Some(folder) = host.plugins_folder(project.scope) else { return skills };
    for plugin in status.lock.plugins() {
        let copy = project.root.join(&folder).join(plugin.name().as_str());
        let inside = Registry::of(&Roots {
            dirs: vec![copy.join("skills"), copy],
            habits: Habits::RECURSIVE,
        });
        let prefix = if host.plugins == Plugins::AmongSkills {
            format!("{}:", plugin.id)
        } else {
            String::new()
        };
        for name in &plugin.provides.skills {
            skills.extend(
                inside.get(name.as_str()).map(|it| (format!("{prefix}{name}"), it.clone())),
            );
        }
    }
    skills
}

fn plugins(status: &Status, folders: &SkillFolders) -> Vec<PluginRow> {
    let requirements = folders.requirements.as_ref();
    let wanted =
        requirements.and_then(|all| Servers::wanted(all, &status.lock).ok()).unwrap_or_default();
    let off = |plugin| {
        requirements.into_iter().flat_map(|all| PartSwitch::off(plugin, all, &wanted)).collect_vec()
    };
    let servers = |can: &Capabilities| {
        let others = can.other_mcp.keys().chain(can.lsp.keys()).cloned();
        can.mcp.keys().map(ToString::to_string).chain(others).collect()
    };
    let rows = status.lock.plugins().map(|plugin| PluginRow {
        hooks: plugin.capabilities.hooks.keys().cloned().collect(),
        servers: servers(&plugin.capabilities),
        off: off(plugin).iter().map(ToString::to_string).collect(),
        name: plugin.name().clone(),
        version: plugin.pin.label(),
        state: status.state(plugin.name().as_str()),
        source: plugin.source().to_string(),
        baseline: status.baselines.get(plugin.name()).cloned(),
        within: status.within(plugin.name().as_str()),
        provides: plugin.provides.clone(),
        lacks: folders
            .host
            .and_then(|host| lacks(host, &status.plan.survey.packages[plugin.name()], folders))
            .unwrap_or_default(),
    });
    rows.collect()
}

/// The parts that a host would go without, whether or not the project has that host.
fn lacks(host: &Host, package: &Package, folders: &SkillFolders) -> Option<Vec<String>> {
    let target = Target::of_host(folders.project(), folders.requirements.as_ref()?, host).ok()?;
    let mut rendered = Rendered::default();
    let spec = folders.requirements.as_ref()?.spec(package.name());
    let placement = spec.map(|spec| spec.placement.clone()).unwrap_or_default();
    target
        .render(
            package,
            &Names::default(),
            &placement,
            &Vec::from_iter(&target.readers),
            &mut rendered,
        )
        .ok()?;
    rendered.gaps.sort();
    rendered.gaps.dedup();
    Some(Gap::words(rendered.gaps.iter()))
}

fn warn_of_absent(folders: &SkillFolders, status: &Status, rows: &[ListRow]) {
    let listed = HashSet::<&str>::from_iter(rows.iter().map(|row| &*row.summary.name));
    let is_absent = |name: &&SkillName| {
        let state = status.state(name.as_str());
        match status.lock.skills[*name].id.kind {
            Kind::Skill => {
                !listed.contains(name.as_str())
                    && !matches!(state, SkillState::InSync | SkillState::Off)
            }
            Kind::Plugin | Kind::Rule | Kind::Agent | Kind::Command => state == SkillState::Missing,
        }
    };
    let absent = list(status.lock.skills.keys().filter(is_absent));
    if !absent.is_empty() {
        let hint = "run `skillpm sync`";
        folders.warn(Notice::new(format!("locked, but not installed: {absent}")).hint(hint));
    }
}
