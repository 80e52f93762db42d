//! Works out in the background the figures that take too long for a page on a very busy gateway.
//!
//! The admin API says whether the visitor may have a result and whether it is slow, before a kept one is served.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sayso_core::time::{Timestamp, between};
use sayso_gateway::admin::{Activity, AdminResult, SuggestionView};
use tokio::sync::Mutex;

use super::visitor::Visitor;

/// How long a result is served before it is worked out again.
const FRESH_FOR: Duration = Duration::from_secs(60);

/// The slow results, which are the same for every admin.
#[derive(Default)]
pub(super) struct Background {
    suggestions: Cache<(), Vec<SuggestionView>>,
    /// By the number of days.
    activity: Cache<u32, Activity>,
    /// How many results have come in, so that open pages learn of each.
    finished: Arc<AtomicU64>,
}

type Cache<K, T> = Arc<Mutex<HashMap<K, Entry<T>>>>;

struct Entry<T> {
    started_at: Timestamp,
    value: Option<T>,
}

impl Background {
    pub(super) fn finished(&self) -> u64 {
        self.finished.load(Ordering::Relaxed)
    }

    /// Returns the latest result, if there is one yet, and starts `work` if that is old.
    async fn latest<K: Copy + Eq + Hash + Send + 'static, T: Clone + Send + 'static>(
        &self,
        cache: &Cache<K, T>,
        key: K,
        now: Timestamp,
        work: impl Future<Output = AdminResult<T>> + Send + 'static,
    ) -> Option<T> {
        let mut entries = cache.lock().await;
        let entry = entries.entry(key).or_insert(Entry { started_at: Timestamp::UNIX_EPOCH, value: None });
        if now < entry.started_at || between(entry.started_at, now) >= FRESH_FOR {
            entry.started_at = now;
            let (cache, finished) = (cache.clone(), self.finished.clone());
            tokio::spawn(async move {
                let value = work.await.inspect_err(|error| tracing::error!(%error, "the console could not count"));
                if let Some(entry) = cache.lock().await.get_mut(&key).filter(|entry| entry.started_at == now) {
                    entry.value = value.ok();
                }
                finished.fetch_add(1, Ordering::Relaxed);
            });
        }
        entry.value.clone()
    }
}

impl Visitor {
    /// Lists the rules on offer. After very many taps the list may be a minute old, and is empty at first.
    pub(crate) async fn suggestions(&self) -> AdminResult<Vec<SuggestionView>> {
        if !self.admin().has_long_history().await? {
            return self.admin().suggestions().await;
        }
        let (background, visitor) = (&self.console.0.background, self.clone());
        let work = async move { visitor.admin().suggestions().await };
        Ok(background.latest(&background.suggestions, (), self.identity.now, work).await.unwrap_or_default())
    }

    /// Drops the kept list of rules on offer, because one of them has been made.
    pub(crate) async fn forget_suggestions(&self) {
        self.console.0.background.suggestions.lock().await.clear();
    }

    /// Adds up a period. With very many people the figures may be a minute old, and are None at first.
    pub(crate) async fn activity(&self, days: u32) -> AdminResult<Option<Activity>> {
        if !self.admin().has_much_activity(days).await? {
            return self.admin().activity(days).await.map(Some);
        }
        let (background, visitor) = (&self.console.0.background, self.clone());
        // Only everyone's figures may be kept, even if the visitor's role is taken away before the work starts.
        let work = async move { visitor.admin().everyones_activity(days).await };
        Ok(background.latest(&background.activity, days, self.identity.now, work).await)
    }
}
