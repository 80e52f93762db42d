//! Projects with no sandbox and no git: a checkout only runs the script, and publishing only notes that it happened.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use sayso_core::agent::{Agent, AgentError, Answer, Gate, Turn};
use sayso_core::forge::repository::{Push, Repository};
use sayso_core::forge::{Forge, ForgeError};
use sayso_core::id::{DiskId, ProjectName, SandboxId};
use sayso_core::media::extract::{ExtractError, Source, TextExtractor};
use sayso_core::proposal::{BranchName, Proposal};
use sayso_core::proxy::HostGate;
use sayso_core::usage::ModelGate;
use sayso_core::workspace::*;
use sayso_gateway::{ProgramCall, ProgramOutput, ProgramRunner};

use super::script::Script;

/// Stands for every project, and for its repository.
#[derive(Clone)]
pub(super) struct AnyProject {
    script: Arc<Script>,
    layout: WorkspaceLayout,
}

struct Checkout {
    script: Arc<Script>,
    hosts: Arc<dyn HostGate>,
    pushed: Mutex<Option<Push>>,
}

impl AnyProject {
    pub(super) fn new(script: Arc<Script>, folder: &Path) -> Self {
        let [workspace, home, folder] = ["workspace", "home", "config"].map(|name| folder.join(name));
        let (own, served, addresses) = Default::default();
        Self { script, layout: WorkspaceLayout { workspace, home, own, folder, served, addresses } }
    }
}

#[async_trait]
impl ProjectRegistry for AnyProject {
    fn get(&self, _: &ProjectName) -> Option<Arc<dyn ProjectRuntime>> {
        Some(Arc::new(self.clone()))
    }

    fn all(&self) -> Vec<(ProjectName, Arc<dyn ProjectRuntime>)> {
        Vec::new()
    }

    fn apply_reload(&self) {}

    async fn next_event(&self) -> (ProjectName, ProjectEvent) {
        std::future::pending().await
    }

    fn set_setup_gate(&self, _: Arc<dyn SetupGate>) {}

    async fn disk(&self) -> Option<DiskId> {
        None
    }

    async fn on_disk(&self) -> Vec<SandboxId> {
        Vec::new()
    }

    async fn remove(&self, _: &SandboxId) -> Result<(), WorkspaceError> {
        Ok(())
    }

    fn maintain(&self, _: Duration) {}
}

#[async_trait]
impl ProjectRuntime for AnyProject {
    fn agent(&self) -> &dyn Agent {
        &*self.script
    }

    fn kind(&self) -> WorkspaceKind {
        WorkspaceKind::Checkout
    }

    fn layout(&self) -> &WorkspaceLayout {
        &self.layout
    }

    fn repository(&self) -> Option<Arc<dyn Repository>> {
        Some(Arc::new(self.clone()))
    }

    async fn open(&self, request: OpenRequest) -> Result<Arc<dyn Workspace>, WorkspaceError> {
        Ok(Arc::new(Checkout { script: self.script.clone(), hosts: request.hosts, pushed: Mutex::default() }))
    }

    async fn diff(&self, _: &SandboxId, _: Option<&[u8]>, _: DiffFormat) -> Result<Vec<u8>, WorkspaceError> {
        Ok(Vec::new())
    }
}

#[async_trait]
impl Repository for AnyProject {
    fn address(&self) -> String {
        "https://forge.example/team/repository".into()
    }

    async fn publish(&self, proposal: &Proposal, _: &[u8]) -> Result<(), ForgeError> {
        self.script.mark_done(proposal.tip.to_string().parse().unwrap());
        Ok(())
    }

    fn forge(&self) -> Option<&dyn Forge> {
        None
    }
}

#[async_trait]
impl Workspace for Checkout {
    fn changes(&self) -> &[CheckoutChange] {
        &[]
    }

    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        let pushed = self.script.work(&turn, &*gate, &*self.hosts).await;
        *self.pushed.lock().unwrap() = pushed;
        Ok(Answer { text: "Done.".into() })
    }

    async fn ready(&self) {}

    async fn read_file(&self, _: &str, _: usize) -> Result<Vec<u8>, WorkspaceError> {
        unreachable!("the script sends no file")
    }

    async fn unpushed_commits(&self, _: &str, _: &str, _: &str) -> Result<Vec<String>, WorkspaceError> {
        unreachable!("the script pushes from no folder")
    }

    async fn pushed(&self) -> Result<Vec<BranchName>, WorkspaceError> {
        unreachable!("the script opens no pull request")
    }

    async fn wanted(&self) {
        std::future::pending().await
    }

    async fn finish(&self) -> Finished {
        Finished { pushes: self.pushed.lock().unwrap().take().into_iter().collect(), ..Finished::default() }
    }
}

/// Stands for the parts of a gateway that the workload never calls on.
pub(super) struct Unused;

#[async_trait]
impl ProgramRunner for Unused {
    async fn run(&self, _: ProgramCall) -> std::io::Result<ProgramOutput> {
        unreachable!("there is no custom command")
    }
}

#[async_trait]
impl TextExtractor for Unused {
    fn reads(&self, _: Source) -> bool {
        false
    }

    async fn extract(&self, _: Source, _: &[u8], _: &dyn ModelGate) -> Result<String, ExtractError> {
        unreachable!("no request has an attachment")
    }
}
