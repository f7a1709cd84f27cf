//! Pieces of a plugin, for the hosts that cannot load one whole.
//!
//! The whole plugin is still installed, where no host looks, and the pieces point into it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::{Result, SkillName, Subdir};
use crate::plugin::ROOT_VARIABLE;
use crate::skill::{File, Files, is_script_by_name};

/// How a piece refers to the whole plugin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    /// From where an agent works.
    pub from_project: String,
    /// From the folder that holds the piece.
    pub from_folder: String,
}

impl Root {
    /// `text` with the plugin's folder in place of the variable that only Claude Code fills in.
    pub fn fill_in(&self, text: &str) -> String {
        static REFERENCE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\$\{CLAUDE_PLUGIN_ROOT(:-[^}]*)?\}|\$CLAUDE_PLUGIN_ROOT"));
        if !text.contains(ROOT_VARIABLE) {
            return text.to_owned();
        }
        REFERENCE.replace_all(text, regex::NoExpand(&self.from_project)).into_owned()
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source)
        .unwrap_or_else(|error| unreachable!("the patterns are fixed, and tested: {error}"))
}

/// The skill in one of a plugin's folders, as a folder of its own.
pub fn skill(
    plugin: &Files,
    folder: &Subdir,
    new_name: Option<&SkillName>,
    root: &Root,
) -> Result<Files> {
    let mut files = Vec::new();
    for file in plugin.within(folder) {
        let path = &file.path.as_str()[folder.join("").len()..];
        let mut piece = File { path: path.parse()?, ..file.clone() };
        if (path.ends_with(".md") || file.has_shebang || is_script_by_name(&file.path))
            && let Ok(text) = String::from_utf8(file.content.read()?)
        {
            let new = root.fill_in(&with_links_mended(&text, plugin, folder, path, root));
            if new != text {
                piece = File::new(piece.path, piece.executable, new.into_bytes().into())?;
            }
        }
        files.push(piece);
    }
    let files = Files::new(files)?;
    new_name.map_or(Ok(files.clone()), |name| files.renamed(name.as_str()))
}

/// The text of the file at `path` in `skill`, with each `../` that leads out of the skill to a file of
/// the plugin leading to the installed plugin instead.
fn with_links_mended(
    text: &str,
    plugin: &Files,
    skill: &Subdir,
    path: &str,
    root: &Root,
) -> String {
    static CLIMBING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\.\./)+[A-Za-z0-9_][A-Za-z0-9_./-]*[A-Za-z0-9_]"));
    if !text.contains("../") {
        return text.to_owned();
    }
    let mend = |found: &Captures| {
        let (link, depth) = (&found[0], path.matches('/').count());
        let rest = link.trim_start_matches("../");
        let ups = (link.len() - rest.len()) / "../".len();
        // A link starts from its own file, and a path in a command from the skill's folder.
        for below in [depth, 0] {
            if let Some(out @ 1..) = ups.checked_sub(below)
                && let Some(kept) = skill.parts().count().checked_sub(out)
                && let Ok(target) =
                    Vec::from_iter(skill.parts().take(kept).chain([rest])).join("/").parse()
                && plugin.within(&target).next().is_some()
            {
                return format!("{}{}/{target}", "../".repeat(below + 1), root.from_folder);
            }
        }
        link.to_owned()
    };
    CLIMBING.replace_all(text, mend).into_owned()
}
