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
use sayso_core::judge::JudgeInput;
use sayso_core::origin::Platform;
use sayso_core::time::after;
use sayso_core::triage::JudgeState;
use sayso_store::{AuditEntry, AuditEvent, Lane, Record, Release, Result, StoreError};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{error, field, info};

use crate::crew::{self, Crew};
use crate::metrics::Metrics;
use crate::outbox::{self, Pacer};
use crate::router::{Drops, Headcounts};
use crate::services::Services;
use crate::settings::Settings;
use crate::step::{Aftermath, Step, Wake};
use crate::turn::{self, WorkspaceLayout};
use crate::workers::{Activity, Shift, Workers, locked};
use crate::{commands, router, timers};

/// Turns that may run at once. The rest wait in the order that they came.
pub(crate) const TURN_SLOTS: usize = 256;

/// Reads the configuration again, or says what is wrong with it.
pub type Reload = Box<dyn Fn() -> std::result::Result<Settings, String> + Send + Sync>;

pub(crate) struct Hub {
    pub(crate) services: Services,
    pub(crate) agent: Arc<dyn Agent>,
    pub(crate) layout: WorkspaceLayout,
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
    /// Ends every task of the present term.
    pub(crate) halt: Mutex<CancellationToken>,
    pub(crate) crew: Crew,
}

impl Hub {
    /// In a task of its own, so that a caller who is dropped half-way can't leave a commit whose workers sleep on.
    pub(crate) async fn commit(self: &Arc<Self>, step: Step) -> Result<()> {
        let hub = self.clone();
        let commit = tokio::spawn(async move { step.commit().await.map(|aftermath| hub.follow_up(aftermath)) });
        commit.await.map_err(|error| StoreError::Uncommitted(error.to_string()))?
    }

    pub(crate) async fn hear(self: &Arc<Self>, case: &JudgeInput) -> JudgeState {
        self.services.hear(case, |aftermath| self.follow_up(aftermath)).await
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
            // The letter waits for whoever holds its platform.
            Wake::Lane(lane) if !self.crew.holds(lane.platform()) => {}
            Wake::Lane(lane) => {
                if let Some(shift) = self.lanes.wake(&lane, &self.activity) {
                    let hub = self.clone();
                    self.spawn(async move { hub.work(&hub.lanes, &lane, &shift, outbox::drain).await });
                }
            }
            Wake::Conversation(id) if !self.services.store.is_shared() => self.start_conversation(id),
            Wake::Conversation(id) => {
                if !self.conversations.ring(&id) {
                    self.crew.claims.wake();
                }
            }
            Wake::Timers => self.timers.wake(),
            Wake::Chore(chore) => {
                let busy = self.activity.busy();
                self.spawn(chore.map(|()| drop(busy)));
            }
        }
    }

    /// Only for a conversation that is this gateway's to run.
    pub(crate) fn start_conversation(self: &Arc<Self>, id: ConversationId) {
        let Some(shift) = self.conversations.wake(&id, &self.activity) else { return };
        let hub = self.clone();
        self.spawn(async move {
            hub.work(&hub.conversations, &id, &shift, turn::take_turns).await;
            if hub.persist(&id, || crew::release(&hub, &id)).await == Release::MoreToDo {
                hub.start_conversation(id);
            }
        });
    }

    /// Works until a pass has ended with no wake during it.
    async fn work<K, W>(
        self: &Arc<Self>,
        workers: &Workers<K>,
        key: &K,
        shift: &Arc<Shift>,
        pass: fn(Arc<Self>, K, Arc<Shift>) -> W,
    ) where
        K: Clone + Display + Eq + Hash,
        W: Future<Output = Result<()>>,
    {
        loop {
            let bell = shift.bell();
            self.persist(key, || pass(self.clone(), key.clone(), shift.clone())).await;
            if workers.retire(key, &bell) {
                return;
            }
        }
    }

    pub(crate) fn start_work(self: &Arc<Self>) {
        self.timers.wake();
        self.spawn(timers::keep_time(self.clone()));
        self.spawn(router::keep_count_of_drops(self.clone()));
        commands::publish_menus(self);
    }

    /// Drops every task where it stands. All that they were doing is still in the store.
    pub(crate) async fn stop_work(&self) {
        locked(&self.halt).cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.conversations.clear();
        self.lanes.clear();
        self.tasks.reopen();
        *locked(&self.halt) = CancellationToken::new();
    }

    /// Wakes a worker for all that the store holds, as after a restart or another process's commit.
    pub(crate) async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let conversations = self.services.store.read().await.conversations_with_work().await?;
        self.conversations.wake_all();
        conversations.into_iter().map(Wake::Conversation).chain([Wake::Timers]).for_each(|wake| self.wake(wake));
        self.wake_lanes().await
    }

    pub(crate) async fn wake_lanes(self: &Arc<Self>) -> Result<()> {
        let lanes = self.services.store.read().await.lanes_with_sends().await?;
        lanes.into_iter().for_each(|lane| self.wake(Wake::Lane(lane)));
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
                Ok(Err(StoreError::CorruptRow { record, why }))
                    if self.quarantine_row(&record, &why).await.unwrap_or_default() =>
                {
                    continue;
                }
                Ok(Err(error)) => error!("{what}: {error}; trying again"),
                Err(_) => error!("{what}: a task panicked; trying again"),
            }
            self.sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(5));
        }
    }

    /// False if that changes nothing.
    pub(crate) async fn quarantine_row(&self, record: &Record, why: &str) -> Result<bool> {
        error!("{record} can't be read, and is set aside: {why}");
        let (mut tx, now) = (self.services.store.write().await?, self.services.clock.now());
        let changed = tx.quarantine_row(record, now).await?;
        if changed {
            tx.record(&AuditEntry::new(AuditEvent::SetAside, format!("{record} can't be read")), now).await?;
        }
        tx.commit().await.map(|()| changed)
    }

    pub(crate) async fn sleep(&self, span: Duration) {
        self.services.clock.sleep_until(after(self.services.clock.now(), span)).await;
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(locked(&self.halt).clone().run_until_cancelled_owned(Box::pin(task)));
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
