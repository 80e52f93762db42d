//! Charts and tables of requests, taps and cost, by day, person and project.

use std::collections::BTreeMap;

use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use chrono::NaiveDate;
use sayso_core::usage::{Money, TokenUsage, Usage};
use sayso_gateway::admin::{self, Activity, Counts, Person};
use serde::Deserialize;

use crate::access::Console;
use crate::chart::{Chart, Unit};
use crate::frame::Frame;
use crate::html;
use crate::problem::PageResult;

/// The periods on offer, in days.
const PERIODS: [u32; 3] = [7, 30, 90];
const DEFAULT_PERIOD: u32 = 30;

#[derive(Template)]
#[template(path = "usage.html")]
struct UsagePage<'a> {
    frame: &'a Frame,
    days: u32,
    total: Totals,
    charts: Charts,
    tables: Vec<Table>,
}

#[derive(Template)]
#[template(path = "counting.html")]
struct CountingPage<'a> {
    frame: &'a Frame,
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
    let Some(Activity { by_day, by_person, by_project }) = frame.visitor.activity(days).await? else {
        return frame.show(&CountingPage { frame: &frame });
    };
    let by_day: BTreeMap<_, _> = by_day.into_iter().map(|(day, totals)| (day, Totals::from(totals))).collect();
    let total = Totals::sum(by_day.values().copied());

    let person =
        |(person, totals): (Person, admin::Totals)| Row { person: Some(person), ..Row::new("", totals.into()) };
    let mut people: Vec<_> = by_person.into_iter().map(person).collect();
    let others = total.less(Totals::sum(people.iter().map(|row| row.totals)));
    people.extend((!others.is_zero()).then(|| Row::new("Everyone else", others)));
    let mut tables = vec![Table { heading: "Person", rows: people }];
    if !frame.identity().projects.is_empty() {
        let rows = by_project.into_iter().map(|(name, totals)| Row::new(name, totals.into())).collect();
        tables.push(Table { heading: "Project", rows });
    }
    let rows = by_day.iter().rev().map(|(day, totals)| Row::new(day.format("%a %-d %b"), *totals)).collect();
    tables.push(Table { heading: "Day", rows });
    let charts = Charts::draw(&by_day)?;
    frame.show(&UsagePage { frame: &frame, days, total, charts, tables })
}

impl UsagePage<'_> {
    fn is_chosen(&self, period: &u32) -> bool {
        self.days == *period
    }
}

impl From<admin::Totals> for Totals {
    fn from(admin::Totals { counts, usage }: admin::Totals) -> Self {
        Self { counts, usage }
    }
}

impl Totals {
    /// Returns what is left without a part. The part was read later, and so may have grown past the whole.
    fn less(self, part: Self) -> Self {
        let left = |value: fn(&Self) -> u64| value(&self).saturating_sub(value(&part));
        let counts = Counts {
            requests: left(|it| it.counts.requests),
            approved: left(|it| it.counts.approved),
            denied: left(|it| it.counts.denied),
        };
        let tokens = TokenUsage {
            input: left(|it| it.usage.tokens.input),
            cached: left(|it| it.usage.tokens.cached),
            output: left(|it| it.usage.tokens.output),
        };
        let (requests, unpriced_tokens) = (left(|it| it.usage.requests), left(|it| it.usage.unpriced_tokens));
        let cost = Money::from_nanodollars(left(|it| it.usage.cost.nanodollars()));
        Self { counts, usage: Usage { requests, tokens, cost, unpriced_tokens } }
    }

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
    fn most(&self) -> Largest {
        let largest = |value: fn(&Totals) -> u64| self.rows.iter().map(|row| value(&row.totals)).fold(1, u64::max);
        Largest {
            requests: largest(|totals| totals.counts.requests),
            taps: largest(Totals::taps),
            nanodollars: largest(|totals| totals.usage.cost.nanodollars()),
        }
    }
}
