//! The inbox, one card's page, and the decisions that are made on them.

use askama::Template;
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Extension, Form, Router};
use sayso_core::id::{CardId, FileId};
use sayso_core::outbound::Text;
use sayso_gateway::admin::{AdminResult, CardDetail, CardPrompt, InboxCard, Paged};
use serde::Deserialize;
use url::form_urlencoded::byte_serialize;

use super::card::CardPanel;
use super::proposal;
use crate::access::{Console, Visitor};
use crate::diff::Highlighter;
use crate::frame::Frame;
use crate::html;
use crate::notice::ReturnTo;
use crate::paging::{Pager, Position};
use crate::problem::PageResult;

#[derive(Template)]
#[template(path = "inbox.html")]
struct InboxPage<'a> {
    frame: &'a Frame,
    cards: Paged<InboxCard>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "card.html")]
struct CardPage<'a> {
    frame: &'a Frame,
    detail: &'a CardDetail,
    panel: CardPanel<'a>,
}

#[derive(Deserialize)]
struct Press {
    button: String,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    back: ReturnTo,
}

#[derive(Deserialize)]
struct Answer {
    words: String,
    #[serde(default)]
    back: ReturnTo,
}

pub(super) fn routes() -> Router<Console> {
    Router::new()
        .route("/", get(inbox))
        .route("/cards/{id}", get(card))
        .route("/cards/{id}/press", post(press))
        .route("/cards/{id}/answer", post(answer))
        .route("/cards/{id}/files/{file}", get(download))
}

async fn inbox(frame: Frame, Query(position): Query<Position>) -> PageResult {
    let cards = frame.admin().inbox(position.request()).await?;
    let pager = position.numbered(&frame.address, cards.has_more);
    frame.show(&InboxPage { frame: &frame, cards, pager })
}

async fn card(
    frame: Frame,
    Path(id): Path<CardId>,
    Query(position): Query<Position>,
    Extension(highlighter): Extension<Highlighter>,
) -> PageResult {
    let mut detail = frame.admin().card(&id).await?;
    match detail.proposal.take() {
        Some(view) => proposal::review(&frame, &detail, view, position, &highlighter).await,
        None => frame.show(&CardPage { frame: &frame, detail: &detail, panel: CardPanel::new(&frame, &detail.card) }),
    }
}

async fn press(visitor: Visitor, Path(id): Path<CardId>, Form(press): Form<Press>) -> PageResult {
    follow_up(visitor.admin().press(&id, &press.button, &press.reason).await, &press.back)
}

async fn answer(visitor: Visitor, Path(id): Path<CardId>, Form(answer): Form<Answer>) -> PageResult {
    follow_up(visitor.admin().answer_card(&id, &answer.words).await, &answer.back)
}

/// Opens the card if it has more to ask about a rule, and otherwise goes back with its footer as the notice.
fn follow_up(outcome: AdminResult<InboxCard>, back: &ReturnTo) -> PageResult {
    match outcome {
        Ok(card) if !card.buttons.is_empty() || matches!(card.prompt, Some(CardPrompt::RuleWords)) => {
            Ok(ReturnTo::page(format!("/cards/{}", card.id)).redirect())
        }
        outcome => back.report(outcome.map(verdict)),
    }
}

/// Returns a decided card's footer, without the line that asks a reader in chat to reply with a reason.
fn verdict(card: InboxCard) -> Text {
    match card.prompt {
        Some(_) => html::lines(&card.footer).into_iter().next().unwrap_or_default(),
        None => card.footer,
    }
}

/// Sends a card's file as a download. Someone else made it, so a browser must never open it as a page of the console.
async fn download(visitor: Visitor, Path((id, file)): Path<(CardId, FileId)>) -> PageResult {
    let file = visitor.admin().card_file(&id, file).await?;
    let name = byte_serialize(file.name.as_bytes()).collect::<String>().replace('+', "%20").replace('*', "%2A");
    let disposition = format!("attachment; filename*=UTF-8''{name}");
    let headers = [(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, disposition.as_str())];
    Ok((headers, file.bytes).into_response())
}
