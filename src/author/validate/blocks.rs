//! The fields that skillpm acts on: those that cannot work, and those that it would pass over.

use serde_json::Value;

use super::{Finding, Subject};
use crate::agent::script::Invocation;
use crate::agent::{Confidence, contents};
use crate::model::VarName;
use crate::skill::{SkillType, yaml};

pub(super) fn unworkable(subject: &Subject) -> Vec<Finding> {
    let (frontmatter, mut found) = (&subject.document.frontmatter, Vec::new());
    for fault in &frontmatter.faults {
        found.push(subject.at(fault.field, format!("there is {}", fault.what)));
    }
    let mcp = subject.document.fields.get("mcp").unwrap_or(&Value::Null);
    let fits = match mcp["transport"].as_str() {
        Some("stdio") => mcp["url"].is_null(),
        Some("http") => mcp["command"].is_null(),
        other => other.is_none(),
    };
    if !fits {
        let rule = "`mcp.transport` must be `stdio` with a `command`, or `http` with a `url`";
        found.push(subject.at("mcp", rule));
    }
    if let Some(script) = &frontmatter.script {
        let line = subject.line_of("script");
        if let Err(error) = contents::locate(subject.dir, script.path.as_str()) {
            found.push(Finding::of(line, &error.context("`script.path`")));
        }
        if let Some(Err(error)) = script.invoke.as_deref().map(Invocation::parse) {
            found.push(Finding::of(line, &error));
        }
    }
    found
}

pub(super) fn ignored(subject: &Subject) -> Vec<Finding> {
    let (frontmatter, mut found) = (&subject.document.frontmatter, Vec::new());
    let field = |key: &str| subject.document.fields.get(key).unwrap_or(&Value::Null);
    if !field("script").is_null() && !field("script").is_object() {
        found.push(subject.at("script", "`script` is not a map with a `path`, so it is ignored"));
    }
    let is_empty = match frontmatter.kind {
        SkillType::Mcp => field("mcp").is_null() && frontmatter.uses_mcp.is_empty(),
        SkillType::Script => field("script").is_null(),
        _ => false,
    };
    if is_empty {
        let message = format!("the type is `{0}`, but there is no `{0}` block", frontmatter.kind);
        found.push(subject.at("type", message));
    }
    let names = yaml::texts(field("env"));
    if field("env").is_object() || names.iter().any(|name| name.parse::<VarName>().is_err()) {
        let ignored = subject.at("env", "`env` holds something other than names, which is ignored");
        found.push(ignored.hint("list only the variables' names; their values belong in `.env`"));
    }
    if yaml::text(field("confidence")).is_some_and(|text| text.parse::<Confidence>().is_err()) {
        found.push(subject.at("confidence", "`confidence` is not `low`, `medium` or `high`"));
    }
    found
}
