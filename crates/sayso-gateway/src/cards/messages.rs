//! The messages in which a card is shown.

use std::collections::BTreeMap;

use sayso_core::approval::Approver;
use sayso_core::id::MessageId;
use sayso_core::inbound::Tap;
use sayso_core::origin::{Audience, Place, Platform, SessionOrigin};
use sayso_core::outbound::{Card, Destination, Outbound, Text};
use sayso_core::permission::Permission;
use sayso_store::{CardRecord, OutboxOp, Page, Result, Viewer};

use super::render;
use crate::step::Step;
use crate::wording;

const CARDS_SHOWN_ON_OPENING: u32 = 5;

/// A terminal keeps no history, so the oldest waiting cards are shown again when it opens.
pub(crate) async fn show_backlog_in_terminal(step: &mut Step) -> Result<()> {
    step.tx.forget_copies_on(Platform::Terminal).await?;
    for card in step.tx.open_cards(Page::first(CARDS_SHOWN_ON_OPENING)).await? {
        if step.now < card.expires_at {
            post(step, &card, &Destination::Direct(SessionOrigin::Tui.account()), Viewer::Owner).await?;
        }
    }
    Ok(())
}

pub(crate) async fn post(step: &mut Step, card: &CardRecord, to: &Destination, viewer: Viewer) -> Result<()> {
    let copy = step.tx.add_copy(&card.id, to, viewer).await?;
    draw(step, card, to, viewer, OutboxOp::PostCopy(copy)).await
}

pub(crate) async fn redraw(step: &mut Step, card: &CardRecord) -> Result<()> {
    for copy in step.tx.copies(&card.id).await?.into_iter().filter(|copy| !copy.failed) {
        draw(step, card, &copy.destination, copy.viewer, OutboxOp::EditCopy(copy.id)).await?;
    }
    Ok(())
}

/// A send whose outcome was unknown can leave a copy that the store never heard of. A tap on it is how it is found, and
/// from then on it is edited, and takes replies, like any other.
pub(crate) async fn adopt_if_stray(step: &mut Step, card: &CardRecord, tap: &Tap, approver: &Approver) -> Result<()> {
    let (chat, to) = (tap.origin.chat(), tap.origin.place().into());
    if step.tx.card_shown_as(&chat, &tap.message).await?.is_some() {
        return Ok(());
    }
    let viewer = if tap.origin.audience() == Audience::Shared { Viewer::Owner } else { viewer(approver) };
    let copy = step.tx.add_copy(&card.id, &to, viewer).await?;
    step.tx.copy_posted(copy, &chat, &tap.message).await?;
    if card.outcome.is_some() {
        draw(step, card, &to, viewer, OutboxOp::EditCopy(copy)).await?;
    }
    Ok(())
}

/// For a copy whose card is off the record, and which is therefore edited by its address.
pub(crate) async fn blank(step: &mut Step, place: Place, message: MessageId, body: Text) -> Result<()> {
    let face = Card { body, footer: Text::default(), buttons: Vec::new() };
    step.send(&place.into(), OutboxOp::Edit(message), Outbound::Card(face), None).await
}

/// Once in each chat, beside the newest copy there.
pub(crate) async fn remind(step: &mut Step, card: &CardRecord) -> Result<()> {
    if !step.tx.mark_reminded(&card.id).await? {
        return Ok(());
    }
    let requester = step.tx.person(&card.requester).await?;
    let newest: BTreeMap<_, _> = step.tx.copies(&card.id).await?.into_iter().filter_map(|copy| copy.posted).collect();
    for (chat, message) in newest {
        if step.reaches(chat.platform) {
            let beside_the_card = Destination::Place { place: chat.into(), reply_to: Some(message) };
            step.tell(&beside_the_card, wording::owner::reminder(&requester, card, step.now)).await?;
        }
    }
    Ok(())
}

/// An edit follows its copy down the same lane, so it finds the copy posted.
async fn draw(step: &mut Step, card: &CardRecord, to: &Destination, viewer: Viewer, operation: OutboxOp) -> Result<()> {
    let face = render::card(card, viewer, &step.settings.approvals);
    step.send(to, operation, Outbound::Card(face), card.kind.request()).await
}

pub(crate) fn viewer(approver: &Approver) -> Viewer {
    if approver.rights.is_owner() { Viewer::Owner } else { Viewer::Deputy }
}

/// A client can claim any button of any message, so only an approver's tap blanks one.
pub(super) async fn gone(step: &mut Step, tap: &Tap, approver: &Approver) -> Result<Option<Text>> {
    if approver.rights.has(&Permission::APPROVAL_DECIDE) {
        blank(step, tap.origin.place(), tap.message.clone(), wording::tap::gone()).await?;
    }
    Ok(Some(wording::tap::gone()))
}
