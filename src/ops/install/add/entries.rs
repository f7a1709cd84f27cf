//! The manifest's entry for each thing that is added.

use itertools::Itertools;

use super::{AddOptions, Offer, Pick};
use crate::model::{
    EntryTable, Error, Kind, LocalPath, Location, Range, Request, Result, Scheme, Selector,
    SkillName,
};
use crate::ops::Workspace;
use crate::skill::{Found, Outline};
use crate::source::Query;
use crate::sys::fs;

impl Offer {
    /// The key and the entry that declare a pick.
    pub(super) fn entry_for(
        &self,
        workspace: &Workspace,
        pick: &Pick,
        options: &AddOptions,
    ) -> Result<(SkillName, EntryTable)> {
        match self.spec.kind {
            Kind::Skill => self.skill_entry(workspace, pick, options),
            Kind::Plugin => Ok(self.plugin_entry(pick, options)),
        }
    }

    fn skill_entry(
        &self,
        workspace: &Workspace,
        (found, range): &Pick,
        options: &AddOptions,
    ) -> Result<(SkillName, EntryTable)> {
        let name = options.rename.clone().unwrap_or(found.key.clone());
        let mut table = self.table.clone();
        range.iter().for_each(|range| table.select(Selector::Version(range.clone())));
        let folder = found.subdir.name().unwrap_or(self.spec.location.root_name());
        let is_renamed = name != found.key;
        // A name that finds it by its folder costs no reading of other skills.
        let known_as = if is_renamed {
            [found.key.as_str(), folder].to_vec()
        } else {
            [found.key.as_str()].to_vec()
        };
        let finds =
            |name: &&str| self.search.locate(name).is_ok_and(|subdir| subdir == found.subdir);
        let lookup = known_as.iter().copied().find(finds);
        table.skill = is_renamed.then(|| lookup.unwrap_or(folder).to_owned());
        match &table.path {
            Some(path) if self.stands_alone(workspace, path, found)? => {
                let path: LocalPath = format!("{path}/{}", found.subdir).parse()?;
                let real = fs::real_path(&path.under(&workspace.project().root))?;
                let is_in_place =
                    workspace.layout.folders.iter().any(|it| it.path.join(name.as_str()) == real);
                table.editable = (is_in_place || options.editable).then_some(true);
                table.skill =
                    table.skill.map(|_| Location::Path(path.clone()).root_name().to_owned());
                table.path = Some(path);
            }
            _ => {
                table.subdir = lookup.is_none().then(|| found.subdir.clone());
                table.editable = options.editable.then_some(true);
            }
        }
        Ok((name, table))
    }

    /// Whether a skill that was found under a local path can be declared by a path of its own. One
    /// in an archive cannot, nor one whose links lead to other parts of its source.
    fn stands_alone(
        &self,
        workspace: &Workspace,
        source: &LocalPath,
        found: &Found,
    ) -> Result<bool> {
        let source = source.under(&workspace.project().root);
        let folder = fs::real_path(&source.join(found.subdir.as_path()))?;
        let is_in_place =
            workspace.layout.folders.iter().any(|it| folder.parent() == Some(&it.path));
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
        found: &Found,
    ) -> Result<bool> {
        let locked = workspace.lock.get(name);
        let declared = workspace.requirements.spec(name).map(|spec| spec.location.clone());
        let included = locked.filter(|it| it.included_by.is_some()).map(|it| it.pin.location());
        let Some(location) = declared.or(included) else { return Ok(false) };
        let new = workspace.requirements.spec_as(self.spec.kind, table)?;
        let kind = workspace.requirements.spec(name).map(|spec| spec.kind).unwrap_or_default();
        let is_same_folder = |entry: &crate::lock::Locked| {
            location.is_path() && !entry.is_plugin()
                || *entry.pin.subdir() == found.subdir && !entry.is_plugin()
                || entry.request.skill == new.request.skill
                    && entry.request.subdir == new.request.subdir
        };
        if kind == new.kind && location == new.location && locked.is_none_or(is_same_folder) {
            return Ok(true);
        }
        Err(Error::new(format!("the project has a {kind} `{name}` already"))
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
        let request = |table: &EntryTable| {
            workspace.requirements.spec_as(self.spec.kind, table).map(|spec| spec.request)
        };
        let requests =
            entries.iter().map(|(_, table)| request(table)).collect::<Result<Vec<Request>>>()?;
        for ((name, table), request) in
            entries.iter_mut().zip(&requests).filter(|((_, it), _)| it.version.is_none())
        {
            let newest = source
                .newest(&Query { kind: self.spec.kind, ..Query::new(name.as_str(), request) })?;
            let own = newest
                .filter(|it| matches!(it.versions, Some(Scheme::SkillTags | Scheme::Frontmatter)));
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
    for group in new.groups.into_iter().flatten() {
        let groups = entry.groups.get_or_insert_default();
        if !groups.contains(&group) {
            groups.push(group);
        }
    }
    Ok(EntryTable {
        editable: new.editable.or(entry.editable),
        without: [new.without, entry.without]
            .into_iter()
            .flatten()
            .reduce(|new, old| old.into_iter().chain(new).sorted().dedup().collect()),
        on_demand: new.on_demand.or(entry.on_demand),
        ..entry
    })
}
