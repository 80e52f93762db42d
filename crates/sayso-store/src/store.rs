//! Opening a store, and beginning transactions on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use sqlx::postgres::PgConnectOptions;

use crate::connection::{Access, Connection, postgres, sqlite};
use crate::file::StoreFile;
use crate::migrations::migrate_postgres;
use crate::readers::ReaderPool;
use crate::writer::Writer;
use crate::{GatewayLock, Location, ReadTx, Result, WriteTx};

/// The fencing token of a process that is no gateway, and so is never fenced off.
pub(crate) const NO_TOKEN: i64 = 0;

/// An open store. Its clones share one connection that writes and a pool of those that read.
#[derive(Clone)]
pub struct Store {
    readers: Arc<ReaderPool>,
    pub(crate) writer: Arc<Writer>,
    pub(crate) backend: Backend,
    /// The fencing token of this gateway's lease on a shared store. Each write checks that the lease still exists.
    pub(crate) token: Arc<AtomicI64>,
}

/// The database behind a store.
#[derive(Clone)]
pub(crate) enum Backend {
    Sqlite(Arc<StoreFile>),
    Postgres(Arc<PgConnectOptions>),
}

impl Backend {
    pub(crate) fn connection(&self, access: Access) -> Connection {
        match self {
            Self::Sqlite(file) => Connection::Sqlite(sqlite::Connection::new(&file.path, access)),
            Self::Postgres(options) => Connection::Postgres(Box::new(postgres::Connection::new(options, access))),
        }
    }
}

impl Store {
    /// Opens a store and migrates it. A file is created if need be, readable by its owner only.
    pub async fn open(location: &Location) -> Result<Self> {
        let (backend, writer) = match location {
            Location::File(path) => {
                let (file, connection) = Box::pin(StoreFile::open(path)).await?;
                (Backend::Sqlite(Arc::new(file)), Connection::Sqlite(connection))
            }
            Location::Postgres { url, password } => {
                let options = Arc::new(postgres::options(url, password.as_ref())?);
                let mut connection = Box::new(postgres::Connection::new(&options, Access::ReadWrite));
                Box::pin(async { migrate_postgres(connection.connect().await?).await }).await?;
                (Backend::Postgres(options), Connection::Postgres(connection))
            }
        };
        let readers = Arc::new(ReaderPool::new(|| backend.connection(Access::ReadOnly)));
        Ok(Self { readers, writer: Writer::new(writer), backend, token: Arc::new(NO_TOKEN.into()) })
    }

    /// Returns a handle for reading. A read sees only what is committed, and never waits for a writer.
    pub async fn read(&self) -> ReadTx {
        ReadTx::new(self.readers.clone())
    }

    /// Begins a write transaction. Every other writer waits while it is open, so await nothing but the store in it.
    pub async fn write(&self) -> Result<WriteTx> {
        Ok(WriteTx::new(self.writer.begin(self.token.load(Ordering::SeqCst)).await))
    }

    /// Returns whether several gateways may run on the store.
    pub fn is_shared(&self) -> bool {
        matches!(self.backend, Backend::Postgres(_))
    }

    /// Takes the lock that keeps a second gateway off a SQLite store.
    pub fn lock_for_gateway(&self) -> Result<GatewayLock> {
        match &self.backend {
            Backend::Sqlite(file) => file.lock_for_gateway(),
            Backend::Postgres(_) => Ok(GatewayLock(None)),
        }
    }
}
