//! `hook call`: finding the hooks that a host's entry stands for, and answering for them.

use std::path::Path;

use serde_json::Value;

use crate::adapter::{Adapter, Surroundings};
use crate::host::{HOSTS, HookDialect, Verdict};
use crate::model::{Result, SkillName};
use crate::ops::{Context, Workspace};
use crate::package::{HOOKS_FOLDER, Hooks, PLUGINS_FOLDER};
use crate::plugin::Settings;
use crate::project::{Project, Scope, Variables};
use crate::requirements::Requirements;
use crate::sync::{Chosen, Selection, StateDir};
use crate::sys::{env, fs, text};

/// The words of a host's entry.
pub struct HookCall<'a> {
    pub dialect: &'a HookDialect,
    pub plugin: &'a SkillName,
    pub digest: &'a str,
}

impl HookCall<'_> {
    /// `here` is where the host started the entry. Whatever is not installed blocks nothing.
    pub fn answer(&self, context: &Context, here: &Path, input: &[u8]) -> Value {
        let projects = context.project.with_outer(here);
        let message = match projects
            .iter()
            .find_map(|project| self.answer_in(context, project, here, input).transpose())
        {
            Some(Ok(answer)) => return answer,
            Some(Err(why)) => Some(format!(
                "The hooks of `{}` did not run: {}",
                self.plugin,
                why.notice().message
            )),
            None if projects.iter().any(|project| self.is_switched_off(context, project)) => None,
            None => {
                let scope = if context.project.scope == Scope::User { " -g" } else { "" };
                Some(format!(
                    "The hooks of `{}` are not installed. Run `skillpm sync{scope}`.",
                    self.plugin
                ))
            }
        };
        (self.dialect.answer)("", &Verdict { message, ..Verdict::default() })
    }

    fn answer_in(
        &self,
        context: &Context,
        project: &Project,
        here: &Path,
        input: &[u8],
    ) -> Result<Option<Value>> {
        let file = project.root.join(HOOKS_FOLDER).join(format!("{}.json", self.plugin));
        let table = fs::read(&file, text::LIMIT)?
            .and_then(|bytes| serde_json::from_slice::<Hooks>(&bytes).ok());
        let table = table.unwrap_or_default();
        let root = project.root.join(PLUGINS_FOLDER).join(self.plugin.as_str());
        let set = table.sets.iter().find(|set| set.is_known_as(self.digest));
        let Some(set) = set.filter(|_| fs::is_dir(&root)) else { return Ok(None) };

        // Such a host has every member's entries, wherever it was started.
        if HOSTS.iter().any(|host| host.id == self.dialect.id && host.has_places_only_at_root())
            && !table.within.is_empty()
        {
            let session = fs::real_path(&folder_of_session(input).unwrap_or(here.to_owned()))?;
            let session = session.strip_prefix(&project.root).unwrap_or(&session);
            if !table.within.iter().any(|glob| glob.covers(session)) {
                return Ok(Some((self.dialect.answer)("", &Verdict::default())));
            }
        }

        let data = project.data_of(self.plugin)?;
        if !fs::is_dir(&data) {
            // In a project that cannot be written, only a hook that keeps data fails.
            drop(StateDir::of(project)?.prepare().and_then(|()| fs::create_dirs(&data)));
        }
        let reads_dotenv = !table.settings.is_empty()
            && Requirements::read(project)?.is_some_and(|own| own.dotenv);
        let variables = reads_dotenv.then(|| Variables::load(project, &*context.progress));
        let with_value = |(key, default): (&String, &Option<String>)| {
            let name = Settings::variable(key);
            let in_file =
                || Some(variables.as_ref()?.get(&name.parse().ok()?)?.expose().to_owned());
            let value = env::var(&name).or_else(in_file).or(default.clone());
            (key.clone(), value.unwrap_or_default())
        };
        let around = Surroundings {
            plugin: self.plugin.clone(),
            root,
            data,
            project: match project.scope {
                Scope::Project => project.root.clone(),
                Scope::User => folder_of_session(input).unwrap_or(here.to_owned()),
            },
            settings: table.settings.iter().map(with_value).collect(),
        };
        Ok(Some(Adapter { dialect: self.dialect, table: &table, set, around }.answer(input)))
    }

    fn is_switched_off(&self, context: &Context, project: &Project) -> bool {
        Workspace::read(&Context { project: project.clone(), ..context.clone() }).is_ok_and(
            |workspace| {
                let chosen = Chosen::new(
                    &workspace.requirements,
                    &workspace.lock,
                    &Selection::default(),
                    project.scope,
                );
                chosen.switched_off.contains(self.plugin)
            },
        )
    }
}

/// Cursor starts a user's own hooks in its settings folder.
fn folder_of_session(input: &[u8]) -> Option<std::path::PathBuf> {
    let input: Value = serde_json::from_slice(input).ok()?;
    let folder = input["workspace_roots"][0].as_str().or(input["cwd"].as_str())?;
    Some(folder.into()).filter(|folder: &std::path::PathBuf| fs::is_dir(folder))
}
