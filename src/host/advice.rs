//! What a user must do before a host makes use of a project's plugins.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::facts::Host;
use crate::lock::Locked;
use crate::model::{Notice, Server, ServerName, list};
use crate::project::Scope;

impl Host {
    /// A warning that the servers which this host starts from these plugins get nothing from `.env`.
    pub fn dotenv_warning(&self, plugins: &[&Locked], scope: Scope) -> Option<Notice> {
        let servers = plugins.iter().flat_map(|plugin| plugin.servers().values());
        let mut names = BTreeSet::from_iter(servers.flat_map(Server::required_variables));
        // The host sets these itself.
        names.retain(|name| !name.as_str().starts_with("CLAUDE_"));
        if names.is_empty() || !self.loads_whole_plugins(scope) {
            return None;
        }
        let notice = Notice::new(format!(
            "{} starts a plugin's servers itself, and cannot read {} from `.env`",
            self.name,
            list(names)
        ));
        Some(notice.hint(format!("start it with `skillpm exec -- {}`", self.program)))
    }

    pub(super) fn reserved_name_warning(&self, name: &ServerName) -> Option<Notice> {
        let notice = || Notice::new(format!("{} never starts a server called `{name}`", self.name));
        self.reserved_servers
            .contains(&name.as_str())
            .then(|| notice().hint("give it another name"))
    }

    /// A warning that names what the user must approve before this host loads a project's plugins.
    pub fn approval_warning(&self, root: &Path, pieces: &[PathBuf]) -> Option<Notice> {
        let mut waiting = (self.unapproved_pieces)(root, pieces);
        if !(self.trusts)(root) {
            waiting.insert(0, "this folder".to_owned());
        }
        if waiting.is_empty() {
            return None;
        }
        let notice = Notice::new(format!(
            "{} holds parts of plugins back until you approve {}",
            self.name,
            list(waiting)
        ));
        Some(notice.hint(format!("start `{}` here, and answer its questions", self.program)))
    }
}
