//! PostgreSQL. A connection that breaks is made again before the next transaction.

use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use sayso_core::secret::Secret;
use sqlx::postgres::{PgConnectOptions, PgDatabaseError, PgSeverity};
use sqlx::{AssertSqlSafe, ConnectOptions, Either, Executor, PgConnection};

use super::{Statement, Yield};
use crate::column::Value;
use crate::{Result, StoreError};

/// A server that says nothing for this long is taken to be gone.
const SERVER_DEADLINE: Duration = Duration::from_secs(30);

pub(crate) struct Link {
    options: Arc<PgConnectOptions>,
    /// None until it is needed, and again once it has broken.
    connection: Option<PgConnection>,
}

impl Link {
    pub(crate) fn to(options: &Arc<PgConnectOptions>) -> super::Link {
        super::Link::Postgres(Box::new(Self { options: options.clone(), connection: None }))
    }

    pub(crate) async fn connect(&mut self) -> Result<&mut PgConnection> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => in_time(self.options.connect()).await?,
        };
        Ok(self.connection.insert(connection))
    }

    pub(super) async fn run(&mut self, statement: Statement) -> Result<Yield> {
        let connection = self.connection.as_mut().ok_or(StoreError::Disconnected)?;
        let outcome = in_time(execute(connection, statement)).await;
        if outcome.as_ref().is_err_and(|error| !is_survivable(error)) {
            self.connection = None;
        }
        outcome
    }
}

pub(crate) fn options(url: &Secret, password: Option<&Secret>) -> Result<PgConnectOptions> {
    // The library's error may repeat the URL.
    let options: PgConnectOptions = url
        .expose()
        .parse()
        .map_err(|_| StoreError::Unsupported("the URL is not of the form postgres://user@host/database"))?;
    let options = password.iter().fold(options, |options, password| options.password(password.expose()));
    let settings = [
        // Frees the write lock if its holder freezes, well before that gateway's lease runs out.
        ("idle_in_transaction_session_timeout", "3s"),
        ("lock_timeout", "10s"),
        ("client_min_messages", "error"),
        // A plan made while a queue's table was empty would go on reading it whole once it has filled. Where a table
        // must be read whole, the high cost that this puts on it would otherwise set off the compiler.
        ("enable_seqscan", "off"),
        ("jit", "off"),
    ];
    Ok(options.application_name("sayso").options(settings).statement_cache_capacity(200).disable_statement_logging())
}

/// `take_turn` waits for the write lock, and fails if the token has been struck off.
pub(crate) fn begin(token: i64) -> Statement {
    Statement::bare(AssertSqlSafe(format!("BEGIN; SELECT take_turn({token})")))
}

pub(crate) async fn in_time<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(SERVER_DEADLINE, call).await.map_err(|_| StoreError::Disconnected)??)
}

/// Whether the server refused one statement, and did not end the session.
fn is_survivable(error: &StoreError) -> bool {
    let StoreError::Postgres(sqlx::Error::Database(error)) = error else { return false };
    error.try_downcast_ref::<PgDatabaseError>().is_some_and(|error| error.severity() == PgSeverity::Error)
}

async fn execute(connection: &mut PgConnection, Statement { sql, args, .. }: Statement) -> sqlx::Result<Yield> {
    // Only a statement with no arguments may be several, as a transaction's opening is.
    let mut results = if args.is_empty() {
        connection.fetch_many(sql)
    } else {
        connection.fetch_many(args.into_iter().fold(sqlx::query(sql), |query, value| match value {
            Value::Integer(number) => query.bind(number),
            Value::Text(text) => query.bind(text.as_deref()),
        }))
    };
    let mut given = Yield::default();
    while let Some(result) = results.try_next().await? {
        match result {
            Either::Right(row) => given.rows.push(row.into()),
            Either::Left(done) => given.changed = done.rows_affected(),
        }
    }
    Ok(given)
}
