//! Writing the lock: one fact to a line, in a fixed order, so that its diffs read well.

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::baseline_row::BaselineRow;
use super::row::{Package, Row};
use super::{FORMAT, Lock, Locked};
use crate::model::Kind;
use crate::project::syntax::{inline, key};

/// A lock that has not been upgraded stays in the oldest format that can say what it says.
fn format_of(lock: &Lock) -> u32 {
    if !lock.is_in_older_format() {
        return FORMAT;
    }
    let requests = lock.entries().map(|entry| &entry.request);
    let mut requests = requests.chain(lock.sources.values().map(|source| &source.request));
    if !lock.baselines.is_empty() || requests.any(|request| !request.skip.is_empty()) {
        return 2;
    }
    let fits_first = |entry: &Locked| {
        entry.id.kind == Kind::Skill && entry.pin.external().is_empty() && entry.trust.is_none()
    };
    if lock.entries().all(fits_first) { 1 } else { 2 }
}

pub fn emit(lock: &Lock) -> String {
    let format = format_of(lock);
    let mut out = format!("# Written by skillpm. Commit this file.\nversion = {format}\n");
    for (name, baseline) in &lock.baselines {
        table(&mut out, "baseline", &BaselineRow::of(name, baseline, &lock.baselines));
    }
    for source in lock.sources.values() {
        table(&mut out, "source", source);
    }
    for entry in lock.entries().sorted_by_key(|entry| entry.id.kind) {
        table(&mut out, &entry.id.kind.to_string(), &Row::of(entry.clone()));
    }
    for (name, version) in &lock.packages {
        table(&mut out, "package", &Package { name: name.clone(), version: version.clone() });
    }
    for tree in lock.trees.values() {
        table(&mut out, "tree", tree);
    }
    out
}

fn table(out: &mut String, kind: &str, entry: &impl Serialize) {
    let Ok(Value::Object(fields)) = serde_json::to_value(entry) else {
        unreachable!("an entry is a struct of strings, lists and maps with string keys");
    };
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_key(|(name, _)| (name != "name", name != "version"));
    *out += &format!("\n[[{kind}]]\n");
    for (name, value) in &fields {
        // How many levels of maps get a line for each of their keys.
        let depth = match name.as_str() {
            "capabilities" | "manifest" | "pins" => 2,
            "requires" | "provides" | "roots" => 1,
            _ => 0,
        };
        field(out, name, value, depth);
    }
}

fn field(out: &mut String, path: &str, value: &Value, depth: u8) {
    match value {
        Value::Object(map) if depth > 0 => {
            for (name, value) in map {
                field(out, &format!("{path}.{}", key(name)), value, depth - 1);
            }
        }
        Value::Array(items) if items.len() > 1 => {
            let lines: String =
                items.iter().map(|item| format!("    {},\n", inline(item))).collect();
            *out += &format!("{path} = [\n{lines}]\n");
        }
        _ => *out += &format!("{path} = {}\n", inline(value)),
    }
}
