//! One person making a nuisance of themselves.

use sayso_core::origin::Platform;

use super::HOLDING;
use crate::standins::SendFault;
use crate::world::{Cast, MINUTE, World};

#[tokio::test]
async fn a_card_that_is_withdrawn_before_it_goes_out_is_never_shown() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    owner
        .dm
        .standin
        .transcript()
        .change(|transcript| transcript.send_faults = vec![Some(SendFault::RateLimit { seconds: 60 }); 2]);
    alice.says("first").await;
    alice.says("second").await;
    alice.says("/stop").await;
    bob.says("third").await;
    world.advance(MINUTE).await;
    owner.card("third").await;
    alice.dm.hears_only("Stopped 2 requests").await;
    bob.hears(HOLDING).await;
    owner.hears_nothing().await;
}

#[tokio::test]
async fn few_commands_are_answered_in_a_shared_chat_but_stop_always_works() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("something").await;
    let card = owner.card("something").await;
    team.hears_only(HOLDING).await;
    for _ in 0..10 {
        alice.asks("/whoami").await;
    }
    alice.asks("/stop").await;
    // A shared chat gets six answers a minute, and /stop is answered besides.
    assert_eq!(team.news().await.len(), 6 + 1);
    assert!(owner.dm.reread(&card).buttons.is_empty());
}

#[tokio::test]
async fn a_command_that_a_crash_cuts_short_is_reported_and_not_run_again() {
    let world = World::on(Platform::Telegram).await;
    world.toml("[commands.custom.slow]\ncommand = ['sleep', '50']");
    world.hold_agent();
    let Cast { owner, .. } = world.start().await;
    owner.says("/slow").await;
    world.crash();
    world.release_agent().await;
    world.start().await;
    world.advance(3 * MINUTE).await;
    owner.hears("may or may not have finished").await;
}
