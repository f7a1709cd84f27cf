//! Pieces of a plugin, for the hosts that cannot load one whole.
//!
//! The whole plugin is still installed, where no host looks, and the pieces point into it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{DATA_FOLDER, PLUGINS_FOLDER};
use crate::model::pattern;
use crate::model::{Result, SkillName, Subdir};
use crate::plugin::{DATA_VARIABLE, Parts, Prompt, ROOT_VARIABLE, Settings, respelled_prose};
use crate::skill::{File, Files, is_script_by_name};

/// How a piece refers to the whole plugin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    /// From where an agent works.
    pub from_project: String,
    /// From the folder that holds the piece.
    pub from_folder: String,
    /// `None` for an abridged entry, whose pieces may be committed as they were cut.
    pub provided: Option<Provided>,
}

/// What else a host that loads a plugin whole gives its text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Provided {
    /// Whether it has other names than Claude Code for its folders.
    pub is_translated: bool,
    pub settings: Settings,
    /// The files in its `bin`, which such a host puts on the PATH.
    pub programs: Vec<String>,
    /// The folders of its skills.
    pub skills: Vec<Subdir>,
}

impl Provided {
    pub(super) fn by(plugin: &Parts, files: &Files) -> Self {
        let programs = files.iter().filter_map(|file| file.path.as_str().strip_prefix("bin/"));
        Self {
            is_translated: plugin.is_translated(),
            settings: plugin.settings.clone(),
            programs: programs.map(str::to_owned).collect(),
            skills: plugin.skills.values().map(Prompt::folder).collect(),
        }
    }
}

impl Root {
    /// The text of a skill, an agent or a command, with all that only Claude Code provides spelled out.
    pub fn fill_in(&self, text: &str) -> String {
        let is_translated = self.provided.as_ref().is_some_and(|provided| provided.is_translated);
        let text = if is_translated { &respelled_prose(text) } else { text };
        let mut filled = self.fill_in_folders(text);
        let Some(Provided { settings, programs, .. }) = &self.provided else {
            return filled;
        };
        let is_in_name = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        let code = text.split('`').skip(1).step_by(2).take_while(|_| !programs.is_empty());
        let words: Vec<_> = code.flat_map(|code| code.split(|c| !is_in_name(c))).collect();
        for program in programs.iter().filter(|program| words.contains(&program.as_str())) {
            let path = format!("{}/bin/{program}", self.from_project);
            filled += &format!("\n`{program}` is not on the PATH. Run it as `{path}`.\n");
        }
        if filled.contains(&self.data()) {
            filled += &format!("\nMake the folder `{}` if it is not there.\n", self.data());
        }
        settings.for_shell(&filled)
    }

    fn fill_in_folders(&self, text: &str) -> String {
        let text = fill_in_folder(text, ROOT_VARIABLE, &self.from_project);
        if self.provided.is_some() {
            fill_in_folder(&text, DATA_VARIABLE, &self.data())
        } else {
            text
        }
    }

    /// The plugin's data folder, from where an agent works.
    fn data(&self) -> String {
        let path = self.from_project.replace('\\', "/");
        let (project, plugin) = path.rsplit_once(PLUGINS_FOLDER).unwrap_or(("", &path));
        format!("{project}{DATA_FOLDER}{plugin}")
    }
}

/// `text` with `folder` in place of one of the variables that only Claude Code fills in.
pub(super) fn fill_in_folder(text: &str, variable: &str, folder: &str) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\$\{CLAUDE_PLUGIN_(?:ROOT|DATA)(:-[^}]*)?\}|\$CLAUDE_PLUGIN_(?:ROOT|DATA)")
    });
    if !text.contains(variable) {
        return text.to_owned();
    }
    let fill = |found: &Captures| {
        let is_meant = found[0].trim_start_matches(['$', '{']).starts_with(variable);
        if is_meant { folder.to_owned() } else { found[0].to_owned() }
    };
    REFERENCE.replace_all(text, fill).into_owned()
}

/// The skill in one of a plugin's folders, as a folder of its own.
pub fn skill(
    plugin: &Files,
    folder: &Subdir,
    new_name: Option<&SkillName>,
    root: &Root,
) -> Result<Files> {
    let mut files = Vec::new();
    let skills = root.provided.iter().flat_map(|provided| &provided.skills);
    // A SKILL.md directly in `skills` has the other skills for neighbours, and they are cut apart.
    let inner: Vec<_> = skills
        .filter(|other| *other != folder && folder.holds(other))
        .map(|other| other.join(""))
        .collect();
    for file in plugin.within(folder) {
        if inner.iter().any(|other| file.path.as_str().starts_with(other)) {
            continue;
        }
        let path = &file.path.as_str()[folder.join("").len()..];
        let mut piece = File { path: path.parse()?, ..file.clone() };
        if (path.ends_with(".md") || file.has_shebang || is_script_by_name(&file.path))
            && let Ok(text) = String::from_utf8(file.content.read()?)
        {
            let linked = with_links_mended(&text, plugin, folder, path, root);
            let new = if path.ends_with(".md") {
                root.fill_in(&linked)
            } else {
                root.fill_in_folders(&linked)
            };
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
