//! What the store knows of the earlier messages in a thread.

use sayso_core::id::{EventKey, MessageId};
use sayso_core::origin::{Account, Platform};
use sayso_core::request::Conversation;

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result};

impl Queries {
    /// Returns the message of the conversation's newest request that the agent has answered or is about to see.
    pub async fn last_message_seen(&mut self, conversation: &Conversation) -> Result<Option<MessageId>> {
        let sql = "SELECT message FROM (
                       SELECT id, message FROM requests
                       WHERE conversation = $1 AND generation = $2 AND ended_at IS NOT NULL AND state = 'answered'
                       UNION ALL SELECT id, message FROM requests
                       WHERE conversation = $1 AND generation = $2 AND ended_at IS NULL AND admitted_by IS NOT NULL
                   ) AS seen WHERE message IS NOT NULL ORDER BY id DESC LIMIT 1";
        self.fetch_optional(sql, args![conversation.id, conversation.generation], Row::scalar).await
    }

    /// Says whether an event was taken as meant for the bot: as a request, a command or an answer to a card.
    pub async fn was_taken(&mut self, platform: Platform, key: &EventKey) -> Result<bool> {
        let sql = "SELECT 1 FROM inbox WHERE event = $1";
        Ok(self.fetch_optional(sql, args![format!("{platform}:{key}")], |_| Ok(())).await?.is_some())
    }

    /// Says whether a person's message was ever stored as a request. Requests are kept for longer than events.
    pub async fn was_request(&mut self, account: &Account, message: &MessageId) -> Result<bool> {
        let sql = "SELECT 1 FROM requests WHERE account = $1 AND message = $2 LIMIT 1";
        Ok(self.fetch_optional(sql, args![account, message], |_| Ok(())).await?.is_some())
    }
}
