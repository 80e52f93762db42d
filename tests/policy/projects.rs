//! Which project a request goes to, who decides its cards, and rules that hold in one project.

use axum::Router;
use axum::routing::get;
use serde_json::json;

use super::{Outcome, answer, hides, outcome, outcome_in, shows, world};
use crate::standins::{Server, Who};
use crate::world::{Cast, Chat, Person, World};

/// Makes a world with the project `books`, which matches Bob, and `shop`, which matches the team's chat.
async fn world_with_projects() -> World {
    let world = world().await;
    let Cast { bob, team, .. } = world.cast();
    for (name, matches) in [("books", by_name(bob)), ("shop", team.match_rule())] {
        world.set(&format!("projects.{name}.match"), json!([matches]));
        world.set(&format!("projects.{name}.agent.instructions"), format!("You work on the {name}."));
    }
    world
}

fn by_name(person: Person<'_>) -> String {
    person.account().replace(':', ":* author:")
}

/// Makes a request that is answered, and returns the system prompt of the agent that answered it.
async fn prompt_for(world: &World, chat: Chat<'_>, person: Person<'_>, text: &str) -> String {
    assert_eq!(outcome_in(chat, person, text).await, Outcome::Answered);
    world.agent.asked(text).await.system
}

#[tokio::test]
async fn a_request_goes_to_the_first_project_that_covers_its_chat() {
    let world = world_with_projects().await;
    world.guardrails("allow everyone anything").await;
    let Cast { alice, bob, team, .. } = world.start().await;
    shows(&prompt_for(&world, bob.dm, bob, "count the pears").await, "work on the books");
    shows(&prompt_for(&world, team, bob, "weigh the plums").await, "work on the shop");
    hides(&prompt_for(&world, alice.dm, alice, "price the figs").await, "You work on");
}

#[tokio::test]
async fn a_project_is_chosen_only_by_those_whom_it_matches() {
    let world = world_with_projects().await;
    world.guardrails("allow everyone anything").await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    hides(&answer(alice, "/project").await, "books");
    shows(&answer(alice, "/project books").await, "no project books that you can use");
    shows(&answer(owner, "/project Books.").await, "now in the project books");
    shows(&answer(bob, "/project default").await, "now in the project default");
    world.restart().await;
    shows(&prompt_for(&world, owner.dm, owner, "count the pears").await, "work on the books");
    hides(&prompt_for(&world, bob.dm, bob, "weigh the plums").await, "You work on");
}

#[tokio::test]
async fn someone_whom_a_chats_project_does_not_match_is_told_so() {
    let world = world_with_projects().await;
    world.guardrails("allow everyone anything").await;
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    owner.asks("/project books").await;
    team.hears("everyone here reads the answers").await;
    alice.asks("count the pears").await;
    team.hears("is not open to you").await;
    shows(&prompt_for(&world, team, bob, "weigh the plums").await, "work on the books");
    assert_eq!(world.agent.prompts().len(), 1);
}

#[tokio::test]
async fn a_rule_holds_in_its_project_and_one_from_a_card_in_that_cards() {
    let world = world_with_projects().await;
    shows(&world.try_guardrails("allow everyone anything in project:shopp").await.unwrap_err(), "no project shopp");
    shows(&world.guardrails("deny everyone push").await, "holds in every project");
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    alice.asks("list the prices").await;
    shows(&owner.decides("in project shop", "Always allow").await.text, "project:shop");
    team.hears("done").await;
    assert_eq!(outcome_in(team, alice, "list the prices").await, Outcome::Answered);
    assert_eq!(outcome(alice, "list the prices").await, Outcome::Held);

    world.guardrails("allow everyone anything in project:books for 7d").await;
    assert_eq!(outcome(bob, "add it up").await, Outcome::Answered);
    assert_eq!(outcome_in(team, bob, "add it up").await, Outcome::Held);
    shows(&owner.card("add it up").await.text, "nearly covers it, but it is for project books");
}

#[tokio::test]
async fn a_card_goes_only_to_the_deputies_whom_its_project_matches() {
    let world = world_with_projects().await;
    world.set("roles.deputy.permissions", json!(["channel.respond", "approval.decide"]));
    world.role("deputy", &[Who::Alice, Who::Stranger]);
    let Cast { owner, alice, bob, stranger, .. } = world.cast();
    world.set("projects.books.match", json!([by_name(bob), by_name(alice)]));
    world.start().await;
    bob.says("add it up").await;
    bob.hears("needs a go-ahead").await;
    owner.card("add it up").await;
    alice.card("add it up").await;
    stranger.hears_nothing().await;
}

#[tokio::test]
async fn web_fetch_goes_by_the_rules_for_hosts() {
    let site = Server::start(|_| Router::new().route("/", get(async || "Soup"))).await;
    let world = world().await;
    world.env("SAYSO_HTTP_ALLOW_HOSTS", "localhost");
    world.set("agent.hosts", json!(["localhost"]));
    world.guardrails("allow everyone anything").await;
    world.agent.calls("web_fetch", json!({"url": site.url.replace("127.0.0.1", "localhost")}));
    let Cast { alice, bob, .. } = world.start().await;
    world.guardrails(&format!("deny {} host LOCALHOST", bob.account())).await;
    shows(&answer(alice, "read it").await, "Soup");
    shows(&answer(bob, "read it").await, "forbids it");
}
