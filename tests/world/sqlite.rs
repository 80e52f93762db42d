//! A connection of the test's own to a SQLite file.

use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, SqliteConnection};

/// Opens the file as another program would, and makes it if it is missing.
pub(crate) async fn connect_to_sqlite(path: impl AsRef<Path>) -> SqliteConnection {
    SqliteConnectOptions::new().filename(path).create_if_missing(true).connect().await.unwrap()
}
