//! What admins see of the work that is running, and of a request's calls.

use sayso_core::id::RequestId;

use super::*;

#[tokio::test]
async fn an_admins_status_lists_everyones_requests_and_only_an_owner_reads_them() {
    let world = world().await;
    agent_adds_notes(&world, 1).await;
    let Cast { owner, admin, alice, bob, .. } = world.start().await;
    world.agent.holds_after(Reply::call("notes__add", json!({"text": "rye"})));
    alice.sends(alice.dm, "note the grain").await;
    world.agent.log.until("the call after the note", |log| (log.prompts.len() == 2).then_some(())).await;
    world.hold_agent();

    shows(&answer_to_status(owner).await, &["1. Alice", "note the grain", "running for", "1 call, $1.50, now notes"]);
    let for_admin = answer_to_status(admin).await;
    shows(&for_admin, &["1. Alice", "running for", "1 call, $1.50"]);
    hides(&for_admin, "grain");
    hides(&for_admin, "now");
    hides(&answer_to_status(bob).await, "Alice");

    world.release_agent().await;
    alice.hears("done").await;
    hides(&answer(owner, "/status").await, "Alice");
}

async fn answer_to_status(person: Person<'_>) -> String {
    person.says("/status").await;
    person.hears("").await.text
}

#[tokio::test]
async fn why_shows_a_requests_calls_in_a_few_lines_until_retention_erases_them() {
    let world = world().await;
    agent_adds_notes(&world, 20).await;
    let Cast { owner, admin, alice, .. } = world.start().await;
    answer(alice, "note it all").await;

    let story = answer(owner, "/guardrails why 1").await;
    shows(&story, &["It made 20 calls", "note-0", "and 8 more", "note-19", "It used $31.50"]);
    assert!(story.lines().count() < 25, "{story}");
    let for_admin = answer(admin, "/guardrails why 1").await;
    shows(&for_admin, &["It made 20 calls", "notes.add"]);
    hides(&for_admin, "note-0");
    assert_eq!(Admin::operator(&world.services().await).task(RequestId(1)).await.unwrap().steps.len(), 20);

    world.advance(32 * DAY).await;
    let story = answer(owner, "/guardrails why 1").await;
    shows(&story, &["It used $31.50"]);
    hides(&story, "note-0");
}
