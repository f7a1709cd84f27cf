//! Trying a request again: how often, and after how long.

use std::time::Duration;

use crate::model::{Error, Progress, Result};

const RETRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How long to leave a server alone after a failure that may pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Brief,
    /// It has had too many requests, and does not say when it will take more.
    Throttled,
    /// Its `Retry-After`.
    Asked(Duration),
}

impl Pause {
    /// `None` if an answer with this status is not worth another try.
    pub fn after(status: u16, retry_after: Option<Duration>) -> Option<Self> {
        match (status, retry_after) {
            (403 | 408 | 429 | 500 | 502..=504, Some(wait)) => Some(Self::Asked(wait)),
            (429, None) => Some(Self::Throttled),
            (408 | 500 | 502..=504, None) => Some(Self::Brief),
            _ => None,
        }
    }
}

/// Counts the retries of one request.
#[derive(Default)]
pub struct Retries(u32);

impl Retries {
    pub fn are_left(&self) -> bool {
        self.0 < RETRIES
    }

    /// Sleeps until `server` may be asked again. Gives `failure` back if that would be too long.
    pub fn wait(
        &mut self,
        pause: Pause,
        failure: Error,
        server: &str,
        progress: &dyn Progress,
    ) -> Result<()> {
        let wait = match pause {
            Pause::Brief => Duration::from_millis(200 << self.0),
            Pause::Throttled => Duration::from_secs(1 << self.0),
            Pause::Asked(wait) => wait,
        };
        let seconds = wait.as_secs();
        if wait > LONGEST_WAIT {
            return Err(failure.hint(format!("it asks to be tried again in {seconds} seconds")));
        }
        if seconds > 0 {
            progress.status(&format!("Waiting {seconds} s, as {server} asks"));
        }
        std::thread::sleep(wait);
        self.0 += 1;
        Ok(())
    }
}
