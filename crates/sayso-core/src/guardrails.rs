//! What `/guardrails` and `sayso guardrails` can be asked, in one grammar.

mod error;
mod expiry;
mod grammar;
mod pattern;
mod project;
mod subject;
mod suggestion;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use error::{GrammarError, KnownPerson, Namesakes};
pub use grammar::{Context, FORMS, asks_for_pending, parse};
pub(crate) use pattern::repair_pattern;
use serde::{Deserialize, Serialize};
pub use subject::parse_subject;
pub use suggestion::Suggestion;

use crate::id::{Digest, GroupName, ProjectName, RequestId, RoleName, RuleId};
use crate::origin::{Account, Chat};
use crate::rule::{Effect, Rule, Scope, Subject};
use crate::time::{Timestamp, after};

/// A parsed `/guardrails` command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GuardrailsCommand {
    Help,
    Query(Query),
    Test { person: Account, text: String },
    Change(Change),
}

/// A change to the rules, or to who is admitted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Rule(NewRule),
    Revoke(RuleId),
    Pause,
    Resume,
    /// As guest, it takes back an earlier admission.
    Admit {
        account: Account,
        role: RoleName,
    },
    AdmitChat {
        chat: Chat,
        role: RoleName,
    },
    Block(Account),
    Unblock(Account),
    Join {
        group: GroupName,
        account: Account,
    },
    Leave {
        group: GroupName,
        account: Account,
    },
    Link(Account, Account),
    Unlink(Account),
    /// Trusts a git remote that an agent changed, or with no name all of them.
    Untaint(Option<String>),
}

impl GuardrailsCommand {
    /// Returns whether the command only finds or undoes something, and so is pointless on a new store.
    pub fn needs_records(&self) -> bool {
        use Change::{Leave, Resume, Revoke, Unblock, Unlink, Untaint};
        matches!(
            self,
            Self::Query(_)
                | Self::Test { .. }
                | Self::Change(Revoke(_) | Resume | Unblock(_) | Unlink(_) | Untaint(_) | Leave { .. })
        )
    }
}

impl Change {
    /// Whether both ask for the same, however long a rule is to last.
    pub fn repeats(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Rule(one), Self::Rule(other)) => {
                one.project == other.project && one.says(other.effect, &other.scope, &other.subject)
            }
            _ => self == other,
        }
    }
}

/// A rule that is asked for, and has no id or expiry time yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewRule {
    pub effect: Effect,
    pub scope: Scope,
    pub subject: Subject,
    /// The one project in which it is to hold. With none, it holds in all.
    #[serde(default)]
    pub project: Option<ProjectName>,
    pub lifetime: Lifetime,
}

/// How long a new rule is to last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    /// A grant then lasts `grant_ttl`, and a prohibition until it is revoked.
    Unstated,
    For(Duration),
    Until(Timestamp),
    Forever,
}

/// A `/guardrails` command that only reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    /// Pages count from 1.
    Page(Listing, u32),
    WhyPerson(Account),
    WhyRequest(RequestId),
    /// The rules that past approvals have earned.
    Suggest,
    /// The git remotes that an agent has changed.
    Taint,
}

/// A list that is shown a page at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Listing {
    Rules,
    Pending,
    People,
    Refused,
}

impl NewRule {
    /// Whether it says the same as a rule that is stored, and so would take its place.
    pub fn refreshes(&self, rule: &Rule) -> bool {
        self.project == rule.project && self.says(rule.effect, &rule.scope, &rule.subject)
    }

    /// Returns a hash of the subject and the project, by which the store knows a rule that is made again.
    pub fn identity(&self) -> Digest {
        let subject = self.subject.identity();
        self.project
            .as_ref()
            .map_or_else(|| subject.clone(), |project| Digest::of([subject.as_str(), project.as_str()]))
    }

    fn says(&self, effect: Effect, scope: &Scope, subject: &Subject) -> bool {
        self.effect == effect && self.scope == *scope && self.subject.identity() == subject.identity()
    }

    pub fn expiry(&self, now: Timestamp, grant_ttl: Duration) -> Option<Timestamp> {
        match (self.lifetime, self.effect) {
            (Lifetime::Unstated, Effect::Allow) => Some(after(now, grant_ttl)),
            (Lifetime::For(span), _) => Some(after(now, span)),
            (Lifetime::Until(end), _) => Some(end),
            (Lifetime::Unstated, Effect::Deny) | (Lifetime::Forever, _) => None,
        }
    }
}
