//! Ranking skills for a task in plain words, with BM25 over their names and descriptions.
//!
//! There is no index to go stale. Each search counts only the words that it asks for.

use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};

/// BM25's usual constants: how soon repeats stop counting, and how much length is held against a text.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;
/// A word of the name counts as this many of the description.
const NAME_WEIGHT: f64 = 2.0;

/// Words that a task is phrased with, and that say nothing of its subject.
const FILLER: &str = "a about an and are as at be by can do does for from have how i in into is it \
    its me my need of on or our please so that the their them these this to up want we what when \
    which with you your";

pub struct Task {
    stemmer: Stemmer,
    stems: Vec<String>,
}

/// How often one skill has each of a task's words.
pub struct Counts {
    of_stems: Vec<f64>,
    length: f64,
}

impl Task {
    pub fn new(text: &str) -> Self {
        let (stemmer, text) = (Stemmer::create(Algorithm::English), text.to_lowercase());
        let telling = words(&text).filter(|word| !FILLER.split(' ').contains(word));
        let stems = telling.map(|word| stemmer.stem(word).into_owned()).unique().collect();
        Self { stemmer, stems }
    }

    pub fn count(&self, name: &str, description: &str) -> Counts {
        let mut counts = Counts { of_stems: vec![0.0; self.stems.len()], length: 0.0 };
        for (text, weight) in [(name, NAME_WEIGHT), (description, 1.0)] {
            for word in words(&text.to_lowercase()) {
                counts.length += weight;
                let stem = self.stemmer.stem(word);
                if let Some(at) = self.stems.iter().position(|it| *it == stem) {
                    counts.of_stems[at] += weight;
                }
            }
        }
        counts
    }

    /// Each skill's score, in the order given. One with none of the words has 0.
    pub fn scores(&self, skills: &[&Counts]) -> Vec<f64> {
        let total = skills.len() as f64;
        let usual_length = skills.iter().map(|it| it.length).sum::<f64>() / total;
        let mut scores = vec![0.0; skills.len()];
        for at in 0..self.stems.len() {
            let having = skills.iter().filter(|it| it.of_stems[at] > 0.0).count() as f64;
            let rarity = ((total - having + 0.5) / (having + 0.5)).ln_1p();
            for (score, skill) in scores.iter_mut().zip(skills) {
                let count = skill.of_stems[at];
                let wordiness = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * skill.length / usual_length;
                *score += rarity * count * (SATURATION + 1.0) / (count + SATURATION * wordiness);
            }
        }
        scores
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

    fn scores<const N: usize>(task: &str, skills: [(&str, &str); N]) -> Vec<f64> {
        let task = Task::new(task);
        task.scores(&skills.map(|(name, text)| task.count(name, text)).each_ref())
    }

    #[test]
    fn a_rare_word_in_any_form_beats_a_common_one_and_filler_counts_for_nothing() {
        let found = scores(
            "How do I merge the files",
            [
                ("a", "Merging branches"),
                ("b", "Read a file"),
                ("c", "Sort files"),
                ("d", "How to do the rest"),
            ],
        );
        assert!(found[0] > found[1] && found[1] > 0.0 && found[3] == 0.0, "{found:?}");
    }

    #[test]
    fn a_text_without_spaces_is_found() {
        let found = scores("查询天气", [("a", "获取天气预报"), ("b", "发送邮件")]);
        assert!(found[0] > 0.0 && found[1] == 0.0, "{found:?}");
    }
}
