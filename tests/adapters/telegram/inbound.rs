//! What the gateway is told of what people send.

use sayso_core::adapter::DownloadError;
use sayso_core::claim::ClaimCode;
use sayso_core::id::UserId;
use sayso_core::inbound::{Addressing, AttachmentKind, AuthorKind, Content, Mention, Quote, QuoteKind};
use sayso_core::origin::Audience;

use super::*;
use crate::standins::Upload;
use crate::standins::telegram::{BOT, MIGRATED_TEAM};

fn quote(kind: QuoteKind, author: &str, text: &str) -> Option<Quote> {
    Some(Quote { kind, author: Some(author.into()), text: text.into() })
}

fn upload(name: &'static str, media_type: &'static str) -> Upload {
    Upload { name, media_type, bytes: b"0123456789".into() }
}

#[tokio::test]
async fn a_message_says_who_wrote_it_and_where() {
    let fixture = Fixture::listening().await;
    fixture.telegram.say(Who::Alice, Room::Dm(Who::Alice), words("hello")).await;
    let direct = fixture.message().await;
    assert_eq!(direct.origin.account().user.as_str(), fixture.telegram.user_id(Who::Alice));
    assert_eq!((direct.origin.audience(), direct.chat_name), (Audience::Direct, None));
    assert_eq!((&*direct.author.name, direct.author.handle.as_deref()), ("Alice", Some("alice_example")));

    fixture.telegram.say(Who::Robot, Room::Team, words("hello")).await;
    let shared = fixture.message().await;
    assert_eq!((shared.origin.place(), shared.origin.audience()), (team(), Audience::Shared));
    assert_eq!((shared.chat_name.as_deref(), shared.author.kind), (Some("The team"), AuthorKind::Bot));
    assert_ne!(direct.key, shared.key);
}

#[tokio::test]
async fn a_chain_of_replies_is_no_topic() {
    let fixture = Fixture::listening().await;
    let answer = fixture.post(&team(), &reply("Because.")).await.unwrap().remove(0);
    fixture.telegram.say(Who::Alice, Room::Team, Say { reply_to: Some(answer.id.clone()), ..words("why?") }).await;
    let why = fixture.message().await;
    assert_eq!((why.origin.place(), why.addressing), (team(), Addressing::ReplyToBot));
    assert_eq!(why.content, Content::text("why?"));
    assert_eq!(why.reply_to.map(|replied| (replied.message, replied.person)), Some((MessageId::new(answer.id), None)));

    let general = fixture.hear(json!({ "text": "hi", "is_topic_message": true, "message_thread_id": 1 })).await;
    assert_eq!(general.origin.place(), team());
}

#[tokio::test]
async fn chatter_in_a_topic_that_the_bot_made_is_no_reply_to_it() {
    let fixture = Fixture::listening().await;
    fixture.telegram.say(Who::Alice, Room::Thread, words("lunch?")).await;
    let lunch = fixture.message().await;
    assert_eq!((lunch.origin.place(), lunch.addressing), (topic(), Addressing::Nobody));
    assert!(lunch.reply_to.is_none() && lunch.content.quote.is_none());

    let answer = fixture.post(&topic(), &reply("Noon.")).await.unwrap().remove(0);
    fixture.telegram.say(Who::Alice, Room::Thread, Say { reply_to: Some(answer.id), ..words("where?") }).await;
    assert_eq!(fixture.message().await.addressing, Addressing::ReplyToBot);
}

#[tokio::test]
async fn a_reply_carries_the_words_that_it_answers() {
    let fixture = Fixture::listening().await;
    let bobs = fixture.telegram.say(Who::Bob, Room::Team, words("the build is red")).await;
    fixture.message().await;
    fixture.telegram.say(Who::Alice, Room::Team, Say { reply_to: Some(bobs), ..words("true?") }).await;
    let asked = fixture.message().await;
    assert_eq!(asked.content.quote, quote(QuoteKind::Reply, "Bob", "the build is red"));
    assert_eq!(asked.reply_to.unwrap().person, Some((UserId::new(fixture.telegram.user_id(Who::Bob)), "Bob".into())));

    let chat = json!({ "id": TEAM, "type": "supergroup" });
    let bots = json!({ "message_id": 7, "chat": chat, "from": { "id": BOT, "first_name": "Demo" }, "text": "one two" });
    let part = fixture.hear(json!({ "text": "this?", "reply_to_message": bots, "quote": { "text": "two" } })).await;
    assert_eq!((part.content.quote, part.addressing), (quote(QuoteKind::Reply, "Demo", "two"), Addressing::ReplyToBot));

    let elsewhere =
        json!({ "origin": { "type": "channel", "chat": { "id": -7, "type": "channel", "title": "News" } } });
    let outside =
        fixture.hear(json!({ "text": "so?", "external_reply": elsewhere, "quote": { "text": "rain" } })).await;
    assert_eq!(outside.content.quote, quote(QuoteKind::Reply, "News", "rain"));
}

#[tokio::test]
async fn forwarded_and_quoted_words_are_no_command_and_no_mention() {
    let fixture = Fixture::listening().await;
    fixture
        .telegram
        .say(Who::Owner, Room::Team, Say { forwarding: Some("/new@demo_bot".into()), ..Say::default() })
        .await;
    let forward = fixture.message().await;
    assert_eq!((&*forward.content.text, forward.addressing), ("", Addressing::Nobody));
    assert_eq!(forward.content.quote, quote(QuoteKind::Forward, "Someone", "/new@demo_bot"));

    let quoted =
        fixture.hear(json!({ "text": "/new", "entities": [{ "type": "blockquote", "offset": 0, "length": 4 }] })).await;
    assert_eq!(quoted.content.text, "> /new");
}

#[tokio::test]
async fn both_announcements_of_a_supergroup_name_the_same_move() {
    let fixture = Fixture::listening().await;
    fixture.telegram.migrate_team();
    for _ in 0..2 {
        let Inbound::ChatMoved { from, to } = fixture.heard.next_event().await else { panic!("not a move") };
        assert_eq!((from, to.to_string()), (team().chat, MIGRATED_TEAM.to_string()));
    }
}

#[tokio::test]
async fn an_anonymous_admin_is_known_only_as_the_chat() {
    let fixture = Fixture::listening().await;
    let chat = json!({ "id": TEAM, "type": "supergroup", "title": "The team" });
    for from in [json!({ "id": 1087968824, "is_bot": true, "first_name": "Group" }), Value::Null] {
        let message = fixture.hear(json!({ "from": from, "sender_chat": chat, "text": "/guardrails" })).await;
        assert_eq!(
            (message.author.kind, message.origin.account().user.to_string()),
            (AuthorKind::Anonymous, TEAM.to_string())
        );
    }
}

#[tokio::test]
async fn edits_service_messages_and_its_own_words_are_not_passed_on() {
    let mut fixture = Fixture::idle().await;
    let (chat, from) = (json!({ "id": 1, "type": "private" }), json!({ "id": 1 }));
    fixture.telegram.push(json!({ "edited_message": { "message_id": 5, "chat": chat, "from": from, "text": "/new" } }));
    fixture.telegram.push_message(Who::Alice, Room::Team, json!({ "new_chat_title": "Crew" }));
    fixture.telegram.push_message(Who::Alice, Room::Team, json!({ "from": { "id": BOT }, "text": "mine" }));
    fixture.listen();
    fixture.hears_nothing_else().await;
}

#[tokio::test]
async fn an_album_shares_an_id_and_a_caption_is_read_like_text() {
    let fixture = Fixture::listening().await;
    let files = vec![upload("a.jpg", "image/jpeg"), upload("b.txt", "text/plain")];
    fixture.telegram.say(Who::Alice, Room::Team, Say { files, to_bot: true, ..words("compare these") }).await;
    let (first, second) = (fixture.message().await, fixture.message().await);
    assert!(first.album.is_some() && first.album == second.album);
    assert_eq!((&*first.content.text, first.addressing), ("compare these", Addressing::Mention));
    assert_eq!((&*second.content.text, second.addressing), ("", Addressing::Mention));
    assert_eq!(second.content.attachments[0].name.as_deref(), Some("b.txt"));

    let unknown = fixture.hear(json!({ "media_group_id": "g", "hologram": {}, "caption": "and this" })).await;
    assert_eq!(unknown.content, Content::text("and this"));
}

#[tokio::test]
async fn a_file_is_fetched_only_when_asked_for_and_only_within_the_limit() {
    let fixture = Fixture::listening().await;
    let kinds = [
        ("image/jpeg", AttachmentKind::Photo),
        ("audio/ogg", AttachmentKind::Voice),
        ("text/plain", AttachmentKind::File),
    ];
    for (fetched, (media_type, kind)) in kinds.into_iter().enumerate() {
        fixture
            .telegram
            .say(Who::Alice, Room::Team, Say { files: vec![upload("a", media_type)], ..words("my cat") })
            .await;
        let mut message = fixture.message().await;
        let mut file = message.content.attachments.remove(0);
        assert_eq!(
            (file.kind, file.media_type.as_deref(), message.addressing),
            (kind, Some(media_type), Addressing::Nobody)
        );
        assert_eq!(fixture.adapter.download(&file, 9).await, Err(DownloadError::TooLarge));
        assert_eq!(fixture.calls("getFile").len(), fetched * 2);
        assert_eq!(fixture.adapter.download(&file, 10).await.unwrap(), b"0123456789");
        file.bytes = None;
        assert_eq!(fixture.adapter.download(&file, 9).await, Err(DownloadError::TooLarge));
    }
}

#[tokio::test]
async fn a_command_is_for_the_bot_that_it_names() {
    let fixture = Fixture::listening().await;
    let ours = fixture.hear(json!({ "text": "/revoke@Demo_Bot 7" })).await;
    assert_eq!((&*ours.content.text, ours.addressing), ("/revoke 7", Addressing::Mention));
    assert_eq!(fixture.hear(json!({ "text": "/srv/a@b is full" })).await.content.text, "/srv/a@b is full");

    fixture.telegram.native_command(Who::Alice, Room::Team, "/guardrails list").await;
    assert_eq!(fixture.message().await.content.text, "/guardrails list");
    fixture.telegram.native_command(Who::Alice, Room::Dm(Who::Alice), "/start").await;
    assert_eq!(fixture.message().await.content.text, "/help");
    let code = ClaimCode::random();
    assert_eq!(fixture.adapter.claim_link(&code).await, Some(format!("https://t.me/demo_bot?start={code}")));
    fixture.telegram.native_command(Who::Alice, Room::Dm(Who::Alice), &format!("/start {code}")).await;
    assert_eq!(fixture.message().await.content.text, code.to_string());

    fixture.telegram.say(Who::Alice, Room::Team, words("/revoke@other_bot 7")).await;
    fixture.hears_nothing_else().await;
}

#[tokio::test]
async fn entities_are_measured_in_utf16() {
    let fixture = Fixture::listening().await;
    let text = "🌻é @demo_bot hi";
    let at = |offset: u64, length: u64| json!({ "text": text, "entities": [{ "type": "mention", "offset": offset, "length": length }] });
    let found = fixture.hear(at(4, 9)).await;
    assert_eq!((&*found.content.text, found.addressing), ("🌻é hi", Addressing::Mention));
    for stray in [at(1, 9), at(4, 99), at(u64::MAX, 9)] {
        let message = fixture.hear(stray).await;
        assert_eq!((&*message.content.text, message.addressing), (text, Addressing::Nobody));
    }

    fixture
        .telegram
        .say(Who::Alice, Room::Team, Say { naming: Some(Who::Bob), to_bot: true, ..words("🌻 ask {} too") })
        .await;
    let message = fixture.message().await;
    assert_eq!(message.content.text, "🌻 ask Bob too");
    assert_eq!(
        message.mentions,
        [Mention { text: "Bob".into(), user: UserId::new(fixture.telegram.user_id(Who::Bob)) }]
    );
}

#[tokio::test]
async fn an_unknown_entity_loses_nothing_and_a_hidden_link_is_spelt_out() {
    let fixture = Fixture::listening().await;
    let link = json!({ "type": "text_link", "offset": 5, "length": 4, "url": "https://example.org/" });
    let entities = json!([link, { "type": "date_time", "offset": 13, "length": 4, "unix_time": 1 }]);
    let message = fixture.hear(json!({ "text": "read this by noon", "entities": entities })).await;
    assert_eq!(message.content.text, "read this (https://example.org/) by noon");
}
