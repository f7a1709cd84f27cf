//! A request for one skill, and how its folder is found in a release.

use crate::lock::Locked;
use crate::model::{Error, Kind, Request, Result, SkillName, Subdir, lookup};
use crate::plugin::{self, Offered};
use crate::skill::marketplace::{Place, read_object};
use crate::skill::{Document, SKILL_FILE, Search};

/// How closely a source's skill must answer to the name it is asked for by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is one of many, so its name must match.
    Named,
    /// The location was given for this skill alone: one at its root will do, whatever its name.
    Addressed,
}

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub kind: Kind,
    /// What the source calls the skill.
    pub name: &'a str,
    pub request: &'a Request,
    pub role: Role,
    /// The folder to try first, where it was last seen.
    pub near: Option<&'a Subdir>,
    /// Its present pin in this source.
    pub locked: Option<&'a Locked>,
}

impl<'a> Query<'a> {
    pub fn new(name: &'a str, request: &'a Request) -> Self {
        let name = request.skill.as_deref().unwrap_or(name);
        Self { kind: Kind::Skill, name, request, role: Role::Named, near: None, locked: None }
    }

    pub fn within(&self) -> Subdir {
        self.request.within.clone().unwrap_or_default()
    }

    /// The skill's folder if that is plain without reading any file.
    pub fn guess(&self, search: &Search) -> Result<Vec<Subdir>> {
        if self.kind == Kind::Plugin {
            let Ok(Ok(Place::Here(folder))) = self.plugin(search).map(|it| it.listing.place) else {
                return Ok(Vec::new());
            };
            return Ok(vec![folder]);
        }
        if self.kind.is_file() {
            return Ok(Vec::from_iter(self.locate(search)));
        }
        for known in self.request.subdir.iter().chain(self.near) {
            if let Some(subdir) = search.skill_at(known)? {
                return Ok(vec![subdir]);
            }
        }
        Ok(search.named(self.name)?.into_iter().cloned().collect())
    }

    /// Like [`Query::guess`], but for a plugin it does not wait for the marketplace's file.
    pub fn first_guess(&self, search: &Search) -> Result<Vec<Subdir>> {
        match (self.kind, self.request.subdir.as_ref().or(self.near)) {
            (Kind::Plugin, Some(known)) => Ok(vec![known.clone()]),
            (Kind::Plugin, None) => plugin::guess(search, self.name),
            _ => self.guess(search),
        }
    }

    /// The plugin that is asked for.
    pub fn plugin(&self, search: &Search) -> Result<Offered> {
        let found = plugin::find(search, self.name, self.request.subdir.as_ref());
        if self.role == Role::Addressed
            && self.request.skill.is_none()
            && let Err(missing) = lookup(found.clone())?
        {
            return plugin::find(search, self.name, Some(&Subdir::default())).or(Err(missing));
        }
        found
    }

    /// The file of the skill or plugin that gives its version.
    pub fn version_file(&self) -> &'static str {
        if self.kind == Kind::Plugin { plugin::MANIFEST } else { SKILL_FILE }
    }

    /// The version in the text of its [`Query::version_file`].
    pub fn version_in(&self, bytes: &[u8]) -> Option<String> {
        if self.kind == Kind::Plugin {
            plugin::version(bytes)
        } else {
            Document::parse(bytes).ok()?.frontmatter.version
        }
    }

    /// The version that it calls itself by.
    pub fn version(&self, search: &Search) -> Result<Option<String>> {
        if self.kind == Kind::Skill {
            return Ok(search.describe(&self.locate(search)?)?.frontmatter.version);
        }
        if self.kind.is_file() {
            return Ok(None);
        }
        let Place::Here(folder) = self.plugin(search)?.listing.place? else { return Ok(None) };
        let manifest = read_object(&*search.tree, &folder.join(plugin::MANIFEST))?;
        Ok(manifest.and_then(|fields| Some(fields.get("version")?.as_str()?.to_owned())))
    }

    /// Its folder. For a plugin whose files are in another source, that is the marketplace's root.
    pub fn locate(&self, search: &Search) -> Result<Subdir> {
        if self.kind == Kind::Plugin {
            let Place::Here(folder) = self.plugin(search)?.listing.place? else {
                return Ok(Subdir::default());
            };
            return Ok(folder);
        }
        if self.kind.is_file() {
            return self.locate_file(search);
        }
        for known in self.request.subdir.iter().chain(self.near) {
            if let Some(subdir) = search.skill_at(known)? {
                return Ok(subdir);
            }
        }
        // A pinned skill is followed when its folder moves; an unpinned one must be where it is said to be.
        if self.locked.is_none()
            && let Some(subdir) = &self.request.subdir
        {
            let hint = match search.locate(subdir.name().unwrap_or(self.name)) {
                Ok(found) => format!("did you mean `subdir = \"{found}\"`?"),
                Err(_) => "a skill's `subdir` is the folder that holds its SKILL.md".to_owned(),
            };
            return Err(Error::missing(format!("there is no SKILL.md in `{subdir}`"))
                .details(search.near_misses())
                .hint(hint));
        }
        let missing = match lookup(search.locate(self.name))? {
            Ok(found) => return Ok(found),
            Err(missing) => missing,
        };
        let is_reference = self.name.contains(['/', '#']);
        let key = if is_reference { SkillName::for_reference(self.name) } else { None };
        let last_seen = self.near.and_then(Subdir::name);
        for name in last_seen.into_iter().chain(key.as_ref().map(SkillName::as_str)) {
            if let Ok(found) = lookup(search.locate(name))? {
                return Ok(found);
            }
        }
        if self.role == Role::Addressed && self.request.skill.is_none() {
            return search.skill_at(&Subdir::default())?.ok_or(missing);
        }
        Err(missing)
    }

    fn locate_file(&self, search: &Search) -> Result<Subdir> {
        let root = Subdir::default();
        let itself = (self.role == Role::Addressed).then_some(&root);
        for known in self.request.subdir.iter().chain(self.near).chain(itself) {
            if search.has_file_at(known)? {
                return Ok(known.clone());
            }
        }
        match &self.request.subdir {
            Some(path) if self.locked.is_none() => {
                Err(Error::missing(format!("there is no Markdown file `{path}`"))
                    .hint(format!("the `subdir` of {} is its file", self.kind.with_article())))
            }
            _ => search.locate_file(self.kind, self.name),
        }
    }
}
