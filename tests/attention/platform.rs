//! A chat platform in this process, on which only the owner's direct chat is read.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use sayso_core::adapter::*;
use sayso_core::id::{ChatId, EventKey, MessageId, ThreadId, UserId};
use sayso_core::inbound::*;
use sayso_core::origin::{Account, Audience, ChannelOrigin, Place, Platform, SessionOrigin};
use sayso_core::outbound::{Button, Outbound};
use sayso_core::secret::Secret;
use tokio::sync::watch;

use super::workload::Task;

pub(super) const OWNER: &str = "1";

/// A message with buttons in the owner's direct chat.
pub(super) struct ShownCard {
    pub(super) id: MessageId,
    pub(super) text: String,
    pub(super) buttons: Vec<Button>,
}

#[derive(Default)]
pub(super) struct Chats {
    intake: watch::Sender<Option<Arc<dyn Intake>>>,
    unread: Mutex<Vec<ShownCard>>,
    ids: AtomicUsize,
}

/// Returns the id of one of the shared chats.
pub(super) fn chat_id(chat: usize) -> String {
    format!("-{}", 100 + chat)
}

fn owner() -> ChannelOrigin {
    ChannelOrigin::direct(&Account::new(Platform::Telegram, OWNER))
}

fn author(origin: &ChannelOrigin) -> Author {
    Author {
        kind: AuthorKind::Human,
        name: format!("Person {}", origin.author),
        handle: None,
        email: None,
        time_zone: None,
    }
}

impl Chats {
    /// Makes a request, in a thread of its own. So no approval of a host carries over to the next request.
    pub(super) async fn ask(&self, task: &Task) {
        let origin = ChannelOrigin {
            chat: ChatId::new(chat_id(task.chat)),
            thread: Some(ThreadId::new(task.number.to_string())),
            audience: Audience::Shared,
            ..ChannelOrigin::direct(&Account::new(Platform::Telegram, (1000 + task.person).to_string()))
        };
        self.say(origin, task.to_string()).await;
    }

    pub(super) async fn owner_types(&self, line: &str) {
        self.say(owner(), line.to_owned()).await;
    }

    pub(super) async fn owner_taps(&self, card: &ShownCard, label: &str) {
        let button = card.buttons.iter().find(|button| button.label == label);
        let tap = Tap {
            key: EventKey::new(self.next_id()),
            author: author(&owner()),
            origin: SessionOrigin::Channel(owner()),
            message: card.id.clone(),
            data: button.unwrap_or_else(|| panic!("no {label} on {}", card.text)).data.clone(),
            interaction: Interaction(Secret::new("tap")),
        };
        self.deliver(Inbound::Tap(Box::new(tap))).await;
    }

    pub(super) fn take_unread(&self) -> Vec<ShownCard> {
        std::mem::take(&mut self.unread.lock().unwrap())
    }

    async fn say(&self, origin: ChannelOrigin, text: String) {
        let message = Message {
            key: EventKey::new(self.next_id()),
            id: Some(MessageId::new(self.next_id())),
            author: author(&origin),
            origin: SessionOrigin::Channel(origin),
            chat_name: None,
            content: Content::text(text),
            addressing: Addressing::Mention,
            mentions: Vec::new(),
            reply_to: None,
            album: None,
            split: None,
            delay: Default::default(),
            interaction: None,
        };
        self.deliver(Inbound::Message(Box::new(message))).await;
    }

    async fn deliver(&self, event: Inbound) {
        let intake = self.intake.subscribe().wait_for(Option::is_some).await.unwrap().clone().unwrap();
        assert_eq!(intake.deliver(vec![event]).await.unwrap(), [Disposition::Admitted]);
        intake.settled().await;
    }

    fn next_id(&self) -> String {
        self.ids.fetch_add(1, Ordering::Relaxed).to_string()
    }
}

#[async_trait]
impl Adapter for Chats {
    fn platform(&self) -> Platform {
        Platform::Telegram
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { typed_commands_are_native: true, ..Capabilities::default() }
    }

    fn limits(&self) -> Limits {
        Limits::NONE
    }

    async fn listen(&self, intake: Arc<dyn Intake>) -> Result<(), Fault> {
        intake.report(Health::Delivering);
        self.intake.send_replace(Some(intake));
        std::future::pending().await
    }

    async fn publish_commands(&self, _: &[CommandInfo]) -> Result<(), SendError> {
        Ok(())
    }

    fn render(&self, message: &Outbound) -> Vec<Part> {
        let buttons = if let Outbound::Card(card) = message { card.buttons.clone() } else { Vec::new() };
        vec![Part::Message { markup: message.to_string(), buttons }]
    }

    async fn direct_chat(&self, user: &UserId) -> Result<ChatId, SendError> {
        Ok(ChatId::new(user.as_str()))
    }

    async fn send(&self, post: Post<'_>) -> Result<MessageId, SendError> {
        let (id, (text, buttons)) = (MessageId::new(self.next_id()), post.part.message());
        if post.place.chat.id.as_str() == OWNER && !buttons.is_empty() {
            self.unread.lock().unwrap().push(ShownCard {
                id: id.clone(),
                text: text.to_owned(),
                buttons: buttons.concat(),
            });
        }
        Ok(id)
    }

    async fn edit(&self, _: &Place, _: &MessageId, _: &Part) -> Result<(), SendError> {
        Ok(())
    }

    async fn acknowledge(&self, _: &Interaction, _: Option<&Outbound>) -> Result<(), SendError> {
        Ok(())
    }

    async fn typing(&self, _: &Place) -> Result<(), SendError> {
        Ok(())
    }

    async fn download(&self, _: &Attachment, _: u64) -> Result<Vec<u8>, DownloadError> {
        unreachable!("no request has an attachment")
    }

    async fn headcount(&self, _: &ChannelOrigin) -> Result<u64, SendError> {
        Ok(12)
    }

    async fn diagnose(&self, _: &[UserId]) -> Vec<Finding> {
        Vec::new()
    }
}
