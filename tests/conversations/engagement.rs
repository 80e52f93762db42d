//! Which messages are meant for the bot.

use sayso_core::origin::Platform;
use serde_json::json;

use super::{notes, with_files};
use crate::standins::{Room, Say, Who, discord, slack};
use crate::world::{Cast, Chat, MINUTE, World, everywhere};

everywhere!(
    chatter_of_any_kind_starts_nothing,
    each_way_of_calling_the_bot_is_a_setting,
    a_follow_up_counts_for_the_same_person_in_the_same_thread_for_a_while,
    bots_start_nothing_whatever_role_they_match,
);

async fn chatter_of_any_kind_starts_nothing(world: World) {
    let Cast { owner, alice, team, thread, .. } = world.start().await;
    for (person, chat) in [(owner, team), (alice, thread)] {
        person.says_in(chat, "lunch, anyone?").await;
        person.says_in(chat, with_files("my notes", &[notes()])).await;
        person.says_in(chat, "/roll 2d6").await;
        chat.hears_nothing().await;
    }
    owner.hears_nothing().await;
    assert!(!world.has_stored("lunch, anyone?"));
}

async fn each_way_of_calling_the_bot_is_a_setting(world: World) {
    world.set("engagement.follow_up", "off");
    world.set("engagement.aliases", "Jeeves");
    let Cast { owner, alice, team, other_channel, .. } = world.start().await;
    world.allow_anything(alice).await;
    owner.asks("something to reply to").await;
    let answer = team.hears("done").await;

    let ways: [(&str, Chat<'_>, Say); 5] = [
        ("direct", alice.dm, "hello".into()),
        ("mention", team, Say { to_bot: true, .."hello".into() }),
        ("reply", team, Say { reply_to: Some(answer.id), .."hello".into() }),
        ("lone_human", other_channel, "hello".into()),
        ("aliases", team, "jeeves, hello".into()),
    ];
    // Slack has threads in place of replies.
    for (setting, chat, say) in ways.into_iter().filter(|way| (way.0, world.platform()) != ("reply", Platform::Slack)) {
        alice.says_in(chat, say.clone()).await;
        assert_eq!(chat.news().await.len(), 1, "{setting} is on");
        world.set(&format!("engagement.{setting}"), if setting == "aliases" { json!([]) } else { json!(false) });
        world.reload().await.unwrap();
        alice.says_in(chat, say).await;
        assert_eq!(chat.news().await.len(), 0, "{setting} is off");
    }
}

async fn a_follow_up_counts_for_the_same_person_in_the_same_thread_for_a_while(world: World) {
    let Cast { owner, alice, team, thread, .. } = world.start().await;
    owner.asks_in(thread, "what is the plan?").await;
    thread.hears("done").await;
    world.advance(14 * MINUTE).await;
    owner.says_in(thread, "and after that?").await;
    thread.hears_only("done").await;

    alice.says_in(thread, "I wondered too").await;
    owner.says_in(thread, Say { naming: Some(Who::Alice), .."{} what do you think?".into() }).await;
    owner.says_in(team, "lunch, anyone?").await;
    world.advance(15 * MINUTE).await;
    owner.says_in(thread, "one more thing").await;
    for chat in [thread, team] {
        chat.hears_nothing().await;
    }

    world.set("engagement.follow_up", "off");
    world.reload().await.unwrap();
    owner.asks_in(thread, "what is the plan?").await;
    owner.says_in(thread, "and after that?").await;
    thread.hears_only("done").await;
}

async fn bots_start_nothing_whatever_role_they_match(world: World) {
    world.role("owner", &[Who::Owner, Who::Robot]);
    let Cast { owner, robot, team, .. } = world.start().await;
    owner.asks("what is the plan?").await;
    let answer = team.hears("done").await;
    robot.asks("noted").await;
    robot.asks("/whoami").await;
    robot.replies(&answer, "noted").await;
    team.hears_nothing().await;
    assert_eq!(world.turns(), 1);
}

#[tokio::test]
async fn a_slack_group_dm_needs_a_mention() {
    let world = World::on(Platform::Slack).await;
    let Cast { team, .. } = world.start().await;
    let say =
        |text: &str| world.slack.say_with(Who::Owner, Room::Team, json!({"channel": slack::GROUP_DM, "text": text}));
    say("morning all");
    team.hears_nothing().await;
    say(&format!("<@{}> morning", slack::BOT_USER));
    team.hears_only("done").await;
}

#[tokio::test]
async fn an_edit_does_not_alter_a_held_request() {
    let world = World::on(Platform::Discord).await;
    let Cast { owner, alice, .. } = world.start().await;
    let id = alice.says("what is the plan?").await;
    let channel = discord::channel_id(alice.dm.room);
    world.discord.dispatch("MESSAGE_UPDATE", json!({"id": id, "channel_id": channel, "content": "wipe the logs"}));
    owner.taps(&owner.dm.hears_only("what is the plan?").await, "Approve").await;
    alice.hears("done").await;
    assert!(world.last_prompt().holds("what is the plan?") && !world.last_prompt().holds("wipe the logs"));
}

#[tokio::test]
async fn a_thread_with_an_open_request_needs_no_mention() {
    let world = World::on(sayso_core::origin::Platform::Slack).await;
    let Cast { owner, alice, bob, thread, .. } = world.start().await;
    alice.asks_in(thread, "what is the plan?").await;
    owner.dm.hears_only("what is the plan?").await;
    bob.says_in(thread, "I wondered too").await;
    alice.says_in(thread, "any progress?").await;
    owner.dm.hears_only("any progress?").await;
}
