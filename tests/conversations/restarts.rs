//! Crashes, downtime, and events that come twice.

use sayso_core::origin::Platform;
use serde_json::json;

use super::HOLDING;
use crate::standins::{Room, Who};
use crate::world::{Cast, World, everywhere};

everywhere!(
    a_card_outlives_a_crash,
    an_approved_turn_that_a_crash_cut_short_is_answered_once,
    what_was_said_during_downtime_is_answered_in_order,
    a_message_that_comes_again_is_answered_once,
    a_revocation_outlives_a_restart,
);

async fn a_card_outlives_a_crash(world: World) {
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("what is the plan?").await;
    world.crash();
    world.start().await;
    team.hears_only(HOLDING).await;
    owner.taps(&owner.dm.hears_only("what is the plan?").await, "Approve").await;
    team.hears_only("done").await;
}

async fn an_approved_turn_that_a_crash_cut_short_is_answered_once(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    alice.hears(HOLDING).await;
    world.hold_agent();
    let card = owner.decides("what is the plan?", "Approve").await;
    world.agent.asked("what is the plan?").await;
    world.crash();
    world.release_agent().await;

    world.start().await;
    world.restart().await;
    alice.dm.hears_only("done").await;
    assert!(owner.dm.reread(&card).is_closed_with("Approved"));
    owner.hears_nothing().await;
}

async fn what_was_said_during_downtime_is_answered_in_order(world: World) {
    world.agent_repeats();
    let Cast { owner, .. } = world.start().await;
    owner.says("the first thing").await;
    world.stop().await;
    owner.says("the second thing").await;
    owner.says("the third thing").await;
    world.start().await;
    let answers = owner.dm.news().await;
    assert_eq!(answers.len(), 3, "{answers:#?}");
    assert!(answers[1].text.contains("second") && answers[2].text.contains("third"), "{answers:#?}");
}

async fn a_message_that_comes_again_is_answered_once(world: World) {
    let (owner, room) = (world.cast().owner, Room::Dm(Who::Owner));
    if world.platform() == Platform::Discord {
        world.start().await;
        world.stop().await;
    }
    let id = owner.says("what is the plan?").await;
    let updates = world.telegram.state().read(|state| state.unconfirmed.clone());
    world.start().await;
    owner.dm.hears_only("done").await;

    world.restart().await;
    match world.platform() {
        Platform::Telegram => world.telegram.state().change(|state| state.unconfirmed = updates),
        Platform::Discord => {
            drop(world.discord.say_with(Who::Owner, room, "what is the plan?".into(), json!({"id": id})))
        }
        _ => {
            let again = json!({"text": "what is the plan?", "client_msg_id": format!("client-{id}")});
            world.slack.say_with(Who::Owner, room, again);
        }
    }
    owner.hears_nothing().await;
    assert_eq!(world.turns(), 1);
}

async fn a_revocation_outlives_a_restart(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    alice.hears(HOLDING).await;
    let card = owner.card("what is the plan?").await;
    owner.says(&format!("/guardrails block {}", alice.account())).await;
    owner.hears("Done: block").await;
    world.restart().await;
    assert!(owner.taps(&card, "Always allow").await.contains("closed"));
    alice.says("what is the plan?").await;
    alice.hears_nothing().await;
    assert_eq!(world.turns(), 0);
}
