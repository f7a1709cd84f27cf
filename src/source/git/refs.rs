//! The branches and tags that a remote advertises.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Error, ObjectId, RefName, Release, Result, Scheme, Selector, list, nearest, parse_version,
};

#[derive(Debug, Default)]
pub struct Refs {
    head: Option<ObjectId>,
    branches: BTreeMap<RefName, ObjectId>,
    /// An annotated tag is peeled to its commit.
    tags: BTreeMap<RefName, ObjectId>,
}

impl Refs {
    /// Reads the output of `git ls-remote`.
    pub fn parse(listing: &str) -> Result<Self> {
        let mut refs = Self::default();
        for (id, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            // A tag's peeled line comes after its own, and replaces it.
            refs.insert(name.trim_end_matches("^{}"), id)?;
        }
        refs.checked()
    }

    /// Takes in one ref by its full name, unless it is of no use here.
    pub fn insert(&mut self, name: &str, id: &str) -> Result<()> {
        let id = id.parse().map_err(|_| Error::new("it is not a git repository with SHA-1 ids"))?;
        let short = |prefix| name.strip_prefix(prefix)?.parse().ok();
        if name == "HEAD" {
            self.head = Some(id);
        } else if let Some(branch) = short("refs/heads/") {
            self.branches.insert(branch, id);
        } else if let Some(tag) = short("refs/tags/") {
            self.tags.insert(tag, id);
        }
        Ok(())
    }

    /// Git takes any page, such as a proxy's, for an empty list. That must not read as "gone".
    pub fn checked(self) -> Result<Self> {
        if self.head.is_none() && self.branches.is_empty() && self.tags.is_empty() {
            return Err(Error::new("the repository is empty, or something else answered for it")
                .hint("if it has commits, look for a proxy or a sign-in page in the way"));
        }
        Ok(self)
    }

    pub fn head(&self) -> Result<ObjectId> {
        self.head.ok_or_else(|| match self.branches.is_empty() {
            true => Error::missing("the repository has no branch"),
            false => Error::missing("the repository has no default branch")
                .hint(format!("name one with `branch`: {}", list(self.branches.keys()))),
        })
    }

    pub fn branch(&self, name: &RefName) -> Result<ObjectId> {
        find(name, ("branch", &self.branches), ("tag", &self.tags))
    }

    pub fn tag(&self, name: &RefName) -> Result<ObjectId> {
        find(name, ("tag", &self.tags), ("branch", &self.branches))
    }

    /// Each commit that some ref names, once.
    pub fn commits(&self) -> Vec<ObjectId> {
        let all = self.branches.values().chain(self.tags.values()).copied().chain(self.head);
        BTreeSet::from_iter(all).into_iter().collect()
    }

    pub fn selectors(&self) -> Vec<Selector> {
        let branches = self.branches.keys().cloned().map(Selector::Branch);
        branches.chain(self.tags.keys().cloned().map(Selector::Tag)).collect()
    }

    /// The version tags of the skill that has one of `names`, or with no names, the repository's.
    /// The newest comes first.
    pub fn version_tags(&self, names: &[&str]) -> Vec<Release> {
        let scheme = if names.is_empty() { Scheme::RepositoryTags } else { Scheme::SkillTags };
        let release = |(tag, commit): (&RefName, &ObjectId)| {
            let label = version_in(tag.as_str(), names)?;
            let release = Release {
                version: Some(label.to_owned()),
                versions: Some(scheme),
                tag: Some(tag.clone()),
                ..super::at_commit(*commit)
            };
            Some((parse_version(label)?, release))
        };
        let mut tags = Vec::from_iter(self.tags.iter().filter_map(release));
        // Of `v1.0` and `v1.0.0`, the fuller one is less likely to be moved.
        tags.sort_by(|a, b| (&b.0, &b.1.version).cmp(&(&a.0, &a.1.version)));
        tags.dedup_by(|a, b| a.0 == b.0);
        tags.into_iter().map(|(_, release)| release).collect()
    }
}

/// The version that a tag carries. One without a dot, like `v1` or `2024`, is a name instead.
pub fn version_in<'a>(tag: &'a str, names: &[&str]) -> Option<&'a str> {
    let own = |name: &&str| {
        let rest = tag.strip_prefix(name)?;
        ["--v", "-v", "/v", "@v", "@"].iter().find_map(|joint| rest.strip_prefix(joint))
    };
    let label = match names {
        [] => tag.strip_prefix('v').unwrap_or(tag),
        _ => names.iter().find_map(own)?,
    };
    let core = label.split(['-', '+']).next().unwrap_or(label);
    (core.contains('.') && core.starts_with(|c: char| c.is_ascii_digit())).then_some(label)
}

type Kind<'a> = (&'a str, &'a BTreeMap<RefName, ObjectId>);

fn find(name: &RefName, (kind, refs): Kind, (other_kind, others): Kind) -> Result<ObjectId> {
    refs.get(name).copied().ok_or_else(|| {
        let hint = if others.contains_key(name) {
            format!("it is a {other_kind}, so use `{other_kind}`")
        } else if refs.is_empty() {
            "the repository has none".to_owned()
        } else {
            let near = nearest(name.as_str(), refs.keys().map(RefName::as_str));
            let near = near.map_or(String::new(), |near| format!("did you mean `{near}`? "));
            format!("{near}it has {}", list(refs.keys()))
        };
        Error::missing(format!("there is no {kind} `{name}`")).hint(hint)
    })
}
