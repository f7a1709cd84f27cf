//! Whether a host, or a git hook, will find the programs that it is told to start.

use std::path::Path;

use serde_json::Value;

use crate::host::WantedCopy;
use crate::model::{Notice, list};
use crate::sync::{InstalledCopy, Plan};
use crate::sys::{env, fs, process};

/// The warning that `who` will not find `program`, unless it will.
pub fn missing(program: &str, who: &str) -> Option<Notice> {
    let mut notice = Notice::new(format!("`{program}` is not on PATH, and {who} needs it"))
        .hint("install it, or add its folder to PATH");
    for folder in process::folders_with(program) {
        let installer = lasting_installer(&folder)?;
        let message = format!("`{program}` is on PATH for this run only, and {who} needs it later");
        notice = Notice::new(message).hint(format!("install the same package with `{installer}`"));
    }
    Some(notice)
}

/// If `npx`, `uvx` or the like has put `folder` on `PATH` for this run, the command that installs
/// for good. Each of them sets a variable for the program that it runs.
fn lasting_installer(folder: &Path) -> Option<&'static str> {
    if env::var("npm_config_user_agent").is_some() && folder.ends_with("node_modules/.bin") {
        Some("npm install --global")
    } else if env::var("UV").is_some() && fs::exists(&folder.with_file_name("pyvenv.cfg")) {
        Some("uv tool install")
    } else {
        None
    }
}

/// Words for the hosts' entries that start a server or a hook through skillpm, if there are any.
pub fn entries_that_start_skillpm(plan: &Plan) -> Option<String> {
    let starting = plan.configs.iter().filter(|config| {
        config.steps.iter().filter_map(|step| step.wanted.as_ref()).any(starts_skillpm)
    });
    let is_launched =
        |copy: &WantedCopy| copy.starts.as_ref().is_some_and(|starts| starts.need_skillpm());
    let copies = plan.copies.iter().map(|(copy, _)| copy);
    let plugins =
        copies.filter(|copy| copy.is_whole() && copy.wanted.as_ref().is_some_and(is_launched));
    let places =
        starting.map(|config| config.file.name.clone()).chain(plugins.map(InstalledCopy::shown));
    let files = list(places.map(|place| format!("`{place}`")));
    (!files.is_empty()).then(|| format!("an entry in {files}"))
}

fn starts_skillpm(entry: &Value) -> bool {
    let lines = [&entry["command"], &entry["command"][0], &entry["headersHelper"]];
    lines.iter().filter_map(|it| it.as_str()).any(|line| line.split(' ').next() == Some("skillpm"))
        || entry.as_array().or(entry["hooks"].as_array()).into_iter().flatten().any(starts_skillpm)
}
