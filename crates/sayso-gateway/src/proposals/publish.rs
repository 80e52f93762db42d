//! Publishes an approved proposal: first its commits, and then its pull request.

use std::time::Duration;

use sayso_core::audit::{AuditEvent, AuditReason, PublishFailure};
use sayso_core::forge::{Draft, ForgeError};
use sayso_core::policy::prohibition::DenyReason;
use sayso_core::policy::proposal::forbids_pushing;
use sayso_core::proposal::PullRequestText;
use sayso_core::time::after;
use sayso_store::{ProposalContent, ProposalState, Result, StoredProposal};
use tracing::warn;

use super::work::Work;
use super::{advance, entry, fail, tell, watch};
use crate::step::Wake;
use crate::wording;

const FIRST_RETRY_DELAY: Duration = Duration::from_secs(2);
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(30);
/// After this many failed tries the requester is told of the delay, and after the second number the owners.
const FAILURES_TO_TELL: [u32; 2] = [3, 20];

/// Publishes the commits of an approved proposal.
pub(super) async fn push(mut work: Work<'_>) -> Result<()> {
    let (id, target) = (work.stored.id, work.stored.target.clone());
    let mut step = work.services.read().await;
    let speaker = step.speaker(&work.request.input.origin).await?;
    match forbids_pushing(&speaker, &step.rules_for(&speaker).await?, step.now) {
        Some(DenyReason::Paused) => return work.postpone(LONGEST_RETRY_DELAY).await,
        Some(reason) => return give_up(work, PublishFailure::Prohibited(reason), None).await,
        None => {}
    }
    let mut earlier = step.tx.proposals_of(&work.request.conversation()).await?;
    earlier.retain(|other| other.id < id && other.target.branch == target.branch);
    if earlier.iter().any(|other| matches!(other.state, ProposalState::Approved | ProposalState::Pushed)) {
        return work.postpone(FIRST_RETRY_DELAY).await;
    }
    let Some(repository) = work.repository.clone() else {
        return give_up(work, PublishFailure::RepositoryChanged, None).await;
    };
    let (Some(ProposalContent { mut facts, .. }), Some(pack)) =
        (step.tx.proposal_content(id).await?, step.tx.proposal_pack(id).await?)
    else {
        return give_up(work, PublishFailure::Erased, None).await;
    };
    // An earlier proposal that was published only after this one was pushed has moved the branch along this one's commits.
    if let Some(last) = earlier.iter().find(|other| other.state.is_published())
        && facts.commits.iter().any(|commit| commit.id == last.target.tip)
    {
        facts.previous = Some(last.target.tip.clone());
    }
    if facts.previous.as_ref() != Some(&facts.tip) {
        match work.leased(repository.publish(&facts, &pack)).await? {
            Ok(()) => {}
            Err(error) if error.is_transient() => return retry_later(work, &error).await,
            Err(error @ ForgeError::Moved(_)) => return give_up(work, PublishFailure::Moved, Some(&error)).await,
            Err(error) => return give_up(work, PublishFailure::Remote, Some(&error)).await,
        }
    }
    let mut step = work.services.write().await?;
    let now = step.now;
    if advance(&mut step, &mut work.stored, ProposalState::Pushed, Some(now)).await? {
        step.record(entry(AuditEvent::Published, AuditReason::Proposal(id), &work.stored, &work.request)).await?;
    }
    step.commit().await
}

/// Opens or updates the pull request of a published branch, if one was asked for, and tells the thread.
pub(super) async fn open_pull_request(mut work: Work<'_>) -> Result<()> {
    let content = work.services.read().await.tx.proposal_content(work.stored.id).await?;
    let repository = work.repository.clone();
    let mut refusal = None;
    if let Some(text) = content.and_then(|content| content.pull_request)
        && let Some(forge) = repository.as_ref().and_then(|repository| repository.forge())
    {
        match work.leased(forge.open_pull_request(&draft(&work, text))).await? {
            Ok(link) => work.stored.progress.link = Some(link),
            Err(error) if error.is_transient() => return retry_later(work, &error).await,
            Err(error) => refusal = Some(error),
        }
    }

    let Work { services, mut stored, request, .. } = work;
    let mut step = services.write().await?;
    // The newest proposal of a branch takes over the watch on its pull request.
    for mut other in step.tx.proposals_of(&request.conversation()).await? {
        if other.state == ProposalState::Watching && other.id < stored.id && other.target.branch == stored.target.branch
        {
            stored.progress.link = stored.progress.link.or(other.progress.link.clone());
            stored.progress.failure_told = other.progress.failure_told.clone();
            advance(&mut step, &mut other, ProposalState::Published, None).await?;
        }
    }
    let (next, due_at) = match stored.progress.link {
        Some(_) => (ProposalState::Watching, Some(after(step.now, watch::interval(Duration::ZERO)))),
        None => (ProposalState::Published, None),
    };
    if advance(&mut step, &mut stored, next, due_at).await? {
        let StoredProposal { target, progress, .. } = &stored;
        let words = match &refusal {
            Some(error) => wording::proposal::no_pull_request(&target.branch, error),
            None => wording::proposal::published(&target.branch, progress.link.as_ref()),
        };
        if matches!(refusal, Some(ForgeError::Denied(_) | ForgeError::NotFound(_))) {
            step.tell_owners(words.clone()).await?;
        }
        tell(&mut step, &request, words).await?;
    }
    step.commit().await
}

fn draft(Work { stored, request, .. }: &Work<'_>, text: PullRequestText) -> Draft {
    let (origin, target) = (&request.input.origin, stored.target.clone());
    let thread = request.input.message.as_ref().and_then(|message| origin.permalink(message));
    let body = wording::proposal::signed(&text.body, request, thread.as_deref());
    Draft { branch: target.branch, base: target.base, tip: target.tip, text: PullRequestText { body, ..text } }
}

async fn retry_later(Work { services, mut stored, request, .. }: Work<'_>, error: &ForgeError) -> Result<()> {
    warn!("publishing failed, and will be tried again: {error}");
    let delay =
        FIRST_RETRY_DELAY.saturating_mul(2_u32.saturating_pow(stored.progress.failures)).min(LONGEST_RETRY_DELAY);
    let mut step = services.write().await?;
    stored.progress.failures = stored.progress.failures.saturating_add(1);
    stored.due_at = Some(after(step.now, delay));
    if step.tx.update_proposal(&stored, stored.state).await? {
        let ([to_requester, to_owners], branch) = (FAILURES_TO_TELL, &stored.target.branch);
        if stored.progress.failures == to_requester {
            step.tell_requester(&request, wording::proposal::delayed(branch)).await?;
        } else if stored.progress.failures == to_owners {
            step.tell_owners(wording::proposal::stuck(branch, error)).await?;
        }
    }
    step.wake(Wake::Timers);
    step.commit().await
}

async fn give_up(work: Work<'_>, why: PublishFailure, error: Option<&ForgeError>) -> Result<()> {
    let mut step = work.services.write().await?;
    fail(&mut step, work.stored, &work.request, why, error).await?;
    step.commit().await
}
