//! The Discord adapter against its stand-in.

mod connection;
mod content;
mod inbound;
mod interactions;
mod sending;
mod setup;

use std::sync::Arc;

use sayso_chat::discord::Discord;
use sayso_core::adapter::{Adapter, Fault, Health, Part, SendError};
use sayso_core::id::{MessageId, Nonce, PlatformGroupId, ThreadId};
use sayso_core::inbound::{Inbound, Message};
use sayso_core::origin::{Chat, Place, Platform};
use sayso_core::outbound::{Button, Card, Outbound, Text, Tone};
use sayso_core::secret::Secret;
use tokio_util::task::AbortOnDropHandle;

use super::{IntakeLog, endpoint, intake};
use crate::standins::discord::{self as standin, TOKEN, channel_id, user_id};
use crate::standins::{Post, Room, Say, StandIn, Watched, Who};

fn is_the_strangers(event: &Inbound) -> bool {
    match event {
        Inbound::Message(message) => message.author.name == "Stranger",
        Inbound::Tap(tap) => tap.author.name == "Stranger",
        Inbound::ChatMoved { .. } => false,
    }
}

struct Fixture {
    discord: standin::Discord,
    adapter: Arc<Discord>,
    heard: Arc<Watched<IntakeLog>>,
    listening: Option<AbortOnDropHandle<Result<(), Fault>>>,
}

fn adapter(api_url: &str, token: &str) -> Arc<Discord> {
    Arc::new(Discord::new(endpoint(api_url), Secret::new(token)))
}

impl Fixture {
    fn around(discord: standin::Discord) -> Self {
        let heard = intake();
        heard.change(|heard| heard.is_from_guest = Some(is_the_strangers));
        Self { adapter: adapter(&discord.api_url(), TOKEN), discord, heard, listening: None }
    }

    async fn idle() -> Self {
        Self::around(standin::Discord::start().await)
    }

    async fn live() -> Self {
        let mut fixture = Self::idle().await;
        fixture.connect().await;
        fixture
    }

    fn listen(&mut self) {
        self.heard.change(|heard| heard.health = None);
        let (adapter, intake) = (self.adapter.clone(), self.heard.clone());
        self.listening = Some(AbortOnDropHandle::new(tokio::spawn(async move { adapter.listen(intake).await })));
    }

    async fn connect(&mut self) {
        self.listen();
        let up =
            |heard: &IntakeLog| (heard.health == Some(Health::Delivering) && bookmark(heard).is_some()).then_some(());
        self.heard.until("a stored session", up).await;
    }

    /// Leaves only what was stored.
    async fn crash(&mut self) {
        let listening = self.listening.take().unwrap();
        listening.abort();
        assert!(listening.await.unwrap_err().is_cancelled());
        self.adapter = adapter(&self.discord.api_url(), TOKEN);
        self.heard.change(|heard| heard.events.clear());
    }

    async fn fault(&self) -> Fault {
        let down = |heard: &IntakeLog| match &heard.health {
            Some(Health::Down(fault)) => Some(fault.clone()),
            _ => None,
        };
        self.heard.until("a report of trouble", down).await
    }

    async fn message(&self) -> Message {
        let Inbound::Message(message) = self.heard.next_event().await else { panic!("the next event is no message") };
        *message
    }

    async fn hears(&self, who: Who, room: Room, say: Say) -> Message {
        self.discord.say(who, room, say).await;
        self.message().await
    }

    /// Has someone speak, and waits until the stored bookmark is past their message.
    async fn hears_and_stores(&self, who: Who, room: Room) {
        let id = self.hears(who, room, words("hello")).await.id.unwrap();
        self.heard.until("the bookmark to move", |heard| bookmark(heard)?.find(id.as_str())).await;
    }

    /// Also shows that nothing else was delivered first.
    async fn still_hears(&self) {
        assert_eq!(self.hears(Who::Bob, Room::Team, words("still there?")).await.content.text, "still there?");
    }

    async fn send_part(&self, room: Room, part: &Part) -> Result<MessageId, SendError> {
        let post = sayso_core::adapter::Post { place: &place(room), reply_to: None, part, nonce: &Nonce::random() };
        self.adapter.send(post).await
    }

    /// The posts that a message becomes.
    async fn show(&self, room: Room, message: Outbound) -> Vec<Post> {
        let before = self.discord.transcript().read(|transcript| transcript.posts.len());
        for part in self.adapter.render(&message) {
            self.send_part(room, &part).await.unwrap();
        }
        self.discord.transcript().read(|transcript| transcript.posts[before..].to_vec())
    }

    fn calls(&self, ending: &str) -> usize {
        self.discord.world().read(|world| world.calls.iter().filter(|call| call.ends_with(ending)).count())
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.discord.transcript().read(|transcript| transcript.refused.clone()), [""; 0]);
        }
    }
}

fn bookmark(heard: &IntakeLog) -> Option<&String> {
    heard.memory.iter().find_map(|(key, value)| key.starts_with("bookmark").then_some(value))
}

fn words(text: &str) -> Say {
    Say { text: text.into(), ..Say::default() }
}

fn place(room: Room) -> Place {
    let thread = (room == Room::Thread).then(|| ThreadId::new(channel_id(room)));
    let chat = channel_id(if thread.is_some() { Room::Team } else { room });
    Place { chat: Chat::new(Platform::Discord, chat), thread }
}

fn card(body: Text) -> Card {
    let button = |label: &str, data: &str, tone| Button { label: label.into(), data: data.into(), tone };
    let row = vec![button("Approve", "ok:1", Tone::Go), button("Deny", "no:1", Tone::Stop)];
    Card { body, footer: Text::default(), buttons: vec![row, vec![button("Make a rule…", "rule:1", Tone::Plain)]] }
}
