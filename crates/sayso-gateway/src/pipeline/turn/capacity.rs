//! Limits what running turns may hold between them: their number, and the bytes of their files.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, TryAcquireError, watch};

/// A fixed amount of something that turns share. A turn that only waits for a card gives up its share on demand.
pub(super) struct Capacity {
    total: u32,
    free: Arc<Semaphore>,
    /// How many turns have found too little free.
    waiters: watch::Sender<usize>,
}

impl Capacity {
    pub(super) fn new(total: u32) -> Self {
        Self { total, free: Arc::new(Semaphore::new(total as usize)), waiters: watch::Sender::new(0) }
    }

    /// Waits for a share, or for the whole if `amount` is more than that. Returns None once the capacity is closed.
    pub(super) async fn acquire(&self, amount: u64) -> Option<OwnedSemaphorePermit> {
        let amount = u32::try_from(amount).unwrap_or(u32::MAX).min(self.total);
        match self.free.clone().try_acquire_many_owned(amount) {
            Err(TryAcquireError::NoPermits) => {
                let _waiting = Waiting::new(&self.waiters);
                self.free.clone().acquire_many_owned(amount).await.ok()
            }
            share => share.ok(),
        }
    }

    /// Waits until another turn needs a share. The caller must then give up its own.
    ///
    /// Every caller is told, since one share may be too small for the turn that waits.
    pub(super) async fn demanded(&self) {
        // The sender is ours, so the channel can't close.
        let _ = self.waiters.subscribe().wait_for(|count| *count > 0).await;
    }

    pub(super) fn close(&self) {
        self.free.close();
    }
}

/// Counts a turn among those that wait, until it is dropped.
struct Waiting<'a>(&'a watch::Sender<usize>);

impl<'a> Waiting<'a> {
    fn new(waiters: &'a watch::Sender<usize>) -> Self {
        waiters.send_modify(|count| *count += 1);
        Self(waiters)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn shares_are_demanded_for_as_long_as_any_turn_waits() {
        let capacity = Capacity::new(10);
        let [first, second] = [5, 5].map(|amount| capacity.acquire(amount).now_or_never().flatten().unwrap());
        assert_eq!(capacity.demanded().now_or_never(), None);
        let mut next = Box::pin(capacity.acquire(50));
        for held in [first, second] {
            assert!((&mut next).now_or_never().is_none());
            assert_eq!(capacity.demanded().now_or_never(), Some(()));
            drop(held);
        }
        let whole = next.now_or_never().flatten().unwrap();
        assert_eq!((whole.num_permits(), capacity.demanded().now_or_never()), (10, None));
        assert!(capacity.acquire(1).now_or_never().is_none());
        assert_eq!(capacity.demanded().now_or_never(), None, "a turn that was dropped still counts");
    }
}
