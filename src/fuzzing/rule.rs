//! A rule's frontmatter.

use serde_json::json;

use crate::model::Kind;
use crate::skill::{Applies, Single};
use crate::sys::text::{Encoding, Text};

/// How a rule is saved does not matter, a scope that was read can be written for any host, and one
/// that is plainly there never becomes "always".
pub fn rule(input: &[u8]) {
    let read = |bytes: &[u8]| {
        Single::read(Kind::Rule, "rules/a.md", bytes, &[]).ok().map(|rule| rule.applies)
    };
    let applies = read(input);
    let Ok(Text { content: text, .. }) = Text::decode(input) else {
        return assert_eq!(applies, None);
    };
    if !text.contains('\r') && input.len() < 16 << 10 {
        assert_eq!(read(&Encoding::Utf16Le.encode(&text.replace('\n', "\r\n"))), applies);
    }
    if let Some(Applies::To(paths)) = &applies {
        assert!(paths.iter().all(|path| !path.alternatives().is_empty()));
        let written = format!("---\npaths: {}\n---\n", json!(paths));
        assert_ne!(read(written.as_bytes()), Some(Applies::Always));
    }
    // A `*` may match every file, and the other keys may outrank `paths`.
    let may_mean_always = ["*", "always", "root", "\\"]
        .iter()
        .any(|word| text.to_lowercase().replace(['-', '_'], "").contains(word));
    if !may_mean_always {
        assert_ne!(read(format!("---\npaths: src/a.py\n{text}").as_bytes()), Some(Applies::Always));
    }
}
