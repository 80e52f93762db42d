//! Raises a card, and withdraws one that no longer needs a decision.

use sayso_core::approval::CardKind;
use sayso_core::id::{CardId, CardMessageId};
use sayso_core::origin::{Account, Audience, Place};
use sayso_core::outbound::{Destination, Text};
use sayso_core::role::Speaker;
use sayso_core::rule::Scope;
use sayso_core::time::after;
use sayso_store::{AuditEntry, AuditEvent, CardRecord, Request, Result, Viewer};

use super::messages;
use crate::step::{Step, Wake, hide_in};
use crate::wording;

const GROUPS_ON_OFFER: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CardDelivery {
    Sent,
    /// Nobody who may decide it can be written to. It still waits, under `/guardrails pending`.
    Unsent,
}

pub(crate) async fn raise(
    step: &mut Step,
    requester: &Account,
    kind: CardKind,
    mut body: Text,
) -> Result<CardDelivery> {
    hide_in(&mut body, &step.settings.secrets);
    let ttl = step.settings.approvals.card_ttl;
    let expires_at = after(step.now, ttl);
    let card = CardRecord {
        id: CardId::random(),
        requester: requester.clone(),
        // Nobody is waiting on a merge, so it gets no reminder.
        due_at: Some(if matches!(kind, CardKind::Merge(..)) { expires_at } else { after(step.now, ttl / 2) }),
        kind,
        body,
        outcome: None,
        decider: None,
        question: None,
        raised_at: step.now,
        expires_at,
    };
    step.tx.add_card(&card).await?;
    step.wake(Wake::Timers);

    let approvers = step.approvers().await?;
    let eligible = approvers.iter().filter(|approver| card.kind.check(approver, requester).is_ok());
    // A card shows the reply that it holds, so a copy in the reply's own chat would let it through.
    let kept_from = match card.kind {
        CardKind::Reply { request, .. } => step.tx.request(request).await?.map(|request| request.input.origin.chat()),
        _ => None,
    };
    let chats = step.settings.approvals.chats.iter();
    let chats = chats.filter(|chat| step.reaches(chat.platform) && Some(*chat) != kept_from.as_ref());
    let readers: Vec<_> = eligible
        .map(|approver| (Destination::Direct(approver.account.clone()), messages::viewer(approver)))
        .chain(chats.map(|chat| (Place::from(chat.clone()).into(), Viewer::Owner)))
        .collect();
    for (destination, viewer) in &readers {
        messages::post(step, &card, destination, *viewer).await?;
    }
    step.record(entry(&card, AuditEvent::CardRaised, wording::reason::copies(&card.kind, readers.len()))).await?;
    Ok(if readers.is_empty() { CardDelivery::Unsent } else { CardDelivery::Sent })
}

/// Raises a card that a request is to wait on, and tells its requester so in the words of `holding`.
pub(crate) async fn raise_for(
    step: &mut Step,
    request: &Request,
    kind: CardKind,
    body: Text,
    holding: Text,
) -> Result<()> {
    let words = match raise(step, &request.input.origin.account(), kind, body).await? {
        CardDelivery::Sent => holding,
        CardDelivery::Unsent => wording::requester::nobody_reachable(),
    };
    step.tell_requester(request, words).await
}

pub(crate) fn scopes_on_offer(speaker: &Speaker) -> Vec<Scope> {
    let origin = &speaker.origin;
    let chat = (origin.audience() == Audience::Shared).then(|| Scope::Chat(origin.chat()));
    let groups = speaker.profile.groups.iter().take(GROUPS_ON_OFFER).cloned().map(Scope::Group);
    [Scope::Person(origin.account())].into_iter().chain(chat).chain(groups).chain([Scope::Everyone]).collect()
}

/// Closes a card whose matter has ended some other way.
pub(crate) async fn withdraw(step: &mut Step, mut card: CardRecord, why: &str) -> Result<()> {
    (card.outcome, card.due_at) = (Some(wording::card::withdrawn(why)), None);
    if step.tx.close_card(&card).await? {
        step.record(entry(&card, AuditEvent::CardWithdrawn, why)).await?;
        messages::redraw(step, &card).await?;
    }
    Ok(())
}

/// Tells the requester if that was the last copy that might have been delivered.
pub(crate) async fn copy_failed(step: &mut Step, copy: CardMessageId) -> Result<()> {
    if let Some(id) = step.tx.copy_failed(copy).await?
        && step.tx.copies(&id).await?.iter().all(|copy| copy.failed)
        && let Some(card) = step.tx.card(&id).await?.filter(|card| card.outcome.is_none())
    {
        tell_requester(step, &card, wording::requester::nobody_reachable()).await?;
    }
    Ok(())
}

/// Says nothing to a stranger, or about a card that nobody asked for.
pub(crate) async fn tell_requester(step: &mut Step, card: &CardRecord, text: Text) -> Result<()> {
    if let CardKind::Change { asked_in, .. } = &card.kind {
        step.tell(&asked_in.clone().into(), text).await?;
    } else if let Some(id) = card.kind.request()
        && let Some(request) = step.tx.request(id).await?
    {
        step.tell_requester(&request, text).await?;
    }
    Ok(())
}

pub(crate) fn entry(card: &CardRecord, event: AuditEvent, detail: impl ToString) -> AuditEntry {
    AuditEntry {
        card: Some(card.id.clone()),
        request: card.kind.request(),
        ..AuditEntry::new(event, detail).about(&card.requester)
    }
}
