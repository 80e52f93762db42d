//! The answer to `/usage`, and the figures in other messages.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sayso_core::outbound::Text;
use sayso_core::time::spell;
use sayso_core::usage::{Since, UnreadableSince, Usage};
use sayso_store::UsageRow;

use super::{count, minute, prose, who};

/// How many people a report lists.
const PEOPLE_SHOWN: usize = 30;

/// Whose usage a report holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whose {
    Everyone,
    Own,
}

/// Renders `/usage`: the total, then each project, then each person.
pub(crate) fn report(rows: &[UsageRow], since: Since, whose: Whose) -> Text {
    let period = match since {
        Since::Ever => "so far".to_owned(),
        Since::Today => "today".to_owned(),
        Since::Ago(span) => format!("in the last {}", spell(span)),
        Since::Date(date) => format!("since {date}"),
        Since::Time(time) => format!("since {}", minute(time)),
    };
    let (title, nobody) = match whose {
        Whose::Everyone => ("Usage", "Nobody has used a model"),
        Whose::Own => ("Your usage", "You haven't used a model"),
    };
    if rows.is_empty() {
        return prose(&format!("{nobody} {period}."));
    }
    let total: Usage = rows.iter().map(|row| row.usage).sum();
    let mut text = Text::default().bold(format!("{title} {period}")).line().plain(in_full(&total));
    if rows.iter().any(|row| !row.project.is_default()) {
        text = text.line().bold("By project");
        for (row, usage) in totals(rows, |row| row.project.to_string()) {
            text = text.line().code(&row.project).plain(format!(": {}", summary(&usage)));
        }
    }
    if whose == Whose::Everyone {
        let people = totals(rows, |row| row.person.account.to_string());
        text = text.line().bold("By person");
        for (row, usage) in people.iter().take(PEOPLE_SHOWN) {
            text = text.line().then(who(&row.person)).plain(format!(": {}", summary(usage)));
        }
        if people.len() > PEOPLE_SHOWN {
            text = text.line().then(prose(&format!("`sayso usage` lists the other {}.", people.len() - PEOPLE_SHOWN)));
        }
    }
    if total.unpriced_tokens > 0 {
        text = text.line().plain(format!("No price is known for {}.", tokens(total.unpriced_tokens)));
    }
    text
}

/// Totals the rows that share a key, dearest first. Each total comes with one of its rows.
fn totals(rows: &[UsageRow], key: fn(&UsageRow) -> String) -> Vec<(&UsageRow, Usage)> {
    let mut totals = BTreeMap::new();
    for row in rows {
        let (_, total) = totals.entry(key(row)).or_insert((row, Usage::default()));
        *total = *total + row.usage;
    }
    let mut totals: Vec<_> = totals.into_values().collect();
    totals.sort_by_key(|(_, usage)| Reverse((usage.cost, usage.tokens.counted())));
    totals
}

pub(crate) fn unreadable_period() -> Text {
    prose(&format!("I can't read that period. After `/usage`, {UnreadableSince}."))
}

fn in_full(usage: &Usage) -> String {
    format!("{}, {}", count(usage.requests as usize, "request"), breakdown(usage))
}

/// Gives the cost, if it is known, and each kind of token.
pub(super) fn breakdown(usage: &Usage) -> String {
    let [input, cached, output] = [usage.tokens.input, usage.tokens.cached, usage.tokens.output].map(number);
    let cost = usage.known_cost().map(|_| format!("{}, ", cost(usage))).unwrap_or_default();
    format!("{cost}{} ({input} input, {cached} cached, {output} output)", tokens(usage.tokens.total()))
}

pub(super) fn summary(usage: &Usage) -> String {
    let cost = usage.known_cost().map(|_| format!("{}, ", cost(usage))).unwrap_or_default();
    format!("{}, {cost}{}", count(usage.requests as usize, "request"), tokens(usage.tokens.total()))
}

/// Gives the cost as far as it is known, or else the tokens.
pub(super) fn cost(usage: &Usage) -> String {
    match usage.known_cost() {
        Some(cost) if usage.unpriced_tokens > 0 => format!("at least {cost}"),
        Some(cost) => cost.to_string(),
        None => tokens(usage.tokens.total()),
    }
}

pub(super) fn tokens(amount: u64) -> String {
    format!("{} token{}", number(amount), if amount == 1 { "" } else { "s" })
}

/// Writes a count briefly enough for a phone, as in 9,400 or 52k or 1.3M.
fn number(amount: u64) -> String {
    match amount {
        0..1_000 => amount.to_string(),
        1_000..10_000 => format!("{},{:03}", amount / 1_000, amount % 1_000),
        10_000..999_500 => format!("{}k", (amount + 500) / 1_000),
        _ => format!("{:.1}M", amount as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_count_is_exact_while_it_is_short() {
        let written = [999, 1_005, 10_499, 999_499, 999_500, 12_340_000].map(super::number);
        assert_eq!(written, ["999", "1,005", "10k", "999k", "1.0M", "12.3M"]);
    }
}
