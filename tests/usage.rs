//! Who used what and what it cost, the daily limits, and the daily digest.

mod counting;
mod digest;
mod lifting;
mod limits;
mod running;

use std::path::Path;

use sayso_core::origin::Platform;
use sayso_core::time::{Clock, after, between};
use sayso_core::usage::Usage;
use sayso_core::zone::Zone;
use sayso_gateway::admin::{Admin, UsageRow};
use serde_json::{Value, json};

use crate::standins::model::Reply;
use crate::world::{Cast, DAY, HOUR, MINUTE, Person, World, everywhere};

/// Makes a world in which members may ask anything.
async fn world() -> World {
    priced(World::on(Platform::Telegram).await).await
}

/// Lets members ask anything, and prices the stand-in's ten tokens in and two out at $1.50 a call.
async fn priced(world: World) -> World {
    world.set("agent.price.input", 100_000);
    world.set("agent.price.output", 250_000);
    world.guardrails("allow everyone anything forever").await;
    world
}

/// Has the agent add this many notes in each turn, a call to the model for each, and then answer "done".
async fn agent_adds_notes(world: &World, count: usize) {
    let server = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/agents/notes.sh");
    world.set("agent.mcp.notes.command", json!(["/bin/sh", server, world.folder().join("notes")]));
    world.guardrails("allow everyone tool notes.add forever").await;
    world.agent.script(move |prompt| match prompt.results.len() {
        made if made < count => Reply::call("notes__add", json!({"text": format!("note-{made}")})),
        _ => Reply::text("done"),
    });
}

/// Moves the clock on to the next time that it shows `time` in UTC.
async fn set_clock_to(world: &World, time: &str) {
    let now = world.clock.now();
    world.advance(between(now, Zone::default().last_time_at(time.parse().unwrap(), after(now, DAY)))).await;
}

fn notes(world: &World) -> Vec<String> {
    std::fs::read_to_string(world.folder().join("notes")).unwrap_or_default().lines().map(Into::into).collect()
}

async fn rows(world: &World) -> Vec<UsageRow> {
    Admin::operator(&world.services().await).usage(None).await.unwrap()
}

/// Returns someone's requests and cost in all projects, as in "2 for $3.00".
async fn spent_by(world: &World, person: Person<'_>) -> String {
    let own = rows(world).await.into_iter().filter(|row| row.person.account.to_string() == person.account());
    let total: Usage = own.map(|row| row.usage).sum();
    format!("{} for {}", total.requests, total.cost)
}

/// Sends a message in someone's direct chat, and reads the answer.
async fn answer(person: Person<'_>, text: &str) -> String {
    let posts = person.dm.posts_after(person.says(text)).await;
    posts.into_iter().map(|post| post.text).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn shows(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
fn hides(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}
