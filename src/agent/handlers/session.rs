//! The Node process in which one skill's handlers run.
//!
//! It lives from the first call to the end, so `init` runs once and handlers share state. It takes
//! the end of its input as the order to dispose, so that happens even if skillpm is killed.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Handlers;
use crate::model::{Error, Result, list};
use crate::sys::{locked, parallel};

const HOST: &str = include_str!("host.mjs");
/// Sets replies apart from whatever a handler's own child processes print. `host.mjs` has it too.
const REPLY: &str = "\u{1e}skillpm:";
const DISPOSE_WITHIN: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    result: Value,
    error: Option<String>,
}

enum State {
    Idle,
    Running(Child),
    Closed,
}

pub struct Session {
    pub skill: String,
    pub handlers: Handlers,
    config: Value,
    node: Mutex<Command>,
    state: Mutex<State>,
    requests: Mutex<Option<ChildStdin>>,
    /// Held for the whole of a call, so calls take turns. Closing does not need it.
    replies: Mutex<Option<BufReader<ChildStdout>>>,
}

impl Session {
    /// `node` starts Node with the skill's variables. Nothing runs before the first call.
    pub fn new(skill: &str, handlers: Handlers, mut node: Command, config: Value) -> Self {
        node.args(["--input-type=module", "--eval", HOST]);
        node.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self {
            skill: skill.to_owned(),
            handlers,
            config,
            node: node.into(),
            state: State::Idle.into(),
            requests: None.into(),
            replies: None.into(),
        }
    }

    /// What the handler returned. If it threw, the error's kind is `No`.
    pub fn call(&self, stem: &str, args: &Value) -> Result<Value> {
        let Self { skill, handlers, config, .. } = self;
        let Some(file) = handlers.scripts.get(stem) else {
            let hint = format!("its handlers are {}", list(handlers.stems()));
            return Err(Error::missing(format!("`{skill}` has no handler `{stem}`")).hint(hint));
        };
        let mut replies = locked(&self.replies);
        if replies.is_none() {
            *replies = self.start()?;
        }
        let request = json!({
            "dir": handlers.dir.to_string_lossy(),
            "lifecycle": handlers.lifecycle.as_ref().map(|file| file.to_string_lossy()),
            "file": file.to_string_lossy(),
            "handler": stem,
            "args": args,
            "config": config,
        });
        let line = format!("{request}\n");
        let mut reply = None;
        let sent = locked(&self.requests).as_mut().map(|input| input.write_all(line.as_bytes()));
        if let (Some(Ok(())), Some(replies)) = (sent, &mut *replies) {
            reply = next_reply(replies);
        }
        let failed = format!("`{stem}` of `{skill}` failed");
        match reply {
            Some(Reply { error: None, result }) => Ok(result),
            Some(Reply { error: Some(why), .. }) => Err(Error::no(why).context(failed)),
            None => {
                // The next call starts afresh.
                *replies = None;
                Err(Error::new("Node ended before it answered").context(failed))
            }
        }
    }

    fn start(&self) -> Result<Option<BufReader<ChildStdout>>> {
        let mut state = locked(&self.state);
        match &mut *state {
            State::Closed => return Ok(None),
            State::Running(old) => drop(old.kill().and_then(|()| old.wait())),
            State::Idle => {}
        }
        let mut child = locked(&self.node).spawn().map_err(|why| {
            Error::new(format!("could not start `node`: {why}"))
                .hint("handlers need Node.js on PATH")
        })?;
        *locked(&self.requests) = child.stdin.take();
        let replies = child.stdout.take().map(BufReader::new);
        *state = State::Running(child);
        Ok(replies)
    }

    /// Has each session dispose, all at once, and ends those that take too long.
    /// Returns what went wrong.
    pub fn close_all(sessions: &[Self]) -> Vec<Error> {
        parallel::map(sessions, Self::close).into_iter().filter_map(Result::err).collect()
    }

    fn close(&self) -> Result<()> {
        let state = std::mem::replace(&mut *locked(&self.state), State::Closed);
        let State::Running(mut child) = state else { return Ok(()) };
        let (skill, deadline) = (&self.skill, Instant::now() + DISPOSE_WITHIN);
        let unclean = format!("the handlers of `{skill}` did not end cleanly");
        while Instant::now() < deadline {
            // A call may be stuck writing to a handler that never yields.
            if let Ok(mut requests) = self.requests.try_lock() {
                *requests = None;
            }
            match child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(_) => return Err(Error::new(unclean)),
                None => std::thread::sleep(Duration::from_millis(5)),
            }
        }
        child.kill().and_then(|()| child.wait())?;
        Err(Error::new(format!("`{skill}` did not dispose within 10 seconds, so it was stopped")))
    }
}

/// `None` once Node has gone.
fn next_reply(output: &mut BufReader<ChildStdout>) -> Option<Reply> {
    for line in output.split(b'\n').map_while(io::Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let (other, reply) = line.split_once(REPLY).map_or((&*line, None), |(a, b)| (a, Some(b)));
        if !other.is_empty() {
            // The script's own output, which joins the rest of it.
            writeln!(io::stderr(), "{other}").ok();
        }
        if let Some(reply) = reply {
            let unread =
                |why| Reply { result: Value::Null, error: Some(format!("its result: {why}")) };
            return Some(serde_json::from_str(reply).unwrap_or_else(unread));
        }
    }
    None
}
