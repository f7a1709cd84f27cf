//! What `patch` and `import` both need to write a skill and its patch down.

use crate::lock::{Lock, Locked};
use crate::manifest::DEFAULT_SOURCE;
use crate::model::{EntryTable, Error, Location, RelPath, Request, Result, SkillName, list};
use crate::ops::Workspace;
use crate::ops::change::report::FileRow;
use crate::resolve::{Intent, Resolution};
use crate::skill::{self, File, Files, SKILL_FILE, patch};
use crate::source::Query;
use crate::sys::text::{Text, with_lf};

/// An installed copy as a patch must see it. `expected` is what the copy was made from, and a patch
/// comes before the rename, so the `name:` line is put back. A mode that was lost is put back too.
pub fn from_installed(copy: &Files, expected: &Files, entry: &Locked) -> Result<Files> {
    let is_executable =
        |files: &Files, path: &str| files.get(path).is_some_and(|file| file.executable);
    // Some file systems call every file executable.
    let has_modes = !is_executable(copy, SKILL_FILE) || is_executable(expected, SKILL_FILE);
    let restore = |file: &File| {
        let executable =
            is_executable(expected, file.path.as_str()) || has_modes && file.executable;
        let is_renamed = file.path.as_str() == SKILL_FILE && entry.request.skill.is_some();
        let Some(original) = expected.get(SKILL_FILE).filter(|_| is_renamed) else {
            return Ok(File { executable, ..file.clone() });
        };
        let bytes = file.content.read()?;
        let restored = with_name_of(&original.content.read()?, &bytes, entry.name.as_str());
        File::new(file.path.clone(), executable, restored.unwrap_or(bytes).into())
    };
    Files::new(copy.iter().map(restore).collect::<Result<_>>()?)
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

/// The patch from `source` to `edited`. People commit it, so it takes no file of secrets.
pub fn patch_between(source: &Files, edited: &Files) -> Result<Vec<u8>> {
    let changed = FileRow::between(source, edited).into_iter().map(|row| row.path);
    let secret = Vec::from_iter(
        changed.filter(|path| skill::holds_secrets(path) && edited.get(path).is_some()),
    );
    if !secret.is_empty() {
        let files = list(secret.iter().map(|path| format!("`{path}`")));
        return Err(Error::new(format!("{files} may hold secrets, and a patch gets committed"))
            .hint("move the values to `.env`, which no patch takes"));
    }
    patch::create(source, edited)
}

/// `patches/NAME.patch`, unless something else is there.
pub fn free_path(workspace: &Workspace, name: &SkillName, bytes: &[u8]) -> Result<RelPath> {
    for number in 1.. {
        let suffix = if number == 1 { String::new() } else { format!(".{number}") };
        let path: RelPath = format!("patches/{name}{suffix}.patch").parse()?;
        let is_declared =
            workspace.manifest.skills.values().any(|spec| spec.patch.as_ref() == Some(&path));
        let is_spare = |old: Vec<u8>| old.is_empty() || patch::digest(&old) == patch::digest(bytes);
        if !is_declared && workspace.patches.on_disk(&path)?.is_none_or(is_spare) {
            return Ok(path);
        }
    }
    Err(Error::new("`patches` has no free name"))
}

/// The shortest entry that asks for what `pin` was asked for by.
pub fn entry_for(workspace: &Workspace, pin: &Locked) -> Result<EntryTable> {
    let Request { selector, versions, skill, .. } = pin.request.clone();
    if let Location::Path(path) = &pin.location {
        let path = Some(format!("{path}/{}", pin.subdir).parse()?);
        return Ok(EntryTable { path, skill, ..EntryTable::default() });
    }
    let named = workspace.manifest.sources.iter().find(|(_, source)| {
        let its = &source.spec.request;
        let is_within = its.within.iter().all(|within| within.holds(&pin.subdir));
        source.spec.location == pin.location
            && is_within
            && (its.selector.is_none() || selector.is_some())
    });
    let mut table = match named {
        Some((name, _)) if name.as_str() == DEFAULT_SOURCE => EntryTable::default(),
        Some((name, _)) => EntryTable { source: Some(name.clone()), ..EntryTable::default() },
        None => EntryTable::at(&pin.location),
    };
    let inherited = named.map(|(_, source)| source.spec.request.clone()).unwrap_or_default();
    selector
        .filter(|it| inherited.selector.as_ref() != Some(it))
        .into_iter()
        .for_each(|it| table.select(it));
    (table.versions, table.skill) = (versions.filter(|_| versions != inherited.versions), skill);

    let request = workspace.manifest.spec_of(&table)?.request;
    let query = Query::new(pin.name.as_str(), &request);
    let search = workspace.sources.get(&pin.location)?.search(&pin.release, &query.within())?;
    table.subdir = Some(pin.subdir.clone())
        .filter(|subdir| query.locate(&search).ok().as_ref() != Some(subdir));
    Ok(table)
}

impl Workspace {
    /// Resolves with these skills at these pins, or fails: any other would be other files.
    pub(in crate::ops) fn resolve_at(&self, mut pins: Vec<Locked>) -> Result<Resolution> {
        pins.retain(|pin| !pin.location.is_path());
        for pin in &mut pins {
            pin.request = self
                .manifest
                .skills
                .get(&pin.name)
                .map(|spec| spec.request.clone())
                .unwrap_or_default();
        }
        let resolution = self.resolve(Intent::Adopt(pins.clone()))?;
        let has = |lock: &Lock, pin: &Locked| {
            lock.skills.get(&pin.name).is_some_and(|it| it.hash == pin.hash)
        };
        match pins.iter().find(|pin| !has(&resolution.lock, pin)) {
            Some(pin) => Err(Error::new(format!("`{}` cannot stay at {}", pin.name, pin.label()))
                .hint("its entry, or another skill's `requires`, asks for another version")),
            None => Ok(resolution),
        }
    }
}
