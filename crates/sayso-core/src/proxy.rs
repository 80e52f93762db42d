//! What the sandbox's proxies ask of the gateway during a turn.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::agent::Refusal;
use crate::host::HostName;

/// What an HTTP request does to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// A GET or HEAD with no body, or a git fetch.
    Read,
    /// Anything else.
    Send,
}

/// Decides which hosts a turn may reach.
#[async_trait]
pub trait HostGate: Send + Sync {
    /// Decides one request before its host is resolved, which may mean waiting on a card.
    /// A package manager calls this many times at once, and the future is dropped if the client gives up.
    async fn permit(&self, host: &HostName, access: Access) -> Result<(), Refusal>;

    /// Reports a request that no rule could allow: to a private address or the model's provider, or a send to the forge.
    fn blocked(&self, host: &HostName, access: Access, reason: &Refusal);
}
