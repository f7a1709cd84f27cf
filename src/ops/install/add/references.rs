//! What a new skill refers to that did not come with it, and how to get that.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use crate::lock::Locked;
use crate::model::{Location, Notice, Result, Selector, SkillName, Subdir, list, shell_word};
use crate::ops::Change;
use crate::skill::{self, DirTree, Files, Search};
use crate::sys::fs;

/// A warning for the skills, and one for the other files, that a skill's Markdown refers to in vain.
pub fn unmet(
    change: &Change,
    entry: &Locked,
    files: &Files,
    offered: &Search,
) -> Result<Vec<Notice>> {
    let references = references(files)?;
    if references.is_empty() {
        return Ok(Vec::new());
    }
    // A local folder is a source that starts at the skill, so its neighbours are looked for on disk.
    let on_disk;
    let (search, folder) = match entry.pin.local_folder(&change.workspace.project().root)? {
        Some(folder) if folder.is_dir() => {
            let top = folder.ancestors().last().unwrap_or(&folder);
            on_disk = Search::new(Arc::new(DirTree::new(top.to_owned())), "", Subdir::default());
            (&on_disk, fs::relative(&folder, top).parse()?)
        }
        _ => (offered, entry.pin.subdir().clone()),
    };
    let is_lone_file = folder.is_root() && files.iter().len() == 1;

    let (mut siblings, mut others) = (BTreeSet::new(), BTreeSet::new());
    for Reference { path, is_link } in references {
        let sibling =
            path.strip_prefix("../").and_then(|rest| rest.split('/').next()?.parse().ok());
        if sibling.as_ref().is_some_and(|name| is_installed(change, name)) {
            continue;
        }
        if let Some(name) = sibling
            && let Ok(beside) = skill::normalized(&folder.join(&format!("../{name}"))).parse()
            && let Ok(Some(beside)) = search.skill_at(&beside)
        {
            siblings.insert((name, beside));
            continue;
        }
        let in_source = skill::normalized(&folder.join(&path));
        // What the source never had may be a file of the user's project, or the author's slip.
        let is_beyond_source = in_source.starts_with("..") || is_lone_file;
        let is_left_behind =
            path.starts_with("../") && matches!(search.tree.node(&in_source), Ok(Some(_)));
        if is_left_behind || is_link && is_beyond_source {
            others.insert(path);
        }
    }

    let (name, mut warnings) = (entry.name(), Vec::new());
    if !siblings.is_empty() {
        let links = list(siblings.iter().map(|(name, _)| format!("`../{name}/`")));
        let commands = add_commands(entry, search, &siblings)?.join(" and ");
        let warning = Notice::new(format!("`{name}` links to {links}, which is not installed"));
        warnings.push(warning.hint(format!("if it needs that, try {commands}")));
    }
    if !others.is_empty() {
        let links = list(others.iter().map(|path| format!("`{path}`")));
        let hint = if is_lone_file {
            "add it from the repository or folder that it is in, so that its other files come too"
                .to_owned()
        } else {
            format!(
                "if it needs that, copy it into the skill, change the link, and keep both with `skillpm patch {name}`"
            )
        };
        let warning = Notice::new(format!("`{name}` links to {links}, which did not come with it"));
        warnings.push(warning.hint(hint));
    }
    Ok(warnings)
}

struct Reference {
    /// From the skill's folder.
    path: String,
    /// It is a Markdown link, and not only a path in the text.
    is_link: bool,
}

/// The paths in a skill's Markdown files that lead to none of its own files.
fn references(files: &Files) -> Result<Vec<Reference>> {
    let mut references = Vec::new();
    for file in files.iter().filter(|file| file.path.as_str().ends_with(".md")) {
        let bytes = file.content.read()?;
        let text = String::from_utf8_lossy(&bytes);
        let mut paths =
            Vec::from_iter(skill::outward_paths(&text).map(|path| (path.to_owned(), false)));
        // Other files are often templates or copied documentation, whose links are not the skill's.
        if file.path.as_str() == skill::SKILL_FILE {
            paths.extend(skill::relative_links(&text).into_iter().map(|(_, path)| (path, true)));
        }
        for (path, is_link) in paths {
            let path = percent_decode_str(&path).decode_utf8_lossy();
            let path = skill::normalized(&format!("{}/../{path}", file.path));
            if files.get(&path).is_none() && (is_link || path.starts_with("../")) {
                references.push(Reference { path, is_link });
            }
        }
    }
    Ok(references)
}

fn is_installed(change: &Change, name: &SkillName) -> bool {
    let mut folders = change.workspace.layout.folders.iter();
    change.resolution.lock.skills.contains_key(name)
        || folders.any(|folder| folder.path.join(name.as_str()).exists())
}

/// The commands that install each sibling under the name that the links call it by.
fn add_commands(
    entry: &Locked,
    search: &Search,
    siblings: &BTreeSet<(SkillName, Subdir)>,
) -> Result<Vec<String>> {
    let location = entry.pin.location();
    let at_ref = match &entry.request.selector {
        None | Some(Selector::Version(_)) => Vec::new(),
        Some(named) => format!("--{named}").split(' ').map(str::to_owned).collect(),
    };
    let (mut commands, mut together) = (Vec::new(), vec![location.to_string()]);
    for (name, folder) in siblings {
        let mut words = match entry.sibling_location(name) {
            beside @ Location::Path(_) if beside != location => vec![beside.to_string()],
            Location::Path(_) => vec![location.to_string(), name.to_string()],
            _ if search.locate(name.as_str()).is_ok_and(|found| found == *folder) => {
                vec![location.to_string(), name.to_string()]
            }
            _ => vec![location.to_string(), folder.to_string()],
        };
        if search.describe(folder)?.key != *name {
            words.extend(["--as".to_owned(), name.to_string()]);
        }
        match &words[..] {
            [_, skill] => together.push(skill.clone()),
            _ => commands.push(words),
        }
    }
    if together.len() > 1 {
        commands.insert(0, together);
    }
    let command = |words: &Vec<String>| {
        let mut quoted = words.iter().chain(&at_ref).map(shell_word);
        format!("`skillpm add {}`", quoted.join(" "))
    };
    Ok(commands.iter().map(command).collect())
}
