//! Requests and their turn grants.

use sayso_core::agent::UserMessage;
use sayso_core::id::{ConversationId, Digest, RequestId, RoleName, SessionId};
use sayso_core::inbound::Content;
use sayso_core::origin::{Account, Chat, SessionOrigin};
use sayso_core::policy::request::AllowReason;
use sayso_core::request::{NewRequest, Request, RequestState};
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::people::linked_accounts;
use crate::row::Row;
use crate::{Queries, Record, Result, WriteTx};

/// The first queued request of a conversation, with what its turn needs to start.
#[derive(Clone, Debug)]
pub struct NextTurn {
    pub request: Request,
    pub turn_grant: bool,
    /// Whether it has asked for any action before: it was parked, or cut short by a crash.
    pub has_acted: bool,
    pub has_notices: bool,
    pub session: Option<SessionId>,
}

macro_rules! columns {
    () => {
        "id, state, generation, made_at, digest, origin, speaker, role, content, message, chat_name, has_third_party_text, admitted_by"
    };
}
pub(crate) use columns as request_columns;

pub(crate) fn user_message(row: &mut Row) -> Result<UserMessage> {
    Ok(UserMessage {
        speaker: row.get("speaker")?,
        role: row.get::<RoleName>("role")?,
        content: row.get::<Option<Content>>("content")?.unwrap_or_default(),
    })
}

pub(crate) fn request(row: &mut Row) -> Result<Request> {
    Ok(Request {
        id: row.id(Record::Request)?,
        state: row.get("state")?,
        generation: row.get("generation")?,
        made_at: row.get("made_at")?,
        digest: row.get("digest")?,
        admitted_by: row.get("admitted_by")?,
        input: NewRequest {
            origin: row.get("origin")?,
            user_message: user_message(row)?,
            message: row.get("message")?,
            chat_name: row.get("chat_name")?,
            has_third_party_text: row.get("has_third_party_text")?,
        },
    })
}

impl Queries {
    pub async fn request(&mut self, id: RequestId) -> Result<Option<Request>> {
        self.fetch_optional(concat!("SELECT ", columns!(), " FROM requests WHERE id = $1"), args![id], request).await
    }

    pub async fn request_state(&mut self, id: RequestId) -> Result<RequestState> {
        self.fetch_one("SELECT state FROM requests WHERE id = $1", args![id], Row::scalar).await
    }

    /// Returns a conversation's first queued request.
    pub async fn next_turn(&mut self, conversation: &ConversationId, now: Timestamp) -> Result<Option<NextTurn>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            ", (SELECT COUNT(*) FROM turn_grants g WHERE g.request = r.id AND g.account = r.account
                AND g.conversation = r.conversation AND g.digest = r.digest AND g.expires_at > $2) AS turn_grant,
               (SELECT COUNT(*) FROM actions WHERE request = r.id) AS has_acted,
               (SELECT COUNT(*) FROM notices n WHERE n.conversation = $1 AND n.generation = r.generation) AS has_notices,
               (SELECT session FROM conversations c WHERE c.conversation = $1 AND c.generation = r.generation) AS session
             FROM requests r WHERE conversation = $1 AND ended_at IS NULL AND state = 'queued' ORDER BY id LIMIT 1"
        );
        let next = |row: &mut Row| {
            Ok(NextTurn {
                request: request(row)?,
                turn_grant: row.get("turn_grant")?,
                has_acted: row.get("has_acted")?,
                has_notices: row.get("has_notices")?,
                session: row.get("session")?,
            })
        };
        self.fetch_optional(sql, args![conversation, now], next).await
    }

    /// Returns the same person's later requests that are queued in a request's conversation, oldest first.
    pub async fn queued_after(&mut self, running: &Request, now: Timestamp) -> Result<Vec<NextTurn>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            ", (SELECT COUNT(*) FROM turn_grants g WHERE g.request = r.id AND g.digest = r.digest AND g.expires_at > $5) AS turn_grant,
               (SELECT COUNT(*) FROM actions WHERE request = r.id) AS has_acted
             FROM requests r WHERE conversation = $1 AND ended_at IS NULL AND state = 'queued'
             AND generation = $2 AND account = $3 AND id > $4 ORDER BY id"
        );
        let next = |row: &mut Row| {
            let (turn_grant, has_acted) = (row.get("turn_grant")?, row.get("has_acted")?);
            Ok(NextTurn { request: request(row)?, turn_grant, has_acted, has_notices: false, session: None })
        };
        let (conversation, account) = (running.conversation(), running.input.origin.account());
        self.fetch_decodable(sql, args![conversation.id, conversation.generation, account, running.id, now], next).await
    }

    /// Returns the conversations that have a request queued.
    pub async fn conversations_with_work(&mut self) -> Result<Vec<ConversationId>> {
        self.fetch_decodable(
            "SELECT DISTINCT conversation FROM requests WHERE ended_at IS NULL AND state = 'queued'",
            args![],
            Row::scalar,
        )
        .await
    }

    /// Returns the person's held request that says the same in the same conversation.
    pub async fn held_duplicate(&mut self, origin: &SessionOrigin, digest: &Digest) -> Result<Option<RequestId>> {
        let sql = "SELECT id FROM requests WHERE account = $1 AND ended_at IS NULL AND conversation = $2 AND digest = $3 AND state = 'held'";
        self.fetch_optional(sql, args![origin.account(), origin.conversation_id(), digest], Row::scalar).await
    }

    /// Returns a person's requests that have not ended, oldest first.
    pub async fn open_requests_of(&mut self, account: &Account) -> Result<Vec<Request>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM requests WHERE ended_at IS NULL AND account IN ",
            linked_accounts!(),
            " ORDER BY id"
        );
        self.fetch_all(sql, args![account], request).await
    }

    /// Returns a chat's requests that have not ended, with those of its threads, jobs and subagents.
    pub async fn open_requests_in(&mut self, chat: &Chat) -> Result<Vec<Request>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM requests WHERE ended_at IS NULL AND (conversation = $1 OR SUBSTR(conversation, 1, LENGTH($2)) = $2)"
        );
        // Asked to sort them, SQLite would walk every request ever made, as the table is in that order.
        let mut open = self.fetch_all(sql, args![chat, format!("{chat}/")], request).await?;
        open.sort_by_key(|request| request.id);
        Ok(open)
    }

    /// Returns the requests that are with the agent, or will be without another tap.
    pub async fn queued_requests(&mut self) -> Result<Vec<Request>> {
        self.fetch_all(
            concat!("SELECT ", columns!(), " FROM requests WHERE ended_at IS NULL AND state = 'queued'"),
            args![],
            request,
        )
        .await
    }

    /// Returns up to `count` of everyone's requests that have not ended: the queued ones first, and then by age.
    pub async fn unfinished_requests(&mut self, count: u32) -> Result<Vec<Request>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM requests WHERE ended_at IS NULL ORDER BY state <> 'queued', id LIMIT $1"
        );
        self.fetch_decodable(sql, args![count], request).await
    }

    /// Returns where a person last made a request, or else where they were first seen.
    pub async fn last_origin_of(&mut self, account: &Account) -> Result<Option<SessionOrigin>> {
        let sql = "SELECT COALESCE((SELECT origin FROM requests WHERE account = $1 ORDER BY made_at DESC LIMIT 1),
                                   (SELECT origin FROM people WHERE account = $1))";
        self.fetch_one(sql, args![account], Row::scalar).await
    }

    pub async fn reply_to(&mut self, id: RequestId) -> Result<Option<String>> {
        self.fetch_one("SELECT reply FROM requests WHERE id = $1", args![id], Row::scalar).await
    }
}

impl WriteTx {
    /// Stores a request as queued, in the conversation's present generation.
    pub async fn add_request(
        &mut self,
        input: NewRequest,
        digest: &Digest,
        admitted_by: Option<AllowReason>,
        now: Timestamp,
    ) -> Result<Request> {
        let sql = "INSERT INTO requests (conversation, generation, account, origin, speaker, role, content, message, chat_name,
                                         has_third_party_text, digest, state, made_at, admitted_by)
                   VALUES ($1, COALESCE((SELECT generation FROM conversations WHERE conversation = $1), 0),
                           $2, $3, $4, $5, $6, $7, $8, $9, $10, 'queued', $11, $12)
                   RETURNING id, generation";
        let NewRequest { origin, user_message, message, chat_name, has_third_party_text } = &input;
        let args = args![
            origin.conversation_id(),
            origin.account(),
            origin,
            user_message.speaker,
            user_message.role,
            user_message.content,
            message,
            chat_name,
            has_third_party_text,
            digest,
            now,
            admitted_by
        ];
        let (id, generation) = self.fetch_one(sql, args, |row| Ok((row.get("id")?, row.get("generation")?))).await?;
        Ok(Request {
            id,
            state: RequestState::Queued,
            generation,
            made_at: now,
            digest: digest.clone(),
            admitted_by,
            input,
        })
    }

    /// Changes a request's state. Returns false if it is no longer in the state that it was read in, or can't go
    /// from that state to the new one.
    pub async fn move_request(&mut self, request: &Request, to: RequestState, now: Timestamp) -> Result<bool> {
        if !request.state.can_become(to) {
            return Ok(false);
        }
        let sql = "UPDATE requests SET state = $3, ended_at = $4 WHERE id = $1 AND state = $2";
        self.execute_any(sql, args![request.id, request.state, to, (!to.is_open()).then_some(now)]).await
    }

    /// Ends a request with its reply. Returns false if it is no longer in the state that it was read in.
    pub async fn answer_request(&mut self, request: &Request, reply: &str, now: Timestamp) -> Result<bool> {
        if !request.state.can_become(RequestState::Answered) {
            return Ok(false);
        }
        let sql = "UPDATE requests SET state = 'answered', reply = $3, ended_at = $4 WHERE id = $1 AND state = $2";
        self.execute_any(sql, args![request.id, request.state, reply.to_owned(), now]).await
    }

    /// Records why a request is let through to the agent.
    pub async fn set_admitted_by(&mut self, id: RequestId, reason: &AllowReason) -> Result<()> {
        self.execute("UPDATE requests SET admitted_by = $2 WHERE id = $1", args![id, reason]).await
    }

    /// Grants a request its turn. The grant is bound to its person, conversation and content, and ends with it.
    pub async fn grant_turn(&mut self, id: RequestId, expires_at: Timestamp) -> Result<()> {
        let sql = "INSERT INTO turn_grants (request, account, conversation, digest, expires_at)
                   SELECT id, account, conversation, digest, $2 FROM requests WHERE id = $1
                   ON CONFLICT (request) DO UPDATE SET expires_at = $2";
        self.execute(sql, args![id, expires_at]).await
    }
}
