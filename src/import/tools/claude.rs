//! The plugins that Claude Code's `settings.json` enables. It records no version of any.

use std::path::Path;

use jsonc_parser::common::Ranged;
use serde_json::Value;

use super::Reader;
use crate::import::EnabledPlugin;
use crate::model::{Error, Result};
use crate::project::Project;
use crate::sys::fs::Mode;
use crate::sys::{env, text};

pub const SETTINGS: &str = "settings.json";
/// Claude Code knows this marketplace without being told where it is.
const OFFICIAL: (&str, &str) = ("claude-plugins-official", "anthropics/claude-plugins-official");

/// Where Claude Code keeps the user's own settings and marketplaces.
pub fn user_folder() -> Result<std::path::PathBuf> {
    env::path_var("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(env::home()?.join(".claude")), Ok)
}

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
    let known = text::read(&user_folder()?.join("plugins/known_marketplaces.json"))?;
    let known: Value =
        known.and_then(|it| serde_json::from_str(&it.content).ok()).unwrap_or_default();
    for (id, is_on) in settings["enabledPlugins"].as_object().into_iter().flatten() {
        if *is_on == false {
            continue;
        }
        let (name, market) = id.rsplit_once('@').unwrap_or((id, ""));
        let source = match settings["extraKnownMarketplaces"].get(market).or(known.get(market)) {
            Some(marketplace) => spelling(reader, &marketplace["source"]),
            None if market == OFFICIAL.0 => Ok(OFFICIAL.1.to_owned()),
            None => Err(Error::new(format!("nothing says where the marketplace `{market}` is"))),
        };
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

/// A marketplace's source, as `add` takes it.
fn spelling(reader: &Reader, source: &Value) -> Result<String> {
    let text = |key: &str| {
        source[key].as_str().ok_or_else(|| Error::new(format!("its marketplace has no `{key}`")))
    };
    let at_ref = text("ref").map(|name| format!("#{name}")).unwrap_or_default();
    let is_at_root = text("path").map_or(true, |it| {
        it.ends_with(".claude-plugin/marketplace.json") && it.matches('/').count() == 1
    });
    match text("source")? {
        "github" if is_at_root => Ok(format!("{}{at_ref}", text("repo")?)),
        "git" if is_at_root => Ok(format!("{}{at_ref}", text("url")?)),
        "npm" => Ok(format!("npm:{}", text("package")?)),
        "directory" => {
            let base = reader.project.root.join(reader.claims.member.as_path());
            Ok(base.join(text("path")?).display().to_string())
        }
        _ => Err(Error::new("its marketplace is a single file, and not a repository or a folder")),
    }
}
