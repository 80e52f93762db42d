//! One piece of work on one proposal, and the lease that keeps other gateways off it meanwhile.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use sayso_core::forge::repository::Repository;
use sayso_core::request::Request;
use sayso_core::time::after;
use sayso_store::{Result, StoredProposal};

use crate::services::Services;
use crate::step::Wake;

/// How long after a crash another gateway, or this one restarted, takes a proposal up again.
pub(super) const LEASE: Duration = Duration::from_secs(15);
const RENEW_EVERY: Duration = Duration::from_secs(5);

/// One piece of work on one proposal.
pub(super) struct Work<'a> {
    pub(super) services: &'a Services,
    pub(super) stored: StoredProposal,
    pub(super) request: Request,
    /// None if the project no longer has the repository that the proposal was made for.
    pub(super) repository: Option<Arc<dyn Repository>>,
}

impl Work<'_> {
    /// Waits for a call to the outside, and keeps the lease meanwhile.
    pub(super) async fn leased<T>(&self, call: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            outcome = call => Ok(outcome),
            failed = self.keep_renewing() => failed.map(|never| match never {}),
        }
    }

    async fn keep_renewing(&self) -> Result<Infallible> {
        loop {
            self.services.sleep(RENEW_EVERY).await;
            self.postpone(LEASE).await?;
        }
    }

    pub(super) async fn postpone(&self, delay: Duration) -> Result<()> {
        let mut step = self.services.write().await?;
        step.tx.postpone_proposal(self.stored.id, self.stored.state, after(step.now, delay)).await?;
        step.wake(Wake::Timers);
        step.commit().await
    }
}
