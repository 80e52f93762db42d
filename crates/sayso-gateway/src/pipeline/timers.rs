//! Does the work that falls due with time. Deadlines live in the store, so they outlast a restart.

mod digest;
mod due_jobs;
mod reminders;

use std::sync::Arc;

use sayso_core::time::{Timestamp, after, before};
use sayso_store::{RateLimitKey, Record, Result};

use crate::pipeline::albums;
use crate::policy::jobs;
use crate::runtime::{Platforms, WorkerHandle};
use crate::services::{Services, working_on};
use crate::settings::{DAY, MINUTE};
use crate::step::Wake;
use crate::{cards, proposals};

/// How much one transaction takes on, so that taps and replies get the store in between.
const BATCH: u32 = 100;

/// The stage that acts on deadlines: reminders, expiries, albums, jobs, the daily digest and the daily sweep.
pub(crate) struct Timers {
    pub(crate) services: Arc<Services>,
    pub(crate) platforms: Arc<Platforms>,
}

impl Timers {
    pub(crate) async fn run(self, worker: Arc<WorkerHandle>) {
        let mut digest_checked_in = None;
        loop {
            let mut wakes = worker.subscribe();
            // Each card wakes this worker, and the digest's time is only to the minute.
            let minute = Some(self.services.clock.now().timestamp() / 60);
            if std::mem::replace(&mut digest_checked_in, minute) != minute {
                self.services.retry("the daily digest", || digest::send_if_due(&self.services)).await;
            }
            let next = self.services.retry_forever("timers", || tick(&self)).await;
            worker.idle(&mut wakes, self.services.clock.sleep_until(next)).await;
        }
    }
}

/// Does what is due, and returns when to look again.
async fn tick(timers: &Timers) -> Result<Timestamp> {
    let now = timers.services.clock.now();
    let (due, swept_until) = {
        let mut tx = timers.services.store.read().await;
        (tx.next_due(now).await?, tx.rate_window_end(RateLimitKey::Sweep, now).await?)
    };
    if due.is_some_and(|due| due <= now) {
        let due_jobs = due_jobs::find(timers, BATCH).await?;
        let mut step = timers.services.write().await?;
        cards::deputies::remove_lapsed(&mut step).await?;
        for card in step.tx.due_cards(step.now, BATCH).await? {
            working_on(Record::Card(card.id.clone()), cards::decide::on_due(&mut step, card)).await?;
        }
        albums::release(&mut step, &timers.services.judging.initial_state()).await?;
        for (to, words) in step.tx.take_due_fallbacks(step.now).await? {
            step.tell(&to, words).await?;
        }
        reminders::post_due(&mut step, BATCH).await?;
        for job in due_jobs {
            working_on(Record::Job(job.job.clone()), jobs::fire(&mut step, job)).await?;
        }
        proposals::start_due(&mut step, &timers.services, BATCH).await?;
        cards::suggestions::start_due(&mut step, &timers.services, BATCH).await?;
        step.wake(Wake::Timers);
        step.commit().await?;
    } else if swept_until.is_none() {
        sweep(timers).await?;
    }
    // Sleeping goes by the monotonic clock, so the wall clock is read again each minute in case it has jumped.
    Ok(due.into_iter().fold(after(now, MINUTE), Timestamp::min))
}

/// Erases what is past retention. It only tidies: what has expired was already of no effect.
async fn sweep(timers: &Timers) -> Result<()> {
    let cutoff = before(timers.services.clock.now(), timers.services.settings().limits.retention);
    let mut step = timers.services.write().await?;
    while step.tx.erase_requests_before(cutoff, 10 * BATCH).await? > 0 {
        step.commit().await?;
        step = timers.services.write().await?;
    }
    if !step.once_per(DAY, RateLimitKey::Sweep).await? {
        return Ok(());
    }
    step.tx.apply_retention(cutoff, step.now).await?;
    cards::renewals::offer(&mut step).await?;
    // Otherwise the digest removes them, as it tells of them.
    if step.settings.digest_at.is_none() {
        digest::remove_lapsed_rules(&mut step).await?;
    }
    step.commit().await?;
    timers.services.store.flush_log().await
}
