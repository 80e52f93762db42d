//! Tells open pages when to fetch themselves again, by server-sent events.
//!
//! An event says only that something has changed. The page that is then fetched goes through the usual checks.

use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::extract::{Query, State};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use sayso_core::origin::Account;
use sayso_gateway::admin::StoreError;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::Console;
use super::refusal::Refusal;
use super::visitor::Visitor;

/// How often the store is asked whether anything has changed. One answer serves every stream.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// After how many polls with no change a stream's login is checked anyway.
const POLLS_PER_CHECK: u32 = 15;
const MOST_STREAMS: usize = 256;
const MOST_STREAMS_PER_ACCOUNT: usize = 8;

/// The streams that are open, and what they last learnt from the store.
#[derive(Default)]
pub(super) struct Streams {
    /// Each stream holds the strong reference, so that one which has ended no longer counts.
    open: Mutex<Vec<Weak<Account>>>,
    latest: Mutex<Option<(Instant, String)>>,
}

#[derive(Deserialize)]
pub(super) struct Since {
    since: Option<String>,
}

/// One page's stream.
struct Subscription {
    visitor: Visitor,
    revision: String,
    _counted: Arc<Account>,
}

/// Streams `change` whenever there has been one, and `end` once the login no longer holds.
pub(super) async fn events(
    State(console): State<Console>,
    visitor: Visitor,
    Query(Since { since }): Query<Since>,
) -> Result<Response, Refusal> {
    let counted = console.0.streams.admit(visitor.identity.person.account.clone()).await?;
    let revision = since.unwrap_or_else(|| visitor.revision.clone());
    let subscription = Subscription { visitor, revision, _counted: counted };
    let events = stream::unfold(Some(subscription), |subscription| async move {
        let mut subscription = subscription?;
        // After a failure of the store the stream just closes, and the browser opens another.
        let (event, rest) = match subscription.next_revision().await.ok()? {
            Some(revision) => (Event::default().event("change").data(revision), Some(subscription)),
            None => (Event::default().event("end").data("signed out"), None),
        };
        Some((Ok::<_, Infallible>(event), rest))
    });
    // The header keeps nginx from holding events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

impl Streams {
    async fn admit(&self, account: Account) -> Result<Arc<Account>, Refusal> {
        let mut open = self.open.lock().await;
        open.retain(|stream| stream.strong_count() > 0);
        let theirs = open.iter().filter_map(Weak::upgrade).filter(|other| **other == account).count();
        if open.len() >= MOST_STREAMS || theirs >= MOST_STREAMS_PER_ACCOUNT {
            return Err(Refusal::TooManyStreams);
        }
        let counted = Arc::new(account);
        open.push(Arc::downgrade(&counted));
        Ok(counted)
    }
}

impl Subscription {
    /// Waits for a change. Returns None once the login no longer holds.
    async fn next_revision(&mut self) -> Result<Option<String>, StoreError> {
        let mut polls = 0;
        loop {
            sleep(POLL_INTERVAL).await;
            let revision = self.visitor.console.recent_revision().await?;
            let has_changed = revision != self.revision;
            polls = (polls + 1) % POLLS_PER_CHECK;
            if (has_changed || polls == 0) && !self.visitor.is_signed_in().await? {
                return Ok(None);
            }
            if has_changed {
                self.revision.clone_from(&revision);
                return Ok(Some(revision));
            }
        }
    }
}

impl Console {
    /// Returns the present revision, which differs after any change that a page may show.
    pub(super) async fn read_revision(&self) -> Result<String, StoreError> {
        let finished = self.0.examination.runs().await + self.0.background.finished();
        let revision = format!("{}-{finished}", self.logins().revision().await?);
        *self.0.streams.latest.lock().await = Some((Instant::now(), revision.clone()));
        Ok(revision)
    }

    async fn recent_revision(&self) -> Result<String, StoreError> {
        let latest = self.0.streams.latest.lock().await.clone();
        match latest.filter(|(read_at, _)| read_at.elapsed() < POLL_INTERVAL) {
            Some((_, revision)) => Ok(revision),
            None => self.read_revision().await,
        }
    }
}
