//! Turns recordings and PDFs into words, which then pass triage as any others do.

use sayso_core::agent::File;
use sayso_core::inbound::{Attachment, AttachmentKind, Content, QuoteKind};
use sayso_core::media::extract::Source;

/// Adds a file's words to its request, and returns the text file that holds them if they are not the sender's own.
///
/// A recording is the sender speaking if it is a voice note or is all that they sent, unless it was forwarded or
/// quoted.
pub(super) fn add_words(
    content: &mut Content,
    file: &mut File,
    source: Source,
    words: String,
    room: usize,
) -> Option<File> {
    let is_forwarded = content.quote.as_ref().is_some_and(|quote| quote.kind == QuoteKind::Forward);
    let is_own = !is_forwarded && !file.attachment.is_quoted;
    let is_spoken = file.attachment.kind == AttachmentKind::Voice || content.text.trim().is_empty();
    let fits = content.text.chars().count() + words.chars().count() < room;
    if source == Source::Recording && is_spoken && is_own && fits {
        file.attachment.kind = AttachmentKind::Voice;
        content.text = format!("{}\n{words}", content.text).trim().to_owned();
        return None;
    }
    // The agent is told that a voice note's words are in the message's text.
    if file.attachment.kind == AttachmentKind::Voice {
        file.attachment.kind = AttachmentKind::Audio;
    }
    let attachment = Attachment {
        kind: AttachmentKind::File,
        name: Some(format!("{}.txt", file.attachment.file_name())),
        media_type: Some("text/plain".to_owned()),
        bytes: Some(words.len() as u64),
        ..file.attachment.clone()
    };
    Some(File { attachment, bytes: words.into_bytes() })
}
