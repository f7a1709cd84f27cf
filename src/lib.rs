//! skillpm, a package manager for AI agent skills.
#![forbid(unsafe_code)]

mod audit;
mod import;
mod model;
mod runtime;
mod skill;
mod sys;

pub use model::Error;
