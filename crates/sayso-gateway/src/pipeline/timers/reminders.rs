//! Posts the reminders that are due.

use sayso_core::outbound::Outbound;
use sayso_core::policy::prohibition::stops_all_work;
use sayso_core::time::{after, between};
use sayso_store::{OutboxOp, Result};
use tracing::info;

use crate::settings::MINUTE;
use crate::step::Step;
use crate::wording;

/// Posts up to `count` of them. One waits while its maker is paused, and is dropped if they have been shut out.
pub(super) async fn post_due(step: &mut Step, count: u32) -> Result<()> {
    for reminder in step.tx.take_due_reminders(step.now, count).await? {
        let speaker = step.speaker(&reminder.origin).await?;
        let rules = step.rules_for(&speaker).await?;
        if speaker.is_paused() {
            step.tx.postpone_reminder(&reminder, after(step.now, MINUTE)).await?;
        } else if let Some(reason) = stops_all_work(&speaker, &rules, step.now) {
            info!(
                request = reminder.request.0,
                ?reason,
                "dropped a reminder of someone who may no longer use the agent"
            );
        } else {
            let text = wording::memory::reminder(&reminder.words, between(reminder.asked_for, step.now));
            step.send(&reminder.destination, OutboxOp::Post, Outbound::Reply(text), Some(reminder.request)).await?;
        }
    }
    Ok(())
}
