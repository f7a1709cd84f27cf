//! The repositories that a source's submodules lead to.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::objects::Objects;
use super::remote::Settings;
use crate::model::{GitUrl, Location, Result};
use crate::source::Setting;
use crate::sys::memo::Memo;

/// Each is opened once, and only if the policy admits it.
pub struct Submodules {
    setting: Arc<Setting>,
    opened: Memo<GitUrl, Arc<Objects>>,
}

impl Submodules {
    pub fn new(setting: &Arc<Setting>) -> Self {
        Self { setting: Arc::clone(setting), opened: Memo::default() }
    }

    pub fn open(&self, url: &GitUrl) -> Result<Arc<Objects>> {
        self.setting.policy.admit(&Location::Git(url.clone()))?;
        Ok(self.opened.get(url.clone(), || Arc::new(Objects::new(url, &self.setting))))
    }
}

/// The address for each folder in a `.gitmodules`, but those that git would not check out either.
pub fn addresses(gitmodules: &Settings) -> BTreeMap<String, String> {
    let values = BTreeMap::from_iter(gitmodules.iter().map(|(key, value)| (key.as_str(), value)));
    let mut addresses = BTreeMap::new();
    for (key, path) in &values {
        if let Some(section) = key.strip_suffix(".path")
            && let Some(address) = values.get(&*format!("{section}.url"))
            && values.get(&*format!("{section}.update")).is_none_or(|update| *update != "none")
        {
            addresses.insert(path.trim_end_matches('/').to_owned(), (*address).clone());
        }
    }
    addresses
}
