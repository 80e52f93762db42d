//! Reads the pattern of a `run` rule as it is typed on a phone.

use super::error::{Parsed, reject};
use super::expiry::{WEEKDAYS, is_clock, reject_time_phrase, time_phrase_start};
use crate::literal::is_invisible;
use crate::shell::{check_pattern, listed};
use crate::typed::{Words, quoted, trim_closing};

/// Among the first words after `run`, any of these means that the line is more likely English than shell.
const DETERMINERS: &str = "a an the my our your their his her this that these those some any every anything about of";
/// Anywhere in a pattern, any of these starts a remark that would keep it from matching.
const CONNECTIVES: &str = "and or but nor please pls plz thanks thank except unless without with when while if because \
    for in on at after before during between ever again anymore anywhere etc commands now always ok okay over here too 24/7 \
    to into onto from against via as through command files stuff things cheers overnight weekends weekdays";
/// Programs whose names do start with a capital.
const CAPITALISED: &str = "R Rscript Xvfb Xorg MSBuild";

/// Reads what follows `run`. A pattern between backticks keeps its punctuation and capitals.
pub(super) fn parse_pattern(text: &str) -> Parsed<String> {
    let typed = undo_typography(text);
    let pattern = match (backticked(&typed), quoted(trim_closing(&typed))) {
        (Some(verbatim), _) => verbatim.to_owned(),
        (None, Some(inner)) => undo_sentence_form(inner),
        (None, None) => {
            reject_prose(&typed)?;
            if text
                .split(" — ")
                .chain(text.split(" – "))
                .any(|part| !text.starts_with(part) && part.starts_with(char::is_alphabetic))
            {
                return reject(
                    "That dash could be punctuation or the start of a flag. Write a flag with no space, as in `--force`.",
                );
            }
            undo_sentence_form(&typed)
        }
    };
    let pattern =
        if pattern.contains(['"', '\'']) { pattern } else { Words::new(&pattern).collect::<Vec<_>>().join(" ") };
    match check_pattern(&pattern) {
        Ok(()) => Ok(pattern),
        Err(error) => reject(format!("That is no `run` pattern: {error}.")),
    }
}

/// Returns what a stored pattern was meant to say: without typography, outer quotes, punctuation or a closing remark.
pub(crate) fn repair_pattern(stored: &str) -> String {
    let typed = undo_typography(stored);
    let end = time_phrase_start(&typed).into_iter().chain(remark_start(&typed)).min().filter(|end| *end > 0);
    let typed = end.map_or_else(|| typed.clone(), |end| Words::new(&typed).take(end).collect::<Vec<_>>().join(" "));
    undo_sentence_form(backticked(&typed).or_else(|| quoted(trim_closing(&typed))).unwrap_or(&typed))
}

fn backticked(text: &str) -> Option<&str> {
    trim_closing(text).strip_prefix('`')?.strip_suffix('`').map(|inner| inner.trim_matches('`').trim())
}

fn reject_prose(typed: &str) -> Parsed<()> {
    if !trim_closing(typed).ends_with(['"', '\'']) {
        reject_time_phrase(typed, "put the pattern after `run` in quotes")?;
    }
    let has_determiner = unquoted_words(typed).take(3).any(|word| listed(DETERMINERS, &word.to_lowercase()));
    if !has_determiner && remark_start(typed).is_none() {
        return Ok(());
    }
    reject(format!(
        "That could be words or a shell pattern. For requests of that kind, write \"run {typed}\" in quotes. \
         For a shell command, make one rule for each command, and put the pattern after `run` in quotes: run \"{typed}\"."
    ))
}

/// Returns the index of the first word that reads as a remark: a connective, or whatever follows punctuation.
fn remark_start(typed: &str) -> Option<usize> {
    let count = Words::new(trim_closing(typed)).count();
    unquoted_words(typed).enumerate().find_map(|(at, word)| {
        let stem = trim_closing(word);
        let ends_clause = stem != word && (word.ends_with([',', '!']) || !(stem.is_empty() || stem.ends_with('/')));
        let lower = stem.to_lowercase();
        let is_weekday = lower.contains("day") && listed(WEEKDAYS, lower.trim_end_matches('s'));
        let is_dash = word == "-" && Words::new(typed).take(at).any(|earlier| earlier == "*");
        let is_time_of_day = lower.split('-').all(|time| is_clock(time) && time.ends_with('m') && time.len() > 2);
        if listed(CONNECTIVES, &lower) || is_weekday || is_time_of_day || is_dash {
            Some(at)
        } else {
            (ends_clause && at + 1 < count).then_some(at + 1)
        }
    })
}

fn unquoted_words(typed: &str) -> impl Iterator<Item = &str> {
    Words::new(typed).take_while(|word| !word.contains(['"', '\'', '`']))
}

/// Undoes what keyboards and editors do to quotation marks, dashes, dots and asterisks.
fn undo_typography(text: &str) -> String {
    let (mut plain, mut letters) =
        (String::new(), text.trim().chars().filter(|c| c.is_whitespace() || !is_invisible(*c)));
    while let Some(letter) = letters.next() {
        let starts_word = plain.is_empty() || plain.ends_with(' ');
        let is_long_flag = || letters.clone().take_while(|c| c.is_alphanumeric() || *c == '-').count() > 1;
        match letter {
            '“' | '”' | '„' | '«' | '»' => plain.push('"'),
            '‘' | '’' | '‚' => plain.push('\''),
            '—' | '―' => plain.push_str("--"),
            '–' if starts_word && is_long_flag() => plain.push_str("--"),
            '‐'..='–' | '−' => plain.push('-'),
            '…' => plain.push_str("..."),
            '∗' | '✱' | '⁎' => plain.push('*'),
            // The full-width forms of East Asian keyboards.
            '！'..='～' => plain.extend(char::from_u32(u32::from(letter) - 0xfee0)),
            _ if letter.is_whitespace() && !letter.is_ascii() => plain.push(' '),
            _ => plain.push(letter),
        }
    }
    plain
}

/// Takes off the closing punctuation and the opening capital of a sentence. Dots that are a path stay.
fn undo_sentence_form(text: &str) -> String {
    let stem = trim_closing(text);
    let closing = text.strip_prefix(stem).unwrap_or_default();
    let dots = closing.trim_start().chars().take_while(|c| *c == '.').count();
    let kept = match (stem.chars().last(), closing.starts_with(' '), dots) {
        (Some('\\'), false, _) => closing.get(..1).unwrap_or_default(),
        (_, true, 1) => " .",
        (_, true, 2) => " ..",
        (Some('/'), false, 2) => "..",
        (Some('/'), false, 3..) => "...",
        _ => "",
    };
    let (program, arguments) = stem.split_at(stem.find(char::is_whitespace).unwrap_or(stem.len()));
    let is_name = !program.contains(['/', '=', '"', '\'']) && !listed(CAPITALISED, program);
    format!("{}{arguments}{kept}", if is_name { program.to_lowercase() } else { program.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remark_is_refused_in_a_new_pattern_and_dropped_from_a_stored_one() {
        for (typed, meant) in [
            ("git push to main", "git push"),
            ("curl from outside", "curl"),
            ("make as root", "make"),
            ("rm files", "rm"),
            ("rm * command", "rm *"),
            ("rm * overnight", "rm *"),
            ("rm * weekends", "rm *"),
            ("rm * 9pm-7am", "rm *"),
        ] {
            assert!(parse_pattern(typed).unwrap_err().to_string().contains("words or a shell pattern"), "{typed}");
            assert_eq!(parse_pattern(&format!("\"{typed}\"")).unwrap(), typed);
            assert_eq!(repair_pattern(typed), meant);
        }
        for plain in ["git ls-files --from to.txt", "git am", "docker run -p 80:80 *"] {
            assert_eq!(parse_pattern(plain).unwrap(), plain);
        }
    }
}
