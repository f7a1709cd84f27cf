//! A download: a SKILL.md, a zip or tar.gz, or a site's index of skills.
//!
//! An address has one release: whatever is there now. A skill is pinned by its own hash and not by
//! the download's, so an archive that is built again, or in which another skill changes, still fits.

pub mod http;
mod index;
mod page;

use std::sync::{Arc, OnceLock};

use http::{Http, Page, link};
use index::Index;
use page::Kind;

use super::{Query, Searches, Setting, Source};
use crate::model::{
    ARCHIVE_ENDINGS, Error, Location, Notice, Release, Request, Result, Subdir, WebUrl,
};
use crate::skill::{Search, Tree, hash_of};

pub struct UrlSource {
    http: Arc<Http>,
    searches: Searches,
    served: OnceLock<Result<Served>>,
}

enum Served {
    File { tree: Arc<dyn Tree>, modified: Option<i64> },
    Index(Arc<Index>),
}

impl UrlSource {
    pub fn new(url: &WebUrl, setting: &Arc<Setting>) -> Result<Self> {
        let searches = Searches::new(&Location::Url(url.clone()));
        Ok(Self { http: Arc::new(Http::new(url, setting)?), searches, served: OnceLock::new() })
    }

    fn served(&self) -> Result<&Served> {
        self.served.get_or_init(|| self.fetch()).as_ref().map_err(Error::clone)
    }

    fn fetch(&self) -> Result<Served> {
        let (address, cache) = (&self.http.address, &self.http.setting.cache);
        let path = address.path().to_lowercase();
        let file =
            |tree, page: &Page| Served::File { tree: Arc::new(tree), modified: page.modified };
        let answer = self.http.get(address)?;
        if ARCHIVE_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
            return answer.and_then(|page| Ok(file(page.unpack(cache)?, &page)));
        } else if crate::model::markdown_stem(&path).is_some() {
            return answer.and_then(|page| Ok(file(page.one_file_skill(cache)?, &page)));
        }
        let problem = match answer {
            Err(refusal) => refusal,
            Ok(page) => match (page.kind()?, self.index_in(&page)?) {
                (_, Some(index)) => return Ok(index),
                (Kind::Archive(_), _) => return Ok(file(page.unpack(cache)?, &page)),
                (Kind::Skill, _) => return Ok(file(page.one_file_skill(cache)?, &page)),
                (other, _) => other.instead_of("a skill, an archive or an index"),
            },
        };
        if path.ends_with(".json") {
            return Err(problem);
        }
        self.find_index()?.ok_or_else(|| {
            problem.details(["the site has no `.well-known` index of skills either"])
        })
    }

    fn index_in(&self, page: &Page) -> Result<Option<Served>> {
        if page.kind()? != Kind::Json {
            return Ok(None);
        }
        Ok(Index::read(&self.http, page)?.map(|index| Served::Index(Arc::new(index))))
    }

    /// Looks under the address, and then at the site's root.
    fn find_index(&self) -> Result<Option<Served>> {
        let address = &self.http.address;
        let own = address.path().trim_matches('/');
        let mut folders = vec![own, ""];
        folders.dedup();
        for folder in folders {
            for path in index::PATHS {
                let url = link(address, &format!("/{folder}/{path}").replace("//", "/"))?;
                if let Ok(page) = self.http.get(&url)?
                    && let Some(index) = self.index_in(&page)?
                {
                    if folder != own {
                        let message = format!(
                            "there is no skill or index at `/{own}`, so the index at the site's root was used"
                        );
                        let hint = "check the URL; if that index is the one you want, give the site's root";
                        self.http.setting.progress.warn(Notice::new(message).hint(hint));
                    }
                    return Ok(Some(index));
                }
            }
        }
        Ok(None)
    }

    /// `min-age` goes by the server's `Last-Modified`. What is locked already is old enough.
    fn check_age(&self, query: &Query, cutoff: i64) -> Result<()> {
        let search = self.search(&Release::default(), &query.within())?;
        let subdir = query.locate(&search)?;
        let modified = match self.served()? {
            Served::File { modified, .. } => *modified,
            Served::Index(index) => index.modified(subdir.as_path())?,
        };
        let hash = hash_of(&*search.tree, &subdir)?;
        match modified {
            _ if query.locked.is_some_and(|entry| entry.pin.hash() == Some(hash)) => Ok(()),
            Some(modified) if modified <= cutoff => Ok(()),
            Some(_) => {
                let message =
                    format!("`{}` changed more recently than `min-age` allows", query.name);
                let hint = "wait, or download it and use it as a `path`";
                if query.locked.is_none() {
                    return Err(Error::new(message).hint(hint));
                }
                // Nothing went wrong, and the pin stays.
                self.http.setting.progress.warn(Notice::new(&message).hint(hint));
                Err(Error::no(message))
            }
            None => Err(Error::new("`min-age` cannot be enforced: the server gives no date")
                .hint("download it, and use it as a `path`")),
        }
    }
}

impl Source for UrlSource {
    fn browse(&self, _: &Request) -> Result<Release> {
        self.served().map(|_| Release::default())
    }

    fn select(&self, query: &Query) -> Result<Release> {
        if let Some(cutoff) = self.http.setting.cutoff {
            self.check_age(query, cutoff)?;
        }
        self.browse(query.request)
    }

    fn search(&self, _: &Release, within: &Subdir) -> Result<Arc<Search>> {
        self.searches.get(String::new(), within, || {
            Ok(match self.served()? {
                Served::File { tree, .. } => Arc::clone(tree),
                Served::Index(index) => Arc::clone(index) as _,
            })
        })
    }
}
