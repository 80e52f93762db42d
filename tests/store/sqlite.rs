//! What only a SQLite store does.

use std::pin::pin;

use futures_util::FutureExt;
use sayso_store::{Location, StateKey, Store, WriteTx};
use tempfile::TempDir;

async fn open(folder: &TempDir) -> Store {
    Store::open(&Location::File(folder.path().join("sayso.db"))).await.unwrap()
}

/// Returns an open transaction, which holds the write lock.
async fn uncommitted_note(store: &Store, value: &str) -> WriteTx {
    let mut tx = store.write().await.unwrap();
    assert!(tx.set_state(StateKey::TaintedRemotes, value).await.unwrap());
    tx
}

async fn get_state(store: &Store, value: &str) {
    uncommitted_note(store, value).await.commit().await.unwrap();
}

async fn noted(store: &Store) -> Option<String> {
    store.read().await.get_state(StateKey::TaintedRemotes).await.unwrap()
}

#[tokio::test]
async fn a_write_waits_for_another_process_without_holding_up_the_thread() {
    let folder = TempDir::new().unwrap();
    let (store, elsewhere) = (open(&folder).await, open(&folder).await);
    let holder = uncommitted_note(&elsewhere, "first").await;

    let mut waiting = pin!(get_state(&store, "second"));
    assert_eq!(waiting.as_mut().now_or_never(), None);
    assert_eq!(noted(&store).await, None);
    holder.commit().await.unwrap();
    waiting.await;
    assert_eq!(noted(&elsewhere).await.as_deref(), Some("second"));
}

#[tokio::test]
async fn a_write_that_is_dropped_while_it_waits_leaves_no_lock() {
    let folder = TempDir::new().unwrap();
    let (store, elsewhere) = (open(&folder).await, open(&folder).await);
    let holder = uncommitted_note(&elsewhere, "first").await;
    assert_eq!(get_state(&store, "dropped").now_or_never(), None);
    holder.commit().await.unwrap();

    get_state(&store, "second").await;
    get_state(&elsewhere, "third").await;
    assert_eq!(noted(&store).await.as_deref(), Some("third"));
}

#[tokio::test]
async fn a_log_that_is_recycled_stops_growing() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder).await;
    let log_bytes = || folder.path().join("sayso.db-wal").metadata().unwrap().len();
    get_state(&store, &"long".repeat(600_000)).await;
    let grown = log_bytes();
    store.recycle_log().await.unwrap();
    get_state(&store, "short").await;
    assert_eq!(log_bytes(), grown);
    assert_eq!(noted(&store).await.as_deref(), Some("short"));
}
