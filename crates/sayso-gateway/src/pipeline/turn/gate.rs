//! Checks one turn's tool calls: it gathers the facts for core's pure decision, and carries out the verdict.

mod budget;
mod card;
mod tools;
mod verdict;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use sayso_core::action::Action;
use sayso_core::agent::progress::{Progress, ProgressEvent};
use sayso_core::agent::{Caller, Gate, Refusal, Steering, ToolSpec};
use sayso_core::floor::FsView;
use sayso_core::host::HostName;
use sayso_core::id::{ActionId, Digest, RequestId, SandboxId, SessionId};
use sayso_core::judge::JudgeInput;
use sayso_core::origin::Account;
use sayso_core::policy::action::CallFacts;
use sayso_core::request::{Request, RequestState};
use sayso_core::workspace::{ProjectRuntime, Workspace, WorkspaceKind};
use sayso_core::zone::Zone;
use sayso_store::Result;
use serde_json::Value;
use tokio::sync::{Mutex, Notify};
use tracing::error;

use self::card::Awaited;
use super::Turns;
use super::exposure::Exposure;
use super::layout::inspect_files;
use super::requested::Requested;
use super::start::StartedTurn;
use super::steering::SteeringQueue;
use crate::runtime::WorkerHandle;
use crate::services::{Meter, Purpose};
use crate::{requests, wording};

/// The gate that one turn's agent is handed, with the state that its tool calls share.
pub(super) struct TurnGate {
    pub(super) turns: Arc<Turns>,
    pub(super) request: Request,
    pub(super) worker: Arc<WorkerHandle>,
    pub(super) project: Arc<dyn ProjectRuntime>,
    /// The open workspace, if the project has one.
    pub(super) workspace: OnceLock<(SandboxId, Arc<dyn Workspace>)>,
    pub(super) requested: Requested,
    /// The hosts for which a read has waited on a card, and none has gone through since.
    pub(super) held_reads: parking_lot::Mutex<BTreeSet<HostName>>,
    /// Whether the turn has a share of the memory for files.
    holds_files: bool,
    caller: Caller,
    pub(super) exposure: Exposure,
    pub(super) steering_queue: SteeringQueue,
    /// The speaker's time zone.
    pub(super) zone: Zone,
    /// The first and the last of the turns that are due to be summarised.
    summary_span: Option<(RequestId, RequestId)>,
    /// Lets one call be checked at a time, so that a turn has at most one action card. It holds the last refusal that
    /// the requester was told of.
    call_lock: Mutex<Option<Refusal>>,
    /// The digests of the calls that ran before the turn was parked.
    done: Vec<Digest>,
    /// Signals that the request was parked. The stored state can't, as an approval may undo it before anyone reads it.
    pub(super) parked: Notify,
    pub(super) progress: Arc<parking_lot::Mutex<Progress>>,
    pub(super) meter: Meter,
    /// The speaker's accounts, which share their daily limits.
    accounts: Vec<Account>,
    was_asked: AtomicBool,
    is_over: AtomicBool,
}

/// The result of one check of a tool call.
enum GateOutcome {
    Allowed(ActionId),
    /// The call may not run. Only `to_agent` may quote the call, since the requester's chat has other readers.
    Refused {
        to_agent: Refusal,
        to_requester: Refusal,
    },
    NeedsJudge(JudgeInput),
    Held,
}

/// Why a tool call did not pass the gate.
#[derive(Debug, thiserror::Error)]
enum GateError {
    #[error("{}", .0.0)]
    Refused(Refusal),
    #[error(transparent)]
    Store(#[from] sayso_store::StoreError),
}

impl TurnGate {
    pub(super) fn new(turns: &Arc<Turns>, started_turn: &StartedTurn, worker: &Arc<WorkerHandle>) -> Self {
        let (turns, request, worker) = (turns.clone(), started_turn.request.clone(), worker.clone());
        let earlier_calls =
            || started_turn.continuation.iter().flat_map(|point| &point.done).chain(&started_turn.done_before_lift);
        let done = earlier_calls().map(Action::digest).collect();
        let meter = turns.services.meter(Purpose::Agent, Some(&request));
        let accounts =
            started_turn.speaker.profile.accounts.iter().cloned().chain([request.input.origin.account()]).collect();
        let rights = started_turn.speaker.rights.clone();
        let caller = Caller {
            conversation: request.conversation(),
            unusable_gateway_tools: tools::unusable(&rights, &*started_turn.project),
            rights,
        };
        let exposure = Exposure::default();
        exposure.add(earlier_calls());
        if started_turn.session.is_some() {
            exposure.note_session();
        }
        let (project, workspace) = (started_turn.project.clone(), OnceLock::new());
        let (steering_queue, context) = (SteeringQueue::new(&worker), &started_turn.context);
        let (zone, due) = (context.zone.clone(), &context.summary.due);
        let summary_span = due.first().zip(due.last()).map(|(first, last)| (first.request, last.request));
        Self {
            turns,
            requested: Requested::default(),
            held_reads: Default::default(),
            holds_files: started_turn.file_memory.num_permits() > 0,
            request,
            worker,
            project,
            workspace,
            caller,
            exposure,
            steering_queue,
            zone,
            summary_span,
            call_lock: Mutex::default(),
            done,
            parked: Notify::new(),
            progress: Arc::default(),
            meter,
            accounts,
            was_asked: AtomicBool::new(false),
            is_over: AtomicBool::new(false),
        }
    }

    /// Returns the turn's workspace, if its project has one.
    pub(super) fn workspace(&self) -> Option<&dyn Workspace> {
        self.workspace.get().map(|(_, workspace)| &**workspace)
    }

    /// Returns whether the files that git and agents obey are mounted read-only for this turn.
    pub(super) fn mounts_protect_files(&self) -> bool {
        self.project.kind() == WorkspaceKind::Folder && self.caller.rights.is_guarded()
    }

    /// Makes the gate refuse every later tool call.
    pub(super) fn close(&self) {
        self.is_over.store(true, Ordering::SeqCst);
    }

    fn is_closed(&self) -> bool {
        self.is_over.load(Ordering::SeqCst)
    }

    /// Returns whether the turn has asked for any tool call.
    pub(super) fn was_asked(&self) -> bool {
        self.was_asked.load(Ordering::SeqCst)
    }

    /// Checks a call until it is allowed or refused, waiting for the judge or a card between checks.
    async fn check(&self, action: &Action) -> Result<ActionId, GateError> {
        self.was_asked.store(true, Ordering::SeqCst);
        if let Some(workspace) = self.workspace() {
            workspace.ready().await;
        }
        let mut last_refusal = self.call_lock.lock().await;
        let mut judge_state = self.turns.services.judging.initial_state();
        loop {
            // The facts are gathered anew after each wait, since files and links may have changed meanwhile.
            let Some(mut facts) = self.gather_facts(action).await else {
                return Err(GateError::Refused(Refusal(wording::agent::UNCHECKED.to_owned())));
            };
            if let Some(commits) = Box::pin(self.commits_pushed_by(action)).await {
                facts.add_detail(commits);
            }
            let mut step = self.turns.services.write().await?;
            if self.is_over.load(Ordering::SeqCst)
                || step.tx.request_state(self.request.id).await? != RequestState::Queued
            {
                return Err(GateError::Refused(Refusal(wording::agent::TURN_IS_OVER.to_owned())));
            }
            let outcome = self.decide(&mut step, action, &facts, &judge_state).await?;
            if let GateOutcome::Refused { to_requester: refusal, .. } = &outcome
                && last_refusal.replace(refusal.clone()).as_ref() != Some(refusal)
            {
                step.tell_requester(&self.request, wording::requester::action_refused(action, refusal)).await?;
            }
            // Mounts can't change under a running agent, so the turn starts again once the card is approved.
            if matches!(outcome, GateOutcome::Held)
                && self.mounts_protect_files()
                && !facts.protected_files().is_empty()
            {
                requests::park(&mut step, &self.request).await?;
                step.commit().await?;
                self.parked.notify_one();
                // `run_turn` drops this future when it sees `parked`.
                return std::future::pending().await;
            }
            step.commit().await?;
            match outcome {
                GateOutcome::Allowed(id) => return Ok(id),
                GateOutcome::Refused { to_agent, .. } => return Err(GateError::Refused(to_agent)),
                GateOutcome::NeedsJudge(judge_input) => {
                    judge_state = self.turns.services.consult_judge(&judge_input, Some(&self.request)).await
                }
                GateOutcome::Held => self.await_card(Awaited::Call(action)).await?,
            }
        }
    }

    /// Looks at the file system on another thread, so that no tap or transaction waits for the disk.
    pub(super) async fn gather_facts(&self, action: &Action) -> Option<CallFacts> {
        let (project, action) = (self.project.clone(), action.clone());
        let gather = move || {
            let inspect = |gather: fn(&Action, &FsView<'_>) -> CallFacts| {
                inspect_files(project.layout(), |fs| gather(&action, &fs))
            };
            match project.kind() {
                WorkspaceKind::Checkout => {
                    CallFacts::in_checkout(&action).unwrap_or_else(|| inspect(CallFacts::gather))
                }
                WorkspaceKind::Folder => inspect(CallFacts::behind_masks),
                WorkspaceKind::None | WorkspaceKind::Unconfined => inspect(CallFacts::gather),
            }
        };
        let gathered = tokio::task::spawn_blocking(gather).await;
        gathered.inspect_err(|error| error!("a tool call could not be checked: {error}")).ok()
    }
}

#[async_trait]
impl Gate for TurnGate {
    async fn permit(&self, action: &Action) -> Result<ActionId, Refusal> {
        self.check(action).await.map_err(|error| match error {
            GateError::Refused(refusal) => refusal,
            GateError::Store(error) => {
                error!(request = self.request.id.0, "an action was refused, as the store failed: {error}");
                Refusal(wording::agent::STORE_FAILED.to_owned())
            }
        })
    }

    async fn finished(&self, action: ActionId) {
        let record = || async {
            let mut tx = self.turns.services.store.write().await?;
            tx.finish_action(action).await?;
            tx.commit().await
        };
        self.turns.services.retry("recording an action", record).await;
    }

    fn caller(&self) -> Caller {
        self.caller.clone()
    }

    fn gateway_tools(&self) -> &[ToolSpec] {
        tools::offered(&self.request.input.origin)
    }

    async fn call_gateway_tool(&self, tool: &str, arguments: Value) -> String {
        tools::serve(self, tool, arguments).await.unwrap_or_else(|why| wording::agent::not_done(&why.0))
    }

    async fn keep_session(&self, session: &SessionId) {
        self.exposure.note_session();
        let record = || async {
            let mut tx = self.turns.services.store.write().await?;
            tx.keep_session(&self.request.conversation(), session).await?;
            tx.commit().await
        };
        self.turns.services.retry("keeping a session", record).await;
    }

    async fn steering(&self) -> Vec<Steering> {
        if self.is_over.load(Ordering::SeqCst) {
            return Vec::new();
        }
        // After an error the messages stay queued, and get turns of their own.
        let waiting = Box::pin(self.steering_queue.waiting(&self.turns.services, &self.request)).await;
        waiting.inspect_err(|error| error!("could not look for corrections: {error}")).unwrap_or_default()
    }

    fn steered(&self, id: RequestId) {
        self.steering_queue.mark_taken(id);
    }

    async fn steering_changed(&self) {
        self.steering_queue.changed().await;
    }

    async fn keep_summary(&self, text: &str) {
        let Some((first, last)) = self.summary_span else { return };
        let record = || async {
            let mut tx = self.turns.services.store.write().await?;
            tx.keep_summary(&self.request.conversation(), first, last, text).await?;
            tx.commit().await
        };
        self.turns.services.retry("keeping a summary", record).await;
    }

    fn searched_web(&self) {
        self.exposure.add_search();
    }

    fn report(&self, event: ProgressEvent) {
        self.progress.lock().apply(event);
    }
}
