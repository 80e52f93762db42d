//! `sayso usage`.

use anyhow::Result;
use sayso_core::id::ProjectName;
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::time::Clock;
use sayso_core::usage::{Money, Since, Usage};
use sayso_gateway::admin::{Admin, UsageRow};

use super::{print, store, table};
use crate::clock::SystemClock;
use crate::config::Config;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print an array of objects
    #[arg(long)]
    json: bool,
    /// Only since a duration ago, such as 7d, a date, such as 2027-03-01, or the start of today
    #[arg(long, default_value = "all")]
    since: Since,
}

pub(super) async fn run(config: &Config, Arguments { json, since }: Arguments) -> Result<()> {
    store::require(config)?;
    let (services, start) = (store::services(config).await?, since.start(SystemClock.now(), &config.settings.timezone));
    let rows = Admin::operator(&services).usage(start).await?;
    if json {
        return print(serde_json::to_string_pretty(&rows.iter().map(JsonRow::of).collect::<Vec<_>>())?);
    }
    if rows.is_empty() {
        return print("No use of a model is on record.");
    }
    let total: Usage = rows.iter().map(|row| row.usage).sum();
    let line = |UsageRow { person, project, usage }: &UsageRow| {
        let name = person.name.as_deref().map_or("-".to_owned(), literal::name);
        cells([person.account.to_string(), name, project.to_string()], usage)
    };
    let lines = rows.iter().map(line).chain([cells(["total", "", ""].map(str::to_owned), &total)]);
    print(table::aligned(["ACCOUNT", "NAME", "PROJECT", "REQUESTS", "INPUT", "CACHED", "OUTPUT", "COST"], lines))?;
    if total.unpriced_tokens > 0 {
        eprintln!(
            "The cost leaves out {} tokens that had no price. `price` under [agent] or [judge] gives one to later calls.",
            total.unpriced_tokens
        );
    }
    Ok(())
}

fn cells([account, name, project]: [String; 3], usage: &Usage) -> [String; 8] {
    let [requests, input, cached, output] =
        [usage.requests, usage.tokens.input, usage.tokens.cached, usage.tokens.output].map(|count| count.to_string());
    let cost = usage.known_cost().map_or("-".to_owned(), |cost| cost.to_string());
    [account, name, project, requests, input, cached, output, cost]
}

/// A row as `--json` prints it.
#[derive(serde::Serialize)]
struct JsonRow<'a> {
    account: &'a Account,
    name: Option<&'a str>,
    project: &'a ProjectName,
    requests: u64,
    input_tokens: u64,
    cached_tokens: u64,
    output_tokens: u64,
    /// In dollars, or null if none of the tokens had a price.
    cost: Option<f64>,
    unpriced_tokens: u64,
}

impl<'a> JsonRow<'a> {
    fn of(UsageRow { person, project, usage }: &'a UsageRow) -> Self {
        Self {
            account: &person.account,
            name: person.name.as_deref(),
            project,
            requests: usage.requests,
            input_tokens: usage.tokens.input,
            cached_tokens: usage.tokens.cached,
            output_tokens: usage.tokens.output,
            cost: usage.known_cost().map(Money::dollars),
            unpriced_tokens: usage.unpriced_tokens,
        }
    }
}
