//! One person on several platforms, and strangers who ask to be let in.

use sayso_core::origin::Platform;
use sayso_gateway::admin::Admin;
use serde_json::json;

use super::{Outcome, answer, heard, hides, make_bob_a_deputy, order, outcome, rule, shows, world};
use crate::standins::{Post, Who};
use crate::world::{Cast, HOUR, World, everywhere};

everywhere!(a_stranger_is_let_in_and_then_meets_the_rules);

/// Alice has a grant on Telegram, and has then written on Slack. Returns the card that asks if she is one person.
async fn merge_proposal(world: &World) -> Post {
    let Cast { owner, alice, .. } = world.start().await;
    rule(world, &format!("allow {} anything forever", alice.account())).await;
    alice.says("one").await;
    alice.hears("done").await;
    assert_eq!(outcome(world.cast_on(Platform::Slack).alice, "two").await, Outcome::Held);
    world.cast_on(Platform::Slack).owner.card("shares a name").await;
    owner.card("shares a name").await
}

async fn two_platforms() -> World {
    World::across(&[Platform::Telegram, Platform::Slack]).await
}

#[tokio::test]
async fn a_shared_name_merges_nobody_until_an_owner_says_so() {
    let world = two_platforms().await;
    make_bob_a_deputy(&world);
    let card = merge_proposal(&world).await;
    let (Cast { owner, alice, bob, .. }, on_slack) = (world.cast(), world.cast_on(Platform::Slack).alice);
    assert_eq!(card.labels(), ["Same person", "Different", "Not sure"]);
    shows(&bob.taps(&card, "Same person").await, "Only an owner");
    assert_eq!(outcome(on_slack, "three").await, Outcome::Held);

    owner.taps(&card, "Same person").await;
    assert_eq!(outcome(on_slack, "four").await, Outcome::Answered);
    order(owner, &format!("unlink {}", on_slack.account())).await;
    assert_eq!([outcome(alice, "five").await, outcome(on_slack, "six").await], [Outcome::Answered, Outcome::Held]);
}

#[tokio::test]
async fn any_other_answer_keeps_them_apart() {
    for label in ["Different", "Not sure"] {
        let world = two_platforms().await;
        let (card, owner) = (merge_proposal(&world).await, world.cast().owner);
        owner.taps(&card, label).await;
        assert_eq!(outcome(world.cast_on(Platform::Slack).alice, "three").await, Outcome::Held);
        assert_eq!(owner.dm.posts().iter().filter(|post| post.text.contains("shares a name")).count(), 1);
    }
}

#[tokio::test]
async fn prohibitions_and_blocks_follow_the_person_and_roles_stay_with_the_account() {
    let world = world().await;
    let Cast { owner, admin, alice, stranger, .. } = world.start().await;
    for (one, other) in [(owner, stranger), (admin, alice)] {
        world.guardrails(&format!("link {} {}", one.account(), other.account())).await;
    }
    assert_eq!(outcome(stranger, "one").await, Outcome::Ignored);
    shows(&order(alice, "pause").await, "guardrails.manage");
    rule(&world, &format!("deny {} anything", admin.account())).await;
    assert_eq!(outcome(alice, "two").await, Outcome::Refused);
    for person in [admin, stranger] {
        world.guardrails(&format!("block {}", person.account())).await;
    }
    assert_eq!([outcome(alice, "three").await, outcome(owner, "four").await], [Outcome::Ignored, Outcome::Answered]);
}

async fn a_stranger_is_let_in_and_then_meets_the_rules(world: World) {
    world.set("admission.guests", "ask");
    let Cast { owner, stranger, team, .. } = world.start().await;
    stranger.says_in(team, "chatter").await;
    owner.hears_nothing().await;
    stranger.says("may I come in?").await;
    stranger.says("hello again").await;
    stranger.hears("passed your message on").await;
    let card = owner.card("may I come in?").await;
    owner.hears_nothing().await;
    assert_eq!(card.labels(), ["Let in", "Ignore"]);

    owner.taps(&card, "Let in").await;
    assert!(world.agent.prompts().is_empty());
    owner.decides("may I come in?", "Approve").await;
    stranger.hears("done").await;
    assert!(!world.agent.prompts()[0].holds("hello again"));
}

#[tokio::test]
async fn an_ignored_or_blocked_stranger_raises_no_card() {
    let world = world().await;
    world.set("admission.guests", "ask");
    let Cast { owner, alice, stranger, .. } = world.start().await;
    stranger.says("may I come in?").await;
    stranger.hears("passed your message on").await;
    owner.decides("may I come in?", "Ignore").await;
    world.guardrails(&format!("block {}", alice.account())).await;
    assert_eq!(
        [outcome(stranger, "please?").await, outcome(alice, "and I?").await],
        [Outcome::Ignored, Outcome::Ignored]
    );
    owner.hears_nothing().await;
}

#[tokio::test]
async fn someone_who_comes_in_by_a_card_or_a_code_may_be_a_known_person_too() {
    for is_by_code in [false, true] {
        let world = two_platforms().await;
        world.set("admission.guests", "ask");
        let (Cast { owner, stranger, .. }, on_slack) = (world.start().await, world.cast_on(Platform::Slack).stranger);
        let owners = [owner, world.cast_on(Platform::Slack).owner];
        world.guardrails(&format!("admit {}", on_slack.account())).await;
        on_slack.says("/whoami").await;
        on_slack.hears("You are").await;
        if is_by_code {
            stranger
                .says(&Admin::operator(&world.services().await).new_claim("member").await.unwrap().to_string())
                .await;
            stranger.hears("the role member").await;
        } else {
            stranger.says("may I come in?").await;
            owners[1].card("who has no role").await;
            owner.decides("may I come in?", "Let in").await;
            stranger.hears("passed your message on").await;
            for owner in owners {
                owner.card(" asks:").await;
            }
        }
        for owner in owners {
            shows(&owner.card("shares a name").await.text, &on_slack.account());
        }
    }
}

#[tokio::test]
async fn three_merges_are_proposed_in_a_day_at_most() {
    let world = two_platforms().await;
    world.role("member", &[Who::Alice, Who::Bob, Who::Stranger]);
    let owner = world.start().await.owner;
    for cast in [world.cast(), world.cast_on(Platform::Slack)] {
        for person in [cast.owner, cast.admin, cast.alice, cast.bob, cast.stranger] {
            person.says("/whoami").await;
            person.hears("You are").await;
        }
    }
    for owner in [owner, world.cast_on(Platform::Slack).owner] {
        assert_eq!(heard(owner.dm).await.matches("shares a name").count(), 3);
    }
}

#[tokio::test]
async fn ten_strangers_raise_a_card_in_an_hour_at_most() {
    let world = world().await;
    world.set("admission.guests", "ask");
    world.set("engagement.aliases", "Jeeves");
    let Cast { owner, team, .. } = world.start().await;
    let write_as = |id: u32| {
        let from = json!({"id": id, "is_bot": false, "first_name": "Visitor"});
        world.telegram.push_message(Who::Stranger, team.room, json!({"from": from, "text": "Jeeves, hello"}));
    };
    (100..=110).for_each(write_as);
    assert_eq!(owner.dm.news().await.len(), 10);
    world.advance(HOUR).await;
    write_as(110);
    owner.hears("telegram:110").await;
    team.hears_each(&["passed your message on"; 11]).await;
}

#[tokio::test]
async fn a_bare_name_is_answered_with_a_button_that_runs_the_command_once_for_its_author() {
    let world = world().await;
    let Cast { owner, admin, alice, bob, team, .. } = world.start().await;
    for person in [alice, bob] {
        person.says("/whoami").await;
        person.hears("You are").await;
    }
    owner.asks("/guardrails deny Alice anything").await;
    let earlier = team.card("Who do you mean?").await;
    owner.asks("/guardrails allow Bob, anything for 7d").await;
    let question = team.card(&bob.account()).await;
    assert_eq!(question.labels(), ["1. Bob"]);

    for (person, card, label) in [(admin, &question, "1. Bob"), (owner, &earlier, "1. Alice")] {
        person.taps(card, label).await;
        team.hears("not open for you").await;
    }
    shows(&world.guardrails("list").await, "There are no rules");
    owner.taps(&question, "1. Bob").await;
    shows(&team.hears("for 7 days").await.text, &bob.account());
    assert_eq!(outcome(bob, "one").await, Outcome::Answered);
    owner.taps(&question, "1. Bob").await;
    team.hears("not open for you").await;
}

#[tokio::test]
async fn each_bare_name_of_a_line_is_asked_about_in_turn_and_a_question_lapses() {
    let world = world().await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    for person in [alice, bob] {
        person.says("/whoami").await;
        person.hears("You are").await;
    }
    owner.says("/guardrails link alice bob").await;
    owner.decides("Who do you mean?", "1. Alice").await;
    owner.decides("Who do you mean?", "1. Bob").await;
    owner.hears("as one person").await;

    owner.says("/guardrails block bob").await;
    world.advance(HOUR).await;
    owner.decides("Who do you mean?", "1. Bob").await;
    owner.hears("not open for you").await;
}

#[tokio::test]
async fn admitting_a_chat_says_what_becomes_of_direct_messages() {
    for (guests, expected) in [("drop", "is ignored, and gets no answer"), ("ask", "asks the owners to let them in")] {
        let world = world().await;
        world.set("admission.guests", guests);
        let Cast { owner, stranger, team, .. } = world.start().await;
        owner.asks("/guardrails admit here").await;
        shows(&heard(team).await, expected);
        assert_eq!(answer(stranger, "one").await.is_empty(), guests == "drop");
        if guests == "ask" {
            owner.card("who has no role").await;
        }
        assert!(world.agent.prompts().is_empty());
        owner.asks("/guardrails admit here as guest").await;
        hides(&heard(team).await, "direct message");
    }
}
