//! Limits what running turns may hold between them: their number, and the bytes of their files.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, TryAcquireError};

/// A fixed amount of something that turns share. A turn that only waits for a card gives up its share on demand.
pub(super) struct Capacity {
    total: u32,
    free: Arc<Semaphore>,
    /// Holds one permit for each turn that has found too little free.
    demand: Semaphore,
}

impl Capacity {
    pub(super) fn new(total: u32) -> Self {
        Self { total, free: Arc::new(Semaphore::new(total as usize)), demand: Semaphore::new(0) }
    }

    /// Waits for a share, or for the whole if `amount` is more than that. Returns None once the capacity is closed.
    pub(super) async fn acquire(&self, amount: u64) -> Option<OwnedSemaphorePermit> {
        let amount = u32::try_from(amount).unwrap_or(u32::MAX).min(self.total);
        match self.free.clone().try_acquire_many_owned(amount) {
            Err(TryAcquireError::NoPermits) => {
                self.demand.add_permits(1);
                let share = self.free.clone().acquire_many_owned(amount).await;
                // The share may have come from a turn that simply ended, and then no other need give one up.
                self.demand.forget_permits(1);
                share.ok()
            }
            share => share.ok(),
        }
    }

    /// Waits until another turn needs a share. The caller must then give up its own.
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
    fn one_waiting_turn_is_asked_for_its_share_for_each_turn_that_needs_one() {
        let capacity = Capacity::new(10);
        let held = capacity.acquire(6).now_or_never().flatten().unwrap();
        assert_eq!(capacity.demanded().now_or_never(), None);
        let mut next = Box::pin(capacity.acquire(50));
        assert!((&mut next).now_or_never().is_none());
        assert_eq!([(); 2].map(|()| capacity.demanded().now_or_never()), [Some(()), None]);
        drop(held);
        assert_eq!(next.now_or_never().flatten().map(|share| share.num_permits()), Some(10));
    }
}
