//! PostgreSQL. A connection that breaks is opened again before the next transaction.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sayso_core::secret::Secret;
use sqlx::postgres::{PgConnectOptions, PgDatabaseError, PgQueryResult, PgSeverity, PgSslMode};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, PgConnection};
use url::Url;

use super::{Access, QueryResult, Statement};
use crate::{Result, StoreError};

/// A server that says nothing for this long is taken to be gone.
const SERVER_TIMEOUT: Duration = Duration::from_secs(30);

/// The session's settings. They are set after connecting, because PgBouncer refuses them as start-up parameters.
///
/// The idle timeout frees the write lock if its holder freezes, well before that gateway's lease runs out. Sequential
/// scans are off because a plan made while a queue's table was empty would go on reading it whole once it has filled.
/// Where a table must be read whole, the high cost that this puts on it would otherwise set off the JIT compiler.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '3s'; SET lock_timeout = '10s';
    SET client_min_messages = error; SET enable_seqscan = off; SET jit = off";

/// A connection to a PostgreSQL server.
pub(crate) struct Connection {
    options: Arc<PgConnectOptions>,
    access: Access,
    /// None until it is needed, and again once it has broken.
    open: Option<PgConnection>,
}

impl Connection {
    pub(crate) fn new(options: &Arc<PgConnectOptions>, access: Access) -> Self {
        Self { options: options.clone(), access, open: None }
    }

    /// Returns the driver's connection, and opens it if need be.
    pub(crate) async fn connect(&mut self) -> Result<&mut PgConnection> {
        let connection = match self.open.take() {
            Some(connection) => connection,
            None => with_timeout(start_session(&self.options, self.access)).await?,
        };
        Ok(self.open.insert(connection))
    }

    pub(super) async fn run(&mut self, statement: Statement) -> Result<QueryResult> {
        let connection = self.open.as_mut().ok_or(StoreError::Disconnected)?;
        // Only SQL with no arguments may hold several statements, as a transaction's opening does.
        let results = if statement.args.is_empty() {
            connection.fetch_many(statement.sql)
        } else {
            connection.fetch_many(statement.into_query::<sqlx::Postgres>()?)
        };
        let outcome = with_timeout(QueryResult::collect(results, PgQueryResult::rows_affected)).await;
        if outcome.as_ref().is_err_and(|error| !leaves_session_open(error)) {
            self.open = None;
        }
        outcome
    }
}

async fn start_session(options: &PgConnectOptions, access: Access) -> sqlx::Result<PgConnection> {
    let mut connection = options.connect().await?;
    connection.execute(SETTINGS).await?;
    if access == Access::ReadOnly {
        connection.execute("SET default_transaction_read_only = on").await?;
    }
    Ok(connection)
}

/// Parses a URL. Unless `sslmode` says otherwise, a server on another machine must prove its name over TLS.
pub(crate) fn options(url: &Secret, password: Option<&Secret>) -> Result<PgConnectOptions> {
    let cert_file = std::env::var_os("SSL_CERT_FILE").filter(|_| std::env::var_os("PGSSLROOTCERT").is_none());
    options_trusting(url, password, cert_file.map(PathBuf::from).filter(|file| file.is_file()))
}

/// The authorities in `cert_file` are trusted beside the public ones, unless the URL names its own.
fn options_trusting(url: &Secret, password: Option<&Secret>, cert_file: Option<PathBuf>) -> Result<PgConnectOptions> {
    // The libraries' errors may repeat the URL, with its password.
    let malformed = || StoreError::Unsupported("the URL is not of the form postgres://user@host/database");
    let url: Url = url.expose().parse().map_err(|_| malformed())?;
    let mut options = PgConnectOptions::from_url(&url).map_err(|_| malformed())?;
    if let Some(password) = password {
        options = options.password(password.expose());
    }
    let names_authority = url.query_pairs().any(|(key, _)| ["sslrootcert", "ssl-root-cert", "ssl-ca"].contains(&&*key));
    if let Some(file) = cert_file.filter(|_| !names_authority) {
        options = options.ssl_root_cert(file);
    }
    let names_ssl_mode = url.query_pairs().any(|(key, _)| key == "sslmode" || key == "ssl-mode")
        || std::env::var("PGSSLMODE").is_ok_and(|mode| mode.parse::<PgSslMode>().is_ok());
    if !names_ssl_mode && !is_local(&options) {
        options = options.ssl_mode(PgSslMode::VerifyFull);
    }
    Ok(options
        .application_name("sayso")
        .extra_float_digits(None)
        .statement_cache_capacity(200)
        .disable_statement_logging())
}

fn is_local(options: &PgConnectOptions) -> bool {
    let host = options.get_host().trim_matches(['[', ']']);
    options.get_socket().is_some()
        || host.starts_with('/')
        || host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Begins a write transaction. `take_turn` waits for the write lock, and fails if the token's lease is gone.
pub(super) fn begin(token: i64) -> Statement {
    Statement::bare(AssertSqlSafe(format!("BEGIN; SELECT take_turn({token})")))
}

pub(crate) async fn with_timeout<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(SERVER_TIMEOUT, call).await.map_err(|_| StoreError::Disconnected)??)
}

fn leaves_session_open(error: &StoreError) -> bool {
    let StoreError::Database(sqlx::Error::Database(error)) = error else { return false };
    error.try_downcast_ref::<PgDatabaseError>().is_some_and(|error| error.severity() == PgSeverity::Error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_server_is_verified_unless_the_url_says_otherwise() {
        for (url, expected) in [
            ("postgres://sayso@db.example.com/sayso", "VerifyFull"),
            ("postgres://sayso@10.0.0.7/sayso", "VerifyFull"),
            ("postgres://sayso@localhost/sayso?host=db.example.com", "VerifyFull"),
            ("postgres://sayso@db.example.com/sayso?sslmode=disable", "Disable"),
            ("postgres://sayso@db.example.com/sayso?sslmode=prefer", "Prefer"),
            ("postgres://sayso@localhost/sayso", "Prefer"),
            ("postgres://sayso@127.0.0.1/sayso", "Prefer"),
            ("postgres://sayso@[::1]/sayso", "Prefer"),
            ("postgres:///sayso?host=/run/postgresql", "Prefer"),
        ] {
            let mode = options(&Secret::new(url), None).unwrap().get_ssl_mode();
            assert_eq!(format!("{mode:?}"), expected, "{url}");
        }
    }

    #[test]
    fn the_certificate_file_is_trusted_unless_the_url_names_an_authority() {
        for (query, expected) in [("", "company.pem"), ("?sslrootcert=own.pem", "own.pem")] {
            let url = Secret::new(format!("postgres://sayso@db.example.com/sayso{query}"));
            let used = options_trusting(&url, None, Some("company.pem".into())).unwrap().to_url_lossy();
            assert!(used.query_pairs().any(|(key, file)| key == "sslrootcert" && file.contains(expected)), "{used}");
        }
    }

    #[test]
    fn no_setting_is_sent_as_a_start_up_parameter() {
        assert_eq!(options(&Secret::new("postgres://sayso@localhost/sayso"), None).unwrap().get_options(), None);
    }
}
