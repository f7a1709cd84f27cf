//! What people paste after `add`.

use crate::model::{EntryTable, Location, Result};
use crate::ops::install::add::spelling::{Origin, Spelling};
use crate::project::syntax::inline;

fn parse(text: &str) -> Result<Spelling> {
    Spelling::parse(text, |path| path.starts_with("here"))
}

/// What is accepted is safe to hand to a client and survives the manifest, and no password shows.
pub fn spelling(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    const PASSWORD: &str = "hunter2hunter2";
    for start in ["https://me:", "https://", "git+ssh://me:"] {
        let shown = format!("{:?}", parse(&format!("{start}{PASSWORD}@host{text}")));
        assert!(text.contains("hunter") || !shown.contains(PASSWORD), "{shown}");
    }

    let Ok(spelling) = parse(text) else { return };
    assert!(spelling.subdir.iter().all(|subdir| subdir.parts().all(|part| part != "..")));
    match &spelling.origin {
        Origin::At(location) => check(location),
        Origin::Unclear(git, download) => [git, download].into_iter().for_each(check),
        Origin::Name(_) | Origin::Local(_) => {}
    }
}

fn check(location: &Location) {
    match location {
        Location::Git(url) => {
            let address = url.with_credentials();
            let helper = address.split_once("::").map(|(helper, _)| helper);
            assert!(!helper.is_some_and(|name| name.chars().all(char::is_alphanumeric)));
            assert!(!address.starts_with('-') && !address.contains(char::is_control));
        }
        Location::Url(url) => assert!(url.as_str().starts_with("http")),
        _ => assert_eq!(parse(&location.to_string()).unwrap().origin, Origin::At(location.clone())),
    }
    let line = inline(&serde_json::to_value(EntryTable::at(location)).unwrap());
    let mut read: std::collections::BTreeMap<String, EntryTable> =
        toml::from_str(&format!("skill = {line}")).unwrap();
    let read = read.remove("skill").unwrap().location().unwrap().unwrap();
    assert_eq!(&read, location);
    assert!(!read.has_credentials(), "{line}");
}
