//! Patches against themselves, and against git.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::skill::Installed;
use crate::skill::files::tests::files;
use crate::sys::text::Encoding;

fn one(path: &str, bytes: impl AsRef<[u8]>) -> Files {
    files(&[(path, bytes.as_ref())]).unwrap()
}

fn text(files: &Files, path: &str) -> String {
    String::from_utf8(bytes_of(files.get(path)).unwrap()).unwrap()
}

fn git(dir: &Path, args: &[&str]) -> Vec<u8> {
    let mut git = crate::sys::process::command("git");
    git.env_clear().env("PATH", env!("PATH")).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.current_dir(dir).args(args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn folder() -> impl Strategy<Value = Files> {
    let names = ["SKILL.md", "a b/c d.md", "é 🔌.txt", "x b/x", "-- a", "run.cmd", "d/é'#"];
    let pieces =
        ["one\n", "two\n", "two\r\n", "\n", "-- x\n", "@@ \n", "\\ No\n", "end", "\u{feff}"];
    let content = prop_oneof![
        6 => prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..14)
            .prop_map(|pieces| pieces.concat().into_bytes()),
        1 => prop::collection::vec(prop::sample::select(b"a\r\n".to_vec()), 0..6),
        1 => prop::collection::vec(any::<u8>(), 0..200),
    ];
    let entry = (any::<bool>(), content);
    prop::collection::btree_map(prop::sample::select(names.to_vec()), entry, 0..7).prop_map(|map| {
        let file = |(path, (executable, bytes)): (&str, (bool, Vec<u8>))| {
            File::new(path.parse().unwrap(), executable, bytes.into()).unwrap()
        };
        Files::new(map.into_iter().map(file).collect()).unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(200)
    })]

    #[test]
    fn a_patch_gives_the_edited_files_however_it_was_saved(old in folder(), new in folder()) {
        let patch = String::from_utf8(create(&old, &new).unwrap()).unwrap();
        let patched = apply(&old, patch.as_bytes()).unwrap();
        prop_assert_eq!(patched.listing(), new.listing());
        prop_assert!(patched.executables().is_superset(&new.executables()));
        for saved in [with_lf(&patch).into_owned(), patch.replace('\n', "\r\n"), with_lf(&patch).replace('\n', "\r")] {
            for encoding in [Encoding::Utf8, Encoding::Utf8WithBom, Encoding::Utf16Le] {
                let saved = encoding.encode(&saved);
                prop_assert_eq!(apply(&old, &saved).unwrap().hash(), patched.hash());
                prop_assert_eq!(digest(&saved), digest(patch.as_bytes()));
            }
        }
    }

    #[test]
    fn git_applies_a_patch_to_the_same_bytes(old in folder(), new in folder()) {
        let (patch, dir) = (create(&old, &new).unwrap(), tempfile::tempdir().unwrap());
        let skill = dir.path().join("skill");
        fs_err::create_dir(&skill).unwrap();
        old.write_to(&skill).unwrap();
        fs_err::write(dir.path().join("patch"), &patch).unwrap();
        git(&skill, &["apply", "--allow-empty", "../patch"]);
        let by_git = Installed::read(&skill).unwrap().files;
        prop_assert_eq!(by_git.hash(), apply(&old, &patch).unwrap().hash());
    }

    #[test]
    fn a_damaged_patch_never_panics(
        old in folder(), new in folder(), at: prop::sample::Index, byte: u8, cut in 0..9usize,
    ) {
        let mut patch = create(&old, &new).unwrap();
        let at = at.index(patch.len() + 1);
        patch.splice(at..patch.len().min(at + cut), [byte]);
        if let Ok(patched) = apply(&old, &patch) {
            prop_assert!(patched.iter().all(|file| !file.path.as_str().contains("../")));
        }
    }

    #[test]
    fn a_merge_with_one_side_unchanged_is_the_other(base in folder(), other in folder()) {
        for (ours, theirs) in [(&base, &other), (&other, &base), (&other, &other)] {
            let merged = merge(&base, ours, theirs).unwrap();
            prop_assert_eq!((merged.files.listing(), merged.conflicts), (other.listing(), vec![]));
        }
    }
}

#[test]
fn line_ends_and_litter_are_no_change() {
    let new = files(&[("f", b"a\r\n"), ("__pycache__/x", b"x"), (".env", b"A=1")]).unwrap();
    assert_eq!(create(&one("f", "a\n"), &new).unwrap(), b"");
}

#[test]
fn a_patched_file_keeps_its_line_ends() {
    let patch = create(&one("f", "a\nb\n"), &one("f", "a\r\nnew\r\nb\r\n")).unwrap();
    assert_eq!(text(&apply(&one("f", "a\nb\n"), &patch).unwrap(), "f"), "a\nnew\nb\n");
    assert_eq!(text(&apply(&one("f", "a\r\nb\r\n"), &patch).unwrap(), "f"), "a\r\nnew\r\nb\r\n");
}

#[test]
fn the_renames_and_deltas_that_git_writes_apply() {
    let data: Vec<u8> = (0..90_000u32).flat_map(|n| (n ^ n << 9).to_le_bytes()).collect();
    let old = files(&[("data", &data), ("old é", b"1\n2\n3\n4\n5\n")]).unwrap();
    let edited = [&data[..70_000], b"edit", &data[70_000..]].concat();
    let new = files(&[("data", &edited), ("d/new", b"1\n2\n3\n4\n5\n6\n")]).unwrap();
    let dir = tempfile::tempdir().unwrap();
    git(dir.path(), &["init", "-q"]);
    let [a, b] = [("old", &old), ("new", &new)].map(|(name, files)| {
        files.write_to(&dir.path().join(name)).unwrap();
        git(dir.path(), &["--work-tree", name, "add", "-A"]);
        String::from_utf8(git(dir.path(), &["write-tree"])).unwrap()
    });
    let patch = git(dir.path(), &["diff", "--binary", "-M", a.trim(), b.trim()]);
    let shown = String::from_utf8_lossy(&patch);
    assert!(shown.contains("\ndelta ") && shown.contains("\nrename from "), "{shown}");
    assert_eq!(apply(&old, &patch).unwrap().hash(), new.hash());
}

#[test]
fn bad_patches_are_refused() {
    let adds = |path: &str| format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n");
    let zeros = create(&Files::default(), &one("z", [0; 9000])).unwrap();
    let zeros = String::from_utf8(zeros).unwrap();
    let other = create(&one("f", "\0"), &one("f", "\0\0")).unwrap();
    for (patch, why) in [
        (adds("../x"), "does not stay inside"),
        (adds(".git/config"), "names `.git`"),
        (adds(".env"), "never writes"),
        (adds("F"), "collide by case"),
        (adds("f"), "already in the skill"),
        (format!("diff --git a/l b/l\nnew file mode 120000\n{}", adds("l")), "a link"),
        (adds("g") + "+more\n@@ -5 +5 @@\n-a\n+b\n", "does not match its lines"),
        (format!("<<<<<<< HEAD\n{}", adds("g")), "line 1 is a conflict marker"),
        ("--- a/f\n+++ b/f\n@@ -1 +1 @@\n-b\n+c\n".into(), "`f`: the file does not fit hunk #1"),
        ("--- a/g\n+++ b/g\n@@ -1 +1 @@\n-b\n+c\n".into(), "`g` is not in the skill"),
        ("diff --git a/f b/f\ndeleted file mode 100644\n".into(), "other content"),
        (String::from_utf8(other).unwrap(), "other content"),
        (zeros.replace("literal 9000", "literal 9"), "damaged"),
        (zeros.replace("literal 9000", "literal 9000000000"), "256 MiB"),
        (
            format!("diff --git a/g b/g\nnew file mode 100644 \n{}", adds("g")),
            "line 1: invalid file mode",
        ),
        (adds("g "), "a space after the path"),
        ("hello".into(), "not a valid diff"),
    ] {
        let error = apply(&one("f", "a\n"), patch.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(why), "{patch}: {error}");
    }
}

#[test]
fn changes_apart_merge_and_changes_together_conflict() {
    let (base, ours) = (one("f", "1\n2\n3\n4"), one("f", "one\n2\n3\n4"));
    let merged = merge(&base, &ours, &one("f", "1\r\n2\r\n3\r\nfour")).unwrap();
    assert_eq!(text(&merged.files, "f"), "one\r\n2\r\n3\r\nfour");
    assert!(merged.conflicts.is_empty());

    let merged = merge(&base, &ours, &one("f", "uno\n2\n3\n4")).unwrap();
    let marked = "<<<<<<< ours\none\n||||||| original\n1\n=======\nuno\n>>>>>>> theirs\n2\n3\n4";
    assert_eq!((text(&merged.files, "f"), merged.conflicts.len()), (marked.to_owned(), 1));
}

#[test]
fn what_has_no_lines_to_merge_is_a_conflict_that_keeps_ours() {
    let none = Files::default();
    for (base, ours, theirs) in [
        (one("f", "\0"), one("f", "\0a"), one("f", "\0b")),
        (one("f", "a"), one("f", "b"), none.clone()),
        (none.clone(), one("f", "a"), one("f/g", "b")),
        (none.clone(), one("f", "a"), one("F", "b")),
    ] {
        let merged = merge(&base, &ours, &theirs).unwrap();
        assert_eq!((merged.files.hash(), merged.conflicts.len()), (ours.hash(), 1));
    }
}

#[test]
fn people_get_one_line_for_a_binary_file() {
    let new = files(&[("f", b"b\r\n"), ("g", b"\0")]).unwrap();
    assert_eq!(
        show(&one("f", "a\n"), &new, "pdf").unwrap(),
        "--- a/pdf/f\n+++ b/pdf/f\n@@ -1 +1 @@\n-a\n+b\nBinary files /dev/null and b/pdf/g differ\n"
    );
}
