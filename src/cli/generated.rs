//! The files that are generated from the code. Run the tests with `SKILLPM_BLESS=1` to rewrite them.

use std::path::Path;

use schemars::{JsonSchema, generate::SchemaSettings};

use super::commands::help;
use super::ui;
use crate::sys::fs::{self, Mode};
use crate::sys::{env, text};
use crate::{lock, manifest, ops};

fn check(path: &str, content: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if env::var("SKILLPM_BLESS").is_some() {
        fs::write_atomic(&file, content.as_bytes(), Mode::Plain).unwrap();
    }
    let found = text::read(&file).unwrap().unwrap_or_default().content;
    assert!(
        text::with_lf(&found) == content,
        "{path} is stale: run `SKILLPM_BLESS=1 cargo test --lib`"
    );
}

fn check_schema<T: JsonSchema>(name: &str, settings: SchemaSettings) {
    let schema = settings.into_generator().into_root_schema_for::<T>();
    check(
        &format!("schemas/{name}.json"),
        &(serde_json::to_string_pretty(&schema).unwrap() + "\n"),
    );
}

fn input<T: JsonSchema>(name: &str) {
    check_schema::<T>(name, SchemaSettings::draft2020_12().for_deserialize());
}

fn output<T: JsonSchema>(name: &str) {
    check_schema::<T>(&format!("output/{name}"), SchemaSettings::draft2020_12().for_serialize());
}

#[test]
fn the_schemas_are_current() {
    input::<manifest::RawManifest>("manifest");
    input::<manifest::RawPersonal>("personal");
    input::<lock::RawLock>("lock");
    input::<crate::skill::fields::Fields>("frontmatter");
    output::<ui::Failure>("error");
    output::<ops::change::report::ChangeReport>("change");
    output::<ops::install::init::InitReport>("init");
    output::<ops::install::hook::HookReport>("hook");
    output::<ops::inspect::outdated::OutdatedReport>("outdated");
    output::<ops::inspect::doctor::DoctorReport>("doctor");
    output::<ops::install::import::ImportReport>("import");
    output::<ops::install::patch::PatchReport>("patch");
    output::<ops::inspect::diff::DiffReport>("diff");
    output::<ops::inspect::graph::TreeReport>("tree");
    output::<ops::inspect::info::InfoReport>("info");
    output::<ops::inspect::audit::AuditReport>("audit");
    output::<ops::inspect::review::ReviewReport>("review");
    output::<ops::inspect::list::ListReport>("list");
    output::<ops::inspect::search::SearchReport>("search");
    output::<ops::squad::CheckReport>("check");
    output::<ops::agent::prompt::PromptReport>("prompt");
    output::<crate::agent::matching::Matches>("match");
    output::<ops::author::new::NewReport>("new");
    output::<ops::author::validate::ValidateReport>("validate");
    output::<ops::author::pack::PackReport>("pack");
    output::<super::commands::CacheReport>("cache");
}

#[test]
fn every_example_in_the_help_parses_and_every_command_has_one() {
    let examples = Vec::from_iter(help::GROUPS.iter().flat_map(|(_, examples)| *examples));
    for command in help::command().get_subcommands().filter(|command| !command.is_hide_set()) {
        let example =
            examples.iter().find(|example| example.split(' ').next() == Some(command.get_name()));
        let words = shlex::split(&format!("skillpm {}", example.unwrap())).unwrap();
        help::command().try_get_matches_from(words).unwrap();
    }
}

const REFERENCE_HEAD: &str = "\
# Commands

This page is generated from the code.

| Exit | Means |
|---|---|
| 0 | Done |
| 1 | The answer is no: behind, a stale lock under `--locked`, drift, an edit in the way, a failed check |
| 2 | It could not be done: usage, an unreadable file, the network, no such skill or version, a wrong hash |

Results go to stdout; progress, warnings and errors go to stderr. `--json` prints one object, with a
row for each skill under `skills`, or `error` on a failure. [`schemas/output`](../schemas/output)
describes each. Questions are asked only on a terminal; elsewhere the safe answer is taken.

| Variable | Does |
|---|---|
| `SKILLPM_CACHE_DIR` | Moves the cache |
| `SKILLPM_FETCH` | Set to `git`, it leaves every request for a repository to your own git |
| `SKILLPM_POLICY` | Names a [policy file](baselines.md#a-policy-that-no-project-can-edit), as `--policy` does |
| `SKILLPM_PRIVATE_URLS` | Lists [downloads with their tokens or passwords](sources.md#private-downloads), with spaces between |
| `SKILLPM_STALL_TIMEOUT` | How many seconds a transfer may be silent; 60 by default |
| `NO_COLOR` | Turns colour off |
| `PAGER` | Shows a long diff; `less` by default, and none if it is empty |

On a terminal, lines are wrapped to the window, and `list` and `search` cut each description to one
line. `skillpm completions SHELL` prints a script for your shell to load, as with
`source <(skillpm completions bash)` in `.bashrc`. `skillpm man DIR` writes the man pages.

## Options for every command
";

fn options_table(command: &clap::Command) -> String {
    let row = |arg: &clap::Arg| {
        let value = arg.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
        let value = value.unwrap_or(arg.get_id().as_str().to_uppercase());
        let longs = arg
            .get_long_and_visible_aliases()
            .into_iter()
            .flatten()
            .map(|long| format!("--{long}"));
        let names = Vec::from_iter(
            arg.get_short().map(|short| format!("-{short}")).into_iter().chain(longs),
        );
        let value = Some(value).filter(|_| arg.get_action().takes_values());
        let spelled = Vec::from_iter(
            Some(names.join(", ")).filter(|it| !it.is_empty()).into_iter().chain(value),
        );
        let choices = Vec::from_iter(
            arg.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())),
        );
        let choices = match arg.get_action().takes_values() && !choices.is_empty() {
            true => format!(": {}", choices.join(", ")),
            false => String::new(),
        };
        let default = arg
            .get_default_values()
            .first()
            .map_or(String::new(), |it| format!(" (default `{}`)", it.display()));
        format!("| `{}` | {}{choices}{default} |\n", spelled.join(" "), arg.get_help().unwrap())
    };
    let action =
        |it: &clap::Command| format!("| `{}` | {} |\n", it.get_name(), it.get_about().unwrap());
    let actions = command.get_subcommands().filter(|_| command.get_name() != "skillpm").map(action);
    let rows = String::from_iter(
        command.get_arguments().filter(|arg| !arg.is_hide_set()).map(row).chain(actions),
    );
    if rows.is_empty() { rows } else { format!("\n| | |\n|---|---|\n{rows}") }
}

#[test]
fn the_command_reference_is_current() {
    let root = help::command();
    let mut page = format!("{REFERENCE_HEAD}{}", options_table(&root));
    for (heading, examples) in help::GROUPS {
        page += &format!("\n## {heading}\n");
        for example in examples {
            let Some(command) = root.find_subcommand(example.split(' ').next().unwrap()) else {
                continue;
            };
            let aliases = String::from_iter(
                command.get_visible_aliases().map(|alias| format!(" Also `{alias}`.")),
            );
            let (name, about) = (command.get_name(), command.get_about().unwrap());
            page +=
                &format!("\n### `{name}`\n\n{about}.{aliases} For example, `skillpm {example}`.\n");
            page += &options_table(command);
        }
    }
    check("docs/commands.md", &page);
}
