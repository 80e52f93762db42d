//! The order of turns, what the agent remembers, and what happens when it fails.

use sayso_core::origin::Platform;

use super::HOLDING;
use crate::standins::model::Reply;
use crate::world::{Cast, MINUTE, MODEL_KEY, World, everywhere};

everywhere!(
    turns_in_one_conversation_run_in_order_and_are_never_merged,
    conversations_run_side_by_side,
    stop_and_taps_never_queue_behind_a_turn,
    history_holds_only_admitted_turns_of_this_conversation,
    new_forgets_the_conversation,
    a_models_failure_is_reported_and_the_next_request_is_answered,
    commands_never_reach_the_agent,
    a_slow_turn_shows_typing_and_is_stopped_in_the_end
);

async fn turns_in_one_conversation_run_in_order_and_are_never_merged(world: World) {
    world.agent_repeats();
    let Cast { owner, alice, thread, .. } = world.start().await;
    world.allow_anything(alice).await;
    world.hold_agent();
    let asked =
        [(owner, "the first thing", "owner"), (alice, "the second thing", "member"), (owner, "thanks", "owner")];
    for (person, text, _) in asked {
        person.asks_in(thread, text).await;
    }
    world.agent.asked("the first thing").await;
    assert_eq!(world.turns(), 1);

    world.release_agent().await;
    let (prompts, answers) = (world.agent.prompts(), thread.news().await);
    assert_eq!((prompts.len(), answers.len()), (3, 3));
    for (earlier, (_, text, role)) in asked.into_iter().enumerate() {
        assert_eq!(prompts[earlier].said.len(), earlier + 1);
        assert!(answers[earlier].text.contains(text) && prompts[earlier].newest().contains(role), "{text}");
    }
}

async fn conversations_run_side_by_side(world: World) {
    let Cast { owner, team, thread, .. } = world.start().await;
    world.hold_agent();
    let asked = [(team, "in the chat"), (thread, "in the thread"), (owner.dm, "in private")];
    for (chat, text) in asked {
        owner.asks_in(chat, text).await;
        world.agent.asked(text).await;
    }
    world.release_agent().await;
    for (chat, _) in asked {
        chat.hears_only("done").await;
    }
}

async fn stop_and_taps_never_queue_behind_a_turn(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("wipe the logs").await;
    let card = owner.card("wipe the logs").await;
    world.hold_agent();
    owner.says("something slow").await;
    owner.says("something after it").await;
    world.agent.asked("something slow").await;

    owner.taps(&card, "Deny").await;
    alice.hears("wasn't approved").await;
    owner.says("/stop").await;
    owner.hears("Stopped 2 requests").await;
    world.release_agent().await;
    owner.hears_nothing().await;
    assert_eq!(world.turns(), 1);
}

async fn history_holds_only_admitted_turns_of_this_conversation(world: World) {
    let Cast { owner, alice, bob, thread, .. } = world.start().await;
    for text in ["an approved request", "a denied request", "a waiting request"] {
        alice.asks_in(thread, text).await;
    }
    owner.decides("an approved request", "Approve").await;
    owner.decides("a denied request", "Deny").await;
    owner.card("a waiting request").await;
    thread.hears_each(&["done", "wasn't approved"]).await;
    bob.says_in(thread, "mere chatter").await;
    owner.says("a private matter").await;
    owner.hears("done").await;
    owner.asks_in(thread, "what so far?").await;
    thread.hears("done").await;
    let said = world.last_prompt().said;
    assert!(said.len() == 2 && said[0].contains("an approved request") && said[0].contains("Alice"), "{said:#?}");
}

async fn new_forgets_the_conversation(world: World) {
    let Cast { owner, .. } = world.start().await;
    owner.says("the first thing").await;
    owner.hears("done").await;
    owner.says("/new").await;
    owner.hears("afresh").await;
    owner.says("the second thing").await;
    owner.says("the third thing").await;
    owner.hears_each(&["done", "done"]).await;
    assert!(world.last_prompt().holds("the second thing") && !world.last_prompt().holds("the first thing"));
}

async fn a_models_failure_is_reported_and_the_next_request_is_answered(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    world.allow_anything(alice).await;
    for failure in [Reply::Status(401), Reply::Junk] {
        world.agent.script(move |_| failure.clone());
        alice.says("a failed request").await;
        alice.dm.hears_only("couldn't answer").await;
    }
    assert!(!owner.dm.hears_only("The agent failed").await.text.contains(MODEL_KEY));

    world.agent_answers("back again");
    alice.says("what is the plan?").await;
    alice.dm.hears_only("back again").await;
    assert!(!world.last_prompt().holds("a failed request"));
}

async fn commands_never_reach_the_agent(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("/help").await;
    assert!(!alice.dm.hears_only("/whoami").await.text.contains("/guardrails"));
    alice.says("/whoami").await;
    alice.dm.hears_only("the role member").await;
    owner.says("/whomai").await;
    owner.dm.hears_only("Did you mean /whoami?").await;

    alice.says("what is the plan?").await;
    alice.hears(HOLDING).await;
    let card = owner.card("what is the plan?").await;
    alice.says("/stop").await;
    alice.hears("Stopped 1 request").await;
    assert!(owner.dm.reread(&card).is_closed_with("Withdrawn"));
    assert_eq!(world.turns(), 0);
}

#[tokio::test]
async fn history_is_bounded_in_turns_and_in_characters() {
    let world = World::on(Platform::Telegram).await;
    world.set("limits.history_turns", 2);
    world.set("limits.history_characters", 100);
    let Cast { owner, .. } = world.start().await;
    // With no summary, the turns that leave the history are simply gone.
    world.agent.script(|prompt| if prompt.holds("summary_so_far") { Reply::Status(400) } else { Reply::text("done") });
    for text in ["one", "two", "three", "four", &"long ".repeat(30), "six", "seven"] {
        owner.says(text).await;
        owner.hears("done").await;
    }
    let turns: Vec<_> = world.agent.prompts().into_iter().filter(|prompt| !prompt.holds("summary_so_far")).collect();
    let lengths: Vec<_> = turns.iter().map(|prompt| prompt.said.len()).collect();
    assert_eq!(lengths, [1, 2, 3, 3, 3, 3, 3]);
    assert!(turns[5].said[1].contains("part left out"));
}

async fn a_slow_turn_shows_typing_and_is_stopped_in_the_end(world: World) {
    world.set("limits.turn_time", "5m");
    let Cast { owner, thread, .. } = world.start().await;
    world.hold_agent();
    // Slack has such a sign only in threads.
    owner.asks_in(thread, "something slow").await;
    owner
        .dm
        .standin
        .transcript()
        .until("a typing sign", |transcript| transcript.typing.contains(&thread.room).then_some(()))
        .await;
    world.advance(5 * MINUTE).await;
    thread.hears("took over 5 minutes").await;
}
