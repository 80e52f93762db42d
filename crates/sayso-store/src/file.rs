//! A SQLite store's file: creating it, locking it, and noticing when it is replaced.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use tokio::sync::Mutex;

use crate::connection::{Access, sqlite};
use crate::migrations::{has_schema, migrate_sqlite};
use crate::{Result, StoreError};

/// The file that a SQLite store was opened from.
pub(crate) struct StoreFile {
    /// The path with every link followed, so that all the file's names share one lock.
    pub(crate) path: PathBuf,
    /// The path as it was configured, which may later lead to another file.
    configured: PathBuf,
    id: FileId,
    /// The write-ahead log and the lock, as they were when this process took the lock.
    side_files: OnceLock<Vec<(PathBuf, FileId)>>,
    /// The `user_version` that the store had when it was opened. Each backup is given one of its own.
    lineage: i64,
    /// When the file had last been written, at the latest check of its lineage.
    checked_write: Mutex<Option<SystemTime>>,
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
        // It counts a file of one byte as empty too, and that is what `echo > sayso.db` leaves.
        if metadata.len() <= 1 && !is_new {
            return Err(StoreError::Empty(configured.display().to_string()));
        }

        let mut connection = sqlite::Connection::new(&path, Access::ReadWrite);
        if !is_new && !has_schema(connection.connect().await?).await? {
            return Err(StoreError::Foreign(configured.display().to_string()));
        }
        let migrated = async { migrate_sqlite(connection.connect().await?).await }.await;
        if migrated.is_err() && is_new {
            // The next attempt would otherwise refuse the empty file. The first error is the one to report.
            let _ = fs::remove_file(&path);
        }
        migrated?;
        let lineage = sqlx::query_scalar("PRAGMA user_version").fetch_one(connection.connect().await?).await?;
        let id = FileId::of(&metadata);
        let file = Self { path, configured, id, side_files: OnceLock::new(), lineage, checked_write: Mutex::default() };
        Ok((file, connection))
    }

    pub(crate) fn lock_for_gateway(&self) -> Result<GatewayLock> {
        // The lock is not on the database itself, because closing any handle on that would drop SQLite's own locks.
        let beside = |suffix| PathBuf::from(format!("{}{suffix}", self.path.display()));
        let path = beside("-lock");
        let opened = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
        let file = opened.map_err(StoreError::file(&path))?;
        match file.try_lock() {
            Ok(()) => {
                let identify = |path: PathBuf| path.metadata().ok().map(|metadata| (path, FileId::of(&metadata)));
                self.side_files
                    .get_or_init(|| ["-wal", "-lock"].map(beside).into_iter().filter_map(identify).collect());
                Ok(GatewayLock(Some(file)))
            }
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(self.path.display().to_string())),
            Err(TryLockError::Error(error)) => Err(StoreError::file(&path)(error)),
        }
    }

    /// Fails if the file, its log or its lock has been deleted or replaced, or the file emptied or overwritten.
    pub(crate) async fn check_in_place(&self) -> Result<()> {
        let metadata = metadata_if_same(&self.configured, &self.id).await?;
        for (path, id) in self.side_files.get().into_iter().flatten() {
            metadata_if_same(path, id).await?;
        }
        // Copying a backup over the file keeps its inode. Only a checkpoint should write to it, and that is rare.
        let (mut checked_write, last_write) = (self.checked_write.lock().await, metadata.modified().ok());
        if *checked_write != last_write {
            if metadata.len() <= 1 || sqlite::user_version_on_disk(&self.path).await? != self.lineage {
                return Err(StoreError::Replaced(self.configured.display().to_string()));
            }
            *checked_write = last_write;
        }
        Ok(())
    }
}

/// Returns the metadata at a path, and fails if the path no longer leads to the file with this id.
async fn metadata_if_same(path: &Path, id: &FileId) -> Result<Metadata> {
    match tokio::fs::metadata(path).await {
        Ok(metadata) if FileId::of(&metadata) == *id => Ok(metadata),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(StoreError::file(path)(error)),
        _ => Err(StoreError::Replaced(path.display().to_string())),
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
