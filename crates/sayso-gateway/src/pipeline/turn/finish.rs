//! Commits the end of a turn.

use sayso_core::agent::AgentError;
use sayso_core::approval::CardKind;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason};
use sayso_core::id::{Digest, NoticeId};
use sayso_core::judge::Objection;
use sayso_core::outbound::Text;
use sayso_core::request::{Request, RequestState};
use sayso_store::{RateLimitKey, Result};
use tracing::warn;

use super::gate::TurnGate;
use super::workspace::{self, WorkspaceResult};
use crate::settings::HOUR;
use crate::step::Step;
use crate::{cancel, cards, requests, wording};

/// How a turn ended. `Passed` and `Objected` hold a reply, and say what the vet made of it.
pub(super) enum Outcome {
    Passed(String),
    Objected(String, Objection),
    EmptyReply,
    Failed(AgentError),
    OutOfTime,
    /// It waits for a card, and goes on in a later turn.
    Parked,
    /// The request was stopped. Whoever did that has told the requester.
    Cancelled,
}

impl Outcome {
    /// Tells whether the turn's pushes and files count. They do unless it was stopped or failed.
    pub(super) fn keeps_output(&self) -> bool {
        matches!(self, Self::Passed(_) | Self::Objected(..) | Self::EmptyReply | Self::Parked)
    }

    fn has_reply(&self) -> bool {
        matches!(self, Self::Passed(_) | Self::Objected(..))
    }
}

/// Commits what came of a turn. `last_notice` is the last of the notices that the agent was given.
pub(super) async fn commit(
    gate: &TurnGate,
    outcome: &Outcome,
    last_notice: Option<NoticeId>,
    workspace_result: Option<&WorkspaceResult>,
    joined: &[Request],
) -> Result<()> {
    let (request, mut step) = (&gate.request, gate.turns.services.write().await?);
    if let Some(workspace_result) = workspace_result {
        workspace::commit(&mut step, request, workspace_result).await?;
    }
    // An agent may answer without waiting for a call that it asked for.
    if gate.was_asked() && outcome.has_reply() && step.tx.request_state(request.id).await? == RequestState::Queued {
        cancel::cards_of(&mut step, request, &CancelReason::TurnEnded).await?;
        requests::report_unknown_outcomes(&mut step, request).await?;
    }
    if let Some(last) = last_notice.filter(|_| outcome.has_reply()) {
        step.tx.remove_notices(&request.conversation(), last).await?;
    }
    let was_running = workspace_result.is_some()
        && matches!(step.tx.request_state(request.id).await?, RequestState::Queued | RequestState::Parked);
    if was_running && outcome.has_reply() {
        let abandoned = gate.held_reads.lock().clone();
        cards::hosts::retry_approved_reads(&mut step, request, &abandoned).await?;
    }
    super::steering::finish(&mut step, request, joined, outcome.has_reply()).await?;
    let turn_time = step.settings.limits.turn_time;
    match outcome {
        Outcome::Passed(reply) => requests::deliver(&mut step, request, reply.clone()).await?,
        Outcome::Objected(reply, objection) => hold_reply(&mut step, request, reply, objection).await?,
        Outcome::EmptyReply => {
            fail(&mut step, request, CancelReason::EmptyReply, wording::requester::empty_reply()).await?
        }
        Outcome::OutOfTime => {
            fail(&mut step, request, CancelReason::OutOfTime, wording::requester::out_of_time(turn_time)).await?
        }
        Outcome::Failed(error) => {
            let detail = step.settings.secrets.hide(error.detail.clone());
            warn!(request = request.id.0, ?detail, "{}", error.summary);
            fail(
                &mut step,
                request,
                CancelReason::AgentFailed(error.summary.clone()),
                wording::requester::failed(&error.summary),
            )
            .await?;
            if step.once_per(HOUR, RateLimitKey::AgentFailure).await? {
                let done = requests::finished_actions(&mut step, request).await?;
                step.tell_owners(wording::owner::agent_failed(&error.summary, &detail, &done)).await?;
            }
        }
        Outcome::Parked | Outcome::Cancelled => {}
    }
    // This comes last, since ending a request withdraws its cards, and a proposal's must outlive it.
    match workspace_result {
        Some(WorkspaceResult { output, .. }) if was_running => {
            output.commit(&mut step, request).await?;
            if let (Outcome::Parked, Some(notice)) = (outcome, output.notice()) {
                step.tx.add_notice(request, &step.settings.secrets.hide(notice)).await?;
            }
        }
        Some(WorkspaceResult { output, .. }) => output.discarded().commit(&mut step, request).await?,
        None => {}
    }
    step.commit().await
}

/// Puts a reply that the vet objects to on a card.
async fn hold_reply(step: &mut Step, request: &Request, reply: &str, objection: &Objection) -> Result<()> {
    if !step.tx.move_request(request, RequestState::Vetting, step.now).await? {
        return Ok(());
    }
    step.record(
        AuditEntry::new(AuditEvent::ReplyHeld, AuditReason::ReplyHeld(objection.clone()))
            .on(request)
            .of(Digest::of([reply])),
    )
    .await?;
    // The agent's transcript holds the reply, which no later turn may see unless it is approved.
    step.tx.forget_session(&request.conversation()).await?;
    let kind = CardKind::Reply { request: request.id, reply: reply.to_owned(), guards: objection.guards().to_vec() };
    let body = wording::card::reply(request, reply, objection);
    cards::raise_for(step, request, kind, body, wording::requester::holding_reply()).await
}

async fn fail(step: &mut Step, request: &Request, reason: CancelReason, words: Text) -> Result<()> {
    if cancel::request(step, request, reason, None).await? {
        let done = requests::finished_actions(step, request).await?;
        step.tell_requester(request, words.then(wording::requester::already_used(&done))).await?;
    }
    Ok(())
}
