//! Acknowledgements, sockets that come and go, and catching up.

use std::sync::Arc;
use std::time::Duration;

use sayso_core::adapter::Health;
use sayso_core::inbound::Inbound;
use serde_json::json;

use super::{Heard, Scene, adapter, intake, origin};
use crate::standins::slack::{APP_TOKEN, BOT_TOKEN, BOT_USER, Failure, HOME, Slack};
use crate::standins::{Room, Who};

impl Scene {
    /// Admits the home workspace's people, as the rule `slack:T0HOME` would.
    async fn for_members_only() -> Self {
        let is_from_guest =
            |event: &Inbound| !matches!(event, Inbound::Message(it) if json!(origin(it).author_workspace) == HOME);
        let mut scene = Self::quiet().await;
        scene.heard.change(|heard| heard.is_from_guest = Some(is_from_guest));
        scene.start();
        scene
    }

    async fn outage(&self, cause: &str) {
        let named = |heard: &Heard| matches!(&heard.health, Some(Health::Down(fault)) if fault.cause.contains(cause));
        self.heard.until(cause, |heard| named(heard).then_some(())).await;
    }

    async fn saved(&self, ts: &str) {
        self.heard.until("a cursor", |heard| heard.memory.values().any(|saved| saved.contains(ts)).then_some(())).await;
    }

    /// What was delivered, up to the message that says `last`.
    async fn texts_until(&self, last: &str) -> Vec<String> {
        let text =
            |event: &Inbound| if let Inbound::Message(it) = event { Some(it.content.text.clone()) } else { None };
        let texts = |heard: &Heard| heard.events.iter().filter_map(text).collect::<Vec<_>>();
        self.heard.until(last, |heard| Some(texts(heard)).filter(|texts| texts.iter().any(|text| text == last))).await
    }

    fn give_up_on_envelopes(&self) {
        self.arrange(|workspace| workspace.unacknowledged.clear());
    }
}

#[tokio::test]
async fn an_event_that_could_not_be_stored_is_not_acknowledged_and_comes_again() {
    let mut scene = Scene::listening().await;
    scene.heard.change(|heard| heard.failures = 1);
    scene.say(Who::Alice, Room::Team, "first");
    scene.say(Who::Alice, Room::Nook, "second");
    scene.texts_until("second").await;
    scene.until("one envelope to be left", |workspace| workspace.unacknowledged.len() == 1).await;
    scene.stop().await;
    scene.listen().await;
    assert!(scene.messages().await.iter().any(|message| message.content.text == "first"));
}

#[tokio::test]
async fn a_member_whom_slack_fails_to_vouch_for_is_shut_out_but_not_lost() {
    let scene = Scene::for_members_only().await;
    scene.fail("users.info", Failure::Status(503));
    scene.say(Who::Alice, Room::Team, "hi");
    scene.say(Who::Robot, Room::Team, "beep");
    scene.until("the robot's envelope alone to be acknowledged", |workspace| workspace.unacknowledged.len() == 1).await;
    scene.arrange(|workspace| {
        workspace.failures.clear();
        workspace.redeliver();
    });
    let hers = scene.messages().await.into_iter().filter(|message| message.content.text == "hi");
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
    let mut scene = Scene::quiet().await;
    scene.fail("auth.test", Failure::Status(503));
    scene.start();
    scene.outage("503").await;
    scene.arrange(|workspace| {
        workspace.failures.clear();
        workspace.greetings.push_back(json!({"type": "disconnect", "reason": "too_many_websockets"}));
    });
    scene.outage("too_many_websockets").await;
    scene.hear(Who::Alice, Room::Team, "hi").await;
    assert_eq!(scene.heard.read(|heard| heard.health.clone()), Some(Health::Delivering));
}

#[tokio::test]
async fn a_socket_is_read_until_its_successor_is_open_and_then_closed() {
    let scene = Scene::listening().await;
    scene.fail("apps.connections.open", Failure::Status(503));
    let old = scene.arrange(|workspace| {
        workspace.announce(json!({"type": "disconnect", "reason": "refresh_requested"}));
        workspace.sockets[0].0
    });
    scene.outage("503").await;
    scene.hear(Who::Alice, Room::Team, "on the old socket").await;
    scene.arrange(|workspace| workspace.failures.clear());
    scene.until("one new socket", |workspace| matches!(workspace.sockets[..], [(only, _)] if only != old)).await;
    scene.hear(Who::Alice, Room::Team, "on the new one").await;
}

#[tokio::test]
async fn a_socket_that_drops_is_replaced_and_the_gap_is_read() {
    let scene = Scene::listening().await;
    scene.hear(Who::Alice, Room::Team, "hi").await;
    scene.arrange(|workspace| workspace.sockets.clear());
    scene.say(Who::Alice, Room::Team, "missed");
    scene.give_up_on_envelopes();
    assert_eq!(scene.texts_until("missed").await, ["missed"]);
}

#[tokio::test]
async fn a_socket_that_falls_silent_is_replaced() {
    let mut scene = Scene::quiet().await;
    scene.start_with(Arc::new(
        super::client(&scene.slack, BOT_TOKEN, APP_TOKEN).pinging_every(Duration::from_millis(500)),
    ));
    scene.hear(Who::Alice, Room::Team, "hello").await;
    scene.arrange(|workspace| workspace.dead_sockets.push(workspace.sockets[0].0));
    scene.until("a second socket", |workspace| workspace.sockets.len() == 2).await;
    scene.hear(Who::Alice, Room::Team, "hi").await;
}

#[tokio::test]
async fn what_was_said_during_downtime_is_read_oldest_first() {
    let mut scene = Scene::listening().await;
    scene.say(Who::Alice, Room::Thread, "in an old thread");
    let question = scene.say(Who::Alice, Room::Team, &format!("<@{BOT_USER}> a question"));
    scene.events().await;
    scene.saved(&question).await;
    scene.stop().await;

    let in_thread =
        |root: &str, text| scene.slack.say_with(Who::Bob, Room::Team, json!({"text": text, "thread_ts": root}));
    let new_root = scene.say(Who::Alice, Room::Team, "1");
    in_thread(&question, "2");
    scene.say(Who::Alice, Room::Thread, "3");
    in_thread(&new_root, "4");
    for text in ["5", "6", "7", "8"] {
        scene.say(Who::Alice, Room::Team, text);
    }
    scene.give_up_on_envelopes();
    scene.listen().await;
    assert_eq!(scene.texts_until("8").await, ["1", "2", "3", "4", "5", "6", "7", "8"]);
}

#[tokio::test]
async fn a_gap_outlives_newer_messages_and_a_second_restart() {
    let mut scene = Scene::listening().await;
    scene.saved(&scene.say(Who::Alice, Room::Team, "before")).await;
    scene.stop().await;
    scene.say(Who::Alice, Room::Team, "missed");
    scene.give_up_on_envelopes();
    scene.fail("conversations.history", Failure::Status(503));
    scene.listen().await;
    scene.saved(&scene.say(Who::Alice, Room::Team, "live")).await;
    scene.stop().await;
    scene.arrange(|workspace| workspace.failures.clear());
    scene.listen().await;
    assert_eq!(scene.texts_until("missed").await[..3], ["before", "live", "missed"]);
}

#[tokio::test]
async fn a_guest_is_not_followed_and_what_they_said_does_not_return() {
    let mut scene = Scene::for_members_only().await;
    scene.arrange(|workspace| workspace.visitors.push(Who::Stranger));
    scene.say(Who::Stranger, Room::Dm(Who::Stranger), "dropped");
    scene.say(Who::Alice, Room::Team, "admitted");
    scene.saved(&scene.say(Who::Stranger, Room::Team, "dropped")).await;
    scene.events().await;
    assert!(scene.heard.read(|heard| !heard.memory.values().any(|saved| saved.contains("D0STRANGER"))));
    scene.stop().await;
    scene.say(Who::Alice, Room::Team, "missed");
    scene.give_up_on_envelopes();
    scene.listen().await;
    assert_eq!(scene.texts_until("missed").await, ["missed"]);
}

#[tokio::test]
async fn the_socket_works_over_tls_and_takes_one_address() {
    let mut scene = Scene::around(Slack::start_tls().await);
    scene.listen().await;
    assert!(scene.arrange(|workspace| workspace.socket_url.starts_with("wss://")));
    assert_eq!(scene.hear(Who::Alice, Room::Team, "hi").await.content.text, "hi");
    assert_eq!(scene.calls_of("apps.connections.open"), 1);
}

#[tokio::test]
async fn a_socket_that_cannot_open_is_reported_with_the_cause_and_without_its_ticket() {
    let mut scene = Scene::quiet().await;
    scene.arrange(|workspace| workspace.socket_url = workspace.socket_url.replace("/link", "/gone"));
    scene.start();
    scene.outage("404").await;
    assert!(!scene.heard.read(|heard| format!("{:?}", heard.health)).contains("ticket"));
}

#[tokio::test]
async fn a_quiet_socket_that_answers_pings_is_kept() {
    let mut scene = Scene::quiet().await;
    let adapter = super::client(&scene.slack, BOT_TOKEN, APP_TOKEN).pinging_every(Duration::from_millis(250));
    scene.start_with(Arc::new(adapter));
    scene.until("more pings than may go unanswered", |workspace| workspace.pings > 4).await;
    assert_eq!(scene.calls_of("apps.connections.open"), 1);
}
