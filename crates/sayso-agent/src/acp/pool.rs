//! Limits how many agents run at once, and keeps idle ones for their conversation's next turn.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_core::id::SessionId;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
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
}

/// A permit to run one agent process, with the conversation's own process if it is still running.
pub(super) struct AgentPermit {
    pub(super) session: Option<Session>,
    pub(super) permit: Option<OwnedSemaphorePermit>,
}

#[derive(Debug)]
struct Idle {
    id: SessionId,
    session: Session,
    permit: Option<OwnedSemaphorePermit>,
    _expiry: AbortOnDropHandle<()>,
}

impl Pool {
    pub(super) fn new(limits: AcpLimits) -> Arc<Self> {
        let permits = Arc::new(Semaphore::new(limits.max_agents.clamp(1, Semaphore::MAX_PERMITS)));
        Arc::new(Self { limits, permits, idle: Mutex::default(), released: Notify::new() })
    }

    /// Waits for a permit while every agent is busy. An idle agent is ended to free one.
    pub(super) async fn acquire(&self, id: Option<&SessionId>) -> AgentPermit {
        if let Some(Idle { session, permit, .. }) = id.and_then(|id| self.take(id)) {
            return AgentPermit { session: Some(session).filter(Session::is_alive), permit };
        }
        let mut permit = pin!(self.permits.clone().acquire_owned());
        loop {
            let released = self.released.notified();
            if self.permits.available_permits() == 0 {
                self.idle.lock().pop_front();
            }
            tokio::select! {
                biased;
                permit = &mut permit => return AgentPermit { session: None, permit: permit.ok() },
                () = released => {}
            }
        }
    }

    /// Keeps an agent running until its conversation's next turn, or until it has been idle too long.
    pub(super) fn release(self: &Arc<Self>, id: SessionId, session: Session, permit: Option<OwnedSemaphorePermit>) {
        let (pool, expired, idle) = (Arc::downgrade(self), id.clone(), self.limits.idle);
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(idle).await;
            pool.upgrade().and_then(|pool| pool.take(&expired));
        });
        self.idle.lock().push_back(Idle { id, session, permit, _expiry: AbortOnDropHandle::new(expiry) });
        self.released.notify_waiters();
    }

    fn take(&self, id: &SessionId) -> Option<Idle> {
        let mut idle = self.idle.lock();
        let position = idle.iter().position(|idle| idle.id == *id)?;
        idle.remove(position)
    }
}
