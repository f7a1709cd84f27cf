//! How well a skill answers a search.

use crate::skill::Frontmatter;

/// The kinds of squad, and the categories that serve each.
const KINDS: [(&str, &[&str]); 4] = [
    ("research", &["scraping", "data", "analytics"]),
    ("content", &["design", "social-media"]),
    ("communication", &["messaging", "notification", "email"]),
    ("automation", &["automation", "integration"]),
];

pub struct Query {
    words: Vec<String>,
    /// A skill must have one of these, if there are any.
    categories: Vec<String>,
}

impl Query {
    pub fn new(words: &[String], categories: &[String]) -> Self {
        let words = words.iter().flat_map(|words| words.split_whitespace()).map(str::to_lowercase);
        let mut categories = Vec::from_iter(categories.iter().map(|c| c.trim().to_lowercase()));
        for (kind, served_by) in KINDS {
            if categories.iter().any(|category| category == kind) {
                categories.extend(served_by.iter().map(|category| (*category).to_owned()));
            }
        }
        Self { words: words.collect(), categories }
    }

    /// Higher is better; `None` is no answer at all. More of the words beats any placing of fewer.
    pub fn rank(&self, name: &str, skill: &Frontmatter) -> Option<(usize, usize)> {
        let categories = Vec::from_iter(skill.categories.iter().map(|c| c.to_lowercase()));
        if !self.categories.is_empty() && !categories.iter().any(|c| self.categories.contains(c)) {
            return None;
        }
        let names = [name, skill.name.as_deref().unwrap_or(name)].map(str::to_lowercase);
        let description = skill.description.as_deref().unwrap_or_default().to_lowercase();
        let (mut words_found, mut weight) = (0, 0);
        for word in &self.words {
            let best = |texts: &[String]| {
                texts.iter().map(|text| closeness(word, text)).fold(0, usize::max)
            };
            let own = 25 * best(&names) + 5 * best(&categories) + closeness(word, &description);
            words_found += usize::from(own > 0);
            weight += own;
        }
        (self.words.is_empty() || words_found > 0).then_some((words_found, weight))
    }
}

/// 4 if `word` is the whole text, 3 if it is a word of it, 2 if it starts one, 1 if it is in one.
fn closeness(word: &str, text: &str) -> usize {
    let at_place = |(at, _): (usize, &str)| {
        let starts = !text[..at].ends_with(char::is_alphanumeric);
        let ends = !text[at + word.len()..].starts_with(char::is_alphanumeric);
        match (starts, ends) {
            (true, true) => 3 + usize::from(word == text),
            (true, false) => 2,
            // `ai` is in `email`; but Chinese and Japanese put no spaces between words.
            _ => usize::from(word.len() > 3 || !word.is_ascii()),
        }
    };
    text.match_indices(word).map(at_place).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_word_does_not_match_inside_another() {
        let texts = ["ai", "image-ai", "aid", "email"];
        assert_eq!(texts.map(|text| closeness("ai", text)), [4, 3, 2, 0]);
        assert_eq!((closeness("mail", "email"), closeness("画", "計画書")), (1, 1));
    }
}
