//! Changing how a plugin's own files start its servers, for a host that loads it whole.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use serde_json::json;

use super::Parts;
use super::manifest::{LOADED, NAMES};
use crate::model::{Part, Result, Runner};
use crate::skill::{Files, Rewritten};

/// How a runner's line is to be started.
pub struct Restart {
    /// The arguments that change, by place.
    pub pins: Vec<(usize, String)>,
    /// The arguments of `skillpm` that come before the line. With none, it starts by itself.
    pub launcher: Vec<String>,
}

/// The files that declare servers and language servers, with each runner as `restart` says.
pub fn restarted(files: &Files, restart: impl Fn(&Runner) -> Restart) -> Result<Rewritten> {
    let mut rewritten = Rewritten::default();
    if NAMES[..LOADED].iter().all(|name| files.get(name).is_none()) {
        return Ok(rewritten);
    }
    let parts = Parts::read(files)?;
    let declared = parts.readings().flat_map(|parts| &parts.declared_in);
    let declared = declared.filter(|(part, _)| matches!(part, Part::Mcp | Part::Lsp));
    let paths: BTreeSet<&str> = declared.map(|(_, path)| path.as_str()).chain(NAMES).collect();
    for file in paths.into_iter().filter_map(|path| files.get(path)) {
        let Ok(text) = String::from_utf8(file.content.read()?) else { continue };
        // Spaces in place of a byte order mark keep every word where it is.
        let json = text.replacen('\u{feff}', "   ", usize::from(text.starts_with('\u{feff}')));
        let parsed = jsonc_parser::parse_to_ast(&json, &Default::default(), &Default::default());
        let mut pending = Vec::from_iter(parsed.iter().flat_map(|parsed| &parsed.value));
        let mut changes = Vec::new();
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(list) => pending.extend(&list.elements),
                Value::Object(object) => {
                    changes.extend(changes_to(object, &restart).into_iter().flatten());
                    pending.extend(object.properties.iter().map(|property| &property.value));
                }
                _ => {}
            }
        }
        rewritten.add(file, &text, changes)?;
    }
    Ok(rewritten)
}

fn changes_to(
    entry: &Object,
    restart: impl Fn(&Runner) -> Restart,
) -> Option<Vec<(Range<usize>, String)>> {
    let command = entry.get_string("command")?;
    let list = entry.get_array("args")?;
    let args = list.elements.iter().map(|arg| Some(&*arg.as_string_lit()?.value));
    let runner = Runner::parse(&command.value, &args.collect::<Option<Vec<_>>>()?)?;
    let Restart { pins, launcher } = restart(&runner);

    let pin = |(at, pin): (usize, String)| {
        (list.elements[at].start()..list.elements[at].end(), json!(pin).to_string())
    };
    let mut changes: Vec<_> = pins.into_iter().map(pin).collect();
    if !launcher.is_empty() {
        let words = launcher.iter().map(String::as_str).chain([&*command.value]);
        let words = words.map(|word| json!(word)).join(", ");
        changes.push((command.start()..command.end(), json!("skillpm").to_string()));
        changes.push((list.start()..list.start() + 1, format!("[{words}, ")));
    }
    Some(changes)
}
