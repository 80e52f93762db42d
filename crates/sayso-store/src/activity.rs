//! Adds up the daily totals of requests, taps and usage, by day, project or account.

use sayso_core::id::ProjectName;
use sayso_core::origin::Account;
use sayso_core::time::Date;
use sayso_core::usage::Usage;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::people::linked_accounts;
use crate::row::Row;
use crate::usage::{sums, usage};
use crate::{Queries, Result};

/// How many requests were made, and how many of their cards were approved and denied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub requests: u64,
    pub approved: u64,
    pub denied: u64,
}

/// The figures of one day, project or account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub counts: Counts,
    pub usage: Usage,
}

/// Whose totals to add up, and from which day.
#[derive(Clone, Copy, Debug)]
pub struct ActivityScope<'a> {
    pub first_day: Date,
    /// With nobody named, everyone's.
    pub person: Option<&'a Account>,
}

impl Queries {
    /// Returns the totals of each day that has any.
    pub async fn activity_by_day(&mut self, scope: ActivityScope<'_>) -> Result<Vec<(Date, Totals)>> {
        self.activity_by("day", scope, u32::MAX).await
    }

    /// Returns the totals of each project, dearest and then busiest first.
    pub async fn activity_by_project(&mut self, scope: ActivityScope<'_>) -> Result<Vec<(ProjectName, Totals)>> {
        self.activity_by("project", scope, u32::MAX).await
    }

    /// Returns the totals of up to `most` accounts, dearest and then busiest first.
    pub async fn activity_by_account(&mut self, scope: ActivityScope<'_>, most: u32) -> Result<Vec<(Account, Totals)>> {
        self.activity_by("account", scope, most).await
    }

    /// Returns whether there are more than `count` daily totals from a day on. It reads no more than that.
    pub async fn has_more_activity_than(&mut self, first_day: Date, count: u32) -> Result<bool> {
        let sql = "SELECT 1 FROM daily_activity WHERE day >= $1 LIMIT 1 OFFSET $2";
        Ok(self.fetch_optional(sql, args![first_day, count], |_| Ok(())).await?.is_some())
    }

    /// Returns whether more than `count` decided cards are on record. It reads no more than that.
    pub async fn has_more_decisions_than(&mut self, count: u32) -> Result<bool> {
        Ok(self.fetch_optional("SELECT 1 FROM decisions LIMIT 1 OFFSET $1", args![count], |_| Ok(())).await?.is_some())
    }

    async fn activity_by<T: Column>(
        &mut self,
        column: &str,
        scope: ActivityScope<'_>,
        most: u32,
    ) -> Result<Vec<(T, Totals)>> {
        let whose = if scope.person.is_some() { concat!("account IN ", linked_accounts!()) } else { "$1 = ''" };
        let (used, counted) = (sums!(), sums!("asked", "approved", "denied"));
        let sql = format!(
            "SELECT item, {used}, {counted} FROM (
                 SELECT {column} AS item, {used}, 0 AS asked, 0 AS approved, 0 AS denied
                 FROM daily_usage WHERE {whose} AND day >= $2 GROUP BY {column}
                 UNION ALL SELECT {column}, 0, 0, 0, 0, 0, 0, SUM(requests), SUM(approved), SUM(denied)
                 FROM daily_activity WHERE {whose} AND day >= $2 GROUP BY {column}
             ) AS both_kinds GROUP BY item ORDER BY SUM(cost) DESC, SUM(asked) DESC, item LIMIT $3"
        );
        let totals = |row: &mut Row| {
            let counts =
                Counts { requests: row.get("asked")?, approved: row.get("approved")?, denied: row.get("denied")? };
            Ok((row.get("item")?, Totals { counts, usage: usage(row)? }))
        };
        let person = scope.person.map(ToString::to_string).unwrap_or_default();
        self.fetch_decodable(AssertSqlSafe(sql), args![person, scope.first_day, most], totals).await
    }
}
