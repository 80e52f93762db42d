//! Finds whose work a conversation holds.

use sayso_core::id::ConversationId;
use sayso_core::origin::Account;

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result};

impl Queries {
    /// Returns everyone who has had an answer in the conversation since it last started afresh, or has work under way.
    ///
    /// A held request does not count, because it joins the fresh conversation.
    pub async fn participants(&mut self, conversation: &ConversationId) -> Result<Vec<Account>> {
        let sql = "WITH present AS (SELECT COALESCE(MAX(generation), 0) AS generation FROM conversations WHERE conversation = $1)
                   SELECT account FROM requests WHERE conversation = $1 AND generation = (SELECT generation FROM present)
                   AND ended_at IS NOT NULL AND reply IS NOT NULL
                   UNION SELECT account FROM requests WHERE conversation = $1 AND generation = (SELECT generation FROM present)
                   AND ended_at IS NULL AND state <> 'held' ORDER BY 1";
        self.fetch_all(sql, args![conversation], Row::scalar).await
    }
}
