//! What people see of what the gateway says.

use std::time::Duration;

use sayso_core::adapter::CommandInfo;
use sayso_core::id::{ChatId, UserId};

use super::*;
use crate::standins::SendFault;
use crate::standins::telegram::MIGRATED_TEAM;

fn text_of(posts: &[standins::Post]) -> String {
    posts.iter().map(|post| post.text.as_str()).collect()
}

#[tokio::test]
async fn markdown_becomes_html_with_no_preview() {
    let fixture = Fixture::idle().await;
    let markdown = "# A<b>\n**x `y`** _z_ [`doc`](https://example.org/?a=1&b=2) [me](mailto:me@example.org)\n\n> ~~old~~\n\n```sh\na && b\n```";
    let post = fixture.post(&team(), &reply(markdown)).await.unwrap().remove(0);
    let html = "<b>A&lt;b&gt;</b>\n\n<b>x </b><code>y</code> <i>z</i> <a href=\"https://example.org/?a=1&amp;b=2\">doc</a> \
        me (me@example.org)\n\n<blockquote><s>old</s></blockquote>\n\n<pre><code class=\"language-sh\">a &amp;&amp; b</code></pre>";
    assert_eq!(post.raw["text"], html);
    assert_eq!(post.raw["link_preview_options"], json!({ "is_disabled": true }));
}

#[tokio::test]
async fn nothing_pings() {
    let fixture = Fixture::idle().await;
    let markdown = "@alice_example (@bob_example) @**alice_example** [you](tg://user?id=1) `@code` a@example.org";
    let named = Card { body: Text::default().bold("@alice_example"), ..card("") };
    let posts = [fixture.post(&team(), &reply(markdown)).await, fixture.post(&team(), &Outbound::Card(named)).await];
    let posts = posts.map(Result::unwrap).concat();
    assert!(posts.iter().all(|post| !post.pings));
    assert!(posts[0].text.ends_with("@code a@example.org"));

    fixture.send(&team(), None, &Part::Message { markup: "@alice_example".into(), buttons: Vec::new() }).await.unwrap();
    assert!(fixture.posts()[2].pings, "the stand-in can tell a ping");
}

#[tokio::test]
async fn an_address_with_a_name_in_it_still_leads_there() {
    let fixture = Fixture::idle().await;
    let markdown = "See (https://example.org/@alice_example) or https://example.org/a.";
    let post = fixture.post(&team(), &reply(markdown)).await.unwrap().remove(0);
    let link = "<a href=\"https://example.org/@alice_example\">https://example.org/@\u{2060}alice_example</a>";
    assert_eq!(post.raw["text"], format!("See ({link}) or https://example.org/a."));
    assert!(!post.pings);
}

#[tokio::test]
async fn a_link_that_telegram_would_drop_is_written_out() {
    let fixture = Fixture::idle().await;
    let post = fixture.post(&team(), &reply("[app](http://localhost:3000) <http://nas/a>")).await.unwrap().remove(0);
    assert_eq!(post.raw["text"], "app (http://localhost:3000/) http://nas/a");
}

#[tokio::test]
async fn a_long_reply_arrives_whole() {
    let fixture = Fixture::idle().await;
    let chinese = |before: &str| format!("{before}{}", "語".repeat(5000));
    let cases = [("x".repeat(4096), 1), ("x".repeat(4097), 2), ("🌻".repeat(2100), 2), ("&".repeat(4000), 5)];
    for (text, parts) in cases.into_iter().chain(["", "a", "ab"].map(|before| (chinese(before), 2))) {
        let posts = fixture.post(&team(), &reply(&text)).await.unwrap();
        assert_eq!((posts.len(), text_of(&posts)), (parts, text));
    }
}

#[tokio::test]
async fn a_very_long_reply_is_a_file_in_the_same_topic() {
    let fixture = Fixture::idle().await;
    let text = "語 line\n".repeat(5000);
    let [file] = &fixture.adapter.render(&reply(&text))[..] else { panic!("not one part") };
    fixture.send(&topic(), Some(&MessageId::new("7")), file).await.unwrap();
    let post = fixture.posts().remove(0);
    assert_eq!((post.room, post.text), (Room::Thread, text));
    assert_eq!(
        (&post.raw["document"]["name"], &post.raw["reply_parameters"]["message_id"]),
        (&json!("reply.md"), &json!(7))
    );
}

#[tokio::test]
async fn a_card_of_any_length_is_shown_whole_before_its_buttons() {
    let fixture = Fixture::idle().await;
    for length in [10, 1500, 2950, 5000, 50_000] {
        let (request, reason) = (format!("{}\necho LAST-LINE", "x".repeat(length)), "&".repeat(Card::FOOTER_LIMIT));
        let card = Card { footer: Text::default().plain(&reason), ..card(&request) };
        let posts = fixture.post(&team(), &Outbound::Card(card)).await.unwrap();
        let (last, ahead) = posts.split_last().unwrap();
        assert!(text_of(&posts).replace('\n', "").contains(&request.replace('\n', "")));
        assert!(
            last.buttons.len() == 1 && last.text.ends_with(&reason) && ahead.iter().all(|post| post.buttons.is_empty())
        );
    }
}

#[tokio::test]
async fn a_tap_is_answered_and_its_card_is_closed() {
    let fixture = Fixture::listening().await;
    let post = fixture.post(&topic(), &Outbound::Card(card("ls"))).await.unwrap().remove(0);
    assert_eq!(post.raw["reply_markup"]["inline_keyboard"][0][0]["style"], "success");
    for words in [None, Some(Text::default().plain("🌻".repeat(101)).into())] {
        fixture.telegram.press(Who::Owner, &post, &post.buttons[0].1).await;
        let Inbound::Tap(tap) = fixture.heard.next_event().await else { panic!("not a tap") };
        assert_eq!((&*tap.data, tap.message.as_str(), tap.origin.place()), ("ok:1", &*post.id, topic()));
        assert_eq!(tap.origin.account().user.as_str(), fixture.telegram.user_id(Who::Owner));
        fixture.adapter.acknowledge(&tap.interaction, words.as_ref()).await.unwrap();

        // The second time round, this changes nothing.
        let closed = Card { footer: Text::default().plain("Approved"), buttons: Vec::new(), ..card("ls") };
        fixture
            .adapter
            .edit(&topic(), &tap.message, &fixture.adapter.render(&Outbound::Card(closed))[0])
            .await
            .unwrap();
    }
    let post = fixture.posts().remove(0);
    assert_eq!((&*post.text, post.buttons), ("Alice asks:\nls\n\nApproved", Vec::new()));
    let private_answers = fixture.telegram.transcript().read(|transcript| transcript.private_answers.clone());
    assert_eq!(private_answers, [(Who::Owner, String::new()), (Who::Owner, "🌻".repeat(99) + "…")]);
}

#[tokio::test]
async fn an_answer_goes_though_its_question_is_gone_and_general_is_never_named() {
    let fixture = Fixture::idle().await;
    let general = Place { thread: Some(ThreadId::new("1")), ..team() };
    fixture.send(&general, Some(&MessageId::new("7")), &fixture.adapter.render(&reply("hi"))[0]).await.unwrap();
    let post = fixture.posts().remove(0);
    assert_eq!((post.room, &post.raw["reply_parameters"]["message_id"]), (Room::Team, &json!(7)));
}

#[tokio::test]
async fn a_failed_send_says_whether_and_when_to_try_again() {
    let (fixture, hi) = (Fixture::idle().await, reply("hi"));
    let send_faults = [SendFault::RateLimit { seconds: 30 }, SendFault::ServerError, SendFault::Refusal];
    fixture.telegram.transcript().change(|transcript| transcript.send_faults = send_faults.map(Some).into());
    assert_eq!(fixture.post(&team(), &hi).await.unwrap_err(), SendError::Wait(Duration::from_secs(30)));
    assert!(matches!(fixture.post(&team(), &hi).await, Err(SendError::Transient(_))));
    assert!(matches!(fixture.post(&team(), &hi).await, Err(SendError::Refused(_))));
    assert_eq!(fixture.calls("sendMessage").len(), 3);

    fixture.telegram.migrate_team_unannounced();
    assert_eq!(fixture.post(&team(), &hi).await.unwrap_err(), SendError::Moved(ChatId::new(MIGRATED_TEAM.to_string())));

    fixture.telegram.transcript().change(|transcript| transcript.closed_dms.push(Who::Owner));
    for (user, fix) in
        [(&*fixture.telegram.user_id(Who::Owner), "press Start"), ("777", "Check the id"), ("@pat", "by number")]
    {
        let id = fixture.adapter.direct_chat(&UserId::new(user)).await.unwrap();
        let refusal = fixture.post(&Chat { platform: Platform::Telegram, id }.into(), &hi).await;
        assert!(matches!(&refusal, Err(SendError::Refused(fault)) if fault.fix.contains(fix)), "{refusal:?}");
    }
}

#[tokio::test]
async fn it_types_counts_heads_and_sets_the_menu() {
    let fixture = Fixture::listening().await;
    fixture.adapter.typing(&topic()).await.unwrap();
    let command = |n| CommandInfo { name: format!("c{n}"), description: String::new(), accepts_args: false };
    fixture.adapter.publish_commands(&(0..101).map(command).collect::<Vec<_>>()).await.unwrap();
    assert_eq!(
        fixture.telegram.transcript().read(|transcript| (transcript.typing.clone(), transcript.commands.len())),
        (vec![Room::Thread], 100)
    );

    fixture.hear(json!({ "text": "this is a forum" })).await;
    fixture.adapter.typing(&team()).await.unwrap();
    assert_eq!(fixture.telegram.transcript().read(|transcript| transcript.typing.clone()), [Room::Thread, Room::Team]);

    fixture.telegram.say(Who::Alice, Room::OtherChannel, words("just us?")).await;
    assert_eq!(fixture.adapter.headcount(fixture.message().await.origin.channel().unwrap()).await, Ok(2));
}
