//! Crashes, lost sessions and bad connections.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::standins::certificate_pem;
use crate::standins::discord::Hiccup;

impl Rig {
    fn identifies(&self) -> usize {
        self.discord.world().read(|world| world.identifies)
    }

    async fn connections(&self, count: usize) {
        self.discord.wall().until("another connection", |wall| (wall.connections >= count).then_some(())).await;
    }

    async fn last_words(&mut self) -> String {
        self.listening.take().unwrap().await.unwrap().unwrap_err().to_string()
    }
}

#[tokio::test]
async fn a_crash_loses_nothing_that_the_gateway_had_yet_to_take() {
    let mut rig = Rig::live().await;
    rig.hears_and_stores(Who::Alice, Room::Team).await;
    rig.heard.change(|heard| heard.failures = usize::MAX);
    rig.discord.say(Who::Alice, Room::Team, words("never committed")).await;
    rig.discord.dispatch("NEW_THING", json!({}));
    assert!(rig.trouble().await.cause.contains("database is locked"));
    rig.crash().await;
    rig.discord.say(Who::Bob, Room::Nook, words("while down")).await;

    rig.heard.change(|heard| heard.failures = 1);
    rig.connect().await;
    assert_eq!(rig.message().await.content.text, "never committed");
    assert_eq!(rig.message().await.content.text, "while down");
    assert_eq!((rig.identifies(), rig.calls("/messages")), (1, 0));
}

#[tokio::test]
async fn a_guests_message_costs_no_commit_and_keeps_its_key_when_replayed() {
    let mut rig = Rig::live().await;
    rig.hears_and_stores(Who::Alice, Room::Team).await;
    let stored = rig.heard.read(|heard| heard.memory.clone());
    let first = rig.hears(Who::Stranger, Room::Team, words("one")).await;
    rig.hears(Who::Stranger, Room::Dm(Who::Stranger), words("two")).await;
    assert_eq!(rig.heard.read(|heard| heard.memory.clone()), stored);
    rig.crash().await;
    rig.connect().await;
    assert_eq!(rig.message().await.key, first.key);
}

#[tokio::test]
async fn a_lost_session_is_made_good_from_history_oldest_first_and_with_roles() {
    let mut rig = Rig::live().await;
    rig.heard.change(|heard| heard.platform_groups_in_use = vec![PlatformGroupId::new("77")]);
    rig.discord.give_role(Who::Alice, "77");
    rig.hears(Who::Stranger, Room::Nook, words("a guest's chat is not watched")).await;
    rig.hears_and_stores(Who::Owner, Room::Dm(Who::Owner)).await;
    rig.hears_and_stores(Who::Alice, Room::Thread).await;
    rig.crash().await;
    rig.discord.forget_session();
    rig.discord.say(Who::Stranger, Room::Nook, words("unheard")).await;
    rig.discord.say(Who::Owner, Room::Dm(Who::Owner), words("direct")).await;
    for n in 0..230 {
        rig.discord.say(Who::Alice, Room::Thread, words(&n.to_string())).await;
    }

    rig.connect().await;
    for n in 0..230 {
        let message = rig.message().await;
        assert_eq!((message.content.text, message.origin.place()), (n.to_string(), place(Room::Thread)));
        assert_eq!(message.origin.channel().unwrap().platform_groups, [PlatformGroupId::new("77")]);
    }
    assert_eq!(rig.message().await.origin.place(), place(Room::Dm(Who::Owner)));
    rig.still_hears().await;
    assert_eq!((rig.identifies(), rig.calls("/messages"), rig.calls(&user_id(Who::Alice))), (2, 4, 1));
}

#[tokio::test]
async fn a_session_lost_while_running_is_made_good_too() {
    let rig = Rig::live().await;
    rig.hears(Who::Alice, Room::Team, words("hello")).await;
    rig.hears(Who::Stranger, Room::Team, words("heard once, and dropped")).await;
    rig.discord.forget_session();
    rig.discord.say(Who::Alice, Room::Team, words("in the gap")).await;
    assert_eq!(rig.message().await.content.text, "in the gap");
    assert_eq!(rig.identifies(), 2);
}

#[tokio::test]
async fn a_session_is_not_offered_to_another_address() {
    let mut old = Rig::live().await;
    old.crash().await;
    let mut new = Rig::idle().await;
    new.heard = old.heard.clone();
    new.connect().await;
    assert_eq!(new.identifies(), 1);
    assert!([old, new].iter().all(|rig| rig.discord.world().read(|world| world.resumes.is_empty())));
}

#[tokio::test]
async fn a_request_to_reconnect_resumes_past_unknown_events() {
    let rig = Rig::live().await;
    rig.discord.dispatch("NEW_THING", json!({}));
    rig.discord.signal(r#"{"op":7,"d":null}"#);
    rig.connections(2).await;
    rig.still_hears().await;
    // One READY, two guilds and the unknown event.
    assert_eq!(rig.discord.world().read(|world| (world.identifies, world.resumes.clone())), (1, vec![4]));
}

#[tokio::test]
async fn a_close_code_decides_between_resuming_and_a_new_session() {
    let rig = Rig::live().await;
    for (connection, (code, identifies)) in [(4000, 1), (4007, 2), (4009, 3)].into_iter().enumerate() {
        rig.discord.close(code);
        rig.connections(connection + 2).await;
        assert_eq!(rig.identifies(), identifies, "after {code}");
    }
}

#[tokio::test]
async fn a_session_that_keeps_failing_to_resume_is_given_up() {
    let rig = Rig::live().await;
    rig.discord.world().change(|world| world.hiccups.extend([Hiccup::Close(4000); 3]));
    rig.discord.close(4000);
    assert!(rig.trouble().await.cause.contains("4000"));
    rig.connections(2).await;
    assert_eq!(rig.identifies(), 2);
}

#[tokio::test]
async fn a_socket_that_never_says_hello_is_replaced() {
    let mut rig = Rig::idle().await;
    rig.discord.world().change(|world| world.hiccups.push_back(Hiccup::NoHello));
    let hasty = Arc::into_inner(adapter(&rig.discord.api_url(), TOKEN))
        .unwrap()
        .with_handshake_deadline(Duration::from_secs(2));
    rig.adapter = Arc::new(hasty);
    rig.connect().await;
    rig.still_hears().await;
    assert_eq!((rig.identifies(), rig.calls("/gateway/bot")), (1, 2));
}

#[tokio::test]
async fn a_missed_heartbeat_condemns_only_its_own_socket() {
    let mut rig = Rig::idle().await;
    rig.discord.world().change(|world| {
        world.heartbeat_ms = Some(600);
        world.hiccups.push_back(Hiccup::NoHeartbeatAcks);
    });
    rig.connect().await;
    rig.connections(2).await;
    let before = rig.discord.world().read(|world| world.heartbeats);
    rig.discord.world().until("more heartbeats", |world| (world.heartbeats >= before + 3).then_some(())).await;
    assert_eq!((rig.discord.wall().read(|wall| wall.connections), rig.identifies()), (2, 1));
}

#[tokio::test]
async fn heartbeats_go_on_while_the_gateway_is_busy() {
    let mut rig = Rig::idle().await;
    rig.discord.world().change(|world| world.heartbeat_ms = Some(600));
    rig.connect().await;
    rig.heard.change(|heard| heard.busy = true);
    rig.discord.say(Who::Alice, Room::Team, words("hello")).await;
    rig.discord.world().until("heartbeats", |world| (world.heartbeats >= 4).then_some(())).await;
    rig.heard.change(|heard| heard.busy = false);
    assert_eq!(rig.message().await.content.text, "hello");
}

#[tokio::test]
async fn a_crash_loop_restarts_quickly_ten_times_and_then_waits() {
    let mut rig = Rig::idle().await;
    for _ in 0..10 {
        rig.connect().await;
        rig.crash().await;
        rig.heard.change(|heard| heard.memory.retain(|key, _| !key.starts_with("bookmark")));
    }
    rig.listen();
    assert!(rig.trouble().await.cause.contains("so that its token is not reset"));
    assert_eq!(rig.identifies(), 10);
}

#[tokio::test]
async fn the_last_sessions_of_the_day_are_not_spent() {
    let mut rig = Rig::idle().await;
    rig.discord.world().change(|world| world.identifies_spent = 995);
    rig.listen();
    assert!(rig.trouble().await.cause.contains("waits 3600 s"));
    assert_eq!(rig.identifies(), 0);
}

#[tokio::test]
async fn without_the_content_intent_it_stops_and_names_the_switch() {
    let mut rig = Rig::idle().await;
    rig.discord.world().change(|world| world.content_intent_off = true);
    rig.listen();
    assert!(rig.last_words().await.contains("turn on Message Content Intent"));
    assert_eq!(rig.identifies(), 1);
}

#[tokio::test]
async fn a_rejected_token_stops_it_and_is_not_shown() {
    let mut rig = Rig::live().await;
    rig.discord.close(4004);
    assert!(rig.last_words().await.contains("DISCORD_BOT_TOKEN"));
    for token in ["wrong-token", "wrong-token\n"] {
        rig.adapter = adapter(&rig.discord.api_url(), token);
        rig.listen();
        let fault = rig.last_words().await;
        assert!(fault.contains("DISCORD_BOT_TOKEN") && !fault.contains("wrong-token"), "{fault}");
    }
    assert_eq!(rig.discord.wall().change(|wall| std::mem::take(&mut wall.refused)).len(), 1);
}

#[tokio::test]
async fn an_outage_at_start_up_is_waited_out() {
    let mut rig = Rig::idle().await;
    rig.discord.world().change(|world| world.failing_reads = 2);
    rig.listen();
    assert!(rig.trouble().await.cause.contains("503"));
    rig.connections(1).await;
    rig.still_hears().await;
}

/// The socket's library takes no TLS configuration, and so doesn't trust the stand-in.
#[tokio::test]
async fn calls_go_over_tls_and_the_socket_refuses_an_unknown_issuer() {
    let mut rig = Rig::around(standin::Discord::start_tls().await);
    assert_eq!(rig.show(Room::Team, Outbound::Reply("sealed".into())).await[0].text, "sealed");
    rig.listen();
    let fault = rig.trouble().await;
    assert!(fault.cause.contains("socket") && fault.cause.contains("UnknownIssuer"), "{fault}");
    assert_eq!(rig.identifies(), 0);
}

/// This runs again in a process of its own, in which `SSL_CERT_FILE` names a file that it may write.
#[tokio::test]
#[ignore = "needs --features sayso-chat/system-roots"]
async fn a_session_begins_and_resumes_over_tls() {
    const TRUSTED: &str = "SAYSO_TEST_TRUSTED_FILE";
    let Some(trusted) = std::env::var_os(TRUSTED) else {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut again = tokio::process::Command::new(std::env::current_exe().unwrap());
        again.args(["--ignored", "a_session_begins_and_resumes_over_tls"]);
        let output = again.envs([(TRUSTED, file.path()), ("SSL_CERT_FILE", file.path())]).output().await.unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        return assert!(report.contains("1 passed"), "{report}");
    };
    std::fs::write(trusted, certificate_pem()).unwrap();
    let mut rig = Rig::around(standin::Discord::start_tls().await);
    rig.connect().await;
    rig.still_hears().await;
    rig.discord.close(4000);
    rig.connections(2).await;
    rig.still_hears().await;
    assert_eq!(rig.identifies(), 1);
}
