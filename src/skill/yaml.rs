//! YAML read into JSON values, with numbers kept as the text their author wrote.
//!
//! `version: 1.10` must not become 1.1, but a parser yields a scalar's text only if it is a string.
//! So a document that has numbers is read a second time, with quotes around them.

use std::ops::Range;

use serde_json::Value;
use serde_saphyr::granit_parser::{ScalarStyle, Scanner, StrInput, TokenType};
use serde_saphyr::{NonFiniteFloatPolicy, Options};

#[derive(Clone, Debug)]
pub struct YamlError {
    /// From 1.
    pub line: usize,
    pub message: String,
}

pub fn parse(text: &str) -> Result<Value, YamlError> {
    let read = |text: &str| {
        serde_saphyr::from_str_with_options(text, options()).map_err(|e| describe(text, e))
    };
    let value = read(text)?;
    if has_number(&value) { read(&quote_numbers(text)) } else { Ok(value) }
}

fn options() -> Options {
    serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_total_scalar_bytes: 8 << 20 },
    }
}

fn describe(text: &str, error: serde_saphyr::Error) -> YamlError {
    let message = error.without_snippet().to_string();
    // The parser's own position is within the YAML, which may be only part of a file.
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let line = error.location().map_or(1, |at| at.line() as usize);
    // To YAML a lone carriage return ends a line, and to an editor it does not.
    let ends = text.match_indices(['\r', '\n']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
    let returns = ends.take(line.saturating_sub(1)).filter(|(_, end)| *end == "\r").count();
    YamlError { line: line - returns, message: message.to_owned() }
}

fn has_number(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_number),
        Value::Object(map) => map.values().any(has_number),
        other => other.is_number(),
    }
}

/// Quotes each bare word that could be a number. One that is not stays the same string.
fn quote_numbers(text: &str) -> String {
    let (mut quoted, mut done) = (String::new(), 0);
    for Token { kind, bytes, .. } in tokens(text) {
        if let TokenType::Scalar { style: ScalarStyle::Plain { .. }, value, .. } = kind
            && value.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
            && value.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
        {
            quoted += &format!("{}'{value}'", &text[done..bytes.start]);
            done = bytes.end;
        }
    }
    quoted + &text[done..]
}

/// A scalar's text.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Bool(value) => Some(value.to_string()),
        _ => None,
    }
}

/// The items of a list, or of one comma-separated string.
pub fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(text).collect(),
        Value::String(all) => all.split(',').filter_map(|item| text(&item.into())).collect(),
        _ => Vec::new(),
    }
}

/// Any text, written on one line so that every YAML reader takes it for that string.
pub fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " -_.,'()/".contains(c))
        && !KEYWORDS.contains(&&*text.to_lowercase());
    if is_plain && !text.contains("---") {
        return text.to_owned();
    }
    // JSON leaves these bare, and YAML forbids them or reads them as line ends.
    let escape = |c: char| match c as u32 {
        code @ (0x7f..=0x9f | 0x2028 | 0x2029 | 0xfeff | 0xfffe | 0xffff) => {
            format!("\\u{code:04x}")
        }
        _ => c.to_string(),
    };
    // Some readers end the frontmatter at the first `---`, wherever it is.
    String::from_iter(Value::from(text).to_string().chars().map(escape)).replace("---", "--\\u002d")
}

/// The line, from 1, on which a top-level field starts.
pub fn line_of(text: &str, field: &str) -> Option<usize> {
    let key =
        |line: &str| Some(line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']) == field);
    text.lines().position(|line| key(line) == Some(true)).map(|at| at + 1)
}

/// A piece of YAML syntax, for when the way that something is written matters.
pub struct Token<'a> {
    pub kind: TokenType<'a>,
    /// From 1.
    pub line: usize,
    pub bytes: Range<usize>,
}

/// The tokens up to the first error.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    Scanner::new(StrInput::new(text)).map_while(|token| {
        let (span, kind) = token.ok()?.into_parts();
        let bytes = span.start.byte_offset()?..span.end.byte_offset()?;
        Some(Token { kind, line: span.start.line(), bytes })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_stay_as_written() {
        let value = parse("a: 1.10\nb: &x [0x10, {c: 2}, no]\nd: *x\ne:\nf: true\n").unwrap();
        let list = json!(["0x10", { "c": "2" }, "no"]);
        assert_eq!(value, json!({ "a": "1.10", "b": list, "d": list, "e": null, "f": true }));
    }

    #[test]
    fn an_alias_bomb_is_refused() {
        let mut bomb = format!("a0: &a0 [{}]\n", "x".repeat(1000));
        for level in 1..30 {
            bomb += &format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
        }
        assert!(parse(&bomb).is_err());
    }
}
