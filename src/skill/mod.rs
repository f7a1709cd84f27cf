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
pub mod marketplace;
mod names;
mod own_ignores;
pub mod patch;
mod rewrites;
mod scan;
mod secrets;
mod signature;
mod single;
mod text_link;
mod tools;
mod tree;
pub mod yaml;

pub use declared::{capabilities, is_script_by_name};
pub use dir::DirTree;
pub use discover::{Found, Search};
pub use document::Document;
pub use edit::{remove_fields, rename, set_field, set_value};
pub use files::{
    Content, File, Files, Listing, MAX_BYTES, MAX_DEPTH, MAX_FILES, check_limits, is_in_packages,
    is_litter,
};
pub use frontmatter::{Frontmatter, Runtime, Script, SkillType, tool_names};
pub use gather::{Outline, count_scripts, hash_of};
pub use installed::{Installed, SIDECAR};
pub use links::{normalized, outward_paths, relative_links};

pub use names::key_for;
pub use own_ignores::OwnIgnores;
pub use rewrites::Rewritten;
pub use scan::is_binary;
pub use signature::Roots;
pub use single::{Applies, CLAUDE_NEST, Single};
pub use text_link::refuse_text_link;
pub use tools::{Tools, for_other_hosts};
pub use tree::{Node, Tree, split};

/// The file that makes a folder a skill.
pub const SKILL_FILE: &str = "SKILL.md";
