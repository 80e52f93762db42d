//! When a job runs.

use std::fmt;

use chrono_tz::Tz;
use croner::parser::{CronParser, Seconds, Year};
use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

/// A five-field cron expression, read in a time zone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    cron: String,
    zone: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    #[error("`{cron}` is no schedule ({why}); write minute, hour, day, month and weekday, as in `30 9 * * MON-FRI`")]
    Cron { cron: String, why: String },
    #[error("`{0}` is no time zone; write one such as `UTC` or `Europe/Paris`")]
    Zone(String),
}

impl Schedule {
    const LONGEST: usize = 200;

    /// A schedule that never comes after `now` is refused.
    pub fn new(cron: &str, zone: &str, now: Timestamp) -> Result<Self, ScheduleError> {
        let known = chrono_tz::TZ_VARIANTS.iter().find(|known| known.name().eq_ignore_ascii_case(zone.trim()));
        let zone = known.ok_or_else(|| ScheduleError::Zone(zone.to_owned()))?.name().to_owned();
        let schedule = Self { cron: cron.split_whitespace().collect::<Vec<_>>().join(" "), zone };
        schedule.next_after(now).map(|_| schedule)
    }

    pub fn next_after(&self, time: Timestamp) -> Result<Timestamp, ScheduleError> {
        let wrong = |why: String| ScheduleError::Cron { cron: self.cron.chars().take(Self::LONGEST).collect(), why };
        if self.cron.len() > Self::LONGEST {
            return Err(wrong("it is too long".to_owned()));
        }
        let zone: Tz = self.zone.parse().map_err(|_| ScheduleError::Zone(self.zone.clone()))?;
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
        let next =
            parser.parse(&self.cron).and_then(|cron| cron.find_next_occurrence(&time.with_timezone(&zone), false));
        next.map(|next| next.to_utc()).map_err(|error| wrong(error.to_string()))
    }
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
    fn a_wrong_schedule_is_refused() {
        for cron in ["", "daily", "* * * * * *", "61 * * * *", "0 0 30 2 *"] {
            assert!(matches!(Schedule::new(cron, "UTC", noon()), Err(ScheduleError::Cron { .. })), "{cron}");
        }
        assert_eq!(Schedule::new("* * * * *", "Paris", noon()), Err(ScheduleError::Zone("Paris".into())));
    }
}
