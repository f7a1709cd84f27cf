//! skillpm, a package manager for AI agent skills.
//!
//! A program that hosts agents needs only [`Registry`], which loads [`Skill`]s and hands them out.
//! The rest of the crate is the `skillpm` command. Imports point only down this list:
//!
//! | Module | Its one job |
//! |---|---|
//! | `cli` | Arguments, questions, rendering and exit codes. The only code that prints |
//! | `ops` | Each command as a function that returns a report, grouped by what users do |
//! | `serve` | The MCP server that hands skills to an agent |
//! | `author`, `squad` | Writing skills; Opensquad's squads |
//! | `adapter`, `agent`, `audit`, `import` | Running plugins' hooks; using installed skills; scanning them; reading other tools' files |
//! | `resolve`, `sync` | From the requirements to the lock; from the lock to the disk |
//! | `source`, `host` | Where skills come from, a file for each kind; who gets them, a file for each host |
//! | `package` | Each entry of the lock as typed parts, with the names and servers that they come to |
//! | `lock` | `skills.lock` |
//! | `requirements` | What the manifest means, with inheritance applied |
//! | `manifest` | `skills.toml` as it is written |
//! | `project` | Where a project may write, its patches and its `.env` |
//! | `plugin` | Finding a plugin, reading what is in it, and what any entry can do |
//! | `skill` | Frontmatter, discovery, file lists, hashing, patches, and what a skill can do |
//! | `model` | The checked types that all share |
//! | `sys` | All that differs by platform |
#![forbid(unsafe_code)]

mod adapter;
mod agent;
mod audit;
mod author;
mod cli;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod host;
mod import;
mod lock;
mod manifest;
mod model;
mod ops;
mod package;
mod plugin;
mod project;
mod requirements;
mod resolve;
mod serve;
mod skill;
mod source;
mod squad;
mod sync;
mod sys;

pub use agent::{Registry, Skill};
#[doc(hidden)]
pub use cli::run as run_cli;
pub use model::Error;
pub use skill::SkillType;
