//! The patterns of `allow` and `deny`, and the name of a location that they are matched with.

use globset::{Glob, GlobMatcher};

use crate::model::{Error, Location, Result};

/// Its host and path are matched apart, so that a path cannot pose as a host.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: String,
    host: GlobMatcher,
    path: GlobMatcher,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let name = lower.split_once("://").map_or(&*lower, |(_, rest)| rest);
        let (host, path) = name.trim_end_matches(".git").split_once('/').unwrap_or((name, "*"));
        Ok(Self { text: text.to_owned(), host: glob(host)?, path: glob(path)? })
    }

    /// A pattern of `deny`. One that could never match is an error, since nobody would notice.
    pub fn denying(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let mut name = lower.split_once("://").map_or(&*lower, |(_, rest)| rest).to_owned();
        let is_package =
            ["npm:", "pypi:", "crate:", "r:", "path:"].iter().any(|it| name.starts_with(it));
        if !is_package {
            name = as_host_and_path(&name).ok_or_else(|| {
Error::new(format!("`{text}` in `deny` names no host, repository, package or hash"))
.hint("write it like `github.com/owner/repo` or `npm:name`; to deny one skill, give the `sha256:…` that a lock has for it")
})?;
        }
        Ok(Self { text: text.to_owned(), ..Self::new(&plainest(&name))? })
    }

    /// Whether `location` is surely one that this names. No local path is, or `*` would let a
    /// fetched skill require any folder on this machine.
    pub fn lists(&self, location: &Location) -> bool {
        let name = policy_name(location);
        let (host, path) = name.split_once('/').unwrap_or((&name, ""));
        let climbs = path.split('/').any(|part| part == "..");
        let matches = self.host.is_match(host) && self.path.is_match(path);
        matches && !climbs && !location.is_path() && is_unambiguous(location)
    }

    /// Whether `location` may be one that this names, or lie in one, however it is spelled.
    pub fn may_cover(&self, location: &Location) -> bool {
        let name = match location {
            Location::Path(_) => "path:".to_owned(),
            _ => plainest(&policy_name(location)),
        };
        let (host, path) = name.split_once('/').unwrap_or((&name, ""));
        let without_port = match host.rsplit_once(':') {
            Some((host, port)) if port.parse::<u16>().is_ok() => host.trim_end_matches('.'),
            _ => host,
        };
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
        let is_host = self.host.is_match(host) || self.host.is_match(without_port);
        is_host && folders.any(|folder| self.path.is_match(folder)) || !is_unambiguous(location)
    }
}

/// An address in any of git's spellings, or `None` if no source could have it.
fn as_host_and_path(name: &str) -> Option<String> {
    let (authority, path) = name.split_once('/').unwrap_or((name, ""));
    let host = authority.rsplit('@').next().unwrap_or(authority);
    let name = match host.split_once(':') {
        Some((host, owner)) if !owner.chars().all(|it| it.is_ascii_digit() || it == '*') => {
            format!("{host}/{owner}/{path}")
        }
        _ => format!("{host}/{path}"),
    };
    let mut parts = Vec::from_iter(name.split('/').filter(|part| !part.is_empty()));
    // A pattern covers what lies under it anyway, and with the star would miss the repository itself.
    if parts.len() > 2 && matches!(parts.last(), Some(&("*" | "**"))) {
        parts.pop();
    }
    let is_in_repository = parts.first() == Some(&"github.com")
        && parts.get(3).is_some_and(|it| !["archive", "releases", "raw"].contains(it));
    let has_version =
        parts.iter().any(|part| part.trim_start_matches('@').contains(['@', '#', ' ']));
    (parts.first()?.contains(['.', ':', '*']) && !is_in_repository && !has_version)
        .then(|| parts.join("/"))
}

/// Whether two locations may be one, however each is spelled.
pub fn may_be_same(a: &Location, b: &Location) -> bool {
    a == b || !a.is_path() && !b.is_path() && plainest(&policy_name(a)) == plainest(&policy_name(b))
}

/// One spelling for all the names that a server or a registry takes to be the same.
fn plainest(name: &str) -> String {
    if name.starts_with("pypi:") || name.starts_with("crate:") {
        let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
        return Vec::from_iter(words).join("-");
    }
    let (host, path) = name.split_once('/').unwrap_or((name, ""));
    let mut parts = vec![host.trim_start_matches("www.").trim_end_matches('.')];
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        parts.push(part.trim_end_matches(".git"));
    }
    parts.join("/")
}

/// Whether git takes an address to mean what a URL parser does. Over SSH it decodes `%2f` before it
/// looks for the host, takes a host from any `[…]`, and gives `?`, `#` and `..` no meaning.
pub fn is_unambiguous(location: &Location) -> bool {
    let Location::Git(url) = location else { return true };
    let (authority, path) = match url.as_str().split_once("://") {
        _ if url.is_path() => return true,
        Some(("file", rest)) => return rest.starts_with('/'),
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.as_str().split_once(':').unwrap_or_default(),
    };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    !user.contains(['%', '[', ']', '?', '#'])
        && !host.contains(['%', '?', '#'])
        && !path.contains(['?', '#', '[', '\\'])
        && path.split('/').all(|part| part != "..")
}

/// `host/path` for a URL, whatever its scheme and user, and `npm:name` and so on for a package.
pub fn policy_name(location: &Location) -> String {
    let address = match location {
        Location::Git(url) if url.is_path() => return format!("file:/{url}").replace("//", "/"),
        Location::Git(url) => url.identity(),
        Location::Url(url) => url.as_str(),
        other => return other.to_string().to_lowercase(),
    };
    let name = match url::Url::parse(address).ok().filter(|_| address.contains("://")) {
        Some(url) => {
            let port = url.port().map_or(String::new(), |port| format!(":{port}"));
            let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
            format!("{}{port}{path}", url.host_str().unwrap_or("file:"))
        }
        None => {
            let (host, path) = address.split_once(':').unwrap_or((address, ""));
            format!("{}/{}", host.rsplit('@').next().unwrap_or(host), path.trim_start_matches('/'))
        }
    };
    name.to_lowercase()
}

pub fn glob(pattern: &str) -> Result<GlobMatcher> {
    let glob = Glob::new(pattern).map_err(|why| Error::new(why.to_string()))?;
    // Unlike `compile_matcher`, a set reports a pattern that is too large instead of panicking.
    globset::GlobSet::new([&glob]).map_err(|why| Error::new(why.kind().to_string()))?;
    Ok(glob.compile_matcher())
}
