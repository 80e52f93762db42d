//! Requests and taps by day, which triggers count as they happen.

use sayso_core::id::ProjectName;
use sayso_core::origin::Account;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::people::linked_accounts;
use crate::row::Row;
use crate::{Queries, Result};

/// How many requests were made, and how many of their cards were approved and denied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub requests: u64,
    pub approved: u64,
    pub denied: u64,
}

/// Whose counts to add up, and from which day. Days are in UTC, and are numbered from 1970.
#[derive(Clone, Copy, Debug)]
pub struct ActivityScope<'a> {
    pub first_day: i64,
    /// With nobody named, everyone's.
    pub person: Option<&'a Account>,
}

impl Queries {
    /// Returns the counts of each day that has any.
    pub async fn activity_by_day(&mut self, scope: ActivityScope<'_>) -> Result<Vec<(i64, Counts)>> {
        self.activity_by("day", scope, u32::MAX).await
    }

    /// Returns the counts of each project, busiest first.
    pub async fn activity_by_project(&mut self, scope: ActivityScope<'_>) -> Result<Vec<(ProjectName, Counts)>> {
        self.activity_by("project", scope, u32::MAX).await
    }

    /// Returns the counts of the `most` busiest accounts, busiest first.
    pub async fn activity_by_account(&mut self, scope: ActivityScope<'_>, most: u32) -> Result<Vec<(Account, Counts)>> {
        self.activity_by("account", scope, most).await
    }

    async fn activity_by<T: Column>(
        &mut self,
        column: &str,
        scope: ActivityScope<'_>,
        most: u32,
    ) -> Result<Vec<(T, Counts)>> {
        let whose = if scope.person.is_some() { concat!("account IN ", linked_accounts!()) } else { "$1 = ''" };
        let sql = format!(
            "SELECT {column} AS item, CAST(SUM(requests) AS BIGINT) AS requests, CAST(SUM(approved) AS BIGINT) AS approved,
                    CAST(SUM(denied) AS BIGINT) AS denied
             FROM daily_activity WHERE {whose} AND day >= $2 GROUP BY {column} ORDER BY 2 DESC, 1 LIMIT $3"
        );
        let counts = |row: &mut Row| {
            let (requests, approved, denied) = (row.get("requests")?, row.get("approved")?, row.get("denied")?);
            Ok((row.get("item")?, Counts { requests, approved, denied }))
        };
        let person = scope.person.map(ToString::to_string).unwrap_or_default();
        self.fetch_decodable(AssertSqlSafe(sql), args![person, scope.first_day, most], counts).await
    }
}
