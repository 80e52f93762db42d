//! Limits how often a client may try a wrong link, and how many changes one account may make.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use sayso_core::origin::Account;
use sayso_core::time::{Timestamp, after};
use tokio::sync::Mutex;

use super::refusal::Refusal;

const WINDOW: Duration = Duration::from_secs(60);
const WRONG_LINKS_PER_WINDOW: u32 = 20;
const CHANGES_PER_WINDOW: u32 = 120;
/// The most clients that are told apart in one window. Any more share one count.
const MOST_CLIENTS: usize = 10_000;

/// Something that is counted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Attempt {
    /// A link that was wrong, from a client whose address may be unknown.
    WrongLink(Option<IpAddr>),
    Change(Account),
}

/// This gateway's counts of attempts, in a fixed window.
#[derive(Default)]
pub(super) struct Attempts(Mutex<Window>);

#[derive(Default)]
struct Window {
    started_at: Timestamp,
    counts: HashMap<Attempt, u32>,
}

impl Attempts {
    /// Refuses if the limit for this attempt has been reached.
    pub(super) async fn check(&self, attempt: &Attempt, now: Timestamp) -> Result<(), Refusal> {
        let limit = if matches!(attempt, Attempt::Change(_)) { CHANGES_PER_WINDOW } else { WRONG_LINKS_PER_WINDOW };
        if *self.0.lock().await.count(attempt, now) < limit { Ok(()) } else { Err(Refusal::TooManyAttempts) }
    }

    /// Counts an attempt.
    pub(super) async fn add(&self, attempt: &Attempt, now: Timestamp) {
        *self.0.lock().await.count(attempt, now) += 1;
    }
}

impl Window {
    fn count(&mut self, attempt: &Attempt, now: Timestamp) -> &mut u32 {
        if !(self.started_at..after(self.started_at, WINDOW)).contains(&now) {
            *self = Self { started_at: now, counts: HashMap::new() };
        }
        let has_room = self.counts.len() < MOST_CLIENTS || self.counts.contains_key(attempt);
        let key = if has_room || matches!(attempt, Attempt::Change(_)) { attempt } else { &Attempt::WrongLink(None) };
        self.counts.entry(key.clone()).or_default()
    }
}
