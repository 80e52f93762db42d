//! Reads and writes durations as people do.

use std::time::Duration;

const DAY: u32 = 86_400;
/// Each unit's spellings in the singular, and its length in seconds.
const UNITS: [(&[&str], u32); 8] = [
    (&["year", "yr", "y"], 365 * DAY),
    (&["month", "mo", "mth"], 30 * DAY),
    (&["fortnight"], 14 * DAY),
    (&["week", "wk", "w"], 7 * DAY),
    (&["day", "d"], DAY),
    (&["hour", "hr", "h"], 3_600),
    (&["minute", "min", "m"], 60),
    (&["second", "sec", "s"], 1),
];
const SMALL_NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
    fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const LONGEST_SECONDS: f64 = 3_650.0 * DAY as f64;

/// Why a text is no usable duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error("`{0}` is not a duration: write a number and a unit, such as `7d` or `90 minutes`")]
    Malformed(String),
    #[error("`{0}` is out of range: a duration is between 1s and 3650d")]
    OutOfRange(String),
}

/// Reads a duration such as `7d`, `1h30m`, `1.5 hours`, `two weeks` or `half an hour`. A month is 30 days.
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    let seconds = total_seconds(&tokens(text)).ok_or_else(|| DurationError::Malformed(text.to_owned()))?.round();
    if (1.0..=LONGEST_SECONDS).contains(&seconds) {
        Ok(Duration::from_secs_f64(seconds))
    } else {
        Err(DurationError::OutOfRange(text.to_owned()))
    }
}

/// Puts a text in lower case, with a space between numbers and words, and in place of the hyphen of `twenty-four`.
fn tokens(text: &str) -> String {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in text.to_lowercase().chars() {
        if (previous.is_ascii_digit() && letter.is_alphabetic())
            || (previous.is_alphabetic() && letter.is_ascii_digit())
        {
            spaced.push(' ');
        }
        spaced.push(if letter == '-' && previous.is_alphanumeric() { ' ' } else { letter });
        previous = letter;
    }
    spaced
}

fn total_seconds(text: &str) -> Option<f64> {
    let words: Vec<_> = text.split_whitespace().collect();
    let (mut rest, mut total, mut previous_unit) = (words.as_slice(), 0.0, u32::MAX);
    while let Some(at) = rest.iter().position(|word| is_unit(word)) {
        let (amount, [name, after @ ..]) = rest.split_at(at) else { return None };
        // Units come largest first, and a single letter is a unit only after digits.
        let unit = unit(name).filter(|unit| *unit < previous_unit)?;
        let amount = amount.strip_prefix(&["and"]).filter(|_| previous_unit != u32::MAX).unwrap_or(amount);
        if name.len() == 1 && !matches!(amount, [digits] if decimal(digits).is_some()) {
            return None;
        }
        total += count(amount)? * f64::from(unit);
        (rest, previous_unit) = (after, unit);
    }
    match rest {
        _ if previous_unit == u32::MAX => None,
        [] => Some(total),
        ["and", "a", "half"] => Some(total + f64::from(previous_unit) / 2.0),
        _ => None,
    }
}

fn count(words: &[&str]) -> Option<f64> {
    match words {
        ["a" | "an"] => Some(1.0),
        ["half"] | ["half", "a" | "an"] | ["a", "half"] | ["½"] => Some(0.5),
        [whole @ .., "and", "a", "half"] if whole.len() <= 2 => Some(count(whole)? + 0.5),
        [word] => decimal(word).or_else(|| small_number(word)).or_else(|| tens(word)),
        [first, second] => Some(tens(first)? + small_number(second).filter(|ones| *ones < 10.0)?),
        _ => None,
    }
}

/// Reads digits, with a decimal point or comma. `1,000` and `1.000` are refused, since each has two readings.
fn decimal(word: &str) -> Option<f64> {
    let (whole, fraction) = word.split_once(['.', ',']).unwrap_or((word, "0"));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    (is_digits(whole) && is_digits(fraction) && fraction.len() < 3)
        .then(|| format!("{whole}.{fraction}").parse().ok())?
}

fn small_number(word: &str) -> Option<f64> {
    SMALL_NUMBERS.split_whitespace().zip(0..).find(|(name, _)| *name == word).map(|(_, value)| f64::from(value))
}

fn tens(word: &str) -> Option<f64> {
    TENS.split_whitespace().zip(2..).find(|(name, _)| *name == word).map(|(_, value)| f64::from(value * 10))
}

fn unit(word: &str) -> Option<u32> {
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(word);
    UNITS.iter().find(|(names, _)| names.contains(&singular)).map(|(_, seconds)| *seconds)
}

/// Returns whether a word in lower case is a unit of time.
pub(crate) fn is_unit(word: &str) -> bool {
    unit(word).is_some()
}

/// Returns whether a word in lower case is a number, in digits or in letters.
pub(crate) fn is_number(word: &str) -> bool {
    !matches!(word, "a" | "an") && count(&word.split('-').collect::<Vec<_>>()).is_some()
}

/// Writes a duration as a whole number of days, hours, minutes or seconds, such as `30 days`.
///
/// It is rounded to its largest unit, unless that would misstate a short, exact one such as `90 minutes`.
pub fn spell(span: Duration) -> String {
    let seconds = span.as_secs_f64();
    let units = [("day", f64::from(DAY), 3_600.0), ("hour", 3_600.0, 60.0), ("minute", 60.0, 60.0)];
    let fits = |(_, unit, smaller): &(&str, f64, f64)| {
        let is_exact_in_smaller = seconds < 4.0 * unit && seconds % unit != 0.0 && seconds % smaller == 0.0;
        seconds >= unit * 0.99 && !is_exact_in_smaller
    };
    let (word, unit, _) = units.into_iter().find(fits).unwrap_or(("second", 1.0, 1.0));
    let count = (seconds / unit).round();
    format!("{count} {word}{}", if count == 1.0 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_type_them() {
        for (text, seconds) in [
            ("3s", 3),
            (" 24H ", 86_400),
            ("7 days", 604_800),
            ("30 mins", 1_800),
            ("2 weeks", 1_209_600),
            ("an hour", 3_600),
            ("1.5h", 5_400),
            ("1,5 hours", 5_400),
            ("1h30m", 5_400),
            ("1 hour and 30 minutes", 5_400),
            ("an hour and a half", 5_400),
            ("one and a half hrs", 5_400),
            ("half an hour", 1_800),
            ("Twenty-four hours", 86_400),
            ("a month", 2_592_000),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
    }

    #[test]
    fn a_wrong_duration_says_why() {
        for text in ["", "d", "7", "-1d", "1h30", "1m 1h", "1,000 days", "3-4 days", "a few days", "a d", "5ms", "7 語"]
        {
            assert_eq!(parse_duration(text), Err(DurationError::Malformed(text.into())));
        }
        for text in ["0s", "3651d", "99999999999999999999d"] {
            assert_eq!(parse_duration(text), Err(DurationError::OutOfRange(text.into())));
        }
    }

    #[test]
    fn a_duration_is_spelt_in_its_largest_unit() {
        let spelt =
            [0, 1, 90, 3_599, 5_400, 86_400, 30 * 86_400 - 1].map(|seconds| spell(Duration::from_secs(seconds)));
        assert_eq!(spelt, ["0 seconds", "1 second", "2 minutes", "1 hour", "90 minutes", "1 day", "30 days"]);
    }
}
