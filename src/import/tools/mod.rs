//! Reading other tools' files. None is changed, and what skillpm has no place for is listed.

mod apm;
mod claude;
mod dotagents;
mod generators;
pub mod gh;
mod servers;
pub mod skillcask;
mod vercel;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use self::servers::carry_entry;
use super::{Claims, Tool, local};
use crate::manifest::is_skillcask;
use crate::model::{Error, Location, Notice, Range, Result, Subdir};
use crate::plugin::known;
use crate::project::{LOCK, MANIFEST, Project, Scope, syntax};
use crate::skill::yaml;
use crate::sys::{env, fs, text};

/// The names of the files that show each tool.
const FILES: [(Tool, &[&str]); 7] = [
    (Tool::Skillcask, &[MANIFEST, LOCK, skillcask::NAMES[0].1, skillcask::NAMES[1].1]),
    (Tool::Apm, &[apm::MANIFEST, apm::LOCKS[0], apm::LOCKS[1]]),
    (Tool::Dotagents, &[dotagents::MANIFEST, dotagents::LOCK]),
    (Tool::Vercel, &["skills-lock.json", ".skill-lock.json"]),
    (Tool::Claude, &[claude::SETTINGS]),
    (Tool::Ruler, &[generators::RULER]),
    (Tool::Rulesync, &[generators::RULESYNC]),
];

/// One of another tool's files. Those that belong with it are found beside it.
#[derive(Clone, Debug)]
pub struct ToolFile {
    pub tool: Tool,
    pub path: PathBuf,
    pub member: Subdir,
}

impl ToolFile {
    /// The file at `path`, if it is another tool's.
    pub fn at(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let (tool, _) = FILES.into_iter().find(|(_, names)| names.contains(&name))?;
        // skillpm's own two files have the same names as skillcask's.
        let is_theirs = match name {
            MANIFEST => is_skillcask(&text::read(path).ok()??.content),
            LOCK => syntax::is_skillcask_lock(&text::read(path).ok()??.content),
            claude::SETTINGS => claude::enables_plugins(path),
            generators::RULER | generators::RULESYNC => path.is_dir(),
            _ => path.is_file(),
        };
        is_theirs.then(|| Self { tool, path: path.to_owned(), member: Subdir::default() })
    }

    /// One file of each tool that has any in `dir`.
    pub fn all_in(dir: &Path) -> Vec<Self> {
        let first = |names: &[&str]| names.iter().find_map(|name| Self::at(&dir.join(name)));
        FILES.iter().filter_map(|(_, names)| first(names)).collect()
    }

    /// Those of the project, or under `-g`, those that the tools keep for the user.
    pub fn of(project: &Project) -> Result<Vec<Self>> {
        if project.scope == Scope::Project {
            let settings = Self::at(&project.root.join(".claude").join(claude::SETTINGS));
            return Ok(Self::all_in(&project.root).into_iter().chain(settings).collect());
        }
        let (home, var) = (env::home()?, env::path_var);
        let config = var("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
        let mut dirs = vec![var("SKILLCASK_HOME").unwrap_or_else(|| config.join("skillcask"))];
        dirs.push(home.join(".apm"));
        dirs.extend(var("DOTAGENTS_HOME").filter(|dir| *dir != home.join(".agents")));
        dirs.extend(var("XDG_STATE_HOME").map(|state| state.join("skills")));
        dirs.extend([home.join(".agents"), known::user_folder()?]);
        Ok(dirs.iter().flat_map(|dir| Self::all_in(dir)).collect())
    }

    pub fn read(&self, project: &Project, claims: &mut Claims) -> Result<()> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let reader = &mut Reader { dir: self.path.parent().unwrap_or(&self.path), project, claims };
        match self.tool {
            Tool::Skillcask => skillcask::read(reader),
            Tool::Apm => apm::read(reader),
            Tool::Claude => claude::read(reader),
            Tool::Dotagents => dotagents::read(reader),
            Tool::Ruler => generators::read_ruler(reader),
            Tool::Rulesync => generators::read_rulesync(reader),
            Tool::Vercel | Tool::Gh => vercel::read(reader, &name),
        }
    }
}

/// One tool's folder, and where what it says goes.
pub struct Reader<'a> {
    dir: &'a Path,
    project: &'a Project,
    claims: &'a mut Claims,
}

impl Reader<'_> {
    fn parse<T>(&self, file: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        text::read(&self.dir.join(file))?.map(|text| parse(&text.content)).transpose()
    }

    fn toml<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        self.parse(file, |text| syntax::parse(file, text))
    }

    fn json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        self.parse(file, |text| {
            serde_json::from_str(text).map_err(|error| {
                let message = error.to_string();
                let message = message.rsplit_once(" at line ").map_or(&*message, |split| split.0);
                unreadable(format!("{file}:{}", error.line()), message)
            })
        })
    }

    fn yaml<T: DeserializeOwned + Default>(&self, file: &str) -> Result<Option<T>> {
        self.parse(file, |text| {
            let value = yaml::parse(text);
            let value = value.map_err(|e| unreadable(format!("{file}:{}", e.line), e.message))?;
            let parsed = Option::<T>::deserialize(value).map_err(|why| unreadable(file, why))?;
            Ok(parsed.unwrap_or_default())
        })
    }

    /// A path that is relative to the tool's file, made relative to skillpm's manifest.
    fn local(&self, path: &str) -> Result<Location> {
        // A lock is shared between systems, so either's absolute paths may be in it.
        if path.starts_with(['/', '\\']) || path.get(1..2) == Some(":") {
            return local::within_project(path, &self.project.root).map(Location::Path);
        }
        if path.starts_with('~') || self.dir == self.project.root {
            return path.parse().map(Location::Path);
        }
        let real = fs::real_path(&self.dir.join(path))?;
        fs::relative(&real, &self.project.root).parse().map(Location::Path)
    }

    /// Lists the keys that are set, apart from those that are handled or change nothing.
    fn leave_keys(&mut self, file: &str, keys: &Map<String, Value>, except: &[&str]) {
        let is_set = |value: &Value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(map) => !map.is_empty(),
            other => !other.is_null(),
        };
        let left = keys.iter().filter(|(key, value)| !except.contains(&&***key) && is_set(value));
        for (key, _) in left {
            self.claims.leave(format!("`{file}`: `{key}`"));
        }
    }

    fn leave_policy(&mut self, file: &str, key: &str, ours: &str) {
        let hint = format!("set `{ours}` under `[policy]`");
        self.claims.left.push(Notice::new(format!("`{file}`: `{key}`")).hint(hint));
    }
}

fn unreadable(place: impl Display, why: impl Display) -> Error {
    Error::new(format!("{place}: {why}")).hint("mend it, or restore it from git")
}

fn unknown_version(file: &str, version: impl Display) -> Error {
    Error::new(format!("{file} is in format {version}, which this skillpm cannot read"))
        .hint("upgrade skillpm")
}

/// A range in npm's or Composer's syntax, if Cargo's can say the same.
fn tag_range(text: &str) -> Option<Range> {
    let convert = |word: &str| {
        let version = word.trim_start_matches(['^', '~', '<', '>', '=']);
        let operator = &word[..word.len() - version.len()];
        let is_exact = operator.is_empty() && !version.contains(['*', 'x']);
        format!("{}{}", if is_exact { "=" } else { operator }, version.trim_start_matches('v'))
    };
    let words = text.split([' ', ',']).filter(|word| !word.is_empty());
    let range = Vec::from_iter(words.map(convert)).join(", ");
    // A bare `*` would mean the default branch, and not the newest tag.
    let range: Range = if range == "*" { ">=0.0.0" } else { &range }.parse().ok()?;
    range.requirement().is_ok().then_some(range)
}
