//! Checks one turn's tool calls: it gathers the facts for core's pure decision, and carries out the verdict.

mod budget;
mod card;
mod tools;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use sayso_core::action::{Action, ActionKind};
use sayso_core::agent::{Caller, Gate, Refusal, Steering, ToolSpec};

use sayso_core::agent::progress::{Progress, ProgressEvent};
use sayso_core::audit::{ActionReason, AuditEntry, AuditEvent, AuditReason, TurnRefusal};
use sayso_core::floor::FsView;
use sayso_core::id::{ActionId, Digest, RequestId, SandboxId, SessionId};
use sayso_core::judge::{JudgeInput, Material};
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::policy::JudgeState;
use sayso_core::policy::action::{self, AllowReason, CallFacts, ContextTrust, DenyReason, PolicyInput, Verdict};
use sayso_core::request::{Request, RequestState};
use sayso_core::role::Speaker;
use sayso_core::workspace::{ProjectRuntime, Workspace, WorkspaceKind};
use sayso_core::zone::Zone;
use sayso_store::{ActionState, Result};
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
use crate::policy::taint;
use crate::runtime::WorkerHandle;
use crate::services::{Meter, Purpose};
use crate::step::Step;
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

    /// Asks policy about a call once, and records the verdict in the step.
    async fn decide(
        &self,
        step: &mut Step,
        action: &Action,
        facts: &CallFacts,
        judge_state: &JudgeState,
    ) -> Result<GateOutcome> {
        let request = &self.request;
        let states = step.tx.action_states(request.id, action).await?;
        if states.contains(&ActionState::Denied) {
            return self.refuse(step, action, TurnRefusal::CardDenied).await;
        }
        if states.contains(&ActionState::Expired) {
            return self.refuse(step, action, TurnRefusal::CardExpired).await;
        }
        let is_granted = states.contains(&ActionState::Granted);
        let speaker = &step.speaker(&request.input.origin).await?;
        let rules = &step.rules_for(speaker).await?;
        let tainted_remotes = &tainted_remotes(step, action).await?;
        let trust = self.trust(step, speaker).await?;
        let reach = if let SessionOrigin::Subagent { reach, .. } = request.input.origin { Some(reach) } else { None };
        let shown = if is_granted { Some(card::guards_shown(step, request, action).await?) } else { None };
        let verdict = action::decide(PolicyInput {
            speaker,
            action,
            rules,
            roles: &step.settings.roles,
            judge_state,
            trust,
            approval: shown.as_deref(),
            tainted_remotes,
            listed_hosts: step
                .settings
                .projects
                .get(&request.input.origin.project())
                .map_or(&[], |project| &project.hosts),
            ran_before: !self.done.is_empty() && self.done.contains(&action.digest()),
            reach,
            facts,
            now: step.now,
        });
        match verdict {
            Verdict::Allow(reason) => {
                self.exposure.record(step, request.id, speaker, action, facts).await?;
                self.start(step, action, &reason, tainted_remotes).await
            }
            Verdict::Refuse(reason) => self.refuse_by_policy(step, action, &reason).await,
            Verdict::Consult(rules) => {
                Ok(GateOutcome::NeedsJudge(JudgeInput { rules, material: Material::Action(action.clone()) }))
            }
            Verdict::Hold(_) if states.contains(&ActionState::Asked) => Ok(GateOutcome::Held),
            Verdict::Hold(reason) => self.hold(step, speaker, action, &reason).await,
        }
    }

    /// Returns whether the turn holds third-party text. Such text can only misuse the rights of an unguarded speaker,
    /// so only then is the conversation searched.
    pub(super) async fn trust(&self, step: &mut Step, speaker: &Speaker) -> Result<ContextTrust> {
        let request = &self.request;
        let has_third_party_text = request.input.has_third_party_text
            || (!speaker.rights.is_guarded()
                && (self.exposure.has_third_party_text(step).await?
                    || step.tx.has_third_party_history(&request.conversation(), &speaker.origin.account()).await?));
        Ok(if has_third_party_text { ContextTrust::ThirdParty } else { ContextTrust::SpeakerOnly })
    }

    /// Records that an allowed call starts. That is committed before the call runs, so no crash can make it start
    /// twice.
    async fn start(
        &self,
        step: &mut Step,
        action: &Action,
        reason: &AllowReason,
        tainted: &[String],
    ) -> Result<GateOutcome> {
        let id = match reason {
            AllowReason::Approved => {
                step.tx.move_action(self.request.id, action, ActionState::Granted, ActionState::Started).await?
            }
            _ => Some(step.tx.add_action(self.request.id, action, ActionState::Started).await?),
        };
        let Some(id) = id else {
            return self.refuse(step, action, TurnRefusal::TurnOver).await;
        };
        for rule in reason.rules() {
            step.tx.record_rule_use(rule, step.now).await?;
        }
        if self.project.kind() != WorkspaceKind::Checkout {
            taint::record(step, action, tainted).await?;
        }
        step.record(
            self.entry(AuditEvent::ActionAllowed, action, ActionReason::Allowed(reason.clone()))
                .under(reason.rules().first()),
        )
        .await?;
        Ok(GateOutcome::Allowed(id))
    }

    /// Records that policy refuses a call.
    async fn refuse_by_policy(&self, step: &mut Step, action: &Action, reason: &DenyReason) -> Result<GateOutcome> {
        if let Some(rule) = reason.rule() {
            step.tx.record_rule_use(rule, step.now).await?;
        }
        let summary = reason.summary();
        step.record(
            self.entry(AuditEvent::ActionRefused, action, ActionReason::Refused(reason.clone())).under(reason.rule()),
        )
        .await?;
        Ok(GateOutcome::Refused { to_agent: Refusal(reason.to_string()), to_requester: Refusal(summary) })
    }

    /// Records that a call is refused because of something earlier in this turn, such as a denied card.
    async fn refuse(&self, step: &mut Step, action: &Action, why: TurnRefusal) -> Result<GateOutcome> {
        step.record(self.entry(AuditEvent::ActionRefused, action, ActionReason::RefusedByTurn(why))).await?;
        let why = wording::reason::turn_refusal(why);
        Ok(GateOutcome::Refused { to_agent: Refusal(why.clone()), to_requester: Refusal(why) })
    }

    fn entry(&self, event: AuditEvent, action: &Action, reason: ActionReason) -> AuditEntry {
        AuditEntry::new(event, AuditReason::Action { tool: action.tool.clone(), reason })
            .on(&self.request)
            .of(action.digest())
    }
}

async fn tainted_remotes(step: &mut Step, action: &Action) -> Result<Vec<String>> {
    let is_relevant = matches!(action.kind, ActionKind::Shell { .. } | ActionKind::Edit { .. });
    if is_relevant { taint::remotes(step).await } else { Ok(Vec::new()) }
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
