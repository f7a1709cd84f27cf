//! The ignore files, which keep the managed copies out of git and in sight of the hosts.
//!
//! | File | Its rules | Why |
//! |---|---|---|
//! | `FOLDER/.gitignore` | `/pdf/` | Git ignores the managed copies, and nothing else in their folder |
//! | The same | `/pdf/.env` | The secrets in a copy that git does see stay ignored |
//! | `FOLDER/.ignore` | `!/pdf/` | Pi's loader and ripgrep obey `.gitignore`, but this outranks it |
//! | A host's own, such as `.geminiignore` | `!/FOLDER/*/` | Its file tools refuse what git ignores |

use std::collections::{BTreeMap, BTreeSet};

use super::copies::{Action, InstalledCopy};
use super::ignore_file::{Edit, FolderRules, IgnoreFiles, SECRETS, secret_in};
use crate::model::SkillName;
use crate::model::secrets::is_secret_file;
use crate::project::Checkout;
use crate::skill::{File, Files};
use crate::sys::fs;

type Copies = [(InstalledCopy, Action)];

impl IgnoreFiles {
    /// The edits that bring the files into line with a plan. `files` are those that it installs.
    pub fn edits(&self, copies: &Copies, files: &BTreeMap<SkillName, Files>) -> Vec<Edit> {
        let (mut edits, mut taken_back) = (Vec::new(), Vec::new());
        // Such a host cannot read a skill until its file is written.
        let is_urgent = self.hosts.iter().any(|(_, is_wanted)| *is_wanted);
        for rules in &self.folders {
            let has_ignored_copies = rules.plan(copies, files, is_urgent, &mut edits);
            if has_ignored_copies && !rules.folder.holds_files() {
                taken_back.push(format!("!/{}/*/", escaped(&rules.folder.name)));
            }
        }
        for (file, is_wanted) in &self.hosts {
            let rules = if *is_wanted { &taken_back[..] } else { &[] };
            edits.extend(file.edit(&file.parts(takes_a_folder_back), rules));
        }
        edits
    }

    /// A host's file lies in the project's root, where `.gitignore` is the user's, so git is told of
    /// it in the checkout's own list. A `.git` that cannot be written is no reason for a sync to fail.
    pub fn hide_host_files(&self) {
        for (file, is_wanted) in &self.hosts {
            if *is_wanted || !file.text.content.is_empty() {
                let is_ours =
                    file.parts(takes_a_folder_back).is_only_ours() && fs::exists(&file.path);
                drop(Checkout::set_excluded(&file.path, is_ours));
            }
        }
    }
}

fn takes_a_folder_back(rule: &str) -> bool {
    rule.starts_with("!/") && rule.ends_with("/*/")
}

impl FolderRules {
    /// Adds the edits to this folder's files, and says whether git is to ignore any copy in it.
    fn plan(
        &self,
        copies: &Copies,
        files: &BTreeMap<SkillName, Files>,
        is_urgent: bool,
        edits: &mut Vec<Edit>,
    ) -> bool {
        let copies = Vec::from_iter(copies.iter().filter(|(copy, _)| copy.folder == self.folder));
        let known = BTreeSet::from_iter(copies.iter().map(|(copy, _)| copy.name.as_str()));
        let end = if self.folder.holds_files() { self.folder.extension.as_str() } else { "/" };
        let names_a_copy = |rule: &str| {
            let name = rule.strip_prefix('/').and_then(|rule| rule.strip_suffix(end));
            name.is_some_and(|name| known.contains(name))
        };
        let mut is_past_heading = false;
        let for_git = self.for_git.parts(|rule| {
            is_past_heading |= rule == SECRETS;
            ["/.gitignore", "/.ignore", SECRETS].contains(&rule)
                || names_a_copy(rule)
                || is_past_heading && secret_in(rule).is_some()
        });
        let for_tools = self.for_tools.parts(|rule| rule.starts_with("!/") && rule.ends_with(end));

        // A list from before there was an `.ignore` gets one with its next change, so that an upgrade alone
        // leaves `sync --check` green.
        let is_older = !for_git.rules.is_empty()
            && !for_git.rules.iter().any(|it| it == "/.ignore")
            && self.for_tools.text.content.is_empty();
        let waits = is_older && !is_urgent && !copies.iter().any(|(_, action)| action.moves());

        let (mut ignored, mut secrets) = (Vec::new(), self.secrets.clone());
        for (copy, action) in copies {
            let (name, rule) = (copy.name.as_str(), format!("/{}{end}", copy.name));
            // A copy that was not looked into may hold anything, so it is not uncovered yet.
            let stays_covered = *action == Action::Skip && for_git.rules.contains(&rule);
            if action.leaves_it_managed(copy) && (!copy.is_vendored || stays_covered) {
                ignored.push(rule);
                secrets.remove(name);
            } else if matches!(action, Action::Remove(_)) {
                secrets.remove(name);
            } else if action.moves() {
                let own = secrets.entry(name.to_owned()).or_default();
                own.retain(|path| is_secret_file(path));
                own.extend(files.get(name).into_iter().flat_map(|new| secrets_among(new, copy)));
            }
        }
        let taken_back = Vec::from_iter(ignored.iter().map(|rule| format!("!{rule}")));
        let mut rules = ignored;
        if for_tools.is_only_ours() && !rules.is_empty() && !waits {
            rules.insert(0, "/.ignore".to_owned());
        }
        if secrets.values().any(|paths| !paths.is_empty()) {
            rules.push(SECRETS.to_owned());
        }
        for (name, paths) in &secrets {
            let copy = if self.folder.holds_files() { String::new() } else { format!("/{name}") };
            rules.extend(paths.iter().map(|path| format!("{copy}/{}", escaped(path))));
        }
        if for_git.is_only_ours() && !rules.is_empty() {
            rules.insert(0, "/.gitignore".to_owned());
        }
        edits.extend(self.for_git.edit(&for_git, &rules));
        if !waits {
            edits.extend(self.for_tools.edit(&for_tools, &taken_back));
        }
        !taken_back.is_empty()
    }
}

/// The files of secrets that a copy gets from its source. Only a path can give it the user's own,
/// but no `.env` can be told from the user's once it is installed.
fn secrets_among<'a>(files: &'a Files, copy: &InstalledCopy) -> impl Iterator<Item = String> + 'a {
    let is_from_path = copy.wanted.as_ref().is_some_and(|entry| entry.pin.is_path());
    let is_secret = move |file: &&File| {
        file.path.file_name() == ".env" || is_from_path && file.may_hold_secrets()
    };
    files.iter().filter(is_secret).map(|file| file.path.to_string())
}

/// Of the characters that are special in a rule, a checked path can hold only this one.
fn escaped(path: &str) -> String {
    path.replace('[', "\\[")
}
