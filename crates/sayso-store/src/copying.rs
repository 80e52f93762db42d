//! Moving a SQLite store to PostgreSQL, whole or not at all.

use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, PgConnection};

use crate::link::postgres::in_time;
use crate::link::sqlite;
use crate::store::Site;
use crate::{Result, Store, StoreError};

const CHUNK_BYTES: usize = 1 << 20;

impl Store {
    /// Copies every row into an empty PostgreSQL store, and returns each table with its count.
    pub async fn copy_to(&self, target: &Self) -> Result<Vec<(String, u64)>> {
        let _no_gateway = self.lock_for_gateway()?;
        let (Site::File(path), Site::Server(server)) = (&self.site, &target.site) else {
            return Err(StoreError::Unsupported("a store is copied from SQLite to PostgreSQL, and no other way"));
        };
        let (mut from, mut to) = (sqlite::connect(path)?, in_time(server.connect()).await?);
        let (from, mut to) = (from.transaction()?, to.begin().await?);
        sqlx::raw_sql("SET LOCAL idle_in_transaction_session_timeout = 0; SELECT take_turn(0)")
            .execute(&mut *to)
            .await?;

        // In the order of their making, which puts each table after those that it refers to.
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '*sqlite_*' AND name <> '_sqlx_migrations' ORDER BY rowid";
        let mut copied = Vec::new();
        for table in names(&from, sql, [])? {
            let rows = copy_table(&from, &mut to, &table).await?;
            copied.push((table, rows));
        }
        to.commit().await?;
        Ok(copied)
    }
}

/// The names of tables and columns come from Sayso's own schema.
async fn copy_table(from: &rusqlite::Connection, to: &mut PgConnection, table: &str) -> Result<u64> {
    if sqlx::query(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1"))).fetch_optional(&mut *to).await?.is_some() {
        return Err(StoreError::Unsupported(
            "the PostgreSQL store is not empty, so nothing was copied; use a new database",
        ));
    }
    let columns = names(from, "SELECT name FROM pragma_table_info($1)", [table])?;
    // SQLite's `quote` writes a value as CSV does, if CSV is told to use single quotes and the word NULL.
    let line = columns.iter().map(|column| format!("quote({column})")).collect::<Vec<_>>().join(" || ',' || ");
    let mut lines = from.prepare(&format!("SELECT {line} || char(10) FROM {table}"))?;
    let mut copy = to
        .copy_in_raw(&format!("COPY {table} ({}) FROM STDIN (FORMAT csv, QUOTE '''', NULL 'NULL')", columns.join(", ")))
        .await?;
    let mut chunk = String::new();
    for line in lines.query_map([], |row| row.get::<_, String>(0))? {
        chunk += &line?;
        if chunk.len() >= CHUNK_BYTES {
            copy.send(std::mem::take(&mut chunk).as_bytes()).await?;
        }
    }
    copy.send(chunk.as_bytes()).await?;
    let count = copy.finish().await?;

    if columns.iter().any(|column| column == "id") {
        let sql = format!(
            "SELECT COALESCE(MAX(id), 0) FROM (SELECT id FROM {table} UNION ALL SELECT seq FROM sqlite_sequence WHERE name = $1) WHERE typeof(id) = 'integer'"
        );
        let highest: i64 = from.query_row(&sql, [table], |row| row.get(0))?;
        sqlx::query("SELECT setval(pg_get_serial_sequence($1, 'id'), $2 + 1, false)")
            .bind(table)
            .bind(highest)
            .execute(to)
            .await?;
    }
    Ok(count)
}

fn names(from: &rusqlite::Connection, sql: &str, args: impl rusqlite::Params) -> rusqlite::Result<Vec<String>> {
    from.prepare(sql)?.query_map(args, |row| row.get(0))?.collect()
}
