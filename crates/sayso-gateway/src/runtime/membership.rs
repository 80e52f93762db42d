//! This gateway's lease on a shared store, and the platforms that are assigned to it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_core::origin::Platform;
use sayso_store::Lease;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tracing::warn;

use super::workers::{Activity, WorkerHandle};

const LEAVE_DEADLINE: Duration = Duration::from_secs(1);

/// This gateway's share of the work. A gateway that is alone on its store has all of it, and no lease.
pub(crate) struct Membership {
    /// The platforms that this gateway reads and sends to.
    pub(crate) platforms: watch::Sender<BTreeSet<Platform>>,
    /// The worker that claims assignments. It is woken whenever one may be on offer.
    pub(super) claimer: Arc<WorkerHandle>,
    /// The lease, and the time until which it is sure to hold.
    lease: Mutex<Option<(Arc<Lease>, Instant)>>,
}

impl Membership {
    pub(super) fn new(activity: &Activity) -> Self {
        Self { platforms: watch::Sender::default(), claimer: WorkerHandle::new(activity), lease: Mutex::default() }
    }

    pub(crate) fn holds(&self, platform: Platform) -> bool {
        self.platforms.borrow().contains(&platform)
    }

    pub(super) fn lease(&self) -> Option<Arc<Lease>> {
        self.lease.lock().as_ref().map(|(lease, _)| lease.clone())
    }

    pub(super) fn set_lease(&self, lease: &Arc<Lease>, valid_until: Instant) {
        *self.lease.lock() = Some((lease.clone(), valid_until));
    }

    /// Returns at once while the lease is sure to hold, and otherwise never. That happens after a freeze, and the
    /// caller's task is then about to be cancelled.
    pub(crate) async fn ensure_lease(&self) {
        let is_in_doubt = self.lease.lock().as_ref().is_some_and(|(_, valid_until)| Instant::now() >= *valid_until);
        if is_in_doubt {
            std::future::pending().await
        }
    }

    /// Gives the lease back, so that other gateways need not wait for it to expire. Call it once nothing is running.
    pub(crate) async fn leave(&self) {
        let Some((lease, _)) = self.lease.lock().take() else { return };
        if !matches!(timeout(LEAVE_DEADLINE, lease.leave()).await, Ok(Ok(()))) {
            warn!("could not give back this gateway's work, so it is free only when its lease runs out");
        }
    }
}
