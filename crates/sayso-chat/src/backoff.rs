//! Waiting before connecting again.

use std::time::Duration;

use sayso_core::adapter::{Fault, Health, Intake, SendError};

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(30);

/// Puts a passing failure in one platform's words.
type Explain = fn(SendError) -> Fault;

/// Doubles with each failure in a row.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    failures: u32,
}

impl Backoff {
    /// Counts a failure, and says how long to wait after it.
    pub(crate) fn fail(&mut self) -> Duration {
        let wait = FIRST.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST);
        self.failures = self.failures.saturating_add(1);
        wait
    }

    pub(crate) fn reset(&mut self) {
        self.failures = 0;
    }

    /// Reports a failure and waits until it is time to try again, unless it is a refusal.
    pub(crate) async fn wait_out(
        &mut self,
        error: SendError,
        intake: &dyn Intake,
        explain: Explain,
    ) -> Result<(), Fault> {
        let wait = match error {
            SendError::Refused(fault) => return Err(fault),
            SendError::Wait(asked) => self.fail().max(asked),
            SendError::Transient(_) | SendError::Moved(_) => self.fail(),
        };
        intake.report(Health::Down(explain(error)));
        tokio::time::sleep(wait).await;
        Ok(())
    }
}

/// Tries until it works or is refused.
pub(crate) async fn persist<T, F>(intake: &dyn Intake, explain: Explain, attempt: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, SendError>>,
{
    let mut backoff = Backoff::default();
    loop {
        match attempt().await {
            Ok(done) => return Ok(done),
            Err(error) => backoff.wait_out(error, intake, explain).await?,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_ceiling_and_start_over_after_a_success() {
        let mut backoff = Backoff::default();
        let waits: Vec<_> = (0..100).map(|_| backoff.fail()).collect();
        assert_eq!([waits[0], waits[1], waits[2], waits[99]], [FIRST, FIRST * 2, FIRST * 4, LONGEST]);
        backoff.reset();
        assert_eq!(backoff.fail(), FIRST);
    }
}
