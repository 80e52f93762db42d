//! The gateway's projects, built from the configuration: agents, sandboxes, mirrors and proxies.

mod agent;
mod checkouts;
mod diagnose;
mod forge;
mod machine;
mod runtime;
mod setup;
mod spare;
mod workspace;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use sayso_core::id::{ConversationId, Digest, DiskId, ProjectName, SandboxId};
use sayso_core::workspace::{ProjectEvent, ProjectRegistry, ProjectRuntime, SetupGate, WorkspaceError};
use sayso_sandbox::Retention;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tracing::warn;

pub(crate) use self::diagnose::diagnose;
use self::machine::Machine;
use self::runtime::Runtime;
use crate::config::Config;

/// Each project, with the fingerprint of the settings that it was built from.
type Built = BTreeMap<ProjectName, (Digest, Arc<Runtime>)>;

/// The projects of one gateway.
pub(crate) struct Registry {
    machine: Arc<Machine>,
    projects: Mutex<Built>,
    /// The projects of a configuration that has been read again, until the gateway accepts it.
    staged: Mutex<Option<Built>>,
    events: tokio::sync::Mutex<UnboundedReceiver<(ProjectName, ProjectEvent)>>,
}

impl Registry {
    /// Builds every project. Nothing is fetched or started yet.
    pub(crate) fn new(config: &Config) -> Result<Self> {
        Self::in_folder(config, config.folder())
    }

    /// Keeps the mirrors and sandboxes in `folder`.
    fn in_folder(config: &Config, folder: &Path) -> Result<Self> {
        let (sender, events) = unbounded_channel();
        let machine = Arc::new(Machine::new(config, folder, sender)?);
        let registry = Self { machine, projects: Mutex::default(), staged: Mutex::default(), events: events.into() };
        registry.stage(config)?;
        registry.apply_reload();
        Ok(registry)
    }

    /// Builds the projects of a new configuration. One that did not change keeps its agents and sandboxes.
    pub(crate) fn stage(&self, config: &Config) -> Result<()> {
        let projects = self.projects.lock().clone();
        let mut next = BTreeMap::new();
        for project in &config.projects {
            let (name, fingerprint) = (project.policy.name.clone(), project.fingerprint());
            let runtime = match projects.get(&name).filter(|(known, _)| *known == fingerprint) {
                Some((_, runtime)) => runtime.clone(),
                None => Arc::new(Runtime::new(config, project, &self.machine)?),
            };
            next.insert(name, (fingerprint, runtime));
        }
        *self.staged.lock() = Some(next);
        Ok(())
    }

    fn runtimes(&self) -> Vec<Arc<Runtime>> {
        self.projects.lock().values().map(|(_, runtime)| runtime.clone()).collect()
    }

    fn runtime(&self, name: &ProjectName) -> Option<Arc<Runtime>> {
        Some(self.projects.lock().get(name)?.1.clone())
    }
}

#[async_trait]
impl ProjectRegistry for Registry {
    fn get(&self, name: &ProjectName) -> Option<Arc<dyn ProjectRuntime>> {
        Some(self.runtime(name)?)
    }

    fn apply_reload(&self) {
        if let Some(staged) = self.staged.lock().take() {
            *self.projects.lock() = staged;
        }
    }

    fn all(&self) -> Vec<(ProjectName, Arc<dyn ProjectRuntime>)> {
        self.runtimes()
            .into_iter()
            .map(|runtime| (runtime.name().clone(), runtime as Arc<dyn ProjectRuntime>))
            .collect()
    }

    async fn next_event(&self) -> (ProjectName, ProjectEvent) {
        match self.events.lock().await.recv().await {
            Some(event) => event,
            None => std::future::pending().await,
        }
    }

    fn set_setup_gate(&self, gate: Arc<dyn SetupGate>) {
        self.machine.setup_gate.get_or_init(|| gate);
    }

    async fn disk(&self) -> Option<DiskId> {
        self.machine.disk().await.ok()
    }

    async fn on_disk(&self) -> Vec<SandboxId> {
        let Some(sandboxes) = self.machine.sandboxes_if_used().await else { return Vec::new() };
        let listed = sandboxes.conversations().await.unwrap_or_default();
        listed.iter().map(|id| SandboxId::new(id.as_str())).collect()
    }

    async fn remove(&self, id: &SandboxId) -> Result<(), WorkspaceError> {
        let Some(sandboxes) = self.machine.sandboxes_if_used().await else { return Ok(()) };
        sandboxes.remove(&ConversationId::new(id.as_str())).await.map_err(machine::failure)
    }

    fn maintain(&self, retention: Duration) {
        for runtime in self.runtimes() {
            tokio::spawn(async move { runtime.maintain().await });
        }
        let machine = self.machine.clone();
        tokio::spawn(async move {
            let Some(sandboxes) = machine.sandboxes_if_used().await else { return };
            if let Err(error) = sandboxes.sweep(Retention { attachments: retention, ..Retention::default() }).await {
                warn!(%error, "could not tidy the sandboxes' folder");
            }
        });
    }
}
