//! Runs the proposals that are due, each in a task of its own.

use std::sync::Arc;

use futures_util::FutureExt;
use sayso_core::id::ProposalId;
use sayso_core::time::after;
use sayso_store::{ProposalState, Record, Result, StoredProposal};
use tracing::{Instrument, info_span};

use super::work::{LEASE, Work};
use super::{publish, watch};
use crate::services::{Services, working_on};
use crate::step::{Step, Wake};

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
