//! vercel's `skills-lock.json`, which autoskills writes too, and the user-level `.skill-lock.json`
//! that it shares with gh.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::{Reader, unknown_version};
use crate::import::{Copier, Fingerprint, Origin, Place, Tool, Wanted};
use crate::model::{Error, GitUrl, Location, Result, Subdir};
use crate::skill::SKILL_FILE;

const AUTOSKILLS: &str = "autoskills-registry";

#[derive(Deserialize)]
struct Lock {
    #[serde(default)]
    version: u32,
    /// Each is parsed on its own, since other programs and people write here too.
    skills: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct Locked {
    source: String,
    #[serde(default)]
    source_type: String,
    source_url: Option<String>,
    source_base_url: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    pinned_ref: Option<String>,
    skill_path: Option<String>,
    computed_hash: Option<String>,
    skill_folder_hash: Option<String>,
    version: Option<String>,
}

pub fn read(reader: &mut Reader, file: &str) -> Result<()> {
    let Some(lock) = reader.json::<Lock>(file)? else { return Ok(()) };
    let newest_format = if file.starts_with('.') { 3 } else { 1 };
    if lock.version > newest_format {
        return Err(unknown_version(file, lock.version));
    }
    for (name, entry) in lock.skills {
        if entry["subagents"].as_array().is_some_and(|all| all.iter().any(|it| it != "")) {
            reader.claims.leave(format!("`{file}`: the subagents that `{name}` is installed for"));
        }
        let origin = match Locked::deserialize(&entry) {
            Ok(locked) => locked.origin(reader),
            Err(why) => Err(Error::new(format!("its entry in {file} cannot be read: {why}"))),
        };
        reader.claims.claim(&folder_name(&name), Tool::Vercel, origin);
    }
    Ok(())
}

/// The lock has a skill's own name, and its folder has a tidied one.
fn folder_name(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c));
    match words.filter(|word| !word.is_empty()).join("-").trim_matches(['.', '-']) {
        "" => "unnamed-skill".to_owned(),
        tidied => tidied.to_owned(),
    }
}

impl Locked {
    fn origin(&self, reader: &Reader) -> Result<Origin> {
        let mut addresses = [&self.source_base_url, &self.source_url].into_iter().flatten();
        let address = addresses.find(|url| !url.is_empty()).unwrap_or(&self.source);
        let is_url = address.contains(':');
        let mut wanted =
            Wanted::reference(self.pinned_ref.as_deref().or(self.reference.as_deref()));
        let mut place = self.place();
        let location = match &*self.source_type {
            "github" | "gitlab" | "git" if is_url => Location::Git(address.parse()?),
            "github" | AUTOSKILLS => {
                let mut parts = address.trim_start_matches("github.com/").splitn(3, '/');
                let slug = parts.by_ref().take(2).join("/");
                if let (Some(folder), Place::Within(_)) = (parts.next(), &place) {
                    place = Place::Within(folder.parse()?);
                }
                Location::Git(GitUrl::github(&slug)?)
            }
            "local" => reader.local(&self.source)?,
            "node_modules" => {
                if let Some(version) =
                    self.version.clone().or_else(|| self.installed_version(reader))
                {
                    wanted = Wanted::Range(version.parse()?);
                }
                Location::Npm(self.source.parse()?)
            }
            "well-known" => Location::Url(site(address).parse()?),
            _ if is_url && address.ends_with(".git") => Location::Git(address.parse()?),
            // These are `mintlify`, `huggingface` and the like, which each download one file.
            _ if is_url => Location::Url(address.parse()?),
            _ => {
                return Err(Error::new(format!(
                    "the lock does not say which host `{address}` is on"
                )));
            }
        };
        let copier = match (&location, &*self.source_type) {
            (Location::Url(_), _) => {
                place = Place::Within(Subdir::default());
                Copier::Whole
            }
            (_, AUTOSKILLS) => Copier::Autoskills,
            _ => Copier::Vercel,
        };
        Ok(Origin {
            fingerprint: self.fingerprint(),
            copier,
            ..Origin::new(location, wanted, place)
        })
    }

    /// `skillPath` names the SKILL.md. Without one that makes sense, the skill's name has to do.
    fn place(&self) -> Place {
        let folder = self.skill_path.as_deref().filter(|path| !path.is_empty()).map(|path| {
            let (folder, file) = path.rsplit_once(['/', '\\']).unwrap_or(("", path));
            if file.eq_ignore_ascii_case(SKILL_FILE) { folder } else { path }
        });
        Place::of(folder).unwrap_or(Place::Within(Subdir::default()))
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        let hash = self.computed_hash.as_ref().or(self.skill_folder_hash.as_ref())?;
        match hash.parse() {
            Ok(tree) => Some(Fingerprint::Tree(tree)),
            Err(_) if self.source_type == AUTOSKILLS => {
                Fingerprint::digest(hash).map(Fingerprint::Autoskills)
            }
            Err(_) => Fingerprint::digest(hash).map(Fingerprint::Vercel),
        }
    }

    /// Older entries for an npm package have no version.
    fn installed_version(&self, reader: &Reader) -> Option<String> {
        let package: Value =
            reader.json(&format!("node_modules/{}/package.json", self.source)).ok()??;
        package["version"].as_str().map(str::to_owned)
    }
}

/// The site whose index lists a skill, from any of the ways in which the tool has recorded it.
fn site(address: &str) -> String {
    if address.contains("://") {
        // This may be the address of the skill's SKILL.md, which would leave its other files behind.
        return address.split("/.well-known/").next().unwrap_or(address).to_owned();
    }
    match address.trim_start_matches("wellknown/").split_once('/') {
        Some((name, ending)) if !name.contains(['.', ':']) => format!("https://{name}.{ending}"),
        _ => format!("https://{}", address.trim_start_matches("wellknown/")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_recording_a_site_leads_to_its_index() {
        for (recorded, expected) in [
            ("docs.example.com", "https://docs.example.com"),
            ("example/com", "https://example.com"),
            ("wellknown/docs.example.com", "https://docs.example.com"),
            ("https://example.com/docs", "https://example.com/docs"),
            ("https://example.com/docs/.well-known/skills/a/SKILL.md", "https://example.com/docs"),
        ] {
            assert_eq!(site(recorded), expected);
        }
    }
}
