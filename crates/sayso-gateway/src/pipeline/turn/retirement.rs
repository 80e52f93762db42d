//! Ends the sandboxes of conversations that are over, once their unpublished work has been offered as a patch.

use std::collections::HashMap;

use parking_lot::Mutex;
use sayso_core::id::SandboxId;
use sayso_core::judge::Admission;
use sayso_core::outbound::{Destination, Text};
use sayso_core::request::Request;
use sayso_core::time::{Timestamp, after, before};
use sayso_core::workspace::{DiffFormat, ProjectRegistry, ProjectRuntime, WorkspaceError, WorkspaceKind};
use sayso_store::{OutboxOp, RateLimitKey, Result, SandboxRecord};
use tracing::warn;

use crate::services::Services;
use crate::settings::{DAY, HOUR};
use crate::step::{Step, return_address};
use crate::{vet, wording};

/// Ends finished sandboxes. One whose patch can't be made is kept, and tried again until retention ends.
pub(super) struct Retirement<'a> {
    services: &'a Services,
    projects: &'a dyn ProjectRegistry,
    retry_at: Mutex<HashMap<SandboxId, Timestamp>>,
}

impl<'a> Retirement<'a> {
    pub(super) fn new(services: &'a Services, projects: &'a dyn ProjectRegistry) -> Self {
        Self { services, projects, retry_at: Mutex::default() }
    }

    /// Ends the sandboxes of conversations that are over, and deletes the files of all that have ended.
    pub(super) async fn run(&self) -> Result<()> {
        let (now, retention) = (self.services.clock.now(), self.services.settings().limits.retention);
        self.retry_at.lock().retain(|_, at| *at > now);
        // A patch belongs to a request, so it is offered shortly before retention erases that.
        let used_before = before(now, retention - (retention / 2).min(2 * DAY));
        let mut last = None;
        while let Some(sandbox) = self.services.read().await.tx.finished_sandbox(used_before, last.as_ref()).await? {
            if !self.retry_at.lock().contains_key(&sandbox.id) {
                self.retire(&sandbox).await?;
            }
            last = Some(sandbox.id);
        }
        self.services.delete_ended_sandboxes(self.projects).await
    }

    async fn retire(&self, sandbox: &SandboxRecord) -> Result<()> {
        let Some(request) = self.services.read().await.tx.request(sandbox.request).await? else {
            return self.end_without_patch(sandbox).await;
        };
        let project = self.projects.get(&request.input.origin.project());
        let Some(project) = project.filter(|project| project.kind() == WorkspaceKind::Checkout) else {
            return if sandbox.work.is_none() && sandbox.disk.is_none() {
                self.end_without_patch(sandbox).await
            } else {
                self.postpone(sandbox, &request, &wording::workspace::project_is_gone()).await
            };
        };
        // The gateway that has the work offers it. The others step in only if it seems to be gone.
        let is_elsewhere = self.services.is_work_elsewhere(sandbox).await;
        let retention = self.services.settings().limits.retention;
        if is_elsewhere && self.services.clock.now() < after(sandbox.used_at, retention - (retention / 4).min(DAY)) {
            return Ok(());
        }
        let patch = match project.diff(&sandbox.id, sandbox.work.as_deref(), DiffFormat::Patch).await {
            Ok(patch) => patch,
            Err(error) => return self.postpone(sandbox, &request, &error).await,
        };
        let is_held = !patch.is_empty() && self.is_held_by_vet(&*project, &request, &patch).await?;

        let mut step = self.services.write().await?;
        let due = if is_elsewhere { after(step.now, retention) } else { step.now };
        if !step.tx.end_sandbox(sandbox, due).await? {
            return Ok(());
        }
        if is_elsewhere {
            step.tell_requester(&request, wording::workspace::patch_is_older()).await?;
        }
        if is_held {
            let owners: Vec<_> = step.owners().await?.into_iter().map(Destination::Direct).collect();
            post_patch(&mut step, &request, patch, &owners, wording::workspace::patch_for_owners(&request)).await?;
            step.tell_requester(&request, wording::workspace::patch_held()).await?;
        } else if !patch.is_empty() {
            let requester = [return_address(&request.input)];
            post_patch(&mut step, &request, patch, &requester, wording::workspace::patch()).await?;
        }
        step.commit().await
    }

    async fn is_held_by_vet(&self, project: &dyn ProjectRuntime, request: &Request, patch: &[u8]) -> Result<bool> {
        let mut step = self.services.read().await;
        let speaker = step.speaker(&request.input.origin).await?;
        let rules = step.rules_for_request(&speaker, &request.digest).await?;
        let text = String::from_utf8_lossy(patch);
        let objection =
            vet::objection(self.services, project.agent(), request, &speaker, &rules, Admission::Rule, &text);
        Ok(objection.await.is_some())
    }

    async fn end_without_patch(&self, sandbox: &SandboxRecord) -> Result<()> {
        let mut step = self.services.write().await?;
        step.tx.end_sandbox(sandbox, step.now).await?;
        step.commit().await
    }

    /// Keeps a sandbox for another try, and tells its requester once.
    async fn postpone(&self, sandbox: &SandboxRecord, request: &Request, error: &WorkspaceError) -> Result<()> {
        let mut step = self.services.write().await?;
        let detail = step.settings.secrets.hide(error.detail.clone());
        warn!(sandbox = %sandbox.id, ?detail, "could not offer a conversation's work as a patch: {}", error.summary);
        if step.once_per(step.settings.limits.retention, RateLimitKey::NoPatch(&sandbox.id)).await? {
            step.tell_requester(request, wording::workspace::no_patch(error)).await?;
        }
        let retry_at = after(step.now, HOUR);
        step.commit().await?;
        self.retry_at.lock().insert(sandbox.id.clone(), retry_at);
        Ok(())
    }
}

async fn post_patch(step: &mut Step, request: &Request, patch: Vec<u8>, to: &[Destination], words: Text) -> Result<()> {
    let file = step.tx.add_file(request.id, None, wording::workspace::PATCH_NAME, patch).await?;
    for destination in to {
        step.tell(destination, words.clone()).await?;
        let operation = OutboxOp::PostFile { file, copy: None };
        step.send(destination, operation, Text::default().into(), Some(request.id)).await?;
    }
    Ok(())
}
