//! Using installed skills: finding them, putting them in a prompt, and running their scripts.

mod confidence;
pub mod contents;
pub mod handlers;
mod loaded;
pub mod matching;
pub mod probe;
pub mod prompt;
pub mod ranking;
mod registry;
mod roots;
pub mod script;

pub use confidence::Confidence;
pub use loaded::{Skill, Summary};
pub use registry::{Registry, Shadowed};
pub use roots::Roots;
