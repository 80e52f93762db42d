//! Erases what one person wrote.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason, JobRemoval};
use sayso_core::card::Card;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_store::StateKey;

use super::Actor;
use crate::policy::jobs;
use crate::rejection::AdminResult;
use crate::step::Step;
use crate::{cancel, cards, wording};

/// Ends a person's cards, requests and jobs, erases their words, and returns how many requests held some.
pub(super) async fn erase(step: &mut Step, actor: &Actor, account: &Account) -> AdminResult<u64> {
    actor.require_operator()?;
    let (operator, mut posted) = (actor.account(), Vec::new());
    for card in step.tx.open_cards_of(account).await? {
        posted.extend(step.tx.copies(&card.id).await?.into_iter().filter_map(|copy| copy.posted));
        cards::withdraw(step, &Card { body: Text::default(), ..card }, &CancelReason::Erased).await?;
    }
    for request in step.tx.open_requests_of(account).await? {
        cancel::request(step, &request, CancelReason::Erased, Some(&operator)).await?;
    }
    for job in step.tx.jobs_of(account).await? {
        jobs::remove(step, &job, Some(&operator), JobRemoval::MakerErased).await?;
    }
    step.tx.clear_state(StateKey::SuspendedCommand(account)).await?;
    let requests = step.tx.erase_person(account).await?;
    // Erasing removed the cards and their queued edits, so each posted copy is blanked by its address.
    for (chat, message) in posted {
        cards::messages::blank(step, chat.into(), message, wording::card::withdrawn(&CancelReason::Erased)).await?;
    }
    step.record(AuditEntry::new(AuditEvent::Erased, AuditReason::Erased { requests }).about(account).by(&operator))
        .await?;
    Ok(requests)
}
