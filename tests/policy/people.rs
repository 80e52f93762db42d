//! One person on several platforms, and strangers at the door.

use super::*;

everywhere!(a_stranger_is_let_in_and_then_meets_the_rules);

/// Alice has a grant on Telegram, and has then written on Slack. Returns the card that asks if she is one person.
async fn a_proposal(world: &World) -> Post {
    let Cast { owner, alice, .. } = world.start().await;
    rule(world, &format!("allow {} anything forever", alice.account())).await;
    alice.says("one").await;
    assert_eq!(fate(world.cast_on(Platform::Slack).alice, "two").await, Fate::Held);
    owner.card("shares a name").await
}

async fn two_platforms() -> World {
    World::across(&[Platform::Telegram, Platform::Slack]).await
}

#[tokio::test]
async fn a_shared_name_merges_nobody_until_an_owner_says_so() {
    let world = two_platforms().await;
    make_bob_a_deputy(&world);
    let card = a_proposal(&world).await;
    let (Cast { owner, alice, bob, .. }, on_slack) = (world.cast(), world.cast_on(Platform::Slack).alice);
    assert_eq!(card.labels(), ["Same person", "Different", "Not sure"]);
    shows(&bob.taps(&card, "Same person").await, "Only an owner");
    assert_eq!(fate(on_slack, "three").await, Fate::Held);

    owner.taps(&card, "Same person").await;
    assert_eq!(fate(on_slack, "four").await, Fate::Answered);
    order(owner, &format!("unlink {}", on_slack.account())).await;
    assert_eq!([fate(alice, "five").await, fate(on_slack, "six").await], [Fate::Answered, Fate::Held]);
}

#[tokio::test]
async fn any_other_answer_keeps_them_apart() {
    for label in ["Different", "Not sure"] {
        let world = two_platforms().await;
        let (card, owner) = (a_proposal(&world).await, world.cast().owner);
        owner.taps(&card, label).await;
        assert_eq!(fate(world.cast_on(Platform::Slack).alice, "three").await, Fate::Held);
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
    assert_eq!(fate(stranger, "one").await, Fate::Ignored);
    shows(&order(alice, "pause").await, "guardrails.manage");
    rule(&world, &format!("deny {} anything", admin.account())).await;
    assert_eq!(fate(alice, "two").await, Fate::Refused);
    for person in [admin, stranger] {
        world.guardrails(&format!("block {}", person.account())).await;
    }
    assert_eq!([fate(alice, "three").await, fate(owner, "four").await], [Fate::Ignored, Fate::Answered]);
}

async fn a_stranger_is_let_in_and_then_meets_the_rules(world: World) {
    world.set("admission.guests", "ask");
    let Cast { owner, stranger, team, .. } = world.start().await;
    stranger.says_in(team, "chatter").await;
    owner.hears_nothing().await;
    stranger.says("may I come in?").await;
    stranger.says("hello again").await;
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
    owner.decides("may I come in?", "Ignore").await;
    world.guardrails(&format!("block {}", alice.account())).await;
    assert_eq!([fate(stranger, "please?").await, fate(alice, "and I?").await], [Fate::Ignored, Fate::Ignored]);
    owner.hears_nothing().await;
}

#[tokio::test]
async fn someone_who_comes_in_by_a_card_or_a_code_may_be_a_known_person_too() {
    for is_by_code in [false, true] {
        let world = two_platforms().await;
        world.set("admission.guests", "ask");
        let (Cast { owner, stranger, .. }, on_slack) = (world.start().await, world.cast_on(Platform::Slack).stranger);
        world.guardrails(&format!("admit {}", on_slack.account())).await;
        on_slack.says("/whoami").await;
        if is_by_code {
            stranger.says(&world.services().await.new_claim("member").await.unwrap().unwrap().to_string()).await;
        } else {
            stranger.says("may I come in?").await;
            owner.decides("may I come in?", "Let in").await;
        }
        shows(&owner.card("shares a name").await.text, &on_slack.account());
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
        }
    }
    assert_eq!(heard(owner.dm).await.matches("shares a name").count(), 3);
}

#[tokio::test]
async fn ten_strangers_raise_a_card_in_an_hour_at_most() {
    let world = world().await;
    world.set("admission.guests", "ask");
    world.set("engagement.aliases", "Jeeves");
    let Cast { owner, team, .. } = world.start().await;
    let knock = |id: u32| {
        let from = json!({"id": id, "is_bot": false, "first_name": "Visitor"});
        world.telegram.push_message(Who::Stranger, team.room, json!({"from": from, "text": "Jeeves, hello"}));
    };
    (100..=110).for_each(knock);
    assert_eq!(owner.dm.news().await.len(), 10);
    world.advance(HOUR).await;
    knock(110);
    owner.hears("telegram:110").await;
}
