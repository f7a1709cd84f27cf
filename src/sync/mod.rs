//! From the lock to the disk.
//!
//! ```text
//! lock + selection + layout ──▶ goal                         pure
//! goal + record + disk ───────▶ plan                         pure
//! plan ──fetch, verify, stage, swap──▶ what is on disk
//! ```

mod apply;
mod audience;
mod choice;
mod copies;
mod fetch;
mod goal;
mod ignore;
mod ignore_file;
mod index;
mod known;
mod observe;
mod personal;
mod pieces;
mod placing;
mod plan;
mod plugin_goal;
mod record;
mod secrets;
mod servers;
mod shared;
mod state_dir;
mod swap;
#[cfg(test)]
mod tests;
mod torn;
mod wanted;
mod wanted_servers;

pub use choice::{Choice, GroupFlags};
pub use copies::{Action, Force, InstalledCopy, Obstacle, Old};
pub use fetch::Fetcher;
pub use goal::{Goal, Selection};
pub use index::Index;
pub use observe::{Found, Observer};
pub use plan::{Overwrite, Plan};
pub use record::{Record, RecordedCopy};
pub use servers::{ConfigPlan, ServerAction, ServerStep};
pub use state_dir::{Guard, StateDir};
pub use wanted_servers::{Servers, WantedServer};
