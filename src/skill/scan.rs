//! Hashing a file as it is, and with its line ends folded.

use std::cell::RefCell;
use std::io::{self, Read, Write};

use sha2::{Digest as _, Sha256};

use crate::model::Digest;

/// Both digests of a file, in one pass.
#[derive(Default)]
pub(super) struct Scan {
    exact: Sha256,
    /// Splits off from `exact` at the first carriage return.
    folded: Option<Sha256>,
    holds_return: bool,
    is_binary: bool,
    pub has_shebang: bool,
    pub size: u64,
}

impl Scan {
    /// Reads `from` to its end, and writes it to `copy` on the way.
    pub fn of(from: &mut dyn Read, copy: &mut dyn Write) -> io::Result<Self> {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]));
        BUFFER.with_borrow_mut(|buffer| {
            let mut scan = Self::default();
            loop {
                let length = fill(from, buffer)?;
                scan.update(&buffer[..length]);
                copy.write_all(&buffer[..length])?;
                if length < buffer.len() {
                    return Ok(scan);
                }
            }
        })
    }

    fn update(&mut self, chunk: &[u8]) {
        if self.size == 0 {
            self.is_binary = is_binary(chunk);
            self.has_shebang = chunk.starts_with(b"#!");
        }
        if self.folded.is_none() && !self.is_binary && memchr::memchr(b'\r', chunk).is_some() {
            self.folded = Some(self.exact.clone());
        }
        if let Some(folded) = self.folded.as_mut().filter(|_| !chunk.is_empty()) {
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
        let exact = self.exact.into();
        let tail: &[u8] = if self.holds_return { b"\r" } else { b"" };
        (exact, self.folded.map_or(exact, |folded| folded.chain_update(tail).into()))
    }
}

/// Reads until the buffer is full or the input ends, in as few calls as that takes.
fn fill(from: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut length = 0;
    while length < buffer.len() {
        match from.read(&mut buffer[length..]) {
            Ok(0) => break,
            Ok(count) => length += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(length)
}

/// As git tells: by a NUL near the start.
pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

pub(super) fn fold_line_ends(bytes: &[u8]) -> Vec<u8> {
    let (mut folded, mut start) = (Vec::with_capacity(bytes.len()), 0);
    for at in memchr::memmem::find_iter(bytes, b"\r\n") {
        folded.extend(&bytes[start..at]);
        start = at + 1;
    }
    folded.extend(&bytes[start..]);
    folded
}
