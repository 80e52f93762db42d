//! Attachments, voice messages and stickers.

use reqwest::Method;
use sayso_core::adapter::DownloadError;
use sayso_core::id::FileHandle;
use sayso_core::inbound::{Attachment, AttachmentKind};
use serde::{Deserialize, Serialize};
use serenity::all as api;
use url::Url;

use super::rest::{Call, Rest};
use super::wire::{Body, Message};
use crate::{http, media};

#[derive(Serialize, Deserialize)]
enum Handle {
    /// The link is signed, and works for about a day. Reading the message again gives a new one.
    File {
        link: String,
        channel: api::ChannelId,
        message: api::MessageId,
        id: api::AttachmentId,
    },
    Sticker(api::StickerId),
}

impl Handle {
    fn write(&self) -> FileHandle {
        FileHandle::new(serde_json::json!(self).to_string())
    }
}

/// Returns a message's own body, and those of the messages that it forwards.
fn bodies(message: &Message) -> impl Iterator<Item = &Body> {
    std::iter::once(&message.body).chain(message.message_snapshots.iter().map(|copy| &copy.message))
}

pub(super) fn attachments(message: &Message) -> Vec<Attachment> {
    let files = bodies(message).flat_map(|body| body.attachments.iter().map(move |file| (body, file)));
    let files = files.map(|(body, file)| {
        let handle =
            Handle::File { link: file.url.clone(), channel: message.channel_id, message: message.id, id: file.id };
        // Discord adds a charset to text.
        let media_type = file.content_type.as_deref().and_then(|kind| kind.split(';').next());
        let is_voice = body.flags.is_some_and(|flags| flags.contains(api::MessageFlags::IS_VOICE_MESSAGE));
        let kind = if is_voice || file.waveform.is_some() { AttachmentKind::Voice } else { media::kind(media_type) };
        let (name, media_type) = (file.filename.clone(), media_type.map(str::to_owned));
        Attachment { kind, name, media_type, bytes: file.size, handle: handle.write(), is_quoted: false }
    });
    let stickers = bodies(message).flat_map(|body| &body.sticker_items).map(|sticker| Attachment {
        is_quoted: false,
        kind: AttachmentKind::Sticker,
        name: sticker.name.clone(),
        media_type: None,
        bytes: None,
        handle: Handle::Sticker(sticker.id).write(),
    });
    files.chain(stickers).collect()
}

pub(super) async fn download(rest: &Rest, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError> {
    let Ok(Handle::File { link, channel, message, id }) = serde_json::from_str(attachment.handle.as_str()) else {
        return Err(DownloadError::Failed("Discord gives no file for it".into()));
    };
    if attachment.bytes.is_some_and(|bytes| bytes > limit) {
        return Err(DownloadError::TooLarge);
    }
    match fetch(rest, &link, limit).await {
        Err(DownloadError::Failed(_) | DownloadError::Transient(_)) => {}
        outcome => return outcome,
    }
    let message: Message = rest.fetch(Call::get("channels/{}/messages/{}", &[&channel, &message])).await?;
    let link = bodies(&message).flat_map(|body| &body.attachments).find(|file| file.id == id).map(|file| &file.url);
    fetch(rest, link.ok_or_else(|| DownloadError::Failed("it is no longer on its message".into()))?, limit).await
}

async fn fetch(rest: &Rest, link: &str, limit: u64) -> Result<Vec<u8>, DownloadError> {
    let link = Url::parse(link).map_err(|error| DownloadError::Failed(format!("its link is broken: {error}")))?;
    http::download(rest.anonymous(Method::GET, link)?, limit).await
}
