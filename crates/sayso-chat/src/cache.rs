//! A cache for what a platform was asked lately: `quick_cache`, with a lifetime for each value.

use std::borrow::Borrow;
use std::hash::Hash;
use std::time::{Duration, Instant};

/// A bounded cache whose values expire.
#[derive(Debug)]
pub(crate) struct Cache<K, V> {
    lifetime: Duration,
    entries: quick_cache::sync::Cache<K, (Instant, V)>,
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub(crate) fn new(capacity: usize, lifetime: Duration) -> Self {
        Self { lifetime, entries: quick_cache::sync::Cache::new(capacity) }
    }

    pub(crate) fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key).filter(|(stored, _)| stored.elapsed() < self.lifetime).map(|(_, value)| value)
    }

    pub(crate) fn get_or_insert(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = make();
            self.insert(key, value.clone());
            value
        })
    }

    /// Returns the cached value, or else fetches and caches it. An error is not cached.
    pub(crate) async fn get_or_fetch<E>(&self, key: K, fetch: impl Future<Output = Result<V, E>>) -> Result<V, E> {
        match self.get(&key) {
            Some(known) => Ok(known),
            None => fetch.await.inspect(|value| self.insert(key, value.clone())),
        }
    }

    pub(crate) fn insert(&self, key: K, value: V) {
        self.entries.insert(key, (Instant::now(), value));
    }

    pub(crate) fn remove(&self, key: &K) {
        self.entries.remove(key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expired_value_is_gone() {
        let cache = Cache::new(10, Duration::ZERO);
        cache.insert(1, 1);
        assert_eq!(cache.get(&1), None);
    }
}
