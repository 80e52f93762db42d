//! What people see when they talk to Sayso.

mod attachments;
mod cards;
mod claims;
mod context;
mod copies;
mod deadlines;
mod engagement;
mod guests;
mod limits;
mod noise;
mod outbox;
mod program;
mod progress;
mod restarts;
mod status;
mod supergroups;
#[cfg(target_os = "linux")]
mod terminal;
mod threads;
mod turns;
mod unread;
mod vet;

use crate::standins::model::{Prompt, Reply};
use crate::standins::{Post, Say, SendFault, Upload};
use crate::world::{Chat, Person, World};

const HOLDING: &str = "needs a go-ahead first";

impl World {
    /// Has the agent answer "about" and the request, so that answers can be told apart.
    fn agent_repeats(&self) {
        self.agent.script(|prompt| Reply::text(format!("about {}", prompt.newest())));
    }

    fn agent_answers(&self, text: &str) {
        let reply = Reply::text(text);
        self.agent.script(move |_| reply.clone());
    }

    async fn allow_anything(&self, person: Person<'_>) {
        self.guardrails(&format!("allow {} anything", person.account())).await;
    }

    fn turns(&self) -> usize {
        self.agent.prompts().len()
    }

    fn last_prompt(&self) -> Prompt {
        self.agent.prompts().pop().expect("a turn")
    }

    fn downloads(&self) -> Vec<String> {
        self.standin(self.platform()).transcript().read(|transcript| transcript.downloads.clone())
    }

    /// Whether the text is anywhere in the files that Sayso keeps.
    fn has_stored(&self, text: &str) -> bool {
        let files =
            std::fs::read_dir(self.folder()).unwrap().filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
        files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

impl Chat<'_> {
    /// The one post that is unread, which must hold the text.
    async fn hears_only(&self, text: &str) -> Post {
        let mut news = self.news().await;
        assert!(news.len() == 1 && news[0].text.contains(text), "{:?} should hear just {text:?}: {news:#?}", self.room);
        news.remove(0)
    }

    /// What becomes of the next posts on this chat's platform.
    fn inject_send_faults(&self, send_faults: &[Option<SendFault>]) {
        self.standin.transcript().change(|transcript| transcript.send_faults.extend(send_faults));
    }
}

impl Post {
    pub(crate) fn is_closed_with(&self, outcome: &str) -> bool {
        self.buttons.is_empty() && self.text.contains(outcome)
    }
}

fn with_files(text: &str, files: &[Upload]) -> Say {
    Say { files: files.to_vec(), ..text.into() }
}

fn notes() -> Upload {
    Upload { name: "notes.txt", media_type: "text/plain", bytes: b"the contents of the notes".into() }
}

/// Made here, so that no scanner takes this file for a leak.
fn someones_key() -> String {
    format!("ghp_{}", "q7Zk2Xv9Rb4w".repeat(3))
}
