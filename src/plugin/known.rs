//! The marketplaces that Claude Code has been told about.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::{Error, Result};
use crate::sys::{env, text};

/// Claude Code knows this marketplace without being told where it is.
const OFFICIAL: (&str, &str) = ("claude-plugins-official", "anthropics/claude-plugins-official");

/// Where Claude Code keeps the user's own settings and marketplaces.
pub fn user_folder() -> Result<PathBuf> {
    env::path_var("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(env::home()?.join(".claude")), Ok)
}

/// The source of the marketplace `name`, as `add` takes it. `settings` are those of the project in
/// `root`, and they outrank the user's.
pub fn source_of(name: &str, settings: &[Value], root: &Path) -> Result<Option<String>> {
    let of_user = |file| -> Result<Value> {
        let text = text::read(&user_folder()?.join(file))?;
        Ok(text.and_then(|text| serde_json::from_str(&text.content).ok()).unwrap_or_default())
    };
    let own = of_user("settings.json")?;
    let added = of_user("plugins/known_marketplaces.json")?;
    let declared = settings.iter().chain([&own]).map(|file| &file["extraKnownMarketplaces"]);
    match declared.chain([&added]).find_map(|marketplaces| marketplaces.get(name)) {
        Some(marketplace) => spelling(&marketplace["source"], root).map(Some),
        None => Ok((name == OFFICIAL.0).then(|| OFFICIAL.1.to_owned())),
    }
}

fn spelling(source: &Value, root: &Path) -> Result<String> {
    let text = |key: &str| {
        source[key].as_str().ok_or_else(|| Error::new(format!("its marketplace has no `{key}`")))
    };
    let at_ref = text("ref").map(|name| format!("#{name}")).unwrap_or_default();
    let is_at_root = text("path").map_or(true, |path| {
        path.ends_with(".claude-plugin/marketplace.json") && path.matches('/').count() == 1
    });
    match text("source")? {
        "github" if is_at_root => Ok(format!("{}{at_ref}", text("repo")?)),
        "git" if is_at_root => Ok(format!("{}{at_ref}", text("url")?)),
        "npm" => Ok(format!("npm:{}", text("package")?)),
        "directory" => Ok(root.join(text("path")?).display().to_string()),
        _ => Err(Error::new("its marketplace is a single file, and not a repository or a folder")),
    }
}
