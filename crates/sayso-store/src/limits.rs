//! What each person has used lately, for checking limits, and the lifting of those limits.

use std::time::Duration;

use sayso_core::id::RequestId;
use sayso_core::origin::Account;
use sayso_core::time::{Timestamp, before};
use sayso_core::usage::Usage;

use crate::column::{args, text_columns};
use crate::people::{linked_accounts, linked_rows};
use crate::row::Row;
use crate::usage::{minute_of, sums, usage};
use crate::{Queries, Result, WriteTx};

/// How far back `requests_per_hour` looks.
pub(crate) const REQUEST_WINDOW: Duration = Duration::from_hours(1);
/// How far back the daily limits look.
const USAGE_WINDOW: Duration = Duration::from_hours(24);

/// How many requests a person has made, on all their accounts.
#[derive(Clone, Copy, Debug, Default)]
pub struct RequestCounts {
    pub this_hour: u32,
    pub open: u32,
}

/// Where a request that reached its person's daily limit stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Lift {
    /// It waits on the card that can lift the limit.
    Awaited,
    /// The limit was lifted after it had made tool calls, and it has yet to carry on from those.
    Given,
}

text_columns!(Lift);

impl Queries {
    /// Counts a person's requests. It reads totals by the minute, so its cost does not grow with their number.
    /// A minute's total counts until its last request has left the window.
    pub async fn request_counts(&mut self, account: &Account, now: Timestamp) -> Result<RequestCounts> {
        let sql = concat!(
            "SELECT CAST(COALESCE(SUM(requests), 0) AS BIGINT) AS this_hour, (SELECT COUNT(*) FROM ",
            linked_rows!(),
            " CROSS JOIN requests r WHERE r.account = linked.account AND ended_at IS NULL) AS open_requests FROM ",
            linked_rows!(),
            " CROSS JOIN recent_usage u WHERE u.account = linked.account AND last_at > $2"
        );
        let counts =
            |row: &mut Row| Ok(RequestCounts { this_hour: row.get("this_hour")?, open: row.get("open_requests")? });
        self.fetch_one(sql, args![account, before(now, REQUEST_WINDOW)], counts).await
    }

    /// Returns what counts towards a person's daily limits: the last 24 hours, or what followed the end of a lift.
    pub async fn limited_usage(&mut self, account: &Account, now: Timestamp) -> Result<Usage> {
        let sql = concat!(
            "SELECT ",
            sums!(),
            " FROM ",
            linked_rows!(),
            " CROSS JOIN minute_usage u WHERE u.account = linked.account AND minute >= $2 AND last_at > $3
              AND last_at >= COALESCE(linked.limits_lifted_until, 0)"
        );
        let since = before(now, USAGE_WINDOW);
        self.fetch_one(sql, args![account, minute_of(since), since], usage).await
    }

    /// Returns where a request stands with its person's daily limit, if it has reached that.
    pub async fn lift_of(&mut self, request: RequestId) -> Result<Option<Lift>> {
        self.fetch_one("SELECT lift FROM requests WHERE id = $1", args![request], Row::scalar).await
    }
}

impl WriteTx {
    /// Records where a request stands with its person's daily limit.
    pub async fn set_lift(&mut self, request: RequestId, lift: Option<Lift>) -> Result<()> {
        self.execute("UPDATE requests SET lift = $2 WHERE id = $1", args![request, lift]).await
    }

    /// Lifts a person's daily limits, on all their accounts.
    pub async fn lift_limits(&mut self, account: &Account, until: Timestamp) -> Result<()> {
        let sql = concat!("UPDATE people SET limits_lifted_until = $2 WHERE account IN ", linked_accounts!());
        self.execute(sql, args![account, until]).await
    }
}
