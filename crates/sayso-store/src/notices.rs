//! What the agent is to be told at a conversation's next turn.

use sayso_core::id::NoticeId;
use sayso_core::request::{Conversation, Request};

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

/// Something that happened since the agent's last turn, in a sentence for the agent.
#[derive(Clone, Debug)]
pub struct Notice {
    pub id: NoticeId,
    pub words: String,
}

impl Queries {
    /// Returns a conversation's notices, oldest first.
    pub async fn notices(&mut self, conversation: &Conversation) -> Result<Vec<Notice>> {
        let sql = "SELECT id, words FROM notices WHERE conversation = $1 AND generation = $2 ORDER BY id";
        let notice = |row: &mut Row| Ok(Notice { id: row.get("id")?, words: row.get("words")? });
        self.fetch_decodable(sql, args![conversation.id, conversation.generation], notice).await
    }
}

impl WriteTx {
    /// Leaves a notice for the next turn in the conversation of the request that it is about.
    pub async fn add_notice(&mut self, about: &Request, words: &str) -> Result<()> {
        let sql = "INSERT INTO notices (conversation, generation, request, words) VALUES ($1, $2, $3, $4)";
        let conversation = about.conversation();
        self.execute(sql, args![conversation.id, conversation.generation, about.id, words.to_owned()]).await
    }

    /// Deletes the notices that a turn has been given, which are those up to `last`.
    pub async fn remove_notices(&mut self, conversation: &Conversation, last: NoticeId) -> Result<()> {
        let sql = "DELETE FROM notices WHERE conversation = $1 AND generation = $2 AND id <= $3";
        self.execute(sql, args![conversation.id, conversation.generation, last]).await
    }
}
