//! What `add` does differently for plugins, and what it says of skills that are part of one.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{AddOptions, Candidate, Offer, Place, marketplaces};
use crate::model::{
    Error, Kind, Notice, Range, Result, Selector, SkillName, Subdir, list, shell_word,
};
use crate::ops::Workspace;
use crate::plugin;
use crate::skill::{Search, marketplace};
use crate::source::Query;
use crate::sys::parallel;

const MOST_NAMED: usize = 10;

impl Offer {
    /// Picks the plugins that were named, or lists them all to choose from.
    pub(super) fn find_plugins(
        &mut self,
        workspace: &Workspace,
        Place { subdir, skills: named, .. }: &Place,
        options: &AddOptions,
    ) -> Result<()> {
        for (name, range) in named {
            let is_marketplace =
                |suffix: &&Range| marketplaces::is_name(suffix) && !self.spec.location.is_package();
            let (name, range) = match range.as_ref().filter(is_marketplace) {
                Some(marketplace) => (format!("{marketplace}#{name}"), None),
                None => (name.clone(), range.clone()),
            };
            self.picks.push((plugin::find(&self.search, &name, None)?.into(), range));
        }
        if !named.is_empty() {
            return Ok(());
        }
        self.choices.extend(plugin::offered(&self.search)?.into_iter().map(Candidate::from));
        if let Some(subdir) = subdir {
            self.choices.retain(|plugin| subdir.holds(&plugin.subdir));
            if self.choices.is_empty() {
                self.table.subdir = Some(subdir.clone());
                let name = subdir.name().unwrap_or_default();
                self.choices.push(plugin::find(&self.search, name, Some(subdir))?.into());
            }
        }
        match self.choices.len() {
            0 => {
                let hint = "leave out `--plugin` to add its skills";
                return Err(Error::missing("it holds no plugin").hint(hint));
            }
            1 => self.picks.push((self.choices.remove(0), None)),
            _ if options.all => self.pick_every_sound_plugin(workspace, options)?,
            _ => {}
        }
        Ok(())
    }

    /// One plugin that cannot be installed is named, and does not stop the others.
    fn pick_every_sound_plugin(
        &mut self,
        workspace: &Workspace,
        options: &AddOptions,
    ) -> Result<()> {
        let choices = std::mem::take(&mut self.choices);
        let queries = choices.iter().map(|plugin| Query {
            kind: plugin.kind,
            ..Query::new(&plugin.name, &self.spec.request)
        });
        workspace.sources.get(&self.spec.location)?.prepare(&queries.collect_vec());
        let trials = parallel::map(&choices, |found| {
            self.try_out(workspace, &(found.clone(), None), options).map(drop)
        });
        let mut keys = BTreeSet::new();
        for (found, trial) in choices.into_iter().zip(trials) {
            let name = found.name.clone();
            match trial {
                Ok(()) if keys.insert(found.key.clone()) => self.picks.push((found, None)),
                Ok(()) => {
                    workspace.warn(Notice::new(format!("a second plugin `{name}` was passed over")))
                }
                Err(why) => workspace.warn(
                    why.context(format!("the plugin `{name}` was passed over")).into_notice(),
                ),
            }
        }
        if self.picks.is_empty() {
            Err(Error::new("none of its plugins can be installed"))
        } else {
            Ok(())
        }
    }

    /// The plugins that the picked skills belong to, and that have parts which the skills would go without.
    pub fn fuller_plugins(&self) -> Vec<Fuller> {
        let folders =
            self.picks.iter().filter_map(|(found, _)| plugin_around(&self.search, &found.subdir));
        let fuller = folders.unique().filter_map(|folder| {
            let has =
                |path: &&str| matches!(self.search.tree.node(&folder.join(path)), Ok(Some(_)));
            let places = [
                ("agents", "agents"),
                ("commands", "commands"),
                ("hooks/hooks.json", "hooks"),
                (".mcp.json", "MCP servers"),
                (".lsp.json", "language servers"),
            ];
            let parts =
                places.iter().filter(|(path, _)| has(path)).map(|(_, what)| *what).collect_vec();
            if parts.is_empty() {
                return None;
            }
            Some(Fuller {
                name: plugin::find(&self.search, "", Some(&folder)).ok()?.key,
                parts: list(parts),
            })
        });
        match self.spec.kind {
            Kind::Skill => fuller.collect(),
            Kind::Plugin | Kind::Rule | Kind::Agent | Kind::Command => Vec::new(),
        }
    }

    /// The command that adds these entries from the same source.
    pub fn command(&self, kind: Kind, names: &[&SkillName]) -> String {
        let source =
            self.table.source.as_ref().map_or(shell_word(&self.spec.location), ToString::to_string);
        let selector = self.table.selector().ok().flatten().map(|selector| match selector {
            Selector::Version(range) => format!(" --version {}", shell_word(range)),
            named => format!(" --{named}"),
        });
        format!(
            "`skillpm add --{kind} {source} {}{}`",
            names.iter().join(" "),
            selector.unwrap_or_default()
        )
    }

    /// A line on each plugin whose files are in another repository or a package, so that its skills are not here.
    pub(super) fn plugins_elsewhere(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for listing in self.search.marketplace().iter().flat_map(|market| &market.listings) {
            if let Ok(marketplace::Place::Elsewhere(location, _)) = &listing.place {
                lines.push(format!("the plugin `{}` is in {location}", listing.name));
            }
        }
        if lines.len() > MOST_NAMED {
            let more = lines.split_off(MOST_NAMED).len();
            lines.push(format!("and {more} more"));
        }
        lines
    }

    /// The error that there is no such skill, with what the source has as plugins instead.
    pub(super) fn or_plugins(&self, error: Error, name: Option<&str>) -> Error {
        let offered = plugin::offered(&self.search).unwrap_or_default();
        let is_named = |listed: &str| name.is_none_or(|name| name == listed);
        let plugin = offered.iter().find(|plugin| is_named(&plugin.listing.name));
        let Some(plugin) = plugin.filter(|_| error.is_missing()) else { return error };
        let command = self.command(Kind::Plugin, &[&plugin.key]);
        let hint = format!("it has a plugin; take that with {command}");
        error.details(self.plugins_elsewhere()).hint(hint)
    }

    /// The plugin that a skill of this source lies in.
    pub(super) fn plugin_of(&self, skill: &Subdir) -> Option<SkillName> {
        let folder = plugin_around(&self.search, skill)?;
        Some(plugin::find(&self.search, "", Some(&folder)).ok()?.key)
    }
}

/// A plugin that has more than its skills.
pub struct Fuller {
    pub name: SkillName,
    pub parts: String,
}

/// The nearest folder above a skill that has a plugin's manifest. This reads no file.
fn plugin_around(search: &Search, skill: &Subdir) -> Option<Subdir> {
    let above = (0..skill.parts().count())
        .rev()
        .filter_map(|depth| skill.parts().take(depth).join("/").parse().ok());
    above.into_iter().find(|folder: &Subdir| {
        matches!(search.tree.node(&folder.join(plugin::MANIFEST)), Ok(Some(_)))
    })
}
