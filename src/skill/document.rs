//! A SKILL.md split into frontmatter and body: read strictly, and failing that, leniently.

use std::ops::Range;

use itertools::Itertools;
use serde_json::{Map, Value};

use super::Frontmatter;
use super::text_link::{checked_out_as_text, could_be_target};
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
    /// What was meant as frontmatter and is not strict YAML, less its control characters.
    garbled: String,
}

impl Document {
    /// Fails only past the limit on frontmatter.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (mut content, mut odd_encoding) = match Text::decode(bytes) {
            Ok(Text { content, encoding: Encoding::Utf8 }) => (content, None),
            Ok(Text { content, encoding: Encoding::Utf8WithBom }) => {
                (content, Some("starts with a byte order mark"))
            }
            Ok(Text { content, .. }) => (content, Some("is saved as UTF-16")),
            Err(_) => (String::from_utf8_lossy(bytes).into_owned(), Some("is not UTF-8 text")),
        };
        if content.contains('\r') && !content.contains('\n') {
            content = content.replace('\r', "\n");
            odd_encoding = Some("ends its lines with CR alone");
        }
        let content = text::with_lf(&content);
        let mut document = Self { odd_encoding, body_line: 1, ..Self::default() };
        let Some((header, body_start)) = split(&content) else {
            let plain = printable(&content[..content.floor_char_boundary(MAX_FRONTMATTER)]);
            if let Some(rest) = plain.trim_start().strip_prefix("---") {
                document.garbled = rest.split("\n---").next().unwrap_or_default().to_owned();
            }
            document.body = content.into_owned();
            return Ok(document);
        };
        if header.len() > MAX_FRONTMATTER {
            return Err(Error::new("its frontmatter is over the limit of 256 KiB"));
        }
        let lines_before = text::line_at(&*content, header.start) - 1;
        document.fields = strict(&content[header.clone()]).unwrap_or_else(|error| {
            document.yaml_error = Some(YamlError { line: error.line + lines_before, ..error });
            document.garbled = printable(&content[header.clone()]);
            lenient(&content[header])
        });
        document.has_frontmatter = true;
        document.frontmatter = Frontmatter::read(&document.fields);
        document.body = content[body_start..].to_owned();
        document.body_line = text::line_at(&*content, body_start);
        Ok(document)
    }

    /// Whether its author seems to have written this field, in a way that `fields` may not show.
    pub fn garbles(&self, key: &str) -> bool {
        let is_it = |line: &&str| {
            let written = line.split([':', '=']).next().unwrap_or_default();
            written.trim_matches(|c: char| !c.is_alphanumeric()) == key
        };
        let is_read = self.fields.get(key).is_some_and(|value| !value.is_null());
        self.garbled.lines().filter(is_it).count() > usize::from(is_read)
    }

    /// What had to be forgiven, each as the end of a sentence about the file.
    pub fn oddities(&self) -> Vec<String> {
        let mut oddities = Vec::from_iter(self.odd_encoding.map(str::to_owned));
        if !self.has_frontmatter {
            oddities.push("has no frontmatter".to_owned());
        }
        if let Some(YamlError { line, message }) = &self.yaml_error {
            let why = format!("line {line}: {message}");
            oddities.push(format!("is not strict YAML ({why}), so it was read leniently"));
        }
        oddities.extend(self.frontmatter.faults.iter().map(|fault| format!("has {}", fault.what)));
        oddities
    }

    /// Refuses a file that holds nothing but the path of another.
    pub fn refuse_text_link(&self) -> Result<()> {
        let body = self.body.as_str();
        let is_path = could_be_target(body) && (body.starts_with("../") || !body.contains(' '));
        if !self.has_frontmatter && is_path && body.ends_with(".md") {
            return Err(checked_out_as_text("its SKILL.md", body));
        }
        Ok(())
    }

    /// Refuses a file that opens its frontmatter and never closes it.
    pub fn check_closed(&self) -> Result<()> {
        let first_line = self.body.lines().map(str::trim_end).find(|line| !line.is_empty());
        if !self.has_frontmatter && first_line == Some("---") {
            let hint = "end it with a line that holds only `---`";
            return Err(Error::new("its frontmatter is never closed").hint(hint));
        }
        Ok(())
    }
}

/// Where the frontmatter lies, and where the body starts.
pub(super) fn split(text: &str) -> Option<(Range<usize>, usize)> {
    let (mut start, mut offset) = (None, 0);
    for line in text.split_inclusive('\n') {
        match (line.trim_end(), start) {
            ("---", Some(start)) => return Some((start..offset, offset + line.len())),
            ("---", None) => start = Some(offset + line.len()),
            ("", None) | (_, Some(_)) => {}
            (_, None) => return None,
        }
        offset += line.len();
    }
    None
}

/// The text as a terminal shows it.
fn printable(text: &str) -> String {
    let is_unseen = |c: char| c.is_control() && c != '\n' || c == '\u{feff}';
    console::strip_ansi_codes(text).replace(is_unseen, "")
}

fn strict(header: &str) -> Result<Map<String, Value>, YamlError> {
    // The parser stops at some of these as if the text ended there, and reads others into a key.
    if let Some(at) = header.find(|c: char| c.is_control() && !c.is_whitespace()) {
        let message = "it holds a control character".to_owned();
        return Err(YamlError { line: text::line_at(header, at), message });
    }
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
        let may_expand = field.len() >= 128 && field.contains('&') && field.contains('*');
        if !may_expand && let Ok(read) = strict(field) {
            fields.extend(read);
        } else if let Ok(read) = strict(&field.lines().take(1000).map(quote_value).join("")) {
            fields.extend(read);
        } else if let Some((key, value)) = field.split_once(':') {
            fields.insert(key.trim().to_owned(), value.split_whitespace().join(" ").into());
        }
    }
    fields
}

/// The line indented with spaces, and with quotes around its value if YAML rejects that.
fn quote_value(line: &str) -> String {
    let rest = line.trim_start();
    let (dash, item) = rest.split_at(if rest.starts_with("- ") { 2 } else { 0 });
    let start = line[..line.len() - rest.len()].replace('\t', "  ") + dash;
    let is_rejected = item.contains('*') || yaml::parse(item).is_err();
    let quoted = |value: &str| Value::from(value.trim());
    match item.split_once(": ") {
        Some((key, value)) if is_rejected => format!("{start}{key}: {}\n", quoted(value)),
        None if is_rejected && !dash.is_empty() => format!("{start}{}\n", quoted(item)),
        _ => format!("{start}{item}\n"),
    }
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
