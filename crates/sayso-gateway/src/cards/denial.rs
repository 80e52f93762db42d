//! Passes the reason for a denial on to the requester and the agent.

use std::time::Duration;

use sayso_core::card::Card;
use sayso_store::Result;

use super::messages;
use crate::step::Step;
use crate::wording;

/// How long after a denial its decider can give a reason. Later replies to the card are ordinary messages.
pub(super) const WINDOW: Duration = Duration::from_mins(15);

/// Tells the requester, and the agent at its next turn, why `card` was denied. `name` is the decider's.
pub(super) async fn forward_reason(step: &mut Step, card: &mut Card, name: &str, reason: &str) -> Result<()> {
    if messages::advance(step, card, None, Some(wording::card::reason_passed_on())).await? {
        messages::tell_requester(step, card, wording::requester::reason(name, reason)).await?;
        // A request that was denied never reached the agent, and must not reach it this way either.
        if let Some(notice) = wording::agent::denial(&card.kind, reason)
            && let Some(id) = card.kind.request()
            && let Some(request) = step.tx.request(id).await?
        {
            step.tx.add_notice(&request, &step.settings.secrets.hide(notice)).await?;
        }
    }
    Ok(())
}
