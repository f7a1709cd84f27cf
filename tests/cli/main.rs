//! The built binary, run on real projects against real git repositories served on loopback.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod support;

mod add;
mod agreement;
mod audit;
mod authoring;
mod bad_input;
mod docs;
mod doctor;
mod faults;
mod fetch;
mod first_steps;
mod hostile;
mod hosts;
mod import;
mod interruptions;
mod layers;
mod listing;
mod mcp;
mod merge;
mod model;
mod patch;
mod pitfalls;
mod policy;
mod released;
mod requires;
mod saved;
mod serve;
mod server_keys;
mod squads;
mod sync;
mod update;
mod urls;
mod versions;
mod yours;
