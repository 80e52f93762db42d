//! The cap on running agents, and those that are kept for their conversation's next turn.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sayso_core::id::SessionId;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio_util::task::AbortOnDropHandle;

use super::AcpLimits;
use super::session::Session;

#[derive(Debug)]
pub(super) struct Pool {
    limits: AcpLimits,
    seats: Arc<Semaphore>,
    /// Longest idle first.
    idle: Mutex<VecDeque<Idle>>,
    rested: Notify,
}

/// Leave to run one agent, with the conversation's own if it is still running.
pub(super) struct Seat {
    pub(super) session: Option<Session>,
    pub(super) permit: Option<OwnedSemaphorePermit>,
}

#[derive(Debug)]
struct Idle {
    id: SessionId,
    session: Session,
    permit: Option<OwnedSemaphorePermit>,
    _reaper: AbortOnDropHandle<()>,
}

impl Pool {
    pub(super) fn new(limits: AcpLimits) -> Arc<Self> {
        let seats = Arc::new(Semaphore::new(limits.max_agents.clamp(1, Semaphore::MAX_PERMITS)));
        Arc::new(Self { limits, seats, idle: Mutex::default(), rested: Notify::new() })
    }

    /// Waits its turn while every agent is busy. An idle one gives up its seat.
    pub(super) async fn seat(&self, id: Option<&SessionId>) -> Seat {
        if let Some(Idle { session, permit, .. }) = id.and_then(|id| self.take(id)) {
            return Seat { session: Some(session).filter(Session::is_alive), permit };
        }
        let mut permit = pin!(self.seats.clone().acquire_owned());
        loop {
            let rested = self.rested.notified();
            if self.seats.available_permits() == 0 {
                self.idle().pop_front();
            }
            tokio::select! {
                biased;
                permit = &mut permit => return Seat { session: None, permit: permit.ok() },
                () = rested => {}
            }
        }
    }

    pub(super) fn rest(self: &Arc<Self>, id: SessionId, session: Session, permit: Option<OwnedSemaphorePermit>) {
        let (pool, reaped, idle) = (Arc::downgrade(self), id.clone(), self.limits.idle);
        let reaper = tokio::spawn(async move {
            tokio::time::sleep(idle).await;
            pool.upgrade().and_then(|pool| pool.take(&reaped));
        });
        self.idle().push_back(Idle { id, session, permit, _reaper: AbortOnDropHandle::new(reaper) });
        self.rested.notify_waiters();
    }

    fn take(&self, id: &SessionId) -> Option<Idle> {
        let mut idle = self.idle();
        let position = idle.iter().position(|idle| idle.id == *id)?;
        idle.remove(position)
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<Idle>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
