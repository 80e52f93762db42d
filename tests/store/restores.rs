//! Backups, and what a gateway does when it starts on one.

use std::fs;

use sayso_core::origin::Platform;
use sayso_core::time::{Clock, after};
use sayso_store::{Location, Provenance, StateKey, Store};
use serde_json::json;

use super::{open, run_sql, shared_store};
use crate::standins::model::Reply;
use crate::world::{Cast, DAY, HOUR, World};

async fn on_sqlite() -> World {
    let world = World::on(Platform::Telegram).await;
    world.set("store.url", "sqlite://sayso.db");
    world
}

async fn back_up(world: &World) {
    open(world).await.back_up(&world.folder().join("monday.db")).await.unwrap();
}

/// Stops the gateway, and restores the backup as the manual says.
async fn restore(world: &World) {
    world.stop().await;
    for name in ["sayso.db", "sayso.db-wal", "sayso.db-shm"] {
        let _ = fs::remove_file(world.folder().join(name));
    }
    fs::copy(world.folder().join("monday.db"), world.folder().join("sayso.db")).unwrap();
}

async fn provenance(store: &Store) -> Provenance {
    let mut tx = store.write().await.unwrap();
    let provenance = tx.take_provenance().await.unwrap();
    tx.commit().await.unwrap();
    provenance
}

#[tokio::test]
async fn a_turn_that_was_running_in_the_backup_ends_and_a_waiting_card_still_works() {
    let world = on_sqlite().await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("waiting").await;
    let card = owner.card("waiting").await;
    world.hold_agent();
    owner.says("pay the invoice").await;
    world.agent.asked("pay the invoice").await;
    back_up(&world).await;
    world.release_agent().await;
    owner.hears("done").await;

    restore(&world).await;
    world.start().await;
    owner.hears("may have done it already").await;
    owner.hears("1 request").await;
    assert_eq!(world.agent.prompts().len(), 1);
    owner.taps(&card, "Approve").await;
    team.hears("done").await;
}

#[tokio::test]
async fn a_job_that_ran_after_the_backup_is_not_made_up_and_runs_at_its_next_time() {
    let world = on_sqlite().await;
    let Cast { owner, .. } = world.start().await;
    let plan = r#"{"stamp":{"maker":{"kind":"channel","platform":"telegram","workspace":null,"chat":"OWNER","thread":null,"audience":"direct","author":"OWNER","author_workspace":null,"badges":[]},"role":"owner"},"maker_name":"Owner","schedule":{"cron":"30 9 * * *","zone":"UTC"},"prompt":"the news","borrowed":false}"#;
    let plan = plan.replace("OWNER", owner.account().trim_start_matches("telegram:"));
    back_up(&world).await;
    let add = format!("INSERT INTO jobs VALUES ('0000000a', '{}', '{plan}', 1, NULL)", owner.account());
    run_sql(&format!("sqlite://{}", world.folder().join("monday.db").display()), &add).await.unwrap();

    restore(&world).await;
    world.start().await;
    owner.hears("1 job").await;
    assert_eq!(world.agent.prompts().len(), 0);
    world.advance(DAY).await;
    world.agent.asked("the news").await;
    owner.hears("done").await;
}

#[tokio::test]
async fn a_reminder_that_came_after_the_backup_is_not_posted_again_and_a_later_one_still_comes() {
    let world = on_sqlite().await;
    let Cast { owner, .. } = world.start().await;
    let remind =
        |delay, text| Reply::call("remind", json!({"at": after(world.clock.now(), delay).to_rfc3339(), "text": text}));
    world.agent.replies([remind(HOUR, "water the ferns"), remind(DAY, "feed the cat"), Reply::text("done")]);
    owner.says("remind me").await;
    owner.hears("done").await;
    back_up(&world).await;
    world.advance(2 * HOUR).await;
    owner.hears("water the ferns").await;

    restore(&world).await;
    world.start().await;
    owner.hears_each(&["may already have posted a reminder", "dropped 1 overdue reminder"]).await;
    owner.hears_nothing().await;
    world.advance(DAY).await;
    owner.hears("feed the cat").await;
}

#[tokio::test]
async fn a_restore_forgets_how_far_the_platforms_were_read() {
    let world = on_sqlite().await;
    let cursor = StateKey::Adapter { platform: Platform::Slack, key: "cursors" };
    world.start().await;
    let mut tx = open(&world).await.write().await.unwrap();
    tx.set_state(cursor, "yesterday").await.unwrap();
    tx.commit().await.unwrap();
    back_up(&world).await;

    restore(&world).await;
    world.start().await;
    assert_eq!(open(&world).await.read().await.get_state(cursor).await.unwrap(), None);
}

#[tokio::test]
async fn only_the_first_start_on_a_backup_counts_as_a_restore() {
    let world = on_sqlite().await;
    back_up(&world).await;
    assert_eq!(provenance(&open(&world).await).await, Provenance::Live);
    let backup = Store::open(&Location::File(world.folder().join("monday.db"))).await.unwrap();
    assert_eq!([provenance(&backup).await, provenance(&backup).await], [Provenance::Restored, Provenance::Live]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tables_that_were_made_anew_from_a_dump_count_as_a_restore() {
    let (url, open) = shared_store().await;
    assert_eq!([provenance(&open().await).await, provenance(&open().await).await], [Provenance::Live; 2]);
    run_sql(&url, "ALTER TABLE requests RENAME TO dumped; CREATE TABLE requests AS TABLE dumped").await.unwrap();
    let store = open().await;
    assert_eq!([provenance(&store).await, provenance(&store).await], [Provenance::Restored, Provenance::Live]);
}
