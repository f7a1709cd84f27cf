//! What `add` does differently for a rule, an agent or a command, which is one Markdown file.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::{AddOptions, Candidate, Offer, Place};
use crate::agent::Summary;
use crate::model::{EntryTable, Error, Kind, Result, SkillName, Subdir, count, list};
use crate::ops::Workspace;
use crate::skill::{Outline, Single};
use crate::sys::fs;

impl Offer {
    /// Picks the files that were named or addressed, or lists them all to choose from.
    pub(super) fn find_files(
        &mut self,
        workspace: &Workspace,
        Place { subdir, skills: named, .. }: &Place,
        options: &AddOptions,
    ) -> Result<()> {
        let kind = self.spec.kind;
        let folder = subdir.clone().unwrap_or_default();
        let source = workspace.sources.get(&self.spec.location)?;
        let search = match subdir {
            Some(subdir) => source.search(&source.browse(&self.spec.request)?, subdir)?,
            None => self.search.clone(),
        };
        if !named.is_empty() {
            let files: Vec<_> =
                named.iter().map(|(name, _)| search.locate_file(kind, name)).try_collect()?;
            self.prefetch(&files)?;
            for (file, (_, range)) in files.iter().zip(named) {
                self.picks.push((self.candidate(file)?, range.clone()));
            }
            return Ok(());
        }
        let is_one_file =
            subdir.is_some() || !matches!(self.spec.location, crate::model::Location::Git(_));
        if is_one_file && search.has_file_at(&folder)? {
            self.prefetch(std::slice::from_ref(&folder))?;
            self.picks.push((self.candidate(&folder)?, None));
            return Ok(());
        }
        let keys = search.files_of(kind)?;
        self.prefetch(&keys.values().flatten().cloned().collect_vec())?;
        let mut broken = Vec::new();
        for (key, files) in &keys {
            let file = files
                .iter()
                .exactly_one()
                .cloned()
                .or_else(|_| search.locate_file(kind, key.as_str()));
            match file.and_then(|file| self.candidate(&file)) {
                Ok(candidate) => self.choices.push(candidate),
                Err(why) => broken.push(why),
            }
        }
        if self.choices.is_empty() {
            let none = Error::missing(format!("it holds no {kind}"))
                .hint("name its file after the source");
            return Err(broken.into_iter().next().unwrap_or(none));
        }
        if options.all || keys.len() == 1 {
            broken
                .into_iter()
                .for_each(|why| workspace.warn(why.context("passed over").into_notice()));
            self.picks = self.choices.drain(..).map(|candidate| (candidate, None)).collect();
        }
        Ok(())
    }

    fn prefetch(&self, files: &[Subdir]) -> Result<()> {
        let files = files.iter().filter(|file| !file.is_root());
        self.search.tree.prefetch(&files.map(ToString::to_string).collect_vec())
    }

    fn candidate(&self, file: &Subdir) -> Result<Candidate> {
        let kind = self.spec.kind;
        let address =
            [self.spec.location.to_string().as_str()].into_iter().chain(file.parts()).join("/");
        let tree = &*self.search.tree;
        let bytes = Outline::of(tree, file)?.read(tree, Ok)?.only_file()?.content.read()?;
        let single = Single::read(kind, &address, &bytes, &[])?;
        let key = self.search.key_of_file(file).map_or_else(|| kind.to_string().parse(), Ok)?;
        let description = single.document.frontmatter.description;
        let summary = Summary { name: key.to_string(), description, ..Summary::default() };
        Ok(Candidate { kind, name: key.to_string(), key, subdir: file.clone(), summary })
    }

    /// Gives an entry the fewest keys that lead from `name` to a file.
    pub(super) fn point_at_file(
        &self,
        workspace: &Workspace,
        found: &Candidate,
        name: &SkillName,
        table: &mut EntryTable,
    ) -> Result<()> {
        let finds = |name: &SkillName| {
            self.search
                .locate_file(found.kind, name.as_str())
                .is_ok_and(|file| file == found.subdir)
        };
        match &table.path {
            _ if found.subdir.is_root() => {}
            Some(path) if fs::is_dir(&path.under(&workspace.project().root)) => {
                table.path = Some(format!("{path}/{}", found.subdir).parse()?);
            }
            _ if finds(&found.key) => {
                table.skill = (*name != found.key).then(|| found.name.clone())
            }
            _ => table.subdir = Some(found.subdir.clone()),
        }
        Ok(())
    }

    /// The error that there is no such skill, with what the source has as single files instead.
    pub(super) fn or_files(&self, error: Error, name: Option<&str>) -> Error {
        let mut hint = None;
        let mut details = Vec::new();
        for kind in Kind::iter().filter(|kind| kind.is_file() && error.is_missing()) {
            let mut keys = self.search.files_of(kind).unwrap_or_default();
            keys.retain(|key, files| {
                name.is_none_or(|name| {
                    key.as_str() == name || files.iter().any(|file| file.as_path() == name)
                })
            });
            let Some(first) = keys.keys().next() else { continue };
            hint.get_or_insert_with(|| format!("take one with {}", self.command(kind, &[first])));
            details.push(format!(
                "it has {} ({}), for `--{kind}`",
                count(keys.len(), &kind.to_string()),
                list(keys.keys().take(5))
            ));
        }
        match hint {
            Some(hint) => error.details(details).hint(hint),
            None => error,
        }
    }
}
