//! Replaces the ids and times that differ from run to run.

use serde_json::Value;

/// The fields of a payload that hold a message's id or a random value.
const VARYING_FIELDS: [&str; 6] = ["id", "message_id", "nonce", "thread_ts", "timestamp", "ts"];
/// A time as the gateway writes it, the same escaped for Discord, and a Slack thread's id, with 0 for each digit.
const TIME_PATTERNS: [&str; 3] = ["0000-00-00 00:00", r"0000-00-00 00\\:00", "0000000000.000000"];
const COMMIT_ID_LENGTH: usize = 7;
const RULE_ID_LENGTH: usize = 8;
const CARD_ID_LENGTH: usize = 16;

/// Replaces each varying field of a payload with its name, at any depth.
pub(super) fn payload(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(payload),
        Value::Object(fields) => {
            for (name, field) in fields {
                if VARYING_FIELDS.contains(&name.as_str()) && !field.is_null() {
                    *field = format!("<{name}>").into();
                } else {
                    payload(field);
                }
            }
        }
        _ => {}
    }
}

/// Replaces times and the ids of commits, rules, jobs and cards. Ids are numbered as they appear, so that two can be told apart.
pub(super) fn text(text: &str) -> String {
    let (mut redacted, mut rest, mut ids) = (String::new(), text, Vec::new());
    while let Some(next) = rest.chars().next() {
        // An escaped line break in a payload is not part of the word that follows it.
        let length = if rest.starts_with("\\n") { 2 } else { word_length(rest).max(next.len_utf8()) };
        let (word, after) = rest.split_at(length);
        let is_id = [COMMIT_ID_LENGTH, RULE_ID_LENGTH, CARD_ID_LENGTH].contains(&length)
            && word.bytes().all(|it| it.is_ascii_hexdigit());
        let after_seconds = [" seconds ago", " second ago"].iter().find_map(|unit| after.strip_prefix(unit));
        rest = if let Some(after) = strip_time(rest) {
            redacted += "<time>";
            after
        } else if let Some(after) = strip_thread_link(rest) {
            redacted += "<thread link>";
            after
        } else if let Some(after) = after_seconds {
            redacted += "<seconds> ago";
            after
        } else if is_id {
            if !ids.contains(&word) {
                ids.push(word);
            }
            redacted += &format!("<id {}>", ids.iter().take_while(|id| **id != word).count() + 1);
            after
        } else {
            redacted += word;
            after
        };
    }
    redacted
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_alphanumeric).count()
}

/// Returns what follows the link to a message with which the text begins, if it begins with one.
fn strip_thread_link(text: &str) -> Option<&str> {
    let starts = ["https://slack.com/archives/", "https://discord.com/channels/", "https://t.me/c/"];
    let address = starts.iter().find_map(|start| text.strip_prefix(start))?;
    Some(address.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || "/?=&_.".contains(it)))
}

/// Returns what follows the time with which the text begins, if it begins with one.
fn strip_time(text: &str) -> Option<&str> {
    let shape = text.chars().map(|it| if it.is_ascii_digit() { '0' } else { it });
    let pattern = TIME_PATTERNS.iter().find(|pattern| shape.clone().take(pattern.len()).eq(pattern.chars()))?;
    text.get(pattern.len()..)
}

#[test]
fn only_ids_and_times_are_replaced() {
    assert_eq!(
        text(r"Rule 0badc0de\n0badc0de, 0123456789abcdef until 2030-01-02 03:04 UTC, 1 second ago, request 12 déjà"),
        r"Rule <id 1>\n<id 1>, <id 2> until <time> UTC, <seconds> ago, request 12 déjà"
    );
}
