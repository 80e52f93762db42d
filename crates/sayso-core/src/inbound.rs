//! What adapters receive, in terms that name no platform.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::id::{AlbumId, ChatId, EventKey, FileHandle, MessageId, UserId};
use crate::origin::{Chat, SessionOrigin};
use crate::secret::Secret;

/// An event from a platform.
#[derive(Clone, Debug)]
pub enum Inbound {
    Message(Box<Message>),
    Tap(Box<Tap>),
    /// A chat has a new id, as when a Telegram group becomes a supergroup.
    ChatMoved {
        from: Chat,
        to: ChatId,
    },
}

/// A new message or a native slash command. Adapters pass on no edits, no service messages and none of the bot's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub key: EventKey,
    /// The id of the message. It is `None` for a native slash command, which is no message in the chat.
    pub id: Option<MessageId>,
    pub origin: SessionOrigin,
    pub author: Author,
    /// The chat's name as people see it, such as `#team`. A direct chat has none.
    pub chat_name: Option<String>,
    pub content: Content,
    pub addressing: Addressing,
    /// The people named in the text.
    pub mentions: Vec<Mention>,
    /// The message that this one explicitly replies to.
    pub reply_to: Option<Replied>,
    /// The id shared by messages that were sent as one: an album, a paste that the client split, or forwards with
    /// their comment. The gateway joins them into one request.
    pub album: Option<AlbumId>,
    /// Where the client cut the text, if this message continues the previous one of its album.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<Split>,
    /// How long the platform kept it before it arrived, as it does while the gateway is down.
    #[serde(default, skip_serializing_if = "Duration::is_zero")]
    pub delay: Duration,
    /// Present for a native slash command, whose text is spelt as if typed: `/guardrails list`.
    #[serde(skip)]
    pub interaction: Option<Interaction>,
}

/// Where a client cut a text that was too long for one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// The cut is at white space, which the platform then trimmed.
    AtWhitespace,
    /// The cut is at the length limit, perhaps inside a word.
    AtLimit,
}

/// Who sent a message or tapped a button.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Author {
    pub kind: AuthorKind,
    /// The name is for display only, because anyone can choose any name.
    pub name: String,
    /// The user name, without its `@`.
    pub handle: Option<String>,
    pub email: Option<String>,
    /// The IANA name of their time zone, where the platform tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
}

/// Whether an author is a known person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthorKind {
    Human,
    /// A bot, an app or a webhook.
    Bot,
    /// Someone who posts as the chat itself or as a channel. The origin's author is then that chat's id.
    Anonymous,
}

/// All that the agent would be shown of a message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    /// The author's own words or caption, less any mention of the bot and any `@bot` after a command.
    pub text: String,
    pub quote: Option<Quote>,
    pub attachments: Vec<Attachment>,
}

impl Content {
    /// Makes content that is only words.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Says whether there are no words, quote or files.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.quote.is_none() && self.attachments.is_empty()
    }
}

/// Words that are not the author's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    pub kind: QuoteKind,
    /// Who is said to have written them.
    pub author: Option<String>,
    pub text: String,
}

/// How a message came to hold a quote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuoteKind {
    Reply,
    Forward,
    /// What was said earlier in the thread, with each author's name before their words.
    Thread,
}

/// A file as its message describes it. Nothing has been downloaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub name: Option<String>,
    pub media_type: Option<String>,
    pub bytes: Option<u64>,
    pub handle: FileHandle,
    /// Whether it belongs to a message that this one quotes, so that its words are not the author's own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_quoted: bool,
}

impl Attachment {
    /// Marks it as a file of a quoted message.
    pub fn quoted(self) -> Self {
        Self { is_quoted: true, ..self }
    }
}

/// How the platform presents an attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum AttachmentKind {
    Photo,
    File,
    #[strum(serialize = "voice note")]
    Voice,
    Audio,
    Video,
    Sticker,
}

/// The strongest sign in a message itself that it is meant for the bot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addressing {
    Nobody,
    ReplyToBot,
    /// A typed mention, a `/command@bot`, or a native slash command.
    Mention,
}

/// A person named in a message's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mention {
    /// Exactly as it stands in the message's text, such as `@Alice Smith`.
    pub text: String,
    pub user: UserId,
}

/// The message that a reply answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replied {
    pub message: MessageId,
    /// The person who wrote it, with their name. None if it was a bot or nobody knows.
    pub person: Option<(UserId, String)>,
    /// Its text, if it is the bot's own post. The gateway quotes that only where the agent has not seen it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_post: Option<String>,
}

/// A press on a button.
#[derive(Clone, Debug)]
pub struct Tap {
    pub key: EventKey,
    pub origin: SessionOrigin,
    pub author: Author,
    /// The message that bears the button, in the origin's place.
    pub message: MessageId,
    /// What the client says that the button held. It may be forged.
    pub data: String,
    pub interaction: Interaction,
}

/// What an adapter needs to answer a tap or a native command. It is short-lived, and only that adapter reads it.
#[derive(Clone, Debug)]
pub struct Interaction(pub Secret);
