//! The clock, and durations as people write them.

mod duration;

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};

pub use self::duration::{DurationError, parse_duration, spell};
pub(crate) use self::duration::{is_number, is_unit};

/// A moment, in UTC.
pub type Timestamp = DateTime<Utc>;

/// A day of the calendar, in no zone.
pub type Date = chrono::NaiveDate;

/// A time on a wall clock, in no zone.
pub type TimeOfDay = chrono::NaiveTime;

/// The source of time, which tests replace.
#[async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    async fn sleep_until(&self, time: Timestamp);
}

pub fn after(time: Timestamp, span: Duration) -> Timestamp {
    TimeDelta::from_std(span).ok().and_then(|span| time.checked_add_signed(span)).unwrap_or(Timestamp::MAX_UTC)
}

pub fn before(time: Timestamp, span: Duration) -> Timestamp {
    TimeDelta::from_std(span).ok().and_then(|span| time.checked_sub_signed(span)).unwrap_or(Timestamp::MIN_UTC)
}

/// Returns the time between two moments, or zero if `to` is not later than `from`.
pub fn between(from: Timestamp, to: Timestamp) -> Duration {
    (to - from).to_std().unwrap_or_default()
}
