//! Who is speaking, and where.

mod permalink;

use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::action::SubagentAccess;
use crate::id::{ChatId, ConversationId, JobId, PlatformGroupId, ProjectName, RoleName, ThreadId, UserId, WorkspaceId};

/// A chat service, or the terminal.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Platform {
    Discord,
    Slack,
    Telegram,
    Terminal,
}

/// One person's identity on one platform, written `<platform>:<id>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Account {
    pub platform: Platform,
    pub user: UserId,
}

/// A chat with all of its threads, written `<platform>:<id>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Chat {
    pub platform: Platform,
    pub id: ChatId,
}

/// Text that is not of the form `<platform>:<id>`.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not of the form <platform>:<id>")]
pub struct QualifiedIdError(String);

macro_rules! qualified_id {
    ($name:ident, $field:ident: $id:ident) => {
        impl $name {
            pub fn new(platform: Platform, id: impl Into<CompactString>) -> Self {
                Self { platform, $field: $id::new(id) }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}:{}", self.platform, self.$field)
            }
        }

        impl FromStr for $name {
            type Err = QualifiedIdError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let parts = text.split_once(':').filter(|(_, id)| !id.is_empty());
                let parsed = parts.and_then(|(platform, id)| Some(Self::new(platform.parse().ok()?, id)));
                parsed.ok_or_else(|| QualifiedIdError(text.to_owned()))
            }
        }

        impl TryFrom<String> for $name {
            type Error = QualifiedIdError;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }
    };
}

qualified_id!(Account, user: UserId);
qualified_id!(Chat, id: ChatId);

/// A chat, or one thread in it. Each place holds one conversation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub chat: Chat,
    pub thread: Option<ThreadId>,
}

impl From<Chat> for Place {
    fn from(chat: Chat) -> Self {
        Self { chat, thread: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chat.fmt(f)?;
        self.thread.iter().try_for_each(|thread| write!(f, "/{thread}"))
    }
}

/// Who can read a chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    /// One person and the bot.
    Direct,
    /// Anything else, group DMs included.
    Shared,
}

/// The author of a chat message, and where they wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChannelOrigin {
    pub platform: Platform,
    /// The Slack workspace that the bot is installed in, or the Discord guild that holds the chat.
    pub workspace: Option<WorkspaceId>,
    /// For a Discord thread, the channel that it hangs under.
    pub chat: ChatId,
    pub thread: Option<ThreadId>,
    pub audience: Audience,
    pub author: UserId,
    /// The workspace that the author is known to belong to. For a Slack visitor it differs from `workspace`.
    pub author_workspace: Option<WorkspaceId>,
    /// The author's roles in this guild, or user groups in this workspace.
    #[serde(rename = "badges")]
    pub platform_groups: Vec<PlatformGroupId>,
    /// The project that the gateway placed the message in, unless that is `default`. An adapter leaves it `None`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
}

/// The project of a request, and whose conversation it joins there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub project: ProjectName,
    /// Whether the author has a conversation to themselves, though the chat is shared.
    pub is_personal: bool,
}

/// Who made a job or a subagent, and the role that they held then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub maker: Box<SessionOrigin>,
    pub role: RoleName,
}

/// Where a request comes from: a person, a job or a subagent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SessionOrigin {
    /// Whoever runs Sayso, at the terminal or on the command line.
    Tui,
    Channel(ChannelOrigin),
    Cron {
        job: JobId,
        stamp: Stamp,
    },
    Subagent {
        name: String,
        reach: SubagentAccess,
        stamp: Stamp,
    },
}

/// The terminal's id for whoever runs Sayso, and for their chat.
pub const OPERATOR: &str = "owner";

impl ChannelOrigin {
    /// Makes the origin of an account in its direct chat, with nothing known of its workspace.
    pub fn direct(account: &Account) -> Self {
        Self {
            platform: account.platform,
            workspace: None,
            chat: ChatId::new(account.user.as_str()),
            thread: None,
            audience: Audience::Direct,
            author: account.user.clone(),
            author_workspace: None,
            platform_groups: Vec::new(),
            placement: None,
        }
    }

    /// Returns whether this is whoever runs Sayso, at the terminal and in a project.
    pub(crate) fn is_operator(&self) -> bool {
        self.platform == Platform::Terminal && self.placement.is_some() && self.author.as_str() == OPERATOR
    }
}

impl SessionOrigin {
    /// Returns the chat message that this session goes back to, or `None` for the terminal.
    pub fn channel(&self) -> Option<&ChannelOrigin> {
        match self {
            Self::Tui => None,
            Self::Channel(channel) => Some(channel),
            Self::Cron { stamp, .. } | Self::Subagent { stamp, .. } => stamp.maker.channel(),
        }
    }

    /// Returns the account that answers for this session.
    pub fn account(&self) -> Account {
        match self.channel() {
            Some(channel) => Account { platform: channel.platform, user: channel.author.clone() },
            None => Account::new(Platform::Terminal, OPERATOR),
        }
    }

    pub fn chat(&self) -> Chat {
        match self.channel() {
            Some(channel) => Chat { platform: channel.platform, id: channel.chat.clone() },
            None => Chat::new(Platform::Terminal, OPERATOR),
        }
    }

    /// Returns where answers go.
    pub fn place(&self) -> Place {
        Place { chat: self.chat(), thread: self.channel().and_then(|channel| channel.thread.clone()) }
    }

    /// Returns the conversation. A job or a subagent answers in its maker's place, but has a conversation to itself.
    /// Each project has its own too, so that no history or checkout passes from one to another.
    pub fn conversation(&self) -> Place {
        let apart = |name| Place { chat: self.chat(), thread: Some(ThreadId::new(name)) };
        match self {
            Self::Channel(ChannelOrigin { placement: Some(placement), thread, author, .. }) => {
                let within = match thread {
                    _ if placement.is_personal => format!("person-{author}"),
                    thread => thread.as_ref().map(ThreadId::to_string).unwrap_or_default(),
                };
                apart(format!("{within}@{}", placement.project))
            }
            Self::Tui | Self::Channel(_) => self.place(),
            Self::Cron { job, .. } => apart(format!("job-{job}")),
            Self::Subagent { name, .. } => apart(format!("subagent-{name}")),
        }
    }

    /// Returns the origin of the person behind this session: itself, or the maker of a job or a subagent.
    pub fn person(&self) -> &Self {
        match self {
            Self::Tui | Self::Channel(_) => self,
            Self::Cron { stamp, .. } | Self::Subagent { stamp, .. } => stamp.maker.person(),
        }
    }

    /// Returns the session's project. A job or a subagent is in its maker's.
    pub fn project(&self) -> ProjectName {
        let placement = self.channel().and_then(|channel| channel.placement.as_ref());
        placement.map(|placement| placement.project.clone()).unwrap_or_default()
    }

    /// Returns a person's origin as it is in a project.
    /// With a repository, each person in a shared chat without threads gets a conversation, and so a checkout, of their own.
    pub fn placed_in(self, project: &ProjectName, has_repository: bool) -> Self {
        let channel = match self {
            Self::Channel(channel) => channel,
            Self::Tui if !project.is_default() => ChannelOrigin::direct(&self.account()),
            other => return other,
        };
        let is_personal = has_repository && channel.audience == Audience::Shared && channel.thread.is_none();
        let placement = (!project.is_default()).then(|| Placement { project: project.clone(), is_personal });
        Self::Channel(ChannelOrigin { placement, ..channel })
    }

    pub fn conversation_id(&self) -> ConversationId {
        ConversationId::new(self.conversation().to_string())
    }

    pub fn audience(&self) -> Audience {
        self.channel().map_or(Audience::Direct, |channel| channel.audience)
    }
}
