//! A row of a result, whose columns are read by name.

use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{ColumnIndex, Decode, Type};

use crate::column::{Column, Value};
use crate::{Record, Result, StoreError};

/// A row from either database.
pub(crate) struct Row {
    driver_row: DriverRow,
    /// The record that the row holds, once its id has been read.
    record: Option<Record>,
}

enum DriverRow {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl From<SqliteRow> for Row {
    fn from(row: SqliteRow) -> Self {
        Self { driver_row: DriverRow::Sqlite(row), record: None }
    }
}

impl From<PgRow> for Row {
    fn from(row: PgRow) -> Self {
        Self { driver_row: DriverRow::Postgres(row), record: None }
    }
}

impl Row {
    /// Reads the column `id`. An error in any later column then names the record, so that it can be quarantined.
    pub(crate) fn id<T: Column + Clone>(&mut self, record: fn(T) -> Record) -> Result<T> {
        self.get("id").inspect(|id: &T| self.record = Some(record(id.clone())))
    }

    /// Names the record that an error in any later column is blamed on.
    pub(crate) fn belongs_to(&mut self, record: Record) {
        self.record = Some(record);
    }

    /// Reads a column.
    pub(crate) fn get<T: Column>(&self, name: &str) -> Result<T> {
        self.decode(name)
    }

    /// Reads the only column of a row.
    pub(crate) fn scalar<T: Column>(&mut self) -> Result<T> {
        self.decode(0)
    }

    fn decode<T: Column>(&self, column: impl ColumnIndex<SqliteRow> + ColumnIndex<PgRow>) -> Result<T> {
        let value = match &self.driver_row {
            DriverRow::Sqlite(row) => value(row, column, &T::NULL),
            DriverRow::Postgres(row) => value(row, column, &T::NULL),
        };
        value.and_then(T::decode).map_err(|error| match (error, self.record.clone()) {
            (StoreError::Unreadable(why), Some(record)) => StoreError::CorruptRow { record, why },
            (error, _) => error,
        })
    }
}

/// Reads a column as the same kind of value as `kind`.
fn value<'r, R: sqlx::Row>(row: &'r R, column: impl ColumnIndex<R>, kind: &Value) -> Result<Value>
where
    Option<i64>: Decode<'r, R::Database> + Type<R::Database>,
    Option<String>: Decode<'r, R::Database> + Type<R::Database>,
    Option<Vec<u8>>: Decode<'r, R::Database> + Type<R::Database>,
{
    let value = match kind {
        Value::Bytes(_) => row.try_get(column).map(Value::Bytes),
        Value::Integer(_) => row.try_get(column).map(Value::Integer),
        Value::Text(_) | Value::Unencodable(_) => row.try_get(column).map(Value::Text),
    };
    value.map_err(|error| match error {
        // SQLite lets any column hold any kind of value.
        sqlx::Error::ColumnDecode { .. } => StoreError::Unreadable(error.to_string()),
        error => error.into(),
    })
}
