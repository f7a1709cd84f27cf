//! The rules of the Agent Skills standard.

use serde_json::Value;
use serde_saphyr::granit_parser::TokenType;

use super::{Finding, Rules, Subject};
use crate::model::nearest;
use crate::skill::{SKILL_FILE, yaml};

pub(super) const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;

const STANDARD: [&str; 6] =
    ["name", "description", "license", "compatibility", "allowed-tools", "metadata"];

/// The other fields that skillpm reads, records or writes.
const EXTENSIONS: &str = "\
    version type mcp mcps script env categories requires triggers roles domain confidence source \
    allowedTools whenToUse";

/// The other fields that Claude Code documents.
const CLAUDE_CODE: &str = "\
    agent argument-hint arguments background context disable-model-invocation disallowed-tools \
    effort hooks model paths shell user-invocable when_to_use";

pub(super) fn required(subject: &Subject, rules: Rules) -> Vec<Finding> {
    let document = &subject.document;
    let has_stand_in = rules == Rules::Skillpm && document.frontmatter.description.is_some();
    let fault = |field: &str| match document.fields.get(field) {
        Some(value) if yaml::text(value).is_some() => None,
        _ if field == "description" && has_stand_in => None,
        Some(_) => Some(subject.at(field, format!("`{field}` is empty, or is not text"))),
        None => Some(Finding::new(Some(1), format!("there is no `{field}`"))),
    };
    ["name", "description"].into_iter().filter_map(fault).collect()
}

/// Why the standard refuses a name. It admits letters of any script.
pub fn name_fault(name: &str) -> Option<String> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
    let is_valid =
        name.chars().count() <= 64 && name == name.to_lowercase() && name.split('-').all(is_word);
    let rule = "1 to 64 lower-case letters, digits and single inner hyphens";
    (!is_valid).then(|| format!("the name `{name}` is not {rule}"))
}

/// The length of a text field, in characters.
pub(super) fn length(subject: &Subject, field: &str) -> usize {
    let text = subject.document.fields.get(field).and_then(Value::as_str);
    text.map_or(0, |text| text.chars().count())
}

/// What the standard forbids and skillpm can live with.
pub(super) fn departures(subject: &Subject, rules: Rules) -> Vec<Finding> {
    let (document, folder, mut found) = (&subject.document, &subject.folder, Vec::new());
    if let Some(odd) = document.odd_encoding {
        found.push(Finding::new(Some(1), format!("the file {odd}")).hint("save it as plain UTF-8"));
    }
    if !subject.header.starts_with("---") {
        found.push(Finding::new(Some(1), "the frontmatter does not start on the first line"));
    }
    if let Some(name) = &document.frontmatter.name {
        found.extend(name_fault(name).map(|fault| subject.at("name", fault)));
        if name != folder && subject.file.ends_with(SKILL_FILE) {
            let differs = format!("the name `{name}` differs from its folder, `{folder}`");
            found.push(subject.at("name", differs));
        }
    }
    for (field, most) in [("description", MAX_DESCRIPTION), ("compatibility", MAX_COMPATIBILITY)] {
        let length = length(subject, field);
        if length > most {
            let message = format!("`{field}` has {length} characters; the most is {most}");
            found.push(subject.at(field, message));
        }
    }
    if matches!(document.fields.get("compatibility"), Some(Value::Array(_) | Value::Object(_))) {
        found.push(subject.at("compatibility", "`compatibility` is not text"));
    }
    found.extend(document.fields.keys().filter_map(|field| unknown(subject, field, rules)));
    if rules == Rules::Standard {
        found.extend(beyond_plain_yaml(subject));
    }
    found
}

fn unknown(subject: &Subject, field: &str, rules: Rules) -> Option<Finding> {
    let extensions = || EXTENSIONS.split(' ').chain(CLAUDE_CODE.split(' '));
    // Opensquad translates descriptions in fields such as `description_pt-BR`.
    let is_extension =
        extensions().any(|known| known == field) || field.starts_with("description_");
    if STANDARD.contains(&field) || (is_extension && rules == Rules::Skillpm) {
        return None;
    }
    let hint = match nearest(field, STANDARD.into_iter().chain(extensions())) {
        Some(near) if !is_extension => format!("did you mean `{near}`?"),
        _ => "the standard keeps other fields under `metadata`".to_owned(),
    };
    let what =
        if is_extension { "is not one of the standard's fields" } else { "is an unknown field" };
    Some(subject.at(field, format!("`{field}` {what}")).hint(hint))
}

/// The reference validator reads a subset of YAML.
fn beyond_plain_yaml(subject: &Subject) -> Option<Finding> {
    yaml::tokens(&subject.header).find_map(|token| {
        let what = match token.kind {
            TokenType::FlowSequenceStart { .. } => "a list in brackets",
            TokenType::FlowMappingStart { .. } => "a map in braces",
            TokenType::Anchor { .. } | TokenType::Alias { .. } => "an anchor",
            TokenType::Tag { .. } => "a tag",
            _ => return None,
        };
        let finding =
            Finding::new(Some(token.line), format!("the standard's validator refuses {what}"));
        Some(finding.hint("write plain values, with one item on each line"))
    })
}
