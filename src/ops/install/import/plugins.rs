//! Declaring the plugins that a host has enabled, as `add --plugin` would.

use super::entry::Entry;
use crate::import::EnabledPlugin;
use crate::model::{EntryTable, Error, Kind, Notice, Result, SkillName};
use crate::ops::Workspace;
use crate::ops::install::add::{AddOptions, Offer};

pub struct Plugin {
    pub enabled: EnabledPlugin,
    pub name: SkillName,
    pub table: EntryTable,
}

/// Those that the project does not have yet. One that cannot be declared goes to `left`.
pub fn declare(
    workspace: &Workspace,
    enabled: Vec<EnabledPlugin>,
    skills: &[Entry],
    left: &mut Vec<Notice>,
) -> Vec<Plugin> {
    let mut plugins = Vec::<Plugin>::new();
    for enabled in enabled {
        if workspace.lock.plugins().any(|it| it.name().as_str() == enabled.name) {
            left.push(enabled.still_enabled());
            continue;
        }
        let is_taken = |name: &SkillName| {
            workspace.lock.skills.contains_key(name)
                || skills.iter().any(|it| it.skill.name == *name)
                || plugins.iter().any(|it| it.name == *name)
        };
        match entry_of(workspace, &enabled) {
            Ok((name, _)) if is_taken(&name) => left.push(
                enabled.passed_over(
                    Error::new(format!("the name `{name}` is taken"))
                        .hint("add it with `--plugin` and `--as NAME`"),
                ),
            ),
            Ok((name, table)) => plugins.push(Plugin { enabled, name, table }),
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
