//! The flags that a suggested command needs, to act on the same project as this run.
//!
//! Messages say "`skillpm sync`". Under `-g` or `-C` the flags are put in here, and nowhere else.

use std::path::Path;

use serde_json::Value;

use crate::model::shell_word;

const START: &str = "`skillpm ";

/// How a suggested command starts.
#[derive(Clone)]
pub struct Invocation(String);

impl Invocation {
    pub fn new(is_global: bool, directory: Option<&Path>) -> Self {
        let mut start = START.to_owned();
        if is_global {
            start += "-g ";
        }
        if let Some(directory) = directory {
            start += &format!("-C {} ", shell_word(directory.display()));
        }
        Self(start)
    }

    pub fn has_flags(&self) -> bool {
        self.0 != START
    }

    pub fn spell(&self, advice: &str) -> String {
        // A command that names a folder of its own is about another project.
        let elsewhere = format!("{START}-C ");
        let parts = advice.split(&elsewhere).map(|part| part.replace(START, &self.0));
        Vec::from_iter(parts).join(&elsewhere)
    }

    /// Spells out every `hint` in a JSON report. A skill's own frontmatter is left as it is.
    pub fn spell_hints(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.spell_hints(item)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    match (key.as_str(), value) {
                        ("hint", Value::String(hint)) => *hint = self.spell(hint),
                        ("frontmatter", _) => {}
                        (_, value) => self.spell_hints(value),
                    }
                }
            }
            _ => {}
        }
    }
}
