//! Searches the audit.

use sayso_core::audit::{AuditEvent, AuditRow};
use sayso_core::id::RequestId;
use sayso_core::origin::Account;
use sayso_core::time::Timestamp;
use sqlx::AssertSqlSafe;

use super::{Batch, Conditions, WINDOW, Walk, merge};
use crate::audit::audit_row;
use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result};

/// The conditions that audit rows must meet. A field that is None matches every row.
#[derive(Clone, Debug, Default)]
pub struct AuditSearch {
    /// As the one concerned, or as the actor.
    pub person: Option<Account>,
    pub request: Option<RequestId>,
    pub event: Option<AuditEvent>,
    pub since: Option<Timestamp>,
    /// The first moment that is left out.
    pub until: Option<Timestamp>,
}

impl Queries {
    /// Returns a page of the audit's rows, starting below the id `before`.
    pub async fn search_audit(
        &mut self,
        search: &AuditSearch,
        before: Option<i64>,
        size: u32,
    ) -> Result<Batch<AuditRow>> {
        let Some((first, last)) = self.audit_ids_between(search.since, search.until).await? else {
            return Ok(Batch { items: Vec::new(), next: None });
        };
        let last = before.map_or(last, |before| last.min(before.saturating_sub(1)));
        let columns: &[&str] =
            if search.person.is_some() && search.request.is_none() { &["account", "actor"] } else { &[""] };
        let mut walks = Vec::new();
        for column in columns {
            let indexed = |first: i64| {
                let range = Conditions::default().and("id >= ?", &first).and("id <= ?", &last);
                match (&search.request, &search.person) {
                    (Some(request), _) => range.and("request = ?", request),
                    (None, Some(person)) => range.and(&format!("{column} = ?"), person),
                    (None, None) => range.and_some("event = ?", search.event.as_ref()),
                }
            };
            let window = indexed(first);
            let sql = format!("SELECT id FROM audit WHERE {} ORDER BY id DESC LIMIT 1 OFFSET {WINDOW}", window.sql());
            let stopped_at: Option<i64> = self.fetch_optional(AssertSqlSafe(sql), window.args, Row::scalar).await?;

            // `|| ''` and `+ 0` keep the other columns' indexes out of the plan.
            let all = indexed(stopped_at.unwrap_or(first))
                .and_some("? IN (account || '', actor || '')", search.person.as_ref())
                .and_some("event || '' = ?", search.event.as_ref())
                .and_some("at + 0 >= ?", search.since.as_ref())
                .and_some("at + 0 < ?", search.until.as_ref());
            let sql = format!("SELECT * FROM audit WHERE {} ORDER BY id DESC LIMIT {}", all.sql(), u64::from(size) + 1);
            let rows = self.fetch_decodable(AssertSqlSafe(sql), all.args, audit_row).await?;
            walks.push(Walk { rows, stopped_at: stopped_at.map(|id| (0, id)) });
        }
        Ok(merge(walks, size, |row| (0, row.id)))
    }

    /// Returns the first and the last id of a period, or None if it has no rows.
    ///
    /// A clock can be set back, so each bound is the outermost id among the thousand rows nearest to it in time.
    async fn audit_ids_between(
        &mut self,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Result<Option<(i64, i64)>> {
        let (mut first, mut last) = (Some(0), Some(i64::MAX));
        if let Some(since) = since {
            let sql = "SELECT MIN(id) FROM (SELECT id FROM audit WHERE at >= $1 ORDER BY at LIMIT 1000) AS nearest";
            first = self.fetch_one(sql, args![since], Row::scalar).await?;
        }
        if let Some(until) = until {
            let sql = "SELECT MAX(id) FROM (SELECT id FROM audit WHERE at < $1 ORDER BY at DESC LIMIT 1000) AS nearest";
            last = self.fetch_one(sql, args![until], Row::scalar).await?;
        }
        Ok(first.zip(last))
    }
}
