//! Projects: which one a conversation belongs to, and who may use it.

use crate::host::HostName;
use crate::id::ProjectName;
use crate::match_rule::MatchRule;
use crate::origin::{Audience, Chat, SessionOrigin};
use crate::role::Speaker;

/// What policy knows of a project. Its agent and its repository are the binary's to build.
#[derive(Clone, Debug)]
pub struct Project {
    pub name: ProjectName,
    /// Who may use it, and where. These admit nobody: roles do that.
    pub matches: Vec<MatchRule>,
    /// The hosts that may be read with no rule.
    pub hosts: Vec<HostName>,
    /// Whether each conversation works in a private checkout.
    pub has_repository: bool,
}

/// All projects, in the order in which they are tried. There is always the project `default`, which anyone may use.
#[derive(Clone, Debug)]
pub struct Projects {
    named: Vec<Project>,
    default: Project,
}

impl Default for Projects {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new())
    }
}

impl Projects {
    /// Gathers the `[projects.*]` tables in the order of the file, and the hosts of `default`.
    pub fn new(named: Vec<Project>, hosts: Vec<HostName>) -> Self {
        Self {
            named,
            default: Project { name: ProjectName::default(), matches: Vec::new(), hosts, has_repository: false },
        }
    }

    /// Returns whether there is any project but `default`.
    pub fn are_configured(&self) -> bool {
        !self.named.is_empty()
    }

    /// Returns a rule's project if it is worth naming. Where there is only `default`, it is not.
    pub fn to_name(&self, project: Option<&ProjectName>) -> Option<ProjectName> {
        project.filter(|project| self.are_configured() || !project.is_default()).cloned()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Project> {
        self.named.iter().chain([&self.default])
    }

    pub fn get(&self, name: &ProjectName) -> Option<&Project> {
        self.iter().find(|project| project.name == *name)
    }

    /// Returns the project of a conversation for which nobody has chosen one.
    pub fn route(&self, speaker: &Speaker) -> &Project {
        self.named.iter().find(|project| project.covers_chat(speaker)).unwrap_or(&self.default)
    }

    /// Returns whether the speaker's project still exists, and they may use it.
    pub fn admits(&self, speaker: &Speaker) -> bool {
        self.get(&speaker.origin.project()).is_some_and(|project| project.is_open_to(speaker))
    }
}

impl Project {
    /// Returns whether the speaker may use the project where they are. An owner may use any.
    pub fn is_open_to(&self, speaker: &Speaker) -> bool {
        let origin = speaker.origin.person();
        let alias = speaker.profile.chat_alias.as_ref();
        self.name.is_default()
            || speaker.rights.is_owner()
            || self.matches.iter().any(|rule| rule.matches(origin, alias))
    }

    /// Returns whether `match` takes in everyone who can read the speaker's chat.
    pub fn covers_chat(&self, speaker: &Speaker) -> bool {
        let (origin, alias) = (speaker.origin.person(), speaker.profile.chat_alias.as_ref());
        self.name.is_default()
            || self.matches.iter().any(|rule| match origin.channel() {
                Some(channel) if channel.audience == Audience::Shared => rule.covers_chat(channel, alias),
                _ => rule.matches(origin, alias),
            })
    }

    /// Returns whether the project's cards may be shown in an approval chat.
    pub fn names_chat(&self, chat: &Chat) -> bool {
        self.name.is_default() || self.matches.iter().any(|rule| rule.names_chat(chat))
    }

    /// Returns whether `match` fits a person at this origin, whatever their role.
    pub fn matches(&self, origin: &SessionOrigin) -> bool {
        self.name.is_default() || self.matches.iter().any(|rule| rule.matches(origin, None))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::id::{RoleName, WorkspaceId};
    use crate::origin::{ChannelOrigin, Platform};
    use crate::role::{Roles, StoredProfile};
    use crate::testing::channel;

    fn projects() -> Projects {
        let project = |name: &str, rule: &str| Project {
            name: ProjectName::new(name),
            matches: vec![rule.parse().unwrap()],
            hosts: Vec::new(),
            has_repository: true,
        };
        let named = vec![
            project("payroll", "telegram:* author:2"),
            project("shop", "telegram:-5"),
            project("acme", "slack:T01"),
        ];
        Projects::new(named, Vec::new())
    }

    fn member(origin: ChannelOrigin) -> Speaker {
        let profile = StoredProfile { account_role: Some(RoleName::new("member")), ..StoredProfile::default() };
        Roles::default().speaker(SessionOrigin::Channel(origin), profile)
    }

    #[test]
    fn a_shared_chat_is_only_in_a_project_that_covers_all_of_it() {
        let direct =
            |author| ChannelOrigin { audience: Audience::Direct, ..channel(Platform::Telegram, None, author, author) };
        for (origin, expected) in [
            (direct("2"), "payroll"),
            (direct("3"), "default"),
            (channel(Platform::Telegram, None, "-5", "2"), "shop"),
            (channel(Platform::Telegram, None, "-6", "2"), "default"),
            (channel(Platform::Slack, Some("T01"), "C01", "U01"), "acme"),
        ] {
            assert_eq!(projects().route(&member(origin)).name.as_str(), expected);
        }
    }

    #[test]
    fn a_visitor_is_in_the_chats_project_but_may_not_use_it() {
        let local = channel(Platform::Slack, Some("T01"), "C01", "U01");
        let visitor = member(ChannelOrigin { author_workspace: Some(WorkspaceId::new("T02")), ..local.clone() });
        let projects = projects();
        let project = projects.route(&visitor);
        assert_eq!((project.name.as_str(), project.is_open_to(&visitor)), ("acme", false));
        assert!(project.is_open_to(&member(local)));
    }

    #[test]
    fn each_project_and_each_persons_checkout_is_a_conversation_of_its_own() {
        let placed = |author, project: &str, has_repository| {
            let origin = SessionOrigin::Channel(channel(Platform::Telegram, None, "-5", author));
            origin.placed_in(&ProjectName::new(project), has_repository).conversation_id().to_string()
        };
        assert_eq!(placed("1", "default", false), "telegram:-5");
        assert_eq!(placed("1", "docs", false), placed("2", "docs", false));
        assert_ne!(placed("1", "docs", false), placed("1", "default", false));
        assert_ne!(placed("1", "shop", true), placed("2", "shop", true));
    }
}
