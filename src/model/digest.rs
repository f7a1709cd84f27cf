//! The two kinds of hash: skillpm's SHA-256 digests and git's object ids.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest as _, Sha256};

use super::{Error, Result};

/// A SHA-256 digest, written `sha256:<hex>`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);
checked_text!(Digest, serde only);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Sha256::new_with_prefix(bytes).into()
    }

    pub fn hex(&self) -> String {
        to_hex(&self.0)
    }

    /// Enough of it for a person to tell two apart.
    pub fn short(&self) -> String {
        self.hex()[..7].to_owned()
    }
}

impl From<Sha256> for Digest {
    fn from(hasher: Sha256) -> Self {
        Self(hasher.finalize().into())
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digest = text.strip_prefix("sha256:").and_then(from_hex).map(Self);
        digest.ok_or_else(|| Error::new(format!("`{text}` is not `sha256:` and 64 hex digits")))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The full id of a git commit, tree or blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub [u8; 20]);
checked_text!(ObjectId, serde only);

impl ObjectId {
    pub fn short(&self) -> String {
        self.to_string()[..7].to_owned()
    }
}

impl FromStr for ObjectId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        from_hex(text)
            .map(Self)
            .ok_or_else(|| Error::new(format!("`{text}` is not a git id of 40 hex digits")))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_hex(&self.0))
    }
}

fn to_hex(bytes: &[u8]) -> String {
    let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
    let pairs = Vec::from_iter(bytes.iter().map(|byte| [digit(byte >> 4), digit(byte & 15)]));
    String::from_utf8(pairs.into_flattened()).unwrap_or_default()
}

fn from_hex<const N: usize>(hex: &str) -> Option<[u8; N]> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = [0; N];
    for (byte, [high, low]) in bytes.iter_mut().zip(hex.as_bytes().as_chunks().0) {
        *byte = (digit(*high)? << 4 | digit(*low)?) as u8;
    }
    (hex.len() == 2 * N).then_some(bytes)
}
