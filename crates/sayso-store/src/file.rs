//! A SQLite store's file: creating it, locking it, and noticing when it is replaced.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::connection::{Access, sqlite};
use crate::migrations::migrate_sqlite;
use crate::{Result, StoreError};

/// The file that a SQLite store was opened from.
pub(crate) struct StoreFile {
    /// The path with every link followed, so that all the file's names share one lock.
    pub(crate) path: PathBuf,
    /// The path as it was configured, which may later lead to another file.
    configured: PathBuf,
    id: FileId,
}

/// Keeps other gateways off a SQLite store until it is dropped or the process ends.
pub struct GatewayLock(#[expect(dead_code, reason = "held for its lock")] pub(crate) Option<File>);

/// A file's device and inode.
#[derive(PartialEq, Eq)]
struct FileId(u64, u64);

impl FileId {
    fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

impl StoreFile {
    /// Opens and migrates the file, and returns it with the connection that writes. A missing file is created.
    pub(crate) async fn open(configured: &Path) -> Result<(Self, sqlite::Connection)> {
        let configured = std::path::absolute(configured).map_err(StoreError::file(configured))?;
        let _creation_lock = lock_folder(&configured).await;
        let is_new = match create_private(&configured) {
            Ok(_) => true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
            Err(error) => return Err(StoreError::file(&configured)(error)),
        };
        let path = configured.canonicalize().map_err(StoreError::file(&configured))?;
        let metadata = path.metadata().map_err(StoreError::file(&path))?;
        // SQLite would take an empty file for a new database, and every prohibition would silently be gone.
        if metadata.len() == 0 && !is_new {
            return Err(StoreError::Empty(configured.display().to_string()));
        }

        let mut connection = sqlite::Connection::new(&path, Access::ReadWrite);
        let migrated = async { migrate_sqlite(connection.connect().await?).await }.await;
        if migrated.is_err() && is_new {
            // The next attempt would otherwise refuse the empty file. The first error is the one to report.
            let _ = fs::remove_file(&path);
        }
        migrated?;
        Ok((Self { path, configured, id: FileId::of(&metadata) }, connection))
    }

    pub(crate) fn lock_for_gateway(&self) -> Result<GatewayLock> {
        // The lock is not on the database itself, because closing any handle on that would drop SQLite's own locks.
        let path = PathBuf::from(format!("{}-lock", self.path.display()));
        let opened = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
        let file = opened.map_err(StoreError::file(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(GatewayLock(Some(file))),
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(self.path.display().to_string())),
            Err(TryLockError::Error(error)) => Err(StoreError::file(&path)(error)),
        }
    }

    /// Fails if the configured path no longer leads to the file that was opened, or that file has been emptied.
    pub(crate) async fn check_in_place(&self) -> Result<()> {
        match tokio::fs::metadata(&self.configured).await {
            Ok(metadata) if FileId::of(&metadata) == self.id && metadata.len() > 0 => Ok(()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(StoreError::file(&self.configured)(error)),
            _ => Err(StoreError::Replaced(self.configured.display().to_string())),
        }
    }
}

/// Locks a file's folder, so that no process finds the file empty while another is creating it.
/// Some network file systems can't lock a folder, and there the second process is told that the file is empty.
async fn lock_folder(file: &Path) -> Option<File> {
    let folder = File::open(file.parent()?).ok()?;
    tokio::task::spawn_blocking(move || folder.lock().map(|()| folder)).await.ok()?.ok()
}

fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}
