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
        let file = contents::locate(subject.dir, script.path.as_str());
        let errors = [
            file.err().map(|error| error.context("`script.path`")),
            script.invoke.as_deref().and_then(|template| Invocation::parse(template).err()),
        ];
        found.extend(errors.iter().flatten().map(|e| Finding::of(subject.line_of("script"), e)));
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
        let kind = frontmatter.kind;
        found.push(
            subject.at("type", format!("the type is `{kind}`, but there is no `{kind}` block")),
        );
    }
    let names = yaml::texts(field("env"));
    if field("env").is_object() || names.iter().any(|name| name.parse::<VarName>().is_err()) {
        let ignored = subject.at("env", "`env` holds something other than names, which is ignored");
        found.push(ignored.hint("list only the variables' names; their values belong in `.env`"));
    }
    if yaml::text(field("confidence")).is_some_and(|text| Confidence::named(&text).is_none()) {
        found.push(subject.at("confidence", "`confidence` is not `low`, `medium` or `high`"));
    }
    found
}
