//! `gh skill`, which keeps no file of its own but rewrites each skill's frontmatter.

use std::path::Path;

use serde_json::{Map, Value};

use crate::import::{Fingerprint, Origin, Place, Wanted};
use crate::model::{GitUrl, Location, Result};
use crate::skill::{Document, Files, SKILL_FILE, yaml};
use crate::sys::fs;
use crate::sys::text::with_lf;

fn is_tracking_key(key: &str) -> bool {
    key.starts_with("github-") || key == "local-path"
}

/// Where gh says that it got this skill, if it was gh that installed it.
pub fn origin(document: &Document, root: &Path) -> Option<Result<Origin>> {
    let key = |key: &str| yaml::text(document.fields.get("metadata")?.get(key)?);
    let from_git = |repo: String| {
        let url = match key("github-owner").filter(|_| !repo.contains('/')) {
            Some(owner) => GitUrl::github(&format!("{owner}/{repo}"))?,
            None => repo.parse()?,
        };
        // Unless it is pinned, a tag is only the release that was the latest at the time.
        let branch = key("github-ref").filter(|name| name.starts_with("refs/heads/"));
        let wanted = Wanted::reference(key("github-pinned").or(branch).as_deref());
        Ok(Origin {
            commit: key("github-ref").and_then(|id| id.parse().ok()),
            fingerprint: key("github-tree-sha")
                .and_then(|id| id.parse().ok())
                .map(Fingerprint::Tree),
            ..Origin::new(Location::Git(url), wanted, Place::of(key("github-path").as_deref())?)
        })
    };
    let from_disk = |path: String| {
        let is_inside = Path::new(&path).starts_with(root);
        let path = if is_inside { fs::relative(Path::new(&path), root) } else { path };
        Ok(Origin::new(Location::Path(path.parse()?), Wanted::Newest, Place::of(Some("."))?))
    };
    key("github-repo").map(from_git).or_else(|| key("local-path").map(from_disk))
}

/// `copy` with the frontmatter of `source`, if the two differ only by gh's rewriting.
/// As a patch, the rewriting would conflict with every later change to the frontmatter.
pub fn undo_rewrite(copy: &Files, source: &Files) -> Result<Files> {
    let Some((ours, theirs)) = copy.get(SKILL_FILE).zip(source.get(SKILL_FILE)) else {
        return Ok(copy.clone());
    };
    let (rewritten, original) = (copy.document()?, theirs.content.read()?);
    let metadata = rewritten.fields.get("metadata").and_then(Value::as_object);
    if !metadata.is_some_and(|metadata| metadata.keys().any(|key| is_tracking_key(key))) {
        return Ok(copy.clone());
    }
    let written = Document::parse(&original)?;
    let original = with_lf(str::from_utf8(&original).unwrap_or_default());
    // gh also drops the blank lines before the body.
    let header = original.strip_suffix(written.body.trim_start_matches('\n'));
    let is_same = same_value(&untracked(rewritten.fields), &untracked(written.fields));
    let (Some(header), true) = (header, is_same) else { return Ok(copy.clone()) };
    let text = format!("{header}{}", rewritten.body.trim_start_matches('\n'));
    Ok(copy.with(ours.holding(text)?))
}

fn untracked(mut fields: Map<String, Value>) -> Value {
    let mut metadata =
        fields.get("metadata").and_then(Value::as_object).cloned().unwrap_or_default();
    metadata.retain(|key, _| !is_tracking_key(key));
    fields.insert("metadata".to_owned(), metadata.into());
    fields.into()
}

/// gh writes `1.10` back as `1.1`, and a date as a time.
fn same_value(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same_value(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, b))
        }
        (Value::String(a), Value::String(b)) => {
            a.trim_end_matches("T00:00:00Z") == b.trim_end_matches("T00:00:00Z")
                || a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a))
        }
        _ => ours == theirs,
    }
}
