//! Backing up a SQLite store.

use std::fs::File;
use std::path::Path;

use sqlx::AssertSqlSafe;

use crate::column::args;
use crate::connection::{Access, Connection, Statement, sqlite};
use crate::restore::MARK_RESTORED;
use crate::{Result, StateKey, Store, StoreError};

impl Store {
    /// Writes a consistent copy of a SQLite store to a new file, readable by its owner only.
    ///
    /// The copy gets its name only once it is whole. It is marked as a backup, so that a gateway which starts on it
    /// knows that its unfinished work may have been done since.
    pub async fn back_up(&self, path: &Path) -> Result<()> {
        if self.is_shared() {
            return Err(StoreError::Unsupported("this backs up SQLite only; for PostgreSQL use pg_dump"));
        }
        let path = std::path::absolute(path).map_err(StoreError::file(path))?;
        let folder = path.parent().unwrap_or(&path);
        let partial = tempfile::Builder::new().prefix(".sayso-backup-").suffix(".partial").tempfile_in(folder);
        let partial = partial.map_err(StoreError::file(&path))?;

        // The copy has a connection of its own, so that no writer waits for it.
        let copy = Statement::new("VACUUM INTO $1", args![partial.path().display().to_string()]);
        self.backend.connection(Access::ReadWrite).run_autocommit(copy).await?;
        let mut backup = Connection::Sqlite(sqlite::Connection::new(partial.path(), Access::ReadWrite));
        backup.run_autocommit(Statement::new(MARK_RESTORED, args![StateKey::Restored.to_string()])).await?;
        // A running gateway notices by this number that the backup has been copied over its file.
        let lineage = AssertSqlSafe(format!("PRAGMA user_version = {}", fastrand::i32(1..)));
        backup.run_autocommit(Statement::bare(lineage)).await?;
        drop(backup);

        partial.as_file().sync_all().map_err(StoreError::file(&path))?;
        partial.persist_noclobber(&path).map_err(|failure| StoreError::file(&path)(failure.error))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(StoreError::file(folder))
    }
}
