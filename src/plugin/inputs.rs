//! The files that are no scripts, yet decide what a command does.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use serde_json::Value;

use crate::model::{Capabilities, Digest, RelPath, Result, is_guard, secrets};
use crate::skill::{File, Files, is_binary, is_litter};

/// Files that a program reads unasked to learn what to run or install.
const STARTERS: &str = "\
    .envrc .npmrc .yarnrc.yml binding.gyp bun.lock bunfig.toml cargo.lock cargo.toml compose.yaml \
    compose.yml deno.json deno.jsonc deno.lock docker-compose.yaml docker-compose.yml dockerfile \
    environment.yml gemfile gemfile.lock gnumakefile go.mod go.sum justfile makefile \
    npm-shrinkwrap.json package-lock.json package.json pipfile pipfile.lock pnpm-lock.yaml \
    poetry.lock pom.xml pyproject.toml rakefile setup.cfg taskfile.yaml \
    taskfile.yml uv.lock uv.toml yarn.lock";

/// Code that only another program can load.
const LOADED_CODE: &str = "class dll dylib gradle mk node pth pyd so wasm whl";

/// A host that works inside the folder reads its settings there.
const HOST_FOLDERS: [&str; 6] = [".agents", ".claude", ".codex", ".cursor", ".gemini", ".opencode"];

/// What a release changes in a `package.json` whatever else it does.
const LABELS: [&str; 3] = ["version", "description", "keywords"];

const GUARD_USES: &str = "a guard uses";

/// Takes from `listed` what [`add`] would find.
pub(super) fn copy(can: &mut Capabilities, listed: &Capabilities) {
    can.inputs.clone_from(&listed.inputs);
    can.limits.extend(listed.limits.iter().filter(|limit| limit.starts_with(GUARD_USES)).cloned());
}

/// Fills in `inputs`, and notes as limits the files that guards run.
pub(super) fn add(
    can: &mut Capabilities,
    files: &Files,
    is_executable: &dyn Fn(&File) -> bool,
) -> Result<()> {
    let commands = can.command_texts();
    let runs_anything = !commands.is_empty() || !can.scripts.is_empty();
    let is_input = |file: &&File| {
        let name = file.path.file_name().to_lowercase();
        let extension = name.rsplit_once('.').map_or("", |(_, end)| end);
        let is_in_host_folder =
            file.path.as_str().split('/').any(|part| HOST_FOLDERS.contains(&part));
        LOADED_CODE.split(' ').any(|known| known == extension)
            || runs_anything
                && (STARTERS.split(' ').any(|known| known == name)
                    || name.starts_with("requirements") && extension == "txt")
            || is_in_host_folder && ["json", "jsonc", "toml"].contains(&extension)
    };
    let mut inputs: Vec<_> = files.iter().filter(is_input).collect();
    let included = inputs.iter().map(|file| including_lines(file)).collect::<Result<Vec<_>>>()?;
    inputs.extend(reached(files, included.concat(), &can.scripts)?);
    inputs.extend(reached(files, commands, &can.scripts)?);
    inputs.extend(loaded_by_scripts(files, &can.scripts)?);
    if can.holds_secret() {
        // Stars look the same whatever they stand for, so the file itself must show a change.
        for file in files.iter() {
            if !secrets::find(&file.content.read()?).is_empty() {
                inputs.push(file);
            }
        }
    }
    for file in inputs {
        if !can.scripts.contains_key(&file.path) && !is_litter(file.path.as_str()) {
            can.inputs.insert(file.path.clone(), digest(file)?);
        }
    }

    let all = [&*can].into_iter().chain(can.inner.values());
    let guards = all.flat_map(|can| &can.hooks).filter(|(event, _)| is_guard(event));
    let guards = guards.map(|(_, hooks)| hooks.clone()).collect();
    for file in reached(files, guards, &can.scripts)? {
        let how = if is_executable(file) { "the program " } else { "" };
        can.limits.insert(format!("{GUARD_USES} {how}{}", file.path));
    }
    Ok(())
}

/// The files that `commands` name, and those that these name in turn. A script that names a
/// Markdown file shows it to the model, as a skill's own prose is shown.
fn reached<'a>(
    files: &'a Files,
    commands: Vec<String>,
    scripts: &BTreeMap<RelPath, Digest>,
) -> Result<Vec<&'a File>> {
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let is_candidate =
        |file: &&File| !is_litter(file.path.as_str()) && !file.path.as_str().contains("-plugin/");
    let mut rest: Vec<_> = files.iter().filter(is_candidate).collect();
    let mut found = Vec::new();
    let mut texts = commands;
    let mut is_first_round = true;
    while !texts.is_empty() {
        let text = texts.join("\n");
        let words = words_of(&text);
        let is_named = |file: &mut &File| {
            if file.path.as_str().to_lowercase().ends_with(".md") {
                return is_first_round && text.contains(file.path.as_str());
            }
            is_named_in(file, &text, &words)
        };
        let named: Vec<_> = rest.extract_if(.., is_named).collect();
        texts.clear();
        for file in &named {
            let bytes = file.content.read()?;
            if (is_first_round || scripts.contains_key(&file.path)) && !is_binary(&bytes) {
                texts.push(String::from_utf8_lossy(&bytes).into_owned());
            }
        }
        found.extend(named);
        is_first_round = false;
    }
    Ok(found)
}

/// The lines in which a makefile, a justfile or a list of requirements takes in another file.
fn including_lines(file: &File) -> Result<Vec<String>> {
    const WORDS: [&str; 7] =
        ["include ", "-include ", "sinclude ", "import ", "mod ", "-r ", "-c "];
    let bytes = file.content.read()?;
    let lines = bytes.lines().filter(|line| {
        WORDS.iter().any(|word| line.trim_ascii_start().starts_with(word.as_bytes()))
    });
    Ok(lines.map(|line| line.to_str_lossy().into_owned()).collect())
}

/// The files that a script takes in as code, wherever it is started from.
fn loaded_by_scripts<'a>(
    files: &'a Files,
    scripts: &BTreeMap<RelPath, Digest>,
) -> Result<Vec<&'a File>> {
    let is_other = |file: &&File| {
        !scripts.contains_key(&file.path)
            && !is_litter(file.path.as_str())
            && !file.path.as_str().ends_with(".md")
    };
    let mut others: Vec<_> = files.iter().filter(is_other).collect();
    let mut lines = String::new();
    for script in files.iter().filter(|file| {
        !others.is_empty() && scripts.contains_key(&file.path) && !is_litter(file.path.as_str())
    }) {
        lines += &loading_lines(script)?;
    }
    let words = words_of(&lines);
    others.retain(|file| is_named_in(file, &lines, &words));
    Ok(others)
}

/// The lines of a script in which it runs another file, or imports one that is no script.
fn loading_lines(script: &File) -> Result<String> {
    const CALLS: [&str; 5] = ["require(", "exec(", "run_path(", "from \".", "from '."];
    const COMMANDS: [&str; 6] = [".", "source", "sh", "bash", "eval", "for"];
    let bytes = script.content.read()?;
    let starts = CALLS.iter().flat_map(|call| bytes.find_iter(call));
    let mut lines: Vec<_> = starts.filter_map(|at| bytes[at..].lines().next()).collect();
    let extension = script.path.file_name().rsplit_once('.').map(|(_, end)| end);
    if extension.is_none_or(|end| end.ends_with("sh")) {
        let loads = |command: &[u8]| {
            let first = command
                .split(u8::is_ascii_whitespace)
                .find(|word| ![&b""[..], b"do", b"then"].contains(word));
            COMMANDS.iter().any(|known| first == Some(known.as_bytes()))
        };
        let ends_command = |byte: &u8| matches!(byte, b';' | b'&' | b'|' | b'(');
        lines.extend(bytes.lines().filter(|line| line.split(ends_command).any(loads)));
    }
    Ok(String::from_utf8_lossy(&bstr::join("\n", lines)).into_owned() + "\n")
}

fn words_of(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).collect()
}

/// Whether a text has a file's name, the name that JavaScript imports it by, or a glob over its folder.
fn is_named_in(file: &File, text: &str, words: &BTreeSet<&str>) -> bool {
    let name = file.path.file_name();
    let stem = name.strip_suffix(".json").filter(|stem| words.contains(stem));
    let folder = file.path.as_str().rsplit('/').nth(1).filter(|folder| words.contains(folder));
    words_of(name).is_subset(words) && text.contains(name)
        || stem.is_some_and(|stem| {
            ['"', '\''].iter().any(|quote| text.contains(&format!("/{stem}{quote}")))
        })
        || folder.is_some_and(|folder| {
            ["/*", "\"/*"].iter().any(|glob| text.contains(&format!("{folder}{glob}")))
        })
}

fn digest(file: &File) -> Result<Digest> {
    if file.path.file_name() == "package.json"
        && let Ok(Value::Object(mut fields)) = serde_json::from_slice(&file.content.read()?)
    {
        fields.retain(|key, _| !LABELS.contains(&key.as_str()));
        return Ok(Digest::of(Value::Object(fields).to_string()));
    }
    Ok(file.text_digest)
}
