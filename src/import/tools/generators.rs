//! ruler and rulesync, which write each host's files from one folder of the project's own.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Reader, carry_entry, unreadable};
use crate::host;
use crate::import::{GENERATORS, Generator, Tool};
use crate::model::{Notice, Result};
use crate::project::Checkout;
use crate::sys::fs;

pub const RULER: &str = GENERATORS[0];
pub const RULESYNC: &str = GENERATORS[1];
const RULESYNC_CONFIG: &str = "rulesync.jsonc";

pub fn read_ruler(reader: &mut Reader) -> Result<()> {
    let file = &format!("{RULER}/ruler.toml");
    let config: Value = reader.toml(file)?.unwrap_or_default();
    let agents = Vec::from_iter(fields(&config["agents"]).filter(|(_, agent)| agent.is_object()));
    let mut names = texts(&config["default_agents"]);
    names.extend(
        agents
            .iter()
            .filter(|(_, agent)| agent["enabled"] == true)
            .map(|(name, _)| (*name).clone()),
    );
    names.retain(|name| config["agents"][name]["enabled"] != false);
    let outputs = agents.iter().flat_map(|(_, agent)| {
        ["output_path", "output_path_instructions"].map(|key| agent[key].as_str())
    });
    let outputs = outputs.flatten().map(|path| reader.dir.join(path)).collect();
    reader.generator(Tool::Ruler, RULER, names, outputs);

    reader.servers(file, &config["mcp_servers"]);
    reader.servers_in(&format!("{RULER}/mcp.json"))?;
    for (name, _) in agents.iter().filter(|(_, agent)| agent.get("mcp_servers").is_some()) {
        let what = format!("`{}`: the MCP servers for `{name}` alone", reader.shown(file));
        reader.claims.left.push(Notice::new(what).hint("define them under `[mcp]`, with `hosts`"));
    }
    Ok(())
}

pub fn read_rulesync(reader: &mut Reader) -> Result<()> {
    let parse = |text: &str| {
        let parsed = jsonc_parser::parse_to_serde_value(text, &Default::default());
        parsed.map_err(|why| unreadable(RULESYNC_CONFIG, why))
    };
    let config: Value = reader.parse(RULESYNC_CONFIG, parse)?.unwrap_or_default();
    let mut targets = texts(&config["targets"]);
    targets.extend(fields(&config["targets"]).map(|(name, _)| name.clone()));
    reader.generator(Tool::Rulesync, RULESYNC, targets, Vec::new());

    for file in ["mcp.json", ".mcp.json"] {
        reader.servers_in(&format!("{RULESYNC}/{file}"))?;
    }
    if config["sources"].as_array().is_some_and(|sources| !sources.is_empty()) {
        let what = format!("`{}`: `sources`", reader.shown(RULESYNC_CONFIG));
        reader
            .claims
            .left
            .push(Notice::new(what).hint("name them under `[sources]`, and import again"));
    }
    if texts(&config["baseDirs"]).iter().any(|folder| folder != ".") {
        let what = format!("`{}`: `baseDirs`", reader.shown(RULESYNC_CONFIG));
        reader.claims.left.push(Notice::new(what).hint("name them as `members` under `[project]`"));
    }
    let is_taken = |path: &Path| {
        let taken = ["rules", "skills", "subagents", "commands", "mcp.json", ".mcp.json"];
        taken.iter().any(|name| path.ends_with(name))
    };
    let entries = fs::entries(&reader.dir.join(RULESYNC))?.into_iter().map(|entry| entry.path());
    for path in entries.filter(|path| !is_taken(path)) {
        reader.claims.leave(format!("`{}`", reader.project.show(&path)));
    }
    Ok(())
}

impl Reader<'_> {
    /// A generator that names no agent writes for all, of which the project shows those that it uses.
    fn generator(
        &mut self,
        tool: Tool,
        folder: &'static str,
        mut agents: Vec<String>,
        outputs: Vec<PathBuf>,
    ) {
        if agents.is_empty() || agents.iter().any(|name| name == "*") {
            agents = host::in_project(self.project).iter().map(|host| host.id.to_owned()).collect();
        }
        if agents.is_empty() {
            agents = host::detect(self.project).into_iter().map(str::to_owned).collect();
        }
        self.claims.agents.extend(agents.clone());
        let member = self.claims.member.clone();
        self.claims.generators.push(Generator { tool, member, folder, agents, outputs });
    }

    fn shown(&self, file: &str) -> String {
        self.project.show(&self.dir.join(file))
    }

    fn servers_in(&mut self, file: &str) -> Result<()> {
        let config: Value = self.json(file)?.unwrap_or_default();
        self.servers(file, &config["mcpServers"]);
        Ok(())
    }

    fn servers(&mut self, file: &str, servers: &Value) {
        let is_ignored =
            Checkout::around(self.dir).is_some_and(|git| git.ignores(&self.dir.join(file)));
        let file = self.shown(file);
        if is_ignored && fields(servers).next().is_some() {
            let what = format!("`{file}`: its MCP servers, since git ignores the file");
            return self.claims.left.push(Notice::new(what));
        }
        for (name, entry) in fields(servers) {
            carry_entry(name, entry, &file, None, self.claims);
        }
    }
}

fn fields(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}
