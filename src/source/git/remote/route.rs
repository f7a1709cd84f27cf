//! The way that git would take to a repository, if skillpm can take exactly that way itself.

use std::collections::BTreeMap;
use std::path::PathBuf;

use url::Url;

use super::config::Config;
use crate::model::GitUrl;
use crate::sys::env;

/// Settings under `http.` that change neither who is contacted nor what is trusted or sent.
const HARMLESS: [&str; 7] = [
    "postbuffer",
    "version",
    "lowspeedlimit",
    "lowspeedtime",
    "maxrequests",
    "minsessions",
    "followredirects",
];

/// Variables that bear on a connection, and that only git knows how to honour.
const FOR_GIT_ALONE: [&str; 11] = [
    "GIT_ALLOW_PROTOCOL",
    "GIT_HTTP_PROXY_AUTHMETHOD",
    "GIT_HTTP_USER_AGENT",
    "GIT_SMART_HTTP",
    "GIT_SSL_CAPATH",
    "GIT_SSL_CERT",
    "GIT_SSL_CIPHER_LIST",
    "GIT_SSL_KEY",
    "GIT_SSL_NO_VERIFY",
    "GIT_SSL_VERSION",
    "GIT_PROXY_SSL_CAINFO",
];

#[derive(Debug, PartialEq, Eq)]
pub struct Route {
    /// The repository's address after `insteadOf`.
    pub url: Url,
    pub connection: Connection,
}

/// What repositories must have in common to share an HTTP client.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Connection {
    pub proxy: Option<Proxy>,
    pub roots: Roots,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Proxy {
    pub url: Url,
    /// The hosts that are reached without it, with commas between.
    pub except: String,
}

/// The certificates to trust.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Roots {
    /// Plain HTTP needs none, so none are loaded.
    None,
    System,
    File(PathBuf),
}

impl Route {
    /// The error says why only git will do.
    pub fn to(repository: &GitUrl, config: &Config) -> Result<Self, String> {
        let address = config.rewrite(repository.with_credentials());
        let url = match Url::parse(&address) {
            Ok(url) if address.starts_with("http://") || address.starts_with("https://") => url,
            _ => return Err("its address is not HTTP or HTTPS".to_owned()),
        };
        // Where parsers could disagree on an address, git's reading is the one that counts.
        if url.as_str().trim_end_matches('/') != address.trim_end_matches('/')
            || address.contains(['?', '#'])
        {
            return Err("its address is not spelled plainly".to_owned());
        }
        if has_credentials(&url) {
            return Err("its address holds credentials".to_owned());
        }
        let mut http = http_settings(config, &url);
        let proxy = proxy(http.remove("proxy"), &url)?;
        let roots = roots(http.remove("sslcainfo"), &url)?;
        http.retain(|name, value| {
            !HARMLESS.contains(name) && (*name, *value) != ("sslverify", "true")
        });
        if let Some(name) = http.keys().next() {
            return Err(format!("`http.{name}` is set"));
        }
        match other_setting(config, &url) {
            Some(name) => Err(format!("`{name}` is set")),
            None => Ok(Self { url, connection: Connection { proxy, roots } }),
        }
    }
}

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// A variable or key that restricts protocols, or asks for checks that only git makes.
fn other_setting<'a>(config: &'a Config, url: &Url) -> Option<&'a str> {
    let own_protocol = format!("protocol.{}.allow", url.scheme());
    for (key, value) in &config.entries {
        let is_restriction = (key == "protocol.allow" || *key == own_protocol) && value != "always";
        let is_check = matches!(key.as_str(), "fetch.fsckobjects" | "transfer.fsckobjects");
        if is_restriction || is_check && value != "false" {
            return Some(key);
        }
    }
    FOR_GIT_ALONE.into_iter().find(|name| env::var_even_if_empty(name).is_some())
}

/// Each `http.NAME` for `url`. The closest `http.SCOPE.NAME` wins, and of equals the last.
fn http_settings<'a>(config: &'a Config, url: &Url) -> BTreeMap<&'a str, &'a str> {
    let mut fitting = Vec::new();
    for (key, value) in &config.entries {
        let Some(key) = key.strip_prefix("http.") else { continue };
        let (closeness, name) = match key.rsplit_once('.') {
            Some((scope, name)) => (closeness(scope, url), name),
            None => (Some((0, 0)), key),
        };
        fitting.extend(closeness.map(|closeness| (closeness, name, value.as_str())));
    }
    fitting.sort_by_key(|(closeness, ..)| *closeness);
    fitting.into_iter().map(|(_, name, value)| (name, value)).collect()
}

/// The lengths of the host and path of a scope like `https://*.corp.test/team`, if it covers `url`.
fn closeness(scope: &str, url: &Url) -> Option<(usize, usize)> {
    let scope = Url::parse(scope).ok()?;
    let (pattern, host) = (scope.host_str()?, url.host_str()?);
    let has_host = pattern.split('.').count() == host.split('.').count()
        && pattern.split('.').zip(host.split('.')).all(|(want, have)| want == "*" || want == have);
    let folder = scope.path().trim_end_matches('/');
    let covers = has_host
        && (scope.scheme(), scope.port()) == (url.scheme(), url.port())
        && !has_credentials(&scope)
        && format!("{}/", url.path()).starts_with(&format!("{folder}/"));
    covers.then_some((pattern.len(), folder.len()))
}

fn proxy(setting: Option<&str>, url: &Url) -> Result<Option<Proxy>, String> {
    let first_set = |names: &[&str]| names.iter().find_map(|name| env::var_even_if_empty(name));
    // Git reads no `HTTP_PROXY`, which a web server may set from a request's header.
    let variable = match url.scheme() {
        "https" => first_set(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
        _ => first_set(&["http_proxy", "all_proxy", "ALL_PROXY"]),
    };
    let address = setting.map(str::to_owned).or(variable).unwrap_or_default();
    let except = first_set(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
    if address.is_empty() || except == "*" {
        return Ok(None);
    }
    // Versions of curl differ in how they read these.
    if except.split(',').any(|host| host.trim() == "*" || host.trim().contains(' ')) {
        return Err("`no_proxy` is not a plain list of hosts".to_owned());
    }
    let scheme = if address.contains("://") { "" } else { "http://" };
    match Url::parse(&format!("{scheme}{address}")) {
        Ok(url) if url.scheme() == "http" && url.port().is_some() && !has_credentials(&url) => {
            Ok(Some(Proxy { url, except }))
        }
        _ => Err("the proxy is not a plain `http://HOST:PORT`".to_owned()),
    }
}

fn roots(setting: Option<&str>, url: &Url) -> Result<Roots, String> {
    if url.scheme() == "http" {
        return Ok(Roots::None);
    }
    let Some(file) = env::var("GIT_SSL_CAINFO").or(setting.map(str::to_owned)) else {
        return Ok(Roots::System);
    };
    let file = match (file.strip_prefix("~/"), env::home()) {
        (Some(rest), Ok(home)) => home.join(rest),
        _ => PathBuf::from(file),
    };
    match file.is_absolute() {
        true => Ok(Roots::File(file)),
        false => Err("the path of the CA's certificate is relative".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The real git is the oracle for which scoped setting applies.
    #[test]
    fn scopes_are_matched_as_git_matches_them() {
        let scopes = [
            "https://a.corp.test",
            "https://*.corp.test/team/deep",
            "https://a.corp.test/team/",
            "https://a.corp.test/team/r.git",
            "https://A.corp.test:443/te",
            "https://me@a.corp.test/team/deep",
            "https://a.corp.test:8443",
            "http://a.corp.test",
            "https://*.test",
            "corp.test",
        ];
        let mut config = Config::default();
        config.entries.extend(scopes.map(|it| (format!("http.{it}.proxy"), it.to_owned())));
        config.entries.push(("http.proxy".to_owned(), "anywhere".to_owned()));
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config");
        for (key, value) in &config.entries {
            git2::Config::open(&file).unwrap().set_str(key, value).unwrap();
        }
        for host in ["https://a.corp.test", "https://b.corp.test", "http://corp.test:8443"] {
            for path in ["/r", "/team/r", "/team/r.git", "/team/deep/r", "/te/r", "/teams/r"] {
                let url = format!("{host}{path}");
                let mut git = super::super::config::git();
                git.args(["config", "--file"]).arg(&file);
                let said = git.args(["--get-urlmatch", "http.proxy", &url]).output().unwrap();
                let ours = http_settings(&config, &url.parse().unwrap())["proxy"];
                assert_eq!(ours, String::from_utf8_lossy(&said.stdout).trim(), "{url}");
            }
        }
    }
}
