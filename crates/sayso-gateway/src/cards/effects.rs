//! What the end of a card means for its matter.

use sayso_core::approval::{CardKind, Choice};
use sayso_core::guardrails::Change;
use sayso_core::id::RoleName;
use sayso_core::inbound::Message;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_core::role::MEMBER;
use sayso_core::time::after;
use sayso_store::{ActionState, AuditEntry, AuditEvent, CardRecord, RateLimitKey, Request, RequestState, Result};

use super::{merging, raise};
use crate::policy::changes;
use crate::settings::DAY;
use crate::step::{Step, Wake};

use crate::{requests, wording};

#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    Decided(Choice, &'a Account),
    Expired,
}

impl Ending<'_> {
    fn approver(&self) -> Option<&Account> {
        match self {
            Self::Decided(choice, approver) if choice.approves() => Some(approver),
            _ => None,
        }
    }

    fn bad_news(self) -> Text {
        match self {
            Self::Decided(..) => wording::requester::denied(),
            Self::Expired => wording::requester::expired(),
        }
    }
}

/// Returns anything that the card should add to its outcome.
pub(super) async fn apply(step: &mut Step, card: &CardRecord, ending: Ending<'_>) -> Result<Option<Text>> {
    match (&card.kind, ending.approver()) {
        (CardKind::Request { request, .. } | CardKind::Action { request, .. } | CardKind::Reply { request, .. }, _) => {
            if let Some(request) = step.tx.request(*request).await? {
                follow_for_request(step, &card.kind, &request, ending).await?;
            }
        }
        (CardKind::Change { change, .. }, Some(owner)) => {
            let result = changes::apply(step, change, owner).await?;
            raise::tell_requester(step, card, wording::requester::change_approved(result.is_ok())).await?;
            return Ok(Some(result.unwrap_or_else(|refusal| refusal)));
        }
        (CardKind::Change { .. }, None) => raise::tell_requester(step, card, ending.bad_news()).await?,
        (CardKind::FirstContact(message), Some(owner)) => let_in(step, message, owner).await?,
        (CardKind::FirstContact(_), None) => {
            if let Ending::Decided(..) = ending {
                step.tx
                    .restart_rate_window(RateLimitKey::FirstContact(&card.requester), after(step.now, 30 * DAY))
                    .await?;
            }
        }
        (CardKind::Merge(first, second), Some(owner)) => {
            let result = changes::apply(step, &Change::Link(first.clone(), second.clone()), owner).await?;
            return Ok(Some(result.unwrap_or_else(|refusal| refusal)));
        }
        (CardKind::Merge(first, second), None) => {
            if let Ending::Decided(Choice::Deny, _) = ending {
                merging::never_propose(step, first, second).await?;
            }
        }
    }
    Ok(None)
}

async fn follow_for_request(step: &mut Step, kind: &CardKind, request: &Request, ending: Ending<'_>) -> Result<()> {
    let approved = ending.approver().is_some();
    if let CardKind::Action { action, .. } = kind {
        let state = if approved { ActionState::Granted } else { ActionState::Denied };
        step.tx.move_action(request.id, action, ActionState::Asked, state).await?;
        // A turn that is still waiting hears of it, and goes on either way.
        if request.state == RequestState::Queued {
            step.wake_conversation(request);
            return Ok(());
        }
    }
    match kind {
        _ if !approved => {
            if requests::end(step, request, AuditEntry::new(AuditEvent::RequestStopped, "its card was not approved"))
                .await?
            {
                step.tell_requester(request, ending.bad_news()).await?;
            }
        }
        CardKind::Reply { reply, .. } => requests::deliver(step, request, reply.clone()).await?,
        _ => {
            if request.state.is_open() && step.tx.move_request(request, RequestState::Queued, step.now).await? {
                step.tx.grant_turn(request.id, after(step.now, DAY)).await?;
                step.wake_conversation(request);
            }
        }
    }
    Ok(())
}

async fn let_in(step: &mut Step, message: &Message, owner: &Account) -> Result<()> {
    let account = message.origin.account();
    merging::upsert_person(step, &message.origin, &message.author).await?;
    // They may have been given a role since, which this must not lower.
    if !step.speaker(&message.origin).await?.rights.is_admitted() {
        let _ = changes::apply(step, &Change::Admit { account, role: RoleName::new(MEMBER) }, owner).await?;
    }
    // The timers hand the message on to triage, as they do an album.
    step.wake(Wake::Timers);
    step.tx.add_album_part(message, true, step.now).await
}
