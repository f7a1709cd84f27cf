//! Plugins: skills together with the agents, commands, hooks and servers that they work with.
//!
//! A plugin is pinned, locked, patched and swapped in just as a skill is. This module holds only what
//! differs: how one is found, and what its files say.

mod capabilities;
mod contributors;
mod declared;
mod find;
mod for_host;
mod format;
mod gemini;
mod inputs;
pub mod known;
mod manifest;
mod members;
mod mentions;
mod parts;
mod references;
mod servers;
mod shape;
mod standard;
mod starts;
mod translate;
mod without;

pub use capabilities::{FOR_PEOPLE, Inputs, Whole, capabilities, is_for_people};
pub use contributors::{for_contributors, left_out, needed_among};
pub use find::{Offered, borrow_parts, find, folder_in, guess, offered};
pub use format::{CLAUDE_CODE, CODEX, COPILOT, Extra, HOSTS, Reading, manifest_reader};
pub use manifest::{MANIFEST, version};
pub use members::{Member, Members};
pub use parts::{Parts, Prompt};
pub use references::{Settings, respelled_prose};
pub use shape::{Shape, narrowed, shape};
pub use starts::{Restart, restarted};
pub use without::idle_items;

/// The variable that hooks, servers and skills find their plugin's folder by.
pub const ROOT_VARIABLE: &str = "CLAUDE_PLUGIN_ROOT";

/// The variable for a folder of the plugin's own that outlives its updates.
pub const DATA_VARIABLE: &str = "CLAUDE_PLUGIN_DATA";
