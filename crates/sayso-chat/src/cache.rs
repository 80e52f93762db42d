//! A small cache for what a platform was asked lately.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Holds at most `capacity` values, each for at most `lifetime`.
#[derive(Debug)]
pub(crate) struct Cache<K, V> {
    capacity: usize,
    lifetime: Duration,
    entries: Mutex<HashMap<K, (Instant, V)>>,
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub(crate) fn new(capacity: usize, lifetime: Duration) -> Self {
        Self { capacity, lifetime, entries: Mutex::default() }
    }

    pub(crate) fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.entries().get(key).filter(|(stored, _)| stored.elapsed() < self.lifetime).map(|(_, value)| value.clone())
    }

    pub(crate) fn get_or_insert(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = make();
            self.insert(key, value.clone());
            value
        })
    }

    /// A failure is not kept.
    pub(crate) async fn get_or_ask<E>(&self, key: K, ask: impl Future<Output = Result<V, E>>) -> Result<V, E> {
        match self.get(&key) {
            Some(known) => Ok(known),
            None => ask.await.inspect(|answer| self.insert(key, answer.clone())),
        }
    }

    pub(crate) fn insert(&self, key: K, value: V) {
        let mut entries = self.entries();
        if entries.len() >= self.capacity && !entries.contains_key(&key) {
            // Dropping the older half at once keeps a flood of inserts linear.
            let mut times: Vec<_> = entries.values().map(|(stored, _)| *stored).collect();
            times.sort_unstable();
            let median = times.get(times.len().saturating_sub(1) / 2).copied();
            entries.retain(|_, (stored, _)| Some(*stored) > median);
        }
        entries.insert(key, (Instant::now(), value));
    }

    pub(crate) fn remove(&self, key: &K) {
        self.entries().remove(key);
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<K, (Instant, V)>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_cache_forgets_the_oldest() {
        let cache = Cache::new(10, Duration::MAX);
        (0..1000).for_each(|n| cache.insert(n, n));
        assert!(cache.entries().len() <= 10);
        assert_eq!((cache.get(&0), cache.get(&999)), (None, Some(999)));
        cache.remove(&999);
        assert_eq!(cache.get(&999), None);
    }

    #[test]
    fn an_expired_value_is_gone() {
        let cache = Cache::new(10, Duration::ZERO);
        cache.insert(1, 1);
        assert_eq!(cache.get(&1), None);
    }
}
