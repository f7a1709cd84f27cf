//! The files that are generated from the code. Run the tests with `SKILLPM_BLESS=1` to rewrite them.

use std::path::Path;

use schemars::{JsonSchema, generate::SchemaSettings};

use super::{help, ui};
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
    input::<lock::RawLock>("lock");
    output::<ui::Failure>("error");
    output::<ops::report::ChangeReport>("change");
    output::<ops::init::InitReport>("init");
    output::<ops::outdated::OutdatedReport>("outdated");
    output::<ops::doctor::DoctorReport>("doctor");
    output::<ops::import::ImportReport>("import");
    output::<ops::patch::PatchReport>("patch");
    output::<ops::diff::DiffReport>("diff");
    output::<ops::graph::TreeReport>("tree");
    output::<ops::graph::InfoReport>("info");
    output::<ops::audit::AuditReport>("audit");
    output::<ops::list::ListReport>("list");
    output::<ops::search::SearchReport>("search");
    output::<ops::check::CheckReport>("check");
    output::<ops::prompt::PromptReport>("prompt");
    output::<crate::runtime::matching::Matches>("match");
    output::<ops::author::NewReport>("new");
    output::<ops::author::ValidateReport>("validate");
    output::<ops::author::PackReport>("pack");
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
