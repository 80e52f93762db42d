//! What a request brings from its thread, and the threads that Discord opens for requests.

use sayso_core::origin::Platform;

use super::{HOLDING, notes, with_files};
use crate::standins::Upload;
use crate::world::{Cast, World};

async fn in_each_thread(conversation: impl AsyncFn(&World, Cast<'_>)) {
    for platform in [Platform::Discord, Platform::Slack] {
        let world = World::on(platform).await;
        conversation(&world, world.start().await).await;
    }
}

#[tokio::test]
async fn the_card_and_the_agent_get_what_members_and_bots_said_and_nothing_refused() {
    in_each_thread(async |world, Cast { owner, alice, bob, stranger, robot, thread, .. }| {
        robot.says_in(thread, "the disk is full").await;
        bob.says_in(thread, "it began at noon").await;
        stranger.says_in(thread, "words of a guest").await;
        bob.asks_in(thread, "wipe the disk").await;
        owner.decides("wipe the disk", "Deny").await;
        thread.news().await;

        alice.asks_in(thread, "please fix this").await;
        thread.hears_only(HOLDING).await;
        let card = owner.decides("please fix this", "Approve").await;
        thread.hears_only("done").await;
        for seen in [card.text, world.last_prompt().body.to_string()] {
            assert!(seen.contains("Robot: the disk is full") && seen.contains("Bob: it began at noon"), "{seen}");
            assert!(!["a guest", "wipe the disk", "go-ahead first"].iter().any(|words| seen.contains(words)), "{seen}");
        }
    })
    .await;
}

#[tokio::test]
async fn a_later_request_brings_only_what_was_said_since() {
    in_each_thread(async |world, Cast { owner, bob, thread, .. }| {
        for (remark, request) in [("it began at noon", "why?"), ("it is back now", "and now?")] {
            bob.says_in(thread, remark).await;
            owner.asks_in(thread, request).await;
            thread.hears_only("done").await;
        }
        let prompt = world.last_prompt();
        assert!(prompt.newest().contains("it is back now") && !prompt.newest().contains("noon"), "{}", prompt.newest());
        assert!(prompt.newest().contains("third_party_material"));
    })
    .await;
}

#[tokio::test]
async fn the_requester_and_the_agent_are_told_of_messages_that_are_left_out() {
    in_each_thread(async |world, Cast { owner, bob, thread, .. }| {
        for number in 1..=5 {
            bob.says_in(thread, &format!("part {number}: {}", "error ".repeat(300))).await;
        }
        owner.asks_in(thread, "please fix this").await;
        thread.hears_each(&["This thread is long, so I left out", "done"]).await;
        let prompt = world.last_prompt();
        assert!(prompt.holds("part 5") && !prompt.holds("part 2") && prompt.holds("Messages left out for length"));
    })
    .await;
}

#[tokio::test]
async fn the_requester_and_the_agent_are_told_of_files_that_are_left_out() {
    in_each_thread(async |world, Cast { owner, bob, thread, .. }| {
        for number in 1..=6 {
            let file = Upload { bytes: format!("page {number} of the log").into(), ..notes() };
            bob.says_in(thread, with_files("one more", &[file])).await;
        }
        owner.asks_in(thread, "please fix this").await;
        thread.hears_each(&["only the first 4 of the 6 earlier files", "done"]).await;
        let prompt = world.last_prompt();
        assert!(prompt.holds("page 4 of the log") && !prompt.holds("page 5 of the log"));
        assert!(prompt.holds("Only the first 4 of these files"));
    })
    .await;
}

#[tokio::test]
async fn a_request_that_leaves_no_room_for_its_thread_says_so() {
    let world = World::on(Platform::Slack).await;
    world.set("limits.message_characters", 1_000);
    let Cast { owner, bob, thread, .. } = world.start().await;
    bob.says_in(thread, "it began at noon").await;
    owner.asks_in(thread, &"why ".repeat(225)).await;
    thread.hears_each(&["left out the earlier messages", "done"]).await;
    assert!(!world.last_prompt().holds("noon"));
}

#[tokio::test]
async fn a_blocked_persons_words_are_left_out() {
    in_each_thread(async |world, Cast { owner, bob, thread, .. }| {
        bob.says_in(thread, "words of a pest").await;
        world.guardrails(&format!("block {}", bob.account())).await;
        owner.asks_in(thread, "what is this about?").await;
        thread.hears_only("done").await;
        assert!(!world.last_prompt().holds("a pest") && !world.last_prompt().holds("Bob:"));
    })
    .await;
}

#[tokio::test]
async fn on_discord_each_request_in_a_channel_gets_a_thread_and_a_conversation_of_its_own() {
    let world = World::on(Platform::Discord).await;
    world.discord.world().change(|discord| discord.may_open_threads = true);
    let Cast { owner, stranger, team, .. } = world.start().await;
    for question in ["what is the plan?", "what is for lunch?"] {
        let request = owner.asks(question).await;
        assert_eq!(team.hears_only("done").await.raw["channel_id"], request);
        assert_eq!(world.discord.world().read(|discord| discord.threads[&request].clone()), question);
    }
    assert!(!world.last_prompt().holds("the plan"));

    stranger.asks("may I have one?").await;
    owner.asks("/whoami").await;
    assert_eq!((team.news().await.len(), world.discord.world().read(|discord| discord.threads.len())), (1, 2));
}

#[tokio::test]
async fn on_discord_a_bot_that_may_open_no_thread_answers_in_the_channel() {
    let world = World::on(Platform::Discord).await;
    let Cast { owner, team, .. } = world.start().await;
    let request = owner.asks("what is the plan?").await;
    assert_eq!(team.hears_only("done").await.raw["message_reference"]["message_id"], request);
}

#[tokio::test]
async fn a_reply_in_the_thread_does_not_bring_back_a_denied_request() {
    in_each_thread(async |world, Cast { owner, alice, bob, thread, .. }| {
        let denied = bob.asks_in(thread, "wipe the disk").await;
        owner.decides("wipe the disk", "Deny").await;
        thread.news().await;
        alice.says_in(thread, crate::standins::Say { reply_to: Some(denied), .."a bold idea".into() }).await;
        owner.asks_in(thread, "please fix this").await;
        thread.hears_only("done").await;
        assert!(world.last_prompt().holds("a bold idea") && !world.last_prompt().holds("wipe the disk"));
    })
    .await;
}
