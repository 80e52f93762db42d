//! Retrying with exponential back-off.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder, Retryable};
use sayso_core::adapter::{Fault, Health, Intake, IntakeError, SendError};

const MAX_DELAY: Duration = Duration::from_secs(30);

/// The delays between attempts, which double from a quarter of a second and never run out.
pub(crate) const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_delay(MAX_DELAY).without_max_times();

/// The state of [`BACKOFF`], for a connection loop that starts it over after each success.
pub(crate) struct Backoff(ExponentialBackoff);

impl Default for Backoff {
    fn default() -> Self {
        Self(BACKOFF.build())
    }
}

impl Backoff {
    /// Sleeps for the next delay, or for as long as the platform asked if that is longer.
    pub(crate) async fn sleep(&mut self, retry_after: Option<Duration>) {
        tokio::time::sleep(self.0.next().max(retry_after).unwrap_or(MAX_DELAY)).await;
    }

    pub(crate) fn reset(&mut self) {
        *self = Self::default();
    }
}

/// Returns the wait that a rate limit asks for.
pub(crate) fn retry_after(error: &SendError) -> Option<Duration> {
    if let SendError::Wait(wait) = error { Some(*wait) } else { None }
}

/// Retries a call until it succeeds or is refused. Meanwhile it reports the platform as down, in `explain`'s words.
pub(crate) async fn retry_until_refused<T, F>(
    intake: &dyn Intake,
    explain: fn(SendError) -> Fault,
    attempt: impl FnMut() -> F,
) -> Result<T, Fault>
where
    F: Future<Output = Result<T, SendError>>,
{
    attempt
        .retry(BACKOFF)
        .when(|error| !matches!(error, SendError::Refused(_)))
        .adjust(|error, delay| delay.max(retry_after(error)))
        .notify(|error, _| intake.report(Health::Down(explain(error.clone()))))
        .await
        .map_err(|error| if let SendError::Refused(fault) = error { fault } else { explain(error) })
}

/// Describes a store that can't take a platform's events.
pub(crate) fn store_fault(platform: &str, error: &IntakeError) -> Fault {
    Fault::new(
        format!("Messages from {platform} are waiting, as {error}."),
        "Run `sayso doctor`, which names the cause.",
    )
}
