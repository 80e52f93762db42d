//! One held connection, to either database. All that differs between their drivers is here.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::postgres::{PgConnectOptions, PgDatabaseError, PgRow, PgSeverity};
use sqlx::query::Query;
use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Database, Either, Encode, Executor, PgConnection, Row as _, SqlSafeStr, SqlStr,
    SqliteConnection, Type,
};

use crate::column::{Column, Value};
use crate::{Record, Result, StoreError};

/// A server that says nothing for this long is taken to be gone.
const SERVER_DEADLINE: Duration = Duration::from_secs(30);

pub(crate) struct Statement {
    pub(crate) sql: SqlStr,
    pub(crate) args: Vec<Value>,
}

/// What a statement gave.
#[derive(Default)]
pub(crate) struct Yield {
    pub(crate) rows: Vec<Row>,
    pub(crate) changed: u64,
}

#[derive(Clone)]
pub(crate) enum Options {
    Sqlite(Arc<SqliteConnectOptions>),
    Postgres(Arc<PgConnectOptions>),
}

pub(crate) enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

pub(crate) struct Link {
    options: Options,
    /// None until it is needed, and again once it has broken.
    connection: Option<Connection>,
}

impl Link {
    pub(crate) fn new(options: Options) -> Self {
        Self { options, connection: None }
    }

    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.options, Options::Postgres(_))
    }

    /// Call it only between transactions: a new connection would not be in the old one's.
    pub(crate) async fn connect(&mut self) -> Result<&mut Connection> {
        let connection = match (self.connection.take(), &self.options) {
            (Some(connection), _) => connection,
            (None, Options::Sqlite(options)) => Connection::Sqlite(options.connect().await?),
            (None, Options::Postgres(options)) => Connection::Postgres(in_time(options.connect()).await?),
        };
        Ok(self.connection.insert(connection))
    }

    /// Runs statements in order, and returns what the last one gave.
    pub(crate) async fn run(&mut self, statements: Vec<Statement>) -> Result<Yield> {
        match self.connection.as_mut().ok_or(StoreError::Disconnected)? {
            Connection::Sqlite(connection) => on_sqlite(connection, statements).await,
            Connection::Postgres(connection) => {
                let outcome = in_time(on_postgres(connection, statements)).await;
                if outcome.as_ref().is_err_and(|error| !is_survivable(error)) {
                    self.connection = None;
                }
                outcome
            }
        }
    }
}

pub(crate) async fn in_time<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(SERVER_DEADLINE, call).await.map_err(|_| StoreError::Disconnected)??)
}

/// Whether the server refused one statement, and did not end the session.
fn is_survivable(error: &StoreError) -> bool {
    let StoreError::Database(sqlx::Error::Database(error)) = error else { return false };
    error.try_downcast_ref::<PgDatabaseError>().is_some_and(|error| error.severity() == PgSeverity::Error)
}

/// sqlx runs SQLite on a thread of its own, and the trip there costs more than most statements. So they go together.
async fn on_sqlite(connection: &mut SqliteConnection, statements: Vec<Statement>) -> Result<Yield> {
    let Statement { sql, args } = joined(statements);
    let mut results = connection.fetch_many(bound(sqlx::query(sql), args));
    let (mut last, mut rows) = (Yield::default(), Vec::new());
    while let Some(result) = results.try_next().await? {
        match result {
            Either::Right(row) => rows.push(Row::new(Cells::Sqlite(row))),
            Either::Left(done) => last = Yield { rows: std::mem::take(&mut rows), changed: done.rows_affected() },
        }
    }
    Ok(last)
}

async fn on_postgres(connection: &mut PgConnection, statements: Vec<Statement>) -> sqlx::Result<Yield> {
    let mut last = Yield::default();
    for Statement { sql, args } in statements {
        // Only a statement with no arguments may be several, as a transaction's opening is.
        let mut results = if args.is_empty() {
            connection.fetch_many(sql)
        } else {
            connection.fetch_many(bound(sqlx::query(sql), args))
        };
        last = Yield::default();
        while let Some(result) = results.try_next().await? {
            match result {
                Either::Right(row) => last.rows.push(Row::new(Cells::Postgres(row))),
                Either::Left(done) => last.changed = done.rows_affected(),
            }
        }
    }
    Ok(last)
}

/// One script, with each statement's `$N` moved up past the arguments of those before it.
fn joined(statements: Vec<Statement>) -> Statement {
    let statements = match <[Statement; 1]>::try_from(statements) {
        Ok([only]) => return only,
        Err(statements) => statements,
    };
    let (mut script, mut all) = (String::new(), Vec::new());
    for Statement { sql, args } in statements {
        let mut pieces = sql.as_str().split('$');
        script.extend(pieces.next());
        for piece in pieces {
            let (digits, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            let _ = write!(script, "${}{rest}", digits.parse::<usize>().unwrap_or_default() + all.len());
        }
        script.push(';');
        all.extend(args);
    }
    Statement { sql: AssertSqlSafe(script).into_sql_str(), args: all }
}

fn bound<DB: Database>(query: Query<'static, DB, DB::Arguments>, args: Vec<Value>) -> Query<'static, DB, DB::Arguments>
where
    Option<i64>: Encode<'static, DB> + Type<DB>,
    Option<String>: Encode<'static, DB> + Type<DB>,
{
    args.into_iter().fold(query, |query, value| match value {
        Value::Integer(number) => query.bind(number),
        Value::Text(text) => query.bind(text),
    })
}

/// A row, read from left to right.
pub(crate) struct Row {
    cells: Cells,
    next: usize,
    record: Option<Record>,
}

enum Cells {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    fn new(cells: Cells) -> Self {
        Self { cells, next: 0, record: None }
    }

    /// Reads the row's id, by which an error in any later column then names it.
    pub(crate) fn id<T: Column + Clone>(&mut self, record: fn(T) -> Record) -> Result<T> {
        self.next().inspect(|id: &T| self.record = Some(record(id.clone())))
    }

    pub(crate) fn next<T: Column>(&mut self) -> Result<T> {
        let index = self.next;
        self.next += 1;
        let value = match (&self.cells, T::NULL) {
            (Cells::Sqlite(row), Value::Integer(_)) => Value::Integer(row.try_get(index)?),
            (Cells::Sqlite(row), Value::Text(_)) => Value::Text(row.try_get(index)?),
            (Cells::Postgres(row), Value::Integer(_)) => Value::Integer(row.try_get(index)?),
            (Cells::Postgres(row), Value::Text(_)) => Value::Text(row.try_get(index)?),
        };
        T::decode(value).map_err(|error| match (error, self.record.clone()) {
            (StoreError::Unreadable(why), Some(record)) => StoreError::Garbled { record, why },
            (error, _) => error,
        })
    }
}

/// `$1, $2, …`, for an `IN` list. The list is padded with nulls to a power of two, so that few statements are prepared.
pub(crate) fn text_list(values: &mut Vec<Value>) -> String {
    values.resize_with(values.len().next_power_of_two(), || Value::Text(None));
    (1..=values.len()).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
