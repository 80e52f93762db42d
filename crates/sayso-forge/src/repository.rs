//! A mirror and its forge, as the gateway sees them.

use std::sync::Arc;

use async_trait::async_trait;
use sayso_core::forge::repository::Repository;
use sayso_core::forge::{Forge, ForgeError};
use sayso_core::proposal::Proposal;

use crate::mirror::Mirror;

/// A project's [`Repository`].
pub struct MirroredRepository {
    pub mirror: Mirror,
    /// What [`connect`](crate::connect) returned, if the repository is on a forge.
    pub forge: Option<Arc<dyn Forge>>,
}

#[async_trait]
impl Repository for MirroredRepository {
    fn address(&self) -> String {
        self.mirror.remote().to_string()
    }

    async fn publish(&self, proposal: &Proposal, pack: &[u8]) -> Result<(), ForgeError> {
        self.mirror.publish(proposal, pack).await
    }

    fn forge(&self) -> Option<&dyn Forge> {
        self.forge.as_deref()
    }
}
