//! Rules as a marked block in a text that is otherwise the user's: a Markdown file, or the string of
//! instructions in Codex's config. Taking the last rule out gives the old bytes back.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use serde_json::{Value, json};
use toml_edit::Document;

use super::json::Edits;
use crate::model::{Error, Result, secrets};
use crate::sys::text::{line_at, line_end, with_lf};

/// The key under which a [`Document`](super::document::Document) shows the rules in its block.
pub const RULES: &str = "skillpm-rules";

/// The key of the string in a TOML file.
pub const INSTRUCTIONS: &str = "developer_instructions";

const MARK: &str = "<!-- skillpm";
const START: &str = "<!-- skillpm: `skillpm sync` writes the rules from here to its end mark -->";
const RULE: &str = "<!-- skillpm rule: ";
const END: &str = "<!-- skillpm: end -->";

type Rules = BTreeMap<String, String>;

/// A rule's text as the block holds it, with nothing in it that could be taken for a mark, and no token.
pub fn entry(text: &str) -> Value {
    let mut text = text.trim().replace(MARK, "<!--  skillpm");
    for (_, token) in Vec::from_iter(secrets::issued(text.as_bytes()))
        .into_iter()
        .sorted_by_key(|(_, token)| token.start)
        .rev()
    {
        if text.get(token.clone()).is_some() {
            text.replace_range(token, "***");
        }
    }
    json!(text)
}

/// Where the block is, with the line end on either side that came with it.
fn span(text: &str, end_of_line: &str) -> Option<Range<usize>> {
    let (before, after) = (&text[..text.find(START)?], &text[text.rfind(END)? + END.len()..]);
    let start = before.strip_suffix(end_of_line).unwrap_or(before).len();
    let end = text.len() - after.strip_prefix(end_of_line).unwrap_or(after).len();
    (start < end).then_some(start..end)
}

/// `text` without its block.
pub fn without_rules(text: &str) -> String {
    spliced(text, None, str::to_owned)
}

fn rules_in(text: &str) -> Rules {
    let block = span(text, "").map_or("", |span| &text[span]).trim_end_matches(END);
    let rules = block.split(RULE).skip(1).filter_map(|rule| rule.split_once(" -->"));
    rules.map(|(name, text)| (name.to_owned(), with_lf(text.trim()).into_owned())).collect()
}

/// Moves the block out of the text under `key`, and puts its rules under [`RULES`].
/// The error is a line of that text, and a cause.
pub fn set_apart(document: &mut Value, key: &str) -> Result<(), (usize, String)> {
    let Some(text) = document[key].as_str() else { return Ok(()) };
    let mut rest = with_lf(text).into_owned();
    let rules = rules_in(&rest);
    match span(&rest, "\n") {
        Some(block) => rest.replace_range(block, ""),
        None if let Some(at) = rest.find(START) => {
            return Err((line_at(&rest, at), format!("skillpm's rules do not end with `{END}`")));
        }
        None => {}
    }
    let Some(fields) = document.as_object_mut() else { return Ok(()) };
    fields.shift_remove(key);
    fields.extend((!rest.is_empty()).then(|| (key.to_owned(), json!(rest))));
    fields.extend((!rules.is_empty()).then(|| (RULES.to_owned(), json!(rules))));
    Ok(())
}

/// The block of `text` after the edits, unless they leave no rule.
fn edited(text: &str, edits: &Edits) -> Option<String> {
    let mut rules = rules_in(text);
    for (name, rule) in edits {
        match rule.and_then(Value::as_str) {
            Some(rule) => rules.insert((*name).to_owned(), rule.to_owned()),
            None => rules.remove(*name),
        };
    }
    let body: String =
        rules.iter().map(|(name, rule)| format!("{RULE}{name} -->\n\n{rule}\n\n")).collect();
    (!rules.is_empty()).then(|| format!("{START}\n\n{body}{END}"))
}

/// `text` with `block` in place of the one that it has, or else at its end.
fn spliced(text: &str, block: Option<&str>, spell: impl Fn(&str) -> String) -> String {
    let end_of_line = spell("\n");
    let old = span(text, &end_of_line).unwrap_or(text.len()..text.len());
    let gap = if old.start == 0 && !text.starts_with(&end_of_line) { "" } else { &end_of_line };
    let block = block.map(|block| format!("{gap}{}{end_of_line}", spell(block)));
    [&text[..old.start], &block.unwrap_or_default(), &text[old.end..]].concat()
}

pub fn set_in_markdown(text: &mut String, edits: &Edits) {
    let end = line_end(text);
    *text = spliced(text, edited(text, edits).as_deref(), |lines| lines.replace('\n', end));
}

pub fn set_in_toml(text: &mut String, edits: &Edits) -> Result<()> {
    let end = line_end(text);
    let document = Document::parse(text.as_str()).map_err(|why| Error::new(why.message()))?;
    let item = document.get(INSTRUCTIONS);
    let old = with_lf(item.and_then(|item| item.as_str()).unwrap_or_default()).into_owned();
    let block = edited(&old, edits);
    let new = spliced(&old, block.as_deref(), str::to_owned);
    let afresh = format!("\"\"\"{end}{}\"\"\"", within("\"\"\"", &new, end));
    let Some(span) = item.and_then(|item| item.span()) else {
        // A key must come before the first table, and a `#:schema` line before all else.
        let at = text.find('\n').filter(|_| text.starts_with("#:")).map_or(0, |at| at + 1);
        let gap = if at == text.len() { "" } else { end };
        if block.is_some() {
            text.insert_str(at, &format!("{INSTRUCTIONS} = {afresh}{end}{gap}"));
        }
        return Ok(());
    };
    if new.is_empty() {
        let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let after = text[span.end..].trim_start_matches(' ');
        let after = (0..2).fold(after, |after, _| after.strip_prefix(end).unwrap_or(after));
        *text = [&text[..start], after].concat();
        return Ok(());
    }
    let raw = &text[span.clone()];
    let quote =
        ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| raw.starts_with(quote)).unwrap_or("");
    let inner = &raw[quote.len()..raw.len() - quote.len()];
    let inner = spliced(inner, block.as_deref(), |lines| within(quote, lines, end));
    // The user's own quotes stay, unless they cannot hold the rules.
    let in_place = Some(format!("{quote}{inner}{quote}")).filter(|raw| {
        raw.parse::<toml_edit::Value>()
            .is_ok_and(|value| value.as_str().is_some_and(|read| with_lf(read) == new))
    });
    text.replace_range(span, &in_place.unwrap_or(afresh));
    Ok(())
}

/// `lines` as they are written between these quotes of TOML.
fn within(quote: &str, lines: &str, end: &str) -> String {
    let escaped = |line: &str| {
        let quoted = json!(line).to_string().replace('\u{7f}', "\\u007f");
        quoted[1..quoted.len() - 1].to_owned()
    };
    let readable = |line: &str| {
        let has_run = line.contains("\"\"") || line.contains('\\');
        if has_run { escaped(line) } else { escaped(line).replace("\\\"", "\"") }
    };
    match quote {
        "\"" => escaped(lines),
        "\"\"\"" => Vec::from_iter(lines.split('\n').map(readable)).join(end),
        _ => lines.replace('\n', end),
    }
}
