//! Claude Code's plugin marketplaces, which group a repository's skills.

use serde::Deserialize;
use serde_json::Value;

use super::{Node, Tree};
use crate::model::{Result, Subdir};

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
    /// A marketplace that cannot be understood has no plugins.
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

    /// How many folders of a skill's path the marketplace itself spells out.
    pub fn listed_depth(&self, skill: &Subdir) -> usize {
        self.0.iter().filter_map(|plugin| plugin.depth_of(skill)).max().unwrap_or(0)
    }

    /// The plugin that holds a skill most closely, with its place in the marketplace.
    pub fn of(&self, skill: &Subdir) -> Option<(usize, &str)> {
        let holders = self.0.iter().enumerate().filter(|(_, it)| it.depth_of(skill).is_some());
        let (place, plugin) = holders.rev().max_by_key(|(_, plugin)| plugin.depth_of(skill))?;
        Some((place, &plugin.name))
    }
}

impl Plugin {
    /// The depth of the deepest of its folders that holds a skill.
    fn depth_of(&self, skill: &Subdir) -> Option<usize> {
        let holding = self.folders.iter().chain(&self.root).filter(|folder| folder.holds(skill));
        holding.map(|folder| folder.parts().count()).max()
    }
}
