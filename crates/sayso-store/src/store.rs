//! Opening a store.

use std::fmt;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use sayso_core::secret::Secret;
use sqlx::migrate::Migrator;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, SqlSafeStr, SqlStr};

use crate::column::args;
use crate::link::{Connection, Options, Row};
use crate::tx::Counter;
use crate::{Result, StoreError, Tx};

static SQLITE: Migrator = sqlx::migrate!("./migrations/sqlite");
static POSTGRES: Migrator = sqlx::migrate!("./migrations/postgres");

/// The fencing token of a process that is no gateway, and so is never fenced off.
pub(crate) const NO_TOKEN: i64 = 0;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    /// What the URL leaves out comes from `PGHOST` and the like.
    Postgres {
        url: Secret,
        password: Option<Secret>,
    },
}

/// One connection writes and another reads, so a read sees only what is on disk, and never waits for a commit.
#[derive(Clone)]
pub struct Store {
    writer: Arc<Counter>,
    reader: Arc<Counter>,
    pub(crate) options: Options,
    /// This gateway's number on the roster of a shared store. Each write checks that it is still there.
    pub(crate) token: Arc<AtomicI64>,
}

/// Keeps other gateways off a SQLite store until it is dropped or the process ends.
pub struct GatewayLock(#[expect(dead_code, reason = "held for its lock")] Option<File>);

impl Store {
    /// Brings the store up to date. A file is created if need be, readable by its owner only.
    pub async fn open(location: &Location) -> Result<Self> {
        let options = match location {
            Location::File(path) => Options::Sqlite(Arc::new(file_options(path)?)),
            Location::Postgres { url, password } => {
                Options::Postgres(Arc::new(server_options(url, password.as_ref())?))
            }
        };
        let store = Self {
            writer: Counter::new(options.clone()),
            reader: Counter::new(options.clone()),
            options,
            token: Arc::new(NO_TOKEN.into()),
        };
        migrate(store.writer.read().await).await?;
        Ok(store)
    }

    /// For reading only: each statement stands alone.
    pub async fn read(&self) -> Tx {
        self.reader.read().await
    }

    /// Nothing holds unless the transaction is committed. Don't wait on anything but the store while it is open.
    pub async fn write(&self) -> Result<Tx> {
        let begin = match self.options {
            Options::Sqlite(_) => "BEGIN IMMEDIATE".into_sql_str(),
            Options::Postgres(_) => begin_on_server(self.token.load(Ordering::SeqCst)),
        };
        self.writer.write(begin).await
    }

    /// Whether several gateways may run on it.
    pub fn is_shared(&self) -> bool {
        matches!(self.options, Options::Postgres(_))
    }

    pub fn lock_for_gateway(&self) -> Result<GatewayLock> {
        let Options::Sqlite(options) = &self.options else { return Ok(GatewayLock(None)) };
        // Not the database itself: closing any handle on that would drop SQLite's own locks.
        let path = PathBuf::from(format!("{}-lock", options.get_filename().display()));
        let opened = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
        let file = opened.map_err(|error| file_error(&path, error))?;
        match file.try_lock() {
            Ok(()) => Ok(GatewayLock(Some(file))),
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(options.get_filename().display().to_string())),
            Err(TryLockError::Error(error)) => Err(file_error(&path, error)),
        }
    }

    /// A number that changes whenever another process has committed to a SQLite store.
    pub async fn outside_changes(&self) -> Result<i64> {
        self.writer.read().await.one("PRAGMA data_version", args![], Row::next).await
    }

    /// Writes a consistent copy of a SQLite store to a new file.
    pub async fn back_up(&self, path: &Path) -> Result<()> {
        if self.is_shared() {
            return Err(StoreError::Unsupported("this backs up SQLite only; for PostgreSQL use pg_dump"));
        }
        create_private(path).map_err(|error| file_error(path, error))?;
        let path = std::path::absolute(path).map_err(|error| file_error(path, error))?;
        let copied = self.read().await.run("VACUUM INTO $1", args![path.display().to_string()]).await;
        if copied.is_err() {
            std::fs::remove_file(&path).map_err(|error| file_error(&path, error))?;
        }
        copied?;
        File::open(&path).and_then(|file| file.sync_all()).map_err(|error| file_error(&path, error))
    }

    /// Empties SQLite's write-ahead log into the database, so that erased text lingers in neither.
    pub async fn flush_log(&self) -> Result<()> {
        match self.options {
            Options::Sqlite(_) => self.writer.read().await.run("PRAGMA wal_checkpoint(TRUNCATE)", args![]).await,
            Options::Postgres(_) => Ok(()),
        }
    }
}

impl Location {
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

/// Never with a password.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Postgres { url, .. } => match server_options(url, None) {
                Ok(server) => write!(
                    f,
                    "postgres://{}:{}/{}",
                    server.get_host(),
                    server.get_port(),
                    server.get_database().unwrap_or_default()
                ),
                Err(_) => f.write_str("on PostgreSQL"),
            },
        }
    }
}

/// `take_turn` waits for the write lock, and fails if the token has been struck off.
pub(crate) fn begin_on_server(token: i64) -> SqlStr {
    AssertSqlSafe(format!("BEGIN; SELECT take_turn({token})")).into_sql_str()
}

fn file_options(path: &Path) -> Result<SqliteConnectOptions> {
    match create_private(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(file_error(path, error)),
        _ => {}
    }
    Ok(SqliteConnectOptions::new()
        .filename(path.canonicalize().map_err(|error| file_error(path, error))?)
        .synchronous(SqliteSynchronous::Full)
        .pragma("secure_delete", "ON")
        .pragma("cache_size", "-1000")
        // Savepoints and temporary indexes would otherwise each set up a file and its cache.
        .pragma("temp_store", "MEMORY")
        // A checkpoint holds up the commit that sets it off, and a longer log needs fewer.
        .pragma("wal_autocheckpoint", "4000")
        .statement_cache_capacity(100)
        .disable_statement_logging())
}

fn server_options(url: &Secret, password: Option<&Secret>) -> Result<PgConnectOptions> {
    // The library's error may repeat the URL.
    let options: PgConnectOptions = url
        .expose()
        .parse()
        .map_err(|_| StoreError::Unsupported("the URL is not of the form postgres://user@host/database"))?;
    let options = password.iter().fold(options, |options, password| options.password(password.expose()));
    // The first frees the write lock if its holder freezes, well before that gateway's lease runs out.
    let settings =
        [("idle_in_transaction_session_timeout", "3s"), ("lock_timeout", "10s"), ("client_min_messages", "error")];
    Ok(options.application_name("sayso").options(settings).statement_cache_capacity(200).disable_statement_logging())
}

fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

fn file_error(path: &Path, cause: io::Error) -> StoreError {
    StoreError::File { path: path.display().to_string(), cause }
}

async fn migrate(mut tx: Tx) -> Result<()> {
    tx.window()?.link.connect().await?;
    let known = SQLITE.iter().map(|migration| migration.version).max().unwrap_or_default();
    // A new store has no such table. Any other failure comes up again below.
    let found = tx.one("SELECT MAX(version) FROM _sqlx_migrations", args![], Row::next).await.unwrap_or_default();
    if found > known {
        return Err(StoreError::Newer { found, known });
    }
    match tx.window()?.link.connect().await? {
        Connection::Sqlite(connection) => {
            sqlx::query("PRAGMA journal_mode = WAL").execute(&mut *connection).await?;
            if found < known {
                // sqlx takes no lock for SQLite, and two commands may start together.
                let mut lock = connection.begin_with("BEGIN IMMEDIATE").await?;
                SQLITE.run_direct(None, &mut *lock, false).await?;
                lock.commit().await?;
            }
        }
        Connection::Postgres(connection) if found < known => POSTGRES.run_direct(None, connection, false).await?,
        Connection::Postgres(_) => {}
    }
    Ok(())
}
