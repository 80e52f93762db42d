//! The `subagent` tool. A subagent is a request like any other, in a conversation of its own.

use sayso_core::action::{ActionKind, SubagentAccess};
use sayso_core::agent::{ToolSpec, UserMessage};
use sayso_core::audit::CancelReason;
use sayso_core::id::{RequestId, random_hex};
use sayso_core::inbound::Content;
use sayso_core::origin::SessionOrigin;
use sayso_core::permission::Permission;
use sayso_core::policy::action::ContextTrust;
use sayso_core::request::{NewRequest, Request, RequestState};
use sayso_core::time::after;
use sayso_store::Readable;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, ToolError, ToolResult, required, stamp};
use crate::policy::jobs::{self, Started};
use crate::runtime::WaitEnd;
use crate::settings::MINUTE;
use crate::step::Step;
use crate::{cancel, wording};

pub(super) const NAME: &str = "subagent";

/// Spawns a subagent on a task, fetches its output or cancels it. It works in the background, knows only its task, and
/// answers in this chat.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    action: Verb,
    task: Option<String>,
    /// Whether it may do more than read.
    operator: Option<bool>,
    /// What spawn returned.
    #[schemars(with = "Option<i64>")]
    id: Option<RequestId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Spawn,
    Output,
    Cancel,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::of::<Arguments>(NAME)
}

pub(super) async fn serve(call: Call<'_>) -> ToolResult {
    let Arguments { action, task, operator, id } = call.read()?;
    match action {
        Verb::Spawn => {
            let access = if operator == Some(true) { SubagentAccess::Operator } else { SubagentAccess::Reader };
            spawn(&call, required(task, "task")?, access).await
        }
        Verb::Output => output(&call, required(id, "id")?).await,
        Verb::Cancel => {
            let id = required(id, "id")?;
            let mut step = call.gate.turns.services.write().await?;
            let subagent = find(&call, &mut step, id, Permission::SUBAGENT_CANCEL).await?;
            let stopped = cancel::request(&mut step, &subagent, CancelReason::ByParent, None).await?;
            call.finish(step, Ok(if stopped { "It is cancelled." } else { "It had already ended." }.to_owned())).await
        }
    }
}

async fn spawn(call: &Call<'_>, task: String, reach: SubagentAccess) -> ToolResult {
    let (mut step, speaker) = call.begin(ActionKind::Subagent(reach)).await?;
    let parent = &call.gate.request.input;
    let input = NewRequest {
        origin: SessionOrigin::Subagent { name: random_hex(12), reach, stamp: stamp(&speaker) },
        user_message: UserMessage { content: Content::text(task), ..parent.user_message.clone() },
        has_third_party_text: call.gate.trust(&mut step, &speaker).await? == ContextTrust::ThirdParty,
        ..parent.clone()
    };
    let outcome = match jobs::start(&mut step, &speaker, input).await? {
        Started::Queued(id) => Ok(format!("Subagent {id} has started.")),
        Started::OverLimit(limit) => Err(ToolError(wording::reason::limit(limit))),
    };
    call.finish(step, outcome).await
}

/// Returns a subagent's output, waiting up to a minute if it is still running.
async fn output(call: &Call<'_>, id: RequestId) -> ToolResult {
    let (turns, worker) = (&call.gate.turns, &call.gate.worker);
    let deadline = after(turns.services.clock.now(), MINUTE);
    loop {
        let mut wakes = worker.subscribe();
        let mut step = turns.services.read().await;
        match find(call, &mut step, id, Permission::SUBAGENT_OUTPUT).await?.state {
            RequestState::Answered => {
                // The answer may repeat whatever the subagent read.
                call.gate.exposure.add(step.tx.actions_of(id).await?.iter().map(|record| &record.action));
                return Ok(step.tx.reply_to(id).await?.unwrap_or_default());
            }
            state if !state.is_open() => return Err(ToolError("it ended without an answer".to_owned())),
            _ => drop(step),
        }
        if worker.idle(&mut wakes, turns.services.clock.sleep_until(deadline)).await == WaitEnd::Deadline {
            return Ok("It has not finished. Its answer will be posted in this chat.".to_owned());
        }
    }
}

/// Finds one of the speaker's own subagents from this place, so that no output crosses to another chat.
async fn find(
    call: &Call<'_>,
    step: &mut Step<impl Readable>,
    id: RequestId,
    needs: Permission,
) -> Result<Request, ToolError> {
    let speaker = step.speaker(&call.gate.request.input.origin).await?;
    if !speaker.rights.has(&needs) {
        return Err(ToolError(format!("it needs the permission {needs}")));
    }
    call.check_prohibitions(step, &speaker).await?;
    let is_theirs = |Request { input: NewRequest { origin, .. }, .. }: &Request| {
        matches!(origin, SessionOrigin::Subagent { .. })
            && speaker.is(&origin.account())
            && origin.place() == speaker.origin.place()
    };
    step.tx
        .request(id)
        .await?
        .filter(is_theirs)
        .ok_or_else(|| ToolError(format!("the speaker has no subagent {id} here")))
}
