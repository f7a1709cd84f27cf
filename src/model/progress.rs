//! How the lower layers tell the user what is going on, without printing.

use super::Notice;

/// Hears of work as it happens, from any thread. Every method may do nothing.
pub trait Progress: Send + Sync {
    fn started(&self, _task: &str) {}

    fn finished(&self, _task: &str) {}

    /// Something the user should see at once, such as why nothing is happening.
    fn status(&self, _message: &str) {}

    fn warn(&self, _warning: Notice) {}

    /// A warning that is given even under `--quiet`, as a git hook runs.
    fn alert(&self, _warning: Notice) {}

    /// Detail for `-v`.
    fn trace(&self, _message: &str) {}

    /// Runs `work` with the terminal clear, so that another program can ask a question on it.
    fn lend_terminal(&self, work: &mut dyn FnMut()) {
        work();
    }
}

/// A piece of work, which is under way until this is dropped.
pub struct Task<'a> {
    progress: &'a dyn Progress,
    label: String,
}

impl<'a> Task<'a> {
    pub fn start(progress: &'a dyn Progress, label: String) -> Self {
        progress.started(&label);
        Self { progress, label }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.progress.finished(&self.label);
    }
}
