//! The hook adapter: runs a plugin's hooks as Claude Code would, for a host that speaks otherwise.
//!
//! It runs at every tool call, so it reads one small file and nothing else of the project's.

mod answer;
mod call;
mod matching;
mod patch;
mod start;

use serde_json::Value;

use self::answer::Heard;
pub use self::start::Surroundings;
use crate::host::{HookDialect, Verdict};
use crate::package::{HookSet, Hooks};
use crate::sys::parallel;

/// The events at which input that cannot be read must not pass for consent.
const GATES: [&str; 3] = ["PreToolUse", "PermissionRequest", "UserPromptSubmit"];

pub struct Adapter<'a> {
    pub dialect: &'a HookDialect,
    pub table: &'a Hooks,
    pub set: &'a HookSet,
    pub around: Surroundings,
}

impl Adapter<'_> {
    /// The answer to what the host has sent.
    pub fn answer(&self, input: &[u8]) -> Value {
        let event = self.event();
        let verdict = match self.calls(input) {
            Ok(calls) => {
                let heard = self.run(&calls);
                if self.set.written_for.is_some()
                    && let [Heard { answer: Some(own), .. }] = &heard[..]
                {
                    return own.clone();
                }
                self.verdict(&heard, calls.first().and_then(|call| call.sent.as_ref()))
            }
            Err(why) => {
                let why = format!(
                    "skillpm could not read the input for the hooks of `{}`: {why}",
                    self.around.plugin
                );
                let is_gate = GATES.contains(&event) || event.starts_with("before");
                Verdict {
                    refusal: (is_gate && !self.set.is_async()).then(|| why.clone()),
                    message: Some(why),
                    ..Verdict::default()
                }
            }
        };
        (self.dialect.answer)(event, &verdict)
    }

    /// By Claude Code's name, if it has one.
    fn event(&self) -> &str {
        let is_it =
            |(_, own): &&(&str, &str)| self.set.written_for.is_some() && *own == self.set.event;
        self.dialect.events.iter().find(is_it).map_or(&self.set.event, |(claudes, _)| claudes)
    }

    /// Runs each hook on each call that it matches. Those of one call run side by side.
    fn run(&self, calls: &[call::Call]) -> Vec<Heard> {
        let mut heard = Vec::new();
        for call in calls {
            let matching =
                self.set.hooks.iter().filter_map(|hook| Some((hook, call.input_for(hook)?)));
            let is_waited_for = !self.set.is_async() || self.dialect.has_async;
            let run = |(hook, input): (_, Value)| {
                if is_waited_for {
                    return Heard::of(self.around.run(hook, &input));
                }
                self.around
                    .detach(hook, &input)
                    .map_or_else(|why| Heard::of(Err(why)), |()| Heard::default())
            };
            heard.extend(parallel::map(matching, run));
        }
        heard
    }
}
