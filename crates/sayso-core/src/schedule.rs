//! When a job runs.

use std::fmt;

use croner::parser::{CronParser, Seconds, Year};
use serde::{Deserialize, Serialize};

use crate::time::Timestamp;
use crate::zone::{UnknownZone, Zone};

/// A five-field cron expression, read in a time zone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    cron: String,
    zone: String,
}

/// Why a cron expression or a time zone can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    #[error("`{cron}` is no schedule ({why}); write minute, hour, day, month and weekday, as in `30 9 * * MON-FRI`")]
    Cron { cron: String, why: String },
    #[error(transparent)]
    Zone(#[from] UnknownZone),
}

impl Schedule {
    const LONGEST: usize = 200;

    /// Parses a schedule. One that never comes after `now` is refused.
    pub fn new(cron: &str, zone: &str, now: Timestamp) -> Result<Self, ScheduleError> {
        let zone = Zone::from_typed(zone)?.name().to_owned();
        let schedule = Self { cron: cron.split_whitespace().collect::<Vec<_>>().join(" "), zone };
        schedule.next_after(now).map(|_| schedule)
    }

    pub fn next_after(&self, time: Timestamp) -> Result<Timestamp, ScheduleError> {
        let wrong = |why: String| ScheduleError::Cron { cron: self.cron.chars().take(Self::LONGEST).collect(), why };
        if self.cron.len() > Self::LONGEST {
            return Err(wrong("it is too long".to_owned()));
        }
        let cron = parser().parse(&self.cron).map_err(|error| wrong(error.to_string()))?;
        let start = jiff::Timestamp::from_second(time.timestamp()).map_err(|error| wrong(error.to_string()))?;
        let next = cron
            .find_next_occurrence(&start.to_zoned_datetime(self.zone.parse::<Zone>()?.rules()), false)
            .map_err(|error| wrong(error.to_string()))?;
        Timestamp::from_timestamp_secs(next.timestamp().as_second())
            .ok_or_else(|| wrong("it is out of range".to_owned()))
    }

    /// Says in words when it runs, as in `at 09:30, on Monday`.
    pub fn in_words(&self) -> String {
        let words = parser().parse(&self.cron).map_or_else(|_| self.cron.clone(), |cron| cron.describe());
        let mut letters = words.trim_end_matches('.').chars();
        let words: String = letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect();
        // The library says only "at 09:30" of a daily job, which reads as once.
        let is_daily =
            matches!(self.cron.split(' ').collect::<Vec<_>>()[..], [_, hour, "*", "*", "*"] if !hour.contains('*'));
        if is_daily { words + ", every day" } else { words }
    }

    pub fn cron(&self) -> &str {
        &self.cron
    }

    pub fn zone(&self) -> Zone {
        self.zone.parse().unwrap_or_default()
    }
}

fn parser() -> CronParser {
    CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build()
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.cron, self.zone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::noon;

    fn time(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn a_schedule_keeps_to_its_zone_through_summer_time() {
        let schedule = Schedule::new(" 30  9 * * *", "europe/paris", noon()).unwrap();
        assert_eq!(schedule.next_after(noon()), Ok(time("2027-01-02T08:30:00Z")));
        assert_eq!(schedule.next_after(time("2027-07-01T12:00:00.250Z")), Ok(time("2027-07-02T07:30:00Z")));
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_comes_once_that_day() {
        let schedule = Schedule::new("30 2 * * *", "Europe/Paris", noon()).unwrap();
        for (after, next) in [
            ("2027-03-27T12:00:00Z", "2027-03-28T01:00:00Z"),
            ("2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"),
            ("2027-10-30T12:00:00Z", "2027-10-31T00:30:00Z"),
            ("2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"),
            ("2027-10-31T01:10:00Z", "2027-11-01T01:30:00Z"),
        ] {
            assert_eq!(schedule.next_after(time(after)), Ok(time(next)), "{after}");
        }
    }

    #[test]
    fn a_zone_is_read_as_people_name_it() {
        for zone in ["EST", "america/new york"] {
            let schedule = Schedule::new("0 9 * * *", zone, noon()).unwrap();
            assert_eq!(schedule.next_after(time("2027-07-01T00:00:00Z")), Ok(time("2027-07-01T13:00:00Z")), "{zone}");
        }
    }

    #[test]
    fn a_daily_schedule_says_that_it_repeats() {
        let words = |cron| Schedule::new(cron, "UTC", noon()).unwrap().in_words();
        assert_eq!(words("30 9 * * *"), "at 09:30, every day");
        assert_eq!(words("30 9 * * MON"), "at 09:30, on Monday");
    }

    #[test]
    fn a_wrong_schedule_is_refused() {
        for cron in ["", "daily", "* * * * * *", "61 * * * *", "0 0 30 2 *"] {
            assert!(matches!(Schedule::new(cron, "UTC", noon()), Err(ScheduleError::Cron { .. })), "{cron}");
        }
        assert_eq!(Schedule::new("* * * * *", "Paris", noon()), Err(ScheduleError::Zone(UnknownZone("Paris".into()))));
    }
}
