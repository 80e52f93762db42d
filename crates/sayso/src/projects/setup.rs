//! The ways out of a run of `setup`, and what the owners hear of it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use sayso_core::agent::Refusal;
use sayso_core::host::HostName;
use sayso_core::id::ProjectName;
use sayso_core::proxy::{Access, HostGate};
use sayso_core::workspace::ProjectEvent;
use sayso_forge::{Mirror, Origin, QuarantineSettings};
use sayso_sandbox::proxy::{HostRules, HttpProxy};
use sayso_sandbox::{Listeners, Output, SetupObserver};
use tracing::{info, warn};

use super::machine::Machine;

/// Serves one project's runs of `setup`.
pub(super) struct SetupRuns {
    pub(super) project: ProjectName,
    pub(super) machine: Arc<Machine>,
    pub(super) mirror: Mirror,
    pub(super) rules: HostRules,
    /// The hosts that the present run has read.
    pub(super) reads: Arc<Mutex<BTreeSet<HostName>>>,
}

impl fmt::Debug for SetupRuns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SetupRuns").field("project", &self.project).finish_non_exhaustive()
    }
}

#[async_trait]
impl SetupObserver for SetupRuns {
    async fn serve(&self, Listeners { http, git, .. }: Listeners) {
        let Ok((_, network)) = self.machine.start() else { return };
        let proxy = HttpProxy::serve(http, network).inspect_err(|error| warn!(%error, "setup has no network"));
        let origin = Origin::serve(git);
        let reads =
            PublicReads { project: self.project.clone(), machine: self.machine.clone(), hosts: self.reads.clone() };
        // The quarantine is never finished, so anything that `setup` pushes is discarded.
        let _open = (
            proxy.as_ref().map(|proxy| proxy.open(self.rules.clone(), Arc::new(reads))),
            origin.open(&self.mirror, QuarantineSettings::default()),
        );
        std::future::pending().await
    }

    async fn finished(&self, output: &Output) {
        info!(project = %self.project, succeeded = output.succeeded(), "ran setup");
        let hosts: Vec<_> = std::mem::take(&mut *self.reads.lock()).into_iter().collect();
        if !output.succeeded() {
            self.machine.report(&self.project, ProjectEvent::SetupFailed { output: output.to_string() });
        }
        if !hosts.is_empty() {
            self.machine.report(&self.project, ProjectEvent::SetupRead { hosts });
        }
    }
}

/// Lets any public host be read that no rule forbids, and notes which were.
struct PublicReads {
    project: ProjectName,
    machine: Arc<Machine>,
    hosts: Arc<Mutex<BTreeSet<HostName>>>,
}

#[async_trait]
impl HostGate for PublicReads {
    async fn permit(&self, host: &HostName, access: Access) -> Result<(), Refusal> {
        if access == Access::Send {
            return Err(Refusal(format!("`setup` may only read, so nothing was sent to {host}")));
        }
        if let Some(gate) = self.machine.setup_gate.get() {
            gate.permit(&self.project, host).await?;
        }
        self.hosts.lock().insert(host.clone());
        Ok(())
    }

    fn blocked(&self, host: &HostName, _: Access, _: &Refusal) {
        self.hosts.lock().remove(host);
    }
}
