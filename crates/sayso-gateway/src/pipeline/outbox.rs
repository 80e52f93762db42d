//! Sends what the other stages have committed. One worker for each lane sends its messages in order, a part at a time.

mod overtaking;
mod pacer;
mod status_sync;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use sayso_core::adapter::{Adapter, Fault, Part, Post, SendError};
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::id::{ChatId, FileId, MessageId, RequestId};
use sayso_core::media::Media;
use sayso_core::origin::{Chat, Place};
use sayso_core::outbound::{Destination, Outbound};
use sayso_core::time::{after, between};
use sayso_store::{Lane, OutboxEntry, OutboxOp, RateLimitKey, Record, Result, StoredFile};
use tracing::{Instrument, Span, info_span, warn};

use self::pacer::{CallKind, Pacer};
use crate::policy::changes;
use crate::runtime::{Membership, Platforms, WaitEnd, WorkerHandle};
use crate::services::{Services, working_on};
use crate::settings::{DAY, MINUTE};
use crate::{cards, status, wording};

/// The delays between attempts after a transient error.
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_delay(MINUTE).without_max_times();
/// How long a platform may keep failing before a message is given up on.
const GIVE_UP_AFTER: Duration = DAY;

/// The last stage, which sends what the others have committed.
pub(crate) struct Outbox {
    services: Arc<Services>,
    platforms: Arc<Platforms>,
    membership: Arc<Membership>,
    pacer: Pacer,
}

impl Outbox {
    pub(crate) fn new(services: &Arc<Services>, platforms: &Arc<Platforms>, membership: &Arc<Membership>) -> Self {
        let (services, platforms, membership) = (services.clone(), platforms.clone(), membership.clone());
        Self { services, platforms, membership, pacer: Pacer::default() }
    }

    /// Sends a lane's messages in order, until none is left.
    pub(crate) async fn drain(&self, lane: &Lane, worker: &WorkerHandle) -> Result<()> {
        let Some(adapter) = self.platforms.adapter(lane.platform()) else { return Ok(()) };
        loop {
            let mut wakes = worker.subscribe();
            let Some(mut entry) = self.services.store.read().await.next_send(lane).await? else { return Ok(()) };
            // A clock that has been set back does not make the wait any longer.
            let wait = between(self.services.clock.now().max(entry.tried_at), entry.due_at);
            if !wait.is_zero() {
                let mut due = pin!(self.services.sleep(wait));
                while worker.idle(&mut wakes, due.as_mut()).await == WaitEnd::Woken {}
            }
            let outcome = self.send(adapter.as_ref(), lane, &mut entry).await?;
            if overtaking::is_stuck(&entry, &outcome) {
                Box::pin(overtaking::send_behind(self, adapter.as_ref(), lane, entry)).await?;
            }
        }
    }

    /// Makes one attempt at an entry, and records what came of it.
    async fn send(&self, adapter: &dyn Adapter, lane: &Lane, entry: &mut OutboxEntry) -> Result<Outcome> {
        let record = Record::OutboxEntry(entry.id);
        if let OutboxOp::SyncStatus(request) = entry.operation {
            return working_on(record, self.sync_status(adapter, entry, request)).await;
        }
        let span = entry.request.map_or_else(Span::none, |request| info_span!("request", id = request.0));
        let outcome = working_on(record.clone(), attempt(self, adapter, entry).instrument(span)).await?;
        // Only the record is tried again, so that a busy store never makes a message repeat.
        self.services.retry(lane, || working_on(record.clone(), record_outcome(self, entry.clone(), &outcome))).await;
        Ok(outcome)
    }

    /// Makes the next call that a status needs, and records it. If more is needed, that queues another entry.
    async fn sync_status(&self, adapter: &dyn Adapter, entry: &OutboxEntry, request: RequestId) -> Result<Outcome> {
        let services = &self.services;
        let read = || async { services.store.read().await.status(request).await };
        if let Some(record) = read().await? {
            let kind = if record.message.is_some() { CallKind::Status } else { CallKind::Post };
            pace(self, adapter, &record.place, kind).await;
        }
        // It is read again after the wait, so that the latest wins.
        match status_sync::call(adapter, entry, read().await?).await {
            Ok(change) => {
                services
                    .retry("recording a status", || status_sync::record(services, entry, request, change.clone()))
                    .await;
                Ok(Outcome::Delivered(None))
            }
            Err(error) => {
                let failure = Outcome::Failed(error);
                services.retry("recording a send", || record_outcome(self, entry.clone(), &failure)).await;
                Ok(failure)
            }
        }
    }
}

/// What came of an attempt to send.
enum Outcome {
    /// It holds where the last part was posted, unless nothing new was.
    Delivered(Option<(Chat, MessageId)>),
    Failed(SendError),
}

/// Tries once to post or edit an entry's message, starting at the first part that has not been sent.
async fn attempt(outbox: &Outbox, adapter: &dyn Adapter, entry: &mut OutboxEntry) -> Result<Outcome> {
    let (place, target) = match (&entry.operation, &entry.destination) {
        // Skip a card that is no longer wanted: otherwise asking and cancelling, over and over, would bury an approver.
        (OutboxOp::PostCopy(copy) | OutboxOp::PostFile { copy: Some(copy), .. }, _)
            if entry.parts_sent == 0 && outbox.services.store.read().await.is_copy_obsolete(*copy).await? =>
        {
            return Ok(Outcome::Delivered(None));
        }
        (OutboxOp::EditCopy(copy), _) => match outbox.services.store.read().await.copy_address(*copy).await? {
            Some((chat, message)) => (chat.into(), Some(message)),
            None => return Ok(Outcome::Delivered(None)),
        },
        (OutboxOp::Edit(message), Destination::Place { place, .. }) => (place.clone(), Some(message.clone())),
        (_, Destination::Place { place, .. }) => (place.clone(), None),
        (_, Destination::Direct(account)) => match adapter.direct_chat(&account.user).await {
            Ok(id) => (Place::from(Chat { platform: account.platform, id }), None),
            Err(error) => return Ok(Outcome::Failed(error)),
        },
    };
    let parts = match entry.operation {
        OutboxOp::PostFile { file, .. } => upload(&outbox.services, file).await?.into_iter().collect(),
        _ => adapter.render(&entry.message),
    };
    if let Some((message, part)) = target.zip(parts.last()) {
        pace(outbox, adapter, &place, CallKind::Edit).await;
        return Ok(adapter
            .edit(&place, &message, part)
            .await
            .map_or_else(Outcome::Failed, |()| Outcome::Delivered(None)));
    }

    let mut last_posted = None;
    for (index, part) in parts.iter().enumerate().skip(entry.parts_sent) {
        if last_posted.is_some() {
            outbox.services.retry("recording a send", || save(outbox, entry)).await;
        }
        pace(outbox, adapter, &place, CallKind::Post).await;
        let reply_to = entry.destination.reply_to().filter(|_| index == 0);
        match adapter.send(Post { place: &place, reply_to, part, nonce: &entry.nonce.for_part(index) }).await {
            Ok(message) => last_posted = Some((place.chat.clone(), message)),
            Err(error) => return Ok(Outcome::Failed(error)),
        }
        entry.parts_sent = index + 1;
    }
    Ok(Outcome::Delivered(last_posted))
}

/// Waits until the platform's rate limits allow a call, and checks that this gateway's lease still holds.
async fn pace(outbox: &Outbox, adapter: &dyn Adapter, place: &Place, kind: CallKind) {
    if !outbox.services.settings().unpaced.contains(&place.chat.platform) {
        outbox.pacer.wait(&place.chat, adapter.limits(), kind).await;
    }
    outbox.membership.ensure_lease().await;
}

/// Stores an entry's progress and the time of its next attempt.
async fn save(outbox: &Outbox, entry: &OutboxEntry) -> Result<()> {
    let mut tx = outbox.services.store.write().await?;
    tx.update_send(entry).await?;
    tx.commit().await
}

/// Records an attempt as delivered or failed, or schedules the next one.
async fn record_outcome(outbox: &Outbox, mut entry: OutboxEntry, outcome: &Outcome) -> Result<()> {
    let now = outbox.services.clock.now();
    let age = between(entry.made_at, now);
    let wait = match outcome {
        Outcome::Delivered(last_posted) => return record_delivery(outbox, &entry, last_posted, age).await,
        Outcome::Failed(SendError::Refused(fault)) => return record_failure(outbox, &entry, fault).await,
        Outcome::Failed(SendError::Moved(to)) => return follow_move(outbox, entry, to).await,
        Outcome::Failed(error) if age > GIVE_UP_AFTER && entry.attempts >= 10 => {
            return record_failure(outbox, &entry, &wording::owner::gave_up(error)).await;
        }
        Outcome::Failed(SendError::Wait(wait)) => *wait,
        Outcome::Failed(SendError::Transient(_)) => {
            BACKOFF.build().nth(entry.attempts.min(10) as usize).unwrap_or(MINUTE)
        }
    };
    if let (Outcome::Failed(error), true) = (outcome, entry.attempts.is_power_of_two() || entry.attempts == 0) {
        warn!(to = %Lane::of(&entry.destination), "a send will be tried again in {wait:?}: {error}");
    }
    (entry.attempts, entry.tried_at, entry.due_at) = (entry.attempts + 1, now, after(now, wait));
    save(outbox, &entry).await
}

async fn record_delivery(
    outbox: &Outbox,
    entry: &OutboxEntry,
    last_posted: &Option<(Chat, MessageId)>,
    age: Duration,
) -> Result<()> {
    let mut tx = outbox.services.store.write().await?;
    tx.end_send(entry, None, outbox.services.clock.now()).await?;
    if let (OutboxOp::PostCopy(copy), Some((chat, message))) = (&entry.operation, last_posted) {
        tx.copy_posted(*copy, chat, message).await?;
    }
    tx.commit().await.inspect(|()| outbox.services.metrics().delivery_seconds.observe(age.as_secs_f64()))
}

/// Gives an entry up, records why, and tells whoever was waiting for it.
async fn record_failure(outbox: &Outbox, entry: &OutboxEntry, fault: &Fault) -> Result<()> {
    let lane = Lane::of(&entry.destination);
    let mut step = outbox.services.write().await?;
    if step.tx.end_send(entry, Some(fault), step.now).await? {
        let (account, chat) = match &lane {
            Lane::Direct(account) => (Some(account.clone()), None),
            Lane::Chat(chat) | Lane::Status(chat) => (None, Some(chat.clone())),
        };
        step.record(AuditEntry {
            account,
            chat,
            request: entry.request,
            ..AuditEntry::new(AuditEvent::SendFailed, AuditReason::SendFailed(fault.clone()))
        })
        .await?;
        if let OutboxOp::PostCopy(copy) = entry.operation {
            cards::messages::copy_failed(&mut step, copy).await?;
            if step.once_per(DAY, RateLimitKey::Unreachable(&lane)).await? {
                for owner in step.owners().await?.into_iter().filter(|owner| Lane::Direct(owner.clone()) != lane) {
                    step.tell(&Destination::Direct(owner), wording::owner::unreachable(&lane, fault)).await?;
                }
            }
        }
        if let OutboxOp::SyncStatus(request) = entry.operation {
            status::note_refusal(&mut step, request).await?;
        }
        // The notice is no reply or file itself, so its own failure causes no further one.
        if matches!(entry.message, Outbound::Reply(_)) || matches!(entry.operation, OutboxOp::PostFile { .. }) {
            step.tell(&entry.destination, wording::requester::undelivered(&entry.operation, fault)).await?;
        }
        warn!(to = %lane, "a message could not be delivered: {fault}");
    }
    step.commit().await
}

/// Redirects an entry to the new id of a chat that has moved.
async fn follow_move(outbox: &Outbox, mut entry: OutboxEntry, to: &ChatId) -> Result<()> {
    // Message ids mean nothing in the new chat, so an edit can't follow.
    let place = match (&entry.operation, &entry.destination) {
        (
            OutboxOp::Post | OutboxOp::PostCopy(_) | OutboxOp::PostFile { .. } | OutboxOp::SyncStatus(_),
            Destination::Place { place, .. },
        ) if place.chat.id != *to => place,
        _ => return record_failure(outbox, &entry, &wording::owner::gave_up(&SendError::Moved(to.clone()))).await,
    };
    let mut step = outbox.services.write().await?;
    changes::move_chat(&mut step, &place.chat, to).await?;
    entry.destination = Place::from(Chat { platform: place.chat.platform, id: to.clone() }).into();
    step.tx.update_send(&entry).await?;
    step.commit().await
}

/// Loads a stored file for sending, with Sayso's own secrets hidden if it is text. None if it has been erased.
async fn upload(services: &Services, id: FileId) -> Result<Option<Part>> {
    let Some(StoredFile { name, bytes, .. }) = services.read().await.tx.file(id).await? else { return Ok(None) };
    let media_type = Media::of(&bytes).media_type().to_owned();
    let bytes = match String::from_utf8(bytes) {
        Ok(text) => services.settings().secrets.hide(text).into_bytes(),
        Err(binary) => binary.into_bytes(),
    };
    Ok(Some(Part::Upload { name, media_type, bytes }))
}
