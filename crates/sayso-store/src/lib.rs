//! Sayso's database. Every SQL statement is here, once, in SQL that SQLite and PostgreSQL both run.
//!
//! A [`WriteTx`] is one transaction, with a method for each statement. A method that changes state does so on a condition
//! and says whether it did, so that of two racing callers one loses. The caller adds the audit row and the outgoing
//! messages to the same transaction.

mod actions;
mod audit;
mod cards;
mod column;
mod conversations;
mod copying;
mod corrupt;
mod fallbacks;
mod guests;
mod inbox;
mod jobs;
mod link;
mod notes;
mod outbox;
mod people;
mod requests;
mod roster;
mod row;
mod rules;
mod store;
mod tidying;
mod tx;

pub use actions::{ActionRecord, ActionState};
pub use audit::{AuditEntry, AuditEvent, AuditFilter, AuditRow};
pub use cards::{CardMessage, CardRecord, Viewer};
pub use conversations::Conversation;
pub use corrupt::Record;
pub use guests::{ClaimSlot, DropCause, Ignored};
pub use jobs::{Job, Plan};
pub use notes::{RateLimitKey, StateKey};
pub use outbox::{Delivery, FailedSend, Lane, OutboxEntry, OutboxOp};
pub use people::{AccountRecord, Person};
pub use requests::{NewRequest, NextTurn, Request, RequestState, Usage};
pub use roster::{Assignment, ClusterStatus, LEASE, Lease, Release, Signal, Signals};
pub use store::{GatewayLock, Location, Store};
pub use tidying::Backlog;
pub use tx::{Queries, ReadTx, Readable, WriteTx};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    // Neither is given as a source, as each library's error repeats the words of its own.
    #[error("{0}")]
    Sqlite(rusqlite::Error),
    #[error("{0}")]
    Postgres(sqlx::Error),
    #[error("the store lacks a row that it should hold")]
    Missing,
    #[error("the connection to the database was lost")]
    Disconnected,
    #[error("the transaction was not committed: {0}")]
    Uncommitted(String),
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("could not bring the store up to date")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error(
        "the store is of version {found}, from a newer Sayso; this one knows up to {known}, and has left it untouched"
    )]
    Newer { found: i64, known: i64 },
    #[error("another gateway is already running on {0}; stop it first, or give this one its own [store] url")]
    InUse(String),
    #[error("{path}: {cause}")]
    File { path: String, cause: std::io::Error },
    #[error("the store holds a value that Sayso can't read: {0}")]
    Unreadable(String),
    #[error("{record} holds a value that Sayso can't read: {why}")]
    CorruptRow { record: Record, why: String },
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Postgres(error)
    }
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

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
