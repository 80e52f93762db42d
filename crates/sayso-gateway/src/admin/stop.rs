//! Stops a request, for `/stop`, the Stop button and the console alike.

use sayso_core::audit::CancelReason;
use sayso_core::id::RequestId;
use sayso_core::permission::Permission;
use sayso_core::request::{Request, RequestState};
use sayso_core::role::Speaker;
use sayso_store::Result;

use super::identity::{Standing, check_gate};
use super::{Actor, Admin, commit};
use crate::cancel;
use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;

/// What came of an attempt to stop a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StopOutcome {
    Stopped,
    AlreadyEnded,
    NotTheirs,
}

impl Admin<'_> {
    /// Stops a request, as its Stop button would.
    pub async fn stop(&self, id: RequestId) -> AdminResult<()> {
        let mut step = self.services.write().await?;
        let outcome = stop_by_id(&mut step, &self.actor, id).await;
        commit(step, outcome).await
    }
}

async fn stop_by_id(step: &mut Step, actor: &Actor, id: RequestId) -> AdminResult<()> {
    let standing = Standing::of(step, actor).await?;
    let speaker = &standing.speaker;
    let found = step.tx.request(id).await?.filter(|it| standing.is_admin || speaker.is(&it.input.origin.account()));
    let found = found.ok_or(Rejection::NoSuchRequest(id))?;
    if !speaker.is(&found.input.origin.account()) {
        check_gate(step, actor, speaker, Permission::SESSION_CONTROL)?;
    }
    match request(step, speaker, &found, CancelReason::ByRequester).await? {
        StopOutcome::Stopped => Ok(()),
        StopOutcome::AlreadyEnded => Err(Rejection::AlreadyEnded.into()),
        StopOutcome::NotTheirs => Err(Rejection::NotTheirsToStop.into()),
    }
}

/// Returns whether a request is open and the speaker may stop it. Someone else's takes `session.admin`, and must have
/// been let through, because stopping a held request would be deciding its card.
pub(super) fn may_stop(speaker: &Speaker, request: &Request) -> bool {
    request.state.is_open()
        && (speaker.is(&request.input.origin.account())
            || (speaker.rights.has(&Permission::SESSION_ADMIN) && request.state != RequestState::Held))
}

/// Stops a request if the speaker may. `if_own` is the reason to record if it is their own.
pub(crate) async fn request(
    step: &mut Step,
    speaker: &Speaker,
    request: &Request,
    if_own: CancelReason,
) -> Result<StopOutcome> {
    if request.state.is_open() && !may_stop(speaker, request) {
        return Ok(StopOutcome::NotTheirs);
    }
    let reason = if speaker.is(&request.input.origin.account()) { if_own } else { CancelReason::StopCommand };
    let was_open = cancel::request(step, request, reason, Some(&speaker.origin.account())).await?;
    Ok(if was_open { StopOutcome::Stopped } else { StopOutcome::AlreadyEnded })
}
