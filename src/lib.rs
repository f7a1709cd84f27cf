//! skillpm, a package manager for AI agent skills.
#![forbid(unsafe_code)]

mod audit;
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
