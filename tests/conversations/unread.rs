//! The check that a test reads every post that it causes.

use sayso_core::origin::Platform;

use crate::world::{Cast, World};

#[tokio::test]
#[should_panic(expected = "telegram Dm(Owner): \"done\"")]
async fn a_test_that_leaves_a_post_unread_fails() {
    let world = World::on(Platform::Telegram).await;
    world.start().await.owner.says("what is the plan?").await;
}

#[tokio::test]
async fn a_card_that_is_read_stands_for_one_holding_line() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("the first thing").await;
    alice.says("the second thing").await;
    for (unread, card) in [(4, "the first thing"), (2, "the second thing")] {
        assert_eq!(world.unread_posts().len(), unread);
        owner.card(card).await;
    }
}
