//! Applying a patch, which may have been written by anyone and saved by any editor.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use diffy::binary::{BinaryBlockKind, BinaryPatch};
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchKind, PatchSet};

use super::{as_text, binary, bytes_of, with_ends_of};
use crate::model::{Digest, Error, RelPath, Result};
use crate::skill::files::check_limits;
use crate::skill::scan::{fold_line_ends, is_binary};
use crate::skill::{File, Files, is_litter};
use crate::sys::text::{LIMIT, Text, line_at};

/// The same for a patch whichever line ends or BOM it was saved with.
pub fn digest(patch: &[u8]) -> Digest {
    Digest::of(canonical(patch))
}

pub fn apply(files: &Files, patch: &[u8]) -> Result<Files> {
    if patch.len() as u64 > LIMIT {
        return Err(Error::new("it is over the limit of 32 MiB for a patch"));
    }
    let patch = canonical(patch);
    let files = files.iter().map(|file| (file.path.clone(), file.clone())).collect();
    let mut folder = Folder { files, bytes_made: 0, bytes_read: 0 };
    for part in parse(&patch)? {
        folder.apply(&part)?;
    }
    Files::new(folder.files.into_values().collect())
}

/// Without a BOM, and with every line ended by LF.
pub(super) fn canonical(patch: &[u8]) -> Vec<u8> {
    let text = Text::decode(patch).ok();
    let bytes = text.as_ref().map_or(patch, |text| text.content.as_bytes());
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut lines = Vec::with_capacity(bytes.len() + 1);
    let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    for line in bytes.split_inclusive(|byte| *byte == line_end) {
        lines.extend(line.trim_end_with(|c| c == '\r' || c == '\n'));
        lines.push(b'\n');
    }
    lines
}

pub(super) fn parse(patch: &[u8]) -> Result<Vec<FilePatch<'_, [u8]>>> {
    let lines_with = |start: &'static str| {
        let lines = (1..).zip(patch.split(|byte| *byte == b'\n'));
        lines.filter(move |(_, line)| line.starts_with(start.as_bytes())).map(|(number, _)| number)
    };
    if let Some(line) = lines_with("<<<<<<< ").next() {
        let message = format!("line {line} is a conflict marker");
        return Err(Error::new(message).hint("keep one side's version of the whole patch"));
    }
    if patch.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let options = match lines_with("diff --git ").count() {
        0 => ParseOptions::unidiff(),
        files => check_limits(files / 2, 0).map(|()| ParseOptions::gitdiff())?,
    };
    let not_a_diff = |why: String| Error::new(format!("it is not a valid diff: {why}"));
    let parts = PatchSet::parse_bytes(patch, options).collect::<Result<Vec<_>, _>>();
    let parts = parts.map_err(|error| not_a_diff(by_line(patch, error.to_string())))?;
    // diffy passes over whatever follows a hunk that is longer than its header says.
    let texts = parts.iter().filter_map(|part| part.patch().as_text());
    if texts.map(|text| text.hunks().len()).sum::<usize>() != lines_with("@@ ").count() {
        return Err(not_a_diff("a hunk's header does not match its lines".to_owned()));
    }
    Ok(parts)
}

/// diffy says at which byte it stopped, and a person looks for a line.
fn by_line(patch: &[u8], message: String) -> String {
    if let Some((_, rest)) = message.split_once(" at byte ")
        && let Some((offset, why)) = rest.split_once(": ")
        && let Ok(offset) = offset.parse()
    {
        return format!("line {}: {why}", line_at(patch, offset));
    }
    message
}

struct Folder {
    files: BTreeMap<RelPath, File>,
    /// These bound the memory and the time that a short patch can ask for.
    bytes_made: u64,
    bytes_read: u64,
}

impl Folder {
    fn apply(&mut self, part: &FilePatch<[u8]>) -> Result<()> {
        let operation = part.operation();
        // Only the names on `---` and `+++` lines have `a/` and `b/` in front.
        let (from, to) = match operation {
            FileOperation::Create(to) => (None, Some(path(unprefixed(to))?)),
            FileOperation::Delete(from) => (Some(path(unprefixed(from))?), None),
            FileOperation::Modify { original, modified } => {
                (Some(path(unprefixed(original))?), Some(path(unprefixed(modified))?))
            }
            FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => {
                (Some(path(from)?), Some(path(to)?))
            }
        };
        let old = match &from {
            Some(from) if operation.is_copy() => self.files.get(from).cloned(),
            Some(from) => self.files.remove(from),
            None => None,
        };
        if let (Some(from), None) = (&from, &old) {
            return Err(Error::new(format!("`{from}` is not in the skill")));
        }
        let Some(path) = to.as_ref().or(from.as_ref()) else { return Ok(()) };
        let new = self.patched(part, old.as_ref(), path);
        let new = new.map_err(|error| error.context(format!("`{path}`")))?;
        if to.is_none() && new.size > 0 {
            return Err(binary::other_content().context(format!("`{path}`")));
        }
        if to.is_some() && self.files.insert(path.clone(), new).is_some() {
            return Err(Error::new(format!("`{path}` is already in the skill")));
        }
        Ok(())
    }

    fn patched(
        &mut self,
        part: &FilePatch<[u8]>,
        old: Option<&File>,
        to: &RelPath,
    ) -> Result<File> {
        let executable = match part.new_mode() {
            None => old.is_some_and(|old| old.executable),
            Some(FileMode::Regular) => false,
            Some(FileMode::Executable) => true,
            Some(_) => return Err(Error::new("a patch cannot make a link or a submodule")),
        };
        self.bytes_read += old.map_or(0, |old| old.size);
        check_limits(0, self.bytes_read)?;
        let new = content(part.patch(), &bytes_of(old)?, to)?;
        self.bytes_made += new.len() as u64;
        check_limits(0, self.bytes_made)?;
        File::new(to.clone(), executable, new.into())
    }
}

fn content(patch: &PatchKind<[u8]>, old: &[u8], path: &RelPath) -> Result<Vec<u8>> {
    match patch {
        PatchKind::Text(patch) if patch.hunks().is_empty() => Ok(old.to_vec()),
        PatchKind::Text(patch) => {
            let new = diffy::apply_bytes(&fold_line_ends(old), patch).map_err(|error| {
                Error::new(error.to_string().replace("error applying", "the file does not fit"))
            })?;
            Ok(match as_text(old).zip(str::from_utf8(&new).ok()) {
                Some((old, text)) => with_ends_of(old, text, path).into_bytes(),
                None => new,
            })
        }
        PatchKind::Binary(BinaryPatch::Marker) => {
            Err(Error::new("the patch lacks its data").hint("make it with `git diff --binary`"))
        }
        PatchKind::Binary(BinaryPatch::Full { forward, reverse }) => {
            let new = binary::read(forward, old)?;
            // A literal replaces anything, so the way back is what shows that this is the file.
            if reverse.kind == BinaryBlockKind::Literal && reverse.data.size > 2 * old.len() as u64
            {
                return Err(binary::other_content());
            }
            let expected = binary::read(reverse, &new)?;
            let fits = expected == old
                || !is_binary(old) && fold_line_ends(&expected) == fold_line_ends(old);
            if fits { Ok(new) } else { Err(binary::other_content()) }
        }
    }
}

fn unprefixed(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"a/").or(name.strip_prefix(b"b/")).unwrap_or(name)
}

fn path(name: &[u8]) -> Result<RelPath> {
    let name = str::from_utf8(name).map_err(|_| Error::new("a path in it is not UTF-8"))?;
    if is_litter(name) {
        return Err(Error::new(format!("the path `{name}` is one that skillpm never writes")));
    }
    if name.ends_with(' ') {
        return Err(Error::new(format!("there is a space after the path `{}`", name.trim_end()))
            .hint("if an editor or a mail program added spaces to the lines, restore the patch"));
    }
    name.parse()
}
