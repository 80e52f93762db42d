//! A connection to either database. All that differs between the two drivers is in the modules below.

pub(crate) mod postgres;
pub(crate) mod sqlite;

use std::fmt::Write;

use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use sqlx::query::Query;
use sqlx::{Database, Either, Encode, SqlSafeStr, SqlStr, Type};

use crate::column::Value;
use crate::row::Row;
use crate::{Result, StoreError};

/// Whether the database itself lets a connection write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    ReadOnly,
    ReadWrite,
}

/// SQL with the arguments for its `$1`, `$2` and so on.
pub(crate) struct Statement {
    sql: SqlStr,
    args: Vec<Value>,
}

/// The rows that a statement returned, and how many it changed.
#[derive(Default)]
pub(crate) struct QueryResult {
    pub(crate) rows: Vec<Row>,
    pub(crate) changed: u64,
}

/// One connection, which is opened when it is first needed.
pub(crate) enum Connection {
    Sqlite(sqlite::Connection),
    Postgres(Box<postgres::Connection>),
}

impl Statement {
    pub(crate) fn new(sql: impl SqlSafeStr, args: Vec<Value>) -> Self {
        Self { sql: sql.into_sql_str(), args }
    }

    pub(crate) fn bare(sql: impl SqlSafeStr) -> Self {
        Self::new(sql, Vec::new())
    }

    fn into_query<DB: Database>(self) -> Result<Query<'static, DB, DB::Arguments>>
    where
        Option<i64>: Encode<'static, DB> + Type<DB>,
        Option<String>: Encode<'static, DB> + Type<DB>,
        Option<Vec<u8>>: Encode<'static, DB> + Type<DB>,
    {
        self.args.into_iter().try_fold(sqlx::query(self.sql), |query, value| match value {
            Value::Integer(number) => Ok(query.bind(number)),
            Value::Text(text) => Ok(query.bind(text)),
            Value::Bytes(bytes) => Ok(query.bind(bytes)),
            Value::Unencodable(why) => Err(StoreError::Unwritable(why)),
        })
    }
}

impl QueryResult {
    async fn collect<Done, DriverRow: Into<Row>>(
        mut results: BoxStream<'_, sqlx::Result<Either<Done, DriverRow>>>,
        rows_affected: fn(&Done) -> u64,
    ) -> sqlx::Result<Self> {
        let mut collected = Self::default();
        while let Some(result) = results.try_next().await? {
            match result {
                Either::Right(row) => collected.rows.push(row.into()),
                Either::Left(done) => collected.changed = rows_affected(&done),
            }
        }
        Ok(collected)
    }

    /// Decodes the first row, if there is one.
    pub(crate) fn optional<T>(mut self, decode: fn(&mut Row) -> Result<T>) -> Result<Option<T>> {
        self.rows.first_mut().map(decode).transpose()
    }

    /// Decodes the first row, which must exist.
    pub(crate) fn one<T>(self, decode: fn(&mut Row) -> Result<T>) -> Result<T> {
        self.optional(decode)?.ok_or(StoreError::Missing)
    }

    /// Decodes every row.
    pub(crate) fn all<T>(mut self, decode: fn(&mut Row) -> Result<T>) -> Result<Vec<T>> {
        self.rows.iter_mut().map(decode).collect()
    }
}

// The drivers' futures are boxed, because every future that touches the store would otherwise have room for them.
impl Connection {
    /// Runs a statement outside any transaction, and connects first if need be.
    pub(crate) async fn run_autocommit(&mut self, statement: Statement) -> Result<QueryResult> {
        self.connect().await?;
        self.run(statement).await
    }

    /// Begins a write transaction with its first statement. On PostgreSQL it fails if `token`'s lease is gone.
    pub(crate) async fn begin_with(&mut self, token: i64, statement: Statement) -> Result<QueryResult> {
        match self {
            Self::Sqlite(_) => self.run_autocommit(sqlite::begin_with(statement)).await,
            Self::Postgres(_) => {
                self.run_autocommit(postgres::begin(token)).await?;
                self.run(statement).await
            }
        }
    }

    /// Runs a statement in the open transaction. It never reconnects, as a new connection would not be in it.
    pub(crate) async fn run(&mut self, statement: Statement) -> Result<QueryResult> {
        match self {
            Self::Sqlite(connection) => Box::pin(connection.run(statement)).await,
            Self::Postgres(connection) => Box::pin(connection.run(statement)).await,
        }
    }

    async fn connect(&mut self) -> Result<()> {
        match self {
            Self::Sqlite(connection) => Box::pin(connection.connect()).await.map(drop),
            Self::Postgres(connection) => Box::pin(connection.connect()).await.map(drop),
        }
    }
}

/// Builds a table whose `column1` holds each of the values once, and returns it with its arguments.
///
/// SQLite builds an index for a list after `IN`, and none for this. The table is padded with nulls to a power of two,
/// so that few statements are prepared.
pub(crate) fn table_of(values: impl IntoIterator<Item = Value>) -> (String, Vec<Value>) {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable();
    values.dedup();
    values.resize_with(values.len().next_power_of_two(), || Value::Text(None));
    let mut table = String::from("(VALUES ($1)");
    // Writing to a string can't fail.
    let _ = (2..=values.len()).try_for_each(|number| write!(table, ", (${number})"));
    (table + ") AS wanted", values)
}
