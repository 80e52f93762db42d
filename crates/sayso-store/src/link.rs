//! One held connection, to either database. All that differs between their drivers is in the two modules below.

pub(crate) mod postgres;
pub(crate) mod sqlite;

use std::fmt::Write;

use sqlx::{SqlSafeStr, SqlStr};

use crate::Result;
use crate::column::Value;
use crate::row::Row;

pub(crate) struct Statement {
    sql: SqlStr,
    args: Vec<Value>,
    is_slow: bool,
}

/// What a statement gave.
#[derive(Default)]
pub(crate) struct Yield {
    pub(crate) rows: Vec<Row>,
    pub(crate) changed: u64,
}

pub(crate) enum Link {
    Sqlite(sqlite::Link),
    Postgres(Box<postgres::Link>),
}

impl Statement {
    pub(crate) fn new(sql: impl SqlSafeStr, args: Vec<Value>) -> Self {
        Self { sql: sql.into_sql_str(), args, is_slow: false }
    }

    pub(crate) fn bare(sql: impl SqlSafeStr) -> Self {
        Self::new(sql, Vec::new())
    }

    pub(crate) fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }
}

impl Link {
    /// Call it only between transactions: a new connection would not be in the old one's.
    pub(crate) async fn mend(&mut self) -> Result<()> {
        match self {
            Self::Sqlite(_) => Ok(()),
            Self::Postgres(link) => Box::pin(link.connect()).await.map(|_| ()),
        }
    }

    pub(crate) async fn run(&mut self, statement: Statement) -> Result<Yield> {
        match self {
            Self::Sqlite(link) => link.run(statement).await,
            // Boxed, or every future that touches the store would have room for the driver's.
            Self::Postgres(link) => Box::pin(link.run(statement)).await,
        }
    }
}

/// A table whose `column1` holds each of the values once, and its arguments. SQLite builds an index for a list after
/// `IN`, and none for this. It is padded with nulls to a power of two, so that few statements are prepared.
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
