//! The lock, with and without conflict markers.

use crate::lock::{Lock, LockFile};
use crate::model::{Result, is_deceptive};
use crate::sys::text::Text;

fn parse(text: &str) -> Result<LockFile> {
    LockFile::parse(Text { content: text.to_owned(), ..Text::default() })
}

/// What is emitted parses back equal, and so does each side of a conflict between two such files.
pub fn lock(input: &[u8]) {
    let Ok(text) = Text::decode(input) else { return };
    let file = match LockFile::parse(text) {
        Ok(file) => file,
        Err(error) => return assert!(error.to_string().starts_with("skills.lock"), "{error}"),
    };
    let (ours, theirs) = (Lock::clone(&file), file.theirs.unwrap_or_default());
    let (our_text, their_text) = (reads_back(&ours), reads_back(&theirs));

    let pairs = our_text.split_inclusive('\n').zip(their_text.split_inclusive('\n'));
    let shared: usize = pairs.take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum();
    let ((both, a), b) = (our_text.split_at(shared), &their_text[shared..]);
    let conflict =
        format!("{both}<<<<<<< HEAD\n{a}||||||| base\n{b}{a}=======\n{b}>>>>>>> other\n");
    let read = parse(&conflict.replace('\n', "\r\n")).unwrap();
    assert_eq!((Lock::clone(&read), read.theirs), (ours, Some(theirs)));
}

/// The text that `lock` is written as, once that is shown to read back and to hide nothing.
pub(super) fn reads_back(lock: &Lock) -> String {
    let text = String::from_utf8(LockFile::default().replacement(lock)).unwrap();
    assert!(!text.contains(|c| c != '\n' && is_deceptive(c)), "{text:?}");
    let read = parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!((&*read, &read.theirs), (lock, &None), "{text}");
    assert_eq!(read.replacement(&read), text.as_bytes());
    read.check_rewritable().unwrap();
    text
}
