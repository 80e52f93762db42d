//! Counts requests and taps by day, person and project.

use std::collections::HashMap;

use chrono::NaiveDate;
use sayso_core::id::ProjectName;
use sayso_core::time::Timestamp;
use sayso_store::{ActivityScope, Counts, Person};

use super::Admin;
use super::identity::Standing;
use crate::rejection::AdminResult;

const SECONDS_PER_DAY: i64 = 86_400;
const MOST_DAYS: u32 = 366;
const MOST_PEOPLE: u32 = 50;

/// The requests and taps of a period. A tap counts for the person whose card it decided.
#[derive(Clone, Debug)]
pub struct Activity {
    /// Every day of the period in UTC, oldest first.
    pub by_day: Vec<(NaiveDate, Counts)>,
    /// The fifty who asked the most, busiest first.
    pub by_person: Vec<(Person, Counts)>,
    pub by_project: Vec<(ProjectName, Counts)>,
}

impl Admin<'_> {
    /// Counts the last `days` days, today included: everyone's for an admin, and otherwise the actor's own.
    pub async fn activity(&self, days: u32) -> AdminResult<Activity> {
        let (mut step, account) = (self.services.read().await, self.actor.account());
        let is_admin = Standing::of(&mut step, &self.actor).await?.is_admin;
        let today = step.now.timestamp().div_euclid(SECONDS_PER_DAY);
        let first_day = today + 1 - i64::from(days.clamp(1, MOST_DAYS));
        let scope = ActivityScope { first_day, person: (!is_admin).then_some(&account) };

        let counted: HashMap<_, _> = step.tx.activity_by_day(scope).await?.into_iter().collect();
        let day = |number: i64| {
            let date = Timestamp::from_timestamp(number * SECONDS_PER_DAY, 0)?.date_naive();
            Some((date, counted.get(&number).copied().unwrap_or_default()))
        };
        let busiest = step.tx.activity_by_account(scope, MOST_PEOPLE).await?;
        let accounts: Vec<_> = busiest.iter().map(|(account, _)| account).collect();
        let mut names: HashMap<_, _> = step.tx.names_of(&accounts).await?.into_iter().collect();
        let named = |(account, counts)| (Person { name: names.remove(&account), account }, counts);
        Ok(Activity {
            by_day: (first_day..=today).filter_map(day).collect(),
            by_person: busiest.into_iter().map(named).collect(),
            by_project: step.tx.activity_by_project(scope).await?,
        })
    }
}
