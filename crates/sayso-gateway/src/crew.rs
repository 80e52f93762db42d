//! Working alongside other gateways on a shared store.
//!
//! A term lasts as long as one lease. When that is in doubt, all work stops as it would in a crash, and a new term
//! starts from what the store holds.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sayso_core::adapter::{Fault, Health};
use sayso_core::id::ConversationId;
use sayso_core::origin::Platform;
use sayso_store::{Assignment, LEASE, Lease, Release, Result, Signal, Signals, StoreError};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{info, warn};

use crate::hub::{Hub, TURN_SLOTS};
use crate::step::Wake;
use crate::workers::{Activity, Shift, locked};

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// A gateway stops this long before any other could take its lease to have run out.
const MARGIN: Duration = Duration::from_secs(1);
const CLAIM_BATCH: usize = 32;

/// This gateway's share of the work. Alone on a store, it has all of it.
pub(crate) struct Crew {
    /// The platforms that it reads and sends to.
    pub(crate) platforms: watch::Sender<BTreeSet<Platform>>,
    /// Rung when a duty may be on offer.
    pub(crate) claims: Arc<Shift>,
    lease: Mutex<Option<Arc<Lease>>>,
    /// Until when the lease is sure to hold. None when alone on a store.
    deadline: Mutex<Option<Instant>>,
    has_company: AtomicBool,
}

impl Crew {
    pub(crate) fn new(activity: &Activity) -> Self {
        let (platforms, lease, deadline, has_company) = Default::default();
        Self { platforms, claims: Shift::at_rest(activity), lease, deadline, has_company }
    }

    pub(crate) fn holds(&self, platform: Platform) -> bool {
        self.platforms.borrow().contains(&platform)
    }

    /// Never returns once the lease is in doubt, as after a freeze. The term's end then drops the caller.
    pub(crate) async fn be_sure_of_lease(&self) {
        if locked(&self.deadline).is_some_and(|deadline| Instant::now() >= deadline) {
            std::future::pending().await
        }
    }

    /// Call it once nothing is running.
    pub(crate) async fn leave(&self) {
        let Some(lease) = locked(&self.lease).take() else { return };
        if !matches!(timeout(RENEW_EVERY, lease.leave()).await, Ok(Ok(()))) {
            warn!("could not hand back this gateway's duties, so they are free only when its lease runs out");
        }
    }
}

pub(crate) async fn serve_terms(hub: &Arc<Hub>) -> Infallible {
    loop {
        let Err(error) = term(hub).await;
        warn!("standing down until the store gives a new lease: {error}");
        hub.crew.platforms.send_replace(BTreeSet::new());
        for platform in hub.adapters.keys() {
            hub.report(
                *platform,
                Health::Down(Fault::new("This gateway has no lease on the store.", "Check that PostgreSQL is up.")),
            );
        }
        hub.stop_work().await;
        hub.crew.leave().await;
        sleep(RENEW_EVERY / 2).await;
    }
}

async fn term(hub: &Arc<Hub>) -> Result<Infallible> {
    // Whoever waits for things to settle must wait for the first claim too.
    hub.crew.claims.wake();
    let (store, platforms) = (&hub.services.store, hub.adapters.keys().copied().collect::<Vec<_>>());
    let signals = store.signals().await?;
    let deadline = Instant::now() + LEASE - MARGIN;
    let lease = Arc::new(store.acquire_lease(&platforms).await?);
    *locked(&hub.crew.lease) = Some(lease.clone());
    *locked(&hub.crew.deadline) = Some(deadline);
    info!("this gateway has a lease on the store");
    hub.start_work();
    tokio::select! {
        biased;
        outcome = keep_lease(hub, &lease, deadline) => outcome,
        outcome = heed(hub, signals) => outcome,
        outcome = claim_duties(hub, &lease) => outcome,
    }
}

async fn keep_lease(hub: &Arc<Hub>, lease: &Lease, mut deadline: Instant) -> Result<Infallible> {
    loop {
        let asked = Instant::now();
        let is_up = |platform: &Platform| locked(&hub.health).get(platform) == Some(&Health::Delivering);
        let delivering: Vec<_> = hub.crew.platforms.borrow().iter().copied().filter(is_up).collect();
        let renewed = timeout_at(deadline, lease.renew(&delivering)).await.ok().filter(|_| asked < deadline);
        let status = renewed.transpose()?.flatten().ok_or(StoreError::Unsupported("its lease ran out"))?;
        deadline = asked + LEASE - MARGIN;
        *locked(&hub.crew.deadline) = Some(deadline);
        hub.crew.has_company.store(status.gateways > 1, Ordering::Relaxed);

        for platform in hub.adapters.keys().filter(|platform| !hub.crew.holds(**platform)) {
            let elsewhere = || {
                Health::Down(Fault::new(
                    "No gateway is reading it yet.",
                    "If this lasts, see the log of the one that holds it.",
                ))
            };
            locked(&hub.health)
                .insert(*platform, if status.delivering.contains(platform) { Health::Delivering } else { elsewhere() });
        }
        if status.has_expired_leases {
            let shared = hub.clone();
            hub.spawn(async move { shared.persist("taking over", || evict_expired(&shared)).await });
        }
        // A duty that another gateway began to take, and then let go of, comes with no signal.
        hub.crew.claims.wake();
        sleep(RENEW_EVERY).await;
    }
}

async fn evict_expired(hub: &Hub) -> Result<()> {
    let mut tx = hub.services.store.write().await?;
    let struck = tx.evict_expired().await?;
    tx.commit().await?;
    if struck > 0 {
        info!("the lease of another gateway ran out, and its duties are on offer");
    }
    Ok(())
}

async fn heed(hub: &Arc<Hub>, mut signals: Signals) -> Result<Infallible> {
    loop {
        match signals.next().await? {
            Signal::Lane(lane) => hub.wake(Wake::Lane(lane)),
            Signal::Conversation(id) => hub.wake(Wake::Conversation(id)),
            Signal::Timers => hub.wake(Wake::Timers),
            Signal::Vacancy => hub.crew.claims.wake(),
        }
    }
}

async fn claim_duties(hub: &Arc<Hub>, lease: &Lease) -> Result<Infallible> {
    let claims = &hub.crew.claims;
    loop {
        // The busier a gateway is the longer it hangs back, which is how work finds the idlest.
        let load = hub.conversations.count();
        if load > 0 && hub.crew.has_company.load(Ordering::Relaxed) {
            sleep(Duration::from_millis(load.min(5) as u64)).await;
        }
        let mut bell = claims.bell();
        // One is always taken, as it may be a platform.
        let room = if hub.turn_slots.is_closed() { 0 } else { TURN_SLOTS.saturating_sub(load).clamp(1, CLAIM_BATCH) };
        let assignments = lease.claim(room as u32).await?;
        let may_be_more = !assignments.is_empty() && assignments.len() == room;
        for assignment in assignments {
            match assignment {
                Assignment::Conversation(id) => hub.start_conversation(id),
                Assignment::Platform(platform) => {
                    locked(&hub.health).remove(&platform);
                    hub.crew.platforms.send_modify(|held| held.extend([platform]));
                    hub.wake_lanes().await?;
                }
            }
        }
        if !may_be_more {
            claims.rest(&mut bell, std::future::pending()).await;
        }
    }
}

/// Hands back a conversation whose worker has run out of requests.
pub(crate) async fn release(hub: &Hub, id: &ConversationId) -> Result<Release> {
    let Some(lease) = locked(&hub.crew.lease).clone().filter(|_| !hub.turn_slots.is_closed()) else {
        return Ok(Release::Released);
    };
    let mut tx = hub.services.store.write().await?;
    let outcome = tx.release(&lease, id).await?;
    tx.commit().await.map(|()| outcome)
}
