//! Changing one field of a SKILL.md, and no other byte.

use std::ops::Range;

use serde_json::Value;

use super::document::{fields_of, split};
use super::{Document, yaml};
use crate::sys::text::{self, Text};

/// A SKILL.md with its `name:` line replaced, and every other byte kept.
/// `None` if it has no such line, in which case hosts go by the folder, or if other fields hang on
/// that line, as they do on a YAML anchor.
pub fn rename(bytes: &[u8], name: &str) -> Option<Vec<u8>> {
    field_at(&Text::decode(bytes).ok()?.content, "name")?;
    let renamed = set_field(bytes, "name", name)?;
    let (mut old, new) = (Document::parse(bytes).ok()?, Document::parse(&renamed).ok()?);
    old.fields.insert("name".to_owned(), name.into());
    let is_intact = new.yaml_error.is_none() && new.fields == old.fields;
    (is_intact || old.yaml_error.is_some()).then_some(renamed)
}

/// A SKILL.md with a new value for a field, where it is: at the top level, or else in `metadata`.
/// Quotes and comments stay, so `value` must be a plain word. A field that is in neither is added.
pub fn set_value(bytes: &[u8], key: &str, value: &str) -> Option<Vec<u8>> {
    let mut fields = Value::Object(Document::parse(bytes).ok()?.fields);
    let places = [format!("/{key}"), format!("/metadata/{key}")];
    let found = places.iter().find_map(|at| Some((at, yaml::text(fields.pointer(at)?)?)));
    let Some((place, old)) = found else { return set_field(bytes, key, value) };
    *fields.pointer_mut(place)? = value.into();
    let text = Text::decode(bytes).ok()?;
    let (header, _) = split(&text.content)?;
    // The old value may be spelled elsewhere too. Reading the result back tells which is the one.
    for (at, _) in text.content[header.clone()].match_indices(&old).take(200) {
        let (mut edited, start) = (text.clone(), header.start + at);
        edited.content.replace_range(start..start + old.len(), value);
        let edited = edited.to_bytes();
        if Document::parse(&edited).is_ok_and(|read| Value::Object(read.fields) == fields) {
            return Some(edited);
        }
    }
    if *place == places[0] { set_field(bytes, key, value) } else { None }
}

/// A Markdown file without these fields in its frontmatter. `None` unless they are surely gone.
pub fn remove_fields(bytes: &[u8], keys: &[&str]) -> Option<Vec<u8>> {
    let mut text = Text::decode(bytes).ok()?;
    for key in keys {
        while let Some(field) = field_at(&text.content, key) {
            text.content.replace_range(field, "");
        }
    }
    let left = Document::parse(&text.to_bytes()).ok()?.fields;
    keys.iter().all(|key| !left.contains_key(*key)).then(|| text.to_bytes())
}

/// A SKILL.md with one field replaced or added, and every other byte kept.
/// `None` if it has no frontmatter.
pub fn set_field(bytes: &[u8], key: &str, value: &str) -> Option<Vec<u8>> {
    let mut text = Text::decode(bytes).ok()?;
    let (header, _) = split(&text.content)?;
    let field = field_at(&text.content, key).unwrap_or(header.end..header.end);
    let line_end = text::line_end(&text.content[field.start..]);
    text.content.replace_range(field, &format!("{key}: {}{line_end}", yaml::scalar(value)));
    Some(text.to_bytes())
}

/// The lines of a SKILL.md that hold a top-level field.
fn field_at(text: &str, key: &str) -> Option<Range<usize>> {
    let (header, _) = split(text)?;
    let field = fields_of(&text[header.clone()])
        .into_iter()
        .map(|field| header.start + field.start..header.start + field.end)
        .find(|field| yaml::line_of(&text[field.clone()], key) == Some(1))?;
    // Comments and blank lines after the value are not part of it.
    let lines = text[field.clone()].split_inclusive('\n').rev();
    let after = lines.take_while(|line| line.starts_with('#') || line.trim().is_empty());
    Some(field.start..field.end - after.map(str::len).sum::<usize>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renaming_changes_only_the_name() {
        let before = "---\r\nm:\r\n  name: a\r\nname: >\r\n  old\r\n# note\r\n---\r\nname: b\r\n";
        let after = "---\r\nm:\r\n  name: a\r\nname: new\r\n# note\r\n---\r\nname: b\r\n";
        assert_eq!(rename(before.as_bytes(), "new").unwrap(), after.as_bytes());
        assert_eq!(rename(b"---\nname: a\n---\n", "12").unwrap(), b"---\nname: \"12\"\n---\n");
        assert_eq!(rename(b"name: a\n", "new"), None);
        for value in ["\n\n  old", " |\n  a\n\n  b", "\n- a"] {
            let renamed = rename(format!("---\nname:{value}\n\nx: 1\n---\n").as_bytes(), "new");
            assert_eq!(renamed.unwrap(), b"---\nname: new\n\nx: 1\n---\n");
        }
        assert_eq!(rename(b"---\nname: &n a\nmcp: { server_name: *n }\n---\n", "new"), None);
    }
}
