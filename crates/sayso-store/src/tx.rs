//! The handles that statements run on. Only a [`WriteTx`] has those that write.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use sqlx::SqlSafeStr;
use tracing::warn;

use crate::column::Value;
use crate::connection::{QueryResult, Statement};
use crate::readers::ReaderPool;
use crate::row::Row;
use crate::writer::Transaction;
use crate::{Result, StoreError};

/// A handle that can only read. Each statement sees what has been committed by then, and no connection is held
/// between statements.
pub struct ReadTx(Queries);

/// A transaction that reads and writes. It is rolled back unless it is committed.
pub struct WriteTx(Queries);

/// Either kind of transaction, for code that only reads.
pub trait Readable: DerefMut<Target = Queries> + Send {}

/// The statements that only read, which both kinds of transaction have.
pub struct Queries(Source);

enum Source {
    Readers(Arc<ReaderPool>),
    Writer(Transaction),
}

type Decoder<T> = fn(&mut Row) -> Result<T>;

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

impl ReadTx {
    pub(crate) fn new(readers: Arc<ReaderPool>) -> Self {
        Self(Queries(Source::Readers(readers)))
    }
}

impl WriteTx {
    pub(crate) fn new(transaction: Transaction) -> Self {
        Self(Queries(Source::Writer(transaction)))
    }

    /// Commits, and returns once the work is on disk. It fails if any statement failed or was cancelled.
    pub async fn commit(self) -> Result<()> {
        match self.0.0 {
            Source::Writer(transaction) => transaction.commit().await,
            Source::Readers(_) => Err(StoreError::Aborted),
        }
    }

    pub(crate) fn is_on_postgres(&self) -> bool {
        matches!(&self.0.0, Source::Writer(transaction) if transaction.is_on_postgres())
    }

    /// Runs a statement that writes.
    pub(crate) async fn execute(&mut self, sql: impl SqlSafeStr, args: Vec<Value>) -> Result<()> {
        self.execute_count(sql, args).await.map(drop)
    }

    /// Runs a statement that writes, and returns how many rows it changed.
    pub(crate) async fn execute_count(&mut self, sql: impl SqlSafeStr, args: Vec<Value>) -> Result<u64> {
        Ok(self.run(Statement::new(sql, args)).await?.changed)
    }

    /// Runs a statement that writes, and returns whether it changed any row.
    pub(crate) async fn execute_any(&mut self, sql: impl SqlSafeStr, args: Vec<Value>) -> Result<bool> {
        Ok(self.execute_count(sql, args).await? > 0)
    }
}

impl Queries {
    /// Returns every row, and fails if one can't be decoded.
    pub(crate) async fn fetch_all<T>(
        &mut self,
        sql: impl SqlSafeStr,
        args: Vec<Value>,
        decode: Decoder<T>,
    ) -> Result<Vec<T>> {
        self.run(Statement::new(sql, args)).await?.all(decode)
    }

    /// Returns the rows that can be decoded, and logs the others. Use it only where a missing row opens no gate.
    pub(crate) async fn fetch_decodable<T>(
        &mut self,
        sql: impl SqlSafeStr,
        args: Vec<Value>,
        decode: Decoder<T>,
    ) -> Result<Vec<T>> {
        let mut decoded = Vec::new();
        for mut row in self.run(Statement::new(sql, args)).await?.rows {
            match decode(&mut row) {
                Ok(value) => decoded.push(value),
                Err(error @ (StoreError::Unreadable(_) | StoreError::CorruptRow { .. })) => {
                    warn!("{error}; that row is left out");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(decoded)
    }

    /// Returns the first row, if there is one.
    pub(crate) async fn fetch_optional<T>(
        &mut self,
        sql: impl SqlSafeStr,
        args: Vec<Value>,
        decode: Decoder<T>,
    ) -> Result<Option<T>> {
        self.run(Statement::new(sql, args)).await?.optional(decode)
    }

    /// Returns the first row, which must exist.
    pub(crate) async fn fetch_one<T>(
        &mut self,
        sql: impl SqlSafeStr,
        args: Vec<Value>,
        decode: Decoder<T>,
    ) -> Result<T> {
        self.run(Statement::new(sql, args)).await?.one(decode)
    }

    async fn run(&mut self, statement: Statement) -> Result<QueryResult> {
        match &mut self.0 {
            Source::Readers(readers) => readers.run(statement).await,
            Source::Writer(transaction) => transaction.run(statement).await,
        }
    }
}
