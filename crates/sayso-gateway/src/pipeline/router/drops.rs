//! Counts who was dropped, in bounded memory, so that `why` and `people` can say so later.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_core::inbound::Author;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::role::{Basis, Rights};
use sayso_core::time::{Timestamp, after};
use sayso_store::{DropCause, Ignored, Result};
use tokio::sync::Notify;
use tracing::{info, warn};

use super::Router;
use crate::settings::MINUTE;

const FLUSH_DELAY: Duration = Duration::from_millis(500);
/// Past this many accounts between two flushes, drops are only counted.
const ACCOUNTS_PER_FLUSH: usize = 64;
const LOG_LINES_PER_MINUTE: usize = 20;

/// Collects dropped events in memory until they are written to the store.
#[derive(Default)]
pub(crate) struct Drops {
    state: Mutex<State>,
    recorded: Notify,
}

#[derive(Default)]
struct State {
    unflushed: HashMap<Account, Ignored>,
    counts: HashMap<DropCause, u64>,
    logged: Vec<Account>,
    logged_until: Timestamp,
}

impl Drops {
    pub(super) fn record(&self, origin: &SessionOrigin, author: &Author, rights: &Rights, now: Timestamp) {
        self.record_with_cause(
            origin,
            author,
            if rights.basis == Basis::Blocked { DropCause::Blocked } else { DropCause::Guest },
            now,
        );
    }

    pub(super) fn record_with_cause(&self, origin: &SessionOrigin, author: &Author, cause: DropCause, now: Timestamp) {
        let account = origin.account();
        let mut state = self.state.lock();
        *state.counts.entry(cause).or_default() += 1;
        if cause != DropCause::Bot && state.may_log(&account, now) {
            let workspace =
                origin.channel().and_then(|channel| channel.workspace.as_ref()).map(tracing::field::display);
            info!(%account, chat = %origin.chat(), workspace, %cause, "denied by permissions (channel.respond)");
        }
        if let Some(known) = state.unflushed.get_mut(&account) {
            (known.events, known.last_at) = (known.events + 1, now);
        } else if state.unflushed.len() < ACCOUNTS_PER_FLUSH {
            let (name, handle) = (author.name.clone(), author.handle.clone());
            let ignored =
                Ignored { account: account.clone(), name, handle, chat: origin.chat(), cause, events: 1, last_at: now };
            state.unflushed.insert(account, ignored);
        }
        self.recorded.notify_one();
    }
}

impl State {
    /// Returns whether a drop may be logged, and counts it if so. Each account gets one line a minute, up to a total.
    fn may_log(&mut self, account: &Account, now: Timestamp) -> bool {
        if now >= self.logged_until {
            self.logged.clear();
            self.logged_until = after(now, MINUTE);
        }
        let is_allowed = self.logged.len() < LOG_LINES_PER_MINUTE && !self.logged.contains(account);
        self.logged.extend(is_allowed.then(|| account.clone()));
        is_allowed
    }
}

impl Router {
    /// Writes the drops to the store soon after they happen, so that a flood costs two commits a second.
    pub(crate) async fn keep_flushing_drops(self: Arc<Self>) {
        loop {
            self.drops.recorded.notified().await;
            tokio::time::sleep(FLUSH_DELAY).await;
            self.flush_drops().await;
        }
    }

    pub(crate) async fn flush_drops(&self) {
        let drops: Vec<_> = {
            let mut state = self.drops.state.lock();
            state.counts.drain().for_each(|(cause, events)| self.services.metrics().count_drops(cause, events));
            state.unflushed.drain().map(|(_, ignored)| ignored).collect()
        };
        if !drops.is_empty()
            && let Err(error) = self.store_drops(&drops).await
        {
            warn!("could not note who was ignored: {error}");
        }
    }

    async fn store_drops(&self, drops: &[Ignored]) -> Result<()> {
        let mut step = self.services.write().await?;
        step.tx.note_ignored(drops).await?;
        step.commit().await
    }
}
