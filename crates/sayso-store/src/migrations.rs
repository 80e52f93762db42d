//! Bringing a store's schema up to date, with sqlx's migrator.

use sqlx::migrate::Migrator;
use sqlx::{Connection, Executor, PgConnection, SqliteConnection};

use crate::{Result, StoreError};

static SQLITE: Migrator = sqlx::migrate!("./migrations/sqlite");
static POSTGRES: Migrator = sqlx::migrate!("./migrations/postgres");

const VERSION: &str = "SELECT MAX(version) FROM _sqlx_migrations";

enum Schema {
    Current,
    Outdated,
}

/// Migrates a SQLite store. All its migrations share one transaction, so a failure leaves the store as it was.
pub(crate) async fn migrate_sqlite(connection: &mut SqliteConnection) -> Result<()> {
    let schema = compare(sqlx::query_scalar(VERSION).fetch_one(&mut *connection).await, &SQLITE)?;
    connection.execute("PRAGMA journal_mode = WAL").await?;
    if let Schema::Outdated = schema {
        // sqlx takes no lock on SQLite, and two commands may start together.
        let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
        SQLITE.run_direct(None, &mut *transaction, false).await?;
        transaction.commit().await?;
    }
    Ok(())
}

/// Migrates a PostgreSQL store.
pub(crate) async fn migrate_postgres(connection: &mut PgConnection) -> Result<()> {
    match compare(sqlx::query_scalar(VERSION).fetch_one(&mut *connection).await, &POSTGRES)? {
        Schema::Current => Ok(()),
        Schema::Outdated => Ok(POSTGRES.run_direct(None, connection, false).await?),
    }
}

/// Compares a store's version with this build's, and refuses a newer store before anything is written to it.
fn compare(found: sqlx::Result<Option<i64>>, migrator: &Migrator) -> Result<Schema> {
    let known = migrator.iter().map(|migration| migration.version).max().unwrap_or_default();
    // A new store has no table of migrations. Any other failure comes up again in the migrator.
    match found.ok().flatten().unwrap_or_default() {
        found if found > known => Err(StoreError::Newer { found, known }),
        found if found == known => Ok(Schema::Current),
        _ => Ok(Schema::Outdated),
    }
}
