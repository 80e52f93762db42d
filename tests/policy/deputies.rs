//! Deputies who are made from chat.

use sayso_gateway::admin::{Actor, Admin, PageRequest};
use serde_json::json;

use super::{answer, heard, hides, id_in, open_cards, order, rule, shows, world};
use crate::standins::Who;
use crate::world::{Cast, DAY, HOUR, Person, World, everywhere};

everywhere!(a_deputy_gets_the_waiting_cards_until_their_time_is_over);

const CLOSED: &str = "You no longer decide this card";

/// Makes someone a deputy from the command line, and returns the rule's id once they have been told.
async fn deputise(world: &World, person: Person<'_>, ending: &str) -> String {
    let id = rule(world, &format!("deputy {} {ending}", person.account())).await;
    person.hears("made you a deputy").await;
    id
}

async fn a_deputy_gets_the_waiting_cards_until_their_time_is_over(world: World) {
    world.set("approvals.card_ttl", "30d");
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("order a pony").await;
    let owners_copy = owner.card("order a pony").await;
    shows(&order(owner, &format!("deputy {} for 3d", bob.account())).await, "as a deputy, for 3 days");
    shows(&bob.hears("made you a deputy").await.text, "for 3 days");
    bob.decides("order a pony", "Approve").await;
    alice.hears("done").await;
    shows(&owner.dm.reread(&owners_copy).text, "Approved by Bob");

    alice.says("order a goat").await;
    let copy = bob.card("order a goat").await;
    world.advance(3 * DAY).await;
    bob.hears("Your time as a deputy is over").await;
    shows(&bob.dm.reread(&copy).text, CLOSED);
    shows(&bob.taps(&copy, "Approve").await, "Only an owner or a deputy");
    assert_eq!((open_cards(bob).len(), world.agent.prompts().len()), (0, 1));

    owner.decides("order a goat", "Approve").await;
    alice.hears("done").await;
    hides(&bob.dm.reread(&copy).text, "Approved");
    shows(&order(owner, &format!("why {}", bob.account())).await, "rule lapsed");
}

#[tokio::test]
async fn a_deputy_is_listed_explained_and_revoked_like_any_rule() {
    let world = world().await;
    let Cast { owner, admin, alice, bob, .. } = world.start().await;
    let id = deputise(&world, bob, "").await;
    alice.says("order a pony").await;
    owner.card("order a pony").await;
    bob.decides("order a pony", "Deny").await;
    alice.hears("wasn't approved").await;
    shows(&world.guardrails("why 1").await, &format!("by {}, a deputy by rule {id}", bob.account()));
    shows(&world.guardrails(&format!("why {}", bob.account())).await, "as a deputy, for ");
    shows(&world.guardrails("list").await, "last used");

    alice.says("order a goat").await;
    owner.card("order a goat").await;
    let copy = bob.card("order a goat").await;
    shows(&order(admin, &format!("revoke {id}")).await, "Done");
    bob.hears("was revoked").await;
    shows(&bob.dm.reread(&copy).text, CLOSED);
    bob.taps(&copy, "Approve").await;
    assert_eq!((open_cards(owner).len(), world.agent.prompts().len()), (1, 0));

    deputise(&world, bob, "for 1h").await;
    bob.decides("order a goat", "Approve").await;
    alice.hears("done").await;
}

#[tokio::test]
async fn a_deputy_lists_cards_and_allows_a_task_but_makes_no_policy() {
    let world = world().await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    shows(&order(bob, "pending").await, "guardrails.manage");
    deputise(&world, bob, "for 3d").await;
    bob.says("order a llama").await;
    shows(&bob.taps(&owner.card("order a llama").await, "Approve").await, "your own request");
    alice.says("order a pony").await;
    shows(&bob.taps(&owner.card("order a pony").await, "Always allow").await, "Only an owner");

    let pending = order(bob, "Pending.").await;
    shows(&pending, "order a pony");
    hides(&pending, "llama");
    for line in ["list", "people", "allow everyone anything", "deputy alice", "why 1"] {
        shows(&order(bob, line).await, "guardrails.manage");
    }

    let copy = bob.dm.posts().into_iter().find(|post| post.card_id().is_some()).unwrap();
    bob.taps(&bob.dm.read(copy), "Allow task for 1 h").await;
    alice.hears("done").await;
    assert_eq!(answer(alice, "and a saddle").await, "done");
    world.advance(HOUR).await;
    alice.says("and a bridle").await;
    owner.card("and a bridle").await;
    bob.card("and a bridle").await;
}

#[tokio::test]
async fn an_admins_deputy_waits_for_an_owner_whom_no_deputy_stands_in_for() {
    let world = world().await;
    let Cast { owner, admin, alice, bob, .. } = world.start().await;
    deputise(&world, bob, "").await;
    alice.says("order a pony").await;
    owner.card("order a pony").await;
    bob.card("order a pony").await;
    order(admin, &format!("deputy {} for 3d", admin.account())).await;
    let card = owner.card("as a deputy").await;
    shows(&bob.taps(&card, "Approve").await, "Only an owner");
    assert!(open_cards(admin).is_empty());

    owner.taps(&card, "Approve").await;
    let news = heard(admin.dm).await;
    shows(&news, "made you a deputy");
    shows(&news, "order a pony");
}

#[tokio::test]
async fn a_deputy_of_one_project_gets_only_its_cards() {
    let world = world().await;
    world.set("projects.shop.match", json!([world.cast().team.match_rule()]));
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("a private matter").await;
    alice.asks("restock the shelves").await;
    let (private, _) = (owner.card("a private matter").await, owner.card("restock").await);
    let in_shop = deputise(&world, bob, "in project:shop").await;
    let shop_copy = bob.card("restock").await;
    bob.hears_nothing().await;
    shows(&bob.taps(&private, "Approve").await, "a project that you are not in");

    let services = world.services().await;
    let as_bob = Admin::new(&services, Actor::Account(bob.account().parse().unwrap()));
    assert!(as_bob.may_decide_cards().await.unwrap() && as_bob.deputies().await.is_err());
    assert_eq!(as_bob.cards(PageRequest::ALL).await.unwrap().items.len(), 1);
    assert_eq!(Admin::operator(&services).deputies().await.unwrap()[0].rule.id.as_str(), in_shop);

    let everywhere = order(owner, &format!("deputy {}", bob.account())).await;
    shows(&everywhere, "every project");
    let private_copy = bob.card("a private matter").await;
    order(owner, &format!("revoke {}", id_in(&everywhere))).await;
    bob.hears_each(&["made you a deputy", "was revoked"]).await;
    shows(&bob.dm.reread(&private_copy).text, CLOSED);
    hides(&bob.dm.reread(&shop_copy).text, CLOSED);
}

#[tokio::test]
async fn a_deputy_needs_no_role_in_their_direct_chat_and_a_block_stops_them() {
    let world = world().await;
    world.role("member", &[Who::Alice]);
    let Cast { owner, alice, bob, .. } = world.start().await;
    deputise(&world, bob, "").await;
    alice.says("order a pony").await;
    owner.card("order a pony").await;
    let copy = bob.card("order a pony").await;
    assert_eq!(answer(bob, "hello").await, "");
    shows(&order(bob, "pending").await, "order a pony");

    order(owner, &format!("block {}", bob.account())).await;
    shows(&bob.dm.reread(&copy).text, CLOSED);
    bob.taps(&copy, "Approve").await;
    assert!(world.agent.prompts().is_empty());
    shows(&order(owner, &format!("deputy {}", bob.account())).await, "They are blocked");
    shows(&order(owner, &format!("deputy {}", owner.account())).await, "They are an owner");

    order(owner, &format!("unblock {}", bob.account())).await;
    bob.taps(&bob.dm.read(open_cards(bob).remove(0)), "Approve").await;
    alice.hears("done").await;
}

#[tokio::test]
async fn a_bare_name_is_a_button() {
    let world = world().await;
    let Cast { owner, bob, .. } = world.start().await;
    answer(bob, "/whoami").await;
    order(owner, "deputy bob for 3d").await;
    owner.decides("Who do you mean?", "1. Bob").await;
    owner.hears("as a deputy, for 3 days").await;
    bob.hears("made you a deputy").await;
}
