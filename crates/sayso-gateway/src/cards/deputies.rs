//! Keeps deputies' copies of the waiting cards in step with what they may decide.

use sayso_core::approval::Ineligible;
use sayso_core::audit::AuditEvent;
use sayso_core::origin::Account;
use sayso_core::outbound::{self, Destination, Outbound};
use sayso_store::{OutboxOp, Page, Result, Viewer};

use super::messages;
use crate::policy::changes::{rule_entry, tell_deputy};
use crate::step::Step;
use crate::wording;

/// Sends a deputy each waiting card that they may decide and have no copy of.
pub(crate) async fn send_waiting(step: &mut Step, account: &Account) -> Result<()> {
    let deputy = step.approver(account.clone()).await?;
    if !deputy.is_approver() || !step.can_send_to(account.platform) {
        return Ok(());
    }
    let to = Destination::Direct(account.clone());
    for card in step.tx.open_cards(Page::ALL).await? {
        let is_theirs = step.now < card.expires_at && card.check(&deputy).is_ok();
        if is_theirs && step.tx.copies(&card.id).await?.iter().all(|copy| copy.destination != to) {
            messages::post(step, &card, &to, messages::viewer(&deputy)).await?;
        }
    }
    Ok(())
}

/// Closes each copy whose reader is no longer a deputy in its card's project. The cards themselves go on waiting.
pub(crate) async fn close_copies_of_former(step: &mut Step) -> Result<()> {
    for card in step.tx.open_cards_with_deputies().await? {
        for copy in step.tx.copies(&card.id).await? {
            let (Destination::Direct(account), Viewer::Deputy) = (&copy.destination, copy.viewer) else { continue };
            let reader = step.approver(account.clone()).await?;
            if let Err(Ineligible::NoApprover | Ineligible::OtherProject) = card.check(&reader) {
                step.tx.close_copy(copy.id).await?;
                let footer = wording::deputy::copy_closed();
                let closed = Outbound::Card(outbound::Card { body: card.body.clone(), footer, buttons: Vec::new() });
                step.send(&copy.destination, OutboxOp::EditCopy(copy.id), closed, card.kind.request()).await?;
            }
        }
    }
    Ok(())
}

/// Removes the deputies' rules that have expired, tells those deputies, and closes their copies.
pub(crate) async fn remove_lapsed(step: &mut Step) -> Result<()> {
    let lapsed = step.tx.remove_lapsed_deputies(step.now).await?;
    for rule in &lapsed {
        step.record(rule_entry(AuditEvent::RuleLapsed, rule)).await?;
        tell_deputy(step, rule, wording::deputy::lapsed).await?;
    }
    if lapsed.is_empty() { Ok(()) } else { close_copies_of_former(step).await }
}
