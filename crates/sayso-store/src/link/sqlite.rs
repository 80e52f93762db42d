//! SQLite. A statement takes microseconds, less than a trip to another thread would, so it runs on the caller's.
//! Only what may wait is sent aside: a commit, work that grows with the store, and whatever finds the file locked.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, TransactionBehavior, params_from_iter};
use sqlx::migrate::Migrator;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{Statement, Yield};
use crate::column::Value;
use crate::{Result, StoreError};

/// How long another process may keep the file locked before a statement fails.
const PATIENCE: Duration = Duration::from_secs(5);

/// Without `temp_store`, savepoints and temporary indexes would each set up a file and its cache. `wal_autocheckpoint`
/// is reached only under heavy load, as a gateway otherwise recycles the log first.
const SETTINGS: &str = "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;
    PRAGMA cache_size = -1000; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000";

/// The table that sqlx keeps on PostgreSQL, so that one statement reads the version of either.
const LEDGER: &str = "CREATE TABLE IF NOT EXISTS _sqlx_migrations (
    version BIGINT PRIMARY KEY, description TEXT NOT NULL, installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL, checksum BLOB NOT NULL, execution_time BIGINT NOT NULL)";

type Shared = Arc<Mutex<Connection>>;

pub(crate) enum Link {
    Writer(Shared),
    /// Each commit empties the cache of every other connection, so reads borrow the writer's whenever it is between
    /// transactions. Their own is opened when it is first needed.
    Reader {
        writer: Shared,
        path: PathBuf,
        own: Option<Shared>,
    },
}

impl Link {
    /// Returns the writer and the reader.
    pub(crate) fn pair(path: &Path) -> Result<(Self, Self)> {
        let writer = share(connect(path)?)?;
        Ok((Self::Writer(writer.clone()), Self::Reader { writer, path: path.to_owned(), own: None }))
    }

    pub(super) async fn run(&mut self, statement: Statement) -> Result<Yield> {
        let connection = self.take(&statement).await?;
        if !statement.is_slow {
            match execute(&connection, &statement) {
                // It has done nothing.
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
                outcome => return Ok(outcome?),
            }
        }
        aside(connection, move |connection| execute(connection, &statement)).await
    }

    async fn take(&mut self, statement: &Statement) -> Result<OwnedMutexGuard<Connection>> {
        let shared = match self {
            Self::Writer(shared) => shared,
            Self::Reader { writer, path, own } => match (writer.clone().try_lock_owned(), own) {
                (Ok(idle), _) if idle.is_autocommit() && !statement.is_slow => return Ok(idle),
                (_, Some(own)) => own,
                (_, own) => own.insert(share(connect(path)?)?),
            },
        };
        // Waiting can yield even for a free lock, and a writer dropped there would undo a savepoint that it never set.
        Ok(match shared.clone().try_lock_owned() {
            Ok(free) => free,
            Err(_) => shared.clone().lock_owned().await,
        })
    }

    /// Under the write lock, as two commands may start together.
    pub(crate) async fn migrate(&mut self, migrator: &'static Migrator) -> Result<()> {
        let (Self::Writer(writer) | Self::Reader { writer, .. }) = self;
        aside(writer.clone().lock_owned().await, |connection| {
            let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            tx.execute_batch(LEDGER)?;
            let entry = "INSERT INTO _sqlx_migrations (version, description, checksum, success, execution_time)
                         VALUES (?1, ?2, ?3, TRUE, -1) ON CONFLICT DO NOTHING";
            for step in migrator.iter() {
                if tx.execute(entry, (step.version, &*step.description, &*step.checksum))? > 0 {
                    tx.execute_batch(step.sql.as_str())?;
                }
            }
            tx.commit()
        })
        .await
    }
}

/// The connection waits for locks, on the caller's thread.
pub(crate) fn connect(path: &Path) -> Result<Connection> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    connection.execute_batch(SETTINGS)?;
    // Or the planner would look at the arguments, and so compile some statements again on every run.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.set_prepared_statement_cache_capacity(100);
    Ok(connection)
}

fn share(connection: Connection) -> Result<Shared> {
    connection.busy_timeout(Duration::ZERO)?;
    Ok(Arc::new(Mutex::new(connection)))
}

/// The work goes on if its caller is dropped, and the connection stays locked until it ends.
async fn aside<T: Send + 'static>(
    mut connection: OwnedMutexGuard<Connection>,
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T> {
    let patiently = move || {
        connection.busy_timeout(PATIENCE)?;
        let outcome = work(&mut connection);
        connection.busy_timeout(Duration::ZERO).and(outcome)
    };
    Ok(tokio::task::spawn_blocking(patiently).await.map_err(|_| StoreError::Disconnected)??)
}

fn execute(connection: &Connection, Statement { sql, args, .. }: &Statement) -> rusqlite::Result<Yield> {
    // To SQLite `$2` is a name, and `?2` the second argument.
    let mut prepared = connection.prepare_cached(&sql.as_str().replace('$', "?"))?;
    let width = prepared.column_count();
    let cells =
        |row: &rusqlite::Row<'_>| Ok((0..width).map(|index| cell(row.get_ref(index).ok()?)).collect::<Vec<_>>().into());
    let rows = prepared.query_map(params_from_iter(args), cells)?.collect::<rusqlite::Result<_>>()?;
    Ok(Yield { rows, changed: connection.changes() })
}

fn cell(value: ValueRef<'_>) -> Option<Value> {
    match value {
        ValueRef::Null => Some(Value::Text(None)),
        ValueRef::Integer(number) => Some(Value::Integer(Some(number))),
        ValueRef::Text(bytes) => Some(Value::Text(Some(str::from_utf8(bytes).ok()?.into()))),
        ValueRef::Real(_) | ValueRef::Blob(_) => None,
    }
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Integer(number) => number.to_sql(),
            Self::Text(text) => Ok(ToSqlOutput::Borrowed(text.as_deref().into())),
        }
    }
}
