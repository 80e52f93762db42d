//! What a request is doing, and what it has done.

use sayso_core::agent::progress::PlanItem;
use sayso_core::id::{ProjectName, RequestId};
use sayso_core::origin::SessionOrigin;
use sayso_core::request::RequestState;
use sayso_core::time::Timestamp;
use sayso_core::usage::Usage;
use sayso_store::ActionState;

/// A request with its work so far. Its text is masked. What the agent wrote has passed no vet, so only owners get that.
#[derive(Clone, Debug)]
pub struct TaskView {
    pub id: RequestId,
    pub origin: SessionOrigin,
    /// The requester's name when they asked.
    pub name: String,
    pub project: ProjectName,
    pub state: RequestState,
    /// Whether it waits on a card, which a turn may do while it is still running.
    pub is_waiting: bool,
    pub made_at: Timestamp,
    /// When its turn started, while that runs in this process.
    pub started_at: Option<Timestamp>,
    /// What was asked, if the actor may read it and it is still kept.
    pub words: Option<String>,
    /// The agent's plan, while its turn runs in this process.
    pub plan: Vec<PlanItem>,
    pub current_step: Option<String>,
    pub steps: Vec<TaskStep>,
    pub usage: Usage,
}

/// One tool call of a request. It is kept for as long as the request's words are.
#[derive(Clone, Debug)]
pub struct TaskStep {
    pub tool: String,
    /// Its command, paths or arguments, on one line.
    pub detail: Option<String>,
    pub state: ActionState,
}
