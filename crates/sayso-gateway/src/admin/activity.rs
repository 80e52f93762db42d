//! Adds up requests, taps and usage by day, person and project.

use std::collections::{BTreeMap, HashMap};

use chrono::Days;
use sayso_core::id::ProjectName;
use sayso_core::time::Date;
use sayso_store::{ActivityScope, Person, Totals};

use super::Admin;
use super::identity::Standing;
use crate::rejection::AdminResult;

const MOST_DAYS: u32 = 366;
const MOST_PEOPLE: u32 = 25;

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
        let (mut step, account) = (self.services.read().await, self.actor.account());
        let is_admin = Standing::of(&mut step, &self.actor).await?.is_admin;
        let (today, days) = (step.now.date_naive(), days.clamp(1, MOST_DAYS));
        let first_day = today.checked_sub_days(Days::new(u64::from(days - 1))).unwrap_or(today);
        let scope = ActivityScope { first_day, person: (!is_admin).then_some(&account) };

        let empty_days = first_day.iter_days().take(days as usize).map(|day| (day, Totals::default()));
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
