//! Limits how many turns run at once.

use tokio::sync::{Semaphore, SemaphorePermit, TryAcquireError};

/// A fixed number of slots, one for each running turn. A turn that only waits for a card gives its slot up on demand.
pub(super) struct TurnSlots {
    free: Semaphore,
    /// Holds one permit for each turn that has found no slot.
    demand: Semaphore,
}

impl TurnSlots {
    pub(super) fn new(count: usize) -> Self {
        Self { free: Semaphore::new(count), demand: Semaphore::new(0) }
    }

    /// Waits for a slot. Returns None once the slots are closed.
    pub(super) async fn acquire(&self) -> Option<SemaphorePermit<'_>> {
        match self.free.try_acquire() {
            Err(TryAcquireError::NoPermits) => {
                self.demand.add_permits(1);
                let slot = self.free.acquire().await;
                // The slot may have come from a turn that simply ended, and then no other need give one up.
                self.demand.forget_permits(1);
                slot.ok()
            }
            slot => slot.ok(),
        }
    }

    /// Waits until another turn needs a slot. The caller must then give up its own.
    pub(super) async fn demanded(&self) {
        if let Ok(demand) = self.demand.acquire().await {
            demand.forget();
        }
    }

    pub(super) fn close(&self) {
        self.free.close();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn one_waiting_turn_is_asked_for_its_slot_for_each_turn_that_needs_one() {
        let slots = TurnSlots::new(1);
        let held = slots.acquire().now_or_never().flatten().unwrap();
        assert_eq!(slots.demanded().now_or_never(), None);
        let mut next = Box::pin(slots.acquire());
        assert!((&mut next).now_or_never().is_none());
        assert_eq!([(); 2].map(|()| slots.demanded().now_or_never()), [Some(()), None]);
        drop(held);
        assert!(next.now_or_never().flatten().is_some());
    }
}
