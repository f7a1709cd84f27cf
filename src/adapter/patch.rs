//! The patches through which some models change files, as uses of Claude Code's `Write` and `Edit`.

use serde_json::{Value, json};

use crate::model::{Error, Result};

pub fn is_one(text: &str) -> bool {
    text.contains("*** Begin Patch")
}

/// One use for each file. To delete or move one is to edit it.
pub fn uses(patch: &str) -> Result<Vec<(&'static str, Value)>> {
    let mut files = Vec::<(&str, &str, String, String)>::new();
    // The files that a line may belong to. A header with a space before it may be a line of text.
    let mut first_open = 0;
    for line in patch.lines() {
        let header = line.trim().strip_prefix("*** ").and_then(|rest| rest.split_once(':'));
        if let Some((verb @ ("Add File" | "Update File" | "Delete File" | "Move to"), path)) =
            header
        {
            if line.starts_with('*') && verb != "Move to" {
                first_open = files.len();
            }
            let tool = if verb == "Add File" { "Write" } else { "Edit" };
            files.push((tool, path.trim(), String::new(), String::new()));
        }
        for (.., old, new) in &mut files[first_open..] {
            match line.split_at_checked(1) {
                Some(("+", text)) => *new += &format!("{text}\n"),
                Some(("-", text)) => *old += &format!("{text}\n"),
                _ => {}
            }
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
