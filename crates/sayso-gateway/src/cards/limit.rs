//! Raises and carries out the card that lifts a person's daily limits.
//!
//! A person has at most one such card. Each of their requests that reaches a limit meanwhile waits on it too.

use sayso_core::approval::CardKind;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason};
use sayso_core::card::{Card, CardEnding};
use sayso_core::limit::ExceededLimit;
use sayso_core::origin::Account;
use sayso_core::request::{Request, RequestState};
use sayso_store::{Lift, RateLimitKey, Result};

use super::raise::{self, CardDelivery};
use crate::status::{self, Status};
use crate::step::Step;
use crate::{requests, wording};

/// What the owners have been asked, or have said, about a person's limits today.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LiftStatus {
    NotAsked,
    Asked,
    Denied,
}

/// Returns whether a person's limits are on a card, or an owner has refused to lift them today.
pub(crate) async fn status(step: &mut Step, account: &Account) -> Result<LiftStatus> {
    let linked = step.tx.account_record(account, None).await?.profile.accounts;
    for own in linked.iter().filter(|other| *other != account).chain([account]) {
        if step.tx.rate_window_end(RateLimitKey::LiftDenied(own), step.now).await?.is_some() {
            return Ok(LiftStatus::Denied);
        }
    }
    let cards = step.tx.open_cards_of(account).await?;
    let is_asked = cards.iter().any(|card| matches!(card.kind, CardKind::Limit(_)));
    Ok(if is_asked { LiftStatus::Asked } else { LiftStatus::NotAsked })
}

/// Holds a new request until its person's limit is lifted. It is triaged only then, so it costs nothing meanwhile.
pub(crate) async fn hold(step: &mut Step, request: &Request, limit: ExceededLimit) -> Result<()> {
    if step.tx.move_request(request, RequestState::Held, step.now).await? {
        wait(step, request, limit).await?;
    }
    Ok(())
}

/// Has a request wait for its person's limit to be lifted, and asks the owners unless they have been asked.
pub(crate) async fn wait(step: &mut Step, request: &Request, limit: ExceededLimit) -> Result<()> {
    let (account, mut delivery) = (request.input.origin.account(), CardDelivery::Sent);
    if status(step, &account).await? == LiftStatus::NotAsked {
        let used = step.tx.limited_usage(&account, step.now).await?;
        let body = wording::limit::card(request, limit, &used, &step.settings.timezone);
        delivery = raise::raise(step, &account, CardKind::Limit(limit), body).await?;
    }
    if step.tx.lift_of(request.id).await? == Some(Lift::Awaited) {
        return Ok(());
    }
    step.tx.set_lift(request.id, Some(Lift::Awaited)).await?;
    step.record(AuditEntry::new(AuditEvent::RequestHeld, AuditReason::Limit(limit)).on(request)).await?;
    let words = match delivery {
        CardDelivery::Sent => wording::limit::holding(limit),
        CardDelivery::Unsent => wording::requester::nobody_reachable(),
    };
    status::show(step, request, Status::Waiting(words)).await
}

/// Ends a request whose person's limit is not lifted, and withdraws its other cards.
pub(crate) async fn refuse(step: &mut Step, request: &Request, limit: ExceededLimit) -> Result<()> {
    let reason =
        if request.state == RequestState::Held { CancelReason::NotApproved } else { CancelReason::OutOfTokens };
    if !requests::end(step, request, reason.clone(), None).await? {
        return Ok(());
    }
    for card in step.tx.open_cards_for(request.id).await? {
        raise::withdraw(step, &card, &reason).await?;
    }
    let done = requests::finished_actions(step, request).await?;
    step.tell_requester(request, wording::limit::not_lifted(limit).then(wording::requester::already_used(&done))).await
}

/// Withdraws a person's card if a request that has just ended was the last to wait on it.
/// While the card is open their new requests are refused, so it must not outlast its purpose.
pub(crate) async fn withdraw_if_unawaited(step: &mut Step, ended: &Request, reason: &CancelReason) -> Result<()> {
    let account = ended.input.origin.account();
    if step.tx.lift_of(ended.id).await? != Some(Lift::Awaited) || !awaiting(step, &account).await?.is_empty() {
        return Ok(());
    }
    for card in step.tx.open_cards_of(&account).await? {
        if matches!(card.kind, CardKind::Limit(_)) {
            raise::withdraw(step, &card, reason).await?;
        }
    }
    Ok(())
}

/// Returns a person's open requests that wait for their limit to be lifted.
async fn awaiting(step: &mut Step, account: &Account) -> Result<Vec<Request>> {
    let mut waiting = Vec::new();
    for request in step.tx.open_requests_of(account).await? {
        if step.tx.lift_of(request.id).await? == Some(Lift::Awaited) {
            waiting.push(request);
        }
    }
    Ok(waiting)
}

/// Carries out the end of the card: the requests that wait on it all carry on, or all end.
pub(super) async fn on_card_end(
    step: &mut Step,
    card: &Card,
    limit: ExceededLimit,
    ending: CardEnding<'_>,
) -> Result<()> {
    let midnight = step.settings.timezone.end_of_day(step.now);
    if ending.approver().is_some() {
        step.tx.lift_limits(&card.requester, midnight).await?;
    } else if let CardEnding::Decided(..) = ending {
        step.tx.restart_rate_window(RateLimitKey::LiftDenied(&card.requester), midnight).await?;
    }
    for request in awaiting(step, &card.requester).await? {
        match ending.approver() {
            Some(owner) => carry_on(step, &request, owner).await?,
            None => refuse(step, &request, limit).await?,
        }
    }
    Ok(())
}

/// Lets a request go on. The card showed a limit, so the request itself is granted no more than before.
async fn carry_on(step: &mut Step, request: &Request, owner: &Account) -> Result<()> {
    let has_acted = !step.tx.actions_of(request.id).await?.is_empty();
    step.tx.set_lift(request.id, has_acted.then_some(Lift::Given)).await?;
    step.record(AuditEntry::bare(AuditEvent::LimitLifted).on(request).by(owner)).await?;
    if request.state != RequestState::Queued {
        return requests::resume(step, request).await;
    }
    step.wake_conversation(request);
    status::update(step, request.id, Status::Waiting(wording::status::resumed())).await
}
