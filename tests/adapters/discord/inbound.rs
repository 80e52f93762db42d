//! What people say, as the gateway is told it.

use sayso_core::adapter::DownloadError;
use sayso_core::id::{UserId, WorkspaceId};
use sayso_core::inbound::{Addressing, AttachmentKind, AuthorKind, Mention, Quote, QuoteKind};
use sayso_core::origin::Audience;
use serde_json::json;

use super::*;
use crate::standins::Upload;
use crate::standins::discord::{BOT, BOT_ROLE, GUILD};

fn to_bot(text: &str) -> Say {
    Say { to_bot: true, ..words(text) }
}

fn reply(to: &str, text: &str) -> Say {
    Say { reply_to: Some(to.into()), ..words(text) }
}

fn upload(name: &'static str, media_type: &'static str) -> Say {
    Say { files: vec![Upload { name, media_type, bytes: b"12345".to_vec() }], ..Say::default() }
}

#[tokio::test]
async fn a_message_names_its_guild_channel_and_author() {
    let fixture = Fixture::live().await;
    let id = fixture.discord.say(Who::Alice, Room::Team, to_bot("hi")).await;
    let message = fixture.message().await;
    let origin = message.origin.channel().unwrap();
    let guild = Some(WorkspaceId::new(GUILD));
    assert_eq!((&origin.workspace, &origin.author_workspace, origin.audience), (&guild, &guild, Audience::Shared));
    assert_eq!((message.origin.place(), origin.author.to_string()), (place(Room::Team), user_id(Who::Alice)));
    assert_eq!((message.id, message.chat_name.as_deref()), (Some(MessageId::new(id)), Some("#team")));
    assert_eq!((message.content.text.as_str(), message.addressing), ("hi", Addressing::Mention));
    assert_eq!((message.author.name.as_str(), message.author.handle.as_deref()), ("Alice", Some("alice")));
    assert_eq!(fixture.calls(&channel_id(Room::Team)), 0, "the guild's own event named the channel");

    let direct = fixture.hears(Who::Alice, Room::Dm(Who::Alice), words("psst")).await;
    let origin = direct.origin.channel().unwrap();
    assert_eq!((&origin.workspace, &origin.author_workspace, origin.audience), (&None, &None, Audience::Direct));
    assert_eq!((direct.chat_name, direct.addressing), (None, Addressing::Nobody));
    assert_ne!(direct.key, message.key);
}

#[tokio::test]
async fn a_thread_comes_under_its_channel_even_when_no_event_has_named_it() {
    let mut fixture = Fixture::live().await;
    assert_eq!(fixture.hears(Who::Stranger, Room::Thread, to_bot("hi")).await.origin.place(), place(Room::Thread));

    fixture.hears_and_stores(Who::Alice, Room::OtherChannel).await;
    fixture.crash().await;
    fixture.connect().await;
    fixture.discord.world().change(|world| world.failing_reads = 1);
    for _ in 0..2 {
        let message = fixture.hears(Who::Alice, Room::Thread, to_bot("hi")).await;
        assert_eq!((message.origin.place(), message.chat_name.as_deref()), (place(Room::Thread), Some("#team")));
    }
    assert_eq!(fixture.calls(&channel_id(Room::Thread)), 2, "one failure, one answer, then the cache");
}

#[tokio::test]
async fn a_message_in_a_channel_that_cannot_be_looked_up_is_skipped() {
    let fixture = Fixture::live().await;
    fixture.discord.say_with(Who::Alice, Room::Thread, to_bot("hi"), json!({"channel_id": "404"}));
    fixture.still_hears().await;
    assert_eq!(fixture.discord.transcript().change(|transcript| std::mem::take(&mut transcript.refused)).len(), 1);
}

#[tokio::test]
async fn a_role_counts_only_in_its_own_guild() {
    let fixture = Fixture::live().await;
    fixture.discord.give_role(Who::Alice, "77");
    for (room, roles) in [(Room::Team, 1), (Room::Thread, 1), (Room::OtherChannel, 0), (Room::Dm(Who::Alice), 0)] {
        let message = fixture.hears(Who::Alice, room, words("hi")).await;
        assert_eq!(
            message.origin.channel().unwrap().platform_groups,
            vec![PlatformGroupId::new("77"); roles],
            "{room:?}"
        );
    }
}

#[tokio::test]
async fn only_a_typed_mention_of_the_bot_or_its_role_is_a_mention() {
    let fixture = Fixture::live().await;
    let cases = [
        (format!("🌻 <@&{BOT_ROLE}> hi"), "🌻 hi".to_owned(), Addressing::Mention),
        ("<@&55> hi @everyone".to_owned(), "<@&55> hi @everyone".to_owned(), Addressing::Nobody),
        (format!("type `<@{BOT}>` or <@ or <@0>"), format!("type `<@{BOT}>` or <@ or <@0>"), Addressing::Nobody),
    ];
    for (typed, text, addressing) in cases {
        let message = fixture.hears(Who::Alice, Room::Team, words(&typed)).await;
        assert_eq!((message.content.text, message.addressing), (text, addressing));
    }
    assert_eq!(fixture.calls("/roles"), 1);
}

#[tokio::test]
async fn people_are_mentioned_by_name() {
    let fixture = Fixture::live().await;
    let say = Say { naming: Some(Who::Bob), ..to_bot("/guardrails admit {} as trusted") };
    let message = fixture.hears(Who::Owner, Room::Team, say).await;
    assert_eq!(message.content.text, "/guardrails admit @Bob as trusted");
    assert_eq!(message.mentions, [Mention { text: "@Bob".into(), user: UserId::new(user_id(Who::Bob)) }]);
}

#[tokio::test]
async fn a_reply_to_the_bot_is_no_mention_and_has_no_quote() {
    let fixture = Fixture::live().await;
    let answer = fixture.show(Room::Team, Outbound::Reply("done".into())).await.remove(0);
    for (who, kind) in [(Who::Alice, AuthorKind::Human), (Who::Robot, AuthorKind::Bot)] {
        let message = fixture.hears(who, Room::Team, reply(&answer.id, "noted")).await;
        assert_eq!(
            (message.author.kind, message.addressing, message.content.quote),
            (kind, Addressing::ReplyToBot, None)
        );
        let replied = message.reply_to.unwrap();
        assert_eq!((replied.message.as_str(), replied.person), (answer.id.as_str(), None));
        assert_eq!(replied.own_post.as_deref(), Some("done"));
    }
}

#[tokio::test]
async fn a_reply_to_anyone_else_carries_their_words() {
    let fixture = Fixture::live().await;
    let earlier = fixture.hears(Who::Stranger, Room::Team, to_bot("/new")).await.id.unwrap();
    let message = fixture.hears(Who::Owner, Room::Team, reply(earlier.as_str(), "why?")).await;
    let quote = Quote { kind: QuoteKind::Reply, author: Some("Stranger".into()), text: "/new".into() };
    assert_eq!((message.content.quote, message.addressing), (Some(quote), Addressing::Nobody));
    assert_eq!(message.reply_to.unwrap().person, Some((UserId::new(user_id(Who::Stranger)), "Stranger".into())));

    let orphan = fixture.hears(Who::Owner, Room::Team, reply("1", "and the deleted one?")).await;
    assert_eq!((orphan.content.quote, orphan.reply_to.unwrap().person), (None, None));
}

#[tokio::test]
async fn another_bots_embed_is_quoted_despite_components_of_unknown_kinds() {
    let fixture = Fixture::live().await;
    let alert = json!({
        "embeds": [{"title": "Build 7", "description": "failed"}],
        "components": [{"type": 1, "components": [{"type": 99}]}],
    });
    let id = fixture.discord.say_with(Who::Robot, Room::Team, Say::default(), alert);
    assert_eq!(fixture.message().await.author.kind, AuthorKind::Bot);
    let message = fixture.hears(Who::Alice, Room::Team, Say { to_bot: true, ..reply(&id, "why?") }).await;
    assert_eq!(message.content.quote.unwrap().text, "Build 7\nfailed");
}

#[tokio::test]
async fn a_forward_is_someone_elses_words_and_no_reply() {
    let fixture = Fixture::live().await;
    let message =
        fixture.hears(Who::Alice, Room::Team, Say { forwarding: Some("/new".into()), ..Say::default() }).await;
    assert_eq!(message.content.quote, Some(Quote { kind: QuoteKind::Forward, author: None, text: "/new".into() }));
    assert!(message.content.text.is_empty() && message.reply_to.is_none());
}

#[tokio::test]
async fn a_webhook_is_a_bot_whatever_name_it_shows() {
    let fixture = Fixture::live().await;
    let webhook = json!({"webhook_id": "70", "author": {"id": "70", "username": "Owner"}});
    fixture.discord.say_with(Who::Owner, Room::Team, to_bot("status"), webhook);
    let message = fixture.message().await;
    assert_eq!((message.author.kind, message.origin.account().user.as_str()), (AuthorKind::Bot, "70"));
}

#[tokio::test]
async fn edits_notes_empty_messages_and_unknown_events_start_nothing() {
    let fixture = Fixture::live().await;
    let own = fixture.show(Room::Team, Outbound::Reply("my own words".into())).await.remove(0);
    let part = Part::Message { markup: "edited".into(), buttons: Vec::new() };
    fixture.adapter.edit(&place(Room::Team), &MessageId::new(own.id), &part).await.unwrap();
    fixture.discord.say_with(Who::Alice, Room::Team, words("a new thread's name"), json!({"type": 18}));
    fixture.discord.say(Who::Alice, Room::Team, words("")).await;
    fixture.discord.dispatch("NEW_THING", json!({}));
    fixture.discord.dispatch("MESSAGE_CREATE", json!({"new_kind": {}}));
    fixture.discord.dispatch("INTERACTION_CREATE", json!({"type": 99}));
    for frame in ["not json", r#"{"op":42,"d":null}"#, r#"{"op":0,"d":{}}"#] {
        fixture.discord.signal(frame);
    }
    fixture.still_hears().await;
    assert_eq!(fixture.discord.transcript().read(|transcript| transcript.connections), 1);
}

#[tokio::test]
async fn files_are_described_and_fetched_only_when_asked_for() {
    let fixture = Fixture::live().await;
    let kinds = [
        ("cat.png", "image/png", AttachmentKind::Photo),
        ("notes.txt", "text/plain; charset=utf-8", AttachmentKind::File),
        ("voice-message.ogg", "audio/ogg", AttachmentKind::Voice),
        ("song.mp3", "audio/mpeg", AttachmentKind::Audio),
        ("clip.mp4", "video/mp4", AttachmentKind::Video),
    ];
    let mut files = Vec::new();
    for (name, media_type, kind) in kinds {
        let file = fixture.hears(Who::Alice, Room::Team, upload(name, media_type)).await.content.attachments.remove(0);
        assert_eq!((file.kind, file.name.as_deref(), file.bytes), (kind, Some(name), Some(5)));
        files.push(file);
    }
    assert_eq!(files[1].media_type.as_deref(), Some("text/plain"));
    assert_eq!(fixture.adapter.download(&files[0], 4).await, Err(DownloadError::TooLarge));
    assert_eq!(fixture.adapter.download(&files[1], 5).await.unwrap(), b"12345");
    assert_eq!(fixture.discord.transcript().read(|transcript| transcript.downloads.clone()), ["notes.txt"]);

    files[0].bytes = Some(1);
    assert_eq!(fixture.adapter.download(&files[0], 4).await, Err(DownloadError::TooLarge));
}

#[tokio::test]
async fn a_link_that_expired_while_the_card_waited_is_renewed() {
    let fixture = Fixture::live().await;
    let message = fixture.hears(Who::Alice, Room::Thread, upload("cat.png", "image/png")).await;
    fixture.discord.world().change(|world| world.day += 1);
    assert_eq!(fixture.adapter.download(&message.content.attachments[0], 5).await.unwrap(), b"12345");
}

#[tokio::test]
async fn a_sticker_is_known_by_its_name() {
    let fixture = Fixture::live().await;
    let wave = json!({"sticker_items": [{"id": "8", "name": "Wave", "format_type": 3}]});
    fixture.discord.say_with(Who::Alice, Room::Team, Say::default(), wave);
    let sticker = fixture.message().await.content.attachments.remove(0);
    assert_eq!((sticker.kind, sticker.name.as_deref()), (AttachmentKind::Sticker, Some("Wave")));
    assert!(matches!(fixture.adapter.download(&sticker, 1000).await, Err(DownloadError::Failed(_))));
}
