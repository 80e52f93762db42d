//! Turns that act and then end without an answer.

use serde_json::json;

use super::{adding, answer, rule, shows, world_with_notes};
use crate::standins::model::Reply;
use crate::world::Cast;

#[tokio::test]
async fn a_turn_that_acted_and_failed_says_so_to_the_requester_the_owner_and_the_next_turn() {
    let world = world_with_notes().await;
    rule(&world, "allow everyone anything").await;
    rule(&world, "allow everyone tool notes.add").await;
    world.agent.replies([adding("milk"), Reply::Status(400), Reply::text("done")]);
    let Cast { owner, alice, .. } = world.start().await;
    assert_eq!(
        answer(alice, "note the milk").await,
        "Sorry, I couldn't answer: the model's provider refused the request. I had already used notes.add."
    );
    owner.hears("It had already used notes.add.").await;

    alice.says("did that work?").await;
    alice.hears("done").await;
    let prompt = world.agent.asked("did that work?").await;
    assert!(prompt.said[0].contains("note the milk"));
    shows(prompt.body["messages"][2]["content"].as_str().unwrap(), r#"notes.add {"text":"milk"}"#);
}

#[tokio::test]
async fn a_turn_that_acted_and_was_stopped_says_what_it_did() {
    let world = world_with_notes().await;
    rule(&world, "allow everyone anything").await;
    rule(&world, "allow everyone tool notes.add").await;
    world.agent.replies([adding("milk"), Reply::call("crash", json!({"text": "never"}))]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.sends(alice.dm, "note the milk").await;
    owner.card("never").await;
    alice.sends(alice.dm, "/stop").await;
    alice.hears("That request has ended. I had already used notes.add.").await;
}
