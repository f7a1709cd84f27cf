//! Doing a thing once, however many threads ask for it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

/// Remembers one value for each key. Different keys are worked out at the same time.
pub struct Memo<K, V>(Mutex<BTreeMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let cell = Arc::clone(super::locked(&self.0).entry(key).or_default());
        cell.get_or_init(make).clone()
    }

    pub fn peek(&self, key: &K) -> Option<V> {
        super::locked(&self.0).get(key)?.get().cloned()
    }
}
