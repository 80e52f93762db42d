//! What becomes of a waiting card when the approvers or the configuration change, and of the reason for a denial.

use serde_json::Value;

use super::{adding, agent_calls, answer, hides, make_bob_a_deputy, order, shows, world, world_with_notes};
use crate::standins::Who;
use crate::world::{Cast, HOUR, MINUTE};

#[tokio::test]
async fn a_new_owner_gets_the_waiting_cards_and_their_reminders() {
    let world = world().await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("what is the plan?").await;
    owner.card("what is the plan?").await;
    world.role("owner", &[Who::Bob]);
    world.restart().await;
    bob.card("what is the plan?").await;
    world.restart().await;
    bob.hears_nothing().await;

    world.advance(12 * HOUR).await;
    bob.hears("still waits").await;
    owner.hears_nothing().await;
    bob.decides("what is the plan?", "Approve").await;
    alice.hears("done").await;
}

#[tokio::test]
async fn someone_who_is_made_an_approver_in_chat_gets_the_waiting_cards() {
    let world = world().await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("what is the plan?").await;
    owner.card("what is the plan?").await;
    order(owner, &format!("admit {} as owner", bob.account())).await;
    bob.decides("what is the plan?", "Approve").await;
    alice.hears("done").await;
}

#[tokio::test]
async fn a_card_is_withdrawn_when_its_tool_server_or_its_requester_is_removed() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("do the shopping").await;
    let alices = owner.card("Alice").await;
    bob.says("do the shopping").await;
    let bobs = owner.card("Bob").await;

    world.role("member", &[Who::Alice]);
    world.reload().await.unwrap();
    shows(&owner.dm.reread(&bobs).text, "Withdrawn: its requester was shut out.");
    hides(&owner.dm.reread(&alices).text, "Withdrawn");

    world.set("agent.mcp.notes.command", Value::Null);
    world.restart().await;
    shows(&owner.dm.reread(&alices).text, "Withdrawn: its tool server is no longer configured.");
    alice.hears("its tool server is no longer configured").await;
}

#[tokio::test]
async fn only_the_decider_gives_the_reason_for_a_denial_and_only_for_a_while() {
    let world = world().await;
    make_bob_a_deputy(&world);
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("what is the plan?").await;
    let (owners, bobs) = (owner.card("what is the plan?").await, bob.card("what is the plan?").await);
    bob.taps(&bobs, "Deny").await;
    alice.hears_each(&["Not approved.", "wasn't approved"]).await;
    owner.replies(&owners, "I would have allowed it").await;
    owner.hears("done").await;
    alice.hears_nothing().await;

    world.advance(15 * MINUTE).await;
    hides(&bob.dm.reread(&bobs).text, "Reply to this message");
    bob.replies(&bobs, "that was some time ago").await;
    owner.card("that was some time ago").await;
    hides(&answer(alice, "/status").await, "some time ago");
}
