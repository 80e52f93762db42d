//! Counts what the audit says happened in a period, for the daily digest.

use sayso_core::audit::AuditEvent;
use sayso_core::origin::Account;
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result};

/// How often one kind of event concerned one account.
#[derive(Clone, Debug)]
pub struct EventCount {
    pub event: AuditEvent,
    pub account: Account,
    pub count: usize,
}

impl Queries {
    /// Counts the outcomes of requests, cards and pushes since a time, and the calls that policy refused.
    ///
    /// A call that was refused because its card was denied is left out, as the denial is counted. So is a card that is
    /// about no request, such as an offer of a rule: declining it refuses nobody's work.
    pub async fn outcomes_since(&mut self, since: Timestamp) -> Result<Vec<EventCount>> {
        // `|| ''` keeps the index of events out of the plan, since it would walk the whole of the audit.
        let sql = r#"SELECT event, account, COUNT(*) AS times FROM audit WHERE at >= $1 AND account IS NOT NULL AND (
                         event || '' IN ('request_answered', 'request_failed', 'request_refused', 'proposal_refused',
                                         'published')
                         OR (event || '' IN ('card_denied', 'card_expired') AND request IS NOT NULL)
                         OR (event || '' = 'action_refused' AND reason LIKE '%{"refused":%'))
                     GROUP BY event || '', event, account"#;
        let count = |row: &mut Row| {
            Ok(EventCount { event: row.get("event")?, account: row.get("account")?, count: row.get("times")? })
        };
        self.fetch_decodable(sql, args![since], count).await
    }
}
