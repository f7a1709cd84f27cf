//! The plugins that Claude Code's `settings.json` enables. It records no version of any.

use std::path::Path;

use jsonc_parser::common::Ranged;
use serde_json::Value;

use super::Reader;
use crate::import::EnabledPlugin;
use crate::model::{Error, Result};
use crate::plugin::known;
use crate::project::Project;
use crate::sys::fs::Mode;
use crate::sys::text;

pub const SETTINGS: &str = "settings.json";

pub fn enables_plugins(settings: &Path) -> bool {
    text::read(settings).ok().flatten().is_some_and(|it| it.content.contains("\"enabledPlugins\""))
}

pub fn read(reader: &mut Reader) -> Result<()> {
    let file = reader.project.show(&reader.dir.join(SETTINGS));
    // The file is mostly about other things, so a fault in it is no reason to import nothing.
    let settings: Value = reader
        .json(SETTINGS)
        .unwrap_or_else(|why| {
            reader.claims.leave_because(format!("the plugins in `{file}`"), why);
            None
        })
        .unwrap_or_default();
    let base = reader.project.root.join(reader.claims.member.as_path());
    for (id, is_on) in settings["enabledPlugins"].as_object().into_iter().flatten() {
        if *is_on == false {
            continue;
        }
        let (name, market) = id.rsplit_once('@').unwrap_or((id, ""));
        let source = known::source_of(market, std::slice::from_ref(&settings), &base);
        let source = source.transpose().unwrap_or_else(|| {
            Err(Error::new(format!("nothing says where the marketplace `{market}` is")))
        });
        let file = reader.dir.join(SETTINGS);
        reader.claims.plugins.push(EnabledPlugin {
            id: id.clone(),
            name: name.into(),
            file,
            member: reader.claims.member.clone(),
            source,
        });
    }
    Ok(())
}

impl EnabledPlugin {
    /// Sets it to `false`, which also overrides the user's own settings. No other byte changes.
    pub fn switch_off(&self, project: &Project) -> Result<()> {
        let path = project.destination(&self.file)?;
        let Some(mut settings) = text::read(&path)? else { return Ok(()) };
        let parsed =
            jsonc_parser::parse_to_ast(&settings.content, &Default::default(), &Default::default())
                .map_err(|why| Error::new(format!("`{}`: {why}", project.show(&path))))?;
        let place = parsed.value.as_ref().and_then(|root| {
            let enabled = root.as_object()?.get_object("enabledPlugins")?;
            Some(enabled.get(&self.id)?.value.range())
        });
        let Some(place) = place else { return Ok(()) };
        settings.content.replace_range(place.start..place.end, "false");
        project.write(&path, &settings.to_bytes(), Mode::Plain)
    }
}
