//! Whether a hook is for an event, by Claude Code's rules.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;
use itertools::Itertools;
use serde_json::Value;

/// A matcher is a list of names, or else a regular expression that may match anywhere.
pub fn matches(matcher: &str, subject: &str) -> bool {
    if matches!(matcher, "" | "*") {
        return true;
    }
    if matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
        // `Task` is the older name of `Agent`.
        let is_it = |name: &str| name == subject || (name, subject) == ("Task", "Agent");
        return matcher.split(['|', ',']).map(str::trim).any(is_it);
    }
    fancy_regex::Regex::new(matcher).is_ok_and(|pattern| pattern.is_match(subject).unwrap_or(true))
}

/// Whether a call fits a rule such as `Bash(git push:*)` or `Edit(*.ts)`. In doubt it does.
pub fn fits(rule: &str, name: &str, arguments: &Value, project: &Path) -> bool {
    let (tool, pattern) =
        rule.strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((rule, "*"));
    let is_for_it = is_like(tool, name)
        || (tool, name) == ("Edit", "Write")
        || name.starts_with(&format!("{tool}__"));
    if !is_for_it || name.starts_with("mcp__") {
        return is_for_it;
    }
    if let Some(line) = arguments["command"].as_str() {
        // Any command of a line may fit, and one may start after an assignment or inside `$(…)`.
        let start = pattern.trim_end_matches(['*', ':', ' ']);
        return is_like(&format!("*{start}*"), &line.split_whitespace().join(" "));
    }
    // A path's pattern is a line of a `.gitignore`, unless it starts from the home or the root.
    let inside =
        arguments["file_path"].as_str().and_then(|path| Path::new(path).strip_prefix(project).ok());
    let Some(path) = inside.filter(|_| !pattern.starts_with('~') && !pattern.starts_with("//"))
    else {
        return true;
    };
    let anywhere = format!("**/{}", pattern.trim_start_matches("./").trim_start_matches('/'));
    let rules = GitignoreBuilder::new("").add_line(None, &anywhere).and_then(|rules| rules.build());
    rules.map_or(true, |rules| rules.matched_path_or_any_parents(path, false).is_ignore())
}

fn is_like(pattern: &str, text: &str) -> bool {
    if !pattern.contains('*') {
        return pattern == text;
    }
    let source = format!("(?s)^{}$", pattern.split('*').map(regex::escape).join(".*"));
    regex::Regex::new(&source).map_or(true, |glob| glob.is_match(text))
}
