//! Cancels work that is under way, together with the cards that it waits on.

pub(crate) mod enforce;

use sayso_store::{AuditEntry, Request, Result};

use crate::step::Step;
use crate::{cards, requests};

/// Ends an open request without an answer, and withdraws its cards. Returns whether it was still open.
pub(crate) async fn request(step: &mut Step, request: &Request, entry: AuditEntry) -> Result<bool> {
    let why = entry.detail.clone();
    let ended = requests::end(step, request, entry).await?;
    if ended {
        cards_of(step, request, &why).await?;
    }
    Ok(ended)
}

/// Withdraws the open cards of a request.
pub(crate) async fn cards_of(step: &mut Step, request: &Request, why: &str) -> Result<()> {
    for card in step.tx.open_cards_for(request.id).await? {
        cards::withdraw(step, card, why).await?;
    }
    Ok(())
}
