//! The keys of `[mcp.NAME]`, as they are written.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::pasted::is_secret_setting;
use super::{Error, GroupName, Result, Template, VarName};

/// The keys of `[mcp.NAME]`: a `command` to start, or a `url` to call.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ServerTable {
    /// The program to start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Template>,
    /// The names of the variables that the program needs.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub env: BTreeSet<VarName>,
    /// Variables with plain values. One that looks like a secret is refused.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub set_env: BTreeMap<VarName, Template>,
    /// What stands in for a variable that is not set.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub defaults: Defaults,
    /// The folder to start the program in, from the manifest's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The address of an HTTP server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Template>,
    /// A value that is a variable's name, or holds `${NAME}`, is a reference.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, Template>,
    /// How the `url` is spoken to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<Transport>,
    /// How long a host waits for an answer, such as `90s` or `2m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Timeout>,
    /// A host's own keys, by the host's id. They are passed on as they are.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub options: Options,
    /// It is configured only when one of these groups is selected, or an installed skill needs it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub groups: BTreeSet<GroupName>,
    /// Only these hosts get it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<String>,
    /// Only agents that work in these folders get it. Globs are allowed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub within: BTreeSet<super::FolderGlob>,
}

pub type Defaults = BTreeMap<VarName, Template>;

pub type Options = BTreeMap<String, Map<String, Value>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Transport {
    /// Streamable HTTP, the default.
    Http,
    /// The older transport, of server-sent events.
    Sse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeout {
    pub seconds: u32,
}
checked_text!(Timeout, serde only);

impl FromStr for Timeout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const DAY: i64 = 24 * 60 * 60;
        match text.parse::<jiff::SignedDuration>() {
            Ok(time) if time.subsec_nanos() == 0 && (1..=DAY).contains(&time.as_secs()) => {
                Ok(Self { seconds: time.as_secs() as u32 })
            }
            _ => Err(Error::new(format!(
                "`{text}` is not a timeout: write whole seconds up to a day, like `90s` or `2m`"
            ))),
        }
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}s", self.seconds)
    }
}

impl ServerTable {
    /// Whether a key of some host's entry is one that says what is run or called. A reviewer must
    /// find that in the table's own keys, so it cannot be an option.
    pub fn says(key: &str) -> bool {
        let keys = "command args cwd env environment env_vars type transport url httpUrl serverUrl \
            headers http_headers env_http_headers bearer_token_env_var headersHelper";
        keys.split(' ').any(|known| known == key)
    }

    /// Refuses values that may not go into a host's file.
    pub(super) fn check_values(&self) -> Result<()> {
        for (name, value) in &self.set_env {
            if is_secret_setting(name.as_str(), &value.0) {
                return Err(Error::new(format!(
                    "`set-env` gives `{name}` what looks like a secret; name it in `env` instead, and put its value in `.env`"
                )));
            } else if self.env.contains(name) {
                return Err(Error::new(format!("`{name}` is in both `env` and `set-env`")));
            }
        }
        for (name, value) in &self.defaults {
            if is_secret_setting(name.as_str(), &value.0) {
                return Err(Error::new(format!(
                    "`defaults` gives `{name}` what looks like a secret; put its value in `.env` instead"
                )));
            }
        }
        for (host, options) in &self.options {
            for (key, value) in options {
                let option = format!("`options.{host}.{key}`");
                if Self::says(key) {
                    return Err(Error::new(format!(
                        "{option} must be said with the server's own keys"
                    )));
                } else if holds_secret(key, value) {
                    return Err(Error::new(format!(
                        "{option} holds what looks like a secret; refer to a variable, as the host spells that"
                    )));
                }
            }
        }
        Ok(())
    }
}

fn holds_secret(key: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => is_secret_setting(key, text),
        Value::Array(items) => items.iter().any(|item| holds_secret("", item)),
        Value::Object(fields) => fields.iter().any(|(key, field)| holds_secret(key, field)),
        _ => false,
    }
}
