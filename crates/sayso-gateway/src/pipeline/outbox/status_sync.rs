//! Makes a platform show the latest state of a status message, one call at a time.

use sayso_core::adapter::{Adapter, Mark, Post, SendError};
use sayso_core::id::{MessageId, RequestId};
use sayso_core::origin::Place;
use sayso_core::outbound::{Destination, Outbound};
use sayso_store::{OutboxEntry, Result, StatusPhase, StatusRecord};
use tracing::{debug, warn};

use crate::services::Services;
use crate::status;

/// What one call has brought up to date.
#[derive(Clone)]
pub(super) enum Change {
    Nothing,
    Posted(Place, MessageId, Outbound),
    Content(Option<Outbound>),
    Mark(Mark),
}

/// Makes one call. A refused edit or mark counts as made, as when someone has deleted the message.
pub(super) async fn call(
    adapter: &dyn Adapter,
    entry: &OutboxEntry,
    record: Option<StatusRecord>,
) -> std::result::Result<Change, SendError> {
    let Some(StatusRecord { place, subject, message, wanted, shown, phase }) = record else {
        return Ok(Change::Nothing);
    };
    let is_final = |error: &SendError| matches!(error, SendError::Refused(_) | SendError::Moved(_));
    if shown.content == wanted.content {
        if let Some(subject) = subject.filter(|_| shown.mark != wanted.mark) {
            match adapter.mark(&place, &subject, wanted.mark).await {
                // Marks need a scope or permission that is optional.
                Err(error) if is_final(&error) => debug!(%place, "a request was not marked: {error}"),
                outcome => outcome?,
            }
        }
        return Ok(Change::Mark(wanted.mark));
    }
    let part = wanted.content.as_ref().and_then(|content| adapter.render(content).pop());
    let outcome = match (message, part, &wanted.content, &entry.destination) {
        (Some(message), Some(part), ..) => adapter.edit(&place, &message, &part).await,
        (Some(message), None, ..) => adapter.delete(&place, &message).await,
        // The destination is the entry's, which follows a chat that has moved.
        (None, Some(part), Some(content), Destination::Place { place, reply_to }) if phase != StatusPhase::Ended => {
            let post = Post { place, reply_to: reply_to.as_ref(), part: &part, nonce: &entry.nonce.for_part(0) };
            return Ok(Change::Posted(place.clone(), adapter.send(post).await?, content.clone()));
        }
        // A request that ended before its status was posted needs none.
        (None, ..) => Ok(()),
    };
    match outcome {
        Err(error) if is_final(&error) => warn!(%place, "a status message could not be changed: {error}"),
        outcome => outcome?,
    }
    Ok(Change::Content(wanted.content))
}

/// Ends the entry and notes what the platform now shows.
pub(super) async fn record(services: &Services, entry: &OutboxEntry, request: RequestId, change: Change) -> Result<()> {
    let mut step = services.write().await?;
    step.tx.end_send(entry, None, step.now).await?;
    if let Some(mut record) = step.tx.status(request).await? {
        match change {
            Change::Nothing => {}
            Change::Posted(place, message, content) => {
                (record.place, record.message, record.shown.content) = (place, Some(message), Some(content));
            }
            Change::Content(content) => record.shown.content = content,
            Change::Mark(mark) => record.shown.mark = mark,
        }
        status::save(&mut step, request, &record, &entry.destination).await?;
    }
    step.commit().await
}
