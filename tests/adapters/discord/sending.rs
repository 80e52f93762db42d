//! What the bot posts, as people see it.

use std::time::Duration;

use sayso_core::adapter::Post as Sending;
use sayso_core::id::UserId;
use serde_json::json;

use super::*;
use crate::standins::SendFault;

const SUPPRESS_EMBEDS: u64 = 4;

fn plain(text: &str) -> Part {
    Part::Message { markup: text.into(), buttons: Vec::new() }
}

fn joined(posts: &[Post]) -> String {
    posts.iter().map(|post| post.text.as_str()).collect::<Vec<_>>().join("\n")
}

#[tokio::test]
async fn a_send_that_is_repeated_posts_once_even_if_what_it_answers_is_gone() {
    let fixture = Fixture::idle().await;
    let (nonce, gone) = (Nonce::random().for_part(0), MessageId::new("1"));
    let post = Sending { place: &place(Room::Thread), reply_to: Some(&gone), part: &plain("once"), nonce: &nonce };
    assert_eq!(fixture.adapter.send(post).await.unwrap(), fixture.adapter.send(post).await.unwrap());
    let posts = fixture.discord.transcript().read(|transcript| transcript.posts.clone());
    assert_eq!((posts.len(), posts[0].room, posts[0].pings), (1, Room::Thread, false));
    assert_eq!(posts[0].raw["message_reference"]["message_id"], "1");
}

#[tokio::test]
async fn neither_a_send_nor_an_edit_pings_or_previews() {
    let fixture = Fixture::idle().await;
    let text = "tell @everyone and <@&55> about https://example.com/a_b_c";
    let sent = fixture.show(Room::Team, Outbound::Reply(text.into())).await.remove(0);
    assert_eq!(sent.text, text);
    fixture.adapter.edit(&place(Room::Team), &MessageId::new(&sent.id), &plain("@here <@1>")).await.unwrap();
    let edited = fixture.discord.transcript().read(|transcript| transcript.posts[0].clone());
    for post in [sent, edited] {
        assert!(!post.pings && post.raw["flags"] == SUPPRESS_EMBEDS, "{post:?}");
    }
}

#[tokio::test]
async fn a_card_has_styled_buttons_until_it_is_closed() {
    let fixture = Fixture::idle().await;
    let (room, open) = (Room::Dm(Who::Owner), card(Text::default().bold("Alice").plain(" asks:").block("ls")));
    let post = fixture.show(room, Outbound::Card(open.clone())).await.remove(0);
    let rows = &post.raw["components"];
    let styles = [(0, 0), (0, 1), (1, 0)].map(|(row, column)| &rows[row]["components"][column]["style"]);
    assert_eq!((json!(styles), &post.buttons[0]), (json!([3, 4, 2]), &("Approve".into(), "ok:1".into())));

    let closed = Card { footer: Text::default().plain("Approved."), buttons: Vec::new(), ..open };
    let part = fixture.adapter.render(&Outbound::Card(closed)).remove(0);
    for _ in 0..2 {
        fixture.adapter.edit(&place(room), &MessageId::new(&post.id), &part).await.unwrap();
    }
    let post = fixture.discord.transcript().read(|transcript| transcript.posts[0].clone());
    assert_eq!((post.text.as_str(), post.buttons.len()), ("Alice asks:\nls\n\nApproved.", 0));
}

#[tokio::test]
async fn peoples_text_cannot_alter_a_card() {
    const PIECES: [&str; 24] = [
        "`",
        "```",
        "\\",
        "*",
        "**",
        "_",
        "~~",
        "||",
        "\n",
        " ",
        "> ",
        "# ",
        "-# ",
        "- ",
        "1. ",
        "<@1>",
        "<t:1>",
        "[a](b)",
        "https://a.b/c_d_",
        "http://a.b/*",
        ":x:",
        "(",
        "語",
        "a",
    ];
    let fixture = Fixture::idle().await;
    for (first, second) in PIECES.into_iter().flat_map(|first| PIECES.map(|second| (first, second))) {
        // Blank lines at a block's edges aren't drawn, so only they are padded.
        let pad = |piece: &str| if piece == "\n" { "a\na".to_owned() } else { piece.to_owned() };
        let text = [pad(first), pad(second), pad(first)].concat();
        let body = Text::default().bold(&text).plain(&text).code(&text).plain(" asks:").block(&text).plain(&text);
        let body = body.plain(" and ").code("then").block("end");
        let posts = fixture.show(Room::Team, Outbound::Card(card(body.clone()))).await;
        assert_eq!(joined(&posts), body.to_string(), "{}", posts[0].raw["content"]);
    }
}

#[tokio::test]
async fn markdown_keeps_its_meaning() {
    let fixture = Fixture::idle().await;
    let cases = [
        ("**bold** *slanted* ~~gone~~ `a*b` 2 \\* 3", "**bold** *slanted* ~~gone~~ `a*b` 2 \\* 3"),
        ("**a *b***", "**a** ***b***"),
        ("__a__*b*", "**a**\u{200b}*b*"),
        ("`a`**`b`**", "`a`\u{200b}`b`"),
        ("> said", "> said"),
        ("[docs](https://example.com/a_(b))", "[docs](<https://example.com/a_%28b%29>)"),
        ("[a_b](https://example.com/)", "a\\_b (<https://example.com/>)"),
        ("<https://example.com> (https://example.com/a_b)", "<https://example.com/> (https://example.com/a_b)"),
        ("[write](mailto:a@example.com)", "write (a@example.com)"),
        ("```rust\nlet a = *b;\n```", "```rust\nlet a = *b;\n```"),
        ("empty:\n```\n```", "empty:\n\n```\n \n```"),
        (":smile: 3\\. a\n3\\. b", "\\:smile: 3. a\n3\\. b"),
    ];
    for (source, markup) in cases {
        assert_eq!(fixture.adapter.render(&Outbound::Reply(source.into())), [plain(markup)]);
    }
}

#[tokio::test]
async fn long_code_is_split_into_balanced_parts_that_fit() {
    let fixture = Fixture::idle().await;
    let long_tag = "x".repeat(1990);
    for (language, length) in (1990..=2010).chain([6000]).map(|length| ("rust", length)).chain([(&*long_tag, 2000)]) {
        for letter in ["a", "🌻"] {
            let code = letter.repeat(length / letter.encode_utf16().count());
            let posts = fixture.show(Room::Team, Outbound::Reply(format!("```{language}\n{code}\n```"))).await;
            assert!(posts.iter().all(|post| post.raw["content"].as_str().unwrap().matches("```").count() == 2));
            assert_eq!(joined(&posts).replace('\n', ""), code);
        }
    }
}

#[tokio::test]
async fn a_line_of_code_that_holds_a_fence_is_cut_to_fit_wherever_the_fence_is() {
    let fixture = Fixture::idle().await;
    for before in 1975..2000 {
        let code = format!("{} ```{}", "a".repeat(before), "b".repeat(1000));
        let posts = fixture.show(Room::Team, Outbound::Reply(format!("````typescript\n{code}\n````"))).await;
        assert_eq!(joined(&posts).replace('\n', ""), code);
    }
}

#[tokio::test]
async fn a_very_long_card_goes_as_a_file_ahead_of_its_buttons() {
    let fixture = Fixture::idle().await;
    let script = format!("{}echo LAST-LINE", "echo 語\n".repeat(3000));
    let posts = fixture.show(Room::Team, Outbound::Card(card(Text::default().plain("Run:").block(&script)))).await;
    assert_eq!(posts.iter().map(|post| post.buttons.len()).collect::<Vec<_>>(), [0, 3]);
    assert!(posts[0].text.contains(&script) && posts[0].raw["attachments"][0]["filename"] == "card.txt");
}

#[tokio::test]
async fn a_rate_limit_holds_back_one_chat_without_further_calls() {
    let fixture = Fixture::idle().await;
    fixture
        .discord
        .transcript()
        .change(|transcript| transcript.send_faults = vec![Some(SendFault::RateLimit { seconds: 30 })]);
    assert_eq!(fixture.send_part(Room::Team, &plain("a")).await, Err(SendError::Wait(Duration::from_secs(30))));
    assert!(matches!(fixture.send_part(Room::Team, &plain("a")).await, Err(SendError::Wait(_))));
    assert_eq!(fixture.calls("/messages"), 1);
    fixture.send_part(Room::OtherChannel, &plain("b")).await.unwrap();
    fixture.adapter.typing(&place(Room::Team)).await.unwrap();
    assert_eq!(fixture.discord.transcript().read(|transcript| transcript.typing.clone()), [Room::Team]);
}

#[tokio::test]
async fn an_empty_bucket_is_not_tried() {
    let fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| world.last_in_bucket = true);
    fixture.send_part(Room::Team, &plain("a")).await.unwrap();
    assert!(matches!(fixture.send_part(Room::Team, &plain("b")).await, Err(SendError::Wait(_))));
    fixture.send_part(Room::OtherChannel, &plain("c")).await.unwrap();
    assert_eq!(fixture.calls("/messages"), 2);
}

#[tokio::test]
async fn a_global_limit_holds_back_every_chat() {
    let fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| world.globally_limited = true);
    for room in [Room::Team, Room::OtherChannel] {
        assert!(matches!(fixture.send_part(room, &plain("a")).await, Err(SendError::Wait(_))));
    }
    assert_eq!(fixture.calls("/messages"), 1);
}

#[tokio::test]
async fn failures_say_whether_to_try_again_and_what_to_change() {
    let fixture = Fixture::idle().await;
    fixture.discord.transcript().change(|transcript| {
        transcript.send_faults = vec![Some(SendFault::ServerError), Some(SendFault::Refusal)];
        transcript.closed_dms = vec![Who::Owner];
    });
    assert!(matches!(fixture.send_part(Room::Team, &plain("a")).await, Err(SendError::Transient(_))));
    for (room, fix) in [(Room::Team, "still exists"), (Room::Dm(Who::Owner), "turn on Direct Messages")] {
        let outcome = fixture.send_part(room, &plain("a")).await;
        assert!(matches!(&outcome, Err(SendError::Refused(fault)) if fault.fix.contains(fix)), "{outcome:?}");
    }
    let astray = Chat::new(Platform::Discord, "../users/@me").into();
    assert!(matches!(fixture.adapter.typing(&astray).await, Err(SendError::Refused(_))));
    assert_eq!(fixture.calls(""), 3);
}

#[tokio::test]
async fn a_direct_chat_is_opened_once() {
    let fixture = Fixture::idle().await;
    for _ in 0..2 {
        let chat = fixture.adapter.direct_chat(&UserId::new(user_id(Who::Owner))).await.unwrap();
        assert_eq!(chat.to_string(), channel_id(Room::Dm(Who::Owner)));
    }
    assert_eq!(fixture.calls("/users/@me/channels"), 1);
}

#[tokio::test]
async fn the_headcount_is_the_guilds() {
    let fixture = Fixture::live().await;
    for (room, count) in [(Room::OtherChannel, 2), (Room::Thread, 7)] {
        let message = fixture.hears(Who::Alice, room, words("hi")).await;
        assert_eq!(fixture.adapter.headcount(message.origin.channel().unwrap()).await, Ok(count));
    }
}
