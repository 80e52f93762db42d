//! A SQLite file that is empty, damaged, full, or replaced while the gateway runs.

use std::fs;
use std::path::Path;

use super::{assert_in_order, complaint, files_in, on_sqlite, on_telegram, output};
use crate::world::World;

async fn with_a_wiped_page() -> World {
    let world = on_sqlite().await;
    output(&world, "guardrails deny everyone run needle").await;
    let path = world.folder().join("sayso.db");
    let mut bytes = fs::read(&path).unwrap();
    bytes.chunks_mut(4096).filter(|page| page.windows(6).any(|part| part == b"needle")).for_each(|page| page.fill(0));
    fs::write(&path, bytes).unwrap();
    world
}

#[tokio::test]
async fn a_gateway_stops_when_its_store_is_no_longer_the_one_at_the_path() {
    let damages: [fn(&Path); 6] = [
        |folder| fs::remove_file(folder.join("sayso.db")).unwrap(),
        |folder| fs::rename(folder.join("monday.db"), folder.join("sayso.db")).unwrap(),
        |folder| fs::copy(folder.join("monday.db"), folder.join("sayso.db")).map(drop).unwrap(),
        |folder| fs::write(folder.join("sayso.db"), "").unwrap(),
        |folder| fs::remove_file(folder.join("sayso.db-wal")).unwrap(),
        |folder| fs::remove_file(folder.join("sayso.db-lock")).unwrap(),
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let world = on_sqlite().await;
        let gateway = world.start_program().await;
        output(&world, "backup monday.db").await;
        damage(world.folder());
        let ended = gateway.ended().await;
        assert!(ended.code == Some(1) && ended.err.contains("deleted or replaced"), "{index}: {ended:#?}");
    }
}

#[tokio::test]
async fn an_empty_file_is_not_taken_for_a_new_store() {
    let world = on_sqlite().await;
    fs::write(world.folder().join("sayso.db"), "").unwrap();
    for line in ["run", "guardrails list", "backup copy.db"] {
        assert!(complaint(&world, line).await.contains("sayso.db is empty"), "{line}");
    }
    assert_in_order(&world.sayso(&["doctor"]).await.out, &["ERROR", "is empty", "Fix: Restore a backup"]);
    assert_eq!(fs::metadata(world.folder().join("sayso.db")).unwrap().len(), 0);
}

#[tokio::test]
async fn a_line_feed_or_another_database_is_not_taken_for_a_new_store() {
    let world = on_sqlite().await;
    let path = world.folder().join("sayso.db");
    output(&world, "guardrails deny everyone anything").await;
    let mut foreign = fs::read(&path).unwrap();
    for at in 0..foreign.len() {
        if foreign[at..].starts_with(b"_sqlx_migrations") {
            foreign[at] = b'x';
        }
    }
    for (bytes, cause) in [(b"\n".to_vec(), "sayso.db is empty"), (foreign, "not a Sayso store")] {
        fs::write(&path, &bytes).unwrap();
        assert!(complaint(&world, "guardrails list").await.contains(cause), "{cause}");
        assert!(fs::read(&path).unwrap() == bytes, "{cause}");
    }
}

#[tokio::test]
async fn commands_that_start_together_make_one_store_and_leave_no_log() {
    let world = on_sqlite().await;
    futures_util::future::join_all((0..6).map(|_| output(&world, "role claim"))).await;
    output(&world, "audit").await;
    assert_eq!(files_in(&world).iter().filter(|name| name.starts_with("sayso.db")).collect::<Vec<_>>(), ["sayso.db"]);
}

#[tokio::test]
async fn doctor_finds_a_page_that_has_been_wiped() {
    let world = with_a_wiped_page().await;
    let doctor = world.sayso(&["doctor"]).await;
    assert_in_order(&doctor.out, &["ERROR", "integrity check", "Fix: Stop the gateway and restore a backup"]);
    assert_eq!(doctor.code, Some(1));
}

#[tokio::test]
async fn a_backup_that_fails_leaves_no_file() {
    let world = with_a_wiped_page().await;
    let before = files_in(&world);
    assert!(complaint(&world, "backup copy.db").await.contains("could not write the backup"));
    assert_eq!(files_in(&world), before);
}

#[tokio::test]
async fn a_store_that_is_down_at_start_up_asks_for_a_restart() {
    let world = on_telegram().await;
    let no_server = world.folder().display().to_string();
    world.set("store.url", format!("postgres:///sayso?host={no_server}"));
    assert_eq!(world.sayso(&["run"]).await.code, Some(75));
}
