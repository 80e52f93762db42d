//! Cards and grants on either side of their time.

use super::HOLDING;
use crate::world::{Cast, DAY, HOUR, MINUTE, World, everywhere};

everywhere!(
    a_card_gets_one_reminder_and_is_good_until_its_time,
    a_card_expires_on_time_and_a_late_tap_grants_nothing,
    a_card_that_expired_during_downtime_lets_nothing_through,
    a_grant_is_good_until_its_time,
);

async fn a_card_gets_one_reminder_and_is_good_until_its_time(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    let card = owner.card("what is the plan?").await;
    world.advance(12 * HOUR).await;
    owner.dm.hears_only("still waits").await;
    world.advance(12 * HOUR - MINUTE).await;
    owner.hears_nothing().await;
    owner.taps(&card, "Approve").await;
    alice.hears("done").await;
}

async fn a_card_expires_on_time_and_a_late_tap_grants_nothing(world: World) {
    world.set("approvals.card_ttl", "1h");
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    alice.hears(HOLDING).await;
    let stale = owner.card("what is the plan?").await;
    world.advance(HOUR).await;
    alice.dm.hears_only("nobody decided").await;
    assert!(owner.dm.reread(&stale).is_closed_with("Expired"));

    alice.says("what is the plan?").await;
    alice.dm.hears_only(HOLDING).await;
    owner.hears("what is the plan?").await;
    assert!(owner.taps(&stale, "Always allow").await.contains("Expired"));
    assert_eq!(world.turns(), 0);
    assert!(!world.guardrails("list").await.contains("what is the plan?"));
}

async fn a_card_that_expired_during_downtime_lets_nothing_through(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    alice.hears(HOLDING).await;
    let card = owner.card("what is the plan?").await;
    world.crash();
    world.advance(DAY + MINUTE).await;
    owner.presses(&card, "Approve").await;
    world.start().await;
    alice.dm.hears_only("nobody decided").await;
    assert!(owner.dm.reread(&card).is_closed_with("Expired"));
    assert_eq!(world.turns(), 0);
}

async fn a_grant_is_good_until_its_time(world: World) {
    world.set("approvals.grant_ttl", "2h");
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("deploy status").await;
    owner.decides("deploy status", "Always allow").await;
    alice.hears_each(&["Answered.", "done"]).await;
    world.advance(2 * HOUR - MINUTE).await;
    alice.says("deploy status").await;
    alice.dm.hears_only("done").await;
    world.advance(MINUTE).await;
    alice.says("deploy status").await;
    alice.dm.hears_only(HOLDING).await;
    owner.card("deploy status").await;
}
