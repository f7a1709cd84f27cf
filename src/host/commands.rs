//! The text of a command, for a host that fills less into it than Claude Code does.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::pattern;
use crate::package::Prompt;

/// What a host fills into a command. The model is told how to do the rest itself.
pub struct Fillings {
    /// How it spells all the arguments.
    pub arguments: Option<&'static str>,
    /// Whether `$1` is its first argument.
    pub has_numbers: bool,
    /// What it wants around a shell command whose output is to stand in its place.
    pub span: Option<(&'static str, &'static str)>,
    /// The marks that it acts on, and that in a plugin are plain text which nobody has vetted.
    pub marks: &'static [&'static str],
}

impl Fillings {
    pub const NONE: Self = Self { arguments: None, has_numbers: false, span: None, marks: &[] };

    pub fn spell(&self, command: &Prompt, body: &str) -> String {
        static SPAN: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(^|\s)!`([^`]+)`|(?s)```!(.+?)```"));
        let mut notes = Vec::new();
        let body = self.with_arguments(command, body, &mut notes);
        let harmless = |text: &str| {
            let split = |text: String, mark: &&str| {
                text.replace(mark, &format!("{} {}", &mark[..1], &mark[1..]))
            };
            self.marks.iter().fold(text.to_owned(), split)
        };
        let (mut text, mut done, mut is_any_left) = (String::new(), 0, false);
        for found in SPAN.captures_iter(&body) {
            let (whole, line) =
                (found.get_match(), found.get(2).or(found.get(3)).map_or("", |line| line.as_str()));
            // A command that ended its span early, or lacked an argument, would do something else.
            let is_whole =
                !line.contains('`') && line.matches('{').count() == line.matches('}').count();
            let has_number =
                line.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
            match self.span.filter(|_| is_whole && (self.has_numbers || !has_number)) {
                Some((open, close)) => {
                    let start = found.get(1).map_or(whole.start(), |space| space.end());
                    text +=
                        &format!("{}{open}{}{close}", harmless(&body[done..start]), line.trim());
                    done = whole.end();
                }
                None => is_any_left = true,
            }
        }
        if is_any_left {
            notes.push("First run each shell command above that is marked with `!`, and read its output in its place.".to_owned());
        }
        with_notes(text + &harmless(&body[done..]), &notes)
    }

    /// Claude Code counts arguments from 0, but a command that has no `$0` was written when it did not.
    fn with_arguments(&self, command: &Prompt, body: &str, notes: &mut Vec<String>) -> String {
        static REFERENCE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\$ARGUMENTS\[(\d+)\]|\$(\w+)"));
        let first = usize::from(
            !REFERENCE
                .find_iter(body)
                .any(|found| ["$0", "$ARGUMENTS[0]"].contains(&found.as_str())),
        );
        let (mut has_all, mut has_numbers) = (false, false);
        let text = REFERENCE.replace_all(body, |found: &Captures| {
            let index = match (found.get(1), found.get(2).map_or("", |word| word.as_str())) {
                (Some(index), _) => index.as_str().parse::<u8>().ok().map(usize::from),
                (_, "ARGUMENTS") => {
                    has_all = true;
                    return self.arguments.unwrap_or(&found[0]).to_owned();
                }
                (_, word)
                    if word.len() == 1
                        && let Ok(number) = word.parse::<usize>() =>
                {
                    Some(number - first)
                }
                (_, word) => command.arguments.iter().position(|name| name == word),
            };
            has_numbers |= index.is_some();
            index.map_or(found[0].to_owned(), |index| format!("${}", index + 1))
        });
        let given = self.arguments.unwrap_or("what the user typed after this command's name");
        if has_numbers && !self.has_numbers {
            notes.push(format!("Above, `$1` stands for the first argument, `$2` for the second, and so on. The arguments are: {given}"));
        }
        if has_all && self.arguments.is_none() {
            notes.push(format!("Above, `$ARGUMENTS` stands for {given}."));
        }
        text.into_owned()
    }
}

fn with_notes(body: String, notes: &[String]) -> String {
    if notes.is_empty() { body } else { format!("{}\n\n{}\n", body.trim_end(), notes.join("\n\n")) }
}
