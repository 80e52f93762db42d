//! Transactions.
//!
//! Writers take turns, on either database, so a transaction may read and then write without a race. Those that queue
//! up together share one commit, each under its own savepoint, and none returns before that commit is on disk.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sqlx::SqlSafeStr;
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};

use crate::column::Value;
use crate::link::{Link, Statement, Yield};
use crate::row::Row;
use crate::{Result, StoreError};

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

/// A connection that can only read. Each statement sees what has been committed.
pub struct ReadTx(Queries);

/// A transaction that reads and writes. Nothing holds unless it is committed.
pub struct WriteTx(Queries);

/// Either kind of transaction, for code that only reads.
pub trait Readable: DerefMut<Target = Queries> + Send {}

macro_rules! readable {
    ($($name:ident),*) => {$(
        impl Readable for $name {}

        impl Deref for $name {
            type Target = Queries;

            fn deref(&self) -> &Queries {
                &self.0
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut Queries {
                &mut self.0
            }
        }
    )*};
}

readable!(ReadTx, WriteTx);

/// The statements that only read, which both kinds of transaction have.
pub struct Queries {
    counter: Arc<Counter>,
    /// Taken when the transaction ends.
    window: Option<OwnedMutexGuard<Window>>,
    stage: Stage,
    next_is_slow: bool,
}

enum Stage {
    /// Each statement stands alone.
    Reading,
    /// The opening waits for the first statement, so until then there is nothing to undo.
    Unbegun(Statement),
    Begun,
}

type Reading<T> = fn(&mut Row) -> Result<T>;

impl Counter {
    pub(crate) fn new(link: Link) -> Arc<Self> {
        let window = Window { link, sharers: Vec::new() };
        Arc::new(Self { window: Arc::new(Mutex::new(window)), queue_length: AtomicUsize::new(0) })
    }

    /// With the connection outside any transaction.
    pub(crate) async fn read(self: &Arc<Self>) -> ReadTx {
        let mut window = self.window.clone().lock_owned().await;
        window.commit_shared().await;
        ReadTx(Queries { counter: self.clone(), window: Some(window), stage: Stage::Reading, next_is_slow: false })
    }

    pub(crate) async fn write(self: &Arc<Self>, begin: Statement) -> Result<WriteTx> {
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
            true => window.link.mend().await.map(|()| begin)?,
            false => Statement::bare("SAVEPOINT share"),
        };
        Ok(WriteTx(Queries {
            counter: self.clone(),
            window: Some(window),
            stage: Stage::Unbegun(opening),
            next_is_slow: false,
        }))
    }
}

impl Window {
    async fn commit_shared(&mut self) {
        if !self.sharers.is_empty() {
            match self.link.run(commit()).await {
                Ok(_) => self.sharers.drain(..).for_each(|sharer| drop(sharer.send(Ok(())))),
                Err(error) => self.abandon(&error).await,
            }
        }
    }

    /// Undoes the latest writer's work, and only if that fails everyone's.
    async fn undo(&mut self) {
        if self.sharers.is_empty() {
            self.abandon(&StoreError::Disconnected).await;
        } else if let Err(error) = self.leave_savepoint().await {
            self.abandon(&error).await;
        }
    }

    async fn leave_savepoint(&mut self) -> Result<Yield> {
        self.link.run(Statement::bare("ROLLBACK TO share")).await?;
        self.link.run(Statement::bare("RELEASE share")).await
    }

    async fn abandon(&mut self, cause: &StoreError) {
        // This fails only if the transaction is gone already.
        let _ = self.link.run(Statement::bare("ROLLBACK")).await;
        self.sharers.drain(..).for_each(|sharer| drop(sharer.send(Err(cause.to_string()))));
    }
}

impl WriteTx {
    /// Returns once the work is on disk.
    pub async fn commit(mut self) -> Result<()> {
        if !matches!(self.stage, Stage::Begun) {
            return Ok(());
        }
        let is_first = self.window()?.sharers.is_empty();
        if is_first && self.counter.queue_length.load(Ordering::Relaxed) == 0 {
            self.send(commit()).await?;
            self.window = None;
            return Ok(());
        }

        if !is_first {
            self.send(Statement::bare("RELEASE share")).await?;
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
}

impl Queries {
    /// For a next statement that waits for the disk, or whose work grows with the store.
    pub(crate) fn slowly(&mut self) -> &mut Self {
        self.next_is_slow = true;
        self
    }

    pub(crate) async fn run(&mut self, sql: impl SqlSafeStr, args: Vec<Value>) -> Result<()> {
        self.send(Statement::new(sql, args)).await.map(drop)
    }

    /// Returns how many rows changed.
    pub(crate) async fn count(&mut self, sql: &'static str, args: Vec<Value>) -> Result<u64> {
        Ok(self.send(Statement::new(sql, args)).await?.changed)
    }

    /// Returns whether the statement's condition held for any row.
    pub(crate) async fn change(&mut self, sql: &'static str, args: Vec<Value>) -> Result<bool> {
        Ok(self.count(sql, args).await? > 0)
    }

    pub(crate) async fn all<T>(&mut self, sql: impl SqlSafeStr, args: Vec<Value>, read: Reading<T>) -> Result<Vec<T>> {
        self.send(Statement::new(sql, args)).await?.rows.iter_mut().map(read).collect()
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
        self.maybe(sql, args, read).await?.ok_or(StoreError::Missing)
    }

    pub(crate) fn window(&mut self) -> Result<&mut Window> {
        self.window.as_deref_mut().ok_or(StoreError::Disconnected)
    }

    async fn send(&mut self, statement: Statement) -> Result<Yield> {
        let statement = if std::mem::take(&mut self.next_is_slow) { statement.slow() } else { statement };
        if matches!(self.stage, Stage::Reading) {
            self.window()?.link.mend().await?;
        } else if let Stage::Unbegun(opening) = std::mem::replace(&mut self.stage, Stage::Begun) {
            self.window()?.link.run(opening).await?;
        }
        self.window()?.link.run(statement).await
    }
}

impl Drop for Queries {
    fn drop(&mut self) {
        // The connection stays locked until the work is undone. With no runtime left, closing it does the same.
        if let (Stage::Begun, Some(mut window), Ok(runtime)) =
            (&self.stage, self.window.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move { window.undo().await });
        }
    }
}

fn commit() -> Statement {
    Statement::bare("COMMIT").slow()
}
