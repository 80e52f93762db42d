//! What one person may use.

use super::HOLDING;
use crate::world::{Cast, DAY, HOUR, World, everywhere};

everywhere!(pending_cards_are_capped, requests_and_tokens_are_capped, an_overlong_message_is_refused_whole);

async fn pending_cards_are_capped(world: World) {
    world.set("limits.pending_cards", 2);
    let Cast { owner, alice, bob, .. } = world.start().await;
    for text in ["the first", "the second"] {
        alice.says(text).await;
        alice.dm.hears_only(HOLDING).await;
    }
    alice.says("the third").await;
    alice.says("the fourth").await;
    alice.dm.hears_only("2 requests waiting").await;
    assert_eq!(owner.dm.news().await.len(), 2);

    bob.says("the first of his").await;
    owner.dm.hears_only("the first of his").await;
    owner.decides("the second", "Deny").await;
    alice.hears("wasn't approved").await;
    alice.says("the fifth").await;
    owner.dm.hears_only("the fifth").await;
}

async fn requests_and_tokens_are_capped(world: World) {
    world.set("limits.requests_per_hour", 2);
    // The stand-in counts 12 tokens a turn.
    world.set("limits.tokens_per_day", 30);
    let Cast { owner, alice, .. } = world.start().await;
    world.allow_anything(alice).await;
    for (wait, answers) in
        [(HOUR, &["done", "done", "an hour"][..]), (DAY, &["done", "tokens a day"]), (DAY, &["done"])]
    {
        for answer in answers {
            alice.says("what is the plan?").await;
            alice.dm.hears_only(answer).await;
        }
        if answers.contains(&"tokens a day") {
            owner.decides("daily limit", "Deny").await;
            alice.dm.hears_only("wasn't lifted").await;
        }
        world.advance(wait).await;
    }
    for _ in 0..4 {
        owner.says("what is the plan?").await;
        owner.dm.hears_only("done").await;
    }
}

async fn an_overlong_message_is_refused_whole(world: World) {
    world.set("limits.message_characters", 10);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says(&"語".repeat(11)).await;
    alice.dm.hears_only("10 characters at most").await;
    alice.says(&"語".repeat(10)).await;
    owner.dm.hears_only("語").await;
}
