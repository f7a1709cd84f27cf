//! The command line that runs a skill's script. No shell is ever given a value.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Skill, contents};
use crate::model::{Error, Result, list};
use crate::skill::Script;

const SKILL_PATH: &str = "skill_path";

/// A skill's `script` block, and where its file really is.
pub fn of(skill: &Skill) -> Result<(&Script, PathBuf)> {
    let (name, frontmatter) = (skill.name(), skill.frontmatter());
    let Some(script) = &frontmatter.script else {
        return Err(Error::new(format!("`{name}` has no script to run"))
            .details(frontmatter.faults.iter().map(|fault| format!("it has {fault}")))
            .hint("a skill names its script with `script.path` in its frontmatter"));
    };
    let file = contents::locate(skill.folder()?, script.path.as_str());
    Ok((script, file.map_err(|error| error.context(format!("the script of `{name}`")))?))
}

/// `script.invoke`, split into words.
pub struct Invocation(Vec<String>);

impl Invocation {
    pub fn parse(template: &str) -> Result<Self> {
        let refuse = |why: &str| Err(Error::new(format!("`script.invoke` {why}")));
        let Some(words) = shlex::split(template).filter(|words| !words.is_empty()) else {
            return refuse("is empty, or has a quote that is never closed");
        };
        const OPERATORS: [&str; 9] = ["|", "||", "&", "&&", ";", "<", ">", ">>", "2>&1"];
        let is_bare = |word: &str| template.split_whitespace().any(|raw| raw == word);
        if let Some(word) = words.iter().find(|w| OPERATORS.contains(&w.as_str()) && is_bare(w)) {
            return refuse(&format!(
                "has `{word}`, which needs a shell; move that into the script"
            ));
        }
        if shell_code(&words).is_some_and(|code| !placeholders(code).is_empty()) {
            return refuse("puts a value into a shell's code; pass it as an argument instead");
        }
        Ok(Self(words))
    }

    /// The program and its arguments. Each value stays within its word, whatever it holds.
    pub fn fill(&self, dir: &Path, values: &BTreeMap<String, String>) -> Result<Vec<String>> {
        let mut wanted = BTreeSet::from_iter(self.0.iter().flat_map(|word| placeholders(word)));
        wanted.remove(SKILL_PATH);
        if let Some(unknown) = values.keys().find(|name| !wanted.contains(*name)) {
            let known = if wanted.is_empty() { "no values".to_owned() } else { list(&wanted) };
            return Err(Error::new(format!("`--set` cannot give `{unknown}`"))
                .hint(format!("`script.invoke` takes {known}")));
        }
        wanted.retain(|name| !values.contains_key(name));
        if !wanted.is_empty() {
            let flags = Vec::from_iter(wanted.iter().map(|name| format!("--set {name}=VALUE")));
            return Err(Error::new(format!("`script.invoke` also needs {}", list(&wanted)))
                .hint(format!("add `{}`", flags.join(" "))));
        }
        let value =
            |name: &str| values.get(name).cloned().unwrap_or_else(|| dir.display().to_string());
        Ok(self.0.iter().map(|word| render(word, value)).collect())
    }
}

/// The word after `-c`, where the command starts a shell.
fn shell_code(words: &[String]) -> Option<&String> {
    let is_shell = |word: &String| {
        let program = word.rsplit('/').next().unwrap_or(word);
        matches!(program, "sh" | "bash" | "zsh" | "dash" | "ksh" | "fish")
    };
    let after = &words[words.iter().position(is_shell)? + 1..];
    // Past the first file, a `-c` is the script's own option.
    let mut options = after.iter().take_while(|word| !word.contains(['/', '.']));
    let is_c =
        |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    after[options.position(is_c)?..].iter().find(|word| !word.starts_with('-'))
}

/// Replaces each `{name}` in one pass, so that a value is never read as a placeholder.
fn render(word: &str, mut value: impl FnMut(&str) -> String) -> String {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let (mut out, mut rest) = (String::new(), word);
    while let Some((before, after)) = rest.split_once('{') {
        let found =
            after.split_once('}').filter(|(name, _)| is_name(name) && !before.ends_with('$'));
        let (text, end) = found.map_or(("{".to_owned(), after), |(name, end)| (value(name), end));
        out.extend([before, &text]);
        rest = end;
    }
    out + rest
}

fn placeholders(word: &str) -> Vec<String> {
    let mut names = Vec::new();
    render(word, |name| {
        names.push(name.to_owned());
        String::new()
    });
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_word_and_is_not_expanded_again() {
        let template = r#"node {skill_path}/x.js --a "{a}" --b={b} '{"k": 1}' ${HOME}"#;
        let values = [("a", "x\"; rm -rf $(y) {b}"), ("b", "")];
        let values = values.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        assert_eq!(
            Invocation::parse(template).unwrap().fill(Path::new("/my skill"), &values).unwrap(),
            [
                "node",
                "/my skill/x.js",
                "--a",
                "x\"; rm -rf $(y) {b}",
                "--b=",
                "{\"k\": 1}",
                "${HOME}"
            ]
        );
    }

    #[test]
    fn what_needs_a_shell_is_refused() {
        for bad in [
            "",
            "a 'b",
            "a | b",
            "a > {out}",
            "bash -c 'echo {x}'",
            "env /bin/sh -o errexit -ec {x}",
        ] {
            assert!(Invocation::parse(bad).is_err(), "{bad}");
        }
        for good in ["a --separator '|'", "bash x.sh -c {x}", "sh -c 'echo \"$1\"' _ {x}"] {
            assert!(Invocation::parse(good).is_ok(), "{good}");
        }
    }
}
