//! A small agent host that embeds the registry.
//!
//! `cargo run --example host -- FOLDER [SKILL]` prints the system prompt for the skills in FOLDER,
//! and then what the model would be sent if it asked for SKILL.
#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::error::Error;

use skillpm::{Registry, Skill};

const OWN_SKILL: &str = "\
---
description: Files a bug report. Use when the user finds a fault.
mcps: [tracker]
---
Search for a duplicate before you file.
";

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let folder = args.next().unwrap_or_else(|| "skills".to_owned());
    let wanted = args.next().unwrap_or_else(|| "report-bug".to_owned());

    // The host's own skill is added last, so it replaces any of that name in the folder.
    let mut registry = Registry::new();
    registry.load(folder)?;
    registry.add(Skill::parse("report-bug", OWN_SKILL)?);
    for error in registry.errors() {
        eprintln!("warning: {error}");
    }

    // A real host would connect to the servers here, so that their tools cost no context until then.
    registry.on_invoke(|skill| {
        let servers = Vec::from_iter(skill.mcps());
        (!servers.is_empty()).then(|| format!("You can now use: {}.", servers.join(", ")))
    });

    println!("{}", registry.index());
    println!("{}", registry.invoke(&wanted)?);
    Ok(())
}
