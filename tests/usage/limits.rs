//! The daily limits, and the card that lifts them.

use super::*;

const CARD: &str = "has reached the daily limit";
const LIFT: &str = "Lift for today";

everywhere!(a_turn_waits_at_the_limit_and_goes_on_once_it_is_lifted);

/// Makes a world in which the second call to the model reaches the limit.
async fn limited() -> World {
    let world = world().await;
    world.set("limits.spend_per_day", 3);
    world
}

async fn a_turn_waits_at_the_limit_and_goes_on_once_it_is_lifted(world: World) {
    let world = priced(world).await;
    world.set("limits.spend_per_day", 2.5);
    agent_adds_notes(&world, 4).await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("note it all").await;
    alice.hears("may spend $2.50 a day").await;
    let card = owner.card(CARD).await;
    shows(&card.text, &["Alice", "used $3.00", "no limit until midnight"]);
    assert_eq!((card.labels(), world.agent.prompts().len()), (vec![LIFT, "Deny"], 2));

    owner.taps(&card, LIFT).await;
    alice.hears("done").await;
    assert_eq!((notes(&world).len(), spent_by(&world, alice).await), (4, "1 for $7.50".into()));
    shows(&world.guardrails("why 1").await, &["may spend $2.50 a day", "limit lifted"]);
}

#[tokio::test]
async fn a_turn_that_was_parked_at_the_limit_is_told_what_it_did_and_does_not_do_it_again() {
    for is_restarted in [false, true] {
        let world = limited().await;
        agent_adds_notes(&world, 2).await;
        let Cast { owner, alice, .. } = world.start().await;
        alice.says("note it all").await;
        if is_restarted {
            world.restart().await;
        } else {
            world.advance(6 * MINUTE).await;
        }
        shows(&answer(alice, "/status").await, &["waiting for a go-ahead to carry on"]);
        owner.decides(CARD, LIFT).await;
        assert!(world.agent.asked("which has been lifted").await.holds("note-1"));
        // The stand-in ignores the reminder, and the gate holds the repeat.
        owner.card("note-0").await;
        assert_eq!(notes(&world), ["note-0", "note-1"]);
    }
}

#[tokio::test]
async fn turns_that_run_at_once_share_what_is_left_and_one_card() {
    let world = world().await;
    world.set("limits.tokens_per_day", 12);
    let Cast { owner, alice, team, other_channel, .. } = world.start().await;
    world.hold_agent();
    alice.says("the first").await;
    world.agent.asked("the first").await;
    for chat in [team, other_channel] {
        alice.asks_in(chat, "another").await;
    }
    world.release_agent().await;
    alice.hears("done").await;
    assert_eq!((world.agent.prompts().len(), owner.dm.news().await.len()), (1, 1));

    owner.decides(CARD, LIFT).await;
    for chat in [team, other_channel] {
        chat.hears_each(&["done", "Answered"]).await;
    }
}

#[tokio::test]
async fn a_new_request_past_the_limit_waits_and_is_still_triaged_once_that_is_lifted() {
    let world = World::on(Platform::Telegram).await;
    world.set("limits.tokens_per_day", 12);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("the first").await;
    owner.decides("the first", "Approve").await;
    alice.hears("done").await;
    shows(&answer(alice, "the second").await, &["has to wait", "12 tokens a day"]);
    shows(&answer(alice, "the third").await, &["can't take that", "12 tokens a day"]);

    owner.decides(CARD, LIFT).await;
    assert_eq!(world.agent.prompts().len(), 1);
    owner.decides("the second", "Approve").await;
    alice.hears("done").await;
}

#[tokio::test]
async fn a_lift_ends_at_midnight_and_the_next_day_starts_from_nothing() {
    let world = limited().await;
    set_clock_to(&world, "12:00").await;
    let Cast { owner, alice, .. } = world.start().await;
    for _day in 0..2 {
        for _ in 0..2 {
            assert_eq!(answer(alice, "what is the plan?").await, "done");
        }
        shows(&answer(alice, "one more").await, &["has to wait"]);
        owner.decides(CARD, LIFT).await;
        alice.hears("done").await;
        for _ in 0..3 {
            assert_eq!(answer(alice, "and more").await, "done");
        }
        world.advance(13 * HOUR).await;
    }
}

#[tokio::test]
async fn a_denial_ends_the_request_and_stands_for_the_day_and_only_owners_are_asked() {
    let world = limited().await;
    agent_adds_notes(&world, 4).await;
    set_clock_to(&world, "12:00").await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    answer(owner, &format!("/guardrails deputy {}", bob.account())).await;
    bob.hears("made you a deputy").await;
    alice.says("note it all").await;
    owner.decides(CARD, "Deny").await;
    shows(&alice.hears("wasn't lifted").await.text, &["notes.add"]);
    shows(&answer(alice, "again").await, &["can't take that"]);
    owner.hears_nothing().await;
    bob.hears_nothing().await;

    assert_eq!(answer(owner, "note it all").await, "done");
    assert_eq!(spent_by(&world, owner).await, "1 for $7.50");
}

#[tokio::test]
async fn a_card_that_expires_ends_the_request() {
    let world = limited().await;
    agent_adds_notes(&world, 4).await;
    world.set("approvals.card_ttl", "1h");
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("note it all").await;
    owner.card(CARD).await;
    world.advance(6 * MINUTE).await;
    world.advance(2 * HOUR).await;
    alice.hears("wasn't lifted").await;
    assert_eq!(world.agent.prompts().len(), 2);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_limit_binds_a_coding_agent_through_the_model_proxy() {
    let world = limited().await;
    let call = r#"curl -sf "$OPENAI_BASE_URL/chat/completions" -d '{"model":"standin","messages":[{"role":"user","content":"hi"}]}'"#;
    let (agent, workspace) = (world.folder().join("agent.sh"), world.folder().join("workspace"));
    std::fs::write(&agent, include_str!("../agents/acp.sh").replace(">>received", ">/dev/null")).unwrap();
    std::fs::create_dir(&workspace).unwrap();
    std::fs::write(workspace.join("turn"), format!("for n in 1 2 3 4; do {call} >/dev/null && say call-$n; done"))
        .unwrap();
    world.set("agent.command", json!(["sh", agent, "./turn"]));
    world.set("agent.profile", "generic");
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("go on").await;
    let card = owner.card(CARD).await;
    assert_eq!(world.agent.prompts().len(), 2);

    owner.taps(&card, LIFT).await;
    alice.hears("call-1call-2call-3call-4").await;
    world.settle().await;
    assert_eq!(spent_by(&world, alice).await, "1 for $6.00");
}
