//! The manifest's entry for each thing that is added.

use itertools::Itertools;

use super::{AddOptions, Candidate, Offer, Pick};
use crate::model::{
    EntryTable, Error, Kind, LocalPath, Location, Range, Result, Scheme, Selector, SkillName,
};
use crate::ops::Workspace;
use crate::skill::Outline;
use crate::source::Query;
use crate::sys::fs;

impl Offer {
    /// The key and the entry that declare a pick.
    pub(super) fn entry_for(
        &self,
        workspace: &Workspace,
        (candidate, range): &Pick,
        options: &AddOptions,
    ) -> Result<(SkillName, EntryTable)> {
        let name = options.rename.clone().unwrap_or(candidate.key.clone());
        let mut table = self.table.clone();
        range.iter().for_each(|range| table.select(Selector::Version(range.clone())));
        table.editable = options.editable.then_some(true);
        match candidate.kind {
            Kind::Skill => self.point_at_skill(workspace, candidate, &name, &mut table)?,
            Kind::Rule | Kind::Agent | Kind::Command => {
                self.point_at_file(workspace, candidate, &name, &mut table)?
            }
            Kind::Plugin => {
                table.plugin = (name != candidate.key).then(|| candidate.name.clone());
                table.without = (!options.without.is_empty())
                    .then(|| options.without.iter().cloned().sorted().dedup().collect());
            }
        }
        Ok((name, table))
    }

    /// Gives an entry the fewest keys that lead from `name` to a skill.
    fn point_at_skill(
        &self,
        workspace: &Workspace,
        found: &Candidate,
        name: &SkillName,
        table: &mut EntryTable,
    ) -> Result<()> {
        let folder = found.subdir.name().unwrap_or(self.spec.location.root_name());
        let is_renamed = *name != found.key;
        // A name that finds it by its folder costs no reading of other skills.
        let mut known_as = [found.key.as_str()].into_iter().chain(is_renamed.then_some(folder));
        let finds =
            |name: &&str| self.search.locate(name).is_ok_and(|subdir| subdir == found.subdir);
        let lookup = known_as.find(finds);
        table.skill = is_renamed.then(|| lookup.unwrap_or(folder).to_owned());
        match &table.path {
            Some(path) if self.stands_alone(workspace, path, found)? => {
                let path: LocalPath = format!("{path}/{}", found.subdir).parse()?;
                let real = fs::real_path(&path.under(&workspace.project().root))?;
                let mut folders = workspace.layout.folders.iter();
                let is_in_place = folders.any(|folder| folder.path.join(name.as_str()) == real);
                table.editable = table.editable.or(is_in_place.then_some(true));
                table.skill =
                    table.skill.take().map(|_| Location::Path(path.clone()).root_name().to_owned());
                table.path = Some(path);
            }
            _ => table.subdir = lookup.is_none().then(|| found.subdir.clone()),
        }
        Ok(())
    }

    /// Whether a skill that was found under a local path can be declared by a path of its own. One
    /// in an archive cannot, nor one whose links lead to other parts of its source.
    fn stands_alone(
        &self,
        workspace: &Workspace,
        source: &LocalPath,
        found: &Candidate,
    ) -> Result<bool> {
        let source = source.under(&workspace.project().root);
        let folder = fs::real_path(&source.join(found.subdir.as_path()))?;
        let is_in_place =
            workspace.layout.folders.iter().any(|home| folder.parent() == Some(&home.path));
        if found.subdir.is_root() || is_in_place {
            return Ok(true);
        }
        Ok(source.is_dir() && !Outline::of(&*self.search.tree, &found.subdir)?.reaches_out)
    }

    /// Whether the project has this very skill already. Another one of its name is an error.
    pub(super) fn is_declared(
        &self,
        workspace: &Workspace,
        name: &SkillName,
        table: &EntryTable,
        found: &Candidate,
    ) -> Result<bool> {
        let locked = workspace.lock.get(name);
        let declared = workspace.requirements.spec(name).map(|spec| spec.location.clone());
        let included =
            locked.filter(|entry| entry.included_by.is_some()).map(|entry| entry.pin.location());
        let Some(location) = declared.or(included) else { return Ok(false) };
        let new = workspace.requirements.spec_as(self.spec.kind, table)?;
        let kind = workspace.requirements.spec(name).map(|spec| spec.kind).unwrap_or_default();
        let is_same_folder = |entry: &crate::lock::Locked| {
            let is_same_request = entry.request.skill == new.request.skill
                && entry.request.subdir == new.request.subdir;
            match entry.id.kind {
                Kind::Skill | Kind::Rule | Kind::Agent | Kind::Command => {
                    is_same_request || location.is_path() || *entry.pin.subdir() == found.subdir
                }
                Kind::Plugin => is_same_request,
            }
        };
        if kind == new.kind && location == new.location && locked.is_none_or(is_same_folder) {
            return Ok(true);
        }
        Err(Error::new(format!("the project has {} `{name}` already", kind.with_article()))
            .details([
                format!("installed from {location}"),
                format!("asked for from {}", new.location),
            ])
            .hint("add this one under another name with `--as NAME`, or remove the other first"))
    }

    /// Gives a caret range to each skill that has versions of its own and was given no other.
    pub(super) fn give_ranges(
        &self,
        workspace: &Workspace,
        entries: &mut [(SkillName, EntryTable)],
    ) -> Result<()> {
        if !matches!(self.spec.location, Location::Git(_)) || self.spec.request.selector.is_some() {
            return Ok(());
        }
        let source = workspace.sources.get(&self.spec.location)?;
        for (name, table) in entries.iter_mut().filter(|(_, table)| table.version.is_none()) {
            let request = &workspace.requirements.spec_as(self.spec.kind, table)?.request;
            let newest = source
                .newest(&Query { kind: self.spec.kind, ..Query::new(name.as_str(), request) })
                .map_err(|why| why.context(&self.spec.location))?;
            let own = newest.filter(|release| {
                matches!(release.versions, Some(Scheme::SkillTags | Scheme::Frontmatter))
            });
            table.version = own.and_then(|release| Range::caret(&release.version?));
        }
        Ok(())
    }
}

/// A declared skill's entry, with what the flags that made `new` ask for.
pub(super) fn amended(old: Option<EntryTable>, new: EntryTable) -> Result<EntryTable> {
    let Some(mut entry) = old else { return Ok(new) };
    if let Some(selector) = new.selector()? {
        entry = EntryTable { version: None, tag: None, branch: None, rev: None, ..entry };
        entry.select(selector);
    }
    Ok(EntryTable {
        groups: joined(entry.groups, new.groups),
        within: joined(entry.within, new.within),
        vendor: new.vendor.or(entry.vendor),
        editable: new.editable.or(entry.editable),
        without: [new.without, entry.without]
            .into_iter()
            .flatten()
            .reduce(|new, old| old.into_iter().chain(new).sorted().dedup().collect()),
        on_demand: new.on_demand.or(entry.on_demand),
        ..entry
    })
}

fn joined<T: PartialEq>(old: Option<Vec<T>>, new: Option<Vec<T>>) -> Option<Vec<T>> {
    [old, new].into_iter().flatten().reduce(|mut all, mut new| {
        new.retain(|item| !all.contains(item));
        all.extend(new);
        all
    })
}
