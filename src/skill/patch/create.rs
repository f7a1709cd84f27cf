//! Writing the difference between two copies of a skill, for git or for people.

use diffy::{DiffOptions, PatchFormatter};

use super::{MAX_TEXT, as_text, binary, bytes_of, paths_in, same_text, with_ends_of};
use crate::model::secrets::redact;
use crate::model::{Error, RelPath, Result};
use crate::skill::{File, Files, is_binary, is_litter};
use crate::sys::text::{LIMIT, with_lf};

/// A diff that `git apply` reads from inside the skill's folder. It is empty when nothing differs.
pub fn create(old: &Files, new: &Files) -> Result<Vec<u8>> {
    let mut patch = String::new();
    for change in changes(old, new) {
        let path = change.path;
        let (a, b) = (quoted(format!("a/{path}")), quoted(format!("b/{path}")));
        patch += &format!("diff --git {a} {b}\n{}", change.modes());
        if !same_text(change.old, change.new) {
            let (old, new) = (bytes_of(change.old)?, bytes_of(change.new)?);
            let [a, b] = change.sides(a, b);
            patch += &match as_text(&old).zip(as_text(&new)) {
                Some(("", "")) => String::new(),
                Some((old, new)) => unified(&a, &b, old, &with_ends_of(old, new, path)),
                None => binary::write(change.old.map(|_| &*old), change.new.map(|_| &*new))?,
            };
        }
        if patch.len() as u64 > LIMIT {
            let message = format!("`{path}` takes the patch over the limit of 32 MiB");
            return Err(Error::new(message).hint("move large files out of the skill's folder"));
        }
    }
    Ok(patch.into_bytes())
}

/// The unified diff for people, with paths under `folder` and `***` for each secret.
pub fn show(old: &Files, new: &Files, folder: &str) -> Result<String> {
    changes(old, new).map(|change| show_file(old, new, folder, change.path)).collect()
}

/// The part of [`show`] for one file, even one that it takes for litter.
pub fn show_file(old: &Files, new: &Files, folder: &str, path: &RelPath) -> Result<String> {
    let change = Change { path, old: old.get(path.as_str()), new: new.get(path.as_str()) };
    let (a, b) = (format!("a/{folder}/{path}"), format!("b/{folder}/{path}"));
    let mut shown = String::new();
    if change.old.is_some() && change.gains_execute() {
        shown += &format!("File {b} is now executable\n");
    }
    if same_text(change.old, change.new) {
        return Ok(shown);
    }
    let [a, b] = change.sides(a, b);
    shown += &match (readable(change.old)?, readable(change.new)?) {
        (Some(old), Some(new)) if old != new || old.is_empty() => {
            match [old, new].map(|text| redact(&text)) {
                [old, new] if old == new && !old.is_empty() => {
                    format!("Files {a} and {b} differ only in a secret\n")
                }
                [old, new] => unified(&a, &b, &old, &new),
            }
        }
        _ => format!("Binary files {a} and {b} differ\n"),
    };
    Ok(shown)
}

/// A file as an agent or a shell reads it. One stray byte stops neither, so it hides no diff.
fn readable(file: Option<&File>) -> Result<Option<String>> {
    let Some(file) = file else { return Ok(Some(String::new())) };
    let bytes = file.content.read()?;
    let is_markdown = file.path.as_str().to_ascii_lowercase().ends_with(".md");
    let is_text = is_markdown || file.has_shebang || !is_binary(&bytes);
    if !is_text || bytes.len() > MAX_TEXT {
        return Ok(None);
    }
    Ok(Some(with_lf(&String::from_utf8_lossy(&bytes)).into_owned()))
}

struct Change<'a> {
    path: &'a RelPath,
    old: Option<&'a File>,
    new: Option<&'a File>,
}

fn changes<'a>(old: &'a Files, new: &'a Files) -> impl Iterator<Item = Change<'a>> {
    let paths = paths_in([old, new]).into_iter().filter(|path| !is_litter(path.as_str()));
    paths
        .map(|path| Change { path, old: old.get(path.as_str()), new: new.get(path.as_str()) })
        .filter(|change| !same_text(change.old, change.new) || change.gains_execute())
}

impl Change<'_> {
    /// Losing the bit is no change, since Windows and many copying tools drop it.
    fn gains_execute(&self) -> bool {
        let is_executable = |file: Option<&File>| file.is_some_and(|file| file.executable);
        is_executable(self.new) && !is_executable(self.old)
    }

    fn modes(&self) -> String {
        let mode = |file: &File| if file.executable { "100755" } else { "100644" };
        match (self.old, self.new) {
            (None, Some(new)) => format!("new file mode {}\n", mode(new)),
            (Some(old), None) => format!("deleted file mode {}\n", mode(old)),
            _ if self.gains_execute() => "old mode 100644\nnew mode 100755\n".to_owned(),
            _ => String::new(),
        }
    }

    /// The names of the two sides, with git's word for one that is absent.
    fn sides(&self, a: String, b: String) -> [String; 2] {
        let side =
            |file: Option<&File>, name| if file.is_some() { name } else { "/dev/null".into() };
        [side(self.old, a), side(self.new, b)]
    }
}

/// A checked path holds no quote, backslash or control character, so nothing needs escaping.
fn quoted(name: String) -> String {
    if name.contains(' ') { format!("\"{name}\"") } else { name }
}

/// diffy would quote the names in its own way, so only its hunks are used.
fn unified(a: &str, b: &str, old: &str, new: &str) -> String {
    let patch = DiffOptions::new().create_patch(old, new);
    let text = PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string();
    format!("--- {a}\n+++ {b}\n{}", text.splitn(3, '\n').nth(2).unwrap_or_default())
}
