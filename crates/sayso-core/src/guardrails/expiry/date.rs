//! Reads the date after `until`.

use chrono::{Datelike, Days, Month, Months, NaiveDate, NaiveTime};

use crate::guardrails::error::{Parsed, reject};
use crate::time::Timestamp;

/// A date with no year is taken to be in the next year only if it is this close. Otherwise it is likelier a slip.
const NEAR_FUTURE: Months = Months::new(6);

/// Returns the end of the named day in UTC, or `None` if the words are no date that has only one reading.
pub(super) fn end_of(words: &[&str], now: Timestamp) -> Parsed<Option<Timestamp>> {
    let today = now.date_naive();
    let words: Vec<_> = words.iter().copied().filter(|word| !matches!(*word, "the" | "of")).collect();
    let date = match words.as_slice() {
        [numeric] => NaiveDate::parse_from_str(&numeric.replace(['/', '.'], "-"), "%Y-%m-%d").ok(),
        [first, second] => month_and_day(first, second).and_then(|(month, day)| {
            let this_year = NaiveDate::from_ymd_opt(today.year(), month, day);
            let is_near = |date: &NaiveDate| today.checked_add_months(NEAR_FUTURE).is_some_and(|limit| *date <= limit);
            NaiveDate::from_ymd_opt(today.year() + 1, month, day).filter(is_near).or(this_year)
        }),
        [first, second, year] => month_and_day(first, second)
            .and_then(|(month, day)| NaiveDate::from_ymd_opt(year.parse().ok()?, month, day)),
        _ => None,
    };
    // A short year, as in `01-02-27`, could be the day.
    match date.filter(|date| (1000..10_000).contains(&date.year())) {
        Some(date) if date < today => reject(format!("{date} is in the past: today is {today} in UTC.")),
        date => Ok(date
            .and_then(|date| date.checked_add_days(Days::new(1)))
            .map(|next| next.and_time(NaiveTime::MIN).and_utc())),
    }
}

fn month_and_day(first: &str, second: &str) -> Option<(u32, u32)> {
    month(first).zip(day(second)).or_else(|| month(second).zip(day(first)))
}

pub(super) fn month(word: &str) -> Option<u32> {
    let name = if word == "sept" { "sep" } else { word };
    name.parse::<Month>().ok().map(|month| month.number_from_month())
}

/// Reads a day of the month, such as `1` or `1st`.
pub(super) fn day(word: &str) -> Option<u32> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    digits.parse().ok().filter(|day| (1..=31).contains(day))
}

/// Returns whether a word is a date in digits, in any order of day, month and year. A version such as `1.2.3` is none.
pub(super) fn is_numeric(word: &str) -> bool {
    let parts: Vec<_> = word.split(['-', '/', '.']).collect();
    parts.len() == 3
        && parts.iter().all(|part| part.parse::<u16>().is_ok())
        && (!word.contains('.') || parts.iter().any(|part| part.len() == 4))
}
