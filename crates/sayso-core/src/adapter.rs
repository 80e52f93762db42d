//! The contract between a platform and the gateway. Adapters translate and draw; they never decide.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::id::{ChatId, MessageId, Nonce, PlatformGroupId, UserId};
use crate::inbound::{Attachment, Inbound, Interaction};
use crate::origin::{ChannelOrigin, Place, Platform};
use crate::outbound::{Button, Outbound, Text};

/// One platform. Every call has a deadline, makes one attempt, and keeps tokens out of its errors: waiting and
/// retrying belong to the outbox. Any call may come before `listen` has connected.
#[async_trait]
pub trait Adapter: Send + Sync {
    fn platform(&self) -> Platform;

    fn limits(&self) -> Limits;

    /// Hears events until the future is dropped, reconnecting as needed, and acknowledges each only once `intake` has
    /// taken it. It returns only when trying again can't help, as with a rejected token.
    async fn listen(&self, intake: Arc<dyn Intake>) -> Result<(), Fault>;

    /// Replaces the platform's menu of commands.
    async fn publish_commands(&self, commands: &[CommandInfo]) -> Result<(), SendError>;

    /// Renders a message as parts that each fit the platform; the same message always gives the same parts.
    /// A card's last part is a [`Part::Message`] that holds its footer and all its buttons.
    fn draw(&self, message: &Outbound) -> Vec<Part>;

    async fn direct_chat(&self, user: &UserId) -> Result<ChatId, SendError>;

    async fn send(&self, post: Post<'_>) -> Result<MessageId, SendError>;

    /// Replaces a message's text and buttons. An edit that changes nothing succeeds.
    async fn edit(&self, place: &Place, message: &MessageId, part: &Part) -> Result<(), SendError>;

    /// Ends the wait on a tap or a native command, with words that only its author sees.
    async fn acknowledge(&self, interaction: &Interaction, words: Option<&Text>) -> Result<(), SendError>;

    /// Shows that the bot is at work, for five seconds or more, where the platform can.
    async fn typing(&self, place: &Place) -> Result<(), SendError>;

    /// Fetches an attachment, and gives up as soon as it is seen to pass `limit` bytes.
    async fn download(&self, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError>;

    /// How many members a shared chat has, the bot included.
    async fn headcount(&self, origin: &ChannelOrigin) -> Result<u64, SendError>;

    /// For each author, which of these roles or user groups they hold now. A platform with neither gives none.
    async fn platform_groups_held(
        &self,
        authors: &[&ChannelOrigin],
        _among: &[PlatformGroupId],
    ) -> Result<Vec<Vec<PlatformGroupId>>, SendError> {
        Ok(vec![Vec::new(); authors.len()])
    }

    /// Checks the token, the platform's switches and that each approver can be written to. It sends no message.
    async fn diagnose(&self, approvers: &[UserId]) -> Vec<Finding>;
}

/// The gateway, as one adapter sees it.
#[async_trait]
pub trait Intake: Send + Sync {
    /// Commits the events in order, and tells each one's fate. On an error none was taken, so none may be
    /// acknowledged. Delivering an event again is harmless.
    async fn deliver(&self, events: Vec<Inbound>) -> Result<Vec<Disposition>, IntakeError>;

    /// Keeps a value across restarts, such as a session to resume. Each platform has its own keys.
    async fn remember(&self, key: &str, value: &str) -> Result<(), IntakeError>;

    async fn recall(&self, key: &str) -> Result<Option<String>, IntakeError>;

    /// Says whether events are getting through. It is cheap, and only a change is logged.
    fn report(&self, health: Health);

    /// The roles or user groups that match rules name, so that an adapter need look up no others.
    fn platform_groups_in_use(&self) -> Vec<PlatformGroupId>;

    /// Waits until all that was delivered has taken effect, or is waiting for a person.
    async fn settled(&self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// From someone who may speak there. The gateway acknowledges its interaction, if it has one.
    Admitted,
    /// From a guest or a bot. Nothing answers it.
    Dropped,
}

#[derive(Debug, thiserror::Error)]
#[error("the gateway could not use its store: {0}")]
pub struct IntakeError(pub String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Delivering,
    Down(Fault),
}

/// Something that an operator has to put right.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause} {fix}")]
pub struct Fault {
    /// A full sentence.
    pub cause: String,
    /// A full sentence that names the variable, switch or scope to change.
    pub fix: String,
}

impl Fault {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "level", rename_all = "snake_case")]
pub enum Finding {
    Ok { detail: String },
    Warning(Fault),
    Error(Fault),
}

/// How fast a platform lets a bot post and edit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub overall: &'static [Rate],
    /// For each chat, which may depend on its kind.
    pub chat: fn(&ChatId) -> &'static [Rate],
}

impl Limits {
    pub const NONE: Self = Self { overall: &[], chat: |_| &[] };
}

/// At most `count` in any span of `window`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub count: usize,
    pub window: Duration,
}

impl Rate {
    pub const fn new(count: usize, seconds: u64) -> Self {
        Self { count, window: Duration::from_secs(seconds) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandInfo {
    /// Without its slash: `[a-z0-9_]{1,32}`.
    pub name: String,
    /// At most 100 characters.
    pub description: String,
    pub accepts_args: bool,
}

/// What one call can send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// `markup` is in the platform's own format, which only its adapter reads.
    Message {
        markup: String,
        buttons: Vec<Vec<Button>>,
    },
    File {
        name: String,
        text: String,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Post<'a> {
    pub place: &'a Place,
    /// If that message is gone, the part is sent all the same.
    pub reply_to: Option<&'a MessageId>,
    pub part: &'a Part,
    pub nonce: &'a Nonce,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// Nothing was sent.
    #[error("rate-limited for {0:?}")]
    Wait(Duration),
    /// It may or may not have been sent, and may work later.
    #[error("{0}")]
    Transient(String),
    #[error("the chat is now {0}")]
    Moved(ChatId),
    /// It will never work as things stand.
    #[error(transparent)]
    Refused(Fault),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DownloadError {
    #[error("it is too large")]
    TooLarge,
    #[error("{0}")]
    Failed(String),
}
