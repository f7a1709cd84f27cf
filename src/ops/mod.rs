//! Each command as a function that returns a report. Nothing here prints or asks.

pub mod add;
pub mod audit;
mod change;
pub mod check;
mod concerns;
pub mod diff;
pub mod doctor;
mod environments;
pub mod exec;
pub mod graph;
pub mod import;
pub mod init;
pub mod list;
pub mod new;
pub mod outdated;
pub mod pack;
pub mod patch;
pub mod prompt;
pub mod remove;
pub mod report;
pub mod run;
mod save;
pub mod search;
mod shelf;
mod status;
pub mod update;
pub mod validate;
mod warnings;
mod workspace;

use std::sync::Arc;

pub use change::{Change, Question, SyncOptions};
pub use concerns::Concerns;
pub use shelf::Shelf;
pub use status::{SkillState, Status};
pub use workspace::Workspace;

use crate::model::Progress;
use crate::project::Project;
use crate::source::Network;

/// Where a command runs, and how.
#[derive(Clone)]
pub struct Context {
    pub project: Project,
    pub network: Network,
    pub progress: Arc<dyn Progress>,
}

/// Whether a command may change the project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}
