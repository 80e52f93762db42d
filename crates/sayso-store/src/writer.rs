//! The one connection that writes, with group commit.
//!
//! Transactions take turns, on either database, so one may read and then write without a race. Those that queue up
//! together share one commit, and none returns before that commit is on disk. A savepoint follows the work of each
//! finished transaction, so the next can be rolled back alone.
//!
//! Every commit and rollback runs in a task of its own that holds the connection. A caller that is cancelled therefore
//! can't leave one half done.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::runtime::Handle;
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};

use crate::connection::{Connection, QueryResult, Statement};
use crate::{Result, StoreError};

/// The writing connection, and the queue for it.
pub(crate) struct Writer {
    group: Arc<Mutex<CommitGroup>>,
    queue_length: AtomicUsize,
}

/// The connection, with the finished transactions that wait for its next commit.
struct CommitGroup {
    connection: Connection,
    waiters: Vec<oneshot::Sender<Result<(), Arc<StoreError>>>>,
}

/// One caller's turn on the writing connection. It is rolled back if it is dropped.
pub(crate) struct Transaction {
    writer: Arc<Writer>,
    /// None once the transaction has ended.
    group: Option<OwnedMutexGuard<CommitGroup>>,
    /// The fencing token that the transaction runs under.
    token: i64,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// No statement has run, so there is nothing to commit or roll back.
    Empty,
    Open,
    /// A statement failed or was cancelled. The database may have ended the transaction, so no more may run in it.
    Aborted,
}

/// Counts a caller as queued until it is dropped.
struct Queued<'a>(&'a AtomicUsize);

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Writer {
    pub(crate) fn new(connection: Connection) -> Arc<Self> {
        let group = CommitGroup { connection, waiters: Vec::new() };
        Arc::new(Self { group: Arc::new(Mutex::new(group)), queue_length: AtomicUsize::new(0) })
    }

    /// Waits for the connection. `BEGIN` is sent with the first statement.
    pub(crate) async fn begin(self: &Arc<Self>, token: i64) -> Transaction {
        self.queue_length.fetch_add(1, Ordering::Relaxed);
        let _queued = Queued(&self.queue_length);
        let group = self.group.clone().lock_owned().await;
        Transaction { writer: self.clone(), group: Some(group), token, state: State::Empty }
    }

    /// Runs a statement between transactions, as pragmas and lease renewals must be.
    pub(crate) async fn run_autocommit(&self, statement: Statement) -> Result<QueryResult> {
        let mut group = self.group.clone().lock_owned().await;
        let task = tokio::spawn(async move {
            group.commit().await;
            group.connection.run_autocommit(statement).await
        });
        task.await.map_err(|_| StoreError::Disconnected)?
    }
}

impl CommitGroup {
    /// Commits the work of all who wait, and tells them how it went.
    async fn commit(&mut self) {
        if self.waiters.is_empty() {
            return;
        }
        match self.connection.run(Statement::bare("COMMIT")).await {
            Ok(_) => self.waiters.drain(..).for_each(|waiter| drop(waiter.send(Ok(())))),
            Err(error) => self.abort(error).await,
        }
    }

    /// Runs a statement about the savepoint, and aborts the whole group if it fails.
    async fn run_or_abort(&mut self, sql: &'static str) {
        if let Err(error) = self.connection.run(Statement::bare(sql)).await {
            self.abort(error).await;
        }
    }

    /// Rolls back the transaction that did not finish, and keeps the work of those that did.
    async fn roll_back_latest(&mut self) {
        if self.waiters.is_empty() {
            self.abort(StoreError::Aborted).await;
        } else {
            self.run_or_abort("ROLLBACK TO finished").await;
        }
    }

    async fn abort(&mut self, cause: StoreError) {
        // This fails only if the transaction is gone already.
        let _ = self.connection.run(Statement::bare("ROLLBACK")).await;
        let cause = Arc::new(cause);
        self.waiters.drain(..).for_each(|waiter| drop(waiter.send(Err(cause.clone()))));
    }
}

impl Transaction {
    pub(crate) fn is_on_postgres(&self) -> bool {
        self.group.as_ref().is_some_and(|group| matches!(group.connection, Connection::Postgres(_)))
    }

    pub(crate) async fn run(&mut self, statement: Statement) -> Result<QueryResult> {
        let group = self.group.as_mut().ok_or(StoreError::Aborted)?;
        // The state stays `Aborted` if the statement fails, or if this future is dropped.
        let result = match std::mem::replace(&mut self.state, State::Aborted) {
            State::Aborted => return Err(StoreError::Aborted),
            State::Empty if group.waiters.is_empty() => group.connection.begin_with(self.token, statement).await?,
            State::Empty | State::Open => group.connection.run(statement).await?,
        };
        self.state = State::Open;
        Ok(result)
    }

    /// Returns once the work is on disk. After its first poll, the commit goes on even if this future is dropped.
    pub(crate) async fn commit(mut self) -> Result<()> {
        let mut group = match self.state {
            State::Empty => return Ok(()),
            State::Aborted => return Err(StoreError::Aborted),
            State::Open => self.group.take().ok_or(StoreError::Aborted)?,
        };
        let (writer, (waiter, committed)) = (self.writer.clone(), oneshot::channel());
        group.waiters.push(waiter);
        tokio::spawn(async move {
            if writer.queue_length.load(Ordering::Relaxed) == 0 {
                group.commit().await;
            } else if group.waiters.len() > 1 {
                group.run_or_abort("RELEASE finished; SAVEPOINT finished").await;
            } else {
                group.run_or_abort("SAVEPOINT finished").await;
                drop(group);
                // The queue is fair, so all who are in it now have their turn before this commit.
                writer.group.lock().await.commit().await;
            }
        });
        committed.await.map_err(|_| StoreError::Disconnected)?.map_err(StoreError::CommitFailed)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // The connection stays locked until the work is undone. With no runtime left, closing it does the same.
        if self.state != State::Empty
            && let Some(mut group) = self.group.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(async move { group.roll_back_latest().await });
        }
    }
}
