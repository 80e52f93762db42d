//! Rows that can't be decoded, and errors that no retry would mend.

use std::time::Duration;

use sayso_core::audit::{AuditEvent, AuditFilter};
use sayso_core::origin::Platform;
use sayso_store::StateKey;

use super::{open, run_sql};
use crate::world::{Cast, DAY, World};

async fn damage(world: &World, sql: &str) {
    run_sql(&world.store_url(), sql).await.unwrap();
}

async fn rows_set_aside(world: &World) -> usize {
    let audit = open(world).await.read().await.audit(&AuditFilter::default(), 99).await.unwrap();
    audit.iter().filter(|row| row.entry.event == AuditEvent::SetAside).count()
}

#[tokio::test]
async fn an_unreadable_album_part_stalls_no_timer() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("first").await;
    owner.card("first").await;
    damage(&world, "INSERT INTO album_parts (album, message, engaged, due_at) VALUES ('a', '{}', 1, 0)").await;
    world.advance(DAY).await;
    team.hears("nobody decided").await;
    owner.hears("set aside").await;
    assert_eq!(rows_set_aside(&world).await, 1);
}

#[tokio::test]
async fn an_unreadable_turn_is_left_out_of_the_history() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, .. } = world.start().await;
    for text in ["the first", "the second"] {
        owner.says(text).await;
        owner.hears("done").await;
    }
    damage(&world, "UPDATE requests SET content = '{}' WHERE id = 1").await;
    owner.says("the third").await;
    owner.hears("done").await;
    let prompt = world.agent.asked("the third").await;
    assert!(prompt.holds("the second") && !prompt.holds("the first"));
}

#[tokio::test]
async fn a_turn_that_can_never_be_recorded_is_set_aside_and_its_conversation_goes_on() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, .. } = world.start().await;
    // Every reply is "done", so the second breaks this constraint each time that it is tried.
    damage(&world, "CREATE UNIQUE INDEX one_reply ON requests (reply)").await;
    owner.says("the first").await;
    owner.hears("done").await;
    owner.says("the second").await;
    owner.hears("couldn't answer").await;
    owner.hears("have set aside").await;
    assert_eq!(rows_set_aside(&world).await, 1);

    damage(&world, "DROP INDEX one_reply").await;
    owner.says("the third").await;
    owner.hears("done").await;
    assert_eq!(world.agent.prompts().len(), 3);
}

#[tokio::test]
async fn a_card_that_is_set_aside_ends_its_request() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("first").await;
    owner.card("first").await;
    damage(&world, "UPDATE cards SET body = 'garbled'").await;
    world.advance(DAY).await;
    team.hears("couldn't answer").await;
    owner.hears("have set aside").await;
    assert_eq!(world.agent.prompts().len(), 0);
}

#[tokio::test]
async fn a_prohibition_with_an_unreadable_author_still_binds_and_stops_nothing_else() {
    let world = World::on(Platform::Telegram).await;
    let Cast { alice, bob, .. } = world.start().await;
    world.guardrails("allow everyone anything").await;
    world.guardrails("deny everyone tool shell").await;
    world.guardrails(&format!("deny {} anything", bob.account())).await;
    damage(&world, "UPDATE rules SET author = '' WHERE effect = 'deny'").await;
    alice.says("hello").await;
    alice.hears("done").await;
    bob.says("hello").await;
    bob.hears("doesn't allow that").await;
}

#[tokio::test]
async fn work_that_is_stuck_on_the_store_shows_as_a_fault_until_it_goes_on() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, .. } = world.start().await;
    let fault = async || world.in_gateway(async |gateway| gateway.store_fault().await).await;
    assert_eq!(fault().await, None);

    damage(&world, "ALTER TABLE turn_grants RENAME TO elsewhere").await;
    owner.sends(owner.dm, "hello").await;
    while fault().await.is_none_or(|fault| !fault.cause.contains("turn_grants")) {}
    assert!(open(&world).await.read().await.get_state(StateKey::WriteProbe).await.unwrap().is_some());

    damage(&world, "ALTER TABLE elsewhere RENAME TO turn_grants").await;
    world.advance(Duration::from_secs(5)).await;
    owner.hears("done").await;
    assert_eq!(fault().await, None);
}
