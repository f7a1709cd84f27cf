//! `skillpm add`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui, changes, hosts, whereabouts};
use crate::model::{
    FolderGlob, GroupName, Kind, Notice, Omission, Range, RefName, Result, Rev, Selector,
    SkillName, count, list,
};
use crate::ops::install::add::{AddOptions, Candidate, Offer, dependencies};
use crate::ops::install::init;
use crate::ops::{Change, Context, Owner, Workspace};
use crate::squad::{Addition, Squads};

/// Declare skills, plugins, rules, agents or commands, lock them and install them
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("selector").args(["version", "tag", "branch", "rev"]))]
#[command(group = clap::ArgGroup::new("kind").args(["plugin", "rule", "agent", "command"]).conflicts_with("squad"))]
pub struct Args {
    /// A catalog name, a named source, owner/repo[/folder][#ref], a git or browser URL, a path, a
    /// download, or npm:, pypi:, crate: or r: and a package
    #[arg(required_unless_present = "from_deps")]
    source: Option<String>,
    /// The ones to take from it
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Offer the skills that the project's installed dependencies ship, in place of a source
    #[arg(long, conflicts_with_all = ["kind", "rename", "selector", "editable"])]
    from_deps: bool,
    /// Take whole plugins: skills with their agents, commands, hooks and servers
    #[arg(long)]
    plugin: bool,
    /// Take rules: Markdown files that an agent always follows, or follows in certain files
    #[arg(long)]
    rule: bool,
    /// Take agents, each one Markdown file
    #[arg(long)]
    agent: bool,
    /// Take commands, each one Markdown file
    #[arg(long)]
    command: bool,
    /// Leave this out of the plugins: agents, commands, hooks, mcp, lsp, rules, path:GLOB, or one part
    /// such as skill:NAME
    #[arg(long, value_name = "PART", requires = "plugin", value_delimiter = ',')]
    without: Vec<Omission>,
    /// Take all that it has
    #[arg(long, conflicts_with = "skills")]
    all: bool,
    /// Install it under another name
    #[arg(long = "as", value_name = "NAME")]
    rename: Option<SkillName>,
    /// Keep to a range of versions
    #[arg(long, value_name = "RANGE")]
    version: Option<Range>,
    /// Follow a tag
    #[arg(long)]
    tag: Option<RefName>,
    /// Follow a branch
    #[arg(long)]
    branch: Option<RefName>,
    /// Stay on a commit
    #[arg(long, value_name = "COMMIT")]
    rev: Option<Rev>,
    /// Install for this host: in place of those found in a new project, or beside the manifest's
    #[arg(long = "host", value_name = "ID", value_delimiter = ',', conflicts_with = "local")]
    hosts: Vec<String>,
    /// Also list the skills in this squad's squad.yaml
    #[arg(long, value_name = "CODE")]
    squad: Option<String>,
    /// Lock a local skill without a hash, because it is still being written
    #[arg(long)]
    editable: bool,
    /// Show what would be added and all that it can do, and write nothing
    #[arg(long, conflicts_with = "squad")]
    dry_run: bool,
    /// Install it only when this group is selected
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<GroupName>,
    /// Give it only to agents that work in this folder, which may be a glob
    #[arg(long, value_name = "DIR")]
    within: Vec<String>,
    /// Commit its copies, so that a clone has them without skillpm
    #[arg(long, conflicts_with = "local")]
    vendor: bool,
    /// Keep it out of the prompt, for the agent to find by searching
    #[arg(long)]
    on_demand: bool,
    /// Add it for you alone, in skills.local.toml
    #[arg(long, conflicts_with = "squad")]
    local: bool,
    /// Move whatever is in the way to the trash
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let reference = self.tag.map(Selector::Tag).or(self.branch.map(Selector::Branch));
        let flags = [
            (self.plugin, Kind::Plugin),
            (self.rule, Kind::Rule),
            (self.agent, Kind::Agent),
            (self.command, Kind::Command),
        ];
        let flagged = flags.into_iter().find_map(|(is_given, kind)| is_given.then_some(kind));
        let mut context = global.context(ui)?;
        let cwd = global.cwd()?;
        if !self.dry_run {
            whereabouts::offer_root(&mut context.project, ui)?;
        }
        let within =
            self.within.iter().map(|dir| FolderGlob::typed(dir, &cwd, &context.project.root));
        let mut words = self.source.into_iter().chain(self.skills);
        let source = if self.from_deps { String::new() } else { words.next().unwrap_or_default() };
        let options = AddOptions {
            kind: flagged.or_else(|| Kind::of_address(&source)).unwrap_or_default(),
            within: within.collect::<Result<_>>()?,
            vendor: self.vendor,
            source,
            from_deps: self.from_deps,
            skills: words.collect(),
            without: self.without,
            all: self.all,
            rename: self.rename,
            selector: reference
                .or(self.rev.map(Selector::Rev))
                .or(self.version.map(Selector::Version)),
            editable: self.editable,
            groups: self.groups,
            on_demand: self.on_demand,
            owner: if self.local { Owner::Person } else { Owner::Project },
            force: changes::force(self.force),
            cwd,
        };
        if self.dry_run {
            return preview(&context, &options, &self.hosts, ui);
        }
        whereabouts::name_manifest(&context.project, &options.cwd, ui);
        install(&context, &options, self.squad.as_deref(), &self.hosts, ui)
    }
}

fn preview(
    context: &Context,
    options: &AddOptions,
    named_hosts: &[String],
    ui: &Ui,
) -> Result<Exit> {
    let mut workspace = match options.owner {
        Owner::Project => Workspace::read_or_start(context)?,
        Owner::Person => Workspace::read(context)?.for_person()?,
    };
    let (offers, options) = choose(&workspace, options, true, ui)?;
    init::add_hosts(&mut workspace, named_hosts)?;
    let names = Vec::from_iter(offers.iter().flat_map(|offer| offer.names(&options)));
    let change = Offer::prepare_all(&offers, workspace, &options)?;
    let concerns = changes::show_concerns(&change, ui)?;
    tell_of_committable(&change, &names, ui);
    Ok(changes::conclude(&change.preview().with(concerns), ui))
}

/// Settles what to add, asking where the command leaves it open.
fn choose(
    workspace: &Workspace,
    options: &AddOptions,
    may_be_plugins: bool,
    ui: &Ui,
) -> Result<(Vec<Offer>, AddOptions)> {
    if options.from_deps {
        return Ok((from_dependencies(workspace, options, ui)?, options.clone()));
    }
    let mut offer = Offer::of(workspace, options)?;
    if offer.picks.is_empty() {
        pick(&mut offer, ui)?;
    }
    if may_be_plugins && let Some(plugins) = prefer_plugins(&offer, options, ui)? {
        return Ok((vec![Offer::of(workspace, &plugins)?], plugins));
    }
    Ok((vec![offer], options.clone()))
}

fn from_dependencies(workspace: &Workspace, options: &AddOptions, ui: &Ui) -> Result<Vec<Offer>> {
    let offers = dependencies::offers(workspace, options)?;
    let choices = Vec::from_iter(dependencies::choices(&offers));
    let names = if !options.skills.is_empty() {
        options.skills.clone()
    } else if choices.is_empty() {
        ui.status("No installed dependency has a skill that the project lacks");
        Vec::new()
    } else if options.all {
        choices.iter().map(|(_, skill)| skill.key.to_string()).collect()
    } else if ui.has_picker() {
        let rows = choices.iter().map(|(offer, skill)| row(skill, Some(&offer.spec.location)));
        ui.pick(rows.collect())?.into_iter().map(|at| choices[at].1.key.to_string()).collect()
    } else {
        return Err(dependencies::undecided(&offers));
    };
    dependencies::picking(workspace, offers, &names)
}

/// A line of the picker, with the plugin or the package that the skill is in.
fn row(skill: &Candidate, within: Option<impl std::fmt::Display>) -> (String, String) {
    let within = within.map(|name| format!("[{name}] ")).unwrap_or_default();
    (skill.key.to_string(), within + skill.summary.description.as_deref().unwrap_or_default())
}

pub(super) fn install(
    context: &Context,
    options: &AddOptions,
    squad: Option<&str>,
    named_hosts: &[String],
    ui: &Ui,
) -> Result<Exit> {
    let squad =
        squad.map(|code| Addition::to(&Squads::of(&context.project.root)?, code)).transpose()?;
    let mut workspace = match options.owner {
        Owner::Project => Workspace::edit_or_start(context)?,
        Owner::Person => Workspace::edit(context)?.for_person()?,
    };
    let (offers, options) = choose(&workspace, options, squad.is_none(), ui)?;
    if offers.is_empty() {
        return Ok(Exit::Done);
    }
    let (mut chosen, mut unread) = (named_hosts.to_vec(), None);
    if workspace.is_new() {
        chosen = hosts::choose(&context.project, named_hosts, ui)?;
        unread = hosts::unread(&context.project, &chosen);
    }
    init::add_hosts(&mut workspace, &chosen)?;
    let names = Vec::from_iter(offers.iter().flat_map(|offer| offer.names(&options)));
    let mut change = Offer::prepare_all(&offers, workspace, &options)?;
    tell_of_committable(&change, &names, ui);
    let concerns = changes::approve(&change, ui)?;
    if ui.asks() {
        take_secrets(&mut change, ui)?;
    }
    let exit = changes::conclude(&changes::apply_approved(&mut change, concerns, ui)?, ui);
    changes::introduce(&change, ui);
    unread.into_iter().for_each(|warning| ui.warn(warning));
    hosts::show_budgets(&change.workspace, ui);
    if let Some(squad) = squad
        && let added @ [_, ..] = &*squad.append(&context.project, &names)?
    {
        ui.status(format!("Listed {} in {}", list(added), squad.shown));
    }
    Ok(exit)
}

/// Says what the chosen skills would go without, and on a terminal offers to take their plugins instead.
fn prefer_plugins(offer: &Offer, options: &AddOptions, ui: &Ui) -> Result<Option<AddOptions>> {
    let fuller = offer.fuller_plugins();
    if fuller.is_empty() {
        return Ok(None);
    }
    let names = Vec::from_iter(fuller.iter().map(|plugin| &plugin.name));
    let details = fuller
        .iter()
        .map(|plugin| format!("the plugin `{}` also has {}", plugin.name, plugin.parts));
    let warning = Notice::new("skills alone may not work as their author meant").details(details);
    if ui.asks() && options.rename.is_none() {
        ui.alert(&warning);
        let skills = names.iter().map(ToString::to_string).collect();
        let plugins = AddOptions { kind: Kind::Plugin, skills, all: false, ..options.clone() };
        return Ok(ui.confirm("Install the whole of it instead?", false)?.then_some(plugins));
    }
    ui.warn(warning.hint(format!("take all of it with {}", offer.command(Kind::Plugin, &names))));
    Ok(None)
}

fn pick(offer: &mut Offer, ui: &Ui) -> Result<()> {
    if !ui.has_picker() {
        return Err(offer.undecided());
    }
    let choices = offer.choices.iter().map(|found| row(found, offer.plugin(found)));
    let ticked = ui.pick(choices.collect())?;
    offer.picks = ticked.into_iter().map(|index| (offer.choices[index].clone(), None)).collect();
    Ok(())
}

/// Offers to put each variable that the new skills lack into `.env`.
fn take_secrets(change: &mut Change, ui: &Ui) -> Result<()> {
    for (name, skill) in change.unset_variables() {
        let question =
            format!("`{skill}` needs {name}. Paste it for `.env` (hidden), or press Enter to skip");
        match ui.secret(&question)?.map(|value| change.store_secret(&name, &value)) {
            Some(Ok(())) => ui.status(format!("Saved {name} in `.env`, which git ignores")),
            Some(Err(error)) => ui.warn(error.notice().clone()),
            None => {}
        }
    }
    Ok(())
}

fn tell_of_committable(change: &Change, names: &[SkillName], ui: &Ui) {
    let copies = change.plan.iter().flat_map(|plan| &plan.copies).map(|(copy, _)| copy);
    let vendored = copies.filter(|copy| copy.is_vendored && names.contains(&copy.owner.name));
    let files: usize =
        vendored.filter_map(|copy| Some(copy.wanted_files.as_ref()?.iter().len())).sum();
    if files > 0 {
        ui.status(format!("Vendoring makes {} committable", count(files, "file")));
    }
}
