//! Words to post once, at a time that someone asked for.

use sayso_core::id::{ReminderId, RequestId};
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::outbound::Destination;
use sayso_core::request::Request;
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

/// A reminder that has yet to be posted. It has its own copy of the origin, since it may outlast its request's text.
#[derive(Clone, Debug)]
pub struct Reminder {
    pub id: ReminderId,
    pub request: RequestId,
    pub origin: SessionOrigin,
    pub destination: Destination,
    pub words: String,
    /// The time that was asked for. The reminder is due later than that if a pause has held it back.
    pub asked_for: Timestamp,
}

fn reminder(row: &mut Row) -> Result<Reminder> {
    Ok(Reminder {
        id: row.get("id")?,
        request: row.get("request")?,
        origin: row.get("origin")?,
        destination: row.get("destination")?,
        words: row.get("words")?,
        asked_for: row.get("asked_for")?,
    })
}

impl Queries {
    /// Returns someone's reminders, soonest first.
    pub async fn reminders_of(&mut self, account: &Account) -> Result<Vec<Reminder>> {
        let sql = "SELECT id, request, origin, destination, words, asked_for FROM reminders WHERE account = $1 ORDER BY due_at, id";
        self.fetch_decodable(sql, args![account], reminder).await
    }
}

impl WriteTx {
    pub async fn add_reminder(
        &mut self,
        request: &Request,
        to: &Destination,
        words: &str,
        due_at: Timestamp,
    ) -> Result<ReminderId> {
        let sql = "INSERT INTO reminders (account, request, origin, destination, words, asked_for, due_at) VALUES ($1, $2, $3, $4, $5, $6, $6) RETURNING id";
        let origin = &request.input.origin;
        self.fetch_one(sql, args![origin.account(), request.id, origin, to, words.to_owned(), due_at], Row::scalar)
            .await
    }

    /// Puts back a reminder that was taken, to be due later.
    pub async fn postpone_reminder(&mut self, reminder: &Reminder, due_at: Timestamp) -> Result<()> {
        let sql = "INSERT INTO reminders (id, account, request, origin, destination, words, asked_for, due_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        let Reminder { id, request, origin, destination, words, asked_for } = reminder;
        self.execute(sql, args![id, origin.account(), request, origin, destination, words, asked_for, due_at]).await
    }

    pub async fn remove_reminder(&mut self, id: ReminderId) -> Result<()> {
        self.execute("DELETE FROM reminders WHERE id = $1", args![id]).await
    }

    /// Removes and returns up to `count` reminders that are due, soonest first.
    pub async fn take_due_reminders(&mut self, now: Timestamp, count: u32) -> Result<Vec<Reminder>> {
        let sql =
            "DELETE FROM reminders WHERE id IN (SELECT id FROM reminders WHERE due_at <= $1 ORDER BY due_at LIMIT $2)
                   RETURNING id, request, origin, destination, words, asked_for";
        let mut due = self.fetch_decodable(sql, args![now, count], reminder).await?;
        due.sort_by_key(|reminder| (reminder.asked_for, reminder.id));
        Ok(due)
    }
}
