//! The start of a period, as people write it.

use std::str::FromStr;
use std::time::Duration;

use crate::time::{Date, TimeOfDay, Timestamp, before, parse_duration};
use crate::zone::Zone;

/// Where a report of usage starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Since {
    Ever,
    Today,
    Ago(Duration),
    Date(Date),
    Time(Timestamp),
}

/// The error for words that name no period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("write `today`, `all`, a duration such as `7d`, or a date such as `2027-03-01`")]
pub struct UnreadableSince;

impl Since {
    /// Returns the period's first moment, or None if it has none. Days start at midnight in `zone`.
    pub fn start(self, now: Timestamp, zone: &Zone) -> Option<Timestamp> {
        match self {
            Self::Ever => None,
            Self::Today => Some(zone.instant_of(zone.date_at(now), TimeOfDay::MIN)),
            Self::Ago(span) => Some(before(now, span)),
            Self::Date(date) => Some(zone.instant_of(date, TimeOfDay::MIN)),
            Self::Time(time) => Some(time),
        }
    }
}

impl FromStr for Since {
    type Err = UnreadableSince;

    fn from_str(text: &str) -> Result<Self, UnreadableSince> {
        let lower = text.trim_matches(|letter: char| !letter.is_alphanumeric() && letter != '-').to_lowercase();
        let words: Vec<_> = lower
            .split_whitespace()
            .skip_while(|word| ["since", "for", "the", "last", "past"].contains(word))
            .collect();
        let text = words.join(" ");
        let days = |days: u64| Ok(Self::Ago(Duration::from_hours(24 * days)));
        match text.as_str() {
            "all" => Ok(Self::Ever),
            "today" => Ok(Self::Today),
            "week" => days(7),
            "month" => days(30),
            text => (text.parse().map(Self::Date).ok())
                .or_else(|| text.to_uppercase().parse().map(Self::Time).ok())
                .or_else(|| parse_duration(text).map(Self::Ago).ok())
                .ok_or(UnreadableSince),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_starts_where_its_words_say_in_the_local_zone() {
        let (now, zone) = ("2027-03-10T23:30:00Z".parse().unwrap(), "Europe/Paris".parse().unwrap());
        for (text, start) in [
            (" Today ", "2027-03-10T23:00:00Z"),
            ("“7d”", "2027-03-03T23:30:00Z"),
            ("last  7 days", "2027-03-03T23:30:00Z"),
            ("last week", "2027-03-03T23:30:00Z"),
            ("since 2027-03-01", "2027-02-28T23:00:00Z"),
            ("2027-03-01T09:30:00Z", "2027-03-01T09:30:00Z"),
        ] {
            assert_eq!(text.parse::<Since>().unwrap().start(now, &zone), Some(start.parse().unwrap()), "{text}");
        }
        assert_eq!("ALL".parse(), Ok(Since::Ever));
        for text in ["", "soon", "-1d", "2027-02-30"] {
            assert_eq!(text.parse::<Since>(), Err(UnreadableSince), "{text}");
        }
    }
}
