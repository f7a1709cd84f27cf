//! Tokens and keys that a skill holds, as findings.

use std::ops::Range;

use super::{Hit, Rule, Severity, few};
use crate::model::Digest;
use crate::model::secrets::{issued, labelled};

pub fn find(text: &[u8]) -> impl Iterator<Item = Hit> {
    let certain = issued(text).map(|(what, at)| (at, Severity::Serious, format!("holds {what}")));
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
