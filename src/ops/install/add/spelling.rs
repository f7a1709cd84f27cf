//! What people paste after `add`, taken apart as far as it can be without asking a server.

use std::path::Path;

use crate::model::{
    ARCHIVE_ENDINGS, Ecosystem, Error, GitUrl, Location, PackageRequest, Range, Result, SkillName,
    Subdir,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A source that the manifest names, or else a skill of the default one.
    Name(SkillName),
    /// A path as it was typed, from the working directory.
    Local(String),
    At(Location),
    /// An address that is a git repository if git can read it, and otherwise a download.
    Unclear(Location, Location),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelling {
    pub origin: Origin,
    pub subdir: Option<Subdir>,
    pub range: Option<Range>,
    /// After `#`: a ref or a range.
    pub reference: Option<String>,
    /// After `@`: a range, a skill or a ref.
    pub suffix: Option<String>,
    /// From a browser's URL: a ref and then a path, with no telling where one ends.
    pub ref_and_path: Option<String>,
    pub skill: Option<String>,
}

const FORGES: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];
/// What stands between a repository and a ref in the URLs of GitHub, GitLab, Gitea and Bitbucket.
const BROWSING: [&str; 8] = [
    "/-/tree/",
    "/-/blob/",
    "/tree/",
    "/blob/",
    "/src/branch/",
    "/src/tag/",
    "/src/commit/",
    "/src/",
];

fn split(text: &str, mark: char) -> (&str, Option<String>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after.to_owned())))
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Spelling {
    fn of(origin: Origin) -> Self {
        Self {
            origin,
            subdir: None,
            range: None,
            reference: None,
            suffix: None,
            ref_and_path: None,
            skill: None,
        }
    }

    /// `exists` says whether a relative path is a skill on this machine.
    pub fn parse(text: &str, exists: impl Fn(&Path) -> bool) -> Result<Self> {
        let text = text.trim();
        let is_path = text.starts_with(['.', '/', '~', '\\']) || Path::new(text).is_absolute();
        match text.split_once(':') {
            _ if is_path => Ok(Self::of(Origin::Local(text.to_owned()))),
            Some(("path", path)) => Ok(Self::of(Origin::Local(path.to_owned()))),
            Some((kind @ ("npm" | "pypi" | "crate" | "r"), rest)) => Self::package(kind, rest),
            Some(("github", rest)) => Self::github(rest),
            Some(("gitlab", rest)) => Self::git(&format!("https://gitlab.com/{rest}")),
            Some(("git", rest)) if !rest.starts_with("//") => Self::git(rest),
            Some(("git+https" | "git+http" | "git+ssh" | "git+file", _)) => Self::git(&text[4..]),
            Some(("https" | "http", _)) => Self::web(text),
            Some(("file", _)) => Self::file(text),
            Some((start, _)) if !start.contains(['/', '#']) => Self::git(text),
            _ if text.contains(['/', '\\', '.']) && exists(Path::new(text)) => {
                Ok(Self::of(Origin::Local(text.to_owned())))
            }
            _ => match text.split_once('/') {
                Some((host, _)) if host.contains('.') => Self::web(&format!("https://{text}")),
                Some(_) => Self::github(text),
                None => Self::name(text),
            },
        }
    }

    pub fn name(text: &str) -> Result<Self> {
        let (name, range) = split(text, '@');
        let name = name.parse().map_err(|error: Error| {
            error.hint("give a catalog name, `owner/repo`, a URL, or a path that starts with `./`")
        })?;
        let range =
            range.filter(|range| range != "latest").map(|range| range.parse()).transpose()?;
        Ok(Self { range, ..Self::of(Origin::Name(name)) })
    }

    fn package(kind: &str, text: &str) -> Result<Self> {
        let (text, skill) = split(text, '#');
        let ecosystem = if kind == "pypi" { Ecosystem::Pypi } else { Ecosystem::Npm };
        let PackageRequest { name, range, .. } = PackageRequest::parse(ecosystem, text)?;
        let location = match kind {
            "npm" => Location::Npm(name),
            "pypi" => Location::Pypi(name),
            "crate" => Location::Crate(name),
            _ => Location::R(name),
        };
        Ok(Self { range, skill, ..Self::of(Origin::At(location)) })
    }

    /// `owner/repo[/sub/dir][#ref][@x]`.
    fn github(text: &str) -> Result<Self> {
        let (text, suffix) = split(text, '@');
        let (text, reference) = split(text, '#');
        let mut parts = text.splitn(3, '/');
        let slug = Vec::from_iter(parts.by_ref().take(2)).join("/");
        let url = GitUrl::github(&slug)
            .map_err(|_| Error::new(format!("`{slug}` is not `owner/repo`")))?;
        let subdir = parts.next().map(folder).transpose()?.filter(|subdir| !subdir.is_root());
        Ok(Self { subdir, reference, suffix, ..Self::of(Origin::At(Location::Git(url))) })
    }

    /// `URL[//sub/dir][#ref][@x]`.
    fn git(text: &str) -> Result<Self> {
        // The user's `@` comes before the path starts.
        let path_start = match text.split_once("://") {
            Some((scheme, rest)) => {
                scheme.len() + 3 + rest.find('/').map_or(rest.len(), |at| at + 1)
            }
            None => text.find(':').map_or(0, |at| at + 1),
        };
        let (host, path) = text.split_at(path_start);
        let (path, suffix) = split(path, '@');
        let (path, reference) = split(path, '#');
        let (path, subdir) =
            path.split_once("//").map_or((path, None), |(path, subdir)| (path, Some(subdir)));
        let origin =
            Origin::At(Location::Git(format!("{host}{}", path.trim_end_matches('/')).parse()?));
        Ok(Self { subdir: subdir.map(folder).transpose()?, reference, suffix, ..Self::of(origin) })
    }

    fn file(text: &str) -> Result<Self> {
        let path = url::Url::parse(text).ok().and_then(|url| url.to_file_path().ok());
        match path.filter(|path| {
            path.exists() && !is_bare_repository(path) && !path.join(".git").exists()
        }) {
            Some(path) => Ok(Self::of(Origin::Local(path.to_string_lossy().into_owned()))),
            None => Self::git(text),
        }
    }

    fn web(text: &str) -> Result<Self> {
        let download = Location::Url(text.split('#').next().unwrap_or(text).parse()?);
        let (address, fragment) = split(text, '#');
        let (address, query) = split(address, '?');
        let (scheme, rest) = address.split_once("://").unwrap_or(("https", address));
        let (authority, path) = rest.trim_end_matches('/').split_once('/').unwrap_or((rest, ""));
        let host = authority.rsplit('@').next().unwrap_or(authority).trim_start_matches("www.");
        let (is_forge, path) = (FORGES.contains(&host), format!("/{path}"));
        let base = format!(
            "{scheme}://{}",
            if is_forge { authority.replacen("www.", "", 1) } else { authority.to_owned() }
        );

        // A repository's path has two parts, or with GitLab's groups, more.
        let after_repository = path.match_indices('/').nth(2).map_or(path.len(), |(at, _)| at);
        let marks = BROWSING.iter().filter(|mark| **mark != "/src/" || host == "bitbucket.org");
        let browsed = marks.filter_map(|mark| match mark.starts_with("/-/") {
            true => path.split_once(mark),
            false => {
                Some((&path[..after_repository], path[after_repository..].strip_prefix(mark)?))
            }
        });
        if let Some((repository, tail)) = browsed.into_iter().next() {
            return Ok(Self {
                ref_and_path: Some(decoded(tail)),
                ..Self::git(&format!("{base}{repository}"))?
            });
        }
        if path == "/"
            || path.contains("/.well-known/")
            || [".md", ".json"].iter().chain(&ARCHIVE_ENDINGS).any(|end| path.ends_with(end))
                && after_repository < path.len() + usize::from(!is_forge)
        {
            return Ok(Self::of(Origin::At(download)));
        }
        let fragment = fragment
            .filter(|fragment| fragment != "readme")
            .map_or(String::new(), |it| format!("#{it}"));
        if host == "github.com" && base == "https://github.com" {
            return Self::github(&format!("{}{fragment}", &path[1..]));
        }
        let mut spelling = Self::git(&format!("{base}{path}{fragment}"))?;
        // Azure DevOps puts the folder and the ref in the query: `?path=/x&version=GBmain`.
        for (key, value) in url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            match &*key {
                "path" if path.contains("/_git/") => spelling.subdir = Some(folder(&value)?),
                "version" if path.contains("/_git/") => {
                    spelling.reference = value.get(2..).map(str::to_owned)
                }
                _ => {}
            }
        }
        let is_git = is_forge || path.contains(".git") || path.contains("/_git/");
        if let (Origin::At(git), false) = (&spelling.origin, is_git) {
            spelling.origin = Origin::Unclear(git.clone(), download);
        }
        Ok(spelling)
    }
}

/// The folder that a path means, which for a SKILL.md is the one that holds it.
pub fn folder(path: &str) -> Result<Subdir> {
    let is_file = path == "SKILL.md" || path.ends_with("/SKILL.md");
    path[..path.len() - if is_file { "SKILL.md".len() } else { 0 }].parse()
}

pub fn is_bare_repository(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The parts that a spelling has, in a line.
    fn parts(text: &str) -> String {
        let it = Spelling::parse(text, |path| path.starts_with("here")).unwrap();
        let origin = match &it.origin {
            Origin::Name(name) => format!("name {name}"),
            Origin::Local(path) => format!("local {path}"),
            Origin::At(Location::Url(url)) => format!("download {url}"),
            Origin::At(location) => location.to_string(),
            Origin::Unclear(git, _) => format!("either {git}"),
        };
        let (subdir, range) = (it.subdir.map(|s| s.to_string()), it.range.map(|r| r.to_string()));
        let rest = [
            ("in", subdir),
            ("range", range),
            ("#", it.reference),
            ("@", it.suffix),
            ("at", it.ref_and_path),
            ("skill", it.skill),
        ];
        rest.into_iter().fold(origin, |line, (key, value)| {
            value.map_or(line.clone(), |value| format!("{line}, {key} {value}"))
        })
    }

    #[test]
    fn what_people_paste() {
        let cases = [
            ("apify@^1", "name apify, range ^1"),
            ("o/r.js", "o/r.js"),
            ("o/r/a/b/SKILL.md#v1@pdf", "o/r, in a/b, # v1, @ pdf"),
            ("github:o/r@feature/x", "o/r, @ feature/x"),
            ("github.com/o/r/a", "o/r, in a"),
            ("https://www.github.com/o/r.git?tab=readme#readme", "o/r"),
            ("https://github.com/o/tree/tree/feat/x/a%20b?plain=1#L3", "o/tree, at feat/x/a b"),
            ("https://host/g/s/r/-/blob/main/a/SKILL.md", "https://host/g/s/r, at main/a/SKILL.md"),
            ("https://host/o/r/src/branch/main/a", "https://host/o/r, at main/a"),
            ("https://me:pw@host/o/r.git#dev", "https://host/o/r.git, # dev"),
            (
                "https://host/o/p/_git/r?path=/a&version=GBdev",
                "https://host/o/p/_git/r, in a, # dev",
            ),
            ("https://host/o/r", "either https://host/o/r"),
            ("git@host:o/r.git//a@v1", "git@host:o/r.git, in a, @ v1"),
            ("git+ssh://git@host:22/o/r", "ssh://git@host:22/o/r"),
            ("file:///no/such/r.git#v1", "file:///no/such/r.git, # v1"),
            ("https://host", "download https://host"),
            ("https://host/x.zip?v=2", "download https://host/x.zip?v=2"),
            (
                "https://github.com/o/r/archive/main.zip",
                "download https://github.com/o/r/archive/main.zip",
            ),
            ("npm:@a/b@^1#c", "npm:@a/b, range ^1, skill c"),
            ("pypi:a>=1", "pypi:a, range >=1"),
            ("crate:a@1.0.0", "crate:a, range 1.0.0"),
            ("../a", "local ../a"),
            ("here/a", "local here/a"),
        ];
        for (text, expected) in cases {
            assert_eq!(parts(text), expected, "{text}");
        }
    }

    #[test]
    fn what_cannot_be_a_source_is_refused() {
        for bad in [
            "",
            "Two Words",
            "o/r/../x",
            "ext::sh -c x",
            "--upload-pack=x:y",
            "npm:a@file:x",
            "ftp://h/x",
        ] {
            assert!(Spelling::parse(bad, |_| false).is_err(), "{bad}");
        }
    }
}
