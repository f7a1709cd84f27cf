//! The `skills` folder of an R package that is installed on this machine. It is never loaded.

use std::cmp::Ordering;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::client::{Client, Program};
use crate::lock::Locked;
use crate::model::{
    Error, Location, PackageName, PackageRegistry, Pin, Range, Release, Request, Result, Subdir,
};
use crate::project::{Dependencies, in_renv_library};
use crate::skill::{Content, DirTree, Node, Search, Tree, hash_of};

use crate::source::{Query, Searches, Setting, Source};
use crate::sys::fs::{self, Mode};
use crate::sys::text;

const RSCRIPT: Program =
    Program { name: "Rscript", install: "install R, which comes with Rscript" };
const SKILLS: &str = "skills";

/// It answers in a file, since the user's profile may print anything.
const FIND: &str = "found <- find.package(commandArgs(TRUE), .libPaths(), quiet = TRUE)\n\
                    writeLines(enc2utf8(found), 'found', useBytes = TRUE)\n";

pub struct RSource {
    name: PackageName,
    setting: Arc<Setting>,
    searches: Searches,
    installed: OnceLock<Result<Installed>>,
}

struct Installed {
    tree: Arc<dyn Tree>,
    version: String,
    /// Its digest is the hash of the `skills` folder: the rest is built for each machine.
    release: Release,
    published: Option<i64>,
}

impl RSource {
    pub fn new(name: &PackageName, setting: &Arc<Setting>) -> Self {
        let searches = Searches::new(&Location::R(name.clone()));
        let (name, setting) = (name.clone(), Arc::clone(setting));
        Self { name, setting, searches, installed: OnceLock::new() }
    }

    fn installed(&self) -> Result<&Installed> {
        self.installed.get_or_init(|| self.read()).as_ref().map_err(Error::clone)
    }

    fn find(&self) -> Result<PathBuf> {
        if let Some(folder) = in_renv_library(&self.setting.root, self.name.as_str()) {
            return Ok(folder);
        }
        let mut r = Client::new(&self.setting, &RSCRIPT, "Rscript")?;
        fs::create(&r.folder().join("find.R"), Mode::Plain)?.write_all(FIND.as_bytes())?;
        r.command.args(["--default-packages=base", "find.R", self.name.as_str()]);
        let output = r.run(format!("Looking for r:{}", self.name))?;
        let Some(found) = fs::read(&r.folder().join("found"), text::LIMIT)? else {
            let said = r.quote(String::from_utf8_lossy(&output.stderr).lines());
            return Err(Error::new("Rscript failed").details(said));
        };
        let found = String::from_utf8_lossy(&found);
        found.lines().next().map(PathBuf::from).ok_or_else(|| {
            Error::new("it is not in any R library on this machine")
                .hint(format!("install it in R: `install.packages(\"{}\")`", self.name))
        })
    }

    fn read(&self) -> Result<Installed> {
        let folder = self.find()?;
        let description = fs::read(&folder.join("DESCRIPTION"), text::LIMIT)?.unwrap_or_default();
        let description = String::from_utf8_lossy(&description);
        let field =
            |key| description.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
        let version = field("Version:").filter(|version| numbers(version).is_some());
        let version = version.ok_or_else(|| Error::new("its DESCRIPTION has no version"))?;
        let published = field("Date/Publication:").and_then(|date| {
            let time: jiff::Timestamp =
                format!("{}Z", date.trim_end_matches(" UTC")).parse().ok()?;
            Some(time.as_second())
        });
        let tree = Library(DirTree::new(folder));
        let digest = Some(hash_of(&tree, &Subdir::default())?);
        let release = Release { version: Some(version.to_owned()), digest, ..Release::default() };
        Ok(Installed { tree: Arc::new(tree), version: version.to_owned(), release, published })
    }

    fn other_version(&self, wanted: &Release) -> Result<Error> {
        let (have, want) = (&self.installed()?.version, wanted.label().unwrap_or_default());
        Ok(Error::new(format!(
            "version {have} is installed, whose skills are not those of the locked {want}"
        ))
        .hint(format!("install {} {want} in R, or run `skillpm update`", self.name)))
    }
}

impl Source for RSource {
    fn browse(&self, request: &Request) -> Result<Release> {
        let Installed { version, release, published, .. } = self.installed()?;
        let mut range = request.range().filter(|range| !range.is_any()).cloned();
        if range.as_ref().is_some_and(Range::is_project) {
            let dependencies = Dependencies::read(&self.setting.root, PackageRegistry::R)?;
            range = Some(dependencies.only(&self.name)?.range()?);
        }
        let range = range.as_ref();
        if let Some(range) = range
            && !admits(range, version)?
        {
            let message = format!("the installed version, {version}, does not fit `{range}`");
            return Err(
                Error::missing(message).hint("install one that does in R, or change `version`")
            );
        }
        let is_exact =
            range.is_some_and(|it| it.as_str().trim_start_matches(['=', ' ']) == version);
        match (self.setting.cutoff, published) {
            _ if is_exact => Ok(release.clone()),
            (Some(_), None) => Err(super::undated("the package has no date of publication")),
            (Some(cutoff), Some(date)) if *date > cutoff => Err(super::too_new(&self.name)),
            _ => Ok(release.clone()),
        }
    }

    fn select(&self, query: &Query) -> Result<Release> {
        let installed = &self.installed()?.release;
        // What is locked is old enough.
        let fits = |entry: &Locked| entry.request.selector == query.request.selector;
        match query.locked.is_some_and(|entry| fits(entry) && entry.pin.release() == *installed) {
            true => Ok(installed.clone()),
            false => self.browse(query.request),
        }
    }

    fn newest(&self, query: &Query) -> Result<Option<Release>> {
        if query.request.follows_project() {
            return Ok(None);
        }
        super::newest_allowed(self.browse(&Request::default()))
    }

    fn search(&self, release: &Release, within: &Subdir) -> Result<Arc<Search>> {
        let installed = self.installed()?;
        if release.digest != installed.release.digest {
            return Err(self.other_version(release)?);
        }
        self.searches.get(String::new(), within, || Ok(Arc::clone(&installed.tree)))
    }

    /// Any installed version will do in which this one skill is the same.
    fn restore(&self, pin: &Pin) -> Result<(Arc<dyn Tree>, Subdir)> {
        let tree = &self.installed()?.tree;
        if Some(hash_of(&**tree, pin.subdir())?) != pin.hash() {
            return Err(self.other_version(&pin.release())?);
        }
        Ok((Arc::clone(tree), pin.subdir().clone()))
    }
}

/// An R version is numbers between dots or hyphens.
fn numbers(version: &str) -> Option<Vec<u64>> {
    version.trim().split(['.', '-']).map(|part| part.parse().ok()).collect()
}

/// Reads a range as a DESCRIPTION writes one: `>= 1.2-3, < 2`.
fn admits(range: &Range, version: &str) -> Result<bool> {
    let holds = |clause: &str| {
        let (operator, bound) = clause.split_at(clause.find(|c: char| c.is_ascii_digit())?);
        let order = numbers(version)?.cmp(&numbers(bound)?);
        let test = match operator.trim() {
            "" | "=" | "==" => Ordering::is_eq,
            "!=" => Ordering::is_ne,
            ">=" => Ordering::is_ge,
            ">" => Ordering::is_gt,
            "<=" => Ordering::is_le,
            "<" => Ordering::is_lt,
            _ => return None,
        };
        Some(test(order))
    };
    let clauses: Option<Vec<bool>> = range.as_str().split(',').map(holds).collect();
    clauses.map(|clauses| !clauses.contains(&false)).ok_or_else(|| {
        Error::new(format!("`{range}` is not a range of R versions"))
            .hint("write one like `>= 1.2`, `== 1.2-3` or `>= 1, < 2`")
    })
}

/// A package's `skills` folder alone. Modes in a library depend on how it was installed, so a file
/// is executable when it starts with `#!`.
struct Library(DirTree);

impl Tree for Library {
    fn list(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        let mut entries = self.0.list(folder)?;
        if folder.is_empty() {
            entries.retain(|(name, _)| name == SKILLS);
        }
        for (name, node) in &mut entries {
            if !folder.is_empty()
                && let Node::File { executable } = node
            {
                let (content, mut start) = (self.content(&format!("{folder}/{name}"))?, Vec::new());
                content.open()?.take(2).read_to_end(&mut start)?;
                *executable = start == b"#!";
            }
        }
        Ok(entries)
    }

    fn content(&self, path: &str) -> Result<Content> {
        self.0.content(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_r_compares_them() {
        let admits = |range: &str, version| admits(&range.parse().unwrap(), version).ok();
        assert_eq!(admits(">= 1.2-3, < 2", "1.10.0.9000"), Some(true));
        assert_eq!(admits("== 1.2-3", "1.2.3"), Some(true));
        assert_eq!(admits(">1.2", "1.2"), Some(false));
        assert_eq!(admits("^1", "1.2"), None);
    }
}
