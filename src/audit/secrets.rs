//! Tokens and keys that a skill holds, as findings.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Hit, Rule, Severity, few, pattern};
use crate::model::Digest;
use crate::model::secrets::{issued, labelled};

/// How many bytes before a token may say that it is not a real one.
const LABEL_LENGTH: usize = 80;

static CALLS_IT_AN_EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?:(?:^|[^a-z./@])(?:example|sample|fake|dummy|mock)(?:[^a-z.\n]|s\b)|e\.g\.)[^\n]*$",
    )
});

pub fn find(text: &[u8]) -> impl Iterator<Item = Hit> {
    let certain = issued(text).map(|(what, at)| {
        let label = &text[at.start.saturating_sub(LABEL_LENGTH)..at.start];
        (at, Severity::serious_if(!CALLS_IT_AN_EXAMPLE.is_match(label)), format!("holds {what}"))
    });
    let likely = labelled(text)
        .map(|at| (at, Severity::Warning, "holds what looks like a secret".to_owned()));
    few(numbered(text, certain)).chain(few(numbered(text, likely)))
}

/// Counts lines from each find to the next, so that many finds cost no more than one.
fn numbered(
    text: &[u8],
    found: impl Iterator<Item = (Range<usize>, Severity, String)>,
) -> impl Iterator<Item = Hit> {
    let (mut line, mut counted) = (1, 0);
    found.map(move |(at, severity, message)| {
        line += memchr::memchr_iter(b'\n', &text[counted..at.start]).count();
        counted = at.start;
        Hit { line, rule: Rule::EmbeddedSecret, severity, message, content: Digest::of(&text[at]) }
    })
}
