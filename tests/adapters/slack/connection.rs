//! Acknowledgements, sockets that come and go, and catching up.

use std::sync::Arc;
use std::time::Duration;

use sayso_core::adapter::Health;
use sayso_core::inbound::Inbound;
use serde_json::json;

use super::{Fixture, IntakeLog, adapter, intake, origin};
use crate::standins::slack::{APP_TOKEN, BOT_TOKEN, BOT_USER, Failure, HOME, Slack};
use crate::standins::{Room, Who};

impl Fixture {
    /// Admits the home workspace's people, as the rule `slack:T0HOME` would.
    async fn for_members_only() -> Self {
        let is_from_guest =
            |event: &Inbound| !matches!(event, Inbound::Message(it) if json!(origin(it).author_workspace) == HOME);
        let mut fixture = Self::quiet().await;
        fixture.heard.change(|heard| heard.is_from_guest = Some(is_from_guest));
        fixture.start();
        fixture
    }

    async fn outage(&self, cause: &str) {
        let named =
            |heard: &IntakeLog| matches!(&heard.health, Some(Health::Down(fault)) if fault.cause.contains(cause));
        self.heard.until(cause, |heard| named(heard).then_some(())).await;
    }

    async fn saved(&self, ts: &str) {
        self.heard.until("a cursor", |heard| heard.memory.values().any(|saved| saved.contains(ts)).then_some(())).await;
    }

    /// What was delivered, up to the message that says `last`.
    async fn texts_until(&self, last: &str) -> Vec<String> {
        let text =
            |event: &Inbound| if let Inbound::Message(it) = event { Some(it.content.text.clone()) } else { None };
        let texts = |heard: &IntakeLog| heard.events.iter().filter_map(text).collect::<Vec<_>>();
        self.heard.until(last, |heard| Some(texts(heard)).filter(|texts| texts.iter().any(|text| text == last))).await
    }

    fn give_up_on_envelopes(&self) {
        self.arrange(|workspace| workspace.unacknowledged.clear());
    }
}

#[tokio::test]
async fn an_event_that_could_not_be_stored_is_not_acknowledged_and_comes_again() {
    let mut fixture = Fixture::listening().await;
    fixture.heard.change(|heard| heard.failures = 1);
    fixture.say(Who::Alice, Room::Team, "first");
    fixture.say(Who::Alice, Room::OtherChannel, "second");
    fixture.texts_until("second").await;
    fixture.until("one envelope to be left", |workspace| workspace.unacknowledged.len() == 1).await;
    fixture.stop().await;
    fixture.listen().await;
    assert!(fixture.messages().await.iter().any(|message| message.content.text == "first"));
}

#[tokio::test]
async fn a_store_that_is_down_for_longer_than_slack_retries_is_reported_and_loses_nothing() {
    let fixture = Fixture::listening().await;
    fixture.hear(Who::Alice, Room::Team, "before").await;
    fixture.heard.change(|heard| heard.failures = usize::MAX);
    fixture.say(Who::Alice, Room::Team, "in a known chat");
    fixture.say(Who::Bob, Room::Dm(Who::Bob), "in a new chat");
    fixture.say(Who::Bob, Room::Thread, "in a thread");
    fixture.outage("database is locked").await;
    fixture.until("the thread to be read in vain", |workspace| workspace.calls_of("conversations.replies") > 0).await;

    fixture.give_up_on_envelopes();
    fixture.heard.change(|heard| heard.failures = 0);
    fixture.say(Who::Alice, Room::Team, "after");
    for text in ["in a known chat", "in a new chat", "in a thread"] {
        fixture.texts_until(text).await;
    }
    fixture.heard.until("health", |heard| (heard.health == Some(Health::Delivering)).then_some(())).await;
}

#[tokio::test]
async fn a_member_whom_slack_fails_to_vouch_for_is_shut_out_but_not_lost() {
    let fixture = Fixture::for_members_only().await;
    fixture.fail("users.info", Failure::Status(503));
    fixture.say(Who::Alice, Room::Team, "hi");
    fixture.say(Who::Robot, Room::Team, "beep");
    fixture
        .until("the robot's envelope alone to be acknowledged", |workspace| workspace.unacknowledged.len() == 1)
        .await;
    fixture.arrange(|workspace| {
        workspace.failures.clear();
        workspace.redeliver();
    });
    let hers = fixture.messages().await.into_iter().filter(|message| message.content.text == "hi");
    let mut workspaces: Vec<_> = hers.map(|message| json!(origin(&message).author_workspace)).collect();
    workspaces.dedup();
    assert_eq!(workspaces, [json!(null), json!(HOME)]);
}

#[tokio::test]
async fn a_rejected_token_ends_listening_and_is_named() {
    let slack = Slack::start().await;
    for (bot, app, variable) in
        [("xoxb-wrong", APP_TOKEN, "SLACK_BOT_TOKEN"), (BOT_TOKEN, "xapp-wrong", "SLACK_APP_TOKEN")]
    {
        let fault = adapter(&slack, bot, app).listen(intake()).await.unwrap_err();
        assert!(fault.cause.contains(variable) && fault.fix.contains(variable), "{fault}");
        assert!(!fault.to_string().contains("wrong"), "{fault}");
    }
}

#[tokio::test]
async fn an_outage_is_reported_and_outlasted() {
    let mut fixture = Fixture::quiet().await;
    fixture.fail("auth.test", Failure::Status(503));
    fixture.start();
    fixture.outage("503").await;
    fixture.arrange(|workspace| {
        workspace.failures.clear();
        workspace.greetings.push_back(json!({"type": "disconnect", "reason": "too_many_websockets"}));
    });
    fixture.outage("too_many_websockets").await;
    fixture.hear(Who::Alice, Room::Team, "hi").await;
    assert_eq!(fixture.heard.read(|heard| heard.health.clone()), Some(Health::Delivering));
}

#[tokio::test]
async fn a_socket_is_read_until_its_successor_is_open_and_then_closed() {
    let fixture = Fixture::listening().await;
    fixture.fail("apps.connections.open", Failure::Status(503));
    let old = fixture.arrange(|workspace| {
        workspace.announce(json!({"type": "disconnect", "reason": "refresh_requested"}));
        workspace.sockets[0].0
    });
    fixture.outage("503").await;
    fixture.hear(Who::Alice, Room::Team, "on the old socket").await;
    fixture.arrange(|workspace| workspace.failures.clear());
    fixture.until("one new socket", |workspace| matches!(workspace.sockets[..], [(only, _)] if only != old)).await;
    fixture.hear(Who::Alice, Room::Team, "on the new one").await;
}

#[tokio::test]
async fn a_socket_that_drops_is_replaced_and_the_gap_is_read() {
    let fixture = Fixture::listening().await;
    fixture.hear(Who::Alice, Room::Team, "hi").await;
    fixture.arrange(|workspace| workspace.sockets.clear());
    fixture.say(Who::Alice, Room::Team, "missed");
    fixture.give_up_on_envelopes();
    assert_eq!(fixture.texts_until("missed").await, ["missed"]);
}

#[tokio::test]
async fn a_socket_that_falls_silent_is_replaced() {
    let mut fixture = Fixture::quiet().await;
    fixture.start_with(Arc::new(
        super::client(&fixture.slack, BOT_TOKEN, APP_TOKEN).pinging_every(Duration::from_millis(500)),
    ));
    fixture.hear(Who::Alice, Room::Team, "hello").await;
    fixture.arrange(|workspace| workspace.dead_sockets.push(workspace.sockets[0].0));
    fixture.until("a second socket", |workspace| workspace.sockets.len() == 2).await;
    fixture.hear(Who::Alice, Room::Team, "hi").await;
}

#[tokio::test]
async fn what_was_said_during_downtime_is_read_oldest_first() {
    let mut fixture = Fixture::listening().await;
    fixture.say(Who::Alice, Room::Thread, "in an old thread");
    let question = fixture.say(Who::Alice, Room::Team, &format!("<@{BOT_USER}> a question"));
    fixture.events().await;
    fixture.saved(&question).await;
    fixture.stop().await;

    let in_thread =
        |root: &str, text| fixture.slack.say_with(Who::Bob, Room::Team, json!({"text": text, "thread_ts": root}));
    let new_root = fixture.say(Who::Alice, Room::Team, "1");
    in_thread(&question, "2");
    fixture.say(Who::Alice, Room::Thread, "3");
    in_thread(&new_root, "4");
    for text in ["5", "6", "7", "8"] {
        fixture.say(Who::Alice, Room::Team, text);
    }
    fixture.give_up_on_envelopes();
    fixture.listen().await;
    assert_eq!(fixture.texts_until("8").await, ["1", "2", "3", "4", "5", "6", "7", "8"]);
}

#[tokio::test]
async fn a_gap_outlives_newer_messages_and_a_second_restart() {
    let mut fixture = Fixture::listening().await;
    fixture.saved(&fixture.say(Who::Alice, Room::Team, "before")).await;
    fixture.stop().await;
    fixture.say(Who::Alice, Room::Team, "missed");
    fixture.give_up_on_envelopes();
    fixture.fail("conversations.history", Failure::Status(503));
    fixture.listen().await;
    fixture.saved(&fixture.say(Who::Alice, Room::Team, "live")).await;
    fixture.stop().await;
    fixture.arrange(|workspace| workspace.failures.clear());
    fixture.listen().await;
    assert_eq!(fixture.texts_until("missed").await[..3], ["before", "live", "missed"]);
}

#[tokio::test]
async fn a_guest_is_not_followed_and_what_they_said_does_not_return() {
    let mut fixture = Fixture::for_members_only().await;
    fixture.arrange(|workspace| workspace.visitors.push(Who::Stranger));
    fixture.say(Who::Stranger, Room::Dm(Who::Stranger), "dropped");
    fixture.say(Who::Alice, Room::Team, "admitted");
    fixture.saved(&fixture.say(Who::Stranger, Room::Team, "dropped")).await;
    fixture.events().await;
    assert!(fixture.heard.read(|heard| !heard.memory.values().any(|saved| saved.contains("D0STRANGER"))));
    fixture.stop().await;
    fixture.say(Who::Alice, Room::Team, "missed");
    fixture.give_up_on_envelopes();
    fixture.listen().await;
    assert_eq!(fixture.texts_until("missed").await, ["missed"]);
}

#[tokio::test]
async fn the_socket_works_over_tls_and_takes_one_address() {
    let mut fixture = Fixture::around(Slack::start_tls().await);
    fixture.listen().await;
    assert!(fixture.arrange(|workspace| workspace.socket_url.starts_with("wss://")));
    assert_eq!(fixture.hear(Who::Alice, Room::Team, "hi").await.content.text, "hi");
    assert_eq!(fixture.calls_of("apps.connections.open"), 1);
}

#[tokio::test]
async fn a_socket_that_cannot_open_is_reported_with_the_cause_and_without_its_ticket() {
    let mut fixture = Fixture::quiet().await;
    fixture.arrange(|workspace| workspace.socket_url = workspace.socket_url.replace("/link", "/gone"));
    fixture.start();
    fixture.outage("404").await;
    assert!(!fixture.heard.read(|heard| format!("{:?}", heard.health)).contains("ticket"));
}

#[tokio::test]
async fn a_quiet_socket_that_answers_pings_is_kept() {
    let mut fixture = Fixture::quiet().await;
    let adapter = super::client(&fixture.slack, BOT_TOKEN, APP_TOKEN).pinging_every(Duration::from_millis(250));
    fixture.start_with(Arc::new(adapter));
    fixture.until("more pings than may go unanswered", |workspace| workspace.pings > 4).await;
    assert_eq!(fixture.calls_of("apps.connections.open"), 1);
}
