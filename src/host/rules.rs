//! The ways in which a host can be given a rule, so that it reads each one once.
//!
//! | Way | For a host that | A rule with a scope |
//! |---|---|---|
//! | A file in a folder | Loads a folder of rules | Says its scope in the host's words |
//! | A file that the settings list | Has a list of files to load | Is one line that says when to read which file |
//! | A section of a [marked block](super::rule_block) | Has one text of instructions | The same line |

use itertools::Itertools;
use serde_json::json;

use super::json::member_name;
use super::output::Key;
use super::places::{ALWAYS, ORIGINALS, PLUGINS, Place};
use super::render::{Rendering, Taker};
use super::rule_block;
use crate::model::{Digest, FileGlob, Result, SkillName};
use crate::package::{Part, Rule};
use crate::project::Scope;
use crate::skill::Applies;

impl Rendering<'_> {
    /// Writes a rule as one file of `place`. `header` gives the frontmatter for its patterns, of which
    /// one that always applies has none.
    pub fn rule_in_folder(
        &mut self,
        place: &Place,
        rule: &Rule,
        header: impl Fn(&[FileGlob]) -> String,
    ) -> Result<()> {
        let text = match &rule.applies {
            Applies::To(paths) => header(paths) + &self.body_of(rule)?,
            Applies::Always | Applies::OnRequest => header(&[]) + &self.always_carried(rule)?,
        };
        self.file(place, "", text)
    }

    /// Writes a rule as a file, and names that in the list at `pointer` in the host's settings.
    pub fn rule_in_list(&mut self, pointer: &str, rule: &Rule) -> Result<()> {
        let (name, text) = (&self.unique_name()?, self.always_carried(rule)?);
        Rendering { name, rendered: &mut *self.rendered, ..*self }.file(&ALWAYS, "", text)?;
        self.list_file(pointer, &self.path_in(&ALWAYS, &format!("{name}.md"))?);
        Ok(())
    }

    /// Members may each have an own rule of one name, and one may meet the root's in a list or a block.
    fn unique_name(&self) -> Result<SkillName> {
        match self.package.own.as_ref().and_then(|own| own.member.as_ref()) {
            Some(member) => {
                format!("{:.54}--{:.8}", self.name.as_str(), Digest::of(member.as_str()).hex())
                    .parse()
            }
            None => Ok(self.name.clone()),
        }
    }

    pub fn list_file(&mut self, pointer: &str, path: &str) {
        let path = json!(path);
        if let Some(file) = self.mcp_file {
            self.entry_in(file, Key::Setting(format!("{pointer}/{}", member_name(&path))), path);
        }
    }

    /// Writes a rule into the block of the file at `place`.
    pub fn rule_in_file(&mut self, place: &Place, rule: &Rule) -> Result<()> {
        let text = rule_block::entry(&self.always_carried(rule)?);
        self.entry(place, Key::Rule(self.unique_name()?), text)
    }

    /// Writes a rule into the block of the instructions in the host's config.
    pub fn rule_in_config(&mut self, rule: &Rule) -> Result<()> {
        let text = rule_block::entry(&self.always_carried(rule)?);
        if let Some(file) = self.mcp_file {
            self.entry_in(file, Key::Rule(self.unique_name()?), text);
        }
        Ok(())
    }

    /// Whether `reader` finds a rule in `AGENTS.md`, since some host can have it in no other way.
    pub(super) fn is_in_agents_file(&self, rule: &Rule, reader: &Taker) -> bool {
        let has_no_other_way = |other: &Taker| other.is_host() && !other.has_rules;
        self.places.scope == Scope::Project
            && self.places.agents_file_readers.contains(&reader.id)
            && self.takers(rule).any(has_no_other_way)
    }

    /// Whether the host with this id gets a rule by its own means.
    pub fn is_rule_for(&self, rule: &Rule, host: &str) -> bool {
        self.takers(rule).any(|reader| reader.id == host && !self.is_in_agents_file(rule, reader))
    }

    /// A plugin may have a rule for some hosts only.
    fn takers(&self, rule: &Rule) -> impl Iterator<Item = &Taker> {
        let is_it = |part: &Part| matches!(part, Part::Rule(own) if own.name == rule.name);
        let fellows = self.fellows.iter();
        fellows.filter(move |reader| self.package.parts_for(reader.id).any(is_it))
    }

    pub fn body_of(&self, rule: &Rule) -> Result<String> {
        let root = self.root(self.places.folder(&PLUGINS)?)?;
        Ok(format!("{}\n", root.fill_in(rule.body.trim_start_matches('\n').trim_end())))
    }

    /// What every prompt has of a rule in a host that knows no scopes.
    fn always_carried(&self, rule: &Rule) -> Result<String> {
        let when = match (&rule.applies, &rule.description) {
            (Applies::Always, _) => return self.body_of(rule),
            (Applies::To(paths), _) => {
                let paths = paths.iter().map(|path| format!("`{path}`")).join(" or ");
                format!("Before you work on a file that matches {paths}")
            }
            (Applies::OnRequest, Some(topic)) => {
                format!("When \"{}\" fits your task", topic.split_whitespace().join(" "))
            }
            (Applies::OnRequest, None) => {
                format!("When the user asks for the rule `{}`", self.name)
            }
        };
        let file = match (&self.package.own, &rule.path) {
            (Some(own), _) => own.shown.clone(),
            (_, Some(path)) => {
                self.path_in(&PLUGINS, &format!("{}/{path}", self.package.name()))?
            }
            (None, None) => self.path_in(&ORIGINALS, &format!("{}.md", self.package.name()))?,
        };
        let from = if self.places.scope == Scope::Project { " in the project's root" } else { "" };
        Ok(format!("{when}, read `{file}`{from} and follow it.\n"))
    }

    /// A user's own rules are used from any folder, so only a whole path finds them.
    fn path_in(&self, place: &Place, file: &str) -> Result<String> {
        let folder = self.places.folder(place)?;
        Ok(match self.places.scope {
            Scope::Project => format!("{}/{file}", folder.name),
            Scope::User => folder.path.join(file).display().to_string(),
        })
    }
}
