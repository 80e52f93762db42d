//! Carries out what follows from the end of a card, for each kind of card.

use sayso_core::approval::{CardKind, Choice};
use sayso_core::audit::CancelReason;
use sayso_core::card::{Card, CardEnding};
use sayso_core::guardrails::Change;
use sayso_core::id::RoleName;
use sayso_core::inbound::Message;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_core::request::{Request, RequestState};
use sayso_core::role::MEMBER;
use sayso_core::time::after;
use sayso_store::{ActionState, OutboxOp, RateLimitKey, Result};

use super::{hosts, merging, messages, renewals, suggestions};
use crate::policy::changes;
use crate::settings::DAY;
use crate::step::{Step, Wake};

use crate::rejection::AdminResult;
use crate::views::AppliedChange;
use crate::{proposals, requests, wording};

/// Carries out what follows from a card's ending, and returns anything to add to its footer.
pub(super) async fn apply(step: &mut Step, card: &Card, ending: CardEnding<'_>) -> Result<Option<Text>> {
    match (&card.kind, ending.approver()) {
        (CardKind::Request { request, .. } | CardKind::Action { request, .. } | CardKind::Reply { request, .. }, _) => {
            if let Some(request) = step.tx.request(*request).await? {
                apply_to_request(step, &card.kind, &request, ending).await?;
            }
        }
        (CardKind::Host { .. }, Some(_)) => hosts::open(step, card, ending).await?,
        (CardKind::Host { request, .. }, None) => match step.tx.request(*request).await? {
            Some(request) if request.state == RequestState::Queued => step.wake_conversation(&request),
            _ => messages::tell_requester(step, card, not_approved(ending)).await?,
        },
        (CardKind::SetupHosts { project, hosts }, Some(owner)) => {
            return hosts::grant_all(step, project, hosts, owner).await.map(Some);
        }
        (CardKind::SetupHosts { .. }, None) => {}
        (CardKind::Suggestion(suggestion), _) => return suggestions::on_card_end(step, suggestion, ending).await,
        (CardKind::Renewal { rules, until }, _) => return renewals::on_card_end(step, rules, *until, ending).await,
        (CardKind::Limit(limit), _) => super::limit::on_card_end(step, card, *limit, ending).await?,
        (CardKind::Proposal { proposal, .. }, _) => proposals::on_card_end(step, *proposal, ending).await?,
        (CardKind::File { request, file, to, .. }, Some(_)) => {
            step.send(to, OutboxOp::PostFile { file: *file, copy: None }, Text::default().into(), Some(*request))
                .await?;
        }
        (CardKind::File { to, .. }, None) => step.tell(to, not_approved(ending)).await?,
        (CardKind::Change { change, .. }, Some(owner)) => {
            let result = changes::apply(step, change, owner).await;
            let (was_made, note) = (result.is_ok(), describe(result)?);
            messages::tell_requester(step, card, wording::requester::change_approved(was_made)).await?;
            return Ok(Some(note));
        }
        (CardKind::Change { .. }, None) => messages::tell_requester(step, card, not_approved(ending)).await?,
        (CardKind::FirstContact(message), Some(owner)) => admit_first_contact(step, message, owner).await?,
        (CardKind::FirstContact(_), None) => {
            if let CardEnding::Decided(..) = ending {
                step.tx
                    .restart_rate_window(RateLimitKey::FirstContact(&card.requester), after(step.now, 30 * DAY))
                    .await?;
            }
        }
        (CardKind::Merge(first, second), Some(owner)) => {
            let result = changes::apply(step, &Change::Link(first.clone(), second.clone()), owner).await;
            return describe(result).map(Some);
        }
        (CardKind::Merge(first, second), None) => {
            if let CardEnding::Decided(Choice::Deny, _) = ending {
                merging::never_propose(step, first, second).await?;
            }
        }
    }
    Ok(None)
}

/// Moves on the request that waited on a card: it is queued, answered, woken or ended.
async fn apply_to_request(step: &mut Step, kind: &CardKind, request: &Request, ending: CardEnding<'_>) -> Result<()> {
    if let CardKind::Action { action, .. } = kind {
        let state = match ending {
            _ if ending.approver().is_some() => ActionState::Granted,
            CardEnding::Expired => ActionState::Expired,
            _ => ActionState::Denied,
        };
        step.tx.move_action(request.id, action, ActionState::Asked, state).await?;
        // A turn that is still waiting is woken, and goes on whichever way the card went.
        if request.state == RequestState::Queued {
            step.wake_conversation(request);
            return Ok(());
        }
    }
    let Some(approver) = ending.approver() else {
        if requests::end(step, request, CancelReason::NotApproved, None).await? {
            step.tell_requester(request, not_approved(ending)).await?;
        }
        return Ok(());
    };
    match kind {
        CardKind::Reply { reply, .. } => requests::deliver(step, request, reply.clone()).await,
        CardKind::Request { .. } => requests::queue_approved(step, request, approver).await,
        _ => requests::resume(step, request).await,
    }
}

fn not_approved(ending: CardEnding<'_>) -> Text {
    match ending {
        CardEnding::Expired => wording::requester::expired(),
        _ => wording::requester::denied(),
    }
}

/// Makes a guest a member, and submits the message with which they first wrote.
async fn admit_first_contact(step: &mut Step, message: &Message, owner: &Account) -> Result<()> {
    let account = message.origin.account();
    merging::upsert_person(step, &message.origin, &message.author).await?;
    // They may have been given a role since, which this must not lower.
    if !step.speaker(&message.origin).await?.rights.is_admitted() {
        let admitted = changes::apply(step, &Change::Admit { account, role: RoleName::new(MEMBER) }, owner).await;
        // The member role always exists, so only the store can fail here.
        admitted.map(drop).or_else(|error| error.into_rejection().map(drop))?;
    }
    // The timers hand the message on to triage, as they do an album.
    step.wake(Wake::Timers);
    step.tx.add_album_part(message, true, step.now).await
}

/// Says what came of an approved change, and passes a failure of the store on.
fn describe(result: AdminResult<AppliedChange>) -> Result<Text> {
    match result {
        Ok(applied) => Ok(wording::policy::applied(&applied)),
        Err(error) => Ok(error.into_rejection()?.describe()),
    }
}
