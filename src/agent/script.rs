//! The command line that runs a skill's script. No shell is ever given a value.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use super::{Skill, contents};
use crate::model::{Error, Result, list};
use crate::skill::Script;

const SKILL_PATH: &str = "skill_path";

/// A `{name}`, whose group is the name. `${NAME}` is a variable, and matches with no group.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{|\{([A-Za-z_][A-Za-z0-9_-]*)\}").expect("valid"));

/// A skill's `script` block, and where its file really is.
pub fn of(skill: &Skill) -> Result<(&Script, PathBuf)> {
    let (name, frontmatter) = (skill.name(), skill.frontmatter());
    let Some(script) = &frontmatter.script else {
        return Err(Error::new(format!("`{name}` has no script to run"))
            .details(frontmatter.faults.iter().map(|fault| format!("it has {}", fault.what)))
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
        const OPERATORS: [&str; 5] = ["|", "||", "&", "&&", ";"];
        let is_bare = |word: &str| template.split_whitespace().any(|raw| raw == word);
        let operator =
            words.iter().map(String::as_str).find(|w| OPERATORS.contains(w) && is_bare(w));
        if let Some(word) = operator.or_else(|| redirection(template)) {
            return refuse(&format!(
                "has `{word}`, which needs a shell; move that into the script"
            ));
        }
        if shell_code(&words).is_some_and(|code| placeholders(code).count() > 0) {
            return refuse("puts a value into a shell's code; pass it as an argument instead");
        }
        if inline_code(&words).is_some_and(|code| placeholders(code).count() > 0) {
            return refuse("puts a value into a program's code; pass it as an argument instead");
        }
        Ok(Self(words))
    }

    /// Makes a word that is the script's `path` mean the skill's file, not one in the working folder.
    pub fn anchored(mut self, path: &str) -> Self {
        for word in self.0.iter_mut().filter(|word| word.trim_start_matches("./") == path) {
            *word = format!("{{{SKILL_PATH}}}/{path}");
        }
        self
    }

    /// The program and its arguments. Each value stays within its word, whatever it holds.
    pub fn fill(&self, dir: &Path, values: &BTreeMap<String, String>) -> Result<Vec<String>> {
        let mut wanted = BTreeSet::from_iter(self.0.iter().flat_map(|word| placeholders(word)));
        wanted.remove(SKILL_PATH);
        if let Some(unknown) = values.keys().find(|name| !wanted.contains(name.as_str())) {
            let known = if wanted.is_empty() { "no values".to_owned() } else { list(&wanted) };
            return Err(Error::new(format!("`--set` cannot give `{unknown}`"))
                .hint(format!("`script.invoke` takes {known}")));
        }
        wanted.retain(|name| !values.contains_key(*name));
        if !wanted.is_empty() {
            let flags = wanted.iter().map(|name| format!("--set {name}=VALUE")).join(" ");
            return Err(Error::new(format!("`script.invoke` also needs {}", list(&wanted)))
                .hint(format!("add `{flags}`")));
        }
        // Each word is filled in one pass, so that a value is never read as a placeholder.
        let value = |found: &Captures| match found.get(1) {
            Some(name) => values.get(name.as_str()).cloned().unwrap_or(dir.display().to_string()),
            None => found[0].to_owned(),
        };
        Ok(self.0.iter().map(|word| PLACEHOLDER.replace_all(word, value).into_owned()).collect())
    }
}

/// The first word that starts with an unquoted `<`, `>` or `2>`.
fn redirection(template: &str) -> Option<&str> {
    // Words are as a shell splits them: quotes and backslashes hold spaces.
    let word = Regex::new(r#"(?s)(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"#).expect("valid");
    let redirects =
        |word: &&str| ["<", ">", "1>", "2>", "&>"].iter().any(|it| word.starts_with(it));
    word.find_iter(template).map(|word| word.as_str()).find(redirects)?.split_whitespace().next()
}

/// The code that the command gives to `python -c` or `node -e`.
fn inline_code(words: &[String]) -> Option<&str> {
    words.iter().enumerate().find_map(|(at, word)| {
        let (program, after) = (word.rsplit('/').next()?, &words[at + 1..]);
        match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" => python_code(after),
            "node" | "nodejs" => node_code(after),
            _ => None,
        }
    })
}

fn python_code(words: &[String]) -> Option<&str> {
    let mut words = words.iter().map(String::as_str);
    loop {
        let letters = words.next()?.strip_prefix('-')?;
        // These take a value: the rest of the word, or else the next.
        let Some(at) = letters.find(['c', 'm', 'W', 'X']) else { continue };
        let value = Some(&letters[at + 1..]).filter(|it| !it.is_empty()).or_else(|| words.next());
        match &letters[at..=at] {
            "c" => return value,
            "m" => return None,
            _ => {}
        }
    }
}

fn node_code(words: &[String]) -> Option<&str> {
    let mut words = words.iter().map(String::as_str);
    loop {
        let word = words.next().filter(|word| word.starts_with('-'))?;
        match word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value))) {
            ("-e" | "-p" | "-pe" | "--eval" | "--print", value) => {
                return value.or_else(|| words.find(|word| !matches!(*word, "-e" | "--eval")));
            }
            ("-r" | "--require" | "--import" | "--input-type", None) => _ = words.next(),
            _ => {}
        }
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

fn placeholders(word: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.captures_iter(word).filter_map(|found| Some(found.get(1)?.as_str()))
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
    fn the_scripts_path_means_the_skills_file_but_a_value_does_not() {
        let values = [("x".to_owned(), "scripts/a.sh".to_owned())].into();
        for template in ["bash scripts/a.sh {x}", "bash ./scripts/a.sh {x}"] {
            let invocation = Invocation::parse(template).unwrap().anchored("scripts/a.sh");
            let words = invocation.fill(Path::new("/skill"), &values).unwrap();
            assert_eq!(words, ["bash", "/skill/scripts/a.sh", "scripts/a.sh"]);
        }
    }

    #[test]
    fn what_needs_a_shell_is_refused() {
        for bad in [
            "",
            "a 'b",
            "a | b",
            "a > {out}",
            "a >{out}",
            "a <in",
            "a 2>/dev/null",
            "python3 -X utf8 -uc 'print({x})'",
            "node -e 'f({x})'",
            "node -r a.js --eval='f({x})'",
            "bash -c 'echo {x}'",
            "env /bin/sh -o errexit -ec {x}",
        ] {
            assert!(Invocation::parse(bad).is_err(), "{bad}");
        }
        for good in [
            "a '<b>' \"c >d\"",
            "python -m tool -c {x}",
            "python -c 'f()' {x}",
            "node a.js -e {x}",
            "a --separator '|'",
            "bash x.sh -c {x}",
            "sh -c 'echo \"$1\"' _ {x}",
        ] {
            assert!(Invocation::parse(good).is_ok(), "{good}");
        }
    }
}
