//! Why an administrative operation did nothing. The sentences for these are in `wording`.

use sayso_core::action::ToolName;
use sayso_core::approval::Ineligible;
use sayso_core::command::CommandDenyReason;
use sayso_core::guardrails::{Change, GrammarError};
use sayso_core::id::{GroupName, JobId, ProjectName, RequestId, RoleName, RuleId};
use sayso_core::limit::ExceededLimit;
use sayso_core::origin::{Account, Platform};
use sayso_core::outbound::Text;
use sayso_core::policy::tool_rule::ToolNameError;
use sayso_core::schedule::ScheduleError;
use sayso_store::StoreError;

/// The result of an administrative operation.
pub type AdminResult<T> = Result<T, AdminError>;

/// The failure of an administrative operation.
#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    /// The operation is not allowed or makes no sense, so trying it again would not help.
    #[error("{0}")]
    Rejected(Box<Rejection>),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The reason that an operation was rejected.
#[derive(Clone, Debug)]
pub enum Rejection {
    /// The command gate does not let the actor use `/guardrails`.
    NotAllowed(CommandDenyReason),
    OwnersOnly,
    /// Only the command line may do this.
    OperatorOnly,
    /// A typed command could not be parsed.
    Syntax(GrammarError),

    NoSuchRule(RuleId),
    NoSuchRequest(RequestId),
    NoSuchGroup {
        group: GroupName,
        nearest: Option<GroupName>,
    },
    NoSuchRole {
        role: RoleName,
        known: Vec<RoleName>,
    },
    /// Things are already as the change asks.
    NoChange(Change),
    AlreadyAdmitted {
        account: Account,
        role: RoleName,
    },
    NoSuchProject {
        project: ProjectName,
        known: Vec<ProjectName>,
    },
    /// The name in a `tool` rule can't be used. `tools` are those that the agent has.
    ToolName {
        name: String,
        error: ToolNameError,
        tools: Vec<ToolName>,
    },
    /// The suggestion has been overtaken, as by a denial or another rule.
    NoSuchSuggestion,
    /// The rule is no standing grant, or lasts longer already than a renewal would make it.
    NotRenewable(RuleId),
    RuleAlreadyExpired,
    /// One person's rules would hold this many characters, which is over the limit.
    RulesTooLong(usize),
    ChatAsOwner,
    BlockingOwner,
    DemotingSelf,
    /// Only a grant to one person can make a deputy.
    DeputyNotOnePerson,
    DeputyIsOwner,
    DeputyIsBlocked(Account),
    /// The change is about the actor's own direct chat, in which nobody else writes.
    OwnDirectChat,
    /// The actor has asked the owners for the same change, and that card still waits.
    AlreadyAsked,
    Limit(ExceededLimit),

    NoSuchCard,
    Ineligible(Ineligible),
    /// The card has closed, and shows this footer.
    CardClosed(Text),
    CardExpired,
    ChoiceNotOffered,
    /// Approving would only have the work refused, so the card goes on waiting.
    Paused,

    /// The card does not, or does no longer, ask the actor what they answered.
    QuestionClosed,
    NoWords,

    AlreadyEnded,
    NotTheirsToStop,
    /// A typed name stands for nobody, or for each of `candidates`.
    NoSuchPerson {
        typed: String,
        candidates: Vec<Account>,
    },
    /// A typed line is a question, where only a change is taken.
    NotAChange,

    ConsoleOff,
    DirectChatOnly,
    /// The actor's role comes from a shared chat or a platform's group, which only a message can vouch for.
    NotAdmittedByName,

    NoSuchJob(JobId),
    /// The maker has this many jobs, which is the limit.
    TooManyJobs(usize),
    Schedule(ScheduleError),
    /// The job ran or was removed while the change to it waited.
    JobChanged,
    /// A job runs as an owner, and none is named on its platform.
    NoOwnerOn(Platform),
}

/// The broad class of a rejection, for a front end that answers with a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionKind {
    Forbidden,
    NotFound,
    Invalid,
}

impl Rejection {
    pub fn kind(&self) -> RejectionKind {
        match self {
            Self::NotAllowed(_)
            | Self::OwnersOnly
            | Self::OperatorOnly
            | Self::Ineligible(_)
            | Self::NotTheirsToStop => RejectionKind::Forbidden,
            Self::NoSuchRule(_)
            | Self::NoSuchSuggestion
            | Self::NoSuchRequest(_)
            | Self::NoSuchCard
            | Self::NoSuchJob(_) => RejectionKind::NotFound,
            _ => RejectionKind::Invalid,
        }
    }
}

impl AdminError {
    /// Returns the rejection, or else the store's error for the caller to pass on.
    pub fn into_rejection(self) -> Result<Rejection, StoreError> {
        match self {
            Self::Rejected(rejection) => Ok(*rejection),
            Self::Store(error) => Err(error),
        }
    }
}

impl From<Rejection> for AdminError {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(Box::new(rejection))
    }
}
