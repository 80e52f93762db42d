//! One held connection, to either database. All that differs between their drivers is in the two modules below.

pub(crate) mod postgres;
pub(crate) mod sqlite;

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

    /// For one that waits for the disk, or walks a whole table.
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

/// `$1, $2, …`, for an `IN` list. The list is padded with nulls to a power of two, so that few statements are prepared.
pub(crate) fn text_list(values: &mut Vec<Value>) -> String {
    values.resize_with(values.len().next_power_of_two(), || Value::Text(None));
    (1..=values.len()).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
