//! What an agent is told beyond a conversation's latest turns: notes, summaries and people's time zones.

use sayso_core::id::{NoteId, RequestId};
use sayso_core::origin::{Account, Chat};
use sayso_core::request::{Conversation, Request};

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

/// Something that the agent was asked to remember in one chat.
#[derive(Clone, Debug)]
pub struct Note {
    pub id: NoteId,
    /// The person in whose turn it was made.
    pub author: Account,
    pub words: String,
    /// Whether that turn had read anyone else's text.
    pub has_third_party_text: bool,
}

/// The summary of a conversation's older turns.
#[derive(Clone, Debug)]
pub struct StoredSummary {
    pub words: String,
    /// The newest turn that it covers.
    pub last_request: RequestId,
}

/// What a turn needs to know before it loads its history. It is read in one statement.
#[derive(Clone, Debug)]
pub struct TurnContext {
    /// The zone that the speaker chose, or else the one that their platform gave.
    pub timezone: Option<String>,
    pub has_notes: bool,
    pub summary: Option<StoredSummary>,
}

/// Selects the notes of the chat `$1`, which keeps them when its id changes.
macro_rules! in_chat {
    () => {
        "chat IN ($1, (SELECT alias FROM chats WHERE chat = $1))"
    };
}

impl Queries {
    pub async fn turn_context(&mut self, request: &Request) -> Result<TurnContext> {
        let sql = concat!(
            "SELECT (SELECT COUNT(*) FROM memories WHERE ",
            in_chat!(),
            ") AS has_notes,
             (SELECT COALESCE(timezone, platform_timezone) FROM people WHERE account = $2) AS timezone,
             (SELECT words FROM summaries WHERE conversation = $3 AND generation = $4) AS words,
             (SELECT last_request FROM summaries WHERE conversation = $3 AND generation = $4) AS last_request"
        );
        let context = |row: &mut Row| {
            let (words, last_request): (Option<String>, Option<RequestId>) =
                (row.get("words")?, row.get("last_request")?);
            let summary = words.zip(last_request).map(|(words, last_request)| StoredSummary { words, last_request });
            Ok(TurnContext { timezone: row.get("timezone")?, has_notes: row.get("has_notes")?, summary })
        };
        let (origin, Conversation { id, generation }) = (&request.input.origin, request.conversation());
        self.fetch_one(sql, args![origin.chat(), origin.account(), id, generation], context).await
    }

    /// Returns a chat's notes, oldest first.
    pub async fn notes_in(&mut self, chat: &Chat) -> Result<Vec<Note>> {
        let sql =
            concat!("SELECT id, account, words, has_third_party_text FROM memories WHERE ", in_chat!(), " ORDER BY id");
        let note = |row: &mut Row| {
            Ok(Note {
                id: row.get("id")?,
                author: row.get("account")?,
                words: row.get("words")?,
                has_third_party_text: row.get("has_third_party_text")?,
            })
        };
        self.fetch_decodable(sql, args![chat], note).await
    }

    /// Returns the zone that someone chose, or else the one that their platform gave.
    pub async fn timezone_of(&mut self, account: &Account) -> Result<Option<String>> {
        let sql = "SELECT COALESCE(timezone, platform_timezone) FROM people WHERE account = $1";
        Ok(self.fetch_optional(sql, args![account], Row::scalar::<Option<String>>).await?.flatten())
    }
}

impl WriteTx {
    /// Keeps a note in a request's chat. It is erased with that request's text.
    pub async fn add_note(&mut self, request: &Request, words: &str, has_third_party_text: bool) -> Result<NoteId> {
        let sql = "INSERT INTO memories (chat, account, request, words, has_third_party_text) VALUES ($1, $2, $3, $4, $5) RETURNING id";
        let origin = &request.input.origin;
        let args = args![origin.chat(), origin.account(), request.id, words.to_owned(), has_third_party_text];
        self.fetch_one(sql, args, Row::scalar).await
    }

    pub async fn remove_note(&mut self, id: NoteId) -> Result<()> {
        self.execute("DELETE FROM memories WHERE id = $1", args![id]).await
    }

    /// Stores a summary that now also covers the turns from `first` to `last`, unless `first` has been erased meanwhile.
    /// The whole summary is erased with the text of the first turn that it ever covered.
    pub async fn keep_summary(
        &mut self,
        conversation: &Conversation,
        first: RequestId,
        last: RequestId,
        words: &str,
    ) -> Result<()> {
        let sql = "INSERT INTO summaries (conversation, generation, request, last_request, words)
                   SELECT $1, $2, id, $4, $5 FROM requests WHERE id = $3 AND content IS NOT NULL
                   ON CONFLICT (conversation, generation) DO UPDATE SET last_request = $4, words = $5";
        self.execute(sql, args![conversation.id, conversation.generation, first, last, words.to_owned()]).await
    }

    /// Sets the zone that someone has chosen, or clears it.
    pub async fn set_timezone(&mut self, account: &Account, zone: Option<&str>) -> Result<()> {
        self.ensure_person(account).await?;
        self.execute("UPDATE people SET timezone = $2 WHERE account = $1", args![account, zone.map(str::to_owned)])
            .await
    }

    /// Records the zone that someone's platform gives.
    pub async fn set_platform_timezone(&mut self, account: &Account, zone: &str) -> Result<()> {
        let sql =
            "UPDATE people SET platform_timezone = $2 WHERE account = $1 AND COALESCE(platform_timezone, '') <> $2";
        self.execute(sql, args![account, zone.to_owned()]).await
    }
}
