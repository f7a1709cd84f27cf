//! A site's `.well-known` index of skills, as a tree with a folder for each.
//!
//! A skill is downloaded only when its folder is read, so one that is broken spoils no other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use url::Url;

use super::http::{Http, Page, link};
use crate::model::{Digest, Error, Notice, RelPath, Result};
use crate::skill::{Content, Node, SKILL_FILE, Tree, check_limits};
use crate::source::archive::{Archive, Root};
use crate::sys::memo::Memo;
use crate::sys::{fs, parallel, text};

/// Where an index may be, the newer version first.
pub const PATHS: [&str; 2] =
    [".well-known/agent-skills/index.json", ".well-known/skills/index.json"];
const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

enum Item {
    /// Version 0.1: files beside the index.
    Files(BTreeSet<RelPath>),
    SkillFile(Url, Digest),
    Archive(Url, Digest),
}

struct Fetched {
    files: Archive,
    modified: Option<i64>,
}

pub struct Index {
    http: Arc<Http>,
    address: Url,
    items: BTreeMap<String, Result<Item>>,
    fetched: Memo<String, Result<Arc<Fetched>>>,
}

impl Index {
    /// `None` if the page is no index at all.
    pub fn read(http: &Arc<Http>, page: &Page) -> Result<Option<Self>> {
        let bytes = fs::read(page.file.path(), text::LIMIT)?.unwrap_or_default();
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let index: Value = serde_json::from_slice(json)
            .map_err(|why| Error::new(format!("its index is not valid JSON: {why}")))?;
        let Some(skills) = index["skills"].as_array() else { return Ok(None) };
        let schema = &index["$schema"];
        if !schema.is_null() && schema != SCHEMA {
            return Err(Error::new(format!("its index has the unknown `$schema` {schema}"))
                .hint("upgrade skillpm"));
        }
        let mut items = BTreeMap::new();
        for skill in skills {
            let name = skill["name"].as_str().unwrap_or_default();
            let skip = |why: &str| {
                let message =
                    format!("passed over `{name}` in the index of {}: {why}", http.address);
                http.setting.progress.warn(Notice::new(message));
            };
            let download = || download_of(skill, &page.address);
            let item = match skill["type"].as_str() {
                _ if name.contains('/') || name.parse::<RelPath>().is_err() => {
                    skip("that is no name for a folder");
                    continue;
                }
                _ if items.contains_key(name) => Err(Error::new("the index lists it twice")),
                _ if schema.is_null() => files_of(skill).map(Item::Files),
                Some("skill-md") => download().map(|(url, digest)| Item::SkillFile(url, digest)),
                Some("archive") => download().map(|(url, digest)| Item::Archive(url, digest)),
                _ => {
                    skip("its `type` is unknown");
                    continue;
                }
            };
            items.insert(name.to_owned(), item);
        }
        let (http, address) = (Arc::clone(http), page.address.clone());
        Ok(Some(Self { http, address, items, fetched: Memo::default() }))
    }

    /// When the skill at `path` last changed, if the server says.
    pub fn modified(&self, path: &str) -> Result<Option<i64>> {
        Ok(self.skill_of(path)?.and_then(|(skill, _)| skill.modified))
    }

    /// The skill that `path` is in, and the rest of the path.
    fn skill_of<'p>(&self, path: &'p str) -> Result<Option<(Arc<Fetched>, &'p str)>> {
        let (name, rest) = path.split_once('/').unwrap_or((path, ""));
        let Some(item) = self.items.get(name) else { return Ok(None) };
        let fetch = || {
            let skill = self.fetch(name, item.as_ref().map_err(Error::clone)?)?;
            match skill.files.node(SKILL_FILE)? {
                Some(_) => Ok(Arc::new(skill)),
                None => Err(Error::new("it has no SKILL.md at its root")),
            }
        };
        let skill = self.fetched.get(name.to_owned(), fetch);
        Ok(Some((skill.map_err(|error| error.context(format!("`{name}` in its index")))?, rest)))
    }

    /// What the index lists is not gone, so a 404 is the site's fault like any other.
    fn get(&self, url: &Url) -> Result<Page> {
        let failed =
            |error: Error| Error::of(crate::model::ErrorKind::Failed, error.notice().clone());
        self.http.get(url)?.map_err(|refusal| failed(refusal).context(url.path()))
    }

    fn fetch(&self, name: &str, item: &Item) -> Result<Fetched> {
        let (url, digest) = match item {
            Item::Files(paths) => return self.fetch_files(name, paths),
            Item::SkillFile(url, digest) | Item::Archive(url, digest) => (url, *digest),
        };
        let (page, cache) = (self.get(url)?, &self.http.setting.cache);
        if page.file.digest != digest {
            return Err(Error::new("the download does not match its digest")
                .details([format!("listed  {digest}"), format!("found   {}", page.file.digest)])
                .hint("the site may be in the middle of an update; try again"));
        }
        let is_archive = matches!(item, Item::Archive(..));
        let files = if is_archive { page.unpack(cache) } else { page.one_file_skill(cache) }?;
        Ok(Fetched { files, modified: page.modified })
    }

    fn fetch_files(&self, name: &str, paths: &BTreeSet<RelPath>) -> Result<Fetched> {
        let get = |path: &RelPath| {
            let mut url = link(&self.address, ".")?;
            if let Ok(mut segments) = url.path_segments_mut() {
                segments.pop_if_empty().push(name).extend(path.as_str().split('/'));
            }
            self.get(&url)
        };
        let mut files = Archive::empty(&self.http.setting.cache, Root::Top)?;
        let mut modified = Some(i64::MIN);
        // A few at a time, so that a failure or the limit on size ends it early.
        for some in Vec::from_iter(paths).chunks(8) {
            for (path, page) in some.iter().zip(parallel::map(some.iter().copied(), get)) {
                let page = page?;
                page.add_to(&mut files, path.as_str())?;
                modified = modified.zip(page.modified).map(|(a, b)| a.max(b));
            }
        }
        Ok(Fetched { files, modified })
    }
}

fn files_of(skill: &Value) -> Result<BTreeSet<RelPath>> {
    let files = skill["files"].as_array().ok_or_else(|| Error::new("it has no `files`"))?;
    check_limits(files.len(), 0)?;
    let paths = files.iter().map(|path| path.as_str().unwrap_or_default());
    paths.map(|path| path.trim_start_matches("./").parse()).collect()
}

fn download_of(skill: &Value, index: &Url) -> Result<(Url, Digest)> {
    let field = |key| skill[key].as_str().ok_or_else(|| Error::new(format!("it has no `{key}`")));
    Ok((link(index, field("url")?)?, field("digest")?.parse()?))
}

impl Tree for Index {
    fn list(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        if folder.is_empty() {
            return Ok(self.items.keys().map(|name| (name.clone(), Node::Folder)).collect());
        }
        let Some((skill, rest)) = self.skill_of(folder)? else { return Ok(Vec::new()) };
        skill.files.list(rest)
    }

    fn content(&self, path: &str) -> Result<Content> {
        let missing = || Error::new(format!("there is no `{path}`"));
        self.skill_of(path)?.ok_or_else(missing).and_then(|(skill, rest)| skill.files.content(rest))
    }

    fn prefetch(&self, paths: &[String]) -> Result<()> {
        let names = BTreeSet::from_iter(paths.iter().filter_map(|path| path.split('/').next()));
        // A failure is remembered, and reported if that skill is installed.
        parallel::map(names, |name| drop(self.skill_of(name)));
        Ok(())
    }

    fn is_garbled(&self, path: &str) -> bool {
        matches!(self.skill_of(path), Ok(Some((skill, rest))) if skill.files.is_garbled(rest))
    }

    fn skill_folders(&self) -> Option<Vec<String>> {
        Some(self.items.keys().cloned().collect())
    }
}
