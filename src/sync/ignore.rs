//! The ignore files, which keep the managed copies out of git and in sight of the hosts.
//!
//! | File | Its rules | Why |
//! |---|---|---|
//! | `FOLDER/.gitignore` | `/pdf/` | Git ignores the managed copies, and nothing else in their folder |
//! | The same | `/pdf/.env` | The secrets in a copy that git does see stay ignored |
//! | The same | `/pdf/**/.venv/` | What using a vendored copy may yet leave in it is ignored too |
//! | `FOLDER/.ignore` | `!/pdf/` | Pi's loader and ripgrep obey `.gitignore`, but this outranks it |
//! | A host's own, such as `.geminiignore` | `!/FOLDER/*/` | Its file tools refuse what git ignores |

use std::collections::BTreeSet;

use super::copies::{Action, InstalledCopy};
use super::disk::Found;
use super::ignore_file::{
    Edit, FolderRules, IgnoreFile, IgnoreFiles, SECRETS, secret_in, takes_a_folder_back,
};
use crate::host::{Folder, ORIGINALS, VIEW};
use crate::model::secrets::is_secret_file;
use crate::skill::File;

use crate::skill::Files;

type Copies = [(InstalledCopy, Action)];

/// What a user's tools put in a copy. Any of these may hold a token.
const UNSHARED: [&str; 9] = [
    ".env",
    ".env.local",
    ".envrc",
    "*.env",
    ".netrc",
    "id_rsa",
    "id_ed25519",
    ".venv/",
    "node_modules/",
];

impl IgnoreFiles {
    /// The edits that bring the files into line with a plan, whose copies are in the order of their folders.
    pub fn edits(&self, copies: &Copies) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut covering = Vec::new();
        for rules in &self.folders {
            let is_in_folder = |(copy, _): &(InstalledCopy, Action)| copy.folder.cmp(&rules.folder);
            let from = copies.partition_point(|copy| is_in_folder(copy).is_lt());
            let to = copies.partition_point(|copy| is_in_folder(copy).is_le());
            if rules.plan(&copies[from..to], &mut edits) {
                covering.push(&rules.folder);
            }
        }
        for (file, is_wanted) in &self.hosts {
            let home = |file: &IgnoreFile| file.name.rfind('/').map_or(0, |at| at + 1);
            let rule = |folder: &&Folder| {
                let is_above = |(file, _): &&(IgnoreFile, bool)| {
                    folder.name.starts_with(&file.name[..home(file)])
                };
                let (nearest, _) =
                    self.hosts.iter().filter(is_above).max_by_key(|(file, _)| home(file))?;
                let name = folder
                    .name
                    .get(home(file)..)
                    .filter(|_| nearest.name == file.name && *is_wanted)?;
                match folder.holds_files() {
                    true => (folder.pattern() == ORIGINALS.project)
                        .then(|| format!("!/{}", ORIGINALS.project)),
                    false => Some(format!("!/{}/*/", escaped(name))),
                }
            };
            let rules: Vec<_> = covering.iter().filter_map(rule).collect();
            edits.extend(file.edit(&file.parts(takes_a_folder_back), &rules));
        }
        edits
    }
}

impl FolderRules {
    /// Adds the edits to this folder's files, and says whether git is to ignore any copy in it.
    fn plan(&self, copies: &Copies, edits: &mut Vec<Edit>) -> bool {
        let known = BTreeSet::from_iter(copies.iter().map(|(copy, _)| copy.file_name()));
        let end = if self.folder.holds_files() { self.folder.extension.as_str() } else { "/" };
        let view = self.folder.holds_links().then(|| format!("/{VIEW}/*.json"));
        let names_a_copy = |rule: &str| {
            let name = rule.strip_prefix('/').map(|name| name.trim_end_matches('/'));
            name.is_some_and(|name| known.contains(name)) || view.as_deref() == Some(rule)
        };
        let mut is_past_heading = false;
        let for_git = self.for_git.parts(|rule| {
            is_past_heading |= rule == SECRETS;
            ["/.gitignore", "/.ignore", SECRETS].contains(&rule)
                || names_a_copy(rule)
                || is_precaution(rule)
                || is_past_heading && secret_in(rule).is_some()
        });
        let for_tools = self.for_tools.parts(|rule| {
            rule.starts_with("!/") && (rule.ends_with(end) || names_a_copy(&rule[1..]))
        });

        let mut ignored = Vec::new();
        let mut taken_back = Vec::new();
        let mut precautions = Vec::new();
        let mut secrets = self.secrets.clone();
        for (copy, action) in copies {
            let name = copy.name.as_str();
            // To git, a link is no folder.
            let rule = format!(
                "/{}{}",
                copy.file_name(),
                if copy.is_link() || self.folder.holds_files() { "" } else { "/" }
            );
            // A copy that was not looked into may hold anything, so it is not uncovered yet.
            let stays_covered = *action == Action::Skip && for_git.rules.contains(&rule);
            // Nor is it given a rule, which could bring back a folder that has been deleted.
            let is_unseen = *action == Action::Skip && matches!(copy.found, Found::Absent);
            if action.leaves_it_managed(copy) && (!copy.is_vendored && !is_unseen || stays_covered)
            {
                // A tool that follows such a link would find everything twice.
                if !(copy.is_link()
                    && copy.wanted.as_ref().is_none_or(|wanted| wanted.is_inherited))
                {
                    taken_back.push(format!("!{rule}"));
                }
                ignored.push(rule);
                secrets.remove(name);
                continue;
            }
            if action.leaves_it_managed(copy) && !self.folder.holds_files() {
                precautions.extend(precautions_for(copy));
            }
            if matches!(action, Action::Remove(_)) {
                secrets.remove(name);
            } else if action.moves() {
                let own = secrets.entry(name.to_owned()).or_default();
                own.retain(|path| is_secret_file(path));
                own.extend(secrets_among(copy));
            }
        }
        let mut rules = ignored;
        rules.extend(view.clone().filter(|_| !rules.is_empty()));
        if for_tools.is_only_ours() && !taken_back.is_empty() {
            rules.insert(0, "/.ignore".to_owned());
        }
        rules.extend(precautions);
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
        let matters = |rule: &&String| *rule != "/.gitignore" && !is_precaution(rule);
        let is_precaution = rules.iter().filter(matters).eq(for_git.rules.iter().filter(matters));
        edits
            .extend(self.for_git.edit(&for_git, &rules).map(|edit| Edit { is_precaution, ..edit }));
        edits.extend(self.for_tools.edit(&for_tools, &taken_back));
        !taken_back.is_empty()
    }
}

/// The rules for a copy that git sees. What its source ships must be committed with it.
fn precautions_for(copy: &InstalledCopy) -> impl Iterator<Item = String> {
    let ships = |name: &str| {
        let mut litter = copy.wanted.iter().flat_map(|wanted| wanted.shipped_litter());
        let mut files =
            copy.wanted_files.as_ref().or(copy.current_files()).into_iter().flat_map(Files::iter);
        match name {
            ".env" => false,
            _ if name.ends_with('/') => litter.any(|(path, _)| path.as_str().contains(name)),
            _ => files.any(|file| file.path.as_str().ends_with(name.trim_start_matches('*'))),
        }
    };
    UNSHARED
        .into_iter()
        .filter(move |name| !ships(name))
        .map(|name| format!("/{}/**/{name}", copy.name))
}

fn is_precaution(rule: &str) -> bool {
    rule.split_once("/**/").is_some_and(|(_, name)| UNSHARED.contains(&name))
}

/// The files of secrets that a copy gets from its source. Only a path can give it the user's own,
/// but no `.env` can be told from the user's once it is installed.
fn secrets_among(copy: &InstalledCopy) -> impl Iterator<Item = String> {
    let is_from_path = copy.wanted.as_ref().is_some_and(|wanted| wanted.entry.pin.is_path());
    let is_secret = move |file: &&File| {
        file.path.file_name() == ".env" || is_from_path && file.may_hold_secrets()
    };
    copy.wanted_files
        .iter()
        .flat_map(|files| files.iter())
        .filter(is_secret)
        .map(|file| file.path.to_string())
}

/// Of the characters that are special in a rule, a checked path can hold only this one.
fn escaped(path: &str) -> String {
    path.replace('[', "\\[")
}
