//! Starts a worker for each conversation and outbox lane that has work, and wakes it after each commit.

use std::fmt::Display;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use futures_util::FutureExt;
use parking_lot::Mutex;
use sayso_core::id::ConversationId;
use sayso_store::{Lane, Release, Result};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::membership::Membership;
use super::workers::{Activity, WorkerHandle, Workers};
use crate::services::Services;
use crate::step::{Wake, WakeListener};

/// How many turns may run at once. The rest wait in the order that they came.
pub(crate) const MAX_TURNS: usize = 256;

/// The work that the scheduler runs. The pipeline implements it, so that the scheduler need import no stage.
#[async_trait]
pub(crate) trait Stages: Send + Sync {
    /// Starts the tasks that run for as long as the gateway works.
    fn start_background_tasks(&self);

    /// Runs a conversation's queued requests until none is left.
    async fn run_conversation(&self, id: &ConversationId, worker: &Arc<WorkerHandle>) -> Result<()>;

    /// Sends a lane's messages until none is left.
    async fn run_lane(&self, lane: &Lane, worker: &Arc<WorkerHandle>) -> Result<()>;
}

/// Owns every task of a running gateway.
pub(crate) struct Scheduler {
    pub(crate) activity: Activity,
    pub(crate) membership: Arc<Membership>,
    pub(crate) timers: Arc<WorkerHandle>,
    pub(super) services: Arc<Services>,
    pub(super) conversations: Workers<ConversationId>,
    lanes: Workers<Lane>,
    stages: Weak<dyn Stages>,
    tasks: TaskTracker,
    cancellation: Mutex<CancellationToken>,
    is_shutting_down: AtomicBool,
}

impl Scheduler {
    pub(crate) fn new(services: Arc<Services>, stages: Weak<dyn Stages>) -> Arc<Self> {
        let activity = Activity::default();
        let scheduler = Arc::new(Self {
            membership: Arc::new(Membership::new(&activity)),
            timers: WorkerHandle::new(&activity),
            activity,
            services,
            conversations: Workers::default(),
            lanes: Workers::default(),
            stages,
            tasks: TaskTracker::new(),
            cancellation: Mutex::default(),
            is_shutting_down: AtomicBool::new(false),
        });
        scheduler.services.set_wake_listener(Arc::<Self>::downgrade(&scheduler));
        scheduler
    }

    /// Runs a task until it ends or [`Self::stop_work`] cancels it.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.cancellation.lock().clone().run_until_cancelled_owned(Box::pin(task)));
    }

    pub(super) fn start_work(&self) {
        self.timers.wake();
        if let Some(stages) = self.stages.upgrade() {
            stages.start_background_tasks();
        }
    }

    /// Stops taking on conversations from other gateways.
    pub(crate) fn begin_shutdown(&self) {
        self.is_shutting_down.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_shutting_down(&self) -> bool {
        self.is_shutting_down.load(Ordering::Relaxed)
    }

    /// Cancels every task where it stands. All that they were doing is still in the store.
    pub(crate) async fn stop_work(&self) {
        self.cancellation.lock().cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.conversations.clear();
        self.lanes.clear();
        self.tasks.reopen();
        *self.cancellation.lock() = CancellationToken::new();
    }

    /// Wakes a worker for all the work that the store holds, as after a restart or another process's commit.
    pub(super) async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let conversations = self.services.read().await.tx.conversations_with_work().await?;
        self.conversations.wake_all();
        conversations.into_iter().for_each(|id| self.start_conversation(id));
        self.timers.wake();
        self.wake_lanes().await
    }

    pub(super) async fn wake_lanes(self: &Arc<Self>) -> Result<()> {
        let lanes = self.services.read().await.tx.lanes_with_sends().await?;
        lanes.into_iter().for_each(|lane| self.start_lane(lane));
        Ok(())
    }

    /// Starts or wakes the worker of a conversation that is assigned to this gateway.
    pub(super) fn start_conversation(self: &Arc<Self>, id: ConversationId) {
        let Some(stages) = self.stages.upgrade() else { return };
        let Some(worker) = self.conversations.wake_or_register(&id, &self.activity) else { return };
        let this = self.clone();
        self.spawn(async move {
            this.run_until_idle(&this.conversations, &id, &worker, || stages.run_conversation(&id, &worker)).await;
            if this.services.retry_forever(&id, || this.release(&id)).await == Release::MoreToDo {
                this.start_conversation(id);
            }
        });
    }

    /// Starts or wakes a lane's worker. If another gateway holds the lane's platform, the messages wait for that one.
    fn start_lane(self: &Arc<Self>, lane: Lane) {
        let Some(stages) = self.stages.upgrade().filter(|_| self.membership.holds(lane.platform())) else { return };
        let Some(worker) = self.lanes.wake_or_register(&lane, &self.activity) else { return };
        let this = self.clone();
        self.spawn(async move {
            this.run_until_idle(&this.lanes, &lane, &worker, || stages.run_lane(&lane, &worker)).await;
        });
    }

    /// Repeats `pass` until one ends with no wake during it.
    async fn run_until_idle<K: Clone + Display + Eq + Hash, F: Future<Output = Result<()>>>(
        &self,
        workers: &Workers<K>,
        key: &K,
        worker: &WorkerHandle,
        pass: impl Fn() -> F,
    ) {
        loop {
            let wakes = worker.subscribe();
            self.services.retry(key, &pass).await;
            if workers.remove_unless_woken(key, &wakes) {
                return;
            }
        }
    }

    /// Gives a conversation back to the cluster once its worker has run out of requests.
    async fn release(&self, id: &ConversationId) -> Result<Release> {
        let Some(lease) = self.membership.lease().filter(|_| !self.is_shutting_down()) else {
            return Ok(Release::Released);
        };
        let mut tx = self.services.store.write().await?;
        let outcome = tx.release(&lease, id).await?;
        tx.commit().await.map(|()| outcome)
    }
}

impl WakeListener for Scheduler {
    fn wake(self: Arc<Self>, wake: Wake) {
        match wake {
            Wake::Lane(lane) => self.start_lane(lane),
            Wake::Conversation(id) if !self.services.store.is_shared() => self.start_conversation(id),
            Wake::Conversation(id) => self.conversations.get(&id).unwrap_or(self.membership.claimer.clone()).wake(),
            Wake::Timers => self.timers.wake(),
            Wake::Task(task) => {
                let busy = self.activity.busy();
                self.spawn(task.map(|()| drop(busy)));
            }
        }
    }
}
