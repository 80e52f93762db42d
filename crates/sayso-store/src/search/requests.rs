//! Lists open requests, and searches those that have ended.

use sayso_core::id::{ProjectName, RequestId};
use sayso_core::origin::Account;
use sayso_core::request::{Request, RequestState};
use sayso_core::time::Timestamp;
use sqlx::AssertSqlSafe;

use super::{Batch, Conditions, Position, WINDOW, Walk, merge};
use crate::column::args;
use crate::requests::{request, request_columns};
use crate::row::Row;
use crate::{Queries, Result};

const SELECT: &str = concat!("SELECT ended_at, ", request_columns!(), " FROM requests");
const NEWEST_FIRST: &str = "ORDER BY made_at DESC, id DESC";

/// The conditions that requests must meet. A field that is None matches every request.
#[derive(Clone, Debug, Default)]
pub struct RequestFilter {
    pub person: Option<Account>,
    pub project: Option<ProjectName>,
    pub state: Option<RequestState>,
    pub since: Option<Timestamp>,
    /// The first moment that is left out.
    pub until: Option<Timestamp>,
}

/// A request, with when it ended.
#[derive(Clone, Debug)]
pub struct ListedRequest {
    pub request: Request,
    pub ended_at: Option<Timestamp>,
}

fn listed(row: &mut Row) -> Result<ListedRequest> {
    Ok(ListedRequest { request: request(row)?, ended_at: row.get("ended_at")? })
}

impl Queries {
    /// Returns one request.
    pub async fn listed_request(&mut self, id: RequestId) -> Result<Option<ListedRequest>> {
        self.fetch_optional(AssertSqlSafe(format!("{SELECT} WHERE id = $1")), args![id], listed).await
    }

    /// Returns the oldest `count` requests that have not ended.
    pub async fn oldest_open_requests(&mut self, count: u32) -> Result<Vec<Request>> {
        // Without `+ 0`, SQLite would walk every request ever made, as the table is in that order.
        let sql = format!(
            "{SELECT} WHERE id IN (SELECT id FROM requests WHERE ended_at IS NULL ORDER BY id + 0 LIMIT $1) ORDER BY id"
        );
        self.fetch_decodable(AssertSqlSafe(sql), args![count], request).await
    }

    /// Returns a page of the requests that have ended, starting after the request `before`. A person's requests are
    /// those of all their accounts.
    pub async fn search_requests(
        &mut self,
        search: &RequestFilter,
        before: Option<i64>,
        size: u32,
    ) -> Result<Batch<ListedRequest>> {
        let mut end = (search.until.map_or(i64::MAX, |until| until.timestamp_millis()), 0);
        if let Some(id) = before {
            let made_at = self.fetch_optional("SELECT made_at FROM requests WHERE id = $1", args![id], Row::scalar);
            end = end.min((made_at.await?.unwrap_or(i64::MIN), id));
        }
        let mut accounts = vec![search.person.clone()];
        if let Some(person) = &search.person {
            let linked = self.account_record(person, None).await?.profile.accounts;
            accounts.extend(linked.into_iter().filter(|account| account != person).map(Some));
        }
        let mut walks = Vec::new();
        for account in &accounts {
            walks.push(self.walk_requests(search, account.as_ref(), end, size).await?);
        }
        Ok(merge(walks, size, |ListedRequest { request, .. }| (request.made_at.timestamp_millis(), request.id.0)))
    }

    async fn walk_requests(
        &mut self,
        search: &RequestFilter,
        account: Option<&Account>,
        end: Position,
        size: u32,
    ) -> Result<Walk<ListedRequest>> {
        let start = search.since.map_or(i64::MIN, |since| since.timestamp_millis());
        let indexed = |start: i64| {
            let range = Conditions::default()
                .and("made_at <= ?", &end.0)
                .and("(made_at < $1 OR id < ?)", &end.1)
                .and("made_at >= ?", &start);
            // Each repeats the condition of its partial index, which the database needs in order to use it.
            match (account, search.state, &search.project) {
                (Some(account), ..) => range.and("account = ?", account),
                (None, Some(state @ (RequestState::Refused | RequestState::Stopped)), _) => {
                    range.and("state = ? AND state IN ('refused', 'stopped')", &state)
                }
                (None, _, Some(project)) if !project.is_default() => {
                    range.and("project = ? AND project <> 'default'", project)
                }
                _ => range,
            }
        };
        let window = indexed(start);
        let sql =
            format!("SELECT made_at, id FROM requests WHERE {} {NEWEST_FIRST} LIMIT 1 OFFSET {WINDOW}", window.sql());
        let position = |row: &mut Row| Ok((row.get("made_at")?, row.get("id")?));
        let stopped_at: Option<Position> = self.fetch_optional(AssertSqlSafe(sql), window.args, position).await?;

        // `|| ''` and `+ 0` keep the other columns' indexes out of the plan.
        let all = indexed(stopped_at.map_or(start, |(made_at, _)| made_at))
            .and_some("project || '' = ?", search.project.as_ref())
            .and_some("state || '' = ?", search.state.as_ref());
        let (conditions, limit) = (all.sql(), u64::from(size) + 1);
        let sql = format!("{SELECT} WHERE {conditions} AND ended_at + 0 IS NOT NULL {NEWEST_FIRST} LIMIT {limit}");
        Ok(Walk { rows: self.fetch_decodable(AssertSqlSafe(sql), all.args, listed).await?, stopped_at })
    }
}
