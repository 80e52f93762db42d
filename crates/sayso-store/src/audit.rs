//! Appends to the audit, and searches it.

use sayso_core::audit::{AuditEntry, AuditFilter, AuditReason, AuditRow};
use sayso_core::time::Timestamp;
use sqlx::AssertSqlSafe;

use crate::column::{Column, args};
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

impl Queries {
    /// Returns the last `count` rows that pass the filter, oldest first.
    pub async fn audit(&mut self, filter: &AuditFilter, count: u32) -> Result<Vec<AuditRow>> {
        // Each way of narrowing walks its own index backwards, so the cost follows `count` and `since`, not the table.
        let mut args = args![count, filter.since.unwrap_or(Timestamp::UNIX_EPOCH)];
        let mut conditions = "at + 0 >= $2".to_owned();
        if filter.since.is_some() {
            // The earliest time need not have the lowest id, as a clock can be set back. `+ 0` keeps an index out of the plan.
            conditions += " AND id >= (SELECT MIN(id + 0) FROM audit WHERE at >= $2)";
        }
        // A person or a request narrows more than a kind of event, so then that index is kept out of the plan.
        let event = if filter.person.is_some() || filter.request.is_some() { "event || ''" } else { "event" };
        for (column, value) in
            [("request", filter.request.map(|id| id.encode())), (event, filter.event.map(|event| event.encode()))]
        {
            if let Some(value) = value {
                args.push(value);
                conditions += &format!(" AND {column} = ${}", args.len());
            }
        }
        let latest = |also: &str| {
            format!("SELECT * FROM (SELECT * FROM audit WHERE {conditions}{also} ORDER BY id DESC LIMIT $1) AS latest")
        };
        let found = match &filter.person {
            None => latest(""),
            Some(person) => {
                args.push(person.encode());
                ["account", "actor"].map(|column| latest(&format!(" AND {column} = ${}", args.len()))).join(" UNION ")
            }
        };
        let sql = format!(
            "SELECT id, at, event, account, actor, chat, request, card, rule, digest, reason, detail FROM ({found}) AS found ORDER BY id DESC LIMIT $1"
        );
        let mut entries = self.fetch_decodable(AssertSqlSafe(sql), args, audit_row).await?;
        entries.reverse();
        Ok(entries)
    }
}

impl WriteTx {
    /// Appends an entry to the audit.
    pub async fn record(&mut self, entry: &AuditEntry, now: Timestamp) -> Result<()> {
        let sql = "INSERT INTO audit (at, event, account, actor, chat, request, card, rule, digest, reason, detail)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, '')";
        let AuditEntry { event, account, actor, chat, request, card, rule, digest, reason } = entry;
        self.execute(sql, args![now, event, account, actor, chat, request, card, rule, digest, reason]).await
    }
}

pub(crate) fn audit_row(row: &mut Row) -> Result<AuditRow> {
    Ok(AuditRow {
        id: row.get("id")?,
        at: row.get("at")?,
        entry: AuditEntry {
            event: row.get("event")?,
            account: row.get("account")?,
            actor: row.get("actor")?,
            chat: row.get("chat")?,
            request: row.get("request")?,
            card: row.get("card")?,
            rule: row.get("rule")?,
            digest: row.get("digest")?,
            reason: row.get::<Option<_>>("reason")?.unwrap_or(AuditReason::Sentence(row.get("detail")?)),
        },
    })
}
