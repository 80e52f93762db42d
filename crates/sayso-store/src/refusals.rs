//! Finds in the audit the requests that prohibitions refused.

use sayso_core::id::{RequestId, RuleId};
use sayso_core::origin::Account;
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::row::Row;
use crate::{Page, Queries, Result};

/// SQL for the refusals since `$1`. The bound on `id` keeps the cost from growing with other rows. A clock can be set
/// back, so it is the lowest among the first thousand.
macro_rules! refusals {
    () => {
        "FROM audit WHERE event = 'request_refused' AND rule IS NOT NULL AND request IS NOT NULL AND at + 0 >= $1
         AND id >= (SELECT MIN(id) FROM (SELECT id FROM audit WHERE at >= $1 ORDER BY at LIMIT 1000) AS earliest)"
    };
}

/// A request that a prohibition refused.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub request: RequestId,
    pub account: Account,
    pub rule: RuleId,
    pub at: Timestamp,
}

impl Queries {
    /// Returns a page of the refusals since a time, newest first.
    pub async fn refusals(&mut self, since: Timestamp, page: Page) -> Result<Vec<Refusal>> {
        let sql = concat!("SELECT request, account, rule, at ", refusals!(), " ORDER BY id DESC LIMIT $2 OFFSET $3");
        let refusal = |row: &mut Row| {
            Ok(Refusal {
                request: row.get("request")?,
                account: row.get("account")?,
                rule: row.get("rule")?,
                at: row.get("at")?,
            })
        };
        self.fetch_decodable(sql, args![since, page.take, page.skip], refusal).await
    }

    /// Counts each prohibition's refusals since a time.
    pub async fn count_refusals(&mut self, since: Timestamp) -> Result<Vec<(RuleId, u32)>> {
        let sql = concat!("SELECT rule, COUNT(*) AS requests ", refusals!(), " GROUP BY rule");
        self.fetch_decodable(sql, args![since], |row| Ok((row.get("rule")?, row.get("requests")?))).await
    }
}
