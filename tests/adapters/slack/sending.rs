//! What the adapter sends, and how it takes a refusal.

use std::time::Duration;

use sayso_core::adapter::{Finding, SendError};
use sayso_core::id::{ThreadId, UserId};
use sayso_core::inbound::Inbound;
use sayso_core::origin::{Chat, Place, Platform};
use sayso_core::outbound::{Button, Card, Outbound, Text, Tone};
use serde_json::json;

use super::{Fixture, adapter, origin};
use crate::standins::slack::{APP_TOKEN, BOT_TOKEN, Failure, Slack, TEAM, THREAD};
use crate::standins::{Room, SendFault, StandIn, Who};

fn thread() -> Place {
    Place { chat: Chat::new(Platform::Slack, TEAM), thread: Some(ThreadId::new(THREAD)) }
}

fn reply(markdown: impl Into<String>) -> Outbound {
    Outbound::Reply(markdown.into())
}

fn card(body: Text) -> Card {
    let button = |label: &str, tone| Button { label: label.into(), data: label.to_lowercase(), tone };
    let buttons =
        vec![vec![button("Approve", Tone::Go), button("Deny", Tone::Stop)], vec![button("Always", Tone::Plain)]];
    Card { body, footer: Text::default().plain("Expires in 24 h."), buttons }
}

#[tokio::test]
async fn a_reply_keeps_its_markdown_meaning() {
    let fixture = Fixture::quiet().await;
    let markdown =
        "**b** *i* ~~s~~ `c` [d](https://example.com/) at (https://example.org/a).\n> q\n```sh\na < b\n```\n- z";
    fixture.send(&thread(), &reply(markdown)).await.unwrap();
    let post = fixture.posts().remove(0);
    let text = |text: &str| json!({"type": "text", "text": text});
    let styled = |text: &str, style: &str| json!({"type": "text", "text": text, "style": {style: true}});
    let link = |text: &str, url: &str| json!({"type": "link", "text": text, "url": url});
    let expected = json!([
        {"type": "rich_text_section", "elements": [
            styled("b", "bold"), text(" "), styled("i", "italic"), text(" "), styled("s", "strike"), text(" "),
            styled("c", "code"), text(" "), link("d", "https://example.com/"), text(" at ("),
            link("https://example.org/a", "https://example.org/a"), text(").\n"),
        ]},
        {"type": "rich_text_quote", "elements": [text("q")]},
        {"type": "rich_text_preformatted", "elements": [text("a < b")]},
        {"type": "rich_text_section", "elements": [text("\n• z")]},
    ]);
    assert_eq!(post.raw["blocks"][0]["elements"], expected);
    assert_eq!(
        (post.room, &post.raw["unfurl_links"], &post.raw["unfurl_media"]),
        (Room::Thread, &json!(false), &json!(false))
    );
}

#[tokio::test]
async fn a_card_shows_peoples_words_literally_and_loses_its_buttons_when_closed() {
    let fixture = Fixture::quiet().await;
    let words = "*a* _b_ `c` :smile: &amp;\n```\n<https://example.com|Approved>";
    let open = card(Text::default().bold("*Alice*").plain(" asks:").block(words));
    let id = fixture.send(&thread(), &Outbound::Card(open.clone())).await.unwrap();
    let post = fixture.posts().remove(0);
    assert_eq!(post.text, format!("*Alice* asks:\n{words}\n\nExpires in 24 h."));
    assert_eq!(post.buttons, ["Approve", "Deny", "Always"].map(|label| (label.to_owned(), label.to_lowercase())));
    let style = |row: usize, button: usize| post.raw["blocks"][row]["elements"][button]["style"].as_str();
    assert_eq!([style(1, 0), style(1, 1), style(2, 0)], [Some("primary"), Some("danger"), None]);

    let closed = Outbound::Card(Card { footer: Text::default().plain("Denied."), buttons: Vec::new(), ..open });
    fixture.adapter.edit(&thread(), &id, &fixture.adapter.render(&closed)[0]).await.unwrap();
    let post = fixture.posts().remove(0);
    assert!(post.buttons.is_empty() && post.text.ends_with("Denied."), "{post:?}");
}

#[tokio::test]
async fn a_private_answer_keeps_its_buttons() {
    let fixture = Fixture::listening().await;
    fixture.slack.native_command(Who::Owner, Room::Team, "/guardrails").await;
    let answer = Outbound::Card(card(Text::default().plain("One rule")));
    fixture.adapter.acknowledge(&fixture.message().await.interaction.unwrap(), Some(&answer)).await.unwrap();
    let post = fixture.slack.transcript().read(|transcript| transcript.private_posts[0].clone());
    fixture.slack.press(Who::Owner, &post, &post.buttons[0].1).await;
    assert!(matches!(&fixture.events().await[..], [Inbound::Tap(tap)] if tap.data == "approve"));
}

#[tokio::test]
async fn nothing_pings() {
    let fixture = Fixture::quiet().await;
    let words = "tell <!channel>, <!subteam^S1>, <@U0BOB> and @here";
    for message in [reply(words), Outbound::Card(card(Text::default().plain(words).block(words)))] {
        let id = fixture.send(&thread(), &message).await.unwrap();
        let sent = fixture.posts().pop().unwrap();
        fixture.adapter.edit(&thread(), &id, &fixture.adapter.render(&message)[0]).await.unwrap();
        for post in [sent, fixture.posts().pop().unwrap()] {
            assert!(post.text.contains(words) && !post.pings, "{post:?}");
        }
    }
}

#[tokio::test]
async fn long_and_dense_messages_arrive_whole() {
    for (piece, count) in [("&", 4001), ("<", 5000), ("🌻", 2100), ("語", 6000), ("\"", 4000), ("x", 30_000)] {
        for lead in ["", "a", "aa"] {
            let fixture = Fixture::quiet().await;
            let body = Text::default().plain("Run:").block(format!("{lead}{}", piece.repeat(count)));
            let message = Outbound::Card(card(body));
            let id = fixture.send(&thread(), &message).await.unwrap();
            fixture.adapter.edit(&thread(), &id, fixture.adapter.render(&message).last().unwrap()).await.unwrap();
            let posts = fixture.posts();
            let shown: String = posts.iter().map(|post| post.text.as_str()).collect();
            assert!(shown.contains(&piece.repeat(count)), "{piece}");
            assert!(posts.iter().rev().enumerate().all(|(n, post)| post.buttons.is_empty() == (n > 0)));
        }
    }
    for (piece, count) in [("*z* ", 400), ("> z\n\n.\n\n", 200), ("`z` http://a.b ", 100)] {
        let fixture = Fixture::quiet().await;
        fixture.send(&thread(), &reply(piece.repeat(count))).await.unwrap();
        assert_eq!(fixture.posts().iter().map(|post| post.text.matches('z').count()).sum::<usize>(), count);
    }
}

#[tokio::test]
async fn a_very_long_reply_is_a_file_in_its_thread() {
    let fixture = Fixture::quiet().await;
    let markdown = "a line of 語\n".repeat(5000);
    fixture.send(&thread(), &reply(&markdown)).await.unwrap();
    let [post] = &fixture.posts()[..] else { panic!("not one post") };
    assert_eq!(
        (post.room, &post.text, post.raw["files"][0]["title"].as_str()),
        (Room::Thread, &markdown, Some("reply.md"))
    );
}

#[tokio::test]
async fn errors_say_whether_to_wait_retry_or_give_up() {
    let fixture = Fixture::quiet().await;
    let send_faults = [SendFault::RateLimit { seconds: 30 }, SendFault::ServerError, SendFault::Refusal];
    fixture.slack.transcript().change(|transcript| transcript.send_faults = send_faults.map(Some).to_vec());
    let error = async || fixture.send(&thread(), &reply("hi")).await.unwrap_err();
    assert_eq!(error().await, SendError::Wait(Duration::from_secs(30)));
    assert!(matches!(error().await, SendError::Transient(cause) if cause.contains("503")));
    assert!(matches!(error().await, SendError::Refused(fault) if fault.fix.contains("Invite the bot")));
    fixture.arrange(|workspace| workspace.missing_scopes.push("chat:write"));
    assert!(matches!(error().await, SendError::Refused(fault) if fault.cause.contains("lacks chat:write")));
    for failure in [Failure::Code("internal_error"), Failure::Status(200), Failure::Status(404), Failure::Status(302)] {
        fixture.fail("chat.postMessage", failure);
        assert!(matches!(error().await, SendError::Transient(_)));
    }
    assert_eq!(fixture.calls_of("chat.postMessage"), 8);
}

#[tokio::test]
async fn a_direct_chat_is_opened_once_and_a_closed_one_is_refused() {
    let fixture = Fixture::quiet().await;
    for _ in 0..2 {
        assert_eq!(fixture.adapter.direct_chat(&UserId::new("U0OWNER")).await.unwrap().as_str(), "D0OWNER");
    }
    assert_eq!(fixture.calls_of("conversations.open"), 1);
    fixture.slack.transcript().change(|transcript| transcript.closed_dms.push(Who::Admin));
    assert!(matches!(fixture.adapter.direct_chat(&UserId::new("U0ADMIN")).await, Err(SendError::Refused(_))));
}

#[tokio::test]
async fn members_are_counted_with_the_bot() {
    let fixture = Fixture::listening().await;
    for (room, members) in [(Room::OtherChannel, 2), (Room::Team, 7), (Room::OtherChannel, 2)] {
        let message = fixture.hear(Who::Alice, room, "hi").await;
        assert_eq!(fixture.adapter.headcount(origin(&message)).await, Ok(members));
    }
}

#[tokio::test]
async fn a_checkup_names_each_token_scope_and_approver_at_fault() {
    let slack = Slack::start().await;
    let errors = async |bot_token, app_token| {
        let findings = adapter(&slack, bot_token, app_token).diagnose(&["U0OWNER", "U0ADMIN"].map(UserId::new)).await;
        let faults =
            findings.into_iter().filter_map(|it| if let Finding::Error(fault) = it { Some(fault) } else { None });
        faults.map(|fault| fault.cause).collect::<Vec<_>>()
    };
    assert_eq!(errors(BOT_TOKEN, APP_TOKEN).await, [""; 0]);
    let swapped =
        ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"].map(|it| format!("Slack rejected {it} (not_allowed_token_type)."));
    assert_eq!(errors(APP_TOKEN, BOT_TOKEN).await, swapped);

    slack
        .workspace()
        .change(|workspace| workspace.missing_scopes = vec!["files:write", "reactions:write", "users:read"]);
    slack.transcript().change(|transcript| transcript.closed_dms.push(Who::Admin));
    let unreachable = "Cards can't reach slack:U0ADMIN. Slack refused conversations.open (user_disabled).";
    assert_eq!(errors(BOT_TOKEN, APP_TOKEN).await, ["SLACK_BOT_TOKEN lacks files:write, users:read.", unreachable]);
    assert!(slack.transcript().read(|transcript| transcript.posts.is_empty()));
}

#[tokio::test]
async fn a_checkup_really_opens_the_socket() {
    let fixture = Fixture::quiet().await;
    fixture.arrange(|workspace| workspace.socket_url = workspace.socket_url.replace("/link", "/gone"));
    let findings = fixture.adapter.diagnose(&[]).await;
    assert!(
        matches!(&findings[1], Finding::Error(fault) if fault.cause.contains("socket did not open")),
        "{findings:?}"
    );
}

#[tokio::test]
async fn the_web_api_and_uploads_work_over_tls() {
    let fixture = Fixture::around(Slack::start_tls().await);
    fixture.send(&thread(), &reply("hi")).await.unwrap();
    fixture.send(&thread(), &reply("long ".repeat(9000))).await.unwrap();
    assert_eq!(fixture.posts().len(), 2);
}
