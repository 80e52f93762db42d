//! What Slack sends, cut down to the fields in use, so that a new kind of block or file can't spoil a message.

use std::fmt;
use std::time::Duration;

use sayso_core::id::{ChatId, UserId, WorkspaceId};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Anything that comes over a socket. Control frames have no envelope id.
#[derive(Deserialize)]
pub(super) struct Frame<'a> {
    #[serde(default, rename = "type")]
    pub(super) kind: String,
    pub(super) envelope_id: Option<String>,
    pub(super) reason: Option<String>,
    #[serde(borrow)]
    pub(super) payload: Option<&'a RawValue>,
}

/// A `message` or `app_mention` event.
#[derive(Deserialize)]
pub(super) struct Event {
    #[serde(rename = "type")]
    pub(super) kind: EventKind,
    pub(super) channel: ChatId,
    #[serde(flatten)]
    pub(super) message: MessageEvent,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum EventKind {
    Message,
    AppMention,
}

/// A message, from an event or from history.
#[derive(Deserialize)]
pub(super) struct BotProfile {
    pub(super) name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct MessageEvent {
    pub(super) ts: Ts,
    pub(super) thread_ts: Option<Ts>,
    pub(super) latest_reply: Option<Ts>,
    pub(super) subtype: Option<String>,
    pub(super) channel_type: Option<String>,
    pub(super) client_msg_id: Option<String>,
    pub(super) user: Option<UserId>,
    pub(super) parent_user_id: Option<UserId>,
    pub(super) bot_id: Option<UserId>,
    pub(super) username: Option<String>,
    pub(super) bot_profile: Option<BotProfile>,
    pub(super) edited: Option<serde::de::IgnoredAny>,
    #[serde(default)]
    pub(super) text: String,
    #[serde(default)]
    pub(super) blocks: Value,
    #[serde(default)]
    pub(super) files: Vec<File>,
    #[serde(default)]
    pub(super) attachments: Vec<MessageAttachment>,
}

impl MessageEvent {
    /// Returns the root of the thread that this is a reply in.
    pub(super) fn root(&self) -> Option<&Ts> {
        self.thread_ts.as_ref().filter(|root| **root != self.ts)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct File {
    pub(super) id: String,
    pub(super) name: Option<String>,
    pub(super) mimetype: Option<String>,
    pub(super) subtype: Option<String>,
    pub(super) size: Option<u64>,
    pub(super) is_external: bool,
    pub(super) url_private: Option<String>,
    pub(super) url_private_download: Option<String>,
}

/// What Slack calls an attachment: a shared message, a pasted table, a link's preview or an app's panel.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct MessageAttachment {
    pub(super) is_share: bool,
    pub(super) is_msg_unfurl: bool,
    pub(super) channel_id: Option<ChatId>,
    /// This is text for a shared message, and a number elsewhere.
    pub(super) ts: Value,
    pub(super) author_id: Option<UserId>,
    pub(super) author_name: Option<String>,
    pub(super) files: Vec<File>,
    /// The other fields, any of which may hold words.
    #[serde(flatten)]
    pub(super) content: Value,
}

impl MessageAttachment {
    pub(super) fn is_shared_message(&self) -> bool {
        self.is_share || self.is_msg_unfurl
    }
}

/// An object of which only the id matters.
#[derive(Deserialize)]
pub(super) struct Identified<Id> {
    pub(super) id: Id,
}

/// The answer to `conversations.info` or `conversations.open`.
#[derive(Deserialize)]
pub(super) struct ChannelResponse<T> {
    pub(super) channel: T,
}

/// A page of `conversations.history` or `conversations.replies`. Each message is parsed on its own.
#[derive(Deserialize)]
pub(super) struct HistoryPage {
    pub(super) messages: Vec<Value>,
    #[serde(default)]
    pub(super) response_metadata: Paging,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Paging {
    pub(super) next_cursor: String,
}

/// Converts an id to the library's type for it.
pub(super) fn slack_id<Id: From<String>>(id: &impl fmt::Display) -> Id {
    id.to_string().into()
}

/// Who the bot token belongs to.
#[derive(Debug, Deserialize)]
pub(super) struct Installation {
    pub(super) team: String,
    pub(super) team_id: WorkspaceId,
    pub(super) user: String,
    pub(super) user_id: UserId,
    /// A person's token has none.
    pub(super) bot_id: Option<UserId>,
}

/// A message's id within its chat, which is also the time that it was sent: `1700000000.000100`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Ts(pub(super) String);

impl Ts {
    pub(super) fn at(since_epoch: Duration) -> Self {
        Self(format!("{}.000000", since_epoch.as_secs()))
    }

    /// Returns the whole seconds since the Unix epoch.
    pub(super) fn seconds(&self) -> u64 {
        self.0.split('.').next().and_then(|seconds| seconds.parse().ok()).unwrap_or_default()
    }

    /// Returns the moment just before this one, from which reading history finds this message.
    pub(super) fn previous(&self) -> Self {
        let micros = self.0.replace('.', "").parse::<u64>().unwrap_or_default().saturating_sub(1);
        Self(format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000))
    }
}

impl fmt::Display for Ts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Ord for Ts {
    /// The fraction always has six digits.
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for Ts {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}
