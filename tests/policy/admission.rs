//! Why a request was let in, and what an approval of one of its calls does and does not grant.

use sayso_core::audit::{AuditEvent, AuditFilter};
use sayso_core::id::RequestId;

use super::{adding, agent_calls, notes, rule, shows, world, world_with_notes};
use crate::standins::model::Reply;
use crate::world::{Cast, DAY, HOUR, MINUTE, World};

/// Returns the rule named by each row that admits the request.
async fn admissions(world: &World, request: i64) -> Vec<Option<String>> {
    let filter = AuditFilter {
        request: Some(RequestId(request)),
        event: Some(AuditEvent::RequestAllowed),
        ..AuditFilter::default()
    };
    let rows = world.config().open_store().await.unwrap().read().await.audit(&filter, 9).await.unwrap();
    rows.into_iter().map(|row| row.entry.rule.map(|id| id.to_string())).collect()
}

#[tokio::test]
async fn each_admission_is_in_the_audit_once_and_again_if_its_reason_changes() {
    let world = world().await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    owner.decides("what is the plan?", "Approve").await;
    alice.hears("done").await;
    assert_eq!(admissions(&world, 1).await, [None]);

    let first = rule(&world, &format!("allow {} anything", alice.account())).await;
    world.hold_agent();
    alice.says("and the budget?").await;
    world.agent.asked("and the budget?").await;
    alice.says("and the date?").await;
    let second = rule(&world, "allow everyone anything").await;
    world.guardrails(&format!("revoke {first}")).await;
    world.release_agent().await;
    alice.hears_each(&["done", "done"]).await;
    assert_eq!(admissions(&world, 2).await, [Some(first.clone())]);
    assert_eq!(admissions(&world, 3).await, [Some(first), Some(second)]);
}

#[tokio::test]
async fn approving_a_parked_call_does_not_approve_its_request() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("do the shopping").await;
    world.advance(5 * MINUTE).await;
    rule(&world, "deny everyone talk of groceries").await;
    owner.decides("milk", "Approve").await;
    assert_eq!(notes(&world), [""; 0]);
    owner.decides("do the shopping", "Approve").await;
    alice.hears("done: noted").await;
    assert_eq!(notes(&world), ["milk"]);
}

#[tokio::test]
async fn a_call_whose_card_expired_is_not_said_to_have_been_denied() {
    let world = world_with_notes().await;
    world.set("approvals.card_ttl", "2m");
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("do the shopping").await;
    owner.card("milk").await;
    world.advance(2 * MINUTE).await;
    shows(&alice.hears("I didn't use").await.text, "nobody decided on it in time");
    shows(&alice.hears("done: ").await.text, "nobody decided on it in time");
}

#[tokio::test]
async fn the_reason_for_denying_a_call_reaches_the_agents_next_turn_once() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("do the shopping").await;
    let card = owner.decides("milk", "Deny").await;
    alice.hears_each(&["I didn't use notes.add", "done: Refused"]).await;
    owner.replies(&card, "the fridge is full").await;
    alice.hears("the fridge is full").await;

    world.agent.script(|_| Reply::text("done"));
    for (request, is_told) in [("why not?", true), ("I see, and the bread?", false)] {
        alice.says(request).await;
        alice.hears("done").await;
        assert_eq!(world.agent.asked(request).await.newest().contains("the fridge is full"), is_told, "{request}");
    }
}

#[tokio::test]
async fn a_request_that_waited_through_an_outage_is_said_to_be_late() {
    let world = world().await;
    let Cast { owner, .. } = world.start().await;
    world.hold_agent();
    owner.says("what is the plan?").await;
    world.agent.asked("what is the plan?").await;
    world.crash();
    world.clock.advance(2 * DAY + 17 * HOUR);
    world.release_agent().await;
    world.start().await;
    owner.hears("That has waited 3 days").await;
    owner.hears("done").await;
}
