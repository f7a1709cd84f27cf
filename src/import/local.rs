//! Skills whose source is on this machine, and often in the project itself.

use std::path::{Path, PathBuf};

use super::{Copy, Origin, Wanted};
use crate::model::{GitUrl, LocalPath, Location, Result, SkillName};
use crate::project::{Checkout, Project};
use crate::skill::{Document, MAX_BYTES, SKILL_FILE};
use crate::sys::fs;

/// The repositories that the project's own checkout is a clone of.
#[derive(Default)]
pub struct Remotes {
    addresses: Vec<String>,
    /// The checkout's root, from the project's.
    root: String,
}

impl Remotes {
    pub fn of(project: &Project) -> Self {
        let root = &project.root;
        let (Some(checkout), Some(top)) = (Checkout::around(root), Checkout::root_above(root))
        else {
            return Self::default();
        };
        let urls = checkout.remotes().into_iter().filter_map(|url| url.parse().ok());
        Self {
            addresses: urls.map(|url| host_and_path(&url)).collect(),
            root: fs::relative(top, root),
        }
    }

    /// Makes a path of an origin that is the project's own repository. Fetched from there, an
    /// author's skill would become a copy that is not to be edited.
    pub fn localise(&self, origin: &mut Origin) {
        if let Location::Git(url) = &origin.location
            && self.addresses.contains(&host_and_path(url))
            && let Ok(path) = format!("./{}", self.root).parse()
        {
            origin.location = Location::Path(path);
            (origin.wanted, origin.commit) = (Wanted::Newest, None);
        }
    }
}

/// What the HTTPS and SSH addresses of one repository have in common.
fn host_and_path(url: &GitUrl) -> String {
    let address = url.identity().to_lowercase();
    let address = address.rsplit("://").next().unwrap_or_default();
    address.rsplit('@').next().unwrap_or_default().replace(':', "/")
}

/// Where in the project an absolute path is, though it may have been written in someone else's clone.
pub fn within_project(path: &str, root: &Path) -> Result<LocalPath> {
    if Path::new(path).exists() {
        return match fs::real_path(Path::new(path))? {
            real if real.starts_with(root) => format!("./{}", fs::relative(&real, root)).parse(),
            _ => path.parse(),
        };
    }
    let parts = Vec::from_iter(path.split(['/', '\\']).filter(|part| !part.is_empty()));
    for (at, part) in parts.iter().enumerate() {
        let rest = parts[at + 1..].join("/");
        // The other clone's folder has this one's name, or what follows it is a skill here too.
        let is_root = root.ends_with(part) && root.join(&rest).is_dir()
            || rest.contains('/') && root.join(&rest).join(SKILL_FILE).is_file();
        if is_root {
            return format!("./{rest}").parse();
        }
    }
    path.parse()
}

/// The SKILL.md in `folder`, if there is one that can be read.
pub fn document_in(folder: &Path) -> Option<Document> {
    Document::parse(&fs::read(&folder.join(SKILL_FILE), MAX_BYTES).ok()??).ok()
}

/// The folder on disk that a path source is.
pub fn folder_of(location: &Location, project: &Project) -> Option<PathBuf> {
    let Location::Path(path) = location else { return None };
    fs::real_path(&path.under(&project.root)).ok()
}

/// Whether the skill called `key` is the whole project, which cannot be installed inside itself.
pub fn is_the_project(key: &SkillName, origin: &Origin, project: &Project) -> bool {
    let Some(source) = folder_of(&origin.location, project) else { return false };
    let folder = source.join(origin.place.folder().map_or("", |folder| folder.as_path()));
    let name = document_in(&folder).and_then(|document| document.frontmatter.name);
    project.root.starts_with(folder)
        && name.and_then(|it| SkillName::slug(&it)).as_ref() == Some(key)
}

/// A project that installs its own `skills/NAME` has that as the source, and not as one more copy.
pub fn drop_source(copies: &mut Vec<Copy>, origin: &Origin, project: &Project) {
    let Some(source) = folder_of(&origin.location, project) else { return };
    let is_source = |copy: &Copy| match origin.place.folder() {
        Some(folder) => copy.path == source.join(folder.as_path()),
        None => ["", &copy.name, &format!("skills/{}", copy.name)]
            .iter()
            .any(|inner| copy.path == source.join(inner)),
    };
    copies.retain(|copy| !is_source(copy));
}
