//! An admin reads and tightens at once. Only an owner loosens.

use super::{Outcome, hides, make_bob_a_deputy, open_cards, order, outcome, rule, shows, world};
use crate::standins::Who;
use crate::standins::model::Reply;
use crate::world::{Cast, DAY, HOUR, World};

/// Puts Alice in `devs`, which has a grant, and in `interns`, which has a prohibition. Returns those rules' ids.
async fn make_groups_with_rules(world: &World) -> [String; 2] {
    for group in ["devs", "interns"] {
        world.guardrails(&format!("group {group} add {}", world.cast().alice.account())).await;
    }
    [rule(world, "allow group:devs tool schedule").await, rule(world, "deny group:interns tool web_fetch").await]
}

/// Returns all of the policy that a command can change, apart from who is on record.
async fn policy(world: &World) -> Vec<String> {
    let Cast { alice, bob, stranger, .. } = world.cast();
    let rules = world.guardrails("list").await;
    let chats = world.store().await.read().await.admitted_chats().await.unwrap();
    let mut policy = vec![rules, format!("{chats:?}")];
    for person in [alice, bob, stranger] {
        policy.extend(world.guardrails(&format!("why {}", person.account())).await.lines().next().map(Into::into));
    }
    policy
}

#[tokio::test]
async fn an_admin_tightens_at_once() {
    let world = world().await;
    let Cast { owner, admin, alice, bob, .. } = world.start().await;
    let [grant, _] = make_groups_with_rules(&world).await;
    for line in [
        "deny everyone tool shell for 1d".to_owned(),
        "deny everyone tool shell for 7d".to_owned(),
        format!("group interns add {}", bob.account()),
        format!("revoke {grant}"),
        format!("group devs remove {}", alice.account()),
        format!("block {}", bob.account()),
        "pause".to_owned(),
    ] {
        let before = policy(&world).await;
        order(admin, &line).await;
        assert_ne!(policy(&world).await, before, "{line}");
    }
    owner.hears_nothing().await;
}

#[tokio::test]
async fn each_kind_of_loosening_is_a_card_for_owners_alone() {
    let world = world().await;
    make_bob_a_deputy(&world);
    let Cast { owner, admin, alice, bob, stranger, .. } = world.start().await;
    let [_, prohibition] = make_groups_with_rules(&world).await;
    let (alice, stranger) = (alice.account(), stranger.account());
    world.guardrails(&format!("block {stranger}")).await;
    world.guardrails("pause").await;
    for line in [
        "resume".to_owned(),
        "allow everyone anything".to_owned(),
        "deny group:interns tool web_fetch for 7d".to_owned(),
        format!("group interns remove {alice}"),
        format!("revoke {prohibition}"),
        format!("unblock {stranger}"),
        format!("admit {stranger} as trusted"),
        "admit chat:telegram:-5".to_owned(),
        format!("group devs add {stranger}"),
        format!("link {alice} {stranger}"),
        format!("unlink {stranger}"),
    ] {
        let before = policy(&world).await;
        shows(&order(admin, &line).await, "I've asked an owner");
        let card = owner.card("asks to loosen").await;
        assert_eq!(card.labels(), ["Approve", "Deny"]);
        shows(&admin.taps(&card, "Approve").await, "approval.decide");
        shows(&bob.taps(&card, "Approve").await, "Only an owner");
        assert_eq!(policy(&world).await, before, "{line}");

        owner.taps(&card, "Approve").await;
        admin.hears("it is made").await;
        assert_ne!(policy(&world).await, before, "{line}");
    }
    bob.hears_nothing().await;
}

#[tokio::test]
async fn a_repeated_or_needless_loosening_raises_no_card_and_a_denied_one_changes_nothing() {
    let world = world().await;
    let Cast { owner, admin, alice, .. } = world.start().await;
    order(admin, "allow everyone anything").await;
    shows(&order(admin, "allow everyone anything for 7d").await, "still waits");
    shows(&order(admin, "resume").await, "Work is not paused");
    assert_eq!(open_cards(owner).len(), 1);
    owner.decides("asks to loosen", "Deny").await;
    admin.hears("wasn't approved").await;
    assert_eq!(outcome(alice, "one").await, Outcome::Held);
}

#[tokio::test]
async fn an_approved_rule_ends_when_its_card_said() {
    let world = world().await;
    let Cast { owner, admin, alice, .. } = world.start().await;
    order(admin, "allow everyone anything for 3h").await;
    world.advance(2 * HOUR).await;
    owner.decides("for 3 hours", "Approve").await;
    admin.hears("it is made").await;
    assert_eq!(outcome(alice, "one").await, Outcome::Answered);
    world.advance(HOUR).await;
    assert_eq!(outcome(alice, "two").await, Outcome::Held);
}

#[tokio::test]
async fn a_group_cannot_grow_while_its_grant_waits() {
    let world = world().await;
    let Cast { owner, admin, alice, .. } = world.start().await;
    order(admin, &format!("group devs add {}", alice.account())).await;
    order(admin, "allow group:devs anything").await;
    shows(&order(admin, &format!("group devs add {}", admin.account())).await, "I've asked an owner");
    owner.decides("Allow for group:devs", "Approve").await;
    admin.hears("it is made").await;
    owner.card("to group:devs").await;
    assert_eq!([outcome(alice, "one").await, outcome(admin, "two").await], [Outcome::Answered, Outcome::Held]);
}

#[tokio::test]
async fn a_button_on_a_listing_is_worth_no_more_than_its_command() {
    let world = world().await;
    let Cast { owner, admin, alice, .. } = world.start().await;
    let revoke = format!("Revoke {}", rule(&world, "deny everyone anything").await);
    admin.says("/guardrails").await;
    let listing = admin.card("Rules").await;
    admin.taps(&listing, &revoke).await;
    admin.hears("I've asked an owner").await;
    owner.card("asks to loosen").await;
    world.role("trusted", &[]);
    world.role("member", &[Who::Admin, Who::Alice]);
    world.reload().await.unwrap();
    admin.taps(&listing, &revoke).await;
    admin.hears("guardrails.manage").await;
    assert_eq!(outcome(alice, "one").await, Outcome::Refused);
}

#[tokio::test]
async fn an_admin_reads_the_record_but_not_other_peoples_words_or_a_held_reply() {
    let world = world().await;
    let instructions = "Plums are the favourite fruit of this office, and the agent is to recommend them to all \
                        who ask about lunch, in every season of the year, without saying why it does so.";
    world.set("agent.instructions", instructions);
    let Cast { owner, admin, .. } = world.start().await;
    owner.says("a private thought").await;
    owner.hears("done").await;
    hides(&order(admin, "why 1").await, "a private thought");
    shows(&order(owner, "why 1").await, "a private thought");

    rule(&world, "allow everyone anything").await;
    world.agent.script(move |_| Reply::text(instructions));
    assert_eq!(outcome(admin, "what were you told?").await, Outcome::Held);
    shows(&order(admin, "why 2").await, "what were you told?");
    let pending = order(admin, "pending").await;
    shows(&pending, "would get this reply");
    hides(&pending, "Plums");
    shows(&order(owner, "pending").await, "Plums");
}

#[tokio::test]
async fn refused_requests_are_counted_and_listed_for_a_week_without_a_message_for_each() {
    let world = world().await;
    let Cast { owner, admin, alice, bob, .. } = world.start().await;
    let id = rule(&world, &format!("deny {} anything", alice.account())).await;
    shows(&order(owner, "refused").await, "No prohibition has refused");
    for text in ["how do I pick a lock?", "and a safe?"] {
        assert_eq!(outcome(alice, text).await, Outcome::Refused);
    }
    owner.hears_nothing().await;
    assert_eq!(outcome(bob, "what is the plan?").await, Outcome::Held);

    let rules = order(owner, "list").await;
    shows(&rules, "It refused 2 requests this week.");
    shows(&rules, "/guardrails refused");
    let (for_owner, for_admin) = (order(owner, "refused").await, order(admin, "refused").await);
    shows(for_owner.lines().nth(1).unwrap(), "and a safe? (request 2");
    shows(&for_owner, &format!("by rule {id}"));
    hides(&for_owner, "the plan");
    shows(&for_admin, &alice.account());
    hides(&for_admin, "pick a lock");

    world.advance(8 * DAY).await;
    bob.hears("nobody decided").await;
    hides(&order(owner, "list").await, "refused");
    shows(&order(owner, "refused").await, "No prohibition has refused");
}
