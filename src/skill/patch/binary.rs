//! Git's binary patches: zlib in base 85.
//!
//! diffy finds the blocks, but cannot write them, and inflates them with no bound.

use std::io::{Read, Write};

use diffy::binary::{BinaryBlock, BinaryBlockKind};
use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use git2::{ObjectType, Oid};

use crate::model::{Error, Result};
use crate::skill::files::check_limits;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line starts with a letter that says how many bytes it holds.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// What follows a file's `diff --git` and mode lines.
pub fn write(old: Option<&[u8]>, new: Option<&[u8]>) -> Result<String> {
    let id = |bytes: Option<&[u8]>| match bytes.map(|b| Oid::hash_object(ObjectType::Blob, b)) {
        Some(id) => id.map(|id| id.to_string()).map_err(|error| Error::new(error.message())),
        None => Ok("0".repeat(40)),
    };
    let (forward, reverse) = (literal(new.unwrap_or_default())?, literal(old.unwrap_or_default())?);
    Ok(format!("index {}..{}\nGIT binary patch\n{forward}\n{reverse}\n", id(old)?, id(new)?))
}

fn literal(bytes: &[u8]) -> Result<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    let mut block = format!("literal {}\n", bytes.len());
    for line in encoder.finish()?.chunks(LENGTHS.len()) {
        block.push(LENGTHS[line.len() - 1].into());
        for group in line.chunks(4) {
            let mut word = [0; 4];
            word[..group.len()].copy_from_slice(group);
            let digit = |place| DIGITS[(u32::from_be_bytes(word) / 85u32.pow(place) % 85) as usize];
            block.extend((0..5).rev().map(digit).map(char::from));
        }
        block.push('\n');
    }
    Ok(block)
}

/// The bytes that a block makes of `base`.
pub fn read(block: &BinaryBlock, base: &[u8]) -> Result<Vec<u8>> {
    let damaged = || Error::new("its binary data is damaged");
    check_limits(0, block.data.size)?;
    let packed = decode(block.data.data).ok_or_else(damaged)?;
    let mut bytes = Vec::new();
    let inflated = ZlibDecoder::new(&*packed).take(block.data.size + 1).read_to_end(&mut bytes);
    if inflated.ok().map(|size| size as u64) != Some(block.data.size) {
        return Err(damaged());
    }
    match block.kind {
        BinaryBlockKind::Literal => Ok(bytes),
        BinaryBlockKind::Delta => {
            let mut delta = &*bytes;
            let (from, to) = size(&mut delta).zip(size(&mut delta)).ok_or_else(damaged)?;
            check_limits(0, to)?;
            if from != base.len() as u64 {
                return Err(other_content());
            }
            expand(delta, base, to as usize).ok_or_else(damaged)
        }
    }
}

pub fn other_content() -> Error {
    Error::new("the patch was made for other content")
}

fn decode(text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for line in text.split(|byte| *byte == b'\n') {
        let (letter, digits) = line.split_first()?;
        let end = bytes.len() + memchr::memchr(*letter, LENGTHS)? + 1;
        for group in digits.chunks(5) {
            let word = group.iter().try_fold(0u32, |word, digit| {
                word.checked_mul(85)?.checked_add(memchr::memchr(*digit, DIGITS)? as u32)
            })?;
            bytes.extend(word.to_be_bytes());
        }
        bytes.truncate(end);
    }
    Some(bytes)
}

/// A size in a delta's header: seven bits a byte, lowest first.
fn size(delta: &mut &[u8]) -> Option<u64> {
    let mut size = 0;
    for shift in (0..63).step_by(7) {
        let byte = delta.split_off_first()?;
        size |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(size);
        }
    }
    None
}

/// Runs a delta's instructions, each of which copies from `base` or inserts what follows it.
fn expand(mut delta: &[u8], base: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&code) = delta.split_off_first() {
        let piece = if code & 0x80 == 0 {
            delta.split_off(..usize::from(code))?
        } else {
            // Seven bits say which bytes of a four-byte offset and a three-byte length follow.
            let mut fields = [0; 8];
            for bit in (0..7).filter(|bit| code >> bit & 1 == 1) {
                fields[bit] = *delta.split_off_first()?;
            }
            let fields = u64::from_le_bytes(fields);
            let (offset, length) = (fields as u32 as usize, (fields >> 32) as usize);
            base.get(offset..)?.get(..if length == 0 { 1 << 16 } else { length })?
        };
        if bytes.len() + piece.len() > size {
            return None;
        }
        bytes.extend(piece);
    }
    (bytes.len() == size).then_some(bytes)
}
