//! Retries work on the store, and quarantines rows that can't be decoded.

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_store::{Record, Result, StoreError};
use tracing::error;

use super::Services;

const LONGEST_DELAY: Duration = Duration::from_secs(5);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(LONGEST_DELAY)
    .without_max_times();

impl Services {
    /// Retries a store operation until it succeeds. Nothing moves on meanwhile, so an error closes the gate.
    pub(crate) async fn retry_forever<T, F: Future<Output = Result<T>>>(
        &self,
        what: impl Display,
        mut attempt: impl FnMut() -> F,
    ) -> T {
        let mut delays = BACKOFF.build();
        loop {
            match AssertUnwindSafe(attempt()).catch_unwind().await {
                Ok(Ok(value)) => return value,
                Ok(Err(StoreError::CorruptRow { record, why }))
                    if self.quarantine_row(&record, &why).await.unwrap_or_default() =>
                {
                    continue;
                }
                Ok(Err(error)) => error!("{what}: {error}; trying again"),
                Err(_) => error!("{what}: a task panicked; trying again"),
            }
            self.sleep(delays.next().unwrap_or(LONGEST_DELAY)).await;
        }
    }

    /// Closes a row that can't be decoded, so that it holds up no other. Returns whether that changed anything.
    pub(crate) async fn quarantine_row(&self, record: &Record, why: &str) -> Result<bool> {
        error!("{record} can't be read, and is set aside: {why}");
        let mut step = self.write().await?;
        let changed = step.tx.quarantine_row(record, step.now).await?;
        if changed {
            step.record(AuditEntry::new(AuditEvent::SetAside, AuditReason::CorruptRow(record.to_string()))).await?;
        }
        step.commit().await.map(|()| changed)
    }
}
