//! The store by itself: on PostgreSQL if `SAYSO_TEST_POSTGRES` is set, and otherwise on SQLite.

use futures_util::future::join_all;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditFilter};
use sayso_core::id::ConversationId;
use sayso_core::origin::Platform;
use sayso_core::rule::Scope;
use sayso_core::secret::Secret;
use sayso_core::time::Timestamp;
use sayso_store::{Assignment, Location, Release, Signal, StateKey, Store};
use sqlx::AssertSqlSafe;

use crate::world::{Cast, DAY, World, connect_to_postgres, connect_to_sqlite, new_postgres_database};

mod commits;
mod corruption;
mod decisions;
mod restores;
mod samples;
mod scaling;
mod sqlite;
mod upgrade;

async fn open(world: &World) -> Store {
    world.config().open_store().await.unwrap()
}

async fn shared_store() -> (String, impl AsyncFn() -> Store) {
    let url = new_postgres_database(None).await.expect("SAYSO_TEST_POSTGRES, as .ci/postgres sets it");
    let location = Location::Postgres { url: Secret::new(&url), password: None };
    (url, async move || Store::open(&location).await.unwrap())
}

/// Runs SQL on a connection of its own, as another program would.
pub(crate) async fn run_sql(url: &str, sql: &str) -> anyhow::Result<()> {
    match url.strip_prefix("sqlite://") {
        Some(path) => _ = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connect_to_sqlite(path).await).await?,
        None => _ = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connect_to_postgres(url).await).await?,
    }
    Ok(())
}

#[tokio::test]
async fn the_audit_shows_what_was_written_before_the_clock_was_set_back() {
    let world = World::on(Platform::Telegram).await;
    let store = open(&world).await;
    let at = |second| Timestamp::from_timestamp_secs(second).unwrap();
    let mut tx = store.write().await.unwrap();
    for second in [300, 100, 200, 400] {
        tx.record(&AuditEntry::bare(AuditEvent::RuleMade), at(second)).await.unwrap();
    }
    tx.commit().await.unwrap();
    for (since, expected) in [(None, &[300, 100, 200, 400][..]), (Some(at(200)), &[300, 200, 400])] {
        let rows = store.read().await.audit(&AuditFilter { since, ..AuditFilter::default() }, 10).await.unwrap();
        assert_eq!(rows.iter().map(|row| row.at.timestamp()).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn of_writers_that_share_a_commit_only_those_that_gave_up_are_undone() {
    let world = World::on(Platform::Telegram).await;
    let store = open(&world).await;
    let names: Vec<_> = (0..30).map(|n| n.to_string()).collect();
    let write = async |(n, judge): (usize, &String)| {
        let mut tx = store.write().await.unwrap();
        assert!(tx.set_state(StateKey::Exam { judge }, "written").await.unwrap());
        if n % 3 > 0 {
            tx.commit().await.unwrap();
            assert!(
                store.read().await.get_state(StateKey::Exam { judge }).await.unwrap().is_some(),
                "a commit returned early"
            );
        }
    };
    join_all(names.iter().enumerate().map(write)).await;

    let mut elsewhere = open(&world).await.read().await;
    for (n, judge) in names.iter().enumerate() {
        assert_eq!(elsewhere.get_state(StateKey::Exam { judge }).await.unwrap().is_some(), n % 3 > 0, "writer {n}");
    }
}

#[tokio::test]
async fn a_reader_sees_nothing_that_is_not_committed() {
    let world = World::on(Platform::Telegram).await;
    let store = open(&world).await;
    let mut tx = store.write().await.unwrap();
    tx.set_state(StateKey::Paused, "").await.unwrap();
    assert_eq!(store.read().await.get_state(StateKey::Paused).await.unwrap(), None);
}

#[tokio::test]
async fn a_scope_that_is_named_twice_gives_its_rules_once() {
    let world = World::on(Platform::Telegram).await;
    world.guardrails("allow everyone anything").await;
    let rules =
        open(&world).await.read().await.rules_in(&[Scope::Everyone, Scope::Everyone], Timestamp::UNIX_EPOCH).await;
    assert_eq!(rules.unwrap().len(), 1);
}

#[tokio::test]
async fn the_audit_cannot_be_changed() {
    let world = World::on(Platform::Telegram).await;
    world.guardrails("pause").await;
    for sql in ["UPDATE audit SET detail = 'other'", "DELETE FROM audit"] {
        assert!(run_sql(&world.store_url(), sql).await.unwrap_err().to_string().contains("append-only"));
    }
}

#[tokio::test]
async fn an_unreadable_grant_grants_nothing_and_an_unreadable_prohibition_forbids_everything() {
    let world = World::on(Platform::Telegram).await;
    let trial = format!("test {} hello", world.cast().alice.account());
    world.guardrails("allow everyone anything").await;
    world.guardrails("deny everyone tool shell").await;
    assert!(world.guardrails(&trial).await.contains("would be allowed"));
    run_sql(&world.store_url(), "UPDATE rules SET subject = 'garbled' WHERE effect = 'allow'").await.unwrap();
    assert!(world.guardrails(&trial).await.contains("would raise a card"));
    run_sql(&world.store_url(), "UPDATE rules SET subject = 'garbled'").await.unwrap();
    assert!(world.guardrails(&trial).await.contains("would be refused"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_evicted_gateway_can_write_nothing_and_its_assignments_pass_on() {
    let (url, open) = shared_store().await;
    let (first, second) = (open().await, open().await);
    let expiring = first.acquire_lease(&[Platform::Telegram]).await.unwrap();
    assert_eq!(expiring.claim(9).await.unwrap(), [Assignment::Platform(Platform::Telegram)]);
    run_sql(&url, "UPDATE gateways SET expires_at = 0").await.unwrap();
    let successor = second.acquire_lease(&[Platform::Telegram]).await.unwrap();
    assert_eq!(successor.claim(9).await.unwrap(), []);

    let mut tx = second.write().await.unwrap();
    assert_eq!(tx.evict_expired().await.unwrap(), 1);
    tx.commit().await.unwrap();
    assert_eq!(successor.claim(9).await.unwrap(), [Assignment::Platform(Platform::Telegram)]);
    assert!(expiring.renew(&[]).await.unwrap().is_none());
    let refusal = first.write().await.unwrap().set_state(StateKey::Paused, "").await.unwrap_err();
    assert!(refusal.to_string().contains("lost its lease"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_conversation_on_offer_goes_to_one_gateway() {
    let (_, open) = shared_store().await;
    let stores = [open().await, open().await, open().await];
    let leases = join_all(stores.iter().map(async |store| store.acquire_lease(&[]).await.unwrap())).await;
    let mut signals = stores[2].signals().await.unwrap();
    let ids: Vec<_> = (0..30).map(|n| ConversationId::new(format!("telegram:{n:02}"))).collect();
    let mut tx = stores[0].write().await.unwrap();
    for id in &ids {
        tx.signal(&Signal::Conversation(id.clone())).await.unwrap();
    }
    tx.commit().await.unwrap();
    assert_eq!(signals.next().await.unwrap(), Signal::Conversation(ids[0].clone()));

    let shares = join_all(leases.iter().map(async |lease| lease.claim(10).await.unwrap())).await;
    for id in &ids {
        assert_eq!(
            shares.concat().iter().filter(|assignment| **assignment == Assignment::Conversation(id.clone())).count(),
            1
        );
    }
    let Assignment::Conversation(held) = &shares[1][0] else { panic!("no platform is on") };
    let mut tx = stores[1].write().await.unwrap();
    assert_eq!(tx.release(&leases[1], held).await.unwrap(), Release::Released);
}

#[tokio::test]
async fn a_row_that_cannot_be_read_is_set_aside_and_holds_up_nothing() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    alice.asks("first").await;
    bob.asks("second").await;
    let (garbled, sound) = (owner.card("first").await, owner.card("second").await);
    run_sql(&world.store_url(), "UPDATE cards SET kind = 'garbled' WHERE request = 1").await.unwrap();

    alice.asks("third").await;
    owner.taps(&garbled, "Approve").await;
    owner.decides("third", "Approve").await;
    team.hears("done").await;
    world.advance(DAY).await;
    team.hears("nobody decided").await;
    world.settle().await;
    assert!(owner.dm.reread(&sound).buttons.is_empty());
    assert_eq!(world.agent.prompts().len(), 1);
    team.hears("my record of that request is damaged").await;
    owner.hears("have set aside").await;
}
