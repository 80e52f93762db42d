//! Rules: standing grants and prohibitions.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::host::HostName;
use crate::id::{Digest, GroupName, ProjectName, RuleId};
use crate::inbound::Content;
use crate::literal;
use crate::origin::{Account, Chat, Place, QualifiedIdError, SessionOrigin};
use crate::role::{Speaker, StoredProfile};
use crate::time::Timestamp;

/// The most characters in one rule, and in all the rules of one person.
pub const CHARACTER_LIMIT: usize = 4_000;
const PREVIEW_CHARACTERS: usize = 60;

/// A standing grant or prohibition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rule {
    pub id: RuleId,
    pub effect: Effect,
    pub scope: Scope,
    pub subject: Subject,
    /// The one project in which it holds. With none, it holds in all.
    pub project: Option<ProjectName>,
    /// For a grant, the owner who made or approved it, or the deputy who tapped "Allow task".
    pub author: Account,
    pub made_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub last_used_at: Option<Timestamp>,
}

/// Whether a rule grants or prohibits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Effect {
    Allow,
    Deny,
}

/// Whom a rule binds. It is written as in a command: `everyone`, `chat:telegram:-5`, `group:devs` or `telegram:42`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Scope {
    Everyone,
    Chat(Chat),
    Group(GroupName),
    /// The person behind this account, on every account that is linked to it.
    Person(Account),
}

/// What a rule covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// As a grant, all requests and no action. As a prohibition, everything.
    Anything,
    Request(Exact),
    Action(Exact),
    /// `server.tool` or a bare name.
    Tool(String),
    /// A shell pattern.
    Run(String),
    /// What "Allow task" grants on a request. [`Subject::task_reach`] says what it covers.
    FollowUps(Place),
    /// What "Allow task" grants on a tool call. [`Subject::task_reach`] says what it covers.
    Task(Place),
    /// As a grant, reading from one host. As a prohibition, any request to it.
    Host(HostName),
    /// Any request to one host that is not a read.
    Send(HostName),
    /// Publishing a branch, with its pull request.
    Push,
    /// Deciding other people's cards. It is only ever granted, and holds for the one account that its scope names.
    Deputy,
    /// For the judge to read.
    Words(String),
}

/// A kind of work that "Allow task" can cover, within one conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskWork {
    FollowUps,
    /// Edits inside the workspace.
    Edits,
    /// Shell lines that run in the sandbox.
    Shell,
}

/// One request or action. The digest decides; the preview is for listings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exact {
    pub digest: Digest,
    pub preview: String,
}

impl Rule {
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }

    /// Returns the account that the rule makes a deputy, if it is such a rule.
    pub fn deputy(&self) -> Option<&Account> {
        match (self.effect, &self.scope, &self.subject) {
            (Effect::Allow, Scope::Person(account), Subject::Deputy) => Some(account),
            _ => None,
        }
    }

    /// Returns whether the rule bears on this speaker, here and now. Prohibitions never bind owners.
    pub fn binds(&self, speaker: &Speaker, now: Timestamp) -> bool {
        self.is_live(now)
            && self.scope.covers(speaker)
            && self.project.as_ref().is_none_or(|project| *project == speaker.origin.project())
            && !(self.effect == Effect::Deny && speaker.rights.is_owner())
    }
}

impl Scope {
    /// Returns every scope that takes in this origin, narrowest first.
    pub fn all_over(origin: &SessionOrigin, profile: &StoredProfile) -> Vec<Self> {
        let (account, chat) = (origin.account(), origin.chat());
        let linked = profile.accounts.iter().filter(|linked| **linked != account).cloned();
        let alias = profile.chat_alias.clone().map(|id| Chat { platform: chat.platform, id });
        let people = [account.clone()].into_iter().chain(linked).map(Self::Person);
        let chats = [chat].into_iter().chain(alias).map(Self::Chat);
        people.chain(chats).chain(profile.groups.iter().cloned().map(Self::Group)).chain([Self::Everyone]).collect()
    }

    fn covers(&self, speaker: &Speaker) -> bool {
        match self {
            Self::Everyone => true,
            Self::Chat(chat) => {
                let here = speaker.origin.chat();
                here.platform == chat.platform
                    && (here.id == chat.id || speaker.profile.chat_alias.as_ref() == Some(&chat.id))
            }
            Self::Group(group) => speaker.profile.groups.contains(group),
            Self::Person(account) => speaker.is(account),
        }
    }
}

impl Subject {
    /// Returns all that a task grant covers, and nothing for any other subject.
    /// The gate and the card both read this table, so a card can't promise less than a tap grants.
    pub fn task_reach(&self) -> &'static [TaskWork] {
        match self {
            Self::FollowUps(_) => &[TaskWork::FollowUps],
            Self::Task(_) => &[TaskWork::FollowUps, TaskWork::Edits, TaskWork::Shell],
            _ => &[],
        }
    }

    pub(crate) fn covers_task_work(&self, work: TaskWork, origin: &SessionOrigin) -> bool {
        self.task_reach().contains(&work)
            && matches!(self, Self::FollowUps(place) | Self::Task(place) if *place == origin.conversation())
    }

    /// Returns a hash that is equal for two subjects that mean the same, so that granting again refreshes a rule.
    pub fn identity(&self) -> Digest {
        let (kind, what) = match self {
            Self::Anything => ("anything", String::new()),
            Self::Request(exact) => ("request", exact.digest.to_string()),
            Self::Action(exact) => ("action", exact.digest.to_string()),
            Self::Tool(name) => ("tool", name.to_lowercase()),
            Self::Run(pattern) => ("run", pattern.clone()),
            Self::FollowUps(place) => ("follow_ups", place.to_string()),
            Self::Task(place) => ("task", place.to_string()),
            Self::Host(host) => ("host", host.to_string()),
            Self::Send(host) => ("send", host.to_string()),
            Self::Push => ("push", String::new()),
            Self::Deputy => ("deputy", String::new()),
            Self::Words(words) => ("words", fold(words)),
        };
        Digest::of([kind, &what])
    }

    /// Returns how much the subject counts towards [`CHARACTER_LIMIT`].
    pub fn characters(&self) -> usize {
        match self {
            Self::Anything | Self::FollowUps(_) | Self::Task(_) | Self::Push | Self::Deputy => 0,
            Self::Host(host) | Self::Send(host) => host.as_str().len(),
            Self::Request(exact) | Self::Action(exact) => exact.preview.chars().count(),
            Self::Tool(text) | Self::Run(text) | Self::Words(text) => text.chars().count(),
        }
    }
}

impl Exact {
    /// Makes the subject from a digest and its text. `shown` should already have its secrets masked.
    pub fn new(digest: Digest, shown: &str) -> Self {
        Self { digest, preview: literal::shorten(shown, PREVIEW_CHARACTERS) }
    }
}

impl Content {
    /// Returns a hash of the text, the quoted text and the attachments. Case and spacing do not affect it.
    pub fn digest(&self) -> Digest {
        let quoted = self.quote.as_ref().map_or("", |quote| &quote.text);
        let files = self.attachments.iter().map(|attachment| attachment.handle.to_string());
        Digest::of([fold(&self.text), fold(quoted)].into_iter().chain(files))
    }
}

/// Puts text in lower case, with one space between words. Stored digests depend on it.
fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    // Splitting by bytes is several times quicker, and leaves only the rarer spaces to look for.
    for piece in text.split_ascii_whitespace() {
        if piece.bytes().all(|byte| byte.is_ascii_graphic()) {
            folded.push_str(piece);
            folded.push(' ');
        } else {
            piece.split_whitespace().for_each(|word| folded.extend([&word.to_lowercase(), " "]));
        }
    }
    folded.pop();
    folded.make_ascii_lowercase();
    folded
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everyone => f.write_str("everyone"),
            Self::Chat(chat) => write!(f, "chat:{chat}"),
            Self::Group(group) => write!(f, "group:{group}"),
            Self::Person(account) => account.fmt(f),
        }
    }
}

impl FromStr for Scope {
    type Err = QualifiedIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':') {
            None if text == "everyone" => Ok(Self::Everyone),
            Some(("chat", chat)) => chat.parse().map(Self::Chat),
            Some(("group", group)) => Ok(Self::Group(GroupName::new(group))),
            _ => text.parse().map(Self::Person),
        }
    }
}

impl TryFrom<String> for Scope {
    type Error = QualifiedIdError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Scope> for String {
    fn from(scope: Scope) -> Self {
        scope.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::fold;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn folding_is_lower_case_with_single_spaces(text in "[aZ.ÉΣİ語 \t\n\u{b}\u{1c}\u{a0}\u{3000}]{0,24}") {
            prop_assert_eq!(fold(&text), text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase());
        }
    }
}
