//! The Telegram adapter against its stand-in.

mod content;
mod inbound;
mod polling;
mod sending;

use std::sync::Arc;

use sayso_core::adapter::{Adapter, Fault, Part, Post, SendError};
use sayso_core::id::{MessageId, Nonce, ThreadId};
use sayso_core::inbound::{Inbound, Message};
use sayso_core::origin::{Chat, Place, Platform};
use sayso_core::outbound::{Button, Card, Outbound, Text, Tone};
use sayso_core::secret::Secret;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{IntakeLog, endpoint, intake};
use crate::standins::telegram::{TEAM, TOKEN, TOPIC, Telegram};
use crate::standins::{self, Room, Say, StandIn, Watched, Who};

type Client = sayso_chat::telegram::Telegram;

fn client(api_url: &str, token: &str) -> Client {
    Client::new(endpoint(api_url), Secret::new(token))
}

struct Fixture {
    telegram: Telegram,
    adapter: Arc<Client>,
    heard: Arc<Watched<IntakeLog>>,
    listener: Option<AbortOnDropHandle<Result<(), Fault>>>,
}

impl Fixture {
    fn on(telegram: Telegram) -> Self {
        Self { adapter: Arc::new(client(&telegram.api_url(), TOKEN)), telegram, heard: intake(), listener: None }
    }

    async fn idle() -> Self {
        Self::on(Telegram::start().await)
    }

    async fn listening() -> Self {
        let mut fixture = Self::idle().await;
        fixture.listen();
        fixture
    }

    /// Ends any earlier listener, as a restart would.
    fn listen(&mut self) {
        let (adapter, intake) = (self.adapter.clone(), self.heard.clone());
        self.listener = Some(AbortOnDropHandle::new(tokio::spawn(async move { adapter.listen(intake).await })));
    }

    async fn message(&self) -> Message {
        match self.heard.next_event().await {
            Inbound::Message(message) => *message,
            other => panic!("not a message: {other:?}"),
        }
    }

    /// What the gateway gets when Alice sends these fields to the team.
    async fn hear(&self, fields: Value) -> Message {
        self.telegram.push_message(Who::Alice, Room::Team, fields);
        self.message().await
    }

    /// Updates come in order, so a new message comes first only if all before it were passed over.
    async fn hears_nothing_else(&self) {
        assert_eq!(self.hear(json!({ "text": "the end" })).await.content.text, "the end");
    }

    async fn send(&self, place: &Place, reply_to: Option<&MessageId>, part: &Part) -> Result<MessageId, SendError> {
        self.adapter.send(Post { place, reply_to, part, nonce: &Nonce::random() }).await
    }

    async fn post(&self, place: &Place, message: &Outbound) -> Result<Vec<standins::Post>, SendError> {
        let before = self.posts().len();
        for part in self.adapter.render(message) {
            self.send(place, None, &part).await?;
        }
        Ok(self.posts().split_off(before))
    }

    fn posts(&self) -> Vec<standins::Post> {
        self.telegram.transcript().read(|transcript| transcript.posts.clone())
    }

    fn calls(&self, method: &str) -> Vec<Value> {
        let named = |(name, arguments): &(String, Value)| name.eq_ignore_ascii_case(method).then(|| arguments.clone());
        self.telegram.state().read(|state| state.calls.iter().filter_map(named).collect())
    }
}

fn team() -> Place {
    Chat::new(Platform::Telegram, TEAM.to_string()).into()
}

fn topic() -> Place {
    Place { thread: Some(ThreadId::new(TOPIC.to_string())), ..team() }
}

fn words(text: &str) -> Say {
    Say { text: text.into(), ..Say::default() }
}

fn reply(markdown: &str) -> Outbound {
    Outbound::Reply(markdown.into())
}

fn card(request: &str) -> Card {
    let buttons = vec![vec![Button { label: "Approve".into(), data: "ok:1".into(), tone: Tone::Go }]];
    Card { body: Text::default().bold("Alice").plain(" asks:").block(request), footer: Text::default(), buttons }
}
