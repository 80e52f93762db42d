//! What kind of thing a file is, where a platform tells only its media type.

use sayso_core::inbound::AttachmentKind;

pub(crate) fn kind(media_type: Option<&str>) -> AttachmentKind {
    match media_type.and_then(|media_type| media_type.split('/').next()) {
        Some("image") => AttachmentKind::Photo,
        Some("audio") => AttachmentKind::Audio,
        Some("video") => AttachmentKind::Video,
        _ => AttachmentKind::File,
    }
}
