//! What a card can be about, who may decide it, and the choices that it offers.

mod press;

pub use press::{ButtonData, Listing, Shortcut, UnknownButton};
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::guard::Guard;
use crate::guardrails::{Change, Suggestion};
use crate::host::HostName;
use crate::id::{ConversationId, FileId, GroupName, ProjectName, ProposalId, RequestId, RuleId};
use crate::inbound::Message;
use crate::limit::ExceededLimit;
use crate::origin::{Account, Place};
use crate::outbound::Destination;
use crate::permission::Permission;
use crate::proxy::Access;
use crate::role::Rights;
use crate::rule::{Rule, Scope, Subject};
use crate::time::Timestamp;

/// What a card asks, with all that deciding it takes.
#[derive(Clone, Debug, Serialize, Deserialize, strum::EnumDiscriminants)]
#[serde(rename_all = "snake_case")]
#[strum_discriminants(name(CardKindName), derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum CardKind {
    Request {
        request: RequestId,
        offer: Offer,
    },
    Action {
        request: RequestId,
        action: Box<Action>,
        guards: Vec<Guard>,
        offer: Offer,
    },
    Reply {
        request: RequestId,
        reply: String,
        guards: Vec<Guard>,
    },
    /// Requests to a host. The card outlives its request, so that a late approval can continue the work.
    Host {
        request: RequestId,
        conversation: ConversationId,
        host: HostName,
        access: Access,
        offer: Offer,
    },
    /// The hosts that a project's `setup` read, offered as `host` rules for everyone in that project.
    SetupHosts {
        project: ProjectName,
        hosts: Vec<HostName>,
    },
    /// A pushed branch. The card outlives its request.
    Proposal {
        request: RequestId,
        proposal: ProposalId,
        guards: Vec<Guard>,
        /// Whether it would be a card even under the rule `push`.
        #[serde(default)]
        always_asks: bool,
    },
    /// A file that the vet objects to. The card outlives its request.
    File {
        request: RequestId,
        file: FileId,
        to: Destination,
        guards: Vec<Guard>,
    },
    /// A person's daily limit, which may be lifted. All of their requests that have reached it wait on this one card.
    Limit(ExceededLimit),
    /// An admin's loosening.
    Change {
        change: Change,
        asked_in: Place,
    },
    /// A rule that past approvals have earned.
    Suggestion(Box<Suggestion>),
    /// Grants in use that are about to lapse, and the time until which an approval keeps them.
    Renewal {
        rules: Vec<RuleId>,
        until: Timestamp,
    },
    FirstContact(Box<Message>),
    Merge(Account, Account),
}

/// The standing grants that a card offers to an owner.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// Exactly this.
    pub exact: Option<Subject>,
    /// For an action, its tool or a `run` pattern.
    pub similar: Option<Subject>,
    pub task: Option<Subject>,
    /// What "Make a rule…" can cover, narrowest first. Empty if it is not offered.
    pub scopes: Vec<Scope>,
}

/// Why someone may not decide a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ineligible {
    NoApprover,
    OwnRequest,
    OwnersOnly,
    OtherProject,
    LacksBypass(Guard),
}

/// Someone who may be sent a card, or has tapped one.
#[derive(Clone, Debug)]
pub struct Approver {
    pub account: Account,
    /// The accounts linked to it.
    pub linked: Vec<Account>,
    /// Held by name.
    pub rights: Rights,
    /// The projects whose `match` fits them. An owner may decide in any, whatever this holds.
    pub projects: Vec<ProjectName>,
    /// The live rules that make this account a deputy. Someone who is blocked has none.
    pub deputy_rules: Vec<Rule>,
}

impl Approver {
    /// Returns whether they may decide any cards at all, by their role or by a rule.
    pub fn is_approver(&self) -> bool {
        self.rights.has(&Permission::APPROVAL_DECIDE) || !self.deputy_rules.is_empty()
    }

    /// Returns whether their role lets them decide a project's cards.
    pub(crate) fn has_role_in(&self, project: &ProjectName) -> bool {
        self.rights.has(&Permission::APPROVAL_DECIDE)
            && (project.is_default() || self.rights.is_owner() || self.projects.contains(project))
    }

    /// Returns the rule by which they decide a project's cards, if their role is not enough for that.
    pub fn deputy_rule_in(&self, project: &ProjectName) -> Option<&Rule> {
        let covers = |rule: &&Rule| rule.project.as_ref().is_none_or(|only| only == project);
        self.deputy_rules.iter().find(covers).filter(|_| !self.has_role_in(project))
    }

    /// Standing grants are an owner's to make.
    pub fn check_owner(&self) -> Result<(), Ineligible> {
        if self.rights.is_owner() && self.rights.has(&Permission::APPROVAL_DECIDE) {
            Ok(())
        } else {
            Err(Ineligible::OwnersOnly)
        }
    }
}

impl CardKind {
    /// Whether someone who is admitted asked for this, and will hear how it ends.
    pub fn awaits_an_answer(&self) -> bool {
        self.request().is_some() || matches!(self, Self::Change { .. })
    }

    pub fn request(&self) -> Option<RequestId> {
        match self {
            Self::Request { request, .. }
            | Self::Action { request, .. }
            | Self::Reply { request, .. }
            | Self::Proposal { request, .. }
            | Self::File { request, .. }
            | Self::Host { request, .. } => Some(*request),
            Self::Suggestion(_) | Self::Renewal { .. } | Self::Limit(_) => None,
            Self::Change { .. } | Self::SetupHosts { .. } | Self::FirstContact(_) | Self::Merge(..) => None,
        }
    }

    pub fn offer(&self) -> Option<&Offer> {
        match self {
            Self::Request { offer, .. } | Self::Action { offer, .. } | Self::Host { offer, .. } => Some(offer),
            _ => None,
        }
    }

    /// Returns what "Allow task" would grant. On a request that is only follow-ups, whatever an older card stored.
    pub fn task_on_offer(&self) -> Option<Subject> {
        match (self, self.offer()?.task.clone()?) {
            (Self::Request { .. }, Subject::Task(place)) => Some(Subject::FollowUps(place)),
            (_, subject) => Some(subject),
        }
    }

    pub fn guards(&self) -> &[Guard] {
        match self {
            Self::Action { guards, .. }
            | Self::Reply { guards, .. }
            | Self::Proposal { guards, .. }
            | Self::File { guards, .. } => guards,
            _ => &[],
        }
    }

    /// Every choice that an owner has, the likeliest first, which is the order of the buttons.
    pub fn choices(&self) -> Vec<Choice> {
        let mut choices = vec![Choice::Approve, Choice::Deny];
        if let Some(offer) = self.offer() {
            choices.extend(offer.task.as_ref().map(|_| Choice::AllowTask));
            choices.extend(offer.exact.as_ref().map(|_| Choice::Always));
            choices.extend(offer.scopes.first().map(|_| Choice::MakeRule));
        }
        choices.extend(matches!(self, Self::Merge(..)).then_some(Choice::NotSure));
        choices
    }

    pub(crate) fn check(&self, approver: &Approver, requester: &Account) -> Result<(), Ineligible> {
        let rights = &approver.rights;
        if !approver.is_approver() {
            Err(Ineligible::NoApprover)
        } else if approver.check_owner().is_ok() {
            Ok(())
        } else if self.request().is_none() {
            Err(Ineligible::OwnersOnly)
        } else if approver.account == *requester || approver.linked.contains(requester) {
            Err(Ineligible::OwnRequest)
        } else {
            self.guards()
                .iter()
                .find(|guard| !rights.bypasses(**guard))
                .map_or(Ok(()), |guard| Err(Ineligible::LacksBypass(*guard)))
        }
    }
}

/// A decision on a card. A first-contact or merge card has its own labels for the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Choice {
    Approve,
    Deny,
    Always,
    MakeRule,
    AllowTask,
    NotSure,
}

impl Choice {
    pub fn approves(self) -> bool {
        !matches!(self, Self::Deny | Self::NotSure)
    }

    /// Returns whether a deputy is refused this choice. They may allow a task, but make no standing policy.
    pub fn is_for_owners(self) -> bool {
        !matches!(self, Self::Approve | Self::Deny | Self::AllowTask)
    }
}

/// What a decided card still asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CardQuestion {
    /// A reply to the card gives the requester a reason for the denial.
    Reason,
    Scope,
    Subject(Scope),
    /// A reply to the card gives the rule's words.
    Wording(Scope),
    /// The judge has drafted these words. An owner confirms them, or replies with their own.
    Drafted(Scope, String),
    Lifetime(Scope, Subject),
}

impl CardQuestion {
    pub fn makes_a_rule(&self) -> bool {
        *self != Self::Reason
    }
}

/// An answer to one of the questions of "Make a rule…".
#[derive(Clone, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum WizardAnswer {
    ThisPerson,
    ThisChat,
    #[strum(disabled)]
    Group(GroupName),
    Everyone,
    JustThis,
    LikeThis,
    UseDraft,
    Anything,
    Week,
    Month,
    NoExpiry,
    NoRule,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::role::{Declaration, Roles};
    use crate::testing::telegram;

    #[test]
    fn who_may_decide() {
        let mut roles = Roles::default();
        let permissions = Some(vec![Permission::APPROVAL_DECIDE, Permission::BYPASS_MEDIUM]);
        roles.declare("deputy", Declaration { matches: Some(Vec::new()), permissions }).unwrap();
        let [own, linked, other] = ["1", "2", "3"].map(|user| telegram(user).account());
        let approver = |role| Approver {
            account: own.clone(),
            linked: vec![linked.clone()],
            rights: roles.rights_of(role),
            projects: Vec::new(),
            deputy_rules: Vec::new(),
        };
        let reply = |guards| CardKind::Reply { request: RequestId(1), reply: String::new(), guards };
        let merge = CardKind::Merge(own.clone(), other.clone());
        for (role, kind, requester, expected) in [
            ("trusted", reply(vec![]), &other, Err(Ineligible::NoApprover)),
            ("owner", reply(vec![Guard::OutboundSecret]), &own, Ok(())),
            ("deputy", reply(vec![Guard::Ssrf]), &other, Ok(())),
            ("deputy", reply(vec![]), &own, Err(Ineligible::OwnRequest)),
            ("deputy", reply(vec![]), &linked, Err(Ineligible::OwnRequest)),
            ("deputy", reply(vec![Guard::OutboundSecret]), &other, Err(Ineligible::LacksBypass(Guard::OutboundSecret))),
            ("deputy", merge, &other, Err(Ineligible::OwnersOnly)),
        ] {
            assert_eq!(kind.check(&approver(role), requester), expected, "{role} on {kind:?}");
        }
    }
}
