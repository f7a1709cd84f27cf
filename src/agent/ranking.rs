//! Ranking skills for a query, with BM25 over their names, categories and descriptions.
//!
//! There is no index to go stale. Each search counts only the words that it asks for.

use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};

use super::Summary;

/// BM25's usual constants: how soon repeats stop counting, and how much length is held against a text.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;
/// What a word counts for in a description, a category and a name.
const WEIGHTS: [f64; 3] = [1.0, 1.5, 2.0];

/// Words that a task is phrased with, and that say nothing of its subject.
const FILLER: &str = "a about an and are as at be by can do does for from have how i in into is it \
    its me my need of on or our please so that the their them these this to up want we what when \
    which with you your";

/// The kinds of squad, and the categories that serve each.
const KINDS: [(&str, &[&str]); 4] = [
    ("research", &["scraping", "data", "analytics"]),
    ("content", &["design", "social-media"]),
    ("communication", &["messaging", "notification", "email"]),
    ("automation", &["automation", "integration"]),
];

pub struct Query {
    stemmer: Stemmer,
    text: String,
    /// Each word that tells something, with its stem.
    terms: Vec<(String, String)>,
    /// A skill must have one of these, if there are any.
    categories: Vec<String>,
}

/// What one skill has of a query.
pub struct Counts {
    of_terms: Vec<f64>,
    length: f64,
    /// What ranks it where each word was chosen, and is not just part of a sentence: having the
    /// very name, then how many of the words it has, then how good their places are.
    pub coverage: (bool, usize, usize),
}

impl Query {
    pub fn new(text: &str, categories: &[String]) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let text = text.trim().to_lowercase();
        let is_filler = |word: &str| FILLER.split(' ').contains(word);
        let is_all_filler = words(&text).all(is_filler);
        let telling = words(&text).filter(|word| is_all_filler || !is_filler(word));
        let terms = telling.map(|word| (word.to_owned(), stemmer.stem(word).into_owned()));
        let terms = terms.unique_by(|(_, stem)| stem.clone()).collect();
        let mut categories = categories.iter().map(|name| name.trim().to_lowercase()).collect_vec();
        for (kind, served_by) in KINDS {
            if categories.iter().any(|category| category == kind) {
                categories.extend(served_by.iter().map(|category| (*category).to_owned()));
            }
        }
        Self { stemmer, text, terms, categories }
    }

    /// `own_name` is what a skill calls itself, which a project may not.
    pub fn count(&self, skill: &Summary, own_name: &str) -> Counts {
        let names = [&*skill.name, own_name].map(str::to_lowercase).iter().unique().join(" ");
        let description = skill.description.as_deref().unwrap_or_default();
        let texts = [description, &skill.categories.join(" "), &names];
        let mut of_terms = vec![0.0; self.terms.len()];
        let mut places = vec![None; self.terms.len()];
        let mut length = 0.0;
        for (place, (text, weight)) in texts.into_iter().zip(WEIGHTS).enumerate() {
            for word in words(&text.to_lowercase()) {
                length += weight;
                let stem = self.stemmer.stem(word);
                for (at, (asked, asked_stem)) in self.terms.iter().enumerate() {
                    of_terms[at] += if stem == *asked_stem { weight } else { 0.0 };
                    // `postgres` finds `postgresql`, for no score. But `ai` is not in `email`.
                    let is_part =
                        word.starts_with(asked) || asked.len() > 3 && word.contains(asked);
                    if stem == *asked_stem || is_part {
                        places[at] = Some(place);
                    }
                }
            }
        }
        let is_named = skill.name.eq_ignore_ascii_case(&self.text);
        let places = places.into_iter().flatten();
        Counts { of_terms, length, coverage: (is_named, places.clone().count(), places.sum()) }
    }

    pub fn admits(&self, skill: &Summary) -> bool {
        let is_asked = |category: &String| self.categories.contains(&category.to_lowercase());
        self.categories.is_empty() || skill.categories.iter().any(is_asked)
    }

    pub fn finds(&self, counts: &Counts) -> bool {
        self.text.is_empty() || counts.coverage > (false, 0, 0)
    }

    /// Those of `skills` that have any of the words, best first. With no words, all of them.
    pub fn rank<T>(&self, skills: Vec<(Counts, T)>) -> Vec<(Counts, T)> {
        let total = skills.len() as f64;
        let usual_length = skills.iter().map(|(counts, _)| counts.length).sum::<f64>() / total;
        let mut scores = vec![0.0; skills.len()];
        for at in 0..self.terms.len() {
            let having =
                skills.iter().filter(|(counts, _)| counts.of_terms[at] > 0.0).count() as f64;
            let rarity = ((total - having + 0.5) / (having + 0.5)).ln_1p();
            for (score, (counts, _)) in scores.iter_mut().zip(&skills) {
                let count = counts.of_terms[at];
                let wordiness =
                    1.0 - LENGTH_PENALTY + LENGTH_PENALTY * counts.length / usual_length;
                *score += rarity * count * (SATURATION + 1.0) / (count + SATURATION * wordiness);
            }
        }
        let found = scores.into_iter().zip(skills).filter(|(_, (counts, _))| self.finds(counts));
        found.sorted_by(|(a, _), (b, _)| b.total_cmp(a)).map(|(_, skill)| skill).collect()
    }
}

/// Chinese and Japanese put no spaces between words, so there each character is one.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_unspaced = |c: char| matches!(c, '\u{3040}'..='\u{9fff}') && c.is_alphanumeric();
    let spaced = text.split(move |c: char| !c.is_alphanumeric() || is_unspaced(c));
    spaced.filter(|word| !word.is_empty()).chain(text.matches(is_unspaced))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names of the skills that are found, best first.
    fn found(query: &str, skills: &[(&'static str, &str)]) -> Vec<&'static str> {
        let query = Query::new(query, &[]);
        let count = |&(name, text): &(&'static str, &str)| {
            let skill = Summary { description: Some(text.to_owned()), ..Summary::default() };
            (query.count(&skill, name), name)
        };
        query.rank(skills.iter().map(count).collect()).into_iter().map(|(_, name)| name).collect()
    }

    #[test]
    fn a_rare_word_in_any_form_beats_a_common_one_and_filler_counts_for_nothing() {
        let skills = [
            ("b", "Read a file"),
            ("c", "Sort all my files"),
            ("d", "How to do the rest"),
            ("e", "Merging branches"),
        ];
        assert_eq!(found("How do I merge the files", &skills), ["e", "b", "c"]);
        assert_eq!(found("how to", &skills), ["d"]);
    }

    #[test]
    fn a_part_of_a_word_counts_for_less_and_a_short_one_only_at_the_start() {
        let skills = [("b", "email"), ("c", "aid"), ("d", "mail"), ("e", "image-ai")];
        assert_eq!(found("mail", &skills), ["d", "b"]);
        assert_eq!(found("ai", &skills), ["e", "c"]);
    }

    #[test]
    fn a_text_without_spaces_is_found() {
        assert_eq!(found("查询天气", &[("a", "获取天气预报"), ("b", "发送邮件")]), ["a"]);
    }
}
