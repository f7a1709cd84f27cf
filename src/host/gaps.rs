//! The parts that a host has no place for, in words.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::{Notice, SkillName, count, list, shell_word};
use crate::plugin::Extra;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// The host's name.
    pub host: &'static str,
    pub owner: SkillName,
    pub lack: Lack,
    /// The part's own name, or the event of its hooks.
    pub name: String,
    /// Its file, if it is one of the project's own.
    pub own: Option<String>,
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

    /// A warning that names the sorted `gaps`, if there are any. Hosts that lack the same share a line.
    pub fn warning<'a>(gaps: impl Iterator<Item = &'a Self>) -> Option<Notice> {
        let gaps: Vec<_> = gaps.collect();
        let hosts: Vec<_> = gaps.iter().map(|gap| gap.host).unique().collect();
        let mut lacks = BTreeMap::<_, Vec<_>>::new();
        for its in gaps.chunk_by(|a, b| (a.host, &a.owner) == (b.host, &b.owner)) {
            let words = Self::words(its.iter().copied()).join(", ");
            let Self { owner, name, own, .. } = its[0];
            let lack = match its {
                [only]
                    if only.lack == Lack::LimitedAgent
                        && (own.is_some() || owner.as_str() == name) =>
                {
                    format!("the agent `{name}` is left out, since it cannot be held to its tools")
                }
                _ => format!("`{owner}` goes without its {words}"),
            };
            lacks.entry(lack).or_default().push(its[0].host);
        }
        let details = lacks.into_iter().map(|(lack, lacking)| match lacking == hosts {
            true => lack,
            false => format!("in {}, {lack}", list(lacking)),
        });
        let mut notice =
            Notice::new(format!("{} cannot take every part", list(&hosts))).details(details);
        notice.hint = gaps.iter().find(|gap| gap.lack == Lack::LimitedAgent).map(|agent| {
            let declare = agent.own.as_ref().map(|file| format!("run `skillpm add --agent {} --editable` and ", shell_word(format!("./{file}"))));
            format!(
                "to have such an agent with all of the host's tools, {}give `{}` `keep = [\"agent:{}\"]`",
                declare.unwrap_or_default(), agent.owner, agent.name
            )
        });
        (!gaps.is_empty()).then_some(notice)
    }
}
