//! Telling what a formatter or a generator did to a file from what a person did.
//!
//! Prettier pads a table and changes quotes, and rulesync folds a description. As a patch, that would
//! conflict with every later version. Only known respellings are passed over, so in doubt it is an edit.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use regex::Regex;
use serde_json::{Map, Value};

use crate::model::{RelPath, Result};
use crate::skill::{Document, File, Files, yaml};
use crate::sys::text::with_lf;

/// The languages in which no line break or indentation means anything, by extension or name.
const FREE_FORM: &str = "cjs css htm html javascript js json jsonc jsx mjs scss ts tsx typescript";

/// `copy` with what is only spelled otherwise as `source` has it, and the files that this changed.
pub fn undo(copy: &Files, source: &Files) -> Result<(Files, Vec<RelPath>)> {
    let mut files = Vec::new();
    let mut respelled = Vec::new();
    for file in copy.iter() {
        let original = source.get(file.path.as_str());
        let original = original.filter(|original| original.text_digest != file.text_digest);
        let restored = original.map(|original| restore(file, original)).transpose()?.flatten();
        let restored = restored.filter(|restored| restored.text_digest != file.text_digest);
        respelled.extend(restored.as_ref().map(|file| file.path.clone()));
        files.push(restored.unwrap_or_else(|| file.clone()));
    }
    Ok((Files::new(files)?, respelled))
}

pub fn say_the_same(one: &Files, other: &Files) -> Result<bool> {
    Ok(undo(one, other)?.0.listing() == other.listing())
}

fn restore(file: &File, original: &File) -> Result<Option<File>> {
    let texts = [file.content.read()?, original.content.read()?].map(String::from_utf8);
    let [Ok(ours), Ok(theirs)] = texts else { return Ok(None) };
    let language = file.path.file_name().rsplit_once('.').map_or("", |(_, extension)| extension);
    if !matches!(language, "md" | "mdc" | "markdown") {
        let is_same = code(&ours, language) == code(&theirs, language);
        return is_same.then(|| file.holding(theirs)).transpose();
    }
    let [Ok(edited), Ok(written)] = [&ours, &theirs].map(|text| Document::parse(text.as_bytes()))
    else {
        return Ok(None);
    };
    let is_comment = |line: &&str| line.trim_start().starts_with('#');
    let mut comments = ours.lines().take(edited.body_line - 1).filter(is_comment);
    let has_new_comment = comments.any(|comment| !theirs.contains(comment.trim()));
    if has_new_comment || !same_value(&meant(edited.fields), &meant(written.fields)) {
        return Ok(None);
    }
    if same_prose(&edited.body, &written.body) {
        return file.holding(theirs).map(Some);
    }
    // The frontmatter may be respelled though the body is edited. Generators also drop the blank
    // lines between the two.
    let theirs = with_lf(&theirs);
    let header = theirs.strip_suffix(written.body.trim_start_matches('\n'));
    let text = header.map(|header| format!("{header}{}", edited.body.trim_start_matches('\n')));
    text.map(|text| file.holding(text)).transpose()
}

/// The fields without those that gh and rulesync add for their own use.
fn meant(mut fields: Map<String, Value>) -> Value {
    let mut metadata = fields.remove("metadata").unwrap_or(Map::new().into());
    if let Some(metadata) = metadata.as_object_mut() {
        metadata.retain(|key, _| !key.starts_with("github-") && key != "local-path");
    }
    fields.insert("metadata".to_owned(), metadata);
    fields.retain(|key, value| key != "targets" || yaml::texts(value) != ["*"]);
    fields.into()
}

/// A YAML writer may fold a text, and write `1.10` back as `1.1` and a date as a time.
pub fn same_value(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same_value(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, b))
        }
        (Value::String(a), Value::String(b)) => {
            a.trim().trim_end_matches("T00:00:00Z") == b.trim().trim_end_matches("T00:00:00Z")
                || a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a))
        }
        _ => ours == theirs,
    }
}

/// Whether two Markdown texts render alike. The letters count too, since a comment is not rendered.
pub fn same_prose(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other)) && rendered(one) == rendered(other)
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphabetic()).map(|c| c.to_ascii_lowercase())
}

fn rendered(markdown: &str) -> Vec<String> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let mut pieces = Vec::new();
    let mut language = None;
    for event in TextMergeStream::new(Parser::new_ext(markdown, options)) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                let info = if let CodeBlockKind::Fenced(info) = kind { info } else { "".into() };
                pieces.push(format!("```{info}"));
                language = Some(info.split(' ').next().unwrap_or_default().to_owned());
            }
            Event::Text(text) if let Some(language) = &language => {
                pieces.extend(code(&text, language));
            }
            Event::End(TagEnd::CodeBlock) => {
                pieces.push("```".to_owned());
                language = None;
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                pieces.extend(text.split_whitespace().map(str::to_owned));
            }
            // Blank lines between a list's items make paragraphs of them.
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) | Event::SoftBreak => {}
            Event::Code(text) => pieces.push(format!("`{text}`")),
            Event::Start(
                Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. },
            ) => {
                pieces.push(format!("({dest_url} {title})"));
            }
            other => pieces.push(format!("{other:?}")),
        }
    }
    pieces
}

/// What is left of a text in this language once its layout is taken away.
fn code(text: &str, language: &str) -> Vec<String> {
    match language {
        "md" | "markdown" if !text.contains("```") && !text.contains("~~~") => rendered(text),
        "yaml" | "yml" if let Ok(value) = yaml::parse(text) => {
            vec![value.to_string(), letters(text).collect()]
        }
        _ if FREE_FORM.split(' ').any(|known| known == language) => tokens(text),
        _ => text.trim_end().lines().map(|line| line.trim_end().to_owned()).collect(),
    }
}

fn tokens(text: &str) -> Vec<String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let string = r#""(?:[^"\\\n]|\\.)*"|\B'(?:[^'\\\n]|\\.)*'"#;
        Regex::new(&format!(r"{string}|\d+\.\d+|\w+|=>|/>|[^\s;]")).expect("valid")
    });
    let mut tokens = Vec::<String>::new();
    let mut open = Vec::new();
    // Where the brackets start that the last token has closed.
    let mut closed: Option<usize> = None;
    for token in TOKEN.find_iter(text).map(|found| found.as_str()) {
        // `(x) =>` is `x =>`, and `for (x of (all))` is `for (x of all)`.
        let is_needless = |start: &usize| match token {
            "=>" => tokens.len() - start == 3,
            ")" => {
                tokens[..*start].last().is_some_and(|before| ["(", "of", "in"].contains(&&**before))
            }
            _ => false,
        };
        if let Some(start) = closed.take().filter(is_needless) {
            tokens.pop();
            tokens.remove(start);
        }
        if [")", "]", "}"].contains(&token) {
            tokens.pop_if(|last| last == ",");
        }
        match token {
            "(" => open.push(tokens.len()),
            ")" => closed = open.pop(),
            _ => {}
        }
        let is_style = matches!(&tokens[..], [.., key, equals] if key == "style" && equals == "=");
        tokens.push(match token {
            _ if is_style => token.replace([' ', ';'], ""),
            "/>" => ">".to_owned(),
            "DOCTYPE" => token.to_lowercase(),
            _ if token.starts_with(['"', '\'']) => token.replace('\'', "\"").replace("\\\"", "\""),
            _ if token.contains('.') => token.trim_end_matches('0').to_owned(),
            _ => token.to_owned(),
        });
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_alike(path: &str, one: &str, other: &str) -> bool {
        let files = |text: &str| Files::new(vec![File::text(path, text.into()).unwrap()]).unwrap();
        say_the_same(&files(one), &files(other)).unwrap()
    }

    #[test]
    fn a_formatters_work_is_no_edit() {
        for (path, one, other) in [
            ("a.md", "Do:\n* *this*\n* that\n", "Do:\n\n- _this_\n\n- that\n"),
            ("a.md", "|a|b|\n|-|-|\n|1|2|", "| a | b |\n| --- | --- |\n| 1 | 2 |\n"),
            ("a.md", "---\nname: a b\n---\n\nText.", "---\nname: >-\n  a\n  b\n---\nText.\n"),
            ("a.md", "```json\n{\"a\":0.80}\n```", "```json\n{ \"a\": 0.8 }\n```\n"),
            ("a.js", "f((x) => [\"a\"])", "f(x => [\n  'a',\n]);\n"),
            ("a.js", "for (x of (a || [])) b", "for (x of a || []) b;"),
            (
                "a.html",
                "<!DOCTYPE html><br style=\"a:b;\">",
                "<!doctype html>\n<br style=\"a: b\" />\n",
            ),
            ("a.yaml", "a: [\"b\"]", "a:\n  - b\n"),
        ] {
            assert!(are_alike(path, one, other), "{one}");
        }
    }

    #[test]
    fn a_small_edit_is_one() {
        for (path, one, other) in [
            ("a.md", "Wait 10 s.", "Wait 100 s."),
            ("a.md", "Text.", "Text.\n\n[//]: # (A note.)"),
            ("a.md", "- a\n- b", "- a\n  - b"),
            ("a.md", "Never.", "**Never.**"),
            ("a.md", "---\nname: a\nallowed-tools: Bash\n---\n", "---\nname: a\n---\n"),
            ("a.md", "```python\nif a:\n  b\n  c\n```", "```python\nif a:\n  b\nc\n```"),
            ("a.md", "---\n# Why.\nname: a\n---\n", "---\nname: a\n---\n"),
            ("a.js", "a.join(', ')", "a.join(',')"),
            ("a.js", "(a + b) * c", "a + b * c"),
            ("a.sh", "echo \"$a\"", "echo '$a'"),
            ("a.yaml", "a: b", "a: b # Why."),
        ] {
            assert!(!are_alike(path, one, other), "{one}");
        }
    }
}
