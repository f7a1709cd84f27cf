//! What one person asks for on top of the project: `skills.local.toml`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{File, Layer, Origin, Requirements};
use crate::manifest::RawPersonal;
use crate::model::{Error, GroupName, Result, ServerName, SkillName};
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
        File::Personal(Arc::clone(&self.text)).origin(table, key)
    }

    /// Whether the file has an entry for `name`, even one that is overruled.
    pub fn declares(&self, name: &SkillName) -> bool {
        self.keys.tables().iter().any(|(_, entries)| entries.contains_key(name))
    }
}

impl Requirements {
    /// These, with a person's entries added. The project's sources and policy hold for those too.
    pub fn with_personal(self, personal: Option<Personal>) -> Result<Self> {
        let mut all = self.without_personal();
        let Some(mut personal) = personal else { return Ok(all) };
        let tables = personal.keys.tables();
        let servers = &personal.keys.mcp;
        let file = File::Personal(Arc::clone(&personal.text));
        let sources = all.sources.clone();
        personal.overruled =
            all.add(&Layer { file, tables, servers, sources, awaits_sources: false })?;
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
