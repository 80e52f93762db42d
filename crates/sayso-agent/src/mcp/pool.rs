//! A server's connections: one for each conversation that has called a tool, and a spare one.
//!
//! The spare connection answers every listing for conversations that have none. The first to call a tool takes it over,
//! so a conversation that only talks starts nothing.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use sayso_core::request::Conversation;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

/// How long a conversation keeps its connection after its last call.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How many conversations keep a connection. Beyond that, the one that has been idle longest loses it.
const MAX_CONNECTIONS: usize = 16;

/// A place for one connection. It is locked while the connection is being opened.
pub(super) type Slot<C> = Arc<tokio::sync::Mutex<Option<Arc<C>>>>;

#[derive(Debug)]
pub(super) struct Pool<C> {
    spare: Mutex<Slot<C>>,
    taken: Mutex<HashMap<Conversation, Entry<C>>>,
}

#[derive(Debug)]
struct Entry<C> {
    slot: Slot<C>,
    last_used: Instant,
    _expiry: AbortOnDropHandle<()>,
}

impl<C> Default for Pool<C> {
    fn default() -> Self {
        Self { spare: Mutex::default(), taken: Mutex::default() }
    }
}

impl<C: Send + Sync + 'static> Pool<C> {
    /// Returns the conversation's own slot if it has one, and otherwise the spare.
    pub(super) fn for_listing(&self, conversation: Option<&Conversation>) -> Slot<C> {
        let own = conversation.and_then(|key| Some(self.taken.lock().get(key)?.slot.clone()));
        own.unwrap_or_else(|| self.spare.lock().clone())
    }

    /// Returns the conversation's own slot, giving it the spare if it has none.
    pub(super) fn for_call(self: &Arc<Self>, conversation: &Conversation) -> Slot<C> {
        let mut taken = self.taken.lock();
        let slot = taken.remove(conversation).map_or_else(|| std::mem::take(&mut *self.spare.lock()), |own| own.slot);
        // A call that is still running holds its own reference, so eviction does not cut it short.
        if taken.len() >= MAX_CONNECTIONS
            && let Some(oldest) = taken.iter().min_by_key(|(_, entry)| entry.last_used).map(|(key, _)| key.clone())
        {
            taken.remove(&oldest);
        }
        let expiry = AbortOnDropHandle::new(tokio::spawn(expire(Arc::downgrade(self), conversation.clone())));
        taken.insert(conversation.clone(), Entry { slot: slot.clone(), last_used: Instant::now(), _expiry: expiry });
        slot
    }
}

async fn expire<C>(pool: Weak<Pool<C>>, conversation: Conversation) {
    tokio::time::sleep(IDLE_TIMEOUT).await;
    if let Some(pool) = pool.upgrade() {
        pool.taken.lock().remove(&conversation);
    }
}

#[cfg(test)]
mod tests {
    use sayso_core::id::ConversationId;

    use super::*;

    fn key(number: usize) -> Conversation {
        Conversation { id: ConversationId::new(number.to_string()), generation: 0 }
    }

    #[tokio::test]
    async fn the_first_caller_takes_the_spare_and_nobody_else_gets_it() {
        let pool = Arc::<Pool<()>>::default();
        let spare = pool.for_listing(Some(&key(1)));
        assert!(Arc::ptr_eq(&spare, &pool.for_call(&key(1))));
        assert!(Arc::ptr_eq(&spare, &pool.for_listing(Some(&key(1)))));
        assert!(!Arc::ptr_eq(&spare, &pool.for_listing(Some(&key(2)))));
        assert!(!Arc::ptr_eq(&spare, &pool.for_call(&Conversation { generation: 1, ..key(1) })));
    }

    #[tokio::test]
    async fn only_so_many_conversations_keep_a_connection() {
        let pool = Arc::<Pool<()>>::default();
        let slots: Vec<_> =
            (0..MAX_CONNECTIONS + 3).map(|number| Arc::downgrade(&pool.for_call(&key(number)))).collect();
        assert_eq!(slots.iter().filter_map(Weak::upgrade).count(), MAX_CONNECTIONS);
        assert!(slots.last().unwrap().upgrade().is_some());
    }
}
