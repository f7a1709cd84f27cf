//! A conversation with `skillpm serve`, in bare JSON-RPC.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, ExitStatus, Stdio};

use serde_json::{Value, json};

use super::Project;

pub struct Client {
    pub server: Child,
    output: BufReader<ChildStdout>,
    /// The methods of the notifications that have come.
    pub heard: Vec<Value>,
    requests: u32,
}

impl Client {
    pub fn start(project: &Project, flags: &str) -> Self {
        let mut command = project.command(&format!("serve {flags}"));
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, output, heard: Vec::new(), requests: 0 };
        let about = json!({ "name": "test", "version": "1" });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about }),
        );
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Every line that the server prints must be a message.
    fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        self.send(
            json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }),
        );
        for line in (&mut self.output).lines() {
            let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
            if message["id"] == self.requests {
                return message;
            }
            self.heard.push(message["method"].clone());
        }
        panic!("the server ended without answering {method}");
    }

    /// The tools' names.
    pub fn tools(&mut self) -> Vec<Value> {
        let listed = self.request("tools/list", json!({}));
        listed["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].clone())
            .collect()
    }

    /// The text of the result, or of the failure.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        match reply["result"]["content"][0]["text"].as_str() {
            Some(text) if reply["result"]["isError"] == true => Err(text.to_owned()),
            Some(text) => Ok(text.to_owned()),
            None => Err(reply["error"]["message"].to_string()),
        }
    }

    #[track_caller]
    pub fn is_refused(&mut self, tool: &str, arguments: Value, why: &str) {
        let error = self.call(tool, arguments.clone()).expect_err(&arguments.to_string());
        assert!(error.contains(why), "{arguments}: {error}");
    }

    /// Closes the server's input, and waits for it to end.
    pub fn finish(mut self) -> ExitStatus {
        self.server.wait().unwrap()
    }
}
