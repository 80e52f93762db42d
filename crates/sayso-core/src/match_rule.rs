//! Match rules, which say who holds a role. They name platform ids, never names.

mod parse;
#[cfg(test)]
mod tests;

use std::fmt;

pub use parse::{MatchRuleError, checked_account, checked_chat};

use crate::id::{ChatId, PlatformGroupId, UserId, WorkspaceId};
use crate::origin::{Account, Audience, ChannelOrigin, Chat, Platform, SessionOrigin};

/// A description of the people and chats that hold a role. All of its parts must match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MatchRule {
    area: Area,
    author: Option<UserId>,
    platform_groups: Vec<PlatformGroupId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Area {
    Terminal,
    Anywhere,
    Platform(Platform),
    Direct(Platform),
    Workspace(Platform, WorkspaceId),
    Chat(Option<WorkspaceId>, Chat),
    /// Well-formed, but matches nothing.
    Inert {
        text: String,
        why: &'static str,
    },
}

impl MatchRule {
    pub const TERMINAL: Self = Self::whole(Area::Terminal);
    pub(crate) const ANYWHERE: Self = Self::whole(Area::Anywhere);

    const fn whole(area: Area) -> Self {
        Self { area, author: None, platform_groups: Vec::new() }
    }

    /// Returns whether the rule matches an origin. `alias` is the other id of a chat that has moved.
    pub fn matches(&self, origin: &SessionOrigin, alias: Option<&ChatId>) -> bool {
        match origin {
            SessionOrigin::Tui => self.area == Area::Terminal,
            SessionOrigin::Channel(origin) if origin.is_operator() => self.area == Area::Terminal,
            SessionOrigin::Channel(origin) => {
                self.author.as_ref().is_none_or(|author| *author == origin.author)
                    && self.platform_groups.iter().all(|platform_group| origin.platform_groups.contains(platform_group))
                    && self.area.holds(origin, alias)
            }
            SessionOrigin::Cron { .. } | SessionOrigin::Subagent { .. } => false,
        }
    }

    /// Returns whether the rule takes in a shared chat as a whole, and not just some people in it.
    pub(crate) fn covers_chat(&self, origin: &ChannelOrigin, alias: Option<&ChatId>) -> bool {
        self.author.is_none()
            && self.platform_groups.is_empty()
            && match &self.area {
                Area::Workspace(platform, id) => origin.platform == *platform && origin.workspace.as_ref() == Some(id),
                area => area.holds(origin, alias),
            }
    }

    /// Returns whether the rule takes in a chat that is known by its id alone.
    pub(crate) fn names_chat(&self, chat: &Chat) -> bool {
        self.sole_chat() == Some(chat)
            || (self.author.is_none() && [Area::Anywhere, Area::Platform(chat.platform)].contains(&self.area))
    }

    /// Returns the one account that the rule is about, if it names one.
    pub fn account(&self) -> Option<Account> {
        Some(Account { platform: self.platform()?, user: self.author.clone()? })
    }

    pub fn chat(&self) -> Option<&Chat> {
        if let Area::Chat(_, chat) = &self.area { Some(chat) } else { None }
    }

    /// Returns the chat, if the rule names one chat and says nothing else.
    pub fn sole_chat(&self) -> Option<&Chat> {
        self.chat().filter(|_| self.author.is_none() && self.platform_groups.is_empty())
    }

    pub fn platform_groups(&self) -> &[PlatformGroupId] {
        &self.platform_groups
    }

    pub fn platform(&self) -> Option<Platform> {
        match &self.area {
            Area::Platform(platform) | Area::Direct(platform) | Area::Workspace(platform, _) => Some(*platform),
            Area::Chat(_, chat) => Some(chat.platform),
            Area::Terminal | Area::Anywhere | Area::Inert { .. } => None,
        }
    }

    /// Returns why the rule grants nothing, if that is so.
    pub fn inert(&self) -> Option<&'static str> {
        match self.area {
            Area::Inert { why, .. } => Some(why),
            _ => None,
        }
    }

    /// Returns whether it matches anyone who can find the bot.
    pub fn is_wide_open(&self) -> bool {
        self.author.is_none() && matches!(self.area, Area::Anywhere | Area::Platform(_) | Area::Direct(_))
    }

    /// Returns whether it surely matches every origin that `other` does.
    pub fn shadows(&self, other: &Self) -> bool {
        let wider = match (&self.area, &other.area) {
            (Area::Inert { .. }, _) | (_, Area::Inert { .. }) => false,
            (Area::Anywhere, area) => *area != Area::Terminal,
            (Area::Platform(platform), _) => other.platform() == Some(*platform),
            // A Slack chat may hold visitors, whom its workspace does not.
            (Area::Workspace(Platform::Discord, guild), Area::Chat(holder, _)) => holder.as_ref() == Some(guild),
            (ours, theirs) => ours == theirs,
        };
        wider
            && (self.author.is_none() || self.author == other.author)
            && self.platform_groups.iter().all(|platform_group| other.platform_groups.contains(platform_group))
    }
}

impl Area {
    fn holds(&self, origin: &ChannelOrigin, alias: Option<&ChatId>) -> bool {
        match self {
            Self::Terminal | Self::Inert { .. } => false,
            Self::Anywhere => true,
            Self::Platform(platform) => origin.platform == *platform,
            Self::Direct(platform) => origin.platform == *platform && origin.audience == Audience::Direct,
            Self::Workspace(platform, id) => {
                origin.platform == *platform && origin.author_workspace.as_ref() == Some(id)
            }
            Self::Chat(workspace, chat) => {
                origin.platform == chat.platform
                    && origin.workspace == *workspace
                    && (origin.chat == chat.id || alias == Some(&chat.id))
            }
        }
    }
}

impl fmt::Display for MatchRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.area {
            Area::Terminal => f.write_str("tui"),
            Area::Anywhere => f.write_str("*"),
            Area::Platform(platform) => write!(f, "{platform}:*"),
            Area::Direct(platform) => write!(f, "{platform}:dm/*"),
            Area::Workspace(platform, id) => write!(f, "{platform}:{id}"),
            Area::Chat(Some(workspace), chat) => write!(f, "{}:{workspace}/{}", chat.platform, chat.id),
            Area::Chat(None, chat) => chat.fmt(f),
            Area::Inert { text, .. } => f.write_str(text),
        }?;
        self.author.iter().try_for_each(|author| write!(f, " author:{author}"))?;
        let key = if self.platform() == Some(Platform::Slack) { "group" } else { "role" };
        self.platform_groups.iter().try_for_each(|platform_group| write!(f, " {key}:{platform_group}"))
    }
}

/// Returns the narrowest rule that matches this author in every chat of their platform, and the one for this chat.
pub fn rules_for(origin: &ChannelOrigin) -> [MatchRule; 2] {
    let person = MatchRule { author: Some(origin.author.clone()), ..MatchRule::whole(Area::Platform(origin.platform)) };
    let chat = Chat { platform: origin.platform, id: origin.chat.clone() };
    [person, MatchRule::whole(Area::Chat(origin.workspace.clone(), chat))]
}
