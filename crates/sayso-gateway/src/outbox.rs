//! The way out: one worker for each lane sends its letters in order, a part at a time.

mod pacer;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use pacer::Pacer;
use sayso_core::adapter::{Adapter, Fault, Post, SendError};
use sayso_core::id::{ChatId, MessageId};
use sayso_core::origin::{Chat, Place};
use sayso_core::outbound::Destination;
use sayso_core::time::{after, between};
use sayso_store::{AuditEntry, AuditEvent, Lane, OutboxEntry, OutboxOp, RateLimitKey, Result};
use tracing::warn;

use crate::hub::Hub;
use crate::settings::{DAY, MINUTE};
use crate::workers::Shift;
use crate::{cards, changes, wording};

/// How long a platform may keep failing before a letter is given up on.
const PATIENCE: Duration = DAY;

pub(crate) async fn drain(hub: Arc<Hub>, lane: Lane, shift: Arc<Shift>) -> Result<()> {
    let Some(adapter) = hub.adapters.get(&lane.platform()) else { return Ok(()) };
    loop {
        let mut bell = shift.bell();
        let Some(mut entry) = hub.services.store.read().await.next_send(&lane).await? else { return Ok(()) };
        // A clock that has been set back does not make the wait any longer.
        let wait = between(hub.services.clock.now().max(entry.tried_at), entry.due_at);
        if !wait.is_zero() {
            let mut alarm = pin!(hub.sleep(wait));
            while !shift.rest(&mut bell, alarm.as_mut()).await {}
        }
        let outcome = attempt(&hub, adapter.as_ref(), &mut entry).await?;
        // Only the record is tried again, so that a busy store never makes a message repeat.
        hub.persist(&lane, || conclude(&hub, entry.clone(), &outcome)).await;
    }
}

/// Where a letter's last part is now; None for an edit.
type Outcome = std::result::Result<Option<(Chat, MessageId)>, SendError>;

async fn attempt(hub: &Arc<Hub>, adapter: &dyn Adapter, entry: &mut OutboxEntry) -> Result<Outcome> {
    let (place, target) = match (&entry.operation, &entry.destination) {
        // Or asking and cancelling, over and over, would bury an approver.
        (OutboxOp::PostCopy(copy), _)
            if entry.parts_sent == 0 && hub.services.store.read().await.is_copy_moot(*copy).await? =>
        {
            return Ok(Ok(None));
        }
        (OutboxOp::EditCopy(copy), _) => match hub.services.store.read().await.copy_address(*copy).await? {
            Some((chat, message)) => (chat.into(), Some(message)),
            None => return Ok(Ok(None)),
        },
        (OutboxOp::Edit(message), Destination::Place { place, .. }) => (place.clone(), Some(message.clone())),
        (_, Destination::Place { place, .. }) => (place.clone(), None),
        (_, Destination::Direct(account)) => match adapter.direct_chat(&account.user).await {
            Ok(id) => (Place::from(Chat { platform: account.platform, id }), None),
            Err(error) => return Ok(Err(error)),
        },
    };
    let parts = adapter.draw(&entry.message);
    if let Some((message, part)) = target.zip(parts.last()) {
        pace(hub, adapter, &place).await;
        return Ok(adapter.edit(&place, &message, part).await.map(|()| None));
    }

    let mut landed = None;
    for (index, part) in parts.iter().enumerate().skip(entry.parts_sent) {
        if landed.is_some() {
            hub.persist("recording a send", || save(hub, entry)).await;
        }
        pace(hub, adapter, &place).await;
        let reply_to = entry.destination.reply_to().filter(|_| index == 0);
        match adapter.send(Post { place: &place, reply_to, part, nonce: &entry.nonce.for_part(index) }).await {
            Ok(message) => landed = Some((place.chat.clone(), message)),
            Err(error) => return Ok(Err(error)),
        }
        entry.parts_sent = index + 1;
    }
    Ok(Ok(landed))
}

async fn pace(hub: &Hub, adapter: &dyn Adapter, place: &Place) {
    if !hub.services.settings().unpaced.contains(&place.chat.platform) {
        hub.pacer.wait(&place.chat, adapter.limits()).await;
    }
    hub.crew.be_sure_of_lease().await;
}

async fn save(hub: &Hub, entry: &OutboxEntry) -> Result<()> {
    let mut tx = hub.services.store.write().await?;
    tx.update_send(entry).await?;
    tx.commit().await
}

async fn conclude(hub: &Arc<Hub>, mut entry: OutboxEntry, outcome: &Outcome) -> Result<()> {
    let now = hub.services.clock.now();
    let age = between(entry.made_at, now);
    let wait = match outcome {
        Ok(landed) => return delivered(hub, &entry, landed, age).await,
        Err(SendError::Refused(fault)) => return fail(hub, &entry, fault).await,
        Err(SendError::Moved(to)) => return follow_move(hub, entry, to).await,
        Err(error) if age > PATIENCE && entry.attempts >= 10 => {
            return fail(hub, &entry, &wording::owner::gave_up(error)).await;
        }
        Err(SendError::Wait(wait)) => *wait,
        Err(SendError::Transient(_)) => (Duration::from_millis(500) * 2u32.pow(entry.attempts.min(7))).min(MINUTE),
    };
    if let (Err(error), true) = (outcome, entry.attempts.is_power_of_two() || entry.attempts == 0) {
        warn!(to = %Lane::of(&entry.destination), "a send will be tried again in {wait:?}: {error}");
    }
    (entry.attempts, entry.tried_at, entry.due_at) = (entry.attempts + 1, now, after(now, wait));
    save(hub, &entry).await
}

async fn delivered(hub: &Hub, entry: &OutboxEntry, landed: &Option<(Chat, MessageId)>, age: Duration) -> Result<()> {
    let mut tx = hub.services.store.write().await?;
    tx.end_send(entry, None, hub.services.clock.now()).await?;
    if let (OutboxOp::PostCopy(copy), Some((chat, message))) = (&entry.operation, landed) {
        tx.copy_posted(*copy, chat, message).await?;
    }
    tx.commit().await.inspect(|()| hub.metrics.delivery_seconds.observe(age.as_secs_f64()))
}

async fn fail(hub: &Arc<Hub>, entry: &OutboxEntry, fault: &Fault) -> Result<()> {
    let lane = Lane::of(&entry.destination);
    let mut step = hub.services.write().await?;
    if step.tx.end_send(entry, Some(fault), step.now).await? {
        let (account, chat) = match &lane {
            Lane::Direct(account) => (Some(account.clone()), None),
            Lane::Chat(chat) => (None, Some(chat.clone())),
        };
        step.record(AuditEntry {
            account,
            chat,
            request: entry.request,
            ..AuditEntry::new(AuditEvent::SendFailed, fault)
        })
        .await?;
        if let OutboxOp::PostCopy(copy) = entry.operation {
            cards::copy_failed(&mut step, copy).await?;
            if step.first_in(DAY, RateLimitKey::Unreachable(&lane)).await? {
                for owner in step.owners().await?.into_iter().filter(|owner| Lane::Direct(owner.clone()) != lane) {
                    step.tell(&Destination::Direct(owner), wording::owner::unreachable(&lane, fault)).await?;
                }
            }
        }
        warn!(to = %lane, "a message could not be delivered: {fault}");
    }
    hub.commit(step).await
}

async fn follow_move(hub: &Arc<Hub>, mut entry: OutboxEntry, to: &ChatId) -> Result<()> {
    // Message ids mean nothing in the new chat, so an edit can't follow.
    let place = match (&entry.operation, &entry.destination) {
        (OutboxOp::Post | OutboxOp::PostCopy(_), Destination::Place { place, .. }) if place.chat.id != *to => place,
        _ => return fail(hub, &entry, &wording::owner::gave_up(&SendError::Moved(to.clone()))).await,
    };
    let mut step = hub.services.write().await?;
    changes::move_chat(&mut step, &place.chat, to).await?;
    entry.destination = Place::from(Chat { platform: place.chat.platform, id: to.clone() }).into();
    step.tx.update_send(&entry).await?;
    hub.commit(step).await
}
