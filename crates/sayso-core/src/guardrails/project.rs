//! Reads the `in project:<name>` near the end of a rule.

use super::error::{Parsed, reject};
use crate::id::ProjectName;
use crate::typed::{Words, bare, trim_closing};

/// Takes `in project:<name>` off the end of a text. A space after the colon, or in its place, is allowed.
pub(super) fn split_project(text: &str) -> Parsed<(&str, Option<ProjectName>)> {
    let mut words = Words::new(trim_closing(text));
    let last = words.next_back().unwrap_or_default();
    let is =
        |word: Option<&str>, expected: &str| word.is_some_and(|word| trim_closing(word).eq_ignore_ascii_case(expected));
    let name = match last.split_once(':') {
        Some((key, name)) if key.eq_ignore_ascii_case("project") => name,
        _ if is(words.next_back(), "project") && is(words.clone().next_back(), "in") => last,
        _ => return Ok((text, None)),
    };
    // A closing quotation mark means that these are the rule's own words.
    if bare(name) == name && name.ends_with(['"', '”', '\'', '’', '`']) {
        return Ok((text, None));
    }
    if is(words.clone().next_back(), "in") {
        words.next_back();
    }
    match ProjectName::parse(bare(name)) {
        Some(name) => Ok((words.rest().trim_end_matches(','), Some(name))),
        None => reject("A project's name is up to 32 letters, digits, `-` and `_`, as in `in project:shop`."),
    }
}
