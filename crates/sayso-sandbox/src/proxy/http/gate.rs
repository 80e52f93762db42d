//! Asks a turn's gate from the thread for transfers.

use std::sync::Arc;

use sayso_core::agent::Refusal;
use sayso_core::host::HostName;
use sayso_core::proxy::{Access, HostGate};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::proxy::server::CLOSED;

/// A [`HostGate`] with the runtime that opened the proxy. Its decisions use the store, so they are made there.
pub(super) struct GateHandle {
    gate: Arc<dyn HostGate>,
    runtime: Handle,
}

impl GateHandle {
    pub(super) fn new(gate: Arc<dyn HostGate>) -> Self {
        Self { gate, runtime: Handle::current() }
    }

    pub(super) async fn permit(&self, host: &HostName, access: Access) -> Result<(), Refusal> {
        let (gate, host) = (self.gate.clone(), host.clone());
        let deciding = AbortOnDropHandle::new(self.runtime.spawn(async move { gate.permit(&host, access).await }));
        deciding.await.unwrap_or_else(|_| Err(Refusal(CLOSED.into())))
    }

    pub(super) fn blocked(&self, host: &HostName, access: Access, reason: &Refusal) {
        let _for_its_tasks = self.runtime.enter();
        self.gate.blocked(host, access, reason);
    }
}
