//! `add`: from what the user pasted to explicit entries in the manifest, and on to a sync.

mod candidate;
pub mod dependencies;
mod entries;
mod files;
mod look;
mod marketplaces;
mod place;
mod plugins;
mod references;
pub mod spelling;

use std::path::PathBuf;
use std::sync::Arc;

pub use candidate::Candidate;
use entries::amended;
use place::Place;

use crate::import::plugin_variables;
use crate::manifest::Editor;
use crate::model::{
    EntryTable, Error, ErrorKind, FolderGlob, GroupName, Kind, Location, Notice, Omission, Range,
    Release, Result, Selector, SkillName, Spec, Subdir, list, lookup,
};
use crate::ops::change::warnings;
use crate::ops::{Change, ChangeOptions, Owner, Workspace};
use crate::requirements::DEFAULT_SOURCE;
use crate::skill::Search;
use crate::source::Query;
use crate::sync::{Action, Force};

#[derive(Clone, Default)]
pub struct AddOptions {
    pub source: String,
    /// Look in the project's own dependencies, and not in `source`.
    pub from_deps: bool,
    pub skills: Vec<String>,
    pub kind: Kind,
    pub without: Vec<Omission>,
    pub all: bool,
    pub rename: Option<SkillName>,
    pub selector: Option<Selector>,
    pub editable: bool,
    pub groups: Vec<GroupName>,
    pub within: Vec<FolderGlob>,
    pub vendor: bool,
    pub on_demand: bool,
    pub owner: Owner,
    pub force: Force,
    /// What a relative path starts from.
    pub cwd: PathBuf,
}

/// What to add, with a range of its own if it was named with one.
pub type Pick = (Candidate, Option<Range>);

/// What a source has to offer.
pub struct Offer {
    /// The keys that every skill added from it gets.
    table: EntryTable,
    pub spec: Spec,
    /// Over all that a bare key would be looked for in.
    pub search: Arc<Search>,
    /// The skills to add, if the command says which.
    pub picks: Vec<Pick>,
    /// Otherwise, those to choose from.
    pub choices: Vec<Candidate>,
}

impl Offer {
    pub fn of(workspace: &Workspace, options: &AddOptions) -> Result<Self> {
        let mut place = match marketplaces::place(workspace, options)? {
            Some(place) => place,
            None => Place::of(workspace, &options.source, options.selector.clone(), &options.cwd)?,
        };
        for name in &options.skills {
            let (name, range) =
                name.rsplit_once('@').map_or((&**name, None), |(name, range)| (name, Some(range)));
            place.skills.push((name.to_owned(), range.map(str::parse).transpose()?));
        }
        let table = place.table.clone();
        let spec = workspace.requirements.spec_as(options.kind, &table)?;
        let location = spec.location.clone();
        let is_bare_name = table == EntryTable::default() && options.source != DEFAULT_SOURCE;
        let follows_project = spec.request.follows_project();
        let look = || {
            let source = workspace.sources.get(&spec.location)?;
            let release = source.browse(&spec.request)?;
            let search =
                source.search(&release, &spec.request.within.clone().unwrap_or_default())?;
            let mut offer = Self { table, spec, search, picks: Vec::new(), choices: Vec::new() };
            match options.kind {
                Kind::Skill => offer.find_skills(workspace, &release, &place, options)?,
                Kind::Plugin => offer.find_plugins(workspace, &place, options)?,
                Kind::Rule | Kind::Agent | Kind::Command => {
                    offer.find_files(workspace, &place, options)?
                }
            }
            Ok(offer)
        };
        look().map_err(|error: Error| match error.is_missing() && is_bare_name {
            true => error.context(location).details([
                "that is the default source; for another, name it first: `add OWNER/REPO SKILL`",
            ]),
            false if error.is_missing() && follows_project => error.context(location).details([
                "that is in the version that the project has; for the newest, pass `--version '*'`",
            ]),
            false => error.context(location),
        })
    }

    /// Picks the skills that were named or addressed, or lists them all to choose from.
    fn find_skills(
        &mut self,
        workspace: &Workspace,
        release: &Release,
        Place { subdir, skills: named, .. }: &Place,
        options: &AddOptions,
    ) -> Result<()> {
        let source = workspace.sources.get(&self.spec.location)?;
        let narrow = |subdir| source.search(release, subdir);
        let narrowed = &subdir.as_ref().map_or(Ok(self.search.clone()), narrow)?;
        let queries = named.iter().map(|(name, _)| Query::new(name, &self.spec.request));
        source.prepare(&Vec::from_iter(queries));
        for (name, range) in named {
            let folder = locate(narrowed, name)
                .map_err(|why| self.or_plugins(self.or_files(why, Some(name)), Some(name)))?;
            let found = narrowed.describe(&folder)?;
            if !name.contains('/')
                && let Some(note) = narrowed.other_variants(&found)
            {
                workspace.warn(note);
            }
            self.picks.push((found.into(), range.clone()));
        }
        if !named.is_empty() {
            return Ok(());
        }
        let found = subdir.as_ref().map_or(Ok(None), |subdir| self.search.skill_at(subdir))?;
        let Some(folder) = found else { return self.list(workspace, narrowed, options) };
        self.picks.push((self.search.describe(&self.search.original(&folder)?)?.into(), None));
        Ok(())
    }

    fn list(&mut self, workspace: &Workspace, search: &Search, options: &AddOptions) -> Result<()> {
        let (mut found, mut passed_over) = search.all(|_| true)?;
        let copies = workspace.copies();
        found.retain(|skill| !copies.hold(&self.spec.location, &skill.subdir));
        if found.is_empty() && !passed_over.is_empty() {
            let lines = |note: Notice| [note.message].into_iter().chain(note.details);
            return Err(Error::missing("it holds no skill that can be taken without being named")
                .details(passed_over.into_iter().flat_map(lines))
                .hint("name the folder of the one you want after the source"));
        } else if found.is_empty() {
            let error = Error::missing("it holds no skill")
                .details(search.near_misses())
                .hint("a skill is a folder with a file named exactly SKILL.md");
            return Err(self.or_plugins(self.or_files(error, None), None));
        }
        if options.all
            && let elsewhere @ [_, ..] = &self.plugins_elsewhere()[..]
        {
            let notice = Notice::new(
                "its marketplace lists plugins whose skills are elsewhere, and were not added",
            );
            passed_over.push(notice.details(elsewhere.to_vec()).hint("add them with `--plugin`"));
        }
        if options.all || found.len() == 1 {
            passed_over.extend(search.drop_broken(&mut found));
            passed_over.extend(found.iter().filter_map(|found| search.other_variants(found)));
            passed_over.into_iter().for_each(|note| workspace.warn(note));
            self.picks = found.into_iter().map(|found| (found.into(), None)).collect();
        } else {
            let marketplace = self.search.marketplace().ok();
            found.sort_by_cached_key(|skill| {
                marketplace
                    .and_then(|market| market.of(&skill.subdir))
                    .map_or(usize::MAX, |(at, _)| at)
            });
            self.choices = found.into_iter().map(Candidate::from).collect();
        }
        Ok(())
    }

    /// The plugin that a marketplace lists a skill under.
    pub fn plugin(&self, candidate: &Candidate) -> Option<&str> {
        match candidate.kind {
            Kind::Skill => Some(&self.search.marketplace().ok()?.of(&candidate.subdir)?.1.name),
            Kind::Plugin | Kind::Rule | Kind::Agent | Kind::Command => None,
        }
    }

    /// The keys that the picks get.
    pub fn names(&self, options: &AddOptions) -> Vec<SkillName> {
        self.picks
            .iter()
            .map(|(found, _)| options.rename.as_ref().unwrap_or(&found.key).clone())
            .collect()
    }

    /// Why a command with nobody to ask cannot go on.
    pub fn undecided(&self) -> Error {
        let groups = self.choices.chunk_by(|a, b| self.plugin(a) == self.plugin(b)).map(|group| {
            let plugin = self.plugin(&group[0]).map(|name| format!("{name}: ")).unwrap_or_default();
            plugin + &list(group.iter().map(|found| &found.key))
        });
        Error::new(format!(
            "{} has {} {}",
            self.spec.location,
            self.choices.len(),
            self.spec.kind.table()
        ))
        .details(groups)
        .hint("name the ones you want after the source, or pass `--all`")
    }

    pub fn prepare(self, workspace: Workspace, options: &AddOptions) -> Result<Change> {
        Self::prepare_all(&[self], workspace, options)
    }

    /// One change that adds what is picked from each of `offers`.
    pub fn prepare_all(
        offers: &[Self],
        mut workspace: Workspace,
        options: &AddOptions,
    ) -> Result<Change> {
        let mut editor = workspace.editor()?;
        let declare = |offer: &Self| offer.declare(&workspace, &mut editor, options);
        let names = offers.iter().map(declare).collect::<Result<Vec<_>>>()?;
        workspace.edit_manifest(editor)?;
        workspace.upgrade_lock();
        let change = Change::new(workspace, ChangeOptions::forcing(options.force))?;
        for (offer, names) in offers.iter().zip(names) {
            check_added(&change, &names, offer)?;
        }
        Ok(change)
    }

    /// Puts the picks in the manifest, and gives their names.
    fn declare(
        &self,
        workspace: &Workspace,
        editor: &mut Editor,
        options: &AddOptions,
    ) -> Result<Vec<SkillName>> {
        if options.rename.is_some() && self.picks.len() != 1 {
            return Err(Error::new(format!(
                "`--as` names one skill, but {} were chosen",
                self.picks.len()
            )));
        }
        let entries = self
            .picks
            .iter()
            .map(|pick| self.entry_for(workspace, pick, options))
            .collect::<Result<Vec<_>>>()?;
        let names = Vec::from_iter(entries.iter().map(|(name, _)| name.clone()));
        let mut fresh = Vec::new();
        for ((name, mut table), (found, _)) in entries.into_iter().zip(&self.picks) {
            workspace.check_owner(&name)?;
            table.groups = (!options.groups.is_empty()).then(|| options.groups.clone());
            table.within = (!options.within.is_empty()).then(|| options.within.clone());
            table.vendor = options.vendor.then_some(true);
            table.on_demand = options.on_demand.then_some(true);
            if !self.is_declared(workspace, &name, &table, found)? {
                fresh.push((name, table));
            } else if table.selector()?.is_some()
                || options.editable
                || table.without.is_some()
                || table.groups.is_some()
                || table.within.is_some()
                || options.vendor
                || options.on_demand
            {
                let entry = amended(editor.skill(&name), table)?;
                editor.set_skill(options.kind, &name, &workspace.requirements.shortest(entry)?)?;
            }
        }
        self.give_ranges(workspace, &mut fresh)?;
        for (index, (name, table)) in fresh.iter().enumerate() {
            if fresh[..index].iter().any(|(other, its)| other == name && its != table) {
                return Err(Error::new(format!("two of these skills are called `{name}`"))
                    .hint("add one of them with `--as NAME`"));
            }
            editor.set_skill(
                options.kind,
                name,
                &workspace.requirements.shortest(table.clone())?,
            )?;
        }
        if self.spec.location.has_credentials() && self.table.source.is_none() {
            workspace.warn(unsaved_credentials(&self.spec.location));
        }
        Ok(names)
    }
}

fn unsaved_credentials(location: &Location) -> Notice {
    if let Location::Git(url) = location
        && let Some(key) = url.user_name_key()
    {
        let key = crate::model::shell_word(&key);
        return Notice::new("the name in that URL was used once, and not saved: it may be a token")
            .hint(format!("if it is an account, tell git with `git config --global {key} NAME`"));
    }
    Notice::new("the password or token in that URL was used once, and not saved").hint(
        match location {
            Location::Git(_) => "let a git credential helper keep it",
            _ => "to fetch it again, put the whole URL in the variable `SKILLPM_PRIVATE_URLS`",
        },
    )
}

/// Finds a skill by its name, or failing that by the key that `add` would give it.
fn locate(search: &Search, name: &str) -> Result<Subdir> {
    let found = lookup(search.locate(name))
        .map_err(|why| why.hint("name its folder in place of its name"))?;
    found.or_else(|missing| {
        let by_key = search.found()?.iter().find(|found| found.key.as_str() == name);
        by_key.map(|found| found.subdir.clone()).ok_or(missing)
    })
}

/// Refuses to declare a skill that cannot be installed, and says what the new ones link to.
fn check_added(change: &Change, names: &[SkillName], offer: &Offer) -> Result<()> {
    let Some(plan) = &change.plan else { return Ok(()) };
    let workspace = &change.workspace;
    for (site, action) in plan.copies.iter().filter(|(site, _)| site.previous.is_none()) {
        if let Action::Blocked(obstacle) = action {
            return Err(Error::of(ErrorKind::No, warnings::blocked(site, obstacle)));
        }
    }
    for package in names.iter().filter_map(|name| plan.survey.packages.get(name)) {
        let (Kind::Skill, Some(files)) = (package.entry.id.kind, &package.files) else { continue };
        let name = package.name();
        let entry = change.resolution.lock.named(name.as_str())?;
        let mut warnings = references::unmet(change, entry, files, &offer.search)?;
        warnings.extend(plugin_variables(name, files)?);
        for mut warning in warnings {
            if let Some(plugin) = offer.plugin_of(entry.pin.subdir())
                && let Some(hint) = &mut warning.hint
            {
                *hint += &format!(
                    "; or take its whole plugin with {}",
                    offer.command(Kind::Plugin, &[&plugin])
                );
            }
            workspace.warn(warning);
        }
    }
    Ok(())
}
