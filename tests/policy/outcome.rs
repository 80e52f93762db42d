//! What becomes of a request, as the store records it.

use sayso_core::audit::{AuditEvent, AuditFilter};
use sayso_core::id::RequestId;
use sayso_core::request::RequestState;
use sayso_store::Queries;

use crate::world::{Chat, Person};

/// Where a request stands once the gateway has settled.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Answered,
    /// It, one of its calls or its reply waits on a card.
    Held,
    Refused,
    /// No request was made of it, and its author was told nothing.
    Ignored,
}

/// Makes a request in someone's direct chat, and returns its outcome.
pub(super) async fn outcome(person: Person<'_>, text: &str) -> Outcome {
    outcome_in(person.dm, person, text).await
}

/// Makes a request and returns its outcome. It reads what the requester is told, and each copy of the request's card.
pub(super) async fn outcome_in(chat: Chat<'_>, person: Person<'_>, text: &str) -> Outcome {
    let store = chat.world.store().await;
    let mut tx = store.read().await;
    let last_row = tx.audit(&AuditFilter::default(), 1).await.unwrap().pop().map_or(0, |row| row.id);
    let posts = chat.posts_after(person.asks_in(chat, text)).await;

    let filter = AuditFilter { person: Some(person.account().parse().unwrap()), ..AuditFilter::default() };
    let mut rows = tx.audit(&filter, 100).await.unwrap();
    rows.retain(|row| row.id > last_row);
    let outcome = match rows.iter().find_map(|row| row.entry.request) {
        Some(request) => {
            read_cards(chat, &mut tx, request).await;
            match tx.request_state(request).await.unwrap() {
                RequestState::Answered => Outcome::Answered,
                RequestState::Refused => Outcome::Refused,
                _ if !tx.open_cards_for(request).await.unwrap().is_empty() => Outcome::Held,
                state => panic!("{text:?} is {state}, with no card: {posts:#?}"),
            }
        }
        // A request that is over a limit is refused before it is stored.
        None if rows.iter().any(|row| row.entry.event == AuditEvent::RequestRefused) => Outcome::Refused,
        None => Outcome::Ignored,
    };
    assert_eq!(posts.is_empty(), outcome == Outcome::Ignored, "{text:?} is {outcome:?}, and was met with {posts:#?}");
    outcome
}

/// Reads each copy of a request's open cards, on every platform.
async fn read_cards(chat: Chat<'_>, tx: &mut Queries, request: RequestId) {
    chat.world.settle().await;
    for card in tx.open_cards_for(request).await.unwrap() {
        chat.world.read_copies_of(&card.id);
    }
}
