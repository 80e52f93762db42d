//! What can go wrong in the store.

use std::io;
use std::path::Path;
use std::sync::Arc;

use sqlx::error::ErrorKind;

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
    #[error(
        "{0} is empty, so the rules and roles that it held are gone; restore a backup, or delete it to start a new store"
    )]
    Empty(String),
    #[error("{0} was deleted or replaced while the gateway ran; start the gateway again once the right file is there")]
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
    /// Anything else, such as a lock or an outage. It may pass.
    Unavailable,
}

impl StoreError {
    /// Classifies the error.
    pub fn cause(&self) -> ErrorCause {
        match self {
            Self::Missing | Self::Unwritable(_) | Self::Unreadable(_) | Self::CorruptRow { .. } => ErrorCause::BadData,
            Self::Damaged(_) | Self::Empty(_) => ErrorCause::Damage,
            Self::Database(error) | Self::Migration(sqlx::migrate::MigrateError::Execute(error)) => classify(error),
            // A shared commit may have failed through another transaction's data.
            Self::CommitFailed(error) if error.cause() != ErrorCause::BadData => error.cause(),
            Self::File { cause, .. } if cause.kind() == io::ErrorKind::StorageFull => ErrorCause::Disk,
            _ => ErrorCause::Unavailable,
        }
    }

    /// Says what the operator can do about it.
    pub fn fix(&self) -> &'static str {
        match (self, self.cause()) {
            (Self::Newer { .. }, _) => "Install the newer Sayso again, or restore a backup that this one made.",
            (_, ErrorCause::Disk) => "Free some space on the store's disk, and check that the disk can be written.",
            (_, ErrorCause::Damage | ErrorCause::BadData) => "Stop the gateway and restore a backup.",
            (_, ErrorCause::Unavailable) => {
                "Check url under [store], that its server is up, who may use the store, and that nothing keeps it locked."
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
        sqlx::Error::Tls(cause) => format!(
            "{cause}. A server on another machine must pass a TLS check: name its authority with sslrootcert in the URL, \
             or set sslmode=disable there if the network is private"
        ),
        error => error.to_string(),
    }
}

/// The codes are SQLite's primary result codes, and PostgreSQL's SQLSTATEs.
fn classify(error: &sqlx::Error) -> ErrorCause {
    const SQLITE_IOERR: u32 = 10;
    const SQLITE_CORRUPT: u32 = 11;
    const SQLITE_FULL: u32 = 13;
    const SQLITE_TOOBIG: u32 = 18;
    const SQLITE_NOTADB: u32 = 26;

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
            _ => ErrorCause::Unavailable,
        };
    }
    match &*code {
        "53100" | "58030" => ErrorCause::Disk,
        "XX001" | "XX002" => ErrorCause::Damage,
        // These classes are data exceptions and program limits.
        code if code.starts_with("22") || code.starts_with("54") => ErrorCause::BadData,
        _ => ErrorCause::Unavailable,
    }
}
