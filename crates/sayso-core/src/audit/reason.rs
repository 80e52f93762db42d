//! Why something happened, as the audit stores it. Sentences are rendered from these when they are shown.
//!
//! They are stored as JSON, so a variant or a field may be added but never renamed or removed.

use serde::{Deserialize, Serialize};

use crate::action::ToolName;
use crate::adapter::Fault;
use crate::approval::{CardKindName, Choice, Ineligible};
use crate::command::CommandDenyReason;
use crate::host::HostName;
use crate::id::{ChatId, GroupName, JobId, ProjectName, ProposalId, RoleName};
use crate::judge::Objection;
use crate::limit::ExceededLimit;
use crate::origin::Account;
use crate::policy::{action, exit, proposal, request};
use crate::proxy::Access;
use crate::rule::{Effect, Rule, Scope, Subject};
use crate::schedule::Schedule;
use crate::time::Timestamp;

/// The reason for an audited event, or the facts that go with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditReason {
    None,
    /// The sentence that schema 1 stored in place of a reason. The audit is never rewritten, so it stays.
    Sentence(String),

    RequestAllowed(request::AllowReason),
    RequestRefused(request::DenyReason),
    RequestHeld(request::HoldReason),
    Limit(ExceededLimit),
    AskedAgain,
    Answered,
    /// It joined the running turn of this request, whose reply answers both.
    JoinedTurn(crate::id::RequestId),
    AwaitsActionCard,
    Cancelled(CancelReason),
    ReplyHeld(Objection),
    Action {
        tool: ToolName,
        reason: ActionReason,
    },
    Proposal(ProposalId),
    ProposalHeld(proposal::HoldReason),
    NotPublished(PublishFailure),

    Host {
        host: HostName,
        access: Access,
        reason: HostReason,
    },

    CardSent {
        kind: CardKindName,
        chats: usize,
    },
    CardDecided {
        kind: CardKindName,
        choice: Choice,
    },
    CardExpired,
    TapRefused(Ineligible),

    /// The name of a command that ran.
    Command(String),
    CommandRefused {
        command: String,
        reason: CommandDenyReason,
    },
    /// A custom command is work, so a pause or a prohibition of everything stops it.
    CommandProhibited {
        command: String,
        reason: request::DenyReason,
    },

    Rule(RuleSummary),
    Role(RoleName),
    RoleClaimed(RoleName),
    ClaimFor(RoleName),
    ClaimRefused(ClaimRefusal),
    Group(GroupName),
    LinkedWith(Account),
    ProjectChosen(ProjectName),
    ChatMovedTo(ChatId),

    JobScheduled {
        job: JobId,
        schedule: Schedule,
        due_at: Timestamp,
        expires_at: Option<Timestamp>,
    },
    JobDue(JobId),
    JobSkipped {
        job: JobId,
        reason: JobSkip,
    },
    JobRemoved {
        job: JobId,
        reason: JobRemoval,
    },
    SubagentSpawned,

    JudgeFit(String),
    JudgeUnfit(String),
    SendFailed(Fault),
    Erased {
        requests: u64,
    },
    /// A row could not be decoded. This names it, as in `card 1f`.
    CorruptRow(String),
}

/// Why a request ended without an answer, or a card was withdrawn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CancelReason {
    NotApproved,
    ByRequester,
    StopCommand,
    /// The turn that spawned this subagent cancelled it.
    ByParent,
    Prohibited(request::DenyReason),
    RequesterShutOut,
    Erased,
    PlatformRemoved,
    ToolServerRemoved,
    /// The turn ended without waiting for the card.
    TurnEnded,
    /// A newer proposal for the same branch took its place.
    PushedAgain,
    /// The rule that the card suggested covers something that has been denied since.
    CoversDenial,
    /// The rule that the card suggested has been made.
    RuleMade,
    /// A crash cut the turn short after it had acted.
    Interrupted,
    /// The store was restored from a backup in which the request was still queued.
    Restored,
    NoUsableContent,
    EmptyReply,
    OutOfTime,
    /// The requester reached a daily limit in mid-turn, and it was not lifted.
    OutOfTokens,
    /// The agent failed. This is Sayso's own summary, and holds none of a provider's words.
    AgentFailed(String),
}

/// What became of a tool call, and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionReason {
    Allowed(action::AllowReason),
    Refused(action::DenyReason),
    Held(action::HoldReason),
    RefusedByTurn(TurnRefusal),
    /// It was started, and not seen to end.
    OutcomeUnknown,
}

/// What became of a turn's requests to a host, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostReason {
    Allowed(exit::AllowReason),
    Refused(exit::DenyReason),
    Held,
    RefusedByTurn(TurnRefusal),
    /// A subagent that may only read tried to send.
    ReaderOnly,
    /// No rule could allow it, as for a private address.
    Unreachable,
}

/// Why a tool call is refused because of how its turn has gone, and not by policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnRefusal {
    TurnOver,
    CardDenied,
    CardExpired,
    TooManyDenials,
    Limit(ExceededLimit),
}

/// Why a proposal was not published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PublishFailure {
    Prohibited(request::DenyReason),
    /// The branch moved on the remote after the push.
    Moved,
    /// The remote refused, or the saved commits could not be used.
    Remote,
    RepositoryChanged,
    Erased,
    Restored,
}

/// Why a claim code gave no role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimRefusal {
    Invalid,
    TooManyAttempts,
    ShownInSharedChat,
    WouldDemoteOwner,
}

/// Why a job that was due did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobSkip {
    MakerLacksPermission,
    Paused,
    StillRunning,
    Limit(ExceededLimit),
}

/// Why a job was removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobRemoval {
    OnRequest,
    Expired,
    MakerShutOut,
    MakerErased,
}

/// A rule without its words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleSummary {
    pub effect: Effect,
    pub scope: Scope,
    pub subject: SubjectKind,
    #[serde(default)]
    pub project: Option<ProjectName>,
    pub expires_at: Option<Timestamp>,
}

/// The kind of thing that a rule covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubjectKind {
    Anything,
    Request,
    Action,
    Tool,
    Run,
    FollowUps,
    Task,
    Host,
    Send,
    Push,
    Deputy,
    Words,
}

impl From<CancelReason> for AuditReason {
    fn from(reason: CancelReason) -> Self {
        Self::Cancelled(reason)
    }
}

impl From<&Rule> for AuditReason {
    fn from(rule: &Rule) -> Self {
        let subject = match rule.subject {
            Subject::Anything => SubjectKind::Anything,
            Subject::Request(_) => SubjectKind::Request,
            Subject::Action(_) => SubjectKind::Action,
            Subject::Tool(_) => SubjectKind::Tool,
            Subject::Run(_) => SubjectKind::Run,
            Subject::FollowUps(_) => SubjectKind::FollowUps,
            Subject::Task(_) => SubjectKind::Task,
            Subject::Host(_) => SubjectKind::Host,
            Subject::Send(_) => SubjectKind::Send,
            Subject::Push => SubjectKind::Push,
            Subject::Deputy => SubjectKind::Deputy,
            Subject::Words(_) => SubjectKind::Words,
        };
        Self::Rule(RuleSummary {
            effect: rule.effect,
            scope: rule.scope.clone(),
            subject,
            project: rule.project.clone(),
            expires_at: rule.expires_at,
        })
    }
}
