//! SQLite. sqlx gives each connection a thread of its own, so the runtime never waits for the disk.

use std::path::Path;
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqliteQueryResult, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, Executor, SqliteConnection};

use super::{Access, QueryResult, Statement};
use crate::{Result, StoreError};

/// How long another process may keep the file locked before a statement fails.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A connection to a SQLite file.
pub(crate) struct Connection {
    options: Box<SqliteConnectOptions>,
    open: Option<SqliteConnection>,
}

impl Connection {
    pub(crate) fn new(path: &Path, access: Access) -> Self {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .busy_timeout(BUSY_TIMEOUT)
            .statement_cache_capacity(200)
            .disable_statement_logging()
            .foreign_keys(true)
            .synchronous(SqliteSynchronous::Full)
            // On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
            .pragma("fullfsync", "ON")
            .pragma("secure_delete", "ON")
            .pragma("cache_size", "-1000")
            // Savepoints and temporary indexes would otherwise each set up a file and its cache.
            .pragma("temp_store", "MEMORY")
            // This is reached only under heavy load, as a gateway otherwise checkpoints first.
            .pragma("wal_autocheckpoint", "4000")
            // A file that is opened read-only could not be checkpointed if this connection were the last to close.
            .pragma("query_only", if access == Access::ReadOnly { "ON" } else { "OFF" });
        Self { options: Box::new(options), open: None }
    }

    /// Returns the driver's connection, and opens it if need be.
    pub(crate) async fn connect(&mut self) -> Result<&mut SqliteConnection> {
        let connection = match self.open.take() {
            Some(connection) => connection,
            None => self.options.connect().await?,
        };
        Ok(self.open.insert(connection))
    }

    pub(super) async fn run(&mut self, statement: Statement) -> Result<QueryResult> {
        let connection = self.open.as_mut().ok_or(StoreError::Disconnected)?;
        let results = connection.fetch_many(statement.into_query::<sqlx::Sqlite>()?);
        Ok(QueryResult::collect(results, SqliteQueryResult::rows_affected).await?)
    }
}

/// Waits for the file to close. The last close folds the write-ahead log into the database, and the process must not
/// exit before that: a copy of the file alone would miss commits, and a restored file would meet a stale log.
impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(connection) = self.open.take()
            && let Err(error) = futures_executor::block_on(connection.close())
        {
            tracing::warn!("could not close the store: {error}");
        }
    }
}

/// Reads `user_version` from the file itself, whatever its write-ahead log says. It may fail during a checkpoint.
///
/// It goes through SQLite, because closing any other handle on the file would drop this process's locks on it.
pub(crate) async fn user_version_on_disk(path: &Path) -> Result<i64> {
    let options = SqliteConnectOptions::new().filename(path).immutable(true).disable_statement_logging();
    Ok(sqlx::query_scalar("PRAGMA user_version").fetch_one(&mut options.connect().await?).await?)
}

/// Joins `BEGIN` to a transaction's first statement, which saves a trip to the connection's thread.
pub(super) fn begin_with(Statement { sql, args }: Statement) -> Statement {
    Statement::new(AssertSqlSafe(format!("BEGIN IMMEDIATE; {}", sql.as_str())), args)
}
