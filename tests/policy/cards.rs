//! The rest of a request's card: standing grants, reminders, deputies and limits.

use serde_json::json;

use super::{
    Outcome, adding, agent_calls, answer, heard, id_in, make_bob_a_deputy, notes, open_cards, order, outcome, rule,
    shows, world, world_with_notes,
};
use crate::standins::model::Reply;
use crate::world::{Cast, DAY, HOUR, World, everywhere};

everywhere!(a_rule_is_made_in_the_card_with_typed_wording, a_request_is_cancelled_from_status);

async fn a_rule_is_made_in_the_card_with_typed_wording(world: World) {
    let Cast { owner, alice, team, .. } = world.start().await;
    world.guardrails(&format!("group devs add {}", alice.account())).await;
    alice.asks("is the deploy out?").await;
    let card = owner.decides("is the deploy out?", "Make a rule…").await;
    team.hears("done").await;
    assert_eq!(card.labels(), ["This person", "This chat", "Group devs", "Everyone", "No rule"]);
    let card = owner.decides("Who is the rule for?", "Group devs").await;
    assert_eq!(card.labels(), ["Just this", "Requests like this", "Anything", "No rule"]);
    let card = owner.decides("What does it cover?", "Requests like this").await;
    owner.replies(&card, "questions about deploys").await;
    assert_eq!(owner.dm.reread(&card).labels(), ["7 days", "30 days", "No expiry", "No rule"]);
    let card = owner.decides("For how long?", "7 days").await;

    assert!(card.buttons.is_empty());
    let listing = world.guardrails("list").await;
    shows(&listing, &id_in(&card.text));
    shows(&listing, "group:devs: requests that the judge reads as “questions about deploys”, for 7 days");
    assert_eq!(world.agent.prompts().len(), 1);
}

async fn a_request_is_cancelled_from_status(world: World) {
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    alice.asks("order a pony").await;
    let card = owner.card("order a pony").await;
    shows(&answer(bob, "/status").await, "no open requests");
    alice.asks("/status").await;
    let status = team.card("order a pony").await;
    bob.taps(&status, "Cancel 1").await;
    assert_eq!(open_cards(owner).len(), 1);
    shows(&(alice.taps(&status, "Cancel 1").await + &heard(team).await), "Request 1 is cancelled");
    shows(&owner.dm.reread(&card).text, "Withdrawn");
}

#[tokio::test]
async fn an_unfinished_rule_is_never_made() {
    let world = world().await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("is the deploy out?").await;
    owner.decides("is the deploy out?", "Make a rule…").await;
    alice.hears("done").await;
    owner.decides("Who is the rule for?", "Everyone").await;
    let card = owner.decides("What does it cover?", "Anything").await;
    world.advance(DAY).await;
    owner.taps(&card, "No expiry").await;
    shows(&owner.dm.reread(&card).text, "No rule was made");
    shows(&world.guardrails("list").await, "There are no rules");
}

#[tokio::test]
async fn a_card_has_one_reminder_and_a_repeat_joins_it() {
    let world = world().await;
    let Cast { owner, alice, .. } = world.start().await;
    assert_eq!(outcome(alice, "order a pony").await, Outcome::Held);
    shows(&answer(alice, "Order  a pony").await, "asked that already");
    let card = owner.card("order a pony").await;
    order(owner, "pending").await;
    owner.decides("Waiting for a decision", "Show 1").await;
    owner.card(" asks:").await;
    world.advance(13 * HOUR).await;
    owner.hears("still waits").await;
    world.restart().await;
    world.advance(10 * HOUR).await;
    owner.hears_nothing().await;
    owner.taps(&card, "Approve").await;
    assert_eq!(heard(alice.dm).await, "done");
}

#[tokio::test]
async fn a_deputy_approves_once_and_never_for_themselves() {
    let world = world().await;
    make_bob_a_deputy(&world);
    let Cast { owner, admin, alice, bob, .. } = world.start().await;
    admin.says("order a pony").await;
    assert_eq!(bob.card("order a pony").await.labels(), ["Approve", "Deny", "Allow task for 1 h"]);
    shows(&bob.taps(&owner.card("order a pony").await, "Always allow").await, "Only an owner");
    bob.decides("order a pony", "Approve").await;
    admin.hears("done").await;

    // A copy that was sent before the link is no use after it.
    alice.says("order a goat").await;
    owner.card("order a goat").await;
    world.guardrails(&format!("link {} {}", bob.account(), alice.account())).await;
    shows(&bob.taps(&bob.card("order a goat").await, "Approve").await, "your own request");
    bob.says("order a llama").await;
    shows(&bob.taps(&owner.card("order a llama").await, "Approve").await, "your own request");
    assert_eq!((open_cards(bob).len(), open_cards(owner).len(), world.agent.prompts().len()), (1, 2, 1));
}

#[tokio::test]
async fn requests_and_tokens_are_capped_across_linked_accounts() {
    for (limit, window) in [("requests_per_hour", HOUR), ("tokens_per_day", DAY)] {
        let world = world().await;
        world.set(&format!("limits.{limit}"), 1);
        let Cast { owner, admin, alice, bob, .. } = world.start().await;
        rule(&world, "allow everyone anything").await;
        world.guardrails(&format!("link {} {}", alice.account(), bob.account())).await;
        assert_eq!(outcome(alice, "one").await, Outcome::Answered, "{limit}");
        if window == DAY {
            shows(&answer(bob, "one more").await, "tokens a day");
            owner.decides("daily limit", "Deny").await;
            bob.hears("wasn't lifted").await;
        }
        assert_eq!(outcome(bob, "two").await, Outcome::Refused, "{limit}");
        for person in [admin, owner, owner] {
            assert_eq!(outcome(person, "three").await, Outcome::Answered, "{limit}");
        }
        world.advance(window).await;
        assert_eq!(outcome(bob, "four").await, Outcome::Answered, "{limit}");
    }
}

#[tokio::test]
async fn a_new_rule_leaves_a_waiting_card_to_its_approver() {
    let world = world().await;
    let Cast { owner, alice, .. } = world.start().await;
    assert_eq!(outcome(alice, "order a pony").await, Outcome::Held);
    order(owner, "allow everyone anything").await;
    alice.hears_nothing().await;
    assert_eq!((open_cards(owner).len(), world.agent.prompts().len()), (1, 0));
}

#[tokio::test]
async fn an_approval_that_goes_unused_for_a_day_is_asked_for_again() {
    let world = world().await;
    let Cast { owner, alice, .. } = world.start().await;
    assert_eq!(outcome(alice, "order a pony").await, Outcome::Held);
    world.hold_agent();
    owner.decides("order a pony", "Approve").await;
    world.agent.asked("order a pony").await;
    world.crash();
    world.release_agent().await;
    world.advance(DAY).await;

    world.start().await;
    shows(&alice.dm.posts()[0].text, "needs a go-ahead");
    owner.card("order a pony").await;
    assert_eq!((open_cards(owner).len(), world.agent.prompts().len()), (1, 1));
}

#[tokio::test]
async fn only_a_tool_on_its_servers_free_list_needs_no_card() {
    let world = world_with_notes().await;
    world.set("agent.mcp.notes.free", "add");
    agent_calls(&world, [adding("milk"), Reply::call("environment", json!({}))]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("note the milk").await;
    owner.card("notes.environment").await;
    assert_eq!((notes(&world), open_cards(owner).len()), (vec!["milk".to_owned()], 1));
}

#[tokio::test]
async fn no_grant_is_offered_that_could_spare_no_card() {
    let world = world().await;
    world.guardrails("deny everyone questions about salaries").await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is for lunch?").await;
    assert_eq!(owner.card("no fit judge").await.labels(), ["Approve", "Deny"]);
}
