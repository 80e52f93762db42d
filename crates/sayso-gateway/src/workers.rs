//! Tasks that are woken by signal, at most one for each key, and a count of those that are busy.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

/// Nothing here is left half-changed by a panic, so a poisoned lock is still good.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How much work is under way that needs neither a person nor time to pass.
#[derive(Clone, Default)]
pub(crate) struct Activity(watch::Sender<usize>);

pub(crate) struct Busy(Activity);

impl Activity {
    pub(crate) fn busy(&self) -> Busy {
        self.0.send_modify(|count| *count += 1);
        Busy(self.clone())
    }

    pub(crate) async fn settled(&self) {
        // The sender is ours, so the channel can't close.
        let _ = self.0.subscribe().wait_for(|count| *count == 0).await;
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.0.send_modify(|count| *count -= 1);
    }
}

/// One worker's time on duty. It counts as busy from the moment that it is woken.
pub(crate) struct Shift {
    activity: Activity,
    busy: Mutex<Option<Busy>>,
    wakes: watch::Sender<()>,
}

/// Rings for each wake after it was taken. Take it before reading the state that a wake would change.
pub(crate) struct Bell(watch::Receiver<()>);

impl Bell {
    pub(crate) async fn rung(&mut self) {
        // The shift outlives its bells.
        let _ = self.0.changed().await;
    }

    fn has_rung(&self) -> bool {
        self.0.has_changed().unwrap_or_default()
    }
}

impl Shift {
    pub(crate) fn new(activity: &Activity) -> Arc<Self> {
        Arc::new(Self {
            busy: Mutex::new(Some(activity.busy())),
            activity: activity.clone(),
            wakes: watch::Sender::new(()),
        })
    }

    pub(crate) fn at_rest(activity: &Activity) -> Arc<Self> {
        let shift = Self::new(activity);
        locked(&shift.busy).take();
        shift
    }

    pub(crate) fn wake(&self) {
        let mut busy = locked(&self.busy);
        busy.get_or_insert_with(|| self.activity.busy());
        self.wakes.send_replace(());
    }

    pub(crate) fn bell(&self) -> Bell {
        Bell(self.wakes.subscribe())
    }

    pub(crate) fn is_resting(&self) -> bool {
        locked(&self.busy).is_none()
    }

    /// Waits, not counting as busy, for the bell or the alarm. True if it was the alarm.
    pub(crate) async fn rest(&self, bell: &mut Bell, alarm: impl Future<Output = ()>) -> bool {
        locked(&self.busy).take_if(|_| !bell.has_rung());
        // A rest may also end by being dropped.
        let _back = Return(self);
        tokio::select! {
            biased;
            () = alarm => true,
            () = bell.rung() => false,
        }
    }
}

struct Return<'a>(&'a Shift);

impl Drop for Return<'_> {
    fn drop(&mut self) {
        locked(&self.0.busy).get_or_insert_with(|| self.0.activity.busy());
    }
}

pub(crate) struct Workers<K>(Mutex<HashMap<K, Arc<Shift>>>);

impl<K> Default for Workers<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash> Workers<K> {
    /// Returns a new shift if the key had no worker, and the caller must then start one.
    pub(crate) fn wake(&self, key: &K, activity: &Activity) -> Option<Arc<Shift>> {
        let mut shifts = locked(&self.0);
        if let Some(shift) = shifts.get(key) {
            shift.wake();
            return None;
        }
        Some(shifts.entry(key.clone()).or_insert(Shift::new(activity)).clone())
    }

    /// False if the key has no worker.
    pub(crate) fn ring(&self, key: &K) -> bool {
        locked(&self.0).get(key).inspect(|shift| shift.wake()).is_some()
    }

    pub(crate) fn count(&self) -> usize {
        locked(&self.0).len()
    }

    pub(crate) fn clear(&self) {
        locked(&self.0).clear();
    }

    pub(crate) fn wake_all(&self) {
        locked(&self.0).values().for_each(|shift| shift.wake());
    }

    /// Ends the key's shift, unless its bell has rung meanwhile.
    pub(crate) fn retire(&self, key: &K, bell: &Bell) -> bool {
        let mut shifts = locked(&self.0);
        !bell.has_rung() && shifts.remove(key).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_wake_during_the_last_look_is_not_lost() {
        let (workers, activity) = (Workers::default(), Activity::default());
        let shift = workers.wake(&"chat", &activity).unwrap();
        let bell = shift.bell();
        assert!(workers.wake(&"chat", &activity).is_none());
        assert!(!workers.retire(&"chat", &bell));
        assert!(workers.retire(&"chat", &shift.bell()));
        assert!(workers.wake(&"chat", &activity).is_some());
    }

    #[test]
    fn a_resting_worker_is_busy_as_soon_as_it_is_woken() {
        let activity = Activity::default();
        let shift = Shift::new(&activity);
        let mut bell = shift.bell();
        let mut rest = Box::pin(shift.rest(&mut bell, pending()));
        assert_eq!((&mut rest).now_or_never(), None);
        assert_eq!(activity.settled().now_or_never(), Some(()));
        shift.wake();
        assert_eq!(activity.settled().now_or_never(), None);
        assert_eq!(rest.now_or_never(), Some(false));
    }
}
