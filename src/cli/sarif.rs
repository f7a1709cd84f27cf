//! An audit as SARIF 2.1.0, which code-scanning services read.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::audit::{Finding, Rule};
use crate::ops::Workspace;
use crate::ops::inspect::audit::{AuditReport, AuditRow};
use crate::project::{Checkout, LOCK, Scope};
use crate::skill::normalized;
use crate::sys::fs;

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn audit(report: &AuditReport, workspace: &Workspace) -> Value {
    let project = workspace.project();
    // A code-scanning service looks each file up from the repository's root.
    let base = match Checkout::root_above(&project.root) {
        Some(repository) if project.scope == Scope::Project => {
            fs::relative(&project.root, repository)
        }
        _ => String::new(),
    };
    let checkout = Checkout::around(&project.root).filter(|_| project.scope == Scope::Project);
    let is_out_of_git = |path: &str| {
        let path = project.root.join(path);
        checkout
            .as_ref()
            .is_some_and(|checkout| !fs::exists(&path) || !checkout.would_commit(&path))
    };
    let mut results = Vec::new();
    for row in report.skills.iter() {
        for finding in &row.findings {
            let path = finding.path(&row.path);
            // The service shows only what is in a file of the repository, so the lock stands in.
            results.push(match line_in_lock(&workspace.lock.text.content, row) {
                Some(line) if is_out_of_git(&path) => {
                    let message = format!("`{}`: {finding}", row.name);
                    result(&base, LOCK, &Finding { line, message, ..finding.clone() })
                }
                _ => result(&base, &path, finding),
            });
        }
    }
    results.extend(report.findings.iter().map(|finding| result(&base, &finding.file, finding)));
    let rule = |rule: Rule| json!({ "id": rule.id(), "shortDescription": text(rule.summary()) });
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
            "results": results,
        }],
    })
}

/// The line of an entry's `hash`, which is in the diff of any pull request that changes its files.
/// An entry that has none is pointed at by its name.
fn line_in_lock(lock: &str, row: &AuditRow) -> Option<usize> {
    let lines = Vec::from_iter(lock.lines());
    let start = [&*format!("[[{}]]", row.kind), &format!("name = \"{}\"", row.name)];
    let name = lines.windows(2).position(|pair| pair == start)? + 1;
    let mut entry = lines[name..].iter().take_while(|line| !line.starts_with('['));
    Some(name + entry.position(|line| line.starts_with("hash = ")).unwrap_or(0) + 1)
}

fn result(base: &str, path: &str, finding: &Finding) -> Value {
    let mut path = path.to_owned();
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
