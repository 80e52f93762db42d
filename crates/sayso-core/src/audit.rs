//! The append-only record of decisions. It holds ids, digests and typed reasons, and never what anyone wrote.

mod reason;

use serde::Serialize;

pub use self::reason::{
    ActionReason, AuditReason, CancelReason, ClaimRefusal, HostReason, JobRemoval, JobSkip, PublishFailure,
    RuleSummary, SubjectKind, TurnRefusal,
};
use crate::card::Card;
use crate::id::{CardId, Digest, RequestId, RuleId};
use crate::origin::{Account, Chat};
use crate::request::Request;
use crate::time::Timestamp;

/// The kind of decision or change that an audit row records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AuditEvent {
    RequestAllowed,
    RequestHeld,
    RequestRefused,
    RequestJoined,
    RequestAnswered,
    RequestStopped,
    RequestFailed,
    RequestParked,
    LimitLifted,
    ReplyHeld,
    ActionAllowed,
    ActionHeld,
    ActionRefused,
    ActionUnknown,
    ProposalAllowed,
    ProposalHeld,
    ProposalRefused,
    Published,
    PublishFailed,
    FileSent,
    FileHeld,
    CardRaised,
    CardApproved,
    CardDenied,
    CardExpired,
    CardWithdrawn,
    TapRefused,
    CommandRun,
    CommandRefused,
    RuleMade,
    RuleRevoked,
    RuleLapsed,
    RoleGiven,
    ClaimMade,
    ClaimRefused,
    Blocked,
    Unblocked,
    Paused,
    Resumed,
    GroupJoined,
    GroupLeft,
    Linked,
    Unlinked,
    TaintCleared,
    ChatMoved,
    JobMade,
    JobChanged,
    JobRemoved,
    JudgeExamined,
    SendFailed,
    SignedIn,
    SignedOut,
    Erased,
    SetAside,
}

/// What an audit row says.
#[derive(Clone, Debug, Serialize)]
pub struct AuditEntry {
    pub event: AuditEvent,
    /// Whom it concerns.
    pub account: Option<Account>,
    /// Who did it, if not they or Sayso.
    pub actor: Option<Account>,
    pub chat: Option<Chat>,
    pub request: Option<RequestId>,
    pub card: Option<CardId>,
    pub rule: Option<RuleId>,
    pub digest: Option<Digest>,
    pub reason: AuditReason,
}

/// An audit entry as it is stored, with its id and time.
#[derive(Clone, Debug, Serialize)]
pub struct AuditRow {
    pub id: i64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub entry: AuditEntry,
}

/// The conditions that audit rows must meet. A field that is None matches every row.
#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    /// As the one concerned, or as the actor.
    pub person: Option<Account>,
    pub request: Option<RequestId>,
    pub event: Option<AuditEvent>,
    pub since: Option<Timestamp>,
}

impl AuditEntry {
    pub fn new(event: AuditEvent, reason: impl Into<AuditReason>) -> Self {
        let reason = reason.into();
        Self {
            event,
            reason,
            account: None,
            actor: None,
            chat: None,
            request: None,
            card: None,
            rule: None,
            digest: None,
        }
    }

    /// Makes an entry whose event says all that there is to say.
    pub fn bare(event: AuditEvent) -> Self {
        Self::new(event, AuditReason::None)
    }

    /// Sets the card, with its requester and request.
    pub fn on_card(self, card: &Card) -> Self {
        Self { card: Some(card.id.clone()), request: card.kind.request(), ..self.about(&card.requester) }
    }

    /// Sets the person whom the entry concerns.
    pub fn about(self, account: &Account) -> Self {
        Self { account: Some(account.clone()), ..self }
    }

    /// Sets the person who acted.
    pub fn by(self, actor: &Account) -> Self {
        Self { actor: Some(actor.clone()), ..self }
    }

    /// Sets the request, with its person and chat.
    pub fn on(self, request: &Request) -> Self {
        let origin = &request.input.origin;
        Self { account: Some(origin.account()), chat: Some(origin.chat()), request: Some(request.id), ..self }
    }

    /// Sets the rule that decided.
    pub fn under(self, rule: Option<&RuleId>) -> Self {
        Self { rule: rule.cloned(), ..self }
    }

    /// Sets the digest of the content that was decided on.
    pub fn of(self, digest: Digest) -> Self {
        Self { digest: Some(digest), ..self }
    }
}
