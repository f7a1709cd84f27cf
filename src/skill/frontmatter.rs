//! The fields of a SKILL.md that skillpm understands. One in an unknown shape is ignored.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::yaml::{text, texts};
use crate::model::{
    Ecosystem, Entry, Error, PackageRequest, RelPath, Result, Server, ServerName, ServerTable,
    SkillName, Template, VarName,
};

/// How a skill does its work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum SkillType {
    /// Through an MCP server.
    Mcp,
    /// Through a script of its own.
    Script,
    /// Through both.
    Hybrid,
    /// Through its instructions alone.
    #[default]
    Prompt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Runtime {
    Node,
    Python,
    Bash,
}

impl Runtime {
    pub fn ecosystem(self) -> Option<Ecosystem> {
        match self {
            Self::Node => Some(Ecosystem::Npm),
            Self::Python => Some(Ecosystem::Pypi),
            Self::Bash => None,
        }
    }
}

/// The `script` block.
#[derive(Clone, Debug)]
pub struct Script {
    pub path: RelPath,
    pub runtime: Runtime,
    pub dependencies: Vec<PackageRequest>,
    pub invoke: Option<String>,
}

/// Something in the frontmatter that cannot work.
#[derive(Clone, Debug)]
pub struct Fault {
    /// `mcp`, `script` or `requires`.
    pub field: &'static str,
    /// The end of a sentence: "an `mcp` block that cannot work (…)".
    pub what: String,
}

#[derive(Clone, Debug, Default)]
pub struct Frontmatter {
    pub name: Option<String>,
    pub description: Option<String>,
    pub version: Option<String>,
    pub kind: SkillType,
    pub compatibility: Option<String>,
    pub allowed_tools: Vec<String>,
    /// The server that it defines.
    pub server: Option<(ServerName, Server)>,
    /// The servers that it needs and does not define.
    pub uses_mcp: BTreeSet<ServerName>,
    pub script: Option<Script>,
    pub env: BTreeSet<VarName>,
    pub categories: Vec<String>,
    /// Its author means it for the source's own maintainers.
    pub is_internal: bool,
    /// The skills that it needs, by the name it calls them.
    pub requires: BTreeMap<String, Entry>,
    /// The programs that it needs.
    pub bins: Vec<String>,
    /// What was left out.
    pub faults: Vec<Fault>,
}

impl Frontmatter {
    pub fn read(fields: &Map<String, Value>) -> Self {
        let field = |key: &str| fields.get(key).unwrap_or(&Value::Null);
        let first = |values: &[&Value]| values.iter().copied().find_map(text);
        let metadata = field("metadata");
        let mut read = Self {
            name: text(field("name")),
            description: first(&[field("description"), field("when_to_use"), field("whenToUse")]),
            version: first(&[field("version"), &metadata["version"]]),
            compatibility: text(field("compatibility")),
            allowed_tools: [field("allowed-tools"), field("allowedTools")].map(tool_names).concat(),
            uses_mcp: parsed(field("mcps")).chain(parsed(field("mcp"))).collect(),
            env: parsed(field("env")).collect(),
            categories: texts(field("categories")),
            is_internal: text(&metadata["internal"]).as_deref() == Some("true"),
            ..Self::default()
        };
        read.read_requires(&metadata["requires"]);
        read.read_requires(field("requires"));
        if field("mcp").is_object()
            && let Err(error) = read.read_mcp(field("mcp"))
        {
            read.fault("mcp", "an `mcp` block", &error);
        }
        if field("script").is_object() {
            match read_script(field("script")) {
                Ok(script) => read.script = Some(script),
                Err(error) => read.fault("script", "a `script` block", &error),
            }
        }
        let has_mcp = read.server.is_some() || field("mcp").is_object();
        read.kind = match (field("type").as_str(), has_mcp, read.script.is_some()) {
            (Some("mcp"), ..) => SkillType::Mcp,
            (Some("script"), ..) => SkillType::Script,
            (Some("prompt"), ..) => SkillType::Prompt,
            (Some("hybrid"), ..) | (_, true, true) => SkillType::Hybrid,
            (_, true, false) => SkillType::Mcp,
            (_, false, true) => SkillType::Script,
            (_, false, false) => SkillType::Prompt,
        };
        read
    }

    fn fault(&mut self, field: &'static str, what: &str, error: &Error) {
        let what = format!("{what} that cannot work ({})", error.notice().message);
        self.faults.push(Fault { field, what });
    }

    fn read_mcp(&mut self, block: &Value) -> Result<()> {
        let name = text(&block["server_name"]).ok_or_else(|| Error::new("no `server_name`"))?;
        let name: ServerName = name.parse()?;
        if ["command", "url", "transport"].iter().all(|key| block[key].is_null()) {
            self.uses_mcp.insert(name);
            return Ok(());
        }
        let template = |value: &Value| match value {
            Value::String(text) => Ok(Template(text.clone())),
            other => text(other).map(Template).ok_or_else(|| Error::new("a value is not text")),
        };
        let args: Vec<_> = match &block["args"] {
            Value::Array(args) => args.iter().map(template).collect::<Result<_>>()?,
            Value::Null => Vec::new(),
            _ => return Err(Error::new("`args` is not a list")),
        };
        let headers = block["headers"].as_object().into_iter().flatten();
        let table = ServerTable {
            command: text(&block["command"]),
            // In a skill, `${PROJECT_DIR}` is a variable like any other.
            env: args.iter().flat_map(Template::variables).chain(self.env.clone()).collect(),
            args,
            url: text(&block["url"]).map(Template),
            headers: headers.map(|(k, v)| Ok((k.clone(), template(v)?))).collect::<Result<_>>()?,
            ..ServerTable::default()
        };
        let server = Server::try_from(table)?;
        self.env.extend(server.variables());
        self.uses_mcp.remove(&name);
        self.server = Some((name, server));
        Ok(())
    }

    fn read_requires(&mut self, value: &Value) {
        let Value::Object(map) = value else {
            for item in requirement_list(value) {
                // A leading `@` is a package's scope.
                match item.rsplit_once('@') {
                    Some(("", _)) | None => self.require(item.trim(), "*".into()),
                    Some((name, range)) => self.require(name.trim(), range.into()),
                }
            }
            return;
        };
        for (key, value) in map {
            match key.as_str() {
                "skills" => self.read_requires(value),
                "mcp" => self.uses_mcp.extend(parsed(value)),
                "env" => self.env.extend(parsed(value)),
                "bins" => self.bins.extend(texts(value)),
                _ if value.is_null() => self.require(key, "*".into()),
                _ if value.is_string() || value.is_object() => self.require(key, value.clone()),
                _ => {}
            }
        }
    }

    fn require(&mut self, name: &str, entry: Value) {
        // Prose such as "Python 3.10 or later" is not a skill's name.
        if name.contains(' ') || SkillName::for_reference(name).is_none() {
            return;
        }
        match read_entry(entry) {
            Ok(entry) => drop(self.requires.insert(name.to_owned(), entry)),
            Err(error) => self.fault("requires", &format!("a requirement `{name}`"), &error),
        }
    }
}

fn read_entry(value: Value) -> Result<Entry> {
    let entry: Entry = serde_json::from_value(value).map_err(|why| Error::new(why.to_string()))?;
    let table = entry.to_table();
    let says_who = table.groups.is_some() || table.hosts.is_some() || table.within.is_some();
    if says_who || table.on_demand.is_some() || table.vendor.is_some() {
        let keys = "`groups`, `hosts`, `within`, `vendor` and `on-demand`";
        return Err(Error::new(format!("{keys} are for a project to say")));
    }
    // A sibling's range is in skillpm's syntax, while a package's is in its registry's.
    if table.location()?.is_none()
        && let Some(range) = entry.range()
    {
        range.requirement()?;
    }
    Ok(entry)
}

fn parsed<T: std::str::FromStr>(value: &Value) -> impl Iterator<Item = T> {
    texts(value).into_iter().filter_map(|item| item.parse().ok())
}

/// Like [`texts`], but the comma in `a@>=1, <2` belongs to the range.
fn requirement_list(value: &Value) -> Vec<String> {
    let mut items = Vec::<String>::new();
    for item in texts(value) {
        match items.last_mut() {
            Some(last) if item.starts_with(['<', '>', '=', '^', '~']) => {
                *last += &format!(", {item}")
            }
            _ => items.push(item),
        }
    }
    items
}

/// Tools are a list, or are separated by spaces or commas outside brackets: `Bash(git add *) Read`.
pub fn tool_names(value: &Value) -> Vec<String> {
    let Value::String(all) = value else {
        // An unquoted `Bash(a: b)` in a list reads as a map, and must not go unrecorded.
        let items = value.as_array().into_iter().flatten().filter(|item| !item.is_null());
        return items.map(|item| text(item).unwrap_or_else(|| item.to_string())).collect();
    };
    let mut depth = 0u32;
    let separates = |c: char| {
        depth = depth.saturating_add_signed(i32::from(c == '(') - i32::from(c == ')'));
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    all.split(separates).filter(|tool| !tool.is_empty()).map(str::to_owned).collect()
}

fn read_script(block: &Value) -> Result<Script> {
    let path = text(&block["path"]).ok_or_else(|| Error::new("no `path`"))?;
    let path: RelPath = path.trim_start_matches("./").parse()?;
    let extension = path.as_str().rsplit_once('.').map(|(_, extension)| extension);
    let runtime = match (block["runtime"].as_str(), extension) {
        (Some("node"), _) | (None, Some("js" | "mjs" | "cjs")) => Runtime::Node,
        (Some("python" | "python3"), _) | (None, Some("py")) => Runtime::Python,
        (Some("bash"), _) | (None, Some("sh" | "bash")) => Runtime::Bash,
        _ => return Err(Error::new("`runtime` is not node, python, python3 or bash")),
    };
    let dependency = |item: &String| match runtime.ecosystem() {
        Some(ecosystem) => PackageRequest::parse(ecosystem, item),
        None => Err(Error::new("a bash script cannot have `dependencies`")),
    };
    let dependencies = requirement_list(&block["dependencies"]);
    let dependencies = dependencies.iter().map(dependency).collect::<Result<_>>()?;
    Ok(Script { path, runtime, dependencies, invoke: text(&block["invoke"]) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Range;
    use crate::skill::yaml;

    fn read(header: &str) -> Frontmatter {
        Frontmatter::read(yaml::parse(header).unwrap().as_object().unwrap())
    }

    #[test]
    fn every_shape_of_requires_means_the_same() {
        let shapes = [
            "requires: [a, 'b@>=1, <2']",
            "requires: a, b@>=1, <2",
            "requires: { a: '*', b: '>=1, <2' }",
            "requires: { a: null, b: { version: '>=1, <2' } }",
            "requires: { skills: [a, 'b@>=1, <2'], bins: [jq] }",
            "metadata: { requires: 'a, b@>=1, <2' }",
        ];
        for shape in shapes {
            let requires = read(shape).requires;
            let ranges: Vec<_> =
                requires.iter().map(|(name, e)| (&**name, e.range().map(Range::as_str))).collect();
            assert_eq!(ranges, [("a", None), ("b", Some(">=1, <2"))], "{shape}");
        }
    }

    #[test]
    fn servers_may_be_named_in_four_ways() {
        for shape in ["mcps: [s]", "mcp: s", "requires: { mcp: [s] }", "mcp: { server_name: s }"] {
            let read = read(shape);
            assert_eq!(read.uses_mcp, ["s".parse().unwrap()].into(), "{shape}");
            assert!(read.requires.is_empty() && read.server.is_none());
        }
    }

    #[test]
    fn a_bare_variable_in_a_header_is_a_reference() {
        let read = read("mcp: { server_name: s, url: 'https://h', headers: { k: KEY, m: fast } }");
        assert_eq!(read.server.unwrap().1.to_string(), "https://h [k: ${KEY}] [m: fast]");
        assert_eq!(read.env, ["KEY".parse().unwrap()].into());
    }

    #[test]
    fn the_type_follows_from_the_blocks_unless_it_is_one_of_ours() {
        assert_eq!(read("type: workflow\nscript: { path: a.py }").kind, SkillType::Script);
        assert_eq!(read("mcp: { server_name: s }\nscript: { path: a.js }").kind, SkillType::Hybrid);
        assert_eq!(read("type: hybrid").kind, SkillType::Hybrid);
    }

    #[test]
    fn unknown_shapes_are_ignored_and_broken_blocks_named() {
        let odd = read("name: [a]\nenv: { a: b }\nscript: yes\nrequires: Python 3 or later");
        assert!(odd.name.is_none() && odd.env.is_empty() && odd.requires.is_empty());
        assert!(odd.faults.is_empty());
        assert_eq!(read("script: { path: ../x.py }\nmcp: { command: x }").faults.len(), 2);
    }

    #[test]
    fn tools_split_outside_brackets() {
        let tools = read("allowed-tools: Bash(git add *, x) Read,Grep").allowed_tools;
        assert_eq!(tools, ["Bash(git add *, x)", "Read", "Grep"]);
    }
}
