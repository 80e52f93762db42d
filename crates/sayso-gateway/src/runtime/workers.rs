//! Workers, which are tasks that sleep until they are woken, and a count of those that are busy.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

/// Counts the work under way that waits neither for a person nor for time to pass.
#[derive(Clone, Default)]
pub(crate) struct Activity(watch::Sender<usize>);

/// Counts as one piece of work under way until it is dropped.
pub(crate) struct BusyGuard(Activity);

impl Activity {
    pub(crate) fn busy(&self) -> BusyGuard {
        self.0.send_modify(|count| *count += 1);
        BusyGuard(self.clone())
    }

    /// Waits until no work is under way.
    pub(crate) async fn settled(&self) {
        // The sender is ours, so the channel can't close.
        let _ = self.0.subscribe().wait_for(|count| *count == 0).await;
    }
}

impl Drop for BusyGuard {
    fn drop(&mut self) {
        self.0.0.send_modify(|count| *count -= 1);
    }
}

/// Wakes one worker. The worker counts as busy from that moment, so that nobody sees a gap before it runs.
pub(crate) struct WorkerHandle {
    activity: Activity,
    busy: Mutex<Option<BusyGuard>>,
    wakes: watch::Sender<()>,
}

/// Receives each wake that comes after it was made. Make it before reading the state that a wake would change.
pub(crate) struct WakeReceiver(watch::Receiver<()>);

/// What ended a worker's wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WaitEnd {
    Woken,
    Deadline,
}

impl WakeReceiver {
    pub(crate) async fn woken(&mut self) {
        // A handle outlives its receivers, so the channel can't close.
        let _ = self.0.changed().await;
    }

    fn was_woken(&self) -> bool {
        self.0.has_changed().unwrap_or_default()
    }
}

impl WorkerHandle {
    /// Makes the handle of a worker that is idle.
    pub(crate) fn new(activity: &Activity) -> Arc<Self> {
        Arc::new(Self { busy: Mutex::new(None), activity: activity.clone(), wakes: watch::Sender::new(()) })
    }

    pub(crate) fn wake(&self) {
        self.mark_busy();
        self.wakes.send_replace(());
    }

    pub(crate) fn subscribe(&self) -> WakeReceiver {
        WakeReceiver(self.wakes.subscribe())
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.busy.lock().is_none()
    }

    /// Waits for a wake or for the deadline, and does not count as busy meanwhile.
    pub(crate) async fn idle(&self, wakes: &mut WakeReceiver, deadline: impl Future<Output = ()>) -> WaitEnd {
        struct BusyOnDrop<'a>(&'a WorkerHandle);

        impl Drop for BusyOnDrop<'_> {
            fn drop(&mut self) {
                self.0.mark_busy();
            }
        }

        self.busy.lock().take_if(|_| !wakes.was_woken());
        // The wait may also end by being dropped.
        let _busy_again = BusyOnDrop(self);
        tokio::select! {
            biased;
            () = deadline => WaitEnd::Deadline,
            () = wakes.woken() => WaitEnd::Woken,
        }
    }

    fn mark_busy(&self) {
        self.busy.lock().get_or_insert_with(|| self.activity.busy());
    }
}

/// The running workers of one kind, at most one for each key.
pub(super) struct Workers<K>(Mutex<HashMap<K, Arc<WorkerHandle>>>);

impl<K> Default for Workers<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash> Workers<K> {
    /// Wakes the key's worker. If it had none, this returns a new handle, and the caller must start the worker.
    pub(super) fn wake_or_register(&self, key: &K, activity: &Activity) -> Option<Arc<WorkerHandle>> {
        let mut workers = self.0.lock();
        if let Some(worker) = workers.get(key) {
            worker.wake();
            return None;
        }
        let worker = WorkerHandle::new(activity);
        worker.wake();
        workers.insert(key.clone(), worker.clone());
        Some(worker)
    }

    pub(super) fn get(&self, key: &K) -> Option<Arc<WorkerHandle>> {
        self.0.lock().get(key).cloned()
    }

    pub(super) fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }

    pub(super) fn wake_all(&self) {
        self.0.lock().values().for_each(|worker| worker.wake());
    }

    /// Removes the key's worker unless it was woken meanwhile, and returns whether it did.
    pub(super) fn remove_unless_woken(&self, key: &K, wakes: &WakeReceiver) -> bool {
        let mut workers = self.0.lock();
        !wakes.was_woken() && workers.remove(key).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_wake_during_the_last_pass_is_not_lost() {
        let (workers, activity) = (Workers::default(), Activity::default());
        let worker = workers.wake_or_register(&"chat", &activity).unwrap();
        let wakes = worker.subscribe();
        assert!(workers.wake_or_register(&"chat", &activity).is_none());
        assert!(!workers.remove_unless_woken(&"chat", &wakes));
        assert!(workers.remove_unless_woken(&"chat", &worker.subscribe()));
        assert!(workers.wake_or_register(&"chat", &activity).is_some());
    }

    #[test]
    fn an_idle_worker_is_busy_as_soon_as_it_is_woken() {
        let activity = Activity::default();
        let worker = WorkerHandle::new(&activity);
        worker.wake();
        let mut wakes = worker.subscribe();
        let mut idle = Box::pin(worker.idle(&mut wakes, pending()));
        assert_eq!((&mut idle).now_or_never(), None);
        assert_eq!(activity.settled().now_or_never(), Some(()));
        worker.wake();
        assert_eq!(activity.settled().now_or_never(), None);
        assert_eq!(idle.now_or_never(), Some(WaitEnd::Woken));
    }
}
