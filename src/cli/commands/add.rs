//! `skillpm add`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui, changes, whereabouts};
use crate::model::{Range, RefName, Result, Rev, Selector, SkillName, list};
use crate::ops::install::add::{AddOptions, Offer};
use crate::ops::{Change, Context, Workspace};
use crate::squad::{Addition, Squads};

/// Declare skills, lock them and install them
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("selector").args(["version", "tag", "branch", "rev"]))]
pub struct Args {
    /// A catalog name, a named source, owner/repo[/folder][#ref], a git or browser URL, a path, a
    /// download, or npm:, pypi:, crate: or r: and a package
    source: String,
    /// The skills to take from it
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Take every skill that it has
    #[arg(long, conflicts_with = "skills")]
    all: bool,
    /// Install the skill under another name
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
    /// Also list the skills in this squad's squad.yaml
    #[arg(long, value_name = "CODE")]
    squad: Option<String>,
    /// Lock a local skill without a hash, because it is still being written
    #[arg(long)]
    editable: bool,
    /// Move whatever is in the way to the trash
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let reference = self.tag.map(Selector::Tag).or(self.branch.map(Selector::Branch));
        let options = AddOptions {
            source: self.source,
            skills: self.skills,
            all: self.all,
            rename: self.rename,
            selector: reference
                .or(self.rev.map(Selector::Rev))
                .or(self.version.map(Selector::Version)),
            editable: self.editable,
            force: changes::force(self.force),
            cwd: global.cwd()?,
        };
        let mut context = global.context(ui)?;
        whereabouts::offer_root(&mut context.project, ui)?;
        whereabouts::name_manifest(&context.project, &options.cwd, ui);
        install(&context, &options, self.squad.as_deref(), ui)
    }
}

pub(super) fn install(
    context: &Context,
    options: &AddOptions,
    squad: Option<&str>,
    ui: &Ui,
) -> Result<Exit> {
    let squad =
        squad.map(|code| Addition::to(&Squads::of(&context.project.root)?, code)).transpose()?;
    let workspace = Workspace::edit_or_start(context)?;
    let mut offer = Offer::of(&workspace, options)?;
    if offer.picks.is_empty() {
        pick(&mut offer, ui)?;
    }
    let keys = offer.picks.iter().map(|(found, _)| options.rename.as_ref().unwrap_or(&found.key));
    let names = Vec::from_iter(keys.cloned());
    let mut change = offer.prepare(workspace, options)?;
    let concerns = changes::approve(&change, ui)?;
    if ui.asks() {
        take_secrets(&mut change, ui)?;
    }
    let exit = changes::conclude(&changes::apply(&mut change, ui)?.with(concerns), ui);
    changes::introduce(&change, ui);
    if let Some(squad) = squad
        && let added @ [_, ..] = &*squad.append(&context.project, &names)?
    {
        ui.status(format!("Listed {} in {}", list(added), squad.shown));
    }
    Ok(exit)
}

fn pick(offer: &mut Offer, ui: &Ui) -> Result<()> {
    if !ui.has_picker() {
        return Err(offer.undecided());
    }
    let choices = offer.choices.iter().map(|found| {
        let plugin = offer.plugin(found).map(|name| format!("[{name}] ")).unwrap_or_default();
        (
            found.key.to_string(),
            plugin + found.frontmatter.description.as_deref().unwrap_or_default(),
        )
    });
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
