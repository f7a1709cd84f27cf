//! `[policy]`: what may be fetched and installed. It comes in layers, and each can only tighten it.

use std::path::Path;
use std::time::Duration;

use super::pattern::{Pattern, is_unambiguous, policy_name};
use crate::manifest::{Manifest, RawPolicy, Unmanaged};
use crate::model::{CapabilityKind, Digest, Error, Location, Result};
use crate::project::syntax;
use crate::sys::text::{self, Text};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    layers: Vec<Layer>,
}

/// One `[policy]` table.
#[derive(Clone, Debug)]
struct Layer {
    author: Author,
    allow: Option<Vec<Pattern>>,
    denied_locations: Vec<Pattern>,
    denied_hashes: Vec<Digest>,
    denied_capabilities: Vec<CapabilityKind>,
    denies_unmanaged: bool,
    min_age: Option<Duration>,
}

#[derive(Clone, Debug)]
enum Author {
    Project,
    /// A baseline need not list its own repository to hand out the skills that it keeps there.
    Baseline {
        name: String,
        home: Location,
    },
    /// `--policy` or `SKILLPM_POLICY`.
    File(String),
}

impl Layer {
    /// How a message names one of its keys.
    fn key(&self, key: &str) -> String {
        match &self.author {
            Author::Project => format!("`policy.{key}`"),
            Author::Baseline { name, .. } => format!("`policy.{key}` of the baseline `{name}`"),
            Author::File(path) => format!("`policy.{key}` in `{path}`"),
        }
    }

    fn lists(&self, location: &Location) -> bool {
        self.allow.iter().flatten().any(|pattern| pattern.lists(location))
    }

    /// A local path is never fetched, so `allow` always admits it.
    fn allows(&self, location: &Location) -> bool {
        let is_home = matches!(&self.author, Author::Baseline { home, .. } if home == location);
        self.allow.is_none() || location.is_path() || is_home || self.lists(location)
    }
}

impl Policy {
    pub(super) fn check(raw: &RawPolicy) -> Result<Self> {
        let allow = raw.allow.as_ref().map(|all| all.iter().map(|it| Pattern::new(it)).collect());
        let min_age = raw.min_age.as_deref().map(parse_age).transpose()?;
        let mut layer = Layer {
            author: Author::Project,
            allow: Option::<Result<_>>::transpose(allow)?,
            denied_locations: Vec::new(),
            denied_hashes: Vec::new(),
            denied_capabilities: raw.deny_capabilities.iter().map(|it| it.kind()).collect(),
            denies_unmanaged: raw.unmanaged == Some(Unmanaged::Deny),
            min_age: min_age.filter(|age| !age.is_zero()),
        };
        for text in &raw.deny {
            if text.to_lowercase().starts_with("sha256:") {
                layer.denied_hashes.push(text.to_lowercase().parse()?);
            } else {
                layer.denied_locations.push(Pattern::denying(text)?);
            }
        }
        Ok(Self { layers: vec![layer] })
    }

    /// The layer in a file, which is a manifest with a `[policy]`, or holds that table's keys alone.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let read = || {
            let text = text::read(path)?.ok_or_else(|| Error::new("there is no such file"))?;
            Self::check(&rules_in(&name, text)?)
        };
        let mut policy =
            read().map_err(|error| error.context(format!("could not read the policy `{name}`")))?;
        for layer in &mut policy.layers {
            layer.author = Author::File(name.clone());
        }
        Ok(policy)
    }

    pub fn tighten(&mut self, other: &Self) {
        self.layers.extend(other.layers.iter().cloned());
    }

    /// Adds the layers of the baseline `name`, which is at `home`.
    pub(super) fn inherit(&mut self, other: Self, name: &str, home: &Location) {
        for mut layer in other.layers {
            if matches!(layer.author, Author::Project) {
                layer.author = Author::Baseline { name: name.to_owned(), home: home.clone() };
            }
            self.layers.push(layer);
        }
    }

    /// What a baseline is fetched under. No baseline judges itself, and none has to come of age,
    /// since a ban should not wait.
    pub fn for_baselines(&self) -> Self {
        let own = self.layers.iter().filter(|it| !matches!(it.author, Author::Baseline { .. }));
        Self { layers: own.map(|layer| Layer { min_age: None, ..layer.clone() }).collect() }
    }

    pub fn min_age(&self) -> Option<Duration> {
        self.layers.iter().filter_map(|layer| layer.min_age).max()
    }

    /// Whether an `allow` lists `location`, so that a skill may require it. A policy file's does not
    /// count, since it would then permit something that is refused without it.
    pub fn lists(&self, location: &Location) -> bool {
        self.layers.iter().any(|it| !matches!(it.author, Author::File(_)) && it.lists(location))
    }

    pub fn admit(&self, location: &Location) -> Result<()> {
        if let Some(why) = self.denial_of(location) {
            return Err(Error::new(why).hint("take what comes from there out of the project"));
        }
        let Some(layer) = self.layers.iter().find(|layer| !layer.allows(location)) else {
            return Ok(());
        };
        let name = policy_name(location);
        let hint = match layer.author {
            _ if !is_unambiguous(location) => PLAINLY.to_owned(),
            Author::Project => format!("if you trust it, add \"{name}\" to that list"),
            _ => format!("only its owner can add \"{name}\" to that list"),
        };
        Err(Error::new(format!("{} does not admit {location}", layer.key("allow"))).hint(hint))
    }

    /// Why `deny` rules a location out, if it does.
    pub fn denial_of(&self, location: &Location) -> Option<String> {
        self.layers.iter().find_map(|layer| {
            let pattern = layer.denied_locations.iter().find(|it| it.may_cover(location))?;
            let why = if is_unambiguous(location) { &pattern.text } else { PLAINLY };
            Some(format!("{} rules out {location} ({why})", layer.key("deny")))
        })
    }

    /// The key that rules out files with this hash, if any does.
    pub fn key_against_hash(&self, hash: Digest) -> Option<String> {
        Some(self.layers.iter().find(|it| it.denied_hashes.contains(&hash))?.key("deny"))
    }

    pub fn key_against_capability(&self, kind: CapabilityKind) -> Option<String> {
        let layer = self.layers.iter().find(|it| it.denied_capabilities.contains(&kind))?;
        Some(layer.key("deny-capabilities"))
    }

    pub fn key_against_unmanaged(&self) -> Option<String> {
        Some(self.layers.iter().find(|layer| layer.denies_unmanaged)?.key("unmanaged"))
    }

    pub fn denies_hashes(&self) -> bool {
        self.layers.iter().any(|layer| !layer.denied_hashes.is_empty())
    }

    pub fn denies_capabilities(&self) -> bool {
        self.layers.iter().any(|layer| !layer.denied_capabilities.is_empty())
    }
}

const PLAINLY: &str = "git may read that address as another; spell it plainly";

/// A file with no rule in it is most likely the wrong file, or a download that failed.
fn rules_in(name: &str, text: Text) -> Result<RawPolicy> {
    let table: toml::Table = syntax::parse(name, &text.content)?;
    let rules = if table.contains_key("policy") {
        let keys = Manifest::parse(text)?.keys;
        if !keys.project.extends.is_empty() {
            return Err(Error::new("its `extends` would not be followed")
                .hint("give a file that holds the whole policy"));
        }
        keys.policy
    } else {
        syntax::parse(name, &text.content)?
    };
    if rules == RawPolicy::default() {
        return Err(Error::new("it holds no rule").hint("write the rules under `[policy]`"));
    }
    Ok(rules)
}

/// Reads `12h` or `3d`. Months and years have no fixed length, and a unit is one letter.
fn parse_age(text: &str) -> Result<Duration> {
    let span = if text == "0" { "0s" } else { text };
    if span.matches(char::is_alphabetic).count() == 1
        && let Ok(span) = span.parse::<jiff::Span>()
        && let Ok(age) = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())
        && let Ok(age) = age.try_into()
    {
        return Ok(age);
    }
    Err(Error::new(format!("`min-age = \"{text}\"` is not an age"))
        .hint("write a number and one of s, m, h, d or w, like \"3d\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(pattern: &str, git: &str) -> bool {
        let raw = RawPolicy { allow: Some(vec![pattern.to_owned()]), ..RawPolicy::default() };
        Policy::check(&raw).unwrap().admit(&Location::Git(git.parse().unwrap())).is_ok()
    }

    #[test]
    fn one_pattern_covers_every_way_to_reach_a_repository() {
        for url in
            ["https://GitHub.com/org/r", "git@github.com:org/r.git", "ssh://git@github.com/org/r"]
        {
            assert!(admits("github.com/org/*", url), "{url}");
        }
    }

    #[test]
    fn no_address_can_pose_as_an_allowed_one() {
        let posers = [
            "https://evil.test/github.com/org/r",
            "https://github.com@evil.test/org/r",
            "https://github.com.evil.test/org/r",
            "https://github.com/org/../evil/r",
            "https://github.com/org/%2e%2e%2fevil/r",
            "git@github.com:org/../evil/r",
            "https://github.com/org-evil/r",
            "github.com/org/r",
            "file://github.com/org/r",
            "ssh://evil.test%2f@github.com/org/r",
            "ssh://[evil.test]@github.com/org/r",
            "[evil.test]@github.com:org/r",
            "ssh://git@github.com/org/r#/../../evil/r",
            "ssh://git@github.com/evil/../org/r",
        ];
        for url in posers {
            assert!(!admits("github.com/org/*", url), "{url}");
        }
        assert!(!admits("github.com", "ssh://github.com#@evil.test/r"));
        assert!(!admits("*.corp.test/*", "https://evil.test/a.corp.test/r"));
    }

    #[test]
    fn no_spelling_gets_round_a_denial() {
        let denies = |pattern: &str, location: Location| {
            let raw = RawPolicy { deny: vec![pattern.to_owned()], ..RawPolicy::default() };
            Policy::check(&raw).unwrap().admit(&location).is_err()
        };
        let spellings = [
            "https://GitHub.com/Bad/r.git/",
            "git@github.com:bad/r.git",
            "ssh://git@github.com:22/bad/r",
            "https://www.github.com/bad/r",
            "https://github.com./bad/r",
            "https://github.com//bad/./r",
            "https://github.com/b%61d/r",
            "git@github.com:good/../bad/r",
        ];
        for pattern in ["github.com/bad/*", "github.com/bad/", "https://github.com/bad/r.git"] {
            for url in spellings {
                assert!(denies(pattern, Location::Git(url.parse().unwrap())), "{pattern} {url}");
            }
            let archive = "https://github.com/bad/r/archive/main.zip".parse().unwrap();
            assert!(denies(pattern, Location::Url(archive)));
            assert!(!denies(pattern, Location::Git("https://github.com/badge/r".parse().unwrap())));
            assert!(!denies(pattern, Location::Path("github.com/bad/r".parse().unwrap())));
        }
        assert!(denies("pypi:Bad_Thing", Location::Pypi("bad.thing".parse().unwrap())));
        assert!(denies("npm:@bad/*", Location::Npm("@bad/thing".parse().unwrap())));
        assert!(denies("path:*", Location::Path("ours".parse().unwrap())));
    }
}
