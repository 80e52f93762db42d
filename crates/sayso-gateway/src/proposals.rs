//! Proposals: a turn's pushes go on a card or under a rule, and are then published and watched.
//!
//! ```text
//! proposed ─▶ approved ─▶ pushed ─▶ watching ─▶ ended ─▶ archived
//!                 └▶ failed   └─────────┴▶ published
//! ```
//!
//! Each arrow is one commit to the store, and the work between two of them is safe to repeat.

mod due;
mod publish;
mod watch;
mod work;

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason, PublishFailure};
use sayso_core::card::CardEnding;
use sayso_core::forge::ForgeError;
use sayso_core::id::{Digest, ProposalId};
use sayso_core::outbound::Text;
use sayso_core::request::Request;
use sayso_core::time::Timestamp;
use sayso_core::workspace::BranchStart;
use sayso_store::{ProposalState, Result, StoredProposal};

pub(crate) use self::due::start_due;
use crate::step::{Step, Wake};
use crate::wording;

/// Carries out the end of a proposal's card.
pub(crate) async fn on_card_end(step: &mut Step, id: ProposalId, ending: CardEnding<'_>) -> Result<()> {
    let Some(stored) = step.tx.proposal(id).await? else { return Ok(()) };
    let Some(request) = step.tx.request(stored.request).await? else { return Ok(()) };
    if ending.approver().is_some() {
        return approve(step, stored).await;
    }
    step.tx.erase_proposal(id).await?;
    let branch = &stored.target.branch;
    let words = match ending {
        CardEnding::Expired => wording::proposal::expired(branch),
        _ => wording::proposal::denied(branch),
    };
    tell(step, &request, words).await
}

/// Erases a proposal whose card was withdrawn. Its requester was promised word of it, and gets that where it is news.
pub(crate) async fn on_withdrawal(step: &mut Step, id: ProposalId, reason: &CancelReason) -> Result<()> {
    use CancelReason::{Erased, PlatformRemoved, PushedAgain, RequesterShutOut};
    step.tx.erase_proposal(id).await?;
    if !matches!(reason, Erased | PlatformRemoved | PushedAgain | RequesterShutOut)
        && let Some(stored) = step.tx.proposal(id).await?
        && let Some(request) = step.tx.request(stored.request).await?
    {
        tell(step, &request, wording::proposal::not_proposed(&[stored.target.branch])).await?;
    }
    Ok(())
}

/// Has a proposal published, once the step has committed.
pub(crate) async fn approve(step: &mut Step, mut stored: StoredProposal) -> Result<()> {
    let now = step.now;
    if stored.state == ProposalState::Proposed {
        advance(step, &mut stored, ProposalState::Approved, Some(now)).await?;
    }
    Ok(())
}

/// Gives up on the approved proposals of a restored backup, which may have been published and merged since.
pub(crate) async fn abandon_restored(step: &mut Step) -> Result<()> {
    for stored in step.tx.due_proposals(Timestamp::MAX_UTC, u32::MAX).await? {
        if stored.state == ProposalState::Approved
            && let Some(request) = step.tx.request(stored.request).await?
        {
            fail(step, stored, &request, PublishFailure::Restored, None).await?;
        }
    }
    Ok(())
}

/// Moves a proposal to another state, and returns false if something else has moved it first.
async fn advance(
    step: &mut Step,
    stored: &mut StoredProposal,
    next: ProposalState,
    due_at: Option<Timestamp>,
) -> Result<bool> {
    let was = std::mem::replace(&mut stored.state, next);
    (stored.since, stored.due_at, stored.progress.failures) = (step.now, due_at, 0);
    step.wake(Wake::Timers);
    step.tx.update_proposal(stored, was).await
}

async fn fail(
    step: &mut Step,
    mut stored: StoredProposal,
    request: &Request,
    why: PublishFailure,
    error: Option<&ForgeError>,
) -> Result<()> {
    if !advance(step, &mut stored, ProposalState::Failed, None).await? {
        return Ok(());
    }
    let words = wording::proposal::not_published(&stored.target.branch, &why, error);
    // Only an owner can mend a token or a repository's settings.
    if matches!(error, Some(ForgeError::Denied(_) | ForgeError::NotFound(_))) {
        step.tell_owners(words.clone()).await?;
    }
    step.record(entry(AuditEvent::PublishFailed, AuditReason::NotPublished(why), &stored, request)).await?;
    tell(step, request, words).await
}

/// Makes an audit entry whose digest is the id of the proposal's commit.
pub(crate) fn entry(event: AuditEvent, reason: AuditReason, stored: &StoredProposal, request: &Request) -> AuditEntry {
    AuditEntry::new(event, reason).on(request).of(Digest::new(stored.target.tip.as_str()))
}

/// Tells the requester now, and the agent at its next turn.
pub(crate) async fn tell(step: &mut Step, request: &Request, words: Text) -> Result<()> {
    step.tx.add_notice(request, &step.settings.secrets.hide(words.to_string())).await?;
    step.tell_requester(request, words).await
}

/// Returns where a conversation's checkout is to start this turn. It starts afresh after its pull request has ended.
pub(crate) async fn branch_start(step: &mut Step, request: &Request) -> Result<BranchStart> {
    Ok(if ended_proposal(step, request).await?.is_some() { BranchStart::Afresh } else { BranchStart::Continue })
}

/// Records that the checkout has started afresh. Call it once the workspace is open, so that a failure is tried again.
pub(crate) async fn record_fresh_start(mut step: Step, request: &Request) -> Result<()> {
    if let Some(mut ended) = ended_proposal(&mut step, request).await? {
        advance(&mut step, &mut ended, ProposalState::Archived, None).await?;
    }
    step.commit().await
}

/// Returns the conversation's newest proposal if its pull request has ended. Those that came to nothing don't count.
async fn ended_proposal(step: &mut Step, request: &Request) -> Result<Option<StoredProposal>> {
    for stored in step.tx.proposals_of(&request.conversation()).await? {
        match stored.state {
            ProposalState::Ended => return Ok(Some(stored)),
            ProposalState::Failed => {}
            // A denial, an expiry and a withdrawal each erase the content.
            ProposalState::Proposed if step.tx.proposal_content(stored.id).await?.is_none() => {}
            _ => break,
        }
    }
    Ok(None)
}
