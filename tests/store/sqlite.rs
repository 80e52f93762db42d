//! What only a SQLite store does.

use std::pin::pin;

use futures_util::FutureExt;
use sayso_store::{Location, StateKey, Store, WriteTx};
use tempfile::TempDir;

async fn open(folder: &TempDir) -> Store {
    Store::open(&Location::File(folder.path().join("sayso.db"))).await.unwrap()
}

/// Returns an open transaction, which holds the write lock.
async fn uncommitted_write(store: &Store, value: &str) -> WriteTx {
    let mut tx = store.write().await.unwrap();
    assert!(tx.set_state(StateKey::TaintedRemotes, value).await.unwrap());
    tx
}

async fn write(store: &Store, value: &str) {
    uncommitted_write(store, value).await.commit().await.unwrap();
}

async fn read(store: &Store) -> Option<String> {
    store.read().await.get_state(StateKey::TaintedRemotes).await.unwrap()
}

#[tokio::test]
async fn a_write_waits_for_another_process_without_holding_up_the_thread() {
    let folder = TempDir::new().unwrap();
    let (store, elsewhere) = (open(&folder).await, open(&folder).await);
    let holder = uncommitted_write(&elsewhere, "first").await;

    let mut waiting = pin!(write(&store, "second"));
    assert_eq!(waiting.as_mut().now_or_never(), None);
    assert_eq!(read(&store).await, None);
    holder.commit().await.unwrap();
    waiting.await;
    assert_eq!(read(&elsewhere).await.as_deref(), Some("second"));
}

#[tokio::test]
async fn a_write_that_is_dropped_while_it_waits_leaves_no_lock() {
    let folder = TempDir::new().unwrap();
    let (store, elsewhere) = (open(&folder).await, open(&folder).await);
    let holder = uncommitted_write(&elsewhere, "first").await;
    assert_eq!(write(&store, "dropped").now_or_never(), None);
    holder.commit().await.unwrap();

    write(&store, "second").await;
    write(&elsewhere, "third").await;
    assert_eq!(read(&store).await.as_deref(), Some("third"));
}

#[tokio::test]
async fn a_log_that_is_recycled_stops_growing() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder).await;
    let log_bytes = || folder.path().join("sayso.db-wal").metadata().unwrap().len();
    write(&store, &"long".repeat(600_000)).await;
    let grown = log_bytes();
    store.recycle_log().await.unwrap();
    write(&store, "short").await;
    assert_eq!(log_bytes(), grown);
    assert_eq!(read(&store).await.as_deref(), Some("short"));
}
