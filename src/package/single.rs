//! The part that one Markdown file is, and the rules among a plugin's files.

use serde_json::Value;

use super::part::{Part, Prompt, Rule, Written};
use crate::model::{Kind, Result, SkillName, markdown_stem};
use crate::plugin::{CLAUDE_CODE, COPILOT};
use crate::skill::{
    CLAUDE_NEST, Document, Files, Single, for_other_hosts, normalized, set_field, tool_names,
};

/// `address` ends with the file's name in its source.
pub(super) fn part(kind: Kind, name: &SkillName, address: &str, single: Single) -> Part {
    if kind == Kind::Rule {
        return Part::Rule(Rule::of(name.clone(), single, None));
    }
    let Single { document, text, .. } = single;
    let host = dialect(kind, address, &document);
    let nest = document.fields.get(CLAUDE_NEST).and_then(Value::as_object);
    let for_claude = nest.cloned().into_iter().flatten().collect();
    // Hosts know an agent by this field, and one that reads two folders lists it once.
    let named = set_field(text.as_bytes(), "name", name.as_str()).filter(|_| kind == Kind::Agent);
    let text = named.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(text);
    let written = Some(Written { host, text, for_claude });
    let prompt = Prompt { written, ..Prompt::of(name, &document) };
    if kind == Kind::Agent { Part::Agent(prompt) } else { Part::Command(prompt) }
}

fn dialect(kind: Kind, address: &str, document: &Document) -> Option<&'static str> {
    let field = |key| document.fields.get(key).unwrap_or(&Value::Null);
    let has = |key: &&str| document.fields.contains_key(*key);
    let lacks_description = kind == Kind::Agent && field("description").is_null();
    if lacks_description
        || for_other_hosts(document).next().is_some()
        || [CLAUDE_NEST, "targets", "readonly"].iter().any(has)
    {
        return None;
    }
    if [".agent.md", ".chatmode.md", ".prompt.md"].iter().any(|end| address.ends_with(end)) {
        return Some(COPILOT).filter(|_| document.yaml_error.is_none());
    }
    let has_mode = matches!(field("mode").as_str(), Some("subagent" | "primary" | "all"));
    if has_mode || field("permission").is_object() || field("tools").is_object() {
        return Some("opencode");
    }
    let is_foreign =
        |tool: &String| tool.starts_with(char::is_lowercase) && !tool.starts_with("mcp__");
    let has_foreign_model = field("model").as_str().is_some_and(|model| {
        !["sonnet", "opus", "haiku", "inherit", "claude-"]
            .iter()
            .any(|start| model.starts_with(start))
    });
    let is_claudes = !has_foreign_model && !tool_names(field("tools")).iter().any(is_foreign);
    is_claudes.then_some(CLAUDE_CODE)
}

impl Rule {
    fn of(name: SkillName, single: Single, path: Option<String>) -> Self {
        let Single { document, applies, .. } = single;
        Self {
            name,
            description: document.frontmatter.description,
            body: document.body,
            applies,
            path,
        }
    }

    /// The rule or the context file at `path` in a plugin. `None` if it is no rule that can be read.
    pub(super) fn in_plugin(plugin: &SkillName, files: &Files, path: &str) -> Option<Self> {
        let bytes = files.get(path)?.content.read().ok()?;
        let stem = SkillName::slug(markdown_stem(path)?)?;
        let folders = path.split('/').rev().skip(1).take_while(|folder| *folder != "rules");
        let inner: String =
            folders.flat_map(SkillName::slug).map(|folder| format!("-{folder}")).collect();
        // No key that `add` gives has two dashes in a row, so this takes no other rule's name.
        let name = format!("{plugin:.24}--{stem}{inner}");
        let name = format!("{name:.64}").parse().ok()?;
        let mut rule = Self::of(
            name,
            Single::read(Kind::Rule, path, &bytes, &[]).ok()?,
            Some(path.to_owned()),
        );
        let line = |line: &str| imported(files, path, line).unwrap_or_else(|| line.to_owned());
        rule.body = rule.body.split_inclusive('\n').map(line).collect();
        Some(rule)
    }
}

/// The text that a line like `@./style.md` in the file at `path` stands for.
fn imported(files: &Files, path: &str, line: &str) -> Option<String> {
    let link = line.trim_end().strip_prefix('@')?;
    let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let file = files.get(&normalized(&format!("{folder}/{link}")))?;
    let document: Result<_> = file.content.read().and_then(|bytes| Document::parse(&bytes));
    Some(document.ok()?.body + "\n")
}
