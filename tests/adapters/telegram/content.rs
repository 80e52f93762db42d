//! Messages that are not plain text, and those that Telegram's apps send in several parts.

use sayso_core::adapter::DownloadError;
use sayso_core::inbound::{Addressing, AttachmentKind, Split};

use super::*;

fn rich(blocks: Value) -> Value {
    json!({ "rich_message": { "blocks": blocks } })
}

fn paragraph(text: impl Into<Value>) -> Value {
    json!({ "type": "paragraph", "text": text.into() })
}

fn forward(text: &str, date: u64) -> Value {
    json!({ "text": text, "date": date, "forward_origin": { "type": "hidden_user", "sender_user_name": "Pat" } })
}

fn mention(text: &str, date: u64) -> Value {
    let entities = json!([{ "type": "mention", "offset": 0, "length": 9 }]);
    json!({ "text": format!("@demo_bot {text}"), "entities": entities, "date": date })
}

#[tokio::test]
async fn a_rich_message_is_flattened_and_its_mention_is_found() {
    let fixture = Fixture::listening().await;
    let bot = json!({ "type": "mention", "text": "@demo_bot", "username": "demo_bot" });
    let link = json!({ "type": "url", "text": { "type": "bold", "text": "this" }, "url": "https://example.org/" });
    let inner = json!({ "type": "list", "items": [
        { "label": "•", "has_checkbox": true, "is_checked": true, "blocks": [paragraph("rolled")] },
    ]});
    let message = fixture.hear(rich(json!([
        paragraph(json!(["🌻 ", bot, " read ", link])),
        { "type": "heading", "text": "Stock", "size": 1 },
        { "type": "list", "items": [{ "label": "1.", "blocks": [paragraph("oats"), inner] }] },
        { "type": "table", "cells": [[{ "text": "Item" }, { "text": "Left" }], [{ "text": "Lentils" }, {}]] },
        { "type": "hologram", "depth": 3 },
        { "type": "pre", "language": "sh", "text": "ls\n\npwd" },
        { "type": "blockquote", "blocks": [paragraph("/new\nplease")], "credit": "Pat" },
        { "type": "details", "summary": "More", "blocks": [{ "type": "mathematical_expression", "expression": "x^2" }] },
        { "type": "photo", "photo": [{ "file_id": "p", "width": 9 }], "caption": { "text": "shelf" } },
    ]))).await;
    let expected = "🌻 read this (https://example.org/)\n# Stock\n1. oats\n  • [x] rolled\n| Item | Left |\n| Lentils |  |\n\
        ```sh\nls\n\npwd\n```\n> /new\n> please\n> Pat\nMore\nx^2\nshelf";
    assert_eq!((&*message.content.text, message.addressing), (expected, Addressing::Mention));
    assert_eq!(message.content.attachments[0].kind, AttachmentKind::Photo);
}

#[tokio::test]
async fn places_contacts_polls_and_the_like_are_written_out() {
    let fixture = Fixture::listening().await;
    let location = json!({ "latitude": 52.5, "longitude": -1.25 });
    let venue = json!({ "title": "Depot", "address": "1 Mill Lane", "location": location });
    let poll = json!({ "question": "Lunch?", "options": [{ "text": "Soup", "voter_count": 2 }, { "text": "Pie" }] });
    let tasks = json!([{ "text": "oats", "completion_date": 5 }, { "text": "tea" }]);
    for (fields, text) in [
        (json!({ "location": location }), "[Location] latitude 52.5, longitude -1.25"),
        (
            json!({ "venue": venue, "location": location }),
            "[Place] Depot, 1 Mill Lane (latitude 52.5, longitude -1.25)",
        ),
        (json!({ "contact": { "first_name": "Pat", "phone_number": "+15550100" } }), "[Contact] Pat, +15550100"),
        (json!({ "poll": poll }), "[Poll] Lunch?\n- Soup (votes: 2)\n- Pie (votes: 0)"),
        (json!({ "checklist": { "title": "Buy", "tasks": tasks } }), "[Checklist] Buy\n- [x] oats\n- [ ] tea"),
        (json!({ "dice": { "emoji": "🎲", "value": 4 } }), "[Dice] 🎲 4"),
        (json!({ "invoice": { "title": "Rent", "description": "June" } }), "[Invoice] Rent\nJune"),
    ] {
        assert_eq!(fixture.hear(fields).await.content.text, text);
    }
}

#[tokio::test]
async fn what_bots_cannot_see_is_an_attachment_that_fails_to_download() {
    let fixture = Fixture::listening().await;
    for (fields, name) in
        [(json!({ "story": { "id": 1 } }), "story"), (rich(json!([{ "type": "hologram" }])), "formatted message")]
    {
        let attachment = fixture.hear(fields).await.content.attachments.remove(0);
        assert_eq!(attachment.name.as_deref(), Some(name));
        assert!(matches!(fixture.adapter.download(&attachment, 9).await, Err(DownloadError::Failed(_))));
    }
    assert!(fixture.calls("getFile").is_empty());
}

#[tokio::test]
async fn a_reply_brings_the_words_and_files_of_any_kind_of_message() {
    let fixture = Fixture::listening().await;
    for (earlier, quoted, files) in [
        (rich(json!([paragraph("the build is red")])), "the build is red", 0),
        (json!({ "photo": [{ "file_id": "p" }] }), "[photo]", 1),
        (json!({ "document": { "file_id": "d" }, "caption": "the lease" }), "the lease", 1),
    ] {
        let id = fixture.telegram.push_message(Who::Bob, Room::Team, earlier);
        fixture.message().await;
        fixture.telegram.say(Who::Alice, Room::Team, Say { reply_to: Some(id), ..words("and this?") }).await;
        let content = fixture.message().await.content;
        assert_eq!((&*content.quote.unwrap().text, content.attachments.len()), (quoted, files));
    }
}

#[tokio::test]
async fn the_parts_of_a_paste_share_an_album_and_a_command_after_them_does_not() {
    let fixture = Fixture::listening().await;
    let first = fixture.hear(mention(&"a".repeat(4086), 100)).await;
    let second = fixture.hear(json!({ "text": format!("/tmp\n{}", "b".repeat(3000)), "date": 100 })).await;
    let third = fixture.hear(json!({ "text": "c".repeat(3000), "date": 101 })).await;
    assert!(first.album.is_some() && first.album == second.album && first.album == third.album);
    assert_eq!([first.split, second.split, third.split], [None, Some(Split::AtLimit), Some(Split::AtWhitespace)]);
    assert_eq!(fixture.hear(json!({ "text": "/stop", "date": 101 })).await.album, None);

    fixture.hear(json!({ "text": "d".repeat(4096), "date": 200 })).await;
    fixture.telegram.push_message(Who::Bob, Room::Team, json!({ "text": "someone else", "date": 200 }));
    assert_eq!(fixture.message().await.album, None);
    assert_eq!(fixture.hear(json!({ "text": "much later", "date": 210 })).await.album, None);
}

#[tokio::test]
async fn forwards_join_their_comment_even_when_the_store_refuses_them_at_first() {
    let fixture = Fixture::listening().await;
    fixture.heard.change(|heard| heard.failures = 1);
    fixture.telegram.push_messages(
        Who::Alice,
        Room::Team,
        [mention("true?", 100), forward("a", 100), forward("b", 101)],
    );
    let albums = [fixture.message().await.album, fixture.message().await.album, fixture.message().await.album];
    assert!(albums[0].is_some() && albums.iter().all(|album| *album == albums[0]), "{albums:?}");

    // A comment in an earlier poll is not held back, and its forward is still meant for the bot.
    assert_eq!(fixture.hear(mention("and this?", 200)).await.album, None);
    assert_eq!(fixture.hear(forward("c", 200)).await.addressing, Addressing::Mention);
    assert_eq!(fixture.hear(forward("d", 300)).await.addressing, Addressing::Nobody);
}
