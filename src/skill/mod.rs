//! Reading a skill: its frontmatter, where it lies in a source, its files and their hash.

mod declared;
mod dir;
mod discover;
mod document;
mod edit;
#[cfg(test)]
pub mod fields;
mod files;
mod frontmatter;
mod gather;
mod installed;
mod links;
pub mod patch;
mod scan;
mod secrets;
mod tree;
pub mod yaml;

pub use declared::capabilities;
pub use dir::DirTree;
pub use discover::{Found, Search};
pub use document::Document;
pub use edit::{rename, set_value};
pub use files::{
    Content, File, Files, Listing, MAX_BYTES, MAX_DEPTH, MAX_FILES, check_limits, is_in_packages,
    is_litter,
};
pub use frontmatter::{Frontmatter, Runtime, Script, SkillType};
pub use gather::{Outline, hash_of};
pub use installed::Installed;
pub use links::{relative_links, sibling_links};
pub use scan::is_binary;
pub use tree::{Node, Tree};

/// The file that makes a folder a skill.
pub const SKILL_FILE: &str = "SKILL.md";
