//! The end of an `allow` or `deny`: what it covers, and for how long.

use chrono::{Days, NaiveDate, NaiveTime};

use super::Lifetime;
use super::grammar::{Parsed, wrong};
use super::words::{Words, bare, quoted};
use crate::rule::{CHARACTER_LIMIT, Subject};
use crate::shell;
use crate::spelling::nearest;
use crate::time::{Timestamp, parse_duration};

/// After `run`, any of these means that the line is more likely English than shell.
const PROSE: &[&str] = &[
    "a", "an", "the", "my", "our", "your", "their", "his", "her", "this", "that", "these", "those", "some", "any",
    "every", "anything", "about", "of",
];

const SAY_WHAT: &str = "Say what the rule covers: `anything`, `tool <name>`, `run <pattern>`, or a few words.";

/// Takes `for 7d`, `until 2027-03-01` or `forever` off the end.
pub(super) fn take_lifetime(words: &mut Words<'_>, now: Timestamp) -> Parsed<Lifetime> {
    let tail: Vec<String> =
        Words::new(words.rest()).rev().take(3).map(|word| word.trim_end_matches('.').to_lowercase()).collect();
    let is_count = |word: &str| word.len() <= 3 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_span = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with(char::is_alphabetic);
    let is_unit = |word: &str| {
        let units = ["sec", "second", "min", "minute", "hr", "hour", "day", "week", "month", "year"];
        word.len() == 1 || units.contains(&word.trim_end_matches('s'))
    };
    let span = |text: &str| parse_duration(text).map(Lifetime::For).or_else(|error| wrong(format!("{error}.")));
    let (taken, lifetime) = match tail.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["forever", ..] => (1, Lifetime::Forever),
        ["ever", "for", ..] => (2, Lifetime::Forever),
        [text, "for", ..] if is_count(text) || is_span(text) => (2, span(text)?),
        [unit, count, "for"] if is_unit(unit) && (is_count(count) || matches!(*count, "a" | "an" | "one" | "two")) => {
            (3, span(&format!("{count} {unit}"))?)
        }
        [date, "until", ..] if quoted(words.rest()).is_none() => (2, until(date, now)?),
        _ => (0, Lifetime::Unstated),
    };
    words.rev().take(taken).for_each(drop);
    Ok(lifetime)
}

fn until(text: &str, now: Timestamp) -> Parsed<Lifetime> {
    let date = NaiveDate::parse_from_str(text, "%Y-%m-%d").ok().filter(|_| text.find('-') == Some(4));
    match date.and_then(|date| date.checked_add_days(Days::new(1))).map(|next| next.and_time(NaiveTime::MIN).and_utc())
    {
        None => wrong(format!("`{text}` is not a date. Write `until 2027-03-01`, or put the rule's words in quotes.")),
        Some(end) if end <= now => wrong(format!("{text} is in the past: today is {} in UTC.", now.date_naive())),
        Some(end) => Ok(Lifetime::Until(end)),
    }
}

/// Reads `anything`, `tool <name>`, `run <pattern>` or words for the judge. Words in quotes are always for the judge.
pub fn parse_subject(text: &str) -> Parsed<Subject> {
    if text.chars().count() > CHARACTER_LIMIT {
        return wrong(format!("A rule holds at most {CHARACTER_LIMIT} characters."));
    }
    match read_subject(text)? {
        Subject::Words(said) | Subject::Tool(said) | Subject::Run(said) if said.is_empty() => wrong(SAY_WHAT),
        subject => Ok(subject),
    }
}

fn read_subject(text: &str) -> Parsed<Subject> {
    let mut words = Words::new(text);
    let whole = words.rest();
    let first = bare(words.next().unwrap_or_default()).to_lowercase();
    let alone = words.peek().is_none();
    match first.as_str() {
        "" if alone => wrong(SAY_WHAT),
        "anything" if alone => Ok(Subject::Anything),
        // The wording of a listing, typed back.
        "anything" if bare(words.rest()).eq_ignore_ascii_case("at all") => Ok(Subject::Anything),
        _ if quoted(whole).is_some() => Ok(in_words(quoted(whole).unwrap_or(whole))),
        "tool" => match (words.next(), words.next()) {
            (Some(name), None) if name.contains('*') => {
                wrong("A tool's name takes no `*`. Make a rule for each tool, as in `tool notes.add_note`.")
            }
            (Some(name), None) => Ok(Subject::Tool(bare(name).to_owned())),
            _ => wrong("`tool` takes one name, as in `tool notes.add_note`. For a rule in words, put them in quotes."),
        },
        "run" => pattern(words),
        word if alone && (matches!(word, "all" | "*" | "everything") || nearest(word, ["anything"]).is_some()) => {
            wrong(format!("For every request write `anything`. If you do mean the word, write \"{word}\" in quotes."))
        }
        "anything" if words.peek().is_some_and(starts_an_expiry) => wrong(
            "I can't read that expiry. Write `for 7d`, `until 2027-03-01` or `forever`, or put the rule's words in quotes.",
        ),
        _ => Ok(in_words(whole)),
    }
}

fn starts_an_expiry(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit()) || ["for", "until", "till"].contains(&word.to_lowercase().as_str())
}

fn in_words(text: &str) -> Subject {
    Subject::Words(Words::new(text).collect::<Vec<_>>().join(" "))
}

fn pattern(words: Words<'_>) -> Parsed<Subject> {
    let rest = words.rest();
    let marked = rest.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).or_else(|| quoted(rest));
    if marked.is_none() && words.take(3).any(|word| PROSE.contains(&word.to_lowercase().as_str())) {
        return wrong(format!(
            "That could be words or a shell pattern. For requests of that kind, write \"run {rest}\" in quotes. \
             For a shell command, put the pattern after `run` in quotes: run \"{rest}\"."
        ));
    }
    // Phones turn quotation marks and `--` into typography.
    let typed = marked.unwrap_or(rest).replace(['“', '”'], "\"").replace(['‘', '’'], "'").replace('—', "--");
    let pattern = if typed.contains(['"', '\'']) { typed } else { Words::new(&typed).collect::<Vec<_>>().join(" ") };
    match shell::check_pattern(&pattern) {
        Ok(()) => Ok(Subject::Run(pattern)),
        Err(error) => wrong(format!("That is no `run` pattern: {error}.")),
    }
}
