//! The commands that change which skills a project has.

pub mod add;
mod declare;
pub mod hook;
pub mod import;
pub mod init;
pub mod patch;
pub mod remove;
mod renames;
pub mod switch;
pub mod update;
