//! Runs the proposals that are due, each in a task of its own and under a lease.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use sayso_core::forge::repository::Repository;
use sayso_core::id::ProposalId;
use sayso_core::request::Request;
use sayso_core::time::after;
use sayso_store::{ProposalState, Record, Result, StoredProposal};
use tracing::{Instrument, info_span};

use super::{publish, watch};
use crate::services::{Services, working_on};
use crate::step::{Step, Wake};

/// How long after a crash another gateway, or this one restarted, takes a proposal up again.
const LEASE: Duration = Duration::from_secs(15);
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

/// Leases up to `count` proposals that are due, and starts on each once the step has committed.
pub(crate) async fn start_due(step: &mut Step, services: &Arc<Services>, count: u32) -> Result<()> {
    for StoredProposal { id, state, .. } in step.tx.due_proposals(step.now, count).await? {
        step.tx.postpone_proposal(id, state, after(step.now, LEASE)).await?;
        let services = services.clone();
        let task = async move {
            let attempt = || working_on(Record::Proposal(id), run(&services, id, state));
            services.retry("working on a proposal", attempt).await;
        };
        step.wake(Wake::Task(task.instrument(info_span!("proposal", id = id.0)).boxed()));
    }
    Ok(())
}

async fn run(services: &Services, id: ProposalId, leased_in: ProposalState) -> Result<()> {
    let mut step = services.read().await;
    let Some(stored) = step.tx.proposal(id).await?.filter(|stored| stored.state == leased_in) else { return Ok(()) };
    let Some(request) = step.tx.request(stored.request).await? else { return Ok(()) };
    let repository = services.project(&request.input.origin.project()).and_then(|project| project.repository());
    let repository = repository.filter(|repository| repository.address() == stored.target.repository);
    let work = Work { services, stored, request, repository };
    match leased_in {
        ProposalState::Approved => publish::push(work).await,
        ProposalState::Pushed => publish::open_pull_request(work).await,
        ProposalState::Watching => watch::poll(work).await,
        ProposalState::Proposed
        | ProposalState::Published
        | ProposalState::Ended
        | ProposalState::Archived
        | ProposalState::Failed => Ok(()),
    }
}
