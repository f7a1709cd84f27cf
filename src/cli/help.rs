//! `--help`: the commands grouped by task, each with an example.

use clap::builder::StyledStr;
use clap::{Command, CommandFactory};

use super::Cli;

/// Each group's heading, and its commands' examples. An example starts with its command's name.
pub const GROUPS: [(&str, &[&str]); 7] = [
    ("Set up", &["init --host claude-code", "import --dry-run", "doctor --probe"]),
    ("Install", &["add anthropics/skills pdf docx", "remove pdf", "sync --locked", "lock --check"]),
    (
        "Stay current",
        &["outdated --fail-on any", "update --safe", "diff --upstream pdf", "patch pdf"],
    ),
    ("Look", &["list", "tree --invert", "info pdf", "search scraping", "audit"]),
    (
        "Use",
        &[
            "check",
            "prompt --index",
            "match \"review this diff\"",
            "serve",
            "run pdf -- form.pdf",
            "exec -- codex",
        ],
    ),
    ("Write skills", &["new release-notes", "validate skills/release-notes", "pack release-notes"]),
    ("Housekeeping", &["cache prune", "completions zsh"]),
];

pub fn command() -> Command {
    let mut command = Cli::command();
    let styles = command.get_styles().clone();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut listing = String::new();
    for (heading, examples) in GROUPS {
        listing += &format!("{header}{heading}:{header:#}\n");
        for example in examples {
            let name = example.split(' ').next().unwrap_or(example);
            let Some(about) = command.find_subcommand(name).and_then(Command::get_about) else {
                continue;
            };
            listing += &format!("  {literal}{name:<12}{literal:#} {about}\n");
            command = command.mut_subcommand(name, |it| {
                it.after_help(format!("{header}Example:{header:#}\n  skillpm {example}"))
            });
        }
        listing.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{header}Options:{header:#}\n{{options}}\n\n\
         `skillpm COMMAND --help` has each command's options and an example."
    );
    command.help_template(StyledStr::from(template))
}
