//! The contract between the gateway and a project's repository.

use std::collections::BTreeMap;

use async_trait::async_trait;

use super::{Forge, ForgeError};
use crate::proposal::{BranchName, CommitId, Proposal};

/// The branches that a conversation created on the remote, each with the commit that it last published there.
/// It may rewrite these, so someone else's branch to which it only added is not among them.
pub type PublishedBranches = BTreeMap<BranchName, CommitId>;

/// One pushed branch, ready for a card.
#[derive(Clone, Debug)]
pub struct Push {
    pub proposal: Proposal,
    /// The new commits as a git pack, for the store to keep and for [`Repository::publish`].
    pub pack: Vec<u8>,
}

/// A project's repository, as the gateway sees it outside a turn.
#[async_trait]
pub trait Repository: Send + Sync {
    /// Returns its address, which holds no credential. An approval is bound to it.
    fn address(&self) -> String;

    /// Moves the proposal's branch to its tip, provided that the branch is still where the card showed it.
    /// Repeating the call does nothing, so it can be retried for as long as [`ForgeError::is_transient`] holds.
    async fn publish(&self, proposal: &Proposal, pack: &[u8]) -> Result<(), ForgeError>;

    /// Returns the forge, or None if there are only branches.
    fn forge(&self) -> Option<&dyn Forge>;
}
