//! A skill as a zip whose bytes depend only on its files.

use std::io::{self, Seek, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipArchive, ZipWriter};

use crate::model::secrets::{Secrets, is_secret_file};
use crate::model::{Error, Notice, Result, SkillName, Subdir, count};
use crate::project::Checkout;
use crate::skill::{DirTree, Files, Outline, OwnIgnores, SKILL_FILE};
use crate::sys::fs::{self, Mode};

/// The archive's comment, by which a later `pack` knows that it may replace the file.
const MARK: &str = "Packed by skillpm";

/// Writes the skill in `dir` to `output`, under the folder `name`. Returns what went in, and a
/// note on each thing left out.
pub fn pack(
    dir: &Path,
    name: &SkillName,
    output: &Path,
    secrets: Secrets,
) -> Result<(Files, Vec<Notice>)> {
    let tree = DirTree::new(dir.to_owned());
    let outline = Outline::of(&tree, &Subdir::default())?;
    outline.check_names(&tree)?;
    let (mut kept, mut notes) = (Vec::new(), Vec::new());
    // The outline passes over a `.env` in silence, as litter.
    if dir.join(".env").is_file() {
        notes.push("`.env` may hold secrets".to_owned());
    }
    let real_output = fs::real_path(output)?;
    let all = outline.read(&tree, Ok)?;
    let unignored = without_ignored(&all, dir)?;
    let ignored = all.iter().len() - unignored.iter().len();
    if ignored > 0 {
        notes.push(format!("{} that its `.gitignore` excludes", count(ignored, "file")));
    }
    for file in unignored.iter() {
        let (path, real) = (file.path.as_str(), fs::real_path(&file.path.under(dir))?);
        // Packing from inside the skill must not pack the last archive.
        if real == real_output || path.ends_with(".zip") && is_ours(&real) {
            continue;
        }
        // A link is packed as a copy, so what it leads to counts as well as its name.
        if is_secret_file(path)
            || is_secret_file(&real.file_name().unwrap_or_default().to_string_lossy())
        {
            notes.push(format!("`{path}` may hold secrets"));
        } else {
            kept.push(file.clone());
        }
    }
    notes.extend(outline.skipped);
    let files = Files::new(kept)?;
    if secrets == Secrets::Refuse {
        refuse_secrets(&files, name)?;
    }
    let mut archive = fs::temp_file(output.parent().unwrap_or(output), Mode::Plain)?;
    write(&files, name, &mut archive)
        .map_err(|why| Error::new(format!("could not write `{}`: {why}", output.display())))?;
    fs::publish(archive, output)?;
    Ok((files, notes.iter().map(|why| Notice::new(format!("left out: {why}"))).collect()))
}

/// As in git, no rule holds for a file that is committed.
fn without_ignored(files: &Files, dir: &Path) -> Result<Files> {
    let ignores = OwnIgnores::of(files)?;
    let checkout = Checkout::around(dir);
    Ok(files.only(|file| {
        let path = file.path.as_str();
        let is_tracked = || checkout.as_ref().is_some_and(|git| git.tracks(&file.path.under(dir)));
        path == SKILL_FILE || !ignores.excludes(path) || is_tracked()
    }))
}

fn refuse_secrets(files: &Files, name: &SkillName) -> Result<()> {
    let mut places = Vec::new();
    for file in files.iter() {
        places.extend(file.line_of_secret(&[])?.map(|line| format!("{}:{line}", file.path)));
    }
    if places.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("`{name}` holds what looks like a secret, so it was not packed"))
        .details(places)
        .hint("move the values to `.env`, or if they are no secrets, add `--allow-secrets`"))
}

fn open(path: &Path) -> Option<ZipArchive<fs_err::File>> {
    // Opening a pipe would wait for ever.
    ZipArchive::new(fs_err::File::open(path.is_file().then_some(path)?).ok()?).ok()
}

pub fn is_zip(path: &Path) -> bool {
    open(path).is_some()
}

/// Whether `pack` wrote this file.
pub fn is_ours(path: &Path) -> bool {
    open(path).is_some_and(|archive| archive.comment() == MARK.as_bytes())
}

fn write(files: &Files, name: &SkillName, to: impl Write + Seek) -> io::Result<()> {
    let mut zip = ZipWriter::new(to);
    zip.set_comment(MARK)?;
    for file in files.iter() {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .unix_permissions(if file.executable { 0o755 } else { 0o644 });
        zip.start_file(format!("{name}/{}", file.path), options)?;
        io::copy(&mut file.content.open()?, &mut zip)?;
    }
    zip.finish()?.flush()
}
