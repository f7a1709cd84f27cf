//! Skills at run time: the registry, prompts, the MCP server and scripts; and tools for authors.

pub mod builtin;
mod contents;
pub mod earned;
pub mod handlers;
mod loaded;
pub mod matching;
pub mod pack;
pub mod probe;
pub mod prompt;
pub mod ranking;
mod registry;
mod roots;
pub mod scaffold;
pub mod script;
pub mod serve;
pub mod squad;
pub mod validate;

pub use loaded::Skill;
pub use registry::{Registry, Shadowed};
pub use roots::{Habits, Roots};
