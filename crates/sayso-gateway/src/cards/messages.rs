//! Posts and edits the messages in which a card is shown, which are called its copies.

use std::collections::BTreeMap;

use sayso_core::approval::{Approver, CardKind, CardQuestion};
use sayso_core::card::Card;
use sayso_core::id::{CardId, CardMessageId, MessageId};
use sayso_core::inbound::Tap;
use sayso_core::origin::{Audience, Place, Platform, SessionOrigin};
use sayso_core::outbound::{self, Destination, Outbound, Text};
use sayso_store::{Lane, OutboxOp, Page, Result, Viewer};

use super::render;
use crate::step::Step;
use crate::wording;

const CARDS_SHOWN_ON_OPENING: u32 = 5;

/// Shows the oldest waiting cards again when the terminal opens, as it keeps no history.
pub(crate) async fn show_backlog_in_terminal(step: &mut Step) -> Result<()> {
    step.tx.forget_copies_on(Platform::Terminal).await?;
    for card in step.tx.open_cards(Page::first(CARDS_SHOWN_ON_OPENING)).await? {
        if step.now < card.expires_at {
            post(step, &card, &Destination::Direct(SessionOrigin::Tui.account()), Viewer::Owner).await?;
        }
    }
    Ok(())
}

/// Queues a new copy of a card, after the files that go beside it.
pub(crate) async fn post(step: &mut Step, card: &Card, to: &Destination, viewer: Viewer) -> Result<()> {
    let copy = step.tx.add_copy(&card.id, to, viewer).await?;
    for &file in &card.files {
        let operation = OutboxOp::PostFile { file, copy: Some(copy) };
        step.send(to, operation, Text::default().into(), card.kind.request()).await?;
    }
    draw(step, card, to, viewer, OutboxOp::PostCopy(copy)).await
}

/// Queues an edit of every copy, so that each shows the card's present state.
pub(crate) async fn redraw(step: &mut Step, card: &Card) -> Result<()> {
    for copy in step.tx.copies(&card.id).await?.into_iter().filter(|copy| !copy.failed) {
        draw(step, card, &copy.destination, copy.viewer, OutboxOp::EditCopy(copy.id)).await?;
    }
    Ok(())
}

/// Records the tapped message as a copy of the card, if the store does not know it. A send whose outcome was unknown
/// can leave such a message.
pub(crate) async fn adopt_if_stray(step: &mut Step, card: &Card, tap: &Tap, approver: &Approver) -> Result<()> {
    let (chat, to) = (tap.origin.chat(), tap.origin.place().into());
    if step.tx.card_shown_as(&chat, &tap.message).await?.is_some() {
        return Ok(());
    }
    let viewer = if tap.origin.audience() == Audience::Shared { Viewer::Owner } else { viewer(approver) };
    let copy = step.tx.add_copy(&card.id, &to, viewer).await?;
    step.tx.copy_posted(copy, &chat, &tap.message).await?;
    if !card.is_open() {
        draw(step, card, &to, viewer, OutboxOp::EditCopy(copy)).await?;
    }
    Ok(())
}

/// Replaces a message with `body` and no buttons. It is for a copy whose card is no longer stored.
pub(crate) async fn blank(step: &mut Step, place: Place, message: MessageId, body: Text) -> Result<()> {
    let rendered = outbound::Card { body, footer: Text::default(), buttons: Vec::new() };
    step.send(&place.into(), OutboxOp::Edit(message), Outbound::Card(rendered), None).await
}

/// Reminds those who may still decide the card, once in each chat, beside the newest copy there.
pub(crate) async fn remind(step: &mut Step, card: &Card) -> Result<()> {
    if !step.tx.mark_reminded(&card.id).await? {
        return Ok(());
    }
    let requester = step.tx.person(&card.requester).await?;
    let (recipients, mut copies) = (recipients(step, card).await?, step.tx.copies(&card.id).await?);
    copies.retain(|copy| recipients.iter().any(|(to, _)| Lane::of(to) == Lane::of(&copy.destination)));
    let newest: BTreeMap<_, _> = copies.into_iter().filter_map(|copy| copy.posted).collect();
    for (chat, message) in newest {
        if step.can_send_to(chat.platform) {
            let beside_the_card = Destination::Place { place: chat.into(), reply_to: Some(message) };
            step.tell(&beside_the_card, wording::owner::reminder(&requester, card, step.now)).await?;
        }
    }
    Ok(())
}

/// Puts a copy, or an edit of it, in the outbox. An edit follows its copy in one lane, so it finds the copy posted.
async fn draw(step: &mut Step, card: &Card, to: &Destination, viewer: Viewer, operation: OutboxOp) -> Result<()> {
    let mut rendered = render::card(card, viewer, &step.settings.approvals);
    if let Some(url) = step.settings.console.as_ref().filter(|_| card.is_open()) {
        // A long footer is cut short, and the terms of the buttons matter more than the link.
        let linked = rendered.footer.clone().line().then(wording::console::card_link(url, &card.id));
        if linked.to_string().encode_utf16().count() <= outbound::Card::FOOTER_LIMIT {
            rendered.footer = linked;
        }
    }
    step.send(to, operation, Outbound::Card(rendered), card.kind.request()).await
}

pub(crate) fn viewer(approver: &Approver) -> Viewer {
    if approver.rights.is_owner() { Viewer::Owner } else { Viewer::Deputy }
}

/// Answers a tap on a card that is no longer stored. A client can claim any button of any message, so only an
/// approver's tap blanks the message.
pub(crate) async fn answer_missing_card(step: &mut Step, tap: &Tap, approver: &Approver) -> Result<Option<Text>> {
    if approver.is_approver() {
        blank(step, tap.origin.place(), tap.message.clone(), wording::tap::gone()).await?;
    }
    Ok(Some(wording::tap::gone()))
}

/// Returns where a card is to be shown today: each approver who may decide it, and each approval chat.
pub(super) async fn recipients(step: &mut Step, card: &Card) -> Result<Vec<(Destination, Viewer)>> {
    let approvers = step.approvers().await?;
    let eligible = approvers.iter().filter(|approver| card.check(approver).is_ok());
    // A card shows the reply that it holds, so a copy in the reply's own chat would let it through.
    let kept_from = match card.kind {
        CardKind::Reply { request, .. } | CardKind::File { request, .. } => {
            step.tx.request(request).await?.map(|request| request.input.origin.chat())
        }
        _ => None,
    };
    // A renewal lists the rules of every project, which no one approval chat may be shown.
    let is_across_projects = matches!(card.kind, CardKind::Renewal { .. }) && step.settings.projects.are_configured();
    let chats = step.settings.approvals.chats.iter().filter(|_| !is_across_projects);
    let project = step.settings.projects.get(&card.project);
    let chats = chats.filter(|chat| {
        project.is_some_and(|project| project.names_chat(chat))
            && step.can_send_to(chat.platform)
            && Some(*chat) != kept_from.as_ref()
    });
    Ok(eligible
        .map(|approver| (Destination::Direct(approver.account.clone()), viewer(approver)))
        .chain(chats.map(|chat| (Place::from(chat.clone()).into(), Viewer::Owner)))
        .collect())
}

/// Sends an open card to each of today's recipients who has no copy of it.
pub(crate) async fn post_missing(step: &mut Step, card: &Card) -> Result<()> {
    let copies = step.tx.copies(&card.id).await?;
    for (to, viewer) in recipients(step, card).await? {
        // The terminal is shown the waiting cards when it opens.
        if to.platform() != Platform::Terminal
            && !copies.iter().any(|copy| Lane::of(&copy.destination) == Lane::of(&to))
        {
            post(step, card, &to, viewer).await?;
        }
    }
    Ok(())
}

/// Sends an approver a fresh copy of an open card, and returns why not if that can't be done.
pub(crate) async fn show(step: &mut Step, approver: &Approver, id: &CardId) -> Result<Option<Text>> {
    let Some(card) = step.tx.card(id).await? else { return Ok(Some(wording::tap::gone())) };
    match card.check(approver) {
        Err(why) => Ok(Some(wording::tap::ineligible(&why))),
        Ok(()) if !card.is_open() => Ok(Some(wording::tap::already(&card.footer))),
        Ok(()) => {
            post(step, &card, &Destination::Direct(approver.account.clone()), viewer(approver)).await.map(|()| None)
        }
    }
}

/// Moves a decided card on to its next question, adds `note` to its footer and redraws it. Returns whether it was
/// still asking the question that it was read with.
pub(super) async fn advance(
    step: &mut Step,
    card: &mut Card,
    next: Option<CardQuestion>,
    note: Option<Text>,
) -> Result<bool> {
    card.due_at = card.due_at.filter(|_| next.is_some());
    if let Some(note) = note {
        card.footer = std::mem::take(&mut card.footer).line().then(note);
    }
    let asked = std::mem::replace(&mut card.question, next);
    let advanced = step.tx.continue_card(card, &asked).await?;
    if advanced {
        redraw(step, card).await?;
    }
    Ok(advanced)
}

/// Records that a copy could not be posted, and tells the requester if no other can be.
pub(crate) async fn copy_failed(step: &mut Step, copy: CardMessageId) -> Result<()> {
    if let Some(id) = step.tx.copy_failed(copy).await?
        && step.tx.copies(&id).await?.iter().all(|copy| copy.failed)
        && let Some(card) = step.tx.card(&id).await?.filter(Card::is_open)
    {
        tell_requester(step, &card, wording::requester::nobody_reachable()).await?;
    }
    Ok(())
}

/// Sends words to whoever asked for the card. A stranger is told nothing, and nobody asked for a merge.
pub(super) async fn tell_requester(step: &mut Step, card: &Card, text: Text) -> Result<()> {
    if let CardKind::Change { asked_in, .. } = &card.kind {
        step.tell(&asked_in.clone().into(), text).await?;
    } else if let Some(id) = card.kind.request()
        && let Some(request) = step.tx.request(id).await?
    {
        step.tell_requester(&request, text).await?;
    }
    Ok(())
}
