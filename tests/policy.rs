//! Conversations about rules, people, commands, the judge and actions.

mod actions;
mod admin_api;
mod admins;
mod admission;
mod cards;
mod commands;
mod differential;
mod exposure;
mod jobs;
mod judge;
mod judge_context;
mod orders;
mod people;
mod projects;
mod sessions;
mod subagents;
mod unfinished;
mod waiting_cards;

use std::path::Path;

use sayso_core::origin::Platform;
use serde_json::{Value, json};

use crate::standins::model::Reply;
use crate::standins::{Post, Say, StandIn, Who};
use crate::world::{Cast, Chat, DAY, HOUR, MINUTE, Person, World, everywhere};

/// For a conversation in which the platform plays no part.
async fn world() -> World {
    World::on(Platform::Telegram).await
}

#[derive(Debug, PartialEq, Eq)]
enum Fate {
    Answered,
    Held,
    Refused,
    Ignored,
}

/// What becomes of a request in someone's direct chat.
async fn fate(person: Person<'_>, text: &str) -> Fate {
    fate_in(person.dm, person, text).await
}

async fn fate_in(chat: Chat<'_>, person: Person<'_>, text: &str) -> Fate {
    chat.news().await;
    person.asks_in(chat, text).await;
    match heard(chat).await {
        words if words.is_empty() => Fate::Ignored,
        words if words.contains("needs a go-ahead") => Fate::Held,
        words if words.starts_with("done") => Fate::Answered,
        words if words.starts_with("Sorry") => Fate::Refused,
        words => panic!("{text:?} was met with {words:?}"),
    }
}

/// All that is unread in a chat.
async fn heard(chat: Chat<'_>) -> String {
    chat.news().await.into_iter().map(|post| post.text).collect::<Vec<_>>().join("\n")
}

/// The answer to a message in someone's direct chat.
async fn answer(person: Person<'_>, text: impl Into<Say>) -> String {
    person.dm.news().await;
    person.says(text).await;
    heard(person.dm).await
}

async fn order(person: Person<'_>, line: &str) -> String {
    answer(person, &format!("/guardrails {line}")).await
}

/// Makes a rule as the command line does, and returns its id.
async fn rule(world: &World, line: &str) -> String {
    id_in(&world.guardrails(line).await)
}

/// The id after the first "Rule" or "job".
fn id_in(text: &str) -> String {
    let mut words = text.split_whitespace().skip_while(|word| !["Rule", "job"].contains(word));
    words.nth(1).unwrap_or_else(|| panic!("no id in {text:?}")).to_owned()
}

#[track_caller]
fn shows(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is not in:\n{text}");
}

#[track_caller]
fn hides(text: &str, unexpected: &str) {
    assert!(!text.contains(unexpected), "{unexpected:?} is in:\n{text}");
}

/// The cards that still offer a decision.
fn open_cards(person: Person<'_>) -> Vec<Post> {
    person.dm.posts().into_iter().filter(|post| post.labels().contains(&"Approve")).collect()
}

/// The command that runs one of the scripts that play a tool server or a coding agent.
fn script(name: &str, argument: &Path) -> Value {
    json!(["/bin/sh", Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/agents").join(name), argument])
}

/// A world whose agent has the `notes` server, and in which every request is allowed.
async fn world_with_notes() -> World {
    let world = world().await;
    world.set("agent.mcp.notes.command", script("notes.sh", &world.folder().join("notes")));
    rule(&world, "allow everyone anything forever").await;
    world
}

fn notes(world: &World) -> Vec<String> {
    std::fs::read_to_string(world.folder().join("notes")).unwrap_or_default().lines().map(Into::into).collect()
}

fn adding(text: &str) -> Reply {
    Reply::call("notes__add", json!({"text": text}))
}

/// Has the agent make these calls in each turn, and then answer "done: " and their results.
fn agent_calls(world: &World, calls: impl Into<Vec<Reply>>) {
    let calls = calls.into();
    world.agent.script(move |prompt| in_turn(&calls, &prompt.results));
}

fn in_turn(calls: &[Reply], results: &[String]) -> Reply {
    calls.get(results.len()).cloned().unwrap_or_else(|| Reply::text(format!("done: {}", results.join(" / "))))
}

/// Makes Bob an approver who is no owner.
fn make_bob_a_deputy(world: &World) {
    world.role("deputy", &[Who::Bob]);
    world.set("roles.deputy.permissions", vec!["channel.respond", "approval.decide"]);
}
