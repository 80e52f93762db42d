//! Gives access to the projects' agents, checkouts and repositories.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use sayso_core::agent::{Refusal, ToolCatalog};
use sayso_core::host::HostName;
use sayso_core::id::ProjectName;
use sayso_core::policy::exit;
use sayso_core::rule::Scope;
use sayso_core::workspace::{ProjectRegistry, ProjectRuntime, SetupGate};
use sayso_store::{Result, SandboxRecord};
use tracing::warn;

use super::Services;
use crate::wording;

impl Services {
    /// Sets the projects, once. Without them, the names in `tool` rules are not checked.
    pub fn set_projects(&self, projects: Arc<dyn ProjectRegistry>) {
        self.projects.get_or_init(|| projects);
    }

    /// Returns a project, unless it has left the configuration.
    pub(crate) fn project(&self, name: &ProjectName) -> Option<Arc<dyn ProjectRuntime>> {
        self.projects.get()?.get(name)
    }

    /// Lists the tools of one project, or of all. It starts tool servers, so call it with no write step open.
    pub(crate) async fn tool_catalog(&self, only: Option<&ProjectName>) -> Option<ToolCatalog> {
        let projects = self.projects.get().filter(|projects| only.is_none_or(|name| projects.get(name).is_some()))?;
        Some(projects.tool_catalog(only).await)
    }

    /// Returns whether a sandbox's newest work is on another gateway's disk, where this one can't reach it.
    pub(crate) async fn is_work_elsewhere(&self, sandbox: &SandboxRecord) -> bool {
        match (&sandbox.disk, self.projects.get()) {
            (Some(disk), Some(projects)) if self.store.is_shared() => projects.disk().await.as_ref() != Some(disk),
            _ => false,
        }
    }

    /// Waits until a step may have left a sandbox with no conversation.
    pub(crate) async fn upkeep_wanted(&self) {
        self.context.upkeep.notified().await;
    }

    /// Deletes from this machine's disk the files of each sandbox that has ended.
    pub async fn delete_ended_sandboxes(&self, projects: &dyn ProjectRegistry) -> Result<()> {
        let on_disk = projects.on_disk().await;
        if on_disk.is_empty() {
            return Ok(());
        }
        let ended: HashSet<_> = self.read().await.tx.ended_sandboxes(self.clock.now()).await?.into_iter().collect();
        for id in on_disk.iter().filter(|id| ended.contains(id)) {
            if let Err(error) = projects.remove(id).await {
                warn!(sandbox = %id, detail = ?error.detail, "could not delete a conversation's files");
            }
        }
        Ok(())
    }
}

/// Checks the hosts that `setup` reads against the rules in the store.
pub(crate) struct SetupHosts(pub(crate) Weak<Services>);

#[async_trait]
impl SetupGate for SetupHosts {
    async fn permit(&self, project: &ProjectName, host: &HostName) -> std::result::Result<(), Refusal> {
        let store_failed = || Refusal(wording::agent::STORE_FAILED.to_owned());
        let services = self.0.upgrade().ok_or_else(store_failed)?;
        let mut step = services.read().await;
        let rules = step.tx.rules_in(&[Scope::Everyone], step.now).await.map_err(|_| store_failed())?;
        let forbidding = exit::forbids_setup(project, host, &rules, step.now);
        forbidding.map_or(Ok(()), |rule| Err(Refusal(wording::workspace::setup_forbidden(host, &rule))))
    }
}
