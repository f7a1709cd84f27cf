//! Packages that stand for servers, and starting one as a host would.
//!
//! Each prints its own version, that of the package `inner`, and its arguments.

use std::process::Command;

use serde_json::{Value, json};

use crate::registry::Registry;
use crate::support::{Project, Run};

pub const PROGRAM: &str = "#!/usr/bin/env node
const words = process.argv.slice(2);
console.log(require('./package.json').version, require('inner'), ...words);
if (words[0] === 'echo') { process.stdin.pipe(process.stdout); process.exitCode = 7; }
if (words[0] === 'pid') console.log(process.pid);
";

pub fn manifest_of_server() -> Value {
    json!({ "bin": { "serve": "main.js" }, "dependencies": { "inner": "^1" } })
}

impl Registry {
    pub fn npm_server(&self, name: &str, version: &str) {
        self.npm(name, version, manifest_of_server(), &[("main.js", PROGRAM)]);
    }

    pub fn npm_inner(&self, version: &str, manifest: Value) {
        let code = format!("module.exports = '{version}';");
        self.npm("inner", version, manifest, &[("index.js", &code)]);
    }

    /// Publishes `tool`, with more lines of metadata.
    pub fn python_server(&self, version: &str, metadata: &str) {
        let code = format!(
            "import inner, sys\ndef main(): print('{version}', inner.VERSION, *sys.argv[1:])"
        );
        let entry_points = format!("tool-{version}.dist-info/entry_points.txt");
        let files = [("tool.py", &*code), (&entry_points, "[console_scripts]\ntool = tool:main\n")];
        let metadata = format!("Requires-Dist: inner\n{metadata}");
        self.wheel(&format!("tool-{version}-py3-none-any"), &metadata, &files);
    }

    /// Publishes `inner`, which calls itself `says`.
    pub fn python_inner(&self, version: &str, says: &str) {
        let code = format!("VERSION = '{says}'");
        self.wheel(&format!("inner-{version}-py3-none-any"), "", &[("inner.py", &code)]);
    }
}

/// The table of a server with this command line.
pub fn server(name: &str, line: &str) -> String {
    let words: Vec<_> = line.split(' ').collect();
    format!("[mcp.{name}]\ncommand = '{}'\nargs = {}\n", words[0], json!(words[1..]))
}

impl Project {
    /// The command of an entry in a file that is in Claude Code's shape.
    pub fn entry(&self, file: &str, name: &str) -> Command {
        let entry = &self.json(file)["mcpServers"][name];
        let mut command = self.program(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
        command
    }

    #[track_caller]
    pub fn starts_from(&self, file: &str, name: &str) -> Run {
        self.start_as(self.entry(file, name), "exec").finish()
    }

    /// What the server prints.
    #[track_caller]
    pub fn serves(&self, name: &str) -> String {
        self.starts_from(".mcp.json", name).exits(0).stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn cannot_serve(&self, name: &str) -> Run {
        let run = self.starts_from(".mcp.json", name).exits(2);
        assert_eq!(run.stdout, "");
        run
    }

    /// The path of the only tree.
    pub fn tree(&self) -> String {
        let [name] = &Vec::from_iter(self.files("skills.locks").into_keys())[..] else {
            panic!("there is not one tree")
        };
        format!("skills.locks/{name}")
    }
}
