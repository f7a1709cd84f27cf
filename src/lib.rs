//! skillpm, a package manager for AI agent skills.
#![forbid(unsafe_code)]

mod audit;
mod cli;
mod host;
mod import;
mod lock;
mod manifest;
mod model;
mod ops;
mod project;
mod resolve;
mod runtime;
mod skill;
mod source;
mod sync;
mod sys;

#[doc(hidden)]
pub use cli::run as run_cli;
pub use model::Error;
pub use runtime::{Registry, Skill};
pub use skill::SkillType;
