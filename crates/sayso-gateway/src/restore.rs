//! Starting on a restored backup. What it shows as unfinished may have been done since, so none of that runs by itself.

use sayso_core::approval::CardKind;
use sayso_core::audit::{CancelReason, JobRemoval};
use sayso_core::time::between;
use sayso_store::{Job, Provenance, Record, Result};
use tracing::warn;

use crate::policy::jobs;
use crate::services::{Services, working_on};
use crate::step::Step;
use crate::{cancel, proposals, requests, wording};

/// Does nothing unless the store is a restored backup. It must finish before any other work starts.
pub(crate) async fn recover(services: &Services) -> Result<()> {
    let mut step = services.write().await?;
    if step.tx.take_provenance().await? == Provenance::Restored {
        warn!(
            "the store is a restored backup, so its unfinished turns, overdue jobs and overdue reminders are skipped"
        );
        step.tx.forget_intake().await?;
        // A login or a link in the backup may have been ended or used since.
        step.tx.end_all_logins().await?;
        proposals::abandon_restored(&mut step).await?;
        let (ended, skipped) = (end_turns(&mut step).await?, skip_overdue_jobs(&mut step).await?);
        let dropped = drop_overdue_reminders(&mut step).await?;
        if ended + skipped + dropped > 0 {
            step.tell_owners(wording::owner::restored(ended, skipped, dropped)).await?;
        }
    }
    step.commit().await
}

/// Ends each queued request, and returns how many. One that waits on a call's card is parked, so that the card still works.
async fn end_turns(step: &mut Step) -> Result<usize> {
    let mut ended = 0;
    for request in step.tx.queued_requests().await? {
        working_on(Record::Request(request.id), async {
            let cards = step.tx.open_cards_for(request.id).await?;
            if cards.iter().any(|card| matches!(card.kind, CardKind::Action { .. })) {
                return requests::park(step, &request).await;
            }
            ended += 1;
            cancel::request(step, &request, CancelReason::Restored, None).await?;
            step.tell_requester(&request, wording::requester::restored()).await
        })
        .await?;
    }
    Ok(ended)
}

/// Moves each overdue job on to its next time, and returns how many there were.
async fn skip_overdue_jobs(step: &mut Step) -> Result<usize> {
    let overdue = step.tx.due_jobs(step.now, u32::MAX).await?;
    for job in &overdue {
        match job.plan.schedule.next_after(step.now) {
            Ok(due_at) => drop(step.tx.update_job(&Job { due_at, ..job.clone() }, job.due_at).await?),
            Err(_) => jobs::remove(step, job, None, JobRemoval::Expired).await?,
        }
    }
    Ok(overdue.len())
}

/// Removes each overdue reminder, tells its maker in place of posting it, and returns how many there were.
async fn drop_overdue_reminders(step: &mut Step) -> Result<usize> {
    let overdue = step.tx.take_due_reminders(step.now, u32::MAX).await?;
    for reminder in &overdue {
        if step.speaker(&reminder.origin).await?.rights.is_admitted() {
            let notice = wording::memory::reminder_dropped(between(reminder.asked_for, step.now));
            step.tell(&reminder.destination, notice).await?;
        }
    }
    Ok(overdue.len())
}
