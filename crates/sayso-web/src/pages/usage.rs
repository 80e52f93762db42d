//! Charts and tables of requests, taps and cost, by day, person and project.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use chrono::NaiveDate;
use sayso_core::time::before;
use sayso_core::usage::Usage;
use sayso_gateway::admin::{Counts, Person};
use serde::Deserialize;

use crate::access::Console;
use crate::chart::{Chart, Unit};
use crate::frame::Frame;
use crate::html;
use crate::problem::PageResult;

/// The periods on offer, in days.
const PERIODS: [u32; 3] = [7, 30, 90];
const DEFAULT_PERIOD: u32 = 30;
/// A table of people or projects shows this many, and then one row for all the others.
const LISTED: usize = 25;

#[derive(Template)]
#[template(path = "usage.html")]
struct UsagePage<'a> {
    frame: &'a Frame,
    days: u32,
    total: Totals,
    charts: Charts,
    tables: Vec<Table>,
}

#[derive(Deserialize)]
struct Period {
    days: Option<u32>,
}

/// The figures of one day, person or project.
#[derive(Clone, Copy, Default)]
struct Totals {
    counts: Counts,
    usage: Usage,
}

struct Charts {
    requests: Chart,
    taps: Chart,
    cost: Chart,
}

struct Table {
    heading: &'static str,
    rows: Vec<Row>,
}

struct Row {
    label: String,
    person: Option<Person>,
    totals: Totals,
}

/// The largest figure in each column that has bars.
struct Largest {
    requests: u64,
    taps: u64,
    nanodollars: u64,
}

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/usage", get(usage))
}

async fn usage(frame: Frame, Query(period): Query<Period>) -> PageResult {
    let days = period.days.filter(|days| PERIODS.contains(days)).unwrap_or(DEFAULT_PERIOD);
    let admin = frame.admin();
    let activity = admin.activity(days).await?;
    let counted = |counts| Totals { counts, usage: Usage::default() };
    let mut by_day: BTreeMap<_, _> = activity.by_day.into_iter().map(|(day, counts)| (day, counted(counts))).collect();
    let mut by_project: BTreeMap<_, _> =
        activity.by_project.into_iter().map(|(project, counts)| (project, counted(counts))).collect();
    let mut by_person: BTreeMap<_, _> = activity
        .by_person
        .into_iter()
        .map(|(person, counts)| (person.account.clone(), (person, counted(counts))))
        .collect();

    let since = before(frame.identity().now, Duration::from_hours(24) * days);
    for row in admin.daily_usage(Some(since)).await? {
        if by_day.first_key_value().is_some_and(|(first, _)| row.day < *first) {
            continue;
        }
        // Cost is counted in the configured zone, where it may be tomorrow already.
        let day = by_day.entry(row.day).or_default();
        let (_, person) = by_person.entry(row.person.account.clone()).or_insert((row.person, Totals::default()));
        for totals in [day, person, by_project.entry(row.project).or_default()] {
            totals.usage = totals.usage + row.usage;
        }
    }

    let people = by_person.into_values().map(|(person, totals)| Row { person: Some(person), ..Row::new("", totals) });
    let mut tables = vec![Table::ranked("Person", people)];
    if !frame.identity().projects.is_empty() {
        tables.push(Table::ranked("Project", by_project.into_iter().map(|(name, totals)| Row::new(name, totals))));
    }
    let rows = by_day.iter().rev().map(|(day, totals)| Row::new(day.format("%a %-d %b"), *totals)).collect();
    tables.push(Table { heading: "Day", rows });
    let (total, charts) = (Totals::sum(by_day.values().copied()), Charts::draw(&by_day)?);
    frame.show(&UsagePage { frame: &frame, days, total, charts, tables })
}

impl UsagePage<'_> {
    fn is_chosen(&self, period: &u32) -> bool {
        self.days == *period
    }
}

impl Totals {
    fn sum(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self::default(), |sum, Self { counts, usage }| Self {
            counts: Counts {
                requests: sum.counts.requests + counts.requests,
                approved: sum.counts.approved + counts.approved,
                denied: sum.counts.denied + counts.denied,
            },
            usage: sum.usage + usage,
        })
    }

    fn taps(&self) -> u64 {
        self.counts.approved + self.counts.denied
    }

    fn is_zero(&self) -> bool {
        self.counts.requests == 0 && self.taps() == 0 && self.usage == Usage::default()
    }
}

impl Charts {
    fn draw(by_day: &BTreeMap<NaiveDate, Totals>) -> PageResult<Self> {
        let chart = |unit, value: fn(&Totals) -> f64| {
            Chart::by_day(&by_day.iter().map(|(day, totals)| (*day, value(totals))).collect::<Vec<_>>(), unit)
        };
        Ok(Self {
            requests: chart(Unit::Count, |totals| totals.counts.requests as f64)?,
            taps: chart(Unit::Count, |totals| totals.taps() as f64)?,
            cost: chart(Unit::Dollars, |totals| totals.usage.cost.dollars())?,
        })
    }
}

impl Row {
    fn new(label: impl ToString, totals: Totals) -> Self {
        Self { label: label.to_string(), person: None, totals }
    }
}

impl Table {
    /// Makes a table with the dearest rows first.
    fn ranked(heading: &'static str, rows: impl Iterator<Item = Row>) -> Self {
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| Reverse((row.totals.usage.cost.nanodollars(), row.totals.counts.requests)));
        if rows.len() > LISTED {
            let others = rows.split_off(LISTED);
            rows.push(Row::new(html::count(others.len(), "other"), Totals::sum(others.iter().map(|row| row.totals))));
        }
        Self { heading, rows }
    }

    fn most(&self) -> Largest {
        let largest = |value: fn(&Totals) -> u64| self.rows.iter().map(|row| value(&row.totals)).fold(1, u64::max);
        Largest {
            requests: largest(|totals| totals.counts.requests),
            taps: largest(Totals::taps),
            nanodollars: largest(|totals| totals.usage.cost.nanodollars()),
        }
    }
}
