//! `--help`: the commands grouped by task, each with an example.

use std::io::{self, Write};

use clap::builder::StyledStr;
use clap::{ColorChoice, Command, CommandFactory, FromArgMatches};
use console::Term;
use itertools::Itertools;

use super::Cli;
use crate::cli::line::Line;
use crate::cli::ui::{self, Failure};
use crate::model::Notice;

/// Each group's heading, and its commands' examples. An example starts with its command's name.
pub const GROUPS: [(&str, &[&str]); 7] = [
    ("Set up", &["init --host claude-code", "import --dry-run", "doctor --probe", "hook install"]),
    (
        "Install",
        &[
            "add anthropics/skills pdf docx",
            "remove pdf",
            "sync --locked",
            "lock --check",
            "enable --group docs",
            "disable pdf",
        ],
    ),
    (
        "Stay current",
        &["outdated --fail-on any", "update --safe", "diff --upstream pdf", "patch pdf"],
    ),
    (
        "Look",
        &[
            "list",
            "tree --invert",
            "info pdf",
            "search scraping",
            "audit",
            "review --base origin/main",
            "sbom",
        ],
    ),
    (
        "Use",
        &[
            "check",
            "prompt --index",
            "match \"review this diff\"",
            "serve",
            "run release-notes -- v1.2",
            "exec -- codex",
        ],
    ),
    (
        "Write skills",
        &["new release-notes --runtime python", "validate release-notes", "pack release-notes"],
    ),
    ("Housekeeping", &["cache prune", "completions zsh"]),
];

pub fn command() -> Command {
    let mut command = Cli::command();
    let styles = command.get_styles().clone();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let width = Term::stdout().size_checked().map_or(80, |(_, width)| usize::from(width)).min(80);
    let mut listing = String::new();
    for (heading, examples) in GROUPS {
        listing += &format!("{header}{heading}:{header:#}\n");
        for example in examples {
            let name = example.split(' ').next().unwrap_or(example);
            let Some(about) = command.find_subcommand(name).and_then(Command::get_about) else {
                continue;
            };
            let rows = Line::from(about.to_string()).wrapped(width.saturating_sub(15).max(20), 0);
            let about = rows.iter().map(|row| row.render(false)).join(&format!("\n{:15}", ""));
            listing += &format!("  {literal}{name:<12}{literal:#} {about}\n");
            command = command.mut_subcommand(name, |it| {
                it.after_help(format!("{header}Example:{header:#}\n  skillpm {example}"))
            });
        }
        listing.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{header}Options:{header:#}\n{{options}}\n\n\
         `skillpm COMMAND --help` says more."
    );
    command.help_template(StyledStr::from(template))
}

/// Prints the help or the usage error that this process's arguments come to, and exits.
pub fn explain() -> Cli {
    // The arguments did not parse, so these two are looked for by hand.
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let words = Vec::from_iter(words.take_while(|word| word != "--"));
    let after_flag = words.windows(2).find(|pair| pair[0] == "--color").map(|pair| &*pair[1]);
    let colour = after_flag.or(words.iter().find_map(|word| word.strip_prefix("--color=")));
    let colour = colour.and_then(|word| word.parse().ok()).unwrap_or(ColorChoice::Auto);
    let matches = command().color(colour).try_get_matches();
    matches.and_then(|matches| Cli::from_arg_matches(&matches)).unwrap_or_else(|error| {
        if error.use_stderr() && words.iter().any(|word| word == "--json") {
            let text = error.render().to_string();
            let message = text.lines().take_while(|line| !line.is_empty()).map(str::trim).join(" ");
            let notice = Notice::new(message.trim_start_matches("error: "));
            drop(io::stdout().write_all(ui::to_json(&Failure::of(&notice)).as_bytes()));
        }
        error.exit()
    })
}
