//! `sayso audit`.

use anyhow::{Result, anyhow};
use sayso_core::audit::{AuditEvent, AuditFilter, AuditRow};
use sayso_core::id::RequestId;
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::time::{Clock, Timestamp, before, parse_duration};
use sayso_gateway::admin::{Admin, PageRequest, Paged};
use sayso_gateway::describe_audit_reason;
use strum::VariantNames;

use super::{account, print, store};
use crate::clock::SystemClock;
use crate::config::Config;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print an array of objects
    #[arg(long)]
    json: bool,
    /// Only what concerns, or was done by, this account, such as telegram:42
    #[arg(long, value_parser = account)]
    person: Option<Account>,
    /// Only since a duration ago, such as 7d, or a date in UTC, such as 2027-03-01
    #[arg(long, value_parser = since)]
    since: Option<Timestamp>,
    /// Only this request
    #[arg(long, value_name = "ID")]
    request: Option<i64>,
    /// Only this kind of event, such as card_approved
    #[arg(long, value_parser = event)]
    event: Option<AuditEvent>,
    /// How many of the latest entries to show
    #[arg(long, default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..u32::MAX.into()))]
    limit: u32,
}

pub(super) async fn run(
    config: &Config,
    Arguments { json, person, since, request, event, limit }: Arguments,
) -> Result<()> {
    store::require(config)?;
    let filter = AuditFilter { person, request: request.map(RequestId), event, since };
    let (services, latest) = (store::services(config).await?, PageRequest { number: 1, size: limit });
    let Paged { items: entries, has_more, .. } = Admin::operator(&services).audit(&filter, latest).await?;
    if has_more {
        eprintln!("These are the latest {limit}. There are earlier ones, which a larger --limit shows.");
    }
    match json {
        true => print(serde_json::to_string_pretty(&entries.iter().map(JsonRow::of).collect::<Vec<_>>())?),
        false if entries.is_empty() => print("Nothing is on record."),
        false => print(table(&entries)),
    }
}

/// An audit row as `--json` prints it: with its reason as data, and again as a clause.
#[derive(serde::Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    row: &'a AuditRow,
    detail: String,
}

impl<'a> JsonRow<'a> {
    fn of(row: &'a AuditRow) -> Self {
        Self { row, detail: describe_audit_reason(&row.entry.reason) }
    }
}

fn since(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let time = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok();
    let time = time.or_else(|| parse_duration(text).ok().map(|span| before(SystemClock.now(), span)));
    time.ok_or_else(|| {
        anyhow!("write a duration such as 7d, a date such as 2027-03-01, or a time such as 2027-03-01T09:30:00Z")
    })
}

fn event(text: &str) -> Result<AuditEvent> {
    text.trim()
        .to_lowercase()
        .replace(['-', ' '], "_")
        .parse()
        .map_err(|_| anyhow!("the events are {}", AuditEvent::VARIANTS.join(", ")))
}

fn table(entries: &[AuditRow]) -> String {
    fn cell(value: &Option<impl ToString>) -> String {
        value.as_ref().map_or_else(|| "-".to_owned(), ToString::to_string)
    }
    let row = |AuditRow { at, entry, .. }: &AuditRow| {
        let time = at.naive_utc().to_string().chars().take("2027-03-01 09:30:00".len()).collect();
        let detail = literal::reveal(&literal::shorten(&describe_audit_reason(&entry.reason), usize::MAX));
        [
            time,
            entry.event.to_string(),
            cell(&entry.account),
            cell(&entry.actor),
            cell(&entry.request),
            cell(&entry.rule),
            detail,
        ]
    };
    super::table::aligned(["TIME (UTC)", "EVENT", "ACCOUNT", "BY", "REQUEST", "RULE", "WHY"], entries.iter().map(row))
}
