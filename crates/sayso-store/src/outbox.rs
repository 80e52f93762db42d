//! Messages and edits on their way out.

use std::fmt;
use std::str::FromStr;

use sayso_core::adapter::Fault;
use sayso_core::id::{CardMessageId, FileId, MessageId, Nonce, OutboxId, RequestId};
use sayso_core::origin::{Account, Chat, Platform, QualifiedIdError};
use sayso_core::outbound::{Destination, Outbound};
use sayso_core::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::column::{args, json_columns, text_columns};
use crate::row::Row;
use crate::{Queries, Record, Result, WriteTx};

/// A queue of outgoing messages. Those in one lane go out in order, and no lane waits for another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Chat(Chat),
    Direct(Account),
    /// The changes to a chat's status messages.
    Status(Chat),
}

text_columns!(Lane);

/// What to do with an outgoing message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutboxOp {
    Post,
    /// Post a copy of a card, and note where it landed.
    PostCopy(CardMessageId),
    EditCopy(CardMessageId),
    Edit(MessageId),
    /// Send a stored file. If it goes with a copy of a card, it is sent only while that copy is wanted.
    PostFile {
        file: FileId,
        copy: Option<CardMessageId>,
    },
    /// Make the next call that a request's status message needs.
    SyncStatus(RequestId),
}

json_columns!(OutboxOp);

/// An outgoing message, with how far its sending has come.
#[derive(Clone, Debug)]
pub struct OutboxEntry {
    pub id: OutboxId,
    pub destination: Destination,
    pub operation: OutboxOp,
    pub message: Outbound,
    pub request: Option<RequestId>,
    pub nonce: Nonce,
    pub parts_sent: usize,
    pub attempts: u32,
    pub made_at: Timestamp,
    pub tried_at: Timestamp,
    pub due_at: Timestamp,
}

/// An outgoing message that was given up on.
#[derive(Clone, Debug)]
pub struct FailedSend {
    pub lane: Lane,
    pub at: Timestamp,
    pub fault: Fault,
}

/// How far the messages of one request have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Waiting,
    Failed,
    Done,
}

impl Lane {
    pub fn of(destination: &Destination) -> Self {
        match destination {
            Destination::Place { place, .. } => Self::Chat(place.chat.clone()),
            Destination::Direct(account) => Self::Direct(account.clone()),
        }
    }

    pub fn platform(&self) -> Platform {
        match self {
            Self::Chat(chat) | Self::Status(chat) => chat.platform,
            Self::Direct(account) => account.platform,
        }
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chat(chat) => write!(f, "chat:{chat}"),
            Self::Direct(account) => account.fmt(f),
            Self::Status(chat) => write!(f, "status:{chat}"),
        }
    }
}

impl FromStr for Lane {
    type Err = QualifiedIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':') {
            Some(("chat", chat)) => chat.parse().map(Self::Chat),
            Some(("status", chat)) => chat.parse().map(Self::Status),
            _ => text.parse().map(Self::Direct),
        }
    }
}

impl Queries {
    /// Returns the first waiting message of a lane.
    pub async fn next_send(&mut self, lane: &Lane) -> Result<Option<OutboxEntry>> {
        self.next_send_after(lane, OutboxId(0)).await
    }

    /// Returns the message that waits behind another in a lane.
    pub async fn next_send_after(&mut self, lane: &Lane, after: OutboxId) -> Result<Option<OutboxEntry>> {
        let sql =
            "SELECT id, destination, operation, message, request, nonce, parts_sent, attempts, made_at, tried_at, due_at FROM outbox
                   WHERE lane = $1 AND ended_at IS NULL AND id > $2 ORDER BY id LIMIT 1";
        let entry = |row: &mut Row| {
            Ok(OutboxEntry {
                id: row.id(Record::OutboxEntry)?,
                destination: row.get("destination")?,
                operation: row.get("operation")?,
                message: row.get("message")?,
                request: row.get("request")?,
                nonce: row.get("nonce")?,
                parts_sent: row.get("parts_sent")?,
                attempts: row.get("attempts")?,
                made_at: row.get("made_at")?,
                tried_at: row.get("tried_at")?,
                due_at: row.get("due_at")?,
            })
        };
        self.fetch_optional(sql, args![lane, after], entry).await
    }

    /// Returns the lanes that have a message waiting.
    pub async fn lanes_with_sends(&mut self) -> Result<Vec<Lane>> {
        self.fetch_decodable("SELECT DISTINCT lane FROM outbox WHERE ended_at IS NULL", args![], Row::scalar).await
    }

    /// Returns how far a request's messages have come, not counting copies of cards.
    pub async fn delivery_of(&mut self, request: RequestId) -> Result<Delivery> {
        let sql = "SELECT (SELECT COUNT(*) FROM outbox WHERE ended_at IS NULL AND request = $1 AND operation = $2) AS waiting,
                          (SELECT COUNT(*) FROM outbox WHERE fault IS NOT NULL AND request = $1 AND operation = $2) AS failed";
        Ok(
            match self
                .fetch_one(sql, args![request, OutboxOp::Post], |row| Ok((row.get("waiting")?, row.get("failed")?)))
                .await?
            {
                (true, _) => Delivery::Waiting,
                (false, true) => Delivery::Failed,
                (false, false) => Delivery::Done,
            },
        )
    }

    /// Returns up to `count` sends that failed since a time, newest first.
    pub async fn failed_sends(&mut self, since: Timestamp, count: u32) -> Result<Vec<FailedSend>> {
        let sql = "SELECT lane, ended_at, fault FROM outbox WHERE fault IS NOT NULL AND ended_at > $1 ORDER BY ended_at DESC LIMIT $2";
        self.fetch_decodable(sql, args![since, count], |row| {
            Ok(FailedSend { lane: row.get("lane")?, at: row.get("ended_at")?, fault: row.get("fault")? })
        })
        .await
    }
}

impl WriteTx {
    /// Adds a message to the end of its lane.
    pub async fn enqueue_send(
        &mut self,
        to: &Destination,
        operation: &OutboxOp,
        message: &Outbound,
        request: Option<RequestId>,
        now: Timestamp,
    ) -> Result<()> {
        self.enqueue_in(&Lane::of(to), to, operation, message, request, now).await
    }

    /// Adds a message to the end of the lane that is given.
    pub async fn enqueue_in(
        &mut self,
        lane: &Lane,
        to: &Destination,
        operation: &OutboxOp,
        message: &Outbound,
        request: Option<RequestId>,
        now: Timestamp,
    ) -> Result<()> {
        let sql =
            "INSERT INTO outbox (lane, destination, operation, message, request, nonce, made_at, tried_at, due_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $7, $7)";
        self.execute(sql, args![lane, to, operation, message, request, Nonce::random(), now]).await
    }

    /// Stores a message's destination, progress and next attempt.
    pub async fn update_send(&mut self, entry: &OutboxEntry) -> Result<()> {
        let sql = "UPDATE outbox SET destination = $2, parts_sent = $3, attempts = $4, tried_at = $5, due_at = $6 WHERE id = $1";
        self.execute(
            sql,
            args![entry.id, entry.destination, entry.parts_sent, entry.attempts, entry.tried_at, entry.due_at],
        )
        .await
    }

    /// Ends a message, as sent or with its fault, and erases its text. Returns false if it had ended already.
    pub async fn end_send(&mut self, entry: &OutboxEntry, fault: Option<&Fault>, now: Timestamp) -> Result<bool> {
        let sql = "UPDATE outbox SET message = NULL, parts_sent = $2, fault = $3, ended_at = $4 WHERE id = $1 AND ended_at IS NULL";
        self.execute_any(sql, args![entry.id, entry.parts_sent, fault.cloned(), now]).await
    }
}
