//! The Slack adapter.

mod connection;
mod content;
mod inbound;
mod sending;

use std::sync::Arc;

use sayso_core::adapter::{Adapter, Fault, Health, Post, SendError};
use sayso_core::id::{MessageId, Nonce};
use sayso_core::inbound::{Inbound, Message};
use sayso_core::origin::{ChannelOrigin, Place};
use sayso_core::outbound::Outbound;
use sayso_core::secret::Secret;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{IntakeLog, endpoint, intake};
use crate::standins::slack::{APP_TOKEN, BOT_TOKEN, Failure, Slack, Workspace};
use crate::standins::{self, Room, StandIn, Watched, Who};

fn adapter(slack: &Slack, bot_token: &str, app_token: &str) -> Arc<dyn Adapter> {
    Arc::new(client(slack, bot_token, app_token))
}

fn client(slack: &Slack, bot_token: &str, app_token: &str) -> sayso_chat::slack::Slack {
    sayso_chat::slack::Slack::new(endpoint(&slack.api_url()), Secret::new(bot_token), Secret::new(app_token))
}

fn origin(message: &Message) -> &ChannelOrigin {
    message.origin.channel().unwrap()
}

/// An adapter, its stand-in and its intake.
struct Fixture {
    slack: Slack,
    adapter: Arc<dyn Adapter>,
    heard: Arc<Watched<IntakeLog>>,
    listening: Option<AbortOnDropHandle<Result<(), Fault>>>,
}

impl Fixture {
    fn around(slack: Slack) -> Self {
        Self { adapter: adapter(&slack, BOT_TOKEN, APP_TOKEN), slack, heard: intake(), listening: None }
    }

    async fn quiet() -> Self {
        Self::around(Slack::start().await)
    }

    async fn listening() -> Self {
        let mut fixture = Self::quiet().await;
        fixture.listen().await;
        fixture
    }

    /// Starts a new adapter, which knows only what the intake remembers.
    fn start(&mut self) {
        self.start_with(adapter(&self.slack, BOT_TOKEN, APP_TOKEN));
    }

    fn start_with(&mut self, adapter: Arc<dyn Adapter>) {
        self.adapter = adapter;
        self.heard.change(|heard| heard.health = None);
        let (adapter, intake) = (self.adapter.clone(), self.heard.clone());
        self.listening = Some(AbortOnDropHandle::new(tokio::spawn(async move { adapter.listen(intake).await })));
    }

    async fn listen(&mut self) {
        self.start();
        self.heard.until("a connection", |heard| (heard.health == Some(Health::Delivering)).then_some(())).await;
    }

    async fn stop(&mut self) {
        self.listening = None;
        self.until("the socket to close", |workspace| workspace.sockets.is_empty()).await;
    }

    fn arrange<R>(&self, change: impl FnOnce(&mut Workspace) -> R) -> R {
        self.slack.workspace().change(change)
    }

    fn fail(&self, method: &'static str, failure: Failure) {
        self.arrange(|workspace| workspace.failures.insert(method, failure));
    }

    fn calls_of(&self, method: &str) -> usize {
        self.slack.workspace().read(|workspace| workspace.calls_of(method))
    }

    async fn until(&self, what: &str, holds: impl Fn(&Workspace) -> bool) {
        self.slack.workspace().until(what, |workspace| holds(workspace).then_some(())).await;
    }

    fn say(&self, who: Who, room: Room, text: &str) -> String {
        self.slack.say_with(who, room, json!({"text": text}))
    }

    /// All that was delivered since last asked, once every envelope is acknowledged.
    async fn events(&self) -> Vec<Inbound> {
        self.until("acknowledgements", |workspace| workspace.unacknowledged.is_empty()).await;
        self.heard.change(|heard| std::mem::take(&mut heard.events))
    }

    async fn messages(&self) -> Vec<Message> {
        let message = |event| if let Inbound::Message(message) = event { *message } else { panic!("{event:?}") };
        self.events().await.into_iter().map(message).collect()
    }

    /// The one message that was delivered, however many times.
    async fn message(&self) -> Message {
        let mut messages = self.messages().await;
        messages.dedup_by(|one, other| one.key == other.key);
        assert_eq!(messages.len(), 1, "{messages:#?}");
        messages.remove(0)
    }

    async fn hear(&self, who: Who, room: Room, text: &str) -> Message {
        self.say(who, room, text);
        self.message().await
    }

    /// Sends every part, and gives the last one's id.
    async fn send(&self, place: &Place, message: &Outbound) -> Result<MessageId, SendError> {
        let mut last = None;
        for part in &self.adapter.render(message) {
            last = Some(self.adapter.send(Post { place, reply_to: None, part, nonce: &Nonce::random() }).await?);
        }
        Ok(last.unwrap())
    }

    fn posts(&self) -> Vec<standins::Post> {
        self.slack.transcript().read(|transcript| transcript.posts.clone())
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        let refused = self.slack.transcript().read(|transcript| transcript.refused.clone());
        assert!(refused.is_empty() || std::thread::panicking(), "Slack refused {refused:?}");
    }
}
