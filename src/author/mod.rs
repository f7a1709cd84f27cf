//! Writing skills: starting one, checking it, and packing it.

pub mod builtin;
pub mod pack;
pub mod scaffold;
pub mod validate;
