//! Who may start a shared conversation afresh.

use super::{Outcome, outcome_in, rule, shows, text_of, world};
use crate::world::{Cast, Chat, HOUR, Person, World};

/// Has Alice and Bob each get an answer in the team's conversation.
async fn shared_conversation(world: &World) -> Cast<'_> {
    let cast = world.start().await;
    rule(world, "allow everyone anything").await;
    cast.alice.asks("remember the plums").await;
    cast.bob.asks("remember the pears").await;
    cast.team.hears_each(&["done", "done"]).await;
    cast
}

/// Sends `/new` in the team's chat, and returns the answer.
async fn new(person: Person<'_>, team: Chat<'_>) -> String {
    text_of(team.posts_after(person.asks("/new")).await)
}

/// Returns whether the agent is still shown Alice's first request.
async fn remembers(world: &World, person: Person<'_>) -> bool {
    person.asks("what do you know?").await;
    world.cast().team.hears("done").await;
    world.agent.prompts().last().unwrap().holds("the plums")
}

#[tokio::test]
async fn a_member_needs_the_consent_of_everyone_whose_work_the_conversation_holds() {
    let world = world().await;
    let Cast { alice, bob, team, .. } = shared_conversation(&world).await;
    shows(&new(bob, team).await, &alice.account());
    assert!(remembers(&world, bob).await);
    shows(&new(alice, team).await, "This conversation starts afresh");
    assert!(!remembers(&world, bob).await);

    // Bob's consent was spent, and now the only work is his own.
    shows(&new(alice, team).await, &bob.account());
    shows(&new(bob, team).await, "This conversation starts afresh");
}

#[tokio::test]
async fn consent_lapses_and_an_admin_needs_none() {
    let world = world().await;
    let Cast { admin, alice, bob, team, .. } = shared_conversation(&world).await;
    new(bob, team).await;
    world.advance(HOUR).await;
    shows(&new(alice, team).await, &bob.account());
    shows(&new(admin, team).await, "This conversation starts afresh");
    assert!(!remembers(&world, bob).await);
}

#[tokio::test]
async fn a_request_that_is_only_held_does_not_keep_the_conversation() {
    let world = world().await;
    let Cast { alice, bob, team, .. } = world.start().await;
    assert_eq!(outcome_in(team, alice, "what is the plan?").await, Outcome::Held);
    shows(&new(bob, team).await, "This conversation starts afresh");
}
