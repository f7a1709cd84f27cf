//! SKILL.md files.

use serde_json::json;

use super::folder;
use super::lock::reads_back;
use crate::lock::{Lock, Locked};
use crate::model::{Id, Kind, Pin, Subdir};
use crate::skill::{Document, SKILL_FILE, rename, yaml};
use crate::sys::text::{Encoding, Text};

/// How a file is saved does not matter, a rename changes only the name, and whatever a skill
/// declares can be locked.
pub fn frontmatter(input: &[u8]) {
    let Ok(document) = Document::parse(input) else {
        return assert!(input.len() > 64 << 10, "only the limit may refuse a file");
    };
    can_be_locked(input);
    let Ok(Text { content: text, .. }) = Text::decode(input) else { return };

    let ends_with_returns = !text.contains('\n');
    let lines = Vec::from_iter(text.split(if ends_with_returns { '\r' } else { '\n' }));
    assert_eq!(document.body_line + document.body.matches('\n').count(), lines.len());
    assert!(document.yaml_error.as_ref().is_none_or(|error| error.line <= lines.len()));
    let written = format!("field: {}\n", yaml::scalar(&text));
    assert_eq!(yaml::parse(&written).unwrap(), json!({ "field": text }));

    if !text.contains('\r') {
        let saved = Document::parse(&Encoding::Utf16Le.encode(&lines.join("\r\n"))).unwrap();
        assert_eq!((&saved.fields, &saved.body), (&document.fields, &document.body));
    }
    if let Some(renamed) = rename(input, "other") {
        let (renamed, mut fields) = (Document::parse(&renamed).unwrap(), document.fields);
        assert_eq!(renamed.body, document.body);
        if document.yaml_error.is_none() {
            fields.insert("name".to_owned(), "other".into());
            assert_eq!((renamed.fields, renamed.yaml_error.is_none()), (fields, true));
        }
    }
}

/// A skill that could make skillpm write a lock that it cannot read would break the project.
fn can_be_locked(input: &[u8]) {
    let files = folder(&[(SKILL_FILE, input)]);
    let (id, path) =
        (Id { kind: Kind::Skill, name: "skill".parse().unwrap() }, "skill".parse().unwrap());
    let mut entry =
        Locked::new(id, Pin::Path { path, subdir: Subdir::default(), version: None, hash: None });
    entry.describe(&files).unwrap();
    reads_back(&Lock { skills: [(entry.name().clone(), entry.into())].into(), ..Lock::default() });
}
