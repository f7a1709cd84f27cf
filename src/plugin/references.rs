//! How a plugin's text refers to its own folder, its data and its settings.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::model::pattern;
use regex::{Captures, Regex};
use serde_json::Value;

use super::manifest::Fields;

pub const ROOT: &str = "${CLAUDE_PLUGIN_ROOT}";
pub const DATA: &str = "${CLAUDE_PLUGIN_DATA}";

/// The names that other formats have for the same things.
const SYNONYMS: [(&str, &str); 9] = [
    ("PLUGIN_ROOT", ROOT),
    ("CURSOR_PLUGIN_ROOT", ROOT),
    ("COPILOT_PLUGIN_ROOT", ROOT),
    ("extensionPath", ROOT),
    ("PLUGIN_DATA", DATA),
    ("COPILOT_PLUGIN_DATA", DATA),
    ("workspacePath", "${CLAUDE_PROJECT_DIR}"),
    ("pathSeparator", "/"),
    ("/", "/"),
];

/// `text` with Claude Code's names.
pub fn respelled(text: &str) -> String {
    respelled_except(text, |_| false)
}

/// The same for prose, where a name that some sample of code assigns is that code's own.
pub fn respelled_prose(text: &str) -> String {
    respelled_except(text, |name| {
        text.contains(&format!("{name}=")) || text.contains(&format!("{name} = "))
    })
}

fn respelled_except(text: &str, is_own: impl Fn(&str) -> bool) -> String {
    let has_variables = text.contains("${");
    let foreign = SYNONYMS.iter().filter(|(name, _)| has_variables && !is_own(name));
    foreign.fold(text.to_owned(), |text, (name, ours)| text.replace(&format!("${{{name}}}"), ours))
}

/// The default of each of a plugin's settings that has one, by the variable that overrides it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Settings(pub BTreeMap<String, String>);

impl Settings {
    pub const PREFIX: &str = "CLAUDE_PLUGIN_OPTION_";

    /// From Claude Code's `userConfig` and Cursor's `variables`.
    pub(super) fn of(manifest: &Fields) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let table = |value: Option<&Value>| value.and_then(Value::as_object).cloned();
        let mut defaults = BTreeMap::new();
        for (key, setting) in table(manifest.get("userConfig")).unwrap_or_default() {
            let blank = (setting["required"] != true).then(String::new);
            let default = setting.get("default").map(text).or(blank);
            defaults.extend(default.map(|default| (Self::variable(&key), default)));
        }
        let variables = manifest.get("variables").map(|schema| &schema["properties"]);
        for (name, variable) in table(variables).unwrap_or_default() {
            defaults.extend(variable.get("default").map(|default| (name, text(default))));
        }
        Self(defaults)
    }

    pub fn variable(key: &str) -> String {
        format!("{}{}", Self::PREFIX, key.to_uppercase().replace('-', "_"))
    }

    fn replace(text: &str, spell: impl Fn(String) -> String) -> String {
        static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{user_config\.([\w-]+)\}"));
        SETTING.replace_all(text, |found: &Captures| spell(Self::variable(&found[1]))).into_owned()
    }

    /// `text` with `${CLAUDE_PLUGIN_OPTION_KEY}` for each `${user_config.key}`.
    pub(super) fn as_variables(text: &str) -> String {
        Self::replace(text, |name| format!("${{{name}}}"))
    }

    /// The same with the defaults, as a shell spells them. No value of the user's is ever in a piece.
    pub fn for_shell(&self, text: &str) -> String {
        Self::replace(text, |name| match self.0.get(&name) {
            Some(default) => format!("${{{name}:-{default}}}"),
            None => format!("${{{name}}}"),
        })
    }
}
