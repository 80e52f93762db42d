//! A turn's watch over its agent. It collects the reply and puts each call to the gate, all inside the turn's own
//! future, so that nothing is asked or run for a turn that has been dropped.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use sayso_core::action::Action;
use sayso_core::agent::{AgentError, Answer, Gate, Refusal};
use sayso_core::id::ActionId;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc::Receiver;

use super::AcpSettings;
use super::call::Call;
use super::desk::{Event, Ruling};
use crate::shell::Site;
use crate::text::{clip, failure};
use crate::toolbox::ToolSet;

pub(super) const SETUP_SILENCE: Duration = Duration::from_secs(60);
/// How long a permission request waits for the update that holds its arguments.
const DESCRIPTION_WAIT: Duration = Duration::from_secs(5);
const LONGEST_REPLY: usize = 200_000;
/// Calls that the agent has begun and not ended.
const MOST_CALLS: usize = 256;
const MOST_REFUSALS_TOLD: usize = 5;

pub(super) struct Watch<'a> {
    settings: &'a AcpSettings,
    site: &'a Site,
    gate: &'a dyn Gate,
    offer: &'a ToolSet<'a>,
    events: Receiver<Event>,
    /// Until the prompt, updates are a loaded session's history and no call belongs to this turn.
    prompted: bool,
    /// By the agent's id for each.
    calls: HashMap<String, Tracked>,
    work: FuturesUnordered<BoxFuture<'a, Outcome>>,
    unfinished: Vec<(String, Action, ActionId)>,
    /// Calls whose end the gate has yet to hear of.
    ended: Vec<ActionId>,
    reply: String,
    refusals: Vec<String>,
}

#[derive(Default)]
struct Tracked {
    call: Call,
    asked: bool,
    /// A request that waits for its arguments.
    waiting: Option<Ruling>,
}

enum Outcome {
    Ruled { id: String, action: Box<Action>, permit: Result<ActionId, Refusal>, ruling: Ruling },
    WaitedFor(String),
    Served(Result<(), AgentError>),
}

impl<'a> Watch<'a> {
    pub(super) fn new(
        settings: &'a AcpSettings,
        site: &'a Site,
        gate: &'a dyn Gate,
        offer: &'a ToolSet<'a>,
        events: Receiver<Event>,
    ) -> Self {
        let (calls, work, unfinished, ended, reply, refusals) = Default::default();
        Self { settings, site, gate, offer, events, prompted: false, calls, work, unfinished, ended, reply, refusals }
    }

    pub(super) async fn setting_up<T>(
        &mut self,
        setup: impl Future<Output = Result<T, AgentError>>,
    ) -> Result<T, AgentError> {
        self.during(setup, self.settings.limits.silence.min(SETUP_SILENCE)).await
    }

    pub(super) async fn prompting(
        &mut self,
        prompt: impl Future<Output = Result<Value, AgentError>>,
    ) -> Result<Answer, AgentError> {
        self.prompted = true;
        let end = self.during(prompt, self.settings.limits.silence).await?;
        self.gate.spend(end.pointer("/usage/totalTokens").and_then(Value::as_u64).unwrap_or_default());
        self.work.clear();
        self.ended.extend(self.unfinished.drain(..).map(|(.., permit)| permit));
        self.record_ends().await?;
        // ACP has no way to tell an agent why it was refused, so the requester is told.
        let mut paragraphs = vec![clip(self.reply.trim().into(), LONGEST_REPLY)];
        paragraphs.append(&mut self.refusals);
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        if paragraphs.is_empty() {
            let reason = end.get("stopReason").unwrap_or(&Value::Null);
            return Err(failure("the agent ended its turn without a reply", format!("stop reason: {reason}")));
        }
        Ok(Answer { text: paragraphs.join("\n\n") })
    }

    async fn during<T>(
        &mut self,
        request: impl Future<Output = Result<T, AgentError>>,
        silence: Duration,
    ) -> Result<T, AgentError> {
        let mut request = pin!(request);
        loop {
            self.record_ends().await?;
            // Events come first, as all that the agent sent before its response is waiting there.
            tokio::select! {
                biased;
                Some(event) = self.events.recv() => self.hear(event)?,
                response = &mut request => return response,
                Some(outcome) = self.work.next() => self.conclude(outcome)?,
                () = tokio::time::sleep(silence), if self.work.is_empty() => {
                    return Err(failure("the agent stopped responding", format!("silent for {silence:?}")));
                }
            }
        }
    }

    /// Other work goes on meanwhile, as it may hold something that the gate needs.
    async fn record_ends(&mut self) -> Result<(), AgentError> {
        while let Some(permit) = self.ended.pop() {
            let mut recording = self.gate.finished(permit);
            loop {
                tokio::select! {
                    () = &mut recording => break,
                    Some(outcome) = self.work.next() => self.conclude(outcome)?,
                }
            }
        }
        Ok(())
    }

    fn hear(&mut self, event: Event) -> Result<(), AgentError> {
        match event {
            Event::ListTools(tools) => drop(tools.send(self.offer.specs().collect())),
            _ if !self.prompted => {}
            Event::Update(update) => self.note(&update)?,
            Event::Hook(input, ruling) => self.rule(&Call::from_hook(&input), ruling),
            Event::Permission(call, ruling) => self.consider(Call::deserialize(call).unwrap_or_default(), ruling),
            Event::CallTool { name, arguments, mut output } => {
                let offer = self.offer;
                self.work.push(Box::pin(async move {
                    let result = tokio::select! {
                        result = offer.call(&name, &arguments) => result,
                        () = output.closed() => Err(failure("the agent gave up waiting for a tool", name.clone())),
                    };
                    Outcome::Served(result.map(|result| drop(output.send(result.text))))
                }));
            }
        }
        if self.calls.len().max(self.work.len()) > MOST_CALLS {
            return Err(failure("the agent made too many calls at once", format!("more than {MOST_CALLS}")));
        }
        Ok(())
    }

    fn note(&mut self, update: &Value) -> Result<(), AgentError> {
        match update.get("sessionUpdate").and_then(Value::as_str) {
            // A character is at most four bytes.
            Some("agent_message_chunk") if self.reply.len() <= LONGEST_REPLY * 4 => {
                self.reply.extend(update.pointer("/content/text").and_then(Value::as_str));
            }
            Some("tool_call" | "tool_call_update") => {
                if !self.reply.ends_with("\n\n") {
                    self.reply.push_str("\n\n");
                }
                return Call::deserialize(update).map_or(Ok(()), |call| self.track(call));
            }
            _ => {}
        }
        Ok(())
    }

    fn track(&mut self, update: Call) -> Result<(), AgentError> {
        let id = update.id.clone();
        let tracked = self.calls.entry(id.clone()).or_default();
        tracked.call.merge(update);
        if !matches!(tracked.call.status.as_deref(), Some("completed" | "failed")) {
            if tracked.call.is_described() {
                self.stop_waiting(&id);
            }
            return Ok(());
        }
        let Tracked { call, asked, .. } = self.calls.remove(&id).unwrap_or_default();
        self.ended.extend(self.unfinished.extract_if(.., |(call, ..)| *call == id).map(|(.., permit)| permit));
        // This can't stop the call. It stops the next one, when an agent's new version has outgrown its profile.
        let acted = matches!(call.kind.as_deref(), Some("read" | "edit" | "delete" | "move" | "execute"));
        match self.settings.profile.known() {
            Some(known) if acted && !asked && call.status.as_deref() == Some("completed") => Err(failure(
                "the agent ran a tool without asking, and was stopped",
                format!("its profile was tested on version {}", known.tested),
            )),
            _ => Ok(()),
        }
    }

    fn consider(&mut self, request: Call, ruling: Ruling) {
        let id = request.id.clone();
        let tracked = self.calls.entry(id.clone()).or_default();
        if !self.settings.profile.known().is_some_and(|known| known.asks_in_brief) {
            tracked.call.merge(request);
        } else if !tracked.call.is_described() {
            tracked.waiting = Some(ruling);
            self.work.push(Box::pin(async {
                tokio::time::sleep(DESCRIPTION_WAIT).await;
                Outcome::WaitedFor(id)
            }));
            return;
        }
        let call = tracked.call.clone();
        self.rule(&call, ruling);
    }

    fn stop_waiting(&mut self, id: &str) {
        let waiting = self.calls.get_mut(id).and_then(|tracked| Some((tracked.waiting.take()?, tracked.call.clone())));
        if let Some((ruling, call)) = waiting {
            self.rule(&call, ruling);
        }
    }

    fn rule(&mut self, call: &Call, ruling: Ruling) {
        let id = call.id.clone();
        self.calls.entry(id.clone()).or_default().asked = true;
        let action = match call.action(self.settings.profile, self.site) {
            Ok(Some(action)) => action,
            Ok(None) => return drop(ruling.send(Ok(()))),
            Err(refusal) => return self.refuse(refusal, ruling),
        };
        // opencode asks twice for one call that leaves the workspace.
        let asks_twice = self.settings.profile.known().is_some_and(|known| known.asks_in_brief);
        if asks_twice && self.unfinished.iter().any(|(call, permitted, _)| *call == id && *permitted == action) {
            return drop(ruling.send(Ok(())));
        }
        let gate = self.gate;
        self.work.push(Box::pin(async move {
            Outcome::Ruled { id, permit: gate.permit(&action).await, action: Box::new(action), ruling }
        }));
    }

    fn conclude(&mut self, outcome: Outcome) -> Result<(), AgentError> {
        match outcome {
            Outcome::Ruled { id, action, permit: Ok(permit), ruling } => {
                self.unfinished.push((id, *action, permit));
                let _gone = ruling.send(Ok(()));
            }
            Outcome::Ruled { permit: Err(refusal), ruling, .. } => self.refuse(refusal, ruling),
            Outcome::WaitedFor(id) => self.stop_waiting(&id),
            Outcome::Served(result) => result?,
        }
        Ok(())
    }

    fn refuse(&mut self, refusal: Refusal, ruling: Ruling) {
        let note = format!("A tool call was refused. {refusal}");
        if self.refusals.len() < MOST_REFUSALS_TOLD && !self.refusals.contains(&note) {
            self.refusals.push(note);
        }
        let _gone = ruling.send(Err(refusal));
    }
}
