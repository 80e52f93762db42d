//! The tools that work on a turn's workspace or its repository. They need no rule, though a prohibition binds them.

mod repository;
mod send_file;

use sayso_core::action::{Action, ActionKind, ToolName};
use sayso_core::agent::ToolSpec;
use sayso_core::audit::{ActionReason, AuditEntry, AuditEvent, AuditReason};
use sayso_core::policy::action::AllowReason;
use sayso_core::request::RequestState;
use sayso_core::workspace::{ProjectRuntime, Workspace, WorkspaceKind};

use self::repository::{OPEN_PULL_REQUEST, READ_ISSUE, READ_PULL_REQUEST};
use super::{Call, ToolError, ToolResult};
use crate::wording;

pub(super) const NAMES: [&str; 4] = [send_file::NAME, OPEN_PULL_REQUEST, READ_ISSUE, READ_PULL_REQUEST];

pub(super) fn specs() -> impl Iterator<Item = ToolSpec> {
    [send_file::spec()].into_iter().chain(repository::specs())
}

/// Names the tools that have nothing to work on in this project.
pub(super) fn unusable(project: &dyn ProjectRuntime) -> impl Iterator<Item = &'static str> {
    let has_files = is_sandboxed(project);
    let has_forge = project.repository().is_some_and(|repository| repository.forge().is_some());
    NAMES.into_iter().filter(move |name| if *name == send_file::NAME { !has_files } else { !has_forge })
}

/// Returns whether the project runs in a sandbox. Only its mounts keep a read from what the speaker may not see.
fn is_sandboxed(project: &dyn ProjectRuntime) -> bool {
    matches!(project.kind(), WorkspaceKind::Checkout | WorkspaceKind::Folder)
}

pub(super) async fn serve(call: Call<'_>) -> ToolResult {
    match call.tool {
        OPEN_PULL_REQUEST => repository::open_pull_request(call).await,
        READ_ISSUE => repository::read_issue(call).await,
        READ_PULL_REQUEST => repository::read_pull_request(call).await,
        _ => send_file::serve(call).await,
    }
}

impl Call<'_> {
    /// Checks that the turn is still running and that no prohibition forbids the tool, and records the call.
    async fn permit_without_card(&self) -> Result<(), ToolError> {
        let (mut step, request) = (self.gate.turns.services.write().await?, &self.gate.request);
        if step.tx.request_state(request.id).await? != RequestState::Queued {
            return Err(ToolError(wording::agent::TURN_IS_OVER.into()));
        }
        let speaker = step.speaker(&request.input.origin).await?;
        self.check_prohibitions(&mut step, &speaker).await?;
        let (tool, folder) = (ToolName::built_in(self.tool), self.gate.project.layout().workspace.clone());
        let digest =
            Action { tool: tool.clone(), arguments: self.arguments.clone(), folder, kind: ActionKind::Other }.digest();
        let reason = AuditReason::Action { tool, reason: ActionReason::Allowed(AllowReason::Free) };
        step.record(AuditEntry::new(AuditEvent::ActionAllowed, reason).on(request).of(digest)).await?;
        Ok(step.commit().await?)
    }

    fn workspace(&self) -> Result<&dyn Workspace, ToolError> {
        let open = self.gate.workspace.get().filter(|_| is_sandboxed(&*self.gate.project));
        open.map(|(_, workspace)| &**workspace).ok_or_else(|| ToolError(wording::file::NO_SANDBOX.into()))
    }

    /// Gives the agent other people's text, after which an owner's calls are checked as they are after a web page.
    async fn return_third_party_text(&self, text: String) -> ToolResult {
        let mut step = self.gate.turns.services.write().await?;
        self.gate.exposure.record_third_party(&mut step, self.gate.request.id).await?;
        step.commit().await?;
        Ok(text)
    }
}
