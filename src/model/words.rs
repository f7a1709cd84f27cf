//! Small things that messages are made of.

use std::fmt::Display;

/// The known word that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    // In a short word, one slip is enough to bring the usual score down.
    let is_one_slip = |known| word.len() > 2 && strsim::osa_distance(&word, known) == 1;
    let scored = known.into_iter().map(|known| (strsim::jaro_winkler(&word, known), known));
    let near = scored.filter(|(score, known)| *score > 0.8 || is_one_slip(known));
    near.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// "1 skill", "2 skills".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Items with commas between them, cut short when there are too many to read.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    const MOST: usize = 30;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Whether a character can drive a terminal, reorder text, or carry text that cannot be seen.
pub fn is_deceptive(c: char) -> bool {
    c.is_control() || matches!(u32::from(c), 0x202a..=0x202e | 0x2066..=0x2069 | 0xe0000..=0xe007f)
}

/// A path or a name as one word of a command that the user is to run.
pub fn shell_word(word: impl Display) -> String {
    let word = word.to_string();
    shlex::try_quote(&word).map_or(word.clone(), Into::into)
}

/// One of skillpm's own regular expressions.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source)
        .unwrap_or_else(|error| unreachable!("the patterns are fixed, and tested: {error}"))
}
