//! Staying connected, and confirming nothing too soon.

use sayso_core::adapter::{Finding, Health};
use sayso_core::id::UserId;
use tokio::net::TcpListener;

use super::*;
use crate::standins::telegram::Trouble;

const RIVAL: Trouble = Trouble::Error(409, "Conflict: terminated by other getUpdates request");

impl Fixture {
    fn spoil_polls(&self, fault: &Trouble, polls: usize) {
        self.telegram.state().change(|state| state.troubles = vec![("getUpdates", fault.clone()); polls]);
    }

    async fn fault(&self) -> String {
        let down = |heard: &IntakeLog| match &heard.health {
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
    let mut fixture = Fixture::idle().await;
    fixture.heard.change(|heard| heard.failures = usize::MAX);
    fixture.telegram.say(Who::Alice, Room::Team, words("keep me")).await;
    fixture.listen();
    assert!(fixture.fault().await.contains("database is locked"));
    assert_eq!(fixture.telegram.state().read(|state| state.unconfirmed.len()), 1);

    fixture.heard.change(|heard| heard.failures = 0);
    fixture.listen();
    assert_eq!(fixture.message().await.content.text, "keep me");
    fixture.all_confirmed().await;
    fixture.hears_nothing_else().await;
}

#[tokio::test]
async fn an_update_that_comes_again_has_the_same_key() {
    let fixture = Fixture::listening().await;
    let fields = json!({ "message_id": 5, "text": "once" });
    assert_eq!(fixture.hear(fields.clone()).await.key, fixture.hear(fields).await.key);
}

#[tokio::test]
async fn no_offset_outlives_a_restart_or_a_quiet_poll() {
    let mut fixture = Fixture::listening().await;
    fixture.hears_nothing_else().await;
    fixture.all_confirmed().await;
    fixture.telegram.state().change(|state| state.calls.clear());
    fixture.adapter = Arc::new(client(&fixture.telegram.api_url(), TOKEN).polling_for(1));
    fixture.listen();
    fixture
        .telegram
        .transcript()
        .until("a new listener", |transcript| (transcript.connections == 2).then_some(()))
        .await;
    fixture.hears_nothing_else().await;
    let polls = |state: &standins::telegram::State| state.calls.iter().filter(|(name, _)| name == "getupdates").count();
    fixture.telegram.state().until("a quiet poll", |state| (polls(state) == 3).then_some(())).await;
    let offsets: Vec<_> = fixture.calls("getUpdates").iter().map(|poll| poll.get("offset").is_some()).collect();
    assert_eq!(offsets, [false, true, false]);
}

#[tokio::test]
async fn an_update_of_an_unknown_shape_holds_up_no_other() {
    let mut fixture = Fixture::idle().await;
    fixture.telegram.push(json!({ "message": { "new_kind": {} } }));
    fixture.telegram.say(Who::Alice, Room::Team, words("hi")).await;
    fixture.telegram.push(json!({ "new_thing": [1] }));
    fixture.telegram.push(json!({ "callback_query": 7 }));
    fixture.listen();
    assert_eq!(fixture.message().await.content.text, "hi");
    fixture.all_confirmed().await;
}

#[tokio::test]
async fn a_flood_arrives_whole_and_in_order() {
    let mut fixture = Fixture::idle().await;
    let sent: Vec<_> =
        (0..250).map(|_| fixture.telegram.push_message(Who::Stranger, Room::Team, json!({ "text": "hi" }))).collect();
    fixture.listen();
    for id in sent {
        assert_eq!(fixture.message().await.id, Some(MessageId::new(id)));
    }
}

#[tokio::test]
async fn taps_arrive_whatever_an_earlier_program_asked_for() {
    let mut fixture = Fixture::idle().await;
    fixture.telegram.state().change(|state| state.allowed_updates = vec!["message".into()]);
    fixture.listen();
    fixture.hears_nothing_else().await;
    let post = fixture.post(&team(), &Outbound::Card(card("ls"))).await.unwrap().remove(0);
    fixture.telegram.press(Who::Owner, &post, "ok:1").await;
    assert!(matches!(fixture.heard.next_event().await, Inbound::Tap(_)));
}

#[tokio::test]
async fn polling_outlasts_a_failure_and_names_one_that_lasts() {
    for (fault, cause) in
        [(RIVAL, "Another program"), (Trouble::Page(404), "api_url"), (Trouble::Error(502, "Bad Gateway"), "502")]
    {
        let mut fixture = Fixture::idle().await;
        fixture.spoil_polls(&fault, 2);
        fixture.listen();
        assert!(fixture.fault().await.contains(cause));
        fixture.recovers().await;
    }
}

#[tokio::test]
async fn a_leftover_webhook_is_named_until_it_is_gone() {
    let mut fixture = Fixture::idle().await;
    fixture.telegram.state().change(|state| state.webhook = Some("https://example.org/hook"));
    fixture.listen();
    assert!(fixture.fault().await.contains("deleteWebhook"));
    fixture.telegram.state().change(|state| state.webhook = None);
    fixture.recovers().await;
}

#[tokio::test]
async fn a_hung_poll_is_given_up() {
    let mut fixture = Fixture::idle().await;
    fixture.adapter = Arc::new(client(&fixture.telegram.api_url(), TOKEN).polling_for(1));
    fixture.spoil_polls(&Trouble::Silence, 1);
    fixture.listen();
    fixture.recovers().await;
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
    let mut fixture = Fixture::idle().await;
    fixture.telegram.state().change(|state| state.troubles = vec![("sendMessage", Trouble::Error(500, TOKEN))]);
    let echoed = fixture.post(&team(), &reply("hi")).await.unwrap_err();

    let hangs_up = TcpListener::bind("127.0.0.1:0").await.unwrap();
    fixture.adapter = Arc::new(client(&format!("http://{}", hangs_up.local_addr().unwrap()), TOKEN));
    let _server = AbortOnDropHandle::new(tokio::spawn(async move { while hangs_up.accept().await.is_ok() {} }));
    fixture.listen();
    let dropped = fixture.post(&team(), &reply("hi")).await.unwrap_err();
    assert!(matches!((&echoed, &dropped), (SendError::Transient(_), SendError::Transient(_))));
    let said = format!("{echoed} {dropped} {} {:?}", fixture.fault().await, fixture.adapter.diagnose(&[]).await);
    assert!(!said.contains("FAKE"), "{said}");
}

#[tokio::test]
async fn it_listens_and_sends_over_tls() {
    let mut fixture = Fixture::on(Telegram::start_tls().await);
    assert!(fixture.telegram.api_url().starts_with("https://"));
    fixture.listen();
    fixture.hears_nothing_else().await;
    assert_eq!(fixture.post(&team(), &reply("hi")).await.unwrap()[0].text, "hi");
}

#[tokio::test]
async fn a_checkup_gives_the_fix_for_each_switch_and_posts_nothing() {
    let fixture = Fixture::idle().await;
    let owner = [UserId::new(fixture.telegram.user_id(Who::Owner))];
    assert!(matches!(fixture.adapter.diagnose(&owner).await[..], [Finding::Ok { .. }, Finding::Ok { .. }]));

    fixture
        .telegram
        .state()
        .change(|state| (state.privacy_mode, state.webhook) = (true, Some("https://example.org/hook")));
    fixture.telegram.transcript().change(|transcript| transcript.closed_dms.push(Who::Owner));
    let findings = fixture.adapter.diagnose(&owner).await;
    let [Finding::Ok { .. }, Finding::Warning(privacy), Finding::Error(webhook), Finding::Error(approver)] =
        &findings[..]
    else {
        panic!("{findings:#?}")
    };
    assert!(
        privacy.fix.contains("/setprivacy") && webhook.fix.contains("deleteWebhook") && approver.fix.contains("Start")
    );
    assert!(fixture.posts().is_empty());
}
