//! The rows of a report, which JSON shows as `skills` and `plugins` side by side.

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
}

impl<T: Row + Serialize> Serialize for Rows<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut all = ByKind { skills: Vec::new(), plugins: Vec::new() };
        for row in self.iter() {
            match row.kind() {
                Kind::Skill => all.skills.push(row),
                Kind::Plugin => all.plugins.push(row),
            }
        }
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

/// "2 skills", "1 plugin" or "2 skills and 1 plugin".
pub fn tally<'a>(rows: impl IntoIterator<Item = &'a (impl Row + 'a)>) -> String {
    let counts = rows.into_iter().map(Row::kind).sorted().dedup_with_count();
    let words = counts.map(|(number, kind)| count(number, &kind.to_string())).join(" and ");
    if words.is_empty() { count(0, "skill") } else { words }
}

impl Row for crate::lock::Locked {
    fn kind(&self) -> Kind {
        self.id.kind
    }
}
