//! Polls a pull request, and tells its thread of a merge, a closing or failed checks.

use std::time::Duration;

use sayso_core::forge::{ForgeError, IssueState};
use sayso_core::time::{after, between};
use sayso_store::{ProposalState, Result};
use tracing::debug;

use super::work::Work;
use super::{advance, tell};
use crate::settings::{DAY, HOUR, MINUTE};
use crate::step::Wake;
use crate::wording;

/// A pull request that has had no push from here for this long is no longer polled.
const WATCH_FOR: Duration = Duration::from_hours(90 * 24);
/// A token is often replaced within hours of lapsing, so being refused ends the watch only after this many polls.
const REFUSALS_TO_STOP: u32 = 100;

/// Returns the time between polls. Checks run soon after a push, so a new one is polled most.
pub(super) fn interval(age: Duration) -> Duration {
    match age {
        _ if age < HOUR => MINUTE,
        _ if age < DAY => 5 * MINUTE,
        _ => 15 * MINUTE,
    }
}

pub(super) async fn poll(work: Work<'_>) -> Result<()> {
    let forge = work.repository.as_ref().and_then(|repository| repository.forge());
    let polled = match forge.zip(work.stored.progress.link.clone()) {
        Some((forge, link)) => Some((work.leased(forge.poll(link.number)).await?, link)),
        None => None,
    };
    let mut step = work.services.write().await?;
    // Read again, since another gateway may have polled too and told the thread already.
    let stored = step.tx.proposal(work.stored.id).await?.filter(|stored| stored.state == ProposalState::Watching);
    let (Some(mut stored), request) = (stored, &work.request) else { return Ok(()) };
    let age = between(stored.since, step.now);
    let Some((status, link)) = polled.filter(|_| age < WATCH_FOR) else {
        advance(&mut step, &mut stored, ProposalState::Published, None).await?;
        return step.commit().await;
    };
    let mut delay = interval(age);
    match status {
        Ok(status) if status.state != IssueState::Open => {
            advance(&mut step, &mut stored, ProposalState::Ended, None).await?;
            tell(&mut step, request, wording::proposal::ended(&link, status.state)).await?;
            return step.commit().await;
        }
        Ok(status) => {
            stored.progress.failures = 0;
            if !status.failed_checks.is_empty()
                && stored.progress.failure_told.replace(status.tip.clone()) != Some(status.tip)
            {
                step.tx.add_notice(request, &wording::proposal::checks_failed_for_agent(&link)).await?;
                step.tell_requester(request, wording::proposal::checks_failed(&link, &status.failed_checks)).await?;
            }
        }
        Err(ForgeError::RateLimited(pause)) => delay = delay.max(pause),
        Err(error) if error.is_transient() => debug!("a pull request could not be polled: {error}"),
        Err(_) if stored.progress.failures < REFUSALS_TO_STOP => stored.progress.failures += 1,
        Err(_) => {
            advance(&mut step, &mut stored, ProposalState::Published, None).await?;
            step.tell_requester(request, wording::proposal::unwatched(&link)).await?;
            return step.commit().await;
        }
    }
    stored.due_at = Some(after(step.now, delay));
    step.tx.update_proposal(&stored, ProposalState::Watching).await?;
    step.wake(Wake::Timers);
    step.commit().await
}
