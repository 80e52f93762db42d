//! What Slack sends, cut down to the fields in use, so that a new kind of block or file can't spoil a message.

use std::time::Duration;

use sayso_core::id::{ChatId, UserId, WorkspaceId};
use serde::{Deserialize, Serialize};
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

#[derive(Deserialize)]
pub(super) struct Callback {
    pub(super) event: Event,
}

#[derive(Deserialize)]
pub(super) struct Event {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) channel: ChatId,
    #[serde(flatten)]
    pub(super) message: Posted,
}

/// A message, from an event or from history.
#[derive(Deserialize)]
pub(super) struct Posted {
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
    pub(super) edited: Option<serde::de::IgnoredAny>,
    #[serde(default)]
    pub(super) text: String,
    #[serde(default)]
    pub(super) files: Vec<File>,
    #[serde(default)]
    pub(super) attachments: Vec<Enclosure>,
}

impl Posted {
    /// The root of the thread that this is a reply in.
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
}

/// What Slack calls an attachment: a shared message, or a link's preview.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Enclosure {
    pub(super) is_share: bool,
    pub(super) is_msg_unfurl: bool,
    pub(super) channel_id: Option<ChatId>,
    /// Text for a shared message, and a number elsewhere.
    pub(super) ts: serde_json::Value,
    pub(super) author_id: Option<UserId>,
    pub(super) author_name: Option<String>,
    pub(super) text: String,
    pub(super) files: Vec<File>,
}

#[derive(Deserialize)]
pub(super) struct Command {
    pub(super) command: String,
    #[serde(default)]
    pub(super) text: String,
    pub(super) user_id: UserId,
    pub(super) channel_id: ChatId,
    pub(super) trigger_id: String,
    pub(super) response_url: String,
}

#[derive(Deserialize)]
pub(super) struct Press {
    pub(super) user: Named<UserId>,
    pub(super) container: Container,
    pub(super) actions: (Action,),
    pub(super) trigger_id: String,
    pub(super) response_url: String,
}

#[derive(Deserialize)]
pub(super) struct Named<Id> {
    pub(super) id: Id,
}

#[derive(Deserialize)]
pub(super) struct Container {
    pub(super) channel_id: ChatId,
    pub(super) message_ts: Ts,
    pub(super) thread_ts: Option<Ts>,
}

#[derive(Deserialize)]
pub(super) struct Action {
    pub(super) value: String,
}

/// Slack wraps each kind of answer in one field, named for the kind.
#[derive(Deserialize)]
pub(super) struct Found<T> {
    #[serde(alias = "user", alias = "users", alias = "channel", alias = "file")]
    pub(super) found: T,
}

/// Who the bot token belongs to.
#[derive(Deserialize)]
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
