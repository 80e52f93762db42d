//! Keeps one status message for each request that is held, queued or slow.
//!
//! A step only stores what the message should say. The outbox then makes the platform match the latest of that, so
//! changes coalesce and a crash loses none.

use sayso_core::adapter::Mark;
use sayso_core::id::{MessageId, RequestId};
use sayso_core::origin::Chat;
use sayso_core::outbound::{Destination, Outbound, Text};
use sayso_core::request::Request;
use sayso_store::{Lane, OutboxOp, Result, StatusPhase, StatusRecord, StatusView};

use crate::step::{Step, Wake, hide_secrets, return_address};
use crate::wording;

/// Where a request stands.
pub(crate) enum Status {
    /// It waits for a person or for its turn, as the words say.
    Waiting(Text),
    Working(Text),
    /// The agent is writing this answer, which needs no vet.
    Streaming(String),
    Answered,
    /// It has ended in some other way, as the words say.
    Ended(Text),
}

/// Shows a status, and posts the request's status message if it has none.
///
/// Where messages can't be edited in place, the words of a wait are simply posted.
pub(crate) async fn show(step: &mut Step, request: &Request, status: Status) -> Result<()> {
    if !step.capabilities(&request.input.origin).edits_in_place {
        return match status {
            Status::Waiting(words) | Status::Working(words) => step.tell_requester(request, words).await,
            Status::Streaming(_) | Status::Answered | Status::Ended(_) => Ok(()),
        };
    }
    let record = step.tx.status(request.id).await?.unwrap_or_else(|| StatusRecord {
        place: request.input.origin.place(),
        subject: request.input.message.clone(),
        message: None,
        wanted: StatusView::default(),
        shown: StatusView::default(),
        phase: StatusPhase::Open,
    });
    set(step, request.id, record, status, &return_address(&request.input)).await
}

/// Shows a status if the request has a status message. A quick answer needs none.
pub(crate) async fn update(step: &mut Step, request: RequestId, status: Status) -> Result<()> {
    let Some(record) = step.tx.status(request).await? else { return Ok(()) };
    let to = record.place.clone().into();
    set(step, request, record, status, &to).await
}

/// Says whether a message is the status of an open request.
pub(crate) async fn is_shown_as(step: &mut Step, chat: &Chat, message: &MessageId) -> Result<bool> {
    for request in step.tx.open_requests_in(chat).await? {
        if step.tx.status(request.id).await?.is_some_and(|record| record.message.as_ref() == Some(message)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Notes that the platform refused a status message, so that each piece of progress is not refused again.
pub(crate) async fn note_refusal(step: &mut Step, request: RequestId) -> Result<()> {
    match step.tx.status(request).await? {
        Some(record) => step.tx.set_status(request, &StatusRecord { phase: StatusPhase::Refused, ..record }).await,
        None => Ok(()),
    }
}

async fn set(
    step: &mut Step,
    request: RequestId,
    mut record: StatusRecord,
    status: Status,
    to: &Destination,
) -> Result<()> {
    if record.phase == StatusPhase::Refused && matches!(status, Status::Working(_) | Status::Streaming(_)) {
        return Ok(());
    }
    let stoppable = |words| Some(wording::status::stoppable(request, words));
    let (mut content, mark, phase) = match status {
        Status::Waiting(words) => (stoppable(words), Mark::None, StatusPhase::Open),
        Status::Working(words) => (stoppable(words), Mark::Working, StatusPhase::Open),
        Status::Streaming(words) => (Some(wording::status::draft(&words)), Mark::Working, StatusPhase::Streaming),
        Status::Answered if record.phase == StatusPhase::Streaming => (None, Mark::None, StatusPhase::Ended),
        Status::Answered => (Some(wording::status::answered().into()), Mark::None, StatusPhase::Ended),
        Status::Ended(words) => (Some(words.into()), Mark::None, StatusPhase::Ended),
    };
    content.iter_mut().for_each(|content| hide_secrets(content, &step.settings.secrets));
    let wanted = StatusView { content, mark };
    if record.wanted == wanted {
        return Ok(());
    }
    (record.wanted, record.phase) = (wanted, phase);
    save(step, request, &record, to).await
}

/// Stores a status, and has the outbox bring the platform up to date if it is behind.
///
/// The first post takes its place among the chat's messages. All that follows has a lane of its own, and so holds up
/// no answer or card.
pub(crate) async fn save(step: &mut Step, request: RequestId, record: &StatusRecord, to: &Destination) -> Result<()> {
    step.tx.set_status(request, record).await?;
    if record.shown == record.wanted || step.tx.is_status_sync_waiting(request).await? {
        return Ok(());
    }
    let lane = if record.message.is_some() { Lane::Status(record.place.chat.clone()) } else { Lane::of(to) };
    let nothing = Outbound::Notice(Text::default());
    step.tx.enqueue_in(&lane, to, &OutboxOp::SyncStatus(request), &nothing, Some(request), step.now).await?;
    step.wake(Wake::Lane(lane));
    Ok(())
}
