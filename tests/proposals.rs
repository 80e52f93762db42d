//! From a push in a checkout to a pull request, and the other things that leave a checkout. These need bubblewrap.

#![cfg(target_os = "linux")]

mod cards;
mod console;
mod faults;
mod files;
mod gitea;
mod parking;
mod publishing;

use std::sync::{Arc, Mutex};

use sayso_core::origin::Platform;
use serde_json::json;

use crate::standins::forge::{Forge, TOKEN};
use crate::standins::model::Reply;
use crate::world::{Person, World};

/// A project that everyone may use and ask anything in, whose model does the tasks that a test gives it.
pub(crate) struct Shop {
    pub(crate) world: World,
    forge: Forge,
    tasks: Arc<Mutex<Vec<Task>>>,
}

struct Task {
    steps: Vec<Reply>,
    results: Vec<String>,
}

pub(crate) fn shell(command: &str) -> Reply {
    Reply::call("shell", json!({"command": command}))
}

/// Adds a line to a file, commits it with that line as the subject, and pushes it.
pub(crate) fn push(path: &str, line: &str, branch: &str) -> Reply {
    shell(&format!(
        "mkdir -p $(dirname {path}); echo {line} >> {path}; git add {path}; git commit -qm '{line}'; git push origin HEAD:refs/heads/{branch}"
    ))
}

pub(crate) fn pull_request(title: &str) -> Reply {
    Reply::call("open_pull_request", json!({"title": title, "body": "Customers asked, @everyone."}))
}

impl Shop {
    async fn new() -> Self {
        Self::in_world(World::on(Platform::Telegram).await).await
    }

    /// Sets the project up. Nothing runs yet.
    pub(crate) async fn in_world(world: World) -> Self {
        let (forge, tasks) = (Forge::start().await, Arc::<Mutex<Vec<Task>>>::default());
        world.env("FORGE_TOKEN", TOKEN);
        world.set("projects.shop.match", [format!("{}:*", world.platform())]);
        world.set("projects.shop.repository", forge.url());
        world.set("projects.shop.forge", "github");
        world.set("projects.shop.token_env", "FORGE_TOKEN");
        world.guardrails("allow everyone anything").await;
        let known = tasks.clone();
        world.agent.script(move |prompt| {
            let number = prompt
                .said
                .iter()
                .rev()
                .find_map(|said| said.rsplit_once("task-")?.1.split('.').next()?.parse::<usize>().ok());
            let Some(number) = number else { return Reply::text("done") };
            let task = &mut known.lock().unwrap()[number];
            task.results.clone_from(&prompt.results);
            task.steps.get(prompt.results.len()).cloned().unwrap_or_else(|| Reply::text(format!("done-{number}.")))
        });
        Self { world, forge, tasks }
    }

    /// Gives the model a task, and returns its number. A request names it as `task-N.`, and the answer as `done-N.`
    pub(crate) fn plan(&self, steps: impl Into<Vec<Reply>>) -> usize {
        let mut tasks = self.tasks.lock().unwrap();
        tasks.push(Task { steps: steps.into(), results: Vec::new() });
        tasks.len() - 1
    }

    /// Asks for a task in someone's direct chat, waits for the answer, and returns the result of each step.
    async fn does(&self, person: Person<'_>, steps: impl Into<Vec<Reply>>) -> Vec<String> {
        let number = self.plan(steps);
        person.says(&format!("please do task-{number}.")).await;
        person.hears(&format!("done-{number}.")).await;
        self.tasks.lock().unwrap()[number].results.clone()
    }

    /// Tells whether the agent, at someone's next request, is given this text.
    async fn tells_the_agent(&self, person: Person<'_>, text: &str) -> bool {
        self.does(person, []).await;
        self.world.agent.prompts().last().unwrap().holds(text)
    }
}
