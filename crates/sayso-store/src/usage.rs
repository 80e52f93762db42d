//! What calls to models have used, totalled as they are made so that no listing reads the requests.

use std::time::Duration;

use sayso_core::id::{ProjectName, RequestId};
use sayso_core::origin::Account;
use sayso_core::time::{Date, Timestamp, after, before};
use sayso_core::usage::{Money, TokenUsage, Usage};
use sayso_core::zone::{LocalTime, Zone};
use sqlx::AssertSqlSafe;

use crate::column::{Value, args, columns, text_columns};
use crate::people::linked_accounts;
use crate::row::Row;
use crate::{Person, Queries, Result, WriteTx};

const DAY: Duration = Duration::from_hours(24);
/// How long the totals by the minute are kept. A period that starts earlier starts with the whole of its first day.
const MINUTES_KEPT: Duration = Duration::from_hours(8 * 24);

text_columns!(Date);
columns!(Integer: Money => |money| i64::try_from(money.nanodollars()).unwrap_or(i64::MAX), |number| {
    number.try_into().map(Self::from_nanodollars).map_err(crate::column::unreadable)
});

macro_rules! counts {
    () => {
        "requests, input_tokens, cached_tokens, output_tokens, priced_tokens, cost"
    };
}

/// SQL that totals each of the counts, for [`usage`] to read.
macro_rules! sums {
    () => {
        $crate::usage::sums!("requests", "input_tokens", "cached_tokens", "output_tokens", "priced_tokens", "cost")
    };
    ($first:literal $(, $column:literal)*) => {
        concat!(
            "CAST(COALESCE(SUM(", $first, "), 0) AS BIGINT) AS ", $first,
            $(", CAST(COALESCE(SUM(", $column, "), 0) AS BIGINT) AS ", $column,)*
        )
    };
}
pub(crate) use sums;

/// SQL that adds the counts of a row to those of the row `total`, with which it conflicts.
macro_rules! add_counts {
    () => {
        "requests = total.requests + excluded.requests, input_tokens = total.input_tokens + excluded.input_tokens,
         cached_tokens = total.cached_tokens + excluded.cached_tokens, output_tokens = total.output_tokens + excluded.output_tokens,
         priced_tokens = total.priced_tokens + excluded.priced_tokens, cost = total.cost + excluded.cost"
    };
}

/// Whom a call to a model is counted against.
#[derive(Clone, Debug)]
pub struct Payer {
    pub account: Account,
    pub project: ProjectName,
    /// None for a call that no request caused, such as one of the judge's exam.
    pub request: Option<RequestId>,
}

/// Which usage to list.
#[derive(Clone, Copy, Debug)]
pub struct UsageFilter<'a> {
    /// Only this person's, on all their accounts.
    pub person: Option<&'a Account>,
    pub since: Option<Timestamp>,
    pub now: Timestamp,
    /// The zone whose days the totals are kept by.
    pub zone: &'a Zone,
}

/// What one account has used in one project.
#[derive(Clone, Debug)]
pub struct UsageRow {
    pub person: Person,
    pub project: ProjectName,
    pub usage: Usage,
}

/// What one account used in one project on one day.
#[derive(Clone, Debug)]
pub struct DailyUsage {
    pub day: Date,
    pub person: Person,
    pub project: ProjectName,
    pub usage: Usage,
}

pub(crate) fn usage(row: &mut Row) -> Result<Usage> {
    let tokens = TokenUsage {
        input: row.get("input_tokens")?,
        cached: row.get("cached_tokens")?,
        output: row.get("output_tokens")?,
    };
    let unpriced_tokens = tokens.total().saturating_sub(row.get("priced_tokens")?);
    Ok(Usage { requests: row.get("requests")?, tokens, cost: row.get("cost")?, unpriced_tokens })
}

fn usage_row(row: &mut Row) -> Result<UsageRow> {
    let person = Person { account: row.get("account")?, name: row.get("name")? };
    Ok(UsageRow { person, project: row.get("project")?, usage: usage(row)? })
}

pub(crate) fn minute_of(time: Timestamp) -> i64 {
    time.timestamp().div_euclid(60)
}

impl UsageFilter<'_> {
    /// Builds the statement that totals the period by `keys`: its whole days, and the minutes before the first of those.
    fn statement(&self, keys: &str) -> (AssertSqlSafe<String>, Vec<Value>) {
        // Days are compared as text, which holds only for years of four digits.
        let since = self.since.unwrap_or_default().min(after(self.now, 365 * DAY)).max(Timestamp::UNIX_EPOCH);
        let is_by_minute = since > before(self.now, MINUTES_KEPT);
        let first_whole_day = self.zone.date_at(if is_by_minute { self.zone.end_of_day(since) } else { since });
        let minutes_end = if is_by_minute { after(since, 2 * DAY) } else { since };
        let whose = if self.person.is_some() { concat!("account IN ", linked_accounts!()) } else { "$1 = ''" };
        let (counts, sums) = (counts!(), sums!());
        let sql = format!(
            "SELECT totals.*, people.name FROM (
                 SELECT {keys}, {sums} FROM (
                     SELECT day, account, project, {counts} FROM daily_usage WHERE {whose} AND day >= $2
                     UNION ALL SELECT day, account, project, {counts} FROM minute_usage
                     WHERE {whose} AND minute >= $3 AND minute < $4 AND last_at >= $5 AND day < $2
                 ) AS period GROUP BY {keys}
             ) AS totals LEFT JOIN people USING (account) ORDER BY {keys}"
        );
        let person = self.person.map(Account::to_string).unwrap_or_default();
        (AssertSqlSafe(sql), args![person, first_whole_day, minute_of(since), minute_of(minutes_end), since])
    }
}

impl Queries {
    /// Returns the totals of a period for each account and project.
    pub async fn usage_by_person(&mut self, filter: UsageFilter<'_>) -> Result<Vec<UsageRow>> {
        let (sql, args) = filter.statement("account, project");
        self.fetch_decodable(sql, args, usage_row).await
    }

    /// Returns the totals of a period for each day, account and project, oldest first.
    pub async fn usage_by_day(&mut self, filter: UsageFilter<'_>) -> Result<Vec<DailyUsage>> {
        let (sql, args) = filter.statement("day, account, project");
        let daily = |row: &mut Row| {
            let UsageRow { person, project, usage } = usage_row(row)?;
            Ok(DailyUsage { day: row.get("day")?, person, project, usage })
        };
        self.fetch_decodable(sql, args, daily).await
    }

    /// Returns what one request has used so far.
    pub async fn usage_of(&mut self, request: RequestId) -> Result<Usage> {
        let sql = concat!("SELECT CAST(1 AS BIGINT) AS ", counts!(), " FROM requests WHERE id = $1");
        self.fetch_one(sql, args![request], usage).await
    }
}

impl WriteTx {
    /// Adds one call to the totals of its request, its minute and its day.
    pub async fn add_usage(&mut self, payer: &Payer, call: &Usage, at: &LocalTime) -> Result<()> {
        let Usage { tokens: TokenUsage { input, cached, output }, cost, .. } = call;
        let priced = call.tokens.total().saturating_sub(call.unpriced_tokens);
        let mut is_first_call = false;
        if let Some(request) = payer.request {
            let sql = "UPDATE requests SET input_tokens = input_tokens + $2, cached_tokens = cached_tokens + $3,
                       output_tokens = output_tokens + $4, priced_tokens = priced_tokens + $5, cost = cost + $6
                       WHERE id = $1 RETURNING input_tokens + cached_tokens + output_tokens";
            let total =
                self.fetch_optional(sql, args![request, input, cached, output, priced, cost], Row::scalar).await?;
            is_first_call = total.is_some_and(|total: u64| total > 0 && total == call.tokens.total());
        }
        let day = at.zone.date_at(at.instant);
        let row = || args![day, payer.account, payer.project, is_first_call, input, cached, output, priced, cost];
        let sql = concat!(
            "INSERT INTO daily_usage AS total (day, account, project, ",
            counts!(),
            ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (day, account, project) DO UPDATE SET ",
            add_counts!()
        );
        self.execute(sql, row()).await?;
        let sql = concat!(
            "INSERT INTO minute_usage AS total (day, account, project, ",
            counts!(),
            ", minute, last_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
             ON CONFLICT (account, minute, project) DO UPDATE SET last_at = $11, ",
            add_counts!()
        );
        self.execute(sql, row().into_iter().chain(args![minute_of(at.instant), at.instant]).collect()).await
    }

    /// Deletes the totals by the minute that no listing reads any more.
    pub(crate) async fn delete_old_minutes(&mut self, now: Timestamp) -> Result<()> {
        self.execute("DELETE FROM minute_usage WHERE minute < $1", args![minute_of(before(now, MINUTES_KEPT))]).await
    }
}
