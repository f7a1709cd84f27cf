//! Each command as a function that returns a report. Nothing here prints or asks.

pub mod add;
pub mod audit;
pub mod author;
mod change;
pub mod check;
pub mod diff;
pub mod doctor;
mod environments;
pub mod exec;
pub mod graph;
pub mod import;
pub mod init;
pub mod list;
pub mod outdated;
pub mod patch;
pub mod prompt;
pub mod remove;
pub mod report;
pub mod run;
pub mod search;
mod shelf;
mod status;
pub mod update;
mod warnings;
mod workspace;

use std::sync::Arc;

pub use change::{Change, Question, SyncOptions};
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
