//! The rows of a report, which JSON shows as a list for each kind.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

use crate::model::{Kind, count};

pub trait Row {
    fn kind(&self) -> Kind;
}

#[derive(Debug)]
pub struct Rows<T>(pub Vec<T>);

#[derive(Serialize, JsonSchema)]
struct ByKind<T> {
    skills: Vec<T>,
    plugins: Vec<T>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<T>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    agents: Vec<T>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<T>,
}

impl<T: Row + Serialize> Serialize for Rows<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let of = |kind| self.iter().filter(|row| row.kind() == kind).collect();
        let all = ByKind {
            skills: of(Kind::Skill),
            plugins: of(Kind::Plugin),
            rules: of(Kind::Rule),
            agents: of(Kind::Agent),
            commands: of(Kind::Command),
        };
        all.serialize(to)
    }
}

impl<T: JsonSchema> JsonSchema for Rows<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        ByKind::<T>::json_schema(generator)
    }
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Rows<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Rows<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

/// "2 skills", "1 plugin" or "2 skills, 1 plugin and 3 rules".
pub fn tally<'a>(rows: impl IntoIterator<Item = &'a (impl Row + 'a)>) -> String {
    let counts = rows.into_iter().map(Row::kind).sorted().dedup_with_count();
    let words = counts.map(|(number, kind)| count(number, &kind.to_string())).collect_vec();
    match words.split_last() {
        None => count(0, "skill"),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}

impl Row for crate::lock::Locked {
    fn kind(&self) -> Kind {
        self.id.kind
    }
}
