//! Times and dates as the visitor reads and types them.

use std::time::Duration;

use askama::Template;
use askama::filters::HtmlSafe;
use jiff::civil::Date;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use sayso_core::time::{Timestamp, between, spell};
use sayso_core::zone::Zone;

/// The present moment, and the zone in which the visitor reads times.
pub(crate) struct LocalClock {
    now: Timestamp,
    zone: TimeZone,
}

/// A `time` element, whose tooltip gives the full date and the zone.
#[derive(Template)]
#[template(ext = "html", source = r#"<time datetime="{{ instant }}" title="{{ full }}">{{ label }}</time>"#)]
pub(crate) struct TimeLabel {
    instant: String,
    full: String,
    label: String,
}

impl HtmlSafe for TimeLabel {}

impl LocalClock {
    pub(crate) fn new(now: Timestamp, zone: &Zone) -> Self {
        Self { now, zone: TimeZoneDatabase::bundled().get(zone.name()).unwrap_or(TimeZone::UTC) }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.now
    }

    /// Shows a moment as "5 minutes ago" or "in 3 days".
    pub(crate) fn relative(&self, time: &Timestamp) -> TimeLabel {
        let label = match (between(*time, self.now).as_secs(), between(self.now, *time).as_secs()) {
            (0..60, 0) => "just now".to_owned(),
            (past, 0) => format!("{} ago", rounded(past)),
            (_, future) => format!("in {}", rounded(future)),
        };
        self.labelled(*time, label)
    }

    /// Shows a moment's date and time of day. The year is left out if it is this one.
    pub(crate) fn absolute(&self, time: &Timestamp) -> TimeLabel {
        let is_this_year = self.format(*time, "%Y") == self.format(self.now, "%Y");
        self.labelled(*time, self.format(*time, if is_this_year { "%-d %b, %H:%M" } else { "%-d %b %Y, %H:%M" }))
    }

    /// Returns the moment at which a day begins for the visitor.
    pub(crate) fn start_of(&self, day: Date) -> Option<Timestamp> {
        Timestamp::from_timestamp(day.to_zoned_datetime(self.zone.clone()).ok()?.timestamp().as_second(), 0)
    }

    fn labelled(&self, time: Timestamp, label: String) -> TimeLabel {
        TimeLabel { instant: rfc3339(time), full: self.format(time, "%A %-d %B %Y, %H:%M:%S %Z"), label }
    }

    fn format(&self, time: Timestamp, pattern: &str) -> String {
        match jiff::Timestamp::from_second(time.timestamp()) {
            Ok(instant) => instant.to_zoned_datetime(self.zone.clone()).strftime(pattern).to_string(),
            Err(_) => time.to_string(),
        }
    }
}

/// Writes a moment for programs to read, in UTC.
pub(crate) fn rfc3339(time: Timestamp) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// Spells a span in its largest unit alone, where `spell` would write an exact one as "90 minutes".
fn rounded(seconds: u64) -> String {
    let unit = [86_400, 3_600, 60].into_iter().find(|unit| seconds >= *unit).unwrap_or(1);
    spell(Duration::from_secs((seconds + unit / 2) / unit * unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn times_are_shown_and_days_begin_in_the_visitors_zone() {
        let clock = LocalClock::new(at("2027-07-04T12:00:00Z"), &"Europe/Paris".parse().unwrap());
        assert_eq!(clock.absolute(&at("2026-12-31T23:30:00Z")).label, "1 Jan, 00:30");
        assert_eq!(clock.absolute(&at("2026-12-31T22:30:00Z")).label, "31 Dec 2026, 23:30");
        assert_eq!(clock.start_of("2027-07-04".parse().unwrap()), Some(at("2027-07-03T22:00:00Z")));
        let relative = ["2027-07-04T11:59:30Z", "2027-07-04T10:10:00Z", "2027-07-07T11:00:00Z"];
        assert_eq!(relative.map(|time| clock.relative(&at(time)).label), ["just now", "2 hours ago", "in 3 days"]);
    }
}
