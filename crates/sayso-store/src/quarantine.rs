//! Quarantining rows that can't be decoded, so that they hold up nothing else.

use sayso_core::id::RequestId;
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Record, Result, WriteTx};

impl Queries {
    /// Returns the request that quarantining the record would end: the record itself, or that of an open card.
    pub async fn request_ended_by(&mut self, record: &Record) -> Result<Option<RequestId>> {
        match record {
            Record::Request(id) => Ok(Some(*id)),
            Record::Card(id) => {
                let sql = "SELECT r.id FROM cards c JOIN requests r ON r.id = c.request
                           WHERE c.id = $1 AND c.status = 'open' AND r.ended_at IS NULL";
                self.fetch_optional(sql, args![id], Row::scalar).await
            }
            Record::OutboxEntry(_) | Record::Job(_) | Record::Proposal(_) | Record::AlbumPart(_) => Ok(None),
        }
    }
}

impl WriteTx {
    /// Closes a record that can't be decoded, and lets nothing through. Returns false if it was closed already.
    pub async fn quarantine_row(&mut self, record: &Record, now: Timestamp) -> Result<bool> {
        let (sql, args) = match record {
            Record::Card(id) => (
                "UPDATE cards SET status = CASE status WHEN 'open' THEN 'quarantined' ELSE status END, due_at = NULL WHERE id = $1 AND (status = 'open' OR due_at IS NOT NULL)",
                args![id],
            ),
            Record::Request(id) => (
                "UPDATE requests SET state = 'stopped', ended_at = $2 WHERE id = $1 AND ended_at IS NULL",
                args![id, now],
            ),
            Record::OutboxEntry(id) => {
                ("UPDATE outbox SET ended_at = $2 WHERE id = $1 AND ended_at IS NULL", args![id, now])
            }
            // Retention never reaches this table, so the part is not kept.
            Record::AlbumPart(id) => ("DELETE FROM album_parts WHERE id = $1", args![id]),
            Record::Proposal(id) => {
                ("UPDATE proposals SET state = 'failed', due_at = NULL WHERE id = $1 AND state <> 'failed'", args![id])
            }
            Record::Job(id) => {
                ("UPDATE jobs SET due_at = $2 WHERE id = $1 AND due_at <> $2", args![id, Timestamp::MAX_UTC])
            }
        };
        self.execute_any(sql, args).await
    }
}
