//! URLs that cannot print their password or token, and compare without it.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use url::Url;

use super::pasted::is_secret_name;
use super::{Error, Result, Secret, secrets};

/// Compares and displays an address by its public part, as `identity` spells it.
macro_rules! address {
    ($name:ident) => {
        checked_text!($name, serde only);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.public
            }

            /// The address as it was given, for the program that connects to it.
            pub fn with_credentials(&self) -> &str {
                self.private.as_ref().map_or(&self.public, Secret::expose)
            }

            pub fn has_credentials(&self) -> bool {
                self.private.is_some()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.public)
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.identity() == other.identity()
            }
        }

        impl Eq for $name {}

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                self.identity().cmp(other.identity())
            }
        }
    };
}

/// Whether one `name=value` of a query is a token or a signature.
fn is_credential(parameter: &str) -> bool {
    const SIGNATURES: [&str; 3] = ["sig", "hmac", "jwt"];
    let (name, value) = parameter.split_once('=').unwrap_or(("", parameter));
    let name = name.to_lowercase();
    let is_signature = SIGNATURES.contains(&&*name) || name.ends_with("signature");
    let has_secret_name = is_signature || is_secret_name(&name);
    has_secret_name && !value.is_empty() || secrets::issued(value.as_bytes()).next().is_some()
}

/// The parameters of a URL's query, as they are spelled: its credentials, and then the others.
fn split_query(url: &Url) -> (Vec<&str>, Vec<&str>) {
    let parameters = url.query().into_iter().flat_map(|query| query.split('&'));
    parameters.partition(|parameter| is_credential(parameter))
}

/// Splits `scheme://user:password@host/path?token=…` into the address without credentials, and the
/// whole if it had any. An SSH user is no secret; over HTTP a lone "user" is usually a token.
fn split_credentials(text: &str) -> Result<(String, Option<Secret>)> {
    // The text is never repeated here: a URL that does not parse may still hold a password.
    let mut url = Url::parse(text).map_err(|why| Error::new(format!("invalid URL: {why}")))?;
    let is_http = url.scheme().starts_with("http");
    if url.host_str().is_some_and(|host| host.starts_with('-')) || url.username().starts_with('-') {
        return Err(Error::new("invalid URL: its host looks like an option"));
    }
    // Parsers disagree on whether a backslash ends the host.
    if is_http && text.contains('\\') {
        return Err(Error::new("invalid URL: it holds a backslash"));
    }
    let has_login = url.password().is_some() || is_http && !url.username().is_empty();
    let (tokens, others) = split_query(&url);
    if !tokens.is_empty() {
        let query = others.join("&");
        url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    } else if !has_login {
        return Ok((text.to_owned(), None));
    }
    // Both fail only for a URL with no host, which cannot have had credentials.
    let _ = url.set_password(None);
    if is_http {
        let _ = url.set_username("");
    }
    Ok((url.into(), Some(Secret::new(text))))
}

/// Where a git repository is: a URL, `user@host:path`, or a local path.
#[derive(Clone, Debug)]
pub struct GitUrl {
    public: String,
    private: Option<Secret>,
}
address!(GitUrl);

const GITHUB: &str = "https://github.com/";

impl GitUrl {
    pub fn github(slug: &str) -> Result<Self> {
        let is_part = |part: &str| {
            part.contains(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match slug.split_once('/') {
            Some((owner, repo)) if is_part(owner) && is_part(repo) => {
                format!("{GITHUB}{owner}/{}", repo.trim_end_matches(".git")).parse()
            }
            _ => Err(Error::new("`github` must be `owner/repo`")
                .hint("give a folder as `subdir`, and a whole URL as `git`")),
        }
    }

    /// `owner/repo`, if this is a repository on GitHub over HTTPS.
    pub fn github_slug(&self) -> Option<&str> {
        self.identity().strip_prefix(GITHUB).filter(|slug| Self::github(slug).is_ok())
    }

    /// The address without the endings that do not change which repository it is.
    pub fn identity(&self) -> &str {
        self.public.trim_end_matches('/').trim_end_matches(".git")
    }

    /// The repository's own name.
    pub fn name(&self) -> &str {
        self.identity().rsplit(['/', ':', '\\']).next().unwrap_or_default()
    }

    /// Whether this is a path with no scheme, which git tells from `host:path` the same way.
    pub fn is_path(&self) -> bool {
        let before_slash = self.public.split(['/', '\\']).next().unwrap_or_default();
        before_slash.find(':').is_none_or(|colon| cfg!(windows) && colon == 1)
    }

    /// Where an address in one of this repository's files leads, such as a submodule's `../other`.
    /// Only a repository on this machine may name a place on it.
    pub fn follow(&self, address: &str) -> Result<Self> {
        let named: Self = match address.starts_with("./") || address.starts_with("../") {
            true => self.join(address)?.parse()?,
            false => address.parse()?,
        };
        if named.is_local() && !self.is_local() {
            return Err(Error::new(format!("`{named}` is on this machine, and is not followed")));
        }
        Ok(Self { private: None, ..named })
    }

    fn is_local(&self) -> bool {
        self.is_path() || self.public.starts_with("file:")
    }

    fn join(&self, relative: &str) -> Result<String> {
        if self.is_path() {
            return Ok(format!("{}/{relative}", self.public.trim_end_matches('/')));
        }
        let host_end = match self.public.split_once("://") {
            Some((scheme, rest)) => rest.find('/').map(|at| scheme.len() + 3 + at),
            None => self.public.find(':'),
        };
        let (host, path) = self.public.split_at(host_end.map_or(self.public.len(), |at| at + 1));
        let mut parts = Vec::from_iter(path.trim_end_matches('/').split_terminator('/'));
        for part in relative.split('/') {
            match part {
                "" | "." => {}
                ".." if parts.pop().is_some() => {}
                ".." => return Err(Error::new(format!("`{relative}` leads out of {host}"))),
                _ => parts.push(part),
            }
        }
        let joint = if host_end.is_some() { "" } else { "/" };
        Ok(format!("{host}{joint}{}", parts.join("/")))
    }

    /// For `https://NAME@host/…`, the key of git's settings that would hold that name.
    pub fn user_name_key(&self) -> Option<String> {
        let url = Url::parse(self.private.as_ref()?.expose()).ok()?;
        let key = format!("credential.{}.username", url.origin().ascii_serialization());
        (url.password().is_none() && !url.username().is_empty()).then_some(key)
    }

    /// Hides this address's credentials wherever they occur in `text`.
    pub fn redact(&self, text: &str) -> String {
        let url = self.private.as_ref().and_then(|whole| Url::parse(whole.expose()).ok());
        let Some(url) = url else { return text.to_owned() };
        let (tokens, _) = split_query(&url);
        let values = tokens.iter().map(|token| token.split_once('=').map_or(*token, |pair| pair.1));
        let hide = |text: String, secret: &str| {
            let decoded = percent_encoding::percent_decode_str(secret).decode_utf8_lossy();
            Secret::new(decoded).hide_in(&Secret::new(secret).hide_in(&text))
        };
        let text = text.replace(self.with_credentials(), &self.public);
        values.chain([url.password().unwrap_or(url.username())]).fold(text, hide)
    }
}

impl FromStr for GitUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| Err(Error::new(format!("invalid git URL: {why}")));
        if text.is_empty() || text.contains(char::is_control) {
            return refuse("it is empty or holds a control character");
        }
        if text.starts_with('-') || text.contains("@-") && !text.contains("://") {
            return refuse("it looks like an option");
        }
        if text.split(['/', '[']).next().is_some_and(|start| start.contains("::")) {
            return refuse("`helper::` transports run a program, and are not allowed");
        }
        let (public, private) = match text.split_once("://") {
            Some(("https" | "http" | "ssh" | "git" | "file", _)) => split_credentials(text)?,
            Some(_) => return refuse("its scheme must be https, http, ssh, git or file"),
            None => (text.to_owned(), None),
        };
        Ok(Self { public, private })
    }
}

/// The address of a download.
#[derive(Clone, Debug)]
pub struct WebUrl {
    public: String,
    private: Option<Secret>,
}
address!(WebUrl);

impl WebUrl {
    fn identity(&self) -> &str {
        &self.public
    }
}

impl FromStr for WebUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if !matches!(text.split_once("://"), Some(("https" | "http", _))) {
            return Err(Error::new("invalid URL: it must start with `https://` or `http://`"));
        }
        let (public, private) = split_credentials(text)?;
        Ok(Self { public, private })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn git(text: &str) -> GitUrl {
        text.parse().unwrap()
    }

    #[test]
    fn credentials_are_neither_shown_nor_compared() {
        for text in ["https://me:hunter2@host/r.git", "https://hunter2@host/r.git"] {
            let url = git(text);
            assert_eq!(url, git("https://host/r"));
            assert_eq!(url.with_credentials(), text);
            let shown = format!("{url} {url:?} {}", url.redact(&format!("{text} hunter2")));
            assert!(!shown.contains("hunter2"), "{shown}");
        }
        assert_eq!(git("ssh://git@host:22/r").as_str(), "ssh://git@host:22/r");
    }

    #[test]
    fn a_query_keeps_all_but_its_credentials() {
        for (query, public) in [
            ("?token=hunter2", ""),
            ("?ref=a%2Fb&private_token=hunter2&raw", "?ref=a%2Fb&raw"),
            ("?X-Amz-Credential=hunter2&X-Amz-Signature=hunter2&X-Amz-Date=1", "?X-Amz-Date=1"),
            ("?sv=1&sig=hunter2#top", "?sv=1#top"),
            ("?id=7&export=download", "?id=7&export=download"),
        ] {
            let text = format!("https://host/a.zip{query}");
            let url: WebUrl = text.parse().unwrap();
            assert_eq!(url.as_str(), format!("https://host/a.zip{public}"));
            assert_eq!(url.with_credentials(), text);
            assert!(!git(&text).redact(&format!("{text}/info/refs {query}")).contains("hunter2"));
        }
    }

    #[test]
    fn addresses_that_could_run_a_program_are_refused() {
        let bad = [
            "ext::sh -c x",
            "fd::1",
            "--upload-pack=x",
            "ssh://-oProxyCommand=x/r",
            "ssh://-oX@host/r",
            "git@-oProxyCommand=x:r",
            "evil://host/r",
            "https://host/a\nb",
        ];
        for text in bad {
            assert!(text.parse::<GitUrl>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_relative_address_stays_on_its_host_and_takes_no_credentials_along() {
        let follow = |from, to| git(from).follow(to).map(|url| url.with_credentials().to_owned());
        assert_eq!(follow("https://t@host/o/r.git/", "../s.git").unwrap(), "https://host/o/s.git");
        assert_eq!(follow("git@host:o/r", "../../p/s").unwrap(), "git@host:p/s");
        assert_eq!(follow("ssh://host:22/o/r", "./s").unwrap(), "ssh://host:22/o/r/s");
        assert_eq!(follow("https://host", "./.evil.test").unwrap(), "https://host/.evil.test");
        assert_eq!(follow("../r", "https://me:word@host/s").unwrap(), "https://host/s");
        assert!(follow("https://host/r", "../../evil.test/s").is_err());
    }

    #[test]
    fn paths_are_told_from_hosts() {
        assert!(git("../repo").is_path() && git("/a/b:c").is_path());
        assert!(!git("git@host:r.git").is_path() && !git("file:///r").is_path());
    }
}
