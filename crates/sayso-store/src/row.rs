//! A row, read from left to right.

use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::column::{Column, Value};
use crate::{Record, Result, StoreError};

pub(crate) struct Row {
    cells: Cells,
    record: Option<Record>,
}

enum Cells {
    /// None stands for what is neither an integer nor text, which SQLite lets any column hold.
    Sqlite(std::vec::IntoIter<Option<Value>>),
    Postgres(PgRow, usize),
}

impl From<Vec<Option<Value>>> for Row {
    fn from(cells: Vec<Option<Value>>) -> Self {
        Self { cells: Cells::Sqlite(cells.into_iter()), record: None }
    }
}

impl From<PgRow> for Row {
    fn from(row: PgRow) -> Self {
        Self { cells: Cells::Postgres(row, 0), record: None }
    }
}

impl Row {
    /// Reads the row's id, by which an error in any later column then names it.
    pub(crate) fn id<T: Column + Clone>(&mut self, record: fn(T) -> Record) -> Result<T> {
        self.next().inspect(|id: &T| self.record = Some(record(id.clone())))
    }

    pub(crate) fn next<T: Column>(&mut self) -> Result<T> {
        self.cell(&T::NULL).and_then(T::decode).map_err(|error| self.name_in(error))
    }

    fn cell(&mut self, kind: &Value) -> Result<Value> {
        match &mut self.cells {
            Cells::Sqlite(cells) => {
                cells.next().flatten().ok_or_else(|| StoreError::Unreadable("neither an integer nor text".into()))
            }
            Cells::Postgres(row, next) => {
                let index = std::mem::replace(next, *next + 1);
                Ok(match kind {
                    Value::Integer(_) => Value::Integer(row.try_get(index)?),
                    Value::Text(_) => Value::Text(row.try_get::<Option<&str>, _>(index)?.map(Into::into)),
                })
            }
        }
    }

    fn name_in(&self, error: StoreError) -> StoreError {
        match (error, self.record.clone()) {
            (StoreError::Unreadable(why), Some(record)) => StoreError::CorruptRow { record, why },
            (error, _) => error,
        }
    }
}
