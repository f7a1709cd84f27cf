//! Starting or calling an MCP server just long enough to see it complete a handshake.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::model::{Error, Result};
use crate::source::http;

/// The most of a server's output that is read while looking for its answer.
const MOST_OUTPUT: u64 = 4 << 20;

fn initialize() -> Value {
    let client = json!({ "name": "skillpm", "version": env!("CARGO_PKG_VERSION") });
    let params =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params })
}

fn initialized() -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })
}

/// What the server calls itself, if `message` is its answer.
fn answer(message: &str) -> Option<Result<String>> {
    let message = serde_json::from_str::<Value>(message).ok().filter(|it| it["id"] == 1)?;
    if let Some(why) = message["error"]["message"].as_str() {
        return Some(Err(Error::new(format!("it refused the handshake: {why}"))));
    }
    message["result"].get("protocolVersion")?;
    let about = ["name", "version"].map(|key| message["result"]["serverInfo"][key].as_str());
    Some(Ok(Vec::from_iter(about.into_iter().flatten()).join(" ")))
}

fn too_slow(limit: Duration) -> Error {
    Error::new(format!("it did not answer within {} seconds", limit.as_secs()))
        .hint("a first start may have to download it; allow longer with `--timeout`")
}

/// The error's details are the server's own last words, which may hold its secrets.
pub fn stdio(mut command: Command, limit: Duration) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut server =
        command.spawn().map_err(|why| Error::new(format!("it did not start: {why}")))?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (server.stdin.take(), server.stdout.take(), server.stderr.take())
    else {
        return Err(Error::new("it has no pipes"));
    };
    let (answered, answers) = mpsc::channel();
    let (said, sayings) = mpsc::channel();
    let lines = |from: Box<dyn Read + Send>| {
        BufReader::new(from.take(MOST_OUTPUT)).lines().map_while(Result::ok)
    };
    thread::spawn(move || answered.send(lines(Box::new(stdout)).find_map(|line| answer(&line))));
    thread::spawn(move || lines(Box::new(stderr)).try_for_each(|line| said.send(line)));

    // A server that has gone already shows that by not answering.
    drop(writeln!(stdin, "{}", initialize()));
    let outcome = match answers.recv_timeout(limit) {
        Ok(Some(answer)) => answer.inspect(|_| drop(writeln!(stdin, "{}", initialized()))),
        Ok(None) => Err(Error::new("it ended without answering")),
        Err(_) => Err(too_slow(limit)),
    };
    // The end of its input asks it to stop, which reaches a server that `npx` started too.
    drop(stdin);
    let deadline = Instant::now() + Duration::from_secs(1);
    let last_words = Vec::from_iter(std::iter::from_fn(|| {
        sayings.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()
    }));
    drop(server.kill());
    server.wait()?;
    outcome.map_err(|error| error.details(&last_words[last_words.len().saturating_sub(3)..]))
}

/// `None` is a server that is there, and wants the user to sign in through the host.
pub fn streamable_http(
    url: &str,
    headers: &BTreeMap<String, String>,
    limit: Duration,
) -> Result<Option<String>> {
    let client = http::client()?;
    let post = |message: Value, session: Option<&str>| {
        let request = client.post(url).timeout(limit).body(message.to_string());
        let request = request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let own = headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let request = own
            .chain(session.map(|id| ("mcp-session-id", id)))
            .fold(request, |it, (name, value)| it.header(name, value));
        request.send().map_err(|why| match why.is_timeout() {
            true => too_slow(limit),
            false => Error::new(format!("it could not be reached: {}", http::cause(why))),
        })
    };
    let response = post(initialize(), None)?;
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    match response.status().as_u16() {
        401 if headers.is_empty() && header("www-authenticate").is_some() => return Ok(None),
        code @ (401 | 403) => {
            return Err(Error::new(format!("it answered {code}")).hint("check its token in `.env`"));
        }
        code @ 300.. => return Err(Error::new(format!("it answered {code}"))),
        _ => {}
    }
    let (session, is_stream) = (
        header("mcp-session-id"),
        header("content-type").is_some_and(|it| it.contains("event-stream")),
    );
    let deadline = Instant::now() + limit;
    let lines = BufReader::new(response.take(MOST_OUTPUT)).lines().map_while(Result::ok);
    let mut lines = lines.take_while(|_| Instant::now() < deadline);
    let found = match is_stream {
        true => lines.find_map(|line| answer(line.strip_prefix("data:")?)),
        false => answer(&String::from_iter(lines)),
    };
    let about = found.ok_or_else(|| Error::new("its answer is not an MCP handshake"))??;
    post(initialized(), session.as_deref())?;
    Ok(Some(about))
}
