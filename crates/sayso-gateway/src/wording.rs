//! Everything that Sayso says, a function for each message, sorted by who reads it.

pub(crate) mod agent;
pub(crate) mod answer;
pub(crate) mod audit;
pub(crate) mod card;
pub(crate) mod claim;
pub(crate) mod console;
pub(crate) mod deputy;
pub(crate) mod digest;
pub(crate) mod file;
pub(crate) mod forge;
pub(crate) mod host;
pub(crate) mod limit;
pub(crate) mod listing;
pub(crate) mod memory;
pub(crate) mod owner;
pub(crate) mod policy;
pub(crate) mod project;
pub(crate) mod proposal;
pub(crate) mod reason;
mod rejection;
pub(crate) mod requester;
pub(crate) mod status;
pub(crate) mod story;
pub(crate) mod suggestion;
pub(crate) mod tap;
pub(crate) mod tasks;
pub(crate) mod thread;
pub(crate) mod tool_rules;
pub(crate) mod usage;
pub(crate) mod workspace;

use sayso_core::action::Action;
use sayso_core::guard::mask_credentials;
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::outbound::{Button, Text};
use sayso_core::time::{Timestamp, between, spell};
use sayso_store::Person;

/// Sayso's own sentences, with code between backticks.
pub(crate) fn prose(words: &str) -> Text {
    let pieces = words.split('`').zip([false, true].into_iter().cycle()).filter(|(piece, _)| !piece.is_empty());
    pieces.fold(Text::default(), |text, (piece, is_code)| if is_code { text.code(piece) } else { text.plain(piece) })
}

/// Someone's text, made safe to judge by eye: credentials masked, invisible characters spelt out.
pub(crate) fn masked(text: &str) -> String {
    literal::reveal(&mask_credentials(text))
}

/// Does as [`masked`] does for a message, in which emoji and joiners stay as they were typed.
pub(crate) fn masked_prose(text: &str) -> String {
    literal::reveal_in_prose(&mask_credentials(text))
}

/// Does as [`masked`] does for a file's lines or a tool's argument, in which emoji and joiners stay.
pub(crate) fn masked_data(text: &str) -> String {
    literal::reveal_in_data(&mask_credentials(text))
}

/// Buttons, so few to a row that a phone cuts off no label.
pub(crate) fn rows(buttons: &[Button]) -> impl Iterator<Item = Vec<Button>> {
    buttons.chunks(3).map(<[_]>::to_vec)
}

/// A name, with the id that nobody can choose.
fn named(name: &str, account: &Account) -> Text {
    Text::default().bold(literal::name(name)).plain(" (").code(account).plain(")")
}

fn who(person: &Person) -> Text {
    match &person.name {
        Some(name) => named(name, &person.account),
        None => Text::default().code(&person.account),
    }
}

fn tool(action: &Action) -> String {
    literal::name(&action.tool.to_string())
}

/// Completes a sentence with the names of these calls' tools, each once. It is empty if there are no calls.
fn tools_used(opening: &str, done: &[Action]) -> Text {
    let tools: Vec<_> = done.iter().map(tool).collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    if tools.is_empty() { Text::default() } else { Text::default().plain(opening).code(tools.join(", ")).plain(".") }
}

fn ago(time: Timestamp, now: Timestamp) -> String {
    format!("{} ago", spell(between(time, now)))
}

fn minute(time: Timestamp) -> String {
    format!("{} UTC", time.naive_utc().to_string().chars().take(16).collect::<String>())
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
