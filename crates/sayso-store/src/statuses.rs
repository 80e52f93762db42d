//! Status messages: what each should show, and what the platform shows so far.

use sayso_core::adapter::Mark;
use sayso_core::id::{MessageId, RequestId};
use sayso_core::origin::Place;
use sayso_core::outbound::Outbound;
use serde::{Deserialize, Serialize};

use crate::column::args;
use crate::row::Row;
use crate::{OutboxOp, Queries, Result, StoreError, WriteTx};

/// The status message of one request. The row is deleted once the platform shows how the request ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusRecord {
    pub place: Place,
    /// The request's own message, which bears the mark.
    pub subject: Option<MessageId>,
    /// The status message, once it has been posted.
    pub message: Option<MessageId>,
    pub wanted: StatusView,
    pub shown: StatusView,
    pub phase: StatusPhase,
}

/// What a chat shows of one request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusView {
    /// The status message's content. Without any, there is no such message.
    pub content: Option<Outbound>,
    pub mark: Mark,
}

/// What kind of thing a status message says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatusPhase {
    Open,
    /// It shows the answer as it is being written, so the finished answer takes its place.
    Streaming,
    Ended,
    /// The platform refused to post it.
    Refused,
}

impl Queries {
    /// Returns a request's status message. One that can't be read counts as none, since it only informs.
    pub async fn status(&mut self, request: RequestId) -> Result<Option<StatusRecord>> {
        let sql = "SELECT record FROM statuses WHERE request = $1";
        let json: Option<String> = self.fetch_optional(sql, args![request], Row::scalar).await?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// Says whether the outbox is already due to bring a request's status message up to date.
    pub async fn is_status_sync_waiting(&mut self, request: RequestId) -> Result<bool> {
        let sql = "SELECT 1 FROM outbox WHERE ended_at IS NULL AND request = $1 AND operation = $2 LIMIT 1";
        Ok(self.fetch_optional(sql, args![request, OutboxOp::SyncStatus(request)], |_| Ok(())).await?.is_some())
    }
}

impl WriteTx {
    /// Stores a request's status message, or forgets it if nothing is left to do for it. A call that is under way
    /// may yet post the message, which must then be taken down.
    pub async fn set_status(&mut self, request: RequestId, record: &StatusRecord) -> Result<()> {
        if record.phase == StatusPhase::Ended
            && record.shown == record.wanted
            && !self.is_status_sync_waiting(request).await?
        {
            return self.execute("DELETE FROM statuses WHERE request = $1", args![request]).await;
        }
        let json = serde_json::to_string(record).map_err(|error| StoreError::Unreadable(error.to_string()))?;
        let sql =
            "INSERT INTO statuses (request, record) VALUES ($1, $2) ON CONFLICT (request) DO UPDATE SET record = $2";
        self.execute(sql, args![request, json]).await
    }
}
