//! Finding the parts of JSON with comments by going through its tokens.
//!
//! A tree of a file takes many times the file's size in memory, and Claude Code's `~/.claude.json`
//! grows with every project. So a value is a range of the text until someone asks for it.
//! Everything here but [`check`] takes a text that has passed it.

use std::borrow::Cow;
use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, parse_to_serde_value};
use serde::de::IgnoredAny;
use serde_json::Value;

/// Comments and trailing commas, and nothing else that JSON forbids.
fn options() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// Passes a text that holds an object, or no value at all. The error is a line and a cause.
pub fn check(text: &str) -> Result<(), (usize, String)> {
    parse_to_serde_value::<IgnoredAny>(text, &options())
        .map_err(|why| (why.line_display(), why.kind().to_string().to_lowercase()))?;
    match tokens(text, 0..text.len()).find(|(token, _)| !is_comment(token)) {
        None | Some((Token::OpenBrace, _)) => Ok(()),
        Some(_) => Err((1, "it is not a JSON object".to_owned())),
    }
}

pub fn has_trailing_comma(text: &str) -> bool {
    let options = ParseOptions { allow_trailing_commas: false, ..options() };
    parse_to_serde_value::<IgnoredAny>(text, &options).is_err()
}

/// The value that a text, or a part of one, holds.
pub fn value(text: &str) -> Value {
    parse_to_serde_value(text, &options()).unwrap_or_default()
}

/// The tokens and comments in a part of a text, each with where it is in the whole.
pub fn tokens(text: &str, part: Range<usize>) -> impl Iterator<Item = (Token<'_>, Range<usize>)> {
    let offset = part.start;
    let mut scanner = Scanner::new(&text[part], &Default::default());
    std::iter::from_fn(move || {
        let token = scanner.scan().ok()??;
        Some((token, offset + scanner.token_start()..offset + scanner.token_end()))
    })
}

pub fn is_comment(token: &Token) -> bool {
    matches!(token, Token::CommentLine(_) | Token::CommentBlock(_))
}

/// A field of an object, or an item of an array.
pub struct Member<'a> {
    pub key: Option<Cow<'a, str>>,
    /// Where its key starts, or its value if it has no key.
    pub start: usize,
    pub value: Range<usize>,
    pub comma: Option<usize>,
    /// Whether the last thing before it is a `//` comment.
    pub follows_comment: bool,
}

/// The members of the object or array in `container`. Any other value has none.
pub fn members(text: &str, container: Range<usize>) -> impl Iterator<Item = Member<'_>> {
    let mut is_after_comment = false;
    let significant = tokens(text, container).filter_map(move |(token, range)| {
        let is_line_comment = matches!(token, Token::CommentLine(_));
        let follows_comment = std::mem::replace(&mut is_after_comment, is_line_comment);
        (!is_comment(&token)).then_some((token, range, follows_comment))
    });
    let mut rest = significant.peekable();
    let is_object = matches!(rest.next(), Some((Token::OpenBrace, ..)));
    std::iter::from_fn(move || {
        let (mut token, mut value, follows_comment) = rest.next()?;
        let start = value.start;
        let mut key = None;
        if is_object && let Token::String(name) = token {
            key = Some(name);
            // The colon comes first.
            (token, value, _) = rest.nth(1)?;
        }
        let mut depth = 0_usize;
        loop {
            match token {
                Token::OpenBrace | Token::OpenBracket => depth += 1,
                Token::CloseBrace | Token::CloseBracket => depth = depth.checked_sub(1)?,
                _ => {}
            }
            if depth == 0 {
                break;
            }
            (token, Range { end: value.end, .. }, _) = rest.next()?;
        }
        let comma = rest.next_if(|(token, ..)| matches!(token, Token::Comma));
        let comma = comma.map(|(_, range, _)| range.start);
        Some(Member { key, start, value, comma, follows_comment })
    })
}

/// Where the value of an object's field is. Of two fields with one key, the last counts.
pub fn field(text: &str, object: Range<usize>, key: &str) -> Option<Range<usize>> {
    let fields = members(text, object).filter(|member| member.key.as_deref() == Some(key));
    fields.last().map(|member| member.value)
}

/// Where the value is that these keys lead to.
pub fn find(text: &str, path: &[&str]) -> Option<Range<usize>> {
    if !path.is_empty() {
        return path.iter().try_fold(0..text.len(), |object, key| field(text, object, key));
    }
    let mut significant = tokens(text, 0..text.len()).filter(|(token, _)| !is_comment(token));
    Some(significant.next()?.1.start..significant.last()?.1.end)
}

/// The members of the object or array that these keys lead to.
pub fn members_at<'a>(text: &'a str, path: &[&str]) -> impl Iterator<Item = Member<'a>> + use<'a> {
    members(text, find(text, path).unwrap_or_default())
}
