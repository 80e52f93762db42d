//! Staying connected, and confirming nothing too soon.

use sayso_core::adapter::{Finding, Health};
use sayso_core::id::UserId;
use tokio::net::TcpListener;

use super::*;
use crate::standins::telegram::Trouble;

const RIVAL: Trouble = Trouble::Error(409, "Conflict: terminated by other getUpdates request");

impl Rig {
    fn spoil_polls(&self, trouble: &Trouble, polls: usize) {
        self.telegram.state().change(|state| state.troubles = vec![("getUpdates", trouble.clone()); polls]);
    }

    async fn fault(&self) -> String {
        let down = |heard: &Heard| match &heard.health {
            Some(Health::Down(fault)) => Some(fault.to_string()),
            _ => None,
        };
        self.heard.until("a fault", down).await
    }

    async fn recovers(&self) {
        self.hears_nothing_else().await;
        self.heard.until("health", |heard| (heard.health == Some(Health::Delivering)).then_some(())).await;
    }

    async fn all_confirmed(&self) {
        self.telegram.state().until("confirmation", |state| state.unconfirmed.is_empty().then_some(())).await;
    }
}

#[tokio::test]
async fn an_update_is_confirmed_only_once_it_is_stored() {
    let mut rig = Rig::idle().await;
    rig.heard.change(|heard| heard.failures = usize::MAX);
    rig.telegram.say(Who::Alice, Room::Team, words("keep me")).await;
    rig.listen();
    assert!(rig.fault().await.contains("database is locked"));
    assert_eq!(rig.telegram.state().read(|state| state.unconfirmed.len()), 1);

    rig.heard.change(|heard| heard.failures = 0);
    rig.listen();
    assert_eq!(rig.message().await.content.text, "keep me");
    rig.all_confirmed().await;
    rig.hears_nothing_else().await;
}

#[tokio::test]
async fn an_update_that_comes_again_has_the_same_key() {
    let rig = Rig::listening().await;
    let fields = json!({ "message_id": 5, "text": "once" });
    assert_eq!(rig.hear(fields.clone()).await.key, rig.hear(fields).await.key);
}

#[tokio::test]
async fn no_offset_outlives_a_restart_or_a_quiet_poll() {
    let mut rig = Rig::listening().await;
    rig.hears_nothing_else().await;
    rig.all_confirmed().await;
    rig.telegram.state().change(|state| state.calls.clear());
    rig.adapter = Arc::new(client(&rig.telegram.api_url(), TOKEN).polling_for(1));
    rig.listen();
    rig.telegram.wall().until("a new listener", |wall| (wall.connections == 2).then_some(())).await;
    rig.hears_nothing_else().await;
    let polls = |state: &standins::telegram::State| state.calls.iter().filter(|(name, _)| name == "getupdates").count();
    rig.telegram.state().until("a quiet poll", |state| (polls(state) == 3).then_some(())).await;
    let offsets: Vec<_> = rig.calls("getUpdates").iter().map(|poll| poll.get("offset").is_some()).collect();
    assert_eq!(offsets, [false, true, false]);
}

#[tokio::test]
async fn an_update_of_an_unknown_shape_holds_up_no_other() {
    let mut rig = Rig::idle().await;
    rig.telegram.push(json!({ "message": { "new_kind": {} } }));
    rig.telegram.say(Who::Alice, Room::Team, words("hi")).await;
    rig.telegram.push(json!({ "new_thing": [1] }));
    rig.telegram.push(json!({ "callback_query": 7 }));
    rig.listen();
    assert_eq!(rig.message().await.content.text, "hi");
    rig.all_confirmed().await;
}

#[tokio::test]
async fn a_flood_arrives_whole_and_in_order() {
    let mut rig = Rig::idle().await;
    let sent: Vec<_> =
        (0..250).map(|_| rig.telegram.push_message(Who::Stranger, Room::Team, json!({ "text": "hi" }))).collect();
    rig.listen();
    for id in sent {
        assert_eq!(rig.message().await.id, Some(MessageId::new(id)));
    }
}

#[tokio::test]
async fn taps_arrive_whatever_an_earlier_program_asked_for() {
    let mut rig = Rig::idle().await;
    rig.telegram.state().change(|state| state.allowed_updates = vec!["message".into()]);
    rig.listen();
    rig.hears_nothing_else().await;
    let post = rig.post(&team(), &Outbound::Card(card("ls"))).await.unwrap().remove(0);
    rig.telegram.press(Who::Owner, &post, "ok:1").await;
    assert!(matches!(rig.heard.next_event().await, Inbound::Tap(_)));
}

#[tokio::test]
async fn polling_outlasts_a_failure_and_names_one_that_lasts() {
    for (trouble, cause) in
        [(RIVAL, "Another program"), (Trouble::Page(404), "api_url"), (Trouble::Error(502, "Bad Gateway"), "502")]
    {
        let mut rig = Rig::idle().await;
        rig.spoil_polls(&trouble, 2);
        rig.listen();
        assert!(rig.fault().await.contains(cause));
        rig.recovers().await;
    }
}

#[tokio::test]
async fn a_leftover_webhook_is_named_until_it_is_gone() {
    let mut rig = Rig::idle().await;
    rig.telegram.state().change(|state| state.webhook = Some("https://example.org/hook"));
    rig.listen();
    assert!(rig.fault().await.contains("deleteWebhook"));
    rig.telegram.state().change(|state| state.webhook = None);
    rig.recovers().await;
}

#[tokio::test]
async fn a_hung_poll_is_given_up() {
    let mut rig = Rig::idle().await;
    rig.adapter = Arc::new(client(&rig.telegram.api_url(), TOKEN).polling_for(1));
    rig.spoil_polls(&Trouble::Silence, 1);
    rig.listen();
    rig.recovers().await;
}

#[tokio::test]
async fn a_rejected_token_is_named_and_never_printed() {
    let telegram = Telegram::start().await;
    let adapter = client(&telegram.api_url(), "900:WRONG");
    let fault = adapter.listen(intake()).await.unwrap_err();
    assert!(fault.cause.contains("TELEGRAM_BOT_TOKEN"));
    assert!(!format!("{fault} {adapter:?}").contains("WRONG"));
    assert_eq!(adapter.diagnose(&[]).await, [Finding::Error(fault)]);
}

#[tokio::test]
async fn no_error_holds_the_token() {
    let mut rig = Rig::idle().await;
    rig.telegram.state().change(|state| state.troubles = vec![("sendMessage", Trouble::Error(500, TOKEN))]);
    let echoed = rig.post(&team(), &reply("hi")).await.unwrap_err();

    let hangs_up = TcpListener::bind("127.0.0.1:0").await.unwrap();
    rig.adapter = Arc::new(client(&format!("http://{}", hangs_up.local_addr().unwrap()), TOKEN));
    let _server = AbortOnDropHandle::new(tokio::spawn(async move { while hangs_up.accept().await.is_ok() {} }));
    rig.listen();
    let dropped = rig.post(&team(), &reply("hi")).await.unwrap_err();
    assert!(matches!((&echoed, &dropped), (SendError::Transient(_), SendError::Transient(_))));
    let said = format!("{echoed} {dropped} {} {:?}", rig.fault().await, rig.adapter.diagnose(&[]).await);
    assert!(!said.contains("FAKE"), "{said}");
}

#[tokio::test]
async fn it_listens_and_sends_over_tls() {
    let mut rig = Rig::on(Telegram::start_tls().await);
    assert!(rig.telegram.api_url().starts_with("https://"));
    rig.listen();
    rig.hears_nothing_else().await;
    assert_eq!(rig.post(&team(), &reply("hi")).await.unwrap()[0].text, "hi");
}

#[tokio::test]
async fn a_checkup_gives_the_fix_for_each_switch_and_posts_nothing() {
    let rig = Rig::idle().await;
    let owner = [UserId::new(rig.telegram.user_id(Who::Owner))];
    assert!(matches!(rig.adapter.diagnose(&owner).await[..], [Finding::Ok { .. }, Finding::Ok { .. }]));

    rig.telegram.state().change(|state| (state.privacy_mode, state.webhook) = (true, Some("https://example.org/hook")));
    rig.telegram.wall().change(|wall| wall.closed_dms.push(Who::Owner));
    let findings = rig.adapter.diagnose(&owner).await;
    let [Finding::Ok { .. }, Finding::Warning(privacy), Finding::Error(webhook), Finding::Error(approver)] =
        &findings[..]
    else {
        panic!("{findings:#?}")
    };
    assert!(
        privacy.fix.contains("/setprivacy") && webhook.fix.contains("deleteWebhook") && approver.fix.contains("Start")
    );
    assert!(rig.posts().is_empty());
}
