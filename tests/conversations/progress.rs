//! What a status message shows of the agent's own words.

use serde_json::json;

use super::status::WORKING;
use super::{HOLDING, someones_key};
use crate::standins::model::Reply;
use crate::standins::{Post, Say};
use crate::world::{Cast, MODEL_KEY, SECOND, World, everywhere};

everywhere!(
    progress_is_shown_without_saysos_own_secrets,
    an_answer_streams_in_the_owners_direct_chat_alone,
    progress_that_trips_a_guard_is_not_shown,
    no_progress_is_shown_under_a_prohibition_that_only_the_judge_can_apply
);

/// Has Alice's turn make one call and then stall, and returns her status message once it has had time to show that.
async fn status_during(world: &World, path: &str) -> Post {
    let Cast { owner, alice, .. } = world.start_with_statuses().await;
    alice.says("read the file").await;
    let status = alice.hears(HOLDING).await;
    world.hold_agent();
    world.agent.holds_after(Reply::call("read_file", json!({"path": path})));
    owner.decides("read the file", "Approve").await;
    world.agent.release();
    world.agent.log.until("the call's result", |log| log.prompts.get(1).map(drop)).await;
    world.advance(16 * SECOND).await;
    let status = alice.dm.sees_edit(&status, "Working on it, for 15").await;
    world.release_agent().await;
    alice.dm.news().await;
    owner.dm.news().await;
    status
}

async fn progress_is_shown_without_saysos_own_secrets(world: World) {
    let status = status_during(&world, &format!("notes-{MODEL_KEY}.txt")).await;
    assert!(status.text.contains("notes-") && !status.text.contains(MODEL_KEY), "{}", status.text);
}

async fn progress_that_trips_a_guard_is_not_shown(world: World) {
    let status = status_during(&world, &format!("notes {}", someones_key())).await;
    assert!(!status.text.contains("notes"), "{}", status.text);
}

async fn no_progress_is_shown_under_a_prohibition_that_only_the_judge_can_apply(world: World) {
    world.use_judge();
    world.judge.script(|_| Reply::verdict("allow", None));
    world.guardrails("deny everyone questions about payroll").await;
    let status = status_during(&world, "notes.txt").await;
    assert!(!status.text.contains("notes"), "{}", status.text);
}

async fn an_answer_streams_in_the_owners_direct_chat_alone(world: World) {
    let Cast { owner, alice, team, .. } = world.start_with_statuses().await;
    world.allow_anything(alice).await;
    for (asker, chat, streams) in [(owner, owner.dm, true), (owner, team, false), (alice, alice.dm, false)] {
        world.hold_agent();
        world.agent.replies([Reply::Halves("The first half, ", "and the second.")]);
        let turns = world.turns();
        asker.says_in(chat, Say { to_bot: chat.room == team.room, .."tell me".into() }).await;
        world.agent.release();
        world.agent.log.until("the turn", |log| log.prompts.get(turns).map(drop)).await;
        let status = if streams {
            chat.hears("The first half").await
        } else {
            world.advance(3 * SECOND).await;
            chat.hears(WORKING).await
        };
        assert_eq!(chat.reread(&status).text.contains("first half"), streams);
        world.release_agent().await;
        chat.hears_only("The first half, and the second.").await;
        assert_eq!(chat.posts().iter().filter(|post| post.text.contains("first half")).count(), 1);
    }
}

#[tokio::test]
async fn a_draft_that_is_still_being_posted_when_its_answer_is_whole_is_taken_down() {
    let world = World::on(sayso_core::origin::Platform::Telegram).await;
    let Cast { owner, .. } = world.start_with_statuses().await;
    let transcript = owner.dm.standin.transcript();
    world.hold_agent();
    world.agent.replies([Reply::Halves("The first half, ", "and the second."), Reply::text("done")]);
    transcript.change(|transcript| transcript.withholds_receipts = true);
    owner.says("tell me").await;
    world.agent.release();
    owner.hears("The first half").await;
    // The next turn starts only once this one's answer is stored.
    owner.says("and then?").await;
    world.agent.release();
    world.agent.asked("and then?").await;
    transcript.change(|transcript| transcript.withholds_receipts = false);
    world.release_agent().await;
    owner.dm.news().await;
    assert_eq!(owner.dm.posts().iter().filter(|post| post.text.contains("first half")).count(), 1);
}
