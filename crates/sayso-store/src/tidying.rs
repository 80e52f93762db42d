//! What is due, what is waiting, and what has been kept long enough.

use std::time::Duration;

use sayso_core::origin::Account;
use sayso_core::time::{Timestamp, before};

use crate::column::args;
use crate::people::linked_accounts;
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

/// Longer than any platform redelivers, and than adapters look back when they catch up.
const INBOX_MEMORY: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone, Copy, Debug)]
pub struct Backlog {
    pub open_cards: u64,
    pub oldest_card: Option<Timestamp>,
    pub queued_turns: u64,
    pub waiting_sends: u64,
}

impl Queries {
    /// When a card, an album, a job or a fallback next needs attention.
    pub async fn next_due(&mut self, now: Timestamp) -> Result<Option<Timestamp>> {
        let sql = "SELECT MIN(due_at) FROM (SELECT MIN(due_at) AS due_at FROM cards WHERE due_at IS NOT NULL
                   UNION ALL SELECT MIN(CASE WHEN due_at > $1 + 60000 THEN $1 ELSE due_at END) FROM album_parts
                   UNION ALL SELECT MIN(due_at) FROM jobs UNION ALL SELECT MIN(due_at) FROM fallbacks) AS dues";
        self.one(sql, args![now], Row::next).await
    }

    pub async fn backlog(&mut self) -> Result<Backlog> {
        let sql = "SELECT COUNT(*), MIN(raised_at), (SELECT COUNT(*) FROM requests WHERE ended_at IS NULL AND state = 'queued'),
                   (SELECT COUNT(*) FROM outbox WHERE ended_at IS NULL) FROM cards WHERE outcome IS NULL";
        let backlog = |row: &mut Row| {
            Ok(Backlog {
                open_cards: row.next()?,
                oldest_card: row.next()?,
                queued_turns: row.next()?,
                waiting_sends: row.next()?,
            })
        };
        self.one(sql, args![], backlog).await
    }
}

impl WriteTx {
    /// Erases the text of up to `count` requests that ended before `cutoff`, and returns how many there were.
    pub async fn erase_requests_before(&mut self, cutoff: Timestamp, count: u32) -> Result<u64> {
        let sql = "UPDATE requests SET content = NULL, reply = NULL WHERE id IN
                   (SELECT id FROM requests WHERE ended_at < $1 AND content IS NOT NULL LIMIT $2)";
        self.slowly().count(sql, args![cutoff, count]).await
    }

    /// Erases the text of a person's ended requests, closed cards and unsent letters. Returns how many requests.
    pub async fn erase_person(&mut self, account: &Account) -> Result<u64> {
        // An agent's own session holds the same words, so it is not loaded again.
        let sql = concat!(
            "UPDATE conversations SET session = NULL WHERE conversation IN (SELECT conversation FROM requests WHERE account IN ",
            linked_accounts!(),
            ")"
        );
        self.run(sql, args![account]).await?;
        let sql = concat!("DELETE FROM cards WHERE outcome IS NOT NULL AND requester IN ", linked_accounts!());
        self.run(sql, args![account]).await?;
        let sql = concat!(
            "DELETE FROM outbox WHERE ended_at IS NULL AND request IN (SELECT id FROM requests WHERE account IN ",
            linked_accounts!(),
            ")"
        );
        self.run(sql, args![account]).await?;
        self.run("DELETE FROM ignored WHERE account = $1", args![account]).await?;
        let sql = concat!(
            "UPDATE requests SET content = NULL, reply = NULL WHERE ended_at IS NOT NULL AND content IS NOT NULL AND account IN ",
            linked_accounts!()
        );
        let erased = self.count(sql, args![account]).await?;
        self.erase_orphaned_actions().await?;
        Ok(erased)
    }

    /// Deletes all else that is older than `cutoff`, or has no further use.
    pub async fn apply_retention(&mut self, cutoff: Timestamp, now: Timestamp) -> Result<()> {
        for (sql, time) in [
            ("DELETE FROM cards WHERE outcome IS NOT NULL AND due_at IS NULL AND raised_at < $1", cutoff),
            ("DELETE FROM outbox WHERE ended_at < $1", cutoff),
            ("DELETE FROM ignored WHERE last_at < $1", cutoff),
            ("DELETE FROM inbox WHERE taken_at < $1", before(now, INBOX_MEMORY)),
            ("DELETE FROM turn_grants WHERE expires_at <= $1", now),
            ("DELETE FROM claims WHERE expires_at <= $1", now),
            ("DELETE FROM tallies WHERE ends_at <= $1", now),
        ] {
            self.slowly().run(sql, args![time]).await?;
        }
        self.erase_orphaned_actions().await
    }

    async fn erase_orphaned_actions(&mut self) -> Result<()> {
        self.slowly()
            .run("DELETE FROM actions WHERE (SELECT content FROM requests WHERE id = actions.request) IS NULL", args![])
            .await
    }
}
