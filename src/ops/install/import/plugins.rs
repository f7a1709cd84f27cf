//! Declaring the plugins that a host has enabled, as `add --plugin` would.

use super::entry::Entry;
use crate::import::{EnabledPlugin, Members};
use crate::model::{EntryTable, Error, Kind, Notice, Result, SkillName};
use crate::ops::Workspace;
use crate::ops::install::add::{AddOptions, Offer};

/// The host whose settings enable them.
pub const HOST: &str = "claude-code";

pub struct Plugin {
    /// Once for each file that enables it.
    pub enabled: Vec<EnabledPlugin>,
    pub name: SkillName,
    table: EntryTable,
}

impl Plugin {
    pub fn table(&self) -> Result<EntryTable> {
        let members = Members(self.enabled.iter().map(|enabled| enabled.member.clone()).collect());
        Ok(EntryTable { within: members.within()?, ..self.table.clone() })
    }
}

/// Whether the host gets a plugin of this name from the lock already.
pub fn is_locked(workspace: &Workspace, enabled: &EnabledPlugin) -> bool {
    workspace.requirements.hosts.iter().any(|id| id == HOST)
        && workspace.lock.plugins().any(|entry| entry.name().as_str() == enabled.name)
}

/// One that cannot be declared goes to `left`.
pub fn declare(
    workspace: &Workspace,
    enabled: Vec<EnabledPlugin>,
    skills: &[Entry],
    left: &mut Vec<Notice>,
) -> Vec<Plugin> {
    let mut plugins = Vec::<Plugin>::new();
    for enabled in enabled {
        if let Some(known) = plugins.iter_mut().find(|plugin| plugin.enabled[0].id == enabled.id) {
            known.enabled.push(enabled);
            continue;
        }
        let is_taken = |name: &SkillName| {
            workspace.lock.skills.contains_key(name)
                || skills.iter().any(|entry| entry.skill.name == *name)
                || plugins.iter().any(|plugin| plugin.name == *name)
        };
        match entry_of(workspace, &enabled) {
            Ok((name, _)) if is_taken(&name) => left.push(
                enabled.passed_over(
                    Error::new(format!("the name `{name}` is taken"))
                        .hint("add it with `--plugin` and `--as NAME`"),
                ),
            ),
            Ok((name, table)) => plugins.push(Plugin { enabled: vec![enabled], name, table }),
            Err(why) => left.push(enabled.passed_over(why)),
        }
    }
    plugins
}

fn entry_of(workspace: &Workspace, enabled: &EnabledPlugin) -> Result<(SkillName, EntryTable)> {
    let options = AddOptions {
        source: enabled.source.clone()?,
        skills: vec![enabled.name.clone()],
        kind: Kind::Plugin,
        cwd: workspace.project().root.clone(),
        ..AddOptions::default()
    };
    let offer = Offer::of(workspace, &options)?;
    let pick = offer.picks.last().ok_or_else(|| offer.undecided())?;
    offer.declaration(workspace, pick, &options)
}
