//! Each command as a function that returns a report. Nothing here prints or asks.

pub mod agent;
pub mod author;
pub mod baselines;
pub mod change;
mod copies;
mod folders;
pub mod inspect;
pub mod install;
mod programs;
mod rows;
pub mod squad;
mod status;
mod workspace;

use std::sync::Arc;

pub use change::{Change, ChangeOptions, Concerns, Extent, Question};
pub use folders::SkillFolders;
pub use rows::{Row, Rows, tally};
pub use status::{SkillState, Status};
pub use workspace::{Owner, Workspace};

use crate::model::Progress;
use crate::project::Project;
use crate::requirements::Policy;
use crate::source::{ClientFiles, Network};

/// Where a command runs, and how.
#[derive(Clone)]
pub struct Context {
    pub project: Project,
    pub network: Network,
    pub client_files: ClientFiles,
    /// The layers from `--policy` and `SKILLPM_POLICY`, which no project can edit.
    pub policy: Policy,
    pub progress: Arc<dyn Progress>,
}

/// Whether a command may change the project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}
