//! The commands that look at a project, and change nothing.

pub mod audit;
pub mod budget;
pub mod diff;
pub mod doctor;
pub mod graph;
pub mod info;
pub mod list;
pub mod outdated;
mod proofs;
pub mod review;
pub mod sbom;
pub mod search;
