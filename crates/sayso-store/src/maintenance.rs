//! Watching and checking a store, and checkpointing SQLite's write-ahead log.

use sayso_core::id::Nonce;

use crate::column::args;
use crate::connection::{QueryResult, Statement};
use crate::row::Row;
use crate::store::Backend;
use crate::{Result, StateKey, Store, StoreError};

/// How many pages the write-ahead log may gain before it is checkpointed. That is about twenty requests.
const CHECKPOINT_PAGES: i64 = 500;

impl Store {
    /// Returns a number that changes whenever another process has committed to a SQLite store.
    pub async fn outside_changes(&self) -> Result<i64> {
        self.pragma("PRAGMA data_version").await?.one(Row::scalar)
    }

    /// Fails with [`StoreError::Replaced`] if a SQLite store's files are no longer those that are open.
    pub async fn check_in_place(&self) -> Result<()> {
        match &self.backend {
            Backend::Sqlite(file) => file.check_in_place().await,
            Backend::Postgres(_) => Ok(()),
        }
    }

    /// Reads every page of a SQLite store, and fails if any is damaged.
    pub async fn check_integrity(&self) -> Result<()> {
        if self.is_shared() {
            return Ok(());
        }
        let report: String = self.read().await.fetch_one("PRAGMA integrity_check(1)", args![], Row::scalar).await?;
        match report.lines().next_back() {
            Some("ok") => Ok(()),
            problem => Err(StoreError::Damaged(problem.unwrap_or_default().to_owned())),
        }
    }

    /// Commits a small write, to find out whether the store takes any.
    pub async fn check_writable(&self) -> Result<()> {
        let mut tx = self.write().await?;
        tx.set_state(StateKey::WriteProbe, Nonce::random().as_str()).await?;
        tx.commit().await
    }

    /// Checkpoints SQLite's write-ahead log if it has grown, so that it starts over. A commit that overwrites the log is
    /// quicker than one that lengthens it, and one that sets off a checkpoint itself has to wait for it.
    pub async fn recycle_log(&self) -> Result<()> {
        let unwritten = |row: &mut Row| Ok(row.get::<i64>("log")? - row.get::<i64>("checkpointed")?);
        if self.pragma("PRAGMA wal_checkpoint(NOOP)").await?.one(unwritten)? >= CHECKPOINT_PAGES {
            self.pragma("PRAGMA wal_checkpoint(PASSIVE)").await?;
        }
        Ok(())
    }

    /// Empties SQLite's write-ahead log into the database, so that erased text lingers in neither.
    pub async fn flush_log(&self) -> Result<()> {
        if !self.is_shared() {
            self.pragma("PRAGMA wal_checkpoint(TRUNCATE)").await?;
        }
        Ok(())
    }

    async fn pragma(&self, sql: &'static str) -> Result<QueryResult> {
        self.writer.run_autocommit(Statement::bare(sql)).await
    }
}
