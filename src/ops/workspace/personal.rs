//! A workspace with personal choices: two manifests and two locks, which commands see as one of each.

use std::collections::BTreeSet;

use super::Workspace;
use crate::lock::LockFile;
use crate::manifest::Editor;
use crate::model::{Error, Notice, Result, SkillName, list};
use crate::ops::baselines::Pinned;
use crate::project::{MANIFEST, PERSONAL_MANIFEST};
use crate::requirements::{Personal, Requirements};
use crate::resolve::{self, Inputs, Intent, Resolution, Unresolved};
use crate::sys::text::Text;

const HEADING: &str = "# Your own choices in this project. Git ignores this file.\n";

/// Whose manifest a command edits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Project,
    Person,
}

impl Workspace {
    /// Turns the command into one that edits `skills.local.toml`, and leaves the project's files be.
    pub fn for_person(mut self) -> Result<Self> {
        Personal::refuse_tracked(self.project())?;
        self.owner = Owner::Person;
        Ok(self)
    }

    pub fn personal_editor(&self) -> Result<Editor> {
        match &self.requirements.personal {
            Some(personal) => Editor::new(&personal.text),
            None => Editor::new(&Text { content: HEADING.to_owned(), ..Text::default() }),
        }
    }

    pub fn edit_personal(&mut self, editor: Editor) -> Result<()> {
        let personal = Personal::parse(editor.finish())?;
        self.set_requirements(self.requirements.clone(), Some(personal))
    }

    /// Refuses a command that would write `name` into the other manifest than the one that has it.
    pub fn check_owner(&self, name: &SkillName) -> Result<()> {
        let is_shared =
            self.lock.skills.contains_key(name) && !self.lock.personal.skills.contains(name);
        match self.owner {
            Owner::Project if self.requirements.is_personal(name) => Err(Error::new(format!(
                "`{name}` is your own, in {PERSONAL_MANIFEST}, and this would change {MANIFEST}"
            ))
            .hint(format!(
                "edit its entry there, or to share it, first run `skillpm remove {name}`"
            ))),
            Owner::Person if is_shared => {
                Err(Error::new(format!("the project has `{name}` already")).hint(format!(
                    "switch it on with `skillpm enable {name}`, or add yours with `--as NAME`"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Resolves the project's entries as if the person had none, and then the person's around them.
    pub(super) fn resolve_in_turn(
        &self,
        inputs: Inputs,
        intent: Intent,
    ) -> Result<Resolution, Unresolved> {
        let requirements = &self.requirements.clone().without_personal();
        let (shared_lock, own_pins) = self.lock.split_file();
        let first = Inputs { requirements, lock: &shared_lock, ..inputs };
        let first_intent =
            if self.owner == Owner::Person { Intent::Frozen } else { intent.clone() };
        let mut all = resolve::resolve(first, first_intent)?;

        let mut requirements = self.requirements.clone();
        for (name, entry) in &all.live.skills {
            // The project may come to include or require a skill that the person had added.
            if requirements.is_personal(name) {
                requirements.skills.remove(name);
                self.warn(overruled(name.as_str()));
            }
            if let Some(server) =
                entry.capabilities.mcp.keys().find(|it| requirements.is_personal_server(it))
            {
                let error = Error::new(format!("the project's `{name}` defines that server"));
                return Err(requirements.servers[server]
                    .origin
                    .blame(error.hint("give yours another name"))
                    .into());
            }
        }
        let has_own = requirements.skills.values().any(|it| it.origin.is_personal())
            || requirements.servers.values().any(|it| it.origin.is_personal());
        if !has_own {
            return Ok(all);
        }

        let mut old = all.lock.clone();
        old.add_personal(&own_pins);
        old.personal = Default::default();
        // A personal skill may meet a need that the project's lock calls unmet. That must not make
        // the lock stale, so a frozen run is judged on the personal pins alone, and asks no source.
        let is_frozen = matches!(intent, Intent::Frozen);
        let shared_names = BTreeSet::from_iter(all.lock.skills.keys().cloned());
        let intent = match intent {
            Intent::Update(targets) => Intent::Update(targets.holding(shared_names)),
            Intent::Survey(targets) => Intent::Survey(targets.holding(shared_names)),
            Intent::Adopt(_) | Intent::Complete => Intent::Complete,
            Intent::Frozen | Intent::Offline => Intent::Offline,
        };
        let lock = &LockFile::of(old);
        let second = Inputs { requirements: &requirements, lock, patches: &all.patches, ..inputs };
        let own = resolve::resolve(second, intent)?;
        let moved = all
            .live
            .entries()
            .find(|it| own.live.get(it.name()).is_some_and(|new| new.pin.hash() != it.pin.hash()));
        if let Some(entry) = moved {
            let message =
                format!("a skill in {PERSONAL_MANIFEST} needs another version of `{}`", entry.id);
            return Err(Error::new(message)
                .hint("the project's pin holds; choose a version that fits it")
                .into());
        }

        all.lock.add_personal(&own.lock);
        all.live.add_personal(&own.live);
        let is_own = |name: &SkillName| all.lock.personal.skills.contains(name);
        all.findings.extend(own.findings.into_iter().filter(|(name, _)| is_own(name)));
        all.wants.extend(own.wants.into_iter().filter(|(name, _)| is_own(name)));
        all.unchecked.extend(own.unchecked);
        all.patches = own.patches;
        let differs = |(name, entry): &(&SkillName, _)| {
            is_own(name) && own_pins.skills.get(*name) != Some(*entry)
        };
        let changed =
            list(all.lock.skills.iter().filter(differs).map(|(name, _)| format!("`{name}`")));
        if is_frozen && !changed.is_empty() {
            return Err(Unresolved::Stale(vec![format!("your own pins are behind for {changed}")]));
        }
        Ok(all)
    }
}

/// A person's entry may use a baseline's source, so the entries wait until the baselines are known.
pub(super) fn layered(
    shared: Requirements,
    personal: Option<Personal>,
    baselines: &Pinned,
) -> Result<Requirements> {
    if baselines.is_err() {
        return Ok(shared.with_hosts_of(personal));
    }
    shared.with_personal(personal)
}

pub(in crate::ops) fn overruled(name: &str) -> Notice {
    Notice::new(format!(
        "the project has a `{name}` too, so yours in {PERSONAL_MANIFEST} is left out"
    ))
    .hint("take yours out, or give it another name")
}
