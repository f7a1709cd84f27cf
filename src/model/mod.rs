//! The checked types that every layer shares. Text is parsed into them once, at the edge.

/// Gives a newtype over `String` its conversions, all of which go through its `FromStr`.
macro_rules! checked_text {
    ($name:ident) => {
        checked_text!($name, serde only);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
    ($name:ident, serde only) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string" })
            }
        }
    };
}

mod address;
mod capability;
mod digest;
mod entry;
mod error;
mod external;
mod globs;
mod id;
mod name;
mod omission;
mod package;
mod part;
pub mod pasted;
mod path;
mod pin;
mod placement;
mod progress;
mod runner;
mod secret;
pub mod secrets;
mod server;
mod server_table;
mod skip;
mod spec;
mod template;
mod version;
mod words;

pub use address::{GitUrl, WebUrl};
pub use capability::{Capabilities, CapabilityChange, CapabilityKind, Difference, is_guard};
pub use digest::{Digest, Hasher, ObjectId};
pub use entry::{Entry, EntryTable};
pub use error::{Error, ErrorKind, Notice, Result, lookup, present};
pub use external::{External, Submodule};
pub use globs::{FileGlob, FolderGlob};
pub use id::{Id, Kind, markdown_stem};
pub use name::{PackageName, RefName, Rev, ServerName, SkillName, VarName};
pub use omission::{LeftOut, Omission, PartKind, PathGlob, ways_to};
pub use package::{Ecosystem, PackageRequest, PackageSet, Python, TreeMark};
pub use part::{Part, Provides};
pub use path::{LocalPath, RelPath, Subdir, names_git};
pub use pin::{PackageRegistry, Pin, RawPin};
pub use placement::{GroupName, Kept, Placement};
pub use progress::{Progress, Task};
pub use runner::{Runner, Target};
pub use secret::Secret;
pub use server::{PROJECT_DIR, Server, WORKING_DIR};
pub use server_table::{Defaults, Options, ServerTable, Timeout, Transport};
pub use skip::Skip;
pub use spec::{ARCHIVE_ENDINGS, Listed, Location, Release, Request, Selector, Spec};
pub use template::Template;
pub use version::{Range, Scheme, is_beyond, is_same_version, parse_version};
pub use words::{count, is_deceptive, list, nearest, pattern, shell_word};
