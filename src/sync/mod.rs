//! From the lock to the disk.
//!
//! ```text
//! lock + choices ──▶ packages      each entry's verified files, as typed parts      load
//! packages + hosts ─▶ goal         every copy and entry that should exist           goal, overlay
//! goal + record ────▶ disk         what is in those places now                      observe
//! goal + disk ──────▶ plan         what to do about each                            plan
//! plan ──stage, swap─▶ the files                                                    apply
//! ```
//!
//! [`Surveyor`] does the reading. `goal`, `overlay` and `plan` are pure, and none of this module asks
//! whether an entry is a skill or a plugin.

mod apply;
mod choice;
mod copies;
mod disk;
mod edit;
mod entries;
mod fresh_clone;
mod goal;
mod hiding;
mod ignore;
mod ignore_file;
mod index;
mod inherit;
mod load;
mod moves;
mod observe;
mod overlay;
mod own;
mod plan;
mod record;
mod recording;
mod secrets;
mod shared;
mod state_dir;
mod survey;
mod swap;
#[cfg(test)]
mod tests;

pub use apply::Applied;
pub use choice::{Chosen, GroupFlags, Selection};
pub use copies::{Action, Force, InstalledCopy, Obstacle, Old, Overwrite};
pub use disk::Found;
pub use entries::{Answers, ConfigPlan, EntryAction, EntryStep};
pub use index::Index;
pub use inherit::LINKS_OWNER;
pub use load::Loader;
pub use own::{Finder, OwnPart, is_loose_rule};
pub use plan::Plan;
pub use record::{Record, RecordedCopy};
pub use state_dir::{Guard, StateDir};
pub use survey::{Survey, Surveyor};
