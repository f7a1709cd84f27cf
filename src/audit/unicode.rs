//! Characters that carry or reorder text unseen.
//!
//! Honest skills are full of emoji joiners, variation selectors, BOMs and zero-width spaces, but
//! only one or two at a time. It takes a run of them to spell anything.

use std::borrow::Cow;

use super::{Hit, Rule, Severity, few};
use crate::model::{Digest, count};

const SHORTEST_RUN: usize = 8;

/// The only honest use of tag characters: after 🏴, the flags of England, Scotland and Wales.
const FLAGS: [&str; 3] = ["gbeng", "gbsct", "gbwls"];

fn is_tag(c: char) -> bool {
    matches!(u32::from(c), 0xe0000..=0xe007f)
}

fn is_bidi(c: char) -> bool {
    matches!(u32::from(c), 0x202a..=0x202e | 0x2066..=0x2069)
}

fn is_invisible(c: char) -> bool {
    let is_selector = matches!(u32::from(c), 0xfe00..=0xfe0f | 0xe0100..=0xe01ef);
    let has_no_width = matches!(u32::from(c), 0xad | 0x200b..=0x200f | 0x2060..=0x2064 | 0xfeff);
    is_selector || has_no_width || is_tag(c) || is_bidi(c)
}

/// The text without what cannot be seen, which could otherwise split a word that a pattern needs.
pub fn visible(text: &str) -> Cow<'_, str> {
    let has_any = !text.is_ascii() && text.contains(is_invisible);
    if has_any { text.replace(is_invisible, "").into() } else { text.into() }
}

pub fn find(text: &str) -> impl Iterator<Item = Hit> {
    let lines = (1..).zip(text.split('\n')).filter(|(_, line)| !line.is_ascii());
    few(lines.filter_map(|(line, text)| {
        let message = hidden_in(text)?;
        let content = Digest::of(text.trim_end_matches('\r'));
        Some(Hit { line, rule: Rule::HiddenUnicode, severity: Severity::Serious, message, content })
    }))
}

fn hidden_in(line: &str) -> Option<String> {
    let is_flag = |rest: &str| {
        let tags = rest.chars().take_while(|c| is_tag(*c)).map(|c| u32::from(c) - 0xe0000);
        FLAGS.iter().any(|flag| tags.clone().eq(flag.chars().map(u32::from).chain([0x7f])))
    };
    let flags = line.split('🏴').skip(1).filter(|rest| is_flag(rest)).count();
    let tags = line.matches(is_tag).count() - flags * "gbeng\x7f".len();
    if tags > 0 {
        return Some(format!("hides text in {}", count(tags, "Unicode tag character")));
    }
    if let Some(control) = line.chars().find(|c| is_bidi(*c)) {
        return Some(format!("reorders text with the bidi control U+{:04X}", u32::from(control)));
    }
    let longest = line.split(|c| !is_invisible(c)).map(|run| run.chars().count()).max()?;
    (longest >= SHORTEST_RUN).then(|| format!("holds a run of {longest} invisible characters"))
}
