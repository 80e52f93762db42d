//! Sayso's database. Every SQL statement is here, once, in SQL that SQLite and PostgreSQL both run through sqlx.
//!
//! Each statement is a method: of [`Queries`] if it only reads, and otherwise of [`WriteTx`]. A method that changes
//! state does so on a condition and returns whether it did, so that of two racing callers one loses. The caller adds
//! the audit row and the outgoing messages to the same transaction.

mod actions;
mod activity;
mod audit;
mod backlog;
mod backup;
mod cards;
mod cluster;
mod column;
mod connection;
mod conversations;
mod decisions;
mod digest;
mod directory;
mod error;
mod exposure;
mod fallbacks;
mod file;
mod files;
mod guests;
mod inbox;
mod jobs;
mod limits;
mod location;
mod logins;
mod maintenance;
mod memory;
mod migrations;
mod notices;
mod outbox;
mod participants;
mod people;
mod proposals;
mod quarantine;
mod rate_limits;
mod readers;
mod record;
mod refusals;
mod reminders;
mod requests;
mod restore;
mod retention;
mod row;
mod rules;
mod sandboxes;
mod search;
mod state;
mod statuses;
mod store;
mod threads;
mod transfer;
mod tx;
mod usage;
mod writer;

pub use actions::{ActionRecord, ActionState};
pub use activity::{ActivityScope, Counts, Totals};
pub use backlog::Backlog;
pub use cards::{CardMessage, Viewer};
pub use cluster::{Assignment, ClusterStatus, LEASE, Lease, Release, Signal, Signals};
pub use digest::EventCount;
pub use directory::FileInfo;
pub use error::{ErrorCause, Result, StoreError};
pub use file::GatewayLock;
pub use files::StoredFile;
pub use guests::{ClaimSlot, DropCause, Ignored};
pub use inbox::Album;
pub use jobs::{Job, Plan};
pub use limits::{Lift, RequestCounts};
pub use location::Location;
pub use logins::LoginKind;
pub use memory::{Note, StoredSummary, TurnContext};
pub use notices::Notice;
pub use outbox::{Delivery, FailedSend, Lane, OutboxEntry, OutboxOp};
pub use people::{AccountRecord, Person};
pub use proposals::{BranchOwner, ProposalContent, ProposalProgress, ProposalState, ProposalTarget, StoredProposal};
pub use rate_limits::RateLimitKey;
pub use record::Record;
pub use refusals::Refusal;
pub use reminders::Reminder;
pub use requests::NextTurn;
pub use restore::Provenance;
pub use sandboxes::SandboxRecord;
pub use search::{AuditSearch, Batch, ListedRequest, RequestFilter};
pub use state::StateKey;
pub use statuses::{StatusPhase, StatusRecord, StatusView};
pub use store::Store;
pub use tx::{Queries, ReadTx, Readable, WriteTx};
pub use usage::{DailyUsage, Payer, UsageFilter, UsageRow};

/// One page of a listing.
#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub skip: u32,
    pub take: u32,
}

impl Page {
    pub const ALL: Self = Self::first(u32::MAX);

    pub const fn first(take: u32) -> Self {
        Self { skip: 0, take }
    }
}
