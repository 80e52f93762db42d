//! Fetches a request's files before triage decides on it, so that the card and the judge see what the agent will.
//!
//! The bytes are stored with the request and never fetched again, which binds an approval to them.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use sayso_core::adapter::DownloadError;
use sayso_core::agent::{Agent, File};
use sayso_core::audit::CancelReason;
use sayso_core::inbound::Attachment;
use sayso_core::media::Media;
use sayso_core::media::extract::{ExtractError, Source};
use sayso_core::outbound::Card;
use sayso_core::request::{Request, RequestState};
use sayso_store::{RateLimitKey, Result};
use tracing::warn;

use super::Turns;
use super::extraction::add_words;
use crate::cancel;
use crate::services::Purpose;
use crate::settings::{HOUR, Limits};
use crate::wording::{self, requester::LeftOut};

/// The delays between attempts at a download. They total about half a minute, since the conversation waits meanwhile.
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(7);

/// Returns how much memory a request's files may take. A file of unknown size may take all that the request may bring.
pub(super) fn most_bytes(request: &Request, limits: &Limits) -> u64 {
    let limit = limits.attachment_bytes;
    let sizes = request.input.user_message.content.attachments.iter().map(|file| file.bytes.unwrap_or(limit));
    sizes.filter(|size| *size <= limit).fold(0, u64::saturating_add).min(limit)
}

/// Returns whether the request has attachments that have yet to be fetched.
pub(super) async fn are_unfetched(turns: &Turns, request: &Request) -> Result<bool> {
    let has_attachments = !request.input.user_message.content.attachments.is_empty();
    Ok(has_attachments && !turns.services.read().await.tx.has_attached_files(request.id).await?)
}

/// Downloads and stores the attachments that the agent can take, and tells the sender of the others. If that leaves
/// nothing to ask the agent, it ends the request.
pub(super) async fn fetch(turns: &Turns, agent: &dyn Agent, request: &Request) -> Result<()> {
    let mut content = request.input.user_message.content.clone();
    let attachments = std::mem::take(&mut content.attachments);
    let (mut files, mut left_out) = (Vec::new(), Vec::new());
    let mut room = turns.services.settings().limits.attachment_bytes;
    for attachment in &attachments {
        match fetch_one(turns, agent, request, attachment, room).await {
            Ok(Fetched { mut file, words }) => {
                room = room.saturating_sub(file.bytes.len() as u64);
                let text_room = turns.services.settings().limits.message_characters;
                let as_text =
                    words.and_then(|(source, words)| add_words(&mut content, &mut file, source, words, text_room));
                files.extend(std::iter::once(file).chain(as_text));
            }
            Err(why) => left_out.push((attachment, why)),
        }
    }

    let mut step = turns.services.write().await?;
    if step.tx.request_state(request.id).await? != RequestState::Queued {
        return Ok(());
    }
    for (index, File { mut attachment, bytes }) in files.into_iter().enumerate() {
        // A file is sent beside its card, where under this name it would pass for the card's whole text.
        if attachment.file_name().trim().eq_ignore_ascii_case(Card::FILE_NAME) {
            attachment.name = Some(format!("attached-{}", Card::FILE_NAME));
        }
        step.tx.add_file(request.id, Some(index), &attachment.file_name(), bytes).await?;
        content.attachments.push(attachment);
    }
    step.tx.set_content(request.id, &content).await?;
    if !left_out.is_empty() {
        step.tell_requester(request, wording::requester::left_out(&left_out)).await?;
    }
    for (_, why) in &left_out {
        if let LeftOut::Words(ExtractError::Transcriber(detail)) = why
            && step.once_per(HOUR, RateLimitKey::TranscriberFailure).await?
        {
            step.tell_owners(wording::owner::transcriber_failed(detail)).await?;
        }
    }
    if content.is_empty() {
        cancel::request(&mut step, request, CancelReason::NoUsableContent, None).await?;
    }
    step.commit().await
}

/// A downloaded file, with its words if it is a recording or a PDF.
struct Fetched {
    file: File,
    words: Option<(Source, String)>,
}

/// Fetches one attachment, and labels it by its bytes. `room` is what the request's other files have left of its limit.
async fn fetch_one(
    turns: &Turns,
    agent: &dyn Agent,
    request: &Request,
    attachment: &Attachment,
    room: u64,
) -> Result<Fetched, LeftOut> {
    let is_read = |source: &Source| turns.extractor.reads(*source);
    // The agent is given the words of such a file, so its own limit does not apply.
    let unlimited = Source::expected(attachment).filter(is_read).map(|_| u64::MAX);
    let (room, too_large) = match unlimited.or(agent.room_for(attachment)).ok_or(LeftOut::Kind)? {
        for_agent if for_agent < room => (for_agent, LeftOut::SizeForAgent(for_agent)),
        _ => (room, LeftOut::Size(turns.services.settings().limits.attachment_bytes)),
    };
    if attachment.bytes.is_some_and(|bytes| bytes > room) {
        return Err(too_large);
    }
    let bytes = match download(turns, request, attachment, room).await {
        Ok(bytes) => bytes,
        Err(DownloadError::TooLarge) => return Err(too_large),
        Err(error) => {
            warn!("an attachment could not be downloaded: {error}");
            return Err(LeftOut::Download);
        }
    };
    let media = Media::of(&bytes);
    let meter = turns.services.meter(Purpose::Transcription, Some(request));
    let words = match Source::of(&media, attachment).filter(is_read) {
        None => None,
        Some(source) => match turns.extractor.extract(source, &bytes, &meter).await {
            Ok(words) => Some((source, words)),
            // An agent with tools may still get something out of a PDF, such as a scan.
            Err(_) if source == Source::Pdf && agent.takes(&media) => None,
            Err(error) => return Err(LeftOut::Words(error)),
        },
    };
    meter.recorded().await;
    if words.is_none() && !agent.takes(&media) {
        return Err(if media == Media::Unknown { LeftOut::Unreadable } else { LeftOut::Kind });
    }
    let (media_type, size) = (Some(media.media_type().to_owned()), Some(bytes.len() as u64));
    Ok(Fetched {
        file: File { attachment: Attachment { media_type, bytes: size, ..attachment.clone() }, bytes },
        words,
    })
}

async fn download(
    turns: &Turns,
    request: &Request,
    attachment: &Attachment,
    limit: u64,
) -> Result<Vec<u8>, DownloadError> {
    let platform = request.input.origin.chat().platform;
    let adapter =
        turns.platforms.adapter(platform).ok_or_else(|| DownloadError::Failed(format!("{platform} is off")))?;
    let mut delays = BACKOFF.build();
    loop {
        match (adapter.download(attachment, limit).await, delays.next()) {
            (Err(DownloadError::Transient(_)), Some(delay)) => tokio::time::sleep(delay).await,
            (outcome, _) => return outcome,
        }
    }
}
