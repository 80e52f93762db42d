//! What is waiting, and when the next timer is due.

use sayso_core::time::Timestamp;

use crate::column::args;
use crate::row::Row;
use crate::rules::is_deputy_rule;
use crate::{Queries, Result};

/// How much work is waiting.
#[derive(Clone, Copy, Debug)]
pub struct Backlog {
    pub open_cards: u64,
    pub oldest_card: Option<Timestamp>,
    pub queued_turns: u64,
    pub waiting_sends: u64,
}

impl Queries {
    /// Returns when a card, an album, a job, a reminder or a fallback is next due.
    pub async fn next_due(&mut self, now: Timestamp) -> Result<Option<Timestamp>> {
        // SQLite lets a damaged row hold text or a fraction here, which must not hide the other deadlines.
        let sql = concat!(
            "SELECT CAST(MIN(due_at) AS BIGINT) FROM (SELECT MIN(due_at) AS due_at FROM cards WHERE due_at IS NOT NULL
                   UNION ALL SELECT MIN(CASE WHEN due_at > $1 + 60000 THEN $1 ELSE due_at END) FROM album_parts
                   UNION ALL SELECT MIN(due_at) FROM proposals WHERE due_at IS NOT NULL
                   UNION ALL SELECT MIN(due_at) FROM decisions WHERE due_at IS NOT NULL
                   UNION ALL SELECT MIN(due_at) FROM reminders
                   UNION ALL SELECT MIN(expires_at) FROM rules WHERE ",
            is_deputy_rule!(),
            " UNION ALL SELECT MIN(due_at) FROM jobs UNION ALL SELECT MIN(due_at) FROM fallbacks) AS dues
                   WHERE due_at <= $2"
        );
        let due: Option<i64> = self.fetch_one(sql, args![now, Timestamp::MAX_UTC], Row::scalar).await?;
        Ok(due.map(|due| Timestamp::from_timestamp_millis(due).unwrap_or(now)))
    }

    /// Counts the work that is waiting.
    pub async fn backlog(&mut self) -> Result<Backlog> {
        let sql = "SELECT COUNT(*) AS open_cards, MIN(raised_at) AS oldest_card,
                   (SELECT COUNT(*) FROM requests WHERE ended_at IS NULL AND state = 'queued') AS queued_turns,
                   (SELECT COUNT(*) FROM outbox WHERE ended_at IS NULL) AS waiting_sends FROM cards WHERE status = 'open'";
        let backlog = |row: &mut Row| {
            Ok(Backlog {
                open_cards: row.get("open_cards")?,
                oldest_card: row.get("oldest_card")?,
                queued_turns: row.get("queued_turns")?,
                waiting_sends: row.get("waiting_sends")?,
            })
        };
        self.fetch_one(sql, args![], backlog).await
    }
}
