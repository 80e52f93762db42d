//! Erasing what has been kept long enough, or what a person asks to have erased.

use std::time::Duration;

use sayso_core::origin::Account;
use sayso_core::suggestion;
use sayso_core::time::{Timestamp, before, between};

use crate::column::args;
use crate::limits::REQUEST_WINDOW;
use crate::people::linked_accounts;

use crate::{Result, WriteTx};

/// How long an event's key is kept. It is longer than any platform redelivers, or any adapter looks back.
const INBOX_RETENTION: Duration = Duration::from_secs(30 * 86_400);

impl WriteTx {
    /// Erases the text of up to `count` requests that ended before `cutoff`, and returns how many there were.
    pub async fn erase_requests_before(&mut self, cutoff: Timestamp, count: u32) -> Result<u64> {
        let sql = "UPDATE requests SET content = NULL, reply = NULL WHERE id IN
                   (SELECT id FROM requests WHERE ended_at < $1 AND content IS NOT NULL LIMIT $2)";
        self.execute_count(sql, args![cutoff, count]).await
    }

    /// Erases the text of a person's ended requests, closed cards and unsent messages. Returns how many requests.
    pub async fn erase_person(&mut self, account: &Account) -> Result<u64> {
        // An agent's own session holds the same words, so it is not loaded again.
        let sql = concat!(
            "UPDATE conversations SET session = NULL WHERE conversation IN (SELECT conversation FROM requests WHERE account IN ",
            linked_accounts!(),
            ")"
        );
        self.execute(sql, args![account]).await?;
        let sql = concat!("DELETE FROM cards WHERE status <> 'open' AND requester IN ", linked_accounts!());
        self.execute(sql, args![account]).await?;
        let sql = concat!(
            "DELETE FROM outbox WHERE ended_at IS NULL AND request IN (SELECT id FROM requests WHERE account IN ",
            linked_accounts!(),
            ")"
        );
        self.execute(sql, args![account]).await?;
        self.erase_sandboxes(account).await?;
        self.end_logins_of(account).await?;
        for sql in [
            concat!(
                "DELETE FROM rule_drafts WHERE project IN (SELECT project FROM decisions WHERE account IN ",
                linked_accounts!(),
                ")"
            ),
            // A denial holds no words, and must go on keeping rules from being suggested.
            concat!("DELETE FROM decisions WHERE ruling = 'approved' AND account IN ", linked_accounts!()),
            concat!("DELETE FROM reminders WHERE account IN ", linked_accounts!()),
            concat!("DELETE FROM memories WHERE account IN ", linked_accounts!()),
            concat!(
                "UPDATE people SET timezone = NULL, platform_timezone = NULL WHERE account IN ",
                linked_accounts!()
            ),
            concat!(
                "DELETE FROM summaries WHERE conversation IN (SELECT conversation FROM requests WHERE account IN ",
                linked_accounts!(),
                ")"
            ),
        ] {
            self.execute(sql, args![account]).await?;
        }
        self.execute("DELETE FROM ignored WHERE account = $1", args![account]).await?;
        let sql = concat!(
            "UPDATE requests SET content = NULL, reply = NULL WHERE ended_at IS NOT NULL AND content IS NOT NULL AND account IN ",
            linked_accounts!()
        );
        let erased = self.execute_count(sql, args![account]).await?;
        self.erase_orphans().await?;
        Ok(erased)
    }

    /// Deletes all else that is older than `cutoff`, or has no further use.
    pub async fn apply_retention(&mut self, cutoff: Timestamp, now: Timestamp) -> Result<()> {
        for (sql, time) in [
            ("DELETE FROM cards WHERE status <> 'open' AND due_at IS NULL AND raised_at < $1", cutoff),
            ("DELETE FROM decisions WHERE ruling = 'approved' AND decided_at < $1", cutoff),
            ("DELETE FROM decisions WHERE decided_at < $1", before(now, suggestion::WINDOW)),
            ("DELETE FROM rule_drafts WHERE started_at < $1", cutoff.max(before(now, suggestion::WINDOW))),
            ("DELETE FROM outbox WHERE ended_at < $1", cutoff),
            // An erased sandbox is dated by its last use, so these are kept for twice as long.
            ("DELETE FROM ended_sandboxes WHERE due_at < $1", before(cutoff, between(cutoff, now))),
            ("DELETE FROM ignored WHERE last_at < $1", cutoff),
            ("DELETE FROM inbox WHERE taken_at < $1", before(now, INBOX_RETENTION)),
            ("DELETE FROM recent_usage WHERE last_at <= $1", before(now, REQUEST_WINDOW)),
            ("DELETE FROM turn_grants WHERE expires_at <= $1", now),
            ("DELETE FROM logins WHERE expires_at <= $1", now),
            ("DELETE FROM claims WHERE expires_at <= $1", now),
            ("DELETE FROM rate_limits WHERE ends_at <= $1", now),
        ] {
            self.execute(sql, args![time]).await?;
        }
        self.delete_old_minutes(now).await?;
        self.erase_orphans().await
    }

    /// Deletes the actions, files, notices, notes, summaries and status of each request whose text has been erased.
    async fn erase_orphans(&mut self) -> Result<()> {
        for sql in [
            "DELETE FROM actions WHERE (SELECT content FROM requests WHERE id = actions.request) IS NULL",
            "UPDATE proposals SET content = NULL, pack = NULL
             WHERE content IS NOT NULL AND (SELECT content FROM requests WHERE id = proposals.request) IS NULL",
            "DELETE FROM files WHERE (SELECT content FROM requests WHERE id = files.request) IS NULL",
            "DELETE FROM notices WHERE (SELECT content FROM requests WHERE id = notices.request) IS NULL",
            "DELETE FROM memories WHERE (SELECT content FROM requests WHERE id = memories.request) IS NULL",
            "DELETE FROM summaries WHERE (SELECT content FROM requests WHERE id = summaries.request) IS NULL",
            "DELETE FROM statuses WHERE (SELECT content FROM requests WHERE id = statuses.request) IS NULL",
        ] {
            self.execute(sql, args![]).await?;
        }
        Ok(())
    }
}
