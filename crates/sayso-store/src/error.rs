//! What can go wrong in the store.

use std::io;
use std::path::Path;
use std::sync::Arc;

use sqlx::error::ErrorKind;
use sqlx::migrate::MigrateError;

use crate::Record;

/// The result of a store operation.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A failure of the store.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    // It is not given as a source, because sqlx's error repeats the words of its own source.
    #[error("{}", describe(.0))]
    Database(sqlx::Error),
    #[error("the store lacks a row that it should hold")]
    Missing,
    #[error("the connection to the database was lost")]
    Disconnected,
    #[error("the transaction was rolled back, as one of its statements failed or was cancelled")]
    Aborted,
    #[error("the transaction was not committed: {0}")]
    CommitFailed(Arc<StoreError>),

    #[error("{0}")]
    Unsupported(&'static str),
    #[error("could not bring the store up to date")]
    Migration(#[from] MigrateError),
    #[error(
        "the store is of version {found}, from a newer Sayso; this one knows up to {known}, and has left it untouched"
    )]
    Newer { found: i64, known: i64 },
    #[error("another gateway is already running on {0}; stop it first, or give this one its own [store] url")]
    InUse(String),
    #[error(
        "{0} is empty, so the rules and roles that it held are gone; restore a backup, or delete it to start a new store"
    )]
    Empty(String),
    #[error("{0} is a database, but not a Sayso store, and has been left untouched")]
    Foreign(String),
    #[error("{0} was deleted or replaced while the gateway ran, so the gateway has stopped serving from it")]
    Replaced(String),
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("{path}: {cause}")]
    File { path: String, cause: io::Error },
    #[error("a value can't be stored: {0}")]
    Unwritable(String),
    #[error("the store holds a value that Sayso can't read: {0}")]
    Unreadable(String),
    #[error("{record} holds a value that Sayso can't read: {why}")]
    CorruptRow { record: Record, why: String },
    #[error("{record} can't be dealt with: {cause}")]
    Unworkable { record: Record, cause: Box<StoreError> },
    #[error("a task panicked")]
    Panicked,
}

/// The broad cause of a [`StoreError`], which settles whether to retry and what to advise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCause {
    /// The data of this one operation is at fault, so a retry would fail in the same way.
    BadData,
    /// The disk is full, or fails.
    Disk,
    /// The database's own files are damaged.
    Damage,
    /// The store refuses this program or its settings, until the operator puts that right.
    Configuration,
    /// Anything else, such as a lock or an outage. It may pass.
    Unavailable,
}

impl StoreError {
    /// Classifies the error.
    pub fn cause(&self) -> ErrorCause {
        match self {
            Self::Missing
            | Self::Unwritable(_)
            | Self::Unreadable(_)
            | Self::CorruptRow { .. }
            | Self::Unworkable { .. }
            | Self::Panicked => ErrorCause::BadData,
            Self::Damaged(_) | Self::Empty(_) => ErrorCause::Damage,
            Self::Database(error)
            | Self::Migration(MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _)) => {
                classify(error)
            }
            // A shared commit may have failed through another transaction's data.
            Self::CommitFailed(error) if error.cause() != ErrorCause::BadData => error.cause(),
            Self::File { cause, .. } if cause.kind() == io::ErrorKind::StorageFull => ErrorCause::Disk,
            Self::Unsupported(_)
            | Self::Migration(_)
            | Self::Newer { .. }
            | Self::InUse(_)
            | Self::Foreign(_)
            | Self::Replaced(_)
            | Self::File { .. } => ErrorCause::Configuration,
            Self::Disconnected | Self::Aborted | Self::CommitFailed(_) => ErrorCause::Unavailable,
        }
    }

    /// Blames an error in the data on the record that was being worked on, so that the record can be quarantined.
    pub fn blame(self, record: Record) -> Self {
        if self.cause() == ErrorCause::BadData { Self::Unworkable { record, cause: Box::new(self) } } else { self }
    }

    /// Returns the records whose quarantine may mend the error, with the one nearest to its cause first.
    pub fn records(&self) -> Vec<&Record> {
        match self {
            Self::CorruptRow { record, .. } => vec![record],
            Self::Unworkable { record, cause } => cause.records().into_iter().chain([record]).collect(),
            _ => Vec::new(),
        }
    }

    /// Says what the operator can do about it.
    pub fn fix(&self) -> &'static str {
        match (self, self.cause()) {
            (Self::Newer { .. }, _) => "Install the newer Sayso again, or restore a backup that this one made.",
            (Self::Empty(_), _) => "Restore a backup, or delete the empty file to start a new store.",
            (Self::Replaced(_), _) => "Start the gateway again.",
            (_, ErrorCause::Configuration) => "Check url under [store], and who may use the store.",
            (_, ErrorCause::Disk) => "Free some space on the store's disk, and check that the disk can be written.",
            (_, ErrorCause::Damage | ErrorCause::BadData) => "Stop the gateway and restore a backup.",
            (_, ErrorCause::Unavailable) => {
                "Check that the store's server is up at url under [store], and that no other program keeps it locked."
            }
        }
    }

    pub(crate) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let path = path.display().to_string();
        move |cause| Self::File { path, cause }
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

fn describe(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(error) => error.message().to_owned(),
        error if is_tls(error) => format!(
            "{error}. A server on another machine must pass a TLS check: name its authority with sslrootcert in the URL, \
             or set sslmode=disable there if the network is private"
        ),
        error => error.to_string(),
    }
}

/// rustls reports a certificate that it refuses as invalid data.
fn is_tls(error: &sqlx::Error) -> bool {
    matches!(error, sqlx::Error::Tls(_))
        || matches!(error, sqlx::Error::Io(io) if io.kind() == io::ErrorKind::InvalidData)
}

/// The codes are SQLite's primary result codes, and PostgreSQL's SQLSTATEs.
fn classify(error: &sqlx::Error) -> ErrorCause {
    const SQLITE_READONLY: u32 = 8;
    const SQLITE_IOERR: u32 = 10;
    const SQLITE_CORRUPT: u32 = 11;
    const SQLITE_FULL: u32 = 13;
    const SQLITE_CANTOPEN: u32 = 14;
    const SQLITE_TOOBIG: u32 = 18;
    const SQLITE_NOTADB: u32 = 26;

    if is_tls(error) {
        return ErrorCause::Configuration;
    }
    let Some(error) = error.as_database_error() else { return ErrorCause::Unavailable };
    if error.kind() != ErrorKind::Other {
        // A constraint was violated.
        return ErrorCause::BadData;
    }
    let code = error.code().unwrap_or_default();
    if error.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some() {
        return match code.parse::<u32>().unwrap_or_default() & 0xff {
            SQLITE_FULL | SQLITE_IOERR => ErrorCause::Disk,
            SQLITE_CORRUPT | SQLITE_NOTADB => ErrorCause::Damage,
            SQLITE_TOOBIG => ErrorCause::BadData,
            SQLITE_READONLY | SQLITE_CANTOPEN => ErrorCause::Configuration,
            _ => ErrorCause::Unavailable,
        };
    }
    match &*code {
        "53100" | "58030" => ErrorCause::Disk,
        "XX001" | "XX002" => ErrorCause::Damage,
        // These are a refused login, an unknown database and a missing privilege.
        "28000" | "28P01" | "3D000" | "42501" => ErrorCause::Configuration,
        // These classes are data exceptions and program limits.
        code if code.starts_with("22") || code.starts_with("54") => ErrorCause::BadData,
        _ => ErrorCause::Unavailable,
    }
}
