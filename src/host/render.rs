//! From a part to the outputs that give it to one host.
//!
//! Each host's file has a `render` that names the parts which the host has a place for, and leaves
//! the rest to [`Rendering::as_usual`]. Nothing here touches a disk.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::commands::Fillings;
use super::gaps::{Gap, Lack};
use super::located::{Folder, Places};
use super::output::{Key, Output, WantedCopy, WantedEntry};
use super::places::{PLUGINS, Place};
use crate::model::{Kept, Notice, Result, SkillName, Subdir};
use crate::package::{PLUGINS_FOLDER, Package, Part, Prompt, Root};
use crate::project::Scope;
use crate::skill::{File, Files, SKILL_FILE};
use crate::sys::fs;

#[derive(Default)]
pub struct Rendered {
    pub outputs: Vec<Output>,
    pub gaps: Vec<Gap>,
    /// Why a host will not load what it is given, as the project is laid out.
    pub doubts: BTreeSet<Notice>,
}

/// One part on its way to one host.
pub struct Rendering<'a> {
    pub places: &'a Places,
    pub package: &'a Package,
    pub(super) keep: &'a BTreeSet<Kept>,
    /// The host's name. One of the project's `dirs` has none.
    pub(super) host: Option<&'static str>,
    pub skills: Option<&'a Folder>,
    pub(super) has_mcp_file: bool,
    /// Whether it finds skills two folders down, where those of a whole plugin lie.
    pub(super) finds_nested_skills: bool,
    /// Whether another host gets the whole plugin in this one's skills folder.
    pub(super) is_beside_whole_plugin: bool,
    /// What the part is installed as.
    pub name: &'a SkillName,
    pub(super) rendered: &'a mut Rendered,
}

impl Rendering<'_> {
    /// What any host gets: skills, servers if it has an MCP file, and the plugin that they point into.
    pub fn as_usual(&mut self, part: &Part) -> Result<()> {
        match part {
            Part::Skill => self.whole_among_skills(),
            Part::Plugin => self.whole_in(self.places.folder(&PLUGINS)?),
            Part::InnerSkill(name, folder) => self.inner_skill(name, folder)?,
            Part::Agent(agent) => self.lacks(Lack::Agent, &agent.name),
            Part::Command(command) => self.lacks(Lack::Command, &command.name),
            Part::ForPeople(_) => {}
            Part::Hooks(hooks) => {
                let events = hooks.sets.iter().map(|set| &set.event).chain(&hooks.unportable);
                events.for_each(|event| self.lacks(Lack::Hooks, event));
            }
            Part::Server { name, is_portable } => {
                if !is_portable || !self.has_mcp_file {
                    self.lacks(Lack::Server, name);
                }
            }
            Part::Extra(kind, name) => self.lacks(Lack::Extra(*kind), name),
            Part::Lsp(name) => self.lacks(Lack::Lsp, name),
        }
        Ok(())
    }

    pub fn whole_among_skills(&mut self) {
        if let Some(folder) = self.skills {
            self.whole_in(folder);
        }
    }

    fn whole_in(&mut self, folder: &Folder) {
        self.copy(folder, WantedCopy::whole(&self.package.entry));
    }

    pub fn copy(&mut self, folder: &Folder, copy: WantedCopy) {
        self.rendered.outputs.push(Output::Copy(folder.clone(), self.name.clone(), copy));
    }

    fn inner_skill(&mut self, own_name: &SkillName, inside: &Subdir) -> Result<()> {
        let Some(folder) = self.skills else { return Ok(()) };
        // Loose skills beside a whole plugin would be listed twice by the host that loads it.
        if self.is_beside_whole_plugin {
            if let Some(host) = self.host
                && !self.finds_nested_skills
            {
                let why = "its skills folder is also that of a host which loads plugins whole";
                let message = format!("{host} gets no skills of plugins: {why}");
                self.doubt(
                    Notice::new(message)
                        .hint("if one skills folder is a link to the other, remove the link"),
                );
            }
            return Ok(());
        }
        let new_name = (self.name != own_name).then_some(self.name);
        let files = self.package.cut(inside, new_name, &self.root(folder)?)?;
        self.copy(folder, WantedCopy::piece(&self.package.entry, files));
        Ok(())
    }

    /// Writes an agent as one file of `place`. Unless the host can hold it to its tools, it is left out.
    pub fn agent(
        &mut self,
        place: &Place,
        agent: &Prompt,
        can_hold: bool,
        spell: impl Fn(&Spelled) -> String,
    ) -> Result<()> {
        if !can_hold || agent.tools.is_in_doubt {
            let is_kept = self.keep.iter().any(|kept| kept.agent() == agent.name.as_str());
            self.lacks(if is_kept { Lack::ToolLimit } else { Lack::LimitedAgent }, &agent.name);
            if !is_kept {
                return Ok(());
            }
        }
        let body = &self.root(self.places.folder(place)?)?.fill_in(&agent.body);
        self.file(
            place,
            "",
            spell(&Spelled { name: self.name.as_str(), description: &agent.description, body }),
        )
    }

    /// Writes a command as one file of `place`.
    pub fn command(
        &mut self,
        place: &Place,
        command: &Prompt,
        fillings: &Fillings,
        spell: impl Fn(&Spelled) -> String,
    ) -> Result<()> {
        let body = self.root(self.places.folder(place)?)?.fill_in(&command.body);
        let body = &if command.is_native { body } else { fillings.spell(command, &body) };
        self.file(
            place,
            "",
            spell(&Spelled { name: self.name.as_str(), description: &command.description, body }),
        )
    }

    /// Writes a command as a skill that only a person may start.
    pub fn command_as_skill(&mut self, folder: &Folder, command: &Prompt) -> Result<()> {
        let body = &Fillings::NONE.spell(command, &self.root(folder)?.fill_in(&command.body));
        let skill = Spelled { name: self.name.as_str(), description: &command.description, body };
        let text = skill
            .markdown(&format!("name: {}\ndisable-model-invocation: true\n", json!(skill.name)));
        self.copy(
            folder,
            WantedCopy::piece(
                &self.package.entry,
                Files::new(vec![File::text(SKILL_FILE, text)?])?,
            ),
        );
        Ok(())
    }

    /// Has Codex leave the skill that has just been put in `folder` to people.
    pub fn sidecar(&mut self, folder: &Folder) {
        self.rendered.outputs.push(Output::Sidecar(folder.clone(), self.name.clone()));
    }

    /// Writes one file of `place`, which is named after the part with `suffix` added.
    pub fn file(&mut self, place: &Place, suffix: &str, text: String) -> Result<()> {
        let folder = self.places.folder(place)?;
        let name = format!("{}{suffix}", self.name);
        let name = name.parse().ok().or(SkillName::slug(&name)).unwrap_or(self.name.clone());
        let files = Files::new(vec![File::text(&folder.file_name(&name), text)?])?;
        self.rendered.outputs.push(Output::Copy(
            folder.clone(),
            name,
            WantedCopy::piece(&self.package.entry, files),
        ));
        Ok(())
    }

    pub fn retire(&mut self, place: &Place, key: Key, value: Value) -> Result<()> {
        self.rendered.outputs.push(Output::Retired(self.places.file(place)?.clone(), key, value));
        Ok(())
    }

    pub fn entry(&mut self, place: &Place, key: Key, value: Value) -> Result<()> {
        let file = self.places.file(place)?;
        let entry = WantedEntry { value, owners: vec![self.package.name().clone()], server: None };
        self.rendered.outputs.push(Output::Entry(file.clone(), key, entry));
        Ok(())
    }

    pub fn lacks(&mut self, lack: Lack, name: impl ToString) {
        if let Some(host) = self.host {
            let owner = self.package.name().clone();
            self.rendered.gaps.push(Gap { host, owner, lack, name: name.to_string() });
        }
    }

    pub fn doubt(&mut self, notice: Notice) {
        self.rendered.doubts.insert(notice);
    }

    /// How a piece in `folder` refers to its whole plugin.
    pub fn root(&self, folder: &Folder) -> Result<Root> {
        let home = self.places.folder(&PLUGINS)?.path.join(self.package.name().as_str());
        let from_project = match self.places.scope {
            Scope::Project => format!("{PLUGINS_FOLDER}/{}", self.package.name()),
            // A user's own plugins are used from any folder, so only a whole path finds them.
            Scope::User => home.display().to_string(),
        };
        Ok(self.package.root(from_project, fs::relative(&home, &folder.path)))
    }
}

/// What every host understands of an agent or a command.
pub struct Spelled<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub body: &'a str,
}

impl Spelled<'_> {
    /// As Markdown, with `more` lines of frontmatter.
    pub fn markdown(&self, more: &str) -> String {
        format!("---\ndescription: {}\n{more}---\n{}", json!(self.description), self.body)
    }
}

pub fn toml_lines(fields: &[(&str, &str)]) -> String {
    fields.iter().map(|(key, text)| format!("{key} = {}\n", toml::Value::from(*text))).collect()
}
