//! Group commit, with callers that fail or are cancelled at any point.

use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::join_all;
use sayso_core::id::RequestId;
use sayso_core::origin::Platform;
use sayso_core::time::Timestamp;
use sayso_store::{StateKey, Store};

use super::{open, run_sql};
use crate::world::World;

async fn has(store: &Store, judge: &str) -> bool {
    store.read().await.get_state(StateKey::Exam { judge }).await.unwrap().is_some()
}

/// Writes two values in one transaction.
async fn write_pair(store: &Store, name: &str) {
    let mut tx = store.write().await.unwrap();
    tx.set_state(StateKey::Exam { judge: &format!("{name} first") }, "").await.unwrap();
    tx.set_state(StateKey::Exam { judge: &format!("{name} second") }, "").await.unwrap();
    tx.commit().await.unwrap();
}

#[tokio::test]
async fn a_cancelled_writer_is_all_or_nothing_and_costs_the_others_nothing() {
    let world = World::on(Platform::Telegram).await;
    let store = open(&world).await;
    // Each even writer is dropped after a different number of wake-ups, and each odd one runs to its end.
    let write = async |n: usize| {
        let name = n.to_string();
        let (mut writing, mut wakes_left) = (pin!(write_pair(&store, &name)), n / 2 % 8);
        let give_up = std::future::poll_fn(|context| match wakes_left.checked_sub(1) {
            None if n.is_multiple_of(2) => ().into(),
            left => {
                wakes_left = left.unwrap_or_default();
                writing.poll_unpin(context)
            }
        });
        give_up.await;
    };
    join_all((0..64).map(write)).await;
    store.check_writable().await.unwrap();

    for n in 0..64 {
        let (first, second) = (has(&store, &format!("{n} first")).await, has(&store, &format!("{n} second")).await);
        assert_eq!(first, second, "writer {n} was half committed");
        assert!(first || n % 2 == 0, "writer {n} was lost");
    }
}

#[tokio::test]
async fn a_transaction_whose_statement_failed_commits_nothing() {
    let world = World::on(Platform::Telegram).await;
    let store = open(&world).await;
    run_sql(&world.store_url(), "DROP TABLE turn_grants").await.unwrap();
    let failing = async {
        let mut tx = store.write().await.unwrap();
        tx.set_state(StateKey::Exam { judge: "failed" }, "").await.unwrap();
        assert!(
            tx.grant_turn(RequestId(1), Timestamp::UNIX_EPOCH).await.unwrap_err().to_string().contains("turn_grants")
        );
        assert!(tx.commit().await.unwrap_err().to_string().contains("rolled back"));
    };
    tokio::join!(write_pair(&store, "before"), failing, write_pair(&store, "after"));
    assert!(has(&store, "before second").await && has(&store, "after second").await);
    assert!(!has(&store, "failed").await);
}

#[tokio::test]
async fn any_number_of_readers_may_be_open_at_once() {
    let world = World::on(Platform::Telegram).await;
    let store = open(&world).await;
    write_pair(&store, "a").await;
    let mut readers = join_all((0..20).map(|_| store.read())).await;
    let key = StateKey::Exam { judge: "a first" };
    let values = join_all(readers.iter_mut().map(|reader| reader.get_state(key))).await;
    assert!(values.into_iter().all(|value| value.unwrap().is_some()));
}
