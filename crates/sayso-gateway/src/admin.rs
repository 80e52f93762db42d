//! The typed API for all that owners, admins and the command line do.
//!
//! Every operation checks its [`Actor`]'s rights, and returns data or a [`Rejection`]. Front ends only render those.
//! Each is written once, as a function on a step. A chat command calls that function inside the transaction that took
//! its message, and [`Admin`] calls it in a transaction of its own.

mod activity;
mod actor;
pub(crate) mod cards;
pub(crate) mod changes;
mod erasure;
pub(crate) mod explain;
mod history;
mod identity;
mod inbox;
mod jobs;
pub(crate) mod listings;
pub(crate) mod logins;
pub(crate) mod memory;
pub(crate) mod setup;
pub(crate) mod stop;
pub(crate) mod suggestions;
pub(crate) mod tool_rules;
pub(crate) mod typed;
pub(crate) mod usage;

use std::time::Duration;

use sayso_core::approval::Choice;
use sayso_core::audit::{AuditFilter, AuditRow};
use sayso_core::claim::ClaimCode;
use sayso_core::guardrails::Change;
use sayso_core::id::{CardId, JobId, RequestId};
use sayso_core::judge::{Fitness, JudgeError};
use sayso_core::origin::Account;
use sayso_core::rule::Rule;
pub use sayso_store::{ActionState, DailyUsage, UsageRow};
pub use sayso_store::{AuditSearch, Batch, Counts, FileInfo, RequestFilter, StoreError, Totals};
pub use sayso_store::{Backlog, Delivery, DropCause, FailedSend, Ignored, Job, Person, Plan};

pub use self::activity::Activity;
pub use self::actor::Actor;
pub use self::history::{AuditView, RequestStory, RequestSummary};
pub use self::identity::Identity;
pub use self::inbox::{CardDetail, CardFile, CardPrompt, InboxCard};
pub use self::jobs::NewJob;
pub use self::logins::Logins;
pub use crate::rejection::{AdminError, AdminResult, Rejection, RejectionKind};
use crate::services::Services;
use crate::step::Step;
pub use crate::views::{
    AppliedChange, CardText, CardView, ChangeNote, ChangeOutcome, ChangeSummary, Diagnostics, DryRun, NamedScope,
    PageRequest, Paged, PeopleList, PersonReport, PersonView, ProposalView, RefusalView, RequestReport, RuleList,
    RuleView, SuggestionView,
};
pub use crate::views::{TaskStep, TaskView};
pub use crate::wording::card::{describe_file_kind, is_warning};

/// Runs administrative operations as one actor. It only reads and writes rows, so no gateway need be running.
#[derive(Clone)]
pub struct Admin<'a> {
    services: &'a Services,
    actor: Actor,
}

/// The result of the judge's exam.
#[derive(Clone, Debug)]
pub enum JudgeExam {
    NoJudge,
    Taken(Fitness),
    CouldNotBeHeld(JudgeError),
}

impl<'a> Admin<'a> {
    /// Makes a handle for `actor`, whose rights are read anew for each operation.
    pub fn new(services: &'a Services, actor: Actor) -> Self {
        Self { services, actor }
    }

    /// Makes a handle for the command line.
    pub fn operator(services: &'a Services) -> Self {
        Self::new(services, Actor::Operator)
    }

    /// Lists the live rules, oldest first.
    pub async fn rules(&self, page: PageRequest) -> AdminResult<RuleList> {
        listings::rules(self.services, &mut self.services.read().await, &self.actor, page).await
    }

    /// Lists the requests that prohibitions refused in the last week, newest first.
    pub async fn refusals(&self, page: PageRequest) -> AdminResult<Paged<RefusalView>> {
        listings::refusals(&mut self.services.read().await, &self.actor, page).await
    }

    /// Lists the live `tool` rules whose name fits none of the agents' tools. It may start tool servers.
    pub async fn rules_naming_no_tool(&self) -> AdminResult<Vec<Rule>> {
        let rules = self.rules(PageRequest::ALL).await?.rules.items.into_iter().map(|view| view.rule);
        Ok(tool_rules::naming_no_tool(self.services, rules).await)
    }

    /// Lists the git remotes that an agent has changed.
    pub async fn tainted_remotes(&self) -> AdminResult<Vec<String>> {
        listings::tainted_remotes(&mut self.services.read().await, &self.actor).await
    }

    /// Lists the people on record, the admitted chats and the ignored guests.
    pub async fn people(&self, page: PageRequest) -> AdminResult<PeopleList> {
        listings::people(&mut self.services.read().await, &self.actor, page).await
    }

    /// Lists the audit's rows that pass a filter. The first page holds the latest, and each page is in order of time.
    pub async fn audit(&self, filter: &AuditFilter, page: PageRequest) -> AdminResult<Paged<AuditRow>> {
        listings::audit(&mut self.services.read().await, &self.actor, filter, page).await
    }

    /// Lists the live rules that make someone a deputy, oldest first.
    pub async fn deputies(&self) -> AdminResult<Vec<RuleView>> {
        listings::deputies(&mut self.services.read().await, &self.actor).await
    }

    /// Returns whether the actor may decide any cards, as an owner or as a deputy.
    pub async fn may_decide_cards(&self) -> AdminResult<bool> {
        Ok(self.actor.approver(&mut self.services.read().await).await?.is_approver())
    }

    /// Lists the cards that wait for a decision, oldest first. A deputy who is no admin gets only their own to decide.
    pub async fn cards(&self, page: PageRequest) -> AdminResult<Paged<CardView>> {
        cards::list(&mut self.services.read().await, &self.actor, page).await
    }

    /// Decides a card, as a tap on it would.
    pub async fn decide(&self, card: &CardId, choice: Choice) -> AdminResult<()> {
        let mut step = self.services.write().await?;
        let outcome = cards::decide_by_id(&mut step, &self.actor, card, choice).await;
        commit(step, outcome).await
    }

    /// Makes a change to policy, or puts it to the owners if it loosens policy and the actor is no owner.
    pub async fn change(&self, mut change: Change) -> AdminResult<ChangeOutcome> {
        if tool_rules::names_a_tool(&change) {
            self.actor.require_admin(&mut self.services.read().await).await?;
            tool_rules::check_name(self.services, &mut change).await?;
        }
        let mut step = self.services.write().await?;
        let outcome = changes::submit(self.services, &mut step, &self.actor, change).await;
        commit(step, outcome).await
    }

    /// Explains a person's role, and lists the rules that bind them and their latest events.
    pub async fn explain_person(&self, account: &Account) -> AdminResult<PersonReport> {
        explain::person(&mut self.services.read().await, &self.actor, account).await
    }

    /// Explains what became of a request.
    pub async fn explain_request(&self, id: RequestId) -> AdminResult<RequestReport> {
        explain::request(&mut self.services.read().await, &self.actor, id).await
    }

    /// Returns what triage would do with a request from `account`. Nothing is run or recorded.
    pub async fn dry_run(&self, account: &Account, text: &str) -> AdminResult<DryRun> {
        explain::dry_run(self.services, &self.actor, account, text).await
    }

    /// Lists every job, in the order that they are due. Only an owner may.
    pub async fn jobs(&self, page: PageRequest) -> AdminResult<Paged<Job>> {
        jobs::list(&mut self.services.read().await, &self.actor, page).await
    }

    /// Adds a job that runs as the first owner named on its chat's platform. Only the operator may.
    pub async fn add_job(&self, job: NewJob) -> AdminResult<Job> {
        let mut step = self.services.write().await?;
        let outcome = jobs::add(&mut step, &self.actor, job).await;
        commit(step, outcome).await
    }

    /// Removes a job. Only an owner may.
    pub async fn remove_job(&self, id: &JobId) -> AdminResult<()> {
        let mut step = self.services.write().await?;
        let outcome = jobs::remove(&mut step, &self.actor, id).await;
        commit(step, outcome).await
    }

    /// Makes a single-use code that gives a role. Only the operator may.
    pub async fn new_claim(&self, role: &str) -> AdminResult<ClaimCode> {
        let mut step = self.services.write().await?;
        let outcome = setup::new_claim(&mut step, &self.actor, role).await;
        commit(step, outcome).await
    }

    /// Makes a code for the first owner, unless a chat platform has an owner already. Only the operator may.
    pub async fn first_claim(&self) -> AdminResult<Option<ClaimCode>> {
        if !self.owners().await?.is_empty() {
            return Ok(None);
        }
        let mut step = self.services.write().await?;
        let outcome = setup::start_up_claim(&mut step, &self.actor).await;
        commit(step, outcome).await.map(Some)
    }

    /// Ends a person's open requests and jobs, and erases all that they wrote. Only the operator may.
    ///
    /// Returns the number of requests that were erased.
    pub async fn erase(&self, account: &Account) -> AdminResult<u64> {
        let mut step = self.services.write().await?;
        let outcome = erasure::erase(&mut step, &self.actor, account).await;
        let requests = commit(step, outcome).await?;
        self.services.store.flush_log().await?;
        Ok(requests)
    }

    /// Lists the owners who are named on a chat platform that is on.
    pub async fn owners(&self) -> AdminResult<Vec<Account>> {
        let mut step = self.services.read().await;
        self.actor.require_admin(&mut step).await?;
        Ok(setup::chat_owners(&mut step).await?)
    }

    /// Reads what `sayso doctor` reports on. Only an owner may.
    pub async fn diagnostics(&self) -> AdminResult<Diagnostics> {
        setup::diagnostics(&mut self.services.read().await, &self.actor).await
    }

    /// Returns the result of the judge's exam, and holds the exam first unless the judge has passed. Only an owner may.
    pub async fn judge_exam(&self) -> AdminResult<JudgeExam> {
        self.actor.require_owner(&mut self.services.read().await).await?;
        Ok(match self.services.examine(Duration::ZERO).await {
            None => JudgeExam::NoJudge,
            Some(Ok(fitness)) => JudgeExam::Taken(fitness),
            Some(Err(error)) => JudgeExam::CouldNotBeHeld(error),
        })
    }
}

/// Commits a step unless the store failed. A rejection commits too, because it may have an audit row.
async fn commit<T>(step: Step, outcome: AdminResult<T>) -> AdminResult<T> {
    if !matches!(outcome, Err(AdminError::Store(_))) {
        step.commit().await?;
    }
    outcome
}
