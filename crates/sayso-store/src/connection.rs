//! Opening the database, and running statements on it.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sqlx::migrate::Migrator;
use sqlx::query::Query;
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqliteRow, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Row as _, SqlSafeStr, Sqlite, SqliteConnection};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::column::{Column, Value, args};
use crate::{Result, StoreError};

static MIGRATIONS: Migrator = sqlx::migrate!("./migrations/sqlite");

/// SQLite has one writer, so one held connection, taken in turn, beats a pool.
#[derive(Clone)]
pub struct Store {
    connection: Arc<Mutex<SqliteConnection>>,
    path: Arc<Path>,
}

/// Keeps other gateways off the store until it is dropped or the process ends.
pub struct GatewayLock(#[expect(dead_code, reason = "held for its lock")] File);

impl Store {
    /// Creates the file if need be, readable by its owner only, and brings it up to date.
    pub async fn open(path: &Path) -> Result<Self> {
        match create_private(path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(file_error(path, error)),
            _ => {}
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "ON")
            .statement_cache_capacity(200)
            .disable_statement_logging();
        let mut connection = options.connect().await?;
        migrate(&mut connection).await?;
        let path = path.canonicalize().map_err(|error| file_error(path, error))?;
        Ok(Self { connection: Arc::new(Mutex::new(connection)), path: path.into() })
    }

    pub fn lock_for_gateway(&self) -> Result<GatewayLock> {
        // Not the database itself: closing any handle on that would drop SQLite's own locks.
        let path = PathBuf::from(format!("{}-lock", self.path.display()));
        let opened = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
        let file = opened.map_err(|error| file_error(&path, error))?;
        match file.try_lock() {
            Ok(()) => Ok(GatewayLock(file)),
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(self.path.display().to_string())),
            Err(TryLockError::Error(error)) => Err(file_error(&path, error)),
        }
    }

    /// For reading only: each statement stands alone.
    pub async fn read(&self) -> Tx {
        Tx { connection: Some(self.connection.clone().lock_owned().await), open: false }
    }

    /// Nothing holds unless the transaction is committed. Don't wait on anything but the store while it is open.
    pub async fn write(&self) -> Result<Tx> {
        let mut tx = self.read().await;
        tx.open = true;
        tx.run("BEGIN IMMEDIATE", args![]).await?;
        Ok(tx)
    }

    /// A number that changes whenever another process has committed.
    pub async fn outside_changes(&self) -> Result<i64> {
        self.read().await.one("PRAGMA data_version", args![], Row::next).await
    }

    /// Writes a consistent copy to a new file.
    pub async fn back_up(&self, path: &Path) -> Result<()> {
        create_private(path).map_err(|error| file_error(path, error))?;
        let path = std::path::absolute(path).map_err(|error| file_error(path, error))?;
        let copied = self.read().await.run("VACUUM INTO $1", args![path.display().to_string()]).await;
        if copied.is_err() {
            std::fs::remove_file(&path).map_err(|error| file_error(&path, error))?;
        }
        copied?;
        File::open(&path).and_then(|file| file.sync_all()).map_err(|error| file_error(&path, error))
    }

    /// Moves all that is in the write-ahead log into the database, so that erased text lingers in neither.
    pub async fn flush_log(&self) -> Result<()> {
        self.read().await.run("PRAGMA wal_checkpoint(TRUNCATE)", args![]).await.map(drop)
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

fn file_error(path: &Path, source: io::Error) -> StoreError {
    StoreError::File { path: path.display().to_string(), source }
}

async fn migrate(connection: &mut SqliteConnection) -> Result<()> {
    let known = MIGRATIONS.iter().map(|migration| migration.version).max().unwrap_or_default();
    // A new store has no such table. Any other failure comes up again below.
    let found = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations").fetch_one(&mut *connection).await;
    let found: i64 = found.unwrap_or_default();
    if found > known {
        return Err(StoreError::Newer { found, known });
    }
    sqlx::query("PRAGMA journal_mode = WAL").execute(&mut *connection).await?;
    if found < known {
        // sqlx takes no lock for SQLite, and two commands may start together.
        let mut tx = connection.begin_with("BEGIN IMMEDIATE").await?;
        MIGRATIONS.run_direct(None, &mut *tx, false).await?;
        tx.commit().await?;
    }
    Ok(())
}

pub struct Tx {
    /// Taken only on drop.
    connection: Option<OwnedMutexGuard<SqliteConnection>>,
    open: bool,
}

impl Tx {
    /// Returns once the transaction is on disk.
    pub async fn commit(mut self) -> Result<()> {
        if self.open {
            self.run("COMMIT", args![]).await?;
            self.open = false;
        }
        Ok(())
    }

    /// Returns how many rows changed.
    pub(crate) async fn run(&mut self, sql: impl SqlSafeStr, args: Vec<Value>) -> Result<u64> {
        Ok(bound(sql, args).execute(self.connection()?).await?.rows_affected())
    }

    /// Returns whether the statement's condition held for any row.
    pub(crate) async fn change(&mut self, sql: &'static str, args: Vec<Value>) -> Result<bool> {
        Ok(self.run(sql, args).await? > 0)
    }

    pub(crate) async fn all<T>(&mut self, sql: impl SqlSafeStr, args: Vec<Value>, read: Reading<T>) -> Result<Vec<T>> {
        let rows = bound(sql, args).fetch_all(self.connection()?).await?;
        rows.into_iter().map(|row| read(&mut Row { row, next: 0 })).collect()
    }

    pub(crate) async fn maybe<T>(
        &mut self,
        sql: &'static str,
        args: Vec<Value>,
        read: Reading<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, args, read).await?.into_iter().next())
    }

    pub(crate) async fn one<T>(&mut self, sql: &'static str, args: Vec<Value>, read: Reading<T>) -> Result<T> {
        self.maybe(sql, args, read).await?.ok_or(StoreError::Database(sqlx::Error::RowNotFound))
    }

    fn connection(&mut self) -> Result<&mut SqliteConnection> {
        self.connection.as_deref_mut().ok_or(StoreError::Database(sqlx::Error::PoolClosed))
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        // The connection stays locked until it has rolled back. With no runtime left, closing it does the same.
        if let (true, Some(mut connection), Ok(runtime)) =
            (self.open, self.connection.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move {
                // This fails only if no transaction is open, which is as good.
                let _ = sqlx::query("ROLLBACK").execute(&mut *connection).await;
            });
        }
    }
}

fn bound(sql: impl SqlSafeStr, args: Vec<Value>) -> Query<'static, Sqlite, SqliteArguments> {
    args.into_iter().fold(sqlx::query(sql), |query, value| match value {
        Value::Integer(number) => query.bind(number),
        Value::Text(text) => query.bind(text),
    })
}

type Reading<T> = fn(&mut Row) -> Result<T>;

/// A row, read from left to right.
pub(crate) struct Row {
    row: SqliteRow,
    next: usize,
}

impl Row {
    pub(crate) fn next<T: Column>(&mut self) -> Result<T> {
        let index = self.next;
        self.next += 1;
        T::decode(match T::NULL {
            Value::Integer(_) => Value::Integer(self.row.try_get(index)?),
            Value::Text(_) => Value::Text(self.row.try_get(index)?),
        })
    }
}

/// `$1, $2, …`, for an `IN` list. The list is padded with nulls to a power of four, so that few statements are prepared.
pub(crate) fn text_list(values: &mut Vec<Value>) -> String {
    let length = std::iter::successors(Some(1), |length| Some(length * 4)).find(|length| *length >= values.len());
    values.resize_with(length.unwrap_or_default(), || Value::Text(None));
    (1..=values.len()).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
