//! What one person asks for on top of the project: `skills.local.toml`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Declared, Origin, Requirements};
use crate::manifest::RawPersonal;
use crate::model::{Error, GroupName, Kind, Result, ServerName, SkillName};
use crate::project::{Checkout, PERSONAL_LOCK, PERSONAL_MANIFEST, Project, syntax};
use crate::sys::text::{self, Text};

#[derive(Clone)]
pub struct Personal {
    pub text: Arc<Text>,
    keys: RawPersonal,
    /// The entries that are left out, because the project has one of that name.
    pub overruled: Vec<String>,
}

impl Personal {
    /// The person's choices, if they have made any.
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let Some(text) = text::read(&project.destination(PERSONAL_MANIFEST)?)? else {
            return Ok(None);
        };
        Self::refuse_tracked(project)?;
        Self::parse(text).map(Some)
    }

    /// A file that came with a clone is somebody else's, and no reviewer looks for entries in it.
    pub fn refuse_tracked(project: &Project) -> Result<()> {
        let Some(checkout) = Checkout::readable_around(&project.root)? else { return Ok(()) };
        for file in [PERSONAL_MANIFEST, PERSONAL_LOCK] {
            if checkout.tracks(&project.root.join(file)) {
                return Err(Error::new(format!(
                    "git tracks {file}, which is for one person alone"
                ))
                .hint(format!(
                    "if it is yours, run `git rm --cached {file}`; if not, `git rm {file}`"
                )));
            }
        }
        Ok(())
    }

    pub fn parse(text: Text) -> Result<Self> {
        let keys = syntax::parse(PERSONAL_MANIFEST, &text.content)?;
        Ok(Self { text: Arc::new(text), keys, overruled: Vec::new() })
    }

    pub fn hosts(&self) -> &[String] {
        &self.keys.project.hosts
    }

    /// The names that are switched on or off.
    pub fn enabled(&self) -> &BTreeMap<String, bool> {
        &self.keys.enabled
    }

    pub fn enabled_groups(&self) -> &BTreeMap<GroupName, bool> {
        &self.keys.enabled_groups
    }

    pub fn origin(&self, table: &'static str, key: &str) -> Origin {
        Origin::personal(&self.text, table, key)
    }

    /// Whether the file has an entry for `name`, even one that is overruled.
    pub fn declares(&self, name: &SkillName) -> bool {
        self.keys.skills.contains_key(name) || self.keys.plugins.contains_key(name)
    }
}

impl Requirements {
    /// These, with a person's entries added. The project's sources and policy hold for those too.
    pub fn with_personal(self, personal: Option<Personal>) -> Result<Self> {
        let mut all = self.without_personal();
        let Some(mut personal) = personal else { return Ok(all) };
        let (keys, mut overruled) = (&personal.keys, Vec::new());
        for (kind, entries) in [(Kind::Skill, &keys.skills), (Kind::Plugin, &keys.plugins)] {
            for (name, entry) in entries {
                let origin = personal.origin(kind.table(), name.as_str());
                if all.is_personal(name) {
                    return Err(origin.blame(Error::new("a skill has that name too")));
                } else if all.skills.contains_key(name) {
                    overruled.push(name.to_string());
                    continue;
                }
                let value = all.spec_as(kind, &entry.to_table()).map_err(|it| origin.blame(it))?;
                all.skills.insert(name.clone(), Declared { value, origin });
            }
        }
        for (name, server) in &keys.mcp {
            if all.servers.contains_key(name) {
                overruled.push(name.to_string());
                continue;
            }
            let origin = personal.origin("mcp", name.as_str());
            all.servers.insert(name.clone(), Declared { value: server.clone(), origin });
        }
        personal.overruled = overruled;
        all.personal = Some(personal);
        Ok(all)
    }

    /// These, with a person's hosts and switches but none of their entries yet.
    pub fn with_hosts_of(mut self, personal: Option<Personal>) -> Self {
        self.personal = personal;
        self
    }

    /// What the project asks for, of everybody.
    pub fn without_personal(mut self) -> Self {
        if self.personal.take().is_some() {
            self.skills.retain(|_, spec| !spec.origin.is_personal());
            self.servers.retain(|_, server| !server.origin.is_personal());
        }
        self
    }

    pub fn is_personal(&self, name: &SkillName) -> bool {
        self.skills.get(name).is_some_and(|spec| spec.origin.is_personal())
    }

    pub fn is_personal_server(&self, name: &ServerName) -> bool {
        self.servers.get(name).is_some_and(|server| server.origin.is_personal())
    }
}
