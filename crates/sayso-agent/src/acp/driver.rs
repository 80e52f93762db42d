//! Drives one turn of an agent: it collects the reply and puts each call to the gate.
//!
//! All of this happens inside the turn's own future, so nothing is asked or run for a turn that has been dropped.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ToolCallStatus, ToolKind};
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use sayso_core::action::Action;
use sayso_core::agent::progress::ProgressEvent;
use sayso_core::agent::{AgentError, Answer, Gate, Refusal};
use sayso_core::id::ActionId;
use tokio::sync::mpsc::Receiver;

use super::AcpSettings;
use super::call::ExecEnv;
use super::channel::{DecisionSender, Event};
use super::protocol::{PromptResponse, SessionUpdate, ToolCall, plan};
use super::reply::{Reply, push_refusal};
use crate::text::failure;
use crate::toolbox::ToolSet;
use crate::workspace::{Workspace, WorkspaceKind};

/// How long an agent may be silent while it starts.
pub(super) const SETUP_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a permission request waits for the update that holds its arguments.
const DESCRIPTION_WAIT: Duration = Duration::from_secs(5);
/// How many calls the agent may have begun and not ended.
const MAX_CALLS: usize = 256;

pub(super) struct TurnDriver<'a> {
    settings: &'a AcpSettings,
    workspace: &'a Workspace,
    gate: &'a dyn Gate,
    tools: &'a ToolSet<'a>,
    events: Receiver<Event>,
    /// Whether the prompt has been sent. Earlier updates only replay a loaded session's history.
    prompted: bool,
    /// The calls in progress, by the agent's id for each.
    calls: HashMap<String, TrackedCall>,
    tasks: FuturesUnordered<BoxFuture<'a, TaskOutcome>>,
    running: Vec<RunningCall>,
    /// The calls that have ended, but that the gate has not yet been told of.
    ended: Vec<ActionId>,
    reply: Reply,
    /// Why calls were refused, for the agent's next prompt.
    refusals: Vec<Refusal>,
}

#[derive(Default)]
struct TrackedCall {
    call: ToolCall,
    /// Whether the agent asked permission for it.
    asked: bool,
    /// A permission request that waits for the call's arguments.
    waiting: Option<DecisionSender>,
}

/// A call that the gate has permitted, and that has not ended.
struct RunningCall {
    id: String,
    action: Action,
    permit: ActionId,
}

enum TaskOutcome {
    /// The gate has decided on a call.
    Decided { id: String, action: Box<Action>, permit: Result<ActionId, Refusal>, decision: DecisionSender },
    /// The wait for this call's arguments is over.
    TimedOut(String),
    /// A call on the bridge has been answered.
    Served(Result<(), AgentError>),
}

impl<'a> TurnDriver<'a> {
    pub(super) fn new(
        settings: &'a AcpSettings,
        workspace: &'a Workspace,
        gate: &'a dyn Gate,
        tools: &'a ToolSet<'a>,
        events: Receiver<Event>,
    ) -> Self {
        Self {
            settings,
            workspace,
            gate,
            tools,
            events,
            prompted: false,
            calls: HashMap::new(),
            tasks: FuturesUnordered::new(),
            running: Vec::new(),
            ended: Vec::new(),
            reply: Reply::default(),
            refusals: Vec::new(),
        }
    }

    /// Waits for the session to be set up. The agent may list tools meanwhile, but call none.
    pub(super) async fn set_up<T>(
        &mut self,
        setup: impl Future<Output = Result<T, AgentError>>,
    ) -> Result<T, AgentError> {
        self.drive(setup, self.settings.limits.silence.min(SETUP_TIMEOUT)).await
    }

    /// Waits for the prompt's response, and returns the reply.
    pub(super) async fn run_prompt(
        &mut self,
        prompt: impl Future<Output = Result<PromptResponse, AgentError>>,
    ) -> Result<Answer, AgentError> {
        self.prompted = true;
        let response = self.drive(prompt, self.settings.limits.silence).await?;
        // Otherwise the model proxy has counted the usage, which an agent could understate.
        if !self.settings.profile.uses_model_proxy(self.workspace.kind)
            && let Some(usage) = &response.usage
            && let Ok(permit) = self.gate.permit_call(0).await
        {
            permit.record(usage.tokens().into());
        }
        self.tasks.clear();
        self.ended.extend(self.running.drain(..).map(|call| call.permit));
        self.record_ends().await?;
        std::mem::take(&mut self.reply).finish(response.stop_reason)
    }

    /// Closes the turn's channel, and returns the reasons for its refusals.
    pub(super) fn into_refusals(self) -> Vec<Refusal> {
        self.refusals
    }

    /// Handles the agent's events until the request is answered.
    async fn drive<T>(
        &mut self,
        request: impl Future<Output = Result<T, AgentError>>,
        silence: Duration,
    ) -> Result<T, AgentError> {
        let mut request = pin!(request);
        loop {
            self.record_ends().await?;
            // Events are read first, because all that the agent sent before its response is waiting there.
            tokio::select! {
                biased;
                Some(event) = self.events.recv() => self.on_event(event)?,
                response = &mut request => return response,
                Some(outcome) = self.tasks.next() => self.on_task_done(outcome)?,
                () = tokio::time::sleep(silence), if self.tasks.is_empty() => {
                    return Err(failure("the agent stopped responding", format!("silent for {silence:?}")));
                }
            }
        }
    }

    /// Tells the gate which calls have ended. Other tasks run meanwhile, because one may hold a lock that it needs.
    async fn record_ends(&mut self) -> Result<(), AgentError> {
        while let Some(permit) = self.ended.pop() {
            let mut recording = self.gate.finished(permit);
            loop {
                tokio::select! {
                    () = &mut recording => break,
                    Some(outcome) = self.tasks.next() => self.on_task_done(outcome)?,
                }
            }
        }
        Ok(())
    }

    fn on_event(&mut self, event: Event) -> Result<(), AgentError> {
        match event {
            Event::ListTools(tools) => drop(tools.send(self.tools.specs().collect())),
            _ if !self.prompted => {}
            Event::Update(update) => self.on_update(update)?,
            Event::Hook(input, decision) => self.ask_gate(&ToolCall::from_hook(input), decision),
            Event::Permission(call, decision) => self.on_permission_request(call, decision),
            Event::CallTool { name, arguments, mut output } => {
                let tools = self.tools;
                self.tasks.push(Box::pin(async move {
                    let result = tokio::select! {
                        result = tools.call(&name, &arguments) => result,
                        () = output.closed() => Err(failure("the agent gave up waiting for a tool", name.clone())),
                    };
                    TaskOutcome::Served(result.map(|result| drop(output.send(result))))
                }));
            }
        }
        if self.calls.len().max(self.tasks.len()) > MAX_CALLS {
            return Err(failure("the agent made too many calls at once", format!("more than {MAX_CALLS}")));
        }
        Ok(())
    }

    fn on_update(&mut self, update: SessionUpdate) -> Result<(), AgentError> {
        match update {
            SessionUpdate::AgentMessageChunk { content, message_id } => {
                let text = self.reply.separator(message_id).to_owned() + &content.text.unwrap_or_default();
                if !self.reply.is_full() {
                    self.reply.push(&text);
                    self.gate.report(ProgressEvent::Text(text));
                }
            }
            SessionUpdate::ToolCall(call) => {
                if self.settings.web_search && call.is_web_search() {
                    self.gate.searched_web();
                }
                self.report_step(&call);
                self.track(call)?;
            }
            SessionUpdate::Plan { entries } => self.gate.report(plan(entries)),
            SessionUpdate::Notice { title, description } => {
                self.reply.note_warning(description.map_or(title.clone(), |more| format!("{title}: {more}")));
            }
            SessionUpdate::Other => {}
        }
        Ok(())
    }

    /// Reports a call that has begun, and again if it gets a better title before the agent says more.
    fn report_step(&mut self, call: &ToolCall) {
        if let Some(todos) = call.todos() {
            self.gate.report(plan(todos));
        }
        let has_ended = matches!(call.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed));
        let is_new = !has_ended && !self.calls.contains_key(&call.id);
        if is_new {
            self.reply.begin_step();
        }
        if is_new || (call.title.is_some() && !has_ended && self.reply.is_empty()) {
            self.gate.report(ProgressEvent::Step(call.title.clone().or(call.name.clone()).unwrap_or_default()));
        }
    }

    /// Applies an update to a call, and stops an agent that has acted without asking.
    fn track(&mut self, update: ToolCall) -> Result<(), AgentError> {
        let id = update.id.clone();
        let tracked = self.calls.entry(id.clone()).or_default();
        tracked.call.merge(update);
        if !matches!(tracked.call.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed)) {
            if tracked.call.is_described() {
                self.stop_waiting(&id);
            }
            return Ok(());
        }
        let TrackedCall { call, asked, .. } = self.calls.remove(&id).unwrap_or_default();
        self.ended.extend(self.running.extract_if(.., |running| running.id == id).map(|running| running.permit));
        // This is too late for the call itself. It prevents more, if a new version of the agent ignores its profile.
        let acted = matches!(
            call.kind,
            Some(ToolKind::Read | ToolKind::Edit | ToolKind::Delete | ToolKind::Move | ToolKind::Execute)
        );
        match self.settings.profile.spec().filter(|_| self.workspace.kind != WorkspaceKind::Private) {
            Some(spec) if acted && !asked && call.status == Some(ToolCallStatus::Completed) => Err(failure(
                "the agent ran a tool without asking, and was stopped",
                format!("its profile was tested on version {}", spec.tested),
            )),
            _ => Ok(()),
        }
    }

    fn on_permission_request(&mut self, request: ToolCall, decision: DecisionSender) {
        let id = request.id.clone();
        let tracked = self.calls.entry(id.clone()).or_default();
        if !self.settings.profile.spec().is_some_and(|spec| spec.arguments_in_updates) {
            tracked.call.merge(request);
        } else if !tracked.call.is_described() {
            tracked.waiting = Some(decision);
            self.tasks.push(Box::pin(async {
                tokio::time::sleep(DESCRIPTION_WAIT).await;
                TaskOutcome::TimedOut(id)
            }));
            return;
        }
        let call = tracked.call.clone();
        self.ask_gate(&call, decision);
    }

    fn stop_waiting(&mut self, id: &str) {
        let waiting = self.calls.get_mut(id).and_then(|tracked| Some((tracked.waiting.take()?, tracked.call.clone())));
        if let Some((decision, call)) = waiting {
            self.ask_gate(&call, decision);
        }
    }

    fn ask_gate(&mut self, call: &ToolCall, decision: DecisionSender) {
        let id = call.id.clone();
        self.calls.entry(id.clone()).or_default().asked = true;
        let action = match call.action(self.settings.profile, &ExecEnv::of(self.workspace)) {
            Ok(Some(action)) => action,
            Ok(None) => return drop(decision.send(Ok(()))),
            Err(refusal) => {
                self.reply.report(&refusal);
                return self.refuse(refusal, decision);
            }
        };
        // opencode asks twice for one call that leaves the workspace.
        let asks_twice = self.settings.profile.spec().is_some_and(|spec| spec.arguments_in_updates);
        if asks_twice && self.running.iter().any(|running| running.id == id && running.action == action) {
            return drop(decision.send(Ok(())));
        }
        let gate = self.gate;
        self.tasks.push(Box::pin(async move {
            TaskOutcome::Decided { id, permit: gate.permit(&action).await, action: Box::new(action), decision }
        }));
    }

    fn on_task_done(&mut self, outcome: TaskOutcome) -> Result<(), AgentError> {
        match outcome {
            TaskOutcome::Decided { id, action, permit: Ok(permit), decision } => {
                self.running.push(RunningCall { id, action: *action, permit });
                let _gone = decision.send(Ok(()));
            }
            TaskOutcome::Decided { permit: Err(refusal), decision, .. } => {
                self.reply.note_reported_refusal();
                self.refuse(refusal, decision);
            }
            TaskOutcome::TimedOut(id) => self.stop_waiting(&id),
            TaskOutcome::Served(result) => result?,
        }
        Ok(())
    }

    fn refuse(&mut self, refusal: Refusal, decision: DecisionSender) {
        push_refusal(&mut self.refusals, &refusal);
        let _gone = decision.send(Err(refusal));
    }
}
