//! Builds the stages, and starts and stops them.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sayso_core::adapter::{Adapter, Fault, Health};
use sayso_core::id::ConversationId;
use sayso_core::origin::Platform;
use sayso_core::workspace::ProjectRegistry;
use sayso_store::{Lane, Store, StoreError};
use tracing::warn;

use crate::cards;
use crate::commands::{Commands, ProgramRunner, Reload, ReloadError};
use crate::pipeline::outbox::Outbox;
use crate::pipeline::router::{PlatformIntake, Router};
use crate::pipeline::timers::Timers;
use crate::pipeline::turn::Turns;
use crate::restore;
use crate::runtime::{Platforms, Scheduler, Stages, WorkerHandle, cluster};
use crate::services::{Services, SetupHosts};

/// How long turns and sends get to finish at shutdown. What is cut short carries on at the next start.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
/// How long the calls that a shutdown cut short are given to be counted.
const USAGE_GRACE: Duration = Duration::from_secs(1);

const CHECK_FILE_EVERY: Duration = Duration::from_millis(250);

/// All that a [`Gateway`] is built from.
pub struct Parts {
    pub services: Services,
    pub adapters: Vec<Arc<dyn Adapter>>,
    pub projects: Arc<dyn ProjectRegistry>,
    pub programs: Arc<dyn ProgramRunner>,
    pub extractor: Arc<dyn sayso_core::media::extract::TextExtractor>,
    pub reload: Reload,
}

/// A handle on the whole pipeline, which is cheap to clone.
#[derive(Clone)]
pub struct Gateway(Arc<Pipeline>);

/// Why a gateway stopped by itself.
#[derive(Debug, thiserror::Error)]
pub enum GatewayError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("no platform is left to listen to. {0}")]
    NoPlatform(Fault),
    #[error("the store is a restored backup whose unfinished work can't be ended; the log says why")]
    Restore,
}

struct Pipeline {
    services: Arc<Services>,
    platforms: Arc<Platforms>,
    scheduler: Arc<Scheduler>,
    commands: Arc<Commands>,
    router: Arc<Router>,
    turns: Arc<Turns>,
    outbox: Outbox,
}

impl Gateway {
    pub fn new(parts: Parts) -> Self {
        parts.services.set_capabilities(&parts.adapters);
        let (services, platforms) = (Arc::new(parts.services), Arc::new(Platforms::new(parts.adapters)));
        services.set_projects(parts.projects.clone());
        parts.projects.set_setup_gate(Arc::new(SetupHosts(Arc::downgrade(&services))));
        Self(Arc::new_cyclic(|pipeline: &Weak<Pipeline>| {
            let scheduler = Scheduler::new(services.clone(), pipeline.clone());
            let commands = Commands::new(&services, &platforms, &scheduler, parts.programs, parts.reload);
            Pipeline {
                router: Router::new(&services, &platforms, &commands, &scheduler.activity),
                turns: Turns::new(&services, &platforms, parts.projects, parts.extractor),
                outbox: Outbox::new(&services, &platforms, &scheduler.membership),
                services,
                platforms,
                scheduler,
                commands,
            }
        }))
    }

    pub fn services(&self) -> &Services {
        &self.0.services
    }

    /// Runs until `shutdown`, the end of the terminal's input, every platform's failure, or the loss of the store's file.
    pub async fn run(&self, shutdown: impl Future<Output = ()>) -> Result<(), GatewayError> {
        let Pipeline { services, platforms, scheduler, turns, .. } = &*self.0;
        let mut shutdown = pin!(shutdown);
        tokio::select! {
            biased;
            recovered = services.retry("checking for a restore", || restore::recover(services)) => {
                recovered.ok_or(GatewayError::Restore)?;
            }
            () = &mut shutdown => return Ok(()),
        }
        if platforms.adapter(Platform::Terminal).is_some() {
            let mut step = services.write().await?;
            cards::messages::show_backlog_in_terminal(&mut step).await?;
            step.commit().await?;
        }
        let serving = async {
            let outcome = tokio::select! {
                outcome = self.0.listen() => outcome,
                () = shutdown => Ok(()),
            };
            scheduler.begin_shutdown();
            turns.stop_starting();
            if tokio::time::timeout(SHUTDOWN_GRACE, self.settled()).await.is_err() {
                warn!("some work was cut short, and will be taken up at the next start");
            }
            outcome
        };
        let outcome = tokio::select! {
            biased;
            never = cluster::run(scheduler, platforms) => match never {},
            error = store_replaced(&services.store) => Err(error.into()),
            outcome = serving => outcome,
        };
        scheduler.stop_work().await;
        if tokio::time::timeout(USAGE_GRACE, services.usage_recorded()).await.is_err() {
            warn!("the last calls to a model could not be counted");
        }
        // A log that is left beside another file would be applied to it, and damage it.
        if matches!(outcome, Err(GatewayError::Store(StoreError::Replaced(_))))
            && let Err(error) = services.store.flush_log().await
        {
            warn!("could not empty the old store's log: {error}");
        }
        scheduler.membership.leave().await;
        outcome
    }

    /// Waits until all that was delivered has taken effect, or is waiting for a person or for time to pass.
    pub async fn settled(&self) {
        self.0.scheduler.activity.settled().await;
        self.0.router.flush_drops().await;
    }

    /// Applies the configuration anew. If it is wrong or would leave no owner, the old one stays.
    pub async fn reload(&self) -> Result<(), ReloadError> {
        self.0.commands.reload().await
    }

    /// Returns each platform's health, which is None while it has yet to connect.
    pub fn health(&self) -> Vec<(Platform, Option<Health>)> {
        self.0.platforms.all().map(|platform| (platform, self.0.platforms.health(platform))).collect()
    }

    /// Returns why the store can't take work, if it can't. It commits a small write to find out.
    pub async fn store_fault(&self) -> Option<Fault> {
        self.services().store_fault().await
    }

    /// Renders the metrics in the OpenMetrics text format, which Prometheus reads.
    pub async fn metrics(&self) -> Result<String, StoreError> {
        let services = self.services();
        let backlog = services.read().await.tx.backlog().await?;
        Ok(services.metrics().render(&backlog, &self.health(), services.clock.now()))
    }
}

/// Returns once the store's file is no longer the one at its path. Rules made since then would never reach this gateway.
async fn store_replaced(store: &Store) -> StoreError {
    loop {
        tokio::time::sleep(CHECK_FILE_EVERY).await;
        // Any other error, such as a read during a checkpoint, says nothing about that.
        if let Err(error @ StoreError::Replaced(_)) = store.check_in_place().await {
            return error;
        }
    }
}

impl Pipeline {
    async fn listen(&self) -> Result<(), GatewayError> {
        let listen = |adapter: &Arc<dyn Adapter>| {
            let adapter = adapter.clone();
            async move { (adapter.platform(), self.listen_while_assigned(adapter.as_ref()).await) }
        };
        let mut listening: FuturesUnordered<_> = self.platforms.adapters().map(listen).collect();
        while let Some((platform, Err(fault))) = listening.next().await {
            if listening.is_empty() {
                return Err(GatewayError::NoPlatform(fault));
            }
            self.platforms.report(platform, Health::Down(fault));
        }
        Ok(())
    }

    async fn listen_while_assigned(&self, adapter: &dyn Adapter) -> Result<(), Fault> {
        let platform = adapter.platform();
        let mut assigned = self.scheduler.membership.platforms.subscribe();
        // Nobody else could read this terminal, and it can't be opened twice.
        let is_ours = |assigned: &BTreeSet<Platform>| platform == Platform::Terminal || assigned.contains(&platform);
        loop {
            // The scheduler owns the sender, so neither wait can fail.
            drop(assigned.wait_for(is_ours).await);
            let intake = Arc::new(PlatformIntake { router: self.router.clone(), platform });
            tokio::select! {
                biased;
                _ = assigned.wait_for(|assigned| !is_ours(assigned)) => {}
                outcome = adapter.listen(intake) => return outcome,
            }
        }
    }
}

#[async_trait]
impl Stages for Pipeline {
    fn start_background_tasks(&self) {
        let timers = Timers { services: self.services.clone(), platforms: self.platforms.clone() };
        self.scheduler.spawn(timers.run(self.scheduler.timers.clone()));
        self.scheduler.spawn(self.router.clone().keep_flushing_drops());
        self.scheduler.spawn(self.turns.clone().run_upkeep());
        self.commands.apply_settings();
    }

    async fn run_conversation(&self, id: &ConversationId, worker: &Arc<WorkerHandle>) -> Result<(), StoreError> {
        self.turns.run_queued(id, worker).await
    }

    async fn run_lane(&self, lane: &Lane, worker: &Arc<WorkerHandle>) -> Result<(), StoreError> {
        self.outbox.drain(lane, worker).await
    }
}
