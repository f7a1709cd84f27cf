//! The lock as text and back, with no file system. The entries here serve other modules' tests too.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Lock, LockFile, Locked};
use crate::model::{Digest, Entry, Id, Kind, ObjectId, Pin, RawPin, Result};
use crate::sys::text::Text;

/// A git skill whose files have this hash.
pub fn entry(name: &str, hash: Digest) -> Locked {
    let pin = Pin::Git {
        external: Default::default(),
        url: "https://host/skills".parse().unwrap(),
        subdir: name.parse().unwrap(),
        version: None,
        versions: None,
        tag: None,
        commit: ObjectId([1; 20]),
        tree: None,
        hash,
    };
    Locked::new(Id { kind: Kind::Skill, name: name.parse().unwrap() }, pin)
}

pub fn lock_of(entries: impl IntoIterator<Item = Locked>) -> Lock {
    Lock {
        personal: Default::default(),
        skills: entries.into_iter().map(|it| (it.name().clone(), it.into())).collect(),
        ..Lock::default()
    }
}

fn text_of(lock: &Lock) -> String {
    String::from_utf8(LockFile::default().replacement(lock)).unwrap()
}

fn read(text: &str) -> Result<LockFile> {
    LockFile::parse(Text { content: text.to_owned(), ..Text::default() })
}

#[test]
fn a_row_that_could_not_be_fetched_again_is_refused() {
    let hash = format!("hash = '{}'", Digest::of(""));
    let rows = [
        (format!("git = 'https://h/r'\n{hash}"), "commit"),
        (format!("git = 'https://h/r'\ncommit = '{}'", ObjectId([1; 20])), "hash"),
        (format!("npm = 'a'\n{hash}"), "version"),
        ("url = 'https://h/a.zip'".to_owned(), "hash"),
    ];
    for (row, key) in rows {
        let error = read(&format!("version = 1\n[[skill]]\nname = 'a'\n{row}")).unwrap_err();
        assert_eq!(error.notice().message, format!("skills.lock: in `a`: `{key}` is missing"));
    }
    assert!(
        read("version = 1\n[[skill]]\nname = 'a'\npath = 'a'").unwrap().skills["a"].is_editable()
    );
}

#[test]
fn what_this_release_does_not_know_is_read_past_but_never_written_away() {
    let lock = lock_of([entry("a", Digest::of("a"))]);
    let additions = [
        ("[[gadget]]\nname = 'x'", "`gadget`"),
        ("colour = 'red'", "`skill.colour`"),
        ("capabilities.env = ['A']\ncapabilities.sockets = ['x']", "`skill.capabilities.sockets`"),
    ];
    for (addition, named) in additions {
        let file = read(&(text_of(&lock) + addition)).unwrap();
        assert_eq!(file.skills["a"].pin, lock.skills["a"].pin);
        let error = file.check_rewritable().unwrap_err();
        assert!(error.notice().message.contains(named), "{error}");
    }
    read(&(text_of(&lock) + "unmet = []")).unwrap().check_rewritable().unwrap();
}

#[test]
fn a_closure_follows_requires_round_a_circle() {
    let needing = |name, other: &str| Locked {
        requires: [(other.to_owned(), Entry::Range("*".parse().unwrap()))].into(),
        ..entry(name, Digest::of(name))
    };
    let lock = lock_of([needing("a", "b"), needing("b", "a"), needing("c", "a")]);
    let closure = lock.closure(["a".parse().unwrap()]);
    assert_eq!(Vec::from_iter(closure.iter().map(|it| it.as_str())), ["a", "b"]);
}

fn entries() -> impl Strategy<Value = Locked> {
    let places = prop::sample::select(
        &[
            "git = 'https://h/r'\ncommit = '0101010101010101010101010101010101010101'\ntag = 'v1'",
            "pypi = 'p'\nfile = 'p.whl'",
            "url = 'https://h/a.zip'",
            "path = '../a'",
        ][..],
    );
    ("[a-e]", places, any::<String>(), prop::collection::btree_set(any::<String>(), 0..3)).prop_map(
        |(name, place, version, commands)| {
            let mut raw: RawPin = toml::from_str(place).unwrap();
            (raw.hash, raw.release.version) = (Some(Digest::of(&version)), Some(version));
            let mut entry = Locked { pin: raw.try_into().unwrap(), ..entry(&name, Digest::of("")) };
            entry.capabilities.commands = commands;
            entry
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_lock_reads_back_whole(entries in prop::collection::vec(entries(), 0..4)) {
        let lock = lock_of(entries);
        let file = read(&text_of(&lock)).unwrap();
        prop_assert_eq!(&*file, &lock);
        prop_assert!(file.check_rewritable().is_ok());
    }

    /// So that two branches which move different pins merge.
    #[test]
    fn an_entry_is_written_the_same_whatever_else_is_locked(one in entries(), others in prop::collection::vec(entries(), 0..4)) {
        let alone = text_of(&lock_of([one.clone()]));
        let (_, row) = alone.split_once("\n\n").unwrap();
        prop_assert!(text_of(&lock_of(others.into_iter().chain([one]))).contains(row));
    }
}
