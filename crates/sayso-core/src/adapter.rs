//! The contract between a platform and the gateway. Adapters translate and render; they never decide.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::id::{ChatId, MessageId, Nonce, PlatformGroupId, UserId};
use crate::inbound::{Attachment, Inbound, Interaction};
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

/// The gateway, as one adapter sees it.
#[async_trait]
pub trait Intake: Send + Sync {
    /// Commits the events in order, and returns each one's disposition. On an error none was taken, so none may be
    /// acknowledged. Delivering an event again is harmless.
    async fn deliver(&self, events: Vec<Inbound>) -> Result<Vec<Disposition>, IntakeError>;

    /// Keeps a value across restarts, such as a session to resume. Each platform has its own keys.
    async fn remember(&self, key: &str, value: &str) -> Result<(), IntakeError>;

    /// Reads a value that [`Self::remember`] stored.
    async fn recall(&self, key: &str) -> Result<Option<String>, IntakeError>;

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
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "level", rename_all = "snake_case")]
pub enum Finding {
    Ok { detail: String },
    Warning(Fault),
    Error(Fault),
}

/// The ways in which platforms differ that the gateway has to allow for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    pub threading: Threading,
    /// Whether a typed `/command` is the platform's own form of command, as it has no separate slash commands.
    pub typed_commands_are_native: bool,
}

/// How a platform's threads begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threading {
    /// A thread exists only where someone has made one.
    #[default]
    Explicit,
    /// Each top-level message in a shared chat opens a thread, whose id is the message's own.
    PerMessage,
}

impl Capabilities {
    /// Says whether a message is the first of the thread that it is in.
    pub fn opens_thread(&self, place: &Place, message: Option<&MessageId>) -> bool {
        self.threading == Threading::PerMessage
            && message.zip(place.thread.as_ref()).is_some_and(|(message, thread)| message.as_str() == thread.as_str())
    }
}

/// How fast a platform lets a bot post and edit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The rates for all posts and edits together.
    pub overall: &'static [Rate],
    /// The further rates for all edits together.
    pub edits: &'static [Rate],
    /// Returns the rates for one chat, which may depend on its kind.
    pub chat: fn(&ChatId) -> &'static [Rate],
}

impl Limits {
    /// The limits of a platform that has none.
    pub const NONE: Self = Self { overall: &[], edits: &[], chat: |_| &[] };
}

/// A limit of `count` calls in any span of `window`.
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
