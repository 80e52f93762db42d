//! Cancels work that is under way, together with the cards that it waits on.

pub(crate) mod enforce;
pub(crate) mod reconcile;

use sayso_core::approval::CardKind;
use sayso_core::audit::CancelReason;
use sayso_core::origin::Account;
use sayso_core::request::Request;
use sayso_store::Result;

use crate::step::Step;
use crate::{cards, requests};

/// Ends an open request without an answer, and withdraws its cards. Returns whether it was still open.
pub(crate) async fn request(
    step: &mut Step,
    request: &Request,
    reason: CancelReason,
    actor: Option<&Account>,
) -> Result<bool> {
    let ended = requests::end(step, request, reason.clone(), actor).await?;
    if ended {
        cards_of(step, request, &reason).await?;
        cards::limit::withdraw_if_unawaited(step, request, &reason).await?;
    }
    Ok(ended)
}

/// Withdraws the open cards of a request.
pub(crate) async fn cards_of(step: &mut Step, request: &Request, reason: &CancelReason) -> Result<()> {
    for card in step.tx.open_cards_for(request.id).await? {
        // These wait on after their turn has answered, since approving them still has an effect.
        let outlives_turn =
            matches!(card.kind, CardKind::Host { .. } | CardKind::Proposal { .. } | CardKind::File { .. });
        if !(*reason == CancelReason::TurnEnded && outlives_turn) {
            cards::withdraw(step, &card, reason).await?;
        }
    }
    Ok(())
}
