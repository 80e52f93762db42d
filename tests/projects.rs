//! Conversations in projects with a repository, on real bubblewrap and git.

#![cfg(target_os = "linux")]

mod checkouts;
mod endings;
mod first_run;
mod folders;
mod hosts;
mod operations;
mod prompt_cache;
mod spares;

use std::path::Path;
use std::process::Command;

use sayso_core::origin::Platform;
use serde_json::json;

use crate::standins::model::Reply;
use crate::world::{Cast, Person, World};

/// A world in which everyone may ask anything of the project `shop`, whose repository is a local one.
async fn shop(keys: &str) -> World {
    let world = World::on(Platform::Telegram).await;
    outside(world.folder(), "git init -qb main shop; cd shop; echo build/ > .gitignore");
    publish(&world, "echo 'tea 3' > prices.txt");
    world.toml(&format!("[projects.shop]\nmatch = [\"*\"]\nrepository = \"shop\"\n{keys}"));
    world.guardrails("allow everyone anything").await;
    world
}

fn publish(world: &World, change: &str) {
    outside(&world.folder().join("shop"), &format!("{change}; git add -A; git commit -qm Change"));
}

fn outside(folder: &Path, line: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", line]).current_dir(folder).env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
    command.envs([("GIT_AUTHOR_NAME", "Owner"), ("GIT_COMMITTER_NAME", "Owner"), ("EMAIL", "owner@example.com")]);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Has the agent run a command for someone, in their direct chat, and returns its answer, which holds the output.
async fn run(world: &World, person: Person<'_>, line: &str) -> String {
    world.agent.calls("shell", json!({"command": line}));
    person.says("go on").await;
    person.hears("done: ").await.text
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}
