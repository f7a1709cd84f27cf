//! The `skillpm` command.

fn main() {}
