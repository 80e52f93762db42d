//! What owners and admins do: change policy and decide cards.

use sayso_core::approval::{Approver, CardKind, Choice};
use sayso_core::guardrails::Change;
use sayso_core::id::CardId;
use sayso_core::inbound::Tap;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_store::Result;

use crate::cancel::enforce;
use crate::cards;
use crate::policy::changes;
use crate::step::Step;

/// Makes a change to policy, and cancels the work that it bars. The inner error says why nothing was done.
pub(crate) async fn apply(step: &mut Step, change: &Change, author: &Account) -> Result<Result<Text, Text>> {
    let outcome = changes::apply(step, change, author).await?;
    if outcome.is_ok() {
        Box::pin(enforce::after_change(step, change, author)).await?;
    }
    Ok(outcome)
}

/// Decides a card. If that changes policy, it also cancels the work that the change bars.
pub(crate) async fn decide(
    step: &mut Step,
    tap: &Tap,
    approver: &Approver,
    id: &CardId,
    choice: Choice,
) -> Result<Option<Text>> {
    if let Some(refusal) = cards::decide::decide(step, tap, approver, id, choice).await? {
        return Ok(Some(refusal));
    }
    let change = match step.tx.card(id).await?.filter(|_| choice.approves()).map(|card| card.kind) {
        Some(CardKind::Change { change, .. }) => change,
        Some(CardKind::Merge(first, second)) => Change::Link(first, second),
        _ => return Ok(None),
    };
    Box::pin(enforce::after_change(step, &change, &approver.account)).await.map(|()| None)
}
