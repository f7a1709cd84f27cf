//! What changes inside one entry: its parts, and its files in the order in which a reviewer needs them.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::lock::Locked;
use crate::model::{Difference, Kind, RelPath, Result};
use crate::ops::change::report::FileRow;
use crate::plugin::{Member, Members, Parts};
use crate::skill::{Files, SKILL_FILE, patch};

#[derive(Debug, Serialize, JsonSchema)]
pub struct PartRow {
    /// `skill`, `agent`, `command`, `rule`, `hook`, `server` or `language server`.
    pub kind: &'static str,
    /// A hook's is its event.
    pub name: String,
    pub change: Difference,
    /// Those of its files that change.
    pub files: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewedFile {
    pub path: String,
    pub change: Difference,
    pub role: Role,
    /// It is a part's own text, or declares or is started by a hook or a server.
    #[serde(skip)]
    pub is_main: bool,
    /// A unified diff, or one line about a file that has none.
    pub diff: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It runs, or decides what does.
    Runs,
    /// An agent is given it to read.
    Told,
    Other,
}

/// An entry's files, and what each is for.
#[derive(Default)]
pub struct Contents {
    pub files: Files,
    members: Members,
    /// The role of each file that has one, and whether it is a main one.
    roles: BTreeMap<RelPath, (Role, bool)>,
}

impl Contents {
    /// `entry` has been described from `files`.
    pub fn of(entry: &Locked, files: Files) -> Result<Self> {
        let mut roles = BTreeMap::new();
        let mut give = |paths: &mut dyn Iterator<Item = &RelPath>, role| {
            roles.extend(paths.map(|path| (path.clone(), role)));
        };
        let can = &entry.capabilities;
        let paths = || files.iter().map(|file| &file.path);
        let parts = (entry.id.kind == Kind::Plugin).then(|| Parts::read(&files)).transpose()?;
        let members = parts.as_ref().map(|parts| parts.members(&files)).unwrap_or_default();

        // Each of these outranks those before it.
        let is_read = |path: &&RelPath| {
            parts.is_none() || path.as_str().ends_with(".md") && path.as_str().contains('/')
        };
        give(&mut paths().filter(is_read), (Role::Told, false));
        give(&mut members.values().flat_map(|member| &member.others), (Role::Told, false));
        give(&mut can.scripts.keys().chain(can.inputs.keys()), (Role::Runs, false));
        let is_text =
            |path: &&RelPath| path.as_str() == SKILL_FILE || parts.is_none() && paths().len() == 1;
        give(&mut paths().filter(is_text).chain(can.styles.keys()), (Role::Told, true));
        give(&mut parts.iter().flat_map(Parts::declarations), (Role::Runs, true));
        for ((kind, _), member) in &members {
            give(&mut member.main.iter(), (role_of(kind), true));
        }
        Ok(Self { files, members, roles })
    }

    /// Forgets the files that `entry` leaves out and that belong to no part, and says how many they were.
    pub fn forget_left_out(&mut self, entry: &Locked) -> usize {
        let of_parts =
            self.members.values().flat_map(|member| member.main.iter().chain(&member.others));
        let of_parts: BTreeSet<_> = of_parts.collect();
        let before = self.files.iter().len();
        self.files = self
            .files
            .only(|file| of_parts.contains(&file.path) || !entry.left_out.has(file.path.as_str()));
        before - self.files.iter().len()
    }

    /// The files that differ in `new`, each with its diff under `folder`.
    pub fn files_changed_in(&self, new: &Self, folder: &str) -> Result<Vec<ReviewedFile>> {
        let mut files = Vec::new();
        for FileRow { path, change } in FileRow::between(&self.files, &new.files) {
            let mut diff = patch::show_file(&self.files, &new.files, folder, &path.parse()?)?;
            if diff.is_empty() {
                diff = format!("File {folder}/{path} differs only in its line ends or its mode\n");
            }
            let side = if change == Difference::Removed { self } else { new };
            let (role, is_main) =
                side.roles.get(path.as_str()).copied().unwrap_or((Role::Other, false));
            files.push(ReviewedFile { path, change, role, is_main, diff });
        }
        files.sort_by_key(|file| (file.role, !file.is_main));
        Ok(files)
    }

    /// The parts that differ in `new`, those that run first. `files` are the files that differ.
    pub fn parts_changed_in(&self, new: &Self, files: &[ReviewedFile]) -> Vec<PartRow> {
        let changed: BTreeSet<_> = files.iter().map(|file| file.path.as_str()).collect();
        let keys: BTreeSet<_> = self.members.keys().chain(new.members.keys()).collect();
        let mut rows = Vec::new();
        for key @ (kind, name) in keys {
            let (before, after) = (self.members.get(key), new.members.get(key));
            let paths = |member: &Member| {
                member.main.iter().chain(&member.others).cloned().collect::<Vec<_>>()
            };
            let own: BTreeSet<_> = before.into_iter().chain(after).flat_map(paths).collect();
            let own = own.iter().map(RelPath::to_string);
            let files: Vec<_> = own.filter(|path| changed.contains(path.as_str())).collect();
            let change = match (before, after) {
                (None, _) => Difference::Added,
                (_, None) => Difference::Removed,
                (Some(before), Some(after))
                    if before.entries == after.entries && files.is_empty() =>
                {
                    continue;
                }
                _ => Difference::Changed,
            };
            rows.push(PartRow { kind, name: name.clone(), change, files });
        }
        rows.sort_by_key(|row| role_of(row.kind));
        rows
    }
}

fn role_of(kind: &str) -> Role {
    if kind == "hook" || kind.ends_with("server") { Role::Runs } else { Role::Told }
}
