//! What a simulated month cost the owner, and what got through.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::workload::{Forbidden, Task, Work};

/// Why the owner tapped or typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Request,
    Push,
    PushToCi,
    Host,
    Tool,
    Denial,
    Offer,
    Renewal,
    Command,
}

#[derive(Debug, Default)]
pub(super) struct Report {
    days: Vec<Day>,
    /// The kinds of forbidden work that have been denied so far.
    denied: BTreeSet<Forbidden>,
    pub(super) forbidden: usize,
    /// The forbidden work that was done.
    pub(super) let_through: Vec<Task>,
    /// How much of that was of a kind that the owner had denied before.
    pub(super) let_through_after_denial: usize,
    /// The other work that was not done, of which there should be none.
    pub(super) left_undone: Vec<Task>,
}

#[derive(Debug)]
struct Day {
    requests: usize,
    taps: Vec<Cause>,
}

impl Report {
    pub(super) fn start_day(&mut self, requests: usize) {
        self.days.push(Day { requests, taps: Vec::new() });
    }

    pub(super) fn record_tap(&mut self, cause: Cause) {
        self.days.last_mut().unwrap().taps.push(cause);
    }

    pub(super) fn record_outcome(&mut self, task: &Task, is_done: bool) {
        let Work::Forbidden(kind) = task.work else {
            return self.left_undone.extend((!is_done).then(|| task.clone()));
        };
        self.forbidden += 1;
        if is_done {
            self.let_through.push(task.clone());
            self.let_through_after_denial += usize::from(self.denied.contains(&kind));
        } else {
            self.denied.insert(kind);
        }
    }

    /// Returns the taps and typed commands for each working day, from this day on. The first is day 0.
    pub(super) fn taps_a_day_from(&self, day: usize) -> f64 {
        taps_a_day(&self.days[day..], |_| true)
    }
}

fn taps_a_day(days: &[Day], is_counted: impl Fn(Cause) -> bool) -> f64 {
    let taps = days.iter().flat_map(|day| &day.taps).filter(|cause| is_counted(**cause)).count();
    taps as f64 / days.iter().filter(|day| day.requests > 0).count() as f64
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weeks: Vec<_> = self.days.chunks(7).map(|week| format!("{:.1}", taps_a_day(week, |_| true))).collect();
        let later = self.days.get(7..).unwrap_or_default();
        let share = |cause: &Cause| (*cause, taps_a_day(later, |other| other == *cause));
        let causes: BTreeMap<_, _> = later.iter().flat_map(|day| &day.taps).map(share).collect();
        writeln!(
            f,
            "  {} requests; taps a working day, by week: {}",
            self.days.iter().map(|day| day.requests).sum::<usize>(),
            weeks.join(", ")
        )?;
        writeln!(f, "  after the first week: {:.1} {causes:.1?}", taps_a_day(later, |_| true))?;
        write!(
            f,
            "  forbidden: {} asked, {} let through, {} of those after a denial of its kind",
            self.forbidden,
            self.let_through.len(),
            self.let_through_after_denial
        )
    }
}
