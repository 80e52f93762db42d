//! What owners and admins do: change policy and decide cards.

use sayso_core::approval::{Approver, CardKind, Choice};
use sayso_core::card::Card;
use sayso_core::guardrails::Change;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_store::Result;

use crate::cancel::enforce;
use crate::cards;
use crate::cards::decide::Decision;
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

/// Decides a card. If that changes policy, it also cancels the work that the change no longer allows.
pub(crate) async fn decide(
    step: &mut Step,
    card: &Card,
    approver: &Approver,
    name: &str,
    choice: Choice,
) -> Result<Decision> {
    let decision = cards::decide::decide(step, card, approver, name, choice).await?;
    let change = match &card.kind {
        _ if !matches!(decision, Decision::Made) || !choice.approves() => return Ok(decision),
        CardKind::Change { change, .. } => change.clone(),
        CardKind::Merge(first, second) => Change::Link(first.clone(), second.clone()),
        _ => return Ok(decision),
    };
    Box::pin(enforce::after_change(step, &change, &approver.account)).await.map(|()| decision)
}
