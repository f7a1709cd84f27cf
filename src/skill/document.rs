//! A SKILL.md split into frontmatter and body: read strictly, and failing that, leniently.

use std::ops::Range;

use serde_json::{Map, Value};

use super::Frontmatter;
use super::yaml::{self, YamlError};
use crate::model::{Error, Result};
use crate::sys::text::{self, Encoding, Text};

const MAX_FRONTMATTER: usize = 256 << 10;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub frontmatter: Frontmatter,
    /// Every field, known or not.
    pub fields: Map<String, Value>,
    /// The text after the frontmatter, with `\n` line ends.
    pub body: String,
    /// The line of the file that the body starts on.
    pub body_line: usize,
    pub has_frontmatter: bool,
    /// Why strict YAML rejects the frontmatter, with the line in the file.
    pub yaml_error: Option<YamlError>,
    /// How the file is saved, if that is not plain UTF-8.
    pub odd_encoding: Option<&'static str>,
}

impl Document {
    /// Fails only past the limit on frontmatter.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (content, odd_encoding) = match Text::decode(bytes) {
            Ok(Text { content, encoding: Encoding::Utf8 }) => (content, None),
            Ok(Text { content, encoding: Encoding::Utf8WithBom }) => {
                (content, Some("starts with a byte order mark"))
            }
            Ok(Text { content, .. }) => (content, Some("is saved as UTF-16")),
            Err(_) => (String::from_utf8_lossy(bytes).into_owned(), Some("is not UTF-8 text")),
        };
        let (content, odd_encoding) = match content.contains('\r') && !content.contains('\n') {
            true => (content.replace('\r', "\n"), Some("ends its lines with CR alone")),
            false => (content, odd_encoding),
        };
        let content = text::with_lf(&content);
        let mut document = Self { odd_encoding, body_line: 1, ..Self::default() };
        let Some((header, body_start)) = split(&content) else {
            document.body = content.into_owned();
            return Ok(document);
        };
        if header.len() > MAX_FRONTMATTER {
            return Err(Error::new("its frontmatter is over the limit of 256 KiB"));
        }
        let lines_before = text::line_at(&*content, header.start) - 1;
        document.fields = strict(&content[header.clone()]).unwrap_or_else(|error| {
            document.yaml_error = Some(YamlError { line: error.line + lines_before, ..error });
            lenient(&content[header])
        });
        document.has_frontmatter = true;
        document.frontmatter = Frontmatter::read(&document.fields);
        document.body = content[body_start..].to_owned();
        document.body_line = text::line_at(&*content, body_start);
        Ok(document)
    }

    /// What had to be forgiven, each as the end of a sentence about the file.
    pub fn oddities(&self) -> Vec<String> {
        let yaml = self.yaml_error.as_ref().map(|YamlError { line, message }| {
            format!("is not strict YAML (line {line}: {message}), so it was read leniently")
        });
        let bare = (!self.has_frontmatter).then_some("has no frontmatter");
        let plain = self.odd_encoding.into_iter().chain(bare).map(str::to_owned);
        plain
            .chain(yaml)
            .chain(self.frontmatter.faults.iter().map(|f| format!("has {}", f.what)))
            .collect()
    }
}

/// Where the frontmatter lies, and where the body starts.
pub(super) fn split(text: &str) -> Option<(Range<usize>, usize)> {
    let mut offset = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        offset += line.len();
        (line.trim_end(), offset - line.len(), offset)
    });
    let (_, _, start) = lines.find(|(line, ..)| !line.is_empty()).filter(|(l, ..)| *l == "---")?;
    let (_, end, body) = lines.find(|(line, ..)| *line == "---")?;
    Some((start..end, body))
}

fn strict(header: &str) -> Result<Map<String, Value>, YamlError> {
    match yaml::parse(header)? {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Map::new()),
        _ => Err(YamlError { line: 1, message: "it is not a map of fields".to_owned() }),
    }
}

/// The header's top-level fields, each with the lines that continue it.
pub(super) fn fields_of(header: &str) -> Vec<Range<usize>> {
    let (mut fields, mut offset) = (Vec::<Range<usize>>::new(), 0);
    for line in header.split_inclusive('\n') {
        let key = line.split_once(':').map_or("", |(key, _)| key.trim_end());
        let is_key = |c: char| c.is_alphanumeric() || "-_\"'".contains(c);
        match fields.last_mut() {
            Some(last) if key.is_empty() || !key.chars().all(is_key) => last.end += line.len(),
            _ => fields.push(offset..offset + line.len()),
        }
        offset += line.len();
    }
    fields
}

/// Reads each field alone, so that one bad value does not hide what the others declare.
fn lenient(header: &str) -> Map<String, Value> {
    let mut fields = Map::new();
    for range in fields_of(header).into_iter().take(1000) {
        let field = &header[range];
        // Aliases are dropped here: each field would get its own allowance for expanding them.
        let has_alias = field.contains('&') && field.contains('*');
        let read = |text: &str| strict(text).ok().filter(|_| !has_alias || field.len() < 128);
        if let Some(read) = read(field).or_else(|| strict(&quote_values(field)).ok()) {
            fields.extend(read);
        } else if let Some((key, value)) = field.split_once(':') {
            let words: Vec<&str> = value.split_whitespace().collect();
            fields.insert(key.trim().to_owned(), words.join(" ").into());
        }
    }
    fields
}

/// Indents with spaces, and quotes each value that YAML rejects on a line of its own.
fn quote_values(field: &str) -> String {
    let mend = |line: &str| {
        let rest = line.trim_start();
        let indent = line[..line.len() - rest.len()].replace('\t', "  ");
        let (dash, rest) = rest.strip_prefix("- ").map_or(("", rest), |rest| ("- ", rest));
        match rest.split_once(": ").or(Some(("", rest)).filter(|_| !dash.is_empty())) {
            Some((key, value)) if rest.contains('*') || yaml::parse(rest).is_err() => {
                let colon = if key.is_empty() { "" } else { ": " };
                format!("{indent}{dash}{key}{colon}{}\n", Value::from(value.trim()))
            }
            _ => format!("{indent}{dash}{rest}\n"),
        }
    };
    field.lines().take(1000).map(mend).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(header: &str) -> Document {
        Document::parse(format!("---\n{header}\n---\nBody\n").as_bytes()).unwrap()
    }

    #[test]
    fn values_that_yaml_rejects_are_read_with_a_warning() {
        for description in ["Use when: asked", "`x` does y", "[beta] does y", "@me", "*bold* text"]
        {
            let document = read(&format!("name: a\ndescription: {description}\nversion: 1.10"));
            assert_eq!(document.frontmatter.description.unwrap(), description);
            assert_eq!(document.frontmatter.version.unwrap(), "1.10");
            assert_eq!(document.yaml_error.unwrap().line, 3, "{description}");
        }
    }

    #[test]
    fn a_bad_value_hides_no_server() {
        let document = read("description: a: b\n  more\nmcp:\n\tserver_name: s\n\tcommand: x: y");
        assert_eq!(document.frontmatter.description.unwrap(), "a: b more");
        assert_eq!(document.frontmatter.server.unwrap().1.to_string(), "\"x: y\"");
    }

    #[test]
    fn line_ends_and_encodings_do_not_change_the_fields() {
        let text = "---\r\nname: é\r\n---\r\nBody\r\n";
        for encoding in [Encoding::Utf8, Encoding::Utf8WithBom, Encoding::Utf16Le] {
            let document = Document::parse(&encoding.encode(text)).unwrap();
            assert_eq!(document.frontmatter.name.as_deref(), Some("é"));
            assert_eq!((&*document.body, document.body_line), ("Body\n", 4));
            assert_eq!(document.oddities().is_empty(), encoding == Encoding::Utf8);
        }
    }

    #[test]
    fn a_file_without_frontmatter_is_all_body() {
        let document = Document::parse(b"# Title\n---\nname: x\n---\n").unwrap();
        assert_eq!(document.oddities(), ["has no frontmatter"]);
        assert!(document.body.starts_with("# Title"));
    }
}
