//! Opensquad's squads and agents, and the skills that they ask for.

mod edit;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;

pub use self::edit::Addition;
use crate::model::{Error, Result, list, nearest};
use crate::skill::Document;
use crate::skill::yaml::{self, YamlError};
use crate::sys::{fs, text};

const SQUAD_FILE: &str = "squad.yaml";

/// Whether every host has this skill built in, so that it is never installed or injected.
pub fn is_native(skill: &str) -> bool {
    matches!(skill, "web_search" | "web_fetch")
}

/// An agent's file.
pub struct Agent {
    /// The whole file, with `\n` line ends.
    pub text: String,
    /// The skills that it lists, in order, each once, and without the native ones.
    pub skills: Vec<String>,
}

impl Agent {
    /// Errors call the file `shown`.
    pub fn read(file: &Path, shown: &str) -> Result<Self> {
        let text = read_text(file, shown)?;
        let document = Document::parse(text.as_bytes()).map_err(|error| error.context(shown))?;
        document.check_closed().map_err(|error| error.context(format!("{shown}, line 1")))?;
        if let Some(error) = document.yaml_error {
            return Err(not_yaml(shown, error));
        }
        let skills = listed(document.fields.get("skills"), &text, shown)?;
        Ok(Self { text, skills })
    }
}

/// A skill that a squad cannot run without.
pub struct Need {
    pub skill: String,
    /// The agent that lists it, unless the squad itself does.
    pub agent: Option<String>,
}

impl Need {
    /// `CODE`, or `CODE/AGENT`.
    pub fn whose(&self, squad: &Squad) -> String {
        self.agent.as_ref().map_or(squad.code.clone(), |agent| format!("{}/{agent}", squad.code))
    }
}

/// What could be read of a squad. One bad file does not hide what the others ask for.
pub struct Squad {
    pub code: String,
    pub needs: Vec<Need>,
    pub errors: Vec<Error>,
}

/// The `squads` folder of a project.
pub struct Squads {
    project: PathBuf,
    codes: Vec<String>,
}

impl Squads {
    pub fn of(project: &Path) -> Result<Self> {
        let folders = fs::entries(&project.join("squads"))?.into_iter();
        let squads = folders.filter(|folder| folder.path().join(SQUAD_FILE).exists());
        let codes = squads.map(|folder| folder.file_name().to_string_lossy().into_owned());
        Ok(Self { project: project.to_owned(), codes: codes.collect() })
    }

    pub fn all(&self) -> Vec<Squad> {
        self.codes.iter().map(|code| self.read(code)).collect()
    }

    pub fn get(&self, code: &str) -> Result<Squad> {
        Ok(self.read(self.known(code)?))
    }

    /// Takes `CODE`, or `squads/CODE/` as a shell completes it.
    fn known(&self, code: &str) -> Result<&str> {
        let code = code.strip_prefix("squads/").unwrap_or(code).trim_end_matches('/');
        let codes = || self.codes.iter().map(String::as_str);
        codes().find(|known| *known == code).ok_or_else(|| {
            let hint = match nearest(code, codes()) {
                Some(near) => format!("did you mean `{near}`?"),
                None if self.codes.is_empty() => format!("a squad is `squads/CODE/{SQUAD_FILE}`"),
                None => format!("the squads are {}", list(codes())),
            };
            Error::missing(format!("there is no squad `{code}`")).hint(hint)
        })
    }

    fn read(&self, code: &str) -> Squad {
        let shown = format!("squads/{code}/{SQUAD_FILE}");
        let own =
            read_text(&self.project.join(&shown), &shown).and_then(|t| own_skills(&t, &shown));
        let mut lists = vec![(None, own)];
        let folder = format!("squads/{code}/agents");
        let files = fs::entries(&self.project.join(&folder)).unwrap_or_else(|error| {
            lists.push((None, Err(error.into())));
            Vec::new()
        });
        for file in files {
            let name = file.file_name().to_string_lossy().into_owned();
            if let Some(id) = name.strip_suffix(".agent.md").or(name.strip_suffix(".custom.md")) {
                let agent = Agent::read(&file.path(), &format!("{folder}/{name}"));
                lists.push((Some(id.to_owned()), agent.map(|agent| agent.skills)));
            }
        }
        let mut squad = Squad { code: code.to_owned(), needs: Vec::new(), errors: Vec::new() };
        for (agent, skills) in lists {
            let need = |skill| Need { skill, agent: agent.clone() };
            match skills {
                Ok(skills) => squad.needs.extend(skills.into_iter().map(need)),
                Err(error) => squad.errors.push(error),
            }
        }
        squad
    }
}

fn read_text(file: &Path, shown: &str) -> Result<String> {
    let text =
        text::read(file)?.ok_or_else(|| Error::new(format!("there is no file `{shown}`")))?;
    Ok(text::with_lf(&text.content).into_owned())
}

fn not_yaml(shown: &str, YamlError { line, message }: YamlError) -> Error {
    Error::new(format!("{shown}, line {line}: {message}"))
        .hint("mend the YAML; a value that holds `: ` needs quotes")
}

/// The skills that the text of a squad.yaml lists.
fn own_skills(text: &str, shown: &str) -> Result<Vec<String>> {
    match yaml::parse(text).map_err(|error| not_yaml(shown, error))? {
        Value::Object(fields) => listed(fields.get("skills"), text, shown),
        Value::Null => Ok(Vec::new()),
        _ => Err(Error::new(format!("{shown}, line 1: it is not a map of fields"))),
    }
}

fn listed(field: Option<&Value>, text: &str, shown: &str) -> Result<Vec<String>> {
    let names = match field {
        None | Some(Value::Null) => Some(Vec::new()),
        Some(Value::Array(items)) => items.iter().map(yaml::text).collect(),
        Some(_) => None,
    };
    let names = names.ok_or_else(|| {
        let line = yaml::line_of(text, "skills").unwrap_or(1);
        Error::new(format!("{shown}, line {line}: `skills` is not a list of names"))
            .hint("write it as `skills: [one, another]`")
    })?;
    Ok(names.into_iter().filter(|name| !is_native(name)).unique().collect())
}
