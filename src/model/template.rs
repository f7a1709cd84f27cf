//! Text that refers to variables.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::VarName;

/// Text in which `${NAME}` stands for a variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Template(pub String);

impl Template {
    /// The text with each reference replaced by whatever `spell` makes of its variable.
    pub fn render(&self, mut spell: impl FnMut(&VarName) -> String) -> String {
        let (mut out, mut rest) = (String::new(), self.0.as_str());
        while let Some((before, after)) = rest.split_once("${") {
            out += before;
            let name =
                after.split_once('}').and_then(|(name, end)| Some((name.parse().ok()?, end)));
            let (text, end) = name.map_or(("${".to_owned(), after), |(n, end)| (spell(&n), end));
            out += &text;
            rest = end;
        }
        out + rest
    }

    /// With `{NAME}` for each reference, which no host expands.
    pub fn braced(&self) -> String {
        self.render(|name| format!("{{{name}}}"))
    }

    pub fn variables(&self) -> Vec<VarName> {
        let mut found = Vec::new();
        self.render(|name| {
            found.push(name.clone());
            String::new()
        });
        found
    }

    /// Its variable, if it is exactly `prefix` and one reference.
    pub fn variable_after(&self, prefix: &str) -> Option<VarName> {
        self.0.strip_prefix(prefix)?.strip_prefix("${")?.strip_suffix('}')?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_references_are_replaced() {
        let template = Template("${A}/${ not }/${B_1}${".to_owned());
        assert_eq!(template.render(|name| format!("<{name}>")), "<A>/${ not }/<B_1>${");
    }
}
