//! The built binary, run on real projects against real git repositories served on loopback.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod support;

mod add;
mod audit;
mod authoring;
mod bad_input;
mod doctor;
mod fetch;
mod hosts;
mod import;
mod listing;
mod mcp;
mod merge;
mod patch;
mod policy;
mod requires;
mod serve;
mod squads;
mod sync;
mod update;
mod urls;
mod versions;
