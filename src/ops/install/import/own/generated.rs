//! What ruler and rulesync read as their sources, and what they have written from them.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use itertools::Itertools;

use super::{Found, HOSTS_FOLDERS, OwnParts, Search, Twin};
use crate::host::{hosts_called, targets_of};
use crate::import::instructions::{Output, Pasted, Prose};
use crate::import::{Generator, Tool};
use crate::model::{Id, Kind, Notice, Result, SkillName, markdown_stem};
use crate::skill::{Content, Document, SKILL_FILE, Single};
use crate::sync::is_loose_rule;
use crate::sys::fs;

/// The folders in a host's folder that a generator writes rules to.
const RULES_FOLDERS: [&str; 4] = ["rules", "instructions", "memories", "steering"];

impl OwnParts {
    /// Sorts out a generator's rules and the files that they are pasted in. `parts` keeps the rules
    /// that skillpm is to deliver, and loses those files.
    pub(super) fn take_rules(
        &mut self,
        search: &Search,
        generator: &Generator,
        parts: &mut Vec<Found>,
    ) -> Result<()> {
        let project = search.workspace.project();
        let home = search.home_of(&generator.member);
        let folder = home.join(generator.folder);
        let mut sources = match generator.tool {
            Tool::Ruler => {
                let is_rule = |path: &PathBuf| {
                    !["skills", "agents"].iter().any(|other| path.starts_with(folder.join(other)))
                };
                markdown_in(&folder).filter(is_rule).collect_vec()
            }
            _ => markdown_in(&folder.join("rules")).collect_vec(),
        };
        for path in sources.extract_if(.., |path| search.is_ignored(path)) {
            let what = format!("`{}`, since git ignores it", project.show(&path));
            let hint = "to have it for yourself, use `skillpm add -g --rule` on it";
            self.left.push(Notice::new(what).hint(hint));
        }
        let rules: Vec<_> = sources.iter().map(|path| Prose::read(path)).try_collect()?;
        let mut outputs = Output::instructions_in(&home, &generator.outputs);
        for ((hosts_folder, host), name) in
            HOSTS_FOLDERS.into_iter().cartesian_product(RULES_FOLDERS)
        {
            let files = markdown_in(&home.join(hosts_folder).join(name));
            outputs.extend(files.filter_map(|path| Output::at(&path, Some(host))));
        }
        outputs.retain(|output| {
            output.prose.path.starts_with(&home) && !search.copies.contains(&output.prose.path)
        });
        let outputs = outputs.into_iter().unique_by(|output| output.prose.path.clone()).collect();
        let known = search.not_own().collect_vec();
        let served = hosts_called(&generator.agents);
        let is_undeliverable = |path: &&PathBuf| {
            let bytes = Content::Disk(path.to_path_buf()).read();
            let is_readable = bytes
                .and_then(|bytes| Single::read(Kind::Rule, &project.show(path), &bytes, &[]))
                .is_ok();
            let targets = targets(path, Kind::Rule).unwrap_or_default();
            let is_for_none =
                targets.is_some_and(|targets| targets.iter().all(|host| !served.contains(host)));
            let is_taken =
                |part: &Found| search.workspace.lock.entries().any(|entry| entry.id == part.id);
            let has_namesake = parts.iter().any(|part| part.path == **path && is_taken(part));
            !is_readable || is_for_none || has_namesake || known.contains(path)
        };
        let undeliverable = sources.iter().filter(is_undeliverable).cloned().collect_vec();
        let Pasted { needless, held } =
            Pasted::find(&rules, &undeliverable, outputs, |path| search.is_ignored(path));

        for Output { prose, .. } in
            needless.iter().filter(|file| !file.prose.says_only(&Vec::from_iter(&rules)))
        {
            let file = project.show(&prose.path);
            self.left.push(Notice::new(format!(
                "`{file}`: has lines that no rule has, and goes to the trash"
            )));
        }
        for (rule, file) in &held {
            let [rule, file] = [rule, file].map(|path| project.show(path));
            let what = format!("`{rule}`, since `{file}` has it among other text");
            self.left.push(
                Notice::new(what).hint("every file that has it stays; edit those from now on"),
            );
        }
        let stays = |rule: &PathBuf| held.contains_key(rule) || undeliverable.contains(rule);
        let is_held = |part: &mut Found| {
            let is_copy = || {
                let Ok(file) = Prose::read(&part.path) else { return false };
                rules.iter().any(|rule| stays(&rule.path) && file.carries(rule))
            };
            held.contains_key(&part.path)
                || part.id.kind == Kind::Rule && !part.is_generators() && is_copy()
        };
        parts.retain(|part| needless.iter().all(|output| output.prose.path != part.path));
        self.passed_over.extend(parts.extract_if(.., is_held));
        self.twins
            .extend(needless.into_iter().map(|output| Twin::of_rules(output, generator, search)));

        // A generator takes any Markdown file for a rule, be it a README.
        let lock = search.workspace.lock.entries();
        let declared =
            lock.filter_map(|entry| entry.pin.local_folder(&project.root).ok().flatten());
        let known = declared.chain(known).collect_vec();
        for path in sources
            .into_iter()
            .rev()
            .filter(|path| !held.contains_key(path) && !known.contains(path))
        {
            if parts.iter().all(|part| part.path != path || part.id.kind != Kind::Rule) {
                let words = format!(
                    "{}-{}",
                    generator.member.as_path(),
                    fs::relative(&path.with_extension(""), &home)
                );
                let id = Id {
                    kind: Kind::Rule,
                    name: SkillName::slug(&words).map_or_else(|| "rule".parse(), Ok)?,
                };
                parts.retain(|part| part.path != path);
                parts.insert(
                    0,
                    Found { id, path, member: generator.member.clone(), folder: generator.folder },
                );
            }
        }
        Ok(())
    }
}

fn markdown_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .sort_by_file_name(Ord::cmp)
        .build()
        .flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files
        .filter(|file| markdown_stem(&file.file_name().to_string_lossy()).is_some())
        .map(ignore::DirEntry::into_path)
}

/// Whether a generator's rule lies where `own` does not look for one.
pub fn is_out_of_reach(part: &Found, search: &Search) -> bool {
    let folder = search.workspace.project().root.join(part.home());
    let inner = fs::relative(&part.path, &folder);
    let is_in_reach = inner.starts_with("rules/") || is_loose_rule(&folder, &part.path);
    part.id.kind == Kind::Rule
        && (!is_in_reach || Kind::of_file(&format!("rules/{inner}")).is_none())
}

/// The hosts that a source is for, unless it is for all.
pub fn targets(path: &Path, kind: Kind) -> Result<Option<Vec<&'static str>>> {
    Ok(targets_of(&document(path, kind)?))
}

pub fn document(path: &Path, kind: Kind) -> Result<Document> {
    let file = if kind.is_file() { path.to_owned() } else { path.join(SKILL_FILE) };
    Document::parse(&Content::Disk(file).read()?)
}

/// The TOML files that a generator has made of an agent or a command.
pub fn translations(part: &Found, search: &Search) -> Option<Twin> {
    let (folder, host) = match part.id.kind {
        Kind::Agent => (".codex/agents", "codex"),
        Kind::Command => (".gemini/commands", "gemini-cli"),
        Kind::Skill | Kind::Plugin | Kind::Rule => return None,
    };
    let home = search.home_of(&part.member);
    let inner = fs::relative(&part.path.with_extension("toml"), &home.join(part.folder));
    let path = home.join(folder).join(inner.split_once('/')?.1);
    let is_there = fs::real_path(&path).is_ok_and(|real| real == path) && fs::is_file(&path);
    (is_there && !search.copies.contains(&path)).then(|| Twin::of(part, path, Some(host)))
}
