//! Naming the row that an error is blamed on.

use std::fmt;

use sayso_core::id::{CardId, JobId, OutboxId, ProposalId, RequestId};

/// A row that can be quarantined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    Card(CardId),
    Request(RequestId),
    OutboxEntry(OutboxId),
    Job(JobId),
    Proposal(ProposalId),
    AlbumPart(i64),
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Card(id) => write!(f, "card {id}"),
            Self::Request(id) => write!(f, "request {id}"),
            Self::OutboxEntry(id) => write!(f, "outgoing message {id}"),
            Self::Job(id) => write!(f, "job {id}"),
            Self::Proposal(id) => write!(f, "proposal {id}"),
            Self::AlbumPart(id) => write!(f, "album part {id}"),
        }
    }
}
