//! A Telegram and a model that check nothing and keep nothing, so that as little as possible of what is timed is theirs.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use axum::extract::{Path as Route, State};
use axum::routing::{any, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::figures::{Length, timed};
use crate::standins::{PATIENCE, Server, Watched};

pub(crate) const OWNER: u64 = 1;
/// Members are numbered from here, and write in direct chats.
pub(crate) const FIRST_MEMBER: u64 = 1_000_000;
pub(crate) const TOKEN: &str = "900:FAKE-benchmark-token";

#[derive(Debug, Default)]
pub(crate) struct Feed {
    unconfirmed: VecDeque<(u64, String)>,
    updates: u64,
    waiting: HashMap<u64, oneshot::Sender<()>>,
    pub(crate) polls: u64,
    pub(crate) cards: u64,
}

pub(crate) struct Firehose {
    pub(crate) feed: Arc<Watched<Feed>>,
    pub(crate) folder: TempDir,
    server: Server,
    length: Length,
}

/// It is killed when dropped.
pub(crate) struct Subject(pub(crate) Child);

impl Drop for Subject {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Firehose {
    /// The model's replies are as long as the messages.
    pub(crate) async fn start(length: Length) -> Self {
        let feed = Arc::<Watched<Feed>>::default();
        let routes = Router::new()
            .route("/v1/chat/completions", post(async move |body: String| complete(&body, length)))
            .route("/{bot}/{method}", any(bot_api))
            .with_state(feed.clone());
        Self { feed, folder: TempDir::new().unwrap(), server: Server::start(|_| routes).await, length }
    }

    pub(crate) fn url(&self) -> &str {
        &self.server.url
    }

    /// Members are guarded and the judge is off. Pacing and each person's hourly limit are lifted.
    pub(crate) fn configure(&self, store_url: &str) {
        let url = self.url();
        let config = format!(
            "telegram = {{ api_url = '{url}', pacing = false }}\nstore.url = '{store_url}'\n\
             roles.owner.match = 'telegram:* author:{OWNER}'\nroles.member.match = 'telegram:dm/*'\n\
             agent = {{ base_url = '{url}/v1', model = 'standin' }}\njudge.enabled = false\nlimits.requests_per_hour = 100000\n"
        );
        std::fs::write(self.folder.path().join("sayso.toml"), config).unwrap();
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let log = std::fs::File::options().append(true).create(true).open(self.folder.path().join("log")).unwrap();
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.folder.path()).env_clear().env("TELEGRAM_BOT_TOKEN", TOKEN);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        command
    }

    pub(crate) fn sayso(&self, arguments: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_sayso"), arguments)
    }

    pub(crate) fn allow_everyone(&self) {
        assert!(self.sayso(&["guardrails", "allow", "everyone", "anything"]).status().unwrap().success());
    }

    /// Returns once it polls.
    pub(crate) async fn launch(&self, mut command: Command) -> Subject {
        let polls = self.feed.read(|feed| feed.polls);
        let subject = Subject(command.spawn().unwrap());
        self.feed.until("a poll", |feed| (feed.polls > polls).then_some(())).await;
        subject
    }

    /// Milliseconds from Telegram having the message to Telegram having the reply.
    pub(crate) async fn ask(&self, user: u64) -> f64 {
        let (answer, answered) = oneshot::channel();
        timed(async {
            self.feed.change(|feed| {
                let marker = feed.updates + 1;
                feed.waiting.insert(marker, answer);
                feed.push(
                    user,
                    &format!(r#"{{"id":{user},"type":"private"}}"#),
                    &self.length.message(&format!("ask-{marker}")),
                );
            });
            tokio::time::timeout(PATIENCE, answered).await.expect("a reply").unwrap();
        })
        .await
    }

    /// A message in a direct chat, whose answer nobody waits for.
    pub(crate) fn tell(&self, user: u64, text: &str) {
        self.feed.change(|feed| feed.push(user, &format!(r#"{{"id":{user},"type":"private"}}"#), text));
    }

    /// Messages from strangers, in a group that is not admitted.
    pub(crate) fn flood(&self, messages: u64, strangers: u64) {
        let chat = r#"{"id":-1005,"type":"supergroup","title":"Elsewhere"}"#;
        self.feed
            .change(|feed| (0..messages).for_each(|n| feed.push(500_000_000 + n % strangers, chat, "hello there")));
    }

    pub(crate) async fn drained(&self) {
        self.feed.until("every update to be confirmed", |feed| feed.unconfirmed.is_empty().then_some(())).await;
    }
}

impl Feed {
    fn push(&mut self, user: u64, chat: &str, text: &str) {
        self.updates += 1;
        let (id, text) = (self.updates, json!(text));
        let from = format!(r#"{{"id":{user},"is_bot":false,"first_name":"User {user}"}}"#);
        let message = format!(r#"{{"message_id":{id},"date":4000000000,"from":{from},"chat":{chat},"text":{text}}}"#);
        self.unconfirmed.push_back((id, format!(r#"{{"update_id":{id},"message":{message}}}"#)));
    }
}

fn last_marker(text: &str, prefix: &str) -> Option<u64> {
    text.rsplit_once(prefix)?.1.split('.').next()?.parse().ok()
}

fn complete(request: &str, length: Length) -> Json<Value> {
    let reply = length.message(&format!("done-{}", last_marker(request, "ask-").unwrap_or_default()));
    let choice = json!({"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12});
    Json(
        json!({"id": "1", "object": "chat.completion", "created": 1, "model": "standin", "choices": [choice], "usage": usage}),
    )
}

#[derive(Deserialize)]
struct Poll {
    offset: Option<u64>,
}

async fn bot_api(
    State(feed): State<Arc<Watched<Feed>>>,
    Route((_, method)): Route<(String, String)>,
    body: String,
) -> String {
    let result = match method.to_lowercase().as_str() {
        "getupdates" => {
            let offset = serde_json::from_str::<Poll>(&body).unwrap().offset.unwrap_or_default();
            feed.change(|feed| {
                feed.polls += 1;
                while feed.unconfirmed.pop_front_if(|(id, _)| *id < offset).is_some() {}
            });
            let batch = |feed: &Feed| {
                feed.unconfirmed.iter().take(100).map(|(_, update)| update.as_str()).collect::<Vec<_>>().join(",")
            };
            let arrival = feed.until("an update", |feed| (!feed.unconfirmed.is_empty()).then(|| batch(feed)));
            format!("[{}]", tokio::time::timeout(PATIENCE / 2, arrival).await.unwrap_or_default())
        }
        "sendmessage" => feed.change(|feed| {
            // A status message has a button too, so a card is known by its "Approve".
            feed.cards += u64::from(body.contains(r#""text":"Approve""#));
            last_marker(&body, "done-").and_then(|marker| feed.waiting.remove(&marker)).map(|answer| answer.send(()));
            feed.updates += 1;
            format!(r#"{{"message_id":{},"date":1,"chat":{{"id":1,"type":"private"}},"text":"sent"}}"#, feed.updates)
        }),
        "getme" => r#"{"id":900,"is_bot":true,"first_name":"Demo","username":"demo_bot","can_join_groups":true,
            "can_read_all_group_messages":true,"supports_inline_queries":false,"has_main_web_app":false}"#
            .to_owned(),
        _ => "true".to_owned(),
    };
    format!(r#"{{"ok":true,"result":{result}}}"#)
}
