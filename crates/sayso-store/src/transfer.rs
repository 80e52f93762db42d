//! Copying a SQLite store to PostgreSQL, whole or not at all.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Connection as _, PgConnection, SqliteConnection, query, query_scalar};

use crate::connection::{Access, postgres, sqlite};
use crate::store::Backend;
use crate::{Result, Store, StoreError};

const CHUNK_BYTES: usize = 1 << 20;

impl Store {
    /// Copies every row into an empty PostgreSQL store, and returns each table with its count.
    pub async fn copy_to(&self, target: &Self) -> Result<Vec<(String, u64)>> {
        let _no_gateway = self.lock_for_gateway()?;
        let (Backend::Sqlite(file), Backend::Postgres(server)) = (&self.backend, &target.backend) else {
            return Err(StoreError::Unsupported("a store is copied from SQLite to PostgreSQL, and no other way"));
        };
        let mut from = sqlite::Connection::new(&file.path, Access::ReadOnly);
        let mut to = postgres::Connection::new(server, Access::ReadWrite);
        let (mut from, mut to) = (from.connect().await?.begin().await?, to.connect().await?.begin().await?);
        sqlx::raw_sql("SET LOCAL idle_in_transaction_session_timeout = 0; SELECT take_turn(0)")
            .execute(&mut *to)
            .await?;

        // The order of their creation puts each table after those that it refers to. Triggers fill the tables that are left out.
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '*sqlite_*' AND name NOT IN ('_sqlx_migrations', 'recent_usage', 'daily_activity') ORDER BY rowid";
        let mut copied = Vec::new();
        for table in query_scalar::<_, String>(sql).fetch_all(&mut *from).await? {
            let rows = copy_table(&mut from, &mut to, &table).await?;
            copied.push((table, rows));
        }
        to.commit().await?;
        Ok(copied)
    }
}

/// Copies one table. The names of tables and columns come from Sayso's own schema, so they are safe in SQL.
async fn copy_table(from: &mut SqliteConnection, to: &mut PgConnection, table: &str) -> Result<u64> {
    if query(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1"))).fetch_optional(&mut *to).await?.is_some() {
        return Err(StoreError::Unsupported(
            "the PostgreSQL store is not empty, so nothing was copied; use a new database",
        ));
    }
    let columns: Vec<String> =
        query_scalar("SELECT name FROM pragma_table_info($1)").bind(table).fetch_all(&mut *from).await?;
    // SQLite's `quote` writes a value as CSV does, if CSV is told to use single quotes and the word NULL.
    // Bytes are written in PostgreSQL's hex format.
    let line = columns
        .iter()
        .map(|column| format!("IIF(typeof({column}) = 'blob', '\\x' || hex({column}), quote({column}))"))
        .collect::<Vec<_>>()
        .join(" || ',' || ");
    let mut copy = to
        .copy_in_raw(&format!("COPY {table} ({}) FROM STDIN (FORMAT csv, QUOTE '''', NULL 'NULL')", columns.join(", ")))
        .await?;
    let sql = AssertSqlSafe(format!("SELECT {line} || char(10) FROM {table}"));
    let mut lines = query_scalar::<_, String>(sql).fetch(&mut *from);
    let mut chunk = String::new();
    while let Some(line) = lines.try_next().await? {
        chunk += &line;
        if chunk.len() >= CHUNK_BYTES {
            copy.send(std::mem::take(&mut chunk).as_bytes()).await?;
        }
    }
    drop(lines);
    copy.send(chunk.as_bytes()).await?;
    let count = copy.finish().await?;

    if columns.iter().any(|column| column == "id") {
        let sql = format!(
            "SELECT COALESCE(MAX(id), 0) FROM (SELECT id FROM {table} UNION ALL SELECT seq FROM sqlite_sequence WHERE name = $1) WHERE typeof(id) = 'integer'"
        );
        let highest: i64 = query_scalar(AssertSqlSafe(sql)).bind(table).fetch_one(from).await?;
        query("SELECT setval(pg_get_serial_sequence($1, 'id'), $2 + 1, false)")
            .bind(table)
            .bind(highest)
            .execute(to)
            .await?;
    }
    Ok(count)
}
