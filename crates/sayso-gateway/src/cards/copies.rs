//! The messages in which a card is shown.

use sayso_core::approval::Approver;
use sayso_core::inbound::Tap;
use sayso_core::origin::{Platform, SessionOrigin};
use sayso_core::outbound::{Destination, Outbound};
use sayso_store::{CardRecord, Errand, Page, Reader, Result};

use super::face;
use crate::step::Step;
use crate::wording;

const CARDS_SHOWN_ON_OPENING: u32 = 5;

pub(crate) async fn remind(step: &mut Step, card: &CardRecord) -> Result<()> {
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

/// A terminal keeps no history, so the oldest waiting cards are shown again when it opens.
pub(crate) async fn show_backlog_in_terminal(step: &mut Step) -> Result<()> {
    step.tx.forget_copies_on(Platform::Terminal).await?;
    for card in step.tx.open_cards(Page::first(CARDS_SHOWN_ON_OPENING)).await? {
        if step.now < card.expires_at {
            post(step, &card, &Destination::Direct(SessionOrigin::Tui.account()), Reader::Owner).await?;
        }
    }
    Ok(())
}

pub(crate) async fn post(step: &mut Step, card: &CardRecord, to: &Destination, reader: Reader) -> Result<()> {
    let copy = step.tx.add_copy(&card.id, to, reader).await?;
    let face = face::of(card, reader, &step.settings.approvals);
    step.send(to, Errand::PostCopy(copy), Outbound::Card(face), card.matter.request()).await
}

/// Each edit follows its copy down the same lane, so it finds the copy posted.
pub(crate) async fn redraw(step: &mut Step, card: &CardRecord) -> Result<()> {
    for copy in step.tx.copies(&card.id).await?.into_iter().filter(|copy| !copy.failed) {
        let face = face::of(card, copy.reader, &step.settings.approvals);
        step.send(&copy.destination, Errand::EditCopy(copy.id), Outbound::Card(face), card.matter.request()).await?;
    }
    Ok(())
}

pub(crate) fn reader(approver: &Approver) -> Reader {
    if approver.rights.is_owner() { Reader::Owner } else { Reader::Deputy }
}

/// A send whose outcome was unknown can leave a copy that the store never heard of. A tap on it is how it is found.
pub(crate) async fn mend_stray_copy(step: &mut Step, tap: &Tap, approver: &Approver, card: &CardRecord) -> Result<()> {
    if step.tx.card_shown_as(&tap.origin.chat(), &tap.message).await?.is_none() {
        let face = face::of(card, reader(approver), &step.settings.approvals);
        step.send(&tap.origin.place().into(), Errand::Edit(tap.message.clone()), Outbound::Card(face), None).await?;
    }
    Ok(())
}
