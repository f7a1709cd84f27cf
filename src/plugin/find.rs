//! Finding plugins in a source: those that its marketplace lists, and the folders with a manifest.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::contributors::for_contributors;
use super::manifest::{COMPONENTS, Fields, NAMES, inside};
use crate::model::{Error, Result, SkillName, Subdir, list, nearest};
use crate::skill::marketplace::{Listing, Place, read_object, strings};
use crate::skill::{Node, Outline, SKILL_FILE, Search, Tree};

/// A plugin that a source offers.
#[derive(Clone, Debug)]
pub struct Offered {
    pub listing: Listing,
    /// The key that `add` gives it.
    pub key: SkillName,
}

impl Offered {
    fn of(listing: Listing) -> Result<Self> {
        let key = listing.name.parse().ok().or_else(|| SkillName::slug(&listing.name));
        Ok(Self { key: key.map_or_else(|| "plugin".parse(), Ok)?, listing })
    }

    pub fn text(&self, key: &str) -> Option<String> {
        Some(self.listing.entry.get(key)?.as_str()?.to_owned())
    }

    /// What the marketplace's entry adds to the plugin in `folder` of `tree`, as JSON.
    pub fn definition(&self, tree: &dyn Tree, folder: &Subdir) -> Result<Option<String>> {
        let mut entry = self.listing.entry.clone();
        let has_manifest = manifest_file(tree, folder)?.is_some();
        let describes = |key: &str| !has_manifest && matches!(key, "version" | "description");
        entry.retain(|key, _| COMPONENTS.contains(&key.as_str()) || describes(key));
        if !has_manifest && tree.list(folder.as_path())?.is_empty() {
            return Err(Error::missing(format!(
                "the marketplace's entry `{}` points to `{folder}`, which is not there",
                self.listing.name
            )));
        } else if has_manifest && entry.is_empty() {
            return Ok(None);
        } else if self.listing.entry.get("strict") == Some(&false.into()) {
            entry.insert("strict".to_owned(), false.into());
        }
        Ok(Some(json!(entry).to_string()))
    }
}

/// The name of the manifest in `folder`.
fn manifest_file(tree: &dyn Tree, folder: &Subdir) -> Result<Option<String>> {
    for file in NAMES.map(|name| folder.join(name)) {
        if matches!(tree.node(&file)?, Some(Node::File { .. } | Node::Link)) {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

/// The plugin whose manifest is in `folder`, under the manifest's name or else the folder's.
fn unlisted(search: &Search, folder: &Subdir) -> Result<Option<Offered>> {
    let Some(file) = manifest_file(&*search.tree, folder)? else { return Ok(None) };
    let (mut entry, place) = match read_object(&*search.tree, &file) {
        Ok(fields) => (fields.unwrap_or_default(), Ok(Place::Here(folder.clone()))),
        Err(why) => (Fields::new(), Err(why)),
    };
    entry.retain(|key, _| matches!(key.as_str(), "name" | "version" | "description"));
    let name = entry.get("name").and_then(Value::as_str).unwrap_or(search.folder_name(folder));
    Offered::of(Listing { name: name.to_owned(), place, entry }).map(Some)
}

/// The folders that have a plugin's manifest. This reads no file.
fn folders_with_manifest(search: &Search) -> Result<Vec<Subdir>> {
    let mut folders = BTreeSet::new();
    for file in search.plugin_manifests()? {
        // The longest name that fits, since `plugin.json` is the end of most of them.
        let ends_in =
            |name| format!("/{file}").strip_suffix(&format!("/{name}")).map(str::to_owned);
        folders.extend(NAMES.into_iter().filter_map(ends_in).min_by_key(String::len));
    }
    folders.iter().map(|folder| folder.parse()).collect()
}

fn all_unlisted(search: &Search) -> Result<Vec<Offered>> {
    search.tree.prefetch(search.plugin_manifests()?)?;
    let folders = folders_with_manifest(search)?;
    folders.iter().filter_map(|folder| unlisted(search, folder).transpose()).collect()
}

/// Where the plugin called `name` most likely is, going by the names of folders alone.
pub fn guess(search: &Search, name: &str) -> Result<Vec<Subdir>> {
    let mut folders = folders_with_manifest(search)?;
    folders.retain(|folder| search.folder_name(folder) == name);
    Ok(folders)
}

/// Every plugin of a source: those of its marketplace, or if it has none, the folders with a manifest.
pub fn offered(search: &Search) -> Result<Vec<Offered>> {
    match &search.marketplace()?.listings[..] {
        [] => {
            // A plugin's fixtures and its builds for other hosts have manifests too.
            let outer = folders_with_manifest(search)?;
            let is_inside_another = |folder: &Subdir| {
                let mut inner_paths =
                    outer.iter().filter_map(|outer| folder.as_path().strip_prefix(&outer.join("")));
                inner_paths.any(|path| for_contributors(path).is_some())
            };
            let mut all = all_unlisted(search)?;
            all.retain(|plugin| !matches!(&plugin.listing.place, Ok(Place::Here(its)) if is_inside_another(its)));
            Ok(all)
        }
        listings => listings.iter().cloned().map(Offered::of).collect(),
    }
}

/// The plugin that `name` means: a marketplace's entry, else a manifest's name, else a folder's.
/// With `subdir`, it is the plugin in that folder. `MARKETPLACE#NAME` is found in no other marketplace.
pub fn find(search: &Search, name: &str, subdir: Option<&Subdir>) -> Result<Offered> {
    let market = search.marketplace()?;
    let name = match name.split_once('#') {
        Some((wanted, name)) if market.name.as_ref().is_some_and(|own| own != wanted) => {
            return Err(Error::missing(format!("`{name}` is in another marketplace, `{wanted}`")));
        }
        Some((_, name)) => name,
        None => name,
    };
    let is_at =
        |it: &Listing, subdir: &Subdir| matches!(&it.place, Ok(Place::Here(its)) if its == subdir);
    let is_called = |it: &Listing| {
        it.name == name || SkillName::slug(&it.name).is_some_and(|key| key.as_str() == name)
    };
    let mut fitting =
        market.listings.iter().filter(|it| subdir.is_none_or(|subdir| is_at(it, subdir)));
    let named = fitting
        .clone()
        .find(|it| it.name == name)
        .or_else(|| fitting.clone().find(|it| is_called(it)));
    if let Some(listing) = named {
        return Offered::of(listing.clone());
    } else if let Some(subdir) = subdir {
        let found =
            fitting.next().cloned().map(Offered::of).transpose()?.or(unlisted(search, subdir)?);
        return found.ok_or_else(|| Error::missing(format!("there is no plugin in `{subdir}`")));
    }
    if let Some(listing) = market.renamed(name) {
        return Offered::of(listing.clone());
    }
    let others = all_unlisted(search)?;
    let is_in_folder = |it: &&Offered| matches!(&it.listing.place, Ok(Place::Here(its)) if search.folder_name(its) == name);
    if let Some(found) =
        others.iter().find(|it| is_called(&it.listing)).or(others.iter().find(is_in_folder))
    {
        return Ok(found.clone());
    }
    let all = offered(search)?;
    let hint = match nearest(name, all.iter().map(|it| it.key.as_str())) {
        _ if market.renames.get(name).is_some_and(Value::is_null) => {
            "its marketplace says that it was withdrawn".to_owned()
        }
        Some(key) => format!("did you mean `{key}`?"),
        None if all.is_empty() => {
            "it has no marketplace, and no folder with a plugin's manifest".to_owned()
        }
        None => format!("its plugins are {}", list(all.iter().map(|it| &it.key))),
    };
    Err(Error::missing(format!("there is no plugin `{name}`")).hint(hint))
}

/// The plugin's folder, where a marketplace says that it is `folder`. An archive may wrap that in one more.
pub fn folder_in(search: &Search, folder: Subdir) -> Result<Subdir> {
    match &search.tree.list(folder.as_path())?[..] {
        [] => Err(Error::missing(format!("there is nothing in `{folder}`"))),
        [(only, Node::Folder)]
            if manifest_file(&*search.tree, &folder.join(only).parse()?)?.is_some()
                && !only.starts_with('.') =>
        {
            folder.join(only).parse()
        }
        _ => Ok(folder),
    }
}

/// Adds the parts that a plugin's manifest names, and that lie not in its folder but at that path from
/// the source's root. Collections do this to share one agent among many plugins.
pub fn borrow_parts(tree: &dyn Tree, folder: &Subdir, outline: &mut Outline) -> Result<()> {
    if folder.is_root() || tree.node(&folder.join(SKILL_FILE))?.is_some() {
        return Ok(());
    }
    let Some(file) = manifest_file(tree, folder)? else { return Ok(()) };
    let manifest = Value::from(read_object(tree, &file)?.unwrap_or_default());
    let extensions = manifest["extensions"].as_object().into_iter().flat_map(Fields::values);
    for fields in extensions.chain([&manifest]) {
        for path in ["skills", "agents", "commands"].iter().flat_map(|key| strings(&fields[key])) {
            let path = inside(path).map_err(|why| why.context(format!("`{file}`")))?;
            // A usual place that the plugin lacks is no wish for the whole source's.
            if path.parts().count() > 1 && tree.node(&folder.join(path.as_path()))?.is_none() {
                let agent = format!("{}.agent.md", path.as_path().trim_end_matches(".md"));
                outline.borrow(tree, path.as_path(), &[path.as_path(), &agent])?;
            }
        }
    }
    Ok(())
}
