//! What `add` does differently for plugins, and what it says of skills that are part of one.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{AddOptions, Offer, Pick};
use crate::model::{
    EntryTable, Error, Kind, Notice, Range, Result, Selector, SkillName, Subdir, list, shell_word,
};
use crate::ops::Workspace;
use crate::plugin::{self, Offered};
use crate::skill::marketplace::Place;
use crate::skill::{Found, Frontmatter, Search};
use crate::source::Query;
use crate::sys::parallel;

const MOST_NAMED: usize = 10;

/// A plugin as the picker and the manifest need it. The frontmatter holds what its listing says.
pub fn as_found(plugin: &Offered) -> Found {
    let subdir = match &plugin.listing.place {
        Ok(Place::Here(subdir)) => subdir.clone(),
        _ => Subdir::default(),
    };
    let (name, description) = (Some(plugin.listing.name.clone()), plugin.text("description"));
    Found {
        subdir,
        key: plugin.key.clone(),
        frontmatter: Frontmatter { name, description, ..Frontmatter::default() },
    }
}

impl Offer {
    /// Picks the plugins that were named, or lists them all to choose from.
    pub(super) fn find_plugins(
        &mut self,
        workspace: &Workspace,
        named: &[(String, Option<Range>)],
        subdir: Option<&Subdir>,
        options: &AddOptions,
    ) -> Result<()> {
        for (name, range) in named {
            self.picks.push((as_found(&plugin::find(&self.search, name, None)?), range.clone()));
        }
        if named.is_empty() {
            self.choices = plugin::offered(&self.search)?.iter().map(as_found).collect();
            self.choices.retain(|it| subdir.is_none_or(|subdir| subdir.holds(&it.subdir)));
            if let (Some(subdir), []) = (subdir, &self.choices[..]) {
                self.table.subdir = Some(subdir.clone());
                self.choices.push(as_found(&plugin::find(
                    &self.search,
                    subdir.name().unwrap_or_default(),
                    Some(subdir),
                )?));
            }
            match self.choices.len() {
                0 => {
                    return Err(Error::missing("it holds no plugin")
                        .hint("leave out `--plugin` to add its skills"));
                }
                1 => self.picks = self.choices.drain(..).map(|it| (it, None)).collect(),
                _ if options.all => self.pick_every_sound_plugin(workspace, options)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// One plugin that cannot be installed is named, and does not stop the others.
    fn pick_every_sound_plugin(
        &mut self,
        workspace: &Workspace,
        options: &AddOptions,
    ) -> Result<()> {
        let (location, choices) = (&self.spec.location, std::mem::take(&mut self.choices));
        let source = workspace.sources.get(location)?;
        let query = |found| Query {
            kind: Kind::Plugin,
            ..Query::new(listed_name(found), &self.spec.request)
        };
        source.prepare(&choices.iter().map(query).collect_vec());
        let trials = parallel::map(&choices, |found| {
            self.try_out(workspace, &(found.clone(), None), options).map(drop)
        });
        let mut keys = BTreeSet::new();
        for (found, trial) in choices.into_iter().zip(trials) {
            let name = listed_name(&found).to_owned();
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

    pub(super) fn plugin_entry(
        &self,
        (found, range): &Pick,
        options: &AddOptions,
    ) -> (SkillName, EntryTable) {
        let mut table = self.table.clone();
        if let Some(range) = range {
            table.select(Selector::Version(range.clone()));
        }
        let name = options.rename.clone().unwrap_or(found.key.clone());
        table.plugin = (name != found.key).then(|| listed_name(found).to_owned());
        table.without = (!options.without.is_empty())
            .then(|| options.without.iter().copied().sorted().dedup().collect());
        table.editable = options.editable.then_some(true);
        (name, table)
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
        if self.spec.kind == Kind::Skill { fuller.collect() } else { Vec::new() }
    }

    /// The command that adds these plugins of the same source.
    pub fn plugin_command(&self, names: &[&SkillName]) -> String {
        let source =
            self.table.source.as_ref().map_or(shell_word(&self.spec.location), ToString::to_string);
        let selector = self.table.selector().ok().flatten().map(|selector| match selector {
            Selector::Version(range) => format!(" --version {}", shell_word(range)),
            named => format!(" --{named}"),
        });
        format!(
            "`skillpm add --plugin {source} {}{}`",
            names.iter().join(" "),
            selector.unwrap_or_default()
        )
    }

    /// A line on each plugin whose files are in another repository or a package, so that its skills are not here.
    pub(super) fn plugins_elsewhere(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for listing in self.search.marketplace().iter().flat_map(|it| &it.listings) {
            if let Ok(Place::Elsewhere(location, _)) = &listing.place {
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
        let Some(plugin) = offered
            .iter()
            .find(|it| error.is_missing() && name.is_none_or(|name| it.listing.name == name))
        else {
            return error;
        };
        error.details(self.plugins_elsewhere()).hint(format!(
            "it has a plugin; take that with {}",
            self.plugin_command(&[&plugin.key])
        ))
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

fn listed_name(found: &Found) -> &str {
    found.frontmatter.name.as_deref().unwrap_or(found.key.as_str())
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
