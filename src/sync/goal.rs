//! Every copy and every config entry that should exist. Nothing here touches a disk.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::choice::{Chosen, Delivery};
use crate::host::{
    ConfigFile, Folder, Gap, Key, ON_DEMAND, Output, Reader, Rendered, Target, WantedCopy,
    WantedEntry,
};
use crate::model::{Notice, Placement, Result, SkillName};
use crate::package::{Audience, Package, Packages, Servers};

pub type Copies = BTreeMap<SkillName, WantedCopy>;

#[derive(Clone, Debug, Default)]
pub struct WantedConfig {
    pub entries: BTreeMap<Key, WantedEntry>,
    /// Entries that are skillpm's if they are there, and are not wanted.
    pub retired: BTreeMap<Key, Value>,
    /// The packages whose files were not at hand, and that may have more entries here.
    pub unread: BTreeSet<SkillName>,
}

#[derive(Clone, Default)]
pub struct Goal {
    /// What each folder should hold, by the name of each copy.
    pub folders: BTreeMap<Folder, Copies>,
    pub configs: BTreeMap<ConfigFile, WantedConfig>,
    /// The servers that are switched on, whether they have entries or start from a whole plugin.
    pub servers: Servers,
    /// Who gets each package that is switched on.
    pub deliveries: BTreeMap<SkillName, Delivery>,
    /// The lock's entries that no selected group holds, or that the person has disabled.
    pub switched_off: BTreeSet<SkillName>,
    /// The parts that hosts have no place for, sorted.
    pub gaps: Vec<Gap>,
    /// Why a host will not load what it is given, as the project is laid out.
    pub doubts: BTreeSet<Notice>,
    /// What a host's file cannot say of a server.
    pub warnings: Vec<Notice>,
    pub personal: PersonalPart,
}

/// What a goal owes to personal choices.
#[derive(Clone, Default)]
pub struct PersonalPart {
    /// The copies that a teammate does not have, which are never vendored.
    pub copies: BTreeSet<PathBuf>,
    /// The config files that a teammate does not have, which git is not to see.
    pub files: BTreeSet<PathBuf>,
    /// Each host that goes without a setting for one of the person's entries, with that entry.
    pub withheld: BTreeSet<(&'static str, SkillName)>,
    /// The choices that were not followed.
    pub skipped: Vec<Notice>,
}

pub fn goal(chosen: &Chosen, packages: &Packages, target: &Target) -> Result<Goal> {
    let mut goal = Goal {
        servers: chosen.servers.clone(),
        deliveries: chosen.deliveries.clone(),
        switched_off: chosen.switched_off.clone(),
        ..Goal::default()
    };
    let unread = chosen.deliveries.keys().filter(|name| packages[*name].is_unread);
    let empty = WantedConfig { unread: unread.cloned().collect(), ..WantedConfig::default() };
    goal.configs
        .extend(target.all().flat_map(Target::files).map(|file| (file.clone(), empty.clone())));
    goal.folders.extend(target.layout.folders.iter().map(|folder| (folder.clone(), Copies::new())));

    let deliveries = chosen.deliveries.par_iter();
    let rendered: Vec<_> = deliveries
        .map(|(name, delivery)| render(&packages[name], delivery, chosen, target))
        .collect();
    for rendered in rendered {
        goal.take(rendered?);
    }
    for (name, server) in &chosen.servers.0 {
        let wanted = Arc::new(server.clone());
        for target in target.takers(&server.within) {
            let outputs = target.render_server(name, &wanted, &mut goal.warnings);
            outputs.into_iter().for_each(|output| goal.add(output));
        }
    }
    goal.gaps.sort();
    goal.gaps.dedup();
    goal.hand_down(target)?;
    Ok(goal)
}

fn render(
    package: &Package,
    delivery: &Delivery,
    chosen: &Chosen,
    target: &Target,
) -> Result<Rendered> {
    let narrowed = package.narrowed(&delivery.off)?;
    let package = narrowed.as_ref().unwrap_or(package);
    let mut rendered = Rendered::default();
    let placement = Placement {
        keep: delivery.keep.clone(),
        within: delivery.within.named(),
        ..Placement::default()
    };
    for target in target.takers(&delivery.within) {
        let readers_in = |audience: &Audience| -> Vec<&Reader> {
            target.readers.iter().filter(|reader| audience.has(reader.host.id)).collect()
        };
        let mut render = |readers: &[&Reader]| {
            target.render(package, &chosen.names, &placement, readers, &mut rendered)
        };
        render(&readers_in(&delivery.listed))?;
        if delivery.on_demand == Audience::Everybody || !readers_in(&delivery.on_demand).is_empty()
        {
            render(&[&Reader::of_folder(target.places.folder(&ON_DEMAND)?)])?;
        }
    }
    for output in &mut rendered.outputs {
        if let Output::Copy(_, _, copy) = output {
            if let Some(files) = narrowed.as_ref().and_then(|narrowed| narrowed.files.as_ref())
                && copy.is_whole
            {
                *copy = WantedCopy {
                    is_whole: true,
                    ..WantedCopy::piece(&package.entry, files.clone())
                };
            }
            copy.starts = chosen.starts.get(package.name()).cloned();
            copy.is_vendored = delivery.is_vendored;
        }
    }
    Ok(rendered)
}

impl Goal {
    fn take(&mut self, Rendered { outputs, gaps, doubts }: Rendered) {
        outputs.into_iter().for_each(|output| self.add(output));
        self.gaps.extend(gaps);
        self.doubts.extend(doubts);
    }

    /// Hosts that share a place give it the same output, so the first one stands.
    pub(super) fn add(&mut self, output: Output) {
        match output {
            Output::Copy(folder, name, copy) => {
                self.folders.entry(folder).or_default().entry(name).or_insert(copy);
            }
            Output::Sidecar(folder, name) => {
                self.folders
                    .entry(folder)
                    .or_default()
                    .entry(name)
                    .and_modify(|copy| copy.has_sidecar = true);
            }
            Output::Retired(file, key, value) => {
                drop(self.configs.entry(file).or_default().retired.insert(key, value))
            }
            Output::Entry(file, key, entry) => {
                match self.configs.entry(file).or_default().entries.entry(key) {
                    Entry::Occupied(mut known) => known.get_mut().owners.extend(entry.owners),
                    Entry::Vacant(free) => drop(free.insert(entry)),
                }
            }
        }
    }

    /// Keeps the entries that nothing here wants, since they may be for rules that are not checked out.
    pub(super) fn leave_unknown_entries(&mut self) -> Result<()> {
        let name: SkillName = "skillpm-not-checked-out".parse()?;
        for config in self.configs.values_mut() {
            config.unread.insert(name.clone());
        }
        Ok(())
    }

    /// What a folder should hold. One that no host reads any more should hold nothing.
    pub fn copies_in(&self, folder: &Folder) -> &Copies {
        static NONE: Copies = Copies::new();
        self.folders.get(folder).unwrap_or(&NONE)
    }

    pub fn entries_in(&self, file: &ConfigFile) -> &BTreeMap<Key, WantedEntry> {
        static NONE: BTreeMap<Key, WantedEntry> = BTreeMap::new();
        self.configs.get(file).map_or(&NONE, |config| &config.entries)
    }
}
