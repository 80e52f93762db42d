//! The ways in which a request leaves the queue, whichever stage decides that it does.

use sayso_core::id::Digest;
use sayso_core::origin::SessionOrigin;
use sayso_core::outbound::Outbound;
use sayso_store::{ActionState, AuditEntry, AuditEvent, OutboxOp, Request, RequestState, Result};

use crate::step::{Step, Wake, return_address};
use crate::wording;

/// Sends a reply that has passed the vet, or been approved.
pub(crate) async fn deliver(step: &mut Step, request: &Request, reply: String) -> Result<()> {
    if request.state.is_open() && step.tx.answer_request(request, &reply, step.now).await? {
        step.record(
            AuditEntry::new(AuditEvent::RequestAnswered, "the reply is on its way")
                .on(request)
                .of(Digest::of([&reply])),
        )
        .await?;
        step.send(&return_address(&request.input), OutboxOp::Post, Outbound::Reply(reply), Some(request.id)).await?;
        wake_maker(step, request);
    }
    Ok(())
}

/// Takes a request out of the queue until its action card is decided, which frees its conversation.
pub(crate) async fn park(step: &mut Step, request: &Request) -> Result<()> {
    if step.tx.move_request(request, RequestState::Parked, step.now).await? {
        step.record(AuditEntry::new(AuditEvent::RequestParked, "it waits for its action card").on(request)).await?;
        step.wake_conversation(request);
    }
    Ok(())
}

/// Ends an open request without an answer, and returns whether it was still open. If it may have an open card,
/// call `cancel::request` instead.
pub(crate) async fn end(step: &mut Step, request: &Request, entry: AuditEntry) -> Result<bool> {
    if !request.state.is_open() || !step.tx.move_request(request, request.state.cut_short(), step.now).await? {
        return Ok(false);
    }
    report_unknown_outcomes(step, request).await?;
    step.record(entry.on(request)).await?;
    step.wake_conversation(request);
    wake_maker(step, request);
    Ok(true)
}

/// The turn that spawned a subagent may be waiting for its end.
pub(crate) fn wake_maker(step: &mut Step, request: &Request) {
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
            AuditEntry::new(AuditEvent::ActionUnknown, format!("{} may or may not have finished", action.tool))
                .on(request)
                .of(action.digest()),
        )
        .await?;
        step.tell_requester(request, wording::requester::outcome_unknown(action)).await?;
        step.tell_owners(wording::owner::outcome_unknown(request, action)).await?;
    }
    Ok(())
}
