//! The hook adapter: runs a plugin's hooks as Claude Code would, for a host that speaks otherwise.
//!
//! It runs at every tool call, so it reads one small file and nothing else of the project's.

mod answer;
mod call;
mod matching;
mod patch;
mod start;

use itertools::Itertools;
use serde_json::Value;

use self::answer::Heard;
pub use self::start::Surroundings;
use crate::host::{HookDialect, Verdict};
use crate::package::{HookSet, Hooks};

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
                Verdict {
                    refusal: (self.is_gate() && !self.set.is_async()).then(|| why.clone()),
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

    /// Whether something waits for the hooks' consent, which input that cannot be read is not.
    fn is_gate(&self) -> bool {
        let event = self.event();
        matches!(event, "PreToolUse" | "PermissionRequest" | "UserPromptSubmit")
            || event.starts_with("before")
    }

    /// Runs each hook on each call that it matches, in the plugin's order.
    fn run(&self, calls: &[call::Call]) -> Vec<Heard> {
        let is_waited_for = !self.set.is_async() || self.dialect.has_async;
        let run = |(call, hook): (&call::Call, _)| {
            let input = call.input_for(hook, &self.around.project)?;
            if is_waited_for {
                return Some(Heard::of(self.start(hook, &input)));
            }
            self.detach(hook, &input).err().map(|why| Heard::of(Err(why)))
        };
        calls.iter().cartesian_product(&self.set.hooks).filter_map(run).collect()
    }
}
