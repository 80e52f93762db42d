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

use crate::column::args;
use crate::link::{Link, Statement, postgres, sqlite};
use crate::row::Row;
use crate::tx::Counter;
use crate::{ReadTx, Result, StoreError, WriteTx};

static SQLITE: Migrator = sqlx::migrate!("./migrations/sqlite");
static POSTGRES: Migrator = sqlx::migrate!("./migrations/postgres");

/// About twenty requests' worth.
const LOG_PAGES: i64 = 500;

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

/// A [`Location`] that has been checked.
#[derive(Clone)]
pub(crate) enum Site {
    File(Arc<Path>),
    Server(Arc<PgConnectOptions>),
}

/// A read sees only what is on disk, and never waits for a commit.
#[derive(Clone)]
pub struct Store {
    writer: Arc<Counter>,
    reader: Arc<Counter>,
    pub(crate) site: Site,
    /// This gateway's number on the roster of a shared store. Each write checks that it is still there.
    pub(crate) token: Arc<AtomicI64>,
}

/// Keeps other gateways off a SQLite store until it is dropped or the process ends.
pub struct GatewayLock(#[expect(dead_code, reason = "held for its lock")] Option<File>);

impl Store {
    /// Brings the store up to date. A file is created if need be, readable by its owner only.
    pub async fn open(location: &Location) -> Result<Self> {
        let (site, writer, reader) = match location {
            Location::File(path) => {
                let path = make_if_missing(path)?;
                let (writer, reader) = sqlite::Link::pair(&path)?;
                (Site::File(path.into()), Link::Sqlite(writer), Link::Sqlite(reader))
            }
            Location::Postgres { url, password } => {
                let options = Arc::new(postgres::options(url, password.as_ref())?);
                let (writer, reader) = (postgres::Link::to(&options), postgres::Link::to(&options));
                (Site::Server(options), writer, reader)
            }
        };
        let (writer, reader) = (Counter::new(writer), Counter::new(reader));
        let store = Self { writer, reader, site, token: Arc::new(NO_TOKEN.into()) };
        migrate(store.writer.read().await).await?;
        Ok(store)
    }

    /// For reading only: each statement stands alone.
    pub async fn read(&self) -> ReadTx {
        self.reader.read().await
    }

    /// Nothing holds unless the transaction is committed. Don't wait on anything but the store while it is open.
    pub async fn write(&self) -> Result<WriteTx> {
        let begin = match self.site {
            Site::File(_) => Statement::bare("BEGIN IMMEDIATE"),
            Site::Server(_) => postgres::begin(self.token.load(Ordering::SeqCst)),
        };
        self.writer.write(begin).await
    }

    /// Whether several gateways may run on it.
    pub fn is_shared(&self) -> bool {
        matches!(self.site, Site::Server(_))
    }

    pub fn lock_for_gateway(&self) -> Result<GatewayLock> {
        let Site::File(store) = &self.site else { return Ok(GatewayLock(None)) };
        // Not the database itself: closing any handle on that would drop SQLite's own locks.
        let path = PathBuf::from(format!("{}-lock", store.display()));
        let opened = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
        let file = opened.map_err(|error| file_error(&path, error))?;
        match file.try_lock() {
            Ok(()) => Ok(GatewayLock(Some(file))),
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(store.display().to_string())),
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
        let copied = self.read().await.slowly().run("VACUUM INTO $1", args![path.display().to_string()]).await;
        if copied.is_err() {
            std::fs::remove_file(&path).map_err(|error| file_error(&path, error))?;
        }
        copied?;
        File::open(&path).and_then(|file| file.sync_all()).map_err(|error| file_error(&path, error))
    }

    /// Lets SQLite start its write-ahead log over, if that has grown. A commit that overwrites the file is quicker than
    /// one that lengthens it, and one that sets off a checkpoint itself has to wait for it.
    pub async fn recycle_log(&self) -> Result<()> {
        let mut tx = self.writer.read().await;
        let counts = |row: &mut Row| Ok((row.next::<bool>()?, row.next::<i64>()?, row.next::<i64>()?));
        let (_, logged, copied) = tx.one("PRAGMA wal_checkpoint(NOOP)", args![], counts).await?;
        if logged - copied >= LOG_PAGES {
            tx.slowly().run("PRAGMA wal_checkpoint(PASSIVE)", args![]).await?;
        }
        Ok(())
    }

    /// Empties SQLite's write-ahead log into the database, so that erased text lingers in neither.
    pub async fn flush_log(&self) -> Result<()> {
        match self.site {
            Site::File(_) => self.writer.read().await.slowly().run("PRAGMA wal_checkpoint(TRUNCATE)", args![]).await,
            Site::Server(_) => Ok(()),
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
            Self::Postgres { url, .. } => match postgres::options(url, None) {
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

/// Returns its path with every link followed, so that all its names share one lock.
fn make_if_missing(path: &Path) -> Result<PathBuf> {
    match create_private(path).map(drop) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => path.canonicalize(),
    }
    .map_err(|error| file_error(path, error))
}

fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

fn file_error(path: &Path, cause: io::Error) -> StoreError {
    StoreError::File { path: path.display().to_string(), cause }
}

async fn migrate(mut tx: ReadTx) -> Result<()> {
    tx.window()?.link.mend().await?;
    let known = SQLITE.iter().map(|migration| migration.version).max().unwrap_or_default();
    // A new store has no such table. Any other failure comes up again below.
    let found = tx.one("SELECT MAX(version) FROM _sqlx_migrations", args![], Row::next).await.unwrap_or_default();
    if found > known {
        return Err(StoreError::Newer { found, known });
    }
    if matches!(tx.window()?.link, Link::Sqlite(_)) {
        tx.run("PRAGMA journal_mode = WAL", args![]).await?;
    }
    match &mut tx.window()?.link {
        _ if found == known => Ok(()),
        Link::Sqlite(link) => link.migrate(&SQLITE).await,
        Link::Postgres(link) => Ok(POSTGRES.run_direct(None, link.connect().await?, false).await?),
    }
}
