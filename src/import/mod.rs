//! Other tools' files, and skills that were put in place by something other than skillpm.
//!
//! `tools` reads each format into [`Claims`], `copies` finds what is on disk, and `history` finds
//! the release that a copy came from. Nothing here writes.

mod claim;
mod compare;
mod copier;
mod copies;
mod fingerprint;
pub mod formatting;
mod history;
mod hosts;
pub mod instructions;
mod likeness;
mod local;
pub mod members;
mod plugins;
mod survey;
mod tools;

pub use claim::{
    ClaimedServer, Claims, EnabledPlugin, Generator, Members, Origin, Place, Tool, Wanted,
};
pub use compare::{Evidence, Match};
use copier::Copier;
pub use copies::{Copy, GENERATORS, skills_folders};
use fingerprint::Fingerprint;
pub use hosts::Audience;
pub use plugins::plugin_variables;
pub use survey::{Recognised, Survey};
pub use tools::skillcask::NAMES as SKILLCASK_NAMES;
pub use tools::{ToolFile, carry_entry};
