//! Whether a host, or a git hook, will find the programs that it is told to start.

use std::path::Path;

use serde_json::Value;

use crate::model::{Notice, list};
use crate::sync::Plan;
use crate::sys::process;

/// The warning that `who` will not find `program`, unless it will.
///
/// `npx` and `uvx` put a package's folder on `PATH` for one run, so that folder does not count.
pub fn missing(program: &str, who: &str) -> Option<Notice> {
    let mut notice = Notice::new(format!("`{program}` is not on PATH, and {who} needs it"))
        .hint("install it, or add its folder to PATH");
    for folder in process::folders_with(program) {
        let (runner, installer) = lender(&folder)?;
        notice = Notice::new(format!(
            "`{program}` is on PATH only while `{runner}` runs, and {who} needs it later"
        ))
        .hint(format!("install the same package for good, with `{installer}`"));
    }
    Some(notice)
}

/// The tool that has put `folder` on `PATH` for this run, and its command that installs for good.
fn lender(folder: &Path) -> Option<(&'static str, &'static str)> {
    // This is where uv's cache has its environments.
    let is_uvs = |part: &str| part.starts_with("archive-v") || part.starts_with("environments-v");
    if folder.ends_with("node_modules/.bin") {
        Some(("npx", "npm install --global"))
    } else if folder.iter().filter_map(|part| part.to_str()).any(is_uvs) {
        Some(("uvx", "uv tool install"))
    } else {
        None
    }
}

/// Words for the hosts' entries that start a server or a hook through skillpm, if there are any.
pub fn entries_that_start_skillpm(plan: &Plan) -> Option<String> {
    let starting = plan.configs.iter().filter(|config| {
        config.steps.iter().filter_map(|step| step.wanted.as_ref()).any(starts_skillpm)
    });
    let files = list(starting.map(|config| format!("`{}`", config.file.name)));
    (!files.is_empty()).then(|| format!("an entry in {files}"))
}

fn starts_skillpm(entry: &Value) -> bool {
    let lines = [&entry["command"], &entry["command"][0], &entry["headersHelper"]];
    lines.iter().filter_map(|it| it.as_str()).any(|line| line.split(' ').next() == Some("skillpm"))
        || entry["hooks"].as_array().into_iter().flatten().any(starts_skillpm)
}
