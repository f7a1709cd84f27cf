//! Appending to a squad's `skills:` while every other byte of its file stays.

use std::path::PathBuf;

use serde_saphyr::granit_parser::TokenType;

use super::{SQUAD_FILE, Squads, own_skills, read_text};
use crate::model::{Error, Result, SkillName};
use crate::project::Project;
use crate::skill::yaml;
use crate::sys::fs::{self, Mode};
use crate::sys::text;

/// A squad that can be added to. It is made before anything is installed, so that a wrong code
/// or a broken file stops the command while nothing has changed.
pub struct Addition {
    file: PathBuf,
    pub shown: String,
}

impl Addition {
    pub fn to(squads: &Squads, code: &str) -> Result<Self> {
        let shown = format!("squads/{}/{SQUAD_FILE}", squads.known(code)?);
        let file = fs::real_path(&squads.project.join(&shown))?;
        if !file.starts_with(fs::real_path(&squads.project)?) {
            return Err(Error::new(format!("`{shown}` is a link that leads out of the project")));
        }
        let text = read_text(&file, &shown)?;
        own_skills(&text, &shown)?;
        let addition = Self { file, shown };
        addition.appended(&text, "any")?;
        Ok(addition)
    }

    /// Returns the names that the squad did not list yet.
    pub fn append(&self, project: &Project, names: &[SkillName]) -> Result<Vec<SkillName>> {
        let old = text::read(&self.file)?.unwrap_or_default();
        let (mut text, mut added) = (text::with_lf(&old.content).into_owned(), Vec::new());
        for name in names {
            if !own_skills(&text, &self.shown)?.contains(&name.to_string()) {
                text = self.appended(&text, name.as_str())?;
                added.push(name.clone());
            }
        }
        if !added.is_empty() {
            let bytes = old.rewritten(&text).to_bytes();
            project.write(&project.destination(&self.shown)?, &bytes, Mode::Plain)?;
        }
        Ok(added)
    }

    fn appended(&self, text: &str, name: &str) -> Result<String> {
        append(text, name).ok_or_else(|| {
            Error::new(format!("could not add to `skills` in `{}` and keep the rest", self.shown))
                .hint("write `skills` as a plain list, without anchors or aliases")
        })
    }
}

/// `None` unless the new text means exactly the old one with one more skill.
fn append(text: &str, name: &str) -> Option<String> {
    let mut expected = yaml::parse(text).ok()?;
    let mut skills = expected["skills"].as_array().cloned().unwrap_or_default();
    skills.push(name.into());
    expected.as_object_mut()?.insert("skills".to_owned(), skills.into());
    let edited = insert(text, &yaml::scalar(name))?;
    (yaml::parse(&edited).ok()? == expected).then_some(edited)
}

fn insert(text: &str, item: &str) -> Option<String> {
    let line_end = |from: usize| text[from..].find('\n').map_or(text.len(), |at| from + at);
    let splice = |at: usize, new: String| format!("{}{new}{}", &text[..at], &text[at..]);
    let Some(line) = yaml::line_of(text, "skills") else {
        return Some(splice(text.trim_end_matches('\n').len(), format!("\nskills:\n  - {item}")));
    };
    let mut tokens = yaml::tokens(text).skip_while(|token| token.line < line);
    let colon = tokens.find(|token| matches!(token.kind, TokenType::Value { .. }))?.bytes.start + 1;
    let value = tokens.take_while(|token| {
        !matches!(token.kind, TokenType::Key { .. } | TokenType::StreamEnd { .. })
    });
    let (mut bracket, mut dash, mut last) = (None, None, None);
    for token in value {
        match token.kind {
            TokenType::FlowSequenceStart { .. } => bracket = Some(token.bytes.start + 1),
            TokenType::BlockEntry { .. } => dash = dash.or(Some(token.line)),
            TokenType::Scalar { .. } => last = Some(token.bytes),
            _ => {}
        }
    }
    Some(match (bracket, dash, last) {
        (Some(_), _, Some(last)) => splice(last.end, format!(", {item}")),
        (Some(inside), _, None) => splice(inside, item.to_owned()),
        (None, Some(dash), Some(last)) => {
            let (indent, _) = text.lines().nth(dash.checked_sub(1)?)?.split_once('-')?;
            splice(line_end(last.end), format!("\n{indent}- {item}"))
        }
        // No value, or one such as `~`, which goes.
        (None, _, null) => {
            let rest = null.map_or(colon, |null| null.end);
            let (comment, after) = text[rest..].split_at(line_end(rest) - rest);
            format!("{}{comment}\n  - {item}{after}", &text[..colon])
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_the_list_is_kept() {
        let cases = [
            ("skills:\n  - a # é\n\n# next\nk: 1\n", "skills:\n  - a # é\n  - x\n\n# next\nk: 1\n"),
            ("é: 1\nskills:\n- a\n# - off\n- 'b'", "é: 1\nskills:\n- a\n# - off\n- 'b'\n- x"),
            ("skills: [a, \"b\"] # c]\n", "skills: [a, \"b\", x] # c]\n"),
            ("skills: [\n  a, # c\n ]\n", "skills: [\n  a, x, # c\n ]\n"),
            ("\"skills\": []\nk: [v]\n", "\"skills\": [x]\nk: [v]\n"),
            ("skills: # none\nk: 1\n", "skills: # none\n  - x\nk: 1\n"),
            ("skills: ~ # none\n", "skills: # none\n  - x\n"),
            ("k:\n  skills: [a]\n", "k:\n  skills: [a]\nskills:\n  - x\n"),
        ];
        for (before, after) in cases {
            assert_eq!(append(before, "x").as_deref(), Some(after), "{before}");
        }
    }

    #[test]
    fn an_edit_that_would_change_something_else_is_refused() {
        assert_eq!(append("skills: &all [a]\nother: *all\n", "x"), None);
        assert_eq!(append("all: &all [a]\nskills: *all\n", "x"), None);
    }
}
