//! The project's `.env`, read as people write it.
//!
//! The usual crates expand `$NAME` inside values, which corrupts tokens, and quote the offending
//! line in their errors, which prints them. Nothing here does either.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::worktree::in_main_checkout;
use super::{Checkout, Project, Scope};
use crate::model::{Error, Notice, Progress, Result, Secret, Template, VarName};
use crate::sys::env;
use crate::sys::fs::{self, Mode};
use crate::sys::text::{self, Text};

const FILE: &str = ".env";

/// The variables that a project can supply: the environment's, and then its `.env`'s.
#[derive(Debug, Default)]
pub struct Variables {
    file: BTreeMap<VarName, Secret>,
}

impl Variables {
    /// A `.env` or a line of it that cannot be read is a warning, since no variable is required.
    pub fn load(project: &Project, progress: &dyn Progress) -> Self {
        let text = read(&holder(project)).unwrap_or_else(|error| {
            progress.warn(error.notice().clone());
            Default::default()
        });
        let (file, faults) = parse(&text.1.content);
        for (line, why) in faults {
            progress.warn(Notice::new(format!("{FILE}:{line}: this line was ignored: {why}")));
        }
        Self { file }
    }

    pub fn get(&self, name: &VarName) -> Option<Secret> {
        // A host that cannot expand a reference passes its text on as the value.
        let references = [format!("${{{name}}}"), format!("${{env:{name}}}")];
        let exported = env::var(name.as_str()).filter(|value| !references.contains(value));
        exported.map(Secret::new).or_else(|| self.in_file(name).cloned())
    }

    pub fn is_set(&self, name: &VarName) -> bool {
        self.get(name).is_some()
    }

    /// The text with its secrets in it, if all are set.
    pub fn fill(&self, template: &Template) -> Option<String> {
        let value = |name: &VarName| self.get(name).map(|value| value.expose().to_owned());
        let is_complete = template.variables().iter().all(|name| self.is_set(name));
        is_complete.then(|| template.render(|name| value(name).unwrap_or_default()))
    }

    pub fn in_file(&self, name: &VarName) -> Option<&Secret> {
        self.file.get(name).filter(|value| !value.expose().is_empty())
    }
}

/// The project whose `.env` this one uses. A linked worktree that has none uses the main checkout's.
fn holder(project: &Project) -> Project {
    if project.scope == Scope::Project
        && !fs::is_taken(&project.root.join(FILE))
        && let Some(root) = in_main_checkout(&project.root)
        && fs::is_file(&root.join(FILE))
    {
        return Project { root, ..*project };
    }
    project.clone()
}

/// The `.env` that a project uses, as messages spell it.
pub fn shown(project: &Project) -> String {
    project.show(&holder(project).root.join(FILE))
}

fn read(project: &Project) -> Result<(PathBuf, Text)> {
    let path = project.destination(FILE)?;
    // `python -m venv .env` makes a folder of that name.
    let text = if fs::is_dir(&path) { None } else { text::read(&path)? };
    Ok((path, text.unwrap_or_default()))
}

/// A warning if the project has a `.env` that git would commit.
pub fn exposure(project: &Project) -> Option<Notice> {
    let path = project.destination(FILE).ok().filter(|path| fs::is_file(path))?;
    let checkout = Checkout::around(&project.root).filter(|git| git.would_commit(&path))?;
    let hint = match checkout.tracks(&path) {
        true => "run `git rm --cached .env`, and add `.env` to `.gitignore`",
        false => "add `.env` to `.gitignore`",
    };
    Some(Notice::new("git would commit `.env`, with its secrets").hint(hint))
}

/// Adds a variable to `.env`, which only its owner may read and git will ignore.
pub fn store(project: &Project, name: &VarName, value: &Secret) -> Result<()> {
    // A new file in a worktree would hide every variable of the main checkout's.
    let project = &holder(project);
    let (path, text) = read(project)?;
    let refuse = |why: &str| Error::new(format!("{why}, so `{name}` was not written to it"));
    let checkout = Checkout::around(&project.root);
    if checkout.as_ref().is_some_and(|git| git.tracks(&path)) {
        return Err(refuse("git tracks `.env`").hint("run `git rm --cached .env`, and try again"));
    }
    if checkout.is_none() && Checkout::root_above(&project.root).is_some() && fs::exists(&path) {
        return Err(refuse("there is no telling whether git tracks `.env`").hint("add it yourself"));
    }
    if checkout.map_or(project.scope == Scope::Project, |git| git.would_commit(&path)) {
        ignore(project, &path)?;
        if Checkout::around(&project.root).is_some_and(|git| git.would_commit(&path)) {
            return Err(refuse("git does not ignore `.env`")
                .hint("see which rule brings it back with `git check-ignore -v .env`"));
        }
    }
    let line = format!("{name}={}", quote(value.expose()));
    project.write(&path, &with_line(text, &line), Mode::Private)?;
    // The value may be about to leave a host's config, which is the only other place that has it.
    Ok(fs::flush(&path)?)
}

fn ignore(project: &Project, path: &Path) -> Result<()> {
    let file = project.destination(".gitignore")?;
    let (rules, rule) = (text::read(&file)?.unwrap_or_default(), fs::relative(path, &project.root));
    let bytes = match rules.content.lines().any(|line| line == rule) {
        true => rules.clone().for_git().to_bytes(),
        false => with_line(rules.clone().for_git(), &rule),
    };
    if bytes == rules.to_bytes() { Ok(()) } else { project.write(&file, &bytes, Mode::Plain) }
}

fn with_line(mut text: Text, line: &str) -> Vec<u8> {
    let end = text::line_end(&text.content);
    let is_open = !text.content.is_empty() && !text.content.ends_with('\n');
    text.content += &format!("{}{line}{end}", if is_open { end } else { "" });
    text.to_bytes()
}

/// A value as it is written, so that it reads back unchanged.
pub fn quote(value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "-_./+=:@".contains(c)) {
        value.to_owned()
    } else if !value.contains(['\'', '\n', '\r']) {
        format!("'{value}'")
    } else {
        let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
        format!("\"{}\"", escaped.replace('\n', "\\n").replace('\r', "\\r"))
    }
}

/// The variables, the last of a name winning, and each line that was ignored with the reason.
pub fn parse(text: &str) -> (BTreeMap<VarName, Secret>, Vec<(usize, &'static str)>) {
    let text = text::with_lf(text).replace('\r', "\n");
    let (mut variables, mut faults) = (BTreeMap::new(), Vec::new());
    let (mut rest, mut number) = (text.as_str(), 1);
    while !rest.is_empty() {
        let line = rest.split_inclusive('\n').next().unwrap_or(rest);
        let mut length = line.len();
        if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            match assignment(line, rest) {
                Ok((name, value, used)) => {
                    variables.insert(name, Secret::new(value));
                    length = used;
                }
                Err(why) => faults.push((number, why)),
            }
        }
        number += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    (variables, faults)
}

/// Reads the assignment that starts on `line`, and says how much of `rest` it takes up.
fn assignment(line: &str, rest: &str) -> Result<(VarName, String, usize), &'static str> {
    const NOT_ONE: &str = "it is not `NAME=value`";
    let (key, value) = line.split_once('=').ok_or(NOT_ONE)?;
    let name = match key.split_whitespace().collect::<Vec<_>>()[..] {
        [name] | ["export", name] => name.parse().map_err(|_| NOT_ONE)?,
        _ => return Err(NOT_ONE),
    };
    let start = line.len() - value.trim_start().len();
    let Some(quote) = line[start..].chars().next().filter(|c| "\"'`".contains(*c)) else {
        let comment = value.match_indices('#').find(|(at, _)| value[..*at].ends_with([' ', '\t']));
        let value = value[..comment.map_or(value.len(), |(at, _)| at)].trim();
        if value.starts_with(['“', '‘']) {
            return Err("its value is in curly quotes");
        }
        return Ok((name, value.to_owned(), line.len()));
    };
    let (mut value, mut chars) = (String::new(), rest[start + 1..].chars());
    loop {
        match chars.next().ok_or("its quote is never closed")? {
            c if c == quote => break,
            '\\' if quote == '"' => match chars.next() {
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some(c @ ('"' | '\\' | '$')) => value.push(c),
                other => value.extend(['\\'].into_iter().chain(other)),
            },
            c => value.push(c),
        }
    }
    let tail = chars.as_str().split_inclusive('\n').next().unwrap_or_default();
    if !tail.trim().is_empty() && !tail.trim_start().starts_with('#') {
        return Err("its quote is not closed at the end of the value");
    }
    Ok((name, value, rest.len() - chars.as_str().len() + tail.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> String {
        let (variables, faults) = parse(text);
        assert_eq!(faults, [], "{text}");
        variables[&"A".parse().unwrap()].expose().to_owned()
    }

    #[test]
    fn values_are_read_as_people_write_them() {
        assert_eq!(value("# note\r\n\r\nexport A = x=y#z  # note\r\n"), "x=y#z");
        assert_eq!(value("A='a $B #c\\n' # note"), "a $B #c\\n");
        assert_eq!(value("A=\"one\ntwo\\n\\\"\"\nB=1"), "one\ntwo\n\"");
        assert_eq!(value("A=old\n\tA=a$bc"), "a$bc");
        assert_eq!(value("A= # none"), "");
    }

    #[test]
    fn a_bad_line_is_named_and_takes_no_other_with_it() {
        let (variables, faults) = parse("secret\nA=\"open\nB=\"x\"\n");
        assert_eq!(faults.iter().map(|fault| fault.0).collect::<Vec<_>>(), [1, 2]);
        assert_eq!(variables.keys().map(VarName::as_str).collect::<Vec<_>>(), ["B"]);
    }

    #[test]
    fn whatever_is_stored_reads_back() {
        for secret in ["plain", "a b #c", "it's \"x\" \\n", "two\r\nlines", "$HOME", "`x`"] {
            assert_eq!(value(&format!("A={}\n", quote(secret))), secret);
        }
    }
}
