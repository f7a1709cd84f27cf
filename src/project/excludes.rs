//! `.git/info/exclude`, whose rules are never committed. All of a repository's worktrees share it.

use std::path::Path;

use super::Checkout;
use crate::model::Result;
use crate::sys::flock::FileLock;
use crate::sys::fs::{self, Mode};
use crate::sys::text::{self, Text};

const FILE: &str = "info/exclude";
const START: &str = "# Hidden by skillpm, which rewrites these rules.";
const END: &str = "# End of skillpm's rules.";

#[derive(Clone, PartialEq)]
pub(super) struct Excludes {
    /// The rules between skillpm's two comments.
    pub listed: Vec<String>,
    pub others: Vec<String>,
    text: Text,
}

impl Excludes {
    pub fn read(git_folder: &Path) -> Result<Self> {
        let text = text::read(&git_folder.join(FILE))?.unwrap_or_default();
        let mut others: Vec<_> = text.content.lines().map(str::to_owned).collect();
        let mut listed = Vec::new();
        if let Some(start) = others.iter().position(|line| line == START)
            && let Some(length) = others[start..].iter().position(|line| line == END)
        {
            listed.extend(others.drain(start..=start + length).skip(1).take(length - 1));
        }
        Ok(Self { listed, others, text })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut lines: Vec<_> = self.others.iter().map(String::as_str).collect();
        if !self.listed.is_empty() {
            lines.extend(
                [START].into_iter().chain(self.listed.iter().map(String::as_str)).chain([END]),
            );
        }
        self.text
            .rewritten(&String::from_iter(lines.iter().map(|line| format!("{line}\n"))))
            .to_bytes()
    }
}

/// Makes a change, if there is one to make. Worktrees that sync at once take turns.
pub(super) fn edit(git_folder: &Path, change: impl Fn(&mut Excludes) -> Result<()>) -> Result<()> {
    let changed = || {
        let old = Excludes::read(git_folder)?;
        let mut new = old.clone();
        change(&mut new)?;
        Result::<_>::Ok((new != old).then_some(new))
    };
    if changed()?.is_none() {
        return Ok(());
    }
    let _turn = FileLock::acquire(&git_folder.join("skillpm-exclude.lock"), &|| {})?;
    match changed()? {
        Some(new) => Ok(fs::write_atomic(&git_folder.join(FILE), &new.to_bytes(), Mode::Plain)?),
        None => Ok(()),
    }
}

/// The rule for one file of the checkout at `root`.
pub(super) fn rule(path: &Path, root: &Path) -> String {
    let mut rule = "/".to_owned();
    for character in fs::relative(path, root).chars() {
        rule.extend("[*?\\".contains(character).then_some('\\').into_iter().chain([character]));
    }
    rule
}

/// Has git ignore a file that no worktree is ever to commit.
pub fn exclude_for_good(path: &Path) -> Result<()> {
    let Some(root) = Checkout::root_above(path) else { return Ok(()) };
    let Some(git_folder) = Checkout::shared_folder(root) else { return Ok(()) };
    let rule = rule(path, root);
    edit(&git_folder, |excludes| {
        if !excludes.others.contains(&rule) {
            excludes.others.push(rule.clone());
        }
        Ok(())
    })
}
