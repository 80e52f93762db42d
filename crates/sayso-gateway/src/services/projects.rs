//! Gives access to the projects' agents, checkouts and repositories.

use std::collections::HashSet;
use std::sync::Arc;

use sayso_core::agent::ToolCatalog;
use sayso_core::id::ProjectName;
use sayso_core::workspace::{ProjectRegistry, ProjectRuntime};
use sayso_store::Result;
use tracing::warn;

use super::Services;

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
