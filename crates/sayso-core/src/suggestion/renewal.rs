//! Picks the grants that are worth renewing, and says when to ask.

use std::time::Duration;

use crate::rule::{Effect, Rule};
use crate::time::{Timestamp, between};

const DAY: Duration = Duration::from_hours(24);
/// A grant that was made for less than this was meant to end.
const SHORTEST_LIFE: Duration = Duration::from_hours(2 * 24);
/// A grant is in use if it let something through within this time.
const IN_USE_WITHIN: Duration = Duration::from_hours(14 * 24);
/// The furthest ahead that a grant is renewed along with one that is due.
pub const HORIZON: Duration = Duration::from_hours(14 * 24);
/// The least and the most notice that owners get. The check runs once a day, and the most spans a weekend.
const LEAST_NOTICE: Duration = DAY.saturating_add(Duration::from_hours(1));
const MOST_NOTICE: Duration = Duration::from_hours(4 * 24);

/// Returns whether a rule is a standing grant. A task grant is for its hour, and a deputy for the time that was named.
pub fn is_renewable(rule: &Rule) -> bool {
    rule.effect == Effect::Allow && rule.subject.task_reach().is_empty() && rule.deputy().is_none()
}

/// Returns whether a grant is in use and lapses soon enough to ask about it today.
pub fn is_due(rule: &Rule, now: Timestamp) -> bool {
    life_and_remainder(rule, now).is_some_and(|(life, left)| left <= (life / 4).clamp(LEAST_NOTICE, MOST_NOTICE))
}

/// Returns the grants for one card, soonest first: none unless one is due, and then all in use that are past half their
/// life. Renewing them together makes them lapse together, so that the next renewal is one card too.
pub fn batch(mut rules: Vec<Rule>, now: Timestamp) -> Vec<Rule> {
    if !rules.iter().any(|rule| is_due(rule, now)) {
        return Vec::new();
    }
    let is_near = |(life, left): (Duration, Duration)| left <= (life / 2).min(HORIZON);
    rules.retain(|rule| is_due(rule, now) || life_and_remainder(rule, now).is_some_and(is_near));
    rules.sort_by(|one, other| (one.expires_at, &one.id).cmp(&(other.expires_at, &other.id)));
    rules
}

/// Returns how long a grant lasts in all and how much of that is left, if it is one that may be renewed.
fn life_and_remainder(rule: &Rule, now: Timestamp) -> Option<(Duration, Duration)> {
    let end = rule.expires_at.filter(|_| is_renewable(rule) && rule.is_live(now))?;
    let (life, idle) = (between(rule.made_at, end), between(rule.last_used_at?, now));
    (life >= SHORTEST_LIFE && idle <= IN_USE_WITHIN).then(|| (life, between(now, end)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::Subject;
    use crate::testing::{noon, rule};
    use crate::time::{after, before};

    /// Makes a grant with these numbers of days behind and before it, and since its last use.
    fn grant(id: &str, age: u32, left: u32, idle: Option<u32>) -> Rule {
        Rule {
            made_at: before(noon(), age * DAY),
            expires_at: Some(after(noon(), left * DAY)),
            last_used_at: idle.map(|idle| before(noon(), idle * DAY)),
            ..rule(id, Effect::Allow, Subject::Push)
        }
    }

    #[test]
    fn one_grant_that_is_due_brings_along_those_in_use_that_are_near() {
        let not_due = vec![
            grant("near", 20, 10, Some(1)),
            grant("young", 5, 25, Some(1)),
            grant("unused", 28, 2, None),
            grant("idle", 28, 2, Some(20)),
            grant("brief", 0, 1, Some(0)),
            grant("week", 2, 5, Some(0)),
            grant("lapsed", 30, 0, Some(1)),
            Rule { effect: Effect::Deny, ..grant("prohibition", 28, 2, Some(1)) },
            Rule { expires_at: None, ..grant("forever", 28, 2, Some(1)) },
        ];
        assert_eq!(batch(not_due.clone(), noon()), []);
        let all = not_due.into_iter().chain([grant("due", 26, 4, Some(1))]).collect();
        let ids: Vec<_> = batch(all, noon()).iter().map(|rule| rule.id.to_string()).collect();
        assert_eq!(ids, ["due", "near"]);
    }
}
