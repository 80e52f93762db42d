//! Brings the waiting cards into line with today's configuration and approvers.

use sayso_core::approval::CardKind;
use sayso_core::audit::CancelReason;
use sayso_core::card::Card;
use sayso_core::origin::Platform;
use sayso_store::Result;

use crate::services::Services;
use crate::step::Step;
use crate::{cancel, cards, wording};

/// How many cards one transaction takes on, so that taps and replies get the store in between.
const BATCH: u32 = 50;

/// Withdraws each waiting card whose platform, tool server or requester has been removed, and sends the others to any
/// approver who lacks a copy. Former deputies' copies are closed. Call it at start-up and after a reload.
pub(crate) async fn all_cards(services: &Services) -> Result<()> {
    let mut cursor = None;
    while !services.read().await.tx.open_cards_after(cursor.as_ref(), 1).await?.is_empty() {
        let mut step = services.write().await?;
        for card in step.tx.open_cards_after(cursor.as_ref(), BATCH).await? {
            match obsolete(&mut step, &card, services.store.is_shared()).await? {
                Some(reason) => withdraw(&mut step, &card, reason).await?,
                None if step.now < card.expires_at => cards::messages::post_missing(&mut step, &card).await?,
                None => {}
            }
            cursor = Some((card.raised_at, card.id));
        }
        step.commit().await?;
    }
    if !services.read().await.tx.open_cards_with_deputies().await?.is_empty() {
        let mut step = services.write().await?;
        cards::deputies::close_copies_of_former(&mut step).await?;
        step.commit().await?;
    }
    Ok(())
}

/// Sends the oldest waiting cards to any approver who lacks a copy, as when someone has just been given a role.
pub(crate) async fn new_approvers(step: &mut Step) -> Result<()> {
    for card in step.tx.open_cards_after(None, BATCH).await? {
        cards::messages::post_missing(step, &card).await?;
    }
    Ok(())
}

/// Returns why approving the card could no longer do what it says, if that is so.
async fn obsolete(step: &mut Step, card: &Card, is_shared_store: bool) -> Result<Option<CancelReason>> {
    let Some(id) = card.kind.request() else { return Ok(None) };
    let Some(request) = step.tx.request(id).await? else { return Ok(None) };
    let platform = card.requester.platform;
    // The terminal comes and goes, and on a shared store another gateway may have the platform.
    let is_gone = !step.can_send_to(platform) && platform != Platform::Terminal && !is_shared_store;
    let server = if let CardKind::Action { action, .. } = &card.kind { action.tool.server.as_ref() } else { None };
    Ok(if is_gone {
        Some(CancelReason::PlatformRemoved)
    } else if server.is_some_and(|server| !step.settings.tool_servers.contains(server)) {
        Some(CancelReason::ToolServerRemoved)
    } else {
        let speaker = step.speaker(&request.input.origin).await?;
        (!speaker.rights.is_admitted() || speaker.is_outside_project).then_some(CancelReason::RequesterShutOut)
    })
}

async fn withdraw(step: &mut Step, card: &Card, reason: CancelReason) -> Result<()> {
    let Some(id) = card.kind.request() else { return Ok(()) };
    if let Some(request) = step.tx.request(id).await?
        && cancel::request(step, &request, reason.clone(), None).await?
        && reason == CancelReason::ToolServerRemoved
    {
        step.tell_requester(&request, wording::requester::withdrawn(&reason)).await?;
    }
    // A card that has outlived its request is still open.
    cards::withdraw(step, card, &reason).await
}
