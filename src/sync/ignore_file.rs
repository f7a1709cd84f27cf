//! Ignore files as they are on disk: skillpm's list of rules, among any of the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::host::{Folder, ORIGINALS};
use crate::model::{Notice, Result};
use crate::project::Project;
use crate::sys::fs::Flush;
use crate::sys::text::{self, Text};

const START: &str = "# Installed by skillpm. Set `vendor = true` in skills.toml to commit them.";
const END: &str = "# End of skillpm's list.";
/// The heading of the rules for single files.
pub const SECRETS: &str = "# These may hold secrets.";

#[derive(Default)]
pub struct IgnoreFiles {
    pub folders: Vec<FolderRules>,
    /// The hosts' own files, each with whether the project has that host.
    pub hosts: Vec<(IgnoreFile, bool)>,
    /// The personal choices that would have changed one which is committed.
    pub skipped: Vec<Notice>,
}

pub struct FolderRules {
    pub folder: Folder,
    /// Its `.gitignore`.
    pub for_git: IgnoreFile,
    /// Its `.ignore`.
    pub for_tools: IgnoreFile,
    /// The files of secrets that are in each copy now, by the copy's name.
    pub secrets: BTreeMap<String, BTreeSet<String>>,
}

/// One that is absent has no text.
#[derive(Default)]
pub struct IgnoreFile {
    pub name: String,
    pub path: PathBuf,
    pub text: Text,
}

pub struct Edit {
    pub path: PathBuf,
    pub name: String,
    /// `None` removes the file.
    pub bytes: Option<Vec<u8>>,
    /// It only guards against files that are not there yet, so a fresh clone is in sync without it.
    pub is_precaution: bool,
    pub flush: Flush,
}

/// A file cut up at the list.
pub struct Parts {
    before: String,
    pub rules: Vec<String>,
    after: String,
}

impl IgnoreFile {
    pub fn read(project: &Project, name: String) -> Result<Self> {
        let path = project.destination(&name)?;
        Ok(Self { text: text::read(&path)?.unwrap_or_default(), name, path })
    }

    /// Lines that the user has put in the list count as coming after it.
    pub fn parts(&self, mut is_ours: impl FnMut(&str) -> bool) -> Parts {
        let content = text::with_lf(&self.text.content);
        let (before, rest) = content.split_once(START).unwrap_or((&content, ""));
        let (inside, after) = rest.split_once(END).unwrap_or((rest, ""));
        let mut parts = Parts { before: before.into(), rules: Vec::new(), after: String::new() };
        for line in inside.lines().filter(|line| !["", START].contains(line)) {
            if is_ours(line) {
                parts.rules.push(line.to_owned());
            } else {
                parts.after += &format!("{line}\n");
            }
        }
        parts.after += after.strip_prefix('\n').unwrap_or(after);
        parts
    }

    /// Whether a host's own file has no line of the user's.
    pub fn is_only_for_hosts(&self) -> bool {
        self.parts(takes_a_folder_back).is_only_ours()
    }

    /// The edit that makes `rules` the list, unless they are already.
    pub fn edit(&self, Parts { before, after, .. }: &Parts, rules: &[String]) -> Option<Edit> {
        let new = if rules.is_empty() {
            self.text.rewritten(&format!("{before}{after}"))
        } else {
            let gap = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
            let rules = rules.join("\n");
            self.text.rewritten(&format!("{before}{gap}{START}\n{rules}\n{END}\n{after}")).for_git()
        };
        let bytes = (!new.content.is_empty()).then(|| new.to_bytes());
        // Five hosts have some thirty new ones, and the copies that they hide are not flushed either.
        let is_slight = self.text.content.is_empty() && rules.iter().all(|rule| rule != SECRETS);
        (new != self.text).then(|| Edit {
            path: self.path.clone(),
            name: self.name.clone(),
            bytes,
            is_precaution: false,
            flush: if is_slight { Flush::Never } else { Flush::Now },
        })
    }
}

impl Parts {
    /// A file with lines of the user's is theirs to commit. Git is to ignore any other.
    pub fn is_only_ours(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }
}

pub fn takes_a_folder_back(rule: &str) -> bool {
    rule.starts_with("!/") && (rule.ends_with("/*/") || rule[2..] == *ORIGINALS.project)
}

/// Whether these bytes are nothing, or only skillpm's list for a host.
pub fn is_only_a_list(bytes: &[u8]) -> bool {
    Text::decode(bytes)
        .is_ok_and(|text| IgnoreFile { text, ..IgnoreFile::default() }.is_only_for_hosts())
}

/// The files of secrets that a `.gitignore` lists, each as a copy's name and a path in it.
pub fn listed_secrets(file: &IgnoreFile) -> Vec<(String, String)> {
    let rules = file.parts(|_| true).rules;
    let below_heading = rules.iter().skip_while(|rule| *rule != SECRETS);
    let listed = below_heading.filter_map(|rule| secret_in(rule));
    listed.map(|(name, path)| (name.to_owned(), path.replace('\\', ""))).collect()
}

/// The copy and the path in it that a rule for a single file names.
pub fn secret_in(rule: &str) -> Option<(&str, &str)> {
    let rest = rule.strip_prefix('/')?;
    // A copy that is one file is called by its name and an extension.
    let (name, path) = rest.split_once('/').or_else(|| Some((rest.rsplit_once('.')?.0, rest)))?;
    (!rule.ends_with('/') && !rule.contains('*')).then_some((name, path))
}
