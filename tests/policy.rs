//! Conversations about rules, people, commands, the judge and actions.

mod actions;
mod admin_api;
mod admins;
mod admission;
mod cards;
mod commands;
mod deputies;
mod differential;
mod exposure;
mod jobs;
mod judge;
mod judge_context;
mod orders;
mod outcome;
mod people;
mod projects;
mod renewals;
mod sessions;
mod subagents;
mod suggestions;
mod unfinished;
mod waiting_cards;

use std::path::Path;

use sayso_core::origin::Platform;
use serde_json::{Value, json};

use self::outcome::{Outcome, outcome, outcome_in};
use crate::standins::model::Reply;
use crate::standins::{Post, Say, Who};
use crate::world::{Chat, Person, World};

/// Makes a world for a conversation in which the platform plays no part.
async fn world() -> World {
    World::on(Platform::Telegram).await
}

/// Reads all that is unread in a chat, and returns its text.
async fn heard(chat: Chat<'_>) -> String {
    text_of(chat.news().await)
}

fn text_of(posts: Vec<Post>) -> String {
    posts.into_iter().map(|post| post.text).collect::<Vec<_>>().join("\n")
}

/// Sends a message in someone's direct chat, and reads the answer.
async fn answer(person: Person<'_>, text: impl Into<Say>) -> String {
    text_of(person.dm.posts_after(person.says(text)).await)
}

/// Sends a `/guardrails` command in someone's direct chat, and reads the answer.
async fn order(person: Person<'_>, line: &str) -> String {
    answer(person, &format!("/guardrails {line}")).await
}

/// Makes a rule as the command line does, and returns its id.
async fn rule(world: &World, line: &str) -> String {
    id_in(&world.guardrails(line).await)
}

/// Returns the id after the first "Rule" or "job".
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

/// Returns the cards that still offer a decision.
fn open_cards(person: Person<'_>) -> Vec<Post> {
    person.dm.posts().into_iter().filter(|post| post.labels().contains(&"Approve")).collect()
}

/// Returns the command that runs one of the scripts that play a tool server or a coding agent.
pub(crate) fn script(name: &str, argument: &Path) -> Value {
    json!(["/bin/sh", Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/agents").join(name), argument])
}

/// Makes a world whose agent has the `notes` server, and in which every request is allowed.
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
