//! Subagents.

use serde_json::json;

use super::{adding, answer, heard, hides, in_turn, notes, order, rule, shows, world_with_notes};
use crate::standins::model::Reply;
use crate::world::{Cast, World};

/// The id of the first subagent, which follows its maker's request.
const SUBAGENT: i64 = 2;

fn spawning(operator: bool) -> Reply {
    Reply::call("subagent", json!({"action": "spawn", "task": "count the sheep", "operator": operator}))
}

fn asking(action: &str) -> Reply {
    Reply::call("subagent", json!({"action": action, "id": SUBAGENT}))
}

/// The agent makes `calls` for a person, and plays `task` as a subagent.
fn agent_does(world: &World, calls: impl Into<Vec<Reply>>, task: Reply) {
    let calls = calls.into();
    world.agent.script(move |prompt| match prompt.newest().contains("count the sheep") {
        true => in_turn(std::slice::from_ref(&task), &prompt.results),
        false => in_turn(&calls, &prompt.results),
    });
}

async fn world_that_may_spawn() -> World {
    let world = world_with_notes().await;
    rule(&world, "allow everyone tool subagent").await;
    world
}

#[tokio::test]
async fn a_subagent_is_approved_knows_only_its_task_and_hands_back_its_output() {
    let world = world_with_notes().await;
    agent_does(&world, [spawning(false), asking("output")], Reply::text("forty sheep"));
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("a private thought").await;
    owner.decides("count the sheep", "Approve").await;
    alice.hears("has started. / forty sheep").await;
    alice.hears("forty sheep").await;
    let prompts = world.agent.prompts();
    let own = prompts.iter().find(|prompt| prompt.newest().contains("count the sheep")).unwrap();
    assert!(!own.holds("a private thought") && !own.tools.contains(&"subagent".to_owned()));

    agent_does(&world, [asking("output")], Reply::Junk);
    shows(&answer(bob, "what did hers say?").await, "has no subagent");
    alice.asks("what did mine say?").await;
    world.cast().team.hears("has no subagent").await;
}

#[tokio::test]
async fn a_reader_only_reads_and_an_operator_needs_its_permission() {
    let world = world_that_may_spawn().await;
    rule(&world, "allow everyone tool notes.add").await;
    let Cast { owner, admin, alice, .. } = world.start().await;
    agent_does(&world, [spawning(false)], adding("sheep"));
    shows(&answer(owner, "one").await, "this subagent may only read");
    agent_does(&world, [spawning(true)], adding("sheep"));
    shows(&answer(alice, "two").await, "subagent.spawn.operator");
    assert!(notes(&world).is_empty());
    admin.says("three").await;
    admin.hears_each(&["has started", "done: noted"]).await;
    assert_eq!(notes(&world), ["sheep"]);
}

#[tokio::test]
async fn a_subagent_is_cancelled_by_its_maker_alone() {
    let world = world_that_may_spawn().await;
    agent_does(&world, [spawning(true)], adding("wool"));
    let Cast { owner, admin, alice, .. } = world.start().await;
    admin.says("one").await;
    admin.hears("has started").await;
    let card = owner.card("through a subagent").await;
    let status = answer(admin, "/status").await;
    shows(&status, "A subagent");
    hides(&(status + &order(admin, &format!("why {SUBAGENT}")).await), "count the sheep");

    agent_does(&world, [asking("cancel")], Reply::Junk);
    shows(&answer(alice, "two").await, "has no subagent");
    shows(&answer(admin, "three").await, "It is cancelled");
    owner.taps(&card, "Approve").await;
    shows(&owner.dm.reread(&card).text, "Withdrawn");
    assert!(notes(&world).is_empty());
}

#[tokio::test]
async fn a_prohibition_of_a_tool_binds_its_reading_too() {
    let world = world_that_may_spawn().await;
    agent_does(&world, [spawning(false)], Reply::text("forty sheep"));
    let Cast { alice, .. } = world.start().await;
    alice.says("one").await;
    alice.hears_each(&["has started", "forty sheep"]).await;
    let listing = Reply::call("schedule", json!({"action": "list"}));
    for (tool, call) in [("subagent", asking("output")), ("schedule", listing)] {
        let id = rule(&world, &format!("deny everyone tool {tool}")).await;
        agent_does(&world, [call], Reply::Junk);
        shows(&answer(alice, "two").await, &format!("rule {id} forbids it"));
    }
}

#[tokio::test]
async fn a_subagents_output_passes_the_vet_before_its_maker_or_the_chat_sees_it() {
    let world = world_that_may_spawn().await;
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    agent_does(&world, [spawning(false), asking("output")], Reply::text(format!("the key is {key}")));
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("one").await;
    owner.decides("seems to hold a credential", "Deny").await;
    let words = heard(alice.dm).await;
    shows(&words, "it ended without an answer");
    hides(&words, "the key is");
    assert!(!world.agent.prompts().iter().any(|prompt| prompt.holds(&key)));
}

#[tokio::test]
async fn a_subagent_carries_the_borrowed_authority_of_its_conversation() {
    let world = world_that_may_spawn().await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("have a subagent do it").await;
    team.hears("done").await;
    agent_does(&world, [spawning(true)], adding("pony"));
    owner.asks("go on").await;
    team.hears("has started").await;
    shows(&owner.card("through a subagent").await.text, "Other people's words");
    assert!(notes(&world).is_empty());
}
