//! Sends that fail.

use sayso_core::origin::Platform;

use crate::standins::{Post, SendFault};
use crate::world::{Cast, DAY, MINUTE, SECOND, World, everywhere};

everywhere!(
    replies_outlast_an_outage_and_a_crash_in_order,
    a_refused_send_is_given_up_and_never_repeated,
    a_very_long_reply_is_one_file,
);

/// It takes two or more messages on every platform, and fewer than would make it a file.
fn long_reply() -> Vec<String> {
    (0..170).map(|number| format!("Line {number} of an answer that goes on and on")).collect()
}

fn lines(posts: &[Post]) -> Vec<&str> {
    posts.iter().flat_map(|post| post.text.lines()).filter(|line| !line.is_empty()).collect()
}

async fn replies_outlast_an_outage_and_a_crash_in_order(world: World) {
    world.agent_repeats();
    let Cast { owner, .. } = world.start().await;
    owner.dm.inject_send_faults(&[Some(SendFault::ServerError); 100]);
    owner.says("the first thing").await;
    owner.says("the second thing").await;
    world.advance(MINUTE).await;
    owner.hears_nothing().await;

    world.crash();
    owner.dm.standin.transcript().change(|transcript| transcript.send_faults.clear());
    world.advance(MINUTE).await;
    world.start().await;
    let answers = owner.dm.news().await;
    assert!(
        answers.len() == 2 && answers[0].text.contains("first") && answers[1].text.contains("second"),
        "{answers:#?}"
    );
    assert_eq!(world.turns(), 2);
}

async fn a_refused_send_is_given_up_and_never_repeated(world: World) {
    world.agent_answers(&long_reply().join("\n"));
    let Cast { owner, thread, .. } = world.start().await;
    thread.inject_send_faults(&[None, Some(SendFault::Refusal)]);
    owner.asks_in(thread, "tell me all").await;
    thread.hears("Line 0 ").await;
    thread.hears_only("I couldn't deliver all of my answer").await;
    world.restart().await;
    world.advance(DAY).await;
    thread.hears_nothing().await;
    let audit = world.sayso(&["audit"]).await.out;
    assert!(audit.contains("send") && audit.contains("failed"), "{audit}");

    world.agent_answers("a short one");
    owner.asks_in(thread, "and now?").await;
    thread.hears_only("a short one").await;
}

async fn a_very_long_reply_is_one_file(world: World) {
    let reply = vec![long_reply().join("\n"); 10].join("\n");
    world.agent_answers(&reply);
    let Cast { owner, .. } = world.start().await;
    owner.says("tell me all").await;
    owner.dm.hears_only(&reply).await;
}

/// Discord's client keeps its own count of such a wait, in real time, so there it is a short one.
#[tokio::test]
async fn a_rate_limit_in_the_middle_of_a_reply_holds_back_only_the_rest_of_it() {
    for (platform, seconds) in [(Platform::Telegram, 600), (Platform::Slack, 600), (Platform::Discord, 1)] {
        let world = World::on(platform).await;
        world.agent_answers(&long_reply().join("\n"));
        let Cast { owner, thread, .. } = world.start().await;
        thread.inject_send_faults(&[None, Some(SendFault::RateLimit { seconds })]);
        owner.asks_in(thread, "tell me all").await;
        if platform != Platform::Discord {
            owner.says("/whoami").await;
            owner.dm.hears_only("the role owner").await;
            world.advance(9 * MINUTE).await;
            thread.hears_only("Line 0 ").await;
            world.advance(MINUTE + SECOND).await;
        }
        thread.hears("Line 169 ").await;
        let parts: Vec<_> = thread.posts().into_iter().map(|part| thread.read(part)).collect();
        assert_eq!(lines(&parts), long_reply(), "{platform}");
    }
}

#[tokio::test]
async fn a_message_that_keeps_failing_lets_the_chat_go_on_and_is_not_lost() {
    let world = World::on(Platform::Telegram).await;
    world.agent_repeats();
    let Cast { owner, .. } = world.start().await;
    let transcript = owner.dm.standin.transcript();
    transcript.change(|transcript| transcript.filtered_words = Some("drop table"));
    for text in ["drop table one", "drop table two", "what is for lunch?"] {
        owner.says(text).await;
    }
    world.advance(MINUTE).await;
    owner.hears_nothing().await;
    for _ in 0..20 {
        world.advance(MINUTE).await;
    }
    owner.dm.hears_only("lunch").await;

    transcript.change(|transcript| transcript.filtered_words = None);
    for _ in 0..2 {
        world.advance(MINUTE).await;
    }
    let late = owner.dm.news().await;
    assert!(
        matches!(&late[..], [one, two] if one.text.contains("table one") && two.text.contains("table two")),
        "{late:#?}"
    );
}
