//! State that a test can wait on.

use std::fmt::Debug;
use std::time::Duration;

use tokio::sync::watch;

/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub(crate) struct Watched<T>(watch::Sender<T>);

impl<T: Debug> Watched<T> {
    pub(crate) fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.0.borrow())
    }

    pub(crate) fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut result = None;
        self.0.send_modify(|state| result = Some(change(state)));
        result.unwrap()
    }

    /// Waits with no time limit, for something that a passing test may never do.
    pub(crate) async fn until_ever(&self, holds: impl FnMut(&T) -> bool) {
        drop(self.0.subscribe().wait_for(holds).await);
    }

    /// The first answer of `probe`, which is asked again after each change.
    pub(crate) async fn until<R>(&self, what: &str, mut probe: impl FnMut(&T) -> Option<R>) -> R {
        let mut found = None;
        let mut changes = self.0.subscribe();
        let wait = changes.wait_for(|state| {
            found = probe(state);
            found.is_some()
        });
        drop(tokio::time::timeout(PATIENCE, wait).await);
        found.unwrap_or_else(|| panic!("waited in vain for {what}: {:#?}", self.0.borrow()))
    }
}
