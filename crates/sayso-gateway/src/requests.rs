//! Changes a request's state, with the audit row and the messages that go with each change.

use std::time::Duration;

use sayso_core::action::Action;
use sayso_core::audit::{ActionReason, AuditEntry, AuditEvent, AuditReason, CancelReason};
use sayso_core::id::Digest;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::outbound::Outbound;
use sayso_core::policy::request::AllowReason;
use sayso_core::request::{Request, RequestState};
use sayso_core::time::after;
use sayso_store::{ActionState, OutboxOp, Result};

use crate::settings::{DAY, HOUR};
use crate::status::{self, Status};
use crate::step::{Step, Wake, return_address};
use crate::wording;

/// How long a request may wait, as through an outage, before its requester is told that it is late.
pub(crate) const LATE_AFTER: Duration = HOUR;

/// Sends a reply that has passed the vet, or been approved.
pub(crate) async fn deliver(step: &mut Step, request: &Request, reply: String) -> Result<()> {
    if step.tx.answer_request(request, &reply, step.now).await? {
        step.record(
            AuditEntry::new(AuditEvent::RequestAnswered, AuditReason::Answered).on(request).of(Digest::of([&reply])),
        )
        .await?;
        step.send(&return_address(&request.input), OutboxOp::Post, Outbound::Reply(reply), Some(request.id)).await?;
        status::update(step, request.id, Status::Answered).await?;
        wake_parent_turn(step, request);
    }
    Ok(())
}

/// Takes a request out of the queue until its action card is decided, which frees its conversation.
pub(crate) async fn park(step: &mut Step, request: &Request) -> Result<()> {
    if step.tx.move_request(request, RequestState::Parked, step.now).await? {
        step.record(AuditEntry::new(AuditEvent::RequestParked, AuditReason::AwaitsActionCard).on(request)).await?;
        step.wake_conversation(request);
    }
    Ok(())
}

/// Queues a held request that an approver has read and approved.
pub(crate) async fn queue_approved(step: &mut Step, request: &Request, approver: &Account) -> Result<()> {
    if step.tx.move_request(request, RequestState::Queued, step.now).await? {
        step.tx.grant_turn(request.id, after(step.now, DAY)).await?;
        step.tx.set_admitted_by(request.id, &AllowReason::TurnGrant).await?;
        step.record(admission(request, AllowReason::TurnGrant).by(approver)).await?;
        status::update(step, request.id, Status::Waiting(wording::status::approved())).await?;
        step.wake_conversation(request);
    }
    Ok(())
}

/// Queues a parked request again. Its card showed one call, so the request itself is granted no more than before.
pub(crate) async fn resume(step: &mut Step, request: &Request) -> Result<()> {
    if step.tx.move_request(request, RequestState::Queued, step.now).await? {
        if request.admitted_by == Some(AllowReason::TurnGrant) {
            step.tx.grant_turn(request.id, after(step.now, DAY)).await?;
        }
        status::update(step, request.id, Status::Waiting(wording::status::resumed())).await?;
        step.wake_conversation(request);
    }
    Ok(())
}

/// Makes the audit entry for letting a request through.
pub(crate) fn admission(request: &Request, reason: AllowReason) -> AuditEntry {
    let rule = reason.rule().cloned();
    let entry = AuditEntry::new(AuditEvent::RequestAllowed, AuditReason::RequestAllowed(reason));
    entry.on(request).under(rule.as_ref()).of(request.digest.clone())
}

/// Ends an open request without an answer, and returns whether it was still open. `actor` is who ended it, if a person
/// did. If the request may have an open card, call `cancel::request` instead.
pub(crate) async fn end(
    step: &mut Step,
    request: &Request,
    reason: CancelReason,
    actor: Option<&Account>,
) -> Result<bool> {
    if !step.tx.move_request(request, request.state.when_cancelled(), step.now).await? {
        return Ok(false);
    }
    status::update(step, request.id, Status::Ended(wording::status::cancelled(&reason))).await?;
    report_unknown_outcomes(step, request).await?;
    let (event, rule) = match &reason {
        CancelReason::Interrupted
        | CancelReason::EmptyReply
        | CancelReason::OutOfTime
        | CancelReason::OutOfTokens
        | CancelReason::AgentFailed(_) => (AuditEvent::RequestFailed, None),
        CancelReason::Prohibited(reason) => (AuditEvent::RequestStopped, reason.rule().cloned()),
        _ => (AuditEvent::RequestStopped, None),
    };
    let done = finished_actions(step, request).await?;
    // After a failure, the message that explains it names these calls.
    if event == AuditEvent::RequestStopped && !done.is_empty() {
        step.tell_requester(request, wording::requester::ended_after(&done)).await?;
    }
    keep_actions_in_history(step, request).await?;
    step.record(AuditEntry { actor: actor.cloned(), rule, ..AuditEntry::new(event, reason).on(request) }).await?;
    step.wake_conversation(request);
    wake_parent_turn(step, request);
    Ok(true)
}

/// Returns the calls that have run to their end for a request.
pub(crate) async fn finished_actions(step: &mut Step, request: &Request) -> Result<Vec<Action>> {
    let records = step.tx.actions_of(request.id).await?.into_iter();
    Ok(records.filter(|record| record.state == ActionState::Finished).map(|record| record.action).collect())
}

/// Puts an unanswered request in the history if it made calls, so that the next turn does not make them again.
async fn keep_actions_in_history(step: &mut Step, request: &Request) -> Result<()> {
    let mut records = step.tx.actions_of(request.id).await?;
    records.retain(|record| matches!(record.state, ActionState::Started | ActionState::Finished));
    if records.is_empty() {
        return Ok(());
    }
    step.tx.note_unanswered(request.id, wording::agent::unanswered_turn(&records, &step.settings.secrets)).await
}

/// Wakes the turn that spawned a subagent, as it may be waiting for the subagent to end.
pub(crate) fn wake_parent_turn(step: &mut Step, request: &Request) {
    if let SessionOrigin::Subagent { stamp, .. } = &request.input.origin {
        step.wake(Wake::Conversation(stamp.maker.conversation_id()));
    }
}

/// Reports each action that began and was not seen to end.
pub(crate) async fn report_unknown_outcomes(step: &mut Step, request: &Request) -> Result<()> {
    for record in
        step.tx.actions_of(request.id).await?.into_iter().filter(|record| record.state == ActionState::Started)
    {
        let action = &record.action;
        step.record(
            AuditEntry::new(
                AuditEvent::ActionUnknown,
                AuditReason::Action { tool: action.tool.clone(), reason: ActionReason::OutcomeUnknown },
            )
            .on(request)
            .of(action.digest()),
        )
        .await?;
        step.tell_requester(request, wording::requester::outcome_unknown(action)).await?;
        step.tell_owners(wording::owner::outcome_unknown(request, action)).await?;
    }
    Ok(())
}
