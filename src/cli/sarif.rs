//! An audit as SARIF 2.1.0, which code-scanning services read.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::audit::{Finding, Rule};
use crate::ops::inspect::audit::{AuditReport, AuditRow};
use crate::project::{Checkout, Project, Scope};
use crate::skill::normalized;
use crate::sys::fs;

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn audit(report: &AuditReport, project: &Project) -> Value {
    // A code-scanning service looks each file up from the repository's root.
    let base = match Checkout::root_above(&project.root) {
        Some(repository) if project.scope == Scope::Project => {
            fs::relative(&project.root, repository)
        }
        _ => String::new(),
    };
    let results = report.all_findings().map(|(folder, finding)| result(&base, folder, finding));
    let rule = |it: Rule| json!({ "id": it.id(), "shortDescription": text(it.summary()) });
    let rules = Vec::from_iter(Rule::iter().map(rule));
    let failure = |row: &AuditRow| {
        let message =
            format!("could not check `{}`: {}", row.name, row.unchecked.as_ref()?.message);
        Some(json!({ "level": "error", "message": text(&message) }))
    };
    let failures = Vec::from_iter(report.skills.iter().filter_map(failure));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {
                "driver": { "name": "skillpm", "version": env!("CARGO_PKG_VERSION"), "rules": rules },
            },
            "invocations": [{
                "executionSuccessful": failures.is_empty(),
                "toolExecutionNotifications": failures,
            }],
            "results": Vec::from_iter(results),
        }],
    })
}

fn result(base: &str, folder: &str, finding: &Finding) -> Value {
    let mut path = finding.path(folder);
    if !path.starts_with(['/', '~']) {
        path = normalized(&format!("{base}/{path}"));
    }
    let uri = utf8_percent_encode(&path, NOT_IN_A_PATH).to_string();
    json!({
        "ruleId": finding.rule.id(),
        "level": if finding.is_serious() { "error" } else { "warning" },
        "message": text(&finding.message),
        "locations": [{
            "physicalLocation": {
                "artifactLocation": { "uri": uri },
                "region": { "startLine": finding.line },
            },
        }],
    })
}

/// In a SARIF message, square brackets make a link.
fn text(message: &str) -> Value {
    json!({ "text": super::line::harmless(message).replace('[', "\\[").replace(']', "\\]") })
}
