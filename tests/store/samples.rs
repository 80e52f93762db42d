//! Rows as each released version of the schema stored them. They are never edited: a release brings a new sample.

use std::path::Path;

use sayso_core::audit::AuditFilter;
use sayso_core::id::RequestId;
use sayso_core::origin::Platform;
use sayso_core::time::{Clock, Timestamp, before};
use sayso_core::zone::Zone;
use sayso_store::{Location, Page, Provenance, Store, UsageFilter};
use sqlx::migrate::Migrator;

use super::{open, run_sql};
use crate::world::{Cast, HOUR, World, connect_to_postgres, new_postgres_database};

/// By schema version. Their times are far in the future, so that nothing in them has expired.
const SAMPLES: [(i64, &str); 1] = [(1, include_str!("0001.sql"))];

/// The table of migrations as the first release made it, which sqlx's migrator must accept.
const RELEASED_MIGRATIONS_TABLE: &str = "CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY, description TEXT NOT NULL, installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL, checksum BLOB NOT NULL, execution_time BIGINT NOT NULL)";

/// Reads the migrations of one dialect from their folder.
async fn migrations(dialect: &str) -> Migrator {
    Migrator::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../migrations").join(dialect)).await.unwrap()
}

/// Puts a sample in the world's store, with the schema as it was at that version.
pub(super) async fn restore(url: &str, (version, rows): (i64, &str)) {
    if url.starts_with("sqlite") {
        run_sql(url, &format!("PRAGMA journal_mode = WAL; {RELEASED_MIGRATIONS_TABLE}")).await.unwrap();
        for step in migrations("sqlite").await.iter().filter(|step| step.version <= version) {
            let checksum: String = step.checksum.iter().map(|byte| format!("{byte:02x}")).collect();
            let entry = format!(
                "INSERT INTO _sqlx_migrations VALUES ({}, '', CURRENT_TIMESTAMP, TRUE, x'{checksum}', -1)",
                step.version
            );
            run_sql(url, &format!("{}; {entry}", step.sql.as_str())).await.unwrap();
        }
    } else {
        migrations("postgres").await.run_to(version, &mut connect_to_postgres(url).await).await.unwrap();
    }
    run_sql(url, rows).await.unwrap();
}

/// All that the sample holds is still there, decides as it did, and carries on.
async fn carries_on(world: &World) {
    for (trial, verdict) in [
        ("telegram:3 What is  the STATUS?", "would be allowed"),
        ("telegram:3 something else", "would raise a card"),
        ("slack:U0ALICE what is the status?", "would be allowed"),
        ("telegram:4 something else", "would be allowed"),
        ("telegram:7 what is the status?", "would be refused"),
        ("telegram:8 what is the status?", "would be dropped"),
    ] {
        let answer = world.guardrails(&format!("test {trial}")).await;
        assert!(answer.contains(verdict), "{trial}: {answer}");
    }
    let mut tx = open(world).await.read().await;
    assert_eq!(tx.rules(Page::ALL, Timestamp::UNIX_EPOCH).await.unwrap().len(), 9);
    assert_eq!(tx.jobs().await.unwrap().len(), 1);
    assert_eq!(tx.open_cards(Page::ALL).await.unwrap().len(), 6);
    assert_eq!(tx.audit(&AuditFilter::default(), 99).await.unwrap().len(), 2);
    drop(tx);

    let Cast { owner, alice, team, .. } = world.start().await;
    team.hears("a reply that was waiting, with 'quotes', a \\ and\na second line").await;
    owner.hears("It gave no answer.").await;
    team.hears("its tool server is no longer configured").await;
    // The cards that still wait have no copy, so each is sent again.
    owner.hears_each(&["card 1", "card 3", "card 4", "card 5", "card 6"]).await;
    owner.says("/guardrails pending").await;
    owner.taps(&owner.card("Waiting for a decision").await, "Show 1").await;
    owner.decides("Held because", "Approve").await;
    assert!(world.agent.asked("a held request").await.holds("an old reply"));
    team.hears("done").await;
    alice.asks("a new request").await;
    owner.card("request 5").await;
}

#[tokio::test]
async fn both_databases_have_every_version_and_the_binary_holds_them_all() {
    let versions = |migrator: &Migrator| migrator.iter().map(|migration| migration.version).collect::<Vec<_>>();

    let in_folder = versions(&migrations("sqlite").await);
    assert_eq!(versions(&migrations("postgres").await), in_folder);

    let world = World::on(Platform::Telegram).await;
    super::open(&world).await;
    let repeat =
        format!("INSERT INTO _sqlx_migrations SELECT * FROM _sqlx_migrations WHERE version = {}", in_folder.len());
    let error =
        run_sql(&world.store_url(), &repeat).await.expect_err("the last migration has run, so its row is there");
    assert!(error.to_string().to_lowercase().contains("unique"), "{error}");
}

#[tokio::test]
async fn a_store_of_any_version_opens_whole() {
    for sample in SAMPLES {
        let world = World::on(Platform::Telegram).await;
        world.role("member", &[]);
        restore(&world.store_url(), sample).await;
        carries_on(&world).await;
    }
}

#[tokio::test]
async fn the_tokens_that_the_first_release_counted_are_listed_and_still_bind() {
    let world = World::on(Platform::Telegram).await;
    restore(&world.store_url(), SAMPLES[0]).await;
    let now = world.clock.now();
    let sql = format!(
        "UPDATE requests SET tokens = 700, made_at = {} WHERE id IN (1, 2); UPDATE requests SET tokens = 50, made_at = 86400000 WHERE id = 3",
        before(now, HOUR).timestamp_millis()
    );
    run_sql(&world.store_url(), &sql).await.unwrap();

    let (mut tx, zone) = (open(&world).await.read().await, &Zone::default());
    let days = tx.usage_by_day(UsageFilter { person: None, since: None, now, zone }).await.unwrap();
    let days: Vec<_> =
        days.iter().map(|it| (it.day, it.usage.requests, it.usage.tokens.input, it.usage.known_cost())).collect();
    assert_eq!(days, [("1970-01-02".parse().unwrap(), 1, 50, None), (zone.date_at(before(now, HOUR)), 2, 1_400, None)]);
    assert_eq!(tx.limited_usage(&"telegram:3".parse().unwrap(), now).await.unwrap().tokens.counted(), 1_400);
    assert_eq!(tx.usage_of(RequestId(1)).await.unwrap().unpriced_tokens, 700);
}

#[tokio::test]
async fn a_backup_that_the_first_release_made_is_known_for_one() {
    let folder = tempfile::tempdir().unwrap();
    let (live, backup) = (folder.path().join("sayso.db"), folder.path().join("backup.db"));
    let url = format!("sqlite://{}", live.display());
    restore(&url, SAMPLES[0]).await;
    run_sql(&url, &format!("VACUUM INTO '{}'", backup.display())).await.unwrap();
    for (path, expected) in [(live, Provenance::Live), (backup, Provenance::Restored)] {
        let mut tx = Store::open(&Location::File(path)).await.unwrap().write().await.unwrap();
        assert_eq!(tx.take_provenance().await.unwrap(), expected);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_sqlite_store_is_copied_whole_and_only_into_an_empty_database() {
    let world = World::on(Platform::Telegram).await;
    world.role("member", &[]);
    restore(&format!("sqlite://{}", world.folder().join("old.db").display()), SAMPLES[0]).await;
    world.set("store.url", new_postgres_database(None).await.expect("SAYSO_TEST_POSTGRES, as .ci/postgres sets it"));

    let copied = world.sayso(&["copy-store", "old.db"]).await;
    assert!(copied.out.starts_with("Copied"), "{copied:?}");
    let again = world.sayso(&["copy-store", "old.db"]).await;
    assert!(again.code == Some(1) && again.err.contains("not empty"), "{again:?}");
    carries_on(&world).await;
}
