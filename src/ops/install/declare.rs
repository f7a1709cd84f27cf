//! What `patch` and `import` both need to write a skill and its patch down.

use crate::lock::Locked;
use crate::model::secrets::is_secret_file;
use crate::model::{EntryTable, Error, Kind, Pin, RelPath, Request, Result, SkillName, list};
use crate::ops::Workspace;
use crate::plugin;
use crate::requirements::DEFAULT_SOURCE;
use crate::skill::{self, File, Files, SKILL_FILE, patch};
use crate::source::Query;
use crate::sys::text::{Text, with_lf};

/// An installed copy as a patch must see it. `expected` is what the copy was made from, and a patch
/// comes before the rename, so the `name:` line is put back. A mode that was lost is put back too,
/// and the user's own files of secrets are left out, as is what the skill itself ignores.
pub fn from_installed(copy: &Files, expected: &Files, entry: &Locked) -> Result<Files> {
    // Some file systems call every file executable, which shows in one that never is.
    let (copy, plain, is_renamed) = match entry.id.kind {
        Kind::Skill => (copy.clone(), SKILL_FILE, entry.request.skill.is_some()),
        Kind::Plugin => {
            (unshaped(copy, expected, &entry.adapt(expected, None)?)?, plugin::MANIFEST, false)
        }
        Kind::Rule | Kind::Agent | Kind::Command => return Ok(copy.clone()),
    };
    let is_executable =
        |files: &Files, path: &str| files.get(path).is_some_and(|file| file.executable);
    let has_modes = !is_executable(&copy, plain) || is_executable(expected, plain);
    let restore = |file: &File| {
        let executable =
            is_executable(expected, file.path.as_str()) || has_modes && file.executable;
        let is_renamed = is_renamed && file.path.as_str() == SKILL_FILE;
        let (true, Some(original)) = (is_renamed, expected.get(SKILL_FILE)) else {
            return Ok(File { executable, ..file.clone() });
        };
        let bytes = file.content.read()?;
        let restored = with_name_of(&original.content.read()?, &bytes, entry.name().as_str());
        File::new(file.path.clone(), executable, restored.unwrap_or(bytes).into())
    };
    let kept = copy.without_ignored_beyond(expected)?.without_secrets_beyond(expected);
    Files::new(kept.iter().map(restore).collect::<Result<_>>()?)
}

/// A plugin's copy with each file that skillpm itself left out or rewrote as it was `before`.
fn unshaped(copy: &Files, before: &Files, shaped: &Files) -> Result<Files> {
    let digest =
        |files: &Files, file: &File| files.get(file.path.as_str()).map(|it| it.text_digest);
    let is_ours = |file: &&File| {
        digest(copy, file) == digest(shaped, file) && digest(before, file) != digest(shaped, file)
    };
    Files::new(
        copy.iter()
            .filter(|it| !is_ours(it))
            .chain(before.iter().filter(is_ours))
            .cloned()
            .collect(),
    )
}

/// `edited`, with the lines that renaming `original` to `name` replaces.
fn with_name_of(original: &[u8], edited: &[u8], name: &str) -> Option<Vec<u8>> {
    let text =
        |bytes: &[u8]| Text::decode(bytes).ok().map(|text| with_lf(&text.content).into_owned());
    let (before, after) = (text(original)?, text(&skill::rename(original, name)?)?);
    let [before, after] = [&before, &after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let at = before.iter().zip(&after).position(|(a, b)| a != b)?;
    let lines = before.get(at..=at + before.len().checked_sub(after.len())?)?.concat();
    let edited = Text::decode(&skill::rename(edited, name)?).ok()?;
    let restored =
        with_lf(&edited.content).replacen(&format!("\n{}", after[at]), &format!("\n{lines}"), 1);
    Some(edited.rewritten(&restored).to_bytes())
}

/// The patch from `source` to `edited`. People commit it, so it takes no secret.
pub fn patch_between(source: &Files, edited: &Files) -> Result<Vec<u8>> {
    refuse_secrets(edited, &[source])?;
    patch::create(source, edited)
}

/// Fails if `edited` holds a secret that none of `public` has in the same file.
pub fn refuse_secrets(edited: &Files, public: &[&Files]) -> Result<()> {
    let mut places = Vec::new();
    for file in edited.iter().filter(|file| !skill::is_litter(file.path.as_str())) {
        let path = file.path.as_str();
        let known = Vec::from_iter(public.iter().filter_map(|files| files.get(path)));
        if known.iter().any(|known| known.text_digest == file.text_digest) {
            continue;
        }
        if is_secret_file(path) {
            places.push(format!("`{path}`"));
        } else if let Some(line) = file.line_of_secret(&known)? {
            places.push(format!("`{path}` (line {line})"));
        }
    }
    if places.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("{} may hold secrets, and a patch gets committed", list(places)))
        .hint("move the values to a `.env` in the skill, which no patch takes"))
}

/// `patches/NAME.patch`, unless something else is there.
pub fn free_path(workspace: &Workspace, name: &SkillName, bytes: &[u8]) -> Result<RelPath> {
    for number in 1.. {
        let suffix = if number == 1 { String::new() } else { format!(".{number}") };
        let path: RelPath = format!("patches/{name}{suffix}.patch").parse()?;
        let is_declared =
            workspace.requirements.skills.values().any(|spec| spec.patch.as_ref() == Some(&path));
        let is_spare = |old: Vec<u8>| old.is_empty() || patch::digest(&old) == patch::digest(bytes);
        if !is_declared && workspace.patches.on_disk(&path)?.is_none_or(is_spare) {
            return Ok(path);
        }
    }
    Err(Error::new("`patches` has no free name"))
}

/// The shortest entry that asks for what `entry` was asked for by.
pub fn entry_for(workspace: &Workspace, entry: &Locked) -> Result<EntryTable> {
    match entry.id.kind {
        Kind::Skill => skill_entry_for(workspace, entry),
        Kind::Plugin => Ok(EntryTable::at(&entry.source())),
        Kind::Rule | Kind::Agent | Kind::Command => {
            let Request { selector, paths, .. } = entry.request.clone();
            let mut table = EntryTable {
                subdir: Some(entry.pin.subdir().clone()).filter(|file| !file.is_root()),
                paths: Some(paths).filter(|paths| !paths.is_empty()),
                ..EntryTable::at(&entry.pin.location())
            };
            selector.into_iter().for_each(|selector| table.select(selector));
            Ok(table)
        }
    }
}

fn skill_entry_for(workspace: &Workspace, entry: &Locked) -> Result<EntryTable> {
    let Request { selector, versions, skill, .. } = entry.request.clone();
    let (location, subdir) = (entry.pin.location(), entry.pin.subdir());
    if let Pin::Path { path, .. } = &entry.pin {
        let path = Some(format!("{path}/{subdir}").parse()?);
        return Ok(EntryTable { path, skill, ..EntryTable::default() });
    }
    let named = workspace.requirements.sources.iter().find(|(_, source)| {
        let its = &source.spec.request;
        let is_within = its.within.iter().all(|within| within.holds(subdir));
        source.spec.location == location
            && is_within
            && (its.selector.is_none() || selector.is_some())
    });
    let mut table = match named {
        Some((name, _)) if name.as_str() == DEFAULT_SOURCE => EntryTable::default(),
        Some((name, _)) => EntryTable { source: Some(name.clone()), ..EntryTable::default() },
        None => EntryTable::at(&location),
    };
    let inherited = named.map(|(_, source)| source.spec.request.clone()).unwrap_or_default();
    if selector != inherited.selector
        && let Some(selector) = selector
    {
        table.select(selector);
    }
    if versions != inherited.versions {
        table.versions = versions;
    }
    table.skill = skill;

    let request = workspace.requirements.spec_of(&table)?.request;
    let query = Query::new(entry.name().as_str(), &request);
    let search = workspace.sources.get(&location)?.search(&entry.pin.release(), &query.within())?;
    if query.locate(&search).ok().as_ref() != Some(subdir) {
        table.subdir = Some(subdir.clone());
    }
    Ok(table)
}
