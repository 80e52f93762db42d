//! Closes a card, by a tap or by expiry, in the same way for every kind. `effects` holds all that differs between kinds.
//! A tapper's right is checked at the tap, not when the card was sent.

use sayso_core::approval::{Approver, CardKind, CardQuestion, Choice, Ineligible};
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason};
use sayso_core::card::{Card, CardEnding};
use sayso_core::guardrails::{Lifetime, NewRule};
use sayso_core::outbound::Text;
use sayso_core::rule::{Effect, Scope};
use sayso_core::time::after;
use sayso_store::Result;

use super::{denial, effects, messages, rule_wizard, suggestions};
use crate::policy::history;
use crate::settings::HOUR;
use crate::step::{Step, Wake};
use crate::wording;

/// What came of a choice on a card.
pub(crate) enum Decision {
    Made,
    Ineligible(Ineligible),
    /// The card had closed already, with this footer.
    AlreadyClosed(Text),
    Expired,
    NotOffered,
    /// Work is paused, so approving would only have it refused. The card goes on waiting.
    Paused,
}

/// Records an approver's choice, with all that follows from it. `name` is the approver's, for the footer.
pub(crate) async fn decide(
    step: &mut Step,
    card: &Card,
    approver: &Approver,
    name: &str,
    choice: Choice,
) -> Result<Decision> {
    let decider = &approver.account;
    let may_choose = if choice.is_for_owners() { approver.check_owner() } else { Ok(()) };
    if let Err(why) = card.check(approver).and(may_choose) {
        let entry = AuditEntry::new(AuditEvent::TapRefused, AuditReason::TapRefused(why.clone()));
        step.record(entry.on_card(card).by(decider)).await?;
        return Ok(Decision::Ineligible(why));
    }
    if !card.is_open() {
        return Ok(Decision::AlreadyClosed(card.footer.clone()));
    }
    if step.now >= card.expires_at {
        return expire(step, card).await.map(|()| Decision::Expired);
    }
    if choice == Choice::Approve && suggestions::withdraw_if_denied_since(step, card).await? {
        return Ok(Decision::AlreadyClosed(wording::card::withdrawn(&CancelReason::CoversDenial)));
    }
    let ending = CardEnding::Decided(choice, decider);
    let Some(mut card) = card.closed(ending, wording::card::decided(&card.kind, choice, name), step.now) else {
        return Ok(Decision::NotOffered);
    };
    if choice.approves() && is_paused(step, &card).await? {
        return Ok(Decision::Paused);
    }
    (card.question, card.due_at) = match choice {
        Choice::MakeRule => (Some(CardQuestion::Scope), Some(after(step.now, step.settings.approvals.card_ttl))),
        Choice::Deny if card.kind.awaits_an_answer() => {
            (Some(CardQuestion::Reason), Some(after(step.now, denial::WINDOW)))
        }
        _ => (None, None),
    };
    if !step.tx.close_card(&card).await? {
        return Ok(Decision::AlreadyClosed(Text::default()));
    }
    let event = if choice.approves() { AuditEvent::CardApproved } else { AuditEvent::CardDenied };
    let reason = AuditReason::CardDecided { kind: (&card.kind).into(), choice };
    let deputy_rule = approver.deputy_rule_in(&card.project).map(|rule| &rule.id);
    step.record(AuditEntry::new(event, reason).on_card(&card).by(decider).under(deputy_rule)).await?;
    if let Some(rule) = deputy_rule {
        step.tx.record_rule_use(rule, step.now).await?;
    }
    history::record(step, &card, choice).await?;

    let result = effects::apply(step, &card, ending).await?;
    let granted = match standing_grant(&card, choice) {
        Some(rule) => Some(rule_wizard::grant(step, &rule, decider).await?),
        None => None,
    };
    if let Some(more) = result.or(granted) {
        card.footer = card.footer.line().then(more);
        step.tx.continue_card(&card, &card.question).await?;
    }
    step.wake(Wake::Timers);
    messages::redraw(step, &card).await.map(|()| Decision::Made)
}

/// Reminds the approvers of a card, expires it, or stops waiting for the answer to its question, whichever is due.
pub(crate) async fn on_due(step: &mut Step, mut card: Card) -> Result<()> {
    if !card.is_open() {
        let note = card.question.as_ref().filter(|asked| asked.makes_a_rule()).map(|_| wording::card::no_rule());
        messages::advance(step, &mut card, None, note).await.map(drop)
    } else if step.now >= card.expires_at {
        expire(step, &card).await
    } else {
        messages::remind(step, &card).await
    }
}

/// Closes a card that nobody decided in time.
async fn expire(step: &mut Step, card: &Card) -> Result<()> {
    if let Some(card) = card.closed(CardEnding::Expired, wording::card::expired(), step.now)
        && step.tx.close_card(&card).await?
    {
        step.record(AuditEntry::new(AuditEvent::CardExpired, AuditReason::CardExpired).on_card(&card)).await?;
        effects::apply(step, &card, CardEnding::Expired).await?;
        messages::redraw(step, &card).await?;
    }
    Ok(())
}

/// Returns the rule that a choice makes, besides approving the card.
fn standing_grant(card: &Card, choice: Choice) -> Option<NewRule> {
    let offer = card.kind.offer()?;
    let (subject, lifetime) = match choice {
        Choice::Always => (offer.exact.clone()?, Lifetime::Unstated),
        Choice::AllowTask => (card.kind.task_on_offer()?, Lifetime::For(HOUR)),
        _ => return None,
    };
    Some(NewRule {
        effect: Effect::Allow,
        scope: Scope::Person(card.requester.clone()),
        subject,
        project: Some(card.project.clone()),
        lifetime,
    })
}

/// Returns whether the work that a card would let go on is paused.
async fn is_paused(step: &mut Step, card: &Card) -> Result<bool> {
    let (CardKind::Request { request, .. }
    | CardKind::Action { request, .. }
    | CardKind::Proposal { request, .. }
    | CardKind::Host { request, .. }) = &card.kind
    else {
        return Ok(false);
    };
    let Some(request) = step.tx.request(*request).await? else { return Ok(false) };
    Ok(step.speaker(&request.input.origin).await?.is_paused())
}
