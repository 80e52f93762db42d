//! Transactions.
//!
//! Writers take turns, on either database, so a transaction may read and then write without a race. Those that queue
//! up together share one commit, each under its own savepoint, and none returns before that commit is on disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sqlx::{SqlSafeStr, SqlStr};
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};

use crate::column::Value;
use crate::link::{Link, Options, Row, Statement, Yield};
use crate::{Result, StoreError};

/// Each different run of statements is prepared and cached, so runs are kept short.
const HELD_BACK_LIMIT: usize = 4;

/// A connection, and the queue for it.
pub(crate) struct Counter {
    window: Arc<Mutex<Window>>,
    queue_length: AtomicUsize,
}

pub(crate) struct Window {
    pub(crate) link: Link,
    /// Those whose work is done, and who wait for the open transaction to commit.
    sharers: Vec<oneshot::Sender<Result<(), String>>>,
}

pub struct Tx {
    counter: Arc<Counter>,
    /// Taken when the transaction ends.
    window: Option<OwnedMutexGuard<Window>>,
    /// Statements that go out with the next one whose result is needed.
    held_back: Vec<Statement>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Each statement stands alone.
    Reading,
    /// Nothing has been sent, so there is nothing to undo.
    Unbegun,
    Begun,
}

type Reading<T> = fn(&mut Row) -> Result<T>;

impl Counter {
    pub(crate) fn new(options: Options) -> Arc<Self> {
        let window = Window { link: Link::new(options), sharers: Vec::new() };
        Arc::new(Self { window: Arc::new(Mutex::new(window)), queue_length: AtomicUsize::new(0) })
    }

    /// With the connection outside any transaction.
    pub(crate) async fn read(self: &Arc<Self>) -> Tx {
        let mut window = self.window.clone().lock_owned().await;
        window.commit_shared().await;
        Tx { counter: self.clone(), window: Some(window), held_back: Vec::new(), stage: Stage::Reading }
    }

    pub(crate) async fn write(self: &Arc<Self>, begin: SqlStr) -> Result<Tx> {
        struct InQueue<'a>(&'a AtomicUsize);

        impl Drop for InQueue<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }

        self.queue_length.fetch_add(1, Ordering::Relaxed);
        let _in_queue = InQueue(&self.queue_length);
        let mut window = self.window.clone().lock_owned().await;
        let opening = match window.sharers.is_empty() {
            true => window.link.connect().await.map(|_| bare(begin))?,
            false => bare("SAVEPOINT share"),
        };
        Ok(Tx { counter: self.clone(), window: Some(window), held_back: vec![opening], stage: Stage::Unbegun })
    }
}

impl Window {
    async fn commit_shared(&mut self) {
        if !self.sharers.is_empty() {
            match self.link.run(vec![bare("COMMIT")]).await {
                Ok(_) => self.sharers.drain(..).for_each(|sharer| drop(sharer.send(Ok(())))),
                Err(error) => self.abandon(&error).await,
            }
        }
    }

    /// Undoes the latest writer's work, and only if that fails everyone's.
    async fn undo(&mut self) {
        if self.sharers.is_empty() {
            self.abandon(&StoreError::Disconnected).await;
        } else if let Err(error) = self.link.run(vec![bare("ROLLBACK TO share"), bare("RELEASE share")]).await {
            self.abandon(&error).await;
        }
    }

    async fn abandon(&mut self, cause: &StoreError) {
        // This fails only if the transaction is gone already.
        let _ = self.link.run(vec![bare("ROLLBACK")]).await;
        self.sharers.drain(..).for_each(|sharer| drop(sharer.send(Err(cause.to_string()))));
    }
}

impl Tx {
    pub fn only_reads(&self) -> bool {
        self.stage == Stage::Reading
    }

    /// Returns once the work is on disk.
    pub async fn commit(mut self) -> Result<()> {
        if self.only_reads() {
            return Ok(());
        }
        let is_first = self.window()?.sharers.is_empty();
        if is_first && self.counter.queue_length.load(Ordering::Relaxed) == 0 {
            self.send(bare("COMMIT")).await?;
            self.window = None;
            return Ok(());
        }

        self.held_back.extend((!is_first).then(|| bare("RELEASE share")));
        if let Some(last) = self.held_back.pop() {
            self.send(last).await?;
        }
        let (sharer, committed) = oneshot::channel();
        self.window()?.sharers.push(sharer);
        self.window = None;
        if is_first {
            // The queue is fair, so all who are in it now have their turn before this.
            let window = self.counter.window.clone();
            tokio::spawn(async move { window.lock().await.commit_shared().await });
        }
        committed.await.map_err(|_| StoreError::Disconnected)?.map_err(StoreError::Uncommitted)
    }

    /// For a statement whose result is not needed. If it fails, so does a later one, or the commit.
    pub(crate) async fn run(&mut self, sql: impl SqlSafeStr, args: Vec<Value>) -> Result<()> {
        let statement = Statement { sql: sql.into_sql_str(), args };
        if self.stage == Stage::Reading || self.held_back.len() >= HELD_BACK_LIMIT {
            self.send(statement).await?;
        } else {
            self.held_back.push(statement);
        }
        Ok(())
    }

    /// Returns how many rows changed.
    pub(crate) async fn count(&mut self, sql: &'static str, args: Vec<Value>) -> Result<u64> {
        Ok(self.send(Statement { sql: sql.into_sql_str(), args }).await?.changed)
    }

    /// Returns whether the statement's condition held for any row.
    pub(crate) async fn change(&mut self, sql: &'static str, args: Vec<Value>) -> Result<bool> {
        Ok(self.count(sql, args).await? > 0)
    }

    pub(crate) async fn all<T>(&mut self, sql: impl SqlSafeStr, args: Vec<Value>, read: Reading<T>) -> Result<Vec<T>> {
        self.send(Statement { sql: sql.into_sql_str(), args }).await?.rows.iter_mut().map(read).collect()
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

    pub(crate) fn window(&mut self) -> Result<&mut Window> {
        self.window.as_deref_mut().ok_or(StoreError::Disconnected)
    }

    async fn send(&mut self, statement: Statement) -> Result<Yield> {
        let mut statements = std::mem::take(&mut self.held_back);
        statements.push(statement);
        match self.stage {
            Stage::Reading => self.window()?.link.connect().await.map(|_| ())?,
            Stage::Unbegun | Stage::Begun => self.stage = Stage::Begun,
        }
        self.window()?.link.run(statements).await
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        // The connection stays locked until the work is undone. With no runtime left, closing it does the same.
        if let (Stage::Begun, Some(mut window), Ok(runtime)) =
            (self.stage, self.window.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move { window.undo().await });
        }
    }
}

fn bare(sql: impl SqlSafeStr) -> Statement {
    Statement { sql: sql.into_sql_str(), args: Vec::new() }
}
