//! Telling a secret that was pasted into a server's definition from a plain value.
//!
//! This is stricter than [`secrets`], which reads prose and code: a definition holds no
//! placeholders, so even a short value under a name such as `API_KEY` counts.

use std::sync::LazyLock;

use regex::Regex;

use super::secrets;

/// Whether a named value is one to keep in `.env`: `API_KEY = "abc"` is, and `USE_AUTH = "true"` is not.
pub fn is_secret_setting(name: &str, value: &str) -> bool {
    let is_switch = ["true", "false", "yes", "no", "on", "off", "none", "0", "1"]
        .contains(&&*value.to_lowercase());
    is_secret_name(name) && is_literal(value) && !is_switch
        || is_secret_word(value)
        || !secrets::find(format!("{name}=\"{value}\"").as_bytes()).is_empty()
}

/// Whether there is a token, a password in a URL, or a value after something like `token=`.
pub fn is_secret_word(word: &str) -> bool {
    let authority = word.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let login = authority.and_then(|authority| authority.rsplit_once('@')?.0.split_once(':'));
    let mut pairs = word.split(['?', '&', ';']).filter_map(|pair| pair.split_once('='));
    has_token(word)
        || login.is_some_and(|(_, password)| is_literal(password))
        || pairs.any(|(name, value)| is_secret_name(name) && is_literal(value))
}

pub fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "key",
        "token",
        "secret",
        "password",
        "auth",
        "authorization",
        "cookie",
        "_pat",
        "_pass",
        "passwd",
        "_pwd",
        "credential",
    ];
    ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

pub fn is_literal(value: &str) -> bool {
    !value.is_empty() && !["${", "{env:", "{file:"].iter().any(|start| value.contains(start))
}

/// Whether there is a value after `Bearer` or `Basic`, or one with a prefix that an issuer uses.
pub fn has_token(text: &str) -> bool {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let scheme = r"(?:^|[:=]\s*)(?i:bearer|basic) +[^\s$]";
        let prefix =
            r"gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[abeprs]-|AKIA|AIza|pypi-AgE";
        let common_prefix = r"(?:hf|npm)_[A-Za-z0-9]{30}";
        Regex::new(&format!(r"{scheme}|(?:^|[\s:=/])(?:(?:{prefix})[\w-]{{6}}|{common_prefix})"))
            .expect("valid")
    });
    TOKEN.is_match(text)
}
