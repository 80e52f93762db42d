//! The life of a card, the same for every kind: raised, copied to each approver, and ended once, by a tap, by expiry
//! or by withdrawal. `consequences` holds all that differs between kinds.

mod consequences;
mod face;
mod merging;
mod sequel;
mod tapping;

pub(crate) use merging::meet;
use sayso_core::approval::{Approver, Matter};
use sayso_core::id::{CardId, CopyId};
use sayso_core::origin::{Account, Audience, Place, Platform, SessionOrigin};
use sayso_core::outbound::{Destination, Outbound, Text};
use sayso_core::role::Speaker;
use sayso_core::rule::Scope;
use sayso_core::time::after;
use sayso_store::{CardRecord, Entry, Errand, Event, Page, Reader, Result};
pub(crate) use sequel::{answer, take_reply};
pub(crate) use tapping::{decide, show};

use self::consequences::Ending;
use crate::step::{Step, Wake, hide_in};
use crate::triage::Excess;
use crate::wording;

const CARDS_SHOWN_ON_OPENING: u32 = 5;
const GROUPS_ON_OFFER: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Raised {
    Sent,
    /// Nobody who may decide it can be written to. It still waits, under `/guardrails pending`.
    Unsent,
}

pub(crate) async fn raise(step: &mut Step, requester: &Account, matter: Matter, mut body: Text) -> Result<Raised> {
    hide_in(&mut body, &step.settings.secrets);
    let ttl = step.settings.approvals.card_ttl;
    let expires_at = after(step.now, ttl);
    let card = CardRecord {
        id: CardId::random(),
        requester: requester.clone(),
        // Nobody is waiting on a merge, so it gets no reminder.
        due_at: Some(if matches!(matter, Matter::Merge(..)) { expires_at } else { after(step.now, ttl / 2) }),
        matter,
        body,
        outcome: None,
        decider: None,
        sequel: None,
        raised_at: step.now,
        expires_at,
    };
    step.tx.add_card(&card).await?;
    step.wake(Wake::Timers);

    let approvers = step.approvers().await?;
    let eligible = approvers.iter().filter(|approver| card.matter.check(approver, requester).is_ok());
    // A card shows the reply that it holds, so a copy in the reply's own chat would let it through.
    let kept_from = match card.matter {
        Matter::Reply { request, .. } => step.tx.request(request).await?.map(|request| request.ask.origin.chat()),
        _ => None,
    };
    let chats = step.settings.approvals.chats.iter();
    let chats = chats.filter(|chat| step.reaches(chat.platform) && Some(*chat) != kept_from.as_ref());
    let copies: Vec<_> = eligible
        .map(|approver| (Destination::Direct(approver.account.clone()), reader(approver)))
        .chain(chats.map(|chat| (Place::from(chat.clone()).into(), Reader::Owner)))
        .collect();
    for (destination, reader) in &copies {
        post_copy(step, &card, destination, *reader).await?;
    }
    step.record(entry(&card, Event::CardRaised, wording::reason::copies(&card.matter, copies.len()))).await?;
    Ok(if copies.is_empty() { Raised::Unsent } else { Raised::Sent })
}

/// The limit that one more card for this person would pass.
pub(crate) async fn excess(step: &mut Step, speaker: &Speaker) -> Result<Option<Excess>> {
    let limit = step.settings.limits.pending_cards;
    let cards = step.tx.open_cards_of(&speaker.origin.account()).await?;
    let pending = cards.iter().filter(|card| !matches!(card.matter, Matter::Merge(..))).count();
    Ok((speaker.rights.is_guarded() && pending >= limit as usize).then_some(Excess::PendingCards(limit)))
}

pub(crate) fn scopes_on_offer(speaker: &Speaker) -> Vec<Scope> {
    let origin = &speaker.origin;
    let chat = (origin.audience() == Audience::Shared).then(|| Scope::Chat(origin.chat()));
    let groups = speaker.standing.groups.iter().take(GROUPS_ON_OFFER).cloned().map(Scope::Group);
    [Scope::Person(origin.account())].into_iter().chain(chat).chain(groups).chain([Scope::Everyone]).collect()
}

/// Closes a card whose matter has ended some other way.
pub(crate) async fn withdraw(step: &mut Step, mut card: CardRecord, why: &str) -> Result<()> {
    (card.outcome, card.due_at) = (Some(wording::card::withdrawn(why)), None);
    if step.tx.close_card(&card).await? {
        step.record(entry(&card, Event::CardWithdrawn, why)).await?;
        redraw(step, &card).await?;
    }
    Ok(())
}

/// Reminds of a card, expires it, or stops waiting for the rest of a rule, whichever is due.
pub(crate) async fn attend(step: &mut Step, card: CardRecord) -> Result<()> {
    if card.outcome.is_some() {
        sequel::abandon(step, card).await
    } else if step.now >= card.expires_at {
        expire(step, card).await
    } else {
        remind(step, &card).await
    }
}

async fn expire(step: &mut Step, mut card: CardRecord) -> Result<()> {
    (card.outcome, card.due_at) = (Some(wording::card::expired()), None);
    if step.tx.close_card(&card).await? {
        step.record(entry(&card, Event::CardExpired, "nobody decided in time")).await?;
        consequences::follow(step, &card, Ending::Expired).await?;
        redraw(step, &card).await?;
    }
    Ok(())
}

async fn remind(step: &mut Step, card: &CardRecord) -> Result<()> {
    if step.tx.mark_reminded(&card.id).await? {
        let requester = step.tx.person(&card.requester).await?;
        for (chat, message) in step.tx.copies(&card.id).await?.into_iter().filter_map(|copy| copy.posted) {
            if step.reaches(chat.platform) {
                let beside_the_card = Destination::Place { place: chat.into(), reply_to: Some(message) };
                step.tell(&beside_the_card, wording::owner::reminder(&requester, card, step.now)).await?;
            }
        }
    }
    Ok(())
}

/// Tells the requester if that was the last copy that might have been delivered.
pub(crate) async fn copy_failed(step: &mut Step, copy: CopyId) -> Result<()> {
    if let Some(id) = step.tx.copy_failed(copy).await?
        && step.tx.copies(&id).await?.iter().all(|copy| copy.failed)
        && let Some(card) = step.tx.card(&id).await?.filter(|card| card.outcome.is_none())
    {
        consequences::tell_requester(step, &card, wording::requester::nobody_reachable()).await?;
    }
    Ok(())
}

/// A terminal keeps no history, so the oldest waiting cards are shown again when it opens.
pub(crate) async fn show_backlog_in_terminal(step: &mut Step) -> Result<()> {
    step.tx.forget_copies_on(Platform::Terminal).await?;
    for card in step.tx.open_cards(Page::first(CARDS_SHOWN_ON_OPENING)).await? {
        if step.now < card.expires_at {
            post_copy(step, &card, &Destination::Direct(SessionOrigin::Tui.account()), Reader::Owner).await?;
        }
    }
    Ok(())
}

async fn post_copy(step: &mut Step, card: &CardRecord, to: &Destination, reader: Reader) -> Result<()> {
    let copy = step.tx.add_copy(&card.id, to, reader).await?;
    let face = face::of(card, reader, &step.settings.approvals);
    step.send(to, Errand::PostCopy(copy), Outbound::Card(face), card.matter.request()).await
}

/// Each edit follows its copy down the same lane, so it finds the copy posted.
async fn redraw(step: &mut Step, card: &CardRecord) -> Result<()> {
    for copy in step.tx.copies(&card.id).await?.into_iter().filter(|copy| !copy.failed) {
        let face = face::of(card, copy.reader, &step.settings.approvals);
        step.send(&copy.destination, Errand::EditCopy(copy.id), Outbound::Card(face), card.matter.request()).await?;
    }
    Ok(())
}

fn reader(approver: &Approver) -> Reader {
    if approver.rights.is_owner() { Reader::Owner } else { Reader::Deputy }
}

fn entry(card: &CardRecord, event: Event, detail: impl ToString) -> Entry {
    Entry {
        card: Some(card.id.clone()),
        request: card.matter.request(),
        ..Entry::new(event, detail).about(&card.requester)
    }
}
