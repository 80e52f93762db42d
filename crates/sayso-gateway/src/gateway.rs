//! Starting, running and stopping.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use sayso_core::adapter::{Adapter, Fault, Health};
use sayso_core::agent::Agent;
use sayso_core::origin::Platform;
use sayso_store::StoreError;
use tokio::sync::Semaphore;
use tracing::warn;

use crate::crew::{self, Crew};
use crate::hub::{Hub, Reload, TURN_SLOTS};
use crate::router::{self, Door};
use crate::services::Services;
use crate::turn::WorkspaceLayout;
use crate::workers::{Activity, Shift, locked};
use crate::{cards, commands};

/// How long turns and sends that are under way get to finish at shutdown. What is cut short carries on at the next start.
const GRACE: Duration = Duration::from_secs(5);
/// SQLite can't signal another process, so a gateway asks it this often whether one has written.
const OUTSIDE_CHECK: Duration = Duration::from_millis(500);

pub struct Parts {
    pub services: Services,
    pub adapters: Vec<Arc<dyn Adapter>>,
    pub agent: Arc<dyn Agent>,
    pub layout: WorkspaceLayout,
    pub reload: Reload,
}

#[derive(Clone)]
pub struct Gateway(Arc<Hub>);

#[derive(Debug, thiserror::Error)]
pub enum GatewayError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("no platform is left to listen to. {0}")]
    NoPlatform(Fault),
}

impl Gateway {
    pub fn new(parts: Parts) -> Self {
        let activity = Activity::default();
        Self(Arc::new(Hub {
            services: parts.services,
            agent: parts.agent,
            layout: parts.layout,
            adapters: parts.adapters.into_iter().map(|adapter| (adapter.platform(), adapter)).collect(),
            reload: parts.reload,
            health: Default::default(),
            metrics: Default::default(),
            drops: Default::default(),
            headcounts: Default::default(),
            pacer: Default::default(),
            turn_slots: Semaphore::new(TURN_SLOTS),
            conversations: Default::default(),
            lanes: Default::default(),
            timers: Shift::new(&activity),
            tasks: Default::default(),
            halt: Default::default(),
            crew: Crew::new(&activity),
            activity,
        }))
    }

    pub fn services(&self) -> &Services {
        &self.0.services
    }

    /// Runs until `shutdown`, until the terminal's input ends, or until every platform has failed for good.
    pub async fn run(&self, shutdown: impl Future<Output = ()>) -> Result<(), GatewayError> {
        let hub = &self.0;
        if hub.adapters.contains_key(&Platform::Terminal) {
            let mut step = hub.services.write().await?;
            cards::copies::show_backlog_in_terminal(&mut step).await?;
            hub.commit(step).await?;
        }
        let serving = async {
            let outcome = tokio::select! {
                outcome = listen(hub) => outcome,
                () = shutdown => Ok(()),
            };
            hub.turn_slots.close();
            if tokio::time::timeout(GRACE, self.settled()).await.is_err() {
                warn!("some work was cut short, and will be taken up at the next start");
            }
            outcome
        };
        let working =
            async { if hub.services.store.is_shared() { crew::serve_terms(hub).await } else { work_alone(hub).await } };
        let outcome = tokio::select! {
            biased;
            never = working => match never {},
            outcome = serving => outcome,
        };
        hub.stop_work().await;
        hub.crew.leave().await;
        outcome
    }

    /// Waits until all that was delivered has taken effect, or is waiting for a person or for time to pass.
    pub async fn settled(&self) {
        self.0.activity.settled().await;
        if let Err(error) = router::flush_drops(&self.0).await {
            warn!("could not note who was ignored: {error}");
        }
    }

    /// Applies the configuration anew. If it is wrong, the old one stays.
    pub fn reload(&self) -> Result<(), String> {
        commands::reload(&self.0)
    }

    /// Each platform, with None while it has yet to connect.
    pub fn health(&self) -> Vec<(Platform, Option<Health>)> {
        let health = locked(&self.0.health);
        self.0.adapters.keys().map(|platform| (*platform, health.get(platform).cloned())).collect()
    }

    /// In the OpenMetrics text format, which Prometheus reads.
    pub async fn metrics(&self) -> Result<String, StoreError> {
        let backlog = self.0.services.store.read().await.backlog().await?;
        Ok(self.0.metrics.render(&backlog, &self.health(), self.0.services.clock.now()))
    }
}

async fn listen(hub: &Arc<Hub>) -> Result<(), GatewayError> {
    let listening = hub
        .adapters
        .iter()
        .map(|(platform, adapter)| async { (*platform, listen_while_held(hub, adapter.as_ref()).await) });
    let mut listening: FuturesUnordered<_> = listening.collect();
    while let Some((platform, Err(fault))) = listening.next().await {
        if listening.is_empty() {
            return Err(GatewayError::NoPlatform(fault));
        }
        hub.report(platform, Health::Down(fault));
    }
    Ok(())
}

async fn listen_while_held(hub: &Arc<Hub>, adapter: &dyn Adapter) -> Result<(), Fault> {
    let platform = adapter.platform();
    let mut held = hub.crew.platforms.subscribe();
    // Nobody else could read this terminal, and it can't be opened twice.
    let is_ours = |held: &BTreeSet<Platform>| platform == Platform::Terminal || held.contains(&platform);
    loop {
        // The sender is the hub's, so neither wait can fail.
        drop(held.wait_for(is_ours).await);
        tokio::select! {
            biased;
            _ = held.wait_for(|held| !is_ours(held)) => {}
            outcome = adapter.listen(Arc::new(Door { hub: hub.clone(), platform })) => return outcome,
        }
    }
}

async fn work_alone(hub: &Arc<Hub>) -> Infallible {
    hub.crew.platforms.send_replace(hub.adapters.keys().copied().collect());
    hub.start_work();
    let (mut seen, mut busy) = (None, Some(hub.activity.busy()));
    loop {
        let changes = hub.persist("watching the store", || hub.services.store.outside_changes()).await;
        if seen.replace(changes) != Some(changes) {
            hub.persist("catching up", || hub.catch_up()).await;
        }
        busy.take();
        tokio::time::sleep(OUTSIDE_CHECK).await;
        if let Err(error) = hub.services.store.recycle_log().await {
            warn!("could not checkpoint the store: {error}");
        }
    }
}
