//! Adds up requests, taps and usage by day, person and project.

use std::collections::{BTreeMap, HashMap};

use chrono::Days;
use sayso_core::id::ProjectName;
use sayso_core::origin::Account;
use sayso_core::time::{Date, Timestamp};
use sayso_store::{ActivityScope, Person, Totals};

use super::Admin;
use super::identity::Standing;
use crate::rejection::AdminResult;

const MOST_DAYS: u32 = 366;
const MOST_PEOPLE: u32 = 25;
/// The most daily totals, and the most decided cards, that are gone through while a page waits.
const MANY_TOTALS: u32 = 15_000;
const MANY_DECISIONS: u32 = 500;

/// The figures of a period. A tap counts for the person whose card it decided.
#[derive(Clone, Debug)]
pub struct Activity {
    /// Every day of the period. Requests and taps go by the day in UTC, and usage by the day in the configured zone.
    pub by_day: BTreeMap<Date, Totals>,
    /// The 25 accounts that cost the most, and of equals those that asked the most.
    pub by_person: Vec<(Person, Totals)>,
    /// In the same order. It is empty if there is only the project `default`.
    pub by_project: Vec<(ProjectName, Totals)>,
}

impl Admin<'_> {
    /// Adds up the last `days` days, today included: everyone's for an admin, and otherwise the actor's own.
    pub async fn activity(&self, days: u32) -> AdminResult<Activity> {
        let is_admin = Standing::of(&mut self.services.read().await, &self.actor).await?.is_admin;
        self.add_up(days, (!is_admin).then(|| self.actor.account())).await
    }

    /// Adds up everyone's last `days` days. Only an admin may.
    pub async fn everyones_activity(&self, days: u32) -> AdminResult<Activity> {
        self.actor.require_admin(&mut self.services.read().await).await?;
        self.add_up(days, None).await
    }

    /// Returns whether the actor is an admin, and the period has too many totals to add up while a page waits.
    pub async fn has_much_activity(&self, days: u32) -> AdminResult<bool> {
        let mut step = self.services.read().await;
        let first_day = first_day(step.now, days);
        Ok(Standing::of(&mut step, &self.actor).await?.is_admin
            && step.tx.has_more_activity_than(first_day, MANY_TOTALS).await?)
    }

    /// Returns whether so many cards were decided that suggesting rules takes too long for a page. Only an admin may.
    pub async fn has_long_history(&self) -> AdminResult<bool> {
        let mut step = self.services.read().await;
        self.actor.require_admin(&mut step).await?;
        Ok(step.tx.has_more_decisions_than(MANY_DECISIONS).await?)
    }

    async fn add_up(&self, days: u32, person: Option<Account>) -> AdminResult<Activity> {
        let mut step = self.services.read().await;
        let (first_day, today) = (first_day(step.now, days), step.now.date_naive());
        let scope = ActivityScope { first_day, person: person.as_ref() };
        let empty_days = first_day.iter_days().take_while(|day| *day <= today).map(|day| (day, Totals::default()));
        let by_day = empty_days.chain(step.tx.activity_by_day(scope).await?).collect();
        let has_projects = step.settings.projects.are_configured();
        let by_project = if has_projects { step.tx.activity_by_project(scope).await? } else { Vec::new() };
        let dearest = step.tx.activity_by_account(scope, MOST_PEOPLE).await?;
        let accounts: Vec<_> = dearest.iter().map(|(account, _)| account).collect();
        let mut names: HashMap<_, _> = step.tx.names_of(&accounts).await?.into_iter().collect();
        let named = |(account, totals)| (Person { name: names.remove(&account), account }, totals);
        Ok(Activity { by_day, by_person: dearest.into_iter().map(named).collect(), by_project })
    }
}

fn first_day(now: Timestamp, days: u32) -> Date {
    let today = now.date_naive();
    today.checked_sub_days(Days::new(u64::from(days.clamp(1, MOST_DAYS) - 1))).unwrap_or(today)
}
