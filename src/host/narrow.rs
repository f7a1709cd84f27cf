//! The part of a layout that an entry with `hosts` or `on-demand` goes to.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Folder, Layout, PLUGINS_FOLDER, PluginLayout};
use crate::model::Result;
use crate::project::Project;

/// No host looks for skills here.
const ON_DEMAND_FOLDER: &str = ".agents/on-demand";

impl Folder {
    pub fn on_demand(project: &Project) -> Result<Self> {
        Self::new(project, Path::new(ON_DEMAND_FOLDER))
    }
}

impl Layout {
    /// The folders and files of these hosts alone. The project's `dirs` are no host's.
    pub fn narrowed(&self, project: &Project, ids: &BTreeSet<String>) -> Result<Self> {
        let mut layout = self.clone();
        layout.hosts.retain(|host| ids.contains(host.id));
        let mut paths = Vec::new();
        for path in layout.hosts.iter().filter_map(|host| host.folder(project.scope)) {
            paths.push(project.destination(path)?);
        }
        layout.folders.retain(|folder| paths.contains(&folder.path));
        layout.configs.retain(|file| layout.hosts.iter().any(|host| file.is_read_by(host)));
        Ok(layout)
    }
}

impl PluginLayout {
    /// A plugin on demand lies whole where no host loads it, and its skills with the others on demand.
    pub fn on_demand(project: &Project) -> Result<Self> {
        let home = Folder::new(project, Path::new(PLUGINS_FOLDER))?;
        let skills = vec![Folder::on_demand(project)?];
        Ok(Self { whole: vec![home.clone()], home: Some(home), skills, ..Self::default() })
    }
}
