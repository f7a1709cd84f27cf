//! The patches through which some models change files, as uses of Claude Code's `Write` and `Edit`.

use serde_json::{Value, json};

use crate::model::{Error, Result};

pub fn is_one(text: &str) -> bool {
    text.contains("*** Begin Patch")
}

/// One use for each file. A file that is deleted or moved away is edited to hold nothing.
pub fn uses(patch: &str) -> Result<Vec<(&'static str, Value)>> {
    let mut files = Vec::<(&str, &str, String, String)>::new();
    for line in patch.lines() {
        // Outside a file that is being updated, hosts take a header with spaces before it too.
        let header = line.trim().strip_prefix("*** ").and_then(|rest| rest.split_once(':'));
        match (header, files.last_mut()) {
            (Some(("Add File", path)), _) => {
                files.push(("Write", path.trim(), String::new(), String::new()))
            }
            (Some(("Update File" | "Delete File" | "Move to", path)), _) => {
                files.push(("Edit", path.trim(), String::new(), String::new()));
            }
            (_, Some((.., old, new))) => match line.split_at_checked(1) {
                Some(("+", text)) => *new += &format!("{text}\n"),
                Some(("-", text)) => *old += &format!("{text}\n"),
                _ => {}
            },
            (_, None) => {}
        }
    }
    if files.is_empty() {
        return Err(Error::new("its patch names no file"));
    }
    let to_use = |(tool, path, old, new)| match tool {
        "Write" => ("Write", json!({ "file_path": path, "content": new })),
        _ => ("Edit", json!({ "file_path": path, "old_string": old, "new_string": new })),
    };
    Ok(files.into_iter().map(to_use).collect())
}
