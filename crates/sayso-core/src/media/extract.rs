//! The contract for getting words out of files that are not text.

use async_trait::async_trait;

use super::Media;
use crate::inbound::{Attachment, AttachmentKind};
use crate::usage::ModelGate;

/// A kind of file that holds words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Recording,
    Pdf,
}

impl Source {
    /// Returns what an attachment is said to be. It decides only whether a download is worth making.
    pub fn expected(attachment: &Attachment) -> Option<Self> {
        let label = attachment.media_type.as_deref().unwrap_or_default().to_ascii_lowercase();
        let name = attachment.name.as_deref().unwrap_or_default().to_ascii_lowercase();
        if matches!(attachment.kind, AttachmentKind::Voice | AttachmentKind::Audio) || label.starts_with("audio/") {
            Some(Self::Recording)
        } else {
            (label.starts_with("application/pdf") || name.ends_with(".pdf")).then_some(Self::Pdf)
        }
    }

    /// Returns what a file is by its bytes. Clients record voice in containers that can also hold video.
    pub fn of(media: &Media<'_>, attachment: &Attachment) -> Option<Self> {
        match media {
            Media::Binary("application/pdf") => Some(Self::Pdf),
            Media::Binary(media_type) if media_type.starts_with("audio/") => Some(Self::Recording),
            Media::Binary("video/mp4" | "video/webm") => Self::expected(attachment).filter(|it| *it == Self::Recording),
            _ => None,
        }
    }
}

/// Gets the words out of a file before triage, so that the card, the judge and the agent all read the same ones.
#[async_trait]
pub trait TextExtractor: Send + Sync {
    /// Returns whether it is set up for this kind of file.
    fn reads(&self, source: Source) -> bool;

    /// Returns the file's words, which are never blank.
    async fn extract(&self, source: Source, bytes: &[u8], gate: &dyn ModelGate) -> Result<String, ExtractError>;
}

/// Why a file gave no words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExtractError {
    /// It is silent, or its pages are only pictures.
    NoWords,
    /// It is damaged, or needs a password.
    Unreadable,
    /// The transcription server failed, for this reason.
    Transcriber(String),
}
