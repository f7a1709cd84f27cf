//! The commands for someone who writes a skill.

pub mod new;
pub mod pack;
pub mod validate;
