//! Bringing a store's schema up to date, with sqlx's migrator.

use std::sync::LazyLock;

use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{Connection, Executor, PgConnection, SqlStr, SqliteConnection};

use crate::restore::MARK_RESTORED;
use crate::{Result, StateKey, StoreError};

// sqlx's `migrate!` would find these files itself, but it compiles sqlx and SQLite a second time, for the compiler.
static SQLITE: LazyLock<Migrator> = LazyLock::new(|| {
    migrator([
        ("initial", include_str!("../migrations/sqlite/0001_initial.sql")),
        ("facts", include_str!("../migrations/sqlite/0002_facts.sql")),
        ("team", include_str!("../migrations/sqlite/0003_team.sql")),
    ])
});
static POSTGRES: LazyLock<Migrator> = LazyLock::new(|| {
    migrator([
        ("initial", include_str!("../migrations/postgres/0001_initial.sql")),
        ("facts", include_str!("../migrations/postgres/0002_facts.sql")),
        ("team", include_str!("../migrations/postgres/0003_team.sql")),
    ])
});

const VERSION: &str = "SELECT MAX(version) FROM _sqlx_migrations";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Schema {
    Missing,
    Current,
    Outdated,
}

/// Makes a migrator from each migration's name and SQL, in order of version.
fn migrator(files: impl IntoIterator<Item = (&'static str, &'static str)>) -> Migrator {
    let migration = |(version, (name, sql)): (i64, (&'static str, _))| {
        Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    };
    Migrator::with_migrations((1..).zip(files).map(migration).collect())
}

/// Returns whether a SQLite database has ever been migrated.
pub(crate) async fn has_schema(connection: &mut SqliteConnection) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = '_sqlx_migrations')";
    Ok(sqlx::query_scalar(sql).fetch_one(connection).await?)
}

/// Migrates a SQLite store. All its migrations share one transaction, so a failure leaves the store as it was.
pub(crate) async fn migrate_sqlite(connection: &mut SqliteConnection) -> Result<()> {
    let schema = compare(sqlx::query_scalar(VERSION).fetch_one(&mut *connection).await, &SQLITE)?;
    if schema != Schema::Current {
        let journal_mode: String = sqlx::query_scalar("PRAGMA journal_mode").fetch_one(&mut *connection).await?;
        // sqlx takes no lock on SQLite, and two commands may start together.
        let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
        SQLITE.run_direct(None, &mut *transaction, false).await?;
        // The first release did not mark its backups, but unlike a store in use they have no write-ahead log.
        if schema == Schema::Outdated && journal_mode != "wal" {
            sqlx::query(MARK_RESTORED).bind(StateKey::Restored.to_string()).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
    }
    // The read opens the log, so that it exists for as long as this connection does.
    connection.execute("PRAGMA journal_mode = WAL; PRAGMA schema_version").await?;
    Ok(())
}

/// Migrates a PostgreSQL store.
pub(crate) async fn migrate_postgres(connection: &mut PgConnection) -> Result<()> {
    match compare(sqlx::query_scalar(VERSION).fetch_one(&mut *connection).await, &POSTGRES)? {
        Schema::Current => Ok(()),
        Schema::Missing | Schema::Outdated => Ok(POSTGRES.run_direct(None, connection, false).await?),
    }
}

/// Compares a store's version with this build's, and refuses a newer store before anything is written to it.
fn compare(found: sqlx::Result<Option<i64>>, migrator: &Migrator) -> Result<Schema> {
    let known = migrator.iter().map(|migration| migration.version).max().unwrap_or_default();
    // A new store has no table of migrations. Any other failure comes up again in the migrator.
    match found.ok().flatten().unwrap_or_default() {
        found if found > known => Err(StoreError::Newer { found, known }),
        found if found == known => Ok(Schema::Current),
        0 => Ok(Schema::Missing),
        _ => Ok(Schema::Outdated),
    }
}
