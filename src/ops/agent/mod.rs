//! The commands that an agent, or the program that hosts one, runs.

pub mod exec;
pub mod hook;
pub mod prompt;
pub mod run;
mod trees;
