//! Skills that an agent writes down from what it learned, and its confidence in them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::{Confidence, Registry, Skill, contents};
use crate::author::scaffold;
use crate::model::{Error, Result, SkillName};
use crate::skill::yaml::scalar;
use crate::skill::{File, Files, MAX_BYTES, SKILL_FILE, capabilities, set_value};
use crate::sys::fs::{self, Mode};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    /// Lower-case letters, digits and single hyphens.
    name: SkillName,
    /// What the skill does and when to use it.
    description: String,
    /// The instructions, in Markdown, without frontmatter.
    body: String,
    /// Words or phrases that occur in the tasks it fits.
    #[serde(default)]
    triggers: Vec<String>,
    /// The roles of the agents it fits.
    #[serde(default)]
    roles: Vec<String>,
    /// The field it belongs to, such as `testing`.
    domain: Option<String>,
    /// `low` for something seen once.
    #[serde(default)]
    confidence: Confidence,
}

impl Lesson {
    fn files(&self) -> Result<Files> {
        if self.body.trim().is_empty() {
            return Err(Error::new("the body is empty"));
        }
        let mut header = scaffold::header(&self.name, &self.description)?;
        header.extend(self.domain.iter().map(|domain| format!("domain: {}\n", scalar(domain))));
        header += &format!("confidence: {}\nsource: earned\n", self.confidence);
        for (key, items) in [("triggers", &self.triggers), ("roles", &self.roles)] {
            header.extend(items.first().map(|_| format!("{key}:\n")));
            header.extend(items.iter().map(|item| format!("  - {}\n", scalar(item))));
        }
        let text = format!("---\n{header}---\n\n{}\n", self.body.trim());
        let files = Files::new(vec![File::text(SKILL_FILE, text)?])?;
        // An agent that may write notes must not gain the right to run commands through them.
        if !capabilities(&files, &files.document()?, |_| false).commands.is_empty() {
            return Err(Error::new("the body has a !`command`, which some hosts run unasked")
                .hint("put the command in an ordinary code block"));
        }
        Ok(files)
    }
}

/// Where an agent may write.
pub struct Notebook {
    /// The roots that skillpm installs to. New skills go in the first; any other root is read-only.
    pub roots: Vec<PathBuf>,

    /// The skills that skillpm manages. It is asked at each write, since a server runs for long.
    pub managed: Box<dyn Fn() -> Result<BTreeSet<SkillName>> + Send + Sync>,
}

impl Notebook {
    /// Returns the new skill's folder.
    pub fn save(&self, registry: &Registry, lesson: &Lesson) -> Result<PathBuf> {
        let name = lesson.name.as_str();
        self.check_unmanaged(name)?;
        if registry.get(name).is_some() || registry.why_broken(name).is_some() {
            return Err(Error::no(format!("there is already a skill called `{name}`"))
                .hint("choose another name, or raise that skill's confidence"));
        }
        let root =
            self.roots.first().ok_or_else(|| Error::no("every skills folder is read-only"))?;
        scaffold::create(&lesson.files()?, &root.join(name))?;
        Ok(root.join(name))
    }

    /// Raises a skill's confidence, by one step unless `to` is given. Returns the old and the new.
    pub fn raise(
        &self,
        skill: &Skill,
        to: Option<Confidence>,
    ) -> Result<(Option<Confidence>, Confidence)> {
        let (name, dir) = (skill.name(), fs::real_path(skill.folder()?)?);
        self.check_unmanaged(name)?;
        let holds = |root: &PathBuf| fs::real_path(root).is_ok_and(|root| dir == root.join(name));
        if !self.roots.iter().any(holds) {
            let dir = dir.display();
            return Err(Error::no(format!("`{name}` is in `{dir}`, which is read-only")));
        }
        let from = Confidence::of(skill);
        let now = from.unwrap_or_default();
        let next = if now == Confidence::Low { Confidence::Medium } else { Confidence::High };
        let to = to.unwrap_or(next);
        if to < now {
            return Err(Error::no(format!("`{name}` is at {now}, and confidence only rises")));
        }
        if from != Some(to) {
            let file = contents::locate(&dir, SKILL_FILE)?;
            let old = fs::read(&file, MAX_BYTES)?.unwrap_or_default();
            let Some(new) = set_value(&old, "confidence", &to.to_string()) else {
                let why = "has no frontmatter in which `confidence` can be set";
                return Err(Error::new(format!("`{}` {why}", file.display())));
            };
            // Drafted beside the skills folder, where no host finds what a crash leaves.
            let outside = dir.ancestors().nth(2).unwrap_or(&dir);
            fs::Draft::new(outside, &file, &new, Mode::Plain, fs::Flush::Now)?.publish()?;
        }
        Ok((from, to))
    }

    fn check_unmanaged(&self, name: &str) -> Result<()> {
        if (self.managed)()?.contains(name) {
            return Err(Error::no(format!("`{name}` is managed by skillpm, so it is not changed"))
                .hint("save what you learned under another name"));
        }
        Ok(())
    }
}
