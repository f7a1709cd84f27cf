//! Settling what a spelling means, by asking the remote where it must.

use std::path::Path;

use super::dependencies;
use super::spelling::{self, Origin, Spelling};
use crate::model::{
    EntryTable, Error, LocalPath, Location, Range, Request, Result, Selector, Subdir, present,
};
use crate::ops::Workspace;
use crate::project::Scope;
use crate::requirements::DEFAULT_SOURCE;
use crate::skill::SKILL_FILE;
use crate::sys::fs;

/// Where to look, and which skills were named on the way.
pub struct Place {
    /// The keys that every skill added from here gets.
    pub table: EntryTable,
    pub subdir: Option<Subdir>,
    /// Each skill's name, and a range of its own.
    pub skills: Vec<(String, Option<Range>)>,
}

impl Place {
    /// `selector` is the one given by a flag.
    pub fn of(
        workspace: &Workspace,
        text: &str,
        selector: Option<Selector>,
        cwd: &Path,
    ) -> Result<Self> {
        let is_skill =
            |path: &Path| cwd.join(path).join(SKILL_FILE).is_file() || cwd.join(path).is_file();
        let spelling = Spelling::parse(text, is_skill)?;
        let mut place = Self {
            table: EntryTable::default(),
            subdir: spelling.subdir.clone(),
            skills: Vec::new(),
        };
        place.skills.extend(spelling.skill.clone().map(|name| (name, None)));
        let mut selectors = Vec::from_iter(selector);
        let location = match &spelling.origin {
            Origin::Name(name) if !workspace.requirements.sources.contains_key(name) => {
                place.skills.push((name.to_string(), spelling.range.clone()));
                return place.selecting(selectors);
            }
            Origin::Name(name) => {
                place.table.source =
                    Some(name.clone()).filter(|name| name.as_str() != DEFAULT_SOURCE);
                return place.selecting(
                    selectors.into_iter().chain(spelling.range.map(Selector::Version)).collect(),
                );
            }
            Origin::Local(path) => local(workspace, &path.parse()?, selectors.first(), cwd)?,
            Origin::At(location) => location.clone(),
            Origin::Unclear(git, download) => {
                let refs = workspace.sources.get(git).and_then(|source| source.ref_names());
                let is_download = workspace.sources.get(download).and_then(|it| match refs {
                    Ok(refs) if !refs.is_empty() => Err(Error::new("it is a repository")),
                    _ => it.browse(&Request::default()),
                });
                if is_download.is_ok() { download.clone() } else { git.clone() }
            }
        };
        place.table = EntryTable::at(&location);
        selectors.extend(spelling.range.map(Selector::Version));
        if selectors.is_empty() && dependencies::should_follow(workspace, &location) {
            selectors.push(Selector::Version(Range::project()));
        }
        let remote = Remote { workspace, location: &location };
        if let Some(reference) = &spelling.reference {
            selectors.push(
                one(reference, remote.selectors(reference)?, None)?
                    .ok_or_else(|| unknown(reference))?,
            );
        }
        if let Some(tail) = &spelling.ref_and_path {
            let (selector, subdir) = remote.split(tail)?;
            // A flag outranks whichever branch the browser happened to show.
            if selectors.is_empty() {
                selectors.extend(selector);
            }
            place.subdir = Some(subdir).filter(|subdir| !subdir.is_root());
        }
        if let Some(suffix) = &spelling.suffix {
            let refs = if selectors.is_empty() { remote.selectors(suffix)? } else { Vec::new() };
            let is_skill = refs.is_empty() || remote.has_skill(suffix)?;
            match one(suffix, refs, is_skill.then_some(suffix))? {
                Some(selector) => selectors.push(selector),
                None => place.skills.push((suffix.clone(), None)),
            }
        }
        place.selecting(selectors)
    }

    fn selecting(mut self, selectors: Vec<Selector>) -> Result<Self> {
        if let [a, b, ..] = &selectors[..] {
            return Err(
                Error::new(format!("both `{a}` and `{b}` were asked for")).hint("give one of them")
            );
        }
        selectors.into_iter().for_each(|selector| self.table.select(selector));
        Ok(self)
    }
}

/// A path as the manifest spells it. A bare repository, or one asked for at a ref, is read by git.
fn local(
    workspace: &Workspace,
    typed: &LocalPath,
    selector: Option<&Selector>,
    cwd: &Path,
) -> Result<Location> {
    let mut path = fs::real_path(&typed.under(cwd))?;
    if !path.exists() {
        return Err(Error::missing(format!("there is nothing at `{typed}`")));
    }
    if path.ends_with(SKILL_FILE) {
        path.pop();
    }
    let project = workspace.project();
    let text = match project.scope {
        Scope::Project => fs::relative(&path, &project.root),
        Scope::User => project.show(&path),
    };
    let names_a_ref = selector.is_some_and(|selector| !matches!(selector, Selector::Version(_)));
    if spelling::is_bare_repository(&path) || names_a_ref && path.join(".git").exists() {
        let text =
            if project.scope == Scope::User { path.to_string_lossy().into_owned() } else { text };
        return Ok(Location::Git(text.parse()?));
    }
    Ok(Location::Path(text.parse()?))
}

/// The one thing that a word means. `None` is the skill, or nothing at all.
fn one(
    word: &str,
    mut selectors: Vec<Selector>,
    skill: Option<&String>,
) -> Result<Option<Selector>> {
    if selectors.len() + usize::from(skill.is_some()) < 2 {
        return Ok(selectors.pop());
    }
    let flag = |selector: &Selector| match selector {
        Selector::Version(range) => format!("--version {range}"),
        other => format!("--{other}"),
    };
    let meanings =
        selectors.iter().map(flag).chain(skill.map(|name| format!("{name}, as a second argument")));
    Err(Error::new(format!("`{word}` could mean more than one thing"))
        .details(meanings)
        .hint("say which, as above"))
}

fn unknown(word: &str) -> Error {
    Error::missing(format!(
        "`{word}` is not a branch, a tag, a commit or a range of that repository"
    ))
}

struct Remote<'a> {
    workspace: &'a Workspace,
    location: &'a Location,
}

impl Remote<'_> {
    fn refs(&self) -> Result<Vec<Selector>> {
        let refs = self.workspace.sources.get(self.location).and_then(|source| source.ref_names());
        refs.map_err(|error| error.context(self.location))
    }

    /// Each ref or range that a word could be. It is a commit only if it is nothing else.
    fn selectors(&self, word: &str) -> Result<Vec<Selector>> {
        let mut selectors = self.refs()?;
        selectors.retain(|selector| matches!(selector, Selector::Tag(name) | Selector::Branch(name) if name.as_str() == word));
        let rev = word.parse().ok().map(Selector::Rev);
        let looks_like_range =
            word.starts_with(|c: char| c.is_ascii_digit() || "^~=<>*".contains(c)) && rev.is_none();
        let range = word
            .parse::<Range>()
            .ok()
            .filter(|range| looks_like_range && range.requirement().is_ok());
        selectors.extend(range.map(Selector::Version));
        Ok(if selectors.is_empty() { Vec::from_iter(rev) } else { selectors })
    }

    fn has_skill(&self, name: &str) -> Result<bool> {
        let source = self.workspace.sources.get(self.location)?;
        let search = source.search(&source.browse(&Request::default())?, &Subdir::default())?;
        // A name that several skills have is still a skill's.
        Ok(!matches!(present(search.locate(name)), Ok(None)))
    }

    /// Splits a browser's `REF/PATH` at the longest ref that the remote has.
    fn split(&self, tail: &str) -> Result<(Option<Selector>, Subdir)> {
        let rest_after = |selector: &Selector| {
            let (Selector::Tag(name) | Selector::Branch(name)) = selector else { return None };
            tail.strip_prefix(name.as_str()).filter(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let refs = self.refs()?;
        let longest = refs
            .iter()
            .filter_map(|it| Some((it, rest_after(it)?)))
            .min_by_key(|(_, rest)| rest.len());
        let (first, after_first) = tail.split_once('/').unwrap_or((tail, ""));
        let (selector, path) = match longest {
            Some((selector, rest)) => (Some(selector.clone()), rest),
            None if first == "HEAD" => (None, after_first),
            None => (Some(Selector::Rev(first.parse().map_err(|_| unknown(first))?)), after_first),
        };
        Ok((selector, spelling::folder(path.trim_start_matches('/'))?))
    }
}
