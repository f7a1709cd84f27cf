//! What a skill's files say that it can do.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;
use serde_json::Value;

use super::{Document, File, Files};
use crate::model::{Capabilities, RelPath};

const SCRIPT_EXTENSIONS: &str = "\
    applescript awk bash bat cjs cmd command cs csx cts exe fish go groovy ipynb jar java jl js \
    jsx ksh kt kts lua mjs mts php pl ps1 psm1 py pyc pyw r rb rs sh swift tcl ts tsx vbs zsh";

/// `is_executable` comes from the caller because a mode on disk must never reach the lock.
pub fn capabilities(
    files: &Files,
    document: &Document,
    is_executable: impl Fn(&File) -> bool,
) -> Capabilities {
    let frontmatter = &document.frontmatter;
    let script = frontmatter.script.as_ref();
    let is_script = |file: &&File| {
        is_executable(file)
            || file.has_shebang
            || is_script_by_name(&file.path)
            || script.is_some_and(|script| script.path == file.path)
    };
    let run = script.into_iter().flat_map(|script| {
        [format!("{} {}", script.runtime, script.path)].into_iter().chain(script.invoke.clone())
    });
    Capabilities {
        mcp: frontmatter.server.clone().into_iter().collect(),
        uses_mcp: frontmatter.uses_mcp.clone(),
        env: frontmatter.env.clone(),
        run: run.collect(),
        packages: script.into_iter().flat_map(|script| script.dependencies.clone()).collect(),
        allowed_tools: frontmatter.allowed_tools.iter().cloned().collect(),
        hooks: hooks(document.fields.get("hooks")),
        commands: inline_commands(&document.body),
        scripts: files.iter().filter(is_script).map(|f| (f.path.clone(), f.text_digest)).collect(),
        ..Capabilities::default()
    }
}

pub fn is_script_by_name(path: &RelPath) -> bool {
    let extension = path.file_name().rsplit_once('.').map(|(_, end)| end.to_lowercase());
    path.as_str().split('/').rev().skip(1).any(|folder| folder == "scripts")
        || SCRIPT_EXTENSIONS.split(' ').any(|known| Some(known) == extension.as_deref())
}

fn hooks(field: Option<&Value>) -> BTreeMap<String, String> {
    match field {
        None | Some(Value::Null) => BTreeMap::new(),
        Some(Value::Object(events)) => {
            events.iter().map(|(event, hook)| (event.clone(), hook.to_string())).collect()
        }
        Some(other) => [("*".to_owned(), other.to_string())].into(),
    }
}

/// The `` !`command` `` spans and the `` ```! `` blocks of a body.
fn inline_commands(body: &str) -> BTreeSet<String> {
    let spans = memmem::find_iter(body.as_bytes(), "!`")
        // After other text, as in `#REF!`, the mark only ends a piece of code.
        .filter(|at| *at == 0 || body[..*at].ends_with(char::is_whitespace))
        .filter_map(|at| body[at + 2..].split_once('`'));
    let blocks = memmem::find_iter(body.as_bytes(), "```!")
        .filter_map(|at| body[at + 4..].split_once("```"));
    let commands = spans.chain(blocks).map(|(command, _)| command.trim());
    commands.filter(|command| !command.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_told_from_exclamations() {
        let body = "Diff: !`git diff`\n`#REF!` and `x`\n!`date`\n```!\nls\npwd\n```\n";
        assert_eq!(Vec::from_iter(inline_commands(body)), ["date", "git diff", "ls\npwd"]);
    }
}
