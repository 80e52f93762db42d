//! Tells what a file is from its bytes. A platform's label and a file's name are both often wrong.

pub mod extract;

use std::borrow::Cow;

use crate::inbound::Attachment;

/// The kinds of picture that models take.
const PICTURES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// What a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Media<'a> {
    /// A picture, with its media type.
    Picture(&'static str),
    /// Text in UTF-8, or in UTF-16 with a byte-order mark.
    Text(Cow<'a, str>),
    /// Any other known format, with its media type.
    Binary(&'static str),
    /// No known format. Text in a legacy encoding is among these, since guessing its encoding could garble it.
    Unknown,
}

impl<'a> Media<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        match infer::get(bytes).map(|format| format.mime_type()) {
            // A PDF can be all ASCII. Other signatures are so short that ordinary text can start with one.
            Some(media_type @ "application/pdf") => Self::Binary(media_type),
            _ if !is_malformed && !text.contains('\0') => Self::Text(text),
            Some(media_type) if PICTURES.contains(&media_type) => Self::Picture(media_type),
            Some(media_type) if !media_type.starts_with("text/") => Self::Binary(media_type),
            _ => Self::Unknown,
        }
    }

    pub fn media_type(&self) -> &'static str {
        match self {
            Self::Picture(media_type) | Self::Binary(media_type) => media_type,
            Self::Text(_) => "text/plain",
            Self::Unknown => "application/octet-stream",
        }
    }
}

impl Attachment {
    /// Returns the attachment's own name, or else one made from its kind and media type, such as `photo.jpeg`.
    pub fn file_name(&self) -> String {
        let extension = self.media_type.as_deref().and_then(|media_type| media_type.split_once('/'));
        self.name
            .clone()
            .unwrap_or_else(|| format!("{}.{}", self.kind, extension.map_or("bin", |(_, subtype)| subtype)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_its_bytes() {
        let text = |text: &'static str| Media::Text(text.into());
        for (bytes, expected) in [
            (&b"\x89PNG\r\n\x1a\n\0\0"[..], Media::Picture("image/png")),
            (b"\xff\xd8\xff\xe0", Media::Picture("image/jpeg")),
            (b"%PDF-1.4\n", Media::Binary("application/pdf")),
            (b"BMW,12\n", text("BMW,12\n")),
            (b"GIF or PNG?", text("GIF or PNG?")),
            (b"\xef\xbb\xbfcaf\xc3\xa9", text("café")),
            (b"\xff\xfec\0a\0f\0\xe9\0", text("café")),
            (b"\xfe\xff\0c\0a\0f\0\xe9", text("café")),
            (b"caf\xe9,12", Media::Unknown),
            (b"c\0a\0f\0e\0", Media::Unknown),
        ] {
            assert_eq!(Media::of(bytes), expected, "{bytes:?}");
        }
    }
}
