//! From a part to the outputs that give it to one host.
//!
//! Each host's file has a `render` that names the parts which the host has a place for, and leaves
//! the rest to [`Rendering::as_usual`]. Nothing here touches a disk.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::commands::Fillings;
use super::gaps::{Gap, Lack};
use super::located::{ConfigFile, Folder, Places};
use super::output::{Key, Output, WantedCopy, WantedEntry};
use super::places::{ORIGINALS, PLUGINS, Place};
use crate::model::{Notice, Placement, Result, SkillName, Subdir};
use crate::package::{PLUGINS_FOLDER, Package, Part, Prompt, Root};
use crate::plugin::manifest_reader;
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

/// What rendering needs to know of a host. One of the project's `dirs` has an empty id.
#[derive(Clone, Copy)]
pub(super) struct Taker {
    pub id: &'static str,
    pub name: &'static str,
    pub has_rules: bool,
    /// How many folders may lie between its skills folder and a skill.
    pub groups: usize,
}

impl Taker {
    pub fn is_host(&self) -> bool {
        !self.id.is_empty()
    }
}

/// One part on its way to one host.
pub struct Rendering<'a> {
    pub places: &'a Places,
    pub package: &'a Package,
    pub(super) placement: &'a Placement,
    pub(super) host: Taker,
    /// All that get the package, with this one.
    pub(super) fellows: &'a [Taker],
    /// All that the project has.
    pub(super) hosts: &'a [Taker],
    pub skills: Option<&'a Folder>,
    pub(super) mcp_file: Option<&'a ConfigFile>,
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
            Part::Skill if self.package.own.is_some() => self.own_skill()?,
            Part::Skill => self.whole_among_skills(),
            Part::Original => self.whole_in(self.places.folder(&ORIGINALS)?),
            Part::Rule(rule) => self.lacks(Lack::Rule, &rule.name),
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
                if !is_portable || self.mcp_file.is_none() {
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

    fn own_skill(&mut self) -> Result<()> {
        let Package { entry, own, files, .. } = self.package;
        let Some((own, folder)) = own.as_ref().zip(self.skills) else { return Ok(()) };
        let copy = if own.is_linked {
            WantedCopy::link(entry, fs::relative(&own.path, &folder.path))?
        } else {
            WantedCopy::piece(entry, files.clone().unwrap_or_default())
        };
        self.copy(folder, copy);
        Ok(())
    }

    /// Whether the part is the project's own, and lies where a host that reads `place` finds it.
    pub fn lies_in(&self, place: &Place) -> bool {
        let Some(own) = &self.package.own else { return false };
        let Some((folder, ending)) = place.project.split_once('*') else { return false };
        let is_in_folder = format!("/{}", own.shown).contains(&format!("/{folder}"))
            || self.places.folder(place).is_ok_and(|folder| own.path.starts_with(&folder.path));
        is_in_folder && own.shown.ends_with(ending)
    }

    /// Whether the host with this id gets the package too.
    pub fn is_beside(&self, host: &str) -> bool {
        self.fellows.iter().any(|fellow| fellow.id == host)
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
            // Those of a whole plugin lie two folders down.
            if self.host.is_host() && self.host.groups < 2 {
                let host = self.host.name;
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
        if self.is_settled(place, agent)? {
            return Ok(());
        }
        if !can_hold || agent.tools.is_in_doubt {
            let is_kept =
                self.placement.keep.iter().any(|kept| kept.agent() == agent.name.as_str());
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
        if self.is_settled(place, command)? {
            return Ok(());
        }
        let body = self.root(self.places.folder(place)?)?.fill_in(&command.body);
        let body = &if command.is_native { body } else { fillings.spell(command, &body) };
        self.file(
            place,
            "",
            spell(&Spelled { name: self.name.as_str(), description: &command.description, body }),
        )
    }

    /// Whether an agent or a command needs no translating. One in this host's dialect is written as it is.
    fn is_settled(&mut self, place: &Place, prompt: &Prompt) -> Result<bool> {
        let host = Some(manifest_reader(self.host.id));
        match prompt.written.as_ref().filter(|written| written.host == host) {
            Some(written) => self.file(place, "", written.text.clone()).map(|()| true),
            None => Ok(self.lies_in(place)),
        }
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
        if self.lies_in(place) {
            return Ok(());
        }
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
        self.entry_in(self.places.file(place)?, key, value);
        Ok(())
    }

    pub fn entry_in(&mut self, file: &ConfigFile, key: Key, value: Value) {
        let entry = WantedEntry { value, owners: vec![self.package.name().clone()], server: None };
        self.rendered.outputs.push(Output::Entry(file.clone(), key, entry));
    }

    pub fn lacks(&mut self, lack: Lack, name: impl ToString) {
        if self.host.is_host() {
            let host = self.host.name;
            let owner = self.package.name().clone();
            self.rendered.gaps.push(Gap {
                host,
                owner,
                lack,
                name: name.to_string(),
                own: self.package.own.as_ref().map(|own| own.shown.clone()),
            });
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

/// The line of frontmatter that says what to type after a command's name, if it says so.
pub fn hint_line(command: &Prompt) -> String {
    command.hint.iter().map(|hint| format!("argument-hint: {}\n", json!(hint))).collect()
}
