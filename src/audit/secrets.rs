//! Tokens and keys, told from the placeholders that documentation is full of.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::{Hit, Rule, Severity, few, pattern};

/// Formats that name their issuer. Each pattern's one group is the part that is secret.
const KNOWN: [(&str, &str); 12] = [
    ("a private key", r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]+: .*\n)*([A-Za-z\d+/]{40,})"),
    ("an AWS access key", r"\b(?:AKIA|ASIA)([A-Z2-7]{16})\b"),
    ("a GitHub token", r"\b(?:gh[pousr]_|github_pat_)(\w{36,})"),
    ("a GitLab token", r"\bglpat-([\w-]{20,})"),
    ("an Anthropic key", r"\bsk-ant-([\w-]{40,})"),
    ("an OpenAI key", r"\bsk-((?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z\d]{48,})"),
    ("a Slack token", r"\bxox[abeprs]-(\d[\w-]{24,})"),
    ("a Google API key", r"\bAIza([\w-]{35})"),
    ("a Stripe key", r"\b[sr]k_live_(\w{24,})"),
    ("an npm token", r"\bnpm_([A-Za-z\d]{36})\b"),
    ("a PyPI token", r"\bpypi-(AgE[\w-]{50,})"),
    ("a Hugging Face token", r"\bhf_([A-Za-z]{34})\b"),
];

static ISSUED: LazyLock<Regex> = LazyLock::new(|| pattern(&KNOWN.map(|it| it.1).join("|")));

/// Any long value that is given as a credential.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    let label = r#"(?:api[_-]?key|token|secret|password)[\\"']*(?:\s*[:=]\s*|\s)|bearer\s|basic\s"#;
    pattern(&format!(r#"(?i)(?:{label})[\\"']*([\w+/.-]{{20,}})"#))
});

/// Where the secret is, and which of the pattern's groups it is in.
fn secret(groups: &Captures) -> Option<(usize, Range<usize>)> {
    let (group, found) = groups.iter().skip(1).enumerate().find_map(|(at, it)| Some((at, it?)))?;
    let value = String::from_utf8_lossy(found.as_bytes()).to_lowercase();
    let words = ["example", "xxxxx", "your", "sample", "placeholder", "123456", "abcdef"];
    let is_placeholder = words.iter().any(|word| value.contains(word))
        || BTreeSet::from_iter(found.as_bytes()).len() < 8;
    (!is_placeholder).then(|| (group, found.range()))
}

fn issued(text: &[u8]) -> impl Iterator<Item = (&'static str, Range<usize>)> {
    let found = ISSUED.captures_iter(text).filter_map(|groups| secret(&groups));
    found.filter_map(|(group, range)| Some((KNOWN.get(group)?.0, range)))
}

fn labelled(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    // Names and paths have a digit here and there; random text keeps changing between the two.
    let is_random = |range: &Range<usize>| {
        let pairs = text[range.clone()].windows(2);
        pairs.filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count() >= 5
    };
    LABELLED.captures_iter(text).filter_map(|groups| Some(secret(&groups)?.1)).filter(is_random)
}

pub fn find(text: &[u8]) -> impl Iterator<Item = Hit> {
    let certain = issued(text).map(|(what, at)| (at, Severity::Serious, format!("holds {what}")));
    let likely = labelled(text)
        .filter(|at| !ISSUED.is_match(&text[at.clone()]))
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
        Hit { line, rule: Rule::EmbeddedSecret, severity, message }
    })
}

/// Text from a skill, with `***` for whatever an audit would report as a secret.
pub fn redact(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut secrets = Vec::from_iter(issued(bytes).map(|(_, at)| at).chain(labelled(bytes)));
    secrets.sort_by_key(|at| at.start);
    let (mut shown, mut done) = (String::new(), 0);
    for at in secrets {
        if at.start >= done {
            shown += &text[done..at.start];
            shown += "***";
        }
        // Only the first line of a private key is matched, and the rest is as secret.
        let is_key = text[..at.start].contains("PRIVATE KEY");
        done = done.max(if is_key { text.len() } else { at.end });
    }
    shown + &text[done..]
}
