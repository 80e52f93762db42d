//! Crashes, lost sessions and bad connections.

use std::time::Duration;

use serde_json::json;

use super::*;

use crate::standins::discord::ConnectionFault;

impl Fixture {
    fn identifies(&self) -> usize {
        self.discord.world().read(|world| world.identifies)
    }

    async fn connections(&self, count: usize) {
        self.discord
            .transcript()
            .until("another connection", |transcript| (transcript.connections >= count).then_some(()))
            .await;
    }

    async fn final_fault(&mut self) -> String {
        self.listening.take().unwrap().await.unwrap().unwrap_err().to_string()
    }
}

#[tokio::test]
async fn a_crash_loses_nothing_that_the_gateway_had_yet_to_take() {
    let mut fixture = Fixture::live().await;
    fixture.hears_and_stores(Who::Alice, Room::Team).await;
    fixture.heard.change(|heard| heard.failures = usize::MAX);
    fixture.discord.say(Who::Alice, Room::Team, words("never committed")).await;
    fixture.discord.dispatch("NEW_THING", json!({}));
    assert!(fixture.fault().await.cause.contains("database is locked"));
    fixture.crash().await;
    fixture.discord.say(Who::Bob, Room::OtherChannel, words("while down")).await;

    fixture.heard.change(|heard| heard.failures = 1);
    fixture.connect().await;
    assert_eq!(fixture.message().await.content.text, "never committed");
    assert_eq!(fixture.message().await.content.text, "while down");
    assert_eq!((fixture.identifies(), fixture.calls("/messages")), (1, 0));
}

#[tokio::test]
async fn a_guests_message_costs_no_commit_and_keeps_its_key_when_replayed() {
    let mut fixture = Fixture::live().await;
    fixture.hears_and_stores(Who::Alice, Room::Team).await;
    let stored = fixture.heard.read(|heard| heard.memory.clone());
    let first = fixture.hears(Who::Stranger, Room::Team, words("one")).await;
    fixture.hears(Who::Stranger, Room::Dm(Who::Stranger), words("two")).await;
    assert_eq!(fixture.heard.read(|heard| heard.memory.clone()), stored);
    fixture.crash().await;
    fixture.connect().await;
    assert_eq!(fixture.message().await.key, first.key);
}

#[tokio::test]
async fn a_lost_session_is_made_good_from_history_oldest_first_and_with_roles() {
    let mut fixture = Fixture::live().await;
    fixture.heard.change(|heard| heard.platform_groups_in_use = vec![PlatformGroupId::new("77")]);
    fixture.discord.give_role(Who::Alice, "77");
    fixture.hears(Who::Stranger, Room::OtherChannel, words("a guest's chat is not watched")).await;
    fixture.hears_and_stores(Who::Owner, Room::Dm(Who::Owner)).await;
    fixture.hears_and_stores(Who::Alice, Room::Thread).await;
    fixture.crash().await;
    fixture.discord.forget_session();
    fixture.discord.say(Who::Stranger, Room::OtherChannel, words("unheard")).await;
    fixture.discord.say(Who::Owner, Room::Dm(Who::Owner), words("direct")).await;
    for n in 0..230 {
        fixture.discord.say(Who::Alice, Room::Thread, words(&n.to_string())).await;
    }

    fixture.connect().await;
    for n in 0..230 {
        let message = fixture.message().await;
        assert_eq!((message.content.text, message.origin.place()), (n.to_string(), place(Room::Thread)));
        assert_eq!(message.origin.channel().unwrap().platform_groups, [PlatformGroupId::new("77")]);
    }
    assert_eq!(fixture.message().await.origin.place(), place(Room::Dm(Who::Owner)));
    fixture.still_hears().await;
    assert_eq!((fixture.identifies(), fixture.calls("/messages"), fixture.calls(&user_id(Who::Alice))), (2, 4, 1));
}

#[tokio::test]
async fn a_session_lost_while_running_is_made_good_too() {
    let fixture = Fixture::live().await;
    fixture.hears(Who::Alice, Room::Team, words("hello")).await;
    fixture.hears(Who::Stranger, Room::Team, words("heard once, and dropped")).await;
    fixture.discord.forget_session();
    fixture.discord.say(Who::Alice, Room::Team, words("in the gap")).await;
    assert_eq!(fixture.message().await.content.text, "in the gap");
    assert_eq!(fixture.identifies(), 2);
}

#[tokio::test]
async fn a_session_is_not_offered_to_another_address() {
    let mut old = Fixture::live().await;
    old.crash().await;
    let mut new = Fixture::idle().await;
    new.heard = old.heard.clone();
    new.connect().await;
    assert_eq!(new.identifies(), 1);
    assert!([old, new].iter().all(|fixture| fixture.discord.world().read(|world| world.resumes.is_empty())));
}

#[tokio::test]
async fn a_request_to_reconnect_resumes_past_unknown_events() {
    let fixture = Fixture::live().await;
    fixture.discord.dispatch("NEW_THING", json!({}));
    fixture.discord.signal(r#"{"op":7,"d":null}"#);
    fixture.connections(2).await;
    fixture.still_hears().await;
    // One READY, two guilds and the unknown event.
    assert_eq!(fixture.discord.world().read(|world| (world.identifies, world.resumes.clone())), (1, vec![4]));
}

#[tokio::test]
async fn a_close_code_decides_between_resuming_and_a_new_session() {
    let fixture = Fixture::live().await;
    for (connection, (code, identifies)) in [(4000, 1), (4007, 2), (4009, 3)].into_iter().enumerate() {
        fixture.discord.close(code);
        fixture.connections(connection + 2).await;
        assert_eq!(fixture.identifies(), identifies, "after {code}");
    }
}

#[tokio::test]
async fn a_session_that_keeps_failing_to_resume_is_given_up() {
    let fixture = Fixture::live().await;
    fixture.discord.world().change(|world| world.connection_faults.extend([ConnectionFault::Close(4000); 3]));
    fixture.discord.close(4000);
    assert!(fixture.fault().await.cause.contains("4000"));
    fixture.connections(2).await;
    assert_eq!(fixture.identifies(), 2);
}

#[tokio::test]
async fn a_socket_that_never_says_hello_is_replaced() {
    let mut fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| world.connection_faults.push_back(ConnectionFault::NoHello));
    let hasty = Arc::into_inner(adapter(&fixture.discord.api_url(), TOKEN))
        .unwrap()
        .with_handshake_deadline(Duration::from_secs(2));
    fixture.adapter = Arc::new(hasty);
    fixture.connect().await;
    fixture.still_hears().await;
    assert_eq!((fixture.identifies(), fixture.calls("/gateway/bot")), (1, 2));
}

#[tokio::test]
async fn a_missed_heartbeat_condemns_only_its_own_socket() {
    let mut fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| {
        world.heartbeat_ms = Some(600);
        world.connection_faults.push_back(ConnectionFault::NoHeartbeatAcks);
    });
    fixture.connect().await;
    fixture.connections(2).await;
    let before = fixture.discord.world().read(|world| world.heartbeats);
    fixture.discord.world().until("more heartbeats", |world| (world.heartbeats >= before + 3).then_some(())).await;
    assert_eq!((fixture.discord.transcript().read(|transcript| transcript.connections), fixture.identifies()), (2, 1));
}

#[tokio::test]
async fn heartbeats_go_on_while_the_gateway_is_busy() {
    let mut fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| world.heartbeat_ms = Some(600));
    fixture.connect().await;
    fixture.heard.change(|heard| heard.busy = true);
    fixture.discord.say(Who::Alice, Room::Team, words("hello")).await;
    fixture.discord.world().until("heartbeats", |world| (world.heartbeats >= 4).then_some(())).await;
    fixture.heard.change(|heard| heard.busy = false);
    assert_eq!(fixture.message().await.content.text, "hello");
}

#[tokio::test]
async fn a_crash_loop_restarts_quickly_ten_times_and_then_waits() {
    let mut fixture = Fixture::idle().await;
    for _ in 0..10 {
        fixture.connect().await;
        fixture.crash().await;
        fixture.heard.change(|heard| heard.memory.retain(|key, _| !key.starts_with("bookmark")));
    }
    fixture.listen();
    assert!(fixture.fault().await.cause.contains("so that its token is not reset"));
    assert_eq!(fixture.identifies(), 10);
}

#[tokio::test]
async fn the_last_sessions_of_the_day_are_not_spent() {
    let mut fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| world.identifies_spent = 995);
    fixture.listen();
    assert!(fixture.fault().await.cause.contains("waits 3600 s"));
    assert_eq!(fixture.identifies(), 0);
}

#[tokio::test]
async fn without_the_content_intent_it_goes_on_and_asks_again_after_a_restart() {
    let mut fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| world.content_intent_off = true);
    fixture.connect().await;
    fixture.hears_and_stores(Who::Alice, Room::Dm(Who::Alice)).await;
    assert_eq!(fixture.identifies(), 2);

    fixture.crash().await;
    fixture.discord.world().change(|world| world.content_intent_off = false);
    fixture.connect().await;
    assert_eq!(fixture.discord.world().read(|world| (world.identifies, world.resumes.len())), (3, 0));
}

#[tokio::test]
async fn a_rejected_token_stops_it_and_is_not_shown() {
    let mut fixture = Fixture::live().await;
    fixture.discord.close(4004);
    assert!(fixture.final_fault().await.contains("DISCORD_BOT_TOKEN"));
    for token in ["wrong-token", "wrong-token\n"] {
        fixture.adapter = adapter(&fixture.discord.api_url(), token);
        fixture.listen();
        let fault = fixture.final_fault().await;
        assert!(fault.contains("DISCORD_BOT_TOKEN") && !fault.contains("wrong-token"), "{fault}");
    }
    assert_eq!(fixture.discord.transcript().change(|transcript| std::mem::take(&mut transcript.refused)).len(), 1);
}

#[tokio::test]
async fn an_outage_at_start_up_is_waited_out() {
    let mut fixture = Fixture::idle().await;
    fixture.discord.world().change(|world| world.failing_reads = 2);
    fixture.listen();
    assert!(fixture.fault().await.cause.contains("503"));
    fixture.connections(1).await;
    fixture.still_hears().await;
}

#[tokio::test]
async fn a_session_begins_and_resumes_over_tls() {
    let mut fixture = Fixture::around(standin::Discord::start_tls().await);
    fixture.connect().await;
    fixture.still_hears().await;
    fixture.discord.close(4000);
    fixture.connections(2).await;
    fixture.still_hears().await;
    assert_eq!(fixture.identifies(), 1);
}
