//! Files that go from a workspace to a chat: `send_file` and `/diff`.

use sayso_core::judge::Objection;
use sayso_core::literal;
use sayso_core::media::Media;
use sayso_core::outbound::Text;
use sayso_core::request::Request;

use super::{card, masked, prose};

pub(crate) const NO_SANDBOX: &str = "this project has no sandbox to take a file from";
pub(crate) const EMPTY: &str = "the file is empty";
pub(crate) const QUEUED: &str = "The file will be sent to the chat, as it is now, when this turn ends.";
const LONGEST_NAME: usize = 100;

/// Returns the last part of a path, with nothing in it that a platform could take for anything but a name.
pub(crate) fn name(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default();
    let skipped = name.chars().count().saturating_sub(LONGEST_NAME);
    name.chars().skip(skipped).map(|c| if c.is_alphanumeric() || "._- ".contains(c) { c } else { '_' }).collect()
}

pub(crate) fn too_many(limit: usize) -> String {
    format!("one answer may bring {limit} files, so pack the rest into an archive")
}

/// Renders the card for a file that the vet objects to. The file itself is sent beside it.
pub(crate) fn card(person: &str, request: &Request, name: &str, bytes: &[u8], objection: &Objection) -> Text {
    let lead = Text::default().bold(literal::name(person)).plain(" would get the file ").code(card::one_line(name));
    let lead = lead.plain(format!(" ({})", card::size(bytes.len() as u64))).then(card::in_project(request));
    let text = lead.below(card::objection("it", objection)).line().plain("It is sent whole above.");
    match Media::of(bytes) {
        Media::Text(words) => text.block(card::file_excerpt(&words)),
        _ => text,
    }
}

pub(crate) fn holding(file: &str) -> Text {
    prose("The file ").code(masked(file)).plain(" needs a go-ahead before I post it. I've asked.")
}

pub(crate) fn no_checkout() -> Text {
    prose("There is no checkout in this conversation. `/diff` works where I have worked on a project's repository.")
}

pub(crate) fn no_changes() -> Text {
    prose("There are no changes in this conversation's checkout.")
}

pub(crate) fn diff_failed(why: &str) -> Text {
    Text::default().plain(format!("Sorry, I couldn't list the changes: {why}."))
}

pub(crate) fn diff_too_large(limit: usize) -> Text {
    prose(&format!(
        "The changes take more than {} MB, which is too much to send. Ask me for a part of them.",
        limit >> 20
    ))
}

pub(crate) fn diff(text: &str) -> Text {
    prose("The changes so far, committed or not:").diff(literal::reveal_in_data(text.trim_end()))
}

pub(crate) fn diff_is_a_file() -> Text {
    prose("The changes so far, committed or not, come as a file.")
}
