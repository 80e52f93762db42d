//! Finding the jobs that are due. Their makers may have lost a Discord role or a Slack user group since making them.

use std::time::Duration;

use futures_util::future::join_all;
use sayso_core::adapter::SendError;
use sayso_core::id::BadgeId;
use sayso_core::origin::SessionOrigin;
use sayso_store::Result;
use tracing::warn;

use crate::hub::Hub;
use crate::jobs::Due;

/// Every other timer waits meanwhile.
const DEADLINE: Duration = Duration::from_secs(5);

/// It may ask the platforms, so no step may be open.
pub(super) async fn find(hub: &Hub, count: u32) -> Result<Vec<Due>> {
    let jobs = hub.desk.store.read().await.due_jobs(hub.desk.clock.now(), count).await?;
    let checks = jobs.into_iter().map(|job| async move {
        let badges = badges_held(hub, &job.plan.stamp.maker).await;
        let badges = badges.inspect_err(|error| warn!("job {} waits for its maker's roles: {error}", job.id)).ok();
        Due { job: job.id, badges }
    });
    Ok(join_all(checks).await)
}

async fn badges_held(hub: &Hub, maker: &SessionOrigin) -> Result<Vec<BadgeId>, SendError> {
    let Some(origin) = maker.channel().filter(|origin| !origin.badges.is_empty()) else { return Ok(Vec::new()) };
    let in_use: Vec<_> = hub.desk.settings().roles.badges_in_use(origin.platform).cloned().collect();
    let Some(adapter) = hub.adapters.get(&origin.platform).filter(|_| !in_use.is_empty()) else {
        return Ok(Vec::new());
    };
    match tokio::time::timeout(DEADLINE, adapter.badges_held(origin, &in_use)).await {
        // As for someone who has left.
        Ok(Err(SendError::Refused(_))) => Ok(Vec::new()),
        Ok(answer) => answer,
        Err(_) => Err(SendError::Transient(format!("{} did not answer in time", origin.platform))),
    }
}
