//! Rows that can't be read. Each is set aside, so that it holds up nothing else.

use std::fmt;

use sayso_core::id::{CardId, JobId, OutboxId, RequestId};
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::{Result, WriteTx};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    Card(CardId),
    Request(RequestId),
    OutboxEntry(OutboxId),
    Job(JobId),
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Card(id) => write!(f, "card {id}"),
            Self::Request(id) => write!(f, "request {id}"),
            Self::OutboxEntry(id) => write!(f, "outgoing message {id}"),
            Self::Job(id) => write!(f, "job {id}"),
        }
    }
}

impl WriteTx {
    /// Closes the record with nothing let through, and keeps the row for repair. False if it was closed already.
    pub async fn quarantine_row(&mut self, record: &Record, now: Timestamp) -> Result<bool> {
        let (sql, args) = match record {
            Record::Card(id) => (
                "UPDATE cards SET outcome = '[]', due_at = NULL WHERE id = $1 AND (outcome IS NULL OR due_at IS NOT NULL)",
                args![id],
            ),
            Record::Request(id) => (
                "UPDATE requests SET state = 'stopped', ended_at = $2 WHERE id = $1 AND ended_at IS NULL",
                args![id, now],
            ),
            Record::OutboxEntry(id) => {
                ("UPDATE outbox SET ended_at = $2 WHERE id = $1 AND ended_at IS NULL", args![id, now])
            }
            Record::Job(id) => {
                ("UPDATE jobs SET due_at = $2 WHERE id = $1 AND due_at <> $2", args![id, Timestamp::MAX_UTC])
            }
        };
        self.change(sql, args).await
    }
}
