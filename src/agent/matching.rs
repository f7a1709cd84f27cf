//! Which skills fit a task, by Squad's rules.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Confidence, Registry, Skill};
use crate::skill::yaml;

/// A skill that fits a task.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Match {
    pub name: String,
    /// 0.5 for one trigger or 0.7 for more, and 0.3 for the role.
    pub score: f64,
    pub reason: String,
    pub description: Option<String>,
    pub domain: Option<String>,
    pub confidence: Option<Confidence>,
}

/// The skills that fit a task, best first.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Matches {
    pub skills: Vec<Match>,
}

pub fn matches(registry: &Registry, task: &str, role: Option<&str>) -> Matches {
    let (task, role) = (task.to_lowercase(), role.map(|role| role.trim().to_lowercase()));
    let scored = registry.iter().filter_map(|skill| score(skill, &task, role.as_deref()));
    Matches { skills: scored.sorted_by(|a, b| b.score.total_cmp(&a.score)).collect() }
}

/// `task` and `role` are in lower case.
fn score(skill: &Skill, task: &str, role: Option<&str>) -> Option<Match> {
    let lowered = |key| yaml::texts(skill.squad_field(key)).into_iter().map(|t| t.to_lowercase());
    let hits = lowered("triggers").filter(|trigger| task.contains(trigger)).unique().collect_vec();
    // Counted in tenths, so that sums are exact.
    let (mut tenths, mut reasons) = (0_u8, Vec::new());
    if !hits.is_empty() {
        tenths += if hits.len() == 1 { 5 } else { 7 };
        reasons.push(format!("triggers: {}", hits.join(", ")));
    }
    if let Some(role) = role
        && lowered("roles").any(|known| known == role)
    {
        tenths += 3;
        reasons.push(format!("role: {role}"));
    }
    (tenths > 0).then(|| Match {
        name: skill.name().to_owned(),
        score: f64::from(tenths) / 10.0,
        reason: reasons.join("; "),
        description: skill.description().map(str::to_owned),
        domain: yaml::text(skill.squad_field("domain")),
        confidence: Confidence::of(skill),
    })
}
