//! Explanations, the audit, backups and erasure.

use std::fs;

use sayso_core::time::{Clock, before};
use serde_json::Value;

use super::{assert_in_order, complaint, files_in, on_sqlite, on_telegram, output};
use crate::standins::model::Reply;
use crate::standins::{Say, Upload};
use crate::world::{Cast, DAY, Person, World, connect_to_sqlite};

/// Reads the files from another process: closing one here would drop the locks that the gateway holds on it.
fn is_on_disk(world: &World, text: &str) -> bool {
    let mut grep = std::process::Command::new("grep");
    let found = grep.args(["-rqF", text]).arg(world.folder()).status().unwrap().code();
    assert!(matches!(found, Some(0 | 1)));
    found == Some(0)
}

#[tokio::test]
async fn a_dropped_guest_is_explained() {
    let world = on_telegram().await;
    let Cast { stranger, .. } = world.start().await;
    stranger.asks("hello?").await;
    stranger.asks("anyone?").await;
    let why = output(&world, "guardrails why telegram:5").await;
    assert_in_order(
        &why,
        &["guest", "channel.respond", "`sayso guardrails admit telegram:5`", "Dropped 2 times", "telegram:-1005"],
    );
}

#[tokio::test]
async fn a_request_is_told_from_message_to_reply() {
    let world = on_telegram().await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("what is the plan?").await;
    assert!(output(&world, "guardrails why 1").await.contains("waiting on its card"));
    owner.decides("what is the plan?", "Approve").await;
    team.hears("done").await;
    let story = ["Alice", "what is the plan?", "no rule allows it", "approved by telegram:1", "reply was delivered"];
    assert_in_order(&output(&world, "guardrails why 1").await, &story);
}

#[tokio::test]
async fn the_audit_is_filtered_and_holds_no_message_text() {
    let world = on_telegram().await;
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    world.agent.script(|_| Reply::text("marker of the reply"));
    alice.asks("marker one").await;
    owner.decides("marker one", "Always allow").await;
    team.hears("marker of the reply").await;
    world.advance(2 * DAY).await;
    bob.asks("marker two").await;
    owner.decides("marker two", "Deny").await;
    team.hears("wasn't approved").await;

    let column = async |flags: &str, key: &str| {
        let rows: Vec<Value> = serde_json::from_str(&output(&world, &format!("audit --json {flags}")).await).unwrap();
        let mut cells: Vec<_> = rows.iter().map(|row| row[key].as_str().unwrap_or("-").to_owned()).collect();
        cells.dedup();
        cells
    };
    assert_eq!(
        column("--person telegram:1", "event").await,
        ["card_approved", "request_allowed", "rule_made", "card_denied"]
    );
    assert_eq!(column("--person telegram:4", "account").await, [bob.account()]);
    assert_eq!(column("--request 1", "account").await, [alice.account()]);
    assert_eq!(column("--event Card-Denied", "actor").await, [owner.account()]);
    assert_eq!(column("--event card_raised --limit 1", "account").await, [bob.account()]);
    let yesterday = before(world.clock.now(), DAY).date_naive();
    assert_eq!(column(&format!("--since {yesterday}"), "account").await, [bob.account()]);
    assert_eq!(column("--since 1h", "account").await, [alice.account(), bob.account()]);

    let (table, json) = (output(&world, "audit").await, output(&world, "audit --json").await);
    assert_in_order(&table, &["EVENT", "card_approved", "telegram:3", "telegram:1"]);
    assert!(!table.contains("marker") && !json.contains("marker"), "{json}");
    assert!(complaint(&world, "audit --event approved").await.contains("card_approved"));
    assert!(complaint(&world, "audit --since 01/02/2027").await.contains("2027-03-01"));
}

#[tokio::test]
async fn an_empty_store_never_passes_for_the_real_one() {
    let world = on_sqlite().await;
    for line in ["audit", "backup copy.db", "erase telegram:3", "cron remove 0123abcd", "guardrails revoke 0123abcd"] {
        assert_in_order(&complaint(&world, line).await, &["no store at", "--config"]);
    }
    for line in ["guardrails list --json", "cron list --json"] {
        assert_eq!(output(&world, line).await, "[]\n");
    }
    assert_eq!(files_in(&world), ["sayso.toml"]);
    assert!(world.sayso(&["guardrails", "pause"]).await.err.contains("makes a new store"));
}

#[tokio::test]
async fn a_live_backup_is_restored_as_the_manual_says() {
    let world = on_sqlite().await;
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    world.guardrails("allow telegram:4 anything").await;
    alice.asks("what is the plan?").await;
    output(&world, "backup monday.db").await;
    assert!(complaint(&world, "backup monday.db").await.contains("exists already"));
    world.guardrails("block telegram:4").await;
    world.stop().await;

    for name in files_in(&world).iter().filter(|name| name.starts_with("sayso.db")) {
        fs::remove_file(world.folder().join(name)).unwrap();
    }
    fs::copy(world.folder().join("monday.db"), world.folder().join("sayso.db")).unwrap();
    world.start().await;
    owner.decides("what is the plan?", "Approve").await;
    team.hears("done").await;
    bob.says("am I back?").await;
    bob.hears("done").await;
}

/// Leaves the mark in a request, a file's name, a tool call, a reply and their cards.
async fn converse(world: &World, person: Person<'_>, mark: &'static str) {
    let arguments = serde_json::json!({"url": format!("https://example.org/{mark}")});
    world.agent.script(move |prompt| match prompt.results.is_empty() {
        true => Reply::call("web_fetch", arguments.clone()),
        false => Reply::text(format!("all about {mark}")),
    });
    let file = Upload { name: mark, media_type: "text/plain", bytes: mark.into() };
    person.says(Say { files: vec![file], ..format!("look up {mark}").as_str().into() }).await;
    world.cast().owner.decides(mark, "Approve").await;
    world.cast().owner.decides(&format!("example.org/{mark}"), "Deny").await;
    person.hears("I didn't use web_fetch").await;
    person.hears(&format!("all about {mark}")).await;
}

#[tokio::test]
async fn text_leaves_the_disk_after_thirty_days_and_the_audit_stays() {
    let world = on_sqlite().await;
    let Cast { alice, bob, .. } = world.start().await;
    converse(&world, alice, "old-mark").await;
    world.advance(29 * DAY).await;
    converse(&world, bob, "new-mark").await;
    assert!(is_on_disk(&world, "old-mark"));
    world.advance(2 * DAY).await;
    assert!(!is_on_disk(&world, "old-mark") && is_on_disk(&world, "new-mark"));
    assert_in_order(&output(&world, "guardrails why 1").await, &["Alice", "card approved", "answered"]);
}

#[tokio::test]
async fn retention_is_a_setting() {
    let world = on_sqlite().await;
    world.set("store.retention", "1d");
    converse(&world, world.start().await.alice, "old-mark").await;
    assert!(is_on_disk(&world, "old-mark"));
    world.advance(2 * DAY).await;
    assert!(!is_on_disk(&world, "old-mark"));
}

#[tokio::test]
async fn one_persons_text_leaves_the_disk_on_request() {
    let world = on_sqlite().await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    converse(&world, alice, "her-mark").await;
    converse(&world, bob, "his-mark").await;
    let audit = output(&world, "audit --json").await;

    assert!(output(&world, "erase telegram:3").await.contains("Requests erased: 1"));
    assert!(!is_on_disk(&world, "her-mark") && is_on_disk(&world, "his-mark"));
    assert!(output(&world, "audit --json").await.starts_with(audit.trim_end_matches(['\n', ']'])));

    world.agent.script(|_| Reply::text("hello again"));
    alice.says("a fresh start").await;
    owner.decides("a fresh start", "Approve").await;
    alice.hears("hello again").await;
    assert!(!world.agent.asked("a fresh start").await.holds("her-mark"));
}

#[tokio::test]
async fn a_waiting_card_is_erased_too() {
    let world = on_sqlite().await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("her-mark").await;
    let card = owner.card("her-mark").await;
    world.stop().await;
    output(&world, "erase telegram:3").await;
    assert!(!is_on_disk(&world, "her-mark"));

    world.start().await;
    assert_eq!(owner.dm.reread(&card).labels(), [""; 0]);
    owner.taps(&card, "Approve").await;
    assert!(world.agent.prompts().is_empty());
}

#[tokio::test]
async fn a_strangers_first_message_is_erased_too() {
    let world = on_sqlite().await;
    world.set("admission.guests", "ask");
    let Cast { owner, stranger, .. } = world.start().await;
    stranger.says("their-mark").await;
    owner.card("their-mark").await;
    stranger.hears("passed your message on").await;
    world.stop().await;
    output(&world, &format!("erase {}", stranger.account())).await;
    assert!(!is_on_disk(&world, "their-mark"));
}

#[tokio::test]
async fn a_member_by_their_chat_is_explained_as_one_before_their_first_request() {
    let world = on_sqlite().await;
    world.set("roles.member.match", world.cast().team.match_rule());
    let Cast { bob, team, .. } = world.start().await;
    bob.asks("/whoami").await;
    team.hears("You are Bob").await;
    let story = output(&world, &format!("guardrails why {}", bob.account())).await;
    assert!(story.contains("role member"), "{story}");
}

#[tokio::test]
async fn a_store_from_a_newer_version_is_refused_untouched() {
    let world = on_sqlite().await;
    output(&world, "guardrails pause").await;
    let path = world.folder().join("sayso.db");
    let upgrade = "UPDATE _sqlx_migrations SET version = version + 100";
    let mut connection = connect_to_sqlite(&path).await;
    sqlx::raw_sql(upgrade).execute(&mut connection).await.unwrap();
    sqlx::Connection::close(connection).await.unwrap();

    let before = fs::read(&path).unwrap();
    for line in ["run", "audit", "guardrails resume", "erase telegram:3", "backup copy.db"] {
        assert!(complaint(&world, line).await.contains("from a newer Sayso"), "{line}");
    }
    assert_in_order(&world.sayso(&["doctor"]).await.out, &["ERROR", "newer Sayso", "Fix: Install the newer"]);
    assert!(fs::read(&path).unwrap() == before);
    assert_eq!(fs::metadata(world.folder().join("sayso.db-wal")).map_or(0, |log| log.len()), 0);
}
