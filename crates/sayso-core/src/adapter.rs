//! The contract between a platform and the gateway. Adapters translate and render; they never decide.

mod capabilities;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use self::capabilities::{Capabilities, Limits, Rate, Threading};
use crate::claim::ClaimCode;
use crate::id::{ChatId, MessageId, Nonce, PlatformGroupId, ThreadId, UserId};
use crate::inbound::{Attachment, Inbound, Interaction, Message};
use crate::origin::{ChannelOrigin, Place, Platform};
use crate::outbound::{Button, Outbound};

/// A connection to one chat platform. Every call has a deadline, makes one attempt, and keeps tokens out of its errors: waiting and
/// retrying belong to the outbox. Any call may come before `listen` has connected.
#[async_trait]
pub trait Adapter: Send + Sync {
    /// Names the platform.
    fn platform(&self) -> Platform;

    /// Describes how the platform differs from others, so that the gateway need not know its name.
    fn capabilities(&self) -> Capabilities;

    /// Returns the rates that the outbox must keep to.
    fn limits(&self) -> Limits;

    /// Receives events until the future is dropped, reconnecting as needed, and acknowledges each only once `intake` has
    /// taken it. It returns only when trying again can't help, as with a rejected token.
    async fn listen(&self, intake: Arc<dyn Intake>) -> Result<(), Fault>;

    /// Replaces the platform's menu of commands.
    async fn publish_commands(&self, commands: &[CommandInfo]) -> Result<(), SendError>;

    /// Renders a message as parts that each fit the platform; the same message always gives the same parts.
    /// A card's last part is a [`Part::Message`] that holds its footer and all its buttons.
    fn render(&self, message: &Outbound) -> Vec<Part>;

    /// Returns the chat between a user and the bot, and opens it if necessary.
    async fn direct_chat(&self, user: &UserId) -> Result<ChatId, SendError>;

    /// Posts one part, and returns the id of the new message.
    async fn send(&self, post: Post<'_>) -> Result<MessageId, SendError>;

    /// Replaces a message's text and buttons. An edit that changes nothing succeeds.
    async fn edit(&self, place: &Place, message: &MessageId, part: &Part) -> Result<(), SendError>;

    /// Ends the wait on a tap or a native command, with an answer that only its author sees. A card keeps its buttons
    /// where the platform's private answers can have any.
    async fn acknowledge(&self, interaction: &Interaction, answer: Option<&Outbound>) -> Result<(), SendError>;

    /// Shows that the bot is at work, for five seconds or more, where the platform can.
    async fn typing(&self, place: &Place) -> Result<(), SendError>;

    /// Deletes one of the bot's own messages.
    async fn delete(&self, _place: &Place, _message: &MessageId) -> Result<(), SendError> {
        Ok(())
    }

    /// Puts the platform's own sign of work on someone's message, or takes it off. Repeating either is harmless.
    async fn mark(&self, _place: &Place, _message: &MessageId, _mark: Mark) -> Result<(), SendError> {
        Ok(())
    }

    /// Opens a thread under a top-level message, where threading is [`Threading::OnRequest`].
    ///
    /// Returns `None` if this chat has no threads, or the bot may not open one.
    async fn open_thread(&self, _message: &Message) -> Result<Option<ThreadId>, SendError> {
        Ok(None)
    }

    /// Reads the latest of what others wrote earlier in a thread, oldest first. A platform with no history gives none.
    async fn thread_history(&self, _query: ThreadQuery<'_>) -> Result<Vec<Message>, SendError> {
        Ok(Vec::new())
    }

    /// Returns a link that sends the bot a claim code in one tap, where the platform has such links.
    async fn claim_link(&self, _code: &ClaimCode) -> Option<String> {
        None
    }

    /// Fetches an attachment, and gives up as soon as it is seen to pass `limit` bytes.
    async fn download(&self, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError>;

    /// Counts the members of a shared chat, the bot included.
    async fn headcount(&self, origin: &ChannelOrigin) -> Result<u64, SendError>;

    /// Returns which of these roles or user groups each author holds now. A platform with neither gives none.
    async fn platform_groups_held(
        &self,
        authors: &[&ChannelOrigin],
        _among: &[PlatformGroupId],
    ) -> Result<Vec<Vec<PlatformGroupId>>, SendError> {
        Ok(vec![Vec::new(); authors.len()])
    }

    /// Checks the token, the connection, the platform's settings and that each approver can be written to. It sends
    /// no message.
    async fn diagnose(&self, approvers: &[UserId]) -> Vec<Finding>;
}

/// What a message should show of the work on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    #[default]
    None,
    Working,
}

/// The arguments of [`Adapter::thread_history`].
#[derive(Clone, Copy, Debug)]
pub struct ThreadQuery<'a> {
    /// Someone in the thread.
    pub origin: &'a ChannelOrigin,
    /// The request's own message.
    pub before: &'a MessageId,
    /// The roles or user groups to look up for each author.
    pub groups: &'a [PlatformGroupId],
}

impl ThreadQuery<'_> {
    /// How many messages are read, besides the thread's first, which comes however old it is.
    pub const LIMIT: usize = 50;
}

/// The gateway, as one adapter sees it.
#[async_trait]
pub trait Intake: Send + Sync {
    /// Commits the events in order, and returns each one's disposition. On an error none was taken, so none may be
    /// acknowledged. Delivering an event again is harmless.
    async fn deliver(&self, events: Vec<Inbound>) -> Result<Vec<Disposition>, IntakeError>;

    /// Keeps a value across restarts, such as a session to resume. Each platform has its own keys.
    async fn save_state(&self, key: &str, value: &str) -> Result<(), IntakeError>;

    /// Reads a value that [`Self::save_state`] stored.
    async fn load_state(&self, key: &str) -> Result<Option<String>, IntakeError>;

    /// Says whether events are getting through. It is cheap, and only a change is logged.
    fn report(&self, health: Health);

    /// Lists the roles or user groups that match rules name, so that an adapter need look up no others.
    fn platform_groups_in_use(&self) -> Vec<PlatformGroupId>;

    /// Waits until all that was delivered has taken effect, or is waiting for a person.
    async fn settled(&self);
}

/// Whether the gateway admitted an event or dropped it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// From someone who may speak there. The gateway acknowledges its interaction, if it has one.
    Admitted,
    /// From a guest or a bot. Nothing answers it.
    Dropped,
}

/// A failure of the store behind an [`Intake`].
#[derive(Debug, thiserror::Error)]
#[error("the gateway could not use its store: {0}")]
pub struct IntakeError(pub String);

/// Whether a platform's events are reaching the gateway.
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
    /// Makes a fault from two full sentences.
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into() }
    }
}

/// The result of one check by `sayso doctor`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "level", rename_all = "snake_case")]
pub enum Finding {
    Ok { detail: String },
    Warning(Fault),
    Error(Fault),
}

/// An entry in a platform's menu of commands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandInfo {
    /// The name without its slash: `[a-z0-9_]{1,32}`.
    pub name: String,
    /// At most 100 characters.
    pub description: String,
    pub accepts_args: bool,
}

/// What one call can send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// `markup` is in the platform's own format, which only its adapter reads.
    Message { markup: String, buttons: Vec<Vec<Button>> },
    /// Text that is too long for messages.
    File { name: String, text: String },
    /// Any file. A picture is shown as a picture.
    Upload { name: String, media_type: String, bytes: Vec<u8> },
}

/// The file in a [`Part`].
#[derive(Clone, Copy, Debug)]
pub struct PartFile<'a> {
    pub name: &'a str,
    pub media_type: &'a str,
    pub bytes: &'a [u8],
}

impl Part {
    /// Returns the file that this part sends, unless it is a message.
    pub fn file(&self) -> Option<PartFile<'_>> {
        match self {
            Self::Message { .. } => None,
            Self::File { name, text } => Some(PartFile { name, media_type: "text/plain", bytes: text.as_bytes() }),
            Self::Upload { name, media_type, bytes } => Some(PartFile { name, media_type, bytes }),
        }
    }

    /// Returns the markup and buttons of a message. A file has neither.
    pub fn message(&self) -> (&str, &[Vec<Button>]) {
        match self {
            Self::Message { markup, buttons } => (markup, buttons),
            Self::File { .. } | Self::Upload { .. } => ("", &[]),
        }
    }
}

/// The arguments of [`Adapter::send`].
#[derive(Clone, Copy, Debug)]
pub struct Post<'a> {
    pub place: &'a Place,
    /// If that message is gone, the part is sent all the same.
    pub reply_to: Option<&'a MessageId>,
    pub part: &'a Part,
    pub nonce: &'a Nonce,
}

/// Why a call to a platform failed, sorted by what the caller should do next.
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
    /// It will never work as things stand. Only the platform's own refusal counts, or a body too large for a proxy.
    #[error(transparent)]
    Refused(Fault),
}

/// Why an attachment could not be fetched.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DownloadError {
    #[error("it is too large")]
    TooLarge,
    /// Another attempt may work.
    #[error("{0}")]
    Transient(String),
    /// The platform will not give the file.
    #[error("{0}")]
    Failed(String),
}

impl From<SendError> for DownloadError {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Wait(_) | SendError::Transient(_) => Self::Transient(error.to_string()),
            SendError::Moved(_) | SendError::Refused(_) => Self::Failed(error.to_string()),
        }
    }
}
