//! What the adapter makes of messages, commands and taps.

use sayso_core::adapter::DownloadError;
use sayso_core::id::{PlatformGroupId, ThreadId, UserId, WorkspaceId};
use sayso_core::inbound::{Addressing, AttachmentKind, AuthorKind, Inbound, Mention, Quote, QuoteKind};
use sayso_core::origin::Audience;
use sayso_core::outbound::{Outbound, Text};
use serde_json::json;

use super::{Fixture, origin};
use crate::standins::slack::{BOT_USER, Failure, GROUP_DM, HOME, TEAM, THREAD};
use crate::standins::{Room, Say, StandIn, Upload, Who};

#[tokio::test]
async fn a_mention_in_a_channel_is_read_as_typed_and_opens_a_thread() {
    let fixture = Fixture::listening().await;
    let say = Say { text: "is a < b? ask {}".into(), to_bot: true, naming: Some(Who::Bob), ..Say::default() };
    let ts = fixture.slack.say(Who::Alice, Room::Team, say).await;
    let message = fixture.message().await;
    assert_eq!(message.content.text, "is a < b? ask @Bob");
    assert_eq!(message.mentions, [Mention { text: "@Bob".into(), user: UserId::new("U0BOB") }]);
    assert_eq!((message.author.name.as_str(), message.chat_name.as_deref()), ("Alice", Some("#team")));
    assert_eq!((origin(&message).audience, &origin(&message).thread), (Audience::Shared, &Some(ThreadId::new(ts))));
    assert!(message.reply_to.is_none());
}

#[tokio::test]
async fn twin_events_are_one_mention_whichever_comes_first_and_whichever_has_the_clients_id() {
    let fixture = Fixture::listening().await;
    let mut keys = Vec::new();
    for (ts, kinds, ids) in [
        ("1.000001", ["message", "app_mention"], [Some("a"), Some("a")]),
        ("1.000002", ["app_mention", "message"], [Some("b"), Some("b")]),
        ("1.000003", ["app_mention", "message"], [Some("c"), None]),
        ("1.000004", ["message", "app_mention"], [None, Some("d")]),
    ] {
        for (kind, id) in kinds.into_iter().zip(ids) {
            let text = format!("<@{BOT_USER}> hi");
            let event =
                json!({"type": kind, "channel": TEAM, "user": "U0ALICE", "ts": ts, "client_msg_id": id, "text": text});
            fixture.arrange(|workspace| workspace.raise(event));
        }
        let twins = fixture.messages().await;
        assert_eq!((twins[0].addressing, twins[0].content.text.as_str()), (Addressing::Mention, "hi"));
        assert_eq!(json!(twins[0]), json!(twins[1]));
        assert!(!keys.contains(&twins[0].key));
        keys.push(twins[0].key.clone());
    }
}

#[tokio::test]
async fn a_message_repeated_under_another_ts_keeps_its_key_across_a_restart() {
    let mut fixture = Fixture::listening().await;
    let fields = json!({"text": "hi", "client_msg_id": "m1"});
    fixture.slack.say_with(Who::Alice, Room::Team, fields.clone());
    let first = fixture.message().await;
    fixture.stop().await;
    fixture.listen().await;
    fixture.slack.say_with(Who::Alice, Room::Team, fields.clone());
    assert_eq!(fixture.message().await.key, first.key);

    // Clients choose that id, so Bob can't use Alice's to silence her.
    fixture.slack.say_with(Who::Bob, Room::Team, fields);
    assert_ne!(fixture.messages().await.iter().find(|message| message.author.name == "Bob").unwrap().key, first.key);
}

#[tokio::test]
async fn edits_notices_own_posts_and_unknown_shapes_are_acknowledged_and_ignored() {
    let fixture = Fixture::listening().await;
    let place = fixture.hear(Who::Owner, Room::Dm(Who::Owner), "hi").await.origin.place();
    let reply = Outbound::Reply("done".into());
    let own = fixture.send(&place, &reply).await.unwrap();
    fixture.adapter.edit(&place, &own, &fixture.adapter.render(&reply)[0]).await.unwrap();
    fixture.slack.say_with(Who::Alice, Room::Team, json!({"subtype": "channel_join", "text": "joined"}));
    fixture.slack.say_with(Who::Alice, Room::Team, json!({"text": format!("<@{BOT_USER}> /new"), "edited": {}}));
    fixture.arrange(|workspace| {
        workspace.raise(json!({"type": "reaction_added", "user": "U0ALICE", "reaction": "eyes"}));
        workspace.raise(json!({"type": "message", "channel": {"id": 7}}));
        workspace.dispatch("new_kind", json!([1]), None);
        workspace.dispatch("interactive", json!({"type": "view_submission"}), None);
        workspace.announce(json!("no object at all"));
    });
    fixture.slack.say_with(Who::Alice, Room::Team, json!({"text": "still here", "blocks": [{"type": "hologram"}]}));
    assert_eq!(fixture.message().await.content.text, "still here");
}

#[tokio::test]
async fn other_bots_are_marked_and_cost_no_call() {
    let fixture = Fixture::listening().await;
    assert_eq!(fixture.hear(Who::Robot, Room::Team, &format!("<@{BOT_USER}> hi")).await.author.kind, AuthorKind::Bot);
    fixture.slack.say_with(
        Who::Robot,
        Room::Team,
        json!({"subtype": "bot_message", "user": null, "username": "Owner"}),
    );
    let webhook = fixture.message().await;
    assert_eq!((webhook.author.kind, origin(&webhook).author.as_str()), (AuthorKind::Bot, "B0ROBOT"));
    assert_eq!(fixture.calls_of("users.info") + fixture.calls_of("conversations.info"), 0);
}

#[tokio::test]
async fn chatter_costs_one_lookup_of_its_author_and_chat() {
    let fixture = Fixture::listening().await;
    for _ in 0..3 {
        assert_eq!(fixture.hear(Who::Alice, Room::Team, "lunch, <@U0BOB>?").await.addressing, Addressing::Nobody);
    }
    assert_eq!((fixture.calls_of("users.info"), fixture.calls_of("conversations.info")), (1, 1));
}

#[tokio::test]
async fn only_a_one_to_one_chat_is_direct() {
    let fixture = Fixture::listening().await;
    let direct = fixture.hear(Who::Alice, Room::Dm(Who::Alice), "hi").await;
    assert_eq!(
        (origin(&direct).audience, &origin(&direct).thread, &direct.chat_name),
        (Audience::Direct, &None, &None)
    );
    fixture.slack.say_with(Who::Alice, Room::Team, json!({"channel": GROUP_DM, "text": "morning all"}));
    let group = fixture.message().await;
    assert_eq!((origin(&group).audience, group.addressing), (Audience::Shared, Addressing::Nobody));
    assert_eq!(group.chat_name.as_deref(), Some("a group DM"));
}

#[tokio::test]
async fn a_reply_in_a_thread_names_the_root_and_brings_none_of_its_words() {
    let fixture = Fixture::listening().await;
    let reply = fixture.hear(Who::Alice, Room::Thread, "and this?").await;
    assert_eq!((&origin(&reply).thread, &reply.content.quote), (&Some(ThreadId::new(THREAD)), &None));
    let root = reply.reply_to.unwrap();
    assert_eq!((root.message.as_str(), root.person), (THREAD, Some((UserId::new("U0BOB"), "Bob".into()))));

    let place = fixture.hear(Who::Owner, Room::Dm(Who::Owner), "hi").await.origin.place();
    let card = fixture.send(&place, &Outbound::Reply("a card".into())).await.unwrap();
    let say = Say { text: "not today".into(), reply_to: Some(card.to_string()), ..Say::default() };
    fixture.slack.say(Who::Owner, Room::Dm(Who::Owner), say).await;
    let reason = fixture.message().await;
    assert_eq!(reason.addressing, Addressing::ReplyToBot);
    let root = reason.reply_to.unwrap();
    assert_eq!((root.message, root.person, root.own_post.as_deref()), (card, None, Some("a card")));
    assert_eq!(fixture.calls_of("conversations.replies"), 1, "only the bot's own post is read");
}

#[tokio::test]
async fn a_shared_message_is_a_quote_and_a_links_preview_is_not() {
    let fixture = Fixture::listening().await;
    let quote = |kind, author: &str, text: &str| Some(Quote { kind, author: Some(author.into()), text: text.into() });
    fixture.slack.say(Who::Owner, Room::Team, Say { forwarding: Some("/new <now>".into()), ..Say::default() }).await;
    let forward = fixture.message().await;
    assert_eq!((forward.content.text.as_str(), forward.reply_to.is_none()), ("", true));
    assert_eq!(forward.content.quote, quote(QuoteKind::Forward, "Stranger", "/new <now>"));

    fixture.slack.say(Who::Owner, Room::Team, Say { reply_to: Some(THREAD.into()), ..Say::default() }).await;
    let reply = fixture.message().await;
    assert_eq!(reply.content.quote, quote(QuoteKind::Reply, "Bob", "a thread"));
    assert_eq!(reply.reply_to.unwrap().person.unwrap().0.as_str(), "U0BOB");

    fixture.slack.say_with(
        Who::Owner,
        Room::Team,
        json!({"text": "see", "attachments": [{"text": "a page", "ts": 5}]}),
    );
    assert_eq!(fixture.message().await.content.quote, None);
}

#[tokio::test]
async fn a_visitor_never_passes_for_a_member() {
    let fixture = Fixture::listening().await;
    fixture.arrange(|workspace| workspace.visitors.push(Who::Stranger));
    let home = Some(WorkspaceId::new(HOME));
    assert_eq!(origin(&fixture.hear(Who::Alice, Room::Team, "hi").await).author_workspace, home);
    fixture.slack.say_with(Who::Stranger, Room::Team, json!({"text": "hi", "team": HOME, "user_team": HOME}));
    let visitor = fixture.message().await;
    assert_eq!(origin(&visitor).workspace, home);
    assert_eq!(origin(&visitor).author_workspace, Some(WorkspaceId::new("T0ABROAD")));
    fixture.fail("users.info", Failure::Code("user_not_visible"));
    assert_eq!(origin(&fixture.hear(Who::Bob, Room::Team, "hi").await).author_workspace, None);
}

#[tokio::test]
async fn someone_admitted_without_a_lookup_is_not_kept_waiting_by_one() {
    let fixture = Fixture::listening().await;
    fixture.fail("users.info", Failure::NoAnswer);
    let message = fixture.hear(Who::Owner, Room::Dm(Who::Owner), "hi").await;
    assert_eq!((message.author.name.as_str(), &origin(&message).author_workspace), ("U0OWNER", &None));
}

#[tokio::test]
async fn only_the_user_groups_in_use_are_looked_up() {
    let fixture = Fixture::listening().await;
    fixture.arrange(|workspace| workspace.user_groups.extend([("S1", vec![Who::Alice]), ("S2", vec![Who::Alice])]));
    fixture.heard.change(|heard| heard.platform_groups_in_use = vec![PlatformGroupId::new("S1")]);
    assert_eq!(origin(&fixture.hear(Who::Alice, Room::Team, "hi").await).platform_groups, [PlatformGroupId::new("S1")]);
    assert_eq!(origin(&fixture.hear(Who::Bob, Room::Team, "hi").await).platform_groups, []);
    assert_eq!(fixture.calls_of("usergroups.users.list"), 1);
}

#[tokio::test]
async fn files_are_described_at_once_and_fetched_only_when_asked_for() {
    let fixture = Fixture::listening().await;
    let kinds = [("a.png", "image/png"), ("b.ogg", "audio/ogg"), ("c.txt", "text/plain")];
    let files = kinds.map(|(name, media_type)| Upload { name, media_type, bytes: b"content".to_vec() }).to_vec();
    fixture.slack.say(Who::Alice, Room::Team, Say { files, to_bot: true, ..Say::default() }).await;
    let files = fixture.message().await.content.attachments;
    let kinds: Vec<_> = files.iter().map(|file| file.kind).collect();
    assert_eq!(kinds, [AttachmentKind::Photo, AttachmentKind::Voice, AttachmentKind::File]);
    assert_eq!((files[2].name.as_deref(), files[2].bytes), (Some("c.txt"), Some(7)));
    assert_eq!(fixture.adapter.download(&files[1], 6).await, Err(DownloadError::TooLarge));
    assert_eq!(fixture.adapter.download(&files[2], 7).await, Ok(b"content".to_vec()));
    assert_eq!(fixture.slack.transcript().read(|transcript| transcript.downloads.clone()), ["c.txt"]);

    let elsewhere = Fixture::quiet().await;
    let url = elsewhere.slack.api_url().replace("/api", "/files/F1/a.png");
    fixture
        .arrange(|workspace| workspace.files.get_mut(files[0].handle.as_str()).unwrap().0["url_private"] = url.into());
    assert_eq!(
        fixture.adapter.download(&files[0], 7).await,
        Err(DownloadError::Failed("it is not kept on Slack".into()))
    );
    assert!(elsewhere.slack.transcript().read(|transcript| transcript.downloads.is_empty()));

    fixture.arrange(|workspace| workspace.missing_scopes.push("files:read"));
    assert!(fixture.adapter.download(&files[2], 99).await.unwrap_err().to_string().contains("lacks files:read"));
}

#[tokio::test]
async fn native_commands_are_spelt_as_if_typed_and_answered_privately() {
    let fixture = Fixture::listening().await;
    for (line, typed) in [
        ("/guardrails", "/guardrails"),
        ("/guardrails deny here run a > b", "/guardrails deny here run a > b"),
        ("/sayso", "/help"),
        ("/sayso /stop", "/stop"),
        ("/sayso deploy to staging", "/deploy to staging"),
    ] {
        fixture.slack.native_command(Who::Owner, Room::Team, line).await;
        let command = fixture.message().await;
        assert_eq!(
            (command.content.text.as_str(), command.addressing, &command.id),
            (typed, Addressing::Mention, &None)
        );
        assert_eq!(origin(&command).audience, Audience::Shared);
    }
    fixture.slack.native_command(Who::Owner, Room::Dm(Who::Owner), "/whoami").await;
    let command = fixture.message().await;
    assert_eq!(origin(&command).audience, Audience::Direct);
    let interaction = command.interaction.unwrap();
    fixture.adapter.acknowledge(&interaction, None).await.unwrap();
    assert_eq!(fixture.calls_of("respond"), 0);
    fixture
        .adapter
        .acknowledge(&interaction, Some(&Text::default().plain("You are ").bold("owner").into()))
        .await
        .unwrap();
    assert!(
        fixture
            .slack
            .transcript()
            .read(|transcript| transcript.private_answers.contains(&(Who::Owner, "You are owner".into())))
    );

    fixture
        .adapter
        .acknowledge(&interaction, Some(&Text::default().plain("rule\n".repeat(9000)).into()))
        .await
        .unwrap();
    assert_eq!(fixture.calls_of("respond"), 1 + 5);
    assert!(
        fixture.slack.transcript().read(|transcript| transcript
            .private_answers
            .last()
            .unwrap()
            .1
            .contains("no more here"))
    );
    assert!(fixture.posts().is_empty());
}

#[tokio::test]
async fn a_tap_comes_from_the_place_of_its_card() {
    let fixture = Fixture::listening().await;
    for room in [Room::Dm(Who::Owner), Room::Thread] {
        let asked = fixture.hear(Who::Owner, room, "hi").await.origin;
        let card = fixture.send(&asked.place(), &Outbound::Reply("a card".into())).await.unwrap();
        if room != Room::Thread {
            fixture.slack.say(Who::Owner, room, Say { reply_to: Some(card.to_string()), ..Say::default() }).await;
            fixture.message().await;
        }
        let post = fixture.posts().pop().unwrap();
        fixture.slack.press(Who::Owner, &post, "ok:1").await;
        fixture.slack.press(Who::Owner, &post, "ok:1").await;
        let [Inbound::Tap(tap), Inbound::Tap(again)] = &fixture.events().await[..] else { panic!("not two taps") };
        assert_eq!((&tap.origin, &tap.message, tap.data.as_str()), (&asked, &card, "ok:1"));
        assert_ne!(tap.key, again.key);

        // An answer through the response address would appear outside a thread.
        fixture.adapter.acknowledge(&tap.interaction, Some(&Text::default().plain("Too late.").into())).await.unwrap();
        let in_thread = usize::from(room == Room::Thread);
        assert_eq!((fixture.calls_of("respond"), fixture.calls_of("chat.postEphemeral")), (1, in_thread));
    }
}
