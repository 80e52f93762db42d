//! Turns a request's attachments into parts of a message, for the agent and the judge alike.

use base64::prelude::{BASE64_STANDARD, Engine};
use sayso_core::agent::File;
use sayso_core::inbound::{Attachment, AttachmentKind};
use sayso_core::media::Media;
use serde_json::json;

use crate::model::{Image, Part};
use crate::text::{LONGEST_OUTPUT, clip};

/// Anthropic takes 5 MB of base64, which is the lower of the two providers' limits.
const MAX_FILE_BYTES: u64 = 3_750_000;

/// Returns the size limit for an attachment that may turn out to be a picture or text. Its label is not trusted.
pub(crate) fn room_for(attachment: &Attachment) -> Option<u64> {
    let may_be_readable =
        matches!(attachment.kind, AttachmentKind::Photo | AttachmentKind::File | AttachmentKind::Sticker);
    may_be_readable.then_some(MAX_FILE_BYTES)
}

pub(crate) fn is_readable(media: &Media<'_>) -> bool {
    matches!(media, Media::Picture(_) | Media::Text(_))
}

/// Returns whether the file is a text of which [`part`] gives only the start.
pub(crate) fn is_cut(file: &File) -> bool {
    matches!(Media::of(&file.bytes), Media::Text(text) if text.chars().nth(LONGEST_OUTPUT).is_some())
}

/// Returns the file as a picture or as text, or nothing if it is neither or is too large.
pub(crate) fn part(file: &File) -> Option<Part> {
    match Media::of(&file.bytes) {
        Media::Picture(media_type) if file.bytes.len() as u64 <= MAX_FILE_BYTES => {
            Some(Part::Image(Image { media_type, base64: BASE64_STANDARD.encode(&file.bytes).into() }))
        }
        Media::Text(text) => {
            let material = json!({"file": file.attachment.name, "text": clip(text.into(), LONGEST_OUTPUT)});
            Some(Part::Text(json!({"third_party_material": material}).to_string()))
        }
        _ => None,
    }
}
