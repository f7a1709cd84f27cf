//! A marketplace: a file that lists plugins, which lie in its own repository or in others.

use serde_json::{Map, Value};

use super::gather::real_path;
use super::{Node, Tree};
use crate::model::{Error, GitUrl, Location, Request, Result, Selector, Subdir};
use crate::sys::text::Text;

/// Where the hosts look for one. The first that exists is read.
pub const FILES: [&str; 4] = [
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
    ".github/plugin/marketplace.json",
    ".cursor-plugin/marketplace.json",
];

#[derive(Debug, Default)]
pub struct Marketplace {
    pub name: Option<String>,
    pub listings: Vec<Listing>,
    /// What each plugin that it once listed is called now, or `null` if that one is gone.
    pub renames: Map<String, Value>,
}

/// One plugin that a source offers.
#[derive(Clone, Debug)]
pub struct Listing {
    pub name: String,
    /// One entry's fault is no reason not to use the others, so it is kept until that one is asked for.
    pub place: Result<Place>,
    /// Every key of its entry. Empty for a plugin that no marketplace lists.
    pub entry: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "a marketplace has a few hundred at most")]
pub enum Place {
    Here(Subdir),
    /// The request's `subdir` is the plugin's folder.
    Elsewhere(Location, Request),
}

/// A JSON object from a plugin's or a marketplace's file. The error names the file.
pub fn parse_object(file: &str, bytes: &[u8]) -> Result<Map<String, Value>> {
    let parse = || Ok::<_, std::io::Error>(serde_json::from_str(&Text::decode(bytes)?.content)?);
    parse().map_err(|why| Error::new(format!("`{file}` is not a JSON object: {why}")))
}

impl Marketplace {
    /// The marketplace in `folder`. A folder that has none lists nothing.
    pub fn read(tree: &dyn Tree, folder: &Subdir) -> Result<Self> {
        for file in FILES.map(|file| folder.join(file)) {
            if let Some(fields) = read_object(tree, &file)? {
                let mut market = Self::parse(&file, &Value::Object(fields), folder)?;
                for listing in &mut market.listings {
                    // A plugin's folder may be a link, often to the repository's root.
                    if let Ok(Place::Here(folder)) = &mut listing.place
                        && let Ok(Some((real, Node::Folder))) = real_path(tree, folder.as_path())
                    {
                        *folder = real.parse()?;
                    }
                }
                return Ok(market);
            }
        }
        Ok(Self::default())
    }

    fn parse(file: &str, market: &Value, folder: &Subdir) -> Result<Self> {
        let entries = market["plugins"].as_array();
        let entries =
            entries.ok_or_else(|| Error::new(format!("`{file}` has no list of `plugins`")))?;
        let bare_names_in = market["metadata"]["pluginRoot"].as_str().unwrap_or_default();
        let mut listings = Vec::new();
        for (number, entry) in (1..).zip(entries) {
            let (name, place) = match entry["name"].as_str() {
                Some(name) => (name.to_owned(), place(&entry["source"], folder, bare_names_in)),
                None => (format!("number {number}"), Err(Error::new("it has no `name`"))),
            };
            let place = place.map_err(|why| why.context(format!("`{file}`: the entry `{name}`")));
            listings.push(Listing {
                name,
                place,
                entry: entry.as_object().cloned().unwrap_or_default(),
            });
        }
        let name = market["name"].as_str().map(str::to_owned);
        Ok(Self {
            name,
            listings,
            renames: market["renames"].as_object().cloned().unwrap_or_default(),
        })
    }

    /// The entry that was once called `name`.
    pub fn renamed(&self, name: &str) -> Option<&Listing> {
        let next = |name: &&str| self.renames.get(*name)?.as_str();
        // Renames may go round in a circle.
        let mut later_names = std::iter::successors(next(&name), next).take(self.renames.len());
        later_names.find_map(|name| self.listings.iter().find(|listing| listing.name == name))
    }

    /// How many folders of a skill's path the marketplace itself spells out.
    pub fn listed_depth(&self, skill: &Subdir) -> usize {
        self.listings.iter().filter_map(|it| it.depth_of(skill)).max().unwrap_or(0)
    }

    /// The plugin that holds a skill most closely, with its place in the marketplace.
    pub fn of(&self, skill: &Subdir) -> Option<(usize, &Listing)> {
        let holders =
            self.listings.iter().enumerate().filter(|(_, it)| it.depth_of(skill).is_some());
        holders.rev().max_by_key(|(_, listing)| listing.depth_of(skill))
    }
}

/// The JSON object in a file of a source, if there is such a file.
pub fn read_object(tree: &dyn Tree, file: &str) -> Result<Option<Map<String, Value>>> {
    let Some((path, Node::File { .. })) = real_path(tree, file)? else {
        return Ok(None);
    };
    tree.prefetch(std::slice::from_ref(&path))?;
    parse_object(file, &tree.content(&path)?.read()?).map(Some)
}

/// The strings of a key that holds one, or a list of them.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

impl Listing {
    /// The depth of the deepest of its folders that holds a skill.
    fn depth_of(&self, skill: &Subdir) -> Option<usize> {
        let Ok(Place::Here(root)) = &self.place else { return None };
        let listed = self.entry.get("skills").into_iter().flat_map(strings);
        let mut folders: Vec<Subdir> = listed.filter_map(|it| root.join(it).parse().ok()).collect();
        // Plugins that share the repository's root differ only in what they list.
        if folders.is_empty() || !root.is_root() {
            folders.push(root.clone());
        }
        folders.iter().filter(|it| it.holds(skill)).map(|it| it.parts().count()).max()
    }
}

/// What an entry's `source` means.
fn place(source: &Value, folder: &Subdir, bare_names_in: &str) -> Result<Place> {
    let text = |key: &str| {
        source[key].as_str().ok_or_else(|| Error::new(format!("its source has no `{key}`")))
    };
    let here = |path: &str| {
        if path.starts_with('/') {
            return Err(Error::new(format!("`{path}` is not a folder inside the source")));
        }
        let is_bare = !path.starts_with('.') && !path.contains('/');
        let is_under_base = is_bare && !bare_names_in.is_empty();
        let path = if is_under_base { &format!("{bare_names_in}/{path}") } else { path };
        folder.join(path).parse().map(Place::Here)
    };
    if let Some(path) = source.as_str() {
        return here(path);
    }
    let location = match text("source")? {
        "local" => return here(text("path")?),
        "github" => Location::Git(GitUrl::github(text("repo")?)?),
        "url" | "git-subdir" => match text("url")? {
            path if path.starts_with("./") => return here(path),
            url => Location::Git(remote(url)?),
        },
        "npm" => Location::Npm(text("package")?.parse()?),
        "archive" => Location::Url(text("url")?.parse()?),
        "command" => {
            return Err(Error::new("its source is a command to run, and skillpm runs none"));
        }
        other => return Err(Error::new(format!("its source is of the unknown kind `{other}`"))),
    };
    if source.get("registry").is_some() {
        return Err(Error::new("it names a registry of its own")
            .hint("have your npm use that registry, and add the package itself"));
    }
    let selector = match (text("sha"), text("ref"), text("version")) {
        (Ok(commit), ..) => Some(Selector::Rev(commit.parse()?)),
        // Only the repository can tell whether it is a branch or a tag.
        (_, Ok(name), _) => Some(Selector::Branch(name.parse()?)),
        (.., Ok(range)) if location.is_package() => Some(Selector::Version(range.parse()?)),
        _ => None,
    };
    let subdir = Some(text("path").unwrap_or_default().parse()?);
    Ok(Place::Elsewhere(location, Request { selector, subdir, ..Request::default() }))
}

/// A repository that an entry names. A marketplace has no say over this machine's folders.
fn remote(url: &str) -> Result<GitUrl> {
    let url = GitUrl::github(url).or_else(|_| url.parse())?;
    if url.is_path() || url.as_str().starts_with("file:") {
        return Err(Error::new(format!("`{url}` is on this machine, and is not followed")));
    }
    Ok(url)
}
