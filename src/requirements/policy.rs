//! `[policy]`: which sources may be fetched, and how old a release must be.

use std::time::Duration;

use globset::{Glob, GlobMatcher};

use crate::manifest::RawPolicy;
use crate::model::{Error, Location, Result};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Each pattern's host and path are matched apart, so that a path cannot pose as a host.
    allow: Option<Vec<(GlobMatcher, GlobMatcher)>>,
    pub min_age: Option<Duration>,
}

impl Policy {
    pub(super) fn check(raw: &RawPolicy) -> Result<Self> {
        let pattern = |text: &String| {
            let text = text.to_lowercase();
            let text = text.split_once("://").map_or(&*text, |(_, rest)| rest);
            let (host, path) = text.trim_end_matches(".git").split_once('/').unwrap_or((text, "*"));
            Ok((glob(host)?, glob(path)?))
        };
        let allow = raw.allow.as_ref().map(|all| all.iter().map(pattern).collect::<Result<_>>());
        let min_age = raw.min_age.as_deref().map(parse_age).transpose()?;
        Ok(Self { allow: allow.transpose()?, min_age: min_age.filter(|age| !age.is_zero()) })
    }

    /// Whether `allow` is set and lists `location`. No pattern lists a local path, or `*` would let
    /// a fetched skill require any folder on this machine.
    pub fn lists(&self, location: &Location) -> bool {
        let name = policy_name(location);
        let (host, path) = name.split_once('/').unwrap_or((&name, ""));
        let climbs = path.split('/').any(|part| part == "..");
        let matches =
            self.allow.iter().flatten().any(|(h, p)| h.is_match(host) && p.is_match(path));
        matches && !climbs && !location.is_path() && is_unambiguous(location)
    }

    /// A local path is never fetched, so it is always admitted.
    pub fn admit(&self, location: &Location) -> Result<()> {
        if self.allow.is_none() || location.is_path() || self.lists(location) {
            return Ok(());
        }
        let hint = match is_unambiguous(location) {
            true => format!("if you trust it, add \"{}\" to that list", policy_name(location)),
            false => "git may read that address as another; spell it plainly".to_owned(),
        };
        Err(Error::new(format!("`policy.allow` does not admit {location}")).hint(hint))
    }
}

/// Whether git takes an address to mean what a URL parser does. Over SSH it decodes `%2f` before it
/// looks for the host, takes a host from any `[…]`, and gives `?`, `#` and `..` no meaning.
fn is_unambiguous(location: &Location) -> bool {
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
fn policy_name(location: &Location) -> String {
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

pub(super) fn glob(pattern: &str) -> Result<GlobMatcher> {
    let glob = Glob::new(pattern).map_err(|why| Error::new(why.to_string()))?;
    // Unlike `compile_matcher`, a set reports a pattern that is too large instead of panicking.
    globset::GlobSet::new([&glob]).map_err(|why| Error::new(why.kind().to_string()))?;
    Ok(glob.compile_matcher())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(pattern: &str, git: &str) -> bool {
        let raw = RawPolicy { allow: Some(vec![pattern.to_owned()]), min_age: None };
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
}
