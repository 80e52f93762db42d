//! Limits how many agents run at once, and keeps idle ones for their conversation's next turn.

use std::collections::{HashMap, VecDeque};
use std::pin::pin;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_core::id::ConversationId;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::AcpLimits;
use super::session::Session;

#[derive(Debug)]
pub(super) struct Pool {
    limits: AcpLimits,
    permits: Arc<Semaphore>,
    /// The agents between turns, with the one that has been idle longest first.
    idle: Mutex<VecDeque<Idle>>,
    released: Notify,
    /// Has one receiver for each turn that is waiting for a permit.
    waiting: watch::Sender<()>,
    /// Notified when a turn begins to wait.
    contended: Notify,
    /// The agents that are being cancelled. Each token is cancelled once its agent is gone.
    stopping: Mutex<HashMap<ConversationId, CancellationToken>>,
}

/// A permit to run one agent process, with the conversation's own process if it is still running.
///
/// Dropping it cancels what the agent is doing, and then kills it.
pub(super) struct AgentPermit {
    pub(super) session: Option<Session>,
    pool: Arc<Pool>,
    conversation: ConversationId,
    permit: Option<OwnedSemaphorePermit>,
}

#[derive(Debug)]
struct Idle {
    conversation: ConversationId,
    session: Session,
    permit: Option<OwnedSemaphorePermit>,
    _expiry: AbortOnDropHandle<()>,
}

impl Pool {
    pub(super) fn new(limits: AcpLimits) -> Arc<Self> {
        Arc::new(Self {
            limits,
            permits: Arc::new(Semaphore::new(limits.max_agents.clamp(1, Semaphore::MAX_PERMITS))),
            idle: Mutex::default(),
            released: Notify::new(),
            waiting: watch::Sender::new(()),
            contended: Notify::new(),
            stopping: Mutex::default(),
        })
    }

    /// Waits for a permit while every agent is busy. An idle agent is ended to free one.
    pub(super) async fn acquire(self: &Arc<Self>, conversation: &ConversationId) -> AgentPermit {
        self.stopped(conversation).await;
        let (session, permit) = match self.take(conversation) {
            Some(Idle { session, permit, .. }) => (Some(session), permit),
            None => (None, self.next_permit().await),
        };
        AgentPermit { session, pool: self.clone(), conversation: conversation.clone(), permit }
    }

    async fn next_permit(&self) -> Option<OwnedSemaphorePermit> {
        let (mut permit, mut place_in_queue) = (pin!(self.permits.clone().acquire_owned()), None);
        loop {
            let released = self.released.notified();
            if self.permits.available_permits() == 0 && self.idle.lock().pop_front().is_none() {
                place_in_queue.get_or_insert_with(|| self.waiting.subscribe());
                self.contended.notify_waiters();
            }
            tokio::select! {
                biased;
                permit = &mut permit => return permit.ok(),
                () = released => {}
            }
        }
    }

    /// Waits until some turn is waiting for a permit that no agent is about to give up.
    pub(super) async fn wanted(&self) {
        loop {
            let contended = self.contended.notified();
            if self.waiting.receiver_count() > self.stopping.lock().len() {
                return;
            }
            contended.await;
        }
    }

    pub(super) async fn stopped(&self, conversation: &ConversationId) {
        let stopping = self.stopping.lock().get(conversation).cloned();
        if let Some(stopping) = stopping {
            stopping.cancelled().await;
        }
    }

    fn take(&self, conversation: &ConversationId) -> Option<Idle> {
        let mut idle = self.idle.lock();
        let position = idle.iter().position(|idle| idle.conversation == *conversation)?;
        idle.remove(position)
    }
}

impl AgentPermit {
    /// Keeps the agent running until its conversation's next turn, or until it has been idle too long.
    pub(super) fn keep_agent(mut self) {
        let Some(session) = self.session.take() else { return };
        let (pool, conversation, idle) = (Arc::downgrade(&self.pool), self.conversation.clone(), self.pool.limits.idle);
        let expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(idle).await;
            pool.upgrade().and_then(|pool| pool.take(&conversation));
        }));
        let (conversation, permit) = (self.conversation.clone(), self.permit.take());
        self.pool.idle.lock().push_back(Idle { conversation, session, permit, _expiry: expiry });
        self.pool.released.notify_waiters();
    }
}

impl Drop for AgentPermit {
    fn drop(&mut self) {
        let (Some(session), Ok(runtime)) = (self.session.take(), tokio::runtime::Handle::try_current()) else { return };
        let (pool, conversation, permit) = (self.pool.clone(), self.conversation.clone(), self.permit.take());
        let stopped = CancellationToken::new();
        pool.stopping.lock().insert(conversation.clone(), stopped.clone());
        let stopped = stopped.drop_guard();
        runtime.spawn(async move {
            session.cancel().await;
            pool.stopping.lock().remove(&conversation);
            drop((permit, stopped));
        });
    }
}
