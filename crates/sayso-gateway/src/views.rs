//! The data that the admin API returns. It holds only what the actor may see, so a renderer may show all of it.

mod digest;
mod tasks;

use std::collections::BTreeSet;

use sayso_core::approval::{CardKindName, Choice};
use sayso_core::audit::AuditRow;
use sayso_core::id::{CardId, GroupName, ProjectName, RequestId, RoleName, RuleId};
use sayso_core::judge::JudgeStatus;
use sayso_core::origin::{Account, Chat, SessionOrigin};
use sayso_core::outbound::Text;
use sayso_core::policy::request::Verdict;
use sayso_core::proposal::{Proposal, PullRequestText};
use sayso_core::request::RequestState;
use sayso_core::role::{Rights, Speaker};
use sayso_core::rule::{Effect, Rule, Scope, Subject};
use sayso_core::time::Timestamp;
use sayso_core::usage::Usage;
use sayso_store::{Backlog, Delivery, FailedSend, Ignored, Page, Person};

pub(crate) use self::digest::{DailyDigest, Outcomes, Publication};
pub use self::tasks::{TaskStep, TaskView};

/// Which page of a list to return.
#[derive(Clone, Copy, Debug)]
pub struct PageRequest {
    /// The first page is number 1.
    pub number: u32,
    pub size: u32,
}

/// One page of a list.
#[derive(Clone, Debug)]
pub struct Paged<T> {
    pub items: Vec<T>,
    pub number: u32,
    pub has_more: bool,
}

impl PageRequest {
    /// The whole list as one page.
    pub const ALL: Self = Self { number: 1, size: u32::MAX };

    /// Returns the rows to read. There is one more than fits, to learn whether another page follows.
    pub(crate) fn rows(self) -> Page {
        Page { skip: self.number.saturating_sub(1).saturating_mul(self.size), take: self.size.saturating_add(1) }
    }

    /// Makes the page from what was read for [`Self::rows`].
    pub(crate) fn fill<T>(self, mut items: Vec<T>) -> Paged<T> {
        let has_more = items.len() > self.size as usize;
        items.truncate(self.size as usize);
        Paged { items, number: self.number, has_more }
    }
}

/// A rule's scope, with the name of its person if it has one.
#[derive(Clone, Debug)]
pub enum NamedScope {
    Person(Person),
    Other(Scope),
}

/// A live rule.
#[derive(Clone, Debug)]
pub struct RuleView {
    pub rule: Rule,
    pub scope: NamedScope,
    /// The rule's project, unless there is no other.
    pub project: Option<ProjectName>,
}

/// A page of the live rules, with what bears on all of them.
#[derive(Clone, Debug)]
pub struct RuleList {
    pub rules: Paged<RuleView>,
    /// Rules in words depend on the judge.
    pub judge: JudgeStatus,
    pub is_paused: bool,
    /// How many requests each prohibition has refused in the last week. One that refused none is left out.
    pub refusals: Vec<(RuleId, u32)>,
}

/// A rule that is on offer, with what its replay against the last 30 days showed. It covers no denial.
#[derive(Clone, Debug)]
pub struct SuggestionView {
    pub id: sayso_core::id::Digest,
    pub rule: sayso_core::guardrails::NewRule,
    pub scope: NamedScope,
    /// The rule's project, unless there is no other.
    pub project: Option<ProjectName>,
    /// The name of the chat, if the rule is for one and its name is known.
    pub chat_name: Option<String>,
    /// How many approved cards it would have spared, and for how many people.
    pub spared: usize,
    pub people: usize,
}

/// A request that a prohibition refused.
#[derive(Clone, Debug)]
pub struct RefusalView {
    pub request: RequestId,
    pub at: Timestamp,
    pub person: Person,
    pub rule: RuleId,
    /// What was asked, if the actor may read it and it is still kept.
    pub words: Option<String>,
}

/// A card that waits for a decision.
#[derive(Clone, Debug)]
pub struct CardView {
    pub id: CardId,
    pub kind: CardKindName,
    pub requester: Account,
    pub request: Option<RequestId>,
    pub body: CardText,
    /// The choices that the actor has. There are none if they may not decide the card.
    pub choices: Vec<Choice>,
    pub raised_at: Timestamp,
    pub expires_at: Timestamp,
}

/// As much of a card's text as the actor may read.
#[derive(Clone, Debug)]
pub enum CardText {
    Whole(Text),
    /// The text up to the first quoted content. That content is only for those who may decide the card.
    Introduction(Text),
}

/// What a proposal would publish. All of its text is masked.
#[derive(Clone, Debug)]
pub struct ProposalView {
    pub facts: Proposal,
    pub pull_request: Option<PullRequestText>,
    /// A sentence for each of the proposal's concerns, in their order.
    pub risks: Vec<Text>,
}

/// A person, with the role and groups that they have.
#[derive(Clone, Debug)]
pub struct PersonView {
    pub person: Person,
    pub speaker: Speaker,
}

/// A page of the people on record, and of the guests who were ignored in the last week.
#[derive(Clone, Debug)]
pub struct PeopleList {
    pub people: Paged<PersonView>,
    /// The admitted chats, which only the first page has.
    pub chats: Vec<(Chat, RoleName)>,
    pub ignored: Paged<Ignored>,
}

/// Why a person is treated as they are.
#[derive(Clone, Debug)]
pub struct PersonReport {
    pub subject: PersonView,
    pub ignored: Option<Ignored>,
    /// The rules that bind them.
    pub rules: Vec<RuleView>,
    pub recent_events: Vec<AuditRow>,
}

/// What became of a request.
#[derive(Clone, Debug)]
pub struct RequestReport {
    pub id: RequestId,
    pub origin: SessionOrigin,
    /// The requester's name and role when they asked.
    pub name: String,
    pub role: RoleName,
    pub made_at: Timestamp,
    /// What was asked, if the actor may read it and it is still kept.
    pub words: Option<String>,
    pub events: Vec<AuditRow>,
    pub state: RequestState,
    pub delivery: Delivery,
    /// Its tool calls, while they are kept.
    pub steps: Vec<TaskStep>,
    pub usage: Usage,
}

/// What triage would do with a request that was only tried.
#[derive(Clone, Debug)]
pub struct DryRun {
    pub subject: PersonView,
    pub verdict: Verdict,
}

/// A change to policy, with its people, rule and expiry looked up.
#[derive(Clone, Debug)]
pub enum ChangeSummary {
    Rule {
        effect: Effect,
        scope: NamedScope,
        subject: Subject,
        project: Option<ProjectName>,
        expires_at: Option<Timestamp>,
    },
    Revoke(Box<RuleView>),
    Pause,
    Resume,
    Admit {
        person: Person,
        role: RoleName,
        previous_role: Option<RoleName>,
    },
    AdmitChat {
        chat: Chat,
        role: RoleName,
    },
    Block(Person),
    Unblock(Person),
    Join {
        group: GroupName,
        person: Person,
    },
    Leave {
        group: GroupName,
        person: Person,
    },
    Link(Person, Person),
    Unlink(Person),
    Untaint(Option<String>),
}

/// A change that has been made.
#[derive(Clone, Debug)]
pub struct AppliedChange {
    pub summary: ChangeSummary,
    pub made_at: Timestamp,
    /// The rule that it made or refreshed.
    pub rule: Option<Rule>,
    pub notes: Vec<ChangeNote>,
}

/// A consequence of a change that its author may not expect.
#[derive(Clone, Debug)]
pub enum ChangeNote {
    /// The role that was given is not the one that counts. These rights do.
    RoleOverridden { account: Account, rights: Rights },
    /// Someone whose admission was taken back still decides cards by this rule.
    StillDeputy(RuleId),
    /// The chat's people are guarded.
    RequestsStillWait,
    /// The chat's role does not hold in its people's direct chats.
    DirectMessagesIgnored,
    /// The chat's role does not hold in direct chats, where a stranger's first message raises a card.
    DirectMessagesAsk,
    /// The rule is in words, and this is the state of the judge that it depends on.
    NeedsJudge(JudgeStatus),
    /// The prohibition names an owner, whom none binds.
    OwnerUnbound,
    /// There are several projects, and the rule names none.
    EveryProject,
    /// The rule prohibits a command or a tool, and may hold in a checkout.
    ScriptsGetRound,
    /// The git remotes that are still tainted.
    Tainted(Vec<String>),
    /// The grant names someone whose messages are dropped.
    NotAdmitted(Account),
}

/// What came of a change that was not rejected.
#[derive(Clone, Debug)]
pub enum ChangeOutcome {
    Applied(Box<AppliedChange>),
    /// It loosens policy and the actor is no owner, so it waits on a card.
    SentToOwners,
    /// It waits on a card that could not be sent to any owner.
    NoOwnerReachable,
}

/// What `sayso doctor` needs to know of the store.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    /// The owners who are named on a chat platform that is on.
    pub owners: Vec<Account>,
    /// The approvers who are named on a chat platform that is on.
    pub approvers: Vec<Account>,
    /// The roles that a claim or `admit` has given to a person or a chat.
    pub given_roles: BTreeSet<RoleName>,
    pub backlog: Backlog,
    pub is_paused: bool,
    /// The sends that failed in the last week, newest first.
    pub failed_sends: Vec<FailedSend>,
}
