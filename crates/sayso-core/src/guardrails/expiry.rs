//! Reads the expiry at the end of a rule.
//!
//! A phrase that reads as a time is either taken as the expiry or refused. Left in the rule's words or pattern, it
//! would make a grant last longer than was typed, or a prohibition match nothing.

mod date;

use super::Lifetime;
use super::error::{Parsed, reject};
use crate::shell::listed;
use crate::spelling::nearest;
use crate::time::{DurationError, Timestamp, is_number, is_unit, parse_duration};
use crate::typed::{Words, trim_closing};

/// The most words in an expiry, as in "just for the next one and a half hours".
const LONGEST: usize = 9;
const COURTESIES: &str = "please pls plz thanks thx ok only max tops";
const UNTIL: &str = "until untill till til";
/// Words that introduce an expiry if a time follows.
const INTRODUCERS: &str = "for through thru by expires expire expiring ends ending";
const QUANTIFIERS: &str = "a an this next another few couple several some";
const FILLERS: &str = "the of and half rest end just only to in on at more whole am pm";
const TIMES: &str = "now while moment bit weekend morning afternoon evening night noon midnight good eod eow";
pub(super) const WEEKDAYS: &str =
    "monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thurs fri sat sun";
/// Words that limit a rule in time by themselves.
const ADVERBS: &str = "today tonight tomorrow temporarily permanently indefinitely forever";
/// After one of these, a time is what the rule is about, as in "logs older than 30 days".
const TOPIC_MARKERS: &str = "than last past previous about every per";

/// Splits the text after a rule's scope into its subject and its lifetime.
pub(super) fn split_lifetime(text: &str, now: Timestamp) -> Parsed<(&str, Lifetime)> {
    let mut words = Words::new(trim_closing(text));
    while words.clone().next_back().is_some_and(|last| listed(COURTESIES, &token(last))) {
        words.next_back();
    }
    let (mut found, mut tail) = ((text, Lifetime::Unstated), Vec::new());
    while let Some(word) = words.next_back().filter(|_| tail.len() < LONGEST) {
        tail.insert(0, token(word));
        if let Some(lifetime) = read_lifetime(&tail.iter().map(String::as_str).collect::<Vec<_>>(), now)? {
            let subject = words.rest().trim_end_matches([',', ';', '—', '–']);
            found = (subject.strip_suffix(" -").unwrap_or(subject).trim_end(), lifetime);
        }
    }
    Ok(found)
}

fn read_lifetime(words: &[&str], now: Timestamp) -> Parsed<Option<Lifetime>> {
    match words {
        ["forever"] | ["for", "ever"] | ["no", "expiry"] | ["with", "no", "expiry"] => Ok(Some(Lifetime::Forever)),
        ["just" | "only", rest @ ..] => read_lifetime(rest, now),
        ["for", "the", "next", unit] | ["for", "another", unit] if is_unit(unit) => {
            read_lifetime(&["for", "a", unit], now)
        }
        ["for", "the", "next", span @ ..] | ["for", "next" | "another", span @ ..] | ["for", span @ ..] => {
            match parse_duration(&span.join(" ")) {
                Ok(span) => Ok(Some(Lifetime::For(span))),
                Err(error @ DurationError::OutOfRange(_)) => reject(format!("{error}.")),
                Err(DurationError::Malformed(_)) => Ok(None),
            }
        }
        [until, day @ ..] if listed(UNTIL, until) => Ok(date::end_of(day, now)?.map(Lifetime::Until)),
        _ => Ok(None),
    }
}

/// Refuses a subject that still holds a phrase that reads as an expiry. `remedy` says how to keep such words.
pub(super) fn reject_time_phrase(text: &str, remedy: &str) -> Parsed<()> {
    let Some(start) = time_phrase_start(text) else { return Ok(()) };
    let phrase = Words::new(text).skip(start).take(LONGEST).collect::<Vec<_>>().join(" ");
    reject(format!(
        "I can't read that expiry: `{}`. End the rule with one such as `for 3 days`, `until 2027-03-01` or `forever`. \
         If it is no expiry, {remedy}.",
        trim_closing(&phrase).replace('`', "")
    ))
}

/// Returns the index of the word at which a phrase that reads as an expiry starts.
pub(super) fn time_phrase_start(text: &str) -> Option<usize> {
    let tokens: Vec<_> = Words::new(trim_closing(text)).map(token).collect();
    let mut words: Vec<_> = tokens.iter().map(String::as_str).collect();
    while words.pop_if(|last| listed(COURTESIES, last)).is_some() {}

    let introduced = (0..words.len()).find(|at| match words.get(*at..) {
        Some([until, rest @ ..]) if listed(UNTIL, until) => (1..LONGEST).contains(&rest.len()) || starts_date(rest),
        // These count or describe the noun that follows, as in "for a second office" and "for 3d printing".
        Some(["for", "a", "second", next, ..] | ["for", "2d" | "3d", next, ..]) if *at > 0 && !is_time_word(next) => {
            false
        }
        Some(["for", rest @ ..]) => starts_duration(rest),
        Some(["before", day]) => listed(WEEKDAYS, day) || date::month(day).is_some(),
        _ => false,
    });
    let start = words.iter().rposition(|word| !is_time_word(word)).map_or(0, |other| other + 1);
    let (before, tail) = words.split_at_checked(start)?;
    let is_topic =
        before.last().is_some_and(|last| listed(TOPIC_MARKERS, last)) && !before.ends_with(&["for", "about"]);
    introduced.into_iter().chain((!is_topic && limits_time(tail)).then_some(start)).min()
}

fn starts_date(words: &[&str]) -> bool {
    words.first().is_some_and(|first| is_time_word(first) && !listed(FILLERS, first))
}

/// Returns whether the words start with a duration, or consist of an unreadable one such as `7dd` or `3 working days`.
fn starts_duration(words: &[&str]) -> bool {
    let is_unreadable = match words {
        [word] => word.trim_start_matches('.').starts_with(char::is_numeric) && word.ends_with(char::is_alphabetic),
        [count, between @ .., unit] if between.len() <= 2 && is_unit(unit) && unit.len() > 1 => {
            count.contains(char::is_numeric) || is_number(count) || listed(QUANTIFIERS, count)
        }
        [count, unit] => {
            count.split('-').all(is_number) && nearest(unit, ["minutes", "hours", "days", "weeks", "months"]).is_some()
        }
        _ => false,
    };
    is_unreadable
        || (1..=3).filter_map(|length| words.get(..length)).any(|span| parse_duration(&span.join(" ")).is_ok())
}

/// Returns whether a run of time words says how long something lasts. "at night" and "on Friday" do not: they say when.
fn limits_time(tail: &[&str]) -> bool {
    let is_limit = |word: &&str| listed(ADVERBS, word) || date::is_numeric(word) || parse_duration(word).is_ok();
    let is_span_or_date = |pair: &[&str]| match pair {
        [count, unit] if is_number(count) && is_unit(unit) => true,
        [quantifier, unit] if listed(QUANTIFIERS, quantifier) || *quantifier == "of" => {
            (is_unit(unit) && unit.len() > 1) || (listed("this next", quantifier) && is_named_time(unit))
        }
        _ => false,
    } || (pair.iter().any(|word| date::month(word).is_some()) && pair.iter().any(|word| date::day(word).is_some()));
    let is_introduced = tail.iter().any(|word| listed(INTRODUCERS, word))
        && tail.last().is_some_and(|last| {
            is_named_time(last)
                || is_clock(last)
                || (is_unit(last) && last.len() > 1)
                || (is_number(last) && last.len() <= 3)
        });
    // "for March" may be a topic, but may as well say how long the rule lasts.
    let ends_with_month = tail.last().is_some_and(|last| date::month(last).is_some())
        && tail.iter().any(|word| *word == "rest" || listed(INTRODUCERS, word));
    is_introduced || ends_with_month || tail.iter().any(is_limit) || tail.windows(2).any(is_span_or_date)
}

fn is_named_time(word: &str) -> bool {
    listed(TIMES, word) || listed(WEEKDAYS, word)
}

fn is_time_word(word: &str) -> bool {
    [INTRODUCERS, QUANTIFIERS, FILLERS, TIMES, WEEKDAYS, ADVERBS].iter().any(|list| listed(list, word))
        || is_number(word)
        || is_unit(word)
        || is_clock(word)
        || date::is_numeric(word)
        || date::month(word).is_some()
        || date::day(word).is_some()
        || parse_duration(word).is_ok()
}

/// Returns whether a word is a time of day, such as `5pm` or `17:00`.
pub(super) fn is_clock(word: &str) -> bool {
    let digits = word.strip_suffix("am").or_else(|| word.strip_suffix("pm"));
    digits
        .or(word.contains(':').then_some(word))
        .is_some_and(|time| time.chars().all(|c| c.is_ascii_digit() || c == ':'))
}

/// Puts a word in lower case, without the brackets and punctuation around it. Quotation marks stay.
fn token(word: &str) -> String {
    let word = trim_closing(trim_closing(word).trim_end_matches(')')).trim_start_matches('(').to_lowercase();
    if matches!(word.as_str(), "'til" | "’til" | "‘til") {
        "til".to_owned()
    } else {
        word.replace(['–', '‑'], "-")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_that_is_an_end_reads_as_an_expiry_and_one_that_is_a_topic_does_not() {
        for tail in
            ["through March", "before March", "by the end of May", "for the rest of June", "by EOD", "for January"]
        {
            assert_eq!(time_phrase_start(&format!("lunch orders {tail}")), Some(2), "{tail}");
        }
        for tail in ["in March", "about May"] {
            assert_eq!(time_phrase_start(&format!("lunch orders {tail}")), None, "{tail}");
        }
    }
}
