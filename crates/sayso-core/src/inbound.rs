//! What adapters hear, in terms that name no platform.

use serde::{Deserialize, Serialize};

use crate::id::{AlbumId, ChatId, EventKey, FileHandle, MessageId, UserId};
use crate::origin::{Chat, SessionOrigin};
use crate::secret::Secret;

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
    /// None for a native slash command, which is no message in the chat.
    pub id: Option<MessageId>,
    pub origin: SessionOrigin,
    pub author: Author,
    /// As people see it: `#team` on Slack, `Team` on Telegram. None in a direct chat.
    pub chat_name: Option<String>,
    pub content: Content,
    pub addressing: Addressing,
    /// The people named in the text.
    pub mentions: Vec<Mention>,
    /// The message that this one explicitly replies to.
    pub reply_to: Option<Replied>,
    pub album: Option<AlbumId>,
    /// Present for a native slash command, whose text is spelt as if typed: `/guardrails list`.
    #[serde(skip)]
    pub interaction: Option<Interaction>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Author {
    pub kind: AuthorKind,
    /// For display only: anyone can choose any name.
    pub name: String,
    /// Without its `@`.
    pub handle: Option<String>,
    pub email: Option<String>,
}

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
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuoteKind {
    Reply,
    Forward,
}

/// A file as its message describes it. Nothing has been downloaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub name: Option<String>,
    pub media_type: Option<String>,
    pub bytes: Option<u64>,
    pub handle: FileHandle,
}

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mention {
    /// Exactly as it stands in the message's text, such as `@Alice Smith`.
    pub text: String,
    pub user: UserId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replied {
    pub message: MessageId,
    /// The person who wrote it, with their name. None if it was a bot or nobody knows.
    pub person: Option<(UserId, String)>,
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
