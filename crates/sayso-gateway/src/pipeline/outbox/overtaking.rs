//! Lets a lane's other messages pass one that keeps failing, as when a proxy objects to its words.
//!
//! They are tried only just after it has failed again. In an outage they fail too, so the lane keeps its order.

use sayso_core::adapter::{Adapter, SendError};
use sayso_store::{Lane, OutboxEntry, OutboxOp, Result};

use super::{Outbox, Outcome};

/// How many earlier attempts make a failing message stuck. They take about two minutes.
const STUCK_AFTER: u32 = 8;

/// Says whether an attempt was one more in a long run of failures.
pub(super) fn is_stuck(entry: &OutboxEntry, outcome: &Outcome) -> bool {
    entry.attempts >= STUCK_AFTER && matches!(outcome, Outcome::Failed(SendError::Transient(_)))
}

/// Sends the messages behind a stuck one, until one of them fails that is not stuck itself.
pub(super) async fn send_behind(outbox: &Outbox, adapter: &dyn Adapter, lane: &Lane, first: OutboxEntry) -> Result<()> {
    let (mut last, mut stuck) = (first.id, vec![first]);
    loop {
        let next = outbox.services.store.read().await.next_send_after(lane, last).await?;
        let Some(mut entry) = next else { return Ok(()) };
        last = entry.id;
        if stuck.iter().any(|earlier| must_follow(&entry, earlier)) {
            continue;
        }
        let outcome = outbox.send(adapter, lane, &mut entry).await?;
        match outcome {
            _ if is_stuck(&entry, &outcome) => stuck.push(entry),
            Outcome::Failed(SendError::Transient(_) | SendError::Wait(_)) => return Ok(()),
            Outcome::Delivered(_) | Outcome::Failed(SendError::Refused(_) | SendError::Moved(_)) => {}
        }
    }
}

/// Says whether a message may depend on an earlier one, as a card does on its files and an edit on its card.
fn must_follow(entry: &OutboxEntry, earlier: &OutboxEntry) -> bool {
    let stands_alone = |entry: &OutboxEntry| match entry.operation {
        OutboxOp::SyncStatus(_) => true,
        OutboxOp::Post => entry.request.is_none(),
        OutboxOp::PostCopy(_) | OutboxOp::EditCopy(_) | OutboxOp::Edit(_) | OutboxOp::PostFile { .. } => false,
    };
    entry.request == earlier.request && !stands_alone(entry) && !stands_alone(earlier)
}
