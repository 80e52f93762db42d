//! Downloading what a request brought, now that it is allowed.

use std::sync::Arc;

use sayso_core::adapter::DownloadError;
use sayso_core::agent::File;
use sayso_core::inbound::Attachment;
use sayso_core::request::Request;
use tracing::warn;

use super::Turns;
use crate::wording;
use crate::wording::requester::LeftOut;

/// Tells the sender of anything left out. None if that leaves nothing to ask the agent.
pub(super) async fn fetch(turns: &Arc<Turns>, request: &Request) -> Option<Vec<File>> {
    let content = &request.input.user_message.content;
    let (mut files, mut left_out, mut room) =
        (Vec::new(), Vec::new(), turns.services.settings().limits.attachment_bytes);
    for attachment in &content.attachments {
        match download(turns, request, attachment, room).await {
            Ok(bytes) => {
                room = room.saturating_sub(bytes.len() as u64);
                files.push(File { attachment: attachment.clone(), bytes });
            }
            Err(why) => left_out.push((attachment, why)),
        }
    }

    if !left_out.is_empty() {
        let tell = || async {
            let mut step = turns.services.write().await?;
            step.tell_requester(request, wording::requester::left_out(&left_out)).await?;
            step.commit().await
        };
        turns.services.retry("telling of attachments", tell).await;
    }
    (!files.is_empty() || !content.text.trim().is_empty() || content.quote.is_some()).then_some(files)
}

/// `room` is what the request's other attachments have left of its limit.
async fn download(turns: &Turns, request: &Request, attachment: &Attachment, room: u64) -> Result<Vec<u8>, LeftOut> {
    let (room, too_large) = match turns.agent.room_for(attachment).ok_or(LeftOut::Kind)? {
        for_agent if for_agent < room => (for_agent, LeftOut::SizeForAgent(for_agent)),
        _ => (room, LeftOut::Size(turns.services.settings().limits.attachment_bytes)),
    };
    if attachment.bytes.is_some_and(|bytes| bytes > room) {
        return Err(too_large);
    }
    let adapter = turns.platforms.adapter(request.input.origin.chat().platform).ok_or(LeftOut::Download)?;
    adapter.download(attachment, room).await.map_err(|error| match error {
        DownloadError::TooLarge => too_large,
        DownloadError::Transient(why) | DownloadError::Failed(why) => {
            warn!(request = request.id.0, "an attachment could not be downloaded: {why}");
            LeftOut::Download
        }
    })
}
