//! Bar charts by day, as SVG. The stylesheet gives them their colours, so that they follow the theme.

use std::fmt;

use askama::filters::HtmlSafe;
use chrono::NaiveDate;
use plotters::prelude::{BLACK, ChartBuilder, IntoDrawingArea, Rectangle, SVGBackend, TRANSPARENT};
use plotters::style::Color;

use crate::problem::{PageResult, Problem};

/// Charts are shown at about this size on a phone and on a desktop alike, so their labels need no scaling.
const SIZE: (u32, u32) = (300, 150);
/// The part of a day's width that is left empty on each side of its bar.
const GAP: f64 = 0.14;

/// What a chart's values count.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Count,
    Dollars,
}

/// A drawn chart. It holds only numbers and dates, and nobody's words.
pub(crate) struct Chart(String);

impl HtmlSafe for Chart {}

impl fmt::Display for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Chart {
    /// Draws one bar for each of a run of days.
    pub(crate) fn by_day(days: &[(NaiveDate, f64)], unit: Unit) -> PageResult<Self> {
        let mut svg = String::new();
        draw(&mut svg, days, unit).map_err(|error| Problem::internal(&*error))?;
        Ok(Self(svg))
    }
}

fn draw(svg: &mut String, days: &[(NaiveDate, f64)], unit: Unit) -> Result<(), Box<dyn std::error::Error>> {
    // A lower top would put marks between whole counts, or between cents.
    let least_top = match unit {
        Unit::Count => 4.0,
        Unit::Dollars => 0.04,
    };
    let top = days.iter().map(|(_, value)| *value).fold(least_top, f64::max) * 1.05;
    let area = SVGBackend::with_string(svg, SIZE).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin_top(6)
        .x_label_area_size(22)
        .y_label_area_size(36)
        .build_cartesian_2d(-0.5..days.len() as f64 - 0.5, 0.0..top)?;
    let day_label = |position: &f64| {
        days.get(position.round() as usize).map_or_else(String::new, |(day, _)| day.format("%-d %b").to_string())
    };
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .axis_style(TRANSPARENT)
        .set_all_tick_mark_size(3)
        .x_labels(5)
        .y_labels(5)
        .x_label_formatter(&day_label)
        .y_label_formatter(&|value| axis_label(*value, unit))
        .draw()?;
    let bars = (0..).map(f64::from).zip(days).filter(|(_, (_, value))| *value > 0.0);
    chart.draw_series(
        bars.map(|(x, (_, value))| Rectangle::new([(x - 0.5 + GAP, 0.0), (x + 0.5 - GAP, *value)], BLACK.filled())),
    )?;
    Ok(area.present()?)
}

fn axis_label(value: f64, unit: Unit) -> String {
    let (scaled, suffix) = match value {
        1e6.. => (value / 1e6, "M"),
        1e3.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let rounded = (scaled * 100.0).round() / 100.0;
    match unit {
        Unit::Count => format!("{rounded}{suffix}"),
        Unit::Dollars if suffix.is_empty() && rounded.fract() != 0.0 => format!("${rounded:.2}"),
        Unit::Dollars => format!("${rounded}{suffix}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(values: &[f64], unit: Unit) -> String {
        let days = NaiveDate::from_ymd_opt(2027, 1, 1).unwrap().iter_days().zip(values.iter().copied());
        let mut svg = String::new();
        draw(&mut svg, &days.collect::<Vec<_>>(), unit).unwrap();
        svg
    }

    #[test]
    fn each_day_with_a_value_has_a_bar_and_nothing_needs_an_inline_style() {
        let svg = drawn(&[0.0, 2_500.0, 0.0, 40.0, 0.0, 0.0, 900.0], Unit::Count);
        assert_eq!(svg.matches("<rect").count(), 3);
        assert!(svg.contains("1 Jan") && svg.contains("2k") && !svg.contains("style="), "{svg}");
    }

    #[test]
    fn a_quiet_week_still_has_a_scale() {
        let svg = drawn(&[0.0; 7], Unit::Dollars);
        assert!(svg.contains("$0.04") && !svg.contains("<rect"), "{svg}");
    }
}
