//! Reading a package tree's file: npm's `package-lock.json`, or a `requirements.txt` with hashes.
//!
//! A file may come from a branch that nobody has reviewed. So whatever could make a client install
//! something that is not listed here, such as a path or an option, is an error.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{
    Ecosystem, Error, PackageName, PackageRequest, Result, WebUrl, is_same_version, pattern,
};
use crate::sys::text;

/// The first line of a tree that pip resolved, and that other platforms need other packages for.
pub const FOR_ONE_PLATFORM: &str = "# Resolved by pip, for one platform.\n";

/// One package in a tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub name: PackageName,
    pub version: String,
    /// As its ecosystem spells them. A Python package has one for each of its files.
    pub hashes: BTreeSet<String>,
    /// Where it is, if a package depends on it by its address.
    pub url: Option<WebUrl>,
    pub has_install_script: bool,
}

impl Member {
    pub fn request(&self, ecosystem: Ecosystem) -> PackageRequest {
        PackageRequest { ecosystem, name: self.name.clone(), extras: String::new(), range: None }
    }

    /// Whether it is one of `packages`, and not only something that those depend on.
    pub fn is_among(&self, packages: &BTreeSet<PackageRequest>) -> bool {
        packages.iter().any(|package| package.is_named(self.name.as_str()))
    }
}

/// The text as its digest is taken, so that neither a checkout nor a formatter changes that.
pub fn in_one_layout(ecosystem: Ecosystem, text: &str) -> String {
    match (ecosystem, serde_json::from_str::<Value>(text)) {
        (Ecosystem::Npm, Ok(value)) => format!("{value:#}\n"),
        _ => text::with_lf(text).into_owned(),
    }
}

/// The members of a tree that was resolved for `packages`.
pub fn read(
    ecosystem: Ecosystem,
    text: &str,
    packages: &BTreeSet<PackageRequest>,
) -> Result<Vec<Member>> {
    let members = match ecosystem {
        Ecosystem::Npm => of_package_lock(text)?,
        Ecosystem::Pypi => of_requirements(text)?,
    };
    for package in packages {
        let is_it = |member: &Member| {
            package.is_named(member.name.as_str())
                && package
                    .exact_version()
                    .is_none_or(|exact| is_same_version(exact, &member.version))
        };
        if !members.iter().any(is_it) {
            return Err(Error::new(format!("the package tree does not hold `{package}`")));
        }
    }
    Ok(members.into_iter().collect())
}

fn of_package_lock(text: &str) -> Result<BTreeSet<Member>> {
    #[derive(Deserialize)]
    struct PackageLock {
        packages: BTreeMap<String, Node>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Node {
        name: Option<String>,
        version: String,
        integrity: String,
        resolved: Option<String>,
        in_bundle: bool,
        has_install_script: bool,
    }
    let lock: PackageLock = serde_json::from_str(text)
        .map_err(|why| Error::new(format!("the package tree is no `package-lock.json`: {why}")))?;
    let mut members = BTreeSet::new();
    for (path, node) in lock.packages.into_iter().filter(|(path, _)| !path.is_empty()) {
        let unfit = |why: &str| Error::new(format!("`{path}` cannot be locked: {why}"));
        let folders = path.strip_prefix("node_modules/").ok_or_else(|| unfit("it is a folder"))?;
        let folders: Vec<PackageName> =
            folders.split("/node_modules/").map(str::parse).collect::<Result<_>>()?;
        let is_download = |address: &String| address.starts_with("http");
        if !node.resolved.iter().all(is_download) {
            return Err(unfit("it comes from git or from a folder"));
        }
        // A bundled package lies in the tarball of another, whose hash covers it.
        if node.integrity.is_empty() && !(node.in_bundle && folders.len() > 1) {
            return Err(unfit("the registry gives no hash for it"));
        }
        semver::Version::parse(&node.version).map_err(|_| unfit("it has no version"))?;
        let name = node.name.as_deref().or(folders.last().map(PackageName::as_str));
        members.insert(Member {
            name: name.unwrap_or_default().parse()?,
            version: node.version,
            hashes: node.integrity.split_whitespace().map(str::to_owned).collect(),
            url: node.resolved.as_deref().map(str::parse).transpose()?,
            has_install_script: node.has_install_script,
        });
    }
    Ok(members)
}

fn of_requirements(text: &str) -> Result<BTreeSet<Member>> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^([A-Za-z0-9._-]+)==([A-Za-z0-9.!+]+)",
            r"(?: ; (?:[A-Za-z_ ()<>=!~]|'[A-Za-z0-9 ._*-]*')+?)?((?: +--hash=sha[0-9]+:[0-9a-f]+)+)$"
        ))
    });
    // Python takes more than `\n` for the end of a comment.
    let is_comment = |line: &str| {
        line.starts_with("# ") && line.chars().all(|c| c == ' ' || c.is_ascii_graphic())
    };
    let mut members = BTreeSet::new();
    let lines = text.split('\n').filter(|line| !is_comment(line) || line.ends_with('\\'));
    let lines = Vec::from_iter(lines).join("\n").replace("\\\n", "");
    for line in lines.split('\n').filter(|line| !line.is_empty()) {
        let found = LINE.captures(line).ok_or_else(|| {
            let start = line.split(" --hash").next().unwrap_or(line).trim();
            Error::new(format!("`{start}` cannot be locked: it is no version with a hash"))
        })?;
        members.insert(Member {
            name: found[1].parse()?,
            version: found[2].to_owned(),
            hashes: found[3].split_whitespace().map(|hash| hash.replace("--hash=", "")).collect(),
            url: None,
            has_install_script: false,
        });
    }
    Ok(members)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_can_name_nothing_but_packages_with_hashes() {
        let count = |ecosystem, text: &str| read(ecosystem, text, &[].into()).map(|all| all.len());
        let good = "# A note.\na==1.0 ; os_name == 'nt' \\\n    --hash=sha256:ab \\\n    --hash=sha256:cd\n";
        assert_eq!(count(Ecosystem::Pypi, good).unwrap(), 1);
        let bad = [
            "a==1.0",
            "--index-url http://x",
            "a @ http://x --hash=sha256:ab",
            "a==1 ; x --no-binary a --hash=sha256:ab",
            "# A note.\x0c-r other.txt",
        ];
        for text in bad {
            assert!(count(Ecosystem::Pypi, text).is_err(), "{text}");
        }

        let with = |path: &str, more: &str| {
            count(
                Ecosystem::Npm,
                &format!(r#"{{"packages":{{"{path}":{{"version":"1.0.0"{more}}}}}}}"#),
            )
        };
        assert_eq!(with("node_modules/@a/b", r#","integrity":"sha512-x""#).unwrap(), 1);
        assert_eq!(with("node_modules/a/node_modules/b", r#","inBundle":true"#).unwrap(), 1);
        assert!(with("node_modules/a", "").is_err());
        assert!(with("node_modules/../a", r#","integrity":"x""#).is_err());
        assert!(with("node_modules/a", r#","integrity":"x","resolved":"file:../a""#).is_err());
    }
}
