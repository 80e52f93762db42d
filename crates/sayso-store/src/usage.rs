//! What each person has used lately, for checking limits.

use std::time::Duration;

use sayso_core::origin::Account;
use sayso_core::time::{Timestamp, before};

use crate::column::args;
use crate::people::linked_rows;
use crate::row::Row;
use crate::{Queries, Result};

const HOUR: Duration = Duration::from_secs(3_600);
/// How far back any limit looks.
pub(crate) const USAGE_WINDOW: Duration = Duration::from_secs(86_400);

/// What a person has used, on all their accounts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub requests_this_hour: u32,
    pub tokens_today: u64,
    pub open_requests: u32,
}

impl Queries {
    /// Returns what a person has used. It reads totals by the minute, so its cost does not grow with their requests.
    /// A minute's total counts until its last request has left the window.
    pub async fn usage(&mut self, account: &Account, now: Timestamp) -> Result<Usage> {
        let sql = concat!(
            "SELECT CAST(COALESCE(SUM(CASE WHEN last_at > $2 THEN requests END), 0) AS BIGINT) AS requests_this_hour,
                    CAST(COALESCE(SUM(tokens), 0) AS BIGINT) AS tokens_today,
                    (SELECT COUNT(*) FROM ",
            linked_rows!(),
            " CROSS JOIN requests r WHERE r.account = linked.account AND ended_at IS NULL) AS open_requests FROM ",
            linked_rows!(),
            " CROSS JOIN recent_usage u WHERE u.account = linked.account AND last_at > $3"
        );
        let usage = |row: &mut Row| {
            Ok(Usage {
                requests_this_hour: row.get("requests_this_hour")?,
                tokens_today: row.get("tokens_today")?,
                open_requests: row.get("open_requests")?,
            })
        };
        self.fetch_one(sql, args![account, before(now, HOUR), before(now, USAGE_WINDOW)], usage).await
    }
}
