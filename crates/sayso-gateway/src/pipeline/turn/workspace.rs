//! Opens a turn's workspace, and records what the turn left in it.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use sayso_core::agent::{AgentError, Answer, Gate, Turn};
use sayso_core::id::SandboxId;
use sayso_core::request::Request;
use sayso_core::usage::{CallPermit, CallRefused, ModelGate};
use sayso_core::workspace::{BranchStart, CheckoutChange, Finished, OpenRequest, SavedWork, WorkspaceKind};
use sayso_store::{RateLimitKey, Result};
use tracing::warn;

use super::gate::TurnGate;
use super::hosts::TurnHosts;
use super::output::Output;
use crate::settings::DAY;
use crate::step::Step;
use crate::{proposals, wording};

/// What a turn left in its workspace, to be committed with its end.
pub(super) struct WorkspaceResult {
    id: SandboxId,
    finished: Finished,
    pub(super) output: Output,
}

/// Runs the project's agent, in the conversation's workspace if it has one.
pub(super) async fn answer(gate: &Arc<TurnGate>, mut turn: Turn) -> std::result::Result<Answer, AgentError> {
    if gate.project.kind() == WorkspaceKind::None {
        return gate.project.agent().answer(turn, gate.clone()).await;
    }
    let facts = match &turn.continuation {
        Some(point) if gate.mounts_protect_files() => gate.gather_facts(&point.approved).await,
        _ => None,
    };
    let writable = facts.as_ref().map(|facts| facts.protected_files()).unwrap_or_default();
    let prepare = || async { open_request(gate, writable).await };
    let request = gate.turns.services.retry("opening a workspace", prepare).await;
    let request = request.ok_or_else(wording::workspace::not_recorded)?;
    let request = request.ok_or_else(wording::workspace::work_is_elsewhere)?;
    let (id, starts_afresh) = (request.id.clone(), request.start == BranchStart::Afresh);
    let handle = gate.project.open(request).await?;
    gate.workspace.get_or_init(|| (id, handle.clone()));
    if starts_afresh {
        let services = &gate.turns.services;
        let record = || async { proposals::record_fresh_start(services.write().await?, &gate.request).await };
        services.retry("recording a new branch", record).await.ok_or_else(wording::workspace::not_recorded)?;
    }
    turn.notices.extend(handle.changes().iter().map(|change| wording::workspace::change(*change).to_owned()));
    if handle.changes().contains(&CheckoutChange::Rebuilt) {
        turn.session = None;
    }
    handle.answer(turn, gate.clone()).await
}

/// Returns None if the work is on another disk. A turn here would fork it, and one side would be lost.
async fn open_request(gate: &Arc<TurnGate>, writable: &[PathBuf]) -> Result<Option<OpenRequest>> {
    let request = &gate.request;
    let mut step = gate.turns.services.write().await?;
    let sandbox = step.tx.use_sandbox(request, step.now).await?;
    let account = request.input.origin.account();
    let has_other_speakers = step.tx.has_other_speakers(&request.conversation(), &account).await?;
    let (start, published) = match gate.project.repository() {
        Some(repository) => (
            proposals::branch_start(&mut step, request).await?,
            step.tx.published_branches(&request.conversation(), &repository.address()).await?,
        ),
        None => (BranchStart::Continue, Default::default()),
    };
    step.commit().await?;
    if gate.turns.services.is_work_elsewhere(&sandbox).await {
        return Ok(None);
    }
    Ok(Some(OpenRequest {
        id: sandbox.id,
        account,
        name: request.input.user_message.speaker.clone(),
        rights: gate.caller().rights,
        has_other_speakers,
        saved: sandbox.work,
        start,
        published,
        writable: writable.into(),
        hosts: Arc::new(TurnHosts::new(gate)),
        model: Arc::new(ProxyGate(Arc::downgrade(gate))),
    }))
}

/// Closes the workspace, if the turn got as far as opening one, and vets or discards its pushes and files.
pub(super) async fn finish(gate: &TurnGate, keeps_output: bool) -> Option<WorkspaceResult> {
    let (id, handle) = gate.workspace.get()?;
    let mut finished = handle.finish().await;
    let pushes = std::mem::take(&mut finished.pushes);
    let vetted = if keeps_output {
        gate.turns.services.retry("vetting a turn's output", || Output::vet(gate, &pushes)).await
    } else {
        None
    };
    Some(WorkspaceResult { id: id.clone(), finished, output: vetted.unwrap_or_else(|| Output::discard(&pushes)) })
}

/// Stores the work, and says what went wrong or was set aside.
pub(super) async fn commit(
    step: &mut Step,
    request: &Request,
    WorkspaceResult { id, finished, .. }: &WorkspaceResult,
) -> Result<()> {
    match &finished.work {
        SavedWork::Bytes(work) => step.tx.save_work(id, work.clone()).await?,
        SavedWork::OnDiskOnly(disk) => {
            step.tx.leave_work_on_disk(id, disk).await?;
            if step.once_per(DAY, RateLimitKey::Told(&request.input.origin.account(), id.as_str())).await? {
                step.tell_requester(request, wording::workspace::on_disk_only()).await?;
            }
        }
        SavedWork::Nothing => {}
    }
    for error in &finished.errors {
        warn!(request = request.id.0, detail = ?step.settings.secrets.hide(error.detail.clone()), "{}", error.summary);
        step.tell_requester(request, wording::workspace::not_finished(error)).await?;
    }
    if finished.missed_fetch {
        step.tell_requester(request, wording::workspace::missed_fetch()).await?;
    }
    if !finished.set_aside.is_empty() {
        step.tell_requester(request, wording::workspace::set_aside(&finished.set_aside)).await?;
        step.tell_owners(wording::workspace::set_aside_for(request, &finished.set_aside)).await?;
    }
    // The conversation may have been replaced while this turn ran.
    step.wake_upkeep();
    Ok(())
}

/// The turn's gate as the model proxy holds it. The gate owns the workspace, and so the proxy, hence the weak reference.
struct ProxyGate(Weak<TurnGate>);

#[async_trait]
impl ModelGate for ProxyGate {
    async fn permit_call(&self, prompt_tokens: u64) -> std::result::Result<CallPermit, CallRefused> {
        let gate = self.0.upgrade().ok_or_else(|| CallRefused(wording::agent::TURN_IS_OVER.to_owned()))?;
        gate.permit_call(prompt_tokens).await
    }
}
