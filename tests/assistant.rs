//! What the agent does for people beyond one question and one answer: corrections, voice, documents, time and memory.

mod files;
mod memory;
mod steering;
mod time;
mod whisper;
#[cfg(target_os = "linux")]
mod workspaces;

use sayso_core::origin::Platform;
use serde_json::{Value, json};

use crate::standins::model::{Prompt, Reply};
use crate::world::{Cast, Chat, DAY, HOUR, MINUTE, World, everywhere};

async fn open_to_members(world: &World) -> Cast<'_> {
    world.guardrails("allow everyone anything").await;
    world.start().await
}

/// Returns all that is unread in a chat.
async fn unread(chat: Chat<'_>) -> String {
    chat.news().await.into_iter().map(|post| post.text).collect::<Vec<_>>().join("\n")
}

fn last_prompt(world: &World) -> Prompt {
    world.agent.prompts().pop().unwrap()
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
