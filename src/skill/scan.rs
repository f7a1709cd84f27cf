//! Hashing a file as it is, and with its line ends folded.

use std::io::{self, Read, Write};

use bstr::ByteSlice;

use crate::model::{Digest, Hasher};

/// Both digests of a file, in one pass.
#[derive(Default)]
pub(super) struct Scan {
    exact: Hasher,
    /// Splits off from `exact` at the first carriage return.
    folded: Option<Hasher>,
    /// The last chunk ended in a carriage return, which counts unless a line feed follows.
    holds_return: bool,
    is_binary: bool,
    pub has_shebang: bool,
    pub size: u64,
}

impl Scan {
    /// Reads `from` to its end, and writes it to `copy` on the way.
    pub fn of(mut from: impl Read, copy: &mut dyn Write) -> io::Result<Self> {
        const CHUNK: usize = 64 << 10;
        let (mut scan, mut chunk) = (Self::default(), Vec::with_capacity(CHUNK));
        loop {
            chunk.clear();
            from.by_ref().take(CHUNK as u64).read_to_end(&mut chunk)?;
            scan.update(&chunk);
            copy.write_all(&chunk)?;
            if chunk.len() < CHUNK {
                return Ok(scan);
            }
        }
    }

    fn update(&mut self, chunk: &[u8]) {
        if self.size == 0 {
            self.is_binary = is_binary(chunk);
            self.has_shebang = chunk.starts_with(b"#!");
        }
        if self.folded.is_none() && !self.is_binary && memchr::memchr(b'\r', chunk).is_some() {
            self.folded = Some(self.exact.clone());
        }
        if !chunk.is_empty()
            && let Some(folded) = &mut self.folded
        {
            if self.holds_return && chunk[0] != b'\n' {
                folded.update(b"\r");
            }
            let rest = chunk.strip_suffix(b"\r");
            self.holds_return = rest.is_some();
            folded.update(fold_line_ends(rest.unwrap_or(chunk)));
        }
        self.exact.update(chunk);
        self.size += chunk.len() as u64;
    }

    /// The exact digest, and the one with CRLF read as LF.
    pub fn finish(self) -> (Digest, Digest) {
        let exact = self.exact.finish();
        let Some(mut folded) = self.folded else { return (exact, exact) };
        if self.holds_return {
            folded.update(b"\r");
        }
        (exact, folded.finish())
    }
}

/// Like git, this takes a NUL near the start to mean that a file is not text.
pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

pub(super) fn fold_line_ends(bytes: &[u8]) -> Vec<u8> {
    bytes.replace("\r\n", "\n")
}
