//! Retries work on the store after a transient error, and gives up on work that can never succeed.

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;
use parking_lot::Mutex;
use sayso_core::adapter::Fault;
use sayso_store::{ErrorCause, Record, Result, StoreError};
use tracing::error;

use super::Services;
use crate::settings::MINUTE;

const LONGEST_DELAY: Duration = Duration::from_secs(5);
pub(super) const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(LONGEST_DELAY)
    .without_max_times();
/// How long a health check waits for the store to commit. It is under the time that `sayso health` waits.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// The faults of the operations that are waiting to be retried. Each is listed for as long as its operation holds it.
#[derive(Default)]
pub(super) struct Stalls(Mutex<Vec<Weak<Fault>>>);

impl Stalls {
    fn add(&self, fault: Fault) -> Arc<Fault> {
        let (fault, mut stalls) = (Arc::new(fault), self.0.lock());
        stalls.retain(|stall| stall.strong_count() > 0);
        stalls.push(Arc::downgrade(&fault));
        fault
    }

    fn any(&self) -> Option<Fault> {
        self.0.lock().iter().find_map(Weak::upgrade).map(Arc::unwrap_or_clone)
    }
}

impl Services {
    /// Retries a store operation until it succeeds. Nothing moves on meanwhile, so an error closes the gate.
    ///
    /// An error in the data, or a panic, would only happen again. If it names a record, that is quarantined and the
    /// operation runs once more. Otherwise the operation is given up, and the result is None.
    pub(crate) async fn retry<T, F: Future<Output = Result<T>>>(
        &self,
        what: impl Display,
        mut attempt: impl FnMut() -> F,
    ) -> Option<T> {
        let (mut delays, mut _stall) = (BACKOFF.build(), None);
        loop {
            let mut error = match catching_panics(attempt()).await {
                Ok(value) => return Some(value),
                Err(error) => error,
            };
            if error.cause() == ErrorCause::BadData {
                match self.quarantine(&error).await {
                    Ok(Some(_)) => continue,
                    Ok(None) => {
                        error!("{what}: {error}; giving up");
                        return None;
                    }
                    Err(failure) => error = failure,
                }
            }
            error!("{what}: {error}; trying again");
            _stall = Some(self.stalls.add(fault_of(&error)));
            self.sleep(delays.next().unwrap_or(LONGEST_DELAY)).await;
        }
    }

    /// Retries an operation without which the gateway can't work. If it is given up, the gateway shows as unready and
    /// starts it again a minute later.
    pub(crate) async fn retry_forever<T, F: Future<Output = Result<T>>>(
        &self,
        what: impl Display,
        mut attempt: impl FnMut() -> F,
    ) -> T {
        loop {
            if let Some(value) = self.retry(&what, &mut attempt).await {
                return value;
            }
            let _stall = self.stalls.add(Fault::new(format!("This keeps failing: {what}."), "See the log."));
            self.sleep(MINUTE).await;
        }
    }

    /// Returns why the store can't take work: it fails a test write, or an operation is stuck on it.
    pub(crate) async fn store_fault(&self) -> Option<Fault> {
        match tokio::time::timeout(PROBE_TIMEOUT, self.store.check_writable()).await {
            Ok(Ok(())) => self.stalls.any(),
            Ok(Err(error)) => Some(fault_of(&error)),
            Err(_) => Some(Fault::new(
                "A write has been waiting for seconds.",
                "Check that the store's server is up, and that no other program keeps the store locked.",
            )),
        }
    }
}

/// Does work for one record. If the work can never succeed, its error names the record, so that it is quarantined.
pub(crate) async fn working_on<T>(record: Record, work: impl Future<Output = Result<T>>) -> Result<T> {
    catching_panics(work).await.map_err(|error| error.blame(record))
}

/// Turns a panic into an error in the data, as the same input would only panic again.
pub(crate) async fn catching_panics<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or(Err(StoreError::Panicked))
}

fn fault_of(error: &StoreError) -> Fault {
    Fault::new(format!("It is failing: {error}."), error.fix())
}
