//! Settling the one merge conflict in a manifest that needs no judgement: both sides added lines.

use std::collections::HashSet;

/// The text with both sides of each conflict, unless a side has a line that `base` had too, or
/// none at all. Either would mean that the other side changed or removed something there.
pub fn both_additions(text: &str, base: &str) -> Option<String> {
    let old_lines =
        HashSet::<&str>::from_iter(base.lines().map(str::trim).filter(|it| !it.is_empty()));
    let (mut settled, mut side_length) = (String::new(), None);
    for line in text.split_inclusive('\n') {
        match (line.get(..7).unwrap_or_default(), &mut side_length) {
            ("<<<<<<<", None) | ("=======", Some(1..)) => side_length = Some(0),
            ("|||||||", Some(1..)) => {}
            (">>>>>>>", Some(1..)) => side_length = None,
            ("=======" | "|||||||" | ">>>>>>>", Some(0)) => return None,
            (_, Some(_)) if old_lines.contains(line.trim()) => return None,
            (_, length) => {
                length.iter_mut().for_each(|length| *length += 1);
                settled += line;
            }
        }
    }
    side_length.is_none().then_some(settled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_additions_are_settled() {
        let settle = |ours, theirs| {
            both_additions(
                &format!("a\n<<<<<<< x\n{ours}=======\n{theirs}>>>>>>> y\n"),
                "a\nb\nc\n",
            )
        };
        assert_eq!(settle("m\n", "n\n").unwrap(), "a\nm\nn\n");
        assert_eq!(settle("b\n", "c\n"), None);
        assert_eq!(settle("b2\n", ""), None);
        assert_eq!(settle("", "b2\n"), None);
    }
}
