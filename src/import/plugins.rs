//! Claude Code's plugin marketplaces, which group a repository's skills.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Notice, Result, SkillName, Subdir, list};
use crate::skill::{Files, Node, Tree};

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";

/// The plugins that lie in a repository itself.
#[derive(Debug, Default)]
pub struct Plugins(Vec<Plugin>);

#[derive(Debug)]
struct Plugin {
    name: String,
    /// Each is a skill, or a folder of them.
    folders: Vec<Subdir>,
    /// Where its skills are when it lists none.
    root: Option<Subdir>,
}

#[derive(Deserialize)]
struct Marketplace {
    #[serde(default)]
    metadata: Value,
    plugins: Vec<Value>,
}

impl Plugins {
    /// A marketplace that cannot be understood has no plugins: it only ever orders a list.
    pub fn read(tree: &dyn Tree) -> Result<Self> {
        if !matches!(tree.node(MARKETPLACE)?, Some(Node::File { .. })) {
            return Ok(Self::default());
        }
        tree.prefetch(&[MARKETPLACE.to_owned()])?;
        let text = String::from_utf8_lossy(&tree.content(MARKETPLACE)?.read()?).into_owned();
        let Ok(market) = serde_json::from_str::<Marketplace>(text.trim_start_matches('\u{feff}'))
        else {
            return Ok(Self::default());
        };
        let plugin = |entry: &Value| {
            let source = entry["source"].as_str()?;
            let base = market.metadata["pluginRoot"].as_str().filter(|_| !source.starts_with('.'));
            let root: Subdir = format!("{}/{source}", base.unwrap_or_default()).parse().ok()?;
            let listed = &entry["skills"];
            let paths = listed.as_array().into_iter().flatten().chain([listed]);
            let folder = |path: &Value| root.join(path.as_str()?).parse().ok();
            let folders: Vec<Subdir> = paths.filter_map(folder).collect();
            // Plugins that share the repository's root differ only in what they list.
            let root = (folders.is_empty() || !root.is_root()).then_some(root);
            Some(Plugin { name: entry["name"].as_str()?.to_owned(), folders, root })
        };
        Ok(Self(market.plugins.iter().filter_map(plugin).collect()))
    }

    /// The plugin that holds a skill most closely, with its place in the marketplace.
    pub fn of(&self, skill: &Subdir) -> Option<(usize, &str)> {
        let holds = |folder: &&Subdir| folder.holds(skill);
        let closeness = |plugin: &Plugin| {
            plugin.folders.iter().chain(&plugin.root).filter(holds).map(|f| f.parts().count()).max()
        };
        let holders = self.0.iter().enumerate().rev().filter(|(_, p)| closeness(p).is_some());
        holders.max_by_key(|(_, plugin)| closeness(plugin)).map(|(at, p)| (at, &*p.name))
    }
}

/// A warning, if a skill uses variables that Claude Code fills in only for a plugin.
pub fn plugin_variables(name: &SkillName, files: &Files) -> Result<Option<Notice>> {
    const VARIABLES: [(&str, &str); 3] = [
        ("CLAUDE_PLUGIN_ROOT", "`${CLAUDE_PLUGIN_ROOT}`"),
        ("CLAUDE_PLUGIN_DATA", "`${CLAUDE_PLUGIN_DATA}`"),
        ("${user_config.", "`${user_config.*}`"),
    ];
    let mut uses = Vec::new();
    for file in files.iter() {
        let bytes = file.content.read()?;
        let is_used = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        let used = list(VARIABLES.iter().filter(|(text, _)| is_used(text)).map(|pair| pair.1));
        uses.extend((!used.is_empty()).then(|| format!("{}: {used}", file.path)));
    }
    Ok((!uses.is_empty()).then(|| {
        Notice::new(format!("`{name}` uses variables that are set only inside its plugin"))
            .details(uses)
            .hint(format!("replace them and run `skillpm patch {name}`, or install the plugin"))
    }))
}
