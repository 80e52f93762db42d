//! Starts a turn. Policy is checked again here, as it may have changed while the request waited.

use std::sync::Arc;

use sayso_core::action::{Action, ActionKind};
use sayso_core::agent::{Continuation, File};
use sayso_core::audit::CancelReason;
use sayso_core::id::{ConversationId, SessionId};
use sayso_core::judge::Admission;
use sayso_core::origin::SessionOrigin;
use sayso_core::policy::request::AllowReason;
use sayso_core::request::Request;
use sayso_core::role::Speaker;
use sayso_core::rule::Rule;
use sayso_core::time::between;
use sayso_core::workspace::{ProjectRuntime, WorkspaceKind};
use sayso_store::{ActionRecord, ActionState, Lift, NextTurn, Notice, Record, Result};
use tokio::sync::OwnedSemaphorePermit;
use tracing::{Instrument, info_span};

use super::admission::{self, Admitted, Checked, Files};
use super::context::{self, Context};
use super::{Turns, attachments, progress};
use crate::services::working_on;
use crate::{cancel, requests, wording};

/// What came of looking for a conversation's next turn.
pub(super) enum Start {
    Nothing,
    /// The request has left the queue, or must be looked at again.
    Skipped,
    Ready(Box<StartedTurn>),
}

/// An admitted request, with all that its turn needs.
pub(super) struct StartedTurn {
    pub(super) request: Request,
    pub(super) project: Arc<dyn ProjectRuntime>,
    pub(super) speaker: Speaker,
    pub(super) rules: Vec<Rule>,
    pub(super) admitted_by: Admission,
    pub(super) context: Context,
    pub(super) files: Vec<File>,
    /// The turn's share of the memory for files.
    pub(super) file_memory: OwnedSemaphorePermit,
    pub(super) notices: Vec<Notice>,
    pub(super) session: Option<SessionId>,
    pub(super) continuation: Option<Continuation>,
    /// The calls that it made before it was parked at a daily limit, and that must not simply run again.
    pub(super) done_before_lift: Vec<Action>,
}

/// Prepares the turn of the conversation's next queued request.
pub(super) async fn next(turns: &Arc<Turns>, conversation: &ConversationId) -> Result<Start> {
    let mut step = turns.services.read().await;
    match step.tx.next_turn(conversation, step.now).await? {
        Some(next) => {
            let id = next.request.id;
            let begin = working_on(Record::Request(id), begin(turns, next));
            tokio::select! {
                biased;
                start = begin.instrument(info_span!("request", id = id.0)) => start,
                never = progress::report_slow_start(&turns.services, id) => match never {},
            }
        }
        None => Ok(Start::Nothing),
    }
}

/// Checks policy again for a request, and loads its files and context if it may run.
async fn begin(turns: &Arc<Turns>, next: NextTurn) -> Result<Start> {
    let NextTurn { mut request, turn_grant, has_acted, has_notices, session } = next;
    let Some(project) = turns.services.project(&request.input.origin.project()) else {
        return refuse_for_missing_project(turns, &request).await.map(|()| Start::Skipped);
    };
    let most_bytes = attachments::most_bytes(&request, &turns.services.settings().limits);
    let Some(mut file_memory) = turns.file_memory.acquire(most_bytes).await else { return Ok(Start::Nothing) };
    let fetched = if attachments::are_unfetched(turns, &request).await? { Files::Unfetched } else { Files::Ready };
    let (mut continuation, mut done_before_lift) = (None, Vec::new());
    if has_acted {
        match resume(turns, &request, project.kind()).await? {
            Resumption::FromStart => {}
            Resumption::From(point) => continuation = Some(*point),
            Resumption::AfterLift(done) => done_before_lift = done,
            Resumption::ParkedOrEnded => return Ok(Start::Skipped),
        }
    }

    let Admitted { speaker, rules, reason } =
        match admission::check(&turns.services, &mut request, turn_grant, fetched).await? {
            Checked::Admitted(admitted) => *admitted,
            Checked::NeedsFiles => {
                return attachments::fetch(turns, project.agent(), &request).await.map(|()| Start::Skipped);
            }
            Checked::LeftQueue => return Ok(Start::Skipped),
        };
    let mut context = context::load(&turns.services, &mut request, &speaker).await?;
    if context.file_bytes() > 0 {
        // The first share is given up before the larger one is waited for, or two turns could wait for each other.
        drop(file_memory);
        let Some(share) = turns.file_memory.acquire(most_bytes + context.file_bytes()).await else {
            return Ok(Start::Nothing);
        };
        file_memory = share;
    }
    let mut step = turns.services.read().await;
    context.load_files(&mut step).await?;
    let files = step.files_of(&request).await?;
    let notices = if has_notices || has_acted { step.tx.notices(&request.conversation()).await? } else { Vec::new() };
    // A request that an approver has just let through, or that was parked, is not late however old it is.
    let waited = between(request.made_at, turns.services.clock.now());
    if waited >= requests::LATE_AFTER && !turn_grant && !has_acted {
        let mut step = turns.services.write().await?;
        step.tell_requester(&request, wording::requester::late(waited)).await?;
        step.commit().await?;
    }

    // No approver has read the task of a job or a subagent as a request.
    let was_read = reason == AllowReason::TurnGrant && matches!(request.input.origin, SessionOrigin::Channel(_));
    let admitted_by = if was_read { Admission::TurnGrant } else { Admission::Rule };
    Ok(Start::Ready(Box::new(StartedTurn {
        request,
        project,
        speaker,
        rules,
        admitted_by,
        context,
        files,
        file_memory,
        notices,
        session,
        continuation,
        done_before_lift,
    })))
}

/// Where a turn that has made tool calls before starts again.
enum Resumption {
    FromStart,
    From(Box<Continuation>),
    /// It was parked at a daily limit, after these calls.
    AfterLift(Vec<Action>),
    /// It has been parked or ended.
    ParkedOrEnded,
}

/// Decides how a request goes on if an earlier run of its turn asked for tool calls.
async fn resume(turns: &Arc<Turns>, request: &Request, kind: WorkspaceKind) -> Result<Resumption> {
    let mut step = turns.services.write().await?;
    let records = step.tx.actions_of(request.id).await?;
    let actions_in =
        |state| records.iter().filter(move |record| record.state == state).map(|record| record.action.clone());
    let done: Vec<_> = actions_in(ActionState::Finished).collect();
    let lift = step.tx.lift_of(request.id).await?;
    match (
        actions_in(ActionState::Started).next(),
        actions_in(ActionState::Asked).next(),
        actions_in(ActionState::Granted).next(),
    ) {
        _ if lift == Some(Lift::Awaited) => requests::park(&mut step, request).await?,
        (None, Some(_), _) => requests::park(&mut step, request).await?,
        (None, None, Some(approved)) => return Ok(Resumption::From(Box::new(Continuation { done, approved }))),
        (None, None, None) if done.is_empty() => return Ok(Resumption::FromStart),
        _ if lift == Some(Lift::Given) => {
            let mut made: Vec<_> = done.into_iter().chain(actions_in(ActionState::Started)).collect();
            step.tx.add_notice(request, &wording::limit::carrying_on(&made, &step.settings.secrets)).await?;
            step.tx.set_lift(request.id, None).await?;
            // Work inside a checkout may be repeated freely.
            made.retain(|action| !(kind == WorkspaceKind::Checkout && is_inside(action)));
            return step.commit().await.map(|()| Resumption::AfterLift(made));
        }
        _ if kind == WorkspaceKind::Checkout && stayed_inside(&records) => {
            for action in actions_in(ActionState::Started) {
                step.tx.move_action(request.id, &action, ActionState::Started, ActionState::Finished).await?;
            }
            step.tx.add_notice(request, wording::workspace::CARRYING_ON).await?;
            return step.commit().await.map(|()| Resumption::FromStart);
        }
        // Asking the agent again might make it do again what it has done.
        _ => {
            if cancel::request(&mut step, request, CancelReason::Interrupted, None).await? {
                step.tell_requester(request, wording::requester::interrupted(&done)).await?;
            }
        }
    }
    step.commit().await.map(|()| Resumption::ParkedOrEnded)
}

/// Ends a request whose project a reload has removed.
async fn refuse_for_missing_project(turns: &Turns, request: &Request) -> Result<()> {
    let (mut step, why) = (turns.services.write().await?, wording::workspace::PROJECT_IS_GONE);
    if cancel::request(&mut step, request, CancelReason::AgentFailed(why.into()), None).await? {
        step.tell_requester(request, wording::workspace::refused(why)).await?;
    }
    step.commit().await
}

/// Returns whether a turn did nothing outside its checkout, so that it can safely be run again after a crash.
fn stayed_inside(records: &[ActionRecord]) -> bool {
    records.iter().all(|ActionRecord { state, action }| match state {
        ActionState::Started | ActionState::Finished => is_inside(action),
        ActionState::Denied | ActionState::Expired => true,
        ActionState::Asked | ActionState::Granted => false,
    })
}

fn is_inside(action: &Action) -> bool {
    let is_local = matches!(
        action.kind,
        ActionKind::Shell { .. } | ActionKind::Read { .. } | ActionKind::Search { .. } | ActionKind::Edit { .. }
    );
    is_local && action.tool.server.is_none()
}
