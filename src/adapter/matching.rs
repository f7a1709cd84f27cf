//! Whether a hook is for an event, by Claude Code's rules.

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

/// Whether a tool call fits a rule such as `Bash(git push:*)` or `Edit(*.ts)`. In doubt it does.
pub fn fits(rule: &str, input: &Value) -> bool {
    let (tool, pattern) = rule.trim_end_matches(')').split_once('(').unwrap_or((rule, "*"));
    let (name, arguments) = (input["tool_name"].as_str().unwrap_or_default(), &input["tool_input"]);
    if tool != name && (tool, name) != ("Edit", "Write") && !name.starts_with(&format!("{tool}__"))
    {
        return false;
    }
    let is_like = |pattern: &str, text: &str| {
        let parts: Vec<_> = pattern.split('*').map(regex::escape).collect();
        regex::Regex::new(&format!("(?s)^{}$", parts.join(".*")))
            .map_or(true, |glob| glob.is_match(text))
    };
    if let Some(line) = arguments["command"].as_str() {
        // Any command of a line may fit, and one may start after an assignment or inside `$(…)`.
        let start = pattern.trim_end_matches(['*', ':', ' ']);
        return is_like(
            &format!("*{start}*"),
            &line.split_whitespace().collect::<Vec<_>>().join(" "),
        );
    }
    let pattern = pattern.trim_start_matches(['.', '/', '~']).replace("**/", "*");
    arguments["file_path"]
        .as_str()
        .is_none_or(|path| is_like(&format!("*{pattern}"), &path.replace('\\', "/")))
}
