//! A stand-in for a model, which makes the tool calls that it is given and then says "Done."

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::server::{Request, Response};

/// A tool's name and its arguments. Codex wants a server's tool as `NAMESPACE/NAME`.
pub type Call = (String, Value);

pub struct Model {
    pub server: Server,
    calls: Arc<Mutex<VecDeque<Option<Call>>>>,
}

impl Model {
    pub fn new() -> Self {
        let calls = Arc::<Mutex<VecDeque<_>>>::default();
        let script = Arc::clone(&calls);
        let server = Server::new(move |request| {
            let call = offers_tools(request).then(|| script.lock().unwrap().pop_front().flatten());
            answer(&request.target, call.flatten())
        });
        Self { server, calls }
    }

    /// One step for each turn. `None` ends a turn without a call.
    pub fn will(&self, steps: impl IntoIterator<Item = Option<Call>>) {
        *self.calls.lock().unwrap() = steps.into_iter().collect();
    }

    /// What it has been asked since the last time. Some hosts also ask for a title, and offer no tool then.
    pub fn take_requests(&self) -> Vec<String> {
        let requests = self.server.take_log().into_iter().map(|(request, _)| request);
        requests
            .filter(offers_tools)
            .map(|request| String::from_utf8(request.body).unwrap())
            .collect()
    }
}

fn offers_tools(request: &Request) -> bool {
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    body["tools"].as_array().is_some_and(|tools| !tools.is_empty())
        && !request.target.contains("count")
}

fn answer(target: &str, call: Option<Call>) -> Response {
    static COUNT: Mutex<u32> = Mutex::new(0);
    let id = format!("id{}", {
        let mut count = COUNT.lock().unwrap();
        *count += 1;
        *count
    });
    let events = match target {
        _ if target.contains("count") => {
            return Response::new(200, r#"{"input_tokens":9,"totalTokens":9}"#);
        }
        _ if target.contains("/messages") => anthropic(&id, call),
        _ if target.contains("/responses") => responses(&id, call),
        _ if target.contains("/chat/") => chat(&id, call),
        _ => {
            let part = call.map_or(
                json!({ "text": "Done." }),
                |(name, args)| json!({ "functionCall": { "name": name, "args": args } }),
            );
            vec![
                json!({ "candidates": [{ "finishReason": "STOP", "content": { "role": "model", "parts": [part] } }] }),
            ]
        }
    };
    let line = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let end = if target.contains("/chat/") { "data: [DONE]\n\n" } else { "" };
    Response::new(200, events.iter().map(line).collect::<String>() + end)
        .header("Content-Type", "text/event-stream")
}

fn anthropic(id: &str, call: Option<Call>) -> Vec<Value> {
    let (block, delta, reason) = match call {
        Some((name, args)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": args.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "Done." }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 9, "output_tokens": 9 });
    let message = json!({ "id": id, "type": "message", "role": "assistant", "model": "none", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn responses(id: &str, call: Option<Call>) -> Vec<Value> {
    let item = match call {
        Some((name, args)) => {
            let (namespace, name) =
                name.split_once('/').map_or((None, &*name), |(space, name)| (Some(space), name));
            json!({ "type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": args.to_string() })
        }
        None => {
            json!({ "type": "message", "id": id, "role": "assistant", "content": [{ "type": "output_text", "text": "Done." }] })
        }
    };
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ]
}

fn chat(id: &str, call: Option<Call>) -> Vec<Value> {
    let (delta, reason) = match call {
        Some((name, args)) => {
            let function = json!({ "name": name, "arguments": args.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        None => (json!({ "role": "assistant", "content": "Done." }), "stop"),
    };
    let chunk = |delta, reason: Option<&str>| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": reason });
        json!({ "id": id, "object": "chat.completion.chunk", "created": 1, "model": "none", "choices": [choice] })
    };
    vec![chunk(delta, None), chunk(json!({}), Some(reason))]
}
