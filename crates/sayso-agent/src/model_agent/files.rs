//! Turns a request's attachments into parts of a message.

use base64::prelude::{BASE64_STANDARD, Engine};
use sayso_core::agent::File;
use sayso_core::inbound::{Attachment, AttachmentKind};
use serde_json::json;

use crate::model::{Image, Part};
use crate::text::{LONGEST_OUTPUT, clip};

/// Anthropic takes 5 MB of base64, which is the lower of the two providers' limits.
const MAX_FILE_BYTES: u64 = 3_750_000;
const IMAGE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const TEXT_TYPES: [&str; 5] = ["json", "xml", "yaml", "x-yaml", "toml"];

/// Returns the size limit for an attachment whose label suggests that a model can read it.
pub(super) fn room_for(attachment: &Attachment) -> Option<u64> {
    let label = attachment.media_type.as_deref().and_then(|label| label.split(';').next());
    let is_readable = match label.map(|label| label.trim().to_ascii_lowercase()) {
        // Telegram gives no type for a photo.
        None => attachment.kind == AttachmentKind::Photo,
        Some(label) => match label.strip_prefix("application/") {
            Some(subtype) => TEXT_TYPES.contains(&subtype),
            None => label.starts_with("text/") || IMAGE_TYPES.contains(&label.as_str()),
        },
    };
    is_readable.then_some(MAX_FILE_BYTES)
}

/// Returns the file as a picture or as text, going by its bytes, or nothing if it is neither.
pub(super) fn part(file: &File) -> Option<Part> {
    let detected = infer::get(&file.bytes).map(|kind| kind.mime_type());
    if let Some(media_type) = detected.filter(|detected| IMAGE_TYPES.contains(detected)) {
        return Some(Part::Image(Image { media_type, base64: BASE64_STANDARD.encode(&file.bytes).into() }));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&file.bytes);
    if is_malformed || text.contains('\0') {
        return None;
    }
    let material = json!({"file": file.attachment.name, "text": clip(text.into(), LONGEST_OUTPUT)});
    Some(Part::Text(json!({"third_party_material": material}).to_string()))
}
