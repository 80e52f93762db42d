//! The earlier messages of a thread, as the card and the agent see them.

use sayso_core::inbound::{Message, Quote};
use sayso_core::literal;
use sayso_core::outbound::Text;

/// Stands in for a thread that the platform did not give.
pub(crate) const UNREADABLE: &str = "[The earlier messages of this thread could not be read.]";
/// The most characters that the notes here add to a quote.
pub(crate) const OVERHEAD: usize = 200;

/// Writes one message after its author's name. Further lines are indented, so that none can pass for someone else's.
pub(crate) fn line(message: &Message) -> String {
    let content = &message.content;
    let quoted = content.quote.iter().map(|quote| format!("> {}", quote.text));
    let files = content.attachments.iter().map(|file| match &file.name {
        Some(name) => format!("[{} {name}]", file.kind),
        None => format!("[{}]", file.kind),
    });
    let pieces: Vec<_> =
        [content.text.clone()].into_iter().chain(quoted).chain(files).filter(|it| !it.is_empty()).collect();
    format!("{}: {}", literal::name(&message.author.name), pieces.join("\n").replace('\n', "\n  "))
}

pub(crate) fn left_out(count: usize) -> String {
    format!("[Messages left out for length: {count}.]")
}

pub(crate) fn files_cut_at(limit: usize) -> String {
    format!("[Only the first {limit} of these files are attached.]")
}

/// For the requester.
pub(crate) fn too_many_files(limit: usize, count: usize) -> Text {
    Text::default().plain(format!(
        "I took only the first {limit} of the {count} earlier files in this thread. Send me any other that I need."
    ))
}

/// For the requester.
pub(crate) fn too_long(left_out: usize) -> Text {
    let messages = super::count(left_out, "older message");
    Text::default().plain(format!("This thread is long, so I left out {messages}. Quote any that I need."))
}

/// For the requester.
pub(crate) fn no_room() -> Text {
    Text::default().plain("I left out the earlier messages of this thread, as yours leaves no room for them.")
}

/// Writes the message that a request itself replies to or forwards.
pub(crate) fn also_quoted(quote: &Quote) -> String {
    let author = quote.author.as_deref().map_or_else(|| "someone".to_owned(), literal::name);
    format!("[The request quotes {author}:]\n{}", quote.text)
}
