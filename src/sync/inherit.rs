//! Giving each member of a monorepo what its hosts do not find above it. Nothing here touches a disk.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::goal::Goal;
use crate::host::{Folder, Heir, Key, Miss, Output, Spot, Target, WantedCopy, WantedEntry};
use crate::lock::Locked;
use crate::model::{Id, Kind, Notice, Pin, Result, Subdir};
use crate::sys::fs;

/// What the record names as the owner of a link to a whole place, which is no one entry's.
pub const LINKS_OWNER: &str = "skillpm-members";

impl Goal {
    pub(super) fn hand_down(&mut self, target: &Target) -> Result<()> {
        for glob in &target.layout.members {
            if !target.members.iter().any(|member| member.globs.contains(glob)) {
                let hint =
                    "a member is a folder that holds files, and has no skills.toml of its own";
                self.warnings
                    .push(Notice::new(format!("the member `{glob}` matches no folder")).hint(hint));
            }
        }
        let pin =
            Pin::Path { path: ".".parse()?, subdir: Subdir::default(), version: None, hash: None };
        let owner =
            Arc::new(Locked::new(Id { kind: Kind::default(), name: LINKS_OWNER.parse()? }, pin));
        let mut outputs = Vec::new();
        for heir in target.members.iter().flat_map(|member| &member.heirs) {
            let above: Vec<_> = heir.above.iter().filter(|spot| self.fills(spot)).collect();
            let has_own = match (heir.miss, &heir.place) {
                (Miss::Originals, _) => false,
                (Miss::Rules, Spot::File(file)) => {
                    heir.has_instructions || self.entries_in(file).keys().any(is_rule)
                }
                (_, place) => self.fills(place),
            };
            let leads_to = match above[..] {
                _ if !has_own && (above.is_empty() || heir.miss == Miss::Rules) => continue,
                [only] if !has_own && heir.link.is_some() => only,
                _ => {
                    for spot in above {
                        self.inherit(heir, spot, target.has_links, &mut outputs)?;
                    }
                    if let Spot::File(file) = &heir.place {
                        let entry = |value| WantedEntry { value, owners: Vec::new(), server: None };
                        let by_hand = heir.by_hand.iter().cloned();
                        outputs
                            .extend(by_hand.map(|(key, value)| {
                                Output::Entry(file.clone(), key, entry(value))
                            }));
                    }
                    &heir.place
                }
            };
            if let Some((folder, name)) = &heir.link {
                outputs.push(Output::Copy(
                    folder.clone(),
                    name.clone(),
                    link(&owner, leads_to.path(), folder)?,
                ));
            }
        }
        if target.has_links {
            self.share_copies(target)?;
        }
        outputs.into_iter().for_each(|output| self.add(output));
        Ok(())
    }

    fn fills(&self, spot: &Spot) -> bool {
        match spot {
            Spot::Folder(folder) => !self.copies_in(folder).is_empty(),
            Spot::File(file) => !self.entries_in(file).is_empty(),
        }
    }

    /// Repeats in a member's place what one above it holds.
    fn inherit(
        &self,
        heir: &Heir,
        above: &Spot,
        has_links: bool,
        outputs: &mut Vec<Output>,
    ) -> Result<()> {
        match (above, &heir.place) {
            (Spot::Folder(from), Spot::Folder(to)) => {
                let is_missed =
                    |copy: &WantedCopy| heir.miss != Miss::Plugins || copy.is_whole_plugin();
                for (name, copy) in self.copies_in(from).iter().filter(|(_, copy)| is_missed(copy))
                {
                    let copy = match has_links && !from.holds_files() && copy.works_through_a_link()
                    {
                        true => link(&copy.entry, &from.path_of(name), to)?,
                        false => {
                            WantedCopy { is_vendored: false, is_inherited: true, ..copy.clone() }
                        }
                    };
                    outputs.push(Output::Copy(to.clone(), name.clone(), copy));
                }
            }
            (Spot::File(from), Spot::File(to)) => {
                let is_missed = |key: &Key| heir.miss != Miss::Rules || is_rule(key);
                let missed = self.entries_in(from).iter().filter(|(key, _)| is_missed(key));
                outputs.extend(
                    missed
                        .map(|(key, entry)| Output::Entry(to.clone(), key.clone(), entry.clone())),
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Of the members that get the same folder, the first has it, and the others a link to that.
    fn share_copies(&mut self, target: &Target) -> Result<()> {
        let mut firsts = BTreeMap::<_, PathBuf>::new();
        for (folder, copies) in self.folders.iter_mut().filter(|(folder, _)| !folder.holds_files())
        {
            let Some(member) = target.members_around(Path::new(&folder.name)).last() else {
                continue;
            };
            for (name, copy) in copies.iter_mut().filter(|(_, copy)| {
                copy.link.is_none() && !copy.is_vendored && copy.works_through_a_link()
            }) {
                match firsts.entry((
                    folder.name[member.name.len()..].to_owned(),
                    name.clone(),
                    copy.entry.id.clone(),
                    copy.digest,
                )) {
                    Entry::Vacant(first) => drop(first.insert(folder.path_of(name))),
                    Entry::Occupied(first) => *copy = link(&copy.entry, first.get(), folder)?,
                }
            }
        }
        Ok(())
    }
}

fn link(owner: &Arc<Locked>, to: &Path, from: &Folder) -> Result<WantedCopy> {
    Ok(WantedCopy { is_inherited: true, ..WantedCopy::link(owner, fs::relative(to, &from.path))? })
}

fn is_rule(key: &Key) -> bool {
    matches!(key, Key::Rule(_))
}
