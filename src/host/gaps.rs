//! The parts that a host has no place for, in words.

use itertools::Itertools;

use crate::model::{Notice, SkillName, count, list};
use crate::plugin::Extra;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// The host's name.
    pub host: &'static str,
    pub owner: SkillName,
    pub lack: Lack,
    /// The part's own name, or the event of its hooks.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    Agent,
    LimitedAgent,
    Command,
    Rule,
    Hooks,
    Server,
    Lsp,
    Extra(Extra),
    ToolLimit,
}

impl Gap {
    /// Such as "1 command" and "hooks (Stop)". The gaps are sorted.
    pub fn words<'a>(gaps: impl Iterator<Item = &'a Self>) -> Vec<String> {
        let describe = |(lack, gaps)| {
            let names: Vec<_> = Iterator::map(gaps, |gap: &Self| &gap.name).collect();
            let noun = match lack {
                Lack::Agent => return count(names.len(), "agent"),
                Lack::Command => return count(names.len(), "command"),
                Lack::Rule => return count(names.len(), "rule"),
                Lack::LimitedAgent => "agents that it cannot hold to their tools",
                Lack::Hooks => "hooks",
                Lack::Server => "MCP servers",
                Lack::Extra(kind) => &kind.to_string(),
                Lack::Lsp => "language servers",
                Lack::ToolLimit => "agents' limits on tools",
            };
            format!("{noun} ({})", list(names))
        };
        gaps.chunk_by(|gap| gap.lack).into_iter().map(describe).collect()
    }

    /// A warning that names the sorted `gaps` of the host called `host`, if there are any.
    pub fn warning<'a>(host: &str, gaps: impl Iterator<Item = &'a Self>) -> Option<Notice> {
        let mut notice = Notice::new(format!("{host} cannot take every part"));
        for (owner, gaps) in &gaps.filter(|gap| gap.host == host).chunk_by(|gap| &gap.owner) {
            let gaps: Vec<_> = gaps.collect();
            if let Some(agent) = gaps.iter().find(|gap| gap.lack == Lack::LimitedAgent) {
                notice.hint = Some(format!(
                    "to have such an agent with all of the host's tools, give `{owner}` `keep = [\"agent:{}\"]`",
                    agent.name
                ));
            }
            notice.details.push(format!(
                "`{owner}` goes without its {}",
                Self::words(gaps.into_iter()).join(", ")
            ));
        }
        (!notice.details.is_empty()).then_some(notice)
    }
}
