//! The tools that the gateway itself offers an agent. A call that starts or changes work passes the same gate as any other.

mod remember;
mod remind;
mod schedule;
mod subagent;
mod workspace;

use std::sync::LazyLock;

use sayso_core::action::{Action, ActionKind, ToolName};
use sayso_core::agent::{Gate, Refusal, ToolSpec};
use sayso_core::audit::{ActionReason, AuditEntry, AuditEvent, AuditReason};
use sayso_core::judge::Admission;
use sayso_core::origin::{SessionOrigin, Stamp};
use sayso_core::permission::Permission;
use sayso_core::policy::action::{AllowReason, DenyReason};
use sayso_core::policy::prohibition;
use sayso_core::request::RequestState;
use sayso_core::role::{Rights, Speaker};
use sayso_core::workspace::ProjectRuntime;
use sayso_store::{ReadTx, Readable, StoreError};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::error;

use super::TurnGate;
use crate::pipeline::turn::steering;
use crate::rejection::AdminError;
use crate::step::Step;
use crate::{vet, wording};

/// Why one of these tools did nothing, in words for the agent.
pub(super) struct ToolError(pub(super) String);

type ToolResult = Result<String, ToolError>;

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        Self(refusal.0)
    }
}

impl From<AdminError> for ToolError {
    fn from(error: AdminError) -> Self {
        error.into_rejection().map_or_else(Self::from, |rejection| Self(rejection.to_string()))
    }
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        error!("a tool of the gateway's failed: {error}");
        Self(wording::agent::STORE_FAILED.to_owned())
    }
}

/// Lists the tools on offer. Jobs and subagents get only the workspace's tools, so that they can't multiply.
pub(super) fn offered(origin: &SessionOrigin) -> &'static [ToolSpec] {
    static SPECS: LazyLock<Vec<ToolSpec>> = LazyLock::new(|| {
        workspace::specs().chain([remember::spec(), remind::spec(), schedule::spec(), subagent::spec()]).collect()
    });
    if is_a_person(origin) { &SPECS } else { SPECS.get(..workspace::NAMES.len()).unwrap_or_default() }
}

/// Names the tools with which someone who has these rights can do nothing in this project.
pub(super) fn unusable(rights: &Rights, project: &dyn ProjectRuntime) -> Vec<&'static str> {
    let needs_any: [(_, &[Permission]); 2] = [
        (schedule::NAME, &[Permission::CRON_SCHEDULE, Permission::CRON_MODIFY]),
        (subagent::NAME, &[Permission::SUBAGENT_SPAWN]),
    ];
    needs_any
        .into_iter()
        .filter(|(_, any)| !any.iter().any(|needed| rights.has(needed)))
        .map(|(name, _)| name)
        .chain(workspace::unusable(project))
        .collect()
}

/// Runs a call to one of these tools, and returns its result for the agent.
pub(super) async fn serve(gate: &TurnGate, tool: &str, arguments: Value) -> ToolResult {
    let call = Call { gate, tool, arguments };
    match tool {
        schedule::NAME if is_a_person(&gate.request.input.origin) => schedule::serve(call).await,
        remember::NAME if is_a_person(&gate.request.input.origin) => Box::pin(remember::serve(call)).await,
        remind::NAME if is_a_person(&gate.request.input.origin) => Box::pin(remind::serve(call)).await,
        subagent::NAME if is_a_person(&gate.request.input.origin) => subagent::serve(call).await,
        _ if workspace::NAMES.contains(&tool) => workspace::serve(call).await,
        _ => Err(ToolError(format!("there is no tool named {tool}"))),
    }
}

fn is_a_person(origin: &SessionOrigin) -> bool {
    matches!(origin, SessionOrigin::Tui | SessionOrigin::Channel(_))
}

/// One call to a tool of the gateway's.
struct Call<'a> {
    gate: &'a TurnGate,
    tool: &'a str,
    arguments: Value,
}

impl Call<'_> {
    fn read<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        T::deserialize(&self.arguments).map_err(|error| ToolError(format!("the arguments are wrong: {error}")))
    }

    /// Opens a read-only step, and returns it with the speaker as they are now.
    async fn read_step(&self) -> Result<(Step<ReadTx>, Speaker), ToolError> {
        let mut step = self.gate.turns.services.read().await;
        let speaker = step.speaker(&self.gate.request.input.origin).await?;
        Ok((step, speaker))
    }

    /// Fails if a prohibition forbids the tool. A call that only reads or stops the speaker's own work needs no other
    /// check.
    async fn check_prohibitions(&self, step: &mut Step<impl Readable>, speaker: &Speaker) -> Result<(), ToolError> {
        let (tool, rules) = (ToolName::built_in(self.tool), step.rules_for(speaker).await?);
        match prohibition::forbids_tool(&tool, speaker, &rules, step.now) {
            Some(id) => Err(ToolError(DenyReason::Rule(id).to_string())),
            None => Ok(()),
        }
    }

    /// Passes the gate, and opens the step that both does the work and records that it is done.
    async fn begin(&self, kind: ActionKind) -> Result<(Step, Speaker), ToolError> {
        let turns = &self.gate.turns;
        let action = Action {
            tool: ToolName::built_in(self.tool),
            arguments: self.arguments.clone(),
            folder: self.gate.project.layout().workspace.clone(),
            kind,
        };
        let id = self.gate.permit(&action).await?;
        let mut step = turns.services.write().await?;
        step.tx.finish_action(id).await?;
        let speaker = step.speaker(&self.gate.request.input.origin).await?;
        Ok((step, speaker))
    }

    /// Returns words that the agent wants posted, with secrets hidden, unless they are too long or the vet objects.
    async fn vetted(&self, words: &str, max_characters: usize) -> Result<String, ToolError> {
        if words.chars().count() > max_characters {
            return Err(ToolError(format!("the text may have at most {max_characters} characters")));
        }
        let (mut step, speaker) = self.read_step().await?;
        self.check_prohibitions(&mut step, &speaker).await?;
        let (rules, words) = (step.rules_for(&speaker).await?, step.settings.secrets.hide(words.trim().to_owned()));
        let mut asked = self.gate.request.clone();
        let admitted_by = steering::add_joined(&mut asked, Admission::Rule, &self.gate.steering_queue.taken());
        match vet::objection(
            &self.gate.turns.services,
            self.gate.project.agent(),
            &asked,
            &speaker,
            &rules,
            admitted_by,
            &words,
        )
        .await
        {
            None => Ok(words),
            Some(_) => Err(ToolError(wording::agent::WORDS_NOT_PASSED.to_owned())),
        }
    }

    /// Opens the step for a call that needs no card, and records the call. A prohibition of the tool still binds it.
    async fn begin_without_card(&self) -> Result<(Step, Speaker), ToolError> {
        let (request, mut step) = (&self.gate.request, self.gate.turns.services.write().await?);
        if step.tx.request_state(request.id).await? != RequestState::Queued {
            return Err(ToolError(wording::agent::TURN_IS_OVER.to_owned()));
        }
        let speaker = step.speaker(&request.input.origin).await?;
        self.check_prohibitions(&mut step, &speaker).await?;
        let reason = AuditReason::Action {
            tool: ToolName::built_in(self.tool),
            reason: ActionReason::Allowed(AllowReason::Free),
        };
        step.record(AuditEntry::new(AuditEvent::ActionAllowed, reason).on(request)).await?;
        Ok((step, speaker))
    }

    /// Commits whatever came of the work, as the action has finished either way.
    async fn finish(&self, step: Step, outcome: ToolResult) -> ToolResult {
        step.commit().await?;
        outcome
    }
}

/// Returns an argument that only some of a tool's actions need. Providers refuse a schema that would say which.
fn required<T>(argument: Option<T>, name: &str) -> Result<T, ToolError> {
    argument.ok_or_else(|| ToolError(format!("the arguments are wrong: missing field `{name}`")))
}

fn stamp(speaker: &Speaker) -> Stamp {
    Stamp { maker: Box::new(speaker.origin.clone()), role: speaker.rights.role.clone() }
}
