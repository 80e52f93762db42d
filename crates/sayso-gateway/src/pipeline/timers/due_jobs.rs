//! Finds the jobs that are due. Their makers may have lost a role or a user group on their platform since making them.

use std::time::Duration;

use sayso_core::adapter::SendError;
use sayso_store::Result;
use tokio::time::timeout;
use tracing::warn;

use super::Timers;
use crate::policy::jobs::Due;

/// How long to wait for each platform's answer. Every other timer waits meanwhile.
const DEADLINE: Duration = Duration::from_secs(5);

/// Returns the due jobs, with their makers' current platform groups. It may ask the platforms, so no step may be open.
pub(super) async fn find(timers: &Timers, count: u32) -> Result<Vec<Due>> {
    let jobs = timers.services.store.read().await.due_jobs(timers.services.clock.now(), count).await?;
    let mut due: Vec<_> =
        jobs.iter().map(|job| Due { job: job.id.clone(), platform_groups: Some(Vec::new()) }).collect();
    for adapter in timers.platforms.adapters() {
        let platform = adapter.platform();
        let in_use: Vec<_> = timers.services.settings().roles.platform_groups_in_use(platform).cloned().collect();
        let makers = jobs.iter().zip(&mut due).filter_map(|(job, due)| Some((job.plan.stamp.maker.channel()?, due)));
        let (makers, theirs): (Vec<_>, Vec<_>) =
            makers.filter(|(maker, _)| maker.platform == platform && !maker.platform_groups.is_empty()).unzip();
        if makers.is_empty() || in_use.is_empty() {
            continue;
        }
        let late = |_| Err(SendError::Transient(format!("{platform} did not answer in time")));
        let answer = timeout(DEADLINE, adapter.platform_groups_held(&makers, &in_use)).await.unwrap_or_else(late);
        let answer = answer.inspect_err(|error| warn!("jobs wait for their makers' roles: {error}"));
        let mut held = answer.unwrap_or_default().into_iter();
        theirs.into_iter().for_each(|due| due.platform_groups = held.next());
    }
    Ok(due)
}
