//! What the tasks of a running gateway share, and how a commit wakes them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;

use sayso_core::adapter::{Adapter, Health};
use sayso_core::agent::Agent;
use sayso_core::id::ConversationId;
use sayso_core::judge::Case;
use sayso_core::origin::Platform;
use sayso_core::time::after;
use sayso_core::triage::Hearing;
use sayso_store::{Lane, Result};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{error, field, info};

use crate::desk::Desk;
use crate::metrics::Metrics;
use crate::outbox::{self, Pacer};
use crate::router::{Drops, Headcounts};
use crate::settings::Settings;
use crate::step::{Aftermath, Step, Wake};
use crate::turn::{self, Premises};
use crate::workers::{Activity, Shift, Workers, locked};

/// Turns that may run at once. The rest wait in the order that they came.
pub(crate) const TURN_SLOTS: usize = 256;

/// Reads the configuration again, or says what is wrong with it.
pub type Reload = Box<dyn Fn() -> std::result::Result<Settings, String> + Send + Sync>;

pub(crate) struct Hub {
    pub(crate) desk: Desk,
    pub(crate) agent: Arc<dyn Agent>,
    pub(crate) premises: Premises,
    pub(crate) adapters: BTreeMap<Platform, Arc<dyn Adapter>>,
    pub(crate) reload: Reload,
    pub(crate) health: Mutex<BTreeMap<Platform, Health>>,
    pub(crate) metrics: Metrics,
    pub(crate) drops: Drops,
    pub(crate) headcounts: Headcounts,
    pub(crate) pacer: Pacer,
    /// Closed at shutdown, so that no new turn begins.
    pub(crate) turn_slots: Semaphore,
    pub(crate) activity: Activity,
    pub(crate) conversations: Workers<ConversationId>,
    pub(crate) lanes: Workers<Lane>,
    pub(crate) timers: Arc<Shift>,
    pub(crate) tasks: TaskTracker,
    pub(crate) halt: CancellationToken,
}

impl Hub {
    pub(crate) async fn commit(self: &Arc<Self>, step: Step) -> Result<()> {
        self.follow_up(step.commit().await?);
        Ok(())
    }

    pub(crate) async fn hear(self: &Arc<Self>, case: &Case) -> Hearing {
        self.desk.hear(case, |aftermath| self.follow_up(aftermath)).await
    }

    pub(crate) fn follow_up(self: &Arc<Self>, aftermath: Aftermath) {
        aftermath.wakes.into_iter().for_each(|wake| self.wake(wake));
        for entry in aftermath.entries {
            self.metrics.count(entry.event);
            info!(
                account = entry.account.as_ref().map(field::display),
                actor = entry.actor.as_ref().map(field::display),
                request = entry.request.map(|id| id.0),
                rule = entry.rule.as_ref().map(field::display),
                "{}: {}",
                entry.event,
                entry.detail,
            );
        }
    }

    pub(crate) fn wake(self: &Arc<Self>, wake: Wake) {
        match wake {
            // A letter for a platform that is off waits until it is on again.
            Wake::Lane(lane) if !self.adapters.contains_key(&lane.platform()) => {}
            Wake::Lane(lane) => self.wake_worker(|hub| &hub.lanes, lane, outbox::drain),
            Wake::Conversation(id) => self.wake_worker(|hub| &hub.conversations, id, turn::take_turns),
            Wake::Timers => self.timers.wake(),
            Wake::Chore(chore) => {
                let busy = self.activity.busy();
                self.spawn(chore.map(|()| drop(busy)));
            }
        }
    }

    fn wake_worker<K, W>(
        self: &Arc<Self>,
        workers: fn(&Self) -> &Workers<K>,
        key: K,
        work: fn(Arc<Self>, K, Arc<Shift>) -> W,
    ) where
        K: Clone + Display + Eq + Hash + Send + Sync + 'static,
        W: Future<Output = Result<()>> + Send + 'static,
    {
        let Some(shift) = workers(self).wake(&key, &self.activity) else { return };
        let hub = self.clone();
        self.spawn(async move {
            loop {
                let bell = shift.bell();
                hub.persist(&key, || work(hub.clone(), key.clone(), shift.clone())).await;
                if workers(&hub).retire(&key, &bell) {
                    break;
                }
            }
        });
    }

    /// Wakes a worker for all that the store holds, as after a restart or another process's commit.
    pub(crate) async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let mut tx = self.desk.store.read().await;
        let conversations = tx.conversations_with_work().await?.into_iter().map(Wake::Conversation);
        let lanes = tx.lanes_with_letters().await?.into_iter().map(Wake::Lane);
        self.conversations.wake_all();
        conversations.chain(lanes).chain([Wake::Timers]).for_each(|wake| self.wake(wake));
        Ok(())
    }

    /// Tries until the store obliges. Nothing moves on meanwhile, so an error closes the gate.
    pub(crate) async fn persist<T, F: Future<Output = Result<T>>>(
        &self,
        what: impl Display,
        mut attempt: impl FnMut() -> F,
    ) -> T {
        let mut pause = Duration::from_millis(250);
        loop {
            match AssertUnwindSafe(attempt()).catch_unwind().await {
                Ok(Ok(value)) => return value,
                Ok(Err(error)) => error!("{what}: {error}; trying again"),
                Err(_) => error!("{what}: a task panicked; trying again"),
            }
            self.sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(5));
        }
    }

    pub(crate) async fn sleep(&self, span: Duration) {
        self.desk.clock.sleep_until(after(self.desk.clock.now(), span)).await;
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.halt.clone().run_until_cancelled_owned(Box::pin(task)));
    }

    pub(crate) fn report(&self, platform: Platform, health: Health) {
        if locked(&self.health).insert(platform, health.clone()).as_ref() != Some(&health) {
            match health {
                Health::Delivering => info!("{platform} is connected"),
                Health::Down(fault) => error!("{platform} is not delivering: {fault}"),
            }
        }
    }
}
