//! Closes a card, by a tap or by expiry, in the same way for every kind. `effects` holds all that differs between kinds.
//! A tapper's right is checked at the tap, not when the card was sent.

use sayso_core::approval::{Approver, CardKind, CardQuestion, Choice};
use sayso_core::guardrails::{Lifetime, NewRule};
use sayso_core::id::CardId;
use sayso_core::inbound::Tap;
use sayso_core::origin::Account;
use sayso_core::outbound::{Destination, Text};
use sayso_core::rule::{Effect, Scope};
use sayso_core::time::after;
use sayso_store::{AuditEvent, CardRecord, Result};

use super::effects::{self, Ending};
use super::raise::entry;
use super::{messages, rule_wizard};
use crate::settings::HOUR;
use crate::step::{Step, Wake};
use crate::wording;

/// Returns why nothing was decided. A decision needs no words, as the card shows it.
pub(crate) async fn decide(
    step: &mut Step,
    tap: &Tap,
    approver: &Approver,
    id: &CardId,
    choice: Choice,
) -> Result<Option<Text>> {
    let Some(mut card) = step.tx.card(id).await? else { return messages::gone(step, tap, approver).await };
    let may_choose = if choice.is_for_owners() { approver.check_owner() } else { Ok(()) };
    if let Err(why) = card.kind.check(approver, &card.requester).and(may_choose) {
        let words = wording::tap::ineligible(&why);
        step.record(entry(&card, AuditEvent::TapRefused, &words).by(&approver.account)).await?;
        return Ok(Some(words));
    }
    messages::adopt_if_stray(step, &card, tap, approver).await?;
    if let Some(outcome) = &card.outcome {
        return Ok(Some(wording::tap::already(outcome)));
    }
    if step.now >= card.expires_at {
        expire(step, card).await?;
        return Ok(Some(wording::card::expired()));
    }
    if !card.kind.choices().contains(&choice) {
        return Ok(Some(wording::tap::unknown_button()));
    }
    if choice.approves() && is_paused(step, &card).await? {
        return Ok(Some(wording::tap::paused()));
    }
    let is_first = close(step, &mut card, choice, &approver.account, &tap.author.name).await?;
    Ok((!is_first).then(wording::tap::beaten))
}

/// Records a decision and all that follows from it. False if another came first.
async fn close(step: &mut Step, card: &mut CardRecord, choice: Choice, decider: &Account, name: &str) -> Result<bool> {
    let outcome = wording::card::decided(&card.kind, choice, name);
    card.outcome = Some(outcome.clone());
    card.decider = Some(decider.clone());
    card.question = match choice {
        Choice::MakeRule => Some(CardQuestion::Scope),
        Choice::Deny if card.kind.awaits_an_answer() => Some(CardQuestion::Reason),
        _ => None,
    };
    card.due_at = (choice == Choice::MakeRule).then(|| after(step.now, step.settings.approvals.card_ttl));
    if !step.tx.close_card(card).await? {
        return Ok(false);
    }
    let event = if choice.approves() { AuditEvent::CardApproved } else { AuditEvent::CardDenied };
    step.record(entry(card, event, wording::reason::tapped(&card.kind, choice)).by(decider)).await?;

    let result = effects::apply(step, card, Ending::Decided(choice, decider)).await?;
    let granted = match standing_grant(card, choice) {
        Some(rule) => Some(rule_wizard::grant(step, &rule, decider).await?),
        None => None,
    };
    if let Some(more) = result.or(granted) {
        card.outcome = Some(outcome.line().then(more));
        step.tx.continue_card(card, &card.question).await?;
    }
    step.wake(Wake::Timers);
    messages::redraw(step, card).await.map(|()| true)
}

/// Sends the approver a fresh copy of an open card.
pub(crate) async fn show(step: &mut Step, approver: &Approver, id: &CardId) -> Result<Option<Text>> {
    let Some(card) = step.tx.card(id).await? else { return Ok(Some(wording::tap::gone())) };
    match (card.kind.check(approver, &card.requester), &card.outcome) {
        (Err(why), _) => Ok(Some(wording::tap::ineligible(&why))),
        (Ok(()), Some(outcome)) => Ok(Some(wording::tap::already(outcome))),
        (Ok(()), None) => {
            messages::post(step, &card, &Destination::Direct(approver.account.clone()), messages::viewer(approver))
                .await
                .map(|()| None)
        }
    }
}

/// Reminds of a card, expires it, or stops waiting for the rest of a rule, whichever is due.
pub(crate) async fn on_due(step: &mut Step, card: CardRecord) -> Result<()> {
    if card.outcome.is_some() {
        rule_wizard::abandon(step, card).await
    } else if step.now >= card.expires_at {
        expire(step, card).await
    } else {
        messages::remind(step, &card).await
    }
}

async fn expire(step: &mut Step, mut card: CardRecord) -> Result<()> {
    (card.outcome, card.due_at) = (Some(wording::card::expired()), None);
    if step.tx.close_card(&card).await? {
        step.record(entry(&card, AuditEvent::CardExpired, "nobody decided in time")).await?;
        effects::apply(step, &card, Ending::Expired).await?;
        messages::redraw(step, &card).await?;
    }
    Ok(())
}

fn standing_grant(card: &CardRecord, choice: Choice) -> Option<NewRule> {
    let offer = card.kind.offer()?;
    let (subject, lifetime) = match choice {
        Choice::Always => (offer.exact.clone()?, Lifetime::Unstated),
        Choice::AllowTask => (card.kind.task_on_offer()?, Lifetime::For(HOUR)),
        _ => return None,
    };
    Some(NewRule { effect: Effect::Allow, scope: Scope::Person(card.requester.clone()), subject, lifetime })
}

/// Approving then would only have the work refused, so the card is left to wait.
async fn is_paused(step: &mut Step, card: &CardRecord) -> Result<bool> {
    let (CardKind::Request { request, .. } | CardKind::Action { request, .. }) = &card.kind else { return Ok(false) };
    let Some(request) = step.tx.request(*request).await? else { return Ok(false) };
    let speaker = step.speaker(&request.input.origin).await?;
    Ok(speaker.is_paused())
}
