//! The paths that a file of a plugin speaks of.
//!
//! `docs/plans` in a skill nearly always means the user's project, and `../../docs/plans` the plugin's
//! own. So each mention says how sure it is. No language is parsed: a wrong guess only keeps a file.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::pattern;
use crate::skill::split;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// A bare path in code or data, or in a note at the root. It is a comment or a maintainer's
    /// command far more often than a use, so its file stays and what that refers to does not.
    Remark,
    /// It may as well be in the user's project, so it counts only if it is the whole path of a file.
    Bare,
    Likely,
    /// It starts from the plugin's folder, or from that of the file itself.
    Sure,
}

/// How a text is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    /// Prose and data, whose paths are mostly other people's.
    Prose,
    /// A script, whose paths may start from its own folder.
    Code,
    /// The entries of hooks and servers, in which any argument may be a file of the plugin.
    Entries,
}

pub struct Speaker<'a> {
    pub path: &'a str,
    /// The folder of the skill that it is in, from which a command's paths start.
    pub skill: Option<&'a str>,
    pub voice: Voice,
}

const ROOT: &str = "PLUGIN_ROOT/";

static ROOTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i-u)[\w-]*(plugin[ _-]?(root|dir|directory|path|folder)|extensionPath)(?u::-[^}\n]*)?[}>\]"']*(/|\$\{/\})"#,
    )
});
/// How a script, or a command in a skill, learns where it lies.
static HOME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)__file__|__dirname|__dir__|import\.meta|BASH_SOURCE|dirname(?u:.*)\$\{?0|\$\{0%|PSScriptRoot|%~dp0|(?i:plugin_?(root|dir))|extensionPath",
    )
});
static FOLDER_ASSIGNED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)\b(\w*(?:root|dir|here|base|home|folder|plugin|repo)\w*)(?:: *\w+)? *:?=(?u:[^=])",
    )
});
static OF_THE_PLUGIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)this plugin|plugin's|plugin (root|directory|folder|readme)"));
static MODULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)^\s*from (\w+)[\w.]* import |^\s*import (\w+)[\w.]*\s*(?:$|as )|python3? -m (\w+)",
    )
});
static CHANGES_FOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)(^|[\s;&("])cd "#));
static OPEN_CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)([(,])[ \r]*\n\s*"));
static JOINED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["'] *[,/] *["']"#));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w./-]+"));

impl Speaker<'_> {
    /// Each path in `text`, from the plugin's root. `exists` tells whether the plugin has one.
    pub fn mentions(&self, text: &str, exists: &dyn Fn(&str) -> bool) -> Vec<(String, Certainty)> {
        let mut text = ROOTS.replace_all(&text.replace('\\', "/"), ROOT).into_owned();
        if self.voice == Voice::Code {
            // `join(root, "docs", "api.md")` is one path, however it is laid out.
            text = OPEN_CALL.replace_all(&text, "$1 ").into_owned();
            text = format!("{text}\n{}", JOINED.replace_all(&text, "/"));
        }
        let mut homes = BTreeSet::new();
        let mut has_gone_home = false;
        let mut mentions = Vec::new();
        for line in text.lines() {
            let mut names = line.split(|c: char| !c.is_alphanumeric() && c != '_');
            let knows_home = HOME.is_match(line) || names.any(|name| homes.contains(name));
            let goes_home =
                self.voice != Voice::Prose && knows_home && CHANGES_FOLDER.is_match(line);
            let is_at_home = (has_gone_home || goes_home) && !line.trim_start().starts_with('#');
            has_gone_home |= self.voice == Voice::Code && knows_home && line.starts_with("cd ");
            if knows_home && let Some(assigned) = FOLDER_ASSIGNED.captures(line) {
                homes.extend(assigned.get(1).map(|name| name.as_str()));
            }
            let modules =
                MODULE.captures(line).and_then(|found| found.iter().skip(1).flatten().next());
            mentions.extend(modules.map(|name| (name.as_str().to_owned(), Certainty::Likely)));
            let beside = modules
                .and_then(|name| joined(split(self.path).0, &format!("{}.py", name.as_str())));
            mentions.extend(beside.map(|path| (path, Certainty::Sure)));
            let line = Line {
                text: line,
                knows_home,
                is_at_home,
                is_of_the_plugin: OF_THE_PLUGIN.is_match(line),
            };
            for word in WORD.find_iter(line.text) {
                mentions.extend(self.readings(&line, word, exists));
            }
        }
        mentions
    }

    /// Each path that one word may mean.
    fn readings(
        &self,
        line: &Line,
        word: regex::Match,
        exists: &dyn Fn(&str) -> bool,
    ) -> Vec<(String, Certainty)> {
        let (before, after) = (&line.text[..word.start()], &line.text[word.end()..]);
        let word = word.as_str().trim_end_matches('.');
        let is_quoted = before.ends_with(['"', '\'']) && !after.starts_with("\":");
        let is_path = word.contains('/') || before.ends_with("](") || before.ends_with('@');
        if !is_path && !is_quoted && !word.contains('.') && self.voice == Voice::Prose {
            let is_readme = word == "README" && line.is_of_the_plugin;
            return Vec::from_iter(is_readme.then(|| (word.to_owned(), Certainty::Likely)));
        }
        let from = |base: &str, path: &str, certainty| Some((joined(base, path)?, certainty));
        if let Some((_, path)) = word.split_once(ROOT) {
            return Vec::from_iter(from("", path, Certainty::Sure));
        }
        let folder = split(self.path).0;
        let bases = [folder].into_iter().chain(self.skill);
        if let Some(at) = word.find("../") {
            return bases.filter_map(|base| from(base, &word[at..], Certainty::Sure)).collect();
        }
        let after_variable =
            word.split_once('/').filter(|_| before.ends_with('$') || word.starts_with('/'));
        let path = after_variable.map_or(word, |(_, path)| path);

        let is_instruction = self.path.ends_with(".md") && !folder.is_empty();
        let bare = if is_instruction { Certainty::Bare } else { Certainty::Remark };
        let nearby = match self.voice {
            Voice::Prose => bare,
            _ if word.starts_with("./") => Certainty::Sure,
            _ => Certainty::Likely,
        };
        let bases = bases.filter(|base| is_path || !base.is_empty());
        let mut readings: Vec<_> = bases.filter_map(|base| from(base, path, nearby)).collect();
        if !folder.is_empty() && readings.iter().any(|(path, _)| exists(path)) {
            return readings;
        }
        let is_argument = is_quoted || after_variable.is_some();
        let from_root = match self.voice {
            _ if line.is_at_home && word.ends_with(".md") => Certainty::Sure,
            Voice::Entries if is_argument => Certainty::Likely,
            _ if line.knows_home && is_argument => Certainty::Sure,
            _ if line.knows_home && is_path => Certainty::Likely,
            _ if line.is_at_home => Certainty::Likely,
            _ if line.is_of_the_plugin && (is_path || word.ends_with(".md")) => Certainty::Likely,
            _ if is_path => bare,
            _ if is_instruction && word.ends_with(".md") => Certainty::Remark,
            _ => return readings,
        };
        readings.extend(from("", path, from_root));
        readings
    }
}

struct Line<'a> {
    text: &'a str,
    /// It has the folder of the plugin or of the script, or a variable that was set from one.
    knows_home: bool,
    /// This line or an earlier one has made that folder the working one.
    is_at_home: bool,
    is_of_the_plugin: bool,
}

/// `path` from the folder `base`, unless that is the plugin's root or lies outside it.
fn joined(base: &str, path: &str) -> Option<String> {
    let mut parts: Vec<_> = base.split_terminator('/').collect();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match part {
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/")).filter(|path| !path.is_empty() && path != base)
}
