//! What hooks say, read by Claude Code's rules.

use std::io;
use std::process::Output;

use itertools::Itertools;
use serde_json::Value;

use super::Adapter;
use crate::host::Verdict;

/// How one hook ended.
#[derive(Default)]
pub struct Heard {
    /// The JSON object that it printed.
    pub answer: Option<Value>,
    /// What else it printed, if it went well.
    text: Option<String>,
    /// What it said with exit code 2.
    refusal: Option<String>,
    /// A hook that fails blocks nothing, but the user hears of it.
    failure: Option<String>,
}

impl Heard {
    pub fn of(output: io::Result<Output>) -> Self {
        let Output { status, stdout, stderr } = match output {
            Ok(output) => output,
            Err(why) => return Self { failure: Some(why.to_string()), ..Self::default() },
        };
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
        let answer = serde_json::from_str(&stdout).ok().filter(Value::is_object);
        match status.code() {
            Some(2) => Self { refusal: Some(stderr), ..Self::default() },
            _ if answer.is_some() => Self { answer, ..Self::default() },
            Some(0) => Self { text: Some(stdout), ..Self::default() },
            _ => Self { failure: Some(format!("{status}: {stderr}")), ..Self::default() },
        }
    }
}

impl Adapter<'_> {
    /// `sent` are the tool's arguments as the host sent them, if a hook can change them.
    pub(super) fn verdict(&self, heard: &[Heard], sent: Option<&Value>) -> Verdict {
        let (event, plugin) = (self.event(), &self.around.plugin);
        let [mut refusals, mut questions, mut halts, mut context, mut messages] =
            <[Vec<String>; 5]>::default();
        let mut arguments = None;
        for Heard { answer, text, refusal, failure } in heard {
            let answer = answer.as_ref().unwrap_or(&Value::Null);
            let inner = &answer["hookSpecificOutput"];
            let words =
                |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
            // Some hosts obey a refusal only if it has a reason.
            let reason = |given: Option<String>| {
                let any = given.or(words(&answer["reason"])).or(words(&answer["systemMessage"]));
                any.unwrap_or_else(|| format!("A hook of the plugin `{plugin}` objects to this."))
            };
            refusals.extend(refusal.as_ref().map(|said| reason(words(&said.as_str().into()))));
            match inner["permissionDecision"]
                .as_str()
                .or(inner["decision"]["behavior"].as_str())
                .or(answer["decision"].as_str())
            {
                Some("deny" | "block") => refusals.push(reason(
                    words(&inner["permissionDecisionReason"])
                        .or(words(&inner["decision"]["message"])),
                )),
                Some("ask") => questions.push(reason(words(&inner["permissionDecisionReason"]))),
                _ => {}
            }
            if answer["continue"] == false {
                halts.push(reason(words(&answer["stopReason"])));
            }
            context
                .extend(words(&inner["additionalContext"]).or(words(&answer["additionalContext"])));
            context.extend(
                text.clone().filter(|_| matches!(event, "SessionStart" | "UserPromptSubmit")),
            );
            messages.extend(words(&answer["systemMessage"]));
            messages.extend(
                failure.as_ref().map(|why| format!("A {event} hook of `{plugin}` failed: {why}")),
            );
            arguments =
                inner.get("updatedInput").filter(|new| new.is_object()).cloned().or(arguments);
        }

        if !self.dialect.can_ask {
            let refuse = |why| {
                format!("{why}\nThis needs the user's consent, and a hook cannot ask for it here.")
            };
            refusals.extend(questions.drain(..).map(refuse));
        }
        if arguments.is_some() && sent.is_none() && event == "PreToolUse" {
            refusals.push(format!(
                "A hook of `{plugin}` would change this edit, which cannot be done to a patch."
            ));
        }
        match event {
            // Not every host lets a hook end the turn, but each lets it refuse.
            _ if self.is_gate() => refusals.append(&mut halts),
            // The tool has run, so Claude Code only tells the model.
            "PostToolUse" | "PostToolUseFailure" => context.append(&mut refusals),
            "Stop" | "SubagentStop" if halts.is_empty() => {}
            _ => messages.append(&mut refusals),
        }
        let joined = |texts: Vec<String>| {
            Some(texts.iter().filter(|text| !text.is_empty()).unique().join("\n"))
                .filter(|all| !all.is_empty())
        };
        let mut verdict = Verdict {
            arguments: arguments
                .filter(|_| refusals.is_empty())
                .zip(sent)
                .map(|(new, sent)| self.under_hosts_keys(new, sent)),
            refusal: joined(refusals),
            question: joined(questions),
            halt: joined(halts),
            context: joined(context),
            message: joined(messages),
        };
        if self.set.is_async() {
            verdict = Verdict {
                context: verdict.context,
                message: verdict.message,
                ..Verdict::default()
            };
        }
        verdict
    }

    /// The hook was given the host's keys beside Claude Code's, and has changed the latter.
    fn under_hosts_keys(&self, mut arguments: Value, sent: &Value) -> Value {
        for (claudes, own) in self
            .dialect
            .keys
            .iter()
            .filter(|(claudes, own)| sent.get(own).is_some() && sent.get(claudes).is_none())
        {
            if let Some(value) =
                arguments.as_object_mut().and_then(|fields| fields.remove(*claudes))
            {
                arguments[own] = value;
            }
        }
        arguments
    }
}
