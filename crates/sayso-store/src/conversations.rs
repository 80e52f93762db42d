//! Conversations: their history, whose words they hold, and starting one afresh.

use sayso_core::agent::Exchange;
use sayso_core::id::{ConversationId, RequestId, SessionId};
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::request::Conversation;
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::people::linked_accounts;
use crate::requests::user_message;
use crate::row::Row;
use crate::{Queries, Record, Result, WriteTx};

impl Queries {
    /// Returns whether the conversation has not been started afresh since this generation began.
    pub async fn is_current(&mut self, conversation: &Conversation) -> Result<bool> {
        let sql = "SELECT COALESCE((SELECT generation FROM conversations WHERE conversation = $1), 0)";
        Ok(self.fetch_one(sql, args![conversation.id], Row::scalar::<i64>).await? == conversation.generation)
    }

    /// Returns a conversation as it stands since its last `/new`.
    pub async fn current_conversation(&mut self, id: ConversationId) -> Result<Conversation> {
        let sql = "SELECT generation FROM conversations WHERE conversation = $1";
        let generation = self.fetch_optional(sql, args![id], Row::scalar).await?.unwrap_or_default();
        Ok(Conversation { id, generation })
    }

    /// Returns the last turns that were answered or acted, newest first. A held or refused request is left out.
    /// `kept_since` saves scanning the turns that have been erased.
    pub async fn history(
        &mut self,
        conversation: &Conversation,
        turns: u32,
        kept_since: Timestamp,
    ) -> Result<Vec<Exchange>> {
        let sql = "SELECT id, speaker, role, content, made_at, reply FROM requests
                   WHERE conversation = $1 AND generation = $2
                   AND ended_at >= $4 AND reply IS NOT NULL
                   ORDER BY ended_at DESC, id DESC LIMIT $3";
        let exchange = |row: &mut Row| {
            Ok(Exchange {
                request: row.id(Record::Request)?,
                files: Vec::new(),
                user_message: user_message(row)?,
                sent_at: row.get("made_at")?,
                reply: row.get("reply")?,
            })
        };
        self.fetch_decodable(sql, args![conversation.id, conversation.generation, turns, kept_since], exchange).await
    }

    /// Returns whether the agent may have been shown, in this conversation, any words but this person's own.
    pub async fn has_third_party_history(&mut self, conversation: &Conversation, account: &Account) -> Result<bool> {
        let sql = concat!(
            "SELECT 1 FROM (
                 SELECT account, has_third_party_text FROM requests WHERE conversation = $2 AND generation = $3 AND ended_at IS NOT NULL
                 AND (state <> 'refused' OR EXISTS (SELECT 1 FROM actions WHERE request = requests.id))
                 UNION ALL SELECT account, has_third_party_text FROM requests r WHERE conversation = $2 AND generation = $3 AND ended_at IS NULL
                 AND (state IN ('parked', 'vetting') OR EXISTS (SELECT 1 FROM actions WHERE request = r.id))
             ) AS shown WHERE has_third_party_text = 1 OR account NOT IN ",
            linked_accounts!(),
            " LIMIT 1"
        );
        let found =
            self.fetch_optional(sql, args![account, conversation.id, conversation.generation], |_| Ok(())).await?;
        Ok(found.is_some())
    }

    /// Returns whether the person has a request open in this conversation, or has had an answer there since a time.
    pub async fn is_engaged(&mut self, origin: &SessionOrigin, since: Timestamp) -> Result<bool> {
        let sql = "SELECT (SELECT COUNT(*) FROM requests WHERE conversation = $1 AND ended_at IS NULL AND account = $2)
                   + COUNT(*) FROM requests
                   WHERE conversation = $1 AND generation = COALESCE((SELECT generation FROM conversations WHERE conversation = $1), 0)
                   AND ended_at > $3 AND account = $2 AND state = 'answered'";
        self.fetch_one(sql, args![origin.conversation_id(), origin.account(), since], Row::scalar).await
    }
}

impl WriteTx {
    /// Keeps a note in place of a stopped request's reply, which makes the request part of the history.
    pub async fn note_unanswered(&mut self, id: RequestId, note: String) -> Result<()> {
        self.execute("UPDATE requests SET reply = $2 WHERE id = $1 AND state = 'stopped'", args![id, note]).await
    }

    /// Starts the conversation afresh. Held requests join the new generation, and those under way finish in the old.
    pub async fn renew_conversation(&mut self, id: &ConversationId) -> Result<()> {
        let sql = "INSERT INTO conversations (conversation, generation) VALUES ($1, 1)
                   ON CONFLICT (conversation) DO UPDATE SET generation = conversations.generation + 1, session = NULL RETURNING generation";
        let generation: i64 = self.fetch_one(sql, args![id], Row::scalar).await?;
        let sql = "UPDATE requests SET generation = $2 WHERE conversation = $1 AND ended_at IS NULL AND state = 'held'";
        self.execute(sql, args![id, generation]).await
    }

    /// Forgets the agent's session, so that the next turn deletes its transcript and starts from the history.
    pub async fn forget_session(&mut self, conversation: &Conversation) -> Result<()> {
        let sql = "UPDATE conversations SET session = NULL WHERE conversation = $1 AND generation = $2";
        self.execute(sql, args![conversation.id, conversation.generation]).await
    }

    /// Stores the agent's session id, unless the conversation has since been started afresh.
    pub async fn keep_session(&mut self, conversation: &Conversation, session: &SessionId) -> Result<()> {
        let sql = "INSERT INTO conversations (conversation, generation, session) VALUES ($1, $2, $3)
                   ON CONFLICT (conversation) DO UPDATE SET session = $3 WHERE conversations.generation = $2";
        self.execute(sql, args![conversation.id, conversation.generation, session]).await
    }
}
