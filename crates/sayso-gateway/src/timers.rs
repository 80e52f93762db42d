//! All that happens because time has passed. Deadlines live in the store, so they outlast a restart.

mod due_jobs;

use std::sync::Arc;

use sayso_core::rule::Subject;
use sayso_core::time::{Timestamp, after, before};
use sayso_store::{AuditEvent, Page, RateLimitKey, Result};

use crate::changes::rule_entry;
use crate::hub::Hub;
use crate::settings::{DAY, MINUTE};
use crate::step::Wake;
use crate::{albums, approvals, jobs, wording};

/// How much one transaction takes on, so that taps and replies get the store in between.
const BATCH: u32 = 100;

pub(crate) async fn keep_time(hub: Arc<Hub>) {
    loop {
        let mut bell = hub.timers.bell();
        let next = hub.persist("timers", || tick(&hub)).await;
        hub.timers.rest(&mut bell, hub.services.clock.sleep_until(next)).await;
    }
}

/// Does what is due, and returns when to look again.
async fn tick(hub: &Arc<Hub>) -> Result<Timestamp> {
    let now = hub.services.clock.now();
    let (due, swept_until) = {
        let mut tx = hub.services.store.read().await;
        (tx.next_due(now).await?, tx.rate_window_end(RateLimitKey::Sweep, now).await?)
    };
    if due.is_some_and(|due| due <= now) {
        let due_jobs = due_jobs::find(hub, BATCH).await?;
        let mut step = hub.services.write().await?;
        for card in step.tx.due_cards(step.now, BATCH).await? {
            approvals::attend(&mut step, card).await?;
        }
        albums::release(&mut step, &hub.services.judging.unheard()).await?;
        for (to, words) in step.tx.take_due_fallbacks(step.now).await? {
            step.tell(&to, words).await?;
        }
        for job in due_jobs {
            jobs::fire(&mut step, job).await?;
        }
        step.wake(Wake::Timers);
        hub.commit(step).await?;
    } else if swept_until.is_none() {
        sweep(hub).await?;
    }
    // Sleeping goes by the monotonic clock, so the wall clock is read again each minute in case it has jumped.
    Ok(due.into_iter().fold(after(now, MINUTE), Timestamp::min))
}

/// Once a day. It only tidies: what has expired was already of no effect.
async fn sweep(hub: &Arc<Hub>) -> Result<()> {
    let cutoff = before(hub.services.clock.now(), hub.services.settings().limits.retention);
    let mut step = hub.services.write().await?;
    while step.tx.erase_requests_before(cutoff, 10 * BATCH).await? > 0 {
        hub.commit(step).await?;
        step = hub.services.write().await?;
    }
    if !step.first_in(DAY, RateLimitKey::Sweep).await? {
        return Ok(());
    }
    step.tx.apply_retention(cutoff, step.now).await?;

    let mut lapsed = Vec::new();
    for rule in step.tx.remove_lapsed_rules(step.now).await? {
        step.record(rule_entry(AuditEvent::RuleLapsed, &rule)).await?;
        // A task grant is meant to lapse within the hour, which is no news.
        if !matches!(rule.subject, Subject::Task(_)) {
            lapsed.push(rule);
        }
    }
    let ignored = step.tx.ignored_guests(before(step.now, DAY), Page::first(BATCH)).await?;
    if let Some(notice) = wording::owner::daily(&lapsed, &ignored) {
        step.tell_owners(notice).await?;
    }
    hub.commit(step).await?;
    hub.services.store.flush_log().await
}
