//! The commands that an agent, or the program that hosts one, runs.

pub mod exec;
pub mod prompt;
pub mod run;
