//! Text files as people save them: with a BOM, as UTF-16 from PowerShell, with either line end.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use encoding_rs::UTF_8;

use super::{describe, fs};

/// The most that a manifest, lock or host config may hold.
pub const LIMIT: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        let units = || std::iter::once(0xfeff).chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithBom => format!("\u{feff}{text}").into(),
            Self::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// A file's text without its BOM, and how to write it back the way it was.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub content: String,
    pub encoding: Encoding,
}

impl Text {
    pub fn decode(bytes: &[u8]) -> io::Result<Self> {
        let (content, used, is_malformed) = UTF_8.decode(bytes);
        let encoding = match used.name() {
            "UTF-16LE" => Encoding::Utf16Le,
            "UTF-16BE" => Encoding::Utf16Be,
            _ if content.len() < bytes.len() => Encoding::Utf8WithBom,
            _ => Encoding::Utf8,
        };
        if used != UTF_8 && is_malformed {
            return Err(io::Error::other("it is not valid UTF-16; save it as UTF-8"));
        }
        // A zero byte means that the file is binary, or UTF-16 without a byte order mark.
        if is_malformed || used == UTF_8 && content.contains('\0') {
            let bad = content.find(if is_malformed { '\u{fffd}' } else { '\0' });
            let line = line_at(&*content, bad.unwrap_or(0));
            return Err(io::Error::other(format!(
                "line {line} is not UTF-8 text; save it as UTF-8"
            )));
        }
        Ok(Self { content: content.into_owned(), encoding })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.encoding.encode(&self.content)
    }

    /// The same text in an encoding that git reads rules from, as UTF-16 is not.
    pub fn for_git(self) -> Self {
        let is_utf16 = matches!(self.encoding, Encoding::Utf16Le | Encoding::Utf16Be);
        Self { encoding: if is_utf16 { Encoding::Utf8 } else { self.encoding }, ..self }
    }

    /// This file with other content, written with `\n`. Lines that stay keep their line ends.
    pub fn rewritten(&self, content: &str) -> Self {
        let mut old_ends = std::collections::HashMap::<&str, Vec<&str>>::new();
        for line in self.content.split_inclusive('\n').rev().filter(|line| line.ends_with('\n')) {
            let (body, end) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
            old_ends.entry(body).or_default().push(end);
        }
        let usual = line_end(&self.content);
        let mut out = String::with_capacity(content.len());
        for line in content.split_inclusive('\n') {
            let body = line.trim_end_matches(['\r', '\n']);
            out += body;
            if line.ends_with('\n') {
                out += old_ends.get_mut(body).and_then(Vec::pop).unwrap_or(usual);
            }
        }
        Self { content: out, encoding: self.encoding }
    }
}

/// Reads a text file, if it exists.
pub fn read(path: &Path) -> io::Result<Option<Text>> {
    let decode = |bytes: Vec<u8>| Text::decode(&bytes).map_err(|e| describe(e, "read", path));
    fs::read(path, LIMIT)?.map(decode).transpose()
}

/// The line end that a text uses, going by its first.
pub fn line_end(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((first, _)) if first.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// A text without its last line end, if it ends in one.
pub fn without_break(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}

pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// The number, from 1, of the line that holds byte `offset`.
pub fn line_at(text: impl AsRef<[u8]>, offset: usize) -> usize {
    let text = text.as_ref();
    memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_is_written_back_as_it_was_read() {
        use Encoding::*;
        for encoding in [Utf8, Utf8WithBom, Utf16Le, Utf16Be] {
            let text = Text { content: "café 🔌\r\n".to_owned(), encoding };
            assert_eq!(Text::decode(&text.to_bytes()).unwrap(), text);
        }
    }

    #[test]
    fn other_encodings_are_named_by_line() {
        let error = Text::decode(b"a\ncaf\xe9\n").unwrap_err();
        assert_eq!(error.to_string(), "line 2 is not UTF-8 text; save it as UTF-8");
    }

    #[test]
    fn rewriting_keeps_mixed_line_ends() {
        let text = Text::decode(b"a\r\nb\nc\r\n").unwrap();
        assert_eq!(text.rewritten("a\nnew\nb\nc\n").content, "a\r\nnew\r\nb\nc\r\n");
    }
}
