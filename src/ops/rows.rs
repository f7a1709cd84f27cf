//! The rows of a report, which JSON shows as `skills` and `plugins` side by side.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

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
        let (skills, plugins) = self.iter().partition(|row| row.kind().is_skill());
        ByKind::<&T> { skills, plugins }.serialize(to)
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
    let (skills, plugins): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| row.kind().is_skill());
    match (skills.len(), plugins.len()) {
        (skills, 0) => count(skills, "skill"),
        (0, plugins) => count(plugins, "plugin"),
        (skills, plugins) => format!("{} and {}", count(skills, "skill"), count(plugins, "plugin")),
    }
}

impl Row for crate::lock::Locked {
    fn kind(&self) -> Kind {
        self.id.kind
    }
}
