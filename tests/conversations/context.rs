//! Requests that come in several messages, or that rest on an earlier one.

use sayso_core::origin::Platform;
use serde_json::json;

use crate::standins::{Room, Say, Who};
use crate::world::{Cast, SECOND, World, everywhere};

everywhere!(a_reply_quotes_the_bots_post_unless_the_agent_has_seen_it, a_reply_to_a_card_does_not_quote_its_request);

#[tokio::test]
async fn a_paste_that_telegram_splits_is_one_request() {
    let date = crate::standins::now().timestamp();
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, .. } = world.start().await;
    for text in [format!("{} cut in the mid", "a".repeat(4081)), "dle of a word".into()] {
        world.telegram.push_message(Who::Owner, Room::Dm(Who::Owner), json!({"text": text, "date": date}));
        world.settle().await;
    }
    world.advance(2 * SECOND).await;
    owner.dm.hears_only("done").await;
    assert!(world.last_prompt().holds("cut in the middle of a word"));
}

#[tokio::test]
async fn forwards_and_their_comment_are_one_card_that_names_each_author() {
    let date = crate::standins::now().timestamp();
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, .. } = world.start().await;
    let entities = json!([{"type": "mention", "offset": 0, "length": 9}]);
    let comment = json!({"text": "@demo_bot who is right?", "entities": entities, "date": date});
    let forward = |name, text| json!({"text": text, "date": date, "forward_origin": {"sender_user_name": name}});
    world.telegram.push_messages(Who::Alice, Room::Team, [comment, forward("Pat", "yes"), forward("Sam", "no")]);
    world.settle().await;
    world.advance(2 * SECOND).await;
    let card = owner.dm.hears_only("who is right?").await;
    assert!(card.text.contains("Pat: yes\nSam: no"), "{}", card.text);
}

async fn a_reply_quotes_the_bots_post_unless_the_agent_has_seen_it(world: World) {
    let Cast { owner, .. } = world.start().await;
    owner.says("good morning").await;
    let answer = owner.dm.hears_only("done").await;
    let quotes = || world.last_prompt().newest().contains("third_party_material");
    owner.replies(&answer, "why?").await;
    owner.dm.hears_only("done").await;
    // On Slack a reply opens a thread, which is a conversation of its own.
    assert_eq!(quotes(), world.platform() == Platform::Slack);

    owner.says("/whoami").await;
    let notice = owner.dm.news().await.remove(0);
    owner.replies(&notice, "what does this mean?").await;
    owner.hears("done").await;
    assert!(quotes() && world.last_prompt().newest().contains(&world.standin(world.platform()).user_id(Who::Owner)));
}

async fn a_reply_to_a_card_does_not_quote_its_request(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.asks("list all the salaries").await;
    let card = owner.card("list all the salaries").await;
    owner.says(Say { text: "is this wise?".into(), reply_to: Some(card.id), ..Say::default() }).await;
    owner.hears("done").await;
    assert!(world.last_prompt().holds("is this wise?") && !world.last_prompt().holds("salaries"));
}

#[tokio::test]
async fn a_request_that_the_platform_kept_for_hours_is_said_to_be_late() {
    let world = World::across(&[Platform::Telegram, Platform::Discord]).await;
    world.start().await;
    let (sent, room) = (sayso_core::time::before(crate::standins::now(), 5 * crate::world::HOUR), Room::Dm(Who::Owner));
    world.telegram.push_message(Who::Owner, room, json!({"text": "restart it", "date": sent.timestamp()}));
    world.discord.say_with(Who::Owner, room, "restart it".into(), json!({"timestamp": sent}));
    for platform in [Platform::Telegram, Platform::Discord] {
        world.cast_on(platform).owner.hears_each(&["That has waited 5 hours", "done"]).await;
    }
}
