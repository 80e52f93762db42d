//! Time zones, and the local time as a model is told it.

use std::fmt;
use std::str::FromStr;

use chrono::{NaiveDateTime, TimeDelta};
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::time::{Date, TimeOfDay, Timestamp};

/// An IANA time zone. The database is built in, so that every gateway reads a name alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone(TimeZone);

/// A name that is not in the IANA database.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is no time zone; write one such as `UTC` or `Europe/Paris`")]
pub struct UnknownZone(pub String);

impl Zone {
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// Reads a name that a person or a model gives.
    ///
    /// The database's `EST` and `MST` never change to summer time, unlike the places that people call by those names.
    pub fn from_typed(name: &str) -> Result<Self, UnknownZone> {
        match name.trim().to_ascii_uppercase().as_str() {
            "EST" => "America/New_York".parse(),
            "MST" => "America/Denver".parse(),
            _ => name.parse(),
        }
    }

    pub(crate) fn rules(self) -> TimeZone {
        self.0
    }

    /// Returns the zone that is named after this city, if there is one.
    pub fn of_city(city: &str) -> Option<Self> {
        let ending = format!("/{}", city.trim().replace(' ', "_").to_lowercase());
        let database = TimeZoneDatabase::bundled();
        let name =
            database.available().map(|name| name.to_string()).find(|name| name.to_lowercase().ends_with(&ending))?;
        name.parse().ok()
    }

    pub fn at(&self, instant: Timestamp) -> LocalTime {
        LocalTime { instant, zone: self.clone() }
    }

    /// Returns the local date at an instant.
    pub fn date_at(&self, instant: Timestamp) -> Date {
        let seconds = jiff::Timestamp::from_second(instant.timestamp()).map_or(0, |at| self.0.to_offset(at).seconds());
        instant.checked_add_signed(TimeDelta::seconds(seconds.into())).unwrap_or(instant).date_naive()
    }

    /// Returns when the local clock shows a time on a date. A time that summer time skips comes an hour later.
    pub fn instant_of(&self, date: Date, time: TimeOfDay) -> Timestamp {
        let as_if_utc = NaiveDateTime::new(date, time).and_utc();
        let instant = jiff::Timestamp::from_second(as_if_utc.timestamp())
            .and_then(|wall_clock| self.0.to_timestamp(TimeZone::UTC.to_datetime(wall_clock)));
        instant.ok().and_then(|instant| Timestamp::from_timestamp(instant.as_second(), 0)).unwrap_or(as_if_utc)
    }

    /// Returns the midnight that ends the local day of an instant.
    pub fn end_of_day(&self, instant: Timestamp) -> Timestamp {
        self.date_at(instant).succ_opt().map_or(instant, |tomorrow| self.instant_of(tomorrow, TimeOfDay::MIN))
    }

    /// Returns the last instant, up to `now`, at which the local clock showed `time`.
    pub fn last_time_at(&self, time: TimeOfDay, now: Timestamp) -> Timestamp {
        let today = self.date_at(now);
        match (self.instant_of(today, time), today.pred_opt()) {
            (instant, Some(yesterday)) if instant > now => self.instant_of(yesterday, time),
            (instant, _) => instant,
        }
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for Zone {
    type Err = UnknownZone;

    /// Reads a name in any letter case, and with spaces for underscores.
    fn from_str(name: &str) -> Result<Self, UnknownZone> {
        let zone = TimeZoneDatabase::bundled().get(&name.trim().replace(' ', "_"));
        zone.map(Self).map_err(|_| UnknownZone(name.to_owned()))
    }
}

/// An instant with the zone to read it in. It is displayed as `Monday 2027-01-04 16:28 +01:00 (Europe/Paris)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalTime {
    pub instant: Timestamp,
    pub zone: Zone,
}

impl fmt::Display for LocalTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match jiff::Timestamp::from_second(self.instant.timestamp()) {
            Ok(instant) => {
                let local = instant.to_zoned_datetime(self.zone.0.clone());
                write!(f, "{} ({})", local.strftime("%A %Y-%m-%d %H:%M %:z"), self.zone.name())
            }
            Err(_) => self.instant.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_and_times_of_day_follow_summer_time() {
        let (paris, at) = ("Europe/Paris".parse::<Zone>().unwrap(), |text: &str| text.parse::<Timestamp>().unwrap());
        assert_eq!(paris.end_of_day(at("2027-03-27T23:30:00Z")), at("2027-03-28T22:00:00Z"));
        for (time, now, last) in [
            ("09:00", "2027-03-28T06:59:00Z", "2027-03-27T08:00:00Z"),
            ("09:00", "2027-03-28T07:00:00Z", "2027-03-28T07:00:00Z"),
            ("02:30", "2027-03-28T12:00:00Z", "2027-03-28T01:30:00Z"),
        ] {
            assert_eq!(paris.last_time_at(time.parse().unwrap(), at(now)), at(last), "{time} at {now}");
        }
    }

    #[test]
    fn the_local_time_follows_the_zones_date_and_summer_time() {
        let local = |zone: &str, instant: &str| zone.parse::<Zone>().unwrap().at(instant.parse().unwrap()).to_string();
        assert_eq!(local("Europe/Paris", "2027-01-04T23:28:00Z"), "Tuesday 2027-01-05 00:28 +01:00 (Europe/Paris)");
        assert_eq!(
            local(" america/new york", "2027-07-04T12:00:00Z"),
            "Sunday 2027-07-04 08:00 -04:00 (America/New_York)"
        );
        assert_eq!(Zone::of_city("new york").unwrap().name(), "America/New_York");
        assert_eq!("Paris".parse::<Zone>(), Err(UnknownZone("Paris".into())));
    }
}
