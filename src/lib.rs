//! skillpm, a package manager for AI agent skills.
#![forbid(unsafe_code)]

mod audit;
mod import;
mod lock;
mod manifest;
mod model;
mod project;
mod runtime;
mod skill;
mod source;
mod sys;

pub use model::Error;
pub use runtime::{Registry, Skill};
pub use skill::SkillType;
