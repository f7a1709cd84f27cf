//! Editing a TOML config by splicing its text, so that a removal exactly undoes an addition.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Document, DocumentMut, Item, Table};

use super::json::Edits;
use super::splice;
use crate::model::{Error, Result};
use crate::project::syntax::{inline, key};
use crate::sys::text::{Text, line_at, line_end, without_break};

/// The most that a TOML config may hold. Its parser builds a tree of the whole file.
const LIMIT: usize = 2 << 20;

/// The error is a line and a cause.
pub fn parse(text: &str) -> Result<Value, (usize, String)> {
    if text.len() > LIMIT {
        let why = format!("a config in TOML may hold at most {} MiB", LIMIT >> 20);
        return Err((line_at(text, LIMIT), why));
    }
    toml::from_str(text).map_err(|why| {
        (line_at(text, why.span().map_or(0, |span| span.start)), why.message().to_owned())
    })
}

fn broken(why: toml_edit::TomlError) -> Error {
    Error::new(why.message())
}

/// Sets or removes the tables `[section.NAME]`.
pub fn set(text: &mut String, section: &str, edits: &Edits) -> Result<()> {
    let document = Document::parse(text.as_str()).map_err(broken)?;
    let servers = document.get(section);
    if servers.is_some_and(Item::is_value) {
        return set_inline(text, section, edits);
    }
    let end = line_end(text);
    // Runs of lines, each with the table that takes its place, and the tables that go at the end.
    let mut splices = Vec::new();
    let mut appended = Vec::new();
    for (name, entry) in edits {
        let found = servers.and_then(|servers| servers.get(name));
        let mut spans = Vec::new();
        if let Some(item) = found {
            lines_of(item, text, &mut spans);
        }
        let table = entry.and_then(Value::as_object).map(|fields| {
            let lines = fields
                .iter()
                .map(|(name, value)| format!("{end}{} = {}", key(name), inline(value)));
            format!("[{section}.{}]{}", key(name), String::from_iter(lines))
        });
        if let [only] = &spans[..]
            && found.and_then(Item::as_table).is_some_and(has_own_header)
        {
            splices.push((only.clone(), table));
        } else {
            splices.extend(spans.into_iter().map(|span| (span, None)));
            appended.extend(table);
        }
    }
    let loses_first_lines = splices.iter().any(|(span, table)| span.start == 0 && table.is_none());
    let splices = splices.into_iter().map(|(span, table)| match table {
        Some(table) => (span, table),
        // Lines go with the blank line that set them apart.
        None => (without_break(without_break(&text[..span.start])).len()..span.end, String::new()),
    });
    let splices = splices.collect();
    splice::apply(text, splices);
    if loses_first_lines {
        text.drain(..text.len() - text.trim_start_matches(['\r', '\n']).len());
    }
    for table in appended {
        if text.is_empty() {
            *text = table + end;
        } else {
            text.insert_str(without_break(text).len(), &format!("{end}{end}{table}"));
        }
    }
    Ok(())
}

fn has_own_header(table: &Table) -> bool {
    !table.is_dotted() && !table.is_implicit()
}

/// The runs of whole lines that define an item, without their last line break.
fn lines_of(item: &Item, text: &str, spans: &mut Vec<Range<usize>>) {
    if item.as_table().is_none_or(has_own_header)
        && let Some(span) = item.span()
    {
        let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let end = text[span.end..].find(['\r', '\n']).map_or(text.len(), |at| span.end + at);
        // Lines that follow one another are one run.
        match spans.last_mut() {
            Some(run) if run.end <= start && text[run.end..start].trim().is_empty() => {
                run.end = end
            }
            _ => spans.push(start..end),
        }
    }
    for (_, inner) in item.as_table().into_iter().flatten() {
        lines_of(inner, text, spans);
    }
}

/// No `[table]` can extend `section = { … }`, so the entry goes inside the braces.
fn set_inline(text: &mut String, section: &str, edits: &Edits) -> Result<()> {
    let mut document: DocumentMut = text.parse().map_err(broken)?;
    if let Some(servers) = document.get_mut(section).and_then(Item::as_inline_table_mut) {
        for (name, entry) in edits {
            match entry {
                Some(entry) => servers.insert(*name, inline(entry).parse().map_err(broken)?),
                None => servers.remove(name),
            };
        }
    }
    let mut edited = document.to_string();
    edited.truncate(if text.ends_with('\n') { edited.len() } else { without_break(&edited).len() });
    *text = Text { content: text.clone(), ..Text::default() }.rewritten(&edited).content;
    Ok(())
}
