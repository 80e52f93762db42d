//! Keeps a gateway working, alone on SQLite or beside other gateways on PostgreSQL.
//!
//! On a shared store a gateway works for as long as its lease holds. When that is in doubt, all work stops as it would
//! in a crash, and starts again from what the store holds under a new lease.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use sayso_core::adapter::{Fault, Health};
use sayso_store::{Assignment, LEASE, Lease, Signal, Signals, Store, StoreError};
use tokio::time::{Instant, sleep, timeout_at};
use tracing::{info, warn};

use super::platforms::Platforms;
use super::scheduler::{MAX_TURNS, Scheduler};
use crate::step::{Wake, WakeListener};

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// A gateway stops this long before any other could take its lease to have run out.
const MARGIN: Duration = Duration::from_secs(1);
const CLAIM_BATCH: usize = 32;
/// How often SQLite is asked whether another process has written, since it can't signal that.
const POLL_EVERY: Duration = Duration::from_millis(500);

/// Why a gateway can no longer rely on its lease.
#[derive(Debug, thiserror::Error)]
enum LeaseError {
    #[error("its lease ran out")]
    Expired,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Works on whatever is assigned to this gateway, until the future is dropped.
pub(crate) async fn run(scheduler: &Arc<Scheduler>, platforms: &Platforms) -> Infallible {
    if !scheduler.services.store.is_shared() {
        return run_alone(scheduler, platforms).await;
    }
    loop {
        let Err(error) = run_under_lease(scheduler, platforms).await;
        warn!("standing down until the store gives a new lease: {error}");
        scheduler.membership.platforms.send_replace(BTreeSet::new());
        let fault = Fault::new("This gateway has no lease on the store.", "Check that PostgreSQL is up.");
        platforms.all().for_each(|platform| platforms.report(platform, Health::Down(fault.clone())));
        scheduler.stop_work().await;
        scheduler.membership.leave().await;
        sleep(RENEW_EVERY / 2).await;
    }
}

async fn run_alone(scheduler: &Arc<Scheduler>, platforms: &Platforms) -> Infallible {
    let services = &scheduler.services;
    scheduler.membership.platforms.send_replace(platforms.all().collect());
    scheduler.start_work();
    let (mut seen, mut busy) = (None, Some(scheduler.activity.busy()));
    loop {
        let changes = services.retry_forever("watching the store", || services.store.outside_changes()).await;
        if seen.replace(changes) != Some(changes) {
            services.retry_forever("catching up", || scheduler.catch_up()).await;
        }
        busy.take();
        sleep(POLL_EVERY).await;
        if let Err(error) = services.store.recycle_log().await {
            warn!("could not checkpoint the store: {error}");
        }
    }
}

async fn run_under_lease(scheduler: &Arc<Scheduler>, platforms: &Platforms) -> Result<Infallible, LeaseError> {
    // Whoever waits for things to settle must wait for the first claim too.
    scheduler.membership.claimer.wake();
    let store = &scheduler.services.store;
    let signals = store.signals().await?;
    let valid_until = Instant::now() + LEASE - MARGIN;
    let lease = Arc::new(store.acquire_lease(&platforms.all().collect::<Vec<_>>()).await?);
    scheduler.membership.set_lease(&lease, valid_until);
    info!("this gateway has a lease on the store");
    scheduler.start_work();
    let member = Member { scheduler, platforms, lease, gateways: AtomicU32::new(1) };
    tokio::select! {
        biased;
        outcome = member.renew_lease(valid_until) => outcome,
        outcome = member.listen(signals) => outcome,
        outcome = member.claim_assignments() => outcome,
    }
}

/// A gateway for the length of one lease.
struct Member<'a> {
    scheduler: &'a Arc<Scheduler>,
    platforms: &'a Platforms,
    lease: Arc<Lease>,
    /// How many gateways the last renewal counted.
    gateways: AtomicU32,
}

impl Member<'_> {
    async fn renew_lease(&self, mut valid_until: Instant) -> Result<Infallible, LeaseError> {
        let (membership, platforms) = (&self.scheduler.membership, self.platforms);
        loop {
            let asked = Instant::now();
            let held = platforms.all().filter(|platform| membership.holds(*platform));
            let delivering: Vec<_> = held.filter(|held| platforms.health(*held) == Some(Health::Delivering)).collect();
            let renewal = timeout_at(valid_until, self.lease.renew(&delivering)).await;
            let status = renewal.ok().filter(|_| asked < valid_until).transpose()?.flatten();
            let status = status.ok_or(LeaseError::Expired)?;
            valid_until = asked + LEASE - MARGIN;
            membership.set_lease(&self.lease, valid_until);
            self.gateways.store(status.gateways, Ordering::Relaxed);

            for platform in platforms.all().filter(|platform| !membership.holds(*platform)) {
                let health =
                    if status.delivering.contains(&platform) { Health::Delivering } else { no_reader_health() };
                platforms.set_remote_health(platform, health);
            }
            if status.has_expired_leases {
                let services = self.scheduler.services.clone();
                self.scheduler.spawn(async move {
                    services.retry_forever("taking over", || evict_expired(&services.store)).await
                });
            }
            // An assignment that another gateway began to take, and then let go of, comes with no signal.
            membership.claimer.wake();
            sleep(RENEW_EVERY).await;
        }
    }

    /// Wakes this gateway's workers for the commits of all gateways.
    async fn listen(&self, mut signals: Signals) -> Result<Infallible, LeaseError> {
        let wake = |wake| self.scheduler.clone().wake(wake);
        loop {
            match signals.next().await? {
                Signal::Lane(lane) => wake(Wake::Lane(lane)),
                Signal::Conversation(id) => wake(Wake::Conversation(id)),
                Signal::Timers => wake(Wake::Timers),
                Signal::Vacancy => self.scheduler.membership.claimer.wake(),
            }
        }
    }

    async fn claim_assignments(&self) -> Result<Infallible, LeaseError> {
        let (scheduler, membership) = (self.scheduler, &self.scheduler.membership);
        loop {
            // A busy gateway waits longer before it claims, so work goes to the idlest.
            let load = scheduler.conversations.count();
            if load > 0 && self.gateways.load(Ordering::Relaxed) > 1 {
                sleep(Duration::from_millis(load.min(5) as u64)).await;
            }
            let mut wakes = membership.claimer.subscribe();
            // A full gateway still takes one, as it may be a platform.
            let room =
                if scheduler.is_shutting_down() { 0 } else { MAX_TURNS.saturating_sub(load).clamp(1, CLAIM_BATCH) };
            let assignments = self.lease.claim(room as u32).await?;
            let may_be_more = !assignments.is_empty() && assignments.len() == room;
            for assignment in assignments {
                match assignment {
                    Assignment::Conversation(id) => scheduler.start_conversation(id),
                    Assignment::Platform(platform) => {
                        self.platforms.mark_connecting(platform);
                        membership.platforms.send_modify(|held| held.extend([platform]));
                        scheduler.wake_lanes().await?;
                    }
                }
            }
            if !may_be_more {
                membership.claimer.idle(&mut wakes, std::future::pending()).await;
            }
        }
    }
}

fn no_reader_health() -> Health {
    Health::Down(Fault::new("No gateway is reading it yet.", "If this lasts, see the log of the one that holds it."))
}

async fn evict_expired(store: &Store) -> Result<(), StoreError> {
    let mut tx = store.write().await?;
    let evicted = tx.evict_expired().await?;
    tx.commit().await?;
    if evicted > 0 {
        info!("the lease of another gateway ran out, and its work is on offer");
    }
    Ok(())
}
