//! Maintains projects outside any turn: it fetches, reports to the owners, and ends finished conversations' sandboxes.

use std::sync::Arc;

use sayso_core::id::ProjectName;
use sayso_core::judge::Admission;
use sayso_core::outbound::{Destination, Text};
use sayso_core::request::Request;
use sayso_core::time::{after, before};
use sayso_core::workspace::{DiffFormat, ProjectEvent, WorkspaceKind};
use sayso_store::{OutboxOp, RateLimitKey, Result, SandboxRecord};
use tracing::warn;

use super::Turns;
use crate::settings::{DAY, HOUR, MINUTE};
use crate::step::{Step, return_address};
use crate::vet;
use crate::{cards, wording};

impl Turns {
    /// Keeps the projects ready and tidy, for as long as the gateway runs.
    pub(crate) async fn run_upkeep(self: Arc<Self>) {
        let (services, projects) = (&self.services, &self.projects);
        let maintain = async {
            loop {
                projects.maintain(services.settings().limits.retention);
                tokio::time::sleep(MINUTE).await;
            }
        };
        let report = async {
            loop {
                let (project, event) = projects.next_event().await;
                services.retry("reporting on a project", || self.report(&project, &event)).await;
            }
        };
        let retire = async {
            loop {
                services.retry("ending sandboxes", || self.retire_finished()).await;
                let _either = tokio::time::timeout(MINUTE, services.upkeep_wanted()).await;
            }
        };
        tokio::join!(maintain, report, retire);
    }

    async fn report(&self, project: &ProjectName, event: &ProjectEvent) -> Result<()> {
        let mut step = self.services.write().await?;
        match event {
            ProjectEvent::Broken(fault) => {
                // A gateway that restarts again and again must not say so each time.
                if step.once_per(HOUR, RateLimitKey::ProjectFault(project)).await? {
                    step.tell_owners(wording::workspace::broken(project, fault)).await?;
                }
            }
            ProjectEvent::SetupFailed { output } => {
                step.tell_owners(wording::workspace::setup_failed(project, output)).await?;
            }
            ProjectEvent::SetupRead { hosts } => cards::hosts::offer_from_setup(&mut step, project, hosts).await?,
        }
        step.commit().await
    }

    /// Ends the sandboxes of conversations that are over, and deletes the files of all that have ended.
    async fn retire_finished(self: &Arc<Self>) -> Result<()> {
        // A patch belongs to a request, so it is offered shortly before retention erases that.
        let retention = self.services.settings().limits.retention;
        let used_before = before(self.services.clock.now(), retention - (retention / 2).min(2 * DAY));
        while let Some(sandbox) = self.services.read().await.tx.finished_sandbox(used_before).await? {
            self.retire(&sandbox).await?;
        }
        self.services.delete_ended_sandboxes(&*self.projects).await
    }

    /// Offers a sandbox's changes as a patch, and ends it.
    async fn retire(self: &Arc<Self>, sandbox: &SandboxRecord) -> Result<()> {
        let request = self.services.read().await.tx.request(sandbox.request).await?;
        let project = request.as_ref().and_then(|request| self.projects.get(&request.input.origin.project()));
        let (Some(request), Some(project)) =
            (request, project.filter(|project| project.kind() == WorkspaceKind::Checkout))
        else {
            let mut step = self.services.write().await?;
            step.tx.end_sandbox(sandbox, step.now).await?;
            return step.commit().await;
        };
        let patch = project.diff(&sandbox.id, sandbox.work.as_deref(), DiffFormat::Patch).await;
        let mut is_held = false;
        if let Some(patch) = patch.as_ref().ok().filter(|patch| !patch.is_empty()) {
            let mut step = self.services.read().await;
            let speaker = step.speaker(&request.input.origin).await?;
            let rules = step.rules_for_request(&speaker, &request.digest).await?;
            let text = String::from_utf8_lossy(patch);
            is_held =
                vet::objection(&self.services, project.agent(), &request, &speaker, &rules, Admission::Rule, &text)
                    .await
                    .is_some();
        }

        let mut step = self.services.write().await?;
        let due = if patch.is_ok() { step.now } else { after(step.now, step.settings.limits.retention) };
        if !step.tx.end_sandbox(sandbox, due).await? {
            return Ok(());
        }
        match patch {
            Ok(patch) if patch.is_empty() => {}
            Ok(patch) if is_held => {
                let owners: Vec<_> = step.owners().await?.into_iter().map(Destination::Direct).collect();
                post_patch(&mut step, &request, patch, &owners, wording::workspace::patch_for_owners(&request)).await?;
                step.tell_requester(&request, wording::workspace::patch_held()).await?;
            }
            Ok(patch) => {
                post_patch(&mut step, &request, patch, &[return_address(&request.input)], wording::workspace::patch())
                    .await?;
            }
            Err(error) => {
                warn!(sandbox = %sandbox.id, detail = ?error.detail, "could not offer a conversation's work as a patch");
                step.tell_requester(&request, wording::workspace::no_patch(&error)).await?;
            }
        }
        step.commit().await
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
