//! The skill that ships in the binary, which teaches an agent to use skillpm.

use crate::model::Result;
use crate::skill::{File, Files, SKILL_FILE};

pub const NAME: &str = "skillpm";

pub fn files() -> Result<Files> {
    Files::new(vec![File::text(SKILL_FILE, include_str!("skill.md").to_owned())?])
}
