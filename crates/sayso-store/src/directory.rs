//! Names and counts for the console's lists.

use sayso_core::id::{FileId, GroupName};
use sayso_core::origin::Account;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::connection::table_of;
use crate::row::Row;
use crate::{Person, Queries, Result};

/// A stored file, without its bytes.
#[derive(Clone, Debug)]
pub struct FileInfo {
    pub id: FileId,
    pub name: String,
    pub size: u64,
}

impl Queries {
    /// Returns the names of those accounts that have one.
    pub async fn names_of(&mut self, accounts: &[&Account]) -> Result<Vec<(Account, String)>> {
        if accounts.is_empty() {
            return Ok(Vec::new());
        }
        let (table, args) = table_of(accounts.iter().map(|account| account.encode()));
        let sql =
            format!("SELECT account, name FROM {table} CROSS JOIN people WHERE account = column1 AND name IS NOT NULL");
        self.fetch_decodable(AssertSqlSafe(sql), args, |row| Ok((row.get("account")?, row.get("name")?))).await
    }

    /// Returns up to `count` members of groups, in the order of the groups' names.
    pub async fn group_members(&mut self, count: u32) -> Result<Vec<(GroupName, Person)>> {
        let sql =
            "SELECT g.name AS group_name, p.account, p.name FROM group_members g JOIN people p ON p.account = g.account
                   ORDER BY g.name, g.account LIMIT $1";
        let member = |row: &mut Row| {
            Ok((row.get("group_name")?, Person { account: row.get("account")?, name: row.get("name")? }))
        };
        self.fetch_decodable(sql, args![count], member).await
    }

    /// Counts the open cards, up to `most`.
    pub async fn count_open_cards(&mut self, most: u32) -> Result<u32> {
        let sql = "SELECT COUNT(*) FROM (SELECT 1 FROM cards WHERE status = 'open' LIMIT $1) AS counted";
        self.fetch_one(sql, args![most], Row::scalar).await
    }

    /// Returns a file's name and size, or None if it has been erased.
    pub async fn file_info(&mut self, id: FileId) -> Result<Option<FileInfo>> {
        let sql = "SELECT id, name, CAST(LENGTH(bytes) AS BIGINT) AS size FROM files WHERE id = $1";
        let info = |row: &mut Row| Ok(FileInfo { id: row.get("id")?, name: row.get("name")?, size: row.get("size")? });
        self.fetch_optional(sql, args![id], info).await
    }
}
