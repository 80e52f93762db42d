//! Lists and decides cards.

use sayso_core::approval::{Approver, CardKind, Choice};
use sayso_core::card::Card;
use sayso_core::command::Invocation;
use sayso_core::guardrails::Change;
use sayso_core::id::CardId;
use sayso_core::outbound::{Span, Text};
use sayso_store::{Page, Readable};

use super::Actor;
use crate::cancel::enforce;
use crate::cards::decide::Decision;
use crate::rejection::{AdminError, AdminResult, Rejection};
use crate::step::Step;
use crate::views::{CardText, CardView, PageRequest, Paged};

/// Lists the open cards, oldest first. A deputy who is no admin gets only those that they may decide.
pub(crate) async fn list(
    step: &mut Step<impl Readable>,
    actor: &Actor,
    page: PageRequest,
) -> AdminResult<Paged<CardView>> {
    let (viewer, rows) = (actor.approver(step).await?, page.rows());
    let cards = match actor.require_admin(step).await {
        Ok(_) => step.tx.open_cards(rows).await?,
        Err(AdminError::Rejected(_)) if actor.may_list_own_cards(step, Invocation::Native).await? => {
            let theirs = step.tx.open_cards(Page::ALL).await?.into_iter().filter(|card| card.check(&viewer).is_ok());
            theirs.skip(rows.skip as usize).take(rows.take as usize).collect()
        }
        Err(error) => return Err(error),
    };
    Ok(page.fill(cards.into_iter().map(|card| view(card, &viewer)).collect()))
}

fn view(card: Card, viewer: &Approver) -> CardView {
    let may_decide = card.check(viewer).is_ok();
    let mut choices = card.kind.choices();
    choices.retain(|choice| may_decide && (!choice.is_for_owners() || viewer.check_owner().is_ok()));
    // The quoted content may be a reply that the vet stopped, so it is only for those who may decide.
    let body = match card.body.0.iter().position(Span::is_content) {
        Some(end) if !may_decide => CardText::Introduction(Text(card.body.0.into_iter().take(end).collect())),
        _ => CardText::Whole(card.body),
    };
    CardView {
        id: card.id,
        kind: (&card.kind).into(),
        requester: card.requester,
        request: card.kind.request(),
        body,
        choices,
        raised_at: card.raised_at,
        expires_at: card.expires_at,
    }
}

pub(super) async fn decide_by_id(step: &mut Step, actor: &Actor, id: &CardId, choice: Choice) -> AdminResult<()> {
    let card = step.tx.card(id).await?.ok_or(Rejection::NoSuchCard)?;
    decide(step, actor, &card, choice).await
}

/// Decides a card. If that changes policy, it also cancels the work that the change no longer allows.
pub(crate) async fn decide(step: &mut Step, actor: &Actor, card: &Card, choice: Choice) -> AdminResult<()> {
    let approver = actor.approver(step).await?;
    let name = actor.name(step).await?;
    match crate::cards::decide::decide(step, card, &approver, &name, choice).await? {
        Decision::Made => Ok(()),
        Decision::Ineligible(why) => Err(Rejection::Ineligible(why)),
        Decision::AlreadyClosed(footer) => Err(Rejection::CardClosed(footer)),
        Decision::Expired => Err(Rejection::CardExpired),
        Decision::NotOffered => Err(Rejection::ChoiceNotOffered),
        Decision::Paused => Err(Rejection::Paused),
    }?;
    let change = match &card.kind {
        CardKind::Change { change, .. } if choice.approves() => change.clone(),
        CardKind::Merge(first, second) if choice.approves() => Change::Link(first.clone(), second.clone()),
        _ => return Ok(()),
    };
    Ok(Box::pin(enforce::after_change(step, &change, &approver.account)).await?)
}
