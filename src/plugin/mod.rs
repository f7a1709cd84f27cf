//! Plugins: skills together with the agents, commands, hooks and servers that they work with.
//!
//! A plugin is pinned, locked, patched and swapped in just as a skill is. This module holds only what
//! differs: how one is found, and what its files say.

mod capabilities;
mod declared;
mod find;
mod inputs;
mod manifest;
mod parts;
mod shape;

pub use capabilities::{FOR_PEOPLE, Whole, capabilities, is_for_people};
pub use find::{Offered, borrow_parts, find, folder_in, guess, offered};
pub use manifest::{MANIFEST, version};
pub use parts::{Parts, Prompt};
pub use shape::shape;

/// The variable that hooks, servers and skills find their plugin's folder by.
pub const ROOT_VARIABLE: &str = "CLAUDE_PLUGIN_ROOT";

/// A folder that only a host which loads a plugin whole makes for it.
pub const DATA_VARIABLE: &str = "CLAUDE_PLUGIN_DATA";
