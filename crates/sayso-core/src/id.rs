//! One type for each kind of id, so that none can stand in for another. Short ones need no allocation.

use std::fmt;

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use uuid::Uuid;

macro_rules! text_ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(CompactString);

        impl $name {
            pub fn new(id: impl Into<CompactString>) -> Self {
                Self(id.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

macro_rules! serial_ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

text_ids! {
    /// A Slack workspace or a Discord guild.
    WorkspaceId,
    /// A channel, group or direct chat on one platform.
    ChatId,
    /// A Slack thread, a Discord thread or a Telegram topic.
    ThreadId,
    /// An account on one platform.
    UserId,
    /// A message within one chat.
    MessageId,
    /// A Discord role or a Slack user group.
    PlatformGroupId,
    /// A key that is equal for every delivery of one event, and for no other event on that platform.
    EventKey,
    /// An id that is shared by the messages of one album.
    AlbumId,
    /// What an adapter needs to download an attachment. Only that adapter reads it.
    FileHandle,
    /// A rule. The id is eight hex digits, short enough to type.
    RuleId,
    /// A card. The id is random, so that a button from before a restored backup can never name a newer card.
    CardId,
    /// A key that is the same for every attempt to send one part of one message. It has at most 25 characters.
    Nonce,
    /// A recurring job.
    JobId,
    /// A place, or the conversation of a job or subagent that was made there.
    ConversationId,
    /// An agent's own name for a conversation that it can load again.
    SessionId,
    /// A conversation's sandbox, which names its folder on the gateways' disks.
    SandboxId,
    /// The folder in which one gateway keeps its sandboxes. It outlasts a restart.
    DiskId,
    /// A SHA-256 hash, in hex.
    Digest,
    /// The name of a role, in lower case.
    RoleName,
    /// A group of people, made with `/guardrails group`.
    GroupName,
    /// The name of a project, in lower case.
    ProjectName,
}

serial_ids! {
    /// A request, numbered in order of arrival.
    RequestId,
    /// One pushed branch, on its way to being published.
    ProposalId,
    /// One run of one tool call.
    ActionId,
    /// A message or an edit in the outbox.
    OutboxId,
    /// One approver's copy of a card.
    CardMessageId,
    /// A file whose bytes are in the store.
    FileId,
    /// Something that the agent is to be told at its next turn.
    NoticeId,
    /// A note that the agent was asked to remember.
    NoteId,
    /// A reminder that has yet to be posted.
    ReminderId,
}

/// Returns up to 20 random hex digits.
pub fn random_hex(digits: usize) -> String {
    // The middle of a version 4 UUID holds fixed bits.
    let uuid = Uuid::new_v4().simple().to_string();
    uuid.chars().take(8).chain(uuid.chars().skip(20)).take(digits).collect()
}

const DEFAULT_PROJECT: &str = "default";

impl Default for ProjectName {
    /// Returns the project that `[agent]` alone describes.
    fn default() -> Self {
        Self::new(DEFAULT_PROJECT)
    }
}

impl ProjectName {
    /// Reads a name of up to 32 ASCII letters, digits, `-` and `_`, in any case. Such a name is safe in a path.
    pub fn parse(text: &str) -> Option<Self> {
        let is_valid = (1..=32).contains(&text.len())
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        is_valid.then(|| Self::new(text.to_ascii_lowercase()))
    }

    pub fn is_default(&self) -> bool {
        self.0 == DEFAULT_PROJECT
    }
}

impl RuleId {
    pub fn random() -> Self {
        Self::new(random_hex(8))
    }
}

impl CardId {
    pub fn random() -> Self {
        Self::new(random_hex(16))
    }
}

impl SandboxId {
    pub fn random() -> Self {
        Self::new(random_hex(20))
    }
}

impl Nonce {
    pub fn random() -> Self {
        Self::new(random_hex(16))
    }

    pub fn for_part(&self, part: usize) -> Self {
        Self(format_compact!("{self}-{part}"))
    }
}

impl JobId {
    pub fn random() -> Self {
        Self::new(random_hex(8))
    }
}

impl Digest {
    /// Hashes a list of parts. Each is hashed with its length, so that no two lists give the same bytes.
    pub fn of<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.as_ref().len() as u64).to_le_bytes());
            hash.update(part);
        }
        let nibbles = hash.finalize().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
        Self(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect())
    }
}
