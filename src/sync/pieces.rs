//! Cutting plugins up for the hosts that cannot load one whole.
//!
//! The lock has a hash for the whole plugin and none for a piece. So a piece is cut from verified files
//! on every run, and then stands in the plan as if it were locked with the hash that it turns out to have.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::copies::{self, Action, InstalledCopy};
use super::observe::Found;
use super::plan::Plan;
use super::torn;
use super::wanted::{Piece, PieceOf};
use crate::host::Prompt;
use crate::lock::Locked;
use crate::model::{Part, Result, SkillName};
use crate::plugin::{Parts, loose};
use crate::skill::{File, Files};

type Copies = [(InstalledCopy, Action)];

impl Plan {
    /// Cuts each piece from a copy of its plugin that is on disk, as the lock or the last lock has it.
    pub fn cut_from_installed(&mut self) -> Result<()> {
        let copies = &mut self.copies;
        let (mut wanted, mut previous) = (BTreeMap::new(), BTreeMap::new());
        for (copy, _) in copies.iter().filter(|(copy, _)| copy.is_whole_plugin()) {
            if let Some(files) = copy.current_files() {
                let modes = copy.wanted.iter().flat_map(|it| &it.executables).collect_vec();
                wanted.insert(
                    copy.name.clone(),
                    files.with_executables(|path| modes.contains(&path)),
                );
            }
            if let Some(files) = copy.previous_files() {
                previous.insert(copy.owner.name.clone(), files.clone());
            }
        }
        // Only a piece that the record does not know needs the last lock to vouch for it.
        let unrecorded = copies.iter_mut().filter(|(copy, _)| {
            copy.recorded.is_empty() && matches!(copy.found, Found::Folder(..))
        });
        for_each_plugin(unrecorded, &previous, |copy, cutter| {
            if let Some((entry, piece)) = copy.previous.as_ref().zip(copy.previous_piece.as_ref()) {
                copy.previous = Some(cutter.cut(entry, piece, copy)?.0);
            }
            Ok(())
        })?;
        cut(copies, &wanted)
    }
}

/// Cuts each piece from its plugin's files, if those are among `plugins`.
pub fn cut(copies: &mut Copies, plugins: &BTreeMap<SkillName, Files>) -> Result<()> {
    let pieces = copies.iter_mut().filter(|(copy, _)| copy.piece.is_some());
    for_each_plugin(pieces, plugins, |copy, cutter| {
        if let Some((plugin, piece)) = copy.wanted.as_ref().zip(copy.piece.as_ref()) {
            let (entry, files) = cutter.cut(plugin, piece, copy)?;
            copy.is_torn = torn::is_torn(copy, &files);
            (copy.wanted, copy.wanted_files) = (Some(entry), Some(files));
        }
        Ok(())
    })
}

/// Reads each plugin once for all of its copies, and decides afresh about each that `work` has seen.
fn for_each_plugin<'a>(
    copies: impl Iterator<Item = &'a mut (InstalledCopy, Action)>,
    plugins: &BTreeMap<SkillName, Files>,
    work: impl Fn(&mut InstalledCopy, &Cutter) -> Result<()> + Sync,
) -> Result<()> {
    let pieces = copies.filter(|(copy, _)| copy.piece.is_some() || copy.previous_piece.is_some());
    let groups = pieces.into_group_map_by(|(copy, _)| copy.owner.name.clone());
    groups.into_par_iter().try_for_each(|(name, group)| {
        let Some(files) = plugins.get(&name) else { return Ok(()) };
        let cutter = Cutter { files, parts: Parts::read(files)? };
        for (copy, action) in group {
            work(copy, &cutter).map_err(|why| why.context(format!("`{name}`")))?;
            *action = copies::decide(copy);
        }
        Ok(())
    })
}

struct Cutter<'a> {
    files: &'a Files,
    parts: Parts,
}

impl Cutter<'_> {
    /// A piece's files, and its plugin's entry as it would be for those files alone.
    fn cut(
        &self,
        plugin: &Locked,
        piece: &Piece,
        copy: &InstalledCopy,
    ) -> Result<(Arc<Locked>, Files)> {
        let files = match piece.of {
            PieceOf::Skill => {
                loose::skill(self.files, &self.parts, &piece.name, &copy.name, &piece.root)?
            }
            PieceOf::Prompt(part, place) => {
                let prompts =
                    if part == Part::Agents { &self.parts.agents } else { &self.parts.commands };
                let document =
                    prompts.get(&piece.name).map(|it| it.document.clone()).unwrap_or_default();
                let text = (place.spell)(&Prompt {
                    name: copy.name.as_str(),
                    description: document
                        .frontmatter
                        .description
                        .as_deref()
                        .unwrap_or(piece.name.as_str()),
                    body: &piece.root.fill_in(&document.body),
                });
                Files::new(vec![File::new(
                    copy.file_name().parse()?,
                    false,
                    text.into_bytes().into(),
                )?])?
            }
        };
        let entry = Locked {
            installed_hash: Some(files.listing().hash()),
            executables: files.executables(),
            patch: plugin.patch,
            ..Locked::new(plugin.id.clone(), plugin.pin.clone())
        };
        Ok((Arc::new(entry), files))
    }
}
