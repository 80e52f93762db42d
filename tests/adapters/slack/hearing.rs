//! What the adapter makes of messages, commands and taps.

use sayso_core::adapter::DownloadError;
use sayso_core::id::{PlatformGroupId, ThreadId, UserId, WorkspaceId};
use sayso_core::inbound::{Addressing, AttachmentKind, AuthorKind, Inbound, Mention, Quote, QuoteKind};
use sayso_core::origin::Audience;
use sayso_core::outbound::{Outbound, Text};
use serde_json::json;

use super::{Scene, origin};
use crate::standins::slack::{BOT_USER, Failure, GROUP_DM, HOME, TEAM, THREAD};
use crate::standins::{Room, Say, StandIn, Upload, Who};

#[tokio::test]
async fn a_mention_in_a_channel_is_read_as_typed_and_opens_a_thread() {
    let scene = Scene::listening().await;
    let say = Say { text: "is a < b? ask {}".into(), to_bot: true, naming: Some(Who::Bob), ..Say::default() };
    let ts = scene.slack.say(Who::Alice, Room::Team, say).await;
    let message = scene.message().await;
    assert_eq!(message.content.text, "is a < b? ask @Bob");
    assert_eq!(message.mentions, [Mention { text: "@Bob".into(), user: UserId::new("U0BOB") }]);
    assert_eq!((message.author.name.as_str(), message.chat_name.as_deref()), ("Alice", Some("#team")));
    assert_eq!((origin(&message).audience, &origin(&message).thread), (Audience::Shared, &Some(ThreadId::new(ts))));
    assert!(message.reply_to.is_none());
}

#[tokio::test]
async fn twin_events_are_one_mention_whichever_comes_first_and_whichever_has_the_clients_id() {
    let scene = Scene::listening().await;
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
            scene.arrange(|workspace| workspace.raise(event));
        }
        let twins = scene.messages().await;
        assert_eq!((twins[0].addressing, twins[0].content.text.as_str()), (Addressing::Mention, "hi"));
        assert_eq!(json!(twins[0]), json!(twins[1]));
        assert!(!keys.contains(&twins[0].key));
        keys.push(twins[0].key.clone());
    }
}

#[tokio::test]
async fn a_message_repeated_under_another_ts_keeps_its_key_across_a_restart() {
    let mut scene = Scene::listening().await;
    let fields = json!({"text": "hi", "client_msg_id": "m1"});
    scene.slack.say_with(Who::Alice, Room::Team, fields.clone());
    let first = scene.message().await;
    scene.stop().await;
    scene.listen().await;
    scene.slack.say_with(Who::Alice, Room::Team, fields.clone());
    assert_eq!(scene.message().await.key, first.key);

    // Clients choose that id, so Bob can't use Alice's to silence her.
    scene.slack.say_with(Who::Bob, Room::Team, fields);
    assert_ne!(scene.messages().await.iter().find(|message| message.author.name == "Bob").unwrap().key, first.key);
}

#[tokio::test]
async fn edits_notices_own_posts_and_unknown_shapes_are_acknowledged_and_ignored() {
    let scene = Scene::listening().await;
    let place = scene.hear(Who::Owner, Room::Dm(Who::Owner), "hi").await.origin.place();
    let reply = Outbound::Reply("done".into());
    let own = scene.send(&place, &reply).await.unwrap();
    scene.adapter.edit(&place, &own, &scene.adapter.draw(&reply)[0]).await.unwrap();
    scene.slack.say_with(Who::Alice, Room::Team, json!({"subtype": "channel_join", "text": "joined"}));
    scene.slack.say_with(Who::Alice, Room::Team, json!({"text": format!("<@{BOT_USER}> /new"), "edited": {}}));
    scene.arrange(|workspace| {
        workspace.raise(json!({"type": "reaction_added", "user": "U0ALICE", "reaction": "eyes"}));
        workspace.raise(json!({"type": "message", "channel": {"id": 7}}));
        workspace.dispatch("new_kind", json!([1]), None);
        workspace.dispatch("interactive", json!({"type": "view_submission"}), None);
        workspace.announce(json!("no object at all"));
    });
    scene.slack.say_with(Who::Alice, Room::Team, json!({"text": "still here", "blocks": [{"type": "hologram"}]}));
    assert_eq!(scene.message().await.content.text, "still here");
}

#[tokio::test]
async fn other_bots_are_marked_and_cost_no_call() {
    let scene = Scene::listening().await;
    assert_eq!(scene.hear(Who::Robot, Room::Team, &format!("<@{BOT_USER}> hi")).await.author.kind, AuthorKind::Bot);
    scene.slack.say_with(Who::Robot, Room::Team, json!({"subtype": "bot_message", "user": null, "username": "Owner"}));
    let webhook = scene.message().await;
    assert_eq!((webhook.author.kind, origin(&webhook).author.as_str()), (AuthorKind::Bot, "B0ROBOT"));
    assert_eq!(scene.calls_of("users.info") + scene.calls_of("conversations.info"), 0);
}

#[tokio::test]
async fn chatter_costs_one_lookup_of_its_author_and_chat() {
    let scene = Scene::listening().await;
    for _ in 0..3 {
        assert_eq!(scene.hear(Who::Alice, Room::Team, "lunch, <@U0BOB>?").await.addressing, Addressing::Nobody);
    }
    assert_eq!((scene.calls_of("users.info"), scene.calls_of("conversations.info")), (1, 1));
}

#[tokio::test]
async fn only_a_one_to_one_chat_is_direct() {
    let scene = Scene::listening().await;
    let direct = scene.hear(Who::Alice, Room::Dm(Who::Alice), "hi").await;
    assert_eq!(
        (origin(&direct).audience, &origin(&direct).thread, &direct.chat_name),
        (Audience::Direct, &None, &None)
    );
    scene.slack.say_with(Who::Alice, Room::Team, json!({"channel": GROUP_DM, "text": "morning all"}));
    let group = scene.message().await;
    assert_eq!((origin(&group).audience, group.addressing), (Audience::Shared, Addressing::Nobody));
    assert_eq!(group.chat_name.as_deref(), Some("a group DM"));
}

#[tokio::test]
async fn a_reply_in_a_thread_names_the_root_and_brings_none_of_its_words() {
    let scene = Scene::listening().await;
    let reply = scene.hear(Who::Alice, Room::Thread, "and this?").await;
    assert_eq!((&origin(&reply).thread, &reply.content.quote), (&Some(ThreadId::new(THREAD)), &None));
    let root = reply.reply_to.unwrap();
    assert_eq!((root.message.as_str(), root.person), (THREAD, Some((UserId::new("U0BOB"), "Bob".into()))));

    let place = scene.hear(Who::Owner, Room::Dm(Who::Owner), "hi").await.origin.place();
    let card = scene.send(&place, &Outbound::Reply("a card".into())).await.unwrap();
    let say = Say { text: "not today".into(), reply_to: Some(card.to_string()), ..Say::default() };
    scene.slack.say(Who::Owner, Room::Dm(Who::Owner), say).await;
    let reason = scene.message().await;
    assert_eq!(reason.addressing, Addressing::ReplyToBot);
    assert_eq!(reason.reply_to.map(|root| (root.message, root.person)), Some((card, None)));
    assert_eq!(scene.calls_of("conversations.replies"), 0);
}

#[tokio::test]
async fn a_shared_message_is_a_quote_and_a_links_preview_is_not() {
    let scene = Scene::listening().await;
    let quote = |kind, author: &str, text: &str| Some(Quote { kind, author: Some(author.into()), text: text.into() });
    scene.slack.say(Who::Owner, Room::Team, Say { forwarding: Some("/new <now>".into()), ..Say::default() }).await;
    let forward = scene.message().await;
    assert_eq!((forward.content.text.as_str(), forward.reply_to.is_none()), ("", true));
    assert_eq!(forward.content.quote, quote(QuoteKind::Forward, "Stranger", "/new <now>"));

    scene.slack.say(Who::Owner, Room::Team, Say { reply_to: Some(THREAD.into()), ..Say::default() }).await;
    let reply = scene.message().await;
    assert_eq!(reply.content.quote, quote(QuoteKind::Reply, "Bob", "a thread"));
    assert_eq!(reply.reply_to.unwrap().person.unwrap().0.as_str(), "U0BOB");

    scene.slack.say_with(Who::Owner, Room::Team, json!({"text": "see", "attachments": [{"text": "a page", "ts": 5}]}));
    assert_eq!(scene.message().await.content.quote, None);
}

#[tokio::test]
async fn a_visitor_never_passes_for_a_member() {
    let scene = Scene::listening().await;
    scene.arrange(|workspace| workspace.visitors.push(Who::Stranger));
    let home = Some(WorkspaceId::new(HOME));
    assert_eq!(origin(&scene.hear(Who::Alice, Room::Team, "hi").await).author_workspace, home);
    scene.slack.say_with(Who::Stranger, Room::Team, json!({"text": "hi", "team": HOME, "user_team": HOME}));
    let visitor = scene.message().await;
    assert_eq!(origin(&visitor).workspace, home);
    assert_eq!(origin(&visitor).author_workspace, Some(WorkspaceId::new("T0ABROAD")));
    scene.fail("users.info", Failure::Code("user_not_visible"));
    assert_eq!(origin(&scene.hear(Who::Bob, Room::Team, "hi").await).author_workspace, None);
}

#[tokio::test]
async fn someone_admitted_without_a_lookup_is_not_kept_waiting_by_one() {
    let scene = Scene::listening().await;
    scene.fail("users.info", Failure::NoAnswer);
    let message = scene.hear(Who::Owner, Room::Dm(Who::Owner), "hi").await;
    assert_eq!((message.author.name.as_str(), &origin(&message).author_workspace), ("U0OWNER", &None));
}

#[tokio::test]
async fn only_the_user_groups_in_use_are_looked_up() {
    let scene = Scene::listening().await;
    scene.arrange(|workspace| workspace.user_groups.extend([("S1", vec![Who::Alice]), ("S2", vec![Who::Alice])]));
    scene.heard.change(|heard| heard.platform_groups_in_use = vec![PlatformGroupId::new("S1")]);
    assert_eq!(origin(&scene.hear(Who::Alice, Room::Team, "hi").await).platform_groups, [PlatformGroupId::new("S1")]);
    assert_eq!(origin(&scene.hear(Who::Bob, Room::Team, "hi").await).platform_groups, []);
    assert_eq!(scene.calls_of("usergroups.users.list"), 1);
}

#[tokio::test]
async fn files_are_described_at_once_and_fetched_only_when_asked_for() {
    let scene = Scene::listening().await;
    let kinds = [("a.png", "image/png"), ("b.ogg", "audio/ogg"), ("c.txt", "text/plain")];
    let files = kinds.map(|(name, media_type)| Upload { name, media_type, bytes: b"content".to_vec() }).to_vec();
    scene.slack.say(Who::Alice, Room::Team, Say { files, to_bot: true, ..Say::default() }).await;
    let files = scene.message().await.content.attachments;
    let kinds: Vec<_> = files.iter().map(|file| file.kind).collect();
    assert_eq!(kinds, [AttachmentKind::Photo, AttachmentKind::Voice, AttachmentKind::File]);
    assert_eq!((files[2].name.as_deref(), files[2].bytes), (Some("c.txt"), Some(7)));
    assert_eq!(scene.adapter.download(&files[1], 6).await, Err(DownloadError::TooLarge));
    assert_eq!(scene.adapter.download(&files[2], 7).await, Ok(b"content".to_vec()));
    assert_eq!(scene.slack.wall().read(|wall| wall.downloads.clone()), ["c.txt"]);

    let elsewhere = Scene::quiet().await;
    let url = elsewhere.slack.api_url().replace("/api", "/files/F1/a.png");
    scene.arrange(|workspace| workspace.files.get_mut(files[0].handle.as_str()).unwrap().0["url_private"] = url.into());
    assert_eq!(
        scene.adapter.download(&files[0], 7).await,
        Err(DownloadError::Failed("it is not kept on Slack".into()))
    );
    assert!(elsewhere.slack.wall().read(|wall| wall.downloads.is_empty()));

    scene.arrange(|workspace| workspace.missing_scopes.push("files:read"));
    assert!(scene.adapter.download(&files[2], 99).await.unwrap_err().to_string().contains("lacks files:read"));
}

#[tokio::test]
async fn native_commands_are_spelt_as_if_typed_and_answered_privately() {
    let scene = Scene::listening().await;
    for (line, typed) in [
        ("/guardrails", "/guardrails"),
        ("/guardrails deny here run a > b", "/guardrails deny here run a > b"),
        ("/sayso", "/help"),
        ("/sayso /stop", "/stop"),
        ("/sayso deploy to staging", "/deploy to staging"),
    ] {
        scene.slack.native_command(Who::Owner, Room::Team, line).await;
        let command = scene.message().await;
        assert_eq!(
            (command.content.text.as_str(), command.addressing, &command.id),
            (typed, Addressing::Mention, &None)
        );
        assert_eq!(origin(&command).audience, Audience::Shared);
    }
    scene.slack.native_command(Who::Owner, Room::Dm(Who::Owner), "/whoami").await;
    let command = scene.message().await;
    assert_eq!(origin(&command).audience, Audience::Direct);
    let interaction = command.interaction.unwrap();
    scene.adapter.acknowledge(&interaction, None).await.unwrap();
    assert_eq!(scene.calls_of("respond"), 0);
    scene.adapter.acknowledge(&interaction, Some(&Text::default().plain("You are ").bold("owner"))).await.unwrap();
    assert!(scene.slack.wall().read(|wall| wall.whispers.contains(&(Who::Owner, "You are owner".into()))));

    scene.adapter.acknowledge(&interaction, Some(&Text::default().plain("rule\n".repeat(9000)))).await.unwrap();
    assert_eq!(scene.calls_of("respond"), 1 + 5);
    assert!(scene.slack.wall().read(|wall| wall.whispers.last().unwrap().1.contains("no more here")));
    assert!(scene.posts().is_empty());
}

#[tokio::test]
async fn a_tap_comes_from_the_place_of_its_card() {
    let scene = Scene::listening().await;
    for room in [Room::Dm(Who::Owner), Room::Thread] {
        let asked = scene.hear(Who::Owner, room, "hi").await.origin;
        let card = scene.send(&asked.place(), &Outbound::Reply("a card".into())).await.unwrap();
        if room != Room::Thread {
            scene.slack.say(Who::Owner, room, Say { reply_to: Some(card.to_string()), ..Say::default() }).await;
            scene.message().await;
        }
        let post = scene.posts().pop().unwrap();
        scene.slack.press(Who::Owner, &post, "ok:1").await;
        scene.slack.press(Who::Owner, &post, "ok:1").await;
        let [Inbound::Tap(tap), Inbound::Tap(again)] = &scene.events().await[..] else { panic!("not two taps") };
        assert_eq!((&tap.origin, &tap.message, tap.data.as_str()), (&asked, &card, "ok:1"));
        assert_ne!(tap.key, again.key);
    }
}
