//! The one message that shows where a request stands.

use sayso_core::origin::Platform;

use super::HOLDING;
use crate::standins::model::Reply;
use crate::standins::{Post, Say, SendFault, Transcript, Upload};
use crate::world::{Cast, Chat, SECOND, World, everywhere};

everywhere!(
    one_message_follows_a_request_from_its_card_to_its_answer,
    a_slow_turn_gets_a_status_and_a_quick_one_gets_none,
    stop_works_for_the_requester_and_an_admin_alone,
    a_denial_closes_the_status_even_after_a_crash,
    someone_who_waits_behind_another_is_told_so,
    a_status_that_is_refused_or_deleted_costs_no_answer,
    ones_own_message_that_cannot_join_the_turn_is_said_to_wait,
);

pub(super) const WORKING: &str = "Working on it";

impl World {
    /// Starts with status messages on. Other tests have them only for held requests, as a slow machine would add more.
    pub(super) async fn start_with_statuses(&self) -> Cast<'_> {
        self.set("limits.status_after", "2s");
        self.start().await
    }

    /// Lets the turn that was asked this become a slow one.
    async fn slow_down(&self, request: &str) {
        self.agent.asked(request).await;
        self.advance(3 * SECOND).await;
    }
}

impl Chat<'_> {
    /// Waits until the post has been edited to hold the text.
    pub(super) async fn sees_edit(&self, post: &Post, text: &str) -> Post {
        let find = |transcript: &Transcript| {
            transcript.posts.iter().find(|now| now.id == post.id && now.text.contains(text)).cloned()
        };
        self.standin.transcript().until(&format!("{text:?} in place of {:?}", post.text), find).await
    }

    async fn sees_marked(&self, messages: &[&str]) {
        self.standin
            .transcript()
            .until(&format!("marks on {messages:?}"), |transcript| (transcript.marked == messages).then_some(()))
            .await;
    }
}

async fn one_message_follows_a_request_from_its_card_to_its_answer(world: World) {
    let Cast { owner, alice, team, .. } = world.start_with_statuses().await;
    let request = alice.asks("what is the plan?").await;
    let status = team.hears_only(HOLDING).await;
    assert_eq!(status.labels(), ["Stop"]);

    world.hold_agent();
    owner.decides("what is the plan?", "Approve").await;
    assert_eq!(team.sees_edit(&status, WORKING).await.labels(), ["Stop"]);
    team.sees_marked(&[&request]).await;

    world.release_agent().await;
    team.hears_only("done").await;
    assert!(team.reread(&status).is_closed_with("Answered."));
    team.sees_marked(&[]).await;
}

async fn a_slow_turn_gets_a_status_and_a_quick_one_gets_none(world: World) {
    world.set("limits.status_after", "1m");
    let Cast { owner, .. } = world.start().await;
    owner.says("something quick").await;
    owner.dm.hears_only("done").await;

    world.hold_agent();
    owner.says("something slow").await;
    world.agent.asked("something slow").await;
    world.advance(61 * SECOND).await;
    let status = owner.hears("Working on it, for 1 minute").await;
    world.advance(60 * SECOND).await;
    owner.dm.sees_edit(&status, "for 2 minutes").await;
    world.release_agent().await;
    owner.dm.hears_only("done").await;
}

async fn stop_works_for_the_requester_and_an_admin_alone(world: World) {
    let Cast { owner, alice, bob, thread, .. } = world.start_with_statuses().await;
    world.allow_anything(alice).await;
    for (stopper, request) in [(alice, "the first job"), (owner, "the second job")] {
        world.hold_agent();
        alice.asks_in(thread, request).await;
        world.slow_down(request).await;
        let status = thread.hears(WORKING).await;
        bob.presses(&status, "Stop").await;
        let told = |transcript: &Transcript| {
            transcript.private_answers.iter().any(|(_, it)| it.contains("Only the person")).then_some(())
        };
        thread.standin.transcript().until("Bob to be told", told).await;
        assert_eq!(thread.reread(&status).labels(), ["Stop"]);

        stopper.presses(&status, "Stop").await;
        assert!(thread.sees_edit(&status, "Stopped.").await.buttons.is_empty());
        world.release_agent().await;
        thread.hears_nothing().await;
        assert!(alice.taps(&status, "Stop").await.contains("ended already"));
        thread.standin.transcript().change(|transcript| transcript.private_answers.clear());
    }
}

async fn a_denial_closes_the_status_even_after_a_crash(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("the first thing").await;
    let status = alice.dm.hears_only(HOLDING).await;
    world.crash();
    world.start().await;
    owner.decides("the first thing", "Deny").await;
    alice.dm.hears_only("wasn't approved").await;
    assert!(alice.dm.reread(&status).is_closed_with("Not approved."));

    alice.says("the second thing").await;
    let (status, card) = (alice.dm.hears_only(HOLDING).await, owner.card("the second thing").await);
    alice.taps(&status, "Stop").await;
    assert!(alice.dm.reread(&status).is_closed_with("Stopped.") && owner.dm.reread(&card).buttons.is_empty());
}

async fn someone_who_waits_behind_another_is_told_so(world: World) {
    let Cast { owner, bob, thread, .. } = world.start_with_statuses().await;
    world.allow_anything(bob).await;
    world.hold_agent();
    owner.asks_in(thread, "the long job").await;
    world.slow_down("the long job").await;
    thread.hears(WORKING).await;
    bob.asks_in(thread, "the next job").await;
    let status = thread.hears("queued behind another").await;
    world.release_agent().await;
    assert_eq!(thread.news().await.len(), 2);
    assert!(thread.reread(&status).is_closed_with("Answered."));
}

async fn a_status_that_is_refused_or_deleted_costs_no_answer(world: World) {
    let Cast { owner, .. } = world.start_with_statuses().await;
    world.hold_agent();
    owner.dm.inject_send_faults(&[Some(SendFault::Refusal)]);
    owner.says("the first job").await;
    world.slow_down("the first job").await;
    owner
        .dm
        .standin
        .transcript()
        .until("the refusal", |transcript| transcript.send_faults.is_empty().then_some(()))
        .await;
    world.release_agent().await;
    owner.dm.hears_only("done").await;

    world.hold_agent();
    owner.says("the second job").await;
    world.slow_down("the second job").await;
    let status = owner.hears(WORKING).await;
    owner.dm.standin.transcript().change(|transcript| transcript.posts.retain(|post| post.id != status.id));
    world.release_agent().await;
    owner.dm.hears_only("done").await;
    // The edit of the deleted message is the one call that a platform may have refused.
    assert!(owner.dm.standin.transcript().change(|transcript| std::mem::take(&mut transcript.refused)).len() <= 1);
}

#[tokio::test]
async fn a_slack_app_without_the_scope_for_reactions_still_shows_its_status_and_answers() {
    let world = World::on(Platform::Slack).await;
    world.slack.workspace().change(|workspace| workspace.missing_scopes.push("reactions:write"));
    let Cast { owner, team, .. } = world.start_with_statuses().await;
    world.hold_agent();
    owner.asks("the long job").await;
    world.slow_down("the long job").await;
    let status = team.hears(WORKING).await;
    world.release_agent().await;
    team.hears_only("done").await;
    assert!(team.reread(&status).is_closed_with("Answered."));
    let refused = team.standin.transcript().change(|transcript| std::mem::take(&mut transcript.refused));
    assert!(refused.iter().all(|call| call.contains("reactions.")), "{refused:?}");
}

async fn ones_own_message_that_cannot_join_the_turn_is_said_to_wait(world: World) {
    let Cast { owner, .. } = world.start_with_statuses().await;
    world.hold_agent();
    owner.says("the long job").await;
    world.slow_down("the long job").await;
    owner.hears(WORKING).await;
    let log = Upload { name: "crash.log", media_type: "text/plain", bytes: b"panic at noon".into() };
    owner.says(Say { files: vec![log], .."and this".into() }).await;
    let status = owner.hears("queued behind another").await;
    world.release_agent().await;
    assert_eq!(owner.dm.news().await.len(), 2);
    assert!(owner.dm.reread(&status).is_closed_with("Answered."));
}

#[tokio::test]
async fn a_reply_to_the_status_message_joins_the_turn() {
    for platform in [Platform::Telegram, Platform::Discord] {
        let world = World::on(platform).await;
        world.agent.replies([Reply::call("remind", serde_json::json!({})), Reply::text("done")]);
        let Cast { owner, .. } = world.start_with_statuses().await;
        world.hold_agent();
        owner.says("paint it red").await;
        world.slow_down("paint it red").await;
        let status = owner.hears(WORKING).await;
        // An edit shows that the gateway has noted which message it is.
        world.advance(15 * SECOND).await;
        owner.dm.sees_edit(&status, "so far").await;
        owner.replies(&status, "no, blue").await;
        world.release_agent().await;
        owner.dm.hears_only("done").await;
        assert!(world.last_prompt().holds("no, blue") && !world.last_prompt().holds(WORKING), "{platform}");
    }
}
