use std::io::Cursor;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::EntryType;

use super::*;
use crate::model::Subdir;
use crate::skill::Outline;
use crate::sys::fs::{self, Mode};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A header with any name at all, which the library's own setters would refuse.
fn header(name: &str, kind: EntryType, size: u64, target: &str) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(if name.ends_with(".sh") { 0o755 } else { 0o644 });
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn file(name: &str, text: &str) -> Vec<u8> {
    let mut entry = header(name, EntryType::Regular, text.len() as u64, "");
    entry.extend(text.as_bytes());
    entry.resize(entry.len().next_multiple_of(512), 0);
    entry
}

fn tar_gz(entries: &[Vec<u8>]) -> Vec<u8> {
    gzip(&[entries.concat(), vec![0; 1024]].concat())
}

fn zip(names: &[&str]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in names {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(b"text").unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each file as `path=content`, with a `*` after an executable's path.
fn unpack(bytes: &[u8]) -> Result<Vec<String>> {
    let dir = tempfile::tempdir().unwrap();
    let (cache, path) = (Cache::at(dir.path().to_owned()), dir.path().join("archive"));
    fs::create(&path, Mode::Plain)?.write_all(bytes)?;
    let format = Format::of(bytes).ok_or_else(|| Error::new("no archive"))?;
    let archive = Archive::open(&cache, &path, format, Root::Top)?;
    let files = Outline::of(&archive, &Subdir::default())?.read(&archive, Ok)?;
    let show = |file: &crate::skill::File| {
        let text = String::from_utf8(file.content.read().unwrap()).unwrap();
        format!("{}{}={text}", file.path, if file.executable { "*" } else { "" })
    };
    Ok(files.iter().map(show).collect())
}

fn refusal(bytes: &[u8]) -> String {
    unpack(bytes).unwrap_err().to_string()
}

#[test]
fn links_become_copies_unless_they_leave() {
    let archive = tar_gz(&[
        header("pax_global_header", EntryType::XGlobalHeader, 0, ""),
        file("./a/run.sh", "x"),
        header("hard", EntryType::Link, 0, "./a/run.sh"),
        header("soft", EntryType::Symlink, 0, "a/run.sh"),
        header("out", EntryType::Symlink, 0, "../secret"),
        header("pipe", EntryType::Fifo, 0, ""),
    ]);
    assert_eq!(unpack(&archive).unwrap(), ["a/run.sh*=x", "hard*=x", "soft*=x"]);
}

#[test]
fn no_name_escapes_in_either_format() {
    for name in ["../x", "a/../../x", "/x", "..\\x", "C:/x", "\\\\host\\x"] {
        for archive in [zip(&["fine", name]), tar_gz(&[file("fine", ""), file(name, "")])] {
            assert!(refusal(&archive).contains("does not stay inside"), "{name}");
        }
    }
    let hard = tar_gz(&[header("a", EntryType::Link, 0, "../x")]);
    assert!(refusal(&hard).contains("does not stay inside"));
    let through = tar_gz(&[header("a", EntryType::Symlink, 0, ".."), file("a/x", "")]);
    assert!(refusal(&through).contains("both a folder and a file or link"));
}

#[test]
fn an_archive_cut_anywhere_is_refused() {
    for whole in [zip(&["a", "b"]), tar_gz(&[file("a", "text"), file("b", "text")])] {
        assert_eq!(unpack(&whole).unwrap(), ["a=text", "b=text"]);
        for length in 0..whole.len() {
            assert!(unpack(&whole[..length]).is_err(), "{length} of {}", whole.len());
        }
    }
    assert!(refusal(&gzip(&file("a", "text")[..514])).contains("cut short"));
}

#[test]
fn other_tools_habits_are_read() {
    assert_eq!(unpack(&zip(&["a\\b", "__MACOSX/a/._b"])).unwrap(), ["a/b=text"]);
    let padded_members = [gzip(&file("a", "1")), tar_gz(&[file("b", "2")]), vec![0; 99]].concat();
    assert_eq!(unpack(&padded_members).unwrap(), ["a=1", "b=2"]);
}

#[test]
fn bombs_are_refused_before_they_are_unpacked() {
    let huge = tar_gz(&[header("a", EntryType::Regular, 1 << 40, "")]);
    assert!(refusal(&huge).contains("512 MiB"));

    let mut claims_much = zip(&["a"]);
    let directory = memchr::memmem::find(&claims_much, b"PK\x01\x02").unwrap();
    claims_much[directory + 24..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    assert!(refusal(&claims_much).contains("512 MiB"));

    let long_name = |name: String| {
        let mut entry = header("././@LongLink", EntryType::GNULongName, name.len() as u64, "");
        entry.extend(name.as_bytes());
        tar_gz(&[entry, file("a", "")])
    };
    assert!(refusal(&long_name("a".repeat(2 << 20))).contains("far too long"));
    assert!(refusal(&long_name("a/".repeat(32 << 10))).contains("32 MiB of names"));
}
