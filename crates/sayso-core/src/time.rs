//! The clock, and durations as people write them.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};

pub type Timestamp = DateTime<Utc>;

#[async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    async fn sleep_until(&self, time: Timestamp);
}

const UNITS: [(&str, &str, u64); 4] =
    [("d", "day", 86_400), ("h", "hour", 3_600), ("m", "minute", 60), ("s", "second", 1)];
const LONGEST: Duration = Duration::from_secs(3_650 * 86_400);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error("`{0}` is not a duration: write a whole number with s, m, h or d, such as `7d`")]
    Malformed(String),
    #[error("`{0}` is out of range: a duration is between 1s and 3650d")]
    OutOfRange(String),
}

/// Reads `7d`, and also `7 D` or `7 days`.
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    let lower = text.trim().to_lowercase();
    let digits = lower.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = lower.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
    let (.., seconds) = UNITS
        .into_iter()
        .find(|(letter, word, _)| unit == *letter || unit.strip_suffix('s').unwrap_or(unit) == *word)
        .filter(|_| !digits.is_empty())
        .ok_or_else(|| DurationError::Malformed(text.to_owned()))?;
    let span = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(seconds)).map(Duration::from_secs);
    span.filter(|span| !span.is_zero() && *span <= LONGEST).ok_or_else(|| DurationError::OutOfRange(text.to_owned()))
}

/// A duration to the nearest whole number of its largest unit, such as `30 days`.
pub fn spell(span: Duration) -> String {
    let seconds = span.as_secs_f64();
    let fitting = UNITS.into_iter().find(|(.., unit)| seconds >= *unit as f64 * 0.99);
    let (_, word, unit) = fitting.unwrap_or(("s", "second", 1));
    let count = (seconds / unit as f64).round();
    format!("{count} {word}{}", if count == 1.0 { "" } else { "s" })
}

pub fn after(time: Timestamp, span: Duration) -> Timestamp {
    TimeDelta::from_std(span).ok().and_then(|span| time.checked_add_signed(span)).unwrap_or(Timestamp::MAX_UTC)
}

pub fn before(time: Timestamp, span: Duration) -> Timestamp {
    TimeDelta::from_std(span).ok().and_then(|span| time.checked_sub_signed(span)).unwrap_or(Timestamp::MIN_UTC)
}

/// Zero if `to` is not later than `from`.
pub fn between(from: Timestamp, to: Timestamp) -> Duration {
    (to - from).to_std().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_type_them() {
        for (text, seconds) in [("3s", 3), ("15m", 900), (" 24H ", 86_400), ("7 days", 604_800), ("1 hour", 3_600)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
    }

    #[test]
    fn a_wrong_duration_says_why() {
        for text in ["", "d", "7", "1.5h", "-1d", "7w", "1h30m", "7 語"] {
            assert_eq!(parse_duration(text), Err(DurationError::Malformed(text.into())));
        }
        for text in ["0s", "3651d", "99999999999999999999d"] {
            assert_eq!(parse_duration(text), Err(DurationError::OutOfRange(text.into())));
        }
    }

    #[test]
    fn a_duration_is_spelt_in_its_largest_unit() {
        let spelt = [0, 1, 90, 3_599, 86_400, 30 * 86_400 - 1].map(|seconds| spell(Duration::from_secs(seconds)));
        assert_eq!(spelt, ["0 seconds", "1 second", "2 minutes", "1 hour", "1 day", "30 days"]);
    }
}
