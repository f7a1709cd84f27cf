//! The skill that ships in the binary, which teaches an agent to use skillpm.

use super::scaffold::text_file;
use crate::model::Result;
use crate::skill::{Files, SKILL_FILE};

pub const NAME: &str = "skillpm";

pub fn files() -> Result<Files> {
    Files::new(vec![text_file(SKILL_FILE, include_str!("skill.md").to_owned())?])
}
